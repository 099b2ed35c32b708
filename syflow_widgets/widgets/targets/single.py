"""A target of one column. Its profile is the counts in each set of bins, end to end."""

from dataclasses import replace

import numpy as np

from syflow_widgets.arrays import Bools, Floats, Ints, Numbers
from syflow_widgets.charts.bins import SAMPLE_ROWS, Bins, axis_unit, bin_numbers
from syflow_widgets.search.split import DataSplit
from syflow_widgets.table import Target
from syflow_widgets.widgets import encoding
from syflow_widgets.widgets.payloads import Group, SingleTarget
from syflow_widgets.widgets.targets.base import count_pairs
from syflow_widgets.widgets.targets.column import Column
from syflow_widgets.widgets.targets.one_column import OneColumnView

# A log axis is offered once the values span this factor.
WIDE_RANGE = 10
# The bars are too coarse for the median of a skewed target, so a drag reads it off these.
_TAILS = 0.5 ** np.arange(7, 12)
QUANTILES = np.concatenate([_TAILS, np.arange(1, 80) / 80, 1 - _TAILS])


class SingleView(OneColumnView):
    def __init__(self, split: DataSplit) -> None:
        super().__init__(split)
        self._column = Column(self._target)
        self._bins = self._column.bins
        has_numbers = self._bins.kind in ("number", "integer")
        self._log_bins = _bin_logarithms(self._target) if has_numbers else None
        self._all_bins, self._medians = [self._bins, *filter(None, [self._log_bins])], []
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
            "arms": None,
            "all": self._everyone(),
        }

    def group(self, mask: Bools) -> Group:
        return {**super().group(mask), "median": self._column.median(mask)}

    def profiles(self, mask: Bools, bins: Ints, count: int) -> Numbers:
        rows = mask & self._target.known
        weights = self._target.weights_of(rows)
        return np.hstack(
            [
                count_pairs(bins[rows], count, each.codes[rows], len(each.population), weights)
                for each in self._all_bins
            ]
        )

    def _everyone(self) -> Group:
        return self.group(np.ones_like(self._target.known))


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
    return Bins(
        "number", np.append(ordered[starts], ordered[-1]), codes, weights=target.weights
    ), middles


def _bin_logarithms(target: Target) -> Bins | None:
    """Bins of log₁₀, for a target with a long upper tail and no negative value."""
    values = target.values[target.known]
    least, most = values.min(), values.max()
    if least < 0 or most < WIDE_RANGE * least or values.mean() < 1.05 * np.median(values):
        return None
    with np.errstate(divide="ignore"):
        bins = bin_numbers(np.log10(target.values), target.known)
    tails = bins.tails[0] or bool(least == 0), bins.tails[1]
    return replace(bins, tails=tails, weights=target.weights)
