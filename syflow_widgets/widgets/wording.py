"""Conditions, numbers and evidence in plain words."""

import math
from collections.abc import Hashable, Sequence

import pandas as pd

from syflow_widgets.quality import QUALITIES
from syflow_widgets.rules import Condition, Interval, Levels, Missing
from syflow_widgets.search.trace import Trace
from syflow_widgets.session.subgroup import Subgroup
from syflow_widgets.session.verdicts import verdict_on
from syflow_widgets.table import Feature
from syflow_widgets.widgets.payload import Payload

LEVELS_LISTED = 4


def exact(value: object) -> str:
    """A bound or a level with nothing rounded away."""
    if isinstance(value, pd.Timestamp):
        return f"{value:%Y-%m-%d}" if value == value.normalize() else str(value)
    if isinstance(value, pd.Timedelta):
        return str(value).removesuffix(" 00:00:00").removeprefix("0 days ")
    if isinstance(value, int | float) and not isinstance(value, bool):
        # Years read badly with a thousands separator.
        return (f"{value:,}" if abs(value) >= 10_000 else str(value)).removesuffix(".0")
    return str(value)


def rounded(value: float, spread: float) -> str:
    """A number with enough decimals to place it among values that span `spread`."""
    decimals = max(2 - math.floor(math.log10(spread)), 0) if 0 < spread < math.inf else 0
    near = round(float(value), decimals) + 0.0
    return f"{near:,.0f}" if spread >= 1000 else exact(near)


def percent(share: float) -> str:
    if 0 < share < 0.005:
        return "<1%"
    return ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def either(names: Sequence[str], most: int = LEVELS_LISTED) -> str:
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1} more"]
    return " or ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def phrase(condition: Condition, feature: Feature) -> str:
    """A condition with its feature's name: `18 ≤ age < 25`, `region is north or west`."""
    if isinstance(condition, Interval) and None not in (condition.lower, condition.upper):
        sign = "≤" if condition.includes_lower else "<"
        text = f"{exact(condition.lower)} {sign} {feature.name} {_limits(condition)[-1]}"
        return text + _or_missing(condition)
    return f"{feature.name} {predicate(condition, feature, LEVELS_LISTED)}"


def predicate(condition: Condition, feature: Feature, most_levels: int = 50) -> str:
    """What a condition says of its feature: `≥ 18 and < 25`, `is north or west`."""
    if isinstance(condition, Missing):
        return "is missing"
    if isinstance(condition, Levels):
        return _choice(condition, feature, most_levels) + _or_missing(condition)
    return (" and ".join(_limits(condition)) or "is known") + _or_missing(condition)


def signs(interval: Interval) -> tuple[str, str]:
    return "≥" if interval.includes_lower else ">", "≤" if interval.includes_upper else "<"


def _limits(interval: Interval) -> list[str]:
    sides = zip(signs(interval), (interval.lower, interval.upper), strict=True)
    return [f"{sign} {exact(bound)}" for sign, bound in sides if bound is not None]


def _choice(condition: Levels, feature: Feature, most: int) -> str:
    names = [exact(level) for level in condition.levels]
    if condition.negated:
        return f"is not {either(names, most)}"
    if len(names) == 1:
        return f"= {names[0]}"
    levels: Sequence[Hashable] = getattr(feature, "levels", ())
    others = [name for name in map(exact, levels) if name not in names]
    if 0 < 2 * len(others) < len(names):
        return f"is not {either(others, most)}"
    return f"is {either(names, most)}"


def _or_missing(condition: Interval | Levels) -> str:
    return " (or missing)" if condition.or_missing else ""


def problem(error: Exception) -> str:
    # str() of a KeyError would put its message in quotes.
    return str(error.args[0] if isinstance(error, KeyError) and error.args else error)


def evidence(subgroup: Subgroup, holdout: float) -> Payload:
    kind, text = verdict_on(subgroup, holdout, author="you")
    held_out = f"the {percent(holdout)} of rows that the search never saw"
    others = f"the rest of {subgroup.parent}" if subgroup.parent else "the other rows"
    details = {
        "exploratory": "You see all rows, so none is left to test this rule fairly. "
        "Confirm it on fresh rows with session.evaluate(new_data).",
        "unknown": f"Too few of its rows are among {held_out}."
        if holdout
        else "The search saw all rows, so none can test it.",
        "held": f"{QUALITIES[subgroup._objective].claim.format(others)} on {held_out}.",
        "failed": f"Chance can explain it on {held_out}.",
    }
    return {"verdict": kind, "text": text, "detail": details[kind]}


def provenance(trace: Trace, start_shown: int | None) -> str:
    """How a search reached its rule. `start_shown` is the start last shown live, if any."""
    last = trace.frames[-1]
    beginning = "Annealed" if trace.last_annealed.step else "Kept a start that annealing spoilt"
    if start_shown not in (None, last.start):
        beginning += " from another start than the one shown"
    if last.rule is None:
        return f"{beginning}, with no exact finish"
    before, after = (
        {c.feature: c for c in rule.conditions} for rule in (trace.annealed, last.rule)
    )
    changes = {
        "added": [name for name in after if name not in before],
        "dropped": [name for name in before if name not in after],
        "adjusted": [name for name in after if before.get(name, after[name]) != after[name]],
    }
    done = [f"{verb} {', '.join(map(str, names))}" for verb, names in changes.items() if names]
    return f"{beginning}; the exact finish {' and '.join(done) or 'changed nothing'}"
