"""Where a search runs, how much of the table it takes on there, and that table as bins."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor

from syflow_widgets.arrays import Floats, Ints, Numbers
from syflow_widgets.search.problem import Problem
from syflow_widgets.search.sample import Sample
from syflow_widgets.table import OrderedFeature
from syflow_widgets.table.discretizer import Discretizer

# Below this many values a search is a few thousand tiny kernels, which a GPU does not speed up.
GPU_FROM_VALUES = 500_000
COLDEST_IN_FLOAT32 = 0.01  # Below this temperature, the soft rule's exponentials overflow.


@dataclass(frozen=True)
class Effort:
    """The most that is annealed.

    Attributes:
        rows, row_share: This many rows, or this share of them if that is more.
        pilot_rows: A much longer table is screened on so many rows first, which may be enough.
        bins_in_torch: Whether features are binned by torch. On a CPU, NumPy is twice as fast.
    """

    rows: int
    row_share: float
    features: int
    starts: int
    pilot_rows: int
    bins_in_torch: bool


CPU_EFFORT = Effort(
    rows=24_000, row_share=1 / 6, features=16, starts=12, pilot_rows=24_000, bins_in_torch=False
)
GPU_EFFORT = Effort(
    rows=100_000, row_share=1 / 3, features=24, starts=32, pilot_rows=10**9, bins_in_torch=True
)


def choose_device(name: str, values: int) -> torch.device:
    """The device that was asked for, or for "auto" the one that suits a table of this size."""
    if name == "auto":
        gpus = (kind for kind in ("cuda", "mps") if values >= GPU_FROM_VALUES and _count(kind))
        return torch.device(next(gpus, "cpu"))
    device = torch.device(name)
    if device.type != "cpu" and (device.index or 0) >= (count := _count(device.type)):
        raise ValueError(
            f"device={name!r} is not there: torch {torch.__version__} sees {count} "
            f"{device.type.upper()} devices. Pass device='auto' or device='cpu'."
        )
    return device


def effort_on(device: torch.device) -> Effort:
    return CPU_EFFORT if device.type == "cpu" else GPU_EFFORT


def float_type(device: torch.device, temperature: float) -> torch.dtype:
    """The narrowest type in which the soft rule can be this cold."""
    if temperature >= COLDEST_IN_FLOAT32:
        return torch.float32
    if device.type == "mps":
        raise ValueError(
            f"end_temperature={temperature} needs float64, which MPS lacks. Raise it to "
            f"{COLDEST_IN_FLOAT32}, or pass device='cpu'."
        )
    return torch.float64


def _count(kind: str) -> int:
    if kind == "mps":
        return int(torch.backends.mps.is_available())
    return max(torch.cuda.device_count(), 1) if torch.cuda.is_available() else 0


_BINNED: WeakKeyDictionary[Discretizer, dict[torch.device, Tensor]] = WeakKeyDictionary()


class BinnedTable:
    """The bins of a problem's features, for the first of its rows or for all."""

    def __init__(
        self,
        problem: Problem,
        count: int,
        device: torch.device,
        effort: Effort,
        check: Callable[[], None],
    ) -> None:
        self._problem, self._device, self._check = problem, device, check
        self._in_torch = effort.bins_in_torch
        self._statistics, rows = problem.statistics.take(slice(count)), problem.rows[:count]
        # Picking rows is slow, so it pays only where they are few.
        if not self._in_torch and 2 * count < problem.table.n_rows:
            self._bins, rows = self._put(problem.discretizer.bins(rows)), np.arange(count)
        else:
            known = _BINNED.setdefault(problem.discretizer, {})
            if device not in known:
                known[device] = self._bin_in_torch() if self._in_torch else self._bin_on_host()
            self._bins = known[device]
        self._rows = self._put(rows)

    def sample(self, count: int) -> Sample:
        """The first of the rows, on the host."""
        problem, rows = self._problem, self._rows[:count]
        bins = torch.stack([self._bins[j].index_select(0, rows) for j in problem.features.tolist()])
        statistics = self._statistics.take(slice(count))
        on_device = self.sums_by_bin if self._in_torch else None
        return Sample(
            problem.discretizer, problem.features, bins.cpu().numpy(), statistics, on_device
        )

    def sums_by_bin(self, features: Ints, chosen: Ints | None = None) -> Floats:
        """`Sample.table` of some features, over the `chosen` rows or over all."""
        problem, rows, statistics = self._problem, self._rows, self._statistics
        if chosen is not None:
            rows, statistics = rows[self._put(chosen)], statistics.take(chosen)
        # The other rows go to a spare group, which is quicker than picking rows from each feature.
        group_count = statistics.group_count + 1
        groups = rows.new_full(self._bins.shape[1:], group_count - 1, dtype=torch.int32)
        groups[rows] = self._put(statistics.groups).int()
        weights: list[Tensor | None] = [None]
        if statistics.values is not None:
            dtype = torch.float32 if self._device.type == "mps" else torch.float64
            values = groups.new_zeros((statistics.depth, len(groups)), dtype=dtype)
            values[:, rows] = torch.tensor(statistics.values.T, dtype=dtype, device=self._device)
            weights = list(values)
        tables, keys = [], torch.empty_like(groups)
        for feature in features.tolist():
            self._check()
            keys.copy_(self._bins[feature]).mul_(group_count).add_(groups)
            count = int(problem.discretizer.widths[feature]) * group_count
            tables.append(torch.stack([keys.bincount(each, count) for each in weights], dim=1))
        table = torch.cat(tables).cpu().numpy().reshape(-1, group_count, statistics.depth)
        return np.asarray(table[:, :-1].reshape(len(table), -1), dtype=float)

    def _bin_on_host(self) -> Tensor:
        """[features, rows] of the whole table, on as many threads as torch may use."""
        table, discretizer = self._problem.table, self._problem.discretizer
        bins = np.empty((len(table.features), table.n_rows), discretizer.dtype)

        def encode(position: int) -> None:
            self._check()
            bins[position] = discretizer.encode(position, slice(None))

        with ThreadPoolExecutor(torch.get_num_threads()) as pool:
            list(pool.map(encode, range(len(bins))))
        return torch.from_numpy(bins).to(self._device)

    def _bin_in_torch(self) -> Tensor:
        table, discretizer = self._problem.table, self._problem.discretizer
        dtype = getattr(torch, discretizer.dtype.name)
        bins = torch.empty((len(table.features), table.n_rows), dtype=dtype, device=self._device)
        # torch cannot search unsigned integers, and MPS has no float64.
        searchable = [np.int64, np.float32] + [np.float64] * (self._device.type != "mps")
        for position, feature in enumerate(table.features):
            self._check()
            if isinstance(feature, OrderedFeature) and feature.values.dtype in searchable:
                values, cuts = map(
                    self._put, (feature.values, discretizer.quantiles[position].cuts)
                )
                bins[position] = torch.bucketize(values, cuts, out_int32=True, right=True)
                if feature.has_missing:
                    bins[position].masked_fill_(self._put(feature.missing), len(cuts) + 1)
            else:
                bins[position] = self._put(discretizer.encode(position, slice(None)))
        return bins

    def _put(self, values: Numbers) -> Tensor:
        return torch.tensor(np.ascontiguousarray(values), device=self._device)
