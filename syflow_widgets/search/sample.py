"""Rows as feature bins and statistics, with the bins of all features side by side on one axis."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import TypeAlias

import numpy as np

from syflow_widgets.arrays import Bools, Floats, Ints, Numbers
from syflow_widgets.stats.row_statistics import RowStatistics
from syflow_widgets.table.discretizer import Discretizer

# A box is a rule on bins. It maps each used feature's position to a mask of the bins that pass.
Box: TypeAlias = dict[int, Bools]

BATCH_VALUES = 250_000  # A batch of this many keys fits in the CPU's cache.
DEVICE_VALUES = 250_000  # The host sums fewer in the time that a GPU takes to answer.


def box_key(box: Box) -> frozenset[tuple[int, bytes]]:
    return frozenset((feature, allowed.tobytes()) for feature, allowed in box.items())


def lists_in(box: Box, discretizer: Discretizer) -> int:
    """Count the box's conditions that list several levels."""
    return sum(
        1 for j, allowed in box.items() if not discretizer.is_ordered[j] and allowed.sum() > 1
    )


def run_of(values: Bools) -> tuple[int, int]:
    """Return the first bin that is let in, and the one after the last, of an ordered feature.

    Where both ends are in and some bins between are out, the run wraps, and starts after its stop.
    """
    if values[0] and values[-1] and not values.all():
        stop, last = np.flatnonzero(~values)[[0, -1]].tolist()
        return last + 1, stop
    inside = np.flatnonzero(values)
    return (int(inside[0]), int(inside[-1]) + 1) if len(inside) else (0, 0)


def bounds_of(values: Bools) -> int:
    """Count the bounds of the run of these bins."""
    first, stop = run_of(values)
    return (first > 0) + (0 < stop < len(values))


def is_wrapped(discretizer: Discretizer, position: int, allowed: Bools) -> bool:
    values = discretizer.values_of(position, allowed)
    return bool(discretizer.is_ordered[position] and values[0] and values[-1] and not values.all())


def outsides_in(box: Box, discretizer: Discretizer) -> int:
    """Count the box's conditions that take both ends of an axis whose ends do not meet."""
    own = (j for j in box if not discretizer.is_cyclic[j])
    return sum(is_wrapped(discretizer, j, box[j]) for j in own)


@dataclass(frozen=True, eq=False)
class Sample:
    """Some rows and some features of a table. A *column* is an index into `features`.

    Attributes:
        features: Positions in the table.
        bins: [columns, rows].
        on_device: Computes `table` from the features and the rows, if a GPU holds the bins too.
    """

    discretizer: Discretizer
    features: Ints
    bins: Ints
    statistics: RowStatistics
    on_device: Callable[[Ints, Ints], Numbers] | None = None

    def __len__(self) -> int:
        return len(self.statistics)

    def with_columns(self, columns: Ints) -> "Sample":
        return replace(self, features=self.features[columns], bins=self.bins[columns])

    def with_rows(self, rows: Ints) -> "Sample":
        bins = self.bins.take(rows, axis=1)
        return Sample(self.discretizer, self.features, bins, self.statistics.take(rows))

    @cached_property
    def column_of(self) -> dict[int, int]:
        return {feature: column for column, feature in enumerate(self.features.tolist())}

    @cached_property
    def offsets(self) -> Ints:
        """The index of each column's first bin on the shared axis, and then the axis's length."""
        return np.concatenate([[0], np.cumsum(self.discretizer.widths[self.features])])

    @cached_property
    def owners(self) -> Ints:
        """The column of each bin on the shared axis."""
        return np.repeat(np.arange(len(self.features)), np.diff(self.offsets))

    @cached_property
    def ends(self) -> Ints:
        """The index at which each column's bins end, not counting its bin for missing values."""
        return np.asarray(self.offsets[1:] - self.discretizer.has_missing[self.features])

    @cached_property
    def is_missing(self) -> Bools:
        return np.asarray(np.arange(self.offsets[-1]) == self.ends[self.owners])

    @cached_property
    def is_ordered(self) -> Bools:
        """Whether each bin holds values of an ordered feature."""
        is_ordered = self.discretizer.is_ordered[self.features]
        return np.asarray(is_ordered[self.owners] & ~self.is_missing)

    @cached_property
    def level_counts(self) -> Ints:
        """The number of levels in each bin."""
        return np.concatenate([self.discretizer.level_counts[j] for j in self.features])

    @cached_property
    def bin_sizes(self) -> Ints:
        """The number of rows in each bin."""
        columns = zip(self.bins, np.diff(self.offsets), strict=True)
        return np.concatenate([np.bincount(bins, minlength=width) for bins, width in columns])

    @cached_property
    def ranks(self) -> Floats:
        """The mid-rank of each bin as a share of the rows. Levels keep the order of their bins."""
        sizes = self.bin_sizes
        return np.asarray((np.cumsum(sizes) - sizes / 2) / len(self) - self.owners)

    def span(self, column: int) -> slice:
        return slice(self.offsets[column], self.offsets[column + 1])

    def by_row(self, values: Numbers) -> Numbers:
        """Look up each row's value in each column, from a value for each bin: [columns, rows]."""
        return np.array([values[self.span(j)].take(own) for j, own in enumerate(self.bins)])

    def passes(self, feature: int, allowed: Bools) -> Bools:
        bins, inside = self.bins[self.column_of[feature]], np.flatnonzero(allowed).tolist()
        if inside and inside[-1] - inside[0] < len(inside):  # Comparing is quicker than a look-up.
            return np.asarray((bins >= inside[0]) & (bins <= inside[-1]))
        return np.asarray(allowed.take(bins))

    def inside(self, box: Box) -> Bools:
        rows = np.ones(len(self), dtype=bool)
        for feature, allowed in box.items():
            rows &= self.passes(feature, allowed)
        return rows

    def column_table(self, column: int, rows: Ints) -> Numbers:
        """Sum the statistics of `rows` by the bins of one column: [bins, sums]."""
        width = int(self.offsets[column + 1] - self.offsets[column])
        return self.statistics.take(rows).by_key(self.bins[column][rows], width)

    def table(self, rows: Ints) -> Numbers:
        """Sum the statistics of `rows` by the bins of every column: [bins, sums]."""
        if self.on_device and len(rows) * len(self.features) >= DEVICE_VALUES:
            return self.on_device(self.features, rows)
        batch_values = max(BATCH_VALUES, self.offsets[-1] * self.statistics.width)
        batches = np.array_split(rows, len(rows) * len(self.features) // batch_values + 1)
        tables = (
            self.statistics.take(batch).by_key(self._keys.take(batch, axis=0), self.offsets[-1])
            for batch in batches
        )
        return np.asarray(sum(tables))

    @cached_property
    def _keys(self) -> Ints:
        """Each row's bins on the shared axis: [rows, columns]."""
        keys: Ints = np.ascontiguousarray(self.bins.T).astype(np.int32)
        keys += self.offsets[:-1].astype(np.int32)
        return keys


PAIRS = 2
PAIR_BUDGET = 6e7  # Rows times features squared.
PAIR_ROWS = (1_500, 16_000)
PAIRED_COLUMNS = 1_500  # The most columns that are paired, since memory grows with their square.


def weighted_products(waves: Floats, targets: Floats) -> Floats:
    """Return F·diag(t)·Fᵀ, for F = `waves` [columns, rows] and each t of `targets`."""
    return np.stack([(waves * each) @ waves.T for each in targets])


def interacting_corners(
    sample: Sample,
    contrasts: Floats,
    products: Callable[[Floats, Floats], Floats] = weighted_products,
) -> list[Box]:
    """Screen pairs of columns for interactions, and return the quadrants of significant pairs.

    With F = cos(π·rank) of each column and t a contrast of the target, F·diag(t)·Fᵀ holds all
    pairs. `contrasts` is [sums, a few], and rows of later groups than it has are left out.
    """
    sample = sample.with_columns(np.arange(len(sample.features))[:PAIRED_COLUMNS])
    columns, statistics = len(sample.features), sample.statistics
    wanted = int(np.clip(PAIR_BUDGET / columns**2, *PAIR_ROWS))
    rows = np.flatnonzero(statistics.groups < len(contrasts) // statistics.depth)[:wanted]
    if columns < 2 or len(rows) == 0 or contrasts.shape[1] == 0:
        return []
    some = sample.with_rows(rows)
    waves = some.by_row(np.cos(np.pi * some.ranks).astype(np.float32))
    waves -= waves.mean(axis=1, keepdims=True)
    waves /= np.sqrt(np.einsum("ij,ij->i", waves, waves)[:, None] / len(rows)) + 1e-6
    scores = some.statistics.dot(contrasts).astype(np.float32)
    squares = np.triu(np.square(products(waves, (scores - scores.mean(axis=0)).T)).sum(axis=0), 1)
    best = np.argpartition(-squares, PAIRS, axis=None)[:PAIRS]
    by_chance = (4 * np.log(columns) + 4 * contrasts.shape[1]) * len(rows)
    pairs = sorted(divmod(int(i), columns) for i in best if squares.flat[i] > by_chance)
    return [box for pair in pairs for box in _quadrants(sample, pair)]


def _quadrants(sample: Sample, pair: tuple[int, int]) -> list[Box]:
    """Return the four boxes that result from cutting each of two columns in half."""
    lows = {int(sample.features[j]): sample.with_columns(np.array([j])).ranks < 0.5 for j in pair}
    halves = [[(feature, low), (feature, ~low)] for feature, low in lows.items()]
    return [dict(corner) for corner in product(*halves)]
