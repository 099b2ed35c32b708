"""The ways to make a condition simpler, and how many words each saves the reader."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from syflow_widgets.arrays import Bools
from syflow_widgets.search.options import DEFAULT_MAX_LEVELS
from syflow_widgets.search.ranges import Range
from syflow_widgets.table.discretizer import Discretizer

# In words of about six characters. They are the same for all names, so that renaming a column
# changes no rule.
CONDITION_WORDS, BOUND_WORDS, LEVEL_WORDS, GAPS_WORDS = 4.0, 1.5, 1.7, 3.5


class Simpler(NamedTuple):
    """A condition with one part less.

    Attributes:
        allowed: Its bins. All of them, if the whole condition goes.
        interval: Its exact bounds, if it still has any.
        is_level: Whether the part that goes is the name of a level.
    """

    allowed: Bools
    interval: Range | None = None
    is_level: bool = False


def simpler_forms(
    discretizer: Discretizer, position: int, allowed: Bools, interval: Range | None
) -> Iterator[Simpler]:
    yield Simpler(np.ones_like(allowed))
    has_missing = bool(discretizer.has_missing[position])
    values = allowed[: len(allowed) - has_missing]
    if _mentions_gaps(discretizer, position, allowed) and has_missing and allowed[-1]:
        known = np.append(values, False)
        yield Simpler(known, interval and replace(interval, or_missing=False))
    if interval and len(interval.bounds) == 2:
        first, last = np.flatnonzero(values)[[0, -1]]
        for kept, opened in (("lower", slice(last, len(values))), ("upper", slice(first))):
            wider = allowed.copy()
            wider[opened] = True
            bounds = {end: bound for end, bound in interval.bounds.items() if end == kept}
            yield Simpler(wider, replace(interval, bounds=bounds))
    if not discretizer.is_ordered[position]:
        named = np.flatnonzero(values == _names_those_in(discretizer, position, allowed))
        for level in named if len(named) > 1 else ():
            yield Simpler(allowed ^ (np.arange(len(allowed)) == level), is_level=True)


def words(discretizer: Discretizer, position: int, allowed: Bools) -> float:
    if allowed.all():
        return 0
    values = allowed[: len(allowed) - discretizer.has_missing[position]]
    if discretizer.is_ordered[position]:
        extra = BOUND_WORDS * (values.any() and not values[0] and not values[-1])
    else:
        # A list past the default limit is one that the analyst has allowed.
        named = np.clip(discretizer.named_levels(position, allowed), 1, DEFAULT_MAX_LEVELS)
        extra = LEVEL_WORDS * (named - 1)
    return float(
        CONDITION_WORDS + extra + GAPS_WORDS * _mentions_gaps(discretizer, position, allowed)
    )


def _names_those_in(discretizer: Discretizer, position: int, allowed: Bools) -> bool:
    counts = discretizer.level_counts[position]
    return bool(2 * counts[allowed].sum() <= counts.sum())


def _mentions_gaps(discretizer: Discretizer, position: int, allowed: Bools) -> bool:
    """As do "or missing", and a negation, which has to say what becomes of them."""
    if not discretizer.has_missing[position] or allowed[:-1].all() or not allowed[:-1].any():
        return False
    return bool(allowed[-1]) or not _names_those_in(discretizer, position, allowed)
