"""The parameters of the SyFlow paper's soft rule (section 3.1), and the box that they stand for."""

from collections.abc import Sequence

import numpy as np

from syflow_widgets.arrays import Bools, Floats, Ints
from syflow_widgets.search.local_search import Limits
from syflow_widgets.search.penalty import ComplexityPenalty
from syflow_widgets.search.sample import Box, Sample, is_wrapped

LOWER, UPPER, LEVEL = -1, 1, 0


def _seams_of(sample: Sample, starts: Sequence[Box]) -> dict[int, float]:
    """Return the rank in the middle of the gap, for each column in which a start wraps."""
    discretizer, seams = sample.discretizer, {}
    for feature, allowed in (each for box in reversed(starts) for each in box.items()):
        if is_wrapped(discretizer, feature, allowed):
            gap = np.flatnonzero(~discretizer.values_of(feature, allowed))
            around = discretizer.quantiles[feature].ranks[gap[len(gap) // 2] - np.arange(2)]
            seams[sample.column_of[feature]] = float(around.mean())
    return seams


class Terms:
    """The ways in which a row can fall outside a rule: below a bound, above one, or in a bin.

    Each term has one parameter, its *edge*, and shuts out the rows whose *depth* is past it. A
    row's depth is −rank for a lower bound and +rank for an upper one. A level, or "missing", is a
    term of its own, with depth 0 on its rows and no effect on the others. Bounds come first.

    Where a start has a range that wraps, its feature has a second pair of bounds. For those, the
    axis is closed to a circle and cut open at a *seam* in the middle of the gap, so that the two
    ends lie side by side.

    Attributes:
        columns, signs: Each term's column, and its kind: `LOWER`, `UPPER` or `LEVEL`.
        level_bins: Each level's bin, on the sample's shared axis.
        ranks: The centred mid-rank of each bin of an ordered feature, from −½ to ½.
        shallowest, deepest: The range of each term's depths.
    """

    def __init__(self, sample: Sample, limits: Limits, starts: Sequence[Box] = ()) -> None:
        self.sample, self._limits = sample, limits
        features, discretizer = sample.features, sample.discretizer
        is_ordered = discretizer.is_ordered[features]
        self.ranks = np.zeros(sample.offsets[-1])
        ranks = (discretizer.quantiles[j].ranks for j in features[is_ordered])
        self.ranks[sample.is_ordered] = np.concatenate([[], *ranks])
        seams = _seams_of(sample, starts)

        has_cuts = is_ordered & (sample.ends - sample.offsets[:-1] > 1)
        lower = np.flatnonzero(has_cuts & limits.lower_free[features])
        upper = np.flatnonzero(has_cuts & limits.upper_free[features])
        may_wrap = np.setdiff1d(
            np.intersect1d(lower, upper), np.flatnonzero(limits.uncounted[features])
        )
        seams = {column: seam for column, seam in seams.items() if column in may_wrap}
        rotated = np.array([*seams], dtype=np.intp)
        lower, upper = np.append(lower, rotated), np.append(upper, rotated)
        self.level_bins = np.flatnonzero(~sample.is_ordered)
        self.bound_count = len(lower) + len(upper)
        self.columns = np.concatenate([lower, upper, sample.owners[self.level_bins]])
        self.signs = np.repeat(
            [LOWER, UPPER, LEVEL], [len(lower), len(upper), len(self.level_bins)]
        )
        self._seams = np.full(len(self.columns), np.nan)
        for end in (len(lower), self.bound_count):
            self._seams[end - len(seams) : end] = [*seams.values()]
        self._is_missing = np.pad(sample.is_missing[self.level_bins], (self.bound_count, 0))

        # List every pair of a term and a bin that the term applies to.
        bounded = self.columns[: self.bound_count, None] == sample.owners
        terms, bins = np.nonzero(bounded & sample.is_ordered)
        self._pair_terms = np.concatenate([terms, np.arange(self.bound_count, len(self.columns))])
        self._pair_bins = np.concatenate([bins, self.level_bins])
        self._pair_depths = self.depths(self._pair_terms, self._pair_bins)
        firsts = self._pair_terms.searchsorted(np.arange(len(self.columns)))
        self.shallowest, self.deepest = (
            extreme.reduceat(self._pair_depths, firsts) for extreme in (np.minimum, np.maximum)
        )

    def depths(self, terms: Ints, bins: Ints) -> Floats:
        """Return the depth of bins on the shared axis, each for one term."""
        ranks, seams = self.ranks[bins], self._seams[terms]
        return np.asarray(
            self.signs[terms] * np.where(np.isnan(seams), ranks, (ranks - seams) % 1 - 0.5)
        )

    def idle(self, box: Box) -> Bools:
        """Mark the bounds that a start leaves alone, since the other pair suits its range."""
        is_rotated, discretizer, wrapped = ~np.isnan(self._seams), self.sample.discretizer, []
        for column, seam in zip(self.columns[is_rotated], self._seams[is_rotated], strict=True):
            feature = int(self.sample.features[column])
            if discretizer.is_cyclic[feature]:  # Any range that leaves the seam out may grow.
                after_seam = discretizer.quantiles[feature].ranks.searchsorted(seam)
                wrapped += [column] * (feature not in box or not box[feature][after_seam])
            elif feature in box and is_wrapped(discretizer, feature, box[feature]):
                wrapped.append(column)
        has_choice = np.isin(self.columns, self.columns[is_rotated]) & (self.signs != LEVEL)
        return np.asarray(has_choice & (is_rotated != np.isin(self.columns, wrapped)))

    def bounds(self, edges: Floats) -> dict[tuple[int, int], float]:
        """Return the rank of each bound that lies within the data, by its column and its sign."""
        ranks = {}
        for term in np.flatnonzero((edges < self.deepest)[: self.bound_count]).tolist():
            column, sign, seam = int(self.columns[term]), int(self.signs[term]), self._seams[term]
            ranks[column, sign] = rank = float(sign * edges[term])
            if not np.isnan(seam):  # Until the other bound comes in, the seam stands for it.
                ranks[column, sign] = (np.clip(rank, -0.5, 0.5) + seam + 1) % 1 - 0.5
                ranks.setdefault((column, -sign), seam)
        return ranks

    def edges_of(self, box: Box, slack: float) -> Floats:
        """Return edges [terms] that harden into `box`.

        Edges at no cut lie `slack` beyond the data.
        """
        sample, allowed = self.sample, np.ones(len(self.ranks), dtype=bool)
        for feature, own in box.items():
            allowed[sample.span(sample.column_of[feature])] = own
        is_in = allowed[self._pair_bins]
        last_in, first_out = np.full(len(self.columns), -np.inf), np.full(len(self.columns), np.inf)
        np.maximum.at(last_in, self._pair_terms[is_in], self._pair_depths[is_in])
        is_out = self._pair_depths > last_in[self._pair_terms]
        np.minimum.at(first_out, self._pair_terms[is_out], self._pair_depths[is_out])
        edges: Floats = np.where(last_in == -np.inf, self.shallowest - slack, self.deepest + slack)
        cuts = np.isfinite(last_in) & np.isfinite(first_out)
        edges[cuts] = (last_in[cuts] + first_out[cuts]) / 2
        return np.where(self.idle(box), self.deepest + slack, edges)

    def membership(self, edges: Floats, temperature: float) -> Floats:
        """Return each bin's soft membership, for a row that every other column lets in."""
        odds = np.exp((self._pair_depths - edges[self._pair_terms]) / temperature)
        return 1 / (1 + np.bincount(self._pair_bins, odds, minlength=len(self.ranks)))

    def box(self, edges: Floats) -> Box:
        """Return the crisp rule that the edges give at temperature 0."""
        sample, allowed = self.sample, np.ones(len(self.ranks), dtype=bool)
        allowed[self._pair_bins[self._pair_depths > edges[self._pair_terms]]] = False
        used = np.unique(sample.owners[~allowed]).tolist()
        return {int(sample.features[j]): allowed[sample.span(j)] for j in used}

    def complexity(self, in_use: Bools, penalty: ComplexityPenalty) -> tuple[Floats, Ints]:
        """Return the cost and the length of each rule, from its terms in use [rules, terms]."""
        exclusions, lets_missing = self._conditions(in_use)
        features = self.sample.features
        is_counted = ((exclusions > 0) | ~lets_missing) & ~self._limits.uncounted[features]
        costs = penalty.of_conditions(features, exclusions, lets_missing)
        return costs.sum(axis=1), is_counted.sum(axis=1)

    def removable(self, in_use: Bools) -> tuple[Ints, Bools]:
        """List the ways to shorten the rules: each one's rule, and the terms [ways, terms] to drop.

        A whole condition can go, or one bound of two.
        """
        exclusions, lets_missing = self._conditions(in_use)
        rules, columns = np.nonzero((exclusions > 0) | ~lets_missing)
        is_paired = in_use & (self.signs != LEVEL) & (exclusions[:, self.columns] == 2)
        paired_rules, bounds = np.nonzero(is_paired)
        gone = [columns[:, None] == self.columns, bounds[:, None] == np.arange(len(self.columns))]
        return np.concatenate([rules, paired_rules]), np.vstack(gone)

    def _conditions(self, in_use: Bools) -> tuple[Ints, Bools]:
        """Count the bounds or levels that exclude rows, and say whether missing values pass.

        Both results are [rules, columns].
        """
        shape = len(in_use), len(self.sample.features)
        rules, terms = np.nonzero(in_use)
        keys = 2 * (rules * shape[1] + self.columns[terms]) + self._is_missing[terms]
        counts = np.bincount(keys, minlength=2 * shape[0] * shape[1]).reshape(*shape, 2)
        return counts[..., 0], counts[..., 1] == 0
