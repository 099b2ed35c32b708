"""One column of a target: its bars, and its differences in words."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from syflow_widgets.arrays import Bools, Floats, Ints
from syflow_widgets.charts.bins import Bins, bin_target
from syflow_widgets.charts.dates import MILLISECONDS_A_DAY, on_the_clock
from syflow_widgets.charts.formatting import either, percent, value_formatter
from syflow_widgets.quality import QUALITIES, Quality
from syflow_widgets.rules import find_column
from syflow_widgets.table import Target
from syflow_widgets.widgets import encoding
from syflow_widgets.widgets.payloads import Mark

CLASSES_NAMED = 3


class Column:
    """`bins` has a bar for every class, however many there are."""

    def __init__(self, target: Target) -> None:
        self.target = target
        self.bins: Bins = bin_target(target, most=len(target.classes))

    def gap(self, first: Bools, second: Bools) -> float:
        """From 0 to 1: the largest difference in share below some value, or in one class."""
        excess = self.bins.shares(first) - self.bins.shares(second)
        return float(abs(excess if self.target.kind == "class" else excess.cumsum()).max())

    def comparison(self, mask: Bools, among: Bools, others_name: str, quality: Quality) -> str:
        """The plainest difference between the masked rows and the others `among`."""
        target = self.target
        inside, others = (target.values[rows & target.known] for rows in (mask, among & ~mask))
        if not len(inside) or not len(others):
            return ""
        if target.kind == "class" or len(self.bins.labels) == 2:
            rates, other_rates = self.bins.shares(mask), self.bins.shares(among & ~mask)
            bars = _leading(rates - other_rates)
            claim = f"{percent(rates[bars].sum())} {self._being(bars)}"
            return f"{claim} against {percent(other_rates[bars].sum())} of {others_name}"
        if self.bins.kind == "levels":  # The median of a few values hardly ever moves.
            quality = QUALITIES["mean"]
        return f"{quality.describe(inside, others, self._text)} for {others_name}"

    def median(self, mask: Bools) -> Mark | None:
        values = self.target.values[mask & self.target.known]
        if self.bins.kind == "levels" or not len(values):
            return None
        return self.mark(float(np.median(values)))

    def mark(self, value: float) -> Mark:
        at = np.array([value])
        if self.target.holds_dates:
            at = on_the_clock(at * MILLISECONDS_A_DAY, self.target.zone)
        return encoding.mark(at[0], at[0], self._text(value))

    def _being(self, bars: Ints) -> str:
        labels = [self.bins.labels[bar] for bar in bars]
        names = either(labels, CLASSES_NAMED)
        is_word = labels[0][:1].isalpha() and names.lower() not in ("true", "false", "yes", "no")
        return f"are {names}" if is_word else f"have {self.target.name} = {names}"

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


def _leading(excess: Floats) -> Ints:
    """The few classes that gain most, and no more of them than make up half of all gains."""
    order = np.argsort(-excess, kind="stable")[:CLASSES_NAMED]
    enough = np.searchsorted(excess[order].clip(0).cumsum(), excess.clip(0).sum() / 2)
    return order[: enough + 1]
