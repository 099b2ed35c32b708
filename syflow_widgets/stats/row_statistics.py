"""Each row's contribution to the sufficient statistics from which a subgroup is scored."""

from dataclasses import dataclass, replace

import numpy as np

from syflow_widgets.arrays import Bools, Floats, Ints, Numbers, tally


@dataclass(frozen=True, eq=False)
class RowStatistics:
    """Additive statistics: each row adds its values to one group's sums, and those lie end to end.

    A histogram has a group for each bin and no values. Moments have one group and the values
    1, y and y².

    Attributes:
        groups: [rows].
        values: [rows, depth], of which the first is the row's weight. None only counts the rows.
        count_at: Which of the values is 1 in every row.
    """

    groups: Ints
    group_count: int
    values: Floats | None = None
    count_at: int = 0

    def __len__(self) -> int:
        return len(self.groups)

    @property
    def depth(self) -> int:
        return 1 if self.values is None else self.values.shape[1]

    @property
    def width(self) -> int:
        """The total number of sums."""
        return self.group_count * self.depth

    def take(self, rows: Ints | slice) -> "RowStatistics":
        values = None if self.values is None else self.values[rows]
        return replace(self, groups=self.groups[rows], values=values)

    def split_by(self, is_second: Bools) -> "RowStatistics":
        """Return statistics with twice the sums: those of unmarked rows, then of marked ones."""
        groups = self.groups + is_second * np.int32(self.group_count)
        return replace(self, groups=groups, group_count=2 * self.group_count)

    def total(self, mask: Bools | None = None) -> Numbers:
        """Return the sums over the masked rows, or over all: [width]."""
        if mask is None and self.values is None:
            return tally(self.groups, self.group_count)
        chosen = self if mask is None else self.take(np.flatnonzero(mask))
        return chosen._sums(chosen.groups[:, None], self.group_count).ravel()

    def by_key(self, keys: Ints, key_count: int) -> Numbers:
        """Return the sums for each key: [key_count, width]. `keys` is [rows] or [rows, keys]."""
        places = (keys[:, None] if keys.ndim == 1 else keys) * np.intp(self.group_count)
        places += self.groups[:, None]
        return self._sums(places, key_count * self.group_count).reshape(key_count, self.width)

    def dot(self, weights: Floats) -> Floats:
        """Return what each row adds to some linear functions [width, functions] of the sums."""
        own = weights.reshape(len(weights) // self.depth, self.depth, weights.shape[1])[self.groups]
        return np.asarray(own[:, 0] if self.values is None else (self.values[:, None] @ own)[:, 0])

    def _sums(self, places: Ints, count: int) -> Numbers:
        if self.values is None:
            return np.bincount(places.ravel(), minlength=count)
        from scipy.sparse import csc_array  # Slow to import.

        starts = np.arange(len(places) + 1) * places.shape[1]
        one_hot = csc_array((np.ones(places.size), places.ravel(), starts), (count, len(places)))
        return np.asarray(one_hot @ self.values, dtype=float)
