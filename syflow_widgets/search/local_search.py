"""Exact sweeps: every way to change one condition of a box, scored from prefix sums."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import NamedTuple, TypeAlias

import numpy as np

from syflow_widgets import tuning
from syflow_widgets.arrays import Bools, Floats, Ints, Numbers
from syflow_widgets.search import wrapping
from syflow_widgets.search.objective import Objective
from syflow_widgets.search.options import DEFAULT_MAX_LEVELS
from syflow_widgets.search.penalty import ComplexityPenalty
from syflow_widgets.search.sample import (
    Box,
    Sample,
    box_key,
    is_wrapped,
    lists_in,
    outsides_in,
    run_of,
)
from syflow_widgets.stats.overlap import jaccard
from syflow_widgets.table.discretizer import Discretizer

FEW_BINS = 24  # Only saves time.
# A quick sweep tries a new column at every so many cuts, and at all cuts if it is among the best.
COARSE_STEP, PROMISING_COLUMNS = 4, 3


@dataclass(frozen=True, eq=False)
class Limits:
    """What a box may look like.

    Attributes:
        lower_free, upper_free: By position in the table, whether that bound may be set.
        uncounted: By position, the features that are in the rule already, held by a lock.
        room: How many other features the box may use.
        most_levels: By position, how many levels a condition may name.
    """

    lower_free: Bools
    upper_free: Bools
    uncounted: Bools
    room: int
    most_levels: Floats

    def length(self, box: Box) -> int:
        return sum(not self.uncounted[feature] for feature in box)


def most_levels(discretizer: Discretizer, max_levels: int | None) -> Floats:
    """Return how many levels each feature may name. By default an ordered run has no limit."""
    by_default = np.where(discretizer.is_ordered, np.inf, DEFAULT_MAX_LEVELS)
    return by_default if max_levels is None else np.full(len(by_default), float(max_levels))


class Scored(NamedTuple):
    score: float
    box: Box


class Trials(NamedTuple):
    """What it takes to score a box with each candidate condition in the place of its column's own.

    Attributes:
        sums: [trials, sums] of the changed box.
        length: Its conditions, as `Limits` counts them.
        width: How many bins the condition lets in, that of missing values aside.
        named: How many levels it names.
        low, high: Whether it shuts out bins before those, and after them.
        is_used: Whether it shuts out any.
        outsides: The changed box's conditions that `outsides_in` counts.
        is_optional: Whether it need be scored only if its column's other trials score well.
    """

    sums: Numbers
    length: Ints
    column: Ints
    width: Ints
    named: Ints
    low: Bools
    high: Bools
    or_missing: Bools
    is_used: Bools
    outsides: Ints
    is_optional: Bools


@dataclass(frozen=True, eq=False)
class Moves:
    """Candidate conditions. Each lets in a run of one column's bins, in `order`.

    Attributes:
        first, stop: The run's ends on the shared axis. One that wraps starts after its stop.
        or_missing: Whether the column's missing values are let in too.
        sums, scores: Those of the box with this condition in the place of the column's own.
    """

    sample: Sample
    box: Box
    order: Ints
    column: Ints
    first: Ints
    stop: Ints
    or_missing: Bools
    sums: Numbers
    scores: Floats

    def take(self, move: int) -> Scored:
        column = self.column[move]
        allowed = np.zeros(len(self.order), dtype=bool)
        first, stop = self.first[move], self.stop[move]
        if first > stop:
            allowed[self.sample.offsets[column] : self.sample.ends[column]] = True
        allowed[self.order[min(first, stop) : max(first, stop)]] = first < stop
        allowed[self.sample.offsets[column + 1] - 1] |= self.or_missing[move]
        box = {**self.box, int(self.sample.features[column]): allowed[self.sample.span(column)]}
        return Scored(float(self.scores[move]), {f: s for f, s in box.items() if not s.all()})

    def best_by_column(self) -> Floats:
        return _best_by_column(self.column, self.scores, len(self.sample.features))


def _best_by_column(columns: Ints, scores: Floats, count: int) -> Floats:
    best = np.full(count, -np.inf)
    np.maximum.at(best, columns, scores)
    return best


class LocalSearch(ABC):
    """Improves boxes on one sample, a condition at a time. A subclass says what is better."""

    def __init__(self, sample: Sample, limits: Limits) -> None:
        self.sample, self.limits = sample, limits
        self.may_wrap = sample.discretizer.may_wrap & limits.lower_free & limits.upper_free
        self.may_wrap &= ~limits.uncounted  # It could not be joined to the range that is there.
        self._paths: dict[object, list[Scored]] = {}
        self._known_sums: dict[object, Numbers] = {}
        self._summed_rows = np.zeros(len(sample), dtype=bool)
        self._sums: Numbers = np.empty(0)

    def score(self, box: Box) -> float:
        length = self.limits.length(box)
        if length > self.limits.room or self._overlong_lists(box):
            return -np.inf
        return self._score_box(box, self.sums(box), length)

    def sums(self, box: Box) -> Numbers:
        if (key := box_key(box)) not in self._known_sums:
            self._known_sums[key] = self.sample.statistics.total(self.sample.inside(box))
        return self._known_sums[key]

    def climb(self, box: Box, check: Callable[[], None]) -> list[Scored]:
        """The path from a box to a local optimum, by the best move until none helps.

        Climbs that meet share the rest of their way.
        """
        box = self.with_short_lists(self._within_limits(box))
        here, path = Scored(self.score(box), box), []
        while (key := box_key(here.box)) not in self._paths:
            check()
            moves = self.moves(here.box, is_quick=True)
            best = moves.take(int(moves.scores.argmax()))
            if not self.improves(here, best):
                self._paths[key] = [here]
            else:
                path.append(here)
                here = self._further(here, best, moves)
        path += self._paths[key]
        self._paths |= {box_key(each.box): path[index:] for index, each in enumerate(path)}
        return path

    def with_short_lists(self, box: Box) -> Box:
        """The box, with the best condition that is allowed for each that names too many levels."""
        for feature in self._overlong_lists(box):
            moves = self.moves(box)
            own = np.flatnonzero(moves.column == self.sample.column_of[feature])
            best = moves.take(own[moves.scores[own].argmax()])
            box = best.box if best.score > -np.inf else {j: box[j] for j in box if j != feature}
        return box

    def moves(self, box: Box, table: Numbers | None = None, is_quick: bool = False) -> Moves:
        """Score every change of one condition. `table` is the box's `_table`, if it is known.

        A quick sweep may give −∞ to moves that are unlikely to be the best, such as the finer cuts
        of a column whose coarse ones score badly.
        """
        sample = self.sample
        table = self._table(box) if table is None else table
        order = self._bin_order(box, table)
        column, first, stop, or_missing = self._runs(box)
        # Counts take half the memory so. A prefix that overflows still gives right differences.
        kind = np.int32 if table.dtype.kind == "i" else table.dtype
        prefix = np.zeros((len(table) + 1, table.shape[1]), dtype=kind)
        np.cumsum(table[order], axis=0, dtype=kind, out=prefix[1:])
        sums = prefix.take(stop, axis=0)
        sums -= prefix.take(first, axis=0)
        width = stop - first
        below = np.concatenate([[0], sample.level_counts[order].cumsum()])
        levels_in, levels = below[stop] - below[first], np.diff(below[sample.offsets])[column]
        if len(wrapped := np.flatnonzero(width < 0)):
            start, end = sample.offsets[column[wrapped]], sample.ends[column[wrapped]]
            lows, highs = (
                prefix[stop[wrapped]] - prefix[start],
                prefix[end] - prefix[first[wrapped]],
            )
            middles = -sums[wrapped]
            is_likely = self._may_be_alike(lows, highs, middles)
            sums[wrapped] = (lows + highs) * is_likely[:, None]  # No search fits an empty box.
            width[wrapped] += end - start
            levels_in[wrapped] += levels[wrapped]
        sums[or_missing] += table[sample.ends[column[or_missing]]]

        features = sample.features[column]
        low, high = first > sample.offsets[column], stop < sample.ends[column]
        is_used = low | high | (sample.discretizer.has_missing[features] & ~or_missing)
        other_length = np.full(len(sample.features), self.limits.length(box))
        for feature in box:
            other_length[sample.column_of[feature]] -= not self.limits.uncounted[feature]
        length = other_length[column] + (is_used & ~self.limits.uncounted[features])

        named = np.minimum(levels_in, levels - levels_in)
        outsides = ((first > stop) & ~sample.discretizer.is_cyclic[features]).astype(int)
        for feature, allowed in box.items():
            outsides[features != feature] += outsides_in({feature: allowed}, sample.discretizer)

        is_coarse = sample.discretizer.is_ordered[sample.features] & is_quick
        is_coarse &= np.diff(sample.offsets) > FEW_BINS
        is_coarse[[sample.column_of[feature] for feature in box]] = False
        is_optional = is_coarse[column] & (width > COARSE_STEP) & (width % COARSE_STEP > 0)
        facts = column, width, named, low, high, or_missing, is_used, outsides, is_optional
        trials = Trials(sums, length, *facts)
        scores = self._score_trials(box, trials)
        scores[named > self.limits.most_levels[features]] = -np.inf
        barred = (low & ~self.limits.lower_free[features]) | (length > self.limits.room)
        scores[barred | (high & ~self.limits.upper_free[features])] = -np.inf
        if len(wrapped):
            own, scores[wrapped] = scores[wrapped], -np.inf
            best = _best_by_column(column, scores, len(sample.features))[column[wrapped]]
            if len(kept := np.flatnonzero(is_likely & (own > (best if is_quick else -np.inf)))):
                ends = lows[kept], highs[kept], middles[kept]
                kept = kept[self._are_alike(self._inside(box, table), *ends)]
                scores[wrapped[kept]] = own[kept]
        return Moves(sample, box, order, column, first, stop, or_missing, sums, scores)

    @abstractmethod
    def _score_box(self, box: Box, sums: Numbers, length: int) -> float: ...

    @abstractmethod
    def _score_trials(self, box: Box, trials: Trials) -> Floats: ...

    @abstractmethod
    def _level_gains(self, inside: Numbers, levels: Numbers) -> Floats:
        """Return what each of the `levels` [levels, sums] would add to a box with sums `inside`."""

    def _may_be_alike(self, lows: Numbers, highs: Numbers, middles: Numbers) -> Bools:
        """Rule out, with no fit, ranges that wrap and whose ends would fail `_are_alike`."""
        return np.ones(len(lows), dtype=bool)

    def _are_alike(self, inside: Numbers, lows: Numbers, highs: Numbers, middles: Numbers) -> Bools:
        """Whether each end of ranges that wrap would add to the box whose sums are `inside`.

        The ends of a steady trend differ from the middle too, but they are no one subgroup.
        """
        gains = self._level_gains(inside, np.vstack([lows, highs]))
        return np.asarray((gains > 0).reshape(2, -1).all(axis=0))

    def _inside(self, box: Box, table: Numbers) -> Numbers:
        """Return the sums of a box, from its `_table`."""
        first = int(self.sample.features[0])
        return np.asarray(table[self.sample.span(0)][box.get(first, slice(None))].sum(axis=0))

    def improves(self, here: Scored, there: Scored) -> bool:
        return there.score > here.score and not math.isclose(there.score, here.score)

    def _further(self, here: Scored, best: Scored, moves: Moves) -> Scored:
        """Return the `best` of the moves from `here`, or a better box that saves further sweeps."""
        return best

    def _overlong_lists(self, box: Box) -> list[int]:
        named_levels, most = self.sample.discretizer.named_levels, self.limits.most_levels
        return [j for j, allowed in box.items() if named_levels(j, allowed) > most[j]]

    def _within_limits(self, box: Box) -> Box:
        """The box, open at each end that a lock holds."""
        opened = {feature: allowed.copy() for feature, allowed in box.items()}
        for feature, allowed in opened.items():
            bins = allowed[: len(allowed) - self.sample.discretizer.has_missing[feature]]
            if is_wrapped(self.sample.discretizer, feature, allowed) and not self.may_wrap[feature]:
                bins[:] = True
            if not self.limits.lower_free[feature]:
                bins[: bins.argmax()] = True
            if not self.limits.upper_free[feature]:
                bins[len(bins) - bins[::-1].argmax() :] = True
        return {feature: allowed for feature, allowed in opened.items() if not allowed.all()}

    def _table(self, box: Box) -> Numbers:
        """Return each column's sums by bin, over the rows that pass all the other columns."""
        sample = self.sample
        failing = {feature: ~sample.passes(feature, allowed) for feature, allowed in box.items()}
        failures = np.zeros(len(sample), dtype=np.int16)
        for fails in failing.values():
            failures += fails
        table = self._updated_table(failures == 0).copy()
        nearly_inside = failures == 1
        for feature, fails in failing.items():
            column, rows = sample.column_of[feature], np.flatnonzero(fails & nearly_inside)
            table[sample.span(column)] += sample.column_table(column, rows)
        return table

    def _updated_table(self, rows: Bools) -> Numbers:
        """Return `Sample.table`, by updating the last call's where few rows have changed."""
        changed = rows ^ self._summed_rows
        if np.count_nonzero(changed) < np.count_nonzero(rows):
            self._sums += self.sample.table(np.flatnonzero(changed & rows))
            self._sums -= self.sample.table(np.flatnonzero(changed & ~rows))
        else:
            self._sums = self.sample.table(np.flatnonzero(rows))
        self._summed_rows = rows
        return self._sums

    def _bin_order(self, box: Box, table: Numbers) -> Ints:
        """Order bins by value, and levels by their gain, so that the best sets are runs too."""
        sample = self.sample
        is_level = ~sample.is_ordered & ~sample.is_missing
        keys = np.where(sample.is_missing, np.inf, 0.0)
        if is_level.any():
            keys[is_level] = self._level_gains(self._inside(box, table), table[is_level])
        return np.lexsort((keys, sample.owners))

    def _runs(self, box: Box) -> tuple[Ints, Ints, Ints, Bools]:
        """List the candidates: each column with one end moved, cut to one bin, or let in whole.

        In a column that the box uses, an end may move past the other, so that the run wraps.
        """
        sample = self.sample
        begins, ends = sample.offsets[:-1].copy(), sample.ends.copy()
        may_wrap = np.zeros(len(ends), dtype=bool)
        for feature, allowed in box.items():
            used, values = sample.column_of[feature], sample.discretizer.values_of(feature, allowed)
            if sample.discretizer.is_ordered[feature] and values.any():
                begins[used], ends[used] = begins[used] + np.array(run_of(values))
                may_wrap[used] = self.may_wrap[feature]
        bins = np.flatnonzero(~sample.is_missing)
        owners, columns = sample.owners[bins], np.arange(len(sample.features))
        # One of many bins is worth a try only as a first condition.
        is_narrow = sample.is_ordered[bins] & (np.diff(sample.offsets)[owners] > FEW_BINS)
        lone = bins[~is_narrow] if box else bins
        column = np.concatenate([owners, owners, sample.owners[lone], columns])
        first = np.concatenate([begins[owners], bins, lone, sample.offsets[:-1]])
        stop = np.concatenate([bins + 1, ends[owners], lone + 1, sample.ends])
        plain = np.flatnonzero((first < stop) | ((first > stop) & may_wrap[column]))
        has_missing = sample.discretizer.has_missing[sample.features]
        kept = np.concatenate([plain, plain[has_missing[column[plain]]]])
        incomplete = np.flatnonzero(has_missing)  # An empty run, or missing, is "is missing".
        column = np.concatenate([column[kept], incomplete])
        first = np.concatenate([first[kept], sample.offsets[incomplete]])
        stop = np.concatenate([stop[kept], sample.offsets[incomplete]])
        return column, first, stop, np.arange(len(column)) >= len(plain)


BATCH_SUMS = 60_000  # Keeps the fits in the cache.
DEVICE_SUMS = 1_000_000  # Fewer are fitted on the host in the time that their upload would take.


# From sums, costs and lengths, the net scores and the evidence.
Scorer: TypeAlias = Callable[[Objective, Numbers, Numbers, Numbers], list[Floats]]


class QualitySearch(LocalSearch):
    by_evidence = False

    def __init__(
        self,
        sample: Sample,
        objective: Objective,
        penalty: ComplexityPenalty,
        limits: Limits,
        on_device: Scorer | None = None,
    ) -> None:
        super().__init__(sample, limits)
        self.objective, self.penalty, self._on_device = objective, penalty, on_device

    def _score_sums(self, sums: Numbers, cost: Floats | float, length: Numbers | float) -> Floats:
        scores = self.objective.score(sums, cost, length)
        return np.asarray(scores.evidence if self.by_evidence else scores.net)

    def charged_length(self, box: Box) -> float:
        lists = lists_in(box, self.sample.discretizer)
        outsides = tuning.OUTSIDE_LENGTH * outsides_in(box, self.sample.discretizer)
        return self.limits.length(box) + outsides + self.objective.model.list_length * lists

    def _charged_lengths(self, box: Box, trials: Trials) -> Numbers:
        length = trials.length + tuning.OUTSIDE_LENGTH * trials.outsides
        if not (extra := self.objective.model.list_length):
            return length
        discretizer, features = self.sample.discretizer, self.sample.features[trials.column]
        lists = np.full(len(features), lists_in(box, discretizer))
        for feature, allowed in box.items():
            lists[features == feature] -= lists_in({feature: allowed}, discretizer)
        is_list = ~discretizer.is_ordered[features] & (trials.width + trials.or_missing > 1)
        return np.asarray(length + extra * (lists + (is_list & trials.is_used)))

    def scores(self, boxes: Sequence[Box]) -> Floats:
        """Return the `score` of each box, from one fit."""
        costs, lengths = (
            np.array([*map(f, boxes)]) for f in (self.penalty.of_box, self.limits.length)
        )
        scores = self._score_sums(
            np.stack([*map(self.sums, boxes)]), costs, np.array([*map(self.charged_length, boxes)])
        )
        is_barred = (lengths > self.limits.room) | [bool(self._overlong_lists(x)) for x in boxes]
        return np.where(is_barred, -np.inf, scores)

    def evidence(self, boxes: Sequence[Box]) -> Floats:
        """Return the nats by which each box differs from the other rows, less its cost."""
        sums, costs = (np.array([*map(f, boxes)]) for f in (self.sums, self.penalty.of_box))
        return np.asarray(self.objective.score(sums, costs).evidence)

    def shorter(self, box: Box) -> Box | None:
        """Return the box with one condition in the place of two, if it is as good within noise.

        They must pick much the same rows. The few others then give a paired test of their scores.
        """
        inside, objective, rivals = self.sample.inside(box), self.objective, []
        alike, size = type(self)(self.sample, objective, self.penalty, self.limits), inside.sum()
        alike.objective = replace(
            objective,
            smallest=max(objective.smallest, size * tuning.REWORDING),
            largest=min(objective.largest, size / tuning.REWORDING),
        )
        for pair in combinations(box, 2) if len(box) <= tuning.MOST_REWORDED else ():
            rest = {j: allowed for j, allowed in box.items() if j not in pair}
            moves = alike.moves(rest, is_quick=True)
            rivals.append(moves.take(int(moves.scores.argmax())))
        sums, cost = self.sums(box), self.penalty.of_box(box)
        own = objective.score(sums[None], cost, self.charged_length(box))
        for score, rival in sorted(rivals, key=lambda each: -each.score):
            rows = self.sample.inside(rival)
            if score <= 0 or jaccard(inside, rows) < tuning.REWORDING:
                continue
            gains = self.sample.statistics.take(np.flatnonzero(inside ^ rows)).dot(own.gradient().T)
            nats = objective.in_nats(np.append(own.net, score), float(objective.size(sums)))
            noise = 2 * max(cost - self.penalty.of_box(rival), 0) * np.square(gains).sum()
            if nats[0] - nats[1] <= math.sqrt(noise):
                return rival
        return None

    def _score_box(self, box: Box, sums: Numbers, length: int) -> float:
        return float(
            self._score_sums(sums[None], self.penalty.of_box(box), self.charged_length(box))[0]
        )

    def _score_trials(self, box: Box, trials: Trials) -> Floats:
        sample = self.sample
        features = sample.features[trials.column]
        bounds = np.where(trials.width > 0, trials.low.astype(int) + trials.high, 1)
        levels = (sample.ends - sample.offsets[:-1])[trials.column] - trials.width
        exclusions = np.where(sample.discretizer.is_ordered[features], bounds, levels)
        present = np.zeros(len(sample.features))
        present[[sample.column_of[feature] for feature in box]] = self.penalty.of_each(box)
        cost = self.penalty.of_conditions(features, exclusions, trials.or_missing)
        cost += present.sum() - present[trials.column]

        scores, length = np.full(len(cost), -np.inf), self._charged_lengths(box, trials)
        rows = self.objective.rows(trials.sums)
        is_allowed = (rows >= self.objective.smallest) & (rows <= self.objective.largest)

        def score(chosen: Ints) -> None:
            values = len(chosen) * trials.sums.shape[1]
            if self._on_device and values >= DEVICE_SUMS:
                own = trials.sums[chosen], cost[chosen], length[chosen]
                scores[chosen] = self._on_device(self.objective, *own)[self.by_evidence]
                return
            for batch in np.array_split(chosen, values // BATCH_SUMS + 1):
                scores[batch] = self._score_sums(trials.sums[batch], cost[batch], length[batch])

        is_later = is_allowed & trials.is_optional
        is_later &= np.count_nonzero(is_later) * trials.sums.shape[1] > BATCH_SUMS / 4
        score(np.flatnonzero(is_allowed & ~is_later))
        if is_later.any():
            best = _best_by_column(trials.column, scores, len(sample.features))
            new = np.unique(trials.column[is_later])
            promising = new[np.argsort(-best[new], kind="stable")[:PROMISING_COLUMNS]]
            score(np.flatnonzero(is_later & np.isin(trials.column, promising)))
        return scores

    def _further(self, here: Scored, best: Scored, moves: Moves) -> Scored:
        """If a move only shifts a bound, also make the best move of each other range."""
        sample, box = self.sample, dict(best.box)
        if here.score <= 0 or box.keys() != here.box.keys():
            return best
        for feature in here.box:
            own = np.flatnonzero(moves.column == sample.column_of[feature])
            if box[feature] is here.box[feature] and sample.discretizer.is_ordered[feature]:
                other = moves.take(own[moves.scores[own].argmax()])
                if feature in other.box and self._gains_enough(here, other):
                    box[feature] = other.box[feature]
        is_same = box_key(box) == box_key(best.box)
        if is_same or self.penalty.of_box(box) > self.penalty.of_box(best.box):
            return best
        return max(best, Scored(self.score(box), box), key=lambda each: each.score)

    def improves(self, here: Scored, there: Scored) -> bool:
        """Whether a move is worth it. One that does not simplify must gain more than a row can."""
        if not super().improves(here, there):
            return False
        if here.score <= 0 or self.penalty.of_box(there.box) < self.penalty.of_box(here.box) - 1e-9:
            return True
        return self.is_warranted(here.box, there.box) and self._gains_enough(here, there)

    def is_warranted(self, box: Box, moved: Box) -> bool:
        """Whether a move that makes a box cost more shuts out rows that differ from those kept."""
        extra, sample = self.penalty.of_box(moved) - self.penalty.of_box(box), self.sample
        changed = (j for j, allowed in moved.items() if allowed is not box.get(j))
        # The ends of a range that wraps have been tested already.
        if extra <= 1e-9 or any(is_wrapped(sample.discretizer, j, moved[j]) for j in changed):
            return True
        narrow = sample.statistics.total(sample.inside(box) & sample.inside(moved))
        return bool(self.objective.separates(narrow[None], self.sums(box)[None], extra)[0])

    def _gains_enough(self, here: Scored, there: Scored) -> bool:
        size = float(self.objective.size(self.sums(here.box)))
        before, after = self.objective.in_nats(np.array([here.score, there.score]), size)
        return bool(after > before + tuning.LEAST_GAIN * (1 - self.objective.caution))

    @cached_property
    def projection(self) -> Floats:
        return wrapping.projection(self.objective)

    def _may_be_alike(self, lows: Numbers, highs: Numbers, middles: Numbers) -> Bools:
        parts = np.array([lows, highs, middles]) @ self.projection
        return np.asarray(wrapping.weaker_end(*parts) >= wrapping.LEAST_Z)

    def _are_alike(self, inside: Numbers, lows: Numbers, highs: Numbers, middles: Numbers) -> Bools:
        """The smaller end must also differ from the middle by more than chance would have it."""
        are_alike = super()._are_alike(inside, lows, highs, middles)
        if len(kept := np.flatnonzero(are_alike)):
            rows = self.objective.rows
            ends = np.where((rows(lows) < rows(highs))[kept, None], lows[kept], highs[kept])
            effect = self.penalty.design_effects[self.sample.features].max()
            nats = effect * tuning.SECOND_END_NATS + self.objective.allowance
            are_alike[kept] = self.objective.separates(ends, ends + middles[kept], nats)
        return are_alike

    def _level_gains(self, inside: Numbers, levels: Numbers) -> Floats:
        """Return each level's total gain, not its mean, since a rare level cannot earn its name."""
        gains = self.objective.score(inside[None]).gradient()[0]
        # A box of all rows gains nothing anywhere; levels then go by the plainest contrast.
        contrast = np.resize(self.objective.model.contrasts()[:, 0], len(gains))
        return np.asarray(np.einsum("lk,k->l", levels, gains + 1e-6 * contrast))


class EvidenceSearch(QualitySearch):
    """Scores a rule by how surely it differs from the other rows, whatever γ is."""

    by_evidence = True
