"""The plain values in which the parts of a question speak to each other and to the views."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from syflow_widgets.arrays import Bools, Floats
from syflow_widgets.questions.measures import Measure
from syflow_widgets.stats.estimates import Estimate
from syflow_widgets.table import Target

Direction = Literal["any", "high", "low"]
ObjectiveName = Literal["distribution", "mean"]
Aggregate = Literal["mean", "sum"]
Chart = Literal["histogram", "rates", "survival", "trend"]
THE_REST = "the rest"


@dataclass(frozen=True)
class Goal:
    """What a rule was sought for, which also decides the figures that its test may name."""

    objective: ObjectiveName = "distribution"
    direction: Direction = "any"
    positive: Hashable = None

    @property
    def sign(self) -> int:
        """The sign is 1 to look for high targets, −1 for low ones, and 0 for any."""
        return {"any": 0, "high": 1, "low": -1}[self.direction]

    @property
    def takes_any_shape(self) -> bool:
        """Whether a spread or a shape can bear a rule out. Neither would bear a direction out."""
        return self.objective == "distribution" and not self.sign

    def sought(self, target: Target) -> Target:
        """Return what `direction` refers to: the target, or a flag for its positive class."""
        if self.positive is None or not self.sign:
            return target
        return target.indicator(target.code_of(self.positive))


class Effect(NamedTuple):
    """One thing that can differ: a measure, of one arm among several, or of one joint column."""

    measure: Measure
    arm: int | None = None
    column: int | None = None


class Choice(NamedTuple):
    """What the searched rows say that a rule claims.

    Attributes:
        tested: The effect that the sentence names, and that the test is of.
        sign: The direction that held-out or fresh rows must confirm.
        levels: For each column of the target, the effect that `difference` is of.
    """

    tested: Effect
    sign: int
    levels: tuple[Effect, ...]


class Figure(NamedTuple):
    """A column of `to_frame()`. If it has a `title`, it is also a line of the evidence."""

    key: str
    value: Any
    title: str | None = None
    text: str = ""
    remark: str = ""


class Quote(NamedTuple):
    """A figure with its interval. It is worked out on all rows, and on the held-out ones."""

    key: str
    estimate: Estimate
    title: str | None
    text: Callable[[float], str]


class Finding(NamedTuple):
    """What a subgroup shows, such as "charges", "is", "higher", "mean 34,456 against 7,345".

    Attributes:
        words: Empty if the two figures are equal.
        figures: Empty if nothing can be compared. Then `words` may say why.
        given: The columns that the second figure is expected from, if it is not the rest's own.
        text: The whole clause, for a finding that does not set two figures side by side.
    """

    subject: str
    verb: str = ""
    words: str = ""
    figures: str = ""
    given: str = ""
    text: str = ""

    @property
    def is_refused(self) -> bool:
        """Whether no number of rows could test it."""
        return bool(self.words) and not self.figures

    def clause(self, others: str) -> str:
        if self.text:
            return self.text
        if self.figures and not self.words:
            return f"{self.subject} has {self._both(others)}"
        return f"{self.subject} {self.verb + ' ' if self.verb else ''}{self.brief(others)}"

    def brief(self, others: str) -> str:
        """Return the clause without its subject, for a place that has named it already."""
        if self.text or not self.figures:
            return self.text or self.words or "has nothing to be compared with"
        return ": ".join(filter(None, [self.words, self._both(others)]))

    def _both(self, others: str) -> str:
        if not self.given:
            return f"{self.figures} for {others}"
        parent = others.partition(f"{THE_REST} of ")[2]
        return f"{self.figures} expected from {self.given}{f' within {parent}' * bool(parent)}"


class Treatment(NamedTuple):
    """A column whose effect is asked about. Each array has an entry for each row.

    Attributes:
        residuals: Its values, less those that the other columns lead one to expect.
        assigned: The rows with a target that have the treatment, or are in the control.
        compared: Those of them that have counterparts at other values.
        arms: The rows of the control and of the treated arm. It is empty for a slope.
        doses, step: An effect is the change from a dose of 0 to one `step`, for each unit.
    """

    residuals: Floats
    expected: Floats
    assigned: Bools
    compared: Bools
    arms: tuple[Bools, ...]
    doses: Floats
    step: float
