"""`event=`: the outcome is the time until an event, and some times are censored.

Each estimate is minus a log hazard ratio from Cox's model, so that higher means longer survival.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, NamedTuple, cast

import numpy as np

from syflow_widgets.arrays import Bools, Floats, Ints
from syflow_widgets.questions.estimators import (
    Outcome,
    Sides,
)
from syflow_widgets.questions.exposure import not_negative
from syflow_widgets.questions.measures import Measure, Scale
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
from syflow_widgets.questions.treatment import Treated
from syflow_widgets.stats.estimates import Estimate, Scores, standard_error
from syflow_widgets.stats.learner import Model
from syflow_widgets.stats.regression import Design, Spline, Term, design_of
from syflow_widgets.stats.survival import LifeTable, LogLinear, log_hazard_ratio
from syflow_widgets.stats.weighted import quantiles
from syflow_widgets.table import Input, Target
from syflow_widgets.table.events import read_events
from syflow_widgets.table.formatting import percent, significant, value_formatter
from syflow_widgets.table.inputs import Passed
from syflow_widgets.table.limits import MIN_ROWS

FEWEST_TIMED = 0.2  # The share of the censored rows that must have a time.
HORIZON_QUANTILE = 0.9
RISK_PASSES, RISK_KNOTS = 2, 4
RISK_STEP = 0.2, 5.0  # The least and the most that one pass multiplies a row's risk by.
CURVE_POINTS = 200


@dataclass(frozen=True, kw_only=True)
class Hazard(Measure):
    scale: ClassVar[Scale] = "hazard"

    def name(self, target: Target) -> str:
        return "hazard ratio"

    def noun(self, target: Target) -> str:
        return "survival"

    subject = noun

    def axis_title(self, target: Target) -> str:
        return "relative hazard"

    def words(self, target: Target, sign: int) -> tuple[str, str]:
        return "is", ("shorter", "longer")[sign > 0]

    def displayed(self, estimate: Estimate) -> Estimate:
        return estimate.mapped(lambda value: -value).exponentiated()


class _Regression(NamedTuple):
    """Cox's model of a comparison: the coefficient of `column`, on the compared `rows`."""

    rows: Bools
    table: LifeTable
    column: Floats
    design: Design | None

    def fit(self) -> LogLinear:
        table = self.table
        scores = Scores(table.events, table.expected_events(), weights=table.weights)
        return LogLinear.of(scores, self.column, self.design, table)


def read_event(passed: Passed, target: Target) -> tuple[Target, Input]:
    target = not_negative(target, "event= needs the time until the event or the last contact")
    flags = read_events(passed)
    if not passed.like and not (flags[target.known] == 1).any():
        raise ValueError("event= marks no row, so every time is censored.")
    timed = target.known[flags == 0]
    if passed.is_checked and len(timed) >= MIN_ROWS and timed.mean() < FEWEST_TIMED:
        raise ValueError(
            f"{np.count_nonzero(~timed):,} of the {len(timed):,} censored rows have no "
            f"{target.name!r}, and without them survival would look far too short. Give each "
            "the time until it was last seen."
        )
    return target, passed.input(flags, is_outcome=True)


class Event(Outcome):
    def levels(self, goal: Goal) -> list[Measure]:
        return [Hazard()]

    def event_count(self, rows: Bools) -> float:
        return float(self.input.column[rows].sum())

    def life_table(self, rows: Bools | Ints, weights: Floats | None = None) -> LifeTable:
        """Return the life table of some rows. `weights`, for all rows, replace the target's."""
        own = self.target.weights_of(rows) if weights is None else weights[rows]
        return LifeTable.of(self.target.values[rows], self.input.column[rows], own)

    def observed(self, measure: Measure, sides: Sides) -> Scores:
        """Return each row's event, with the searched rows' cumulative hazard as its exposure."""
        table, known = self.trained.life_table(self.question.trained.rows), self.target.known
        hazards = np.append(0, table.hazards.cumsum())
        exposure = hazards[table.times.searchsorted(self.target.values, side="right")]
        return Scores(np.where(known, self.input.column, 0), exposure.clip(0.5 / len(table.places)))

    def scores(self, sides: Sides, effect: Effect) -> Scores:
        """Return the scores of Cox's model with no rule. Their sums approximate any rule's
        estimate.
        """
        model = self.regression(sides.with_mask(sides.mask & False), effect, is_overall=True)
        values, sizes = np.zeros((2, len(sides.mask)))
        treatment = self.question.contrast.treatment(effect.arm)
        if model.table.events.any():
            fit, events = model.fit(), model.table.events
            if treatment is None:
                values[model.rows] = fit.expected - events
                sizes[model.rows] = (fit.expected + events) / 2
            else:
                sizes[model.rows] = fit.regressor**2 * fit.expected
                values[model.rows] = fit.regressor * (events - fit.expected)
                values += fit.coefficient * sizes
        return sides.of_population(Scores(values, sizes, arms=treatment.arms if treatment else ()))

    def held_equal(self) -> Scores:
        """Return each row's event, and the number that is expected of it at its usual dose."""
        model = self.regression(self.question.everyone, Effect(Hazard()), is_overall=True)
        values, sizes = np.zeros((2, len(model.rows)))
        fit, values[model.rows] = model.fit(), model.table.events
        sizes[model.rows] = fit.expected * np.exp(-fit.coefficient * model.column)
        return Scores(values, sizes)

    def estimate(self, sides: Sides, effect: Effect) -> Estimate:
        model = self.regression(sides, effect)
        estimate = self._estimate(sides, effect, model, (sides.mask, ~sides.mask))
        is_treated = self.question.contrast.treatment(effect.arm) is not None
        own = self.within(sides, effect) if is_treated else estimate
        return estimate._replace(own=own.value)

    def within(self, sides: Sides, effect: Effect) -> Estimate:
        def work() -> Estimate:
            model = self.regression(sides, effect, is_within=True)
            return self._estimate(sides, effect, model, (sides.mask,))

        return sides.remember(("within", effect.arm), work)

    def plain_effect(self, sides: Sides, effect: Effect) -> Estimate:
        treatment = self.question.contrast.treatment(effect.arm)
        assert treatment is not None
        rows = treatment.assigned
        doses = (treatment.residuals + treatment.expected)[rows]
        model = _Regression(rows, self.life_table(rows), -doses, None)
        return self._estimate(sides, effect, model, (rows,))

    def _estimate(
        self, sides: Sides, effect: Effect, model: _Regression, cells: tuple[Bools, ...]
    ) -> Estimate:
        treatment, rows = self.question.contrast.treatment(effect.arm), model.rows
        ones, arms = np.ones(len(rows)), treatment.arms if treatment else ()
        cases = Scores(ones, ones, arms=arms, clusters=sides.clusters).take(rows)
        cells = tuple(cell[rows] for cell in cells)
        if not cases.fewest_cases(cells) or not model.table.events.any():
            return Estimate()
        return cases.vetted(log_hazard_ratio(*model[1:], cases.clusters), cells)

    def regression(
        self, sides: Sides, effect: Effect, is_within: bool = False, is_overall: bool = False
    ) -> _Regression:
        """Return Cox's model of membership, or of a treatment's effect.

        That effect is inside less outside, or else inside alone (`is_within`) or overall.

        A hazard ratio grows as more of the risk is allowed for. So that a rule does not seem to
        change a treatment's effect merely by picking rows of like risk, the risk is a control.
        """
        treatment = self.question.contrast.treatment(effect.arm)
        rows = sides.population & (treatment.compared if treatment else True)
        inside, table = 1.0 * sides.mask[rows], self.life_table(rows)
        if treatment is None or not rows.any():
            return _Regression(rows, table, -inside, sides.design)
        from scipy.sparse import hstack  # Slow to import.

        residuals, risks = treatment.residuals[rows], self._log_risks[rows]
        unit = float(residuals.std()) or 1
        expected = (treatment.expected[rows] - treatment.expected[rows].mean()) / unit
        terms = [Spline.of(risks, RISK_KNOTS)(risks), Term.of(expected), Term.of(inside)]
        if is_overall:
            return _Regression(rows, table, -residuals, design_of(terms))
        design = design_of([*terms, Term.of(residuals / unit * (1 - inside * is_within))])
        if not is_within and sides.design is not None:
            given = sides.design[rows[sides.population]] * (residuals / unit)[:, None]
            design = hstack([design, given], format="csr")
        return _Regression(rows, table, -residuals * inside, design)

    @cached_property
    def _log_risks(self) -> Floats:
        return np.asarray(sum(map(self._log_step, self.trained._risk_models)))

    @cached_property
    def _risk_models(self) -> list[Model]:
        """Models of each row's risk. Each fits the ratio of events to those that earlier ones
        expect.
        """
        contrast = cast(Treated, self.question.contrast)
        models: list[Model] = []
        scores, rows = self.observed(Hazard(), self.question.everyone), self.question.rows
        expected, learner = scores.sizes.copy(), contrast.confounders.learner
        for number in range(1, RISK_PASSES + 1):
            weights = expected if self.target.weights is None else expected * self.target.weights
            is_last = number == RISK_PASSES
            models.append(learner.fit(scores.values / expected, weights, has_trees=is_last))
            risks, table = np.exp(sum(map(self._log_step, models)))[rows], self.life_table(rows)
            expected[rows] = (risks * table.baseline(risks)[table.places]).clip(scores.sizes.min())
        return models

    def _log_step(self, model: Model) -> Floats:
        contrast = cast(Treated, self.question.contrast)
        return np.asarray(np.log(contrast.confounders.predict(model)[:, 0].clip(*RISK_STEP)))

    def horizon(self, sides: Sides) -> float:
        """Return a time until which both sides are followed, taken from all the table's rows."""
        times = (self.target.values[side & self.target.known] for side in (sides.mask, ~sides.mask))
        return min(
            (float(np.quantile(x, HORIZON_QUANTILE)) for x in times if len(x)), default=math.nan
        )

    def in_units(self, sides: Sides, effect: Effect, is_within: bool = False) -> Estimate:
        """Return the mean time gained up to the horizon, by Kaplan and Meier or by Cox's model."""
        estimate = self.within(sides, effect) if is_within else sides.estimate(effect)
        if len(self.target.inputs) == 1 and all(rows.any() for rows in sides.rows):
            return self._restricted_means(sides)
        if math.isnan(estimate.value):
            return estimate
        gain = sides.remember(("gain", effect.arm), lambda: self._gain(sides, effect))
        return estimate.mapped(gain) if is_within else estimate.on_scale(gain)

    def _restricted_means(self, sides: Sides) -> Estimate:
        value, influences, horizon = 0.0, np.zeros(len(sides.mask)), self.horizon(sides)
        for sign, rows in zip((1, -1), sides.rows, strict=True):
            area, terms = self.life_table(rows).restricted_mean(horizon)
            value, influences[rows] = value + sign * area, sign * terms
        scores = replace(sides, weights=None).of_population(
            Scores(influences, np.ones(len(influences)))
        )
        cells = sides.inside, ~sides.inside
        sizes = scores.weighted(scores.sizes)
        shares = sizes / np.where(cells[0], sizes[cells[0]].sum(), sizes[cells[1]].sum())
        signed = shares * np.where(cells[0], 1, -1)
        error = standard_error(scores, signed, scores.values / signed, shares, cells)
        return scores.vetted(Estimate.of(value, error), cells)

    def _gain(self, sides: Sides, effect: Effect) -> Callable[[float], float]:
        """Return a function from minus a log hazard ratio to the mean time that the rows would
        gain.
        """
        model = self.regression(sides, effect, is_within=True)
        treatment, fit = self.question.contrast.treatment(effect.arm), model.fit()
        inside, step = sides.mask[model.rows], treatment.step if treatment else 1.0
        doses = treatment.doses[model.rows] if treatment else 1.0
        untreated = (fit.risks * np.exp(fit.coefficient * doses))[inside]
        shares = (np.arange(CURVE_POINTS) + 0.5) / CURVE_POINTS
        risks = quantiles(untreated, shares, model.table.weights[inside])
        horizon = self.horizon(sides)
        places = model.table.times.searchsorted(shares * horizon, side="right")
        hazards = np.outer(np.append(0, model.table.baseline(fit.risks))[places], risks)

        def area(value: float) -> float:
            ratio = np.exp(-np.clip(value * step, -30, 30))
            return horizon * float(np.exp(-hazards * ratio).mean())

        return lambda value: (area(value) - area(0)) / step

    def raw_difference(self, sides: Sides, measure: Measure, first: Bools, second: Bools) -> float:
        if not (first.any() and second.any()):
            return math.nan
        own, other = (
            self.life_table(x).restricted_mean(self.horizon(sides))[0] for x in (first, second)
        )
        return own - other

    def expected_hazards(self, sides: Sides, times: Floats) -> tuple[Floats, Floats]:
        """Return each row's risk by its given columns, and the cumulative hazard of a risk of 1."""
        model = self.regression(sides, Effect(Hazard()))
        fit, risks = model.fit(), np.zeros(len(sides.mask))
        risks[model.rows] = fit.risks * np.exp(-fit.coefficient * model.column)
        places = model.table.times.searchsorted(times, side="right")
        return risks, np.append(0, model.table.baseline(fit.risks))[places]


class EventPolicy(OutcomePolicy):
    outcome: Event

    @property
    def objectives(self) -> dict[ObjectiveName, str]:
        return {"distribution": "their survival"}

    def refusal(self, goal: Goal) -> str | None:
        asked = "positive=" if goal.positive is not None else "objective='mean'"
        is_fine = goal.positive is None and goal.objective in self.objectives
        return None if is_fine else f"{asked} does not combine with event=. Leave it out."

    def model(self, sides: Sides, goal: Goal, order: Ints) -> TargetModel:
        """Return the log-rank comparison in Peto's form: events against those that are expected."""
        model = self.outcome.regression(sides, Effect(Hazard()))
        expected = model.table.expected_events()
        if model.design is not None:
            fit = model.fit()
            expected = fit.expected * np.exp(-fit.coefficient * model.column)
        return RateModel(model.table.events[order], expected[order], -goal.sign)

    def check_drawable(self) -> None:
        raise ValueError("simulate does not combine with event=: censored times are no draws.")


class EventPresentation(OutcomePresentation):
    chart = "survival"
    outcome: Event

    @property
    def headline(self) -> str:
        return f"A time is censored unless {self.outcome.input.name} marks it."

    def covariates(self) -> list[Floats]:
        return [self.outcome.input.column]

    def describe(self, sides: Sides, effect: Effect, estimate: Estimate, is_clear: bool) -> str:
        ratio = self.describe_effects(effect.measure, estimate.value)
        if sides.design is not None:
            return f"{ratio} against 1"
        medians = [self.average(sides, effect.measure, rows) for rows in sides.rows]
        if math.isfinite(min(each.value for each in medians)):
            return f"{ratio}; median {medians[0].text} against {medians[1].text}"
        time = np.array([self.outcome.horizon(sides)])
        own, rest = (
            percent(1 - self.outcome.life_table(x).survival_at(time)[0]) for x in sides.rows
        )
        when = value_formatter(self.target)(time[0])
        return f"{ratio}; by {when}, {own} had the event against {rest}"

    def describe_effects(self, measure: Measure, *effects: float) -> str:
        ratios = (measure.displayed(Estimate(each)).value for each in effects)
        return f"a hazard ratio of {' against '.join(map(significant, ratios))}"

    def describe_interval(self, measure: Measure, estimate: Estimate) -> str:
        shown = measure.displayed(estimate)
        return f"{significant(shown.low)} to {significant(shown.high)}"

    def difference_title(self, sides: Sides, measure: Measure) -> str:
        return (
            f"Mean time gained, up to {value_formatter(self.target)(self.outcome.horizon(sides))}"
        )

    def average(self, sides: Sides, measure: Measure, rows: Bools) -> Figure:
        median = self.outcome.life_table(rows).median
        text = "not reached" if median == math.inf else value_formatter(self.target)(median)
        return Figure("median_survival", median, "Median survival", text)

    def figures(self, sides: Sides, measure: Measure, rows: Bools) -> list[Figure]:
        events = int(self.outcome.input.column[rows].sum())
        return [
            Figure("events", events, "Events", f"{events:,}"),
            self.average(sides, measure, rows),
        ]

    def details(self, sides: Sides, measure: Measure) -> list[Figure]:
        return [Figure("horizon", self.outcome.horizon(sides))]

    def ratios(self, sides: Sides, effect: Effect) -> list[Quote]:
        against_rest = effect.measure.displayed(sides.estimate(effect))
        if self.question.contrast.treatment(effect.arm) is None:
            return [Quote("hazard_ratio", against_rest, "Hazard ratio", significant)]
        own = effect.measure.displayed(self.outcome.within(sides, effect))
        title = "Its hazard ratio, divided by the other rows’"
        return [
            Quote("hazard_ratio", own, "Its hazard ratio", significant),
            Quote("relative_hazard_ratio", against_rest, title, significant),
        ]


EVENT = Option(Event, EventPolicy, EventPresentation, read=read_event, unnamed="event")
