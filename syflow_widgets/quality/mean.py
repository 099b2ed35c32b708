"""`objective="mean"`: where is the target's mean, or its rate, unusually high or low?"""

from copy import copy

import numpy as np

from syflow_widgets.arrays import Floats, Ints, Numbers
from syflow_widgets.quality.base import Comparison, Fit, Quality
from syflow_widgets.stats.evidence import FEWEST_ROWS, Contrast, contrast_test, permutation_test
from syflow_widgets.stats.row_statistics import RowStatistics
from syflow_widgets.stats.target_bins import TargetBins
from syflow_widgets.stats.weighted import mean, winsorized, winsorizing_limits
from syflow_widgets.table import Target


class Mean(Quality):
    choice = "their mean"
    effect_name = "the shift of its mean, in standard deviations"
    claim = "Its mean also differs, the same way, from that of {}"

    def refusal(self, target: Target) -> str | None:
        if target.kind == "joint":
            return f"needs a target of one column, but {target.name} has several"
        if len(target.classes) > 2:
            return (
                f"needs numbers or two classes, but {target.name!r} has {len(target.classes)} "
                "classes. For the rate of one, pass `column == class` as the target"
            )
        return None

    def model(self, target: Target, bins: TargetBins, rows: Ints, sign: int) -> "MomentModel":
        return MomentModel(standardised(winsorized(target.values[rows])), sign)

    def shift(self, comparison: Comparison) -> float:
        return standardised_shift(
            comparison, winsorized(comparison.target.values[comparison.population])
        )

    def effect(self, comparison: Comparison) -> float:
        return abs(standardised_shift(comparison, comparison.target.values[comparison.population]))

    def p_value(self, seen: Comparison, unseen: Comparison, sign: int, seed: int) -> float | None:
        before, after = (each.target.values[each.population] for each in (seen, unseen))
        was_inside, inside = (each.mask[each.population] for each in (seen, unseen))
        if not was_inside.any() or was_inside.all():
            return None
        if len(seen.target.classes) == 2:  # A class that only fresh rows hold is not the second.
            before, after = (np.asarray(values == 1, dtype=float) for values in (before, after))
        limits = winsorizing_limits(before)
        before, after = before.clip(*limits), after.clip(*limits)
        sign = sign or (1 if standardised_shift(seen, before) >= 0 else -1)
        if min(inside.sum(), (~inside).sum()) < FEWEST_ROWS:
            return None
        scores = standardised(sign * after.astype(float))
        if unseen.groups is not None or unseen.weights is not None:
            return contrast_test(unseen.observed(scores), unseen.cells)
        if len(np.unique(scores)) <= 2:
            return _rate_test(scores[inside], scores[~inside], seed)
        return _mean_test(scores[inside], scores[~inside])


class MomentModel:
    """Each row adds 1, y and y², of the standardised target. The fit is a normal of variance 1."""

    def __init__(self, scores: Floats, sign: int) -> None:
        moments = np.column_stack([np.ones_like(scores), scores, scores**2])
        self.statistics = RowStatistics(np.zeros(len(scores), dtype=np.int32), 1, moments)
        self._sign = sign
        self._standardising = np.eye(3)

    def against(self, population: Numbers) -> "MomentModel":
        _, centre, square = population / population[0]
        scale = np.sqrt(max(square - centre**2, 1e-9))
        model = copy(self)
        model._standardising = np.array([[1, -centre, centre**2], [0, 1, -2 * centre], [0, 0, 1]])
        model._standardising /= [1, scale, scale**2]
        return model

    def fit(self, sums: Numbers) -> Fit:
        sums = np.einsum("sk,kj->sj", sums, self._standardising)
        size = np.maximum(sums[:, 0], 1e-9)
        centre, square = sums[:, 1:].T / size
        in_direction = self._sign * centre > 0 if self._sign else np.ones(len(sums), dtype=bool)

        def gradient() -> Floats:
            shift = np.where(in_direction, centre, self._sign)
            by_moment = np.column_stack([-(shift**2) / 2 * in_direction, shift])
            return np.asarray(np.einsum("sj,kj->sk", by_moment, self._standardising[:, :2]))

        noise = np.maximum(square - centre**2, 1)  # A wider subgroup's mean strays further.
        return Fit(size * centre**2 / 2 - 0.5, noise, in_direction, gradient)

    def novelty(self, earlier: Numbers, diversity: float) -> Floats:
        """The shift is taken from a mean that has moved toward the earlier rules' means."""
        moved = diversity / (1 + diversity) * np.mean(earlier[:, 1] / np.maximum(earlier[:, 0], 1))
        return np.array([moved**2 / 2, -moved, 0])

    def contrasts(self) -> Floats:
        return np.array([[0.0], [1.0], [0.0]])


def standardised(values: Numbers, weights: Floats | None = None) -> Floats:
    scaled = values / (np.abs(values).max() or 1)  # Squares of huge values would overflow.
    centred = scaled - mean(scaled, weights)
    return np.asarray(centred / (np.sqrt(mean(centred**2, weights)) or 1))


def standardised_shift(comparison: Comparison, values: Numbers) -> float:
    """The subgroup's mean of the population's `values`, in standard deviations from theirs."""
    inside = comparison.cells[0]
    if not inside.any():
        return 0.0
    return comparison.observed(standardised(values, comparison.weights)).mean_in(inside)


def _rate_test(inside: Floats, outside: Floats, seed: int) -> float | None:
    """Fisher's one-sided test that `inside` more often has the higher of two values."""
    high = max(inside.max(), outside.max())
    counts = (np.bincount(side == high, minlength=2) for side in (inside, outside))
    return permutation_test(Contrast(np.array([0, 1]), np.array([1, 0])), Contrast(*counts), seed)


def _mean_test(inside: Floats, outside: Floats) -> float:
    """A one-sided t-test that `inside` has the higher mean.

    It takes the larger of Welch's standard error and the pooled one. The first is too small for
    a few rows that missed a long tail, and the second for a subgroup that is merely wider.
    """
    from scipy.special import stdtr  # Slow to import.

    sides = inside, outside
    sizes = np.array([len(side) for side in sides])
    variances = np.array([side.var(ddof=1) for side in sides])
    pooled = np.average(variances, weights=sizes - 1)
    error = np.sqrt(max((variances / sizes).sum(), (pooled / sizes).sum()))
    return float(stdtr(sizes.min() - 1, (sides[1].mean() - sides[0].mean()) / error))
