"""A target of one column. Its profile is the counts in each set of bins, end to end."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from syflow_widgets.arrays import Bools, Floats, Ints
from syflow_widgets.charts.bins import SAMPLE_ROWS, Bins, axis_unit, bin_numbers
from syflow_widgets.search.split import DataSplit
from syflow_widgets.table import Target
from syflow_widgets.widgets import encoding
from syflow_widgets.widgets.payloads import Group, SingleTarget
from syflow_widgets.widgets.targets.base import TargetView, count_pairs
from syflow_widgets.widgets.targets.column import Column, given_values

# A log axis is offered once the values span this factor.
WIDE_RANGE = 10
# The bars are too coarse for the median of a skewed target, so a drag reads it off these.
_TAILS = 0.5 ** np.arange(7, 12)
QUANTILES = np.concatenate([_TAILS, np.arange(1, 80) / 80, 1 - _TAILS])


class SingleView(TargetView):
    def __init__(self, split: DataSplit) -> None:
        self._target, self._target_bins = split.table.target, split.target_bins
        self._frame, self._column = split.table.frame, Column(self._target)
        self._bins = self._column.bins
        has_numbers = self._bins.kind in ("number", "integer")
        self._log_bins = _bin_logarithms(self._target) if has_numbers else None
        self._axes = [self._bins, *filter(None, [self._log_bins])]
        self._all_bins, self._medians = [*self._axes], []
        if self._bins.kind != "levels":
            quantile_bins, middles = _bin_quantiles(self._target)
            self._all_bins.append(quantile_bins)
            self._medians = [self._column.mark(value) for value in middles.tolist()]

    def payload(self) -> SingleTarget:
        return {
            "kind": "single",
            "name": self._target.name,
            "unit": axis_unit(self._target),
            "linear": encoding.histogram(self._bins),
            "log": encoding.histogram(self._log_bins, "log") if self._log_bins else None,
            "quantiles": self._medians,
            "all": self.group(np.ones_like(self._target.known)),
        }

    def group(self, mask: Bools) -> Group:
        return {
            "size": int(np.count_nonzero(mask)),
            "profile": np.concatenate([bins.counts(mask) for bins in self._all_bins]).tolist(),
            "median": self._column.median(mask),
        }

    def profiles(self, mask: Bools, bins: Ints, count: int) -> Ints:
        rows = mask & self._target.known
        return np.hstack(
            [
                count_pairs(bins[rows], count, each.codes[rows], len(each.population))
                for each in self._all_bins
            ]
        )

    def spread(self, bin_shares: Floats) -> Floats:
        """Each target bin's share, spread over the bars as its rows are."""
        return bin_shares @ self._profiles_of_target_bins

    def columns(self, rows: Ints) -> list[tuple[str, list[Any]]]:
        return [given_values(self._target, self._frame, rows)]

    @cached_property
    def _profiles_of_target_bins(self) -> Floats:
        counts = self.profiles(self._target.known, self._target_bins.codes, self._target_bins.count)
        counts = counts[:, : sum(len(bins.population) for bins in self._axes)]
        return np.asarray(counts / self._target_bins.histogram(self._target.known).clip(1)[:, None])


def _bin_quantiles(target: Target) -> tuple[Bins, Floats]:
    """Narrow bins of about equal counts, and the middle value of each."""
    values = target.values[target.known]
    ordered = np.sort(values[:: 1 + len(values) // SAMPLE_ROWS])
    # A common value gets a bin of its own, so that it never stands for its neighbours.
    points = np.quantile(ordered, QUANTILES, method="lower")
    distinct, repeats = np.unique(points, return_counts=True)
    after = np.searchsorted(ordered, distinct[repeats > 1], side="right")
    starts = np.unique([0, *np.searchsorted(ordered, distinct), *after[after < len(ordered)]])
    middles = ordered[(starts + np.append(starts[1:], len(ordered)) - 1) // 2]
    bins = np.searchsorted(ordered[starts[1:]], target.values, side="right")
    codes = np.where(target.known, bins, -1).astype(np.int16)
    return Bins("number", np.append(ordered[starts], ordered[-1]), codes), middles


def _bin_logarithms(target: Target) -> Bins | None:
    """Bins of log₁₀, for a target with a long upper tail and no negative value."""
    values = target.values[target.known]
    least, most = values.min(), values.max()
    if least < 0 or most < WIDE_RANGE * least or values.mean() < 1.05 * np.median(values):
        return None
    with np.errstate(divide="ignore"):
        bins = bin_numbers(np.log10(target.values), target.known)
    return replace(bins, tails=(bins.tails[0] or bool(least == 0), bins.tails[1]))
