"""Finds other short rules that pick nearly the same rows as a given one, ignoring the target."""

from collections import deque
from collections.abc import Collection

import numpy as np

from syflow_widgets import tuning
from syflow_widgets.arrays import Bools, Floats, Ints, Numbers
from syflow_widgets.rules import Rule
from syflow_widgets.search.local_search import Limits, LocalSearch, Trials, most_levels
from syflow_widgets.search.ranges import Range, read_bins
from syflow_widgets.search.sample import Box, Sample, outsides_in
from syflow_widgets.search.split import DataSplit
from syflow_widgets.stats.overlap import jaccard
from syflow_widgets.stats.row_statistics import RowStatistics

# Each condition, and each level that it names, must add this much to the Jaccard index.
CONDITION_COST, LEVEL_COST = 0.03, 0.004
ROUNDING = 0.02  # The most that rounding a bound may lower the Jaccard index.
SHORT_RULE = 3
SAMPLE_VALUES, FEWEST_ROWS = 2_000_000, 10_000


class _JaccardSearch(LocalSearch):
    """A local search on the Jaccard index.

    Its sums count rows outside and inside the given rule.
    """

    def _score_box(self, box: Box, sums: Numbers, length: int) -> float:
        length += outsides_in(box, self.sample.discretizer)
        cost = CONDITION_COST * length + LEVEL_COST * self._named(box).sum()
        return float(self.jaccard(sums) - cost)

    def _score_trials(self, box: Box, trials: Trials) -> Floats:
        named = self._named(box)
        levels = named.sum() - named[trials.column] + trials.named
        cost = CONDITION_COST * (trials.length + trials.outsides) + LEVEL_COST * levels
        return np.asarray(self.jaccard(trials.sums) - cost)

    def _level_gains(self, inside: Numbers, levels: Numbers) -> Floats:
        return np.asarray(levels[:, 1] / levels.sum(axis=1).clip(1) - 0.5)

    def jaccard(self, sums: Numbers) -> Floats:
        return np.asarray(
            sums[..., 1] / (self.sample.statistics.groups.sum() + sums[..., 0]).clip(1)
        )

    def _named(self, box: Box) -> Ints:
        named = np.zeros(len(self.sample.features), dtype=int)
        for feature, allowed in box.items():
            named[self.sample.column_of[feature]] = self.sample.discretizer.named_levels(
                feature, allowed
            )
        return named


def find_alternatives(
    split: DataSplit, rule: Rule, free: Collection[int], max_levels: int | None, most: int
) -> list[Rule]:
    """Return up to `most` rules for nearly the same rows as `rule`, the closest first.

    Each omits a feature of `rule`. Later searches also ban features of the alternatives found.
    """
    table, discretizer = split.table, split.discretizer
    mask, count = table.mask(rule), len(table.features)
    rows = split.search_rows[: max(SAMPLE_VALUES // (discretizer.dense + 1), FEWEST_ROWS)]
    statistics = RowStatistics(mask[rows].astype(np.int32), 2)
    features = discretizer.shortlist(free, rows, lambda: 1.0 * mask[rows, None])
    sample = Sample(discretizer, features, discretizer.bins(rows, features), statistics)
    everywhere, length = np.ones(count, dtype=bool), len(rule.conditions)
    room = min(length + 1, max(length, SHORT_RULE))
    limits = Limits(everywhere, everywhere, ~everywhere, room, most_levels(discretizer, max_levels))

    found: dict[frozenset[int], Rule] = {}
    bans = deque(frozenset([table.position(name)]) for name in rule.subjects)
    for _ in range(length + 3 * most):
        if not bans:
            break
        banned = bans.popleft()
        if not (columns := [x for j, x in sample.column_of.items() if j not in banned]):
            continue
        search = _JaccardSearch(sample.with_columns(np.array(columns)), limits)
        box = search.climb({}, lambda: None)[-1].box
        if box and frozenset(box) not in found:
            other = _exact(box, search, split, rows)
            if jaccard(table.mask(other), mask) >= tuning.SAME_ROWS:
                found[frozenset(box)] = other
                bans += (banned | {j} for j in box if table.features[j].name not in rule.subjects)
    return sorted(found.values(), key=lambda other: -jaccard(table.mask(other), mask))[:most]


def _exact(box: Box, search: _JaccardSearch, split: DataSplit, rows: Ints) -> Rule:
    """Convert a box to a rule, with each bound at the roundest of its best places."""
    parts = {
        j: read_bins(split.table, split.discretizer, j, allowed, rows) for j, allowed in box.items()
    }
    for position, (part, _) in parts.items():
        for end in part.bounds if isinstance(part, Range) else ():
            assert isinstance(part, Range)
            others: Bools = np.ones(len(rows), dtype=bool)
            for j in parts.keys() - {position}:
                others &= parts[j][1]
            if places := part.places(end, others, search.sample.statistics):
                scores = search.jaccard(places.sums)
                good = np.flatnonzero(scores >= scores.max() - ROUNDING)
                part.bounds[end] = places.cut_among(good[0], good[-1])
                parts[position] = part, part.passes()
            else:
                part.tidy(end)
    return Rule(part.condition() if isinstance(part, Range) else part for part, _ in parts.values())
