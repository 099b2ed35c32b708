"""The `target` argument as one value for each row of the frame."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from syflow_widgets.rules import find_column
from syflow_widgets.table.notes import listed

_SEVERAL = "Several target columns are not supported. Pass one, and search again for each other."


def locate_target(frame: pd.DataFrame, target: Any, by_index: bool) -> tuple[pd.Series, Hashable]:
    """The target's values in the frame's row order, and its column, or None if it is not one.

    A Series is aligned `by_index` if the data came with one, and else by position.
    """
    if target is None:
        raise TypeError("target is a column's name, a Series or an array, not None.")
    if isinstance(target, list | pd.Index) and len(target) == 1 and len(frame) != 1:
        target = target[0]
    if isinstance(target, tuple) or (not is_list_like(target) and not hasattr(target, "to_pandas")):
        column = find_column(frame, target)
        return column, column.name
    if isinstance(target, list | pd.Index) and len(target) != len(frame):
        _refuse_names(frame, list(target))
    series = _as_series(target)
    if by_index and isinstance(target, pd.Series | pd.DataFrame):
        series = _aligned(series, frame.index)
    elif len(series) != len(frame):
        raise ValueError(f"The target has {len(series):,} values for {len(frame):,} rows.")
    series = series.set_axis(frame.index)
    is_column = series.name in frame.columns.tolist() and series.equals(
        find_column(frame, series.name)
    )
    return series, series.name if is_column else None


def _refuse_names(frame: pd.DataFrame, items: list[Any]) -> None:
    names = set(map(str, frame.columns))
    if items and all(str(item) in names for item in items):
        raise ValueError(_SEVERAL)
    if any(isinstance(item, str) and item in names for item in items):
        for item in items:
            find_column(frame, item)  # Names the one that is misspelt.


def _as_series(target: Any) -> pd.Series:
    name = getattr(target, "name", None) or None
    if hasattr(target, "to_pandas"):
        target = target.to_pandas()
    if isinstance(target, pd.Series):
        return target if target.name is not None else target.rename(name)
    if isinstance(target, dict | set):
        raise TypeError(f"target is a name, a Series or an array, not a {type(target).__name__}.")
    if np.ndim(target) > 1:
        if np.shape(target)[1:] != (1,):
            raise ValueError(_SEVERAL)
        column = pd.DataFrame(target).iloc[:, 0]
        return column if isinstance(target, pd.DataFrame) else column.rename(None)
    return pd.Series(target, name=name)


def _aligned(series: pd.Series, index: pd.Index) -> pd.Series:
    if series.index.equals(index):
        return series
    by_position = "If its rows are in the frame's order, pass target.to_numpy()."
    if not (series.index.is_unique and index.is_unique):
        raise ValueError(
            f"The target cannot be aligned: the indexes differ, and labels repeat. {by_position}"
        )
    positions = series.index.to_flat_index().get_indexer(index.to_flat_index())
    if (positions < 0).any():
        absent = listed(index[positions < 0].tolist(), most=3)
        raise ValueError(
            f"The target cannot be aligned: its index lacks {absent}. {by_position} "
            "To leave those rows out, pass target.reindex(df.index)."
        )
    return series.iloc[positions]
