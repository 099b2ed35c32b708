"""Features whose values are unordered levels."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ..arrays import Bools, Ints
from ..rules import Condition, Interval, Levels, Missing, did_you_mean, level_texts


@dataclass(frozen=True, eq=False)
class CategoricalFeature:
    """A column that takes sets of levels. `codes` are positions in `levels`, -1 where missing."""

    name: Hashable
    levels: tuple[Hashable, ...]
    codes: Ints

    @cached_property
    def missing(self) -> Bools:
        return self.codes < 0

    @cached_property
    def has_missing(self) -> bool:
        return bool(self.missing.any())

    def condition(self, codes: Sequence[int], or_missing: bool) -> Condition:
        """The condition that picks the rows with these codes."""
        return levels_condition(self.name, self.levels, codes, or_missing)


def encode_levels(column: pd.Series) -> tuple[tuple[Hashable, ...], Ints]:
    """The levels that occur, sorted or in category order, and each row's position among them."""
    codes, found = column.factorize()
    levels = found.tolist()
    if isinstance(found, pd.CategoricalIndex):
        order = np.argsort(found.codes).tolist()
    else:
        order = sorted(range(len(levels)), key=lambda i: _sort_key(levels[i]))
    # The extra entry keeps -1 at -1.
    position = np.append(np.argsort(order), -1).astype(np.int32)
    return tuple(levels[i] for i in order), position[codes]


def levels_condition(
    name: Hashable, levels: Sequence[Hashable], codes: Iterable[int], or_missing: bool
) -> Condition:
    chosen = sorted(set(codes))
    if not chosen:
        return Missing(name)
    if len(chosen) == len(levels):
        return Interval(name, or_missing=or_missing)
    return Levels(name, [levels[code] for code in chosen], or_missing=or_missing)


def level_codes(name: Hashable, levels: Sequence[Hashable], condition: Levels) -> list[int]:
    """The positions in `levels` of those that the condition lists, or names by their text."""
    by_text = {text: code for code, text in enumerate(level_texts(levels))}
    by_value = {} if condition.as_text else {level: code for code, level in enumerate(levels)}
    codes = []
    for level in condition.levels:
        code = by_value.get(level, by_text.get(str(level)))
        if code is None:
            raise ValueError(f"{name!r} has no level {level!r}.{did_you_mean(level, levels)}")
        codes.append(code)
    return codes


def _sort_key(level: Hashable) -> tuple[int, float, str]:
    """Numbers by size, then all else by its text, so that a mixed column sorts too."""
    if isinstance(level, int | float):
        return 0, level, ""
    return 1, 0, str(level)
