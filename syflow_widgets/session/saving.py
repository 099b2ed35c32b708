"""Sessions as versioned JSON. docs/saving.md describes the format."""

import hashlib
import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, get_args

import numpy as np

from syflow_widgets.rules import rule_from_json, rule_to_json
from syflow_widgets.search.options import Options, Schedule, check_choice, check_whole
from syflow_widgets.search.request import Side
from syflow_widgets.search.study import Study
from syflow_widgets.session.appraisal import Appraiser
from syflow_widgets.session.runner import Runner
from syflow_widgets.session.state import Entry, State
from syflow_widgets.session.subgroup import Origin
from syflow_widgets.table import CategoricalFeature, Table, read_table

FORMAT = "syflow-widgets session"
VERSION = 1
MOST_BYTES = 50_000_000
OTHER_DATA = (
    "This is not the data that the session was saved with, so its rules were evaluated again. "
    "They count as exploratory, since rows that the search saw may now be among the held-out ones."
)


def session_json(state: State) -> str:
    table = state.table
    document = {
        "format": FORMAT,
        "version": VERSION,
        "target": None if table.target.column is None else str(table.target.column),
        "target_name": table.target.name,
        "columns": table.read_with,
        "fingerprint": _fingerprint(table),
        "split_seed": state.appraiser.study.seed,
        "options": asdict(state.options),
        "rules": [
            {
                "label": entry.label,
                "conditions": rule_to_json(entry.rule),
                "origin": entry.origin,
                "locked": {str(name): side for name, side in entry.locked.items()},
                "liked": entry.liked,
                "note": entry.note,
            }
            for entry in state.entries
        ],
        "dropped": [str(name) for name in state.dropped],
        "disliked": [rule_to_json(rule) for rule in state.disliked],
        "steered": state.steered,
        "searches": state.searches,
        "labels_used": state.labels_used,
    }
    return json.dumps(document, indent=1, allow_nan=False) + "\n"


def restore(path: Path, data: Any, target: Any) -> Runner:
    document = _read(path)
    try:
        saved = _Saved(document)
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise ValueError(f"{path} is a damaged session file: {error!r}.") from None
    return saved.on(data, target)


def _read(path: Path) -> dict[str, Any]:
    if path.stat().st_size > MOST_BYTES:
        raise ValueError(
            f"{path} is larger than {MOST_BYTES:,} bytes, the limit for a session file."
        )
    try:
        document = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is cut short or is not a session file: {error}.") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError(f"{path} is JSON, but not a session that Session.save wrote.")
    if document.get("version") != VERSION:
        raise ValueError(
            f"{path} has format version {document.get('version')!r}, and this release reads up to "
            f"version {VERSION}. Upgrade syflow-widgets to open a file from a newer one."
        )
    return document


class _Saved:
    """A document, checked as far as it can be without the data."""

    def __init__(self, document: dict[str, Any]) -> None:
        for count in ("split_seed", "searches", "labels_used"):
            check_whole(count, document[count], least=0)
        self.seed, self.searches = document["split_seed"], document["searches"]
        self.labels_used, self.steered = document["labels_used"], bool(document["steered"])
        self.target, self.target_name = document["target"], str(document["target_name"])
        self.fingerprint = str(document["fingerprint"])
        self.columns = {
            option: list(map(str, names)) for option, names in document["columns"].items()
        }
        for option in self.columns:
            check_choice("columns", option, ("features", "ignore", "categorical"))
        schedule = Schedule(**document["options"]["schedule"])
        self.options = Options(**{**document["options"], "schedule": schedule})
        self.entries = [_entry(each) for each in document["rules"]]
        if len({entry.label for entry in self.entries}) < len(self.entries):
            raise ValueError("two rules have one label")
        self.dropped = list(map(str, document["dropped"]))
        self.disliked = tuple(map(rule_from_json, document["disliked"]))

    def on(self, data: Any, target: Any) -> Runner:
        if target is None and self.target is None:
            raise ValueError(
                f"The session's target, {self.target_name!r}, was not a column. Pass it as target=."
            )
        table = read_table(data, self.target if target is None else target, **self.columns)
        is_same = _fingerprint(table) == self.fingerprint
        names = {str(name): name for name in table.frame.columns}
        entries = tuple(
            replace(
                entry,
                locked={names.get(str(name), name): side for name, side in entry.locked.items()},
                origin=entry.origin if is_same or entry.origin == "written" else "steered",
            )
            for entry in self.entries
        )
        state = State(
            Appraiser(Study(table, self.options.holdout, self.seed)),
            self.options,
            entries,
            dropped=tuple(names.get(name, name) for name in self.dropped),
            disliked=self.disliked,
            steered=self.steered or not is_same,
            searches=self.searches,
            labels_used=self.labels_used,
            caveat=None if is_same else OTHER_DATA,
            step="Load",
        )
        _ = state.subgroups  # A column that a rule needs and the data lacks is named here.
        return Runner(state)


def _entry(saved: dict[str, Any]) -> Entry:
    check_choice("origin", saved["origin"], get_args(Origin))
    for side in saved["locked"].values():
        check_choice("side", side, get_args(Side))
    rule, note = rule_from_json(saved["conditions"]), saved["note"] and str(saved["note"])
    liked = bool(saved["liked"])
    return Entry(
        str(saved["label"]), rule, saved["origin"], saved["locked"], note=note, liked=liked
    )


def _fingerprint(table: Table) -> str:
    """A digest of the target and the features as they were read, in any column order."""
    digest = hashlib.sha256(np.ascontiguousarray(table.target.values, dtype="<f8").tobytes())
    for feature in sorted(table.features, key=lambda feature: str(feature.name)):
        values = feature.codes if isinstance(feature, CategoricalFeature) else feature.values
        digest.update(np.where(feature.missing, 0, values).astype("<f8").tobytes())
    return digest.hexdigest()
