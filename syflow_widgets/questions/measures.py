"""What can differ in a subgroup: a number for each row, and the words for its average."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Any, ClassVar, Literal, Protocol

import narwhals.stable.v2 as nw
import numpy as np

from syflow_widgets.arrays import Bools, Floats
from syflow_widgets.stats.correction import subset_cost
from syflow_widgets.stats.estimates import Estimate
from syflow_widgets.stats.shapes import Kind
from syflow_widgets.stats.target_bins import TargetBins
from syflow_widgets.stats.weighted import effective_count, mean
from syflow_widgets.table import Target
from syflow_widgets.table.formatting import (
    decimals_for,
    either,
    exact,
    level_name,
    number,
    percent,
    significant,
    value_formatter,
)
from syflow_widgets.table.limits import LARGEST_NUMBER

CLASSES_NAMED = 3
# The shares of the test's level that go to a typical value, a spread and each kind of shape. These
# tests overlap with that of the mean, so they can come on top of its share.
TYPICAL_SHARE, SPREAD_SHARE, SHAPE_SHARE = 0.4, 0.15, 0.04
SPREAD_COST = math.log(1 / SPREAD_SHARE)
# About how many unlike ranges of values each kind of shape is chosen from.
WINDOWS: dict[Kind, int] = {
    "level": 3,
    "spread": 10,
    "tail": 4,
    "tails": 4,
    "split": 50,
    "crowded": 500,
}
Scale = Literal["linear", "percent", "root", "log", "hazard"]
MOST_DECIMALS = 4  # Two percentages get up to this many, so that they can be told apart.


class MeasuredRows(Protocol):
    """What a measure may know of the rows in memory. `estimators.Sides` explains each of these."""

    @property
    def target(self) -> Target: ...
    @property
    def mask(self) -> Bools: ...
    @property
    def rows(self) -> tuple[Bools, Bools]: ...
    @property
    def regions(self) -> TargetBins | None: ...
    @property
    def normal_scores(self) -> Floats: ...
    @property
    def distances(self) -> tuple[Floats, float]: ...


class EngineColumn(Protocol):
    """What a measure may know of a target that stays in its engine."""

    @property
    def target(self) -> Target:
        """The target of the sampled rows."""

    @property
    def values(self) -> nw.Expr:
        """The target, if it holds numbers."""

    @property
    def side_means(self) -> nw.Expr:
        """For each row, the sample's mean on that row's side of the rule."""

    def is_class(self, code: int) -> nw.Expr: ...


def _as_number(flag: nw.Expr) -> nw.Expr:
    return flag.cast(nw.Int32).cast(nw.Float64)


def _finite(*limits: float) -> list[float]:
    """Return limits that any engine can compare with."""
    return [min(max(float(each), -LARGEST_NUMBER), LARGEST_NUMBER) for each in limits]


@dataclass(frozen=True, kw_only=True)
class Measure:
    """The mean of a target of numbers. Subclasses measure other things.

    A measure holds no rows, so one that the searched rows chose can be put to any others.

    Attributes:
        handicap: How many times as clear as a plainer measure it must be, to be chosen instead.
        scale: How a figure is shown: as it is, as a percentage, by its root, as exp(figure) or as
            exp(−figure).
        is_fallback: Whether it is named only where chance could explain the plainer measures.
    """

    handicap: float = 1.0
    scale: ClassVar[Scale] = "linear"
    is_fallback: bool = False

    def values(self, sides: MeasuredRows) -> Floats:
        """Return a value for each row of the table. Rows with no target may get anything."""
        return np.asarray(sides.target.values, dtype=float)

    def expression(self, column: EngineColumn) -> nw.Expr:
        """Return the same values as an expression, for an engine to add up."""
        return column.values

    def cost(self, target: Target) -> float:
        """Return what its test pays, in nats, for having been chosen among other measures.

        That is the logarithm of how many like it there are, over the share of the level that its
        kind gets. The plainest measure of a target is free.
        """
        return 0.0

    def name(self, target: Target) -> str:
        return "mean"

    def noun(self, target: Target) -> str:
        """Return the noun that a gap or a slope is said to be of."""
        return target.name

    def subject(self, target: Target) -> str:
        return target.name

    def words(self, target: Target, sign: int) -> tuple[str, str]:
        return "is", (("earlier", "later") if target.holds_dates else ("lower", "higher"))[sign > 0]

    def shown(self, figure: float) -> float:
        return figure

    def axis_title(self, target: Target) -> str:
        return self.noun(target)

    def displayed(self, estimate: Estimate) -> Estimate:
        """Return an estimate on the scale that is shown."""
        return estimate

    def text(self, target: Target, figure: float) -> str:
        return value_formatter(target)(figure)

    def named(self, target: Target, figure: float) -> str:
        """Return one figure with the words that say what it is."""
        return f"{self.name(target)} {self.text(target, self.shown(figure))}"

    def figures(self, target: Target, own: float, other: float, is_clear: bool) -> str:
        unit = f" {target.unit}" if target.unit and not target.holds_dates else ""
        own_text, other_text = self.texts(target, own, other)
        return f"{self.name(target)} {own_text}{unit} against {other_text}"

    def texts(self, target: Target, own: float, other: float) -> list[str]:
        """Write two figures, with more decimals if the usual ones would hide their difference."""
        shown = self.shown(own), self.shown(other)
        texts, gap = [self.text(target, x) for x in shown], abs(shown[0] - shown[1])
        is_hidden = texts[0] == texts[1] and gap > 0 and not target.holds_dates
        return [number(x, 100 * gap) for x in shown] if is_hidden else texts

    def change(self, target: Target, difference: float) -> str:
        """Return a difference between two figures as text, with no unit."""
        return number(difference, min(target.spread, 10 * abs(difference) or math.inf))

    def unit(self, target: Target) -> str:
        """Return the unit of a difference."""
        return "days" if target.holds_dates else target.unit or ""

    def signed(self, target: Target, difference: float) -> str:
        text = "+" * (difference > 0) + self.change(target, difference)
        return f"{text} {self.unit(target)}".strip()


@dataclass(frozen=True, kw_only=True)
class CappedMean(Measure):
    """The mean, with a few outliers pulled in, so that they do not decide it."""

    limits: tuple[float, float]

    def values(self, sides: MeasuredRows) -> Floats:
        return super().values(sides).clip(*self.limits)

    def expression(self, column: EngineColumn) -> nw.Expr:
        return column.values.clip(*_finite(*self.limits))

    def name(self, target: Target) -> str:
        return "capped mean"

    def noun(self, target: Target) -> str:
        return f"capped {target.name}"


@dataclass(frozen=True, kw_only=True)
class GeometricMean(Measure):
    """The typical value of positive, skewed amounts. It is far steadier than their mean.

    Attributes:
        least: The smallest value that was searched. Any other rows are raised to it.
    """

    least: float
    scale: ClassVar[Scale] = "log"
    is_fallback: bool = True

    def values(self, sides: MeasuredRows) -> Floats:
        return np.asarray(np.log(super().values(sides).clip(self.least)))

    def expression(self, column: EngineColumn) -> nw.Expr:
        return column.values.clip(self.least).log()

    def cost(self, target: Target) -> float:
        return math.log(1 / TYPICAL_SHARE)

    def name(self, target: Target) -> str:
        return "geometric mean"

    def words(self, target: Target, sign: int) -> tuple[str, str]:
        return "is", f"typically {('lower', 'higher')[sign > 0]}"

    def shown(self, figure: float) -> float:
        return math.inf if figure > 700 else math.exp(figure)

    def displayed(self, estimate: Estimate) -> Estimate:
        return estimate.on_scale(self.shown)


@dataclass(frozen=True, kw_only=True)
class Unitless(Measure):
    """A figure that is not in the target's units."""

    def text(self, target: Target, figure: float) -> str:
        return significant(figure)

    def figures(self, target: Target, own: float, other: float, is_clear: bool) -> str:
        own_text, other_text = self.texts(target, own, other)
        return f"{self.name(target)} {own_text} against {other_text}"

    def change(self, target: Target, difference: float) -> str:
        return significant(difference)

    def unit(self, target: Target) -> str:
        return ""


@dataclass(frozen=True, kw_only=True)
class Rank(Unitless):
    """The mean of an ordered category, whose classes count as 0, 1, 2 and so on."""

    def expression(self, column: EngineColumn) -> nw.Expr:
        codes = range(len(column.target.classes))
        return reduce(add, (_as_number(column.is_class(code)) * code for code in codes))

    def cost(self, target: Target) -> float:
        return math.log(2)  # The classes' shares have the other half of the level.

    def name(self, target: Target) -> str:
        return "mean rank"

    def noun(self, target: Target) -> str:
        return f"the rank of {target.name}"


@dataclass(frozen=True, kw_only=True)
class Percentage(Measure):
    """The share of the rows that meet some test."""

    scale: ClassVar[Scale] = "percent"

    def text(self, target: Target, figure: float, largest: float = 0) -> str:
        # What a regression expects of a rare class can fall just below 0.
        return percent(float(np.clip(figure, 0, 1)), int(max(figure, largest) < 0.1))

    def figures(self, target: Target, own: float, other: float, is_clear: bool) -> str:
        own_text, other_text = (self.text(target, x, max(own, other)) for x in (own, other))
        if own_text == other_text and own != other and 0 <= min(own, other) <= max(own, other) <= 1:
            decimals = min(decimals_for(10_000 * abs(own - other)), MOST_DECIMALS)
            own_text, other_text = (percent(x, decimals) for x in (own, other))
        return f"{self.phrase(target, is_clear).format(own_text)} against {other_text}"

    def named(self, target: Target, figure: float) -> str:
        return self.phrase(target, False).format(self.text(target, figure))

    def phrase(self, target: Target, is_clear: bool) -> str:
        """Return a format string, with one field for the subgroup's share."""
        return "{}"

    def change(self, target: Target, difference: float) -> str:
        return number(100 * difference, 10 if abs(difference) >= 0.01 else 1)

    def unit(self, target: Target) -> str:
        return "points"


def literal(text: str) -> str:
    """Escape the analyst's text for use in a `phrase`."""
    return text.replace("{", "{{").replace("}", "}}")


@dataclass(frozen=True, kw_only=True)
class Classes(Percentage):
    """The share of the rows that have one of these `codes`, as `Target.values` holds them."""

    codes: tuple[Any, ...]

    def values(self, sides: MeasuredRows) -> Floats:
        return np.asarray(np.isin(sides.target.values, self.codes), dtype=float)

    def expression(self, column: EngineColumn) -> nw.Expr:
        if not column.target.classes:
            return _as_number(column.values.is_in([*map(float, self.codes)]))
        return reduce(add, (_as_number(column.is_class(code)) for code in self.codes))

    def cost(self, target: Target) -> float:
        count = len(target.classes)
        return subset_cost(count, len(self.codes)) if count > 2 else 0.0

    def name(self, target: Target) -> str:
        return "rate" if self._is_rate(target) else f"share of {self.names(target)}"

    def noun(self, target: Target) -> str:
        if self._is_rate(target):
            return f"the rate of {target.name}"
        return f"{target.name} = {self.names(target)}"

    def words(self, target: Target, sign: int) -> tuple[str, str]:
        if self._is_rate(target):
            return super().words(target, sign)
        return "is", f"{('less', 'more')[sign > 0]} often {self.names(target)}"

    def phrase(self, target: Target, is_clear: bool) -> str:
        if self._is_rate(target):
            return "a rate of {}"
        return "{}" if is_clear else f"{literal(self.names(target))} in {{}}"

    def names(self, target: Target) -> str:
        text: Callable[[Any], str] = value_formatter(target) if target.holds_dates else level_name
        classes = (target.classes[int(x)] if target.classes else x for x in self.codes)
        return either([*map(text, classes)], CLASSES_NAMED)

    def _is_rate(self, target: Target) -> bool:
        return target.is_zero_or_one and self.codes == (1,)


@dataclass(frozen=True, kw_only=True)
class Spread(Measure):
    """The variance about each side's own mean, shown as a standard deviation.

    Attributes:
        size: What the deviations are divided by, so that their squares cannot overflow.
    """

    size: float
    scale: ClassVar[Scale] = "root"

    def values(self, sides: MeasuredRows) -> Floats:
        values, target = self.source(sides) / self.size, sides.target
        squares = np.zeros(len(values))
        for side, rows in zip((sides.mask, ~sides.mask), sides.rows, strict=True):
            weights = target.weights_of(rows)
            count = np.count_nonzero(rows) if weights is None else effective_count(weights)
            if count > 1:
                squares[side] = (values[side] - mean(values[rows], weights)) ** 2 / (1 - 1 / count)
        return squares

    def expression(self, column: EngineColumn) -> nw.Expr:
        return ((column.values - column.side_means) / self.size) ** 2

    def source(self, sides: MeasuredRows) -> Floats:
        return Measure.values(self, sides)

    def cost(self, target: Target) -> float:
        return SPREAD_COST

    def name(self, target: Target) -> str:
        return "SD"

    def words(self, target: Target, sign: int) -> tuple[str, str]:
        return "has a", f"{('narrower', 'wider')[sign > 0]} spread"

    def shown(self, figure: float) -> float:
        return self.size * math.sqrt(max(figure, 0))

    def displayed(self, estimate: Estimate) -> Estimate:
        return estimate.on_scale(self.shown)

    def text(self, target: Target, figure: float) -> str:
        return number(figure, target.spread) + " days" * target.holds_dates


@dataclass(frozen=True, kw_only=True)
class Share(Percentage):
    """The share of the rows in a range of values, or for a spread or a tail outside it."""

    kind: Kind
    low: float
    high: float

    @property
    def counts_inside(self) -> bool:
        return self.kind in ("split", "crowded")

    def values(self, sides: MeasuredRows) -> Floats:
        values = self.source(sides)
        return np.asarray(
            ((values >= self.low) & (values <= self.high)) == self.counts_inside, float
        )

    def expression(self, column: EngineColumn) -> nw.Expr:
        low, high = _finite(self.low, self.high)
        inside = column.values.is_between(low, high)
        return _as_number(inside if self.counts_inside else ~inside)

    def source(self, sides: MeasuredRows) -> Floats:
        return Measure.values(self, sides)

    def cost(self, target: Target) -> float:
        return math.log(WINDOWS[self.kind] / SHAPE_SHARE)

    def name(self, target: Target) -> str:
        return f"share {self.place(target)}"

    def words(self, target: Target, sign: int) -> tuple[str, str]:
        """Name the shape, or only the share if another shape stood out more."""
        named = {
            ("spread", 1): ("has a", "wider spread"),
            ("spread", -1): ("has a", "narrower spread"),
            ("tail", 1): ("has a", "heavier tail"),
            ("tails", 1): ("has", "heavier tails"),
            ("split", -1): ("is", "split in two"),
            ("crowded", 1): ("is", "bunched"),
        }
        plain = "is", f"{('less', 'more')[sign > 0]} often {self.place(target)}"
        return plain if self.is_fallback else named.get((self.kind, sign), plain)

    def phrase(self, target: Target, is_clear: bool) -> str:
        is_said = is_clear and self.kind == "level"
        return "{}" if is_said else f"{{}} {literal(self.place(target))}"

    def place(self, target: Target) -> str:
        ends = [
            self.limit(target, x) for x in dict.fromkeys((self.low, self.high)) if abs(x) < math.inf
        ]
        unit = self.limit_unit(target)
        if math.isinf(self.low) or math.isinf(self.high):
            return f"{'above' if math.isinf(self.low) else 'below'} {ends[0]}{unit}"
        if len(ends) == 1:
            return f"{'at' if self.counts_inside else 'other than'} {ends[0]}{unit}"
        return ("between {} and {}" if self.counts_inside else "outside {} to {}").format(
            *ends
        ) + unit

    def limit(self, target: Target, value: float) -> str:
        return value_formatter(target)(value) if target.holds_dates else exact(value + 0.0)

    def limit_unit(self, target: Target) -> str:
        return f" {target.unit}" if target.unit and not target.holds_dates else ""
