"""One column as a feature."""

from collections.abc import Hashable
from typing import TypeAlias

import numpy as np
import pandas as pd

from ..arrays import Bools, Numbers
from ..rules import as_ordered
from .categorical import CategoricalFeature, encode_levels
from .ordered import FloatFeature, IntegerFeature, OrderedFeature, OrdinalFeature, TimeFeature

Feature: TypeAlias = OrderedFeature | CategoricalFeature


def read_feature(name: Hashable, column: pd.Series, as_levels: bool) -> Feature | str:
    if column.nunique() < 2:
        return "constant"
    is_category = isinstance(column.dtype, pd.CategoricalDtype)
    ordered = None if as_levels or is_category else as_ordered(column)
    if ordered is not None:
        return ordered_feature(name, ordered)
    levels, codes = encode_levels(column)
    if is_category and column.cat.ordered and not as_levels:
        return OrdinalFeature(
            name, "ordinal", np.maximum(codes, 0).astype(np.int64), codes < 0, levels
        )
    return CategoricalFeature(name, levels, codes)


def ordered_feature(name: Hashable, column: pd.Series) -> OrderedFeature:
    """A column of numbers, dates or durations on its axis."""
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


def _from_floats(name: Hashable, column: pd.Series) -> OrderedFeature:
    precision = np.dtype(getattr(column.dtype, "numpy_dtype", column.dtype)).type
    values = column.to_numpy(dtype=np.float64)
    missing = np.isnan(values)
    if _is_whole(values[:100], precision) and _is_whole(values, precision):
        return IntegerFeature(name, "integer", values, missing)
    return FloatFeature(name, "float", values, missing, precision)


def _is_whole(values: Numbers, precision: type[np.floating]) -> bool:
    """Whether all are whole numbers, and small enough for the float type to count by ones."""
    largest = 2.0 ** np.finfo(precision).nmant
    return not ((np.floor(values) < values).any() or (np.abs(values) > largest).any())


def _filled(values: Numbers, missing: Bools) -> Numbers:
    return np.where(missing, values[missing.argmin()], values) if missing.any() else values
