"""The part of a picture that does not depend on the kind of chart.

A picture knows a set of rows by its *profile*: a vector of sums, so that the profiles of disjoint
sets add up. The explorer gets profiles, and adds them while a bound is dragged. Altair gets plots,
whose heights are read off the same profiles.

A profile has one layer or two, end to end. Two layers are the control and an arm, two periods, or
what the rows have and what the given columns predict for them.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from syflow_widgets.arrays import Bools, Floats, Ints, Numbers
from syflow_widgets.charts.bins import count_pairs
from syflow_widgets.charts.plot import ALL_ROWS, DARK_GREY, GREY, Plot, Series, colour_of
from syflow_widgets.questions import Effect, Question, Sides, presentation_of
from syflow_widgets.questions.measures import Measure
from syflow_widgets.table import Target

EXPECTED = "expected"


class Term(NamedTuple):
    """A run of `width` sums. Each row adds its value, or else 1, to the sum that its code names."""

    codes: Ints
    width: int
    values: Floats | None = None

    @classmethod
    def total(cls, values: Floats) -> "Term":
        """Return the term that has a single sum."""
        return cls(np.zeros(len(values), dtype=np.int8), 1, values)


class Layer(NamedTuple):
    """The terms of one layer of a profile, and the weight that each row has in them."""

    terms: list[Term]
    weights: Floats | None


class Quantiles(NamedTuple):
    """The figures of one layer that need the rows' order, and so are not sums.

    Attributes:
        median: NaN or infinite if there is none.
        survival: The Kaplan–Meier curve at the edges of the picture's steps.
    """

    median: float = math.nan
    survival: Floats | None = None


@dataclass(frozen=True, eq=False)
class Picture(ABC):
    """How one effect on one column of the target is drawn, for any set of rows.

    Attributes:
        question: The question about that column alone.
        is_bare: Whether to show only the outcome, which needs no fitted model.
    """

    question: Question
    effect: Effect
    is_bare: bool = False

    @staticmethod
    def key(effect: Effect) -> Hashable:
        """Return what tells two effects' pictures apart. Most show all measures at once."""
        return effect.arm, effect.column

    @classmethod
    def of(cls, question: Question, effect: Effect, is_bare: bool = False) -> Self:
        """Return the picture of an effect, which may be on one column of a joint target."""
        return cls(question.columns[effect.column or 0], effect, is_bare)

    @property
    def target(self) -> Target:
        return self.question.target

    @cached_property
    def arms(self) -> dict[str, Floats]:
        """The weights of the rows in each arm or period, by its name. It is empty with no arms."""
        layers = {} if self.is_bare else presentation_of(self.question).layers(self.effect.arm)
        weights = 1 if self.target.weights is None else self.target.weights
        return {name: own * weights for name, own in layers.items()}

    @property
    def is_adjusted(self) -> bool:
        """Whether the arms are weighted to be alike in other columns."""
        return bool(self.arms and self.question.contrast.adjusted_for)

    def profiles(self, mask: Bools, bins: Ints, count: int, sides: Sides | None = None) -> Numbers:
        """Return [count, profile]: the profile of the masked rows in each of a feature's bins.

        `sides` are those of the rule that the rows belong to. Regressions are fitted beside it.
        """
        rows, parts = mask & self.target.known, []
        for terms, weights in self._layers:
            for codes, width, values in terms:
                factors = [each[rows] for each in (weights, values) if each is not None]
                added = np.prod(factors, axis=0) if factors else None
                parts.append(count_pairs(bins[rows], count, codes[rows], width, added))
        if self._has_expected:
            own = self._of_column(sides) if sides else self.question.everyone
            if own.mask.all() or (own.rows[0].any() and own.is_stand_in):
                own = own.with_mask(own.mask & False)
            parts.append(self._expected(own, rows & own.population, bins, count))
        return np.hstack(parts)

    def profile(self, mask: Bools, sides: Sides | None = None) -> Numbers:
        """Return the profile of the masked rows.

        If they are one of the `sides` of a sampled table, the figures that a chart prints are
        those of all the rows in the engine.
        """
        profile: Numbers = self.profiles(mask, np.zeros(len(mask), dtype=np.int8), 1, sides)[0]
        for side in (sides, sides.opposite) if sides and sides.totals else ():
            if np.array_equal(side.rows[0], mask & self.target.known):
                return self._with_totals(profile, side)
        return profile

    def quantiles(self, mask: Bools, sides: Sides | None = None) -> list[Quantiles]:
        """Return the median and the survival curve of the masked rows, for each layer."""
        rows = mask & self.target.known
        if self.arms:
            return [self._quantiles(rows & (x > 0), x) for x in self.arms.values()]
        observed = self._quantiles(rows, self.target.weights)
        if sides and self._can_expect(own := self._of_column(sides)):
            return [observed, self._expected_quantiles(own)]
        return [observed]

    def plots(self, sides: Sides, label: str, others: str) -> list[Plot]:
        """Return a plot of rule `label` over its baseline, or one of the arms on each side.

        `others` names the rows that the rule is compared with.
        """
        sides, colour = self._of_column(sides), colour_of(label)
        if self.arms:
            return self._plots_of_arms(sides, {label: colour, others: DARK_GREY})
        own, *expected = self.series(sides.rows[0], sides)
        if self._can_expect(sides):
            backdrop = expected[0]._replace(name=EXPECTED)
        elif sides.rows[1].any():
            backdrop = self.series(sides.rows[1], sides)[0]._replace(name=others)
        else:
            backdrop = self.series(self.target.known, None)[0]._replace(name=ALL_ROWS)
        return [self._plot([own._replace(name=label, colour=colour), backdrop])]

    def close_up(self, sides: Sides, label: str) -> Plot | None:
        """Return a plot of the rule alone on a finer axis, if its rows crowd into a bar or two."""
        return None

    def _plots_of_arms(self, sides: Sides, colours: dict[str, str]) -> list[Plot]:
        plots, (control_name, arm_name) = [], self.arms
        for (name, colour), rows in zip(colours.items(), sides.rows, strict=True):
            control, arm = self.series(rows, sides)
            series = [
                arm._replace(name=arm_name, colour=colour),
                control._replace(name=control_name),
            ]
            heading = f"In {name}" + ", adjusted" * self.is_adjusted
            plots.append(self._plot(series)._replace(heading=heading))
        return plots

    def series(self, rows: Bools, sides: Sides | None) -> list[Series]:
        """Return a grey series with no name for each layer of these rows."""
        layers = np.split(self.profile(rows, sides), len(self._layers) + self._has_expected)
        return [Series("", GREY, self._heights(sums)) for sums in layers]

    def _of_column(self, sides: Sides) -> Sides:
        return sides if sides.question is self.question else sides.of_column(self.effect.column)

    @property
    def _column_effect(self) -> Effect:
        return self.effect._replace(column=None)

    @cached_property
    def _has_expected(self) -> bool:
        """Whether the second layer is what the given columns predict."""
        if self.is_bare or not self.question.adjustment.names:
            return False
        return self.question.contrast.treatment(self.effect.arm) is None

    def _can_expect(self, sides: Sides) -> bool:
        return self._has_expected and all(x.any() for x in sides.rows) and not sides.is_stand_in

    @cached_property
    def _layers(self) -> list[Layer]:
        return [Layer(self._terms, each) for each in self.arms.values() or (self.target.weights,)]

    def _totals(self, sides: Sides, measure: Measure) -> Floats:
        """Return the measure's mean in each layer of the subgroup, from the engine's sums."""
        assert sides.totals is not None
        if self.arms:
            sizes, sums = sides.totals.parts[0].reshape(2, 2).T
            return np.asarray(sums / np.where(sizes > 0, sizes, np.inf))
        return np.nan_to_num([sides.totals.moments(sides, measure)[0].ratio])

    @property
    @abstractmethod
    def _terms(self) -> list[Term]:
        """What each row adds to a layer of the profile."""

    @abstractmethod
    def _plot(self, series: Sequence[Series]) -> Plot:
        """Put the series on this picture's axes."""

    def _heights(self, sums: Numbers) -> Floats:
        """Return the heights to draw for one layer of a profile."""
        raise NotImplementedError

    def _expected(self, sides: Sides, rows: Bools, bins: Ints, count: int) -> Numbers:
        """Return the layer that the given columns predict for the rows in each bin."""
        raise NotImplementedError

    def _with_totals(self, profile: Numbers, sides: Sides) -> Numbers:
        """Rescale the profile of a sample's subgroup to the figures of all its rows."""
        return profile

    def _quantiles(self, rows: Bools, weights: Floats | None) -> Quantiles:
        return Quantiles()

    def _expected_quantiles(self, sides: Sides) -> Quantiles:
        return Quantiles()
