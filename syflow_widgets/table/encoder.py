"""A column as numbers, in a way that carries over to other rows."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from syflow_widgets.arrays import Floats
from syflow_widgets.rules import as_clock, as_ordered, level_key, unpacked
from syflow_widgets.table.categorical import encode_levels
from syflow_widgets.table.features import Feature


@dataclass(frozen=True)
class Encoder:
    """Numbers stay, dates and durations count in days, and a level is its place among `levels`.

    Gaps become NaN. Unknown levels are numbered after the known ones.
    """

    name: str
    levels: tuple[Hashable, ...] | None = None

    @classmethod
    def of(cls, feature: Feature) -> "Encoder":
        return cls(str(feature.name), getattr(feature, "levels", None))

    def __call__(self, column: pd.Series) -> Floats:
        column = unpacked(column)
        if self.levels is not None:
            places = {level_key(level): place for place, level in enumerate(self.levels)}
            found, codes = encode_levels(column)
            numbers = [places.setdefault(level_key(level), len(places)) for level in found]
            return np.array([*numbers, np.nan])[codes]
        if column.isna().all():
            return np.full(len(column), np.nan)
        ordered = as_ordered(column)
        ordered = as_clock(column) if ordered is None else ordered
        if ordered is None:
            raise TypeError(f"{self.name!r} must hold numbers, but its values are {column.dtype}.")
        if ordered.dtype.kind == "M":
            ordered = ordered - pd.Timestamp(0, tz=ordered.dt.tz).as_unit(ordered.dt.unit)
        if ordered.dtype.kind == "m":
            ordered = ordered.dt.total_seconds() / pd.Timedelta(days=1).total_seconds()
        return ordered.to_numpy(dtype=np.float64, na_value=np.nan)
