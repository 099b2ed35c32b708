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
from syflow_widgets.rules.parts import Field, Part, column_of, is_term, lineage, whole_of
from syflow_widgets.rules.rule import Rule, rule_from_json, rule_to_json, subjects_within

__all__ = [
    "Condition",
    "Field",
    "Interval",
    "Levels",
    "Missing",
    "Part",
    "Rule",
    "RuleSyntaxError",
    "as_clock",
    "as_frame",
    "as_ordered",
    "bound_for",
    "column_of",
    "condition_mask",
    "did_you_mean",
    "find_column",
    "has_literal",
    "is_term",
    "level_key",
    "lineage",
    "missing_rows",
    "narrowed",
    "rule_from_json",
    "rule_mask",
    "rule_to_json",
    "spelt_as_in",
    "subjects_within",
    "time_after_midnight",
    "unpacked",
    "whole_of",
]
