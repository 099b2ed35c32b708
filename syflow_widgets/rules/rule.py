"""A rule: conditions that all hold, and its JSON form, which keeps the type of every value."""

import datetime
import math
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from syflow_widgets.rules.conditions import Condition, Interval, Levels, Missing, intersect
from syflow_widgets.rules.frames import as_frame, find_column
from syflow_widgets.rules.masks import rule_mask
from syflow_widgets.rules.parser import parse_conditions
from syflow_widgets.rules.portable import Portable, portable
from syflow_widgets.rules.sql import to_sql

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True, eq=False, repr=False)
class Rule:
    """A conjunction of conditions, at most one for each column.

    Conditions on one column are intersected. They print in the order given, which equality
    ignores. A rule with no conditions picks every row.

    >>> rule = Rule.parse("age >= 18 and region == 'north' and age < 25")
    >>> print(rule)
    18 <= age < 25 and region == "north"
    """

    conditions: tuple[Condition, ...]

    def __init__(self, conditions: Iterable[Condition] = ()) -> None:
        if isinstance(conditions, str):
            raise TypeError("Rule takes conditions. For text, use Rule.parse.")
        merged: dict[Hashable, Condition] = {}
        for condition in conditions:
            if not isinstance(condition, Condition):
                raise TypeError(f"Expected an Interval, Levels or Missing, not {condition!r}.")
            earlier = merged.get(condition.feature)
            merged[condition.feature] = intersect(earlier, condition) if earlier else condition
        object.__setattr__(self, "conditions", tuple(merged.values()))

    @classmethod
    def parse(cls, text: str) -> "Rule":
        """Read a rule written as for `DataFrame.query`. Nothing in the text is evaluated."""
        if not isinstance(text, str):
            raise TypeError(f"Expected the text of a rule, not {type(text).__name__}.")
        return cls(parse_conditions(text))

    @property
    def features(self) -> tuple[Hashable, ...]:
        """The names of the columns that the rule uses."""
        return tuple(condition.feature for condition in self.conditions)

    def mask(self, frame: Any) -> "pd.Series[bool]":
        """True on the rows that the rule picks, on the frame's index. Columns are found by name."""
        frame = as_frame(frame)
        return pd.Series(rule_mask(self.conditions, frame), index=frame.index)

    def to_sql(self, frame: Any = None, *, dialect: str = "sqlite") -> str:
        """The rule as the expression of a WHERE clause.

        Args:
            frame: The table that the SQL one was written from. It tells what a rule alone does
                not: the order of categories, the unit of durations, and which numbers are float32.
            dialect: "sqlite", "duckdb", "postgres", "mysql", "bigquery", "snowflake", "spark" or
                "tsql".
        """
        return to_sql(portable_conditions(self, frame), dialect)

    def to_polars(self, frame: Any = None) -> "pl.Expr":
        """The rule as an expression for `filter`. `frame` tells the types of its columns."""
        from syflow_widgets.rules.polars_form import to_polars  # polars is no dependency.

        return to_polars(portable_conditions(self, frame))

    def __and__(self, other: "Rule | Condition") -> "Rule":
        if isinstance(other, Rule):
            return Rule(self.conditions + other.conditions)
        if isinstance(other, Condition):
            return Rule((*self.conditions, other))
        return NotImplemented

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Rule):
            return NotImplemented
        return frozenset(self.conditions) == frozenset(other.conditions)

    def __hash__(self) -> int:
        return hash(frozenset(self.conditions))

    def __str__(self) -> str:
        return " and ".join(map(str, self.conditions))

    def __repr__(self) -> str:
        return f"Rule.parse({str(self)!r})"


def portable_conditions(rule: Rule, frame: Any) -> list[Portable]:
    frame = None if frame is None else as_frame(frame)
    return [
        portable(each, None if frame is None else find_column(frame, each.feature))
        for each in rule.conditions
    ]


_KINDS: dict[str, type[Condition]] = {"interval": Interval, "levels": Levels, "missing": Missing}
# JavaScript, and so any JSON that passes through a browser, rounds larger integers.
_LARGEST_SAFE_INTEGER = 2**53


def rule_to_json(rule: Rule) -> list[dict[str, Any]]:
    """One object for each condition."""
    return [
        {"kind": type(condition).__name__.lower()}
        | {f.name: _encode(getattr(condition, f.name)) for f in fields(condition) if f.init}
        for condition in rule.conditions
    ]


def rule_from_json(data: Any) -> Rule:
    """The inverse of `rule_to_json`. Anything else is a ValueError."""
    try:
        if not isinstance(data, list):
            raise TypeError("expected a list of conditions")
        return Rule(_condition(**entry) for entry in data)
    except (TypeError, OverflowError, RecursionError) as error:
        raise ValueError(f"This is not a saved rule: {error}.") from None


def _condition(kind: str, **values: Any) -> Condition:
    if kind not in _KINDS:
        raise TypeError(f"{kind!r} is no kind of condition")
    return _KINDS[kind](**{name: _decode(value) for name, value in values.items()})


def _encode(value: object) -> Any:
    match value:
        case np.bool_() | np.integer() | np.floating():
            return _encode(value.item())
        case tuple():
            return [_encode(part) for part in value]
        case pd.Timestamp():
            return {"timestamp": value.isoformat()}
        case pd.Timedelta():
            return {"duration": str(value), "unit": value.unit}
        case datetime.time():
            return {"time": value.isoformat()}
        case int() if abs(value) > _LARGEST_SAFE_INTEGER:
            return {"integer": str(value)}
        case float() if not math.isfinite(value):
            return {"float": str(value)}
        case None | str() | int() | float():
            return value
    # Only a name gets here, and its text finds the same column.
    return str(value)


def _decode(data: Any) -> Any:
    match data:
        case list():
            return tuple(map(_decode, data))
        case {"timestamp": str(text)}:
            return pd.Timestamp(text)
        case {"duration": str(text), "unit": "s" | "ms" | "us" | "ns" as unit}:
            return pd.Timedelta(text).as_unit(unit)
        case {"time": str(text)}:
            return datetime.time.fromisoformat(text)
        case {"integer": str(text)}:
            return int(text)
        case {"float": str(text)}:
            return float(text)
        case dict():
            raise TypeError(f"unknown value {data!r}")
    return data
