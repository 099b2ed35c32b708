"""Chooses a search's device and its workload there, and holds the binned table on that device."""

import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache, partial
from threading import Lock
from traceback import clear_frames
from types import TracebackType
from typing import Self

import numpy as np
import torch
from threadpoolctl import ThreadpoolController
from torch import Tensor

from syflow_widgets.arrays import Floats, Ints, Numbers
from syflow_widgets.search.local_search import Scorer
from syflow_widgets.search.objective import Objective
from syflow_widgets.search.problem import Problem
from syflow_widgets.search.sample import Sample
from syflow_widgets.search.syflow.residence import BINNED, release
from syflow_widgets.table import OrderedFeature

# A CPU screens this many values, and anneals a sixth of their rows, in about the time that a GPU
# takes to receive them and to launch a search's kernels.
GPU_FROM_VALUES = 15_000_000
# Below this many rows threads gain little, and they spin for long if the cores are busy.
THREADS_FROM_ROWS = 100_000
COLDEST_IN_FLOAT32 = 0.01  # Below this temperature, the soft rule's exponentials overflow.


@dataclass(frozen=True)
class Effort:
    """Limits on the rows, features and starts that are annealed on one kind of device.

    Attributes:
        rows, row_share: Anneal this many rows, or this share of all if that is more.
        pilot_rows: A much longer table is screened on so many rows first, which may be enough.
        batch: The fewest rows of one step's minibatch. A GPU gains nothing from fewer than all.
        values: How many bins are summed at a time. More would not fit in a CPU's cache.
        in_torch: Whether torch also bins and scores the sweeps. On a CPU, NumPy is faster.
    """

    rows: int
    row_share: float
    features: int
    starts: int
    pilot_rows: int
    batch: int
    values: int
    in_torch: bool


CPU_EFFORT = Effort(
    rows=24_000,
    row_share=1 / 6,
    features=16,
    starts=12,
    pilot_rows=24_000,
    batch=2_000,
    values=100_000,
    in_torch=False,
)
GPU_EFFORT = Effort(
    rows=100_000,
    row_share=1 / 3,
    features=24,
    starts=32,
    pilot_rows=10**9,
    batch=10**9,
    values=50_000_000,
    in_torch=True,
)


def choose_device(name: str, values: int) -> torch.device:
    """Return the named device, or for "auto" the one that suits this many values of work."""
    if name == "auto":
        # Never choose MPS: this code has not been run there, and torch has open bugs on it.
        return torch.device("cuda" if values >= GPU_FROM_VALUES and _count("cuda") else "cpu")
    device = torch.device(name)
    if device.type != "cpu" and (device.index or 0) >= (count := _count(device.type)):
        raise ValueError(
            f"device={name!r} is not there: torch {torch.__version__} sees {count} "
            f"{device.type.upper()} devices. Pass device='auto' or device='cpu'."
        )
    return device


_IN_USE = {"cuda": Lock(), "mps": Lock()}


class Placement(ExitStack):
    """The device of one search. A GPU serves one search at a time, and is emptied after it.

    With "auto" a search begins on the CPU, and moves once it knows that much work is left.
    """

    def __init__(self, name: str, rows: int, check: Callable[[], None]) -> None:
        super().__init__()
        self.device, self.check = torch.device("cpu"), check
        self._name, self._rows = name, rows

    def __enter__(self) -> Self:
        if self._name != "auto":
            self.expect(0)
        if self._rows < THREADS_FROM_ROWS:
            # Initialise torch's count for this thread now, or it would later override our limit.
            torch.get_num_threads()
            self.enter_context(_openmp("sklearn" in sys.modules).limit(limits=1))
        return self

    @property
    def effort(self) -> Effort:
        return effort_on(self.device)

    def expect(self, values: int) -> None:
        """Move to the device that suits a pass over this many values."""
        if (
            self.device.type == "cpu"
            and (device := choose_device(self._name, values)).type != "cpu"
        ):
            while not _IN_USE[device.type].acquire(timeout=0.02):
                self.check()
            self.device = device
            self.callback(_IN_USE[device.type].release)
            self.push(self._free)

    def _free(self, _kind: object, _error: object, trace: TracebackType | None) -> None:
        clear_frames(trace)  # Those of a stopped search hold its tensors.
        release(self.device)


@cache
def _openmp(has_sklearn: bool) -> ThreadpoolController:
    """Return the controller of OpenMP, whose limit holds for the calling thread alone.

    `has_sklearn` is only a cache key: scikit-learn loads a copy of OpenMP of its own.
    """
    return ThreadpoolController().select(user_api="openmp")


def effort_on(device: torch.device) -> Effort:
    return CPU_EFFORT if device.type == "cpu" else GPU_EFFORT


def float_type(device: torch.device, temperature: float) -> torch.dtype:
    """Return the narrowest type in which the soft rule does not overflow at this temperature."""
    if temperature >= COLDEST_IN_FLOAT32:
        return torch.float32
    if device.type == "mps":
        raise ValueError(
            f"end_temperature={temperature} needs float64, which MPS lacks. Raise it to "
            f"{COLDEST_IN_FLOAT32}, or pass device='cpu'."
        )
    return torch.float64


def as_tensor(values: Numbers, device: torch.device) -> Tensor:
    """Copy an array to the device. On MPS, which has no float64, that becomes float32."""
    is_narrowed = device.type == "mps" and values.dtype == np.float64
    own = np.ascontiguousarray(values, dtype=np.float32 if is_narrowed else None)
    return torch.tensor(own, device=device)


def on_device(arrays: Sequence[Numbers], dtype: torch.dtype, device: torch.device) -> list[Tensor]:
    """Copy arrays to the device in one transfer, since each transfer waits for the device."""
    kind = np.dtype(str(dtype).removeprefix("torch."))
    flat = np.concatenate([each.ravel() for each in arrays], dtype=kind, casting="unsafe")
    parts = torch.split(torch.from_numpy(flat).to(device), [each.size for each in arrays])
    return [part.view(each.shape) for part, each in zip(parts, arrays, strict=True)]


def on_host(*tensors: Tensor) -> list[Floats]:
    """Copy tensors to the host in one transfer, since each transfer waits for the device."""
    flat = torch.cat([each.flatten() for each in tensors]).cpu().numpy().astype(float)
    parts = np.split(flat, np.cumsum([each.numel() for each in tensors])[:-1])
    return [part.reshape(each.shape) for part, each in zip(parts, tensors, strict=True)]


def scorer_on(device: torch.device) -> Scorer:
    """Return a scorer on the device, for exact sweeps, which score thousands of rules at once."""

    def score(objective: Objective, *arrays: Numbers) -> list[Floats]:
        put = partial(as_tensor, device=device)
        scores = objective.converted(put).score(*(put(1.0 * each) for each in arrays))
        return on_host(scores.net, scores.evidence)

    return score


def _count(kind: str) -> int:
    if kind == "mps":
        return int(torch.backends.mps.is_available())
    return max(torch.cuda.device_count(), 1) if torch.cuda.is_available() else 0


NARROW_BINS = 64  # Features of more bins are summed apart, so that few sums are padding.


class BinnedTable:
    """The bins of a problem's features for its first `count` rows, held on a device."""

    def __init__(
        self,
        problem: Problem,
        count: int,
        device: torch.device,
        effort: Effort,
        check: Callable[[], None],
    ) -> None:
        self._problem, self._device, self._check = problem, device, check
        self._in_torch, self._batch_values = effort.in_torch, effort.values
        self._statistics, rows = problem.statistics.take(slice(count)), problem.rows[:count]
        # Selecting rows is slow, so bin only those rows if they are few, and else the whole table.
        if not self._in_torch and 2 * count < problem.table.n_rows:
            self._bins, rows = self._put(problem.discretizer.bins(rows)), np.arange(count)
        else:
            known = BINNED.setdefault(problem.discretizer, {})
            if device not in known:
                known[device] = self._bin_in_torch() if self._in_torch else self._bin_on_host()
            self._bins = known[device]
        self._rows, values = self._put(rows), self._statistics.values
        self._groups = self._put(self._statistics.groups).long()
        self._values = self._put(np.ones((1, len(rows))) if values is None else values.T)
        # For each position in the table, its place in `_bins`. The problem's terms come last.
        features, dense = problem.features, problem.discretizer.dense
        self._places = np.arange(len(problem.table.features))
        if len(terms := features[features >= dense]):
            is_whole = self._bins.shape[1] == problem.table.n_rows
            own = problem.discretizer.term_bins(
                slice(None) if is_whole else problem.rows[:count], terms
            )
            self._bins = torch.cat([self._bins, self._put(own)])
            self._places[terms] = dense + np.arange(len(terms))

    def sample(self, count: int, features: Ints) -> Sample:
        """Return the first `count` rows as a `Sample` on the host."""
        own = self._bins.index_select(0, self._put(self._places[features]))
        bins = own.gather(1, self._rows[:count].expand(len(own), -1))
        statistics = self._statistics.take(slice(count))
        on_device = self.sums_by_bin if self._in_torch else None
        return Sample(
            self._problem.discretizer, features, bins.cpu().numpy(), statistics, on_device
        )

    def sums_by_bin(self, features: Ints, chosen: Ints | None = None) -> Floats:
        """Compute `Sample.table` for some features, over the `chosen` rows or over all."""
        some = slice(None) if chosen is None else self._put(chosen)
        rows, groups, values = self._rows[some], self._groups[some], self._values[:, some]
        length, group_count = self._bins.shape[1], self._statistics.group_count
        if is_whole := 4 * len(rows) > length:  # Adding zeros is then quicker than picking rows.
            groups = groups.new_zeros(length).index_copy_(0, rows, groups)
            values = values.new_zeros(len(values), length).index_copy_(1, rows, values)
        widths = self._problem.discretizer.widths[features]
        table, firsts = np.empty((widths.sum(), self._statistics.width)), widths.cumsum() - widths
        for batch in self._batches(widths, len(groups)):
            self._check()
            bins = self._bins.index_select(0, self._put(self._places[features[batch]]))
            keys = (bins if is_whole else bins.index_select(1, rows)).long()
            torch.add(groups, keys, alpha=group_count, out=keys)
            places = np.arange(widths[batch].max())
            sums = values.new_zeros(len(values), len(batch), len(places) * group_count)
            for own, added in zip(sums, values, strict=True):
                own.scatter_add_(1, keys, added.expand_as(keys))
            padded = np.moveaxis(sums.cpu().numpy(), 0, -1).reshape(len(batch), len(places), -1)
            is_bin = places < widths[batch, None]
            table[(firsts[batch, None] + places)[is_bin]] = padded[is_bin]
        return table

    def _batches(self, widths: Ints, rows: int) -> Iterator[Ints]:
        for columns in map(np.flatnonzero, (widths <= NARROW_BINS, widths > NARROW_BINS)):
            values = max(rows, widths[columns].max(initial=0) * self._statistics.width, 1)
            size = max(self._batch_values // values, 1)
            yield from (columns[j : j + size] for j in range(0, len(columns), size))

    def _bin_on_host(self) -> Tensor:
        """Bin the whole table, [features, rows], on as many threads as torch may use."""
        table, discretizer = self._problem.table, self._problem.discretizer
        bins = np.empty((discretizer.dense, table.n_rows), discretizer.dtype)

        def encode(position: int) -> None:
            self._check()
            bins[position] = discretizer.encode(position, slice(None))

        threads = torch.get_num_threads()
        with ThreadPoolExecutor(threads) as pool:
            list((pool.map if threads > 1 else map)(encode, range(len(bins))))
        return torch.from_numpy(bins).to(self._device)

    def _bin_in_torch(self) -> Tensor:
        table, discretizer = self._problem.table, self._problem.discretizer
        dtype = getattr(torch, discretizer.dtype.name)
        bins = torch.empty((discretizer.dense, table.n_rows), dtype=dtype, device=self._device)
        # torch cannot search unsigned integers, and MPS has no float64.
        searchable = [np.int64, np.float32] + [np.float64] * (self._device.type != "mps")
        for position, feature in enumerate(table.features[: discretizer.dense]):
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
        return as_tensor(values, self._device)
