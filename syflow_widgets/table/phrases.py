"""Puts conditions in plain words, as a person would say them."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from syflow_widgets.rules import (
    Condition,
    Field,
    Interval,
    Levels,
    Missing,
    Part,
    condition_mask,
    is_term,
    whole_of,
)
from syflow_widgets.rules.parts import CYCLES, LINK, MONTHS, WEEKDAYS
from syflow_widgets.table.categorical import CategoricalFeature
from syflow_widgets.table.features import Feature
from syflow_widgets.table.formatting import all_of, either, exact, level_name
from syflow_widgets.table.ordered import OrdinalFeature
from syflow_widgets.table.table import Table

LEVELS_LISTED = 6


def phrase(condition: Condition, feature: Feature) -> str:
    """Word a condition with its column's name: `18 ≤ age < 25`, `region is north or west`."""
    if isinstance(part := feature.name, Part):
        return f"{part.column} {predicate(condition, feature, LEVELS_LISTED)}"
    is_closed = isinstance(condition, Interval) and len(_limits(condition)) == 2
    if isinstance(condition, Interval) and is_closed and not condition.wraps:
        sign = "≤" if condition.includes_lower else "<"
        text = f"{exact(condition.lower)} {sign} {feature.name} {_limits(condition)[-1]}"
        return text + _or_missing(condition)
    return f"{feature.name} {predicate(condition, feature, LEVELS_LISTED)}"


def predicate(condition: Condition, feature: Feature, most_levels: int = 50) -> str:
    """Word a condition without its column's name: `≥ 18 and < 25`, `is north or west`."""
    if isinstance(condition, Missing):
        return "is missing"
    if isinstance(part := feature.name, Part):
        text = _of_term(part, condition) if part.is_term else _of_date_part(part, condition)
    elif isinstance(condition, Levels):
        text = _choice(_shorter_side(condition, feature), most_levels)
    elif condition.wraps:
        text = " or ".join(_limits(condition)[:: 1 if condition.is_on_cycle else -1])
    else:
        text = " and ".join(_limits(condition)) or "is known"
    return text + _or_missing(condition)


def phrases_of(conditions: Iterable[Condition], table: Table, as_text: bool = False) -> list[str]:
    """Word the conditions of a rule, and name a column only once for all its parts.

    With `as_text`, those on whole columns are written as rule text, with no conversion of dates.
    """
    by_column: dict[Hashable, list[Condition]] = defaultdict(list)
    for each in conditions:
        is_part = isinstance(each.feature, Part)
        by_column[whole_of(each.feature), is_part].append(each)
    texts = []
    for first, *others in by_column.values():
        if isinstance(first.feature, Part):
            said = _of_parts([first, *others], table)
            texts += [
                f"{first.feature.column} {said[0]}",
                *(x.removeprefix("is ") for x in said[1:]),
            ]
        elif as_text and not isinstance(first.feature, Field):
            texts.append(
                str(replace(first, as_dates=False) if isinstance(first, Interval) else first)
            )
        else:
            texts.append(phrase(first, table.feature(first.feature)))
    return texts


def _of_parts(conditions: list[Condition], table: Table) -> list[str]:
    """Word the conditions on one column's parts. The words that it has, or lacks, are one list."""
    said = [predicate(each, table.feature(each.feature)) for each in conditions]
    if not is_term(conditions[0].feature):
        return said
    things: dict[str, list[str]] = {"has": [], "lacks": []}
    for verb, _, thing in (text.partition(" ") for text in said):
        things[verb].append(thing)
    return [f"{verb} {all_of(own, len(own))}" for verb, own in things.items() if own]


def signs(interval: Interval) -> tuple[str, str]:
    return "≥" if interval.includes_lower else ">", "≤" if interval.includes_upper else "<"


def level_labels(subject: Hashable, levels: Sequence[Hashable]) -> list[str]:
    """Name the bars of a feature's levels."""
    if not isinstance(subject, Part):
        return [*map(level_name, levels)]
    if subject.is_term:
        return ["lacks it", "has it"]
    names = dict(enumerate(WEEKDAYS)) if subject.kind == "weekday" else dict(enumerate(MONTHS, 1))
    return [names[int(str(level))][:3] for level in levels]


def _limits(interval: Interval) -> list[str]:
    sides = zip(signs(interval), (interval.lower, interval.upper), strict=True)
    return [f"{sign} {exact(bound)}" for sign, bound in sides if bound is not None]


def _shorter_side(condition: Levels, feature: Feature) -> Levels:
    """Negate a list of levels, if naming the excluded ones is shorter."""
    levels = feature.unordered if isinstance(feature, OrdinalFeature) else feature
    if condition.negated or not isinstance(levels, CategoricalFeature):
        return condition
    shorter = levels.condition(levels.codes_of(condition), condition.or_missing)
    return shorter if isinstance(shorter, Levels) and shorter.negated else condition


def _choice(condition: Levels, most: int) -> str:
    names = [level_name(level) for level in condition.levels]
    if condition.negated:
        return f"is not {either(names, most)}"
    return f"= {names[0]}" if len(names) == 1 else f"is {either(names, most)}"


def _or_missing(condition: Interval | Levels) -> str:
    is_implied = isinstance(condition, Levels) and condition.bare
    return " (or missing)" if condition.or_missing and not is_implied else ""


def _of_term(part: Part, condition: Interval | Levels) -> str:
    has = isinstance(condition, Levels) and condition.levels[0]
    is_link = part.kind == "word" and part.term == LINK
    return f"{'has' if has else 'lacks'} {'a link' if is_link else f'“{part.term}”'}"


def _of_date_part(part: Part, condition: Interval | Levels) -> str:
    """Say which hours, days or months a condition takes, as runs around their cycle."""
    cycle = CYCLES[part.kind]
    inside = condition_mask(condition, pd.Series(cycle, name=part))
    if inside.all() or not inside.any():
        return "is known" if inside.all() else f"is at no {part.kind}"
    is_negated = part.kind != "hour" and np.count_nonzero(~inside) == 1
    inside = inside != is_negated
    firsts = np.flatnonzero(inside & ~np.roll(inside, 1)).tolist()
    runs = [(first, int(np.roll(inside, -first).argmin())) for first in firsts]
    if part.kind == "hour":
        spans = [f"from {x:02}:00 to {(x + length - 1) % 24 + 1:02}:00" for x, length in runs]
        return f"is {either(spans, len(spans))}"
    names = {"weekday": WEEKDAYS, "month": MONTHS}.get(part.kind) or [*map(_ordinal, cycle)]
    texts = []
    for first, length in runs:
        own = [names[(first + j) % len(names)] for j in range(length)]
        texts += own if length < 3 else [f"{own[0]} to {own[-1]}"]
    text = either(texts, len(texts))
    text = {"weekday": "on {}", "month": "in {}", "day": "on the {} of the month"}[
        part.kind
    ].format(text)
    return f"is {'not ' * bool(is_negated)}{text}"


def _ordinal(day: int) -> str:
    endings = {1: "st", 2: "nd", 3: "rd"}
    return f"{day}{'th' if 10 < day < 14 else endings.get(day % 10, 'th')}"
