"""The figures that a memo needs: a subgroup's target beside the rest's."""

import math
from statistics import NormalDist

import numpy as np

from syflow_widgets.arrays import Bools, Floats, Ints
from syflow_widgets.table import Target

CONFIDENCE = 0.95


def summarise(target: Target, mask: Bools) -> dict[str, object]:
    """Means and medians or class rates, and their difference with its 95% interval."""
    inside, rest = target.values[mask & target.known], target.values[~mask & target.known]
    if target.kind == "numeric":
        return _numbers(inside, rest)
    return _classes(inside, rest, target)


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
    variances = np.array([inside.var(ddof=1), rest.var(ddof=1)]) / sizes
    if variances.sum() == 0:
        return 0.0
    freedom = 1 / ((variances / variances.sum()) ** 2 / (sizes - 1)).sum()
    return float(stdtrit(freedom, (1 + CONFIDENCE) / 2) * np.sqrt(variances.sum()))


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
