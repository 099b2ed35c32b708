"""A saved session, checked and put back on its data or on other rows."""

import json
import re
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

from syflow_widgets.quality import QUALITIES
from syflow_widgets.rules import Rule, as_frame, rule_from_json
from syflow_widgets.search.options import Options, Schedule, check_choice, check_whole
from syflow_widgets.search.request import Side
from syflow_widgets.search.split import DataSplit
from syflow_widgets.session.evaluator import RuleEvaluator
from syflow_widgets.session.labels import label_at
from syflow_widgets.session.migrations import migrated
from syflow_widgets.session.saving import FORMAT, VERSION, fingerprint
from syflow_widgets.session.state import Entry, State
from syflow_widgets.session.subgroup import Origin
from syflow_widgets.table import Table, read_table

MOST_BYTES = 50_000_000
OTHER_DATA = (
    "This is not the data that the session was saved with, so its rules were evaluated again. "
    "They count as exploratory, since rows that the search saw may now be among the held-out ones."
)
OTHER_SPLIT = (
    "These rules come from a session that held out other rows. They count as exploratory, since "
    "rows that their search saw may now be among the held-out ones."
)


def load_file(path: Path) -> "SavedSession":
    if path.stat().st_size > MOST_BYTES:
        raise ValueError(
            f"{path} is larger than {MOST_BYTES:,} bytes, the limit for a session file."
        )
    return load_text(path.read_bytes(), str(path))


def load_text(text: str | bytes, source: str) -> "SavedSession":
    """`source` is what errors call the text."""
    document = _parse(text, source)
    try:
        return SavedSession(migrated(document))
    except KeyError as error:
        raise ValueError(f"{source} is a damaged session file: it has no {error}.") from None
    except (TypeError, ValueError, AttributeError) as error:
        raise ValueError(f"{source} is a damaged session file: {error}") from None


def _parse(text: str | bytes, source: str) -> dict[str, Any]:
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{source} is cut short or is not a session file: {error}.") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError(f"{source} is JSON, but not a session that Session.save wrote.")
    version = document.get("version")
    if isinstance(version, int) and version > VERSION:
        raise ValueError(
            f"{source} has format version {version}, and this release reads up to version "
            f"{VERSION}. Upgrade syflow-widgets to open it."
        )
    return document


class SavedSession:
    """A document, checked as far as it can be without the data."""

    def __init__(self, document: dict[str, Any]) -> None:
        check_choice("steered", document["steered"], (True, False))
        for count in ("split_seed", "searches", "labels_used"):
            check_whole(count, document[count], least=0)
        self.seed, self.searches = document["split_seed"], document["searches"]
        self.labels_used, self.steered = document["labels_used"], bool(document["steered"])
        self.target, self.target_name = document["target"], str(document["target_name"])
        self.fingerprint = str(document["fingerprint"])
        self.fingerprinted = set(map(str, document.get("fingerprinted", ())))
        self.columns = {
            option: list(map(str, names)) for option, names in document["columns"].items()
        }
        for option in self.columns:
            check_choice("columns", option, ("features", "ignore", "categorical"))
        schedule = Schedule(**document["options"]["schedule"])
        self.options = Options(**{**document["options"], "schedule": schedule})
        self.entries = [_entry(each) for each in document["rules"]]
        self.sizes = [each.get("size") for each in document["rules"]]
        _check_labels([entry.label for entry in self.entries], self.labels_used)
        self.dropped = list(map(str, document["dropped"]))
        self.disliked = tuple(map(rule_from_json, document["disliked"]))

    def state_on_data(self, data: Any, target: Any) -> State:
        split = DataSplit(self._read(data, target), self.options.holdout, self.seed)
        return self.state_on(RuleEvaluator(split), self.options)

    def _read(self, data: Any, target: Any) -> Table:
        if target is None and self.target is None:
            raise ValueError(
                f"The session's target, {self.target_name!r}, was not a column. Pass it as target=."
            )
        columns = dict(self.columns)
        if "ignore" in columns:  # An ignored column need not be there.
            present = set(map(str, as_frame(data).columns))
            columns["ignore"] = [name for name in columns["ignore"] if name in present]
        needed = {str(name) for entry in self.entries for name in entry.rule.features}
        return read_table(data, self.target if target is None else target, **columns, keep=needed)

    def state_on(self, evaluator: RuleEvaluator, options: Options) -> State:
        """The rules keep their standing only on the same rows, split in the same way."""
        table = evaluator.split.table
        names = {str(feature.name): feature.name for feature in table.features}
        state = State(
            evaluator,
            options,
            tuple(_named_as_in(table, entry) for entry in self.entries),
            dropped=tuple(names[name] for name in self.dropped if name in names),
            disliked=self.disliked,
            steered=self.steered,
            searches=self.searches,
            step="Load",
        )
        for rule in self.disliked:
            state.mask(rule)  # Names a missing column now, and not at the next search.
        if not self._has_same_rows(state):
            return _exploratory(state, OTHER_DATA)
        if (options.holdout, evaluator.split.seed) != (self.options.holdout, self.seed):
            return _exploratory(state, OTHER_SPLIT)
        return state

    def _has_same_rows(self, state: State) -> bool:
        """A column added since makes no difference. A renamed level shows only in the sizes."""
        table, names = state.table, self.fingerprinted
        features = [each for each in table.features if not names or str(each.name) in names]
        sizes = zip(self.sizes, state.subgroups, strict=True)
        return (
            all(size in (None, subgroup.size) for size, subgroup in sizes)
            and fingerprint(table.target, features) == self.fingerprint
        )


def _entry(saved: dict[str, Any]) -> Entry:
    check_choice("origin", saved["origin"], get_args(Origin))
    check_choice("objective", saved["objective"], list(QUALITIES))
    check_choice("liked", saved["liked"], (True, False))
    rule, note = rule_from_json(saved["conditions"]), saved["note"] and str(saved["note"])
    for name, side in saved["locked"].items():
        check_choice("a locked feature", name, list(map(str, rule.features)))
        check_choice("a locked side", side, get_args(Side))
    liked = bool(saved["liked"])
    return Entry(
        saved["label"],
        rule,
        saved["origin"],
        saved["objective"],
        saved["locked"],
        note=note,
        liked=liked,
    )


def _check_labels(labels: list[str], used: int) -> None:
    following = label_at(used)
    for label in labels:
        if not re.fullmatch("[A-Z]+", label) or (len(label), label) >= (len(following), following):
            raise ValueError(f"{label!r} is not among the first {used} labels.")
    if len(set(labels)) < len(labels):
        raise ValueError("two rules have one label.")


def _named_as_in(table: Table, entry: Entry) -> Entry:
    """With the table's own names, since the file holds some only as text."""
    names = {str(x): table.features[table.position(x)].name for x in entry.rule.features}
    conditions = (replace(each, feature=names[str(each.feature)]) for each in entry.rule.conditions)
    locked = {names[str(name)]: side for name, side in entry.locked.items()}
    return replace(entry, rule=Rule(conditions), locked=locked)


def _exploratory(state: State, caveat: str) -> State:
    entries = tuple(
        replace(entry, origin="steered" if entry.origin == "search" else entry.origin, note=None)
        for entry in state.entries
    )
    return replace(state, entries=entries, steered=True, caveat=caveat)
