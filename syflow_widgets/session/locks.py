"""What a lock holds still."""

from collections.abc import Hashable
from dataclasses import replace

from syflow_widgets.rules import Condition, Interval, Rule
from syflow_widgets.search.request import Side
from syflow_widgets.session.state import Entry
from syflow_widgets.table import OrderedFeature, Table


def locked_part(rule: Rule, name: Hashable, side: Side, table: Table) -> Condition | None:
    """A rule's condition on a feature, or one bound of it. None if the rule has no such part."""
    condition = next((each for each in rule.conditions if each.feature == name), None)
    if condition is None or side == "both":
        return condition
    feature = table.features[table.position(name)]
    if not isinstance(feature, OrderedFeature):
        return None
    lower, upper = feature.span(condition)
    if (lower if side == "lower" else upper) is None:
        return None
    if isinstance(condition, Interval):
        return replace(condition, upper=None) if side == "lower" else replace(condition, lower=None)
    bounds = (lower, None) if side == "lower" else (None, upper)
    return feature.condition(*bounds, or_missing=getattr(condition, "or_missing", False))


def locked_rule(entry: Entry, table: Table) -> Rule:
    parts = (locked_part(entry.rule, name, side, table) for name, side in entry.locked.items())
    return Rule(tuple(part for part in parts if part is not None))


def refusal(entry: Entry, name: Hashable, action: str) -> ValueError:
    return ValueError(f"{name!r} is locked in rule {entry.label}. Unlock it before you {action}.")
