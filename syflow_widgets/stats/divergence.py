"""KL divergence between histograms, less what a random subgroup of the same size would show."""

from functools import cache

import numpy as np

from syflow_widgets.arrays import Floats, Ints, Numbers


def xlogx(counts: Numbers) -> Floats:
    logs: Floats = np.log(np.maximum(counts, 1))
    return counts * logs


def smoothed(counts: Numbers, population: Floats) -> Floats:
    """Cell probabilities with one row per cell borrowed from the population, so none is zero."""
    padded = counts + len(population) * population
    probabilities: Floats = padded / padded.sum(axis=-1, keepdims=True)
    return probabilities


def kl_divergence(subgroup: Ints, population: Ints) -> float:
    """KL(subgroup ‖ population) in nats from cell counts. A random subgroup gets about 0."""
    size = subgroup.sum()
    if size == 0:
        return 0.0
    expected = size * np.maximum(population, 1) / population.sum()
    nats = xlogx(subgroup).sum() - subgroup @ np.log(expected)
    return max(float(nats - chance_nats(np.array([size]), population)[0]) / int(size), 0.0)


def chance_nats(sizes: Numbers, population: Ints) -> Floats:
    """The mean of size · KL over random subgroups of each size.

    For well-filled cells this is the familiar (cells − 1) / 2. Taking each count as Poisson keeps
    it right for rare classes and small subgroups too.
    """
    total = population.sum()
    expected = np.outer(sizes, population / total)
    nats: Floats = _excess(expected).sum(axis=1) - _excess(sizes)
    return nats * (1 - sizes / total)


def _excess(means: Numbers) -> Floats:
    """E[k log(k / mean)] for a Poisson count k."""
    known_means, excess = _excess_table()
    return np.asarray(np.interp(means, known_means, excess, left=0.0, right=0.5))


@cache
def _excess_table() -> tuple[Floats, Floats]:
    means = np.geomspace(1e-6, 60, 300)
    counts = np.arange(1, 160)
    log_mass = np.outer(np.log(means), counts) - means[:, None] - np.cumsum(np.log(counts))
    return means, np.exp(log_mass) @ xlogx(counts) - means * np.log(means)
