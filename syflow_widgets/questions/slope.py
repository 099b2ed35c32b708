"""`slope=`: where is the target's slope on one column unlike its slope elsewhere?

The other columns are taken out of both, and a row adds the product of its two residuals, over the
square of the column's (Robinson's partially linear model).
"""

from functools import cached_property
from typing import cast

import numpy as np

from syflow_widgets.arrays import Bools, Floats
from syflow_widgets.questions.estimators import (
    Sides,
    remembered,
)
from syflow_widgets.questions.measures import Measure
from syflow_widgets.questions.parts import Option
from syflow_widgets.questions.terms import (
    Chart,
    Effect,
    Goal,
    ObjectiveName,
    Treatment,
)
from syflow_widgets.questions.treatment import Treated, TreatedPolicy, TreatedPresentation
from syflow_widgets.stats.estimates import Scores, slope_scores
from syflow_widgets.stats.learner import Model
from syflow_widgets.stats.regression import unexplained_share
from syflow_widgets.table import Input, Target
from syflow_widgets.table.features import Encoder
from syflow_widgets.table.inputs import Passed

FINEST_STEP = 1e-3  # For a derivative, as a share of the column's standard deviation.
# A slope needs as much variation as this many typical rows have: the usual ten for a coefficient.
ROWS_FOR_A_SLOPE = 10


def read_slope(passed: Passed, target: Target) -> tuple[Target, Input]:
    column = passed.column  # Dates count in days.
    is_time = column.dtype.kind == "M"
    values = Encoder("")(column) if is_time else passed.numbers("finite", np.isfinite)
    known = values[target.known & ~np.isnan(values)]
    if not passed.like and not (len(known) and np.ptp(known)):
        raise ValueError(f"slope= needs a column that varies, but {column.name!r} does not.")
    return target, passed.input(values, is_treatment=True, is_randomized=passed.is_randomized)


class Slope(Treated):
    def scores(self, sides: Sides, effect: Effect) -> Scores:
        own = self.residuals(effect.measure)._replace(weights=self.target.weights)
        regressor = self.treatment(None).residuals
        values, sizes = np.zeros((2, len(regressor)))
        # Each side has its own intercept, or a level that the models miss would pass for a slope.
        for rows in self._varying(sides):
            values[rows], sizes[rows], *_ = slope_scores(own.take(rows), regressor[rows])
        return Scores(values, sizes)

    def refusal(self, sides: Sides) -> str:
        if len(self._varying(sides)) == len(sides.rows):
            return super().refusal(sides)
        return f"a slope would rest on almost no variation in {self.input.name}"

    def _varying(self, sides: Sides) -> list[Bools]:
        """Return the rows of each side that can carry a slope."""
        return sides.remember("varying", lambda: [*filter(self._varies_in, sides.rows)])

    def _varies_in(self, rows: Bools) -> bool:
        """Whether the column has enough variation of its own in these rows to carry a slope.

        Its model may be biased in these rows, and the residuals then vary where the column does
        not. So only the part of them that the model's predictions leave unexplained counts.
        """
        if not rows.any():
            return False
        (residuals, expected, *_), size = self.treatment(None), np.count_nonzero(rows)
        needed = min(ROWS_FOR_A_SLOPE, size / 4) * residuals[self.target.known].var()
        if not (variation := size * residuals[rows].var()):
            return False
        line = np.vander(expected[rows] - expected[rows].mean(), 2)
        share = unexplained_share(residuals[rows], line)
        return bool(share > 1 / 4 and share * variation > needed)

    @remembered
    def treatment(self, arm: int | None) -> Treatment:
        if self.shared is not self:
            return self.shared.treatment(arm)
        (centre, model), known = self.trained._column_model, self.target.known
        expected = self.confounders.predict(model)[:, 0] if model else np.zeros(len(known))
        residuals = np.where(known, self.input.column - centre - expected, 0)
        step = FINEST_STEP * (float(residuals.std() if len(residuals) else 0) or 1)
        return Treatment(residuals, expected, known, known, (), np.zeros(len(known)), step)

    @remembered
    def residuals(self, measure: Measure) -> Scores:
        """Return the outcome, less what the other columns say of it."""
        observed = self.question.outcome.observed(measure, self.question.everyone)
        slope, model = self.trained._outcome_model(measure)
        # The overall slope is put back, so the trees need only learn what it leaves.
        expected = self.confounders.predict(model)[:, 0] + slope * self.treatment(None).expected
        return observed._replace(values=observed.values - observed.sizes * expected)

    @remembered
    def _outcome_model(self, measure: Measure) -> tuple[float, Model]:
        """Return the overall slope, and a model of the outcome without it, which is less noisy."""
        observed = self.question.outcome.observed(measure, self.question.everyone)
        rates, learner = observed.values / observed.sizes, self.confounders.learner
        rough = self.confounders.predict(learner.fit(rates, self.exposure, has_trees=False))[:, 0]
        rows, (regressor, expected, *_) = self.question.rows, self.treatment(None)
        weights = (self.exposure * regressor)[rows]
        slope = float(weights @ (rates - rough)[rows] / (weights @ regressor[rows] or 1))
        return slope, learner.fit(rates - slope * (regressor + expected), self.exposure)

    @cached_property
    def _column_model(self) -> tuple[float, Model | None]:
        """The column's centre, and a model of the rest of it unless it was drawn at random."""
        values = self.input.column[self.question.rows]
        if self.input.is_randomized:
            return float(values.mean()), None
        centre = float(np.median(values))
        return centre, self.confounders.learner.fit(self.input.column - centre, self.exposure)

    def added_variable(self, measure: Measure) -> tuple[Floats, Scores]:
        """Return an added-variable plot's points: both residuals, about their columns' means."""
        known, outcome = self.target.known, self.question.outcome
        across = self.treatment(None).residuals + self.input.column[known].mean()
        if own := outcome.held_equal():
            return across, own
        observed, own = outcome.observed(measure, self.question.everyone), self.residuals(measure)
        centre = observed._replace(weights=self.target.weights).ratio(known)
        return across, own._replace(values=own.values + centre * own.sizes)


class SlopePolicy(TreatedPolicy):
    @property
    def objectives(self) -> dict[ObjectiveName, str]:
        return {"distribution": "the slope"}


class SlopePresentation(TreatedPresentation):
    key = "slope"
    contrast: Slope

    def subject(self, effect: Effect) -> str:
        return f"the slope of {effect.measure.noun(self.target)} on {self.contrast.input.name}"

    @property
    def chart(self) -> Chart:
        return "trend"

    def covariates(self) -> list[Floats]:
        first = self.question.columns[0]
        across, scores = cast(Slope, first.contrast).added_variable(first.outcome.levels(Goal())[0])
        return [across, scores.values - scores.ratio(self.target.known) * scores.sizes]

    def panel_name(self, effect: Effect) -> str:
        return effect.measure.noun(self.target)

    def trend(self, measure: Measure) -> tuple[Floats, Scores]:
        return self.contrast.added_variable(measure)


SLOPE = Option(Slope, SlopePolicy, SlopePresentation, read=read_slope, unnamed="slope")
