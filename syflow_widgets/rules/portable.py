"""A condition as plain comparisons, for systems that know nothing of pandas' types."""

import datetime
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
from syflow_widgets.rules.masks import condition_mask

Comparison: TypeAlias = tuple[str, Bound]
_MOMENT = re.compile(r"\d{4}-\d\d-\d\d( \d\d:\d\d(:\d\d(\.\d+)?)?)?")
_DOUBLES = "float64", "double"
_NEEDLESS_ZEROS = re.compile(r"( 00:00:00|:00)?\.0+$|0+$")


@dataclass(frozen=True)
class Portable:
    """A value passes if it is among the `levels`, or meets all comparisons of one of the `ranges`.

    Attributes:
        dtype: That of the column's numbers, dates or durations. None if that is not known.
        is_text: Whether the column holds text, which may spell dates or times.
        as_text: Whether its values must be made text first.
    """

    name: str
    levels: tuple[Level, ...] = ()
    ranges: tuple[tuple[Comparison, ...], ...] = ()
    negated: bool = False
    or_missing: bool = False
    dtype: Any = None
    is_text: bool = False
    as_text: bool = False


def portable(condition: Condition, column: pd.Series | None) -> Portable:
    """With a `column`, text becomes a value of its type, and a range of categories a list."""
    name = str(condition.feature)
    if isinstance(condition, Missing):
        dtype = None if column is None else column.dtype
        return Portable(name, or_missing=True, dtype=dtype)
    plain = Portable(name, or_missing=condition.or_missing)
    if isinstance(condition, Levels):
        plain = replace(
            plain, levels=condition.levels, negated=condition.negated, as_text=condition.as_text
        )
    else:
        plain = replace(plain, ranges=(_comparisons(condition),))
    if column is None or not column.count():
        return _guessed(plain)
    column = unpacked(column).dropna()
    condition_mask(condition, column.iloc[:1_000])  # Raises if the two cannot be compared.
    if isinstance(column.dtype, pd.CategoricalDtype):
        return _on_categories(plain, condition, column)
    return _on_values(plain, column)


def as_text(moment: pd.Timestamp | datetime.time, operator: str) -> str:
    """Text sorts as time does, but one moment has several spellings. This takes them all in.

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


def _points(plain: Portable, values: list[Any]) -> Portable:
    ranges = tuple(((">=", value), ("<=", value)) for value in values)
    return replace(plain, levels=(), ranges=ranges, as_text=False)


def _guessed(plain: Portable) -> Portable:
    """Levels that spell dates most likely are dates, which a database may spell otherwise."""
    texts = [x for x in plain.levels if isinstance(x, str) and _MOMENT.fullmatch(x)]
    if not texts or len(texts) < len(plain.levels):
        return plain
    moments = pd.to_datetime(texts, format="ISO8601", errors="coerce")
    return plain if moments.hasnans else _points(plain, list(moments))


def _on_categories(plain: Portable, condition: Condition, column: pd.Series) -> Portable:
    """Other systems hold the categories' values, in no order."""
    values = pd.Series(column.cat.categories, name=column.name)
    if isinstance(condition, Interval) and column.cat.ordered and any(plain.ranges):
        every = values.astype(column.dtype)
        plain = replace(plain, ranges=())
        if inside := values[condition_mask(condition, every)].tolist():
            listed = Levels(plain.name, inside)
            plain = replace(plain, levels=listed.levels, as_text=listed.as_text)
    return _on_values(plain, values)


def _on_values(plain: Portable, column: pd.Series) -> Portable:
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
    return replace(plain, levels=levels) if is_exact or not levels else _points(plain, list(levels))
