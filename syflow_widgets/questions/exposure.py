"""`exposure=`: the outcome is a rate, of events for the time or the units at risk."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from syflow_widgets.arrays import Bools, Floats, Ints
from syflow_widgets.questions.baselines import lift_and_coverage
from syflow_widgets.questions.estimators import (
    Outcome,
    Sides,
)
from syflow_widgets.questions.measures import Measure, Unitless
from syflow_widgets.questions.models import RateModel, TargetModel
from syflow_widgets.questions.parts import Option
from syflow_widgets.questions.policies import OutcomePolicy
from syflow_widgets.questions.presentations import OutcomePresentation
from syflow_widgets.questions.terms import (
    Effect,
    Figure,
    Goal,
    ObjectiveName,
    Quote,
)
from syflow_widgets.stats.estimates import Estimate, Scores
from syflow_widgets.stats.survival import LogLinear, log_rate_ratio
from syflow_widgets.table import Input, Target
from syflow_widgets.table.formatting import significant
from syflow_widgets.table.inputs import Passed
from syflow_widgets.table.limits import MIN_ROWS


@dataclass(frozen=True, kw_only=True)
class Rate(Unitless):
    """The sum of the events over that of the exposure, which is not the mean of the rows' rates."""

    title: str

    def name(self, target: Target) -> str:
        return "rate"

    def noun(self, target: Target) -> str:
        return f"the rate of {self.title}"

    subject = noun

    def figures(self, target: Target, own: float, other: float, is_clear: bool) -> str:
        other = other if has_negatives(target) else max(other, 0)
        return f"{significant(own)} against {significant(other)}"


ABSURD = 100  # No row may have this many times the exposure of all the others together.
FEW_EVENTS = 10


def read_exposure(passed: Passed, target: Target) -> tuple[Target, Input]:
    target = _as_numbers(target, "exposure= needs counts or amounts")
    demand = "finite, and above 0 where there are events"
    values = passed.numbers(demand, lambda x: (x > 0) | ((x == 0) & ~(abs(target.values) > 0)))
    if not (values > 0).any():
        raise ValueError("exposure= has no value above 0, so there is no rate.")
    values = np.where(values > 0, values, np.nan)  # Such a row says nothing of any rate.
    known = np.sort(values[target.known & ~np.isnan(values)])
    if len(known) > MIN_ROWS and known[-1] / ABSURD > known[:-1].sum():
        raise ValueError(
            f"One row has over {ABSURD:,} times the exposure= of all the others together, so "
            "it would decide every rate. Check its value."
        )
    return target, passed.input(values, is_exposure=True, is_summable=True)


class Exposure(Outcome):
    @property
    def title(self) -> str:
        return f"{self.target.name} / {self.input.name}"

    def levels(self, goal: Goal) -> list[Measure]:
        return [Rate(title=self.title)]

    @property
    def exposure(self) -> Floats:
        return np.nan_to_num(self.input.column)

    def event_count(self, rows: Bools) -> float:
        return float(np.count_nonzero(self.target.values[rows]))

    def observed(self, measure: Measure, sides: Sides) -> Scores:
        known = self.target.known
        return Scores(np.where(known, self.target.values, 0), np.where(known, self.input.column, 1))

    def estimate(self, sides: Sides, effect: Effect) -> Estimate:
        """Return the difference in rates, with at least Poisson's error where events are few."""
        estimate, treatment = (
            super().estimate(sides, effect),
            self.question.contrast.treatment(effect.arm),
        )
        if treatment or not estimate.z or math.isnan(estimate.p) or not self._are_counts:
            return estimate
        if sides.totals:
            both = [(x.sum, x.size) for x in sides.totals.moments(sides, effect.measure)]
        else:
            both = [(self.target.values[x].sum(), self.input.column[x].sum()) for x in sides.rows]
        rate = max(estimate.own, estimate.baseline)
        error = math.sqrt(sum(rate / size for events, size in both if events < FEW_EVENTS))
        wider = Estimate.around(estimate.value, error, math.inf)
        wider = wider._replace(own=estimate.own, tail=estimate.tail)
        return wider if wider.p > estimate.p else estimate

    @cached_property
    def _are_counts(self) -> bool:
        return not (has_negatives(self.target) or (self.target.values[self.target.known] % 1).any())


class ExposurePolicy(OutcomePolicy):
    @property
    def objectives(self) -> dict[ObjectiveName, str]:
        return {"distribution": "their rate"}

    def refusal(self, goal: Goal) -> str | None:
        if goal.positive is None:
            return None
        return "positive= does not combine with exposure=. Leave it out."

    def model(self, sides: Sides, goal: Goal, order: Ints) -> TargetModel | None:
        if has_negatives(self.target):  # Poisson's likelihood is for counts and positive amounts.
            return None
        scores = sides.of_population(self.outcome.observed(Measure(), sides))
        expected = scores.sizes
        if sides.design is not None:
            fit = LogLinear.of(scores, 1.0 * sides.inside, sides.design)
            expected = fit.expected * np.exp(-fit.coefficient * sides.inside)
        return RateModel(scores.values[order], expected[order], goal.sign)


class ExposurePresentation(OutcomePresentation):
    chart = "rates"
    outcome: Exposure

    @property
    def headline(self) -> str:
        return f"A rate is {self.outcome.title}, each summed over the rows."

    def covariates(self) -> list[Floats]:
        return [self.outcome.input.column]

    def describe(self, sides: Sides, effect: Effect, estimate: Estimate, is_clear: bool) -> str:
        rates = super().describe(sides, effect, estimate, is_clear)
        if self.target.weights is not None:  # The plain totals would not give that rate.
            return rates
        sampled = self.figures(sides, effect.measure, sides.rows[0])
        events, exposure, _ = sides.exactly(effect.measure, sampled)
        return f"{events.text} in {exposure.text}, or {rates}"

    def average(self, sides: Sides, measure: Measure, rows: Bools) -> Figure:
        rate = (
            self.outcome.observed(measure, sides)._replace(weights=self.target.weights).ratio(rows)
        )
        return Figure(
            "rate",
            rate,
            "Rate" if self.target.weights is None else "Weighted rate",
            significant(rate),
        )

    def figures(self, sides: Sides, measure: Measure, rows: Bools) -> list[Figure]:
        events, exposure = (
            float(x[rows].sum()) for x in (self.target.values, self.outcome.input.column)
        )
        return [
            Figure("events", events, f"Total {self.target.name}", significant(events)),
            Figure("exposure", exposure, f"Total {self.outcome.input.name}", significant(exposure)),
            self.average(sides, measure, rows),
        ]

    def expected(self, sides: Sides, effect: Effect) -> list[Figure]:
        rate = sides.estimate(effect).baseline
        return [Figure("expected_rate", rate, "Rate, as expected", significant(rate))]

    def details(self, sides: Sides, measure: Measure) -> list[Figure]:
        return lift_and_coverage(sides, self.outcome.observed(measure, sides), "the total")

    def ratios(self, sides: Sides, effect: Effect) -> list[Quote]:
        ratio = Estimate()
        if has_negatives(self.target):  # Rates of either sign have no ratio.
            return []
        if sides.totals:
            ratio = sides.totals.estimate(sides, effect, is_ratio=True)
        elif not np.isnan(sides.estimate(effect).value):
            ratio = log_rate_ratio(self.outcome.scores(sides, effect), sides.inside, sides.design)
        return [Quote("rate_ratio", ratio.exponentiated(), "Rate ratio", significant)]


EXPOSURE = Option(
    Exposure,
    ExposurePolicy,
    ExposurePresentation,
    read=read_exposure,
    unnamed="exposure",
    missing_phrase="is missing or 0",
)


def has_negatives(target: Target) -> bool:
    """Whether some amounts are below 0, as refunds and losses are."""
    return bool((target.values < 0).any())


def not_negative(target: Target, demand: str) -> Target:
    """Return the target as numbers of at least 0, or raise an error that states the `demand`."""
    if has_negatives(target := _as_numbers(target, demand)):
        raise ValueError(f"{demand}, but the target {target.name!r} holds negative values.")
    return target


def _as_numbers(target: Target, demand: str) -> Target:
    if target.classes and set(target.classes) <= {False, True}:
        values = np.array([*target.classes, np.nan], dtype=float)[target.values]
        return replace(target, kind="numeric", classes=(), values=values, has_class_order=False)
    if target.kind == "joint":
        raise ValueError(f"{demand} in a target of one column, and not {target.name}.")
    if target.classes or target.holds_dates:
        held = "classes" if target.classes else "dates"
        raise ValueError(f"{demand}, but the target {target.name!r} holds {held}.")
    return target
