"""`evaluate` and `confirm`, which test a session's rules on new rows and omit those it saw."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from syflow_widgets.arrays import Bools, Ints
from syflow_widgets.questions import Choice
from syflow_widgets.rules import Missing, Rule
from syflow_widgets.session import batches
from syflow_widgets.session.batches import RESERVE, Batch
from syflow_widgets.session.confirmation import Confirmation
from syflow_widgets.session.evaluator import Claim, Evaluator
from syflow_widgets.session.fetching import fetch, sampler_for
from syflow_widgets.session.figures import confirmation, rule_table
from syflow_widgets.session.state import State
from syflow_widgets.stats.target_bins import TargetBins
from syflow_widgets.table import CategoricalFeature, Table, Target
from syflow_widgets.table.copies import (
    RARE_SHARE,
    Copies,
    are_beyond_chance,
    comparable_columns,
    find_copies,
    first_equal_rows,
    series_of,
    without_last_digits,
)
from syflow_widgets.table.formatting import all_of
from syflow_widgets.table.groups import Groups, found_groups
from syflow_widgets.table.notes import listed

Rows = tuple[pd.DataFrame, Target, Groups | None]
DOUBTED = "Some rules are confirmed only if the rows are independent, and not if {}."
# Labels identify rows across two tables if this share of the rows with a common label are equal.
SAME_LABELS = 0.9


def evaluate(
    state: State, data: Any, target: Any, groups: Any, inputs: dict[str, Any]
) -> pd.DataFrame:
    table, held_out = state.table, state.evaluator.split.held_out
    searched = ~held_out
    if table.reserve:  # Treat the reserve as seen, so that no figure reveals it.
        searched = table.reserve.rows.copy()
        searched[~table.reserve.rows] = ~held_out
    data = _in_memory(data, state)
    fresh = _FreshRows(state, table.whole, searched, table.read_like(data, target, groups, inputs))
    for warning in (*table.unreadable_in(data), *fresh.warnings):
        warnings.warn(warning, stacklevel=3)
    claims = [*state.claims.values()]
    # The held-out rows also tested the removed rules, so those count in the correction.
    if fresh.has_held_out_rows:
        claims += [each for each in state.retired if fresh.has_columns_of(each)]
    verdicts = fresh.verdicts(claims, True, state.untraced * fresh.has_held_out_rows)
    verdicts = [*map(fresh.supported, state.claims.values(), verdicts)]
    fair = (entry.origin == "search" or fresh.has_unseen_rows for entry in state.entries)
    verdicts = [x if is_fair else None for x, is_fair in zip(verdicts, fair, strict=False)]
    return rule_table(state, fresh, verdicts)


@dataclass(frozen=True)
class Confirm:
    """A command that tests the rules on the reserve or on `data`, and keeps the verdicts."""

    data: Any = None
    target: Any = None
    groups: Any = None
    inputs: dict[str, Any] = field(default_factory=dict)

    def apply(self, state: State, context: object) -> Iterator[State]:
        table = state.table
        if not state.entries:
            raise ValueError("There is no rule to confirm. Find or write one first.")
        if self.data is not None:
            data = _in_memory(self.data, state)
            rows = table.read_like(data, self.target, self.groups, self.inputs)
            table, unreadable = table.whole, table.unreadable_in(data)
        elif table.reserve:
            rows, unreadable = table.reserved_rows(), []
        else:
            raise ValueError("The session has no reserve=, so pass fresh rows to confirm().")
        fresh = _FreshRows(state, table, np.ones(table.n_rows, dtype=bool), rows, is_strict=True)
        fresh.is_reserve = self.data is None
        source = RESERVE if fresh.is_reserve else _batch_of(fresh, state)
        if source in state.spent:
            yield replace(state, confirmations=_as_before(state, source))
            return
        if not fresh.has_unseen_rows:
            raise ValueError(f"These rows can confirm nothing. {' '.join(fresh.warnings)}")
        claims = [*dict.fromkeys(state.claims.values())]
        verdicts = zip(claims, fresh.verdicts(claims, True), strict=True)
        given = tuple(confirmation(state, fresh, fresh.is_reserve, *each) for each in verdicts)
        doubts = (fresh.doubt(each.claim) for each in given if each.is_doubted)
        doubted = dict.fromkeys(DOUBTED.format(x.groups.supposition) for x in doubts if x)
        spent, remarks = (
            {**state.spent, source: given},
            " ".join([*unreadable, *fresh.warnings, *doubted]) or None,
        )
        yield replace(state, confirmations=given, spent=spent, shortfall=remarks)


def _in_memory(data: Any, state: State) -> Any:
    remote, options = state.table.remote, state.options
    groups = remote.groups if remote else ()
    limit, sampler = remote.limit if remote else None, sampler_for(state.spec.tidy)
    fetched = fetch(data, limit, options.seed, groups, options.progress, sampler)
    if fetched.remote:
        sizes = f"{len(fetched.data):,} of the {fetched.remote.rows:,}"
        warnings.warn(f"All figures are of a sample of {sizes} new rows.", stacklevel=4)
    return fetched.data


def _batch_of(fresh: "_FreshRows", state: State) -> Batch:
    """Return the spent batch that equals these rows, or a new one. Refuse a partial overlap."""
    if not fresh.has_unseen_rows:
        raise ValueError(f"These rows can confirm nothing. {' '.join(fresh.warnings)}")
    rows = batches.Rows(state.table, fresh.question.frame, fresh.question.target)
    if same := next(filter(rows.are, state.spent), None):
        return same
    if any(map(rows.overlap, state.spent)):
        raise ValueError(
            "Some of these rows have been seen already, when they confirmed rules before. "
            "Pass only new rows to confirm()."
        )
    return rows.batch


def _as_before(state: State, source: Batch) -> tuple[Confirmation, ...]:
    """Return a spent batch's verdicts. Refuse if it has not tested every current rule."""
    given = {x: state.confirmation_of(y, state.spent[source]) for x, y in state.claims.items()}
    if new := [label for label, each in given.items() if each is None]:
        rows = "The reserve has" if source == RESERVE else "These rows have"
        raise ValueError(
            f"{rows} been seen already, and cannot fairly test {all_of(new)}. "
            "Pass fresh rows to confirm()."
        )
    return tuple(filter(None, given.values()))


class _FreshRows(Evaluator):
    """An evaluator on new rows.

    The searched rows choose each hypothesis, and the new ones test it.
    """

    is_reserve = False

    def __init__(
        self, state: State, old: Table, is_searched: Bools, rows: Rows, is_strict: bool = False
    ) -> None:
        """Leave out new rows that match a searched row of the `old` table, or share its group."""
        (frame, target, groups), self._evaluator = rows, state.evaluator
        matches = [_match_rows(old, frame, target), *_match_groups(old.groups, groups)]
        is_new, is_unseen = (
            ~np.any([np.isin(keys.new, keys.old[seen]) for keys in matches], axis=0)
            for seen in (is_searched, slice(None))
        )
        self.has_held_out_rows = bool((is_new & ~is_unseen).any())
        self.has_unseen_rows = bool((is_unseen & target.known).any())
        # If nothing was searched, old rows bias no figure and are kept, but never tested on.
        kept = is_new | (not (state.tested or state.untraced or is_strict or state.table.reserve))
        self.warnings = [
            *_recodings(state, frame),
            *_lost_columns(state, frame, groups),
            *_left_out(kept, len(matches) > 1, "the session" if is_strict else "the search"),
        ]
        names, clusters = old.known_columns, None
        if groups:
            groups = groups.take(kept)
            clusters = groups.codes
        elif not old.has_counts and (copies := find_copies(frame, target, names)):
            clusters, is_new = copies.firsts[kept], copies.once(is_new)
        question = state.question.on(frame if kept.all() else frame[kept], target.take(kept))
        super().__init__(question, is_new[kept], groups, clusters)
        self._frame, self._target, self._kept = frame, target, kept
        self._unseen = (is_new & is_unseen)[kept]
        self._shaped = {x.rule for x in state.entries if x.origin != "search"}
        self._masks: dict[Rule, Bools] = {}

    def _tested_for(self, claim: Claim) -> Bools:
        """Return the rows that test a claim.

        A rule that the analyst shaped is tested only on unseen rows, if there are any, since the
        analyst has seen the held-out rows too.
        """
        is_shaped = claim.rule in self._shaped and self.has_unseen_rows
        return self._unseen if is_shaped else self._tested

    @cached_property
    def regions(self) -> TargetBins:
        bins = self._evaluator.regions.carried_to(self._target)
        return replace(bins, codes=bins.codes[self._kept])

    @cached_property
    def suspicions(self) -> Sequence[Groups]:
        suspected = () if self.groups or not self._kept.any() else self._evaluator.suspicions
        return [x for each in suspected if (x := found_groups(self.question.frame, each.grouping))]

    def cost(self, claim: Claim, suspicion: Groups | None = None) -> float:
        """Return the claim's selection cost: 0, unless the search saw the same suspected groups."""
        old = (
            x for x in self._evaluator.suspicions if suspicion and x.grouping == suspicion.grouping
        )
        matches = [keys for each in old for keys in _match_groups(each, suspicion)]
        is_seen = any(np.isin(keys.new, keys.old).any() for keys in matches)
        return self._evaluator.cost(claim) if suspicion and (is_seen or self.is_reserve) else 0.0

    def has_columns_of(self, claim: Claim) -> bool:
        needed = map(str, (*claim.rule.features, *claim.within.features))
        return set(needed) <= set(map(str, self._frame.columns))

    def mask(self, rule: Rule) -> Bools:
        if rule not in self._masks:
            meets = rule.mask(self._frame).to_numpy()
            self._masks[rule] = (meets & self._target.counted)[self._kept]
        return self._masks[rule]

    def bins(self, rule: Rule, within: Rule) -> TargetBins:
        bins = self._evaluator.bins(rule, within).carried_to(self._target)
        return replace(bins, codes=bins.codes[self._kept])

    def choice(self, claim: Claim) -> Choice:
        return self._evaluator.choice(claim)


def _lost_columns(state: State, frame: pd.DataFrame, groups: Groups | None) -> Iterator[str]:
    present = {*map(str, frame.columns), *state.question.adjustment.names}
    if lost := [name for name in state.question.contrast.adjusted_for if name not in present]:
        yield f"The new table lacks {listed(lost)}, so its figures are not adjusted for that."
    if (own := state.table.groups) and not groups:
        yield f"The session tests in {own.name}, but these rows are taken as independent."


def _left_out(kept: Bools, has_groups: bool, seen_by: str) -> list[str]:
    seen, rest = int(np.count_nonzero(~kept)), int(np.count_nonzero(kept))
    outcome = f"The figures are of the other {rest:,}." if rest else "No row is left to test on."
    rows = f"{seen:,} rows{' of groups' * has_groups} that {seen_by} saw"
    return [f"Left out {rows}, since they cannot test its rules. {outcome}"] if seen else []


def _recodings(state: State, frame: pd.DataFrame) -> list[str]:
    used, found = {name for entry in state.entries for name in entry.rule.subjects}, []
    for feature in state.table.column_features:
        if feature.name in used and isinstance(feature, CategoricalFeature):
            familiar = feature.listing(range(len(feature.levels)), or_missing=False)
            missing = Rule([Missing(feature.name)]).mask(frame)
            if not missing.all() and not Rule([familiar]).mask(frame).any():
                found.append(
                    f"No new row has a level of {feature.name!r} that the session knows. "
                    "If the column was recoded, map it back."
                )
    return found


class _Keys(NamedTuple):
    """A key for each old row and each new one. Equal keys mean the same row or group."""

    old: Ints
    new: Ints


def _match_rows(table: Table, frame: pd.DataFrame, target: Target) -> _Keys:
    """Match new rows to old: by values, and by labels too where values can be equal by chance."""
    count, names = table.n_rows, [str(name) for name in frame.columns]
    old, new = comparable_columns(table.frame, names), comparable_columns(frame, names)
    features = [name for name in old if name in new and name in table.subjects]
    pairs = [(old[name], new[name]) for name in features]
    pairs += zip(series_of(table.target), series_of(target), strict=True)
    values = first_equal_rows((_stacked(*pair) for pair in pairs), count + len(frame))
    copies = Copies(features, values[:count])
    are_copies = not table.has_counts and are_beyond_chance(copies, table.frame, table.target)
    if copies.extra <= RARE_SHARE * count or are_copies:
        return _Keys(values[:count], values[count:])

    labels = [(old[name], new[name]) for name in old if name in new and name not in features]
    labels.append(
        (table.frame.index.to_flat_index().to_series(), frame.index.to_flat_index().to_series())
    )
    for own, other in labels:
        if own.is_unique:
            codes = pd.factorize(pd.concat([own.astype(object), other.astype(object)]))[0]
            keys = _Keys(*np.split(codes * len(values) + values, [count]))
            recurring = np.isin(codes[:count], codes[count:])
            if recurring.any() and np.isin(keys.old, keys.new)[recurring].mean() >= SAME_LABELS:
                return keys
    # The new table is the old one shuffled.
    if np.array_equal(np.sort(values[:count]), np.sort(values[count:])):
        return _Keys(
            *(np.argsort(each, kind="stable").argsort() for each in np.split(values, [count]))
        )
    return _Keys(*np.split(np.arange(len(values)), [count]))


def _match_groups(old: Groups | None, new: Groups | None) -> Iterator[_Keys]:
    """Match groups by the values that define them. Days are matched singly, not as blocks."""
    if old and new and old.keys and len(old.keys) == len(new.keys):
        columns = [_stacked(*pair) for pair in zip(old.keys, new.keys, strict=True)]
        firsts, missing = first_equal_rows(columns, len(columns[0])), [x.isna() for x in columns]
        codes = np.where(np.all(missing, axis=0), np.arange(len(firsts)), firsts)
        yield _Keys(*np.split(codes, [len(old.codes)]))


def _stacked(old: pd.Series, new: pd.Series) -> pd.Series:
    if old.dtype != new.dtype and not {old.dtype.kind, new.dtype.kind} <= set("iuf"):
        old, new = old.astype(object), new.astype(object)
    both = pd.concat([old, new], ignore_index=True)
    if both.dtype.kind != "f":
        return both
    return pd.Series(without_last_digits(both.to_numpy(dtype=np.float64, na_value=np.nan)))
