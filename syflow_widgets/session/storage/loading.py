"""Puts a saved session back on its own table, or on other rows of the same columns."""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec
import pandas as pd

from syflow_widgets.questions import PARTS, searching
from syflow_widgets.rules import Rule, as_frame
from syflow_widgets.rules.engines import engine_of
from syflow_widgets.search.options import Options
from syflow_widgets.search.split import DataSplit, with_reserve
from syflow_widgets.session.batches import RESERVE
from syflow_widgets.session.confirmation import Confirmation
from syflow_widgets.session.evaluator import Claim, RuleEvaluator
from syflow_widgets.session.fetching import Fetched, fetch, sampler_for
from syflow_widgets.session.spec import Spec, Values, read_asked
from syflow_widgets.session.state import Entry, State
from syflow_widgets.session.storage.fingerprint import are_alike, fingerprint
from syflow_widgets.session.storage.migrations import migrated
from syflow_widgets.session.storage.saving import digest_of
from syflow_widgets.session.storage.schema import (
    FORMAT,
    VERSION,
    Document,
    FoundGroups,
    Packed,
    SavedConfirmation,
)
from syflow_widgets.session.storage.version_3 import sample_by_position
from syflow_widgets.table import Table
from syflow_widgets.table.arguments import is_name
from syflow_widgets.table.inputs import passed_again
from syflow_widgets.table.reading import suspecting

MOST_BYTES = 50_000_000
OTHER_DATA = (
    "This is not the data that the session was saved with, so its rules were evaluated again."
)
OTHER_SPLIT = "These rules come from a session that held out other rows, and were tested again."
OTHER_QUESTION = "These rules were found with other given columns, and were tested again."
LOST_SPLIT = "Its {}= picks none of these rows, or all, so it is not applied."
LOST_GROUPS = "Its groups were given row by row, so they are not applied to these rows."


def load_file(path: Path, data: Any, passed: Mapping[str, Any]) -> "SavedSession":
    """Open a session file. The other arguments are those of `SavedSession`."""
    if path.stat().st_size > MOST_BYTES:
        raise ValueError(
            f"{path} is larger than {MOST_BYTES:,} bytes, the limit for a session file."
        )
    return SavedSession(path.read_bytes(), str(path), data, passed)


class SavedSession:
    """A checked session file, and the table that it is opened on.

    Args:
        text: The file's content.
        source: What errors call the file.
        data: The user's table.
        passed: The `target` and any inputs that the user passed again. None counts as not passed.
    """

    def __init__(
        self, text: str | bytes, source: str, data: Any, passed: Mapping[str, Any] | None = None
    ) -> None:
        self._data, self._passed = data, passed or {}
        saved = _parse(text, source)
        try:
            self.document = migrated(saved, self._frame_if_possible, self._read_if_possible)
        except KeyError as error:
            raise ValueError(f"{source} is a damaged session file: it has no {error}.") from None
        except (
            msgspec.ValidationError,
            TypeError,
            ValueError,
            AttributeError,
            OverflowError,
        ) as error:
            raise ValueError(f"{source} is a damaged session file: {error}") from None
        self.options = self.document.restored_options()

    @property
    def question(self) -> dict[str, Any]:
        """The arguments of its question, except those that were passed row by row."""
        question = self.document.question
        return {option: x for option, x in question.items() if not isinstance(x, Values)}

    def restored(self) -> State:
        """Return the saved state on the user's table, which is read as the file asks."""
        fetched, arguments = self._fetch(self.document), self._arguments(self.document)
        fits = self.document.split.fits(len(as_frame(fetched.data)))
        with suppress(KeyError, ValueError):  # The saved split may not suit other rows.
            if fits and (table := self._read_as_saved(fetched, arguments)):
                # The file may pin the held-out rows, and still say by what share they were drawn.
                spec = msgspec.structs.replace(self._spec_of(table), holdout=self.document.holdout)
                return self._restored_on_table(spec, table)
        table, lost = self._read_as_other_rows(fetched, arguments)
        if not fits and self._has_same_values(table):
            raise ValueError("This is a damaged session file: its split is not of its rows.")
        state = self._restored_on_table(self._spec_of(table), table)
        return replace(state, caveat=" ".join(filter(None, [state.caveat, *lost])) or None)

    def restored_on(self, spec: Spec, evaluator: RuleEvaluator, options: Options) -> State:
        """Return the saved rules and steering on a table that has been read already.

        The rules keep their origins and confirmations only on the same rows, split in the same way.
        """
        document = self.document
        names = evaluator.split.table.subjects
        evaluator = evaluator.adjusted_for([names[x] for x in document.adjusted if x in names])
        table = evaluator.split.table
        for goal in (options.goal, *(each.goal for each in document.rules)):
            searching.check_goal(evaluator.question, goal)
        state = State(
            spec,
            evaluator,
            options,
            tuple(_named_entry(table, each.restored()) for each in document.rules),
            dropped=tuple(names[name] for name in document.dropped if name in names),
            disliked=tuple(each.restored() for each in document.disliked),
            steered=document.steered,
            step="Load",
        )
        _check_rules(state, [*state.disliked, *(entry.rule for entry in state.entries)])
        if caveat := self._difference_from(state):
            seen = [rows for rows, _ in document.spent]
            # A reserve is unseen only if the same rule kept it from the saved session too.
            reserve = document.arguments["reserve"]
            if not (isinstance(reserve, Rule) and reserve == spec.arguments["reserve"]):
                seen.append(RESERVE)
            spent = dict.fromkeys(seen, ())
            return replace(state.as_steered(), steered=True, caveat=caveat, spent=spent)
        return self._with_evidence(state)

    def _with_evidence(self, state: State) -> State:
        """Return the state with the saved confirmations, and the claims that were tested."""
        document, table = self.document, state.table

        def named(given: Iterable[SavedConfirmation]) -> tuple[Confirmation, ...]:
            restored = (each.restored() for each in given)
            return tuple(replace(x, claim=_named_claim(table, x.claim)) for x in restored)

        spent = {rows: named(given) for rows, given in document.spent}
        state = replace(state, confirmations=named(document.confirmations), spent=spent)
        tested = [_named_claim(table, each.restored()) for each in document.tested]
        for claim in [*tested, *(x.claim for x in chain(state.confirmations, *spent.values()))]:
            searching.check_goal(state.question, claim.goal)
            _check_rules(state, [claim.rule, claim.within])
        return replace(state, untraced=document.untraced).remembering(tested)

    def _spec_of(self, table: Table) -> Spec:
        return Spec.of(table, self.document.seed, self.document.n_rules)

    def _restored_on_table(self, spec: Spec, table: Table) -> State:
        return self.restored_on(spec, RuleEvaluator(DataSplit(table, spec.seed)), self.options)

    def _fetch(self, document: Document) -> Fetched:
        groups, progress = document.split.sampled_by, document.restored_options().progress
        arguments = self._data, document.sample, document.seed, groups, progress
        if document.split.is_sampled_by_position and (engine := engine_of(self._data)):
            return fetch(*arguments, partial(sample_by_position, library=engine.library))
        return fetch(*arguments, sampler_for(document.tidy))

    def _arguments(self, spec: Spec) -> dict[str, Any]:
        """Return the spec's arguments, with the target and inputs that were passed again."""
        passed, arguments = dict(self._passed), spec.arguments
        if (target := passed.pop("target", None)) is not None:
            arguments["target"] = target
        named = {x: None if isinstance(y, Values) else list(y) for x, y in spec.inputs.items()}
        arguments |= passed_again(named, passed, PARTS)
        if isinstance(arguments["target"], Values):
            name = ", ".join(arguments["target"].names)
            raise ValueError(
                f"The session's target, {name!r}, was not a column. Pass it as target=."
            )
        return arguments

    def _frame_if_possible(self, document: Document) -> pd.DataFrame | None:
        with suppress(KeyError, TypeError, ValueError, ConnectionError):
            return as_frame(self._fetch(document).data)
        return None

    def _read_if_possible(self, document: Document) -> Table | None:
        """Read the table with no groups and no split. `restored` reports why that fails."""
        with suppress(KeyError, TypeError, ValueError, ConnectionError):
            arguments = self._arguments(document) | {"groups": False, "holdout": 0}
            return _read(document, self._fetch(document), arguments, None)
        return None

    def _read_as_saved(self, fetched: Fetched, arguments: dict[str, Any]) -> Table | None:
        """Read the table with the saved groups and split, or return None if it has other values."""
        document, split = self.document, self.document.split
        saved = {
            "groups": split.groups.restored() if split.groups else arguments["groups"] or False,
            "holdout": split.held_out.restored() > 0 if split.held_out else arguments["holdout"],
        }
        table = _read(document, fetched, arguments | saved, split.copies)
        if not self._has_same_values(table):
            return None
        table = replace(
            suspecting(table, [each.restored() for each in split.suspicions]),
            is_independent=document.groups is False,
            saved_features=frozenset(document.fingerprint.columns),
        )
        reserve = arguments["reserve"]
        if split.reserved and reserve and split.reserved.rows == table.n_rows:
            table = table.reserving(split.reserved.restored() > 0, reserve)
        else:
            table = with_reserve(table, reserve, document.seed)
        match split.regrouped:
            case FoundGroups() | Packed() as groups:
                return table.regrouped(groups.restored())
            case tuple(names):
                return table.regrouped(list(names))
        return table if split.regrouped is None else table.regrouped(split.regrouped)

    def _read_as_other_rows(
        self, fetched: Fetched, arguments: dict[str, Any]
    ) -> tuple[Table, list[str]]:
        """Read other rows, and return a note on each option that does not carry over to them."""
        document, lost = self.document, []
        holdout, reserve = arguments["holdout"], arguments["reserve"]
        if isinstance(holdout, Rule) and not _divides(holdout, fetched.data):
            lost.append(LOST_SPLIT.format("holdout"))
        holdout = 0 if lost or isinstance(holdout, Values) else holdout
        own = {"groups": _groups_for_other_rows(document), "holdout": holdout}
        target = arguments["target"]
        targets = [str(x) for x in (target if isinstance(target, list) else [target]) if is_name(x)]
        plan = document.plan.for_other_rows(as_frame(fetched.data), targets)
        table = _read(msgspec.structs.replace(document, plan=plan), fetched, arguments | own, None)
        if isinstance(reserve, Rule) and not _divides(reserve, fetched.data):
            lost.append(LOST_SPLIT.format("reserve"))
        elif isinstance(reserve, Rule):  # A random share could hold rows that have been seen.
            table = with_reserve(table, reserve, document.seed)
        return table, lost + [LOST_GROUPS] * isinstance(document.groups, Values)

    def _difference_from(self, state: State) -> str | None:
        """Return a note on how the state's rows or question differ from the saved ones, if so."""
        if not (self._has_same_sizes(state) and self._has_same_values(state.table)):
            return OTHER_DATA
        if self.document.split.digest != digest_of(state.evaluator.split):
            return OTHER_SPLIT
        inputs = self.document.inputs
        are_named = not any(isinstance(each, Values) for each in inputs.values())
        is_other = inputs.get("given") != state.spec.inputs.get("given")
        return OTHER_QUESTION if is_other and are_named else None

    def _has_same_sizes(self, state: State) -> bool:
        """Compare the rules' sizes, since a renamed level leaves the fingerprint as it was."""
        if state.table.remote:
            sizes = [each.size for each in state.subgroups]
        else:
            sizes = [int(state.mask(entry.rule).sum()) for entry in state.entries]
        return sizes == [each.size for each in self.document.rules]

    def _has_same_values(self, table: Table) -> bool:
        """Compare the columns that the file has hashes of, so that a new column does not count."""
        saved = self.document.fingerprint
        return are_alike(saved, fingerprint(table, saved.columns))


def _parse(text: str | bytes, source: str) -> dict[str, Any]:
    """Return the JSON of a session file that this release is not too old for."""
    try:
        saved = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{source} is cut short or is not a session file: {error}.") from None
    if not isinstance(saved, dict) or saved.get("format") != FORMAT:
        raise ValueError(
            f"{source} is JSON, but not a session that Session.save wrote: its 'format' is not "
            f"{FORMAT!r}."
        )
    version = saved.get("version")
    if isinstance(version, int) and version > VERSION:
        raise ValueError(
            f"{source} has format version {version}, and this release reads up to version "
            f"{VERSION}. Upgrade syflow-widgets to open it."
        )
    return saved


def _read(
    document: Document, fetched: Fetched, arguments: dict[str, Any], copied: list[str] | None
) -> Table:
    """Read a table for a saved session, whose rules keep their features even if constant."""
    present = _column_names(fetched.data)  # An ignored column need not be there.
    ignored = [name for name in arguments["ignore"] or () if name in present]
    used = {name for each in document.rules for name in each.rule.restored().subjects}
    table = read_asked(
        fetched.data,
        arguments | {"ignore": ignored},
        copied=copied,
        keep={*used, *document.adjusted},
        trusted=document.fingerprint.columns.keys(),
        plan=document.plan,
        is_saved=True,
    )
    return fetched.attached_to(table)


def _groups_for_other_rows(document: Document) -> list[str] | bool | None:
    """Return the `groups` that still apply: named columns do, and values or a series do not."""
    match document.groups if document.split.regrouped is None else document.split.regrouped:
        case tuple(names) | FoundGroups(names, are_blocks=False):
            return list(names)
        case False:
            return False
    return None


def _column_names(data: Any) -> set[str]:
    frame = as_frame(data)
    return {*map(str, frame.columns), *map(str, frame.index.names)}


def _divides(rule: Rule, data: Any) -> bool:
    """Return whether a rule picks some rows of a table, and not all."""
    return {*map(str, rule.features)} <= _column_names(data) and rule.mask(data).nunique() == 2


def _check_rules(state: State, rules: list[Rule]) -> None:
    """Raise for a missing column or a bound of the wrong type now, and not at the next search."""
    try:
        for rule in rules:
            state.mask(rule)
    except TypeError as error:
        raise ValueError(f"A saved rule does not fit this table: {error}") from None


def _named_rule(table: Table, rule: Rule) -> Rule:
    """Return the rule with the table's own column names, since a file holds some only as text."""
    return Rule(replace(each, feature=table.feature(each.feature).name) for each in rule.conditions)


def _named_entry(table: Table, entry: Entry) -> Entry:
    locked = {table.feature(name).name: side for name, side in entry.locked.items()}
    return replace(entry, rule=_named_rule(table, entry.rule), locked=locked)


def _named_claim(table: Table, claim: Claim) -> Claim:
    return Claim(_named_rule(table, claim.rule), _named_rule(table, claim.within), claim.goal)
