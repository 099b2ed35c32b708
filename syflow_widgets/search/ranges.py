"""One feature's slots as a condition in the user's units."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from syflow_widgets.arrays import Bools, Ints, Numbers
from syflow_widgets.rules import Condition, Missing
from syflow_widgets.table import CategoricalFeature, OrderedFeature, Table
from syflow_widgets.table.grid import Grid

End = Literal["lower", "upper"]


@dataclass
class Range:
    """An interval whose bounds can still move. `values` and `missing` are of some rows."""

    feature: OrderedFeature
    cuts: Numbers
    values: Numbers
    missing: Bools
    or_missing: bool
    bounds: dict[End, int | float]

    def passes(self, but: End | None = None) -> Bools:
        rows = ~self.missing
        for end, bound in self.bounds.items():
            if end != but:
                rows &= self.values >= bound if end == "lower" else self.values < bound
        return rows | self.missing if self.or_missing else rows

    def near(self, end: End, reach: int = 2) -> Bools:
        """The rows within `reach` slots of a bound."""
        slot, rows = int(np.searchsorted(self.cuts, self.bounds[end])), ~self.missing
        if slot >= reach:
            rows &= self.values >= self.cuts[slot - reach]
        if slot + reach < len(self.cuts):
            rows &= self.values < self.cuts[slot + reach]
        return rows

    def tidy(self, end: End) -> None:
        """Move a bound to the most readable value that keeps the same rows."""
        below = self.values[(self.values < self.bounds[end]) & ~self.missing]
        above = self.values[(self.values >= self.bounds[end]) & ~self.missing]
        if len(below) and len(above):
            self.bounds[end] = self.feature.cut_between(below.max().item(), above.min().item())

    def condition(self) -> Condition:
        lower, upper = self.bounds.get("lower"), self.bounds.get("upper")
        return self.feature.condition(lower, upper, self.or_missing)


def read_slots(
    table: Table, grid: Grid, position: int, allowed: Bools, rows: Ints
) -> tuple[Condition | Range, Bools]:
    """The condition that lets in the `allowed` slots of a feature, and which of `rows` meet it."""
    feature = table.features[position]
    or_missing = bool(feature.has_missing and allowed[-1])
    slots = np.flatnonzero(allowed[: len(allowed) - feature.has_missing])
    if isinstance(feature, CategoricalFeature):
        # The code of a missing value, -1, picks the last slot, which is its own.
        return feature.condition(slots.tolist(), or_missing), allowed[feature.codes[rows]]
    if len(slots) == 0:
        return Missing(feature.name), feature.missing[rows]
    cuts = grid.bins[position].cuts
    bounds: dict[End, int | float] = {}
    if slots[0] > 0:
        bounds["lower"] = cuts[slots[0] - 1].item()
    if slots[-1] < len(cuts):
        bounds["upper"] = cuts[slots[-1]].item()
    values, missing = feature.values[rows], feature.missing[rows]
    interval = Range(feature, cuts, values, missing, or_missing, bounds)
    return interval, interval.passes()
