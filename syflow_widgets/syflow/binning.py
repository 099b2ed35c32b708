"""A whole table as bins on the device, where it stays from one search to the next."""

from collections.abc import Callable
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor

from syflow_widgets.arrays import Floats, Numbers
from syflow_widgets.search.problem import Problem
from syflow_widgets.search.sample import Sample
from syflow_widgets.syflow.devices import Effort
from syflow_widgets.table import OrderedFeature
from syflow_widgets.table.discretizer import Discretizer

_BINNED: WeakKeyDictionary[Discretizer, dict[torch.device, Tensor]] = WeakKeyDictionary()


class BinnedTable:
    """The bins of a problem's rows and features."""

    def __init__(
        self, problem: Problem, device: torch.device, effort: Effort, check: Callable[[], None]
    ) -> None:
        self._problem, self._device, self._check = problem, device, check
        known = _BINNED.setdefault(problem.discretizer, {})
        if device not in known:
            known[device] = self._bin_all(effort.bins_in_torch)
        self._bins = known[device]

    def sample(self, rows: int) -> Sample:
        """The first of the problem's rows, on the host."""
        problem = self._problem
        bins = self._bins.index_select(1, self._put(problem.rows[:rows])).cpu().numpy()
        statistics = problem.statistics.take(slice(rows))
        return Sample(problem.discretizer, problem.features, bins[problem.features], statistics)

    def sums_by_bin(self) -> Floats:
        """`Sample.table` of all the problem's rows."""
        problem, statistics = self._problem, self._problem.statistics
        # The other rows go to a spare group, which is quicker than picking rows from each feature.
        rows, group_count = self._put(problem.rows), statistics.group_count + 1
        groups = rows.new_full((problem.table.n_rows,), group_count - 1, dtype=torch.int32)
        groups[rows] = self._put(statistics.groups).int()
        weights: list[Tensor | None] = [None]
        if statistics.values is not None:
            dtype = torch.float32 if self._device.type == "mps" else torch.float64
            values = groups.new_zeros((statistics.depth, len(groups)), dtype=dtype)
            values[:, rows] = torch.tensor(statistics.values.T, dtype=dtype, device=self._device)
            weights = list(values)
        tables = []
        for feature in problem.features.tolist():
            self._check()
            keys = groups.add(self._bins[feature], alpha=group_count)
            count = int(problem.discretizer.widths[feature]) * group_count
            tables.append(torch.stack([keys.bincount(each, count) for each in weights], dim=1))
        table = torch.cat(tables).cpu().numpy().reshape(-1, group_count, statistics.depth)
        return np.asarray(table[:, :-1].reshape(len(table), -1), dtype=float)

    def _bin_all(self, in_torch: bool) -> Tensor:
        """[features, rows] of the whole table."""
        table, discretizer = self._problem.table, self._problem.discretizer
        dtype = torch.uint8 if discretizer.widths.max() <= 256 else torch.int16
        bins = torch.empty((len(table.features), table.n_rows), dtype=dtype, device=self._device)
        # torch cannot search unsigned integers, and MPS has no float64.
        searchable = [np.int64, np.float32] + [np.float64] * (self._device.type != "mps")
        for position, feature in enumerate(table.features):
            self._check()
            if (
                in_torch
                and isinstance(feature, OrderedFeature)
                and feature.values.dtype in searchable
            ):
                cuts = self._put(discretizer.quantiles[position].cuts)
                bins[position] = torch.bucketize(
                    self._put(feature.values), cuts, out_int32=True, right=True
                )
                if feature.has_missing:
                    bins[position].masked_fill_(self._put(feature.missing), len(cuts) + 1)
            else:
                bins[position] = self._put(discretizer.encode(position, slice(None)))
        return bins

    def _put(self, values: Numbers) -> Tensor:
        return torch.tensor(np.ascontiguousarray(values), device=self._device)
