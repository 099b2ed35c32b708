"""Converts one feature's bins to a condition in the user's units, and places its bounds."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from syflow_widgets.arrays import Bools, Ints, Numbers
from syflow_widgets.rules import Condition, Missing
from syflow_widgets.search.sample import run_of
from syflow_widgets.stats.row_statistics import RowStatistics
from syflow_widgets.table import CategoricalFeature, OrderedFeature, Table
from syflow_widgets.table.discretizer import Discretizer
from syflow_widgets.table.ordered import in_range, wraps

End = Literal["lower", "upper"]
MOST_PLACES, ROUGH_PLACES = 400, 100  # A look far from a bound is followed by a close one.


class Places(NamedTuple):
    """The candidate places for one bound, in ascending order.

    Attributes:
        sums: The rule's sums with its bound at each place: [places, sums].
        below, above: The values on either side of each place.
    """

    feature: OrderedFeature
    sums: Numbers
    below: Numbers
    above: Numbers

    def cut_among(self, first: int, last: int) -> int | float:
        """Return the roundest bound from place `first` to place `last`."""
        return self.feature.cut_between(self.below[first].item(), self.above[last].item())


@dataclass
class Range:
    """An interval whose bounds can still move, with the feature's values on a sample of rows."""

    feature: OrderedFeature
    cuts: Numbers
    values: Numbers
    missing: Bools
    or_missing: bool
    bounds: dict[End, int | float]

    @property
    def wraps(self) -> bool:
        return wraps(self.bounds.get("lower"), self.bounds.get("upper"))

    def passes(self) -> Bools:
        rows = in_range(self.values, self.bounds.get("lower"), self.bounds.get("upper"))
        return rows | self.missing if self.or_missing else rows & ~self.missing

    def without(self, end: End) -> "Range":
        return replace(self, bounds={x: y for x, y in self.bounds.items() if x != end})

    def places(
        self, end: End, others: Bools, statistics: RowStatistics, reach: int = 2
    ) -> Places | None:
        """Return the places within `reach` bins of a bound, or None if there are none.

        A place lies between two distinct values of the rows that the mask `others` marks.
        """
        near = others & ~self.missing & (self.without(end).passes() != self.wraps)
        own = int(np.searchsorted(self.cuts, self.bounds[end]))
        if own >= reach:
            near &= self.values >= self.cuts[own - reach]
        if own + reach < len(self.cuts):
            near &= self.values < self.cuts[own + reach]
        rows = np.flatnonzero(near)
        rows = rows[np.argsort(self.values[rows])]
        values = self.values[rows]
        breaks = np.flatnonzero(values[1:] != values[:-1]) + 1
        if len(breaks) == 0:
            return None
        breaks = breaks[:: len(breaks) // (MOST_PLACES if reach <= 2 else ROUGH_PLACES) + 1]
        stretches = np.repeat(
            np.arange(len(breaks) + 1), np.diff(breaks, prepend=0, append=len(rows))
        )
        below = statistics.take(rows).by_key(stretches, len(breaks) + 1).cumsum(axis=0)
        beyond = statistics.total(others & ~near & self.passes())
        sums = beyond + (below[-1] - below[:-1] if end == "lower" else below[:-1])
        return Places(self.feature, sums, values[breaks - 1], values[breaks])

    def tidy(self, end: End) -> None:
        """Move a bound to the most readable value that keeps the same rows."""
        below = self.values.compress((self.values < self.bounds[end]) & ~self.missing)
        above = self.values.compress((self.values >= self.bounds[end]) & ~self.missing)
        is_full = self.wraps and (self.passes() | self.missing).all()  # Its bounds might meet.
        if len(below) and len(above) and not is_full:
            self.bounds[end] = self.feature.cut_between(below.max().item(), above.min().item())

    def condition(self) -> Condition:
        lower, upper = self.bounds.get("lower"), self.bounds.get("upper")
        return self.feature.condition(lower, upper, self.or_missing)


def read_bins(
    table: Table, discretizer: Discretizer, position: int, allowed: Bools, rows: Ints
) -> tuple[Condition | Range, Bools]:
    """Return the condition that lets in a feature's `allowed` bins, and its mask on `rows`."""
    feature = table.features[position]
    or_missing = bool(feature.has_missing and allowed[-1])
    if isinstance(feature, CategoricalFeature):
        codes = np.flatnonzero(allowed[discretizer.level_bins[position]]).tolist()
        return feature.condition(codes, or_missing), allowed[discretizer.encode(position, rows)]
    first, stop = run_of(discretizer.values_of(position, allowed))
    if first == stop:
        return Missing(feature.name), feature.missing[rows]
    cuts = discretizer.quantiles[position].cuts
    bounds: dict[End, int | float] = {}
    if first > 0:
        bounds["lower"] = cuts[first - 1].item()
    if stop <= len(cuts):
        bounds["upper"] = cuts[stop - 1].item()
    values, missing = feature.values[rows], feature.missing[rows]
    interval = Range(feature, cuts, values, missing, or_missing, bounds)
    return interval, interval.passes()
