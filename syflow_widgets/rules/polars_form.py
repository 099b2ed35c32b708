"""Conditions as a polars expression. Importing this needs polars."""

import datetime
from collections.abc import Iterable
from typing import Any

import pandas as pd
import polars as pl
import polars.selectors as cs

from syflow_widgets.rules.conditions import Bound
from syflow_widgets.rules.parts import Part, exact_pattern
from syflow_widgets.rules.portable import OPERATORS, PortableCondition, as_text
from syflow_widgets.rules.schema import DateText, NumberText


def to_polars(conditions: Iterable[PortableCondition]) -> pl.Expr:
    """Return an expression for the conditions. It is never null, so it can be negated safely."""
    tests = [*map(_condition, conditions)]
    return pl.all_horizontal(tests) if tests else pl.repeat(True, pl.len())


def _condition(own: PortableCondition) -> pl.Expr:
    # Select by an escaped pattern, since `pl.col` would take a name such as "*" for a pattern.
    chosen = cs.matches(f"^{pl.escape_regex(own.name)}$")
    is_pattern = own.name == "*" or (own.name.startswith("^") and own.name.endswith("$"))
    column = chosen.as_expr() if is_pattern else pl.col(own.name)
    for name in own.fields:
        column = column.struct.field(name)
    if own.part and own.part.is_term:
        return _has_term(column, own.part).fill_null(False) == own.levels[0]
    column = _as_date(column, own.dates) if own.dates else column
    column = _date_part(column, own.part, own) if own.part else column
    column = _as_number(column, own.numbers) if own.numbers else column
    column = column.str.replace("T", " ") if own.has_t else column
    missing = pl.any_horizontal(column.is_null(), (chosen & cs.float()).is_nan())
    if own.fields and getattr(own.dtype, "kind", "f") == "f":
        missing |= (column.cast(pl.String) == "NaN") & (own.dtype is not None or not own.levels)
        missing = missing.fill_null(True)

    texts = [level for level in own.levels if isinstance(level, str)]
    tests = [column.cast(pl.String).is_in(texts)] if texts else []
    tests += [column == level for level in own.levels if not isinstance(level, str)]
    tests += [
        pl.all_horizontal(True, *(_comparison(own, column, *each) for each in comparisons))
        for comparisons in own.ranges
    ]
    passes = pl.any_horizontal(False, *tests).fill_null(False)
    passes = ~passes if own.negated else passes
    return missing | passes if own.or_missing else ~missing & passes


def _has_term(column: pl.Expr, part: Part) -> pl.Expr:
    if part.kind == "word":
        return column.cast(pl.String).str.contains("|".join(exact_pattern(str(part.term))))
    if part.separator is None:
        return column.list.contains(pl.lit(part.term))
    mark = part.separator.strip(" ")
    closed = pl.lit(mark) + column.cast(pl.String) + pl.lit(mark)
    for spaced in (f"{mark} ", f" {mark}"):
        closed = closed.str.replace_all(spaced, mark, literal=True)
    return closed.str.contains(f"{mark}{part.term}{mark}", literal=True)


def _date_part(column: pl.Expr, part: Part, own: PortableCondition) -> pl.Expr:
    if own.is_text:  # It is ISO 8601, in which the local date and hour come first.
        text = column.cast(pl.String).str.replace("T", " ") + pl.lit(" 00:00")
        column = text.str.slice(0, 16).str.to_datetime("%Y-%m-%d %H:%M", strict=False)
    column = column.dt.convert_time_zone(own.zone) if own.zone else column
    number: pl.Expr = getattr(column.dt, part.kind)()
    return number - 1 if part.kind == "weekday" else number


def _as_date(column: pl.Expr, dates: DateText) -> pl.Expr:
    text = column.cast(pl.String)
    text = text.replace(dict(dates.exceptions)) if dates.exceptions else text
    return text.str.to_datetime(dates.form, time_unit="us", strict=False)


def _as_number(column: pl.Expr, numbers: NumberText) -> pl.Expr:
    text = plain = column.cast(pl.String)
    for old, new in numbers.replacements:
        plain = plain.str.replace_all(old, new, literal=True)
    number = plain.cast(pl.Float64, strict=False)
    for exception, value in numbers.exceptions:
        number = pl.when(text == exception).then(pl.lit(value, pl.Float64)).otherwise(number)
    return number


def _comparison(own: PortableCondition, column: pl.Expr, sign: str, bound: Bound) -> pl.Expr:
    value: Any = bound
    is_known = own.dtype is not None and not own.is_text
    if isinstance(bound, pd.Timedelta):
        column, value = _ticks(column.dt.total_nanoseconds(), column.dt.total_microseconds(), bound)
    elif isinstance(bound, pd.Timestamp) and (bound.tz is not None or is_known):
        column = column.str.to_datetime(time_zone="UTC") if own.is_text else column
        column, value = _ticks(column.dt.epoch("ns"), column.dt.epoch("us"), bound)
    # Comparing as text suits both dates and their text.
    elif isinstance(bound, pd.Timestamp | datetime.time):
        column, value = column.cast(pl.String), as_text(bound, sign)
    compared: pl.Expr = OPERATORS[sign](column, pl.lit(value))
    return compared


def _ticks(
    fine: pl.Expr, coarse: pl.Expr, bound: pd.Timestamp | pd.Timedelta
) -> tuple[pl.Expr, int]:
    """Return the column and the bound in microseconds, or nanoseconds if the bound has them.

    Nanoseconds are avoided because they span just a few centuries.
    """
    bound = bound if bound.unit == "ns" else bound.as_unit("us")
    return fine if bound.unit == "ns" else coarse, int(bound.to_numpy().astype("int64"))
