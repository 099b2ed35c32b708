"""`given=`: a subgroup is set against other rows that are alike in the given columns.

Each estimate is a coefficient in a regression on those columns, fitted to the rows in question.
Spread and shape are those of each row's place in the distribution that a conditional flow expects.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from syflow_widgets.arrays import Floats, Ints
from syflow_widgets.questions.column import SECOND_CHOICE
from syflow_widgets.questions.estimators import (
    Adjustment,
    Sides,
)
from syflow_widgets.questions.measures import Measure, MeasuredRows, Share, Spread, Unitless
from syflow_widgets.questions.parts import Option
from syflow_widgets.questions.terms import (
    Goal,
)
from syflow_widgets.questions.treatment import Predictors
from syflow_widgets.stats.clusters import intraclass_correlation
from syflow_widgets.stats.estimates import Scores
from syflow_widgets.stats.learner import Model
from syflow_widgets.stats.regression import (
    Design,
    Dummies,
    Spline,
    Term,
    design_of,
    unexplained_share,
)
from syflow_widgets.table import Input, Target
from syflow_widgets.table.features import Encoder, read_feature
from syflow_widgets.table.inputs import Passed

MOST_KNOTS, CASES_PER_KNOT = 40, 8
PAIR_KNOTS, PAIR_LEVELS, CASES_PER_PAIR_TERM = 4, 8, 40
INTERACTING_LEVELS = 3  # Trees look for interactions in this many of the outcome's levels.
# Numbers act as codes if each has this many rows, which share this much of a spline's misfit.
ROWS_PER_CODE, SHARED_MISFIT = 4, 0.03
# A rule stands in for the given columns if they leave less than this share of its variance.
STAND_IN, TREE_LEAVES, TREE_ROWS = 0.04, 12, 6_000
FLOW_ROWS, FLOW_LEVELS = 100_000, 40
REMEMBERED_DESIGNS = 6


@dataclass(frozen=True, kw_only=True)
class StandardSpread(Unitless, Spread):
    def source(self, sides: MeasuredRows) -> Floats:
        return sides.normal_scores

    def name(self, target: Target) -> str:
        return "relative spread"


@dataclass(frozen=True, kw_only=True)
class StandardShare(Share):
    """A share whose limits are percentiles of the distribution that is expected of each row."""

    def source(self, sides: MeasuredRows) -> Floats:
        return sides.normal_scores

    def limit(self, target: Target, value: float) -> str:
        percentile = 50 * math.erfc(-value / math.sqrt(2))
        return f"percentile {percentile:.{1 if abs(percentile - 50) > 48 else 0}f}"

    def limit_unit(self, target: Target) -> str:
        return " of like rows"


def read_given(passed: Passed, target: Target) -> tuple[Target, Input]:
    columns = passed.columns
    encoders = passed.like.encoders if passed.like else [_encoder(x, passed) for x in columns]
    if len(encoders) != len(columns):
        raise ValueError(f"given= had {len(encoders)} columns, but now has {len(columns)}.")
    values = [encode(column) for encode, column in zip(encoders, columns, strict=True)]
    return target, Input(tuple(encoders), np.column_stack(values))


class Given(Adjustment):
    @property
    def names(self) -> list[str]:
        return self.input.names

    def design(self, sides: Sides) -> Design:
        """Return the design matrix. The last few are cached, since the same rows come up often."""
        key = hash(np.packbits(sides.population).tobytes()), sides.clusters is None
        known = vars(self.shared).get("_designs", {})
        design = known[key] if key in known else self.shared._design(sides)
        others = [each for each in known.items() if each[0] != key]
        vars(self.shared)["_designs"] = dict([*others[1 - REMEMBERED_DESIGNS :], (key, design)])
        return design

    def _design(self, sides: Sides) -> Design:
        rows, are_codes = sides.population, self.trained._are_codes
        # A model of events can afford only as many coefficients as there are events to fit them.
        cases = min(rows.sum(), 4 * self.question.columns[0].outcome.event_count(rows))
        terms, coarse = [], []
        for column, is_code in zip(self.input.values[rows].T, are_codes, strict=True):
            if is_code:
                terms.append(Dummies.of(column)(column))
                coarse.append(Dummies.of(column, most=PAIR_LEVELS)(column))
                continue
            own = cases
            if sides.clusters is not None:  # A value that a whole group shares is one case.
                pairs = pd.factorize(column)[0] * len(rows) + sides.clusters[rows]
                own = min(cases, len(pd.unique(pairs)))
            knots = min(own**0.4, own / CASES_PER_KNOT / are_codes.count(False), MOST_KNOTS)
            terms.append(Spline.of(column, max(int(knots), 2))(column))
            coarse.append(Spline.of(column, PAIR_KNOTS)(column))
        terms += [Term.of(each[rows]) for each in self._interactions]
        room = cases / CASES_PER_PAIR_TERM if self._interactions else 0
        for first, second in combinations(coarse, 2):
            if (room := room - (first.width - 2) * (second.width - 2)) >= 0:
                terms.append(first.times(second))
        return design_of(terms)

    def stands_in(self, sides: Sides) -> bool:
        inside = 1.0 * sides.inside
        share = unexplained_share(inside, sides.design)
        if share < STAND_IN or share > 0.7 or len(inside) < 2 * TREE_LEAVES:
            return bool(share < STAND_IN)
        from sklearn.tree import DecisionTreeClassifier  # Slow to import.

        # A spline blurs a step, which a tree does not.
        step = len(inside) // TREE_ROWS + 1
        values = self.input.values[sides.population][::step]
        ranks = pd.DataFrame(values).rank(na_option="top").to_numpy()
        tree = DecisionTreeClassifier(max_leaf_nodes=TREE_LEAVES, random_state=0)
        inside = inside[::step]
        missed = tree.fit(ranks[::2], inside[::2]).predict(ranks[1::2]) != inside[1::2]
        return bool(missed.mean() < STAND_IN * inside.var() and inside.sum() >= 2 * TREE_LEAVES)

    def predictions(self) -> list[Floats]:
        return [self._predictors.predict(self.trained._level_models[0])[:, 0]]

    def shapes(self) -> list[Measure]:
        has_shape = self.question.outcome.has_shape
        return [StandardSpread(size=1, handicap=SECOND_CHOICE)] if has_shape else []

    def standard_form(self, measure: Measure) -> Measure:
        return (StandardSpread if isinstance(measure, Spread) else StandardShare)(**vars(measure))

    def prepare(self, check: Callable[[], None]) -> None:
        if self.shapes() and "_flow" not in vars(self):
            vars(self)["_flow"] = self._fit_flow(check)

    def standardised(self) -> Floats:
        return self._scores

    @cached_property
    def _predictors(self) -> Predictors:
        return Predictors(self.question, self.input.encoders, self.input.values)

    @cached_property
    def _level_models(self) -> list[Model]:
        question, models = self.question, []
        effects = question.effects(Goal("mean"))[:: len(question.contrast.arms)]
        for effect in effects[:INTERACTING_LEVELS]:
            sides = question.everyone.of_column(effect.column)
            scores = sides.question.outcome.observed(effect.measure, sides)
            weights = scores._replace(weights=self.target.weights).weighted(scores.sizes)
            models.append(self._predictors.learner.fit(scores.values / scores.sizes, weights))
        return models

    @cached_property
    def _interactions(self) -> list[Floats]:
        """What trees found that an additive model misses, as one function of the given columns."""
        inputs = self._predictors.inputs._replace(folds=np.full(len(self.input.values), -1))
        found = (
            model.by_trees(inputs)[:, 0] for model in self.trained._level_models if model.trees
        )
        return [each / (each.std() or 1) if len(each) else each for each in found]

    @cached_property
    def _are_codes(self) -> list[bool]:
        """Whether each column has levels, or numbers that act as levels."""
        rows, first = self.question.rows[:FLOW_ROWS], self.question.columns[0]
        scores = first.outcome.first_scores.take(rows)
        return [
            encoder.levels is not None or _is_jagged(values, scores)
            for encoder, values in zip(self.input.encoders, self.input.values[rows].T, strict=True)
        ]

    @cached_property
    def _flow(self) -> "_Flow":
        return self._fit_flow(lambda: None)

    def _fit_flow(self, check: Callable[[], None]) -> "_Flow":
        from syflow_widgets.flows.conditional import ConditionalFlow  # Loads torch.

        rows, target = self.question.rows[:FLOW_ROWS], self.target
        ordered = np.sort(target.values[rows])
        scores = _normal_scores(ordered, target.values)
        encoders = [
            Encoder(each.name, () if is_code else None)
            for each, is_code in zip(self.input.encoders, self._are_codes, strict=True)
        ]
        weights = np.ones(len(scores)) if target.weights is None else target.weights
        learner = Predictors(self.question, encoders, self.input.values).learner
        columns = [
            Dummies.of(x, most=FLOW_LEVELS) if is_code else np.sort(x[~np.isnan(x)])
            for x, is_code in zip(self.input.values[rows].T, self._are_codes, strict=True)
        ]
        flow = _Flow(ordered, learner.fit(scores, weights, has_trees=False), columns)
        training = self._flow_inputs(flow)[rows], scores[rows], target.weights_of(rows)
        return flow._replace(network=ConditionalFlow(training, check))

    def _flow_inputs(self, flow: "_Flow") -> Floats:
        """Return the flow's inputs: an additive fit for any number of levels, then the columns."""
        from scipy.special import ndtri  # Slow to import.

        inputs = [flow.location.predict(self._predictors.inputs)]
        for column, values in zip(flow.columns, self.input.values.T, strict=True):
            if isinstance(column, Dummies):
                inputs.append(column(values).places == np.arange(len(column.kept)))
                continue
            below, up_to = _places_among(column, values)
            ranks = np.where(np.isnan(values), 0.5, (below + up_to + 1) / (2 * len(column) + 2))
            inputs.append(
                np.column_stack([(ranks - 0.5) * 12**0.5, ndtri(ranks), 2 * np.isnan(values)])
            )
        return np.hstack(inputs, dtype=np.float32)

    @cached_property
    def _scores(self) -> Floats:
        flow = self.trained._flow
        normal = _normal_scores(flow.ordered, self.target.values)
        return np.asarray(flow.network.scores(self._flow_inputs(flow), normal))


GIVEN = Option(Given, read=read_given, unnamed="given values", allows_missing=True)


class _Flow(NamedTuple):
    """The conditional flow, with what turns a row into its inputs.

    Attributes:
        ordered: The searched rows' targets.
        columns: For each given column, its commonest levels or its values in order.
    """

    ordered: Floats
    location: Model
    columns: list[Dummies | Floats]
    network: Any = None


def _is_jagged(values: Floats, scores: Scores) -> bool:
    """Whether a number, such as a shop's, has an effect that no spline would follow."""
    codes, distinct = pd.factorize(values, use_na_sentinel=False)
    if len(distinct) > len(values) / ROWS_PER_CODE:
        return False
    design = design_of([Spline.of(values, int(len(values) ** 0.3))(values)])
    misfit: Floats = scores.values - scores.expected(design)
    if len(np.unique(scores.values)) > 12:  # Ranks tame long tails, but would split up a class.
        misfit = pd.Series(misfit).rank().to_numpy(float)
    shared = intraclass_correlation(misfit, codes)
    return len(distinct) <= PAIR_LEVELS or shared > SHARED_MISFIT + len(values) ** -0.5


def _places_among(ordered: Floats, values: Floats) -> Ints:
    """Return how many of the `ordered` are below each value, and how many are up to it."""
    order, places = values.argsort(), np.empty((2, len(values)), dtype=np.intp)
    rising = values[order]  # Searches in order stay in the cache.
    places[:, order] = [ordered.searchsorted(rising, side) for side in ("left", "right")]
    return places


def _normal_scores(ordered: Floats, values: Floats) -> Floats:
    """Return normal scores, with ties spread at random over their run of ranks (dequantisation)."""
    from scipy.special import ndtri  # Slow to import.

    below, up_to = _places_among(ordered, values)
    # A stream of its own, so that it has nothing to do with data drawn from a small seed.
    spread = np.random.default_rng([len(values), 5, 0, 5]).random(len(values)).clip(1e-3, 1 - 1e-3)
    return np.asarray(ndtri((below + spread * (up_to - below + 1)) / (len(ordered) + 1)))


def _encoder(column: pd.Series, passed: Passed) -> Encoder:
    name = str(column.name)
    reading = read_feature(
        name, column, named=True, as_levels=name in passed.categorical, kept=False
    )
    if reading.feature is None:
        assert reading.remark is not None
        raise ValueError(f"given= cannot use {name!r}. {reading.remark.about(name)}")
    return Encoder.of(reading.feature)
