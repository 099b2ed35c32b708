"""Conditions as narwhals expressions, for a table that stays in its engine. Values are literals."""

import datetime
import operator
import re
from collections.abc import Hashable, Iterable, Sequence
from functools import reduce
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from syflow_widgets.rules.conditions import Condition
from syflow_widgets.rules.engines import Engine, balanced
from syflow_widgets.rules.masks import conversion_for, needs_order
from syflow_widgets.rules.parts import Field, Part, exact_pattern, is_term, lineage, whole_of
from syflow_widgets.rules.portable import OPERATORS, PortableCondition, as_text
from syflow_widgets.rules.schema import DateText, Kept, NumberText

GLANCE_ROWS = 1_000
_READ_DATES = "DuckDB", "polars"
_WITHOUT_NAN = "sqlite", "mysql", "tsql"
_NUMBER = r"^-?([0-9]+\.?[0-9]*|\.[0-9]+)$"


def holds(conditions: Iterable[PortableCondition], engine: Engine) -> nw.Expr:
    """Return an expression that is true where all the conditions hold, and is never null."""
    reads_dates = engine.library in _READ_DATES
    own = ((x if reads_dates else x.as_list) if x.dates else x.spellings or x for x in conditions)
    tests = [_condition(each, engine) for each in own]
    first = nw.col("c0").is_null()
    return balanced(operator.and_, tests) if tests else first | ~first


def column_in(name: Hashable, engine: Engine, fields: Iterable[str] = ()) -> tuple[nw.Expr, Any]:
    """Return the expression and the type of a column or a field, or of these `fields` within it."""
    root, *path = reversed(lineage(name))
    column, kind = nw.col(engine.key(root)), engine.types[engine.key(root)]
    for field in (*(x.name for x in path if isinstance(x, Field)), *fields):
        kinds = {x.name: x.dtype for x in getattr(kind, "fields", ())}
        if field not in kinds:
            raise KeyError(f"{root!r} has no field {field!r}.")
        column, kind = column.struct.field(field), kinds[field]
    return column, kind


def number_in(name: Hashable, numbers: NumberText | None, engine: Engine) -> nw.Expr:
    return _as_number(*column_in(name, engine), numbers)


def _as_number(column: nw.Expr, kind: Any, numbers: NumberText | None) -> nw.Expr:
    if numbers is None:
        return (column.cast(nw.Int32) if kind == nw.Boolean else column).cast(nw.Float64)
    text = plain = column.cast(nw.String)
    for old, new in numbers.replacements:
        plain = plain.str.replace_all(old, new, literal=True)
    number: nw.Expr = nw.when(plain.str.contains(_NUMBER)).then(plain).cast(nw.Float64)
    for exception, value in numbers.exceptions:
        known = nw.lit(value, nw.Float64)
        number = nw.when(text == exception).then(known).otherwise(number)
    return number


def kept_in(engine: Engine, condition: Condition) -> Kept:
    """Describe a condition's column from its type. Only a range on text fetches some values."""
    (cells, kind), values = column_in(condition.feature, engine), None
    if is_term(condition.feature):
        kind = nw.Unknown()
    if isinstance(kind, nw.Enum):
        values = pd.Series(pd.Categorical(kind.categories, kind.categories, ordered=True))
    elif isinstance(kind, nw.Datetime):
        values = pd.Series([pd.Timestamp("2000", tz=kind.time_zone)])
    elif isinstance(kind, nw.Duration):
        values = pd.Series([pd.Timedelta(0)]).dt.as_unit(kind.time_unit)
    elif kind.is_numeric():
        values = pd.Series(
            [0], dtype=int if kind.is_integer() else f"f{4 if kind == nw.Float32 else 8}"
        )
    elif kind.base_type() in _EXAMPLES:
        values = pd.Series([_EXAMPLES[kind.base_type()]])
    elif needs_order(condition):
        values = engine.fetch(engine.frame.select(x=cells).drop_nulls().head(GLANCE_ROWS))["x"]
    column = pd.Series([""] if values is None else values, name=whole_of(condition.feature))
    kept = Kept.of(column, conversion_for(condition, column), engine.names)
    return kept._replace(is_complete=False)


_EXAMPLES: dict[Any, object] = {
    nw.Boolean: True,
    nw.Date: datetime.date(2000, 1, 1),
    nw.Time: datetime.time(),
}


def _condition(own: PortableCondition, engine: Engine) -> nw.Expr:
    column, kind = column_in(own.name, engine, own.fields)
    if own.part and own.part.is_term:
        has = _has_term(column, kind, own.part).fill_null(False)
        return has if own.levels[0] else ~has
    if own.dates and not kind.is_temporal():
        column, kind = _as_date(column, own.dates), nw.Datetime("us")
    if own.part:
        column, kind = _date_part(column, kind, own, engine), nw.Int32()
    elif own.numbers or kind.is_float() or kind == nw.Decimal:
        column = _as_number(column, kind, own.numbers)
    elif own.is_text or own.as_text or kind in (nw.Enum, nw.Categorical):
        column = column.cast(nw.String)
    elif kind == nw.Date:
        column = column.cast(nw.Datetime("us"))
    column = column.str.replace_all("T", " ", literal=True) if own.has_t else column
    missing = column.is_null()
    if kind.is_float() and engine.dialect not in _WITHOUT_NAN:
        missing |= column.is_nan().fill_null(False)

    tests = _among(column, own.levels, engine)
    for comparisons in own.ranges:
        parts = (
            OPERATORS[x](column, _literal(_value(own, kind, x, y), engine)) for x, y in comparisons
        )
        tests.append(reduce(operator.and_, parts, ~missing))
    if not tests:  # The condition only tests for missing values.
        takes = {(True, False): missing, (False, True): ~missing}
        return takes.get(
            (own.or_missing, own.negated), missing == (missing if own.negated else ~missing)
        )
    passes: nw.Expr = balanced(operator.or_, tests).fill_null(False)
    passes = ~passes if own.negated else passes
    return missing | passes if own.or_missing else ~missing & passes


def _has_term(column: nw.Expr, kind: Any, part: Part) -> nw.Expr:
    is_list = isinstance(kind, nw.List | nw.Array)
    if is_list != (part.kind == "tag" and part.separator is None):
        raise TypeError(
            f"{part.column!r} holds {'lists' if is_list else 'no lists'}, unlike {part}."
        )
    if is_list:
        return column.cast(nw.List(kind.inner)).list.contains(part.term)
    if part.separator is None:
        return column.cast(nw.String).str.contains("|".join(exact_pattern(str(part.term))))
    mark = part.separator.strip(" ")
    closed = nw.concat_str(nw.lit(mark), column.cast(nw.String), nw.lit(mark))
    for spaced in (f"{mark} ", f" {mark}"):
        closed = closed.str.replace_all(spaced, mark, literal=True)
    return closed.str.contains(f"{mark}{part.term}{mark}", literal=True)


def _as_date(column: nw.Expr, dates: DateText) -> nw.Expr:
    text = plain = column.cast(nw.String)
    for exception, meant in dates.exceptions:
        plain = nw.when(text == exception).then(nw.lit(meant, nw.String)).otherwise(plain)
    # A sample may not have shown each marker of a missing date, which the engine would refuse.
    dated: nw.Expr = nw.when(plain.str.contains("[1-9]")).then(plain)
    return dated.str.to_datetime(dates.form)


def _date_part(column: nw.Expr, kind: Any, own: PortableCondition, engine: Engine) -> nw.Expr:
    assert own.part is not None
    if not kind.is_temporal():  # It is ISO 8601, in which the local date and hour come first.
        text = column.cast(nw.String)
        if own.part.kind == "hour":
            return nw.concat_str(text, nw.lit(" 00")).str.slice(11, 2).cast(nw.Int32)
        day = text.str.slice(0, 10)
        column = day.str.to_date("%Y-%m-%d") if engine.library == "polars" else day.cast(nw.Date)
    elif own.zone and (zone := getattr(kind, "time_zone", None)) and engine.library == "polars":
        column = column.dt.convert_time_zone(own.zone)
    elif own.zone and zone and own.zone.removeprefix("Etc/") != zone.removeprefix("Etc/"):
        raise ValueError(
            f"{own.part} is that in {own.zone}, but {engine.library} gives the times in {zone}. "
            "Set its time zone, or use to_sql()."
        )
    number: nw.Expr = getattr(column.dt, own.part.kind)().cast(nw.Int32)
    return number - 1 if own.part.kind == "weekday" else number


def _among(column: nw.Expr, levels: Sequence[Any], engine: Engine) -> list[nw.Expr]:
    """Return tests, of which a value among the levels passes one.

    Ibis sends Spark a text, in which Spark would replace ${name} even inside quotes.
    """
    is_text_query = engine.library == "Ibis" and engine.dialect == "spark"
    risky = [x for x in levels if is_text_query and "${" in str(x)]
    plain = [x for x in levels if x not in risky]
    split = (nw.concat_str(*map(nw.lit, re.split(r"(?<=\$)", x))) for x in risky)
    return [column.is_in(plain)] * bool(plain) + [column == x for x in split]


def _literal(value: Any, engine: Engine) -> nw.Expr:
    """Return a literal. Ibis needs the unit of a duration, and Spark does not accept one."""
    needs_unit = isinstance(value, datetime.timedelta) and engine.library == "Ibis"
    return nw.lit(value, nw.Duration("us") if needs_unit else None)


def _value(own: PortableCondition, kind: Any, sign: str, bound: Any) -> Any:
    if isinstance(bound, pd.Timestamp | datetime.time) and own.is_text:
        if getattr(bound, "tz", None):
            raise ValueError(f"{own.name!r} holds dates with zones as text. Convert it first.")
        return as_text(bound, sign)
    if isinstance(bound, pd.Timestamp):
        zone = getattr(kind, "time_zone", None)
        return (bound.tz_convert(zone) if bound.tz else bound).to_pydatetime(warn=False)
    if isinstance(bound, pd.Timedelta):
        if kind.is_integer():  # pandas may write a duration to Parquet as an integer.
            return bound / pd.Timedelta(1, pd.Series(dtype=own.dtype).dt.unit)
        return bound.to_pytimedelta()
    with np.errstate(over="ignore"):  # pandas rounds a bound to the column's precision.
        return float(np.float32(bound)) if kind == nw.Float32 else bound
