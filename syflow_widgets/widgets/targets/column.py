"""One column of a target: its bars and its medians."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from syflow_widgets.arrays import Bools, Floats, Ints
from syflow_widgets.charts.bins import Bins, bin_target
from syflow_widgets.rules import find_column
from syflow_widgets.stats.weighted import median
from syflow_widgets.table import Target
from syflow_widgets.table.formatting import MILLISECONDS_A_DAY, on_the_clock, value_formatter
from syflow_widgets.widgets import encoding
from syflow_widgets.widgets.payloads import Mark


class Column:
    """`bins` has a bar for every class, however many there are."""

    def __init__(self, target: Target) -> None:
        self.target = target
        self.bins: Bins = bin_target(target, most=len(target.classes))

    def median(self, mask: Bools) -> Mark | None:
        rows = mask & self.target.known
        return self.median_of(self.target.values[rows], self.target.weights_of(rows))

    def median_of(self, values: Floats, weights: Floats | None) -> Mark | None:
        has_none = self.bins.kind == "levels" or not len(values)
        return None if has_none else self.mark(median(values, weights))

    def mark(self, value: float) -> Mark:
        at = np.array([value])
        if self.target.holds_dates:
            at = on_the_clock(at * MILLISECONDS_A_DAY, self.target.zone)
        return encoding.mark(at[0], at[0], self._text(value))

    @cached_property
    def _text(self) -> Callable[[float], str]:
        return value_formatter(self.target)


def given_values(target: Target, frame: pd.DataFrame, rows: Ints) -> tuple[str, list[Any]]:
    """The name of a target of one column, and its values in a few rows, as the analyst has them."""
    if target.column is not None:
        return target.name, cells_of(find_column(frame, target.column).iloc[rows])
    values = target.values[rows]
    if target.classes:
        return target.name, [target.classes[code] if code >= 0 else None for code in values]
    if target.holds_dates:
        places = on_the_clock((values * MILLISECONDS_A_DAY).round(), target.zone)
        return target.name, list(pd.to_datetime(places, unit="ms"))
    return target.name, values.tolist()


def cells_of(column: pd.Series) -> list[Any]:
    """Unlike `tolist`, this keeps a float32 from growing digits."""
    return list(column.array)
