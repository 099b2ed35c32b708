"""Reads the levels of a column that is contrasted, which are arms or periods, and their control."""

import datetime
import re
from collections.abc import Hashable, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from syflow_widgets.rules import did_you_mean, level_key
from syflow_widgets.table import Input
from syflow_widgets.table.categorical import encode_levels, sample_levels
from syflow_widgets.table.formatting import level_name
from syflow_widgets.table.inputs import Passed
from syflow_widgets.table.notes import listed

_CONTROL_NAME = re.compile(
    "(control|ctrl|placebo|sham|vehicle|before|pre|prior|baseline|false|off|none|0|obs|observation"
    "|holdout|old|reference|usual care|untreated|unexposed|unvaccinated)"
    "( (group|arm|period|condition|treatment|launch|intervention|version))?"
    "|(no|not|non|without)( .*)?"
)


def levels_of(passed: Passed, each: str) -> tuple[Hashable, ...]:
    """Return the arms or the periods. `each` is the noun for one of them."""
    if sample_levels(passed.column) is None:
        raise TypeError(f"{passed.option}= holds lists. It needs the name of {each} for each row.")
    return encode_levels(passed.column)[0]


def coded_like(like: Input, column: pd.Series, levels: Sequence[Hashable], had: str) -> Input:
    """Encode fresh rows, whose `levels` must be among the session's. `had` opens the refusal."""
    if new := [x for x in levels if level_key(x) not in map(level_key, like.levels)]:
        raise ValueError(f"{had} {listed(like.levels)}, but now has {listed(new)}.")
    return replace(like, values=like.encoders[0](column)[:, None])


def named_control(passed: Passed, levels: Sequence[Hashable]) -> int:
    """Return the place of the arm that `control=` names."""
    return place_of(passed.control, levels, "control", str(passed.column.name), "arm")


def place_of(
    named: Any, levels: Sequence[Hashable], option: str, column: str, noun: str = "period"
) -> int:
    """Return the place of the level that an option names."""
    for place, level in enumerate(levels):
        if level_key(level) == level_key(named) or (np.isscalar(named) and level == named):
            return place
    hint = did_you_mean(named, levels) or f" It has {listed(levels)}."
    raise ValueError(f"{option}={named!r} is no {noun} of {column!r}.{hint}")


def plain_control(levels: Sequence[Any], are_ranks: bool) -> int | None:
    """Return the place of the one level that is named as a control, or of the first in an order."""
    names = (" ".join(re.findall(r"[^\W_]+", level_name(level).casefold())) for level in levels)
    named = [place for place, name in enumerate(names) if _CONTROL_NAME.fullmatch(name)]
    if len(named) == 1:
        return named[0]
    are_years = all(isinstance(x, Real) and x % 1 == 0 and 1800 <= float(x) <= 2200 for x in levels)
    are_times = all(isinstance(x, datetime.date | pd.Period) for x in levels)
    are_dates = all(
        isinstance(x, str) and re.fullmatch(r"\d{4}(-\d\d){0,2}|\d{4}-?Q\d", x) for x in levels
    )
    return 0 if are_years or are_times or are_dates or are_ranks else None
