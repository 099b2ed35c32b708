"""One column of a target: its bars, and its differences in words."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from syflow_widgets.arrays import Bools, Ints
from syflow_widgets.charts.bins import bin_target
from syflow_widgets.quality import QUALITIES, Quality
from syflow_widgets.rules import find_column
from syflow_widgets.table import Target
from syflow_widgets.widgets import payload
from syflow_widgets.widgets.payload import Payload
from syflow_widgets.widgets.wording import percent, rounded


class Column:
    def __init__(self, target: Target) -> None:
        self.target, self.bins = target, bin_target(target)

    def gap(self, first: Bools, second: Bools) -> float:
        """From 0 to 1: the largest difference in share below some value, or in one class."""
        excess = self.bins.shares(first) - self.bins.shares(second)
        return float(abs(excess if self.target.kind == "class" else excess.cumsum()).max())

    def as_given(self, frame: pd.DataFrame, rows: Ints) -> tuple[str, list[Any]]:
        """Its name, and its values in a few rows."""
        target = self.target
        if target.column is not None:
            values = find_column(frame, target.column).iloc[rows].tolist()
        elif target.classes:
            values = [target.classes[code] if code >= 0 else None for code in target.values[rows]]
        else:
            values = target.values[rows].tolist()
        return target.name, values

    def comparison(self, mask: Bools, among: Bools, others_name: str, quality: Quality) -> str:
        """The plainest difference between the masked rows and the others `among`."""
        target = self.target
        inside, others = (target.values[rows & target.known] for rows in (mask, among & ~mask))
        if not len(inside) or not len(others):
            return ""
        if target.kind == "class" or len(self.bins.labels) == 2:
            rates, other_rates = self.bins.shares(mask), self.bins.shares(among & ~mask)
            bar = int(np.argmax(rates - other_rates))
            claim = f"{percent(rates[bar])} {self._being(bar)}"
            return f"{claim} against {percent(other_rates[bar])} of {others_name}"
        if self.bins.kind == "levels":  # The median of a few values hardly ever moves.
            quality = QUALITIES["mean"]
        return f"{quality.describe(inside, others, self._text)} for {others_name}"

    def median(self, mask: Bools) -> Payload | None:
        values = self.target.values[mask & self.target.known]
        if self.bins.kind == "levels" or not len(values):
            return None
        median = float(np.median(values))
        return payload.mark(median, median, self._text(median))

    def _being(self, bar: int) -> str:
        label = self.bins.labels[bar]
        is_word = label[:1].isalpha() and label.lower() not in ("true", "false", "yes", "no")
        return f"are {label}" if is_word else f"have {self.target.name} = {label}"

    def _text(self, value: float) -> str:
        return rounded(value, self._spread)

    @cached_property
    def _spread(self) -> float:
        if self.bins.kind == "levels":
            return float(np.nanstd(self.target.values))
        return float(self.bins.edges[-1] - self.bins.edges[0])
