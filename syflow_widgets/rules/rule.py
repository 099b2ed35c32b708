"""The `Rule` class, and its JSON form, which keeps the type of every value."""

import datetime
import math
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from syflow_widgets.rules.conditions import Condition, Interval, Levels, Missing, intersect
from syflow_widgets.rules.conversions import holds_text
from syflow_widgets.rules.engines import engine_of
from syflow_widgets.rules.extraction import part_of
from syflow_widgets.rules.frames import as_frame, find_column
from syflow_widgets.rules.masks import condition_mask, conversion_for, rule_mask
from syflow_widgets.rules.narwhals_form import holds, kept_in
from syflow_widgets.rules.parser import parse_conditions
from syflow_widgets.rules.parts import Field, Part, column_of, is_term, lineage, whole_of
from syflow_widgets.rules.portable import PortableCondition, portable, with_dates_cast
from syflow_widgets.rules.schema import Kept, Schema
from syflow_widgets.rules.sql import to_sql

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True, eq=False, repr=False)
class Rule:
    """A conjunction of conditions, at most one for each column, field or part of one.

    Conditions on the same one are intersected. They print in the order given, which equality
    ignores. A rule with no conditions picks every row.

    >>> rule = Rule.parse("age >= 18 and region == 'north' and age < 25")
    >>> print(rule)
    18 <= age < 25 and region == "north"
    """

    conditions: tuple[Condition, ...]
    _schema: Schema = Schema()  # noqa: RUF009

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
        return tuple(dict.fromkeys(map(column_of, self.subjects)))

    @property
    def subjects(self) -> tuple[Hashable, ...]:
        """What each condition is about: a column, a field of one, or a part such as its hour."""
        return tuple(condition.feature for condition in self.conditions)

    def shorter(self) -> list["Rule"]:
        """Return the rules that result from dropping each condition in turn."""
        return [Rule(x for x in self.conditions if x != each) for each in self.conditions]

    def knowing(self, schema: Schema) -> "Rule":
        """Return an equal rule that carries the schema of its table, for masks and exports."""
        rule = Rule(with_dates_cast(x, schema.columns.get(str(x.feature))) for x in self.conditions)
        object.__setattr__(rule, "_schema", schema)
        return rule

    def mask(self, frame: Any) -> "pd.Series[bool]":
        """Return a bool Series of the rule's rows, on the frame's index. Columns go by name."""
        if engine_of(frame):
            raise TypeError("A table that stays in its engine has no mask. Use rule.filter(table).")
        frame = as_frame(frame)
        mask = rule_mask(_cases_in(self, frame), frame)
        for condition in self.conditions:
            column = find_column(frame, whole_of(condition.feature))
            kept = self._schema.columns.get(str(condition.feature))
            column = kept.conversion(column) if kept and kept.conversion else column
            mask &= condition_mask(condition, part_of(condition.feature, column))
        return pd.Series(mask, index=frame.index)

    def filter(self, table: Any) -> Any:
        """Return the rule's rows, in the table's own library, and lazily if it is lazy."""
        if engine := engine_of(table):
            return engine.with_own_names(
                engine.frame.filter(holds(portable_conditions(self, table), engine))
            )
        mask = self.mask(table).to_numpy()
        return table[mask] if isinstance(table, pd.DataFrame | np.ndarray) else table.filter(mask)

    def to_sql(self, frame: Any = None, *, dialect: str | None = None) -> str:
        """Return the rule as the expression of a WHERE clause, or raise an error that says why not.

        Args:
            frame: The table, for the types of its columns. A rule from a session knows them.
            dialect: "sqlite", "duckdb", "postgres", "mysql", "bigquery", "snowflake", "spark" or
                "tsql". It may be left out only if the table is in such an engine.
        """
        engine = engine_of(frame)
        dialect = dialect or (engine.dialect if engine else None) or self._schema.dialect
        return to_sql(portable_conditions(self, frame), dialect)

    def to_polars(self, frame: Any = None) -> "pl.Expr":
        """Return the rule as a polars expression for `filter`. `frame` is as in `to_sql`."""
        from syflow_widgets.rules.polars_form import to_polars  # polars is optional.

        return to_polars(portable_conditions(self, frame))

    def __and__(self, other: "Rule | Condition") -> "Rule":
        if isinstance(other, Rule):
            own = self._schema if self._schema.columns else other._schema
            schema = own._replace(columns={**other._schema.columns, **self._schema.columns})
            return Rule(self.conditions + other.conditions).knowing(schema)
        if isinstance(other, Condition):
            return self & Rule([other])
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


def subjects_within(rule: Rule, name: Hashable) -> list[Hashable]:
    """Return those of a rule's subjects that are `name`, or a field or a part of it."""
    return [subject for subject in rule.subjects if name in lineage(subject)]


def portable_conditions(rule: Rule, table: Any = None) -> list[PortableCondition]:
    """Translate a rule's conditions for `table`, by default for the rule's own schema."""
    known = rule._schema.columns
    if table is None:
        cases = [portable(x, _unconverted(known[str(x.feature)])) for x in rule._schema.cases]
        return [portable(x, known.get(str(x.feature))) for x in rule.conditions] + cases
    if engine := engine_of(table):
        marks = (x for x in rule._schema.cases if str(x.feature) in engine.names)
        own = (
            portable(x, known.get(str(x.feature)) or kept_in(engine, x)) for x in rule.conditions
        )
        return [*own, *(portable(x, kept_in(engine, x)) for x in marks)]
    frame = as_frame(table)

    def kept(condition: Condition) -> Kept:
        subject = condition.feature
        column, own = find_column(frame, whole_of(subject)), known.get(str(subject))
        conversion = own.conversion if own else conversion_for(condition, column)
        if is_term(subject):
            part_of(subject, column.dropna().iloc[:100])  # Raises if it holds other cells.
            column = column.iloc[:0]
        return Kept.of(column, conversion, frame.columns)

    cases = [portable(x, _unconverted(kept(x))) for x in _cases_in(rule, frame)]
    return [portable(x, kept(x)) for x in rule.conditions] + cases


def spelt_out(rule: Rule) -> Rule:
    """Return a rule with no schema that picks the same rows from the user's original table.

    A range stays if it can convert its column's text by itself. Any other condition on a converted
    column lists the texts that it means.
    """

    def plain(condition: Condition) -> Condition:
        kept = rule._schema.columns.get(str(condition.feature))
        is_marked = any(x.feature == condition.feature for x in rule._schema.cases)
        if kept is None or not (kept.conversion or is_marked):
            return condition
        if conversion_for(condition, kept.values) and not is_marked:
            return condition
        read = kept.conversion(kept.values) if kept.conversion else kept.values
        passes = condition_mask(condition, part_of(condition.feature, read))
        negated = condition.negated if isinstance(condition, Levels) else passes.mean() > 0.5
        if not (listed := list(kept.values[passes != negated])):
            return condition
        or_missing = isinstance(condition, Missing) or condition.or_missing
        return Levels(whole_of(condition.feature), listed, negated=negated, or_missing=or_missing)

    return Rule([*map(plain, rule.conditions), *rule._schema.cases])


def _unconverted(kept: Kept) -> Kept:
    return kept._replace(conversion=None, numbers=None)


def _cases_in(rule: Rule, frame: pd.DataFrame) -> list[Condition]:
    """Return the conditions that exclude rows of totals: by a blank, or by a label in text."""
    names = set(map(str, frame.columns))
    present = (x for x in rule._schema.cases if str(x.feature) in names)
    return [
        x for x in present if isinstance(x, Interval) or holds_text(find_column(frame, x.feature))
    ]


_KINDS: dict[str, type[Condition]] = {"interval": Interval, "levels": Levels, "missing": Missing}
# JavaScript, and so any JSON that passes through a browser, rounds larger integers.
_LARGEST_SAFE_INTEGER = 2**53


def rule_to_json(rule: Rule) -> list[dict[str, Any]]:
    """Convert a rule to JSON data, with one object for each condition."""
    return [
        {"kind": type(condition).__name__.lower()}
        | {
            f.name: _encode(getattr(condition, f.name))
            for f in fields(condition)
            if f.init and f.name != "as_dates" and (f.name != "wraps" or getattr(condition, f.name))
        }
        for condition in rule.conditions
    ]


def rule_from_json(data: Any) -> Rule:
    """Invert `rule_to_json`. Raise ValueError for any other data."""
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
        case Part() | Field():
            own = (getattr(value, each.name) for each in fields(value))
            return {type(value).__name__.lower(): [*map(_encode, own)]}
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
    # Only a column's name gets here, and its text finds the same column.
    return str(value)


def _decode(data: Any) -> Any:
    match data:
        case list():
            return tuple(map(_decode, data))
        case {"part": [column, kind, term, str() | None as separator]}:
            return Part(_decode(column), kind, _decode(term), separator)
        case {"field": [column, str(name)]}:
            return Field(_decode(column), name)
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
