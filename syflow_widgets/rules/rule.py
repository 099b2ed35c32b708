"""A rule: conditions that all hold."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from syflow_widgets.rules.algebra import intersect
from syflow_widgets.rules.conditions import Condition
from syflow_widgets.rules.frames import as_frame
from syflow_widgets.rules.masks import rule_mask
from syflow_widgets.rules.parser import parse_conditions
from syflow_widgets.rules.sql import conditions_to_sql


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

    def to_sql(self, frame: Any = None) -> str:
        """The rule as the expression of a WHERE clause, in SQLite's dialect.

        SQL keeps neither the unit of durations nor the order of categories. For a rule on those,
        pass the frame that the SQL table was written from.
        """
        return conditions_to_sql(self.conditions, None if frame is None else as_frame(frame))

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
