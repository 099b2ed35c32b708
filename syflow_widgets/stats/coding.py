"""The bits that it takes to code class labels, by normalised maximum likelihood (NML)."""

import math
from functools import lru_cache

import numpy as np

from syflow_widgets.arrays import Floats, Ints
from syflow_widgets.stats.divergence import xlogx

BIT = math.log(2)  # In nats.


@lru_cache(maxsize=2**16)
def regret(rows: int, classes: int) -> float:
    """log₂ of the maximum likelihood summed over all labellings of n rows with K classes.

    That sum is Σₖ tₖ, with t₀ = 1 and tₖ₊₁ = tₖ · (n − k)/n · (K − 1 + k)/(k + 1). The terms peak
    before k = √(nK) and fall faster than a Gaussian of variance n, so few of them count.
    """
    if rows == 0 or classes < 2:
        return 0.0
    k = np.arange(min(rows, math.isqrt(rows * classes) + 10 * math.isqrt(rows) + 10))
    log_terms = np.cumsum(np.log1p(-k / rows) + np.log1p((classes - 2) / (k + 1)))
    peak = log_terms.max()
    return float(np.logaddexp(0, peak + np.log(np.exp(log_terms - peak).sum()))) / BIT


def entropy_bits(counts: Ints) -> Floats:
    """The negative log-likelihood at its maximum, of each set of counts [..., classes]."""
    bits: Floats = (xlogx(counts.sum(axis=-1)) - xlogx(counts).sum(axis=-1)) / BIT
    return bits


def nml_bits(counts: Ints) -> float:
    """The code length of labels with these class counts. Empty classes count in the regret."""
    return float(entropy_bits(counts)) + regret(int(counts.sum()), len(counts))


def differ(a_counts: Ints, b_counts: Ints) -> bool:
    """Whether coding two sets of rows apart takes fewer bits than coding them together."""
    return nml_bits(a_counts) + nml_bits(b_counts) < nml_bits(a_counts + b_counts)
