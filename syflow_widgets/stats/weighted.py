"""Means, quantiles and spreads of weighted values, and winsorizing against outliers."""

import math
from typing import Any

import numpy as np

from syflow_widgets.arrays import Floats, Ints, Numbers, ones

RUN_LENGTH = 4  # Only saves time. Runs of equal rows are counted if they are this long on average.


def runs(first: Numbers, *others: Numbers | None) -> tuple[Ints | slice, Floats]:
    """Return the first row and the length of each run of equal rows, such as `counts=` makes.

    Where runs are short, each row is a run of its own.
    """
    is_first = np.ones(len(first), dtype=bool)
    is_first[1:] = first[1:] != first[:-1]
    for column in (x for x in others if x is not None and x.strides != (0,)):
        is_first[1:] |= column[1:] != column[:-1]
    if RUN_LENGTH * np.count_nonzero(is_first) >= len(first):
        return slice(None), ones(len(first))
    firsts = np.flatnonzero(is_first)
    return firsts, np.diff(firsts, append=len(first)).astype(float)


def largest(values: Numbers) -> float:
    """Return the largest absolute value, or 0 if there is none."""
    return float(max(values.max(initial=0), -values.min(initial=0)))


def effective_count(sizes: Numbers) -> float:
    """Return the effective sample size of these weights or sizes (Kish, 1965)."""
    return float(sizes.sum() ** 2 / np.square(sizes, dtype=float).sum()) if sizes.any() else 0.0


def effective_weights(weights: Floats) -> Floats:
    """Scale the weights so that they add up to their effective sample size."""
    return np.asarray(weights * weights.sum() / (weights @ weights or 1))


def mean(values: Numbers, weights: Floats | None = None) -> float:
    return float(np.average(values, weights=weights)) if len(values) else math.nan


def quantiles(values: Numbers, shares: Any, weights: Floats | None = None) -> Floats:
    """Return quantiles. A weighted one that is reached exactly lies midway to the next value."""
    if weights is None:
        return np.asarray(np.quantile(values, shares))
    order = np.argsort(values, kind="stable")
    # A regression's weights can be negative.
    below = np.maximum.accumulate(weights[order].cumsum() / weights.sum())
    ends = (below.searchsorted(np.add(shares, slack)) for slack in (-1e-12, 1e-12))
    low, high = (values[order[end.clip(max=len(order) - 1)]] for end in ends)
    return np.asarray(low / 2 + high / 2)


def median(values: Numbers, weights: Floats | None = None) -> float:
    if not len(values):
        return math.nan
    firsts, counts = runs(values, weights)
    if weights is None and len(counts) == len(values):
        return float(np.median(values))
    return float(quantiles(values[firsts], 0.5, _of_runs(weights, firsts, counts)))


def _of_runs(weights: Floats | None, firsts: Ints | slice, counts: Floats) -> Floats:
    return counts if weights is None else counts * weights[firsts]


def deviation(values: Floats, weights: Floats | None = None) -> float:
    count = len(values) if weights is None else effective_count(weights)
    if count <= 1:
        return math.nan
    firsts, counts = runs(values, weights)
    values, weights = values[firsts], _of_runs(weights, firsts, counts)
    scale = largest(values) or 1  # Squares could overflow.
    squares = (values / scale - mean(values / scale, weights)) ** 2
    return math.sqrt(mean(squares, weights) * count / (count - 1)) * scale


def equal_sample(values: Numbers, weights: Floats | None) -> Numbers:
    """Resample systematically to equally weighted values, as many as the effective sample size."""
    if weights is None:
        return values
    count = max(round(effective_count(weights)), 1)
    order = np.argsort(values)
    below = weights[order].cumsum() / weights.sum()
    return np.asarray(values[order[below.searchsorted((np.arange(count) + 0.5) / count)]])


ROWS_PER_OUTLIER = 2_000


def winsorizing_limits(values: Numbers) -> tuple[float, float]:
    """Return the range of the values without the extremes: 1 + n / 2,000 at each end."""
    extreme = 1 + len(values) // ROWS_PER_OUTLIER
    if len(values) > 2 * extreme:
        low, high = np.sort(values)[[extreme, -extreme - 1]]
        if low < high:  # If only the extremes vary, nothing is clipped.
            return float(low), float(high)
    return -np.inf, np.inf


def winsorized(values: Numbers) -> Floats:
    return np.asarray(values.clip(*winsorizing_limits(values)), dtype=float)
