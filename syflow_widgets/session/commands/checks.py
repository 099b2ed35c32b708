"""The checks that commands share. Each refusal names the cause and the way out."""

from collections.abc import Hashable

from syflow_widgets.rules import Rule
from syflow_widgets.session.state import Entry, State


def feature_name(feature: Hashable, state: State) -> Hashable:
    """A feature's name as the table spells it, or an error that offers the nearest."""
    return state.table.feature(feature).name


def refuse_dropped(name: Hashable, state: State) -> None:
    if name in state.dropped:
        raise ValueError(f"{name!r} is dropped. Restore it before a rule uses it.")


def written_rule(rule: Rule | str, state: State) -> Rule:
    if not isinstance(rule, Rule | str):
        raise TypeError(f"A rule is text or a Rule, not {type(rule).__name__}.")
    rule = state.table.resolve(Rule.parse(rule) if isinstance(rule, str) else rule)
    if not rule.conditions:
        raise ValueError("A rule needs at least one condition.")
    for name in rule.features:
        refuse_dropped(name, state)
    if not state.mask(rule).any():
        raise ValueError(f"No row meets the rule {rule}. Loosen one of its conditions.")
    return rule


def refuse_repeat(rule: Rule, state: State) -> None:
    if label := state.label_of(rule):
        raise ValueError(f"Rule {label} has these conditions already.")


def refuse_liked(entry: Entry, action: str) -> None:
    if entry.liked:
        raise ValueError(
            f"Rule {entry.label} is liked, which pins it. Unlike it before you {action}."
        )


def locked_out(entry: Entry, name: Hashable, action: str) -> ValueError:
    return ValueError(f"{name!r} is locked in rule {entry.label}. Unlock it before you {action}.")
