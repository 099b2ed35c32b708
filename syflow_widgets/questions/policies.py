"""Search policies: which goals suit a question, and what a search for it maximises and proposes."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar

from syflow_widgets.arrays import Ints
from syflow_widgets.questions.estimators import Contrast, Outcome, Sides
from syflow_widgets.questions.measures import Measure
from syflow_widgets.questions.models import TargetModel
from syflow_widgets.questions.terms import Effect, Goal, ObjectiveName


class OutcomePolicy(ABC):
    """How a search treats one kind of outcome."""

    def __init__(self, outcome: Outcome) -> None:
        self.outcome, self.question, self.target = outcome, outcome.question, outcome.target

    @property
    @abstractmethod
    def objectives(self) -> dict[ObjectiveName, str]:
        """The objectives that differ for it, each with what follows "Subgroups differ in".

        The first is the default.
        """

    def refusal(self, goal: Goal) -> str | None:
        """Return why the goal makes no sense for this outcome, or None if it does."""
        return None

    def proposals(self, seen: Sides, goal: Goal) -> list[Effect]:
        """Return the effects that might tell these rows from the rest, the plainest first."""
        return [Effect(measure) for measure in self.outcome.levels(goal)]

    def robust(self, measure: Measure) -> Measure:
        """Return the measure to test in the place of one that a few outliers would decide."""
        return measure

    def level_of(self, seen: Sides, goal: Goal, tested: Measure | None) -> Measure:
        """Return the measure that the column `difference` is of."""
        return self.outcome.levels(goal)[0]

    def model(self, sides: Sides, goal: Goal, order: Ints) -> TargetModel | None:
        """Return its own model for a search against the rest, or None to search for a shift.

        `order` has the places in the population of the rows to search.
        """
        return None

    def divergence(self, sides: Sides, goal: Goal) -> float | None:
        """Return the KL divergence that a rule scores by, if the goal is a whole distribution."""
        return None

    def check_drawable(self) -> None:
        """Refuse `simulate`, if the target's values are no draws from a distribution."""
        return


class ContrastPolicy:
    """How a search treats one kind of contrast. This base class leaves it to the outcome's policy.

    Attributes:
        needs_evidence: Whether a search gives a further rule only if it is unlikely to be noise.
    """

    needs_evidence: ClassVar[bool] = False

    def __init__(self, contrast: Contrast, outcome: OutcomePolicy) -> None:
        self.contrast, self.outcome = contrast, outcome
        self.question, self.target = contrast.question, contrast.target

    @property
    def objectives(self) -> dict[ObjectiveName, str]:
        return self.outcome.objectives

    def refusal(self, goal: Goal) -> str | None:
        return None

    def prepare(self, goal: Goal, check: Callable[[], None]) -> None:
        """Fit the slow models ahead of a search, calling `check` so that Stop is heard."""
        if goal.objective == "distribution":
            self.question.adjustment.prepare(check)

    def proposals(self, seen: Sides, goal: Goal) -> list[Effect]:
        return self.outcome.proposals(seen, goal)

    def robust(self, measure: Measure) -> Measure:
        """Return the measure to test. By default the target's outliers are capped in it.

        A contrast that subtracts another column from the target must return the measure as it is.
        """
        return self.outcome.robust(measure)

    def model(self, sides: Sides, goal: Goal, order: Ints) -> TargetModel | None:
        return self.outcome.model(sides, goal, order) if sides.strata is None else None

    def divergence(self, sides: Sides, goal: Goal) -> float | None:
        return self.outcome.divergence(sides, goal)


class ShiftPolicy(ContrastPolicy):
    """Searches for a shift in the contrast's own scores, and never for a change of shape."""

    def prepare(self, goal: Goal, check: Callable[[], None]) -> None:
        """A shift needs no model of the target's distribution."""

    def proposals(self, seen: Sides, goal: Goal) -> list[Effect]:
        return self.question.effects(goal)

    def model(self, sides: Sides, goal: Goal, order: Ints) -> TargetModel | None:
        return None

    def divergence(self, sides: Sides, goal: Goal) -> float | None:
        return None
