"""Array types, and what it takes to write one formula for NumPy arrays and torch tensors alike."""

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


def namespace(values: Array) -> Any:
    """The library that an array belongs to. Nobody holds a tensor until torch is loaded."""
    return np if isinstance(values, np.ndarray | np.generic) else sys.modules["torch"]


def product(first: Array, second: Array) -> Array:
    """Of two matrices. NumPy's `@` would wake threads for work that is too small to share."""
    return np.einsum("ij,jk->ik", first, second) if namespace(first) is np else first @ second


class Portable:
    """Its arrays are small constants, and its methods work on whichever kind they are."""

    def converted(self, convert: Callable[[Numbers], Array]) -> Self:
        """A copy in which each array is converted, as to a tensor on some device."""

        def moved(value: object) -> object:
            if isinstance(value, list):
                return [*map(moved, value)]
            if isinstance(value, Portable):
                return value.converted(convert)
            return convert(value) if isinstance(value, np.ndarray) else value

        clone = copy(self)
        vars(clone).update({name: moved(value) for name, value in vars(self).items()})
        return clone
