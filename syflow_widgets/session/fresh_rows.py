"""A session's rules on another table, less the rows that its searches saw."""

import warnings
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from syflow_widgets.arrays import Bools, Ints
from syflow_widgets.quality import Comparison, Question
from syflow_widgets.rules import Missing, Rule
from syflow_widgets.session.evaluator import Claim, Measure
from syflow_widgets.session.figures import rule_table
from syflow_widgets.session.state import State
from syflow_widgets.stats.evidence import holm
from syflow_widgets.stats.summary import Sides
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
from syflow_widgets.table.groups import Groups, read_groups

SAME_LABELS = 0.9  # Labels name the same rows in both tables if this share of those rows is equal.


def evaluate(
    state: State, data: Any, target: Any, groups: Any, companions: dict[str, Any]
) -> pd.DataFrame:
    fresh = _FreshRows(state, data, target, groups, companions)
    for warning in fresh.warnings:
        warnings.warn(warning, stacklevel=3)
    claims = [*state.claims.values()]
    # These have tested the removed rules too, and helped to remove them.
    if fresh.has_held_out_rows:
        claims += [each for each in state.retired if fresh.has_columns_of(each)]
    untraced = state.untraced * fresh.has_held_out_rows
    return rule_table(state, fresh, holm([*map(fresh.p_value, claims)], untraced))


class _FreshRows:
    """The session's other rows say what difference to expect, and these test it."""

    def __init__(
        self, state: State, data: Any, target: Any, groups: Any, companions: dict[str, Any]
    ) -> None:
        table, self._evaluator = state.table, state.evaluator
        held_out = self._evaluator.split.held_out
        self._frame, whole = table.read_like(data, target, companions)
        self.groups = _groups_like(table, self._frame, groups, by_index=self._frame is data)

        keys = _match_rows(table, self._frame, whole)
        is_new = ~np.isin(keys.new, keys.old[~held_out])
        self._seen = ~np.isin(keys.old, keys.new[is_new])
        self.has_held_out_rows = not self._seen.all()
        # With no search, old rows flatter no figure. They still cannot test what they taught.
        self._kept = is_new | (state.searches == 0)
        self.warnings = [*_recodings(state, self._frame), *_left_out(self._kept)]

        self._clusters, self._tested = None, is_new[self._kept]
        names = {str(feature.name) for feature in table.features}
        if self.groups:
            self.groups = replace(self.groups, codes=self.groups.codes[self._kept])
            self._clusters = self.groups.codes
        elif copies := find_copies(self._frame, whole, names):
            self._clusters = copies.firsts[self._kept]
            self._tested = copies.once(is_new)[self._kept]
        self._whole, self._target_for = whole, cache(self._target_of)
        self._mask, self.p_value = cache(self._mask_of), cache(self._p_value)

    def has_columns_of(self, claim: Claim) -> bool:
        needed = map(str, (*claim.rule.features, *claim.within.features))
        return set(needed) <= set(map(str, self._frame.columns))

    def sides(self, claim: Claim) -> Sides:
        masks = self._mask(claim.rule), self._mask(claim.within)
        return claim.question.sides(self._target_for(Question()), *masks, self._clusters)

    def measure_of(self, claim: Claim) -> Measure:
        return Measure.of(
            self._comparisons(claim.rule, Rule(), Question())[1], claim.question.objective
        )

    def parts(self, claim: Claim) -> tuple[Sides, Sides]:
        sides, seen = self.sides(claim), self._evaluator.sides(claim)
        groups = self.groups.codes if self.groups else None
        unseen = replace(sides, among=sides.among & self._tested, clusters=groups)
        return replace(seen, among=seen.among & self._seen), unseen

    def _p_value(self, claim: Claim) -> float | None:
        seen, unseen = self._comparisons(*claim)
        seen = seen._replace(among=seen.among & self._seen)
        unseen = unseen._replace(among=unseen.among & self._tested)
        return claim.question.p_value(seen, unseen, self._evaluator.split.seed)

    def _comparisons(
        self, rule: Rule, within: Rule, question: Question
    ) -> tuple[Comparison, Comparison]:
        seen = self._evaluator.comparison(rule, within, question)
        bins = seen.bins.carried_to(self._whole)
        bins = replace(bins, codes=bins.codes[self._kept])
        groups = self.groups.codes if self.groups else None
        masks = self._mask(rule), self._mask(within)
        return seen, Comparison(self._target_for(question), bins, *masks, groups)

    def _target_of(self, question: Question) -> Target:
        split = self._evaluator.split
        return split.fresh_target_for(question, self._frame, self._whole).take(self._kept)

    def _mask_of(self, rule: Rule) -> Bools:
        return np.asarray(rule.mask(self._frame).to_numpy()[self._kept])


def _groups_like(table: Table, frame: pd.DataFrame, given: Any, by_index: bool) -> Groups | None:
    if given is None and table.groups:
        given = table.groups.columns
        if given is None or not set(given) <= set(map(str, frame.columns)):
            raise ValueError(
                "The session's rows come in groups, and the new table does not say which. "
                "Pass groups= for the new rows too."
            )
    return None if given is None else read_groups(frame, given, by_index)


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
    if copies.extra <= RARE_SHARE * count or are_beyond_chance(copies, table.frame, table.target):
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
