"""The column that subgroups are judged by."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from ..arrays import Bools, Numbers
from .categorical import encode_levels


@dataclass(frozen=True, eq=False)
class Target:
    name: str
    column: Hashable | None
    kind: Literal["numeric", "class"]
    values: Numbers
    classes: tuple[Hashable, ...] = ()

    @cached_property
    def known(self) -> Bools:
        """The rows that have a usable target."""
        return ~np.isnan(self.values) if self.kind == "numeric" else self.values >= 0

    @property
    def is_ordered(self) -> bool:
        """Whether "high" and "low" mean anything."""
        return self.kind == "numeric" or all(isinstance(label, bool) for label in self.classes)


def read_target(series: pd.Series, column: Hashable | None, as_classes: bool) -> Target:
    name = "target" if series.name is None else str(series.name)
    if series.dtype.kind in "iuf" and not as_classes:
        values = series.to_numpy(dtype=np.float64, na_value=np.nan)
        return Target(name, column, "numeric", np.where(np.isfinite(values), values, np.nan))
    classes, codes = encode_levels(series)
    return Target(name, column, "class", codes, classes)
