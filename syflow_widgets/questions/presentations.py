"""Presentations: the figures, the words and the chart by which a question's answers are shown."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from typing import ClassVar, Self, cast

from syflow_widgets.arrays import Bools, Floats
from syflow_widgets.questions.estimators import Contrast, Outcome, Sides
from syflow_widgets.questions.measures import Classes, Measure
from syflow_widgets.questions.terms import Chart, Effect, Figure, Finding, Quote
from syflow_widgets.stats.estimates import Estimate, Scores


class OutcomePresentation(ABC):
    """How one kind of outcome is shown."""

    chart: ClassVar[Chart] = "histogram"

    def __init__(self, outcome: Outcome) -> None:
        self.outcome, self.question, self.target = outcome, outcome.question, outcome.target

    @property
    def headline(self) -> str:
        """What a reader must know before any rule, in whole sentences."""
        return ""

    def covariates(self) -> list[Floats]:
        """Return the numbers for each row, besides the target, on which its chart depends."""
        return []

    @abstractmethod
    def average(self, sides: Sides, measure: Measure, rows: Bools) -> Figure:
        """Return the one figure that sums some rows up."""

    def figures(self, sides: Sides, measure: Measure, rows: Bools) -> list[Figure]:
        """Return the figures of some rows, which are shown for the subgroup and for the rest."""
        return [self.average(sides, measure, rows)]

    def details(self, sides: Sides, measure: Measure) -> list[Figure]:
        """Return the figures that are shown for the subgroup alone."""
        return []

    def expected(self, sides: Sides, effect: Effect) -> list[Figure]:
        """Return what the given columns lead one to expect of the subgroup."""
        return []

    def ratios(self, sides: Sides, effect: Effect) -> list[Quote]:
        return []

    def describe(self, sides: Sides, effect: Effect, estimate: Estimate, is_clear: bool) -> str:
        """Return the subgroup's figure against the rest's, as words."""
        return effect.measure.figures(self.target, estimate.own, estimate.baseline, is_clear)

    def describe_effects(self, measure: Measure, *effects: float) -> str:
        """Return gaps or slopes, which are on the scale of the estimate, as words."""
        return " against ".join(measure.signed(self.target, each) for each in effects)

    def describe_interval(self, measure: Measure, estimate: Estimate) -> str:
        return " to ".join(measure.change(self.target, x) for x in (estimate.low, estimate.high))

    def difference_title(self, sides: Sides, measure: Measure) -> str:
        return f"Difference in {measure.name(self.target)}"


class ContrastPresentation:
    """How one kind of contrast is shown. This base class sets a subgroup against the rest.

    Its methods describe the target itself. A contrast with another figure overrides `finding`,
    `label`, `tested_name`, `average`, `leading`, `figures`, `details` and `quotes`.
    """

    def __init__(self, contrast: Contrast, outcome: OutcomePresentation) -> None:
        self.contrast, self.outcome = contrast, outcome
        self.question, self.target = contrast.question, contrast.target

    def headline(self, columns: Sequence[Self], positive: Hashable) -> str:
        """Return what a reader must know before any rule, of the `positive` class if one is named.

        `columns` has the presentation of each column of the target.
        """
        return ""

    @property
    def notes(self) -> list[str]:
        return []

    def finding(self, sides: Sides, effect: Effect, estimate: Estimate, sign: int) -> Finding:
        """Return the finding in words. `sign` is that of the estimate."""
        measure = effect.measure
        figures = self.outcome.describe(sides, effect, estimate, bool(sign))
        words = measure.words(self.target, sign) if sign else ("", "")
        return Finding(measure.subject(self.target), *words, figures)

    def keys(self, effect: Effect) -> dict[str, Hashable]:
        """Return what tells an effect from the question's other effects, for a table's index."""
        measure, classes = effect.measure, self.target.classes
        keys: dict[str, Hashable] = {} if effect.column is None else {"target": self.target.name}
        if classes:
            is_class = isinstance(measure, Classes)
            keys["class"] = classes[cast(Classes, measure).codes[0]] if is_class else "mean rank"
        return keys

    def label(self, effect: Effect) -> str:
        """Return a short name for the figure of an effect."""
        return effect.measure.name(self.target)

    def tested_name(self, effect: Effect) -> str:
        name = effect.measure.name(self.target)
        is_one = self.question.whole is self.question and self.target.kind != "joint"
        return name if is_one else f"{name} ({effect.measure.subject(self.target)})"

    def average(self, sides: Sides, effect: Effect) -> Figure:
        """Return the one figure that sums the subgroup up, less any that is expected of it."""
        if not self.question.adjustment.names:
            sampled = [self.outcome.average(sides, effect.measure, sides.rows[0])]
            return sides.exactly(effect.measure, sampled)[0]
        is_all = sides.rows[0].any() and not sides.rows[1].any()
        value = 0.0 if is_all else self.question.outcome.in_units(sides, effect).value
        return Figure("excess", value, None, effect.measure.signed(self.target, value))

    def rest_average(self, sides: Sides, effect: Effect) -> Figure:
        """Return the same figure of the other rows."""
        return self.average(sides.opposite, effect)

    def leading(self, sides: Sides, effect: Effect) -> str:
        """Return the key of the one of the `figures` that a brief table shows."""
        key = self.outcome.average(sides, effect.measure, sides.rows[0]).key
        return next(x.key for x in self.figures(sides, effect) if x.title and x.key.startswith(key))

    def figures(self, sides: Sides, effect: Effect) -> list[Figure]:
        """Return the subgroup's figures. Those of the rest come from the opposite sides."""
        sampled = self.outcome.figures(sides, effect.measure, sides.rows[0])
        return sides.exactly(effect.measure, sampled)

    def details(self, sides: Sides, effect: Effect) -> list[Figure]:
        """Return the figures that are shown for the subgroup alone."""
        outcome = self.outcome
        expected = [] if sides.design is None else outcome.expected(sides, effect)
        return expected + sides.exactly(effect.measure, outcome.details(sides, effect.measure))

    def quotes(self, sides: Sides, effect: Effect) -> list[Quote]:
        """Return the figures that come with an interval. One has the key "difference"."""
        outcome = self.outcome
        title = outcome.difference_title(sides, effect.measure)
        difference = self.quote(
            "difference", self.question.outcome.in_units(sides, effect), title, effect
        )
        return [*outcome.ratios(sides, effect), difference]

    def quote(self, key: str, estimate: Estimate, title: str, effect: Effect) -> Quote:
        """Return a difference in the effect's measure, with the unit in its title."""
        measure, target = effect.measure, self.target
        title += f", in {unit}" if (unit := measure.unit(target)) else ""
        return Quote(key, estimate, title, lambda x: measure.change(target, x))

    def interval(self, effect: Effect, estimate: Estimate) -> str:
        """Return the interval of a tested estimate, as a card quotes it."""
        measure, shown = effect.measure, effect.measure.displayed(estimate)
        if measure.scale == "hazard":
            return f"ratio {self.outcome.describe_interval(measure, estimate)}"
        low = "+" * (shown.low > 0) + measure.change(self.target, shown.low)
        return f"{low} to {measure.signed(self.target, shown.high)}"

    @property
    def chart(self) -> Chart:
        return self.outcome.chart

    def covariates(self) -> list[Floats]:
        """Return the numbers for each row, besides the target, on which its chart depends."""
        return []

    def panel_name(self, effect: Effect) -> str:
        """Return what tells an effect's chart from those of the question's other effects."""
        return self.target.name

    def layers(self, arm: int | None) -> dict[str, Floats]:
        """Return the row weights of each set of rows that is drawn apart, by its name."""
        return {}

    def trend(self, measure: Measure) -> tuple[Floats, Scores]:
        """Return each row's place across a "trend" chart, and its score upward."""
        raise NotImplementedError
