"""Fields, parts of dates, words, tags and dates held as text, in each dialect of SQL.

A function returns None where a dialect has no such expression.
"""

import re
from collections.abc import Callable
from typing import Any, TypeAlias

from syflow_widgets.rules.parts import MONTHS, WORD_CHARACTERS, Part, exact_pattern

Literal: TypeAlias = Callable[[Any], str]

_FIELDS = {"duckdb": "({})", "spark": "{}", "bigquery": "{}"}
_WEEKDAYS = {  # Monday is 0, as in pandas.
    "sqlite": "(CAST(STRFTIME('%w', {}) AS INTEGER) + 6) % 7",
    "duckdb": "EXTRACT(ISODOW FROM {}) - 1",
    "postgres": "EXTRACT(ISODOW FROM {}) - 1",
    "mysql": "WEEKDAY({})",
    "spark": "WEEKDAY({})",
    "bigquery": "MOD(EXTRACT(DAYOFWEEK FROM {}) + 5, 7)",
    "snowflake": "DAYOFWEEKISO({}) - 1",
    "tsql": "DATEDIFF(DAY, CAST('0001-01-01' AS DATE), {}) % 7",
}
_IN_ZONE = {
    "duckdb": "{0} AT TIME ZONE {1}",
    "postgres": "{0} AT TIME ZONE {1}",
    "spark": "CONVERT_TIMEZONE('UTC', {1}, "
    "TIMESTAMPADD(SECOND, CAST({0} AS BIGINT), TIMESTAMP_NTZ '1970-01-01'))",
    "bigquery": "DATETIME({0}, {1})",
    "snowflake": "CONVERT_TIMEZONE({1}, {0})",
    "sqlite": "{0}",  # These two are given the local time by `DataFrame.to_sql`.
    "mysql": "{0}",
}
_MATCHES = {
    "duckdb": "REGEXP_MATCHES({}, {})",
    "postgres": "{} ~ {}",
    "mysql": "CONVERT({} USING utf8mb4) COLLATE utf8mb4_bin REGEXP {}",
    "spark": "{} RLIKE {}",
    "bigquery": "REGEXP_CONTAINS({}, {})",
    "snowflake": "REGEXP_INSTR({}, {}) > 0",
}
_IN_LIST = {
    "duckdb": "LIST_CONTAINS({0}, {1})",
    "postgres": "{1} = ANY({0})",
    "spark": "ARRAY_CONTAINS({0}, {1})",
    "bigquery": "{1} IN UNNEST({0})",
    "snowflake": "ARRAY_CONTAINS(TO_VARIANT({1}), {0})",
}
_POSITIONS = {
    "sqlite": "INSTR({0}, {1})",
    "mysql": "INSTR(CAST(CONVERT({0} USING utf8mb4) AS BINARY), {1})",
    "bigquery": "STRPOS({0}, {1})",
    "tsql": "CHARINDEX({1}, {0} COLLATE Latin1_General_BIN2)",
}
_DIRECTIVES = "YymdHIMSpbB"
_SQL_CODES = "YYYY YY MM DD HH24 HH12 MI SS AM Mon FMMonth"
# Each dialect's function that reads a date, and its code for each of `_DIRECTIVES`.
_DATE_READERS = {
    "duckdb": ("TRY_STRPTIME({}, {})", "%Y %y %m %d %H %I %M %S %p %b %B"),
    "bigquery": ("SAFE.PARSE_DATETIME({1}, {0})", "%Y %y %m %d %H %I %M %S %p %b %B"),
    "mysql": ("STR_TO_DATE({}, {})", "%Y %y %m %d %H %h %i %s %p %b %M"),
    "postgres": ("CAST(TO_TIMESTAMP({}, {}) AS TIMESTAMP)", _SQL_CODES),
    "snowflake": ("TRY_TO_TIMESTAMP_NTZ({}, {})", _SQL_CODES.replace("FMMonth", "MMMM")),
    "spark": ("TO_TIMESTAMP_NTZ({}, {})", "yyyy yy M d H h m s a MMM MMMM"),
}


def field(column: str, name: str, dialect: str) -> str | None:
    """Select a struct's field, whose `name` is quoted already."""
    return f"{_FIELDS[dialect].format(column)}.{name}" if dialect in _FIELDS else None


def in_zone(moment: str, zone: str, dialect: str) -> str | None:
    return _IN_ZONE[dialect].format(moment, zone) if dialect in _IN_ZONE else None


def date_part(moment: str, kind: str, dialect: str) -> str:
    if dialect == "sqlite":  # Its functions would turn a time with an offset into UTC.
        moment = f"SUBSTR({moment}, 1, 16)"
    if kind == "weekday":
        return f"({_WEEKDAYS[dialect].format(moment)})"
    if dialect == "sqlite":
        code = {"hour": "%H", "day": "%d", "month": "%m"}[kind]
        return f"CAST(STRFTIME('{code}', {moment}) AS INTEGER)"
    template = "DATEPART({}, {})" if dialect == "tsql" else "EXTRACT({} FROM {})"
    return template.format(kind.upper(), moment)


def has_term(column: str, part: Part, dialect: str, literal: Literal) -> str | None:
    """Test for a word or a tag. The test may be null where the cell is."""
    if part.kind == "word" and dialect == "sqlite":
        other = f"[^{WORD_CHARACTERS}]"
        patterns = exact_pattern(str(part.term), (other, other))
        return " OR ".join(f"' ' || {column} || ' ' GLOB {literal(f'*{x}*')}" for x in patterns)
    if part.kind == "word":
        pattern = literal("|".join(exact_pattern(str(part.term))))
        return _MATCHES[dialect].format(column, pattern) if dialect in _MATCHES else None
    if part.separator is None:
        return _IN_LIST[dialect].format(column, literal(part.term)) if dialect in _IN_LIST else None
    mark = part.separator.strip(" ")
    own, after, before = map(literal, (mark, f"{mark} ", f" {mark}"))
    closed = f"{own} || {column} || {own}"
    closed = f"CONCAT({own}, {column}, {own})" if dialect in ("mysql", "tsql") else closed
    closed = f"REPLACE(REPLACE({closed}, {after}, {own}), {before}, {own})"
    position = _POSITIONS.get(dialect, "POSITION({1} IN {0})")
    return f"{position.format(closed, literal(f'{mark}{part.term}{mark}'))} > 0"


def read_date(text: str, form: str, dialect: str, literal: Literal) -> str | None:
    """Read text of the `strptime` format `form`. In SQLite the result is ISO 8601 text."""
    if dialect == "sqlite":
        return _read_in_sqlite(text, form)
    if dialect not in _DATE_READERS or (dialect == "spark" and "%y" in form):
        return None  # Spark puts every year of two digits in this century.
    reader, codes = _DATE_READERS[dialect]
    own = dict(zip(_DIRECTIVES, codes.split(), strict=True))
    return reader.format(text, literal(re.sub("%(.)", lambda x: own[x[1]], form)))


def _read_in_sqlite(text: str, form: str) -> str:
    """SQLite reads only ISO 8601, so each number is taken from the front of the text in turn."""
    rest, parts = text, dict.fromkeys("HMS", "0")
    for directive, gap in re.findall("%(.)([^%]*)", form):
        parts[directive] = f"CAST({rest} AS INTEGER)"
        if directive in "bB":
            names = " ".join(month[:3].lower() for month in MONTHS)
            parts["m"] = f"(INSTR('{names}', LOWER(SUBSTR({rest}, 1, 3))) + 3) / 4"
            rest = f"LTRIM(LOWER({rest}), 'abcdefghijlmnoprstuvy')"
        else:
            rest = f"LTRIM({rest}, '0123456789')"
        rest = f"SUBSTR({rest}, {len(gap) + 1})"
    if "y" in parts:
        parts["Y"] = f"({parts['y']} + 31) % 100 + 1969"
    if "I" in parts:
        parts["H"] = f"{parts['I']} % 12 + 12 * ({text} LIKE '%pm%')"
    numbers = ", ".join(parts[x] for x in "YmdHMS")
    return f"DATETIME(PRINTF('%04d-%02d-%02d %02d:%02d:%02d', {numbers}))"
