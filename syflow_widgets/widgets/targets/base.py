"""What the explorer asks of any target.

The page knows a set of rows by its *profile*: numbers that add up over rows, so that it can sum
them while a bound is dragged. Only this package and `js/views/target/` know what they mean.
"""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from syflow_widgets.arrays import Bools, Floats, Ints, Numbers
from syflow_widgets.questions import Effect, Sides
from syflow_widgets.rules import Rule, find_column
from syflow_widgets.search.density import Density
from syflow_widgets.search.split import DataSplit
from syflow_widgets.table import Target
from syflow_widgets.table.formatting import MILLISECONDS_A_DAY, on_the_clock
from syflow_widgets.widgets import payloads
from syflow_widgets.widgets.payloads import Group


class TargetView(ABC):
    """`sides` are those of the rule that some rows belong to, or are on their way from."""

    def __init__(self, split: DataSplit) -> None:
        self._split = split
        self._last: tuple[Density, Floats] | None = None

    @abstractmethod
    def payload(self) -> payloads.Target:
        """What stays the same whatever the rules."""

    @abstractmethod
    def group(self, mask: Bools, sides: Sides | None = None) -> Group:
        """All that the page draws of the masked rows."""

    @abstractmethod
    def profiles(self, mask: Bools, bins: Ints, count: int, sides: Sides | None = None) -> Numbers:
        """[count, profile]: the profile of the masked rows in each of a feature's bins."""

    def spread(self, bin_shares: Floats) -> Floats:
        """A distribution over the split's shown bins, with each share spread as its rows are."""
        return bin_shares @ self._profiles_of_shown_bins

    @cached_property
    def _profiles_of_shown_bins(self) -> Floats:
        bins, target = self._split.shown_bins, self._split.table.target
        totals = bins.histogram(target.known, target.weights_of(target.known)).clip(1e-300)
        return np.asarray(self.profiles(target.known, bins.codes, bins.count) / totals[:, None])

    def profile_of(self, density: Density) -> Floats:
        """The frames of one search have the same bins, so their profiles are kept."""
        last = self._last
        if not (
            last and last[0].among is density.among and np.array_equal(last[0].cuts, density.cuts)
        ):
            rows, codes, totals = density.bins(self._split.table.target)
            last = self._last = density, self.profiles(rows, codes, len(totals)) / totals[:, None]
        return density.chances @ last[1]

    def values_in(self, first: int, last: int, is_log: bool) -> Rule | Hashable:
        """The one class that some bars of its histogram stand for, or else a rule on its values."""
        raise NotImplementedError

    def panel_of(self, effect: Effect) -> int:
        """Which of its charts shows an effect."""
        return 0

    def columns(self, rows: Ints) -> list[tuple[str, list[Any]]]:
        """The target of a few rows, as named columns for the table that shows them."""
        return []

    def pictures(self, values: Floats) -> list[str]:
        """Rows of the target's values as small images, if that is what they are."""
        return []


def count_pairs(
    bins: Ints, count: int, codes: Ints, distinct: int, weights: Floats | None = None
) -> Numbers:
    """[count, distinct]: how many rows have each bin and each code."""
    pairs = bins.astype(np.intp) * distinct + codes
    return np.bincount(pairs, weights, minlength=count * distinct).reshape(count, distinct)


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
