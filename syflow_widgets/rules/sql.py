"""Conditions as the expression of a SQL WHERE clause. sqlglot spells names, text and types."""

import datetime
import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from syflow_widgets.rules.conditions import Bound, Level
from syflow_widgets.rules.frames import did_you_mean
from syflow_widgets.rules.portable import Portable, as_text

DIALECTS = {
    "sqlite": "SQLite",
    "duckdb": "DuckDB",
    "postgres": "PostgreSQL",
    "mysql": "MySQL",
    "bigquery": "BigQuery",
    "snowflake": "Snowflake",
    "spark": "Spark",
    "tsql": "SQL Server",
}
_WITH_INTERVALS = {"duckdb": "TO_MICROSECONDS({})", "spark": "INTERVAL {} MICROSECONDS"}
# These ignore case by default.
_EXACT_TEXT = {"mysql": "CAST({} AS BINARY)", "tsql": "{} COLLATE Latin1_General_BIN2"}
# The type of a date and time with no zone, where that is not TIMESTAMP.
_LOCAL_TIME = {"mysql": "DATETIME", "bigquery": "DATETIME", "tsql": "DATETIME2"}
_NEVER = "1 = 0"


def to_sql(conditions: Iterable[Portable], dialect: str) -> str:
    if dialect not in DIALECTS:
        names = {name.lower(): key for key, name in DIALECTS.items()}
        meant = names.get(str(dialect).lower())
        hint = f" Did you mean {meant!r}?" if meant else did_you_mean(dialect, DIALECTS)
        raise ValueError(f"dialect must be one of {', '.join(DIALECTS)}, not {dialect!r}.{hint}")
    return " AND ".join(_Writer(each, dialect).condition() for each in conditions) or "1 = 1"


class _Writer:
    def __init__(self, condition: Portable, dialect: str) -> None:
        from sqlglot import exp  # Slow to import.

        self._exp, self._own, self._dialect = exp, condition, dialect
        self._column: str = exp.to_identifier(condition.name, quoted=True).sql(dialect)
        bounds = [bound for each in condition.ranges for _, bound in each]
        self._unit = next((x.unit for x in bounds if isinstance(x, pd.Timedelta)), None)
        if getattr(condition.dtype, "kind", None) == "m":
            self._unit = pd.Series(dtype=condition.dtype).dt.unit
        if self._unit and dialect not in _WITH_INTERVALS:
            # `DataFrame.to_sql` writes a missing duration as the least integer.
            self._column = f"NULLIF({self._column}, {-(2**63)})"

    def condition(self) -> str:
        own, missing = self._own, f"{self._column} IS NULL"
        if not own.levels and not own.ranges:
            test = f"{self._column} IS NOT NULL" if own.negated else None
        else:
            test = self._among() if own.levels else self._within()
        if not own.or_missing:
            return test or _NEVER
        return f"({test} OR {missing})" if test else missing

    def _among(self) -> str:
        own, subject = self._own, self._column
        if own.as_text:
            subject = self._cast(subject, "TEXT")
        if all(isinstance(level, str) for level in own.levels):
            subject = _EXACT_TEXT.get(self._dialect, "{}").format(subject)
        listed = ", ".join(map(self._literal, own.levels))
        if len(own.levels) == 1:
            return f"{subject} {'<>' if own.negated else '='} {listed}"
        return f"{subject} {'NOT IN' if own.negated else 'IN'} ({listed})"

    def _within(self) -> str:
        tests = [
            " AND ".join(self._comparison(*each) for each in comparisons)
            or f"{self._column} IS NOT NULL"
            for comparisons in self._own.ranges
        ]
        if self._own.negated:
            return f"NOT ({' OR '.join(tests)})"
        return tests[0] if len(tests) == 1 else f"({' OR '.join(tests)})"

    def _comparison(self, operator: str, bound: Bound) -> str:
        if isinstance(bound, pd.Timestamp):
            return self._of_dates(operator, bound)
        if isinstance(bound, datetime.time):
            is_text = self._own.is_text or self._dialect in ("sqlite", "postgres", "duckdb")
            value = self._literal(as_text(bound, operator) if is_text else bound.isoformat())
        elif isinstance(bound, pd.Timedelta):
            value = self._duration(bound)
        else:
            value = self._narrow_float(operator, bound) or self._literal(bound)
        return f"{self._column} {operator} {value}"

    def _of_dates(self, operator: str, bound: pd.Timestamp) -> str:
        column, dialect = self._column, self._dialect
        if bound.tz is not None and dialect != "mysql":  # MySQL is given the local time.
            return self._of_zoned_dates(operator, bound)
        bound = bound.tz_localize(None)
        text = as_text(bound, operator)
        # With no frame the column may hold text, and a bare day suits that as well as dates.
        may_be_text = self._own.dtype is None and dialect in ("postgres", "duckdb")
        if dialect == "sqlite" or self._own.is_text or (may_be_text and text == str(bound.date())):
            return f"{column} {operator} '{text}'"
        kind = _LOCAL_TIME.get(dialect, "TIMESTAMP")
        column = f"CAST({column} AS {kind})" if may_be_text else column
        return f"{column} {operator} CAST('{bound.isoformat(' ')}' AS {kind})"

    def _of_zoned_dates(self, operator: str, bound: pd.Timestamp) -> str:
        column, text = self._column, bound.isoformat(" ")
        if self._dialect == "sqlite":
            # SQLAlchemy stores the local time with no offset, so this adds the bound's. On a text
            # that has its own, that gives NULL, and the text is read as it is.
            day = f"julianday({column})"
            if bound.utcoffset():
                day = f"COALESCE(julianday({column} || '{text[-6:]}'), {day})"
            return f"{day} {operator} julianday('{text}')"
        column = self._cast(column, "TIMESTAMPTZ") if self._own.is_text else column
        return f"{column} {operator} {self._cast(repr(text), 'TIMESTAMPTZ')}"

    def _duration(self, duration: pd.Timedelta) -> str:
        """Without intervals, a count of the column's unit, as `DataFrame.to_sql` writes it."""
        form = _WITH_INTERVALS.get(self._dialect)
        unit: Any = "us" if form else self._unit
        tick = pd.Timedelta(1, unit).as_unit(unit)
        count = float(duration / tick) if duration % tick else int(duration // tick)
        return form.format(round(count)) if form else repr(count)

    def _narrow_float(self, operator: str, bound: Any) -> str | None:
        """pandas rounds a bound to a float32 column's precision, and a database does not.

        A bound midway to the next such float picks the same rows, however they were widened.
        """
        dtype = getattr(self._own.dtype, "numpy_dtype", self._own.dtype)
        if getattr(dtype, "kind", None) != "f" or dtype.itemsize >= 8:
            return None
        with np.errstate(over="ignore"):
            rounded = dtype.type(bound)
        if not math.isfinite(rounded) or float(rounded) == float(str(rounded)) == bound:
            return None
        neighbour = np.nextafter(
            rounded, dtype.type(-np.inf if operator in (">=", "<") else np.inf)
        )
        return f"{(float(rounded) + float(neighbour)) / 2:.11e}"

    def _literal(self, value: Level) -> str:
        exp = self._exp
        if isinstance(value, str):
            needs_unicode = self._dialect == "tsql" and not value.isascii()
            return str(
                (exp.National(this=value) if needs_unicode else exp.Literal.string(value)).sql(
                    self._dialect
                )
            )
        if isinstance(value, bool):
            return str(int(value)) if self._dialect == "tsql" else str(value).upper()
        if isinstance(value, float) and math.isinf(value):
            return self._infinity("-" * (value < 0))
        text = repr(value)
        # Without an exponent, a long number may be read as a decimal and rounded otherwise.
        is_long = isinstance(value, float) and len(text) > 15 and "e" not in text
        return f"{text}e0" if is_long and self._dialect != "sqlite" else text

    def _infinity(self, sign: str) -> str:
        if self._dialect in ("mysql", "tsql"):  # They have none.
            return f"{sign}{float(np.finfo(float).max)!r}"
        return f"{sign}9e999" if self._dialect == "sqlite" else self._cast(f"'{sign}inf'", "DOUBLE")

    def _cast(self, sql: str, kind: str) -> str:
        return str(self._exp.cast(self._exp.Var(this=sql), kind).sql(self._dialect))
