"""Conditions as the expression of a SQL WHERE clause. sqlglot spells text and types."""

import datetime
import math
from collections.abc import Iterable
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from syflow_widgets.rules import sql_parts
from syflow_widgets.rules.conditions import Bound, Level
from syflow_widgets.rules.frames import did_you_mean
from syflow_widgets.rules.parts import Part
from syflow_widgets.rules.portable import PortableCondition, as_text
from syflow_widgets.rules.schema import DateText, NumberText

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
_WITH_INTERVALS = "duckdb", "spark"
# These dialects' `=` ignores case and trailing spaces. SQL Server ignores the spaces under any
# collation.
_EXACT_TEXT = {
    "mysql": "CAST(CONVERT({} USING utf8mb4) AS BINARY)",
    "tsql": "({} + N'|') COLLATE Latin1_General_BIN2",
}
# These tests for NaN work on a column of any type.
_NAN_TESTS = {
    "duckdb": "TYPEOF({0}) IN ('FLOAT', 'DOUBLE') AND CAST({0} AS TEXT) IN ('nan', '-nan')",
    "postgres": "CAST(PG_TYPEOF({0}) AS TEXT) IN ('real', 'double precision', 'numeric') "
    "AND CAST({0} AS TEXT) = 'NaN'",
    "spark": "TYPEOF({0}) IN ('float', 'double') AND CAST({0} AS STRING) = 'NaN'",
    "snowflake": "TYPEOF(TO_VARIANT({0})) = 'DOUBLE' AND TO_VARCHAR({0}) = 'NaN'",
    "bigquery": "{0} <> {0}",
}
# The type of a date and time with no zone, where that is not TIMESTAMP.
_LOCAL_TIME = {"mysql": "DATETIME", "bigquery": "DATETIME", "tsql": "DATETIME2"}
_QUOTES = {"mysql": ("`", "`"), "spark": ("`", "`"), "tsql": ("[", "]")}
_NEVER = "1 = 0"


def to_sql(conditions: Iterable[PortableCondition], dialect: str | None) -> str:
    if dialect is None:
        raise TypeError(
            "to_sql needs a dialect, since one database reads another's quotes as text. Pass "
            f"dialect= one of {', '.join(map(repr, DIALECTS))}."
        )
    if dialect not in DIALECTS:
        names = {name.lower(): key for key, name in DIALECTS.items()}
        meant = names.get(str(dialect).lower())
        hint = f" Did you mean {meant!r}?" if meant else did_you_mean(dialect, DIALECTS)
        raise ValueError(f"dialect must be one of {', '.join(DIALECTS)}, not {dialect!r}.{hint}")
    return (
        " AND ".join(_Writer(_for(dialect, x), dialect).condition() for x in conditions) or "1 = 1"
    )


def _for(dialect: str, own: PortableCondition) -> PortableCondition:
    """Return the condition, or else its list of texts if the dialect cannot read them."""
    if own.dates:
        return own if sql_parts.read_date("", own.dates.form, dialect, str) else own.as_list
    return own.spellings or own if dialect == "mysql" else own


class _Writer:
    def __init__(self, condition: PortableCondition, dialect: str) -> None:
        from sqlglot import exp  # Slow to import.

        self._exp, self._condition, self._dialect = exp, condition, dialect
        if condition.has_namesake and dialect != "postgres":
            self._refuse("it cannot be told from a column whose name differs only in case")
        self._column = self._quoted(condition.name)
        for name in map(self._quoted, condition.fields):
            inner = sql_parts.field(self._column, name, dialect)
            self._column = inner or self._refuse("it has no structs")
        bounds = [bound for each in condition.ranges for _, bound in each]
        self._holds_numbers = any(type(x) in (int, float) for x in (*bounds, *condition.levels))
        self._unit = None
        if getattr(condition.dtype, "kind", None) == "m":
            self._unit = pd.Series(dtype=condition.dtype).dt.unit
        if self._unit and dialect not in _WITH_INTERVALS:
            # `DataFrame.to_sql` writes a missing duration as the smallest 64-bit integer.
            self._column = f"NULLIF({self._column}, {-(2**63)})"
        if condition.has_t:
            self._column = f"REPLACE({self._column}, 'T', ' ')"
        if condition.numbers:
            self._column = self._as_number(condition.numbers)
        if condition.dates:
            self._column = self._as_date(condition.dates)
        if condition.part and not condition.part.is_term:
            self._column = sql_parts.date_part(self._local_time(), condition.part.kind, dialect)

    def _quoted(self, name: str) -> str:
        dialect = self._dialect
        if not name or (dialect == "spark" and "${" in name):
            self._refuse("that name cannot be written there")
        # Older versions of sqlglot leave some dialects' quotes in a name as they are.
        if dialect == "bigquery":
            return "`{}`".format(
                name.replace("\\", "\\\\").replace("`", "\\`").replace("\n", "\\n")
            )
        start, end = _QUOTES.get(dialect, ('"', '"'))
        return start + name.replace(end, end * 2) + end

    def _refuse(self, reason: str) -> NoReturn:
        raise ValueError(
            f"The condition on {self._condition.name!r} has no form in {DIALECTS[self._dialect]}: "
            f"{reason}."
        )

    def _as_number(self, numbers: NumberText) -> str:
        text = plain = self._column
        for old, new in numbers.replacements:
            plain = f"REPLACE({plain}, {self._literal(old)}, {self._literal(new)})"
        return self._with_exceptions(text, numbers.exceptions, self._cast(plain, "DOUBLE"))

    def _with_exceptions(self, text: str, exceptions: Iterable[tuple[str, Any]], usual: str) -> str:
        cases = "".join(
            f"WHEN {self._literal(odd)} THEN {'NULL' if value is None else self._literal(value)} "
            for odd, value in exceptions
        )
        return f"CASE {text} {cases}ELSE {usual} END" if cases else usual

    def _as_date(self, dates: DateText) -> str:
        text = self._with_exceptions(self._column, dates.exceptions, self._column)
        return str(sql_parts.read_date(text, dates.form, self._dialect, self._literal))

    def _local_time(self) -> str:
        """Return the column's dates as its own clocks show them."""
        own, dialect = self._condition, self._dialect
        if own.is_text and dialect != "sqlite":
            kind = "TIMESTAMP_NTZ" if dialect == "spark" else _LOCAL_TIME.get(dialect, "TIMESTAMP")
            return f"CAST(REPLACE(SUBSTRING({self._column}, 1, 16), 'T', ' ') AS {kind})"
        if own.zone:
            local = sql_parts.in_zone(self._column, self._literal(own.zone), dialect)
            return local or self._refuse("it does not know the names of time zones")
        return self._column

    def _has_term(self, part: Part) -> str:
        test = sql_parts.has_term(self._column, part, self._dialect, self._literal)
        test = test or self._refuse(f"it has no {'lists' if part.kind == 'tag' else 'patterns'}")
        if self._condition.levels[0]:
            return f"({test})"
        return f"CASE WHEN {test} THEN 1 ELSE 0 END = 0"  # A null lacks every term.

    def _is_nan(self) -> str | None:
        """Return a SQL test for NaN, or None if none is needed.

        pandas treats NaN as missing. In the dialects of `_NAN_TESTS` it is a value, and in all but
        BigQuery the largest.
        """
        own, column = self._condition, self._column
        is_float = getattr(own.dtype, "kind", None) == "f" and not own.numbers
        is_unknown = own.dtype is None and not (own.is_text or own.levels or any(own.ranges))
        if self._dialect not in _NAN_TESTS or not (
            is_float or is_unknown or (own.dtype is None and self._holds_numbers)
        ):
            return None
        if is_unknown or self._dialect == "bigquery":
            return _NAN_TESTS[self._dialect].format(column)
        # With `=`, these could skip blocks by their minimum and maximum, and miss a NaN.
        if self._dialect in ("duckdb", "spark"):
            return f"ISNAN({column})"
        return f"{column} = {self._cast(repr('NaN'), 'DOUBLE')}"

    def condition(self) -> str:
        own, nan = self._condition, self._is_nan()
        if own.part and own.part.is_term:
            return self._has_term(own.part)
        if not own.levels and not own.ranges:
            test = f"{self._column} IS NOT NULL" if own.negated else None
        else:
            test = self._among() if own.levels else self._within()
        missing = f"{self._column} IS NULL" + f" OR {nan}" * bool(nan)
        if own.or_missing:
            return f"({test} OR {missing})" if test else f"({missing})" if nan else missing
        is_open = own.negated or any(all(x[0] == ">" for x, _ in each) for each in own.ranges)
        return f"{test} AND NOT ({nan})" if test and nan and is_open else test or _NEVER

    def _among(self) -> str:
        own, subject = self._condition, self._column
        if own.as_text:
            subject = self._cast(subject, "TEXT")
        literals = map(self._literal, own.levels)
        if all(isinstance(level, str) for level in own.levels) and self._dialect in _EXACT_TEXT:
            subject = _EXACT_TEXT[self._dialect].format(subject)
            literals = map(self._exact_text, map(str, own.levels))
        listed = ", ".join(literals)
        if len(own.levels) == 1:
            return f"{subject} {'<>' if own.negated else '='} {listed}"
        return f"{subject} {'NOT IN' if own.negated else 'IN'} ({listed})"

    def _within(self) -> str:
        tests = [
            " AND ".join(self._comparison(*each) for each in comparisons)
            or f"{self._column} IS NOT NULL"
            for comparisons in self._condition.ranges
        ]
        if self._condition.negated:
            return f"NOT ({' OR '.join(tests)})"
        return tests[0] if len(tests) == 1 else f"({' OR '.join(tests)})"

    def _comparison(self, operator: str, bound: Bound) -> str:
        if isinstance(bound, pd.Timestamp):
            return self._of_dates(operator, bound)
        if isinstance(bound, datetime.time):
            is_text = self._condition.is_text or self._dialect in ("sqlite", "postgres", "duckdb")
            value = self._literal(as_text(bound, operator) if is_text else bound.isoformat())
        elif isinstance(bound, pd.Timedelta):
            return self._of_durations(operator, bound)
        else:
            value = self._narrow_float(operator, bound) or self._literal(bound)
        return f"{self._column} {operator} {value}"

    def _of_dates(self, operator: str, bound: pd.Timestamp) -> str:
        column, dialect = self._column, self._dialect
        if bound.tz is not None and dialect != "mysql":
            return self._of_zoned_dates(operator, bound)
        if bound.tz is not None and self._condition.dtype is None:
            self._refuse("it has no dates with a zone. Pass the table, to tell how it holds them")
        if bound.tz is not None and self._condition.is_text:
            self._refuse("it cannot read the zones in its text")
        if dialect == "sqlite" and self._condition.dtype is None and bound != bound.normalize():
            column = f"REPLACE({column}, 'T', ' ')"
        bound = bound.tz_localize(None)
        text = as_text(bound, operator)
        # With no frame the column may hold text, and a bare day suits that as well as dates.
        is_untyped = self._condition.dtype is None and dialect in ("postgres", "duckdb")
        # BigQuery may hold the column as a TIMESTAMP, which it does not compare with a DATETIME.
        is_untyped |= dialect == "bigquery"
        if (
            dialect == "sqlite"
            or self._condition.is_text
            or (is_untyped and text == str(bound.date()))
        ):
            return f"{column} {operator} '{text}'"
        kind = _LOCAL_TIME.get(dialect, "TIMESTAMP")
        column = f"CAST({column} AS {kind})" if is_untyped else column
        return f"{column} {operator} CAST('{bound.isoformat(' ')}' AS {kind})"

    def _of_zoned_dates(self, operator: str, bound: pd.Timestamp) -> str:
        column, text = self._column, bound.isoformat(" ")
        if self._dialect == "sqlite":
            # SQLAlchemy stores local time with no offset, so append the bound's offset. Text that
            # has its own offset then gives NULL, and is read as it is.
            day = f"julianday({column})"
            if bound.utcoffset():
                day = f"COALESCE(julianday({column} || '{text[-6:]}'), {day})"
            return f"{day} {operator} julianday('{text}')"
        column = self._cast(column, "TIMESTAMPTZ") if self._condition.is_text else column
        return f"{column} {operator} {self._cast(repr(text), 'TIMESTAMPTZ')}"

    def _of_durations(self, operator: str, duration: pd.Timedelta) -> str:
        """Compare durations. pandas writes them to databases and Parquet as counts of a unit."""
        column, micros = self._column, _count(duration, "us")
        if self._dialect == "duckdb":
            return f"{column} {operator} TO_MICROSECONDS({round(micros)})"
        if self._unit is None:
            self._refuse("only the table knows the unit of its durations. Pass it too")
        count = _count(duration, self._unit)
        if self._dialect != "spark":
            return f"{column} {operator} {count}"
        either = f"IF(TYPEOF({column}) = 'bigint', {count}, {micros / 10**6:.6f})"
        return f"CAST({column} AS DECIMAL(38, 6)) {operator} {either}"

    def _exact_text(self, text: str) -> str:
        if self._dialect == "tsql":
            return self._literal(f"{text}|")
        if "\\" in text:  # The meaning of a backslash depends on the server's mode.
            return f"X'{text.encode().hex()}'"
        return (
            self._literal(text)
            if text.isascii()
            else f"CONVERT({self._literal(text)} USING utf8mb4)"
        )

    def _narrow_float(self, operator: str, bound: Any) -> str | None:
        """Return a bound for a narrow float column, or None if the plain one will do.

        pandas rounds a bound to the column's precision, and a database does not. A bound midway to
        the next such float picks the same rows, however they were widened.
        """
        dtype = getattr(self._condition.dtype, "numpy_dtype", self._condition.dtype)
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
            literal = exp.National(this=value) if needs_unicode else exp.Literal.string(value)
            text = str(literal.sql(self._dialect))
            # Spark would put a variable's value in the place of ${name}, even inside quotes.
            return text.replace("${", "\\u0024{") if self._dialect == "spark" else text
        if isinstance(value, bool):
            return str(int(value)) if self._dialect == "tsql" else str(value).upper()
        if isinstance(value, float) and math.isinf(value):
            return self._infinity("-" * (value < 0))
        text = repr(value)
        # Without an exponent, a long number may be read as a decimal and rounded differently.
        is_long = isinstance(value, float) and len(text) > 15 and "e" not in text
        return f"{text}e0" if is_long and self._dialect != "sqlite" else text

    def _infinity(self, sign: str) -> str:
        if self._dialect in ("mysql", "tsql"):  # These have no infinity.
            return f"{sign}{float(np.finfo(float).max)!r}"
        return f"{sign}9e999" if self._dialect == "sqlite" else self._cast(f"'{sign}inf'", "DOUBLE")

    def _cast(self, sql: str, kind: str) -> str:
        return str(self._exp.cast(self._exp.Var(this=sql), kind).sql(self._dialect))


def _count(duration: pd.Timedelta, unit: Any) -> int | float:
    tick = pd.Timedelta(1, unit).as_unit(unit)
    return float(duration / tick) if duration % tick else int(duration // tick)
