"""What `compare=` and `slope=` share: the effect of one column, with all the others allowed for."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from syflow_widgets.arrays import Floats, Ints
from syflow_widgets.questions.estimators import (
    Contrast,
    Question,
    Sides,
)
from syflow_widgets.questions.measures import Measure
from syflow_widgets.questions.overall import Overall, overall_effects
from syflow_widgets.questions.policies import ShiftPolicy
from syflow_widgets.questions.presentations import ContrastPresentation
from syflow_widgets.questions.terms import (
    Effect,
    Figure,
    Finding,
    Goal,
    Quote,
)
from syflow_widgets.rules import find_column
from syflow_widgets.stats.estimates import Estimate
from syflow_widgets.stats.learner import BATCH_ROWS, Inputs, Learner, Model
from syflow_widgets.stats.regression import Design
from syflow_widgets.table.diagnostics import explained_shares
from syflow_widgets.table.features import Encoder
from syflow_widgets.table.formatting import all_of
from syflow_widgets.table.terms import TermFeature, telling_terms
from syflow_widgets.table.treatments import assigned_units, imbalance

# Above this many features, adjust only for those most associated with the target or the treatment,
# half of them for each.
MOST_CONFOUNDERS, RANKING_ROWS = 50, 5_000
# Beyond this many standard errors, a rule's rows are no random draw from a trial's.
IMBALANCED = 4.0
MOST_NAMED = 8


class Predictors:
    """Columns to predict from, on one table's rows."""

    def __init__(self, question: "Question", encoders: Sequence[Encoder], values: Floats) -> None:
        self.encoders, self._rows = encoders, question.rows
        self.inputs = Inputs(values, question.folds)
        self._design: Design | None = None

    @cached_property
    def learner(self) -> Learner:
        return Learner(self.inputs, [each.levels is not None for each in self.encoders], self._rows)

    def predict(self, model: Model) -> Floats:
        """Return predictions [rows, arms]. All the models of one learner share one design."""
        if self._design is None and len(self.inputs.folds) <= BATCH_ROWS:
            self._design = model.basis.design(self.inputs.values)
        return model.predict(self.inputs, self._design)


class Treated(Contrast):
    """Sets a treatment's effect in a subgroup against its effect in the rest."""

    @cached_property
    def confounders(self) -> Predictors:
        """The given columns and the features. Fresh rows may lack one that no rule uses."""
        if self.shared is not self:
            return self.shared.confounders
        frame, given = self.question.frame, self.target.inputs.get("given")
        encoders, names = self.trained._features, set(map(str, frame.columns))
        columns = [
            encode(find_column(frame, encode.name))
            if encode.name in names
            else np.full(len(frame), np.nan)
            for encode in encoders
        ]
        if given:
            encoders, columns = [*given.encoders, *encoders], [*given.values.T, *columns]
        return Predictors(self.question, encoders, np.column_stack(columns))

    @cached_property
    def _features(self) -> list[Encoder]:
        question, rows = self.question, self.question.rows[:RANKING_ROWS]
        named = {*question.adjustment.names, self.input.name}
        features = [each for each in question.table.confounders if str(each.name) not in named]
        features += self._telling_terms(named)
        if len(features) > MOST_CONFOUNDERS:
            scores = question.columns[0].outcome.first_scores
            has_arms = self.input.encoders[0].levels is not None
            shares = (
                explained_shares(features, (scores.values / scores.sizes)[rows], rows, False),
                explained_shares(features, self.input.column[rows], rows, has_arms),
            )
            best = np.argsort(-np.array(shares), kind="stable")[:, : MOST_CONFOUNDERS // 2]
            features = [features[j] for j in np.unique(best)]
        return [*map(Encoder.of, features)] or [Encoder("")]

    def _telling_terms(self, named: set[str]) -> list[TermFeature]:
        """Return the words and tags that go most with the treatment, and with the target."""
        question, rows = self.question, self.question.rows
        terms = [x for x in question.table.known_terms if str(x.name.column) not in named]
        if not terms:
            return []
        own = question.columns[0].outcome.first_scores
        scores = self.input.as_scores[rows], (own.values / own.sizes)[rows, None]
        return [*dict.fromkeys(x for each in scores for x in telling_terms(terms, rows, each))]

    @cached_property
    def exposure(self) -> Floats:
        """What each row counts for in a fit."""
        weights = self.target.weights
        return self.question.outcome.exposure * (1 if weights is None else weights)

    def adjusted_columns(self) -> list[tuple[Encoder, Floats]]:
        columns = zip(self.confounders.encoders, self.confounders.inputs.values.T, strict=True)
        return [(encoder, values) for encoder, values in columns if encoder.name]

    def refusal(self, sides: Sides) -> str:
        if not self.input.is_randomized:
            return ""
        inside, units = 1.0 * sides.inside[:, None], self._assigned_units
        if abs(imbalance(inside, self.input, sides.population, units)).max() < IMBALANCED:
            return ""
        return f"its values of {self.input.name} are further from the table’s than chance allows"

    @cached_property
    def _assigned_units(self) -> Ints | None:
        return assigned_units(self.input, self.target.known, self.question.everyone.clusters)

    def shapes(self) -> list[Measure]:
        return []


class TreatedPolicy(ShiftPolicy):
    contrast: Treated

    def prepare(self, goal: Goal, check: Callable[[], None]) -> None:
        _ = self.contrast.confounders


class TreatedPresentation(ContrastPresentation, ABC):
    """Shows a treatment's effect in a subgroup beside its effect in the rest.

    Attributes:
        key: What that effect is called.
    """

    key: ClassVar[str]

    @abstractmethod
    def subject(self, effect: Effect) -> str:
        """Return the effect in words."""

    def headline(self, columns: Sequence[Self], positive: Hashable) -> str:
        # Only a column's first level is told.
        firsts: dict[tuple[int | None, int | None], Overall] = {}
        for each in overall_effects(self.question, positive):
            firsts.setdefault((each.effect.arm, each.effect.column), each)
        clauses = [columns[each.effect.column or 0].overall(each) for each in firsts.values()]
        movers = [*dict.fromkeys(name for each in firsts.values() for name in each.movers)]
        names, remark = self.contrast.adjusted_for, ""
        if self.contrast.input.is_randomized:
            remark = f" That is the plain {self.key}, since the assignment was random."
        elif movers:
            remark = (
                f" The difference comes from {all_of(movers, MOST_NAMED)}. Hold a column equal "
                f"only if {self.contrast.input.name} cannot have affected it."
            )
        elif names:
            remark = f" That is adjusted for {all_of(names, MOST_NAMED)}."
        return f"Overall, {'; '.join(clauses)}.{remark}"

    def overall(self, overall: Overall) -> str:
        """Return the effect in all rows, as a clause."""
        outcome, measure = self.outcome, overall.effect.measure
        adjusted, plain = (
            f"{outcome.describe_effects(measure, x.value)} "
            f"(95%: {outcome.describe_interval(measure, x)})"
            for x in (overall.estimate, overall.plain)
        )
        if math.isnan(overall.estimate.value):
            adjusted = f"{plain} as it stands, but no rows that are alike can be compared"
        elif overall.is_disputed:
            adjusted = f"{plain} as it stands, but {adjusted} with the features held equal"
        return f"{self.subject(overall.effect)} is {adjusted}"

    def keys(self, effect: Effect) -> dict[str, Hashable]:
        keys, own = super().keys(effect), self.contrast.input
        return keys | ({"arm": own.levels[effect.arm or 0]} if own.levels else {"slope": own.name})

    def finding(self, sides: Sides, effect: Effect, estimate: Estimate, sign: int) -> Finding:
        outcome = self.outcome
        figures = outcome.describe_effects(effect.measure, estimate.own, estimate.baseline)
        if effect.measure.scale == "hazard":  # A higher effect is a lower ratio.
            words = ("", "more to longer survival", "more to shorter survival")[sign]
            return Finding(self.subject(effect), "leans", words, figures)
        return Finding(self.subject(effect), "is", ("", "higher", "lower")[sign], figures)

    def label(self, effect: Effect) -> str:
        return super().label(effect) if effect.measure.scale == "hazard" else self.key

    def tested_name(self, effect: Effect) -> str:
        return self.subject(effect).removeprefix("the ")

    def average(self, sides: Sides, effect: Effect) -> Figure:
        value = self.question.outcome.in_units(sides, effect, is_within=True).value
        text = effect.measure.signed(self.target, value)
        return Figure(self.key, value, self.key.capitalize(), text)

    def leading(self, sides: Sides, effect: Effect) -> str:
        return self.key

    def figures(self, sides: Sides, effect: Effect) -> list[Figure]:
        return [self.average(sides, effect)]

    def details(self, sides: Sides, effect: Effect) -> list[Figure]:
        figures = self.outcome.details(sides, effect.measure)
        return [each for each in figures if each.key not in ("lift", "coverage")]

    def quotes(self, sides: Sides, effect: Effect) -> list[Quote]:
        outcome = self.question.outcome
        own = outcome.in_units(sides, effect, is_within=True)
        difference = outcome.in_units(sides, effect)
        others = "that of the other rows" if sides.design is None else "what is expected"
        ratios = self.outcome.ratios(sides, effect) if effect.measure.scale == "hazard" else []
        title = f"Its {self.key}" + " in mean time" * bool(ratios)
        return [
            *ratios,
            self.quote(self.key, own, title, effect),
            self.quote("difference", difference, f"Its {self.key} minus {others}", effect),
        ]

    def interval(self, effect: Effect, estimate: Estimate) -> str:
        if effect.measure.scale != "hazard":
            return super().interval(effect, estimate)
        return f"{self.outcome.describe_interval(effect.measure, estimate)} times the other ratio"
