"""Normalising flows of one column, fitted to thousands of subgroups at once.

Each flow begins with the population's own CDF, which makes the population uniform. One more layer
then says how a subgroup differs. A layer with few parameters sees a faint effect that a free one
would lose in noise, so each subgroup gets the layer that explains it best for its cost.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import reduce
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from syflow_widgets import tuning
from syflow_widgets.arrays import (
    Array,
    ArrayConvertible,
    Floats,
    Ints,
    Numbers,
    namespace,
    product,
)
from syflow_widgets.stats.divergence import chance_nats, histogram_nats

TINY = 1e-9
CHANCE_NATS = 0.5  # The mean log-likelihood that one free parameter gains on pure noise.


class DensityFit(NamedTuple):
    """A fitted density for each subgroup. Its log-ratio to the population is r = log p_S − log p.

    Attributes:
        nats: Σ r over the subgroup's rows, less the cost of the parameters.
        log_ratio: Gives the mean r in each bin: [bins, subgroups].
    """

    nats: Array
    log_ratio: Callable[[], Array]


class Family(ArrayConvertible, ABC):
    @abstractmethod
    def fit(self, counts: Array, below: Array, size: Array) -> DensityFit:
        """Fit by maximum likelihood to counts [bins, subgroups].

        `below` has their prefix sums, and `size` their totals.
        """


class AffineFlow(Family):
    """The flow z ↦ (z − μ) / σ, from the population's normal scores z to a standard normal.

    σ stays 1 unless fitting it gains more likelihood than its cost. The rows of a bin count as
    spread evenly over it (uniform dequantisation), so ties do no harm.
    """

    def __init__(self, shares: Floats) -> None:
        normal = NormalDist()
        edges = np.array([normal.inv_cdf(min(x, 1 - 1e-15)) for x in shares.cumsum()[:-1]])
        heights = np.array([normal.pdf(edge) for edge in edges])
        z = -np.diff(heights, prepend=0, append=0) / shares
        self._moments = np.stack([z, 1 - np.diff(edges * heights, prepend=0, append=0) / shares])

    def fit(self, counts: Array, below: Array, size: Array) -> DensityFit:
        xp, (mean, square) = namespace(counts), product(self._moments, counts) / size
        variance = (square - mean**2).clip(min=TINY)
        by_scale = size * (variance - 1 - xp.log(variance)) / 2 - (CHANCE_NATS + tuning.SCALE_COST)

        def log_ratio() -> Array:
            (z, z_squared), own = self._moments[:, :, None], xp.where(by_scale > 0, variance, 1)
            return (z_squared - (z_squared - 2 * mean * z + mean**2) / own - xp.log(own)) / 2

        return DensityFit(size * mean**2 / 2 - CHANCE_NATS + by_scale.clip(min=0), log_ratio)


class WindowFlow(Family):
    """A linear spline flow with two free knots, which rescales the probability of one run of bins.

    It detects a narrow spike, a far tail, or one class among many.
    """

    def __init__(self, shares: Floats, firsts: Ints, stops: Ints) -> None:
        """The candidate windows are the runs of bins `firsts[i]:stops[i]`."""
        below, bins = np.concatenate([[0], shares.cumsum()]), np.arange(len(shares))[:, None]
        self._firsts, self._stops, self._holds = firsts, stops, (bins >= firsts) & (bins < stops)
        self._shares = below[stops] - below[firsts]
        self._scales = (self._shares * (1 - self._shares))[:, None].astype(np.float32) ** -0.5
        self._below = below[:, None]
        self._cost = CHANCE_NATS + math.log(len(firsts))

    def fit(self, counts: Array, below: Array, size: Array) -> DensityFit:
        xp, excess = namespace(counts), below - self._below * size
        rough = excess.astype(np.float32) if xp is np else excess  # Enough to choose a window by.
        z_scores = rough[self._stops]
        z_scores -= rough[self._firsts]
        z_scores *= self._scales
        best, each = abs(z_scores).argmax(0), xp.arange(len(size), device=size.device)
        usual = self._shares[best]
        excess = excess[self._stops[best], each] - excess[self._firsts[best], each]
        share = (usual + excess / size).clip(0, 1)
        # A prior of half a row keeps each logarithm finite.
        fitted = (share * size + usual / 2) / (size + 0.5)
        inside, outside = xp.log(fitted / usual), xp.log((1 - fitted) / (1 - usual))
        nats = size * (share * inside + (1 - share) * outside) - self._cost
        return DensityFit(nats, lambda: xp.where(self._holds[:, best], inside, outside))


class Histogram(Family):
    """A histogram density, which fits any shape without training and needs no order of the bins."""

    def __init__(self, population: Numbers, firsts: Ints) -> None:
        """Merge the population's bins into bars, each of which begins at one of `firsts`."""
        lengths = np.diff(firsts, append=len(population))
        self._firsts, self._stops = firsts, firsts + lengths
        self._bars = np.repeat(np.arange(len(firsts)), lengths)
        merged = np.add.reduceat(population, firsts)
        self._shares = merged / merged.sum()
        self._sizes = np.geomspace(1, merged.sum(), 200)
        self._costs = chance_nats(self._sizes, merged) + shape_cost(max(len(firsts) - 1, 1))

    def fit(self, counts: Array, below: Array, size: Array) -> DensityFit:
        xp = namespace(counts)
        if len(self._firsts) < len(counts):
            counts = below[self._stops] - below[self._firsts]
        costs = self._costs[xp.searchsorted(self._sizes[:-1], size)]

        def log_ratio() -> Array:
            borrowed = len(counts) / 2
            ratio = (counts / self._shares[:, None] + borrowed) / (size + borrowed)
            return xp.log(ratio)[self._bars]

        return DensityFit(histogram_nats(counts, self._shares) - costs, log_ratio)


class TrainedSplines(Family):
    """A fixed set of trained spline flows. Each subgroup gets the one of highest likelihood."""

    def __init__(self, log_chances: Array, shares: Array) -> None:
        """`log_chances` [splines, bins] is the log-probability of each bin under each spline."""
        self._ratios, self._shares = log_chances - namespace(shares).log(shares), shares
        self._free = min(2 * tuning.SPLINE_KNOTS, len(shares) - 1)

    def fit(self, counts: Array, below: Array, size: Array) -> DensityFit:
        nats = product(self._ratios, counts)
        # An empty bin where many rows were expected has no noise to overfit, so it is not charged
        # as a free parameter.
        is_avoided = (counts < 0.5) & (self._shares[:, None] * size > 5)
        free = (len(counts) - 1.0 - is_avoided.sum(0)).clip(1, self._free)
        best = namespace(counts).amax(nats, 0) - CHANCE_NATS * free - shape_cost(free)
        return DensityFit(best, lambda: self._ratios[nats.argmax(0)].T)


def shape_cost(parameters: Array) -> Array:
    return tuning.SHAPE_COST * (parameters**0.5 - 1)


def _prefix_sums(counts: Array) -> Array:
    """Return cumulative counts [bins + 1, subgroups], beginning with a row of zeros."""
    if (xp := namespace(counts)) is not np or counts.shape[1] < 4 * len(counts):
        return xp.concatenate([xp.zeros_like(counts[:1]), counts]).cumsum(0)
    # NumPy's cumsum walks down each column, which is several times slower than adding rows.
    below = np.zeros((len(counts) + 1, counts.shape[1]))
    for row, added in enumerate(counts):
        np.add(below[row], added, out=below[row + 1])
    return below


def small_flows(shares: Floats, firsts: Ints, is_ordered: bool) -> list[Family]:
    """Return the flows of few parameters that suit a population with no empty bin.

    A window on the upper tail may begin at any of the bins `firsts`.
    """
    if (count := len(shares)) <= 2:  # The histogram already has just one parameter.
        return []
    windows = {(first, first + 1) for first in range(count)}
    if is_ordered:
        windows |= {(first, first + 2) for first in range(count - 1)}
        windows |= {(first, count) for first in firsts[1:].tolist()}
    window = WindowFlow(shares, *np.array(sorted(windows)).T)
    return [AffineFlow(shares), window] if is_ordered else [window]


def best_fit(families: list[Family], counts: Array) -> DensityFit:
    """Fit every family to counts [bins, subgroups], and keep the best fit for each subgroup."""
    xp, below = namespace(counts), _prefix_sums(counts)
    size = below[-1].clip(min=TINY)
    fits = [family.fit(counts, below, size) for family in families]
    nats = reduce(xp.maximum, (fit.nats for fit in fits))

    def log_ratio() -> Array:
        ratio = fits[0].log_ratio()
        for fit in fits[1:]:
            ratio = xp.where(fit.nats == nats, fit.log_ratio(), ratio)
        return ratio

    return DensityFit(nats, log_ratio)
