"""95% intervals for the difference between some rows and the rest.

`scipy.stats` is slow to import, so each function loads it.
"""

import math
from typing import NamedTuple

import numpy as np

from syflow_widgets.arrays import Bools, Floats, Ints
from syflow_widgets.stats.clusters import ClusteredDifference, effective_count, fewest_clusters

CONFIDENCE = 0.95
# Fewer cases than this can miss a long tail altogether, and so look far steadier than they are.
FEW_CASES = 40


class Estimate(NamedTuple):
    value: float = math.nan
    low: float = math.nan
    high: float = math.nan


def mean_interval(values: Floats, inside: Bools, clusters: Ints | None, guarded: bool) -> Estimate:
    """Welch's interval, or a cluster-robust one.

    For few clusters, or for few rows if `guarded`, it is no narrower than the pooled interval.
    """
    from scipy import stats

    if inside.all() or not inside.any():
        return Estimate()
    scale = float(abs(values).max()) or 1  # Squares could overflow.
    values = values / scale
    sides = values[inside], values[~inside]
    estimate, fewest = float(sides[0].mean() - sides[1].mean()), min(map(len, sides))
    if (fewest if clusters is None else fewest_clusters(inside, clusters)) < 2:
        return Estimate(estimate * scale)
    if clusters is not None:
        margin = _clustered_margin(values, inside, clusters)
    elif not any(map(np.ptp, sides)):
        margin = 0.0
    else:
        centred = [side - side.mean() for side in sides]
        kinds = (False, True) if guarded and fewest < FEW_CASES else (False,)
        tests = (stats.ttest_ind(*centred, equal_var=pools) for pools in kinds)
        margin = max(float(test.confidence_interval(CONFIDENCE).high) for test in tests)
    return Estimate(estimate * scale, (estimate - margin) * scale, (estimate + margin) * scale)


def rate_interval(hits: Bools, inside: Bools, clusters: Ints | None) -> Estimate:
    """Newcombe's interval, which joins Wilson's for each side and so stays within ±1.

    Clustered rows count as the fewer independent ones that would be as steady (Korn and Graubard).
    """
    if inside.all() or not inside.any():
        return Estimate()
    sides = hits[inside], hits[~inside]
    estimate = float(sides[0].mean() - sides[1].mean())
    if clusters is not None and fewest_clusters(inside, clusters) < 2:
        return Estimate(estimate)
    effect = 1.0 if clusters is None else _design_effect(hits, inside, clusters)
    (below, above), (rest_below, rest_above) = (_wilson_margins(side, effect) for side in sides)
    low, high = estimate - math.hypot(below, rest_above), estimate + math.hypot(above, rest_below)
    return Estimate(estimate, max(low, -1), min(high, 1))


def _clustered_margin(values: Floats, inside: Bools, clusters: Ints) -> float:
    from scipy import stats

    difference = ClusteredDifference.of(values, inside, clusters)
    error = max(difference.error, difference.pooled_error * (difference.freedom < FEW_CASES))
    return float(stats.t.interval(CONFIDENCE, difference.freedom)[1]) * error


def _design_effect(hits: Bools, inside: Bools, clusters: Ints) -> float:
    values = hits.astype(float)
    independent = _clustered_margin(values, inside, np.arange(len(hits)))
    if independent == 0:  # Each side is pure, and so is each cluster.
        return len(hits) / effective_count(np.bincount(clusters))
    return max((_clustered_margin(values, inside, clusters) / independent) ** 2, 1)


def _wilson_margins(hits: Bools, design_effect: float) -> tuple[float, float]:
    from scipy import stats

    size = max(round(len(hits) / design_effect), 1)
    count = round(hits.mean() * size)
    low, high = stats.binomtest(count, size).proportion_ci(CONFIDENCE, method="wilson")
    return count / size - low, high - count / size
