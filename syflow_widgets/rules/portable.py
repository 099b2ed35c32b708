"""A condition as plain comparisons, for systems that know nothing of pandas' types."""

import datetime
import operator
import re
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import pandas as pd
from pandas.api.types import infer_dtype

from syflow_widgets.rules.columns import (
    as_clock,
    as_ordered,
    bound_for,
    time_after_midnight,
    unpacked,
)
from syflow_widgets.rules.conditions import Bound, Condition, Interval, Level, Levels, Missing
from syflow_widgets.rules.conversions import holds_text
from syflow_widgets.rules.extraction import part_of
from syflow_widgets.rules.masks import condition_mask, read_bounds
from syflow_widgets.rules.parts import Field, Part, is_term, lineage
from syflow_widgets.rules.schema import MOST_LISTED, DateText, Kept, NumberText

Comparison: TypeAlias = tuple[str, Bound]
OPERATORS = {">=": operator.ge, ">": operator.gt, "<=": operator.le, "<": operator.lt}

_MOMENT = re.compile(r"\d{4}-\d\d-\d\d( \d\d:\d\d(:\d\d(\.\d+)?)?)?")
_WITH_T = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{6})?")
_DOUBLES = "float64", "double"
_NEEDLESS_ZEROS = re.compile(r"( 00:00:00|:00)?\.0+$|0+$")


@dataclass(frozen=True)
class PortableCondition:
    """A condition in terms that any engine can evaluate.

    A value passes if it is among the `levels`, or meets all comparisons of one of the `ranges`.

    Attributes:
        fields: The fields that lead from the column to the values, if it holds structs.
        part: The part of those values that is tested, if they are not tested whole.
        zone: The name of the time zone in which that part of a date is taken.
        dates: How its text becomes the dates that are compared.
        dtype: The type of the column's numbers, dates or durations. None if that is not known.
        is_text: Whether the column holds text, which may spell dates or times.
        as_text: Whether its values must be made text first.
        numbers: How its text becomes the numbers that are compared.
        has_t: Whether its text has a T between the day and the time.
        spellings: For text that not every engine can read, the same condition as a list of texts.
        has_namesake: Whether another column's name differs only in case.
    """

    name: str
    levels: tuple[Level, ...] = ()
    ranges: tuple[tuple[Comparison, ...], ...] = ()
    negated: bool = False
    or_missing: bool = False
    dtype: Any = None
    is_text: bool = False
    as_text: bool = False
    numbers: NumberText | None = None
    has_t: bool = False
    spellings: "PortableCondition | None" = None
    has_namesake: bool = False
    fields: tuple[str, ...] = ()
    part: Part | None = None
    zone: str | None = None
    dates: DateText | None = None

    @property
    def as_list(self) -> "PortableCondition":
        """The condition for an engine that cannot read its dates."""
        if self.spellings is None:
            raise _too_many(self.name)
        return self.spellings


def portable(condition: Condition, kept: Kept | None) -> PortableCondition:
    """Translate a condition to plain comparisons.

    If the column is known, a bound in text takes its type, and a range of categories becomes a
    list.
    """
    column, *path = reversed(lineage(condition.feature))
    place: dict[str, Any] = {
        "name": str(column),
        "fields": tuple(x.name for x in path if isinstance(x, Field)),
        "has_namesake": bool(kept and kept.has_namesake),
    }
    own = _translated(condition, kept)
    return replace(own, **place, spellings=own.spellings and replace(own.spellings, **place))


def _translated(condition: Condition, kept: Kept | None) -> PortableCondition:
    part = condition.feature if isinstance(condition.feature, Part) else None
    numbers = None if is_term(part) else pd.Series([0], name=part)
    if kept is None or is_term(part):
        return replace(_typed(condition, numbers if part else None), part=part)
    values, conversion = kept.values, kept.conversion
    condition = read_bounds(condition, conversion) if isinstance(condition, Interval) else condition
    is_iso = not conversion or _have_t(values)
    if kept.dates and not is_iso:
        moments = pd.Series([pd.Timestamp(0).as_unit("us")], name=values.name)
        own = _typed(condition, numbers if part else moments)
        spellings = _listed(condition, kept) if kept.is_complete else None
        return replace(own, part=part, dates=kept.dates, spellings=spellings)
    if part and is_iso:
        part_of(part, values.iloc[:1] if not conversion else conversion(values.iloc[:1]))  # Checks.
        dates = None if holds_text(values) else as_ordered(values)
        zone = _zone_name(dates) if dates is not None and dates.dt.tz else None
        return replace(_typed(condition, numbers), part=part, zone=zone, is_text=holds_text(values))
    if conversion and kept.numbers:
        own = replace(_typed(condition, pd.Series([0.0], name=values.name)), numbers=kept.numbers)
    elif conversion and _have_t(values):
        own = replace(_typed(condition, values.astype(object).str.replace("T", " ")), has_t=True)
    elif conversion or (_is_mixed(values) and isinstance(condition, Levels)):
        own = _listed(condition, kept)
    else:
        own = _typed(condition, values)
        if own.is_text and getattr(own.dtype, "tz", None) and kept.is_complete:
            own = replace(own, spellings=_listed(condition, kept))
    return own


def _zone_name(dates: pd.Series) -> str:
    """Return the name of a column's zone in the tz database, whose fixed offsets count west."""
    zone: Any = dates.dt.tz
    if name := getattr(zone, "key", None) or getattr(zone, "zone", None):
        return str(name)
    offset = zone.utcoffset(None)
    if offset is None or offset % datetime.timedelta(hours=1):
        raise ValueError(f"The time zone of {dates.name!r} has no name. Use dt.tz_convert first.")
    return f"Etc/GMT{-offset // datetime.timedelta(hours=1):+}" if offset else "UTC"


def with_dates_cast(condition: Condition, kept: Kept | None) -> Condition:
    """Make a range on timestamps held as text cast them, since `query` would compare letters."""
    if kept is None or not isinstance(condition, Interval) or infer_dtype(kept.values) != "string":
        return condition
    moments = [x for x in (condition.lower, condition.upper) if isinstance(x, pd.Timestamp)]
    is_iso = _have_t(kept.values) or (not kept.conversion and any(x.tz for x in moments))
    return replace(condition, as_dates=True) if moments and is_iso else condition


def _have_t(values: pd.Series) -> bool:
    return all(isinstance(x, str) and _WITH_T.fullmatch(x) for x in values)


def _is_mixed(values: pd.Series) -> bool:
    return holds_text(values) and not all(isinstance(x, str) for x in values)


def _listed(condition: Condition, kept: Kept) -> PortableCondition:
    """List the texts whose converted values meet a condition, or fail it if it is negated."""
    values = kept.values
    if not kept.is_complete:
        raise _too_many(values.name)
    read = kept.conversion(values) if kept.conversion else values
    passes = condition_mask(condition, part_of(condition.feature, read))
    negated = isinstance(condition, Levels) and condition.negated
    or_missing = isinstance(condition, Missing) or condition.or_missing
    levels, is_mixed = tuple(map(str, values[passes != negated])), _is_mixed(values)
    name = str(condition.feature)
    return PortableCondition(name, levels, (), negated, or_missing, is_text=True, as_text=is_mixed)


def _too_many(name: object) -> ValueError:
    return ValueError(
        f"{name!r} is held as text, in more than {MOST_LISTED:,} forms that would have to be "
        "listed. Convert the column first, as `Session.data` has it."
    )


def _typed(condition: Condition, column: pd.Series | None) -> PortableCondition:
    name = str(condition.feature)
    if isinstance(condition, Missing):
        dtype = None if column is None else column.dtype
        return PortableCondition(name, or_missing=True, dtype=dtype)
    plain = PortableCondition(name, or_missing=condition.or_missing)
    if isinstance(condition, Levels):
        plain = replace(
            plain, levels=condition.levels, negated=condition.negated, as_text=condition.as_text
        )
    else:
        plain = replace(plain, ranges=tuple(map(_comparisons, condition.pieces())))
    if column is None or not column.count():
        if any(isinstance(bound, str) for each in plain.ranges for _, bound in each):
            raise ValueError(f"Only its column knows the order in {condition}. Pass the table too.")
        return _with_guessed_dates(plain)
    column = unpacked(column).dropna()
    condition_mask(condition, column.iloc[:1_000])  # Raises if the two cannot be compared.
    if isinstance(column.dtype, pd.CategoricalDtype):
        return _on_categories(plain, condition, column)
    return _on_values(plain, column)


def as_text(moment: pd.Timestamp | datetime.time, operator: str) -> str:
    """Write a moment so that comparing text gives the right result for all its spellings.

    The shortest sorts first, so it suits `>=` and `<`. The longest suits `>` and `<=`.
    """
    if isinstance(moment, pd.Timestamp):
        longest = moment.isoformat(" ", "nanoseconds")
    else:
        longest = moment.isoformat("microseconds") + "000"
    return _NEEDLESS_ZEROS.sub("", longest) if operator in (">=", "<") else longest


def _comparisons(interval: Interval) -> tuple[Comparison, ...]:
    ends = [
        (">=" if interval.includes_lower else ">", interval.lower),
        ("<=" if interval.includes_upper else "<", interval.upper),
    ]
    return tuple((operator, bound) for operator, bound in ends if bound is not None)


def _as_point_ranges(plain: PortableCondition, values: list[Any]) -> PortableCondition:
    ranges = tuple(((">=", value), ("<=", value)) for value in values)
    return replace(plain, levels=(), ranges=ranges, as_text=False)


def _with_guessed_dates(plain: PortableCondition) -> PortableCondition:
    """Treat levels that look like dates as dates, since a database may spell them otherwise."""
    texts = [x for x in plain.levels if isinstance(x, str) and _MOMENT.fullmatch(x)]
    if not texts or len(texts) < len(plain.levels):
        return plain
    moments = pd.to_datetime(texts, format="ISO8601", errors="coerce")
    return plain if moments.hasnans else _as_point_ranges(plain, list(moments))


def _on_categories(
    plain: PortableCondition, condition: Condition, column: pd.Series
) -> PortableCondition:
    """Translate a condition on a category. Other systems hold its values, but not their order."""
    values = pd.Series(column.cat.categories, name=column.name)
    if isinstance(condition, Interval) and column.cat.ordered and any(plain.ranges):
        every = values.astype(column.dtype)
        plain = replace(plain, ranges=())
        if inside := values[condition_mask(condition, every)].tolist():
            listed = Levels(plain.name, inside)
            plain = replace(plain, levels=listed.levels, as_text=listed.as_text)
    return _on_values(plain, values)


def _on_values(plain: PortableCondition, column: pd.Series) -> PortableCondition:
    kind = infer_dtype(column)
    plain = replace(plain, is_text=kind == "string")
    if kind == "boolean":
        levels = tuple(bool(x) for x in plain.levels if x in (0, 1))
        return replace(plain, levels=levels, dtype=column.dtype)
    if plain.is_text and not plain.ranges:
        return replace(
            plain, levels=tuple(x for x in plain.levels if isinstance(x, str)), as_text=False
        )
    ordered = as_ordered(column)
    clock = as_clock(column) if ordered is None else None
    values = clock if ordered is None else ordered
    if values is None:  # A mix of types is stored as text.
        return replace(plain, levels=tuple(map(str, plain.levels)), as_text=True)

    def typed(bound: Any) -> Any:
        bound = bound_for(values, int(bound) if isinstance(bound, bool) else bound)
        return bound if clock is None else time_after_midnight(bound)

    ranges = tuple(tuple((sign, typed(x)) for sign, x in each) for each in plain.ranges)
    plain = replace(plain, ranges=ranges, dtype=values.dtype if clock is None else None)
    if plain.as_text and values.dtype.kind in "iuf":
        return plain
    levels = tuple(
        typed(x) for x in plain.levels if values.dtype.kind in "Mm" or not isinstance(x, str)
    )
    is_exact = values.dtype.kind in "iu" or str(values.dtype).lower().startswith(_DOUBLES)
    if is_exact or not levels:
        return replace(plain, levels=levels)
    return _as_point_ranges(plain, list(levels))
