"""The target cut into cells. KL survives any monotone map, so cells are all that a score needs."""

from dataclasses import dataclass

import numpy as np

from syflow_widgets.arrays import Bools, Floats, Ints
from syflow_widgets.table import Target
from syflow_widgets.table.grid import bin_starts

MOST_CELLS = 20
FEWEST_CELLS = 4
ROWS_PER_CELL = 10
# Where rows allow, the end cells are halved and halved again: much of a difference is in the tails.
TAIL = 1 / (MOST_CELLS * np.array([8, 4, 2]))
ROWS_PER_TAIL_CELL = 80


def equal_cuts(values: Floats) -> Floats:
    count = int(np.clip(len(values) // ROWS_PER_CELL, FEWEST_CELLS, MOST_CELLS))
    tail = TAIL[TAIL * len(values) >= ROWS_PER_TAIL_CELL]
    quantiles = np.concatenate([tail, np.arange(1, count) / count, 1 - tail[::-1]])
    ordered = np.sort(values)
    return ordered[bin_starts(ordered, quantiles)]


@dataclass(frozen=True, eq=False)
class Cells:
    """A numeric target's equal-frequency cells, which never split ties, or a target's classes.

    Attributes:
        codes: Each row's cell, or -1 where it has no target.
        cuts: The lowest value of each cell but the first; None unless the target is numeric.
    """

    count: int
    codes: Ints
    cuts: Floats | None

    @classmethod
    def fit(cls, target: Target, rows: Ints) -> "Cells":
        """Cut the whole target where the values of `rows` alone suggest."""
        if target.kind == "class":
            return cls.at(target, None)
        return cls.at(target, equal_cuts(target.values[rows]))

    @classmethod
    def at(cls, target: Target, cuts: Floats | None) -> "Cells":
        if cuts is None:
            return cls(len(target.classes), target.values, None)
        codes = np.where(target.known, np.searchsorted(cuts, target.values, side="right"), -1)
        return cls(len(cuts) + 1, codes, cuts)

    def carried_to(self, target: Target) -> "Cells":
        """The same cells, for other rows of the target."""
        return Cells.at(target, self.cuts)

    def histogram(self, rows: Bools | Ints) -> Ints:
        """How many of these rows fall in each cell."""
        return np.bincount(self.codes[rows] + 1, minlength=self.count + 1)[1:]
