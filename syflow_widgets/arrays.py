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


def namespace(values: Array) -> Any:
    """Return the array's library, NumPy or torch. If it is a tensor, torch is already loaded."""
    return np if isinstance(values, np.ndarray | np.generic) else sys.modules["torch"]


def product(first: Array, second: Array) -> Array:
    """Multiply two matrices. NumPy gets pieces that are too small for BLAS to start threads for."""
    if namespace(first) is not np:
        return first @ second
    if min(*first.shape, second.shape[1]) <= 1:
        return np.einsum("ij,jk->ik", first, second)
    step = max(SINGLE_THREADED // first.size, 1)
    return np.hstack([first @ second[:, j : j + step] for j in range(0, second.shape[1], step)])


def largest_of_each_column(values: Array) -> Array:
    """Return `values.argmax(0)`. NumPy first transposes its input, and so is quicker on flags."""
    return (values == values.max(0) if namespace(values) is np else values).argmax(0)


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
    return np.broadcast_to(values, values.shape) if rows.all() else values[rows]
