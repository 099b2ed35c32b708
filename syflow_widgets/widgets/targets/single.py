"""A target of one column. Its profile is the counts in the bars of each axis, end to end."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from syflow_widgets.arrays import Bools, Floats, Ints
from syflow_widgets.charts.bins import Bins, bin_numbers
from syflow_widgets.quality import Quality
from syflow_widgets.search.split import DataSplit
from syflow_widgets.table import Target
from syflow_widgets.widgets import payload
from syflow_widgets.widgets.payload import Payload
from syflow_widgets.widgets.targets.base import TargetView, crosstab
from syflow_widgets.widgets.targets.column import Column

# A log axis is offered once the values span this factor.
WIDE_RANGE = 10


class SingleView(TargetView):
    def __init__(self, split: DataSplit) -> None:
        self._target, self._target_bins = split.table.target, split.target_bins
        self._frame, self._column = split.table.frame, Column(self._target)
        self._bins = self._column.bins
        self._log_bins = None if self._bins.kind == "levels" else _bin_logarithms(self._target)
        self._axes = [self._bins, *filter(None, [self._log_bins])]

    def payload(self) -> Payload:
        return {
            "kind": "single",
            "name": self._target.name,
            "unit": self._target.unit,
            "linear": payload.histogram(self._bins),
            "log": self._log_bins and payload.histogram(self._log_bins, "log"),
            "all": self.group(np.ones_like(self._target.known)),
        }

    def group(self, mask: Bools) -> Payload:
        return {
            "size": int(np.count_nonzero(mask)),
            "profile": np.concatenate([bins.counts(mask) for bins in self._axes]).tolist(),
            "median": self._column.median(mask),
        }

    def profiles(self, mask: Bools, slots: Ints, count: int) -> Ints:
        rows = mask & self._target.known
        return np.hstack(
            [
                crosstab(slots[rows], count, bins.codes[rows], len(bins.population))
                for bins in self._axes
            ]
        )

    def spread(self, bin_shares: Floats) -> Floats:
        """Each target bin's share, spread over the bars as its rows are."""
        return bin_shares @ self._profiles_of_target_bins

    def comparison(self, mask: Bools, among: Bools, others_name: str, quality: Quality) -> str:
        return self._column.comparison(mask, among, others_name, quality)

    def columns(self, rows: Ints) -> list[tuple[str, list[Any]]]:
        return [self._column.as_given(self._frame, rows)]

    @cached_property
    def _profiles_of_target_bins(self) -> Floats:
        counts = self.profiles(self._target.known, self._target_bins.codes, self._target_bins.count)
        return np.asarray(counts / self._target_bins.histogram(self._target.known).clip(1)[:, None])


def _bin_logarithms(target: Target) -> Bins | None:
    """Bins of log₁₀, for a target with a long upper tail and no negative value."""
    values = target.values[target.known]
    least, most = values.min(), values.max()
    if least < 0 or most < WIDE_RANGE * least or values.mean() < 1.05 * np.median(values):
        return None
    with np.errstate(divide="ignore"):
        bins = bin_numbers(np.log10(target.values), target.known)
    return replace(bins, tails=(bins.tails[0] or bool(least == 0), bins.tails[1]))
