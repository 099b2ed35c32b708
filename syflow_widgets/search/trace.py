"""What a search shows of itself: real states of the optimiser, kept for views and history."""

from dataclasses import dataclass
from typing import Literal

from syflow_widgets.arrays import Floats
from syflow_widgets.rules import Rule


@dataclass(frozen=True, eq=False)
class SoftCondition:
    """One feature's part in a soft rule.

    Attributes:
        feature: Position in `Table.features`.
        weight: Its share of all that the features shut out, each taken alone.
        membership: For each of the feature's bins, the membership of a row that every other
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
    """One start at one step of the annealing, or after one move of the finish.

    Attributes:
        steps: How many steps the annealing takes. The finish counts on from there.
        start: Which of the parallel starts this is.
        objective: share^γ · effect on the searched rows, before the conditions are paid for.
        share: The subgroup's share of the rows.
        histogram: The subgroup's share in each of the split's `shown_bins`.
        conditions: The features being annealed. Locked conditions are not among them.
        rule: In the finish, the crisp rule, which takes the place of `conditions`.
    """

    step: int
    steps: int
    start: int
    temperature: float
    objective: float
    share: float
    histogram: Floats
    conditions: tuple[SoftCondition, ...] = ()
    rule: Rule | None = None

    @property
    def stage(self) -> Literal["annealing", "finish"]:
        return "annealing" if self.rule is None else "finish"


@dataclass(frozen=True, eq=False)
class Trace:
    """How a rule came about.

    Attributes:
        frames: The path of the start that became the rule.
        fixed: The conditions that were held still all the way.
        annealed: The last annealed frame, hardened.
        device: Where the annealing ran, as torch names it.
    """

    frames: tuple[Frame, ...]
    fixed: Rule
    annealed: Rule
    device: str

    @property
    def last_annealed(self) -> Frame:
        return next(frame for frame in reversed(self.frames) if frame.rule is None)
