"""A table split into the rows that searches see and the rows that test their rules."""

from functools import cached_property

import numpy as np

from syflow_widgets.arrays import Bools
from syflow_widgets.stats.joint import JointSpace
from syflow_widgets.stats.target_bins import TargetBins
from syflow_widgets.table import JointTarget, Table
from syflow_widgets.table.discretizer import Discretizer


class DataSplit:
    """What all the searches of a session share.

    Attributes:
        held_out: Marks the rows that no step of a search sees.
        search_rows: The other rows that have a target, shuffled, so any prefix is a fair sample.
        space: The points of a joint target. None for a single column.
        target_bins: The bins that all rules share.
    """

    def __init__(self, table: Table, holdout: float, seed: int) -> None:
        self.table, self.holdout, self.seed = table, holdout, seed
        # Its own stream, so that the split has nothing to do with data drawn from the same seed.
        # Raw bits, since NumPy keeps those the same across versions, and a saved split must too.
        bits = np.random.PCG64(np.random.SeedSequence(seed, spawn_key=[0])).random_raw(table.n_rows)
        held, rest = np.split(np.argsort(bits), [round(holdout * table.n_rows)])
        self.held_out = np.zeros(table.n_rows, dtype=bool)
        self.held_out[held] = True
        self.search_rows = rest[table.target.known[rest]]
        if len(self.search_rows) < 2:
            raise ValueError(
                f"holdout={holdout} leaves too few rows to search: {len(self.search_rows)} of "
                f"{table.n_rows}. Pass a smaller holdout, or more rows."
            )
        target, rows = table.target, self.search_rows
        self.space = JointSpace(target, rows) if isinstance(target, JointTarget) else None
        self.target_bins = self.space.regions if self.space else TargetBins.fit(target, rows)

    def __reduce__(self) -> tuple[type["DataSplit"], tuple[Table, float, int]]:
        """All else follows from these."""
        return DataSplit, (self.table, self.holdout, self.seed)

    @cached_property
    def discretizer(self) -> Discretizer:
        return Discretizer(self.table, self.search_rows)

    def bins_within(self, mask: Bools) -> TargetBins:
        """Bins cut for one subgroup, whose rows may all lie in one or two of the population's."""
        rows = self.search_rows if mask.all() else self.search_rows[mask[self.search_rows]]
        if self.space or len(rows) == len(self.search_rows):
            return self.target_bins
        return TargetBins.fit(self.table.target, rows)

    def bins_for(self, inside: Bools, among: Bools) -> TargetBins:
        """The bins on which to compare the rows `inside` with the rest of those `among`."""
        return self.space.contrast(inside, among) if self.space else self.bins_within(among)
