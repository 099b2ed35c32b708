"""95% intervals for the difference between some rows and the rest.

`scipy.stats` is slow to import, so each function loads it.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from syflow_widgets.arrays import Bools, Floats, Ints
from syflow_widgets.stats.clusters import MeanContrast, Observations
from syflow_widgets.stats.weighted import effective_count

CONFIDENCE = 0.95
# Fewer cases than this can miss a long tail altogether, and so look far steadier than they are.
FEW_CASES = 40


class Estimate(NamedTuple):
    value: float = math.nan
    low: float = math.nan
    high: float = math.nan

    @classmethod
    def around(cls, value: float, margin: float) -> "Estimate":
        return cls(value, value - margin, value + margin)

    def exponentiated(self) -> "Estimate":
        with np.errstate(over="ignore"):
            return Estimate(*np.exp(self).tolist())

    def named(self, name: str) -> dict[str, float]:
        return {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}


def mean_interval(rows: Observations, inside: Bools, guarded: bool) -> Estimate:
    """Welch's interval, or for clusters or weights a robust one.

    For few clusters, or for few rows if `guarded`, it is no narrower than the pooled interval.
    """
    from scipy import stats

    cells = inside, ~inside
    fewest = rows.fewest_cases(cells)
    if rows.clusters is not None or rows.weights is not None or fewest < 2:
        return contrast_interval(rows, cells)
    scale = float(abs(rows.values).max()) or 1  # Squares could overflow.
    sides = [rows.values[cell] / scale for cell in cells]
    estimate, margin = float(sides[0].mean() - sides[1].mean()), 0.0
    if any(map(np.ptp, sides)):
        centred = [side - side.mean() for side in sides]
        kinds = (False, True) if guarded and fewest < FEW_CASES else (False,)
        tests = (stats.ttest_ind(*centred, equal_var=pools) for pools in kinds)
        margin = max(float(test.confidence_interval(CONFIDENCE).high) for test in tests)
    return Estimate.around(estimate * scale, margin * scale)


def contrast_interval(
    rows: Observations, cells: Sequence[Bools], multiples: Sequence[float] = (1, -1)
) -> Estimate:
    if not all(cell.any() for cell in cells):
        return Estimate()
    scale = float(abs(rows.values).max()) or 1  # Squares could overflow.
    rows = rows._replace(values=rows.values / scale)
    estimate = float(np.dot([*map(rows.mean_in, cells)], multiples))
    margin = _margin(rows, cells, multiples) if rows.fewest_cases(cells) > 1 else math.nan
    return Estimate.around(estimate * scale, margin * scale)


def ratio_interval(rows: Observations, inside: Bools) -> Estimate:
    """Of the two means, which are not negative. It is symmetric in their logarithms."""
    own, other = (np.float64(rows.mean_in(cell)) for cell in (inside, ~inside))
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = float(own / other)
    if not 0 < ratio < math.inf:
        return Estimate(ratio)
    relative = contrast_interval(rows, (inside, ~inside), (1 / own, -1 / other))
    return Estimate.around(math.log(ratio), relative.high - relative.value).exponentiated()


def influence_interval(estimate: float, influences: Floats, clusters: Ints | None) -> Estimate:
    """For an estimate whose error is the sum of what each row adds to it."""
    terms = influences if clusters is None else np.bincount(clusters, influences)
    if np.count_nonzero(terms) < 3:
        return Estimate(estimate)
    scale = float(abs(terms).max())  # Squares could overflow.
    squares = (terms / scale) ** 2
    freedom = max(effective_count(np.sqrt(squares)) - 1, 1)
    error = scale * math.sqrt(squares.sum() * (1 + 1 / freedom))
    return Estimate.around(estimate, critical_value(freedom) * error)


def rate_interval(rows: Observations, inside: Bools) -> Estimate:
    """Newcombe's interval, which joins Wilson's for each side and so stays within ±1.

    Clustered or weighted rows count as the fewer independent ones that would be as steady (Korn
    and Graubard).
    """
    cells = inside, ~inside
    if inside.all() or not inside.any():
        return Estimate()
    rates = [*map(rows.mean_in, cells)]
    estimate, effect = rates[0] - rates[1], 1.0
    if rows.clusters is not None or rows.weights is not None:
        if rows.fewest_cases(cells) < 2:
            return Estimate(estimate)
        effect = _design_effect(rows, cells)
    (below, above), (rest_below, rest_above) = (
        _wilson_margins(rate, cell.sum() / effect) for rate, cell in zip(rates, cells, strict=True)
    )
    low, high = estimate - math.hypot(below, rest_above), estimate + math.hypot(above, rest_below)
    return Estimate(estimate, max(low, -1), min(high, 1))


def critical_value(freedom: float) -> float:
    from scipy import stats

    return float(stats.t.interval(CONFIDENCE, freedom)[1])


def _margin(rows: Observations, cells: Sequence[Bools], multiples: Sequence[float]) -> float:
    contrast = MeanContrast.of(rows, cells, multiples)
    error = max(contrast.error, contrast.pooled_error * (contrast.freedom < FEW_CASES))
    return critical_value(contrast.freedom) * error


def _design_effect(rows: Observations, cells: Sequence[Bools]) -> float:
    independent = _margin(Observations(rows.values), cells, (1, -1))
    if independent == 0:  # Each side is pure, and so is each cluster.
        clusters = np.arange(len(rows.values)) if rows.clusters is None else rows.clusters
        return len(clusters) / effective_count(np.bincount(clusters, rows.weights))
    return max((_margin(rows, cells, (1, -1)) / independent) ** 2, 1)


def _wilson_margins(rate: float, rows: float) -> tuple[float, float]:
    from scipy import stats

    size = max(round(rows), 1)
    count = round(rate * size)
    low, high = stats.binomtest(count, size).proportion_ci(CONFIDENCE, method="wilson")
    return count / size - low, high - count / size
