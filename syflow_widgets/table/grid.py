"""Every feature as a few dozen slots, so that a search counts rows and never sorts them.

A slot is a quantile bin of an ordered feature, or a level of a categorical one. A feature with
missing values has one more slot for them, at the end.
"""

import numpy as np

from syflow_widgets.arrays import Floats, Ints, Numbers
from syflow_widgets.table import CategoricalFeature, Feature, OrderedFeature, Table

# Even bins, and finer ones in the tails, where small subgroups live.
_TAIL = 0.5 ** np.arange(8, 5, -1)
QUANTILES = np.concatenate([_TAIL, np.arange(1, 32) / 32, 1 - _TAIL[::-1]])
SAMPLE_ROWS = 20_000


def quantile_cuts(values: Numbers, quantiles: Floats) -> Numbers:
    """The lowest value of each bin but the first. Ties stay together; few values get a bin each."""
    ordered = np.sort(values)
    starts = np.flatnonzero(ordered[1:] != ordered[:-1]) + 1
    if len(starts) > len(quantiles):
        wanted = quantiles * len(ordered)
        after = np.searchsorted(starts, wanted).clip(1, len(starts) - 1)
        nearer_before = wanted - starts[after - 1] < starts[after] - wanted
        starts = np.unique(starts[after - nearer_before])
    return ordered[starts]


class Grid:
    """The slots of a table's features. Each row is encoded when first asked for, and only once.

    Attributes:
        cuts: For each ordered feature, the lowest value of each slot but the first.
        widths: How many slots each feature has, the one for missing values included.
    """

    def __init__(self, table: Table, rows: Ints) -> None:
        """Place the cuts by `rows`, which are in random order."""
        self.features = table.features
        self._sample = np.sort(rows[:SAMPLE_ROWS])
        self.cuts = {
            position: quantile_cuts(self._observed(feature), QUANTILES)
            for position, feature in enumerate(self.features)
            if isinstance(feature, OrderedFeature)
        }
        self.is_ordered = np.array([isinstance(f, OrderedFeature) for f in self.features])
        self.has_missing = np.array([feature.has_missing for feature in self.features])
        self.widths = self.has_missing + [
            len(feature.levels)
            if isinstance(feature, CategoricalFeature)
            else len(self.cuts[j]) + 1
            for j, feature in enumerate(self.features)
        ]
        shape = (len(self.features), table.n_rows)
        self._slots = np.empty(shape, dtype=np.min_scalar_type(self.widths.max()))
        self._encoded = np.zeros(table.n_rows, dtype=bool)
        self._ranks: dict[int, tuple[Floats, Floats]] = {}

    def slots(self, rows: Ints) -> Ints:
        """The slot of each of these rows: [features, rows]."""
        new = np.sort(rows[~self._encoded[rows]])
        if len(new):
            for position, feature in enumerate(self.features):
                self._slots[position, new] = self._encode(position, feature, new)
            self._encoded[new] = True
        return self._slots.take(rows, axis=1)

    def ranks(self, position: int) -> Floats:
        """The middle of each slot of an ordered feature, as a rank from -½ to ½."""
        return self._middles(position)[0]

    def centres(self, position: int) -> Floats:
        """The middle of each slot of an ordered feature, on the axis of its values."""
        return self._middles(position)[1]

    def _middles(self, position: int) -> tuple[Floats, Floats]:
        if position not in self._ranks:
            feature = self.features[position]
            assert isinstance(feature, OrderedFeature)
            values = np.sort(self._observed(feature))
            ends = np.r_[0, np.searchsorted(values, self.cuts[position]), len(values)]
            middles = (ends[:-1] + ends[1:]) / 2
            centres = np.nan_to_num(values[middles.astype(int)].astype(float))
            self._ranks[position] = middles / len(values) - 0.5, centres
        return self._ranks[position]

    def _observed(self, feature: OrderedFeature) -> Numbers:
        values: Numbers = feature.values[self._sample]
        if feature.has_missing:
            values = values[~feature.missing[self._sample]]
        # A feature so sparse that the sample misses it gets a single slot.
        return values if len(values) else feature.values[[np.argmin(feature.missing)]]

    def _encode(self, position: int, feature: Feature, rows: Ints) -> Ints:
        if isinstance(feature, CategoricalFeature):
            slots = feature.codes[rows]
        else:
            # Counting the cuts passed is vectorised, and so beats a binary search at this size.
            passed = feature.values[rows] >= self.cuts[position][:, None]
            slots = passed.view(np.uint8).sum(axis=0, dtype=np.uint8)
        if feature.has_missing:
            return np.where(feature.missing[rows], self.widths[position] - 1, slots)
        return slots
