"""Any supported table as a pandas frame, and its columns by name."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from syflow_widgets.rules.names import positions_of

# By default one null turns a column of these into floats, which merges large values.
_EXACT_INTEGERS = {"int64": pd.Int64Dtype(), "uint64": pd.UInt64Dtype()}


def as_frame(data: Any) -> pd.DataFrame:
    """`data` itself if it is a pandas frame, or else its conversion to one."""
    if isinstance(data, pd.DataFrame):
        return data
    if isinstance(data, np.ndarray) and (data.ndim == 2 or data.dtype.names):
        return pd.DataFrame(data, copy=False)
    if hasattr(data, "to_pandas") and hasattr(data, "columns"):
        frame: pd.DataFrame = narrowed(data).to_pandas(
            types_mapper=lambda t: _EXACT_INTEGERS.get(str(t))
        )
        return frame
    raise TypeError(
        "Expected a pandas or polars DataFrame, a PyArrow Table or a 2-D NumPy array, "
        f"not {type(data).__name__}."
    )


def narrowed(data: Any) -> Any:
    """Arrow lacks polars' 128-bit integers, so they become 64-bit ones, or else floats."""
    if hasattr(data, "with_columns"):
        return data.with_columns(map(narrowed, data))
    if str(getattr(data, "dtype", None)) not in ("Int128", "UInt128"):
        return data
    integers = data.cast(int, strict=False)
    return integers if integers.null_count() == data.null_count() else data.cast(float)


def find_column(frame: pd.DataFrame, name: Hashable) -> pd.Series:
    """The one column that `name` means."""
    positions = positions_of(name, frame.columns.tolist())
    if len(positions) > 1:
        raise ValueError(f"{len(positions)} columns are named {name!r}. Rename or drop the others.")
    return frame.iloc[:, positions[0]]
