"""Conditions as the expression of a SQL WHERE clause."""

import datetime
import math
from collections.abc import Iterable
from typing import Any, TypeAlias

import pandas as pd

from syflow_widgets.rules.clock import since_midnight
from syflow_widgets.rules.conditions import Bound, Condition, Interval, Levels, Missing
from syflow_widgets.rules.frames import find_column
from syflow_widgets.rules.literals import time_text, timestamp_text
from syflow_widgets.rules.masks import condition_mask

# The unit of a column of durations; None for any other column.
Unit: TypeAlias = str | None


def conditions_to_sql(conditions: Iterable[Condition], frame: pd.DataFrame | None) -> str:
    tests = (
        _condition(each, _unit_of_bounds(each))
        if frame is None
        else _condition_on(find_column(frame, each.feature), each)
        for each in conditions
    )
    return " AND ".join(tests) or "1 = 1"


def _unit_of_bounds(condition: Condition) -> Unit:
    bounds = (condition.lower, condition.upper) if isinstance(condition, Interval) else ()
    return next((bound.unit for bound in bounds if isinstance(bound, pd.Timedelta)), None)


def _condition_on(column: pd.Series, condition: Condition) -> str:
    if column.dtype.kind == "m":
        return _condition(condition, column.dt.unit)
    if isinstance(condition, Interval) and isinstance(column.dtype, pd.CategoricalDtype):
        levels = column.dropna().drop_duplicates().sort_values()
        inside = levels[condition_mask(condition, levels)].tolist()
        if inside:
            condition = Levels(condition.feature, inside, or_missing=condition.or_missing)
        elif condition.or_missing:
            condition = Missing(condition.feature)
        else:
            return "1 = 0"
    return _condition(condition, unit=None)


def _condition(condition: Condition, unit: Unit) -> str:
    column = '"' + str(condition.feature).replace('"', '""') + '"'
    if unit:
        # `DataFrame.to_sql` writes a missing duration as the least integer.
        column = f"NULLIF({column}, {-(2**63)})"
    if isinstance(condition, Missing):
        return f"{column} IS NULL"
    if isinstance(condition, Levels):
        test = _among(column, condition, unit)
    else:
        test = _between(column, condition, unit)
    return f"({test} OR {column} IS NULL)" if condition.or_missing else test


def _ticks(bound: Any, unit: Any) -> int | float:
    """A duration as `DataFrame.to_sql` writes it: a count of its column's unit."""
    duration = pd.Timedelta(since_midnight(bound) if isinstance(bound, datetime.time) else bound)
    tick = pd.Timedelta(1, unit).as_unit(unit)
    return float(duration / tick) if duration % tick else int(duration // tick)


def _among(column: str, condition: Levels, unit: Unit) -> str:
    subject = f"CAST({column} AS TEXT)" if condition.as_text else column
    listed = ", ".join(_literal(_ticks(x, unit) if unit else x) for x in condition.levels)
    if len(condition.levels) == 1:
        return f"{subject} {'<>' if condition.negated else '='} {listed}"
    return f"{subject} {'NOT IN' if condition.negated else 'IN'} ({listed})"


def _between(column: str, interval: Interval, unit: Unit) -> str:
    ends = [
        (">=" if interval.includes_lower else ">", interval.lower),
        ("<=" if interval.includes_upper else "<", interval.upper),
    ]
    tests = [
        _comparison(column, operator, _ticks(bound, unit) if unit else bound)
        for operator, bound in ends
        if bound is not None
    ]
    return " AND ".join(tests) or f"{column} IS NOT NULL"


def _comparison(column: str, operator: str, bound: Bound) -> str:
    if isinstance(bound, datetime.time):  # Times are text too, with or without their seconds.
        text = time_text(bound) if operator in (">=", "<") else bound.isoformat("microseconds")
        return f"{column} {operator} '{text}'"
    if not isinstance(bound, pd.Timestamp):
        return f"{column} {operator} {_literal(bound)}"
    # SQLite keeps dates as text. Text with offsets does not sort by time, and midnight has two
    # spellings: the short one sorts first.
    if bound.tz is not None:
        return f"julianday({column}) {operator} julianday('{bound.isoformat(sep=' ')}')"
    text = timestamp_text(bound) if operator in (">=", "<") else bound.isoformat(sep=" ")
    return f"{column} {operator} '{text}'"


def _literal(value: object) -> str:
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float) and math.isinf(value):
        return "9e999" if value > 0 else "-9e999"
    return repr(value)
