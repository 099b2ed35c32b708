"""Puts periods in the order of time, by their dates, numbers or names. Never by the alphabet."""

import calendar
import re
from collections.abc import Hashable, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from syflow_widgets.questions.levels import plain_control
from syflow_widgets.rules import as_ordered
from syflow_widgets.table.plan import converted

_EARLIER = re.compile(r"(last|previous|prev|prior|earl(y|ier)|first|past|base|ly|py)\b.*")
_LATER = re.compile(r"(this|current|now|late(r|st)?|second|after|post|new|ty|cy)\b.*")
_MONTHS = {"sept": 9} | {
    name.lower(): month
    for names in (calendar.month_abbr, calendar.month_name)
    for month, name in enumerate(names)
    if name
}
_TOKEN = re.compile(r"(?:(?<![^\s(])-)?\d+|[^\W\d_]+")
# A year has four digits, or two as in FY23, '23, Dec-23 and Q4 23.
_YEAR = re.compile(
    r"(?<!\d)(?P<long>(?:1[89]|2[01])\d\d)(?!\d)"
    rf"|(?:[fc]y ?|['’]|^(?:{'|'.join(_MONTHS)})-|^[qh]\d\W)(?P<short>\d\d)(?!\d)"
)
# These count from 1 again in each year, with so many in a year.
_CYCLES = {"month": 12, "m": 12, "q": 4, "quarter": 4, "w": 52, "wk": 52, "week": 52}


class _Label(NamedTuple):
    """A period's name, taken apart. A month's name counts as the word "month" and a number."""

    words: tuple[str, ...]
    year: int | None
    numbers: tuple[int, ...]

    @classmethod
    def of(cls, name: str) -> "_Label":
        name, year = name.strip().lower(), None
        if match := _YEAR.search(name):
            group = "long" if match["long"] else "short"
            year = int(match[group])
            year += 0 if match["long"] else 2000 if year < 69 else 1900  # As POSIX has it.
            name = f"{name[: match.start(group)]}_{name[match.end(group) :]}"
        tokens = _TOKEN.findall(name)
        words = ("month" if x in _MONTHS else x for x in tokens if x.isalpha())
        numbers = (_MONTHS.get(x) or int(x) for x in tokens if x in _MONTHS or not x.isalpha())
        return cls(tuple(words), year, tuple(numbers))


def time_order(levels: Sequence[Hashable], is_declared: bool) -> list[int] | None:
    """Return the places of sorted `levels` from the earliest to the latest, or None if unknown."""
    texts = [x for x in levels if isinstance(x, str)]
    if is_declared:
        return [*range(len(levels))]
    if not texts:
        with suppress(TypeError):
            return sorted(range(len(levels)), key=levels.__getitem__)  # type: ignore[arg-type]
    if len(texts) < len(levels):
        return None
    if (order := _by_numbers([*map(_Label.of, texts)])) is not None:
        return order
    if (dates := dates_of(levels)) is not None:
        return [*map(int, np.argsort(dates, kind="stable"))]
    return _by_words(texts) if len(texts) == 2 else None


def dates_of(levels: Sequence[Hashable]) -> pd.DatetimeIndex | None:
    """Return the local time at which each level starts, if all are plainly dates or months."""
    values = pd.Series([x.start_time if isinstance(x, pd.Period) else x for x in levels])
    dates = as_ordered(converted(values))
    if dates is None or dates.dtype.kind != "M" or dates.isna().any():
        return None
    return pd.DatetimeIndex(dates).tz_localize(None)


def _by_numbers(labels: list[_Label]) -> list[int] | None:
    """Order names of one pattern by their year, and then by numbers that all rise together."""
    if len({(x.words, x.year is None, len(x.numbers)) for x in labels}) > 1:
        return None
    order = sorted(range(len(labels)), key=lambda j: (labels[j].year or 0, labels[j].numbers))
    for first, second in pairwise(labels[j] for j in order):
        steps = np.subtract(second.numbers, first.numbers)
        if first.year == second.year and (not steps.any() or (steps < 0).any()):
            return None
    (words, year, numbers), cycles = labels[0], [_CYCLES.get(x) for x in labels[0].words]
    if year is not None or not (cycle := next(filter(None, cycles), None)):
        return order
    counts = [labels[j].numbers[0] for j in order]
    if words == ("month",) and len(numbers) == 1 and counts == [1, 12]:
        return order[::-1]
    # After a long gap, as from Q1 to Q4, the higher numbers may be of the year before.
    return None if counts[-1] <= cycle + 1 and np.diff(counts).max() > cycle / 2 else order


def _by_words(levels: list[str]) -> list[int] | None:
    names = [re.sub(r"[\W_]+", " ", level).strip().lower() for level in levels]
    for pattern, flip in ((_EARLIER, 0), (_LATER, 1)):
        if (flags := [bool(pattern.fullmatch(name)) for name in names]).count(True) == 1:
            first = flags.index(True) ^ flip
            return [first, 1 - first]
    control = plain_control(levels, False)
    return None if control is None else [control, 1 - control]
