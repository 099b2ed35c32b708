"""The one estimate behind a claim: a ratio of sums of row scores, with its error by clusters.

SciPy is slow to import, so each function loads what it needs.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from syflow_widgets.arrays import Bools, Floats, Ints, Numbers, taken
from syflow_widgets.stats.clusters import intraclass_correlation
from syflow_widgets.stats.proportions import of_proportions, steady_sizes
from syflow_widgets.stats.regression import Controls, Design
from syflow_widgets.stats.tails import ErrorSums, Tail, deviate_of
from syflow_widgets.stats.weighted import effective_count, mean

LEVEL = 0.05
FAMILY_LEVEL = 0.04  # Most tests are approximate, and this keeps false findings within `LEVEL`.
FEWEST_ROWS, FEWEST_CLUSTERS = 5, 3
# A difference below these shares of the values' spread, or of their size, is rounding error.
ROUNDING_OF_SPREAD, ROUNDING_OF_SIZE = 1e-6, 1e-14


class Estimate(NamedTuple):
    """How far a subgroup lies above its baseline. What cannot be worked out is NaN.

    Attributes:
        low, high: The 95% interval.
        z: The value in standard errors, for choosing among estimates.
        p: The one-sided p-value, in the direction of the value.
        own: The subgroup's own figure.
        tail: What `stats.correction` needs to test it at a far smaller level.
    """

    value: float = math.nan
    low: float = math.nan
    high: float = math.nan
    z: float = 0.0
    p: float = math.nan
    own: float = math.nan
    tail: Tail | None = None

    @classmethod
    def of(cls, value: float, sums: ErrorSums, rounding: float = 0.0) -> "Estimate":
        """Build an estimate from a value and its error's sums. A value within `rounding` is 0."""
        value, (error, freedom) = float(value) if abs(value) > rounding else 0.0, sums.ordinary
        if not value and error <= rounding / 2:  # The values do not vary, and so tell nothing.
            return cls(0.0)
        estimate = cls.around(value, max(error, rounding / 2), freedom)
        return estimate._replace(tail=sums.distribution(rounding / 2).tail(value))

    @classmethod
    def around(cls, value: float, error: float, freedom: float) -> "Estimate":
        from scipy.special import stdtr

        margin, z = critical_value(freedom) * error, value / max(error, 1e-100)
        return cls(value, value - margin, value + margin, z, float(stdtr(freedom, -abs(z))))

    @property
    def baseline(self) -> float:
        return self.own - self.value

    @property
    def sign(self) -> int:
        """The side of 0 on which the whole interval lies, or 0 if the interval includes 0."""
        return int(self.low > 0) - int(self.high < 0)

    def p_value(self, sign: int) -> float | None:
        """Return the p-value for a direction chosen on other rows, or None if rows are too few."""
        if math.isnan(self.p):
            return None
        return max(self.p, 1e-300) if sign * self.value > 0 else max(1 - self.p, 0.5)

    def mapped(self, function: Callable[[float], float]) -> "Estimate":
        """Return the estimate with a monotone function applied to its value and interval."""
        low, high = function(self.low), function(self.high)
        low, high = (high, low) if high < low else (low, high)
        return self._replace(value=function(self.value), low=low, high=high, tail=None)

    def vetted(self, cases: int, are_clusters: bool, log_arrangements: float) -> "Estimate":
        """Remove the test, or the interval too, where the smaller side has too few `cases`.

        No test can be surer than one in all the arrangements of the cases on the two sides.
        """
        if cases < 2:
            return Estimate(self.value, own=self.own)
        if cases < (FEWEST_CLUSTERS if are_clusters else FEWEST_ROWS):
            return self._replace(p=math.nan, tail=None)
        most_z = deviate_of(math.exp(-log_arrangements))
        return self._replace(tail=self.tail and self.tail._replace(most_z=most_z))

    def of_variances(self, wider: float) -> "Estimate":
        """Return the estimate with the tail of a difference of variances, given the `wider` one."""
        if not (self.tail and self.tail.distribution):
            return self
        distribution = self.tail.distribution._replace(wider=math.copysign(wider, self.value))
        return self._replace(tail=distribution.tail(self.value)._replace(most_z=self.tail.most_z))

    def exponentiated(self) -> "Estimate":
        return self.mapped(lambda value: math.inf if value > 700 else math.exp(value))

    def on_scale(self, scale: Callable[[float], float]) -> "Estimate":
        """The difference that it makes to a rising function of the figure."""
        mapped = self.mapped(lambda value: scale(self.baseline + value) - scale(self.baseline))
        return mapped._replace(own=scale(self.own))

    def named(self, name: str) -> dict[str, float]:
        return {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}


class Scores(NamedTuple):
    """What each row adds to a figure, which for any rows is Σ values / Σ sizes, with weights.

    A mean has sizes of 1, a rate its exposure, and a slope the squares of its regressor. A row of
    size 0 is not compared. Each array has an entry for each row.

    Attributes:
        variances: In proportion to that of each value. None means in proportion to the sizes.
        arms: Sets of rows, of each of which a subgroup needs some.
        clusters: None if the rows are independent.
    """

    values: Floats
    sizes: Floats
    variances: Floats | None = None
    arms: tuple[Bools, ...] = ()
    weights: Floats | None = None
    clusters: Ints | None = None

    def take(self, rows: Bools | Ints | slice) -> "Scores":
        return Scores(
            taken(self.values, rows),
            taken(self.sizes, rows),
            None if self.variances is None else taken(self.variances, rows),
            tuple(taken(arm, rows) for arm in self.arms),
            None if self.weights is None else taken(self.weights, rows),
            None if self.clusters is None else taken(self.clusters, rows),
        )

    def weighted(self, values: Floats) -> Floats:
        return values if self.weights is None else values * self.weights

    def ratio(self, rows: Bools | slice = slice(None)) -> float:
        size = float(taken(self.weighted(self.sizes), rows).sum())
        with np.errstate(over="ignore", invalid="ignore"):
            total, scale = float(self.weighted(self.values)[rows].sum()), 1.0
        if not math.isfinite(total):  # The sum may have overflowed.
            scale = float(abs(self.values).max())
            total = float(self.weighted(self.values / scale)[rows].sum())
        return total / size * scale if size else math.nan

    def fewest_cases(self, sides: Sequence[Bools]) -> int:
        """The clusters, or the rows, of the side and the arm that has fewest."""
        cells = (side & arm for side in sides for arm in self.arms or (self.sizes > 0,))
        if self.clusters is not None:
            cells = (np.bincount(self.clusters[cell]) > 0 for cell in cells)
        return min(int(np.count_nonzero(cell)) for cell in cells)

    def vetted(self, estimate: Estimate, sides: Sequence[Bools]) -> Estimate:
        """Remove an estimate's test, or its interval too, where there are too few cases."""
        arrangements = self._log_arrangements(sides[0]) if len(sides) == 2 else math.inf
        return estimate.vetted(self.fewest_cases(sides), self.clusters is not None, arrangements)

    def _log_arrangements(self, inside: Bools) -> float:
        """The logarithm of the number of subgroups that are made up as this one is.

        Whole clusters may change places with each other, and rows within their cluster.
        """
        if self.clusters is None:
            return log_subsets(len(inside), int(inside.sum()))
        rows, own = np.bincount(self.clusters), np.bincount(self.clusters, inside)
        whole, absent = (int(((own == x) & (rows > 0)).sum()) for x in (rows, 0))
        return log_subsets(whole + absent, whole) + log_subsets(rows, own)

    @property
    def two_values(self) -> tuple[float, float] | None:
        """The lower and the higher value, if the rows are plain cases that have no other."""
        least, most = float(self.values.min()), float(self.values.max())
        has_two = least < most and ((self.values == least) | (self.values == most)).all()
        return (least, most) if has_two and (self.sizes == 1).all() and not self.arms else None

    def expected(self, design: Design | None, inside: Bools | None = None) -> Floats:
        """Return each value as a regression on the design predicts it, less `inside`'s effect."""
        controls = Controls(design, self.weighted(self.sizes))
        effect = 0.0 if inside is None else np.nan_to_num(difference(self, inside, design).value)
        values = self.values - effect * self.sizes * (0 if inside is None else inside)
        centre = np.nan_to_num(self.ratio())
        fitted = centre + controls.fit(self.weighted(values - centre * self.sizes))
        return np.asarray(self.sizes * fitted)


def level(scores: Scores) -> Estimate:
    """The figure of all these rows, against 0."""
    every = np.ones(len(scores.values), dtype=bool)
    if not scores.fewest_cases([every]):
        return Estimate()
    value, total = scores.ratio(), scores.weighted(scores.sizes).sum()
    shares = scores.weighted(np.full(len(every), 1 / total))
    residuals = scores.values - value * scores.sizes
    error = standard_error(scores, shares, residuals, shares * scores.sizes, [every])
    return scores.vetted(Estimate.of(value, error)._replace(own=value), [every])


def slope_scores(scores: Scores, regressor: Floats) -> Scores:
    """Return the scores whose ratio is the least-squares slope of these rows on a regressor."""
    centred = regressor - np.average(regressor, weights=scores.weighted(scores.sizes))
    values = centred * (scores.values - scores.ratio() * scores.sizes)
    return scores._replace(values=values, sizes=centred**2 * scores.sizes)


def difference(scores: Scores, inside: Bools, design: Design | None = None) -> Estimate:
    """The coefficient of `inside` in a regression on it and the design (Frisch–Waugh–Lovell).

    With no design, that is the figure inside less the figure outside, with Welch's interval.
    """
    sides, own = (inside, ~inside), scores.ratio(inside)
    if not scores.fewest_cases(sides):
        return Estimate(own=own)
    sizes, scale = scores.weighted(scores.sizes), float(abs(scores.values).max()) or 1
    controls, values = Controls(design, sizes), scores.values / scale
    membership = inside - controls.fit(sizes * inside)
    information = float(sizes @ membership**2)
    if information <= 1e-9 * sizes[inside].sum():
        return Estimate(own=own)
    centred = values - scores.ratio() / scale * scores.sizes
    coefficients = scores.weighted(membership) / information
    value = float(coefficients @ centred)
    fitted = controls.fit(scores.weighted(centred)) + value * membership
    residuals = centred - scores.sizes * fitted
    residuals /= np.sqrt(1 - (controls.leverages - sizes / sizes.sum()).clip(0, 0.9))
    leverages = sizes * (1 / sizes.sum() + membership**2 / information)
    error = standard_error(scores, coefficients, residuals, leverages, sides)
    rounding = rounding_error(float(centred.std()), float(scores.sizes.mean()))
    estimate = Estimate.of(value * scale, error._replace(unit=error.unit * scale), rounding * scale)
    if design is None and (two_values := scores.two_values):
        estimate = _of_two_values(scores, inside, estimate, *two_values)
    return scores.vetted(estimate._replace(own=own), sides)


def rounding_error(spread: float, typical_size: float) -> float:
    """The largest difference that rounding explains, for values that are scaled to 1 at most."""
    return (ROUNDING_OF_SPREAD * spread + ROUNDING_OF_SIZE) / typical_size


def log_subsets(count: Numbers | int, chosen: Numbers | int) -> float:
    """The logarithm of the binomial coefficient, summed over any arrays."""
    from scipy.special import gammaln

    return float(np.sum(gammaln(count + 1) - gammaln(chosen + 1) - gammaln(count - chosen + 1)))


def of_sums(
    figures: Callable[[Floats, Floats], Floats], sums: Floats, inside: Bools, scores: Scores
) -> list[Estimate]:
    """Estimate smooth `figures` of the sums [rows, sums] inside and outside, by the delta method.

    The `scores` give the rows' sizes and clusters.
    """
    sides = inside, ~inside
    totals = np.array([sums[side].sum(axis=0) for side in sides])
    steps = 1e-6 * np.array([abs(sums[side]).sum(axis=0) for side in sides])
    values = figures(*totals)
    slopes = np.zeros((*totals.shape, len(values)))
    for place in zip(*np.nonzero(steps), strict=True):
        move = np.zeros_like(totals)
        move[place] = steps[place]
        slopes[place] = (figures(*totals + move) - figures(*totals - move)) / (2 * steps[place])
    terms = np.where(inside[:, None], sums @ slopes[0], sums @ slopes[1])
    terms -= terms.mean(axis=0)

    codes = np.arange(len(inside)) if scores.clusters is None else scores.clusters
    codes, own = np.unique(codes, return_inverse=True)[1], scores.weighted(scores.sizes)
    sizes = np.bincount(codes, own).astype(float)
    is_inside = np.bincount(codes, own * inside) > 0
    shares = sizes / np.where(is_inside, own[inside].sum(), own[~inside].sum())
    cases, estimates = Scores(sizes, sizes), []
    parts = [side for side in (is_inside, ~is_inside) if side.any()]
    coefficients = np.where(is_inside, own[~inside].sum(), own[inside].sum()) / own.sum()
    rounding = ROUNDING_OF_SPREAD * float(abs(values).max())
    for value, term in zip(values.tolist(), terms.T, strict=True):
        residuals = np.bincount(codes, term) / coefficients
        error = standard_error(cases, coefficients, residuals, shares.clip(max=1), parts)
        estimates.append(scores.vetted(Estimate.of(value, error, rounding), sides))
    return estimates


def weakest(estimates: Sequence[Estimate]) -> Estimate:
    """Return the estimate that is nearest to 0, with an interval that holds all of theirs."""
    nearest, values = min(estimates, key=lambda x: abs(x.value)), [x.value for x in estimates]
    low, high = min(x.low for x in estimates), max(x.high for x in estimates)
    tails = [x.tail for x in estimates if x.tail]
    value = 0.0 if min(values) <= 0 <= max(values) else nearest.value
    tail = None
    if len(tails) == len(estimates):
        margins = partial(_widest_margins, [x - value for x in values], tails)
        tail = min(tails, key=lambda x: abs(x.z))._replace(margins=margins)
    if not value:
        tail = tail and tail._replace(z=0.0)
        return Estimate(0.0, low, high, 0.0, 0.5 + 0 * nearest.p, tail=tail)
    z = min((x.z for x in estimates), key=abs)
    return Estimate(value, low, high, z, max(x.p for x in estimates), tail=tail)


def _widest_margins(offsets: list[float], tails: list[Tail], z: float) -> tuple[float, float]:
    below, above = np.array([tail.margins(z) for tail in tails]).T
    return float((below - offsets).max()), float((above + offsets).max())


def standard_error(
    scores: Scores,
    coefficients: Floats,
    residuals: Floats,
    leverages: Floats,
    sides: Sequence[Bools],
) -> ErrorSums:
    """The sums behind the error of Σ coefficients · values. It is cluster-robust (CR2)."""
    unit = float(abs(residuals).max()) or 1  # Squares could overflow.
    residuals, clusters = residuals / unit, scores.clusters
    variances = scores.sizes if scores.variances is None else scores.variances

    def by_cluster(terms: Floats) -> Floats:
        return terms if clusters is None else np.asarray(np.bincount(clusters, terms))

    corrections = 1 / (1 - by_cluster(leverages)).clip(0.01)
    terms, spreads = coefficients * residuals, coefficients * np.sqrt(variances)
    standard = np.divide(residuals, np.sqrt(variances), out=0 * residuals, where=variances > 0)
    correlation = 0 if clusters is None else intraclass_correlation(standard, clusters)

    def parts(rows: Bools | bool) -> Floats:
        """Return each cluster's part in the pooled variance, which is its share of the evidence."""
        own = spreads * rows
        return correlation * by_cluster(own) ** 2 + (1 - correlation) * by_cluster(own**2)

    cases, totals, shares = by_cluster(1.0 * (variances > 0)), by_cluster(terms), parts(True)
    sums = by_cluster(standard)[cases > 0] ** 2 / cases[cases > 0]
    unbiased = len(sums) / max(len(sums) - len(sides), 1)
    pooled = unbiased * (residuals @ residuals) / variances.sum() * shares.sum()
    skewness, excess_kurtosis = _pooled_shape(coefficients, residuals, variances, clusters)
    return ErrorSums(
        unit=unit,
        variances=np.array([by_cluster(terms * side) ** 2 @ corrections for side in sides]),
        counts=np.array([effective_count(x / (x.max() or 1) + 1e-150) for x in map(parts, sides)]),
        robust=float(totals**2 @ corrections),
        robust_third=float(totals**2 @ totals),
        pooled=pooled,
        pooled_third=skewness * pooled**1.5,
        pooled_fourth=excess_kurtosis * pooled**2,
        pooled_count=effective_count(shares),
        residual_count=effective_count(by_cluster(variances)),
        kurtosis=mean(sums**2) / (mean(sums) ** 2 or 1),
        most_freedom=math.inf if clusters is None else len(sums) - 1,
    )


def _pooled_shape(
    coefficients: Floats, residuals: Floats, variances: Floats, clusters: Ints | None
) -> tuple[float, float]:
    """The skewness and the excess kurtosis of Σ coefficients · values, if all cases vary alike.

    Each case's cumulants are taken in proportion to its variance, as those of a sum of events are.
    With clusters, one part comes from their totals and another from the rows within them.
    """

    def cumulants(weights: Floats, errors: Numbers, sizes: Numbers) -> Floats:
        squares, spreads, total = errors * errors, weights * weights * sizes, sizes.sum()
        second, third = squares.sum() / total, squares @ errors / total
        fourth = (squares @ squares - 3 * second**2 * (sizes @ sizes)) / total
        sums = spreads.sum(), spreads @ weights, spreads @ (weights * weights)
        return np.asarray(np.multiply(sums, [second, third, fourth]))

    coefficients = coefficients / (abs(coefficients).max() or 1)
    if clusters is None:
        second, third, fourth = cumulants(coefficients, residuals, variances)
    else:
        sizes = np.bincount(clusters, variances)
        divisors = np.where(sizes > 0, sizes, 1)
        weights = np.bincount(clusters, coefficients * variances) / divisors
        errors = np.bincount(clusters, residuals)
        within = residuals - variances * (errors / divisors)[clusters]
        second, third, fourth = cumulants(weights, errors, sizes) + cumulants(
            coefficients - weights[clusters], within, variances
        )
    return (float(third / second**1.5), float(fourth / second**2)) if second > 1e-100 else (0, 0)


def critical_value(freedom: float) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(min(freedom, 1e9), 1 - LEVEL / 2))


def holm(p_values: Sequence[float | None], others: int = 0) -> list[bool | None]:
    """Return whether each test passes Holm's correction, or None if it was not made.

    `others` counts further tests whose p-values are not known.
    """
    verdicts: list[bool | None] = [None] * len(p_values)
    ranked = sorted((p, position) for position, p in enumerate(p_values) if p is not None)
    passing = True
    for rank, (p, position) in enumerate(ranked):
        passing = passing and p <= FAMILY_LEVEL / (len(ranked) + others - rank)
        verdicts[position] = passing
    return verdicts


def _of_two_values(
    scores: Scores, inside: Bools, estimate: Estimate, least: float, most: float
) -> Estimate:
    flags, span = scores._replace(values=1.0 * (scores.values == most)), most - least
    sides = inside, ~inside
    rates, sizes = np.array([*map(flags.ratio, sides)]), np.array([1.0 * x.sum() for x in sides])
    is_exact = scores.weights is None and scores.clusters is None
    if not is_exact and np.isin(rates, (0, 1)).all():  # Each side is pure, and so is each cluster.
        clusters = np.arange(len(inside)) if scores.clusters is None else scores.clusters
        weights = scores.weighted(scores.sizes)
        sizes = np.array([effective_count(np.bincount(clusters[x], weights[x])) for x in sides])
    sizes = sizes if is_exact else steady_sizes(estimate, rates, sizes, span)
    return of_proportions(estimate, rates, sizes, span, is_exact)
