"""The figures that a memo needs: a subgroup's target beside the rest's."""

import math
from collections.abc import Sequence
from statistics import NormalDist

import numpy as np
import pandas as pd

from syflow_widgets.arrays import Bools, Floats, Ints, Numbers
from syflow_widgets.table import Target

CONFIDENCE = 0.95


def summarise(target: Target, mask: Bools, among: Bools | bool = True) -> dict[str, object]:
    """Means and medians or class rates, and their difference with its 95% interval.

    The rest is that of the rows `among`. Several columns get them as `mean[name]` and so on.
    Images get those of their mean pixel.
    """
    inside, rest = (target.values[rows & target.known] for rows in (mask, among & ~mask))
    if target.kind != "joint":
        return _column(inside, rest, target)
    if not target.columns:
        return _numbers(inside.mean(axis=1), rest.mean(axis=1))
    figures = {
        f"{figure}[{column.name}]": value
        for j, column in enumerate(target.columns)
        for figure, value in _column(inside[:, j], rest[:, j], column).items()
    }
    return figures | _correlations(inside, rest, target.columns)


def _column(inside: Numbers, rest: Numbers, target: Target) -> dict[str, object]:
    if target.kind == "numeric":
        return _numbers(inside, rest)
    return _classes(inside.astype(int), rest.astype(int), target)


def _correlations(inside: Floats, rest: Floats, columns: Sequence[Target]) -> dict[str, object]:
    """Spearman's correlation, for the pair of columns in which it differs most."""
    ordered = [j for j, column in enumerate(columns) if column.is_ordered]
    if len(ordered) < 2:
        return {}
    own, other = (pd.DataFrame(v[:, ordered]).corr("spearman").to_numpy() for v in (inside, rest))
    pairs = zip(*np.triu_indices(len(ordered), 1), strict=True)
    pair = max(pairs, key=lambda pair: np.nan_to_num(abs(own - other)[pair], nan=-1))
    return {
        "pair": tuple(columns[ordered[j]].name for j in pair),
        "correlation": float(own[pair]),
        "rest_correlation": float(other[pair]),
    }


def _numbers(inside: Floats, rest: Floats) -> dict[str, object]:
    means = [float(values.mean()) if len(values) else math.nan for values in (inside, rest)]
    medians = [float(np.median(values)) if len(values) else math.nan for values in (inside, rest)]
    difference, margin = means[0] - means[1], _welch_margin(inside, rest)
    return {
        "mean": means[0],
        "rest_mean": means[1],
        "median": medians[0],
        "rest_median": medians[1],
        **_difference(difference, difference - margin, difference + margin),
    }


def _welch_margin(inside: Floats, rest: Floats) -> float:
    from scipy.special import stdtrit  # Slow to import, and only this needs it.

    sizes = np.array([len(inside), len(rest)])
    if sizes.min() < 2:
        return math.nan
    scale = max(np.abs(inside).max(), np.abs(rest).max()) or 1  # Squares could overflow.
    variances = np.array([(side / scale).var(ddof=1) for side in (inside, rest)]) / sizes
    if variances.sum() == 0:
        return 0.0
    freedom = 1 / ((variances / variances.sum()) ** 2 / (sizes - 1)).sum()
    return float(stdtrit(freedom, (1 + CONFIDENCE) / 2) * np.sqrt(variances.sum()) * scale)


def _classes(inside: Ints, rest: Ints, target: Target) -> dict[str, object]:
    """The difference is that of the second of two classes, or else of the one that gains most."""
    rates, rest_rates = (_rates(codes, len(target.classes)) for codes in (inside, rest))
    figures: dict[str, object] = {}
    for name, rate, rest_rate in zip(target.classes, rates, rest_rates, strict=True):
        figures |= {f"rate[{name}]": float(rate), f"rest_rate[{name}]": float(rest_rate)}
    compared = 1 if len(target.classes) == 2 else int(np.argmax(rates - rest_rates))
    difference = float(rates[compared] - rest_rates[compared])
    # Newcombe's interval, which stays inside [-1, 1] for a pure subgroup.
    below, above = _wilson_margins(rates[compared], len(inside))
    rest_below, rest_above = _wilson_margins(rest_rates[compared], len(rest))
    low = difference - math.hypot(below, rest_above)
    high = difference + math.hypot(above, rest_below)
    return {**figures, "class": target.classes[compared], **_difference(difference, low, high)}


def _rates(codes: Ints, classes: int) -> Floats:
    return np.bincount(codes, minlength=classes) / (len(codes) or math.nan)


def _wilson_margins(rate: float, size: int) -> tuple[float, float]:
    if size == 0:
        return math.nan, math.nan
    pull = NormalDist().inv_cdf((1 + CONFIDENCE) / 2) ** 2 / size
    centre = (rate + pull / 2) / (1 + pull)
    half = math.sqrt(pull * rate * (1 - rate) + pull**2 / 4) / (1 + pull)
    return rate - (centre - half), centre + half - rate


def _difference(estimate: float, low: float, high: float) -> dict[str, object]:
    return {"difference": estimate, "difference_low": low, "difference_high": high}
