"""A first look at the distinct values of a column, at a cost that does not grow with them."""

from collections.abc import Hashable

import pandas as pd
from pandas.api.types import is_hashable

_SAMPLE_ROWS = 10_000
_FEW = 12
_COMMON_SHARE, _COMMON_ROWS = 0.01, 20


def sample_levels(column: pd.Series) -> list[Hashable] | None:
    """The distinct values of evenly spaced rows. None if the cells hold lists or the like."""
    if isinstance(column.dtype, pd.ArrowDtype) and column.dtype.pyarrow_dtype.num_fields:
        return None
    if column.dtype == object and _holds_collections(column):
        return None
    step = len(column) // _SAMPLE_ROWS + 1
    sample = column.iloc[::step].dropna()
    if step > 1 and len(sample) < _SAMPLE_ROWS / 10:
        known = column.dropna()
        sample = known.iloc[:: len(known) // _SAMPLE_ROWS + 1]
    levels: list[Hashable] = sample.unique().tolist()
    return levels


def are_few(levels: list[Hashable], column: pd.Series) -> bool:
    """Whether the values work as labels, whatever they stand for."""
    return len(levels) <= _FEW and len(levels) <= column.count() / 2


def is_mostly_distinct(column: pd.Series, levels: list[Hashable]) -> bool:
    """Whether its values average under two rows each, as those of an identifier do."""
    if len(levels) <= _FEW:
        return len(levels) == len(column)
    known = column.count()
    return bool(len(levels) > min(known, _SAMPLE_ROWS / 2) / 2 and column.nunique() > known / 2)


def has_common_value(column: pd.Series) -> bool:
    """Whether one value, or having none, is common enough to describe a subgroup."""
    sample = column.iloc[:: len(column) // _SAMPLE_ROWS + 1]
    rows = sample.value_counts(dropna=False).max()
    return bool(rows >= max(_COMMON_SHARE * len(sample), _COMMON_ROWS))


def _holds_collections(column: pd.Series) -> bool:
    if not pd.api.types.infer_dtype(column).startswith(("mixed", "unknown")):
        return False
    return any(isinstance(cell, tuple | frozenset) or not is_hashable(cell) for cell in column)
