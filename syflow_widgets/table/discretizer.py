"""Every feature as a few dozen bins, so that a search counts rows and never sorts them.

An ordered feature has quantile bins, and a categorical one a bin for each common level and one for
all its rare ones. A feature with missing values has one more bin for them, at the end.
"""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from syflow_widgets.arrays import Bools, Floats, Ints, Numbers, cuts_passed, tally
from syflow_widgets.table import CategoricalFeature, OrderedFeature, Table
from syflow_widgets.table.ordered import OrdinalFeature
from syflow_widgets.table.terms import TermFeature, term_strengths

# Even bins, and finer ones in the tails, where small subgroups live.
_TAIL = 0.5 ** np.arange(8, 5, -1)
QUANTILES = np.concatenate([_TAIL, np.arange(1, 32) / 32, 1 - _TAIL[::-1]])
SAMPLE_ROWS = 8_192
# A level with fewer search rows says nothing reliable. A table of under 250 rows asks for less.
RARE_ROWS, RARE_SHARE = 5, 0.02
MOST_LEVEL_BINS = 1_000
SHORTLIST = 24  # The most words and tags that one search weighs in full.
_TERM_BINS, _TERM_COUNTS = np.arange(2), np.ones(2, dtype=int)


def bin_starts(ordered: Numbers, quantiles: Floats) -> Ints:
    """Return where each bin but the first begins. Tied values stay in one bin."""
    starts = np.flatnonzero(ordered[1:] != ordered[:-1]) + 1
    if len(starts) <= len(quantiles):
        return starts
    wanted = np.round(quantiles * len(ordered)).astype(np.intp)
    after = np.searchsorted(starts, wanted).clip(1, len(starts) - 1)
    nearer_before = wanted - starts[after - 1] < starts[after] - wanted
    return np.unique(starts[after - nearer_before])


class Quantiles(NamedTuple):
    """The bins of an ordered feature.

    Attributes:
        cuts: The lowest value of each bin but the first.
        ranks: The middle of each bin, as a rank from -½ to ½.
        centres: The middle of each bin, on the axis of the feature's values.
    """

    cuts: Numbers
    ranks: Floats
    centres: Floats

    @classmethod
    def of(cls, feature: OrderedFeature, rows: Ints) -> "Quantiles":
        if feature.has_missing:
            rows = rows[~feature.missing[rows]]
        # A feature so sparse that the rows miss it gets a single bin.
        values = np.sort(feature.values[rows if len(rows) else [feature.missing.argmin()]])
        ends = np.concatenate([[0], bin_starts(values, QUANTILES), [len(values)]])
        middles = (ends[:-1] + ends[1:]) / 2
        centres = np.nan_to_num(values[middles.astype(int)].astype(float))
        return cls(values[ends[1:-1]], middles / len(values) - 0.5, centres)

    def at(self, rank: float) -> float:
        """The value at a rank."""
        return float(np.interp(rank, self.ranks, self.centres))


def _level_bins(feature: CategoricalFeature, rows: Ints) -> Ints:
    """The bin of each level. The common ones keep their order, and the rare ones come last."""
    if isinstance(feature, TermFeature):
        return _TERM_BINS
    codes = feature.codes if len(rows) == len(feature.codes) else feature.codes[rows]
    sizes = tally(codes + 1, len(feature.levels) + 1)[1:]
    is_common = sizes >= min(RARE_ROWS, max(RARE_SHARE * len(rows), 2))
    is_common[np.argsort(-sizes, kind="stable")[MOST_LEVEL_BINS:]] = False
    return np.asarray(np.where(is_common, is_common.cumsum() - 1, is_common.sum()))


class Discretizer:
    """The bins of a table's features. Each row is encoded when first asked for, and only once.

    Attributes:
        quantiles: By position, for the ordered features.
        level_bins: By position, each level's bin, for categories with or without an order.
        level_counts: By position, how many levels each bin holds. All 0 for numbers.
        widths: How many bins each feature has, the one for missing values included.
        dtype: The narrowest type for bins that torch can work with too.
        dense: How many features are no words or tags. They come first.
        choices: By position, how many terms a word or a tag was chosen from. 1 for all else.
        may_wrap: By position, whether a search may give it a range that wraps.
    """

    def __init__(self, table: Table, rows: Ints) -> None:
        """Place the cuts by `rows`, which are in random order."""
        self._features, sample = table.features, np.sort(rows[:SAMPLE_ROWS])
        self.quantiles = {
            position: Quantiles.of(feature, sample)
            for position, feature in enumerate(table.features)
            if isinstance(feature, OrderedFeature)
        }
        self.is_ordered = np.array([isinstance(f, OrderedFeature) for f in table.features])
        self.has_missing = np.array([feature.has_missing for feature in table.features])
        self.dense = len(table.features) - len(table.terms)
        self.choices = np.array([getattr(feature, "choices", 1) for feature in table.features])
        self.is_cyclic = np.array([getattr(f, "is_cyclic", False) for f in table.features])
        is_ordinal = np.array([isinstance(f, OrdinalFeature) for f in table.features])
        self.may_wrap = self.is_cyclic | (self.is_ordered & ~is_ordinal)
        self.level_bins = {
            j: _level_bins(feature, rows)
            if isinstance(feature, CategoricalFeature)
            else self.quantiles[j].cuts.searchsorted(np.arange(len(feature.levels)), side="right")
            for j, feature in enumerate(table.features)
            if isinstance(feature, CategoricalFeature | OrdinalFeature)
        }
        self.widths = self.has_missing + [
            len(self.quantiles[j].ranks) if is_ordered else self.level_bins[j].max() + 1
            for j, is_ordered in enumerate(self.is_ordered)
        ]
        self.level_counts = [
            np.bincount(self.level_bins.get(j, np.empty(0, int)), minlength=width)
            for j, width in enumerate(self.widths[: self.dense])
        ] + [_TERM_COUNTS] * len(table.terms)
        self.dtype = np.dtype(np.uint8 if self.widths.max() <= 256 else np.int16)
        self._bins = np.empty((self.dense, 0), self.dtype)
        self._places = np.full(table.n_rows, -1, np.int32)  # Of each encoded row, in `_bins`.

    def shortlist(self, features: Iterable[int], rows: Ints, scores: Callable[[], Floats]) -> Ints:
        """Sort positions, and keep of the terms those that best tell the `scores` of `rows` apart.

        The scores are [rows, a few], and are asked for only if the terms are too many.
        """
        positions = np.array(sorted(features), dtype=np.intp)
        plain, terms = np.split(positions, [positions.searchsorted(self.dense)])
        if len(terms) > SHORTLIST:
            own: list[Any] = [self._features[j] for j in terms.tolist()]
            order = np.argsort(-term_strengths(own, rows, scores()), kind="stable")
            terms = np.sort(terms[order[:SHORTLIST]])
        return np.concatenate([plain, terms])

    def bins(self, rows: Ints, features: Ints | None = None) -> Ints:
        """The bins [features, rows] of sorted positions, by default of all that are `dense`."""
        new = np.sort(rows[self._places[rows] < 0])
        if len(new):
            encoded = np.empty((self.dense, len(new)), self.dtype)
            for position in range(self.dense):
                encoded[position] = self.encode(position, new)
            self._places[new] = self._bins.shape[1] + np.arange(len(new))
            self._bins = np.hstack([self._bins, encoded])
        bins = self._bins.take(self._places[rows], axis=1)
        if features is None:
            return bins
        return np.vstack([bins[features[features < self.dense]], self.term_bins(rows, features)])

    def term_bins(self, rows: Ints | slice, features: Ints) -> Ints:
        """The bins [terms, rows] of those of the positions that are words or tags."""
        terms = [self.encode(j, rows) for j in features[features >= self.dense].tolist()]
        return np.array(terms, self.dtype).reshape(len(terms), len(self._places[rows]))

    def values_of(self, position: int, allowed: Bools) -> Bools:
        """Return a view of a mask of a feature's bins, without that for missing values."""
        return allowed[: len(allowed) - self.has_missing[position]]

    def centres(self, position: int) -> Floats:
        return self.quantiles[position].centres

    def named_levels(self, position: int, allowed: Bools) -> int:
        """How many levels a condition on these bins names: the fewer of those in and out."""
        counts = self.level_counts[position]
        return int(min(counts[allowed].sum(), counts[~allowed].sum()))

    def encode(self, position: int, rows: Ints | slice) -> Ints:
        """Return one feature's bins, without caching them."""
        feature = self._features[position]
        if isinstance(feature, CategoricalFeature):
            bins = self.level_bins[position][feature.codes[rows]]
        else:
            bins = cuts_passed(self.quantiles[position].cuts, feature.values[rows])
        if feature.has_missing:
            return np.where(feature.missing[rows], self.widths[position] - 1, bins)
        return bins
