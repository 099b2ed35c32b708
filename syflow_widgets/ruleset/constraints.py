"""What a new rule must be like, and how candidates are ranked."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from syflow_widgets.arrays import Bools, Floats, Ints
from syflow_widgets.rules import Rule
from syflow_widgets.search.request import Side

SIZE_EXPONENT = 1 / 3


class OverlapPenalty(NamedTuple):
    """The bits that a candidate pays for each row that it shares with a disliked rule."""

    is_disliked: Bools
    bits: float


@dataclass(frozen=True, eq=False)
class Constraints:
    """What every candidate of one finder must meet.

    Attributes:
        free: The positions of the features to learn, each with the bounds that may move.
        smallest: The fewest search rows that a rule may cover.
        longest: The most conditions that it may have, the fixed ones included.
        max_levels: As in `Options`.
        size_exponent: Candidates rank by bits saved / rows^size_exponent. At 0 the largest saving
            wins; at 1 the purest rule, which leaves the rest of the rows to later ones.
        shifts: With a direction, how far each class lies that way from the mean.
    """

    free: Mapping[int, Side]
    smallest: int
    longest: int
    size_exponent: float
    max_levels: int | None = None
    fixed: Rule = field(default_factory=Rule)
    shifts: Floats | None = None
    penalties: tuple[OverlapPenalty, ...] = ()

    def penalties_on(self, rows: Ints) -> Floats:
        """The bits that each of these rows costs."""
        bits = np.zeros(len(rows))
        for penalty in self.penalties:
            bits = np.maximum(bits, penalty.bits * penalty.is_disliked[rows])
        return bits


def rank(bits: Floats | float, rows: Ints | Floats | float, size_exponent: float) -> Floats:
    """Candidates that pay come first, by their saving for their size. Then the smallest loss."""
    return np.where(bits > 0, bits / np.maximum(rows, 1) ** size_exponent, bits)
