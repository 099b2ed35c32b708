"""Conditions as the expression of a SQL WHERE clause."""

import math
from collections.abc import Iterable

import pandas as pd

from syflow_widgets.rules.conditions import Bound, Condition, Interval, Levels, Missing
from syflow_widgets.rules.literals import timestamp_text


def conditions_to_sql(conditions: Iterable[Condition]) -> str:
    return " AND ".join(map(_condition, conditions)) or "1 = 1"


def _condition(condition: Condition) -> str:
    column = '"' + str(condition.feature).replace('"', '""') + '"'
    if isinstance(condition, Missing):
        return f"{column} IS NULL"
    if isinstance(condition, Interval) and _is_of_durations(condition):
        # `DataFrame.to_sql` writes a missing duration as the least integer.
        column = f"NULLIF({column}, {-(2**63)})"
    if isinstance(condition, Levels):
        test = _among(column, condition)
    else:
        test = _between(column, condition)
    return f"({test} OR {column} IS NULL)" if condition.or_missing else test


def _is_of_durations(interval: Interval) -> bool:
    return isinstance(interval.lower, pd.Timedelta) or isinstance(interval.upper, pd.Timedelta)


def _among(column: str, condition: Levels) -> str:
    subject = f"CAST({column} AS TEXT)" if condition.as_text else column
    listed = ", ".join(map(_literal, condition.levels))
    if len(condition.levels) == 1:
        return f"{subject} {'<>' if condition.negated else '='} {listed}"
    return f"{subject} {'NOT IN' if condition.negated else 'IN'} ({listed})"


def _between(column: str, interval: Interval) -> str:
    ends = [
        (">=" if interval.includes_lower else ">", interval.lower),
        ("<=" if interval.includes_upper else "<", interval.upper),
    ]
    tests = [_comparison(column, operator, bound) for operator, bound in ends if bound is not None]
    return " AND ".join(tests) or f"{column} IS NOT NULL"


def _comparison(column: str, operator: str, bound: Bound) -> str:
    if isinstance(bound, pd.Timedelta):
        return f"{column} {operator} {bound.to_timedelta64().astype('int64')}"
    if not isinstance(bound, pd.Timestamp):
        return f"{column} {operator} {_literal(bound)}"
    # SQLite keeps dates as text. Text with offsets does not sort by time, and midnight has two
    # spellings: the short one sorts first.
    if bound.tz is not None:
        return f"julianday({column}) {operator} julianday('{bound.isoformat(sep=' ')}')"
    text = timestamp_text(bound) if operator in (">=", "<") else bound.isoformat(sep=" ")
    return f"{column} {operator} '{text}'"


def _literal(value: str | int | float) -> str:
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float) and math.isinf(value):
        return "9e999" if value > 0 else "-9e999"
    return repr(value)
