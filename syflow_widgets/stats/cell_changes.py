"""How much each cell of a table of totals changed, on a log scale, and how much noise that has.

The noise has a part that falls with the cell's size, as that of a count does, and a part that does
not, as in a random-effects meta-analysis. Both are estimated from how the cells' changes scatter.
Cells come as the four sums of `decomposition`.
"""

import math
from typing import NamedTuple

import numpy as np

from syflow_widgets.arrays import Bools, Floats
from syflow_widgets.stats.decomposition import ratio
from syflow_widgets.stats.estimates import Estimate
from syflow_widgets.stats.tails import LARGEST_Z, Tail

MEDIAN_DEVIATE, QUARTILE_DEVIATE = 0.6745, 0.3186  # The median and the lower quartile of |z|.
PAIRS = 4_000
FEWEST_OTHERS = 8
# The candidates for the share of a typical cell's variance that does not fall with its size.
_CONSTANT_SHARES = np.array([0, 0.003, 0.01, 0.03, 0.1, 0.3, 0.6, 1])[:, None]
_FREEDOMS = np.array([1, 1.5, 2, 3, 4, 6, 9, 14, 20, 30])[:, None]
ROBUST_FREEDOM = 4  # The usual choice for a robust t model (Lange, Little and Taylor, 1989).
PLAUSIBLE_NATS = 1.35  # A fit this far below the best is at the end of a one-sided 95% interval.


class CellChanges(NamedTuple):
    """An entry for each cell. If all change by a factor f, `changes` are near `responses` · ln f.

    Attributes:
        changes: The log-ratio of the later total to that which the earlier rate predicts. A small
            constant is added to both, so that zeros are allowed.
        responses: Near 1, but less where that constant matters, and 0 if a period has no exposure.
        errors: The standard errors of the changes.
    """

    changes: Floats
    responses: Floats
    errors: Floats

    @classmethod
    def of(cls, sums: Floats, ordinary: Bools | bool = True) -> "CellChanges":
        """Measure the changes of cells [cells, 4], and their noise among the `ordinary` ones."""
        (first, before, second, after), totals = sums.T, sums[:, 1::2]
        has_both, sizes = (first > 0) & (second > 0), abs(totals[totals != 0])
        constant = float((np.median if (totals < 0).any() else np.min)(sizes)) if len(sizes) else 1
        level = ratio(second * (abs(before) + abs(after)), first + second) * has_both
        ends = after, second * ratio(before, first)
        later, earlier = (np.sign(x) * np.log1p(abs(x) / constant) * has_both for x in ends)
        changes, responses = later - earlier, level / (level + constant)
        by_size = (1 + ratio(second, first)) / (level + constant)
        errors = _errors(changes, responses, by_size, ordinary & (responses > 0))
        rounding = 1e-9 + (0 if (totals % 1).any() else 0.5 / (level + constant))
        return cls(changes, responses, np.maximum(errors, rounding))

    @property
    def terms(self) -> Floats:
        """[cells, 2]. For any cells, the sums are a precision, and that times their ln f."""
        return (
            np.column_stack([self.responses, self.changes])
            * (self.responses / self.errors**2)[:, None]
        )

    def test(self, inside: Bools, rival_logs: list[float]) -> Estimate:
        """Test the ln f of the cells `inside` against the rest's, and against each of `rival_logs`.

        The other cells give the law of the noise, so even one cell can be tested. That law is
        Student's t, with the heaviest tails that they make plausible. It turns each cell's change
        into a normal score, and those are added up (Stouffer's method). The weakest test counts.
        """
        from scipy.special import ndtri, stdtr  # Slow to import.

        others = ~inside & (self.responses > 0)
        (precision, own), (rest_precision, rest) = (self.terms[x].sum(0) for x in (inside, others))
        if not precision or np.count_nonzero(others) < FEWEST_OTHERS:
            return Estimate()
        own, rest = own / precision, rest / rest_precision
        residuals = (self.changes - rest * self.responses) / self.errors
        scale, freedom = _heaviest_t(residuals[_informative(self.responses, others)])
        nearest = min(rest, *rival_logs, key=lambda each: abs(own - each))
        if min(rest, *rival_logs) <= own <= max(rest, *rival_logs):
            return Estimate(0.0)
        changes, responses, errors = (each[inside] for each in self)
        t = (changes - nearest * responses) / (scale * errors)
        scores = np.sign(t) * (-ndtri(stdtr(freedom, -abs(t)))).clip(max=LARGEST_Z)
        error = math.sqrt(1 / precision + 1 / rest_precision)
        z = float(scores @ (responses / errors)) / (precision * error)
        if (gap := float(own - nearest)) * z <= 0:
            return Estimate(0.0)
        error = max(scale * error, gap / z)  # So that the interval agrees with the test.
        return Estimate(gap, tail=Tail(z, lambda critical: (critical * error,) * 2))


def _informative(responses: Floats, among: Bools) -> Bools:
    """Leave out the cells with next to no events, which hardly move, but keep half at least."""
    return among & (responses >= min(0.5, float(np.median(responses[among]))))


def _errors(changes: Floats, responses: Floats, by_size: Floats, usable: Bools) -> Floats:
    """Fit the two parts of the noise robustly, since the change that is sought is no noise."""
    if not usable.any():
        return np.ones(len(changes))
    usable = _informative(responses, usable)
    residuals = (changes - responses * np.median(changes[usable] / responses[usable]))[usable]
    typical = np.median(by_size[usable])
    shapes = np.sqrt(_CONSTANT_SHARES + (1 - _CONSTANT_SHARES) * by_size / typical)
    scales = np.median(abs(residuals) / shapes[:, usable], axis=1) / MEDIAN_DEVIATE
    errors = shapes * scales.clip(1e-12)[:, None]
    best = errors[_log_t(residuals, errors[:, usable], ROBUST_FREEDOM).argmax()]
    return np.asarray(best * min(_scale_of_pairs(residuals, best[usable]), 1) + 1e-12)


def _scale_of_pairs(residuals: Floats, errors: Floats) -> float:
    """Return the residuals' scale, in errors, by the lower quartile of the gaps between pairs.

    Unlike a median, this holds where half of the cells have changed (Rousseeuw and Croux, 1993).
    """
    first, second = np.random.default_rng(0).integers(len(errors), size=(2, PAIRS))
    gaps = abs(residuals[first] - residuals[second]) / np.hypot(errors[first], errors[second])
    return (
        float(np.quantile(gaps[first != second], 0.25)) / QUARTILE_DEVIATE if len(errors) > 1 else 1
    )


def _heaviest_t(residuals: Floats) -> tuple[float, float]:
    """Return the scale and the fewest degrees of freedom of a plausible t law, fitted by EM."""
    squares, count = residuals**2, len(residuals)
    variances = np.full(_FREEDOMS.shape, max(float(squares.mean()), 1e-12))
    for _ in range(30):
        weights = (_FREEDOMS + 1) / (_FREEDOMS + squares / variances)
        variances = ((weights * squares).sum(axis=1, keepdims=True) / (count - 1)).clip(1e-12)
    fits = _log_t(residuals, np.sqrt(variances), _FREEDOMS)
    place = int(np.argmax(fits >= fits.max() - PLAUSIBLE_NATS))
    # Where most cells did not move at all, the fit is below the errors that rounding sets.
    return max(math.sqrt(variances[place, 0]), 0.5), min(float(_FREEDOMS[place, 0]), count - 2)


def _log_t(values: Floats, scales: Floats, freedom: Floats | float) -> Floats:
    """Return the log-likelihood of the values under each of some t laws."""
    from scipy.special import betaln

    logs = (freedom + 1) / 2 * np.log1p((values / scales) ** 2 / freedom)
    logs = logs + np.log(scales * np.sqrt(freedom)) + betaln(0.5, freedom / 2)
    return np.asarray(-logs.sum(axis=-1))
