"""Array types, and helpers that let one formula serve both NumPy arrays and torch tensors."""

import sys
from collections.abc import Callable
from copy import copy
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

Bools: TypeAlias = NDArray[np.bool_]
Ints: TypeAlias = NDArray[np.integer[Any]]
Floats: TypeAlias = NDArray[np.floating[Any]]
Numbers: TypeAlias = NDArray[Any]
Array: TypeAlias = Any  # A NumPy array or a torch tensor.

SINGLE_THREADED = 250_000  # OpenBLAS shares no product of up to 2¹⁸ multiplications among threads.
MOST_COUNTED_CUTS, CACHED_ROWS, GLANCE_ROWS = 127, 16_384, 1_000
TALLIED_ROWS = 250_000


def namespace(values: Array) -> Any:
    """Return the array's library, NumPy or torch. If it is a tensor, torch is already loaded."""
    return np if isinstance(values, np.ndarray | np.generic) else sys.modules["torch"]


def product(first: Array, second: Array) -> Array:
    """Multiply two matrices. NumPy gets pieces that are too small for BLAS to start threads for."""
    if namespace(first) is not np:
        return first @ second
    if min(*first.shape, second.shape[1]) <= 1:
        return np.einsum("ij,jk->ik", first, second)
    step, result = max(SINGLE_THREADED // first.size, 1), np.empty((len(first), second.shape[1]))
    for j in range(0, second.shape[1], step):
        np.matmul(first, second[:, j : j + step], out=result[:, j : j + step])
    return result


def tally(codes: Ints, count: int = 0) -> Ints:
    """Return `np.bincount(codes, minlength=count)`, which would first widen all codes at once."""
    count, starts = max(count, int(codes.max(initial=-1)) + 1), range(0, len(codes), TALLIED_ROWS)
    parts = (np.bincount(codes[j : j + TALLIED_ROWS], minlength=count) for j in starts)
    return sum(parts, np.zeros(count, dtype=np.intp))


def cuts_passed(cuts: Numbers, values: Numbers) -> Ints:
    """Return `cuts.searchsorted(values, "right")`, in a narrow type. NaN gets any bin.

    Counting the cuts passed is vectorised, and so beats a binary search among few cuts.
    """
    if len(cuts) > MOST_COUNTED_CUTS:
        return cuts.searchsorted(values, "right")
    bins = np.empty(len(values), dtype=np.uint8)
    for start in range(0, len(values), CACHED_ROWS):
        rows = slice(start, start + CACHED_ROWS)
        (values[rows] >= cuts[:, None]).view(np.uint8).sum(axis=0, dtype=np.uint8, out=bins[rows])
    return bins


class ArrayConvertible:
    """A mixin for objects that hold small constant arrays and work on NumPy or torch alike."""

    def converted(self, convert: Callable[[Numbers], Array]) -> Self:
        """Return a copy with `convert` applied to each array, such as to put it on a device."""

        def moved(value: object) -> object:
            if isinstance(value, list):
                return [*map(moved, value)]
            if isinstance(value, ArrayConvertible):
                return value.converted(convert)
            return convert(value) if isinstance(value, np.ndarray) else value

        clone = copy(self)
        vars(clone).update({name: moved(value) for name, value in vars(self).items()})
        return clone


def ones(count: int) -> Floats:
    """Return a read-only array of ones, which takes no memory."""
    return np.broadcast_to(1.0, count)


def taken(values: Numbers, rows: Bools | Ints | slice) -> Numbers:
    """Return `values[rows]` for reading. All rows, or those of `ones`, are not copied."""
    if isinstance(rows, slice) or rows.dtype != bool:
        return values[rows]
    if values.strides == (0,):
        return values[: np.count_nonzero(rows)]
    if rows.all():
        return np.broadcast_to(values, values.shape)
    # A mask copies long runs quickly, and scattered rows several times slower than `compress`.
    glance = rows[:GLANCE_ROWS]
    is_scattered = np.count_nonzero(glance[1:] != glance[:-1]) > len(glance) / 20
    return values.compress(rows, 0) if is_scattered else values[rows]
