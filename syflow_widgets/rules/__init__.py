"""Conditions and rules: their text, JSON and SQL forms, and the rows that they pick."""

from .columns import as_ordered, bound_for, level_texts
from .conditions import Bound, Condition, Interval, Levels, Missing
from .frames import as_frame, find_column
from .json_form import rule_from_json, rule_to_json
from .masks import condition_mask, rule_mask
from .names import did_you_mean, match_name
from .rule import Rule
from .tokens import RuleSyntaxError

__all__ = [
    "Bound",
    "Condition",
    "Interval",
    "Levels",
    "Missing",
    "Rule",
    "RuleSyntaxError",
    "as_frame",
    "as_ordered",
    "bound_for",
    "condition_mask",
    "did_you_mean",
    "find_column",
    "level_texts",
    "match_name",
    "rule_from_json",
    "rule_mask",
    "rule_to_json",
]
