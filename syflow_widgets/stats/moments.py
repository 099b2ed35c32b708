"""The difference between two sets of independent rows, from sums alone.

Rows in memory and rows in an engine give the same sums, and so the same estimate and test.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from syflow_widgets.arrays import Floats
from syflow_widgets.stats.estimates import Estimate, Scores, log_subsets, rounding_error
from syflow_widgets.stats.proportions import of_proportions, steady_sizes
from syflow_widgets.stats.tails import ErrorSums
from syflow_widgets.stats.weighted import largest, runs

ORDER = 4
Powers = tuple[int, int, int]
"""The powers of a row's weight, centred value and size, whose product is added up."""

# These give the residuals' moments without weights and with them, and what is expected of those.
POWERS: list[Powers] = [
    *((0, a, b) for a in range(ORDER + 1) for b in range(ORDER + 1 - a)),
    *((a + b, a, b) for a in range(ORDER) for b in range(ORDER - a) if a + b),
    *((2, 0, 1), (3, 0, 1), (4, 0, 1), (4, 0, 2)),
]


def reduced(powers: Powers, has_weights: bool, has_sizes: bool) -> Powers:
    """The simplest powers that give the same sum, where all weights or all sizes are 1."""
    return powers[0] * has_weights, powers[1], powers[2] * has_sizes


@dataclass(frozen=True, eq=False)
class Moments:
    """The power sums of some rows' `Scores`.

    Attributes:
        sums: One for each of `POWERS`.
        centre, unit: Each value enters as (value − centre × size) / unit, so that its powers
            neither overflow nor lose their digits.
    """

    sums: Floats
    centre: float
    unit: float

    @classmethod
    def of(
        cls, scores: Scores, centre: float | None = None, unit: float | None = None
    ) -> "Moments":
        centre = float(np.nan_to_num(scores.ratio())) if centre is None else centre
        unit = unit or largest(scores.values) or 1
        firsts, counts = runs(scores.values, scores.sizes, scores.weights)
        rows = scores.take(firsts)
        values = rows.values / unit - centre / unit * rows.sizes
        has_weights, has_sizes = rows.weights is not None, not (rows.sizes == 1).all()
        needed = [reduced(each, has_weights, has_sizes) for each in POWERS]
        bases = rows.weights, values, rows.sizes if has_sizes else None
        ladders = [[] if base is None else _powers(base) for base in bases]

        def total(powers: Powers) -> float:
            factors = [counts, *(own[k - 1] for own, k in zip(ladders, powers, strict=True) if k)]
            return float(np.einsum(",".join("i" * len(factors)) + "->", *factors))

        sums = {each: total(each) for each in set(needed)}
        return cls(np.array([sums[each] for each in needed]), centre, unit)

    def __getitem__(self, powers: Powers) -> float:
        return float(self.sums[POWERS.index(powers)])

    def less(self, other: "Moments") -> "Moments":
        """Subtract the sums of some of the rows, which have the same centre and unit."""
        return replace(self, sums=self.sums - other.sums)

    @property
    def rows(self) -> int:
        return round(self[0, 0, 0])

    @property
    def size(self) -> float:
        return self[1, 0, 1]

    @property
    def sum(self) -> float:
        return self.unit * self[1, 1, 0] + self.centre * self.size

    @property
    def ratio(self) -> float:
        return self.centre + self.unit * (self[1, 1, 0] / self.size) if self.rows else math.nan

    def residual(self, power: int, is_weighted: bool = True) -> float:
        """The sum of this power of the residuals about `ratio`, in `unit`s."""
        shift, weight = -self[1, 1, 0] / self.size, power * is_weighted
        total = sum(
            math.comb(power, b) * shift**b * self[weight, power - b, b] for b in range(power + 1)
        )
        return total if power % 2 else max(total, 0)

    @property
    def squares(self) -> float:
        """The sum of the squared residuals, with Bessel's correction for the effective rows."""
        return self.residual(2) / max(1 - self[2, 0, 2] / self.size**2, 0.01)

    @property
    def deviation(self) -> float:
        return self.unit * math.sqrt(self.squares / self.rows) if self.rows > 1 else math.nan


def _powers(base: Floats) -> list[Floats]:
    square = base * base
    return [base, square, square * base, square * square]


def moment_difference(
    own: Moments, rest: Moments, two_values: tuple[float, float] | None = None
) -> Estimate:
    """Return one ratio less the other, with Welch's interval.

    `two_values` are given if each row has a size of 1, and one of those values.
    """
    sides = own, rest
    if not (own.rows and rest.rows):
        return Estimate(own=own.ratio)
    unit, typical = max(own.unit, rest.unit), (own.size + rest.size) / (own.rows + rest.rows)
    spread = math.sqrt(sum(x.residual(2) * (x.unit / unit) ** 2 / x.rows for x in sides))
    rounding = unit * rounding_error(spread, typical)
    estimate = Estimate.of(own.ratio - rest.ratio, _error_sums(own, rest), rounding)
    if two_values and estimate.value:
        least, most = two_values
        rates = np.array([(x.ratio - least) / (most - least) for x in sides]).clip(0, 1)
        sizes = np.array([x.size**2 / x[2, 0, 2] for x in sides])  # Kish's effective rows.
        is_exact = bool(np.allclose(sizes, [x.rows for x in sides], rtol=1e-9))
        sizes = sizes.round() if is_exact else steady_sizes(estimate, rates, sizes, most - least)
        estimate = of_proportions(estimate, rates, sizes, most - least, is_exact)
    arrangements = log_subsets(own.rows + rest.rows, own.rows)
    return estimate._replace(own=own.ratio).vetted(min(own.rows, rest.rows), False, arrangements)


def _error_sums(own: Moments, rest: Moments) -> ErrorSums:
    sides, unit = (own, rest), max(own.unit, rest.unit)
    scales, rows = np.array([x.unit / unit for x in sides]), own.rows + rest.rows
    coefficients = np.array([1 / own.size, -1 / rest.size])
    variances = (coefficients * scales) ** 2 * [x.squares for x in sides]
    second, third, fourth = (scales**k @ [x.residual(k, False) for x in sides] for k in (2, 3, 4))
    sizes, squared_sizes = (np.array([x[0, 0, k] for x in sides]) for k in (1, 2))
    expected = {k: np.array([x[k, 0, 1] for x in sides]) for k in (2, 3, 4)}
    expected_squares = np.array([x[4, 0, 2] for x in sides])
    normal_fourth = (second / sizes.sum()) ** 2 * squared_sizes.sum()

    def pooled(power: int, total: float) -> float:
        return float(coefficients**power @ expected[power] * total / sizes.sum())

    return ErrorSums(
        unit=unit,
        variances=variances,
        counts=expected[2] ** 2 / expected_squares,
        robust=float(variances.sum()),
        robust_third=float((coefficients * scales) ** 3 @ [x.residual(3) for x in sides]),
        pooled=pooled(2, second) * rows / max(rows - 2, 1),
        pooled_third=pooled(3, third),
        pooled_fourth=pooled(4, fourth - 3 * normal_fourth),
        pooled_count=(coefficients**2 @ expected[2]) ** 2 / (coefficients**4 @ expected_squares),
        residual_count=sizes.sum() ** 2 / squared_sizes.sum(),
        kurtosis=fourth / (normal_fourth or 1),
        unweighted_count=float((sizes**2 / squared_sizes).min()),
    )


def moment_ratio(own: Moments, rest: Moments, inflation: float) -> Estimate:
    """The logarithm of one rate over the other. Its error is multiplied by `inflation`."""
    if min(own.rows, rest.rows) < 2 or min(own.sum, rest.sum) <= 0:
        return Estimate()
    error = math.sqrt(sum(x.squares * (x.unit / x.sum) ** 2 for x in (own, rest)))
    return Estimate.around(math.log(own.ratio / rest.ratio), inflation * error, math.inf)
