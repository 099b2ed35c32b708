"""How often each rule and condition returns when the search is repeated."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from syflow_widgets.arrays import Bools
from syflow_widgets.rules import Condition, Rule
from syflow_widgets.search.ranges import End
from syflow_widgets.session.resampling import Aim, Plan, Resample
from syflow_widgets.session.state import State
from syflow_widgets.table import Feature, OrderedFeature

# Cohen's kappa between two rules' rows: from which one is the other again, and is a version of it.
SAME_RULE, RELATED_RULE = 0.7, 0.4
BOUND_QUANTILES = 0.05, 0.95
ENDS: tuple[End, End] = "lower", "upper"


class ConditionStability(NamedTuple):
    """`ranges` has, for each of the condition's bounds, where it fell on the feature's axis."""

    used: int
    ranges: dict[End, tuple[float, float]]


class RuleStability(NamedTuple):
    found: int
    conditions: dict[Hashable, ConditionStability]


class _Match(NamedTuple):
    """A resample's closest rule. It may pick just the other rows, which is the same finding."""

    agreement: float
    rule: Rule
    is_opposite: bool


@dataclass(frozen=True)
class Stability:
    """The resamples that are done, of the `wanted` number, for the rules with these `aims`."""

    plan: Plan
    aims: dict[str, Aim]
    wanted: int
    resamples: tuple[Resample, ...] = ()

    def of(self, state: State, label: str) -> RuleStability | None:
        """For a rule as it is now. None if the resamples were not searches for such a rule."""
        aim, rule = Aim.of(state, label), state.entry(label).rule
        if not self.resamples or not self.plan.suits(state) or self.aims.get(label) != aim:
            return None
        among = state.mask(aim.within)
        rows = state.mask(rule)[among]
        closest = (_closest(state, rows, among, each[aim]) for each in self.resamples)
        matches = [each for each in closest if each and each.agreement >= RELATED_RULE]
        conditions = {
            each.feature: _of_condition(each, state.table.feature(each.feature), matches)
            for each in rule.conditions
        }
        # Every exception has its parent's conditions, so only the parent's figures say anything.
        if (parent := state.label_of(aim.within)) and (outer := self.of(state, parent)):
            inherited = set(rule.conditions) & set(aim.within.conditions)
            conditions |= {each.feature: outer.conditions[each.feature] for each in inherited}
        return RuleStability(sum(each.agreement >= SAME_RULE for each in matches), conditions)

    def to_frame(self, state: State) -> pd.DataFrame:
        rows, done = [], len(self.resamples)
        for entry in state.entries:
            stability = self.of(state, entry.label)
            for condition in entry.rule.conditions if stability else ():
                assert stability is not None
                used, ranges = stability.conditions[condition.feature]
                feature = state.table.feature(condition.feature)
                bounds = [
                    feature.value_at(ranges[end][j])
                    if end in ranges and isinstance(feature, OrderedFeature)
                    else np.nan
                    for end in ENDS
                    for j in (0, 1)
                ]
                shares = stability.found / done, used / done
                rows.append((entry.label, condition.feature, str(condition), *shares, *bounds))
        columns = ["label", "feature", "condition", "rule_found", "feature_used"]
        columns += [f"{end}_{side}" for end in ENDS for side in ("low", "high")]
        return pd.DataFrame(rows, columns=columns)


def _closest(state: State, rows: Bools, among: Bools, rules: list[Rule]) -> _Match | None:
    matches = []
    for rule in rules:
        other = state.mask(rule)[among]
        matches.append(_Match(_kappa(rows, other), rule, False))
        if len(rule.conditions) == 1:
            matches.append(_Match(_kappa(rows, ~other), rule, True))
    return max(matches, key=lambda each: each.agreement, default=None)


def _kappa(first: Bools, second: Bools) -> float:
    """Agreement beyond chance, so that two large rules are not alike merely for being large."""
    own, other = first.mean(), second.mean()
    by_chance = own * (1 - other) + other * (1 - own)
    return float(1 - (first ^ second).mean() / by_chance) if by_chance else 0.0


def _of_condition(
    condition: Condition, feature: Feature, matches: list[_Match]
) -> ConditionStability:
    theirs = [
        (each, match.is_opposite)
        for match in matches
        for each in match.rule.conditions
        if each.feature == condition.feature
    ]
    ranges = {}
    if isinstance(feature, OrderedFeature):
        spans = [feature.span(each)[:: -1 if is_opposite else 1] for each, is_opposite in theirs]
        for j, own in enumerate(feature.span(condition)):
            cuts = sorted(cut for span in spans if (cut := span[j]) is not None)
            if own is not None and cuts:
                low, high = (cuts[round(share * (len(cuts) - 1))] for share in BOUND_QUANTILES)
                ranges[ENDS[j]] = low, high
    return ConditionStability(len(theirs), ranges)
