"""Estimates from sums alone, for rows that are too many to fetch."""

import math
from typing import NamedTuple

import numpy as np

from syflow_widgets.stats.estimates import FEWEST_ROWS, Estimate, Scores

# With fewer rows or events, a side's own variance is no smaller than that of both together.
STEADY_ROWS, STEADY_EVENTS = 100, 30


class Moments(NamedTuple):
    """Of some rows' `Scores`, each times its weight.

    Attributes:
        total, squares: Of the values, less `centre` times the sizes.
        cross: Of the products of those with the sizes.
    """

    rows: float
    size: float
    size_squares: float
    total: float
    squares: float
    cross: float
    centre: float

    @classmethod
    def of(cls, scores: Scores, centre: float) -> "Moments":
        sizes, values = map(scores.weighted, (scores.sizes, scores.values - centre * scores.sizes))
        sums = sizes.sum(), sizes @ sizes, values.sum(), values @ values, values @ sizes
        return cls(len(sizes), *map(float, sums), centre)  # type: ignore[call-arg]

    def less(self, other: "Moments") -> "Moments":
        return Moments(*np.subtract(self, other._replace(centre=0)).tolist())

    @property
    def sum(self) -> float:
        return self.total + self.centre * self.size

    @property
    def ratio(self) -> float:
        return self.centre + self.total / self.size if self.rows else math.nan

    @property
    def residual_squares(self) -> float:
        shift = self.ratio - self.centre
        squares = max(self.squares - 2 * shift * self.cross + shift**2 * self.size_squares, 0)
        return squares * self.rows / (self.rows - 1) if self.rows > 1 else math.nan

    @property
    def deviation(self) -> float:
        return math.sqrt(self.residual_squares / (self.rows or math.nan))


def moment_difference(own: Moments, rest: Moments, inflation: float, is_count: bool) -> Estimate:
    """With Welch's interval, whose error is multiplied by `inflation`."""
    sides = own, rest
    if min(own.rows, rest.rows) < 2 or math.isnan(inflation):
        return Estimate(own.ratio - rest.ratio, own=own.ratio)
    pooled = sum(x.residual_squares for x in sides) / sum(x.size_squares for x in sides)
    variances = np.array([x.residual_squares / x.size**2 for x in sides])
    for place, side in enumerate(sides):
        events = min(side.sum, abs(side.size - side.sum)) if is_count else math.inf
        if side.rows < STEADY_ROWS or events < STEADY_EVENTS:
            variances[place] = max(variances[place], pooled * side.size_squares / side.size**2)
    shares = variances / (variances.sum() or 1)
    freedom = 1 / (float(shares**2 @ [1 / (x.rows - 1) for x in sides]) or 1)
    error = inflation * math.sqrt(variances.sum())
    estimate = Estimate.around(own.ratio - rest.ratio, error, freedom)._replace(own=own.ratio)
    return estimate if min(own.rows, rest.rows) >= FEWEST_ROWS else estimate._replace(p=math.nan)


def moment_ratio(own: Moments, rest: Moments, inflation: float) -> Estimate:
    """The logarithm of one rate over the other."""
    if min(own.rows, rest.rows) < 2 or min(own.sum, rest.sum) <= 0:
        return Estimate()
    error = math.sqrt(sum(x.residual_squares / x.sum**2 for x in (own, rest)))
    return Estimate.around(math.log(own.ratio / rest.ratio), inflation * error, math.inf)
