"""`given=`: a twin profile, of what some rows have and what is expected of them."""

import numpy as np

from syflow_widgets.arrays import Bools, Ints, Numbers
from syflow_widgets.quality.given import ExpectedSides, strata_of
from syflow_widgets.widgets import encoding
from syflow_widgets.widgets.payloads import Group
from syflow_widgets.widgets.targets.single import SingleView


class ExpectedView(SingleView):
    def group(self, mask: Bools) -> Group:
        return self.group_within(mask, self._target.known)

    def group_within(self, mask: Bools, among: Bools) -> Group:
        sides = ExpectedSides(self._split.target, mask, among)
        rows, weights = sides.population, sides.expected_weights
        expected = [np.bincount(x.codes[rows], weights, len(x.population)) for x in self._all_bins]
        group = self._observed(mask)
        group["profile"] += encoding.counts(np.concatenate(expected))
        group["twinMedian"] = self._column.median_of(*sides.expected(self._target.values[rows]))
        return group

    def profiles(self, mask: Bools, bins: Ints, count: int) -> Numbers:
        known = self._target.known
        strata, sets = strata_of(self._split.target, known), np.where(mask, bins, -1)[known]
        expected = [
            strata.expected_counts(sets, count, each.codes[known], len(each.population))
            for each in self._all_bins
        ]
        return np.hstack([super().profiles(mask, bins, count), *expected])

    def _everyone(self) -> Group:
        """With no twin, so that the first paint does not wait for the flow."""
        return self._observed(np.ones_like(self._target.known))

    def _observed(self, mask: Bools) -> Group:
        profile = encoding.counts(np.concatenate([bins.counts(mask) for bins in self._all_bins]))
        return {"size": int(mask.sum()), "profile": profile, "median": self._column.median(mask)}
