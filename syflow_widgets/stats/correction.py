"""A test that is corrected for every rule that could have been written.

It is a weighted Bonferroni correction, in which shorter rules count for more (Webb, "Layered
critical values", 2008). A rule's *cost* is the logarithm of the factor by which its p-value is
multiplied. The weights of all rules add up to about 1, so the test holds however one was chosen.
"""

import math
from collections.abc import Hashable, Iterator, Sequence

import numpy as np
import pandas as pd

from syflow_widgets.rules import Condition, Interval, Levels, Rule, whole_of
from syflow_widgets.stats.estimates import LEVEL, Estimate, log_subsets
from syflow_widgets.table import CategoricalFeature, Feature, Table
from syflow_widgets.table.ordered import OrdinalFeature, in_range

# Neighbouring cuts pick nearly the same rows, so a bound counts as only this many separate tests.
# `python -m benchmarks.evidence` calibrates it against an analyst who hunts for a false tick.
# The first figure is for a bound that stands alone, which has all rows to cut.
LONE_CUTS, SHARED_CUTS = 50, 20
GLANCES = 10  # Most features show enough distinct values in so many times as many rows.
# A test that fails with an interval of more standard errors than this had too few cases to tell.
WIDEST_INTERVAL = 60


def rule_cost(table: Table, rules: Sequence[Rule], share: float) -> float:
    """The cost of choosing all these rules, of which the innermost has this share of the rows.

    A part is a bound or a list of levels. The rules of k parts share a weight of 2^−k. A small
    rule has more cuts to choose from, since a few rows already make it another rule.
    """
    conditions = [each for rule in rules for each in rule.conditions]
    features = _columns_to_choose_from(table, [each.feature for each in conditions])
    fewest_cuts = round(1 / max(share, 1 / table.counted_rows))

    def parts_with(cuts: int) -> dict[Hashable, float]:
        return {
            part: cost + _cost_within_column(table, each.feature)
            for each in conditions
            for part, cost in _parts(each, table.feature(each.feature), max(cuts, fewest_cuts))
        }

    parts = parts_with(SHARED_CUTS)
    parts = parts_with(LONE_CUTS) if len(parts) == 1 else parts
    count = len(parts)
    cost = sum(parts.values()) + count * math.log(2 * features) - math.lgamma(count + 1)
    return max(cost - math.log(2) * (count == 1), 0)  # One part and its negation are one test.


def _columns_to_choose_from(table: Table, subjects: Sequence[Hashable]) -> int:
    """Count the columns. Those added since a save count only for a rule that uses one."""
    known = table.known_columns
    if all(str(whole_of(x)) in known for x in subjects):
        return len(known)
    return len({each.name for each in table.column_features} | table.term_columns)


def _cost_within_column(table: Table, subject: Hashable) -> float:
    """The cost of choosing a feature among its column's: the whole, or one of the parts.

    The whole has half of the column's weight, and the parts share the rest. So the words of one
    column cost a rule on other columns no more than one more number would.
    """
    positions = table.positions_within(whole := whole_of(subject))
    has_whole = str(table.features[positions[0]].name) == str(whole)
    if not (parts := len(positions) - has_whole):
        return 0
    return math.log(2) * has_whole + math.log(parts) * (subject != whole)


def _parts(condition: Condition, feature: Feature, cuts: int) -> Iterator[tuple[Hashable, float]]:
    """Yield each part of a condition, with the logarithm of the choices that its feature offers."""
    missing = math.log(2) * feature.has_missing  # Rows with no value may be let in or shut out.
    ends = _ends(condition, feature)
    if isinstance(condition, Levels) and ends is None:
        levels = _distinct(feature, len(feature.missing))
        yield condition, subset_cost(levels, len(condition.levels)) + missing
        return
    bounds = [(feature.name, side, x) for side, x in enumerate(ends or ()) if x is not None]
    for bound in bounds:
        choices = 2 * max(_distinct(feature, cuts + 1) - 1, 1)
        yield bound, math.log(choices) + missing / len(bounds)
    if not bounds:  # It only says whether there is a value.
        yield condition, math.log(2)


def subset_cost(count: int, chosen: int) -> float:
    """The cost of naming some of so many levels or classes, where short lists count for more."""
    named = max(min(chosen, count - chosen), 1)
    by_length = log_subsets(max(count, 2), named) + named * math.log(2)
    return min(by_length, math.log(2**count - 2)) if 1 < count < 10 else by_length


def _ends(condition: Condition, feature: Feature) -> tuple[Hashable, Hashable] | None:
    """The bounds of a range, or of a run of an ordered category. None stands for an open end."""
    if isinstance(condition, Interval):
        return condition.lower, condition.upper
    if not (isinstance(condition, Levels) and isinstance(feature, OrdinalFeature)):
        return None
    codes = sorted(feature.unordered.codes_of(condition))
    span = feature.span(condition)
    in_span = np.flatnonzero(in_range(np.arange(len(feature.levels)), *span)).tolist()
    return span if codes and codes == in_span else None


def _distinct(feature: Feature, most: int) -> int:
    """How many values a feature has, up to `most`."""
    if isinstance(feature, CategoricalFeature):
        return min(len(feature.levels), most)
    for rows in (slice(GLANCES * most), slice(None)):
        if (count := len(pd.unique(feature.values[rows][~feature.missing[rows]]))) >= most:
            break
    return min(count, most)


def corrected(estimate: Estimate, cost: float, others: Sequence[Estimate] = ()) -> Estimate:
    """The estimate with a corrected two-sided p-value, and an interval that agrees with it.

    Both are NaN where the cases are so few that hardly any effect could pass. `others` estimate
    the same effect in other ways, which may be more precise. They share the level, and the
    clearest counts.
    """
    from scipy.special import log_ndtr, ndtri_exp  # Slow to import.

    readings = [(each.value, each.tail) for each in (estimate, *others) if each.tail]
    cost += math.log(len(readings) or 1)
    critical = -float(ndtri_exp(math.log(LEVEL / 2) - cost))
    sign = float(np.sign(estimate.value))
    tests = [(min(sign * x.z, x.most_z), at, x) for at, x in readings if x.most_z > critical]
    if not tests:
        return Estimate(estimate.value, own=estimate.own)
    z, centre, tail = max(tests, key=lambda test: test[0])
    below, above = tail.margins(critical)
    if z <= critical and (below + above) * abs(estimate.z) > WIDEST_INTERVAL * abs(estimate.value):
        return Estimate(estimate.value, own=estimate.own)
    ends = [centre - below, centre + above, estimate.value, estimate.low, estimate.high]
    ends = [each for each in ends if not math.isnan(each)]
    near, far = sorted([min(ends), max(ends)], reverse=sign < 0)
    if (z > critical) != (sign * near > 0) or math.isinf(centre):
        # The interval is the rougher approximation, so its near end follows from the test.
        known = [x for x in (centre, estimate.value, estimate.low, estimate.high) if sign * x > 0]
        size = min(known[:2] if math.isfinite(centre) else known, key=abs, default=0.0)
        near = size * (1 - critical / z) if z > 0 else -sign * math.inf
    p = math.exp(min(math.log(2) + float(log_ndtr(-z)) + cost, 0))
    low, high = sorted([float(near), float(far)])
    return Estimate(estimate.value, low, high, z, max(p, 1e-300), estimate.own)
