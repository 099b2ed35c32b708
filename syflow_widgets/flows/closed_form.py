"""Normalising flows of one column, fitted in closed form to thousands of subgroups at once.

Each flow begins with the population's own CDF, which makes the population uniform. One more layer
then says how a subgroup differs. A layer with few parameters sees a faint effect that a free
histogram would lose in noise, so each subgroup gets the layer that explains it best for its cost.
"""

from collections.abc import Callable, Sequence
from statistics import NormalDist
from typing import NamedTuple, Protocol

import numpy as np

from syflow_widgets import tuning
from syflow_widgets.arrays import Floats, Ints, Numbers
from syflow_widgets.stats.divergence import chance_nats, histogram_nats

TINY = 1e-9
CHANCE_NATS = 0.5  # What one free parameter gains on noise, on average.
PRIOR_ROWS = 0.5  # Borrowed from the population, so that no log-ratio is infinite.


class FlowFit(NamedTuple):
    """A flow for each subgroup, with r = log p_S − log p its log-ratio to the population.

    Attributes:
        nats: Σ r over the subgroup's rows, less the cost of the flow's parameters.
        log_ratio: Gives the mean r in each bin: [bins, subgroups].
    """

    nats: Floats
    log_ratio: Callable[[], Floats]


class Flow(Protocol):
    def fit(self, counts: Floats, size: Floats) -> FlowFit:
        """By maximum likelihood, to counts [bins, subgroups] that add up to `size`."""


class AffineFlow:
    """z ↦ (z − μ) / σ on the population's normal scores z, to a standard normal base.

    The rows of a bin count as spread evenly over it (uniform dequantisation), so ties do no harm.
    """

    def __init__(self, shares: Floats, has_scale: bool) -> None:
        """Without a scale, σ is 1 and the flow only shifts."""
        normal, self._has_scale = NormalDist(), has_scale
        edges = np.array([normal.inv_cdf(below) for below in shares.cumsum()[:-1]])
        heights = np.array([normal.pdf(edge) for edge in edges])
        self._z = -np.diff(heights, prepend=0, append=0) / shares
        self._z_squared = 1 - np.diff(edges * heights, prepend=0, append=0) / shares

    def fit(self, counts: Floats, size: Floats) -> FlowFit:
        mean, square = (np.einsum("bs,b->s", counts, z) / size for z in (self._z, self._z_squared))
        if self._has_scale:
            variance, cost = np.maximum(square - mean**2, TINY), 2 * CHANCE_NATS + tuning.SCALE_COST
            kl = (square - 1 - np.log(variance)) / 2
        else:
            variance, cost, kl = np.ones_like(mean), CHANCE_NATS, mean**2 / 2

        def log_ratio() -> Floats:
            z, z_squared = self._z[:, None], self._z_squared[:, None]
            distance = (z_squared - 2 * mean * z + mean**2) / variance
            return np.asarray((z_squared - distance - np.log(variance)) / 2)

        return FlowFit(size * kl - cost, log_ratio)


class WindowFlow:
    """A linear spline with two knots that move: one run of bins is fuller or emptier than usual.

    It sees a narrow spike, a far tail, or one class among many.
    """

    def __init__(self, shares: Floats, firsts: Ints, stops: Ints) -> None:
        """The knots may enclose the bins from any of `firsts` up to its entry in `stops`."""
        below = np.concatenate([[0], shares.cumsum()])
        self._firsts, self._stops, self._bins = firsts, stops, np.arange(len(shares))[:, None]
        self._shares = below[stops] - below[firsts]
        self._spreads = np.sqrt(self._shares * (1 - self._shares))[:, None]
        self._below = below[:, None]
        self._cost = CHANCE_NATS + tuning.WINDOW_COST * np.log(len(firsts))

    def fit(self, counts: Floats, size: Floats) -> FlowFit:
        excess = _prefix_sums(counts) - self._below * size
        excess = excess[self._stops] - excess[self._firsts]
        best = (np.abs(excess) / self._spreads).argmax(axis=0)
        usual = self._shares[best]
        share = (usual + excess[best, np.arange(len(size))] / size).clip(0, 1)
        fitted = (share * size + PRIOR_ROWS * usual) / (size + PRIOR_ROWS)
        inside, outside = np.log(fitted / usual), np.log((1 - fitted) / (1 - usual))

        def log_ratio() -> Floats:
            is_inside = (self._bins >= self._firsts[best]) & (self._bins < self._stops[best])
            return np.asarray(np.where(is_inside, inside, outside))

        nats = size * (share * inside + (1 - share) * outside) - self._cost
        return FlowFit(nats, log_ratio)


class HistogramFlow:
    """A linear spline with a fixed knot between each two runs of bins: any shape at all."""

    def __init__(self, population: Numbers, firsts: Ints) -> None:
        """A run begins at each of `firsts`."""
        self._firsts, self._lengths = firsts, np.diff(firsts, append=len(population))
        merged = np.add.reduceat(population, firsts)
        self._shares = merged / merged.sum()
        self._sizes = np.geomspace(1, merged.sum(), 100)
        self._costs = chance_nats(self._sizes, merged)
        self._costs += tuning.HISTOGRAM_COST * max(np.sqrt(len(firsts) - 1) - 1, 0)

    def fit(self, counts: Floats, size: Floats) -> FlowFit:
        if len(self._firsts) < len(counts):
            below = _prefix_sums(counts)
            counts = below[self._firsts + self._lengths] - below[self._firsts]
        nats = histogram_nats(counts, self._shares) - np.interp(size, self._sizes, self._costs)

        def log_ratio() -> Floats:
            borrowed = PRIOR_ROWS * len(counts)
            ratio = (counts / self._shares[:, None] + borrowed) / (size + borrowed)
            return np.asarray(np.log(ratio).repeat(self._lengths, axis=0))

        return FlowFit(nats, log_ratio)


def _prefix_sums(counts: Floats) -> Floats:
    """[bins + 1, subgroups]: the counts below each bin, and below none."""
    below = np.zeros((len(counts) + 1, counts.shape[1]))
    if counts.shape[1] < 4 * len(counts):
        np.cumsum(counts, axis=0, out=below[1:])
    else:  # cumsum walks down each column, which is several times slower than adding rows.
        for row, added in enumerate(counts):
            np.add(below[row], added, out=below[row + 1])
    return below


def flows_for(population: Numbers, firsts: Ints, is_ordered: bool) -> list[Flow]:
    """The flows that suit a population with no empty bin. `firsts` are the histogram's knots."""
    flows: list[Flow] = [HistogramFlow(population, firsts)]
    shares, count = population / population.sum(), len(population)
    if count <= 2:  # The histogram has just one parameter.
        return flows
    windows = {(first, first + 1) for first in range(count)}
    if is_ordered:
        flows += [AffineFlow(shares, has_scale) for has_scale in (False, True)]
        windows |= {(first, first + 2) for first in range(count - 1)}
        windows |= {(first, count) for first in firsts[1:].tolist()}
    return [*flows, WindowFlow(shares, *np.array(sorted(windows)).T)]


def best_fit(flows: Sequence[Flow], counts: Floats) -> FlowFit:
    """For each subgroup of counts [bins, subgroups], the flow that explains it best."""
    size = np.maximum(counts.sum(axis=0), TINY)
    fits = [flow.fit(counts, size) for flow in flows]
    best = np.argmax([fit.nats for fit in fits], axis=0)
    return FlowFit(
        best.choose([fit.nats for fit in fits]),
        lambda: best.choose([fit.log_ratio() for fit in fits]),
    )
