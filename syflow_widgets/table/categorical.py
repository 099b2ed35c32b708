"""Features whose values are unordered levels."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import is_hashable

from syflow_widgets.arrays import Bools, Ints
from syflow_widgets.rules import (
    Condition,
    Interval,
    Levels,
    Missing,
    did_you_mean,
    has_literal,
    level_key,
)

_SAMPLE_ROWS = 10_000
_FEW = 12
_COMMON_SHARE, _COMMON_ROWS = 0.01, 20


class Runs(NamedTuple):
    """Runs of equal rows, such as `counts=` makes: the first row and the length of each."""

    firsts: Ints
    sizes: Ints


def sample_levels(column: pd.Series) -> list[Hashable] | None:
    """Return the distinct values of evenly spaced rows, or None if cells hold collections."""
    if holds_collections(column):
        return None
    step = len(column) // _SAMPLE_ROWS + 1
    sample = column.iloc[::step].dropna()
    if step > 1 and len(sample) < _SAMPLE_ROWS / 10:
        known = column.dropna()
        sample = known.iloc[:: len(known) // _SAMPLE_ROWS + 1]
    levels: list[Hashable] = sample.unique().tolist()
    return levels


def are_few(levels: list[Hashable], column: pd.Series) -> bool:
    """Return whether the values are few enough, and repeat enough, to serve as labels."""
    return len(levels) <= _FEW and len(levels) <= column.count() / 2


def is_mostly_distinct(column: pd.Series, levels: list[Hashable]) -> bool:
    """Return whether the values average under two rows each, as those of an identifier do."""
    if len(levels) <= _FEW:
        return len(levels) == len(column)
    known = column.count()
    return bool(len(levels) > min(known, _SAMPLE_ROWS / 2) / 2 and column.nunique() > known / 2)


def has_common_value(column: pd.Series) -> bool:
    """Return whether one value, or a missing one, is common enough to describe a subgroup."""
    sample = column.iloc[:: len(column) // _SAMPLE_ROWS + 1]
    rows = sample.value_counts(dropna=False).max()
    return bool(rows >= max(_COMMON_SHARE * len(sample), _COMMON_ROWS))


def holds_collections(column: pd.Series) -> bool:
    if isinstance(column.dtype, pd.ArrowDtype):
        return bool(column.dtype.pyarrow_dtype.num_fields)
    if column.dtype != object or not pd.api.types.infer_dtype(column).startswith(
        ("mixed", "unknown")
    ):
        return False
    return any(isinstance(cell, tuple | frozenset) or not is_hashable(cell) for cell in column)


@dataclass(frozen=True, eq=False)
class CategoricalFeature:
    """A feature whose conditions are sets of levels.

    Attributes:
        codes: Each row's position in `levels`; -1 where it is missing.
        as_text: Whether `levels` are the texts of values that have no literal, as from `pd.cut`.
    """

    name: Hashable
    levels: tuple[Hashable, ...]
    codes: Ints
    as_text: bool = False

    @classmethod
    def of(
        cls, name: Hashable, column: pd.Series, runs: Runs | None = None
    ) -> "CategoricalFeature":
        if runs:
            distinct = cls.of(name, column.iloc[runs.firsts])
            return replace(distinct, codes=distinct.codes.repeat(runs.sizes))
        levels, codes = encode_levels(column)
        if all(map(has_literal, levels)):
            return cls(name, levels, codes)
        if any(isinstance(level, bytes) for level in levels):  # Bytes may be in any encoding.
            texts = [level_key(x) if isinstance(x, bytes) else str(x) for x in levels]
            return cls(name, tuple(texts), codes, as_text=True)
        # A missing value changes how pandas spells the others, so it is converted with them.
        found, rows = np.unique(codes, return_index=True)
        spelt = column.iloc[rows].astype("str")[found >= 0]
        return cls(name, tuple(map(str, spelt)), codes, as_text=True)

    @cached_property
    def missing(self) -> Bools:
        return self.codes < 0

    @cached_property
    def has_missing(self) -> bool:
        return bool(self.missing.any())

    def condition(self, codes: Sequence[int], or_missing: bool) -> Condition:
        """Return the condition for these codes, as the shorter of `in` and `not in`."""
        chosen = sorted(set(codes))
        if not chosen:
            return Missing(self.name)
        if len(chosen) == len(self.levels):
            return Interval(self.name, or_missing=or_missing)
        if 2 * len(chosen) <= len(self.levels):
            return self.listing(chosen, or_missing)
        others = self.listing(sorted(set(range(len(self.levels))) - set(chosen)), or_missing)
        # If the column has no missing values, a plain `!=` keeps the meaning that it has in pandas.
        bare = not self.has_missing
        return replace(others, negated=True, or_missing=or_missing or bare, bare=bare)

    def wraps_in(self, condition: Condition) -> bool:
        return False

    def listing(self, codes: Sequence[int], or_missing: bool) -> Levels:
        """Return a condition that lists the levels with these codes, in this order."""
        levels = [self.levels[code] for code in codes]
        return Levels(self.name, levels, or_missing=or_missing, as_text=self.as_text)

    def codes_of(self, condition: Levels) -> list[int]:
        """Return the codes that a condition lets in. A loaded rule may name absent levels."""
        named = [code for code in map(self._code_of, condition.levels) if code is not None]
        return sorted(set(range(len(self.levels))) - set(named)) if condition.negated else named

    def check_levels(self, condition: Levels) -> None:
        for level in condition.levels:
            if self._code_of(level) is None:
                hint = did_you_mean(level, self.levels)
                raise ValueError(f"{self.name!r} has no level {level!r}.{hint}")

    def _code_of(self, level: Hashable) -> int | None:
        """Find a level's code by its value, or else by its text."""
        return self._codes.get(level, self._codes.get(level_key(level)))

    @cached_property
    def _codes(self) -> dict[Hashable, int]:
        by_text: dict[Hashable, int] = {level_key(x): code for code, x in enumerate(self.levels)}
        return by_text | {level: code for code, level in enumerate(self.levels)}


def encode_levels(column: pd.Series) -> tuple[tuple[Hashable, ...], Ints]:
    """Return the levels that occur, sorted or in category order, and each row's code."""
    codes, found = column.factorize()
    levels = [_plain(level) for level in found.tolist()]
    if isinstance(found, pd.CategoricalIndex):
        order = np.argsort(found.codes).tolist()
    else:
        order = sorted(range(len(levels)), key=lambda i: _sort_key(levels[i]))
    # Arrow counts NaN as a value. The last entry of `position` keeps -1 at -1.
    order = [i for i in order if pd.isna(levels[i]) is not True]
    position = np.full(len(levels) + 1, -1, dtype=np.int32)
    position[order] = np.arange(len(order))
    return tuple(levels[i] for i in order), position[codes]


def _plain(level: Any) -> Any:
    """Return a Python value. Whole floats become ints, as a missing value makes ints floats."""
    if isinstance(level, np.bool_ | np.number | np.str_):
        level = level.item()
    is_whole = isinstance(level, float) and level.is_integer() and abs(level) < 2**53
    return int(level) if is_whole else level


def _sort_key(level: Hashable) -> tuple[int, float, str]:
    """Sort numbers by size, and then all else by its text, so that a mixed column sorts too."""
    if isinstance(level, int | float) and level == level:
        return 0, level, ""
    return 1, 0, str(level)
