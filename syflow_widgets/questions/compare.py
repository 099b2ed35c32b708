"""`compare=`: where is the gap between two arms unlike their gap elsewhere?

A row's score is doubly robust (AIPW). It rests on a model of the target in each arm and on one of
the arm, and its mean is the adjusted gap if either of them is right.
"""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from syflow_widgets.arrays import Bools, Floats, Ints
from syflow_widgets.questions.estimators import Sides, remembered
from syflow_widgets.questions.levels import coded_like, levels_of, named_control, plain_control
from syflow_widgets.questions.measures import SPREAD_COST, Measure, MeasuredRows
from syflow_widgets.questions.parts import Option
from syflow_widgets.questions.terms import Effect, Figure, Goal, ObjectiveName, Treatment
from syflow_widgets.questions.treatment import Treated, TreatedPolicy, TreatedPresentation
from syflow_widgets.stats.estimates import Scores
from syflow_widgets.stats.learner import Model
from syflow_widgets.table import Input, Target
from syflow_widgets.table.features import Encoder
from syflow_widgets.table.formatting import level_name
from syflow_widgets.table.inputs import Passed
from syflow_widgets.table.notes import listed

FEWEST_ARM_ROWS, MOST_ARMS = 5, 12
# A row has no counterpart if its chance of an arm is below this share of that arm's usual one.
LEAST_OVERLAP = 0.05
CALIBRATION_ROWS, MOST_CALIBRATION_BINS = 50, 60
SPREAD_HANDICAP = 1.25
FARTHEST = 8.0  # A distance from the expected value is capped at this many median distances.


@dataclass(frozen=True, kw_only=True)
class Scatter(Measure):
    """The mean distance from what is expected of a row in its own arm, as in Levene's test."""

    def values(self, sides: MeasuredRows) -> Floats:
        distances, usual = sides.distances
        return distances.clip(max=FARTHEST * usual)

    def cost(self, target: Target) -> float:
        return SPREAD_COST

    def name(self, target: Target) -> str:
        return "spread"

    def noun(self, target: Target) -> str:
        return f"the spread of {target.name}"


def read_arms(passed: Passed, target: Target) -> tuple[Target, Input]:
    column = passed.column
    levels = levels_of(passed, "an arm")
    if like := passed.like:
        return target, coded_like(like, column, levels, "compare= had the arms")
    if not 2 <= len(levels) <= MOST_ARMS:
        found = f"{len(levels):,}: {listed(levels)}" if levels else "none"
        raise ValueError(
            f"compare= needs from 2 to {MOST_ARMS} arms, but {column.name!r} has {found}."
            + " For the effect of a number, use slope=." * (len(levels) > MOST_ARMS)
        )
    encoder = Encoder(str(column.name), levels)
    codes = encoder(column)
    sizes = (codes[target.known, None] == np.arange(len(levels))).sum(axis=0)
    if sizes.min() < FEWEST_ARM_ROWS:
        raise ValueError(
            f"compare= needs {FEWEST_ARM_ROWS} rows with a target in each arm, but "
            f"{levels[sizes.argmin()]!r} has {sizes.min()}."
        )
    control = plain_control(levels, getattr(column.dtype, "ordered", False))
    control = control if passed.control is None else named_control(passed, levels)
    own = Input((encoder,), codes[:, None], True, control, is_randomized=passed.is_randomized)
    return target, own


class Compare(Treated):
    @property
    def levels(self) -> tuple[Hashable, ...]:
        return self.input.levels

    @property
    def control(self) -> int:
        return self.input.reference or 0

    @property
    def arms(self) -> list[int | None]:
        return [arm for arm in range(len(self.levels)) if arm != self.control]

    @cached_property
    def codes(self) -> Ints:
        return np.nan_to_num(self.input.column).astype(np.intp)

    def shapes(self) -> list[Measure]:
        return [Scatter(handicap=SPREAD_HANDICAP)] if self.question.outcome.has_shape else []

    def scores(self, sides: Sides, effect: Effect) -> Scores:
        control, own = self.arm_scores(sides, effect)
        arm = effect.arm or 0
        variances = own.sizes * self.inverse_chances(arm) ** 2
        return Scores(own.values - control.values, own.sizes, variances, self._arm_rows(arm))

    def arm_scores(self, sides: Sides, effect: Effect) -> list[Scores]:
        observed, arm = self.question.outcome.observed(effect.measure, sides), effect.arm or 0
        expected, sizes = self._expected(effect.measure), observed.sizes * self.compared(arm)
        surprises = observed.values - observed.sizes * expected[np.arange(len(sizes)), self.codes]
        surprises = surprises * self.inverse_chances(arm)
        return [
            Scores(sizes * expected[:, code] + (self.codes == code) * surprises, sizes)
            for code in (self.control, arm)
        ]

    def treatment(self, arm: int | None) -> Treatment:
        chances, doses = self._chances, 1.0 * (self.codes == arm)
        expected = chances[:, arm or 0] / (chances[:, arm or 0] + chances[:, self.control])
        rows = self._arm_rows(arm or 0)
        assigned = np.isin(self.codes, [self.control, arm or 0]) & self.target.known
        return Treatment(doses - expected, expected, assigned, rows[0] | rows[1], rows, doses, 1.0)

    @cached_property
    def distances(self) -> tuple[Floats, float]:
        """Each row's distance from its expected value, and the usual one of the searched rows."""
        expected = self._expected(Measure())[np.arange(len(self.codes)), self.codes]
        distances = abs(self.target.values - expected)
        if self.trained is not self:
            return distances, self.trained.distances[1]
        own = distances[self.question.rows]
        return distances, float(max(np.median(own), own.mean() / 2))

    def _arm_rows(self, arm: int) -> tuple[Bools, Bools]:
        compared = self.compared(arm)
        return compared & (self.codes == self.control), compared & (self.codes == arm)

    def inverse_chances(self, arm: int) -> Floats:
        """Return each compared row's inverse propensity for its own arm. Other rows have 0."""
        own = self._chances[np.arange(len(self.codes)), self.codes]
        return np.asarray(np.any(self._arm_rows(arm), axis=0) / own)

    @remembered
    def compared(self, arm: int) -> Bools:
        """Return the mask of the rows that could have been in this arm or in the control."""
        pair, usual = [self.control, arm], self.shared.trained._shares
        could_be_either = (self._chances[:, pair] >= LEAST_OVERLAP * usual[pair]).all(axis=1)
        return np.asarray(could_be_either & self.target.known)

    @remembered
    def _expected(self, measure: Measure) -> Floats:
        """Return the measure that each row would have in each arm: [rows, arms]."""
        return self.confounders.predict(self.trained._outcome_model(measure))

    @remembered
    def _outcome_model(self, measure: Measure) -> Model:
        observed = self.question.outcome.observed(measure, self.question.everyone)
        rates, learner = observed.values / observed.sizes, self.confounders.learner
        return learner.fit(rates, self.exposure, self.codes, has_trees=measure.handicap == 1)

    @cached_property
    def _shares(self) -> Floats:
        rows = self.question.rows
        totals = np.bincount(self.codes[rows], self.exposure[rows], len(self.levels))
        return np.asarray((totals / totals.sum()).clip(1e-6))

    @cached_property
    def _chances(self) -> Floats:
        """The propensity scores: [rows, arms]."""
        if self.shared is not self:
            return self.shared._chances
        if self.input.is_randomized:
            return np.tile(self.trained._shares, (len(self.codes), 1))
        fits = self.trained._arm_models
        chances = np.column_stack(
            [np.interp(self.confounders.predict(x)[:, 0], *curve) for x, curve in fits]
        )
        chances = chances if len(fits) > 1 else np.column_stack([1 - chances, chances])
        return np.asarray((chances / chances.sum(axis=1, keepdims=True)).clip(1e-6))

    @cached_property
    def _arm_models(self) -> list[tuple[Model, tuple[Floats, Floats]]]:
        """A propensity model and its calibration curve for each arm, or for the second of two."""
        fits, rows = [], self.question.rows
        for arm in range(len(self.levels)) if len(self.levels) > 2 else [1]:
            flags = 1.0 * (self.codes == arm)
            model = self.confounders.learner.fit(flags, self.exposure)
            predicted = self.confounders.predict(model)[rows, 0]
            fits.append((model, _calibration(predicted, flags[rows], self.exposure[rows])))
        return fits


class ComparePolicy(TreatedPolicy):
    contrast: Compare

    @property
    def objectives(self) -> dict[ObjectiveName, str]:
        if not self.question.outcome.has_shape:
            return {"distribution": "the gap"}
        return {"mean": "the gap in the mean", "distribution": "the gap in the mean or the spread"}

    def refusal(self, goal: Goal) -> str | None:
        if not goal.sign or self.contrast.input.reference is not None:
            return None
        return (
            f"direction={goal.direction!r} needs to know which arm the others are set against: "
            f"{self.contrast.input.name!r} has {listed(self.contrast.levels)}. Name it, as in "
            f"control={self.contrast.levels[0]!r}."
        )


class ComparePresentation(TreatedPresentation):
    key = "gap"
    contrast: Compare

    @property
    def notes(self) -> list[str]:
        known = self.target.known
        compared = np.any([self.contrast.compared(arm or 0) for arm in self.contrast.arms], axis=0)
        unmatched = np.count_nonzero(known & ~compared)
        note = (
            f"{unmatched:,} of {known.sum():,} rows are not compared, since rows like them are "
            f"nearly all in one arm of {self.contrast.input.name!r}. "
            "Sizes and raw gaps still count them."
        )
        return [note] if unmatched else []

    def subject(self, effect: Effect) -> str:
        arm, control = (
            level_name(self.contrast.levels[x or 0]) for x in (effect.arm, self.contrast.control)
        )
        noun = effect.measure.noun(self.target)
        return f"the gap in {noun} ({self.contrast.input.name}: {arm} minus {control})"

    def figures(self, sides: Sides, effect: Effect) -> list[Figure]:
        outcome, measure = self.question.outcome, effect.measure
        arms = [
            sides.rows[0] & (self.contrast.codes == code)
            for code in range(len(self.contrast.levels))
        ]
        sizes, averages = [], []
        for code, (level, rows) in enumerate(zip(self.contrast.levels, arms, strict=True)):
            name, size = self._arm_name(code), int(rows.sum())
            is_shown, own = (
                code in (self.contrast.control, effect.arm),
                self.outcome.average(sides, measure, rows),
            )
            titles = (f"Rows with {name}", f"{own.title}, {name}") if is_shown else (None, None)
            sizes.append(Figure(f"size[{level}]", size, titles[0], f"{size:,}"))
            averages.append(own._replace(key=f"{own.key}[{level}]", title=titles[1]))
        raw = outcome.raw_difference(
            sides, measure, arms[effect.arm or 0], arms[self.contrast.control]
        )
        raw_gap = Figure("raw_gap", raw, "Gap, raw", measure.signed(self.target, raw))
        gap = self.average(sides, effect)._replace(title="Gap, adjusted")
        return [*sizes, *averages, raw_gap, gap]

    def details(self, sides: Sides, effect: Effect) -> list[Figure]:
        return [
            Figure("arm", self.contrast.levels[effect.arm or 0]),
            *super().details(sides, effect),
        ]

    def covariates(self) -> list[Floats]:
        return [self.contrast.input.column]

    def panel_name(self, effect: Effect) -> str:
        names = [self.target.name] * (effect.column is not None)
        return ", ".join(names + [self._arm_name(effect.arm or 0)] * (len(self.contrast.arms) > 1))

    def layers(self, arm: int | None) -> dict[str, Floats]:
        """Return weights by which each arm stands for all the compared rows, as in the gap."""
        inverse = self.contrast.inverse_chances(arm or 0)
        return {
            self._arm_name(x): inverse * (self.contrast.codes == x)
            for x in (self.contrast.control, arm or 0)
        }

    def _arm_name(self, arm: int) -> str:
        """Return an arm's name with its column's, without which "yes" or "1" would say nothing."""
        return f"{self.contrast.input.name} = {level_name(self.contrast.levels[arm])}"


COMPARE = Option(Compare, ComparePolicy, ComparePresentation, read=read_arms, unnamed="arm")


def _calibration(predicted: Floats, flags: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Return an isotonic curve from predictions to chances. Bins keep its ends from 0 and 1."""
    from scipy.optimize import isotonic_regression  # Slow to import.

    weights = weights / weights.mean()
    share = float(np.mean(weights * flags))
    count = int(2 * len(flags) * min(share, 1 - share) / CALIBRATION_ROWS)
    count = min(max(count, 2), MOST_CALIBRATION_BINS)
    cuts = np.quantile(predicted, np.arange(1, count) / count)
    bins = pd.factorize(cuts.searchsorted(predicted), sort=True)[0]
    sizes = np.bincount(bins, weights)
    rates = (np.bincount(bins, weights * flags) + share / 2) / (sizes + 0.5)
    middles = np.bincount(bins, weights * predicted) / sizes
    return middles, isotonic_regression(rates, weights=sizes).x
