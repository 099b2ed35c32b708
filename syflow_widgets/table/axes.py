"""Columns of numbers, dates, durations and ordered levels, each put on its axis."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from syflow_widgets.arrays import Bools, Numbers
from syflow_widgets.table.categorical import CategoricalFeature
from syflow_widgets.table.ordered import (
    FloatFeature,
    IntegerFeature,
    OrderedFeature,
    OrdinalFeature,
    TimeFeature,
)

# Most columns show in their first rows that they vary, and that they hold fractions.
_GLANCE = 100


def on_axis(name: Hashable, column: pd.Series) -> OrderedFeature:
    """`column` is as `as_ordered` gives it."""
    kind = column.dtype.kind
    if kind == "f":
        return _from_floats(name, column)
    missing = column.isna().to_numpy()
    if kind in "iu":
        values = column.to_numpy(dtype=np.uint64 if kind == "u" else np.int64, na_value=0)
        return IntegerFeature(name, "integer", _filled(values, missing), missing)
    unit = column.dt.unit
    ticks = _filled(column.to_numpy(dtype=f"{kind}8[{unit}]").view(np.int64), missing)
    if kind == "m":
        return TimeFeature(name, "duration", ticks, missing, unit, None)
    return TimeFeature(name, "datetime", ticks, missing, unit, column.dt.tz)


def on_clock(name: Hashable, since_midnight: pd.Series) -> OrderedFeature:
    return replace(on_axis(name, since_midnight), kind="time")


def in_level_order(feature: CategoricalFeature) -> OrdinalFeature:
    positions = np.maximum(feature.codes, 0, dtype=np.int64)
    return OrdinalFeature(feature.name, "ordinal", positions, feature.missing, feature)


def has_one_value(feature: OrderedFeature) -> bool:
    """One value with gaps is not constant: where it is missing may matter."""
    values = feature.values
    return not (
        (values[:_GLANCE] != values[0]).any() or feature.has_missing or (values != values[0]).any()
    )


def _from_floats(name: Hashable, column: pd.Series) -> OrderedFeature:
    dtype: Any = getattr(column.dtype, "numpy_dtype", column.dtype)
    values = column.to_numpy(dtype=np.float64)
    missing = np.isnan(values)
    if _are_whole(values[:_GLANCE], dtype) and _are_whole(values, dtype):
        return IntegerFeature(name, "integer", values, missing)
    return FloatFeature(name, "float", values, missing, dtype.type)


def _are_whole(values: Numbers, dtype: np.dtype[np.floating[Any]]) -> bool:
    """Whether all are whole numbers, and small enough for their float type to count by ones."""
    if (np.floor(values) < values).any():
        return False
    return not (np.abs(values) > 2.0 ** min(np.finfo(dtype).nmant, 52)).any()


def _filled(values: Numbers, missing: Bools) -> Numbers:
    return np.where(missing, values[missing.argmin()], values) if missing.any() else values
