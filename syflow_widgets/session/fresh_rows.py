"""A session's rules on another table, less the rows that its searches saw."""

import warnings
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from syflow_widgets.arrays import Bools, Ints
from syflow_widgets.questions import Choice
from syflow_widgets.rules import Missing, Rule
from syflow_widgets.session.evaluator import Claim, Evaluator
from syflow_widgets.session.figures import rule_table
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
from syflow_widgets.table.groups import Groups
from syflow_widgets.table.notes import listed

SAME_LABELS = 0.9  # Labels name the same rows in both tables if this share of those rows is equal.


def evaluate(
    state: State, data: Any, target: Any, groups: Any, inputs: dict[str, Any]
) -> pd.DataFrame:
    fresh = _FreshRows(state, *state.table.read_like(data, target, groups, inputs))
    for warning in fresh.warnings:
        warnings.warn(warning, stacklevel=3)
    claims = [*state.claims.values()]
    # These have tested the removed rules too, and helped to remove them.
    if fresh.has_held_out_rows:
        claims += [each for each in state.retired if fresh.has_columns_of(each)]
    untraced = state.untraced * fresh.has_held_out_rows
    return rule_table(state, fresh, fresh.verdicts(claims, untraced))


class _FreshRows(Evaluator):
    """The session's searched rows say what difference to expect, and these test it."""

    def __init__(
        self, state: State, frame: pd.DataFrame, target: Target, groups: Groups | None
    ) -> None:
        table, self._evaluator = state.table, state.evaluator
        keys = _match_rows(table, frame, target)
        is_new = ~np.isin(keys.new, keys.old[~self._evaluator.split.held_out])
        self.has_held_out_rows = bool(np.isin(keys.old, keys.new[is_new]).any())
        # With no search, old rows flatter no figure. They still cannot test what they taught.
        kept = is_new | (state.searches == 0)
        self.warnings = [
            *_recodings(state, frame),
            *_lost_confounders(state, frame),
            *_left_out(kept),
        ]
        names, clusters = {str(feature.name) for feature in table.features}, None
        if groups:
            groups = replace(groups, codes=groups.codes[kept])
            clusters = groups.codes
        elif not table.cases and (copies := find_copies(frame, target, names)):
            clusters, is_new = copies.firsts[kept], copies.once(is_new)
        question = state.question.on(frame if kept.all() else frame[kept], target.take(kept))
        super().__init__(question, is_new[kept], groups, clusters)
        self._frame, self._target, self._kept = frame, target, kept
        self._masks: dict[Rule, Bools] = {}

    def has_columns_of(self, claim: Claim) -> bool:
        needed = map(str, (*claim.rule.features, *claim.within.features))
        return set(needed) <= set(map(str, self._frame.columns))

    def mask(self, rule: Rule) -> Bools:
        if rule not in self._masks:
            self._masks[rule] = rule.mask(self._frame).to_numpy()[self._kept]
        return self._masks[rule]

    def bins(self, rule: Rule, within: Rule) -> TargetBins:
        bins = self._evaluator.bins(rule, within).carried_to(self._target)
        return replace(bins, codes=bins.codes[self._kept])

    def choice(self, claim: Claim) -> Choice:
        return self._evaluator.choice(claim)


def _lost_confounders(state: State, frame: pd.DataFrame) -> list[str]:
    present = {*map(str, frame.columns), *state.question.adjustment.names}
    lost = [name for name in state.question.contrast.adjusted_for if name not in present]
    return (
        [f"The new table lacks {listed(lost)}, so its figures are not adjusted for that."]
        if lost
        else []
    )


def _left_out(kept: Bools) -> list[str]:
    seen, rest = int(np.count_nonzero(~kept)), int(np.count_nonzero(kept))
    outcome = f"The figures are of the other {rest:,}." if rest else "No row is left to test on."
    warning = f"Left out {seen:,} rows that the search saw, since they cannot test its rules."
    return [f"{warning} {outcome}"] if seen else []


def _recodings(state: State, frame: pd.DataFrame) -> list[str]:
    used, found = {name for entry in state.entries for name in entry.rule.features}, []
    for feature in state.table.features:
        if feature.name in used and isinstance(feature, CategoricalFeature):
            familiar = feature.listing(range(len(feature.levels)), or_missing=False)
            gaps = Rule([Missing(feature.name)]).mask(frame)
            if not gaps.all() and not Rule([familiar]).mask(frame).any():
                found.append(
                    f"No new row has a level of {feature.name!r} that the session knows, such as "
                    f"{feature.levels[0]!r}. If the column was recoded, map it back."
                )
    return found


class _Keys(NamedTuple):
    """A number for each old row and each new one. It is the same where they are the same row."""

    old: Ints
    new: Ints


def _match_rows(table: Table, frame: pd.DataFrame, target: Target) -> _Keys:
    """By their values where those cannot be equal by chance, and else by their labels too."""
    count, names = table.n_rows, [str(name) for name in frame.columns]
    old, new = comparable_columns(table.frame, names), comparable_columns(frame, names)
    features = [str(each.name) for each in table.features if str(each.name) in old.keys() & new]
    pairs = [(old[name], new[name]) for name in features]
    pairs += zip(series_of(table.target), series_of(target), strict=True)
    values = first_equal_rows((_stacked(*pair) for pair in pairs), count + len(frame))
    copies = Copies(features, values[:count])
    are_copies = not table.cases and are_beyond_chance(copies, table.frame, table.target)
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
    if np.array_equal(np.sort(values[:count]), np.sort(values[count:])):  # Only shuffled.
        return _Keys(
            *(np.argsort(each, kind="stable").argsort() for each in np.split(values, [count]))
        )
    return _Keys(*np.split(np.arange(len(values)), [count]))


def _stacked(old: pd.Series, new: pd.Series) -> pd.Series:
    if old.dtype != new.dtype and not {old.dtype.kind, new.dtype.kind} <= set("iuf"):
        old, new = old.astype(object), new.astype(object)
    both = pd.concat([old, new], ignore_index=True)
    if both.dtype.kind != "f":
        return both
    return pd.Series(without_last_digits(both.to_numpy(dtype=np.float64, na_value=np.nan)))
