"""Features whose values lie on an axis, and conversions between that axis and the user's units."""

import datetime
import math
import sys
from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from syflow_widgets.arrays import Bools, Numbers
from syflow_widgets.rules import (
    Condition,
    Interval,
    Levels,
    Missing,
    Part,
    bound_for,
    time_after_midnight,
)
from syflow_widgets.rules.conditions import Bound
from syflow_widgets.table.categorical import CategoricalFeature

_CLOCK_UNITS = ("D", "h", "m", "s", "ms", "us", "ns")


def round_cut(low: float, high: float) -> int | float:
    """Return the shortest decimal in (low, high], and of several the one nearest the middle.

    The arithmetic is exact on integers.
    """
    if low < 0 <= high:
        return 0
    if math.isinf(high):
        high = min(2 * low + 1, sys.float_info.max)
    if math.isinf(low):
        low = max(2 * high - 1, -sys.float_info.max)
    if low >= high:
        return high
    # Start from each number's shortest text, so that 0.15 is midway between 0.1 and 0.2.
    start, end = Fraction(str(low)), Fraction(str(high))
    middle, width = (start + end) / 2, end - start
    # A step longer than the range has at most one multiple in it, so nothing rounder is missed.
    coarsest = len(str(width.numerator)) - len(str(width.denominator)) + 2
    for exponent in range(coarsest, coarsest - 4, -1):
        step = Fraction(10) ** exponent
        exact = math.floor(middle / step + Fraction(1, 2)) * step
        if start < exact <= end:
            is_whole = exact.denominator == 1 and (isinstance(high, int) or abs(exact) < 1e15)
            cut = int(exact) if is_whole else float(exact)
            if low < cut <= high:
                return cut
    return high


def duration_cut(low: int, high: int, unit: Any) -> int:
    """Return a cut in (low, high], in ticks of `unit`: whole days, or else hours, and so on."""
    for clock_unit in _CLOCK_UNITS[: _CLOCK_UNITS.index(unit)]:
        step = int(np.timedelta64(1, clock_unit) // np.timedelta64(1, unit))  # type: ignore[call-overload]
        if low // step < high // step:
            return int(round_cut(low // step, high // step)) * step
    return int(round_cut(low, high))


def date_cut(low: int, high: int, unit: Any, zone: datetime.tzinfo | None) -> int:
    """Return a cut in (low, high]: the start of a year in `zone`, or else of a month, and so on."""
    middle = (low + high + 1) // 2
    on_the_clock = timestamp_at(middle, unit, zone).tz_localize(None).to_datetime64()
    for clock_unit in ("Y", "M", *_CLOCK_UNITS[: _CLOCK_UNITS.index(unit)]):
        start = on_the_clock.astype(f"M8[{clock_unit}]")
        cuts = [_ticks_on_clock(moment, unit, zone) for moment in (start, start + 1)]
        inside = [cut for cut in cuts if cut is not None and low < cut <= high]
        if inside:
            return min(inside, key=lambda cut: abs(cut - middle))
    return middle


def timestamp_at(ticks: int, unit: Any, zone: datetime.tzinfo | None) -> pd.Timestamp:
    moment = pd.Timestamp(np.datetime64(ticks, unit))
    return moment if zone is None else moment.tz_localize("UTC").tz_convert(zone)


def _ticks_on_clock(moment: np.datetime64, unit: Any, zone: datetime.tzinfo | None) -> int | None:
    """Convert a local time to ticks, or to None if the zone skips that time or repeats it."""
    local = pd.Timestamp(moment).tz_localize(zone, ambiguous="NaT", nonexistent="NaT")
    if pd.isna(local):
        return None
    return int(local.to_datetime64().astype(f"M8[{unit}]").astype(np.int64))


Cut: TypeAlias = int | float | None
SENTINEL_YEARS = 20
FEW_VALUES = 6  # A column of no more numbers than this has its conditions named by those numbers.


@dataclass(frozen=True, eq=False)
class OrderedFeature(ABC):
    """A feature whose conditions are intervals.

    `values` has a number for each row, on an axis that keeps the column's order. Where `missing`
    is true, a float axis holds NaN and an integer axis holds some value of the column.

    A lower cut that lies above the upper one stands for a range that wraps around the axis's ends.
    """

    name: Hashable
    kind: Literal["float", "integer", "datetime", "duration", "time", "ordinal"]
    values: Numbers
    missing: Bools

    @cached_property
    def has_missing(self) -> bool:
        return bool(self.missing.any())

    @property
    def is_cyclic(self) -> bool:
        """Whether the ends of the axis meet, as those of a day or a year do."""
        return isinstance(self.name, Part) or self.kind == "time"

    @abstractmethod
    def cut_between(self, low: float, high: float) -> int | float:
        """Return the roundest axis value c with low < c <= high."""

    @abstractmethod
    def value_at(self, position: float) -> Any:
        """Convert an axis value to the user's units."""

    def condition(self, lower: Cut, upper: Cut, or_missing: bool) -> Condition:
        """Return the condition that picks exactly the rows with lower <= value < upper."""
        if (value := self._lone_value(lower, upper)) is not None:
            return Levels(self.name, [value], or_missing=or_missing)
        start, end = (None if cut is None else self._bound_at(cut) for cut in (lower, upper))
        return Interval(self.name, start, end, or_missing=or_missing, wraps=wraps(lower, upper))

    def _lone_value(self, lower: Cut, upper: Cut) -> int | float | None:
        """Return the value in a range, if the column has few values and the range has just one.

        `visits >= 9` is more general than `visits == 9`, except in a column of only two values.
        """
        few = self._few_values
        inside = few[in_range(few, lower, upper)].tolist()
        is_closed = len(few) == 2 or (None not in (lower, upper) and not wraps(lower, upper))
        if len(inside) != 1 or not is_closed or not math.isfinite(inside[0]):
            return None
        return int(inside[0]) if self.kind == "integer" else float(inside[0])

    @cached_property
    def _few_values(self) -> Numbers:
        """The distinct numbers in order, or none if they are many or cannot be named exactly."""
        is_exact = self.kind == "integer" or getattr(self, "precision", None) is np.float64
        for rows in (slice(100), slice(None)):
            distinct = pd.unique(self.values[rows][~self.missing[rows]])
            if not is_exact or len(distinct) > FEW_VALUES:
                return self.values[:0]
        return np.sort(distinct)

    def span(self, condition: Condition) -> tuple[Cut, Cut]:
        """Return a condition's axis values, as in lower <= value < upper, with None for no bound.

        Levels that are not adjacent give the span from the first to the last.
        """
        if isinstance(condition, Missing):
            return None, None
        if isinstance(condition, Levels):
            return self._span_of_levels(condition)
        lower, upper = condition.lower, condition.upper
        return (
            None if lower is None else self._cut_at(lower, after=not condition.includes_lower),
            None if upper is None else self._cut_at(upper, after=condition.includes_upper),
        )

    def wraps_in(self, condition: Condition) -> bool:
        """Return whether a condition is a range that wraps around this feature's axis."""
        return wraps(*self.span(condition))

    def _span_of_levels(self, condition: Levels) -> tuple[Cut, Cut]:
        if condition.negated:
            return None, None
        lower = min(self._cut_at(level, after=False) for level in condition.levels)
        upper = max(self._cut_at(level, after=True) for level in condition.levels)
        least, most = self._extent
        return (lower if lower > least else None), (upper if upper <= most else None)

    @cached_property
    def _extent(self) -> tuple[float, float]:
        return np.nanmin(self.values).item(), np.nanmax(self.values).item()

    def _bound_at(self, cut: float) -> Any:
        """Return the bound, in the user's units, that splits the rows as `cut` does."""
        return self.value_at(_ceiling(cut))

    @abstractmethod
    def _cut_at(self, bound: Any, *, after: bool) -> int | float:
        """Return the axis value of `bound`, or with `after` the first value above it."""


@dataclass(frozen=True, eq=False)
class FloatFeature(OrderedFeature):
    """A feature of floats, whose column has the type `precision`.

    NumPy rounds a bound to that type before it compares, and Arrow and SQL do not. So no bound may
    round down onto a value of the column.
    """

    precision: type[np.floating[Any]]

    def cut_between(self, low: float, high: float) -> int | float:
        low, high = float(low), float(high)
        cut = round_cut(low, high)
        if self._rounded(cut) > low:
            return cut
        above = float(np.nextafter(self.precision(low), self.precision(np.inf)))
        return round_cut(min(above, high), high)

    def value_at(self, position: float) -> float:
        return float(position)

    def _bound_at(self, cut: float) -> int | float:
        cut = float(cut)
        rounded = self._rounded(cut)
        if rounded < cut and (self.values == rounded).any():
            following = self.values[self.values > rounded].min(initial=np.inf)
            return self.cut_between(rounded, following)
        return int(cut) if cut.is_integer() and abs(cut) < 1e15 else cut

    def _cut_at(self, bound: float, *, after: bool) -> float:
        rounded = self._rounded(bound)
        if after:
            return math.nextafter(rounded, math.inf)
        return rounded if rounded < bound and (self.values == rounded).any() else bound

    def _rounded(self, value: float) -> float:
        with np.errstate(over="ignore"):
            return float(self.precision(value))


@dataclass(frozen=True, eq=False)
class IntegerFeature(OrderedFeature):
    def cut_between(self, low: float, high: float) -> int:
        """Among a few values, such as terms of 12, 36 and 60 months, a cut is at one of them."""
        few = self._few_values
        named = few[(few > low) & (few <= high)]
        return int(named[len(named) // 2] if len(named) else round_cut(int(low), int(high)))

    def value_at(self, position: float) -> int:
        return _nearest_integer(position)

    def condition(self, lower: Cut, upper: Cut, or_missing: bool) -> Condition:
        lower, upper = (None if cut is None else _ceiling(cut) for cut in (lower, upper))
        least, most = map(int, self._extent)
        first = least if lower is None else lower
        if upper == first + 1 and least <= first <= most:
            return Levels(self.name, [first], or_missing=or_missing)
        return super().condition(lower, upper, or_missing)

    def _cut_at(self, bound: float, *, after: bool) -> int | float:
        return _whole_cut(bound, after)


@dataclass(frozen=True, eq=False)
class TimeFeature(OrderedFeature):
    """Dates, durations or times of day, in ticks of the column's own `unit`.

    Dates count from 1970, in UTC, and times from midnight.
    """

    unit: Any
    zone: datetime.tzinfo | None

    def cut_between(self, low: float, high: float) -> int:
        low, high = int(low), int(high)
        if self.kind != "datetime":
            return duration_cut(low, high, self.unit)
        # Next to a far sentinel such as 9999-12-31, the cut stays within a year of the real dates.
        year = _SECONDS_A_YEAR * TICKS_A_SECOND[self.unit]
        if high - low > SENTINEL_YEARS * year:
            low, high = (low, low + year) if self._middle <= low else (high - year, high)
        return date_cut(low, high, self.unit, self.zone)

    def value_at(self, position: float) -> pd.Timestamp | pd.Timedelta | datetime.time:
        ticks = _nearest_integer(position)
        if self.kind == "datetime":
            return timestamp_at(ticks, self.unit, self.zone)
        duration = pd.Timedelta(np.timedelta64(ticks, self.unit))
        return time_after_midnight(duration) if self.kind == "time" else duration

    def own_bound(self, bound: Bound) -> Bound:
        """Convert text, or a date with no zone, to a value of this feature's own type."""
        typed: Any = bound_for(self._like_column, bound)
        return time_after_midnight(typed) if self.kind == "time" else typed

    @cached_property
    def _like_column(self) -> pd.Series:
        first = pd.Timedelta(0, "us") if self.kind == "time" else self.value_at(self.values[0])
        return pd.Series([first], name=self.name)

    @cached_property
    def _middle(self) -> float:
        """The median of the distinct values, in which a sentinel date counts only once."""
        return float(np.median(np.unique(self.values[:: len(self.values) // 10_000 + 1])))

    def _cut_at(self, bound: Any, *, after: bool) -> int | float:
        if not isinstance(bound, pd.Timestamp | pd.Timedelta):
            bound = bound_for(self._like_column, bound)
        ticks = int(bound.to_numpy().astype(np.int64))
        scale = Fraction(TICKS_A_SECOND[self.unit], TICKS_A_SECOND[bound.unit])
        return _whole_cut(ticks * scale, after)


@dataclass(frozen=True, eq=False)
class OrdinalFeature(OrderedFeature):
    """An ordered category. Its axis is the position in `levels`."""

    unordered: CategoricalFeature

    @property
    def levels(self) -> tuple[Hashable, ...]:
        return self.unordered.levels

    def cut_between(self, low: float, high: float) -> int:
        return (int(low) + int(high) + 1) // 2

    def value_at(self, position: float) -> Hashable:
        return self.levels[min(max(_nearest_integer(position), 0), len(self.levels) - 1)]

    def condition(self, lower: Cut, upper: Cut, or_missing: bool) -> Condition:
        # List the levels, since `>= "Good"` would compare letters once the column is plain text.
        start, end = (None if cut is None else max(_ceiling(cut), 0) for cut in (lower, upper))
        codes = np.flatnonzero(in_range(np.arange(len(self.levels)), start, end))
        return self.unordered.condition(codes.tolist(), or_missing)

    def _span_of_levels(self, condition: Levels) -> tuple[Cut, Cut]:
        codes = self.unordered.codes_of(condition)
        others = sorted(set(range(len(self.levels))) - set(codes))
        is_gap = bool(others) and others[-1] - others[0] + 1 == len(others)
        if self.is_cyclic and is_gap and {0, len(self.levels) - 1} <= set(codes):
            return others[-1] + 1, others[0]
        lower, upper = min(codes, default=0), max(codes, default=len(self.levels)) + 1
        return (lower if lower > 0 else None), (upper if upper < len(self.levels) else None)

    def _cut_at(self, bound: Hashable, *, after: bool) -> int:
        return self.levels.index(bound) + after


_SECONDS_A_YEAR = 365 * 86_400
TICKS_A_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


def wraps(lower: Cut, upper: Cut) -> bool:
    return lower is not None and upper is not None and lower > upper


def in_range(values: Numbers, lower: Cut, upper: Cut) -> Bools:
    """Mark the values with lower <= value < upper, or at either end if the range wraps."""
    everywhere = np.ones(len(values), dtype=bool)
    above = everywhere if lower is None else values >= lower
    below = everywhere if upper is None else values < upper
    return above | below if wraps(lower, upper) else above & below


def _ceiling(cut: float) -> int:
    # math.ceil would pass a NumPy integer through a float.
    return int(cut) if isinstance(cut, np.integer) else math.ceil(cut)


def _nearest_integer(position: float) -> int:
    return int(round(position))  # noqa: RUF046


def _whole_cut(bound: float | Fraction, after: bool) -> int | float:
    if isinstance(bound, float) and math.isinf(bound):
        return bound
    return math.floor(bound) + 1 if after else math.ceil(bound)
