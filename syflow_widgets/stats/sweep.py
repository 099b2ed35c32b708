"""Exact sweeps: every way to change one condition of a box, scored from prefix sums."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from syflow_widgets.arrays import Bools, Floats, Ints
from syflow_widgets.stats.objective import Objective
from syflow_widgets.stats.sample import Box, Sample, box_key
from syflow_widgets.stats.tariff import Tariff

FEW_BINS = 24


@dataclass(frozen=True, eq=False)
class Limits:
    """What a box may look like.

    Attributes:
        lower_free, upper_free: By position in the table, whether that bound may be set.
        uncounted: By position, the features that are in the rule already, held by a lock.
        room: How many other features the box may use.
    """

    lower_free: Bools
    upper_free: Bools
    uncounted: Bools
    room: int

    def length(self, box: Box) -> int:
        return sum(not self.uncounted[feature] for feature in box)


class Scored(NamedTuple):
    score: float
    box: Box


class Trials(NamedTuple):
    """What it takes to score a box with each candidate condition in the place of its column's own.

    Attributes:
        counts: [trials, cells] of the changed box.
        length: Its conditions, as `Limits` counts them.
        width: How many slots the condition lets in, that of missing values aside.
        low, high: Whether it shuts out slots before those, and after them.
        is_used: Whether it shuts out any.
    """

    counts: Ints
    length: Ints
    column: Ints
    width: Ints
    low: Bools
    high: Bools
    or_missing: Bools
    is_used: Bools


@dataclass(frozen=True, eq=False)
class Moves:
    """Candidate conditions. Each lets in a run of one column's slots, in `order`.

    Attributes:
        first, stop: The run's ends on the shared axis.
        or_missing: Whether the column's missing values are let in too.
        scores: The score of the box with this condition in the place of the column's own.
    """

    sample: Sample
    box: Box
    order: Ints
    column: Ints
    first: Ints
    stop: Ints
    or_missing: Bools
    scores: Floats

    def take(self, move: int) -> Scored:
        column = self.column[move]
        allowed = np.zeros(len(self.order), dtype=bool)
        allowed[self.order[self.first[move] : self.stop[move]]] = True
        allowed[self.sample.offsets[column + 1] - 1] |= self.or_missing[move]
        box = {**self.box, int(self.sample.features[column]): allowed[self.sample.span(column)]}
        return Scored(float(self.scores[move]), {f: s for f, s in box.items() if not s.all()})

    def best_by_column(self) -> Floats:
        best = np.full(len(self.sample.features), -np.inf)
        np.maximum.at(best, self.column, self.scores)
        return best


class Climber(ABC):
    """Improves boxes on one sample, a condition at a time. A subclass says what is better."""

    def __init__(self, sample: Sample, limits: Limits) -> None:
        self.sample, self.limits = sample, limits
        self._summits: dict[object, Scored] = {}
        self._counted_rows = np.zeros(len(sample.cells), dtype=bool)
        self._counts = sample.table(np.arange(0))

    def score(self, box: Box) -> float:
        length = self.limits.length(box)
        if length > self.limits.room:
            return -np.inf
        counts = self.sample.histogram(self.sample.inside(box))
        return self._score_box(box, counts, length)

    def climb(self, box: Box, check: Callable[[], None]) -> Scored:
        """Take the best move until none helps. Climbs that meet share the rest of their way."""
        box = self._within_limits(box)
        here, path = Scored(self.score(box), box), []
        while (key := box_key(here.box)) not in self._summits:
            check()
            path.append(key)
            moves = self.moves(here.box)
            best = moves.take(int(moves.scores.argmax()))
            if best.score <= here.score or np.isclose(best.score, here.score, rtol=1e-9, atol=0):
                self._summits[key] = here
            else:
                here = best
        self._summits.update(dict.fromkeys(path, self._summits[key]))
        return self._summits[key]

    def moves(self, box: Box) -> Moves:
        sample = self.sample
        table, inside = self._table(box)
        order = self._slot_order(table, inside)
        column, first, stop, or_missing = self._runs(box)
        prefix = np.zeros((len(table) + 1, sample.cell_count), dtype=table.dtype)
        np.cumsum(table[order], axis=0, out=prefix[1:])
        counts = prefix.take(stop, axis=0) - prefix.take(first, axis=0)
        counts[or_missing] += table[sample.ends[column[or_missing]]]

        features = sample.features[column]
        low, high = first > sample.offsets[column], stop < sample.ends[column]
        is_used = low | high | (sample.grid.has_missing[features] & ~or_missing)
        other_length = np.full(len(sample.features), self.limits.length(box))
        for feature in box:
            other_length[sample.column_of[feature]] -= not self.limits.uncounted[feature]
        length = other_length[column] + (is_used & ~self.limits.uncounted[features])

        trials = Trials(counts, length, column, stop - first, low, high, or_missing, is_used)
        scores = self._score_trials(box, trials)
        barred = (low & ~self.limits.lower_free[features]) | (length > self.limits.room)
        scores[barred | (high & ~self.limits.upper_free[features])] = -np.inf
        return Moves(sample, box, order, column, first, stop, or_missing, scores)

    @abstractmethod
    def _score_box(self, box: Box, counts: Ints, length: int) -> float: ...

    @abstractmethod
    def _score_trials(self, box: Box, trials: Trials) -> Floats: ...

    @abstractmethod
    def _earnings(self, counts: Ints) -> Floats:
        """What one more row of each cell would bring to a box with these counts."""

    def _within_limits(self, box: Box) -> Box:
        """The box, open at each end that a lock holds."""
        opened = {feature: allowed.copy() for feature, allowed in box.items()}
        for feature, allowed in opened.items():
            bins = allowed[: len(allowed) - self.sample.grid.has_missing[feature]]
            if not self.limits.lower_free[feature]:
                bins[: bins.argmax()] = True
            if not self.limits.upper_free[feature]:
                bins[len(bins) - bins[::-1].argmax() :] = True
        return {feature: allowed for feature, allowed in opened.items() if not allowed.all()}

    def _table(self, box: Box) -> tuple[Ints, Ints]:
        """For each column, counts of the rows that pass all the others; and the box's counts."""
        sample = self.sample
        failing = {feature: ~sample.passes(feature, allowed) for feature, allowed in box.items()}
        failures = np.zeros(len(sample.cells), dtype=np.int16)
        for fails in failing.values():
            failures += fails
        table = self._count(failures == 0).copy()
        inside = table[sample.span(0)].sum(axis=0)
        nearly_inside = failures == 1
        for feature, fails in failing.items():
            column, rows = sample.column_of[feature], np.flatnonzero(fails & nearly_inside)
            table[sample.span(column)] += sample.column_table(column, rows)
        return table, inside

    def _count(self, rows: Bools) -> Ints:
        """`Sample.table`, updated from the last call's where few rows have changed."""
        changed = rows ^ self._counted_rows
        if np.count_nonzero(changed) < np.count_nonzero(rows):
            self._counts += self.sample.table(np.flatnonzero(changed & rows))
            self._counts -= self.sample.table(np.flatnonzero(changed & ~rows))
        else:
            self._counts = self.sample.table(np.flatnonzero(rows))
        self._counted_rows = rows
        return self._counts

    def _slot_order(self, table: Ints, inside: Ints) -> Ints:
        """Bins stay in order. Levels go by what their rows earn, so the best sets are runs too."""
        sample = self.sample
        is_level = ~sample.is_ordered & ~sample.is_missing
        keys = np.where(sample.is_missing, np.inf, 0.0)
        # A box of all rows earns nothing anywhere; the tilt then sorts levels by their mean cell.
        earnings = self._earnings(inside) + np.linspace(0, 1e-6, sample.cell_count)
        counts = table[is_level]
        sizes = counts.sum(axis=1)
        means = np.einsum("sc,c->s", counts, earnings) / np.maximum(sizes, 1)
        keys[is_level] = np.where(sizes > 0, means, -np.inf)
        return np.lexsort((keys, sample.owners))

    def _runs(self, box: Box) -> tuple[Ints, Ints, Ints, Bools]:
        """Each column with one end moved, cut down to a single slot, or let in whole."""
        sample = self.sample
        begins, ends = sample.offsets[:-1].copy(), sample.ends.copy()
        for feature, allowed in box.items():
            used = sample.column_of[feature]
            bins = np.flatnonzero(allowed & sample.is_ordered[sample.span(used)])
            if len(bins):
                begins[used], ends[used] = begins[used] + bins[[0, -1]] + [0, 1]
        slots = np.flatnonzero(~sample.is_missing)
        owners, columns = sample.owners[slots], np.arange(len(sample.features))
        # One of many bins is worth a try only as a first condition.
        is_narrow = sample.is_ordered[slots] & (np.diff(sample.offsets)[owners] > FEW_BINS)
        lone = slots[~is_narrow] if box else slots
        column = np.concatenate([owners, owners, sample.owners[lone], columns])
        first = np.concatenate([begins[owners], slots, lone, sample.offsets[:-1]])
        stop = np.concatenate([slots + 1, ends[owners], lone + 1, sample.ends])
        plain = np.flatnonzero(first < stop)
        has_missing = sample.grid.has_missing[sample.features]
        kept = np.concatenate([plain, plain[has_missing[column[plain]]]])
        gappy = np.flatnonzero(has_missing)  # An empty run, or missing, is "is missing".
        column = np.concatenate([column[kept], gappy])
        first = np.concatenate([first[kept], sample.offsets[gappy]])
        stop = np.concatenate([stop[kept], sample.offsets[gappy]])
        return column, first, stop, np.arange(len(column)) >= len(plain)


class Sweeper(Climber):
    """Climbs the size-corrected KL."""

    def __init__(
        self, sample: Sample, objective: Objective, tariff: Tariff, limits: Limits
    ) -> None:
        super().__init__(sample, limits)
        self.objective, self.tariff = objective, tariff

    def _score_box(self, box: Box, counts: Ints, length: int) -> float:
        raw = self.objective.score(counts[None], self.tariff.of_box(box))
        return float(self.tariff.discounted(raw, length)[0])

    def _score_trials(self, box: Box, trials: Trials) -> Floats:
        sample, tariff = self.sample, self.tariff
        features = sample.features[trials.column]
        own_cost = tariff.of_runs(features, trials.low & trials.high, trials.or_missing)
        other_cost = np.full(len(sample.features), tariff.of_box(box))
        for feature, allowed in box.items():
            other_cost[sample.column_of[feature]] -= tariff.of_condition(feature, allowed)
        cost = own_cost * trials.is_used + other_cost[trials.column]
        return tariff.discounted(self.objective.score(trials.counts, cost), trials.length)

    def _earnings(self, counts: Ints) -> Floats:
        return self.objective.log_ratio(counts)
