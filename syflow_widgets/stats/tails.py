"""Standard errors from sums, and how likely a large error is, far out in the tail.

A test that is corrected for millions of rules passes at p near 1e-8. Student's t is far too thin
there for skewed, tied or rare scores, so these tails also match the scores' skewness and kurtosis.

SciPy is slow to import, so each function loads what it needs.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from syflow_widgets.arrays import Floats

# A side's own variance is trusted from this many cases, times the kurtosis less 1. That is 30 for
# normal values, and far more where a small sample can miss a long tail.
CASES_PER_KURTOSIS = 15
# In a far tail, a side's own variance may be too small by this many of its standard errors.
VARIANCE_MARGIN = 6.0
SKEWNESS_NOISE = 1.5  # A skewness within this many standard errors of 0 is taken as 0.
LARGEST_Z = 37.0  # Beyond it a p-value underflows.
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(48)


class Tail(NamedTuple):
    """What it takes to test an estimate at a very small level.

    Attributes:
        z: The normal deviate of the test against no difference, with the estimate's sign.
        margins: From a normal deviate to how far the interval reaches below and above.
        most_z: The largest deviate that any effect could give in so few cases.
        distribution: What `z` and `margins` follow from, unless the test is an exact one.
    """

    z: float
    margins: Callable[[float], tuple[float, float]]
    most_z: float = math.inf
    distribution: "SamplingDistribution | None" = None


class SamplingDistribution(NamedTuple):
    """The distribution of an estimate about the truth, read in two ways. The weaker one counts.

    The pooled reading takes all cases to vary alike, as a permutation test does. The own reading
    is Welch's, and counts where the two sides' own variances give the larger error. It also
    counts on the short side of a skewed law, with the pooled skewness at least, since a wide
    subgroup that happens to miss its long tail looks steady.

    Attributes:
        wider: For a difference of two variances, the larger one, with the difference's sign.
    """

    error: float
    freedom: float
    skewness: float = 0.0
    excess_kurtosis: float = 0.0
    own_error: float = 0.0
    own_freedom: float = math.inf
    own_skewness: float = 0.0
    wider: float = 0.0

    def tail(self, value: float) -> Tail:
        return Tail(math.copysign(self.deviate(value), value), self.margins, distribution=self)

    def deviate(self, distance: float) -> float:
        """The normal deviate of the chance that the estimate lies this far from the truth."""
        sign, size = math.copysign(1, distance), abs(distance)
        root = _pooled_root(size / self.error, sign * self.skewness, self.excess_kurtosis)
        z = normal_deviate(root, self.freedom)
        is_short_side, skewness = sign * self.skewness < 0, sign * self.own_skewness
        if not self.own_error or (self.own_error <= self.error and not is_short_side):
            return z
        t = size / self.own_error
        if is_short_side:
            root = _studentised_root(t, min(skewness, sign * self.skewness))
        elif sign * self.wider > 0:
            root = _variance_root(t, self.own_error / abs(self.wider))
        else:
            root = _studentised_root(t, skewness)
        return min(z, normal_deviate(root, self.own_freedom))

    def margins(self, z: float) -> tuple[float, float]:
        """Return how far below the estimate the truth may lie, and how far above it."""
        from scipy.optimize import brentq

        def reach(sign: int) -> float:
            def excess(log_errors: float) -> float:
                return self.deviate(sign * self.error * math.exp(log_errors)) - z

            return self.error * math.exp(brentq(excess, -5, 40)) if excess(40) > 0 else math.inf

        return reach(1), reach(-1)


class ErrorSums(NamedTuple):
    """The sums behind a standard error. A case is a cluster, or a row if rows are independent.

    Attributes:
        unit: The unit of the estimate in which the variances and cumulants are given.
        variances, counts: For each side, its part in the robust variance and its effective cases.
        robust, robust_third: The variance and the third cumulant, from each case's own residual.
        pooled, pooled_third, pooled_fourth: The cumulants if all cases vary alike, whatever their
            weights. So a few heavy rows do not leave their variance unknown.
        pooled_count: The effective number of cases in the estimate.
        residual_count: The effective number of cases from which the pooled variance is known.
        kurtosis: That of the cases' residuals.
        most_freedom: A limit on the degrees of freedom, which the number of clusters sets.
        unweighted_count: The smaller side's effective cases, if no row had a weight.
    """

    unit: float
    variances: Floats
    counts: Floats
    robust: float
    robust_third: float
    pooled: float
    pooled_third: float
    pooled_fourth: float
    pooled_count: float
    residual_count: float
    kurtosis: float
    most_freedom: float = math.inf
    unweighted_count: float = 0.0

    @property
    def welch_freedom(self) -> float:
        shares = self.variances / (self.variances.sum() or 1) + 1e-100
        return float(shares.sum() ** 2 / (shares**2 / (self.counts - 1).clip(1)).sum())

    @property
    def ordinary(self) -> tuple[float, float]:
        """The error for a 95% interval, with Satterthwaite's degrees of freedom.

        For few cases it is no smaller than the pooled error, since a few rows that miss a long
        tail look far steadier than they are.
        """
        variance, freedom = self.robust, min(self.welch_freedom, self.most_freedom)
        if self.counts.min() < CASES_PER_KURTOSIS * max(self.kurtosis - 1, 2):
            variance = max(variance, self.pooled)
            freedom = min(self.welch_freedom, max(self.pooled_count, self.counts.min()) - 1)
            own_share = max(1 - self.pooled / (variance or 1), 1e-6)
            freedom = max(freedom, min(max(freedom, 1) / own_share**2, self.unweighted_count - 1))
        return float(self.unit * math.sqrt(variance)), float(max(freedom, 1))

    def distribution(self, least_error: float) -> SamplingDistribution:
        fewest = max(float(self.counts.min()), 1)
        doubt = VARIANCE_MARGIN * math.sqrt(max(self.kurtosis - 1, 2) / fewest)
        pooled = max(self.pooled, 1e-60)
        variance = min(pooled, self.robust / (1 - doubt)) if doubt < 1 else pooled
        robust = max(self.robust, 1e-60)
        skewness = self.robust_third / robust**1.5
        skewness *= max(1 - 6 * (SKEWNESS_NOISE / fewest) ** 2 / max(skewness**2, 1e-60), 0)
        # Only what the own variance adds to the pooled one is known from so few cases.
        own_share = max(1 - variance / robust, 1e-6)
        freedom = max(self.residual_count - len(self.counts), 1)
        return SamplingDistribution(
            max(self.unit * math.sqrt(variance), least_error, 1e-300),
            freedom,
            self.pooled_third / pooled**1.5,
            self.pooled_fourth / pooled**2,
            self.unit * math.sqrt(robust),
            min(self.welch_freedom / own_share**2, freedom),
            skewness,
        )


def normal_deviate(t: float, freedom: float) -> float:
    """The normal deviate that has the same upper tail as Student's t."""
    from scipy.special import stdtr

    return deviate_of(float(stdtr(min(freedom, 1e9), -t)))


def deviate_of(p: float) -> float:
    """The normal deviate that has this upper tail."""
    from scipy.special import ndtri

    return min(-float(ndtri(p)), LARGEST_Z)


def _pooled_root(t: float, skewness: float, excess_kurtosis: float) -> float:
    """The saddlepoint approximation: the root of the deviance, t standard errors above the mean.

    The exponential family has the variance function 1 + bμ + cμ² (Morris, 1982), which matches the
    skewness and the kurtosis. It holds the normal, Poisson, negative binomial and gamma laws. On
    the short side of a skewed law the variance may fall by half at most, so that no value is
    ruled out.
    """
    least = skewness**2 / 2 if skewness < 0 else 0
    curvature, t = max((excess_kurtosis - skewness**2) / 2, least), min(t, 1e20)
    span = math.log1p(t)
    means = np.expm1(span * (_NODES + 1) / 2)
    terms = (t - means) * (1 + means) / (1 + skewness * means + curvature * means**2)
    return math.sqrt(span * float(_WEIGHTS @ terms))


def _studentised_root(t: float, skewness: float) -> float:
    """The root of the deviance where the variance moves in step with the mean, as Poisson's does.

    To second order this is the skewness correction of Student's t (Johnson, 1978; Hall, 1992).
    """
    x = skewness * t
    if abs(x) < 1e-4:
        return t
    return math.sqrt(2 * (-x - math.log1p(-x))) / abs(skewness) if x < 1 else math.inf


def _variance_root(t: float, variation: float) -> float:
    """The root of the deviance for a variance that lies t standard errors above the truth.

    Its law is a chi-square with this coefficient of variation (Box, 1953), and that fixes its
    skewness. The skewness of the squares themselves is a sixth moment, which one case can decide.
    """
    x = variation * t
    if x < 1e-4:
        return t
    return math.sqrt(2 * (x / (1 - x) + math.log1p(-x))) / variation if x < 1 else math.inf
