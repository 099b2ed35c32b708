"""What a lock holds still."""

from collections.abc import Hashable
from dataclasses import replace

from syflow_widgets.rules import Condition, Interval, Levels, Rule
from syflow_widgets.search.request import Side
from syflow_widgets.session.state import Entry
from syflow_widgets.table import OrderedFeature, Table


def locked_part(rule: Rule, name: Hashable, side: Side, table: Table) -> Condition | None:
    """A rule's condition on a feature, or one bound of it. None if the rule has no such part."""
    condition = next((each for each in rule.conditions if each.feature == name), None)
    if condition is None or side == "both":
        return condition
    feature = table.feature(name)
    if not isinstance(feature, OrderedFeature):
        return None
    lower, upper = feature.span(condition)
    if (lower if side == "lower" else upper) is None:
        return None
    if isinstance(condition, Interval):
        return replace(condition, upper=None) if side == "lower" else replace(condition, lower=None)
    or_missing = isinstance(condition, Levels) and condition.or_missing
    if side == "lower":
        return feature.condition(lower, None, or_missing)
    return feature.condition(None, upper, or_missing)


def locked_rule(entry: Entry, table: Table) -> Rule:
    parts = (locked_part(entry.rule, name, side, table) for name, side in entry.locked.items())
    return Rule(tuple(part for part in parts if part is not None))
