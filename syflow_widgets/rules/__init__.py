"""Conditions and rules: their text, JSON and SQL forms, and the rows that they pick."""

from syflow_widgets.rules.columns import (
    as_clock,
    as_ordered,
    bound_for,
    level_key,
    missing_rows,
    time_after_midnight,
    unpacked,
)
from syflow_widgets.rules.conditions import Condition, Interval, Levels, Missing, has_literal
from syflow_widgets.rules.frames import as_frame, did_you_mean, find_column, narrowed, spelt_as_in
from syflow_widgets.rules.masks import condition_mask, rule_mask
from syflow_widgets.rules.parser import RuleSyntaxError
from syflow_widgets.rules.rule import Rule, rule_from_json, rule_to_json

__all__ = [
    "Condition",
    "Interval",
    "Levels",
    "Missing",
    "Rule",
    "RuleSyntaxError",
    "as_clock",
    "as_frame",
    "as_ordered",
    "bound_for",
    "condition_mask",
    "did_you_mean",
    "find_column",
    "has_literal",
    "level_key",
    "missing_rows",
    "narrowed",
    "rule_from_json",
    "rule_mask",
    "rule_to_json",
    "spelt_as_in",
    "time_after_midnight",
    "unpacked",
]
