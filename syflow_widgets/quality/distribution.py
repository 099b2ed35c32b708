"""SyFlow's question: where is the target distributed unusually, in any way at all?"""

from copy import copy

import numpy as np

from syflow_widgets import tuning
from syflow_widgets.arrays import Bools, Floats, Ints, Numbers
from syflow_widgets.flows.closed_form import best_fit, flows_for
from syflow_widgets.quality.base import Comparison, Fit, Quality
from syflow_widgets.quality.mean import Mean
from syflow_widgets.stats.clusters import level_correlation
from syflow_widgets.stats.differences import Difference, mean_difference, plainest_difference
from syflow_widgets.stats.divergence import kl_divergence, smoothed
from syflow_widgets.stats.evidence import Contrast, contrast_test, permutation_test
from syflow_widgets.stats.row_statistics import RowStatistics
from syflow_widgets.stats.target_bins import TargetBins, equal_cuts, spike_cuts
from syflow_widgets.stats.weighted import effective_count, effective_weights, winsorized
from syflow_widgets.table import Target

CONTRASTS = 3
FINE_FROM_ROWS = 3_000  # Fewer would leave finer bins too empty to show anything.
FINE_SAMPLE_ROWS = 50_000


class Distribution(Quality):
    choice = "any way: level, spread or shape"
    effect_name = "KL"
    claim = "It also differs from {}"

    def power(self, target: Target) -> float:
        return 1.0

    def model(self, target: Target, bins: TargetBins, rows: Ints, sign: int) -> "FlowModel":
        values = sign * winsorized(target.values[rows]) if sign else None
        codes = coarse = bins.codes[rows]
        if bins.cuts is not None and (sign or len(rows) >= FINE_FROM_ROWS):
            own, cuts = target.values[rows], bins.cuts
            if len(rows) >= FINE_FROM_ROWS:
                some = own[:FINE_SAMPLE_ROWS]
                cuts = np.unique(
                    [*cuts, *equal_cuts(some, tuning.TARGET_BIN_PARTS), *spike_cuts(some)]
                )
            if values is not None:  # Rare large values would hide in a bin across the mean.
                cuts = np.union1d(cuts, sign * values.mean())
            codes = cuts.searchsorted(own, side="right")
        return FlowModel(codes, coarse, bins.is_ordered, values)

    def shift(self, comparison: Comparison) -> float:
        return Mean().shift(comparison)

    def effect(self, comparison: Comparison) -> float:
        return kl_divergence(*_effective_counts(comparison, comparison.bins.count))

    def p_value(self, seen: Comparison, unseen: Comparison, sign: int, seed: int) -> float | None:
        if sign:  # Any other difference, such as a wider spread, would not bear a direction out.
            return Mean().p_value(seen, unseen, sign, seed)
        count = unseen.bins.count  # Fresh rows may hold new classes.
        if unseen.groups is None and unseen.weights is None:
            return permutation_test(_histograms(seen, count), _histograms(unseen, count), seed)
        scores = log_ratio(seen, count)[unseen.bins.codes[unseen.population]]
        return contrast_test(unseen.observed(scores), unseen.cells)

    def describe(self, inside: Floats, others: Floats, sign: int) -> Difference:
        plainest, of_means = plainest_difference(inside, others), mean_difference(inside, others)
        is_sought = of_means.kind == {1: "higher", -1: "lower"}.get(sign)
        return of_means if is_sought and plainest.kind != of_means.kind else plainest


class FlowModel:
    """Each row counts in its bin, and a subgroup's counts are fitted by a flow."""

    def __init__(self, codes: Ints, coarse: Ints, is_ordered: bool, values: Floats | None) -> None:
        """Each argument but `is_ordered` has an entry for each row.

        Args:
            codes, coarse: The row's bin, and the histogram's bin that holds that one.
            values: With a direction, numbers that rise that way.
        """
        counts = np.bincount(codes)
        groups = (np.cumsum(counts > 0, dtype=np.int32) - 1)[codes]
        population = counts[counts > 0]
        self.statistics = RowStatistics(groups, len(population))
        holders = np.empty(len(population), dtype=np.intp)
        holders[groups] = coarse
        self._firsts, self._is_ordered = np.flatnonzero(np.diff(holders, prepend=-1)), is_ordered
        self._means = None if values is None else np.bincount(groups, values) / population
        self._set_population(population)

    def against(self, population: Numbers) -> "FlowModel":
        model = copy(self)
        model._set_population(population + 0.1 * self._shares)  # A flow needs no bin empty.
        return model

    def _set_population(self, population: Numbers) -> None:
        self._shares = population / population.sum()
        self._ranks = np.cumsum(self._shares) - self._shares / 2
        self._flows = flows_for(population, self._firsts, self._is_ordered)
        self._directions = None
        if (means := self._means) is not None and len(population) > 1:
            ranks = self._ranks * np.sign(means[-1] - means[0])
            self._directions = np.stack([self._standardised(means), self._standardised(ranks)])

    def fit(self, sums: Numbers) -> Fit:
        counts = np.ascontiguousarray(sums.T, dtype=float)
        size, flow = counts.sum(axis=0), best_fit(self._flows, counts)
        in_direction = self._lies_in_direction(counts, size, flow.nats)

        def gradient() -> Floats:
            # The fit is at its optimum, so its own response to the counts adds nothing.
            ratio = flow.log_ratio().T
            if self._directions is None:
                return ratio
            return np.where(in_direction[:, None], ratio, self._directions.mean(axis=0))

        return Fit(flow.nats, 1.0, in_direction, gradient)

    def novelty(self, earlier: Numbers, diversity: float) -> Floats:
        """log(p / q), where q stands for both terms of the paper's Appendix C.

        KL(S ‖ p) + λ · mean KL(S ‖ p_k) = (1 + λ) · KL(S ‖ q) + const, where q is the weighted
        geometric mean of p and the p_k. Leaving the constant out keeps size alone from earning it.
        """
        ratios = np.log(smoothed(earlier, self._shares) / self._shares).mean(axis=0)
        tilt = diversity / (1 + diversity) * ratios
        return np.asarray(np.log(self._shares @ np.exp(tilt)) - tilt)

    def contrasts(self) -> Floats:
        """Slow waves over an ordered target, or else its commonest classes."""
        count = min(CONTRASTS, len(self._shares) - 1)
        if self._is_ordered:
            shapes = np.cos(np.pi * np.outer(self._ranks, np.arange(1, count + 1)))
        else:
            commonest = np.argsort(-self._shares, kind="stable")[:count]
            shapes = np.arange(len(self._shares))[:, None] == commonest
        roots = np.sqrt(self._shares)[:, None]
        return np.asarray(np.linalg.qr(np.hstack([roots, roots * shapes]))[0][:, 1:] / roots)

    def _lies_in_direction(self, counts: Floats, size: Floats, nats: Floats) -> Bools:
        """The mean must lie that way, and by enough that it is not merely a wider spread."""
        if self._directions is None:
            return np.ones(len(size), dtype=bool)
        shifts = np.einsum("bs,db->ds", counts, self._directions)
        # A shift of z standard deviations is worth about z² / 2 nats a row.
        explains = shifts.max(axis=0) ** 2 >= 2 * tuning.LEAST_SHIFT * nats * size
        squares = np.einsum("bs,b->s", counts, self._directions[0] ** 2)
        is_clear = shifts[0] ** 2 > tuning.CLEAR_SHIFT**2 * squares
        return np.asarray((explains | is_clear) & (shifts[0] > 0))

    def _standardised(self, scores: Floats) -> Floats:
        centred = scores - self._shares @ scores
        return np.asarray(centred / np.sqrt(self._shares @ centred**2))


def log_ratio(seen: Comparison, count: int) -> Floats:
    """In each bin. A flow keeps it from following what single groups or heavy rows did."""
    inside, population = _effective_counts(seen, count)
    population, dispersion = population + 0.5, 1.0
    if seen.groups is not None and inside.any():
        groups, codes = seen.groups[seen.inside], seen.bins.codes[seen.inside]
        companions = len(groups) / effective_count(np.bincount(groups)) - 1
        dispersion += companions * level_correlation(codes, groups)
    flows = flows_for(population, np.arange(count), seen.bins.is_ordered)
    return best_fit(flows, inside[:, None] / dispersion).log_ratio()[:, 0]


def _effective_counts(comparison: Comparison, count: int) -> tuple[Numbers, Numbers]:
    """The histograms of the subgroup and of the population, each with its effective rows."""

    def counts(rows: Bools) -> Numbers:
        weights = comparison.target.weights_of(rows)
        weights = None if weights is None else effective_weights(weights)
        return np.bincount(comparison.bins.codes[rows], weights, count)

    return counts(comparison.inside), counts(comparison.population)


def _histograms(comparison: Comparison, count: int) -> Contrast:
    codes = comparison.bins.codes
    sides = comparison.inside, comparison.outside
    return Contrast(*(np.bincount(codes[rows], minlength=count) for rows in sides))
