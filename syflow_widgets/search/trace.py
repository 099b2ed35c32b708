"""What a search shows of itself: real states of the optimiser, kept for views and history."""

from dataclasses import dataclass
from typing import Literal

from syflow_widgets.arrays import Floats

Source = Literal["annealing", "single feature", "feature pair", "previous rule"]


@dataclass(frozen=True, eq=False)
class SoftCondition:
    """One feature's part in a soft rule.

    Attributes:
        feature: Position in `Table.features`.
        weight: Its share a/Σa of the harmonic mean.
        membership: For each of the feature's slots, the membership of a row that every other
            feature lets in.
        lower, upper: Where the membership passes ½, on the axis of `OrderedFeature.values`.
            None where that is outside the data, and for a categorical feature.
    """

    feature: int
    weight: float
    membership: Floats
    lower: float | None
    upper: float | None


@dataclass(frozen=True, eq=False)
class Frame:
    """One start of the annealing at one step.

    Attributes:
        start: Which of the parallel starts this is.
        share: The soft subgroup's share of the rows.
        density: The probability that the subgroup's flow gives each target cell.
        conditions: The features being annealed. Locked conditions are not among them.
    """

    step: int
    steps: int
    start: int
    temperature: float
    objective: float
    share: float
    density: Floats
    conditions: tuple[SoftCondition, ...]


@dataclass(frozen=True, eq=False)
class Trace:
    """How a rule came about.

    Attributes:
        frames: The path of one start: the winner's, or the best annealed one if `source` is not
            "annealing".
        source: The kind of start that the rule grew from.
        finished: Whether the exact finish ran.
        device: Where the annealing ran, as torch names it.
    """

    frames: tuple[Frame, ...]
    source: Source
    finished: bool
    device: str
