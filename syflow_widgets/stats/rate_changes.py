"""Scores for a difference in differences: did a subgroup's rate change unlike the rest's?

It must have changed at all, by another amount than the rest's, and for amounts by another factor
too. There is one set of scores for each of those. Rows come as the four sums of `decomposition`.
"""

from typing import NamedTuple

import numpy as np

from syflow_widgets.arrays import Bools, Floats, Ints
from syflow_widgets.stats.decomposition import are_amounts, ratio
from syflow_widgets.stats.estimates import Scores

CLEARLY_WORSE = 1.5  # A ratio of two median errors.


class EvenChanges(NamedTuple):
    """The ways in which all rows may have changed alike. A subgroup must differ from each."""

    by_amount: bool
    by_factor: bool

    @classmethod
    def of(cls, sums: Floats) -> "EvenChanges":
        return cls(True, are_amounts(sums))

    @classmethod
    def of_totals(cls, cells: Floats) -> "EvenChanges":
        """Rule an equal amount out where it fits the cells badly, as where their sizes differ."""
        before, after = cells[cells[:, ::2].any(axis=1), 1::2].T
        if not (are_amounts(cells) and before.sum()):
            return cls.of(cells)
        expected = before + np.mean(after - before), before * after.sum() / before.sum()
        by_amount, by_factor = (np.median(abs(after - each)) for each in expected)
        return cls(bool(by_amount <= CLEARLY_WORSE * by_factor), True)


def rate_scores(
    sums: Floats, inside: Bools, clusters: Ints | None, even: EvenChanges
) -> list[Scores]:
    """Return scores for rows that are cases. A side's ratio of sums is the change in its rate."""
    side, exposure = inside.astype(np.intp), sums[:, ::2]
    totals = np.column_stack([np.bincount(side, each, 2) for each in sums.T])
    rates = ratio(totals[:, 1::2], totals[:, ::2])
    inverse_shares = ratio(totals[:, ::2].sum(axis=1, keepdims=True), totals[:, ::2])[side]
    residuals = (sums[:, 1::2] - exposure * rates[side]) * inverse_shares
    sizes, variances = ((exposure * x).sum(axis=1) for x in (inverse_shares / 2, inverse_shares**2))
    periods = exposure[:, 0] > 0, exposure[:, 1] > 0

    def scores(coefficients: Floats) -> Scores:
        """Score the rows by the rates' `coefficients`: [the rest and the subgroup, periods]."""
        figures = (coefficients * rates).sum(axis=1)
        values = (coefficients[side] * residuals).sum(axis=1) + figures[side] * sizes
        return Scores(values, sizes, variances, periods, clusters=clusters)

    return [*map(scores, _contrasts(rates, even))]


def cell_scores(sums: Floats, inside: Bools, even: EvenChanges) -> tuple[list[Scores], Bools]:
    """Return the scores of the cells of totals that have both periods, and which are inside.

    Cells differ by more than their counts explain, so a large one is little surer than one of
    middling size. Their weights level off, as in a random-effects meta-analysis. An incident hits
    its cells very unevenly, so each change counts by its signed rank, as in Wilcoxon's test.
    """
    is_usable = (sums[:, ::2] > 0).all(axis=1)
    own, side = sums[is_usable], inside[is_usable].astype(np.intp)
    if len(np.unique(side)) < 2:
        return [], side > 0
    precisions, rates = 1 / (1 / own[:, ::2]).sum(axis=1), own[:, 1::2] / own[:, ::2]
    weights = precisions / (precisions + np.median(precisions))
    means = np.array([np.average(rates[side == j], 0, weights[side == j]) for j in (0, 1)])
    scores = []
    for contrast in _contrasts(means, even):
        expected, observed = (contrast * means).sum(axis=1)
        changes = rates @ contrast[1] - expected
        ranks = _signed_ranks(np.sqrt(weights) * changes) * np.sqrt(weights)
        ranks *= np.where(side | contrast[0].any(), 1, 0)
        own_ranks = Scores(ranks, weights, clusters=np.arange(len(own)))
        gap = own_ranks.ratio(side > 0) - own_ranks.ratio(side == 0)
        scores.append(own_ranks._replace(values=ranks * abs((observed - expected) / (gap or 1))))
    return scores, side > 0


def _signed_ranks(values: Floats) -> Floats:
    ordered = np.sort(abs(values))
    below, up_to = (ordered.searchsorted(abs(values), side) for side in ("left", "right"))
    return np.asarray(np.sign(values) * (below + up_to + 1) / (2 * len(values)))


def _contrasts(rates: Floats, even: EvenChanges) -> list[Floats]:
    """The coefficients of the `rates` in each comparison: [the rest and the subgroup, periods]."""
    contrasts = [np.array([[0, 0], [-1, 1]])]
    if even.by_amount or not rates[0, 0]:
        contrasts.append(np.array([[-1, 1], [-1, 1]]))
    if even.by_factor and rates[0, 0]:
        growth, level = rates[0, 1] / rates[0, 0], rates[1, 0] / rates[0, 0]
        contrasts.append(np.outer([level, 1], [-growth, 1]))
    return contrasts
