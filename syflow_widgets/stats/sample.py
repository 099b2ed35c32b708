"""Rows as slots and cells, with the slots of all features side by side on one axis."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np

from syflow_widgets.arrays import Bools, Ints
from syflow_widgets.table.grid import Grid

# A rule in slots: for the position of each feature that it uses, the slots that it lets in.
Box: TypeAlias = dict[int, Bools]


def box_key(box: Box) -> frozenset[tuple[int, bytes]]:
    return frozenset((feature, allowed.tobytes()) for feature, allowed in box.items())


@dataclass(frozen=True, eq=False)
class Sample:
    """Some rows and some features of a table. A *column* is an index into `features`.

    Attributes:
        features: Positions in the table.
        slots: [columns, rows].
        cells: Each row's target cell, plus `target_cells` if an earlier rule covers it.
        cell_count: `target_cells`, or twice that once there are earlier rules.
    """

    grid: Grid
    features: Ints
    slots: Ints
    cells: Ints
    target_cells: int
    cell_count: int

    def with_columns(self, columns: Ints) -> "Sample":
        return replace(self, features=self.features[columns], slots=self.slots[columns])

    def with_rows(self, rows: Ints) -> "Sample":
        return replace(self, slots=self.slots.take(rows, axis=1), cells=self.cells[rows])

    @cached_property
    def fresh_rows(self) -> Ints:
        return np.flatnonzero(self.cells < self.target_cells)

    @cached_property
    def column_of(self) -> dict[int, int]:
        return {feature: column for column, feature in enumerate(self.features.tolist())}

    @cached_property
    def offsets(self) -> Ints:
        """Where each column's slots begin on the shared axis, and where the last one's end."""
        return np.concatenate([[0], np.cumsum(self.grid.widths[self.features])])

    @cached_property
    def owners(self) -> Ints:
        """The column of each slot on the shared axis."""
        return np.repeat(np.arange(len(self.features)), np.diff(self.offsets))

    @cached_property
    def ends(self) -> Ints:
        """Where each column's slots end, not counting the one for missing values."""
        return np.asarray(self.offsets[1:] - self.grid.has_missing[self.features])

    @cached_property
    def is_missing(self) -> Bools:
        return np.asarray(np.arange(self.offsets[-1]) == self.ends[self.owners])

    @cached_property
    def is_ordered(self) -> Bools:
        """For each slot, whether it is a bin of an ordered feature."""
        return np.asarray(self.grid.is_ordered[self.features][self.owners] & ~self.is_missing)

    def span(self, column: int) -> slice:
        return slice(self.offsets[column], self.offsets[column + 1])

    def passes(self, feature: int, allowed: Bools) -> Bools:
        return np.asarray(allowed.take(self.slots[self.column_of[feature]]))

    def inside(self, box: Box) -> Bools:
        rows = np.ones(len(self.cells), dtype=bool)
        for feature, allowed in box.items():
            rows &= self.passes(feature, allowed)
        return rows

    def histogram(self, rows: Bools) -> Ints:
        return np.bincount(self.cells.compress(rows), minlength=self.cell_count)

    def column_table(self, column: int, rows: Ints | slice) -> Ints:
        """Counts of these rows by one column's slot and by cell: [slots, cells]."""
        width = int(self.offsets[column + 1] - self.offsets[column])
        keys = self.slots[column][rows] * np.intp(self.cell_count) + self.cells[rows]
        return np.bincount(keys, minlength=width * self.cell_count).reshape(width, -1)

    def table(self, rows: Ints) -> Ints:
        """Counts of these rows by every column's slot and by cell: [slots, cells]."""
        counts = np.zeros(self.offsets[-1] * self.cell_count, dtype=np.intp)
        batch = max(1, 250_000 // len(self.features))  # Keeps the keys in the cache.
        for first in range(0, len(rows), batch):
            keys = self._keys.take(rows[first : first + batch], axis=0)
            counts += np.bincount(keys.ravel(), minlength=len(counts))
        return counts.reshape(-1, self.cell_count)

    @cached_property
    def _keys(self) -> Ints:
        """Each row's place in the flattened table, for each column: [rows, columns]."""
        kind = np.int32 if self.offsets[-1] * self.cell_count < 2**31 else np.int64
        keys: Ints = np.ascontiguousarray(self.slots.T).astype(kind)
        keys += self.offsets[:-1].astype(kind)
        keys *= self.cell_count
        keys += self.cells[:, None]
        return keys
