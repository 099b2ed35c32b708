"""Cuts the target into bins. KL is invariant to monotone maps, so a score needs only bins."""

from dataclasses import dataclass

import numpy as np

from syflow_widgets.arrays import Bools, Floats, Ints, Numbers, cuts_passed, taken
from syflow_widgets.stats.weighted import runs
from syflow_widgets.table import Target
from syflow_widgets.table.discretizer import bin_starts

MOST_BINS = 20
FEWEST_BINS = 4
ROWS_PER_BIN = 10
# Where rows allow, the end bins are halved and halved again: much of a difference is in the tails.
TAIL = 1 / (MOST_BINS * np.array([8, 4, 2]))
ROWS_PER_TAIL_BIN = 80
# A spike is this share of the rows, at this many times the density around it.
SPIKE_SHARE, SPIKE_HEIGHT = 0.004, 3
POINT_MASS = 0.5  # A value that holds this share of the rows would leave the others few bins.


def equal_cuts(values: Floats, parts: int = 1) -> Floats:
    """Return cuts into equal-frequency bins, each of which is divided again into `parts`.

    If most rows share one value, as when most customers pay nothing, the bins go to the others.
    """
    ordered = np.sort(values)
    middle = ordered[len(ordered) // 2]
    first, end = ordered.searchsorted(middle, "left"), ordered.searchsorted(middle, "right")
    if not POINT_MASS * len(ordered) < end - first < len(ordered):
        return _quantile_cuts(ordered, parts)
    others = np.delete(ordered, slice(first, end))
    around = np.concatenate([[middle] if first else [], ordered[end : end + 1]])
    return np.union1d(_quantile_cuts(others, parts), around)


def spike_cuts(values: Floats) -> Floats:
    """Return two cuts around the sharpest spike of density, or none if no spike stands out."""
    ordered, run = np.sort(values), int(SPIKE_SHARE * len(values))
    firsts = np.arange(2 * run, len(ordered) - 3 * run)
    own = ordered[firsts + run] / 2 - ordered[firsts] / 2  # Halved, so that no span overflows.
    around = ordered[firsts + 3 * run] / 2 - ordered[firsts - 2 * run] / 2
    crowding = np.divide(own, around, out=np.ones(len(own)), where=around > 0)
    if crowding.min(initial=1) > 1 / (5 * SPIKE_HEIGHT):
        return np.empty(0)
    first = firsts[crowding.argmin()]
    return np.array([ordered[first], np.nextafter(ordered[first + run], np.inf)])


def bins_at(cuts: Floats, values: Numbers) -> Ints:
    """Return each value's bin, where `cuts` holds the lowest value of each bin but the first."""
    firsts, counts = runs(values)
    codes = cuts_passed(cuts, values[firsts]).astype(np.int32)
    return codes if len(codes) == len(values) else codes.repeat(counts.astype(int))


def _quantile_cuts(ordered: Floats, parts: int) -> Floats:
    count = parts * int(np.clip(len(ordered) // ROWS_PER_BIN, FEWEST_BINS, MOST_BINS))
    tail = TAIL[TAIL * len(ordered) >= ROWS_PER_TAIL_BIN]
    quantiles = np.concatenate([tail, np.arange(1, count) / count, 1 - tail[::-1]])
    return ordered[bin_starts(ordered, quantiles)]


@dataclass(frozen=True, eq=False)
class TargetBins:
    """A numeric target's equal-frequency bins, which never split ties, or a target's classes.

    Attributes:
        codes: Each row's bin, or -1 where it has no target.
        cuts: The lowest value of each bin but the first; None unless the target is numeric.
        is_ordered: Whether the bins lie in order along some number.
    """

    count: int
    codes: Ints
    cuts: Floats | None
    is_ordered: bool

    @classmethod
    def fit(cls, target: Target, rows: Bools | Ints) -> "TargetBins":
        """Choose cuts from the values of `rows` alone, and bin the whole target with them."""
        if target.kind == "class":
            return cls.at(target, None)
        return cls.at(target, equal_cuts(taken(target.values, rows)))

    @classmethod
    def at(cls, target: Target, cuts: Floats | None) -> "TargetBins":
        if cuts is None:
            return cls(len(target.classes), target.values, None, target.has_class_order)
        codes = bins_at(cuts, target.values)
        codes[~target.known] = -1
        return cls(len(cuts) + 1, codes, cuts, is_ordered=True)

    def carried_to(self, target: Target) -> "TargetBins":
        """Apply the same bins to other rows of the target."""
        return TargetBins.at(target, self.cuts)

    def histogram(self, rows: Bools | Ints, weights: Floats | None = None) -> Numbers:
        """Count the given rows in each bin."""
        return np.bincount(self.codes[rows] + 1, weights, minlength=self.count + 1)[1:]
