"""The estimators of a question: what each row adds to a figure, and how two sides are compared.

A `Question` has one `Outcome`, one `Contrast` and one `Adjustment`. They know nothing of the search
or of words, which are the jobs of `policies` and `presentations`.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, wraps
from typing import Any, ClassVar, Protocol, Self, TypeVar, cast

import numpy as np
import pandas as pd

from syflow_widgets.arrays import Bools, Floats, Ints, Numbers, ones, taken
from syflow_widgets.questions.breakdown import Breakdown
from syflow_widgets.questions.measures import Measure
from syflow_widgets.questions.terms import Effect, Figure, Goal, Treatment
from syflow_widgets.stats import estimates
from syflow_widgets.stats.comparisons import Comparison
from syflow_widgets.stats.estimates import Estimate, Scores
from syflow_widgets.stats.learner import FOLDS
from syflow_widgets.stats.moments import Moments, moment_difference
from syflow_widgets.stats.regression import Design, Dummies, design_of
from syflow_widgets.stats.target_bins import TargetBins
from syflow_widgets.table import Input, Table, Target
from syflow_widgets.table.features import Encoder
from syflow_widgets.table.formatting import all_of

Answer = TypeVar("Answer")
Method = TypeVar("Method", bound=Callable[..., Any])
SHARPER = 0.85  # A second estimate must have an interval this much narrower, to be worth its test.


def remembered(method: Method) -> Method:
    """Cache a function's answers on its first argument, with which they pickle and are freed."""

    @wraps(method)
    def lookup(self: Any, *arguments: Hashable) -> Any:
        answers = vars(self).setdefault(f"_{method.__name__}_answers", {})
        if arguments not in answers:
            answers[arguments] = method(self, *arguments)
        return answers[arguments]

    return cast(Method, lookup)


class Totals(Protocol):
    """Gives the figures of all rows, where the rows at hand are a sample of those in an engine."""

    @property
    def opposite(self) -> "Totals": ...

    @property
    def parts(self) -> Floats:
        """The sums of the two sides, as `Breakdown.parts` has them."""

    def moments(self, sides: "Sides", measure: Measure) -> tuple[Moments, Moments]: ...

    def estimate(self, sides: "Sides", effect: Effect, is_ratio: bool = False) -> Estimate: ...

    def figures(self, sides: "Sides", measure: Measure, sampled: list[Figure]) -> list[Figure]: ...


@dataclass(frozen=True, eq=False)
class Sides:
    """A subgroup's rows, and the rest of those `among`. Only rows with a target count.

    Attributes:
        clusters: A number for each row, which it shares with those that it belongs with.
        bins: Gives the target's bins for this comparison.
        regions: The bins that all rules share. Those of a joint target are clusters of its points.
        steps: Each row's step in time, if the rows are a series. Its clusters are then blocks.
        known: The estimates so far, which may be shared with other `Sides` of the same rows.
        strata: A number for each row, if rows are compared only with those of the same number.
        weights: What each row counts for, in the place of the target's own weights.
        within: The rows of which those `among` are a sample, if they are one.
    """

    question: "Question"
    mask: Bools
    among: Bools
    clusters: Ints | None = None
    bins: Callable[[], TargetBins] | None = None
    known: dict[Hashable, Any] = field(default_factory=dict)
    strata: Ints | None = None
    weights: Floats | None = None
    within: Bools | None = None
    totals: Totals | None = None
    regions: TargetBins | None = None
    steps: Ints | None = None

    @property
    def target(self) -> Target:
        return self.question.target

    @property
    def normal_scores(self) -> Floats:
        scores = self.question.adjustment.standardised()
        assert scores is not None
        return scores

    @property
    def distances(self) -> tuple[Floats, float]:
        return self.question.contrast.distances

    @cached_property
    def population(self) -> Bools:
        """The mask of the rows that are compared."""
        return self.among & self.question.target.known

    @cached_property
    def rows(self) -> tuple[Bools, Bools]:
        """The masks of the subgroup's rows and of the rest's."""
        return self.mask & self.population, ~self.mask & self.population

    @cached_property
    def inside(self) -> Bools:
        """A flag for each row of the population, which says whether the subgroup holds it."""
        return taken(self.mask, self.population)

    @property
    def sampled_share(self) -> float:
        """The share of all the rows that the population is a sample of."""
        rows = self.population if self.within is None else self.within & self.question.target.known
        table = self.question.table
        fetched = table.n_rows / table.all_rows if len(self.question.rows) else 1
        return fetched * max(int(self.population.sum()), 1) / max(int(rows.sum()), 1)

    @cached_property
    def design(self) -> Design | None:
        """The design matrix of all that is adjusted for, in the population's rows."""
        given = self.question.adjustment.design(self)
        if self.strata is None:
            return given
        from scipy.sparse import hstack  # Slow to import.

        strata = 1.0 * self.strata[self.population]
        dummies = design_of([Dummies.of(strata)(strata)])
        return dummies if given is None else hstack([given, dummies], format="csr")

    @property
    def is_stand_in(self) -> bool:
        """Whether the given columns alone say which rows are inside."""
        return self.remember("stand-in", lambda: self.question.adjustment.stands_in(self))

    @property
    def refusal(self) -> str:
        """Why no number of such rows could compare the two sides. It is empty if they can be."""
        if not all(rows.any() for rows in self.rows):
            return ""
        if self.is_stand_in:
            return f"the rule only stands in for {all_of(self.question.adjustment.names)}"
        return self.remember("refusal", lambda: self.question.contrast.refusal(self))

    @property
    def opposite(self) -> "Sides":
        known, totals = self.known.setdefault("opposite", {}), self.totals and self.totals.opposite
        return replace(self, mask=~self.mask, known=known, totals=totals)

    def with_mask(self, mask: Bools) -> "Sides":
        return replace(self, mask=mask, known={}, totals=None)

    def of_column(self, column: int | None) -> "Sides":
        if column is None:
            return self
        known = self.known.setdefault(column, {})
        return replace(self, question=self.question.columns[column], known=known)

    def of_population(self, scores: Scores) -> Scores:
        """Take the population's part of the scores of all rows, with its weights and clusters."""
        weights = self.question.target.weights if self.weights is None else self.weights
        return scores._replace(weights=weights, clusters=self.clusters).take(self.population)

    def scores(self, effect: Effect) -> Scores:
        """Return what each row of the population adds to an effect."""
        own = self.of_column(effect.column)
        return own.question.outcome.scores(own, effect)

    def estimate(self, effect: Effect) -> Estimate:
        """The subgroup against the rest, adjusted for any given columns."""
        own, effect = self.of_column(effect.column), effect._replace(column=None)
        if not all(rows.any() for rows in self.rows) or self.refusal:
            return Estimate()
        return own.remember(effect, lambda: own.question.contrast.estimate(own, effect))

    def difference(self, effect: Effect) -> Estimate:
        """The difference in a ratio of sums. That of independent rows needs only their sums."""
        scores = self.scores(effect)
        if self.totals and self.clusters is not None:
            return self.totals.estimate(self, effect)
        if self.design is not None or self.clusters is not None or scores.arms:
            return estimates.difference(scores, self.inside, self.design)
        if self.totals:
            own, rest = self.totals.moments(self, effect.measure)
        else:
            own, rest = (Moments.of(scores.take(rows)) for rows in (self.inside, ~self.inside))
        is_share = effect.measure.scale == "percent" and bool((scores.sizes == 1).all())
        is_flag = is_share and np.isin(scores.values, (0, 1)).all()
        return moment_difference(own, rest, (0, 1) if is_flag else scores.two_values)

    def exactly(self, measure: Measure, figures: list[Figure]) -> list[Figure]:
        """Replace the figures of a sample by those of all rows, where an engine has them."""
        return self.totals.figures(self, measure, figures) if self.totals else figures

    def remember(self, key: Hashable, work: Callable[[], Answer]) -> Answer:
        if key not in self.known:
            self.known[key] = work()
        return cast(Answer, self.known[key])


class Estimator:
    """The numerical side of one part of a question, on one table's rows.

    Attributes:
        role: The name of the `Question` attribute that holds it.
    """

    role: ClassVar[str]

    def __init__(self, question: "Question", own: Input | None = None) -> None:
        self.question, self.target, self._input = question, question.target, own

    @property
    def input(self) -> Input:
        """The columns that the part's option named."""
        assert self._input is not None
        return self._input

    @property
    def trained(self) -> Self:
        """This part on the session's own rows, which is where models are fitted."""
        return cast(Self, getattr(self.question.trained, self.role))

    @property
    def shared(self) -> Self:
        """This part of the whole question, if this one is of a column of a joint target."""
        return cast(Self, getattr(self.question.whole, self.role))


class Outcome(Estimator, ABC):
    """What the target is. By default its figures are ratios of sums."""

    role = "outcome"

    @property
    def columns(self) -> Sequence[Target]:
        """The columns that are described one by one. A target of one column has none."""
        return ()

    @cached_property
    def has_shape(self) -> bool:
        """Whether the target is a column of numbers with more than two distinct values."""
        return False

    @abstractmethod
    def levels(self, goal: Goal) -> list[Measure]:
        """The ways in which a subgroup can lie higher or lower."""

    @property
    def exposure(self) -> Floats:
        """What each row counts for, beside its weight."""
        return np.ones(len(self.target.known))

    def event_count(self, rows: Bools) -> float:
        """How many of these rows a regression can learn from, if it learns only from events."""
        return math.inf

    def observed(self, measure: Measure, sides: Sides) -> Scores:
        """Return what each of all rows adds to a measure, before any contrast."""
        values, known = measure.values(sides), self.target.known
        return Scores(values if known.all() else np.where(known, values, 0), ones(len(values)))

    @property
    def first_scores(self) -> Scores:
        """The observed scores of the plainest measure."""
        return self.observed(self.levels(Goal())[0], self.question.everyone)

    def scores(self, sides: Sides, effect: Effect) -> Scores:
        """Return what each row of the population adds to an effect."""
        return sides.of_population(self.question.contrast.scores(sides, effect))

    def estimate(self, sides: Sides, effect: Effect) -> Estimate:
        return sides.difference(effect)

    def within(self, sides: Sides, effect: Effect) -> Estimate:
        """The subgroup's own gap or slope, on the scale of `estimate`."""
        return estimates.level(self.scores(sides, effect).take(sides.inside))

    def plain_effect(self, sides: Sides, effect: Effect) -> Estimate:
        """Return the treatment's effect in all rows with nothing held equal, as `within` has it."""
        treatment = self.question.contrast.treatment(effect.arm)
        assert treatment is not None
        rows = treatment.assigned[sides.population]
        scores = sides.of_population(self.observed(effect.measure, sides)).take(rows)
        doses = (treatment.residuals + treatment.expected)[treatment.assigned]
        if treatment.arms:
            return estimates.difference(scores, doses > 0.5)
        return estimates.level(estimates.slope_scores(scores, doses))

    def in_units(self, sides: Sides, effect: Effect, is_within: bool = False) -> Estimate:
        """Return `estimate`, or `within` if `is_within`, in the target's own units."""
        return self.within(sides, effect) if is_within else sides.estimate(effect)

    def raw_difference(self, sides: Sides, measure: Measure, first: Bools, second: Bools) -> float:
        """Return the unadjusted difference between two sets of rows, in the target's units."""
        scores = self.observed(measure, sides)._replace(weights=self.target.weights)
        return scores.ratio(first) - scores.ratio(second)

    def held_equal(self) -> Scores | None:
        """Return all rows' scores with all but the treatment allowed for, if it can model that."""
        return None


class Contrast(Estimator):
    """What is set against what. This base class sets a subgroup's outcome against the rest's.

    A new contrast overrides `scores`, or `estimate` if its figure is no ratio of sums.
    """

    role = "contrast"

    @property
    def arms(self) -> list[int | None]:
        """The arms that an effect can be of. A contrast without arms has only None."""
        return [None]

    def adjusted_columns(self) -> list[tuple[Encoder, Floats]]:
        """Return the columns that it holds equal, whether they are given or not."""
        return []

    @property
    def adjusted_for(self) -> list[str]:
        return [*dict.fromkeys(encoder.name for encoder, _ in self.adjusted_columns())]

    def refusal(self, sides: Sides) -> str:
        """Return why these two sides cannot be compared, as a clause. It is empty if they can."""
        return ""

    @property
    def breakdown(self) -> Breakdown | None:
        """The split of an overall figure into the rules' contributions, if it has one."""
        return None

    @property
    def distances(self) -> tuple[Floats, float]:
        """Each row's distance from its expected value, and the usual one, if `shapes` need them."""
        raise NotImplementedError

    def shapes(self) -> list[Measure]:
        """The ways to differ that a search looks for, besides the outcome's levels."""
        return self.question.adjustment.shapes()

    def treatment(self, arm: int | None) -> Treatment | None:
        """Return the column whose effect is asked about, if there is one."""
        return None

    def scores(self, sides: Sides, effect: Effect) -> Scores:
        """Return what each of all rows adds to an effect."""
        return self.question.outcome.observed(effect.measure, sides)

    def arm_scores(self, sides: Sides, effect: Effect) -> list[Scores]:
        """Return all rows' scores for the adjusted figures of the control and the arm, if any."""
        return []

    def estimate(self, sides: Sides, effect: Effect) -> Estimate:
        """Return the subgroup's figure less the rest's, with its interval."""
        return self.question.outcome.estimate(sides, effect)

    def comparisons(self, sides: Sides, effect: Effect) -> list[Comparison]:
        """The differences that bear a finding out. Any one of them is enough."""
        return [Comparison([sides.scores(effect)], sides.inside)]

    def sharper_estimates(self, sides: Sides, effect: Effect) -> list[Estimate]:
        """Estimates of the same effect that are clearly more precise than the plain one."""
        if sides.clusters is None:
            return []
        plain = sides.estimate(effect)
        found = [x.whitened(sides.design, is_series=False) for x in self.comparisons(sides, effect)]
        return [x for x in found if x.high - x.low < SHARPER * (plain.high - plain.low)]


class Adjustment(Estimator):
    """What is held fixed. This base class holds nothing fixed."""

    role = "adjustment"

    @property
    def names(self) -> list[str]:
        return []

    def prepare(self, check: Callable[[], None]) -> None:
        """Fit the model that `standardised` needs, calling `check` so that Stop is heard."""

    def design(self, sides: Sides) -> Design | None:
        return None

    def stands_in(self, sides: Sides) -> bool:
        """Whether the given columns alone say which rows are in the subgroup."""
        return False

    def standardised(self) -> Floats | None:
        """Return each row's normal score in the distribution that is expected of it."""
        return None

    def standard_form(self, measure: Measure) -> Measure:
        """Return the same measure, taken of the `standardised` values."""
        return measure

    def shapes(self) -> list[Measure]:
        return []

    def predictions(self) -> list[Floats]:
        """Return the level that the given columns predict for each row, if any are given."""
        return []


class Question:
    """One question, on one table's rows. Its models learn only from the rows that are searched.

    Attributes:
        rows: The searched rows, in random order. Fresh rows have none.
        trained: The same question on the session's own rows.
        whole: For a column of a joint target, the question of all its columns. Otherwise itself.
    """

    def __init__(
        self,
        table: Table,
        rows: Ints,
        estimators: "Callable[[Question], tuple[Outcome, Contrast, Adjustment]]",
        fresh: tuple[pd.DataFrame, Target] | None = None,
        trained: "Question | None" = None,
        whole: "Question | None" = None,
    ) -> None:
        self.table, self.rows, self._estimators = table, rows, estimators
        self.frame, self.target = fresh or (table.frame, table.target)
        self.trained, self.whole = trained or self, whole or self
        self.outcome, self.contrast, self.adjustment = estimators(self)

    def on(self, frame: pd.DataFrame, target: Target) -> "Question":
        """Return the same question on fresh rows, with the models of this one."""
        return Question(self.table, self.rows[:0], self._estimators, (frame, target), trained=self)

    @cached_property
    def columns(self) -> list["Question"]:
        """The question of each column that is described, or just this one for a single column."""
        if not (targets := self.outcome.columns):
            return [self]
        trained = [None] * len(targets) if self.trained is self else self.trained.columns
        return [
            Question(
                self.table, self.rows, self._estimators, (self.frame, target), source, whole=self
            )
            for target, source in zip(targets, trained, strict=True)
        ]

    @property
    def searched_values(self) -> Numbers:
        """The target of the searched rows. It is in the table's order, which is quick to read."""
        if len(self.rows) == len(self.frame):
            return self.target.values
        return np.asarray(self.target.values[np.sort(self.rows)])

    @cached_property
    def folds(self) -> Ints:
        """Each row's fold for cross-fitting, or −1 if unsearched. A cluster stays in one fold."""
        folds, clusters = np.full(len(self.frame), -1, dtype=np.int8), self.table.clusters
        cases = self.rows if clusters is None else clusters[self.rows]
        folds[self.rows] = pd.factorize(cases)[0] % FOLDS
        return folds

    @cached_property
    def everyone(self) -> Sides:
        """The sides of a subgroup that has no rows, so that all rows are its rest."""
        nobody = np.zeros(len(self.frame), dtype=bool)
        return Sides(self, nobody, ~nobody, self.table.clusters if len(self.rows) else None)

    @property
    def is_plain(self) -> bool:
        """Whether the target's own distribution is all there is to it."""
        return not self.target.inputs

    @remembered
    def effects(self, goal: Goal) -> list[Effect]:
        """Return all the effects that a search looks at. For several columns, only their levels."""
        if self.columns != [self]:
            return [
                Effect(measure, arm, j)
                for j, column in enumerate(self.columns)
                for measure in column.outcome.levels(goal)
                for arm in self.contrast.arms
            ]
        shapes = self.contrast.shapes() if goal.takes_any_shape else []
        measures = self.outcome.levels(goal) + shapes
        return [Effect(measure, arm) for measure in measures for arm in self.contrast.arms]
