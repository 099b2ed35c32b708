"""Splits a table into the rows that searches see, the held-out rows and the reserve."""

from collections.abc import Iterable
from functools import cached_property
from itertools import chain, islice

import numpy as np
import pandas as pd

from syflow_widgets.arrays import Bools, Ints, Numbers
from syflow_widgets.questions import build_question, reporting, searching
from syflow_widgets.rules import Rule
from syflow_widgets.search.penalty import DesignEffects
from syflow_widgets.stats.clusters import serial_correlation
from syflow_widgets.stats.joint import JointSpace
from syflow_widgets.stats.target_bins import TargetBins
from syflow_widgets.table import CategoricalFeature, JointTarget, Table
from syflow_widgets.table.arguments import held_out_rows
from syflow_widgets.table.discretizer import Discretizer
from syflow_widgets.table.limits import MIN_ROWS

FEW_GROUPS = 10
SORTED_COLUMNS = 30
DRIFT = 0.7  # A target drifts if each block of time correlates with the next by more than this.


def random_share(order: Ints, share: float, clusters: Ints | None) -> Bools:
    """Return a mask of a random share of the rows or clusters, given a random `order` of rows."""
    if not share:
        return np.zeros(len(order), dtype=bool)
    if clusters is None:
        clusters = np.arange(len(order))
    else:  # Place a cluster by its first row alone, or large clusters would tend to come first.
        order = order[~pd.Index(clusters).duplicated()[order]]
    is_chosen = np.zeros(len(clusters), dtype=bool)
    is_chosen[clusters[order[: round(share * len(order))]]] = True
    return np.asarray(is_chosen[clusters])


def _random_order(count: int, seed: int, stream: int) -> Ints:
    """Return a permutation from a separate stream, independent of data drawn with the same seed."""
    # NumPy keeps raw bits the same across versions, so a saved split stays the same too.
    bits = np.random.PCG64(np.random.SeedSequence(seed, spawn_key=[stream])).random_raw(count)
    # This is `np.argsort(bits)`. Sorting is quicker, so each index replaces its lowest bits.
    width = np.uint64(count.bit_length())
    lows = (np.uint64(1) << width) - np.uint64(1)
    packed = bits & ~lows
    packed |= np.arange(count, dtype=np.uint32)
    packed.sort()
    ties = np.flatnonzero((packed[1:] ^ packed[:-1]) <= lows)
    packed &= lows
    order: Ints = packed.view(np.int64)
    tied = np.union1d(ties, ties + 1)
    order[tied] = order[tied][np.argsort(bits[order[tied]])]
    return order


def _by_content(table: Table) -> Ints:
    """Sort the rows by their values, so that no search depends on the table's order of rows."""
    target, count = table.target, table.n_rows
    parts = [target.values, *(each.values for each in target.inputs.values())]
    columns = chain(
        (each for part in parts for each in part.reshape(count, -1).T[:SORTED_COLUMNS]),
        (x.codes if isinstance(x, CategoricalFeature) else x.values for x in table.features),
    )
    if table.runs:
        firsts, sizes = table.runs
        order = _sorted_by((each[firsts] for each in columns), len(firsts))
        shifts = (firsts[order] - (sizes[order].cumsum() - sizes[order])).astype(np.int32)
        return np.asarray(np.repeat(shifts, sizes[order]) + np.arange(count, dtype=np.int32))
    return _sorted_by(columns, count)


def _sorted_by(columns: Iterable[Numbers], count: int) -> Ints:
    """Return the lexicographic order of the rows. A column is read only while some are tied."""
    order, tied, ranks = np.arange(count), np.arange(count), np.zeros(count, dtype=np.intp)
    for place, values in enumerate(islice(columns, SORTED_COLUMNS)):
        # `tied` holds the positions that are still tied, and `ranks` numbers their runs of ties.
        keys = values[order[tied]] if place else values
        if place:
            keys = ranks * count + np.unique(keys, return_inverse=True)[1]
        moves = np.argsort(keys)
        order[tied], keys = order[tied][moves], keys[moves]
        is_same = keys[1:] == keys[:-1]
        is_tied = np.append(is_same, False) | np.append(False, is_same)
        if not is_tied.any():
            return order
        tied, ranks = tied[is_tied], np.append(0, ~is_same).cumsum()[is_tied]
    # Equal rows keep their order, since that in which NumPy leaves ties depends on the processor.
    order[tied] = np.sort(ranks * count + order[tied]) % count
    return order


def with_reserve(table: Table, reserve: float | Rule | None, seed: int) -> Table:
    """Return the table with rows reserved for a final test. A share reserves whole groups."""
    if reserve is None:
        return table
    if isinstance(reserve, Rule):
        rows = table.meeting(reserve)
    else:
        rows = random_share(_random_order(table.n_rows, seed, 1), reserve, table.clusters)
    named = f"reserve={str(reserve) if isinstance(reserve, Rule) else reserve!r}"
    if not rows.any() or np.count_nonzero(~rows & table.target.known) < MIN_ROWS:
        raise ValueError(f"{named} takes {rows.sum():,} of {len(rows):,} rows. Choose another.")
    if (groups := table.groups) and groups.count_in(~rows) == groups.count:
        raise ValueError(
            f"{named} has no {groups.noun} of its own, and more rows of the same {groups.name} "
            "could confirm nothing. Pass a share, or groups=False if the rows are independent."
        )
    return table.reserving(rows, reserve)


class DataSplit:
    """The split of a table into searched and held-out rows, and all else that searches share.

    Attributes:
        held_out: Marks the rows that no step of a search sees.
        search_rows: The other rows that have a target, shuffled, so any prefix is a fair sample.
            Of the copies of a row, only one is among them.
        tested: Marks the held-out rows that count as evidence.
        space: The points of a joint target. None for a single column.
        target_bins: The target's bins, which all rules share.
        question: What is asked of the target, with the models that the searched rows fit.
    """

    def __init__(self, table: Table, seed: int) -> None:
        self.table, self.seed = table, seed
        self.refusal = ""  # A note on the first rule that a search of a trial had to set aside.
        order = _random_order(table.n_rows, seed, 0)
        if isinstance(table.holdout, float):
            drawn = table.regrouped(None) if table.before_regrouping else table
            self.held_out = random_share(order, table.holdout, drawn.clusters)
            if table.holdout and table.cells and drawn.groups and drawn.groups.is_found:
                self.held_out &= ~table.cells.dominant(table.target)
        else:
            self.held_out = held_out_rows(table.frame, table.holdout)
        searched, self.tested = ~self.held_out & table.target.known, self.held_out
        if copies := table.copies:
            searched = copies.once(searched)
            self.tested = copies.once(
                self.held_out & ~np.isin(copies.firsts, copies.firsts[searched])
            )
        order = (
            order if self.held_out.any() else _by_content(table)[order].astype(np.intp, copy=False)
        )
        self.search_rows = order if searched.all() else order[searched[order]]
        if len(self.search_rows) < 2:
            share = f"{table.holdout:g}" if isinstance(table.holdout, float) else ""
            raise ValueError(
                f"holdout={share} leaves too few rows to search: {len(self.search_rows)} of "
                f"{table.n_rows:,}. Hold out fewer, or pass more rows."
            )
        target, rows = table.target, self.search_rows
        self.space = JointSpace(target, rows) if isinstance(target, JointTarget) else None
        self.target_bins = self.space.regions if self.space else TargetBins.fit(target, searched)
        self.question = build_question(table, rows)

    def __reduce__(self) -> tuple[type["DataSplit"], tuple[Table, int], dict[str, object]]:
        """Pickle only the arguments and the fitted question. The rest is rebuilt from them."""
        return DataSplit, (self.table, self.seed), {"question": self.question}

    @cached_property
    def shown_bins(self) -> TargetBins:
        """The target bins of the histograms in a search's frames."""
        return reporting.shown_bins(self.question, self.target_bins)

    @cached_property
    def held_out_share(self) -> float:
        return float(self.held_out.mean())

    @cached_property
    def unit(self) -> str | None:
        """The unit that is held out: "rows", the name of the groups, or None without a fair test.

        Rows that were held out before their groups were named can no longer give a fair test.
        """
        groups = self.table.groups
        if not self.held_out_share or (groups and self.table.before_regrouping):
            return None
        return groups.name if groups and not self._parted_groups else "rows"

    @cached_property
    def _parted_groups(self) -> int:
        """The number of groups that have both searched and held-out rows."""
        groups = self.table.groups
        if groups is None or groups.are_blocks:  # A split in time divides at most one block.
            return 0
        return groups.count_in(self.held_out) + groups.count_in(~self.held_out) - groups.count

    @cached_property
    def notes(self) -> list[str]:
        """Warnings that the held-out groups are too few, or were partly searched."""
        groups = self.table.groups
        if groups is None or not self.unit:
            return []
        held = groups.count_in(self.held_out)
        if shared := self._parted_groups:
            return [
                f"{shared:,} of the {held:,} held-out groups have searched rows too. A rule may "
                "hold up only because it picks the same groups again, so it says little of new "
                "ones."
            ]
        count = f"{groups.count:,} {groups.noun}s"
        few = f"Only {held} of the {count} are held out, so few rules can hold up."
        return [few] if held < FEW_GROUPS else []

    @cached_property
    def drifting_blocks(self) -> Ints | None:
        """Each row's block of time if the target drifts slowly across blocks, or else None."""
        groups, rows = self.table.groups, self.search_rows
        if not (groups and groups.are_blocks) or self.space:
            return None
        blocks = np.unique(groups.codes[rows], return_inverse=True)[1]
        scores = searching.searched_scores(self.question, rows)
        return groups.codes if any(serial_correlation(x, blocks) > DRIFT for x in scores) else None

    @cached_property
    def design_effects(self) -> DesignEffects:
        points = self.space.points if self.space else None
        return DesignEffects.of(
            self.discretizer, self.question, self.search_rows, self.target_bins, points
        )

    @cached_property
    def discretizer(self) -> Discretizer:
        return Discretizer(self.table, self.search_rows)

    def bins_within(self, mask: Bools) -> TargetBins:
        """Return target bins cut for one subgroup, which may fill just one of the population's."""
        rows = self.search_rows if mask.all() else self.search_rows[mask[self.search_rows]]
        if self.space or len(rows) == len(self.search_rows):
            return self.target_bins
        return TargetBins.fit(self.table.target, rows)

    def bins_for(self, inside: Bools, among: Bools) -> TargetBins:
        """Return the target bins on which to compare the rows `inside` with the rest of `among`."""
        return self.space.contrast(inside, among) if self.space else self.bins_within(among)
