"""The one estimate behind a claim: a ratio of sums of row scores, with its error by clusters.

SciPy is slow to import, so each function loads what it needs.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from syflow_widgets.arrays import Bools, Floats, Ints
from syflow_widgets.stats.clusters import intraclass_correlation
from syflow_widgets.stats.regression import Controls, Design
from syflow_widgets.stats.weighted import effective_count, mean

LEVEL = 0.05
FAMILY_LEVEL = 0.04  # Most tests are approximate, and this keeps false findings within `LEVEL`.
FEWEST_ROWS, FEWEST_CLUSTERS = 5, 3
# A side's own variance is trusted from this many cases, times the kurtosis less 1. That is 30 for
# normal values, and far more where a small sample can miss a long tail.
CASES_PER_KURTOSIS = 15
# A difference below these shares of the values' spread, or of their size, is rounding error.
ROUNDING_OF_SPREAD, ROUNDING_OF_SIZE = 1e-6, 1e-14


class Estimate(NamedTuple):
    """How far a subgroup lies above its baseline. What cannot be worked out is NaN.

    Attributes:
        low, high: The 95% interval.
        z: The value in standard errors, for choosing among estimates.
        p: The one-sided p-value, in the direction of the value.
        own: The subgroup's own figure.
    """

    value: float = math.nan
    low: float = math.nan
    high: float = math.nan
    z: float = 0.0
    p: float = math.nan
    own: float = math.nan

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
        """0 unless the interval excludes no difference."""
        return int(self.low > 0) - int(self.high < 0)

    def p_value(self, sign: int) -> float | None:
        """For a direction that was chosen on other rows. None means too few rows to tell."""
        if math.isnan(self.p):
            return None
        return max(self.p, 1e-300) if sign * self.value > 0 else max(1 - self.p, 0.5)

    def mapped(self, function: Callable[[float], float]) -> "Estimate":
        """With a monotone function applied to the value and the interval."""
        low, high = function(self.low), function(self.high)
        low, high = (high, low) if high < low else (low, high)
        return self._replace(value=function(self.value), low=low, high=high)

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

    def take(self, rows: Bools | Ints) -> "Scores":
        return Scores(
            self.values[rows],
            self.sizes[rows],
            None if self.variances is None else self.variances[rows],
            tuple(arm[rows] for arm in self.arms),
            None if self.weights is None else self.weights[rows],
            None if self.clusters is None else self.clusters[rows],
        )

    def weighted(self, values: Floats) -> Floats:
        return values if self.weights is None else values * self.weights

    def ratio(self, rows: Bools | slice = slice(None)) -> float:
        size = float(self.weighted(self.sizes)[rows].sum())
        scale = float(abs(self.values).max(initial=0)) or 1  # A sum could overflow.
        total = float(self.weighted(self.values / scale)[rows].sum())
        return total / size * scale if size else math.nan

    def fewest_cases(self, sides: Sequence[Bools]) -> int:
        """The clusters, or the rows, of the side and the arm that has fewest."""
        cells = (side & arm for side in sides for arm in self.arms or (self.sizes > 0,))
        if self.clusters is not None:
            cells = (np.bincount(self.clusters[cell]) > 0 for cell in cells)
        return min(int(np.count_nonzero(cell)) for cell in cells)

    def vetted(self, estimate: Estimate, sides: Sequence[Bools]) -> Estimate:
        """Without the test, or the interval too, where there are too few cases for it."""
        cases = self.fewest_cases(sides)
        if cases < 2:
            return Estimate(estimate.value, own=estimate.own)
        fewest = FEWEST_ROWS if self.clusters is None else FEWEST_CLUSTERS
        return estimate if cases >= fewest else estimate._replace(p=math.nan)

    def expected(self, design: Design | None, inside: Bools | None = None) -> Floats:
        """Each value as a regression on the design predicts it, less any effect of `inside`."""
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
    return scores.vetted(Estimate.around(value, *error)._replace(own=value), [every])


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
    error, freedom = standard_error(scores, coefficients, residuals, leverages, sides)
    typical = float(scores.sizes.mean())
    rounding = (ROUNDING_OF_SPREAD * float(centred.std()) + ROUNDING_OF_SIZE) / typical
    value = value if abs(value) > rounding else 0.0
    estimate = Estimate.around(value, max(error, rounding / 2), freedom).mapped(lambda x: x * scale)
    if design is None and (scores.sizes == 1).all() and not scores.arms:
        estimate = _of_two_values(scores, inside, estimate)
    return scores.vetted(estimate._replace(own=own), sides)


def of_sums(
    figures: Callable[[Floats, Floats], Floats], sums: Floats, inside: Bools, scores: Scores
) -> list[Estimate]:
    """Some smooth `figures` of the sums [rows, sums] inside and outside, by the delta method.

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
        error, freedom = standard_error(cases, coefficients, residuals, shares.clip(max=1), parts)
        estimate = Estimate.around(value * (abs(value) > rounding), max(error, rounding), freedom)
        estimates.append(scores.vetted(estimate, sides))
    return estimates


def weakest(estimates: Sequence[Estimate]) -> Estimate:
    """What all of them bear out: the one nearest to 0, in an interval that holds them all."""
    nearest, values = min(estimates, key=lambda x: abs(x.value)), [x.value for x in estimates]
    low, high = min(x.low for x in estimates), max(x.high for x in estimates)
    if min(values) <= 0 <= max(values):
        return Estimate(0.0, low, high, 0.0, 0.5 + 0 * nearest.p)
    z = min((x.z for x in estimates), key=abs)
    return Estimate(nearest.value, low, high, z, max(x.p for x in estimates))


def standard_error(
    scores: Scores,
    coefficients: Floats,
    residuals: Floats,
    leverages: Floats,
    sides: Sequence[Bools],
) -> tuple[float, float]:
    """Of Σ coefficients · values, with Satterthwaite's degrees of freedom.

    It is cluster-robust (CR2). For few cases it is no smaller than the pooled error, since a few
    rows that miss a long tail look far steadier than they are.
    """
    scale = float(abs(residuals).max()) or 1  # Squares could overflow.
    residuals, clusters = residuals / scale, scores.clusters
    variances = scores.sizes if scores.variances is None else scores.variances

    def by_cluster(terms: Floats) -> Floats:
        return terms if clusters is None else np.asarray(np.bincount(clusters, terms))

    corrections = 1 / (1 - by_cluster(leverages)).clip(0.01)
    terms, spreads = coefficients * residuals, coefficients * np.sqrt(variances)
    robust = by_cluster(terms) ** 2 @ corrections
    squares, expected = scores.weighted(residuals) ** 2, scores.weighted(scores.weighted(variances))
    standard = np.divide(residuals, np.sqrt(variances), out=0 * residuals, where=variances > 0)
    correlation = 0 if clusters is None else intraclass_correlation(standard, clusters)

    def parts(rows: Bools | bool) -> Floats:
        """Each cluster's part in the pooled variance, which sets its share of the evidence."""
        own = spreads * rows
        return correlation * by_cluster(own) ** 2 + (1 - correlation) * by_cluster(own**2)

    counts = np.array([effective_count(parts(side) + 1e-150 * parts(side).max()) for side in sides])
    shares = np.array([by_cluster(terms * side) ** 2 @ corrections for side in sides]) + 1e-100
    freedom = float(shares.sum() ** 2 / (shares**2 / (counts - 1).clip(1)).sum())
    cases = by_cluster(1.0 * (variances > 0))
    sums = by_cluster(standard)[cases > 0] ** 2 / cases[cases > 0]
    kurtosis = mean(sums**2) / (mean(sums) ** 2 or 1)
    if counts.min() < CASES_PER_KURTOSIS * max(kurtosis - 1, 2):
        unbiased = len(sums) / max(len(sums) - len(sides), 1)
        robust = max(robust, unbiased * squares.sum() / expected.sum() * parts(True).sum())
        freedom = min(freedom, max(effective_count(parts(True)), counts.min()) - 1)
    elif clusters is not None:
        freedom = min(freedom, len(sums) - 1)
    return scale * math.sqrt(robust), max(freedom, 1)


def critical_value(freedom: float) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(min(freedom, 1e9), 1 - LEVEL / 2))


def holm(p_values: Sequence[float | None], others: int = 0) -> list[bool | None]:
    """Which tests pass Holm's correction. Those that were not made stay None.

    `others` counts further tests whose p-values are not known.
    """
    verdicts: list[bool | None] = [None] * len(p_values)
    ranked = sorted((p, position) for position, p in enumerate(p_values) if p is not None)
    passing = True
    for rank, (p, position) in enumerate(ranked):
        passing = passing and p <= FAMILY_LEVEL / (len(ranked) + others - rank)
        verdicts[position] = passing
    return verdicts


def _of_two_values(scores: Scores, inside: Bools, estimate: Estimate) -> Estimate:
    """For two values, Newcombe's interval, and where the rows are independent Fisher's test.

    Other rows count as the fewer independent ones that would be as steady (Korn and Graubard).
    """
    least, most = float(scores.values.min()), float(scores.values.max())
    hits, sides = scores.values == most, (inside, ~inside)
    if least == most:
        return estimate._replace(low=math.nan, high=math.nan, p=math.nan)
    if not (hits | (scores.values == least)).all() or not estimate.value:
        return estimate
    flags, span = scores._replace(values=1.0 * hits), most - least
    rates, sizes = np.array([*map(flags.ratio, sides)]), np.array([side.sum() for side in sides])
    normal, p = critical_value(math.inf), estimate.p
    if scores.weights is None and scores.clusters is None:
        from scipy.stats import hypergeom

        counted = hits if estimate.value > 0 else ~hits
        p = float(hypergeom.sf(counted[inside].sum() - 1, len(hits), counted.sum(), sizes[0]))
    elif variance := float(rates * (1 - rates) @ (1 / sizes)):
        margin = (estimate.high - estimate.value) / span
        sizes = sizes / max((margin / normal) ** 2 / variance, 1)
    else:  # Each side is pure, and so is each cluster.
        clusters = np.arange(len(hits)) if scores.clusters is None else scores.clusters
        weights = scores.weighted(scores.sizes)
        sizes = np.array([effective_count(np.bincount(clusters[x], weights[x])) for x in sides])
    # Wilson's interval for each side.
    pull = normal**2 / sizes
    centres = (rates + pull / 2) / (1 + pull)
    halves = np.sqrt(pull * (rates * (1 - rates) + pull / 4)) / (1 + pull)
    below, above = rates - centres + halves, centres + halves - rates
    low = estimate.value - span * math.hypot(below[0], above[1])
    high = estimate.value + span * math.hypot(above[0], below[1])
    z = (
        normal
        * estimate.value
        / (estimate.value - low if estimate.value > 0 else high - estimate.value)
    )
    return estimate._replace(low=low, high=high, z=z, p=p)
