"""The outcome that needs no option: one column of numbers, or of classes."""

import math
from functools import cached_property
from typing import cast

import numpy as np

from syflow_widgets.arrays import Bools, Floats, Ints, taken
from syflow_widgets.questions.baselines import divergence_of, expected_weights, lift_and_coverage
from syflow_widgets.questions.estimators import (
    Outcome,
    Sides,
)
from syflow_widgets.questions.measures import (
    CappedMean,
    Classes,
    GeometricMean,
    Measure,
    Rank,
    Share,
    Spread,
)
from syflow_widgets.questions.models import FlowModel, TargetModel
from syflow_widgets.questions.parts import Part
from syflow_widgets.questions.policies import OutcomePolicy
from syflow_widgets.questions.presentations import OutcomePresentation
from syflow_widgets.questions.terms import (
    Effect,
    Figure,
    Goal,
    ObjectiveName,
)
from syflow_widgets.stats.estimates import Scores
from syflow_widgets.stats.regression import Controls
from syflow_widgets.stats.shapes import plainest_shapes
from syflow_widgets.stats.target_bins import TargetBins, equal_cuts
from syflow_widgets.stats.weighted import (
    deviation,
    equal_sample,
    mean,
    median,
    winsorizing_limits,
)
from syflow_widgets.table import Target
from syflow_widgets.table.formatting import number, percent, value_formatter

MOST_CLASSES, CLASSES_TOGETHER = 8, 3
SECOND_CHOICE = 1.25  # The handicap of a measure that is harder to read than the first.
SKEWED = 0.42  # Amounts are skewed if no more than this share of them lies above their mean.
OUTLYING = 2.0  # Extremes are outliers if they make the standard deviation this many times larger.


class Column(Outcome):
    @cached_property
    def has_shape(self) -> bool:
        values = self.question.trained.searched_values
        is_between = (values > values.min()) & (values < values.max())
        return not self.target.classes and bool(is_between.any())

    def levels(self, goal: Goal) -> list[Measure]:
        target = self.trained.target  # Fresh rows may hold other classes.
        if goal.positive is not None and (goal.sign or len(target.classes) <= 2):
            return [Classes(codes=(target.code_of(goal.positive),))]
        if target.is_zero_or_one or len(target.classes) in (1, 2):
            return [Classes(codes=(max(len(target.classes) - 1, 0) if target.classes else 1,))]
        if not target.classes:
            return [Measure()]
        counts = np.bincount(self.question.trained.searched_values)
        count = min(MOST_CLASSES, np.count_nonzero(counts))
        commonest = np.argsort(-counts, kind="stable")[:count]
        classes: list[Measure] = [Classes(codes=(code,)) for code in commonest.tolist()]
        return [Rank(), *classes[: 0 if goal.sign else None]] if target.has_class_order else classes

    def rates(self, rows: Bools, weights: Floats | None = None) -> Floats:
        """Return the share of each class in some rows, under their own or the given weights."""
        weights = self.target.weights_of(rows) if weights is None else weights
        counts = np.bincount(self.target.values[rows], weights, len(self.target.classes))
        return np.asarray(counts / (counts.sum() or math.nan))

    def excess(self, sides: Sides) -> Floats:
        """Return the subgroup's share of each class, less that which is expected of it."""
        return self.rates(sides.rows[0]) - self.rates(sides.population, expected_weights(sides))

    @cached_property
    def skewed_amounts(self) -> Floats | None:
        """The searched values, if none is negative and their mean lies well above their median."""
        target = self.trained.target
        values = self.question.trained.searched_values
        if target.holds_dates or values.min() < 0 or not values.max():
            return None
        is_skewed = np.mean(values > mean(values / values.max()) * values.max()) < SKEWED
        return values if is_skewed else None

    @cached_property
    def robust_mean(self) -> Measure:
        """The mean, or a capped mean if a few outliers would decide it."""
        target = self.trained.target
        limits = winsorizing_limits(self.question.trained.searched_values)
        values = taken(target.values, target.known)
        has_outliers = deviation(values) > OUTLYING * deviation(values.clip(*limits))
        return CappedMean(limits=limits) if has_outliers else Measure()


class ColumnPolicy(OutcomePolicy):
    outcome: Column

    @property
    def objectives(self) -> dict[ObjectiveName, str]:
        any_way: dict[ObjectiveName, str] = {"distribution": "any way: level, spread or shape"}
        return any_way | {"mean": "their mean"} if len(self.target.classes) <= 2 else any_way

    def refusal(self, goal: Goal) -> str | None:
        target = self.target
        if goal.objective not in self.objectives:
            return (
                f"objective='mean' needs numbers or two classes, but {target.name!r} has "
                f"{len(target.classes)} classes. For the rate of one, pass `column == class` as "
                "the target."
            )
        if goal.positive is not None:
            target.code_of(goal.positive)
        elif goal.sign and not target.is_ordered:
            return (
                f"direction={goal.direction!r} needs to know which class is meant, as "
                f"{target.name!r} holds classes in no order. Name one, such as "
                f"positive={target.classes[-1]!r}."
            )
        return None

    def proposals(self, seen: Sides, goal: Goal) -> list[Effect]:
        measures = self.outcome.levels(goal)
        if goal.takes_any_shape and len(self.target.classes) > 2:
            measures = self._leading_classes(seen) + [x for x in measures if x == Rank()]
        elif goal.takes_any_shape and self.outcome.has_shape:
            measures = self._shapes(seen) + self._geometric_mean
        elif goal.sign and goal.objective != "mean" and self.outcome.has_shape:
            measures = measures + self._above_median
        return [Effect(measure) for measure in measures]

    def _leading_classes(self, seen: Sides) -> list[Measure]:
        """Return the class that gains most, the few with half the gains, and the main loser."""
        excess = self.outcome.excess(seen)
        order = np.argsort(-excess, kind="stable")
        enough = excess[order].clip(0).cumsum().searchsorted(excess.clip(0).sum() / 2) + 1
        sets = order[:1], order[: min(enough, CLASSES_TOGETHER)], order[-1:]
        codes = [*dict.fromkeys(tuple(each.tolist()) for each in sets)]
        return [Classes(codes=x, handicap=SECOND_CHOICE ** (x != codes[0])) for x in codes]

    def _shapes(self, seen: Sides) -> list[Measure]:
        adjustment = self.question.adjustment
        values = self.target.values if (own := adjustment.standardised()) is None else own
        samples = [
            equal_sample(taken(values, rows), self.target.weights_of(rows)) for rows in seen.rows
        ]
        (strength, kind, low, high), *others = plainest_shapes(*samples)
        is_alone = kind not in ("level", "spread")
        share = Share(kind=kind, low=low, high=high, handicap=1 if is_alone else SECOND_CHOICE)
        spread = Spread(size=float(abs(values[seen.population]).max()) or 1)
        measures = [
            *map(adjustment.standard_form, [spread, share] if kind == "spread" else [share])
        ]
        if kind == "level":
            measures = [Measure(), *measures][: 2 if strength else 1]
        fallbacks = (
            Share(kind=x.kind, low=x.low, high=x.high, handicap=SECOND_CHOICE, is_fallback=True)
            for x in others
        )
        return [*measures, *map(adjustment.standard_form, fallbacks)]

    @property
    def _geometric_mean(self) -> list[Measure]:
        if (values := self.outcome.skewed_amounts) is None or not values.min():
            return []
        return [GeometricMean(least=float(values.min()))]

    @property
    def _above_median(self) -> list[Measure]:
        if (values := self.outcome.skewed_amounts) is None:
            return []
        median = float(f"{np.median(values):.2g}")
        return [Share(kind="level", low=-np.inf, high=median, is_fallback=True)]

    def robust(self, measure: Measure) -> Measure:
        return self.outcome.robust_mean if measure == Measure() else measure

    def level_of(self, seen: Sides, goal: Goal, tested: Measure | None) -> Measure:
        target = self.outcome.trained.target
        if not target.classes:
            return Classes(codes=(1,)) if target.is_zero_or_one else Measure()
        if goal.positive is not None:
            return Classes(codes=(target.code_of(goal.positive),))
        if isinstance(tested, Classes):
            return Classes(codes=tested.codes[:1])
        if len(target.classes) <= 2:
            return self.outcome.levels(goal)[0]
        return Classes(codes=(int(np.nan_to_num(self.outcome.excess(seen)).argmax()),))

    def model(self, sides: Sides, goal: Goal, order: Ints) -> TargetModel | None:
        # Beside a rule, the flow would keep what it took of that rule's effect. A regression won't.
        if sides.mask.any() or not self._scores_by_divergence(goal):
            return None
        target = goal.sought(self.target)
        if (scores := self.question.adjustment.standardised()) is None:
            assert sides.bins is not None
            bins = sides.bins() if target is self.target else TargetBins.at(target, None)
            values, codes = (taken(x, sides.population) for x in (target.values, bins.codes))
            return FlowModel.of(values, codes, bins, goal.sign, order)
        # No flow fits exactly, and a rule could pick out its misfit.
        own = sides.of_population(Scores(scores, np.ones(len(scores))))
        kept = 1 - Controls(sides.design, own.weighted(own.sizes)).leverages
        values = own.values - own.expected(sides.design)
        values = np.where(kept > 0.1, values / np.sqrt(kept.clip(0.1)), own.values)[order]
        bins = _bins_of(values, values)
        return FlowModel.of(values, bins.codes, bins, goal.sign)

    def divergence(self, sides: Sides, goal: Goal) -> float | None:
        if not self._scores_by_divergence(goal):
            return None
        if not sides.rows[0].any() or (scores := self.question.adjustment.standardised()) is None:
            return divergence_of(sides)
        return divergence_of(sides, _bins_of(np.nan_to_num(scores), scores[sides.population]))

    def _scores_by_divergence(self, goal: Goal) -> bool:
        """Among given columns, KL would pay a rule for shunning rows whose class is certain."""
        return goal.objective == "distribution" and (
            self.question.is_plain or self.outcome.has_shape
        )


class ColumnPresentation(OutcomePresentation):
    outcome: Column

    def average(self, sides: Sides, measure: Measure, rows: Bools) -> Figure:
        target = self.target
        value = self.outcome.observed(measure, sides)._replace(weights=target.weights).ratio(rows)
        key = "rate" if target.classes else "mean"
        if not isinstance(measure, Classes):
            return Figure(key, value, "Mean", measure.text(target, value))
        return Figure(key, value, f"Share that is {measure.names(target)}", percent(value, 1))

    def figures(self, sides: Sides, measure: Measure, rows: Bools) -> list[Figure]:
        weights = self.target.weights_of(rows)
        figures = self._centres(measure, rows, weights)
        if self.target.classes:
            return figures
        spread = deviation(self.target.values[rows], weights)
        title = None if isinstance(measure, Classes) else "Standard deviation"
        return [*figures, Figure("std", spread, title, number(spread, self.target.spread))]

    def _centres(self, measure: Measure, rows: Bools, weights: Floats | None) -> list[Figure]:
        """Return the mean and the median, or each class's rate. Only the measure's has a title."""
        target, values = self.target, self.target.values[rows]
        title = f"Share that is {measure.names(target)}" if isinstance(measure, Classes) else None
        if target.classes:
            rates, codes = self.outcome.rates(rows, weights).tolist(), cast(Classes, measure).codes
            return [
                Figure(f"rate[{name}]", rate, title if (code,) == codes else None, percent(rate, 1))
                for code, (name, rate) in enumerate(zip(target.classes, rates, strict=True))
            ]
        average, middle = mean(values, weights), median(values, weights)
        text = value_formatter(target)
        if title:
            return [Figure("mean", average, title, percent(average, 1)), Figure("median", middle)]
        return [
            Figure("mean", average, "Mean", text(average)),
            Figure("median", middle, "Median", text(middle)),
        ]

    def expected(self, sides: Sides, effect: Effect) -> list[Figure]:
        has_any = not math.isnan(sides.estimate(effect).value)
        rows = sides.population & has_any
        figures = self._centres(effect.measure, rows, expected_weights(sides) if has_any else None)
        return [
            x._replace(key=f"expected_{x.key}", title=x.title and f"{x.title}, as expected")
            for x in figures
        ]

    def details(self, sides: Sides, measure: Measure) -> list[Figure]:
        target, scores = self.target, self.outcome.observed(measure, sides)
        figures = []
        if target.classes and isinstance(measure, Classes):
            figures = [Figure("class", target.classes[measure.codes[0]])]
        if target.holds_dates or (scores.values < 0).any():
            return figures
        whole = (
            f"all that are {measure.names(target)}" if isinstance(measure, Classes) else "the total"
        )
        return figures + lift_and_coverage(sides, scores, whole)


COLUMN = Part(Column, ColumnPolicy, ColumnPresentation)


def _bins_of(values: Floats, sample: Floats) -> TargetBins:
    return TargetBins.at(Target("scores", None, "numeric", values), equal_cuts(sample))
