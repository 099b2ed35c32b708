"""Every feature as a few dozen slots, so that a search counts rows and never sorts them.

A slot is a quantile bin of an ordered feature, or a level of a categorical one. A feature with
missing values has one more slot for them, at the end.
"""

from typing import NamedTuple

import numpy as np

from syflow_widgets.arrays import Floats, Ints, Numbers
from syflow_widgets.table import CategoricalFeature, Feature, OrderedFeature, Table

# Even bins, and finer ones in the tails, where small subgroups live.
_TAIL = 0.5 ** np.arange(8, 5, -1)
QUANTILES = np.concatenate([_TAIL, np.arange(1, 32) / 32, 1 - _TAIL[::-1]])
SAMPLE_ROWS = 8_192


def bin_starts(ordered: Numbers, quantiles: Floats) -> Ints:
    """Where each bin but the first begins. Ties stay together, and few values get a bin each."""
    starts = np.flatnonzero(ordered[1:] != ordered[:-1]) + 1
    if len(starts) <= len(quantiles):
        return starts
    wanted = np.round(quantiles * len(ordered)).astype(np.intp)
    after = np.searchsorted(starts, wanted).clip(1, len(starts) - 1)
    nearer_before = wanted - starts[after - 1] < starts[after] - wanted
    return np.unique(starts[after - nearer_before])


class Bins(NamedTuple):
    """The slots of an ordered feature.

    Attributes:
        cuts: The lowest value of each slot but the first.
        ranks: The middle of each slot, as a rank from -½ to ½.
        centres: The middle of each slot, on the axis of the feature's values.
    """

    cuts: Numbers
    ranks: Floats
    centres: Floats

    @classmethod
    def of(cls, feature: OrderedFeature, rows: Ints) -> "Bins":
        if feature.has_missing:
            rows = rows[~feature.missing[rows]]
        # A feature so sparse that the rows miss it gets a single slot.
        values = np.sort(feature.values[rows if len(rows) else [feature.missing.argmin()]])
        ends = np.concatenate([[0], bin_starts(values, QUANTILES), [len(values)]])
        middles = (ends[:-1] + ends[1:]) / 2
        centres = np.nan_to_num(values[middles.astype(int)].astype(float))
        return cls(values[ends[1:-1]], middles / len(values) - 0.5, centres)


class Grid:
    """The slots of a table's features. Each row is encoded when first asked for, and only once.

    Attributes:
        bins: By position, for the ordered features.
        widths: How many slots each feature has, the one for missing values included.
    """

    def __init__(self, table: Table, rows: Ints) -> None:
        """Place the cuts by `rows`, which are in random order."""
        self._features, sample = table.features, np.sort(rows[:SAMPLE_ROWS])
        self.bins = {
            position: Bins.of(feature, sample)
            for position, feature in enumerate(table.features)
            if isinstance(feature, OrderedFeature)
        }
        self.is_ordered = np.array([isinstance(f, OrderedFeature) for f in table.features])
        self.has_missing = np.array([feature.has_missing for feature in table.features])
        self.widths = self.has_missing + [
            len(feature.levels if isinstance(feature, CategoricalFeature) else self.bins[j].ranks)
            for j, feature in enumerate(table.features)
        ]
        self._slots = np.empty((len(table.features), 0), np.min_scalar_type(self.widths.max()))
        self._places = np.full(table.n_rows, -1)  # Of each encoded row, in `_slots`.

    def slots(self, rows: Ints) -> Ints:
        """The slot of each of these rows: [features, rows]."""
        new = np.sort(rows[self._places[rows] < 0])
        if len(new):
            encoded = np.empty((len(self._features), len(new)), self._slots.dtype)
            for position, feature in enumerate(self._features):
                encoded[position] = self._encode(position, feature, new)
            self._places[new] = self._slots.shape[1] + np.arange(len(new))
            self._slots = np.hstack([self._slots, encoded])
        return self._slots.take(self._places[rows], axis=1)

    def centres(self, position: int) -> Floats:
        return self.bins[position].centres

    def _encode(self, position: int, feature: Feature, rows: Ints) -> Ints:
        if isinstance(feature, CategoricalFeature):
            slots = feature.codes[rows]
        else:
            # Counting the cuts passed is vectorised, and so beats a binary search at this size.
            passed = feature.values[rows] >= self.bins[position].cuts[:, None]
            slots = passed.view(np.uint8).sum(axis=0, dtype=np.uint8)
        if feature.has_missing:
            return np.where(feature.missing[rows], self.widths[position] - 1, slots)
        return slots
