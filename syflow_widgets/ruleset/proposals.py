"""The best few candidates for one place, found by climbing from its best single conditions."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from syflow_widgets.arrays import Bools, Ints
from syflow_widgets.rules import Condition, Rule
from syflow_widgets.ruleset.climber import BitClimber
from syflow_widgets.ruleset.estimate import Estimate
from syflow_widgets.ruleset.place import Place
from syflow_widgets.ruleset.terms import rank
from syflow_widgets.search.ranges import End, Range, read_slots
from syflow_widgets.stats.sample import Box, Sample, box_key
from syflow_widgets.stats.sweep import Moves

STARTS = 4
EXCEPTION_STARTS = 1
MOST_COLUMNS = 24
MOST_SPOTS = 400
ROUNDING_BITS = 1.0  # What a rounder bound may cost.


@dataclass(frozen=True, eq=False)
class Proposal:
    """A candidate, in slots.

    Attributes:
        promise: Its estimated rank.
    """

    place: Place
    box: Box
    name_bits: float
    promise: float

    @cached_property
    def rows(self) -> Ints:
        return self.place.rows[_all(self._read()[1], len(self.place.rows))]

    @cached_property
    def rule(self) -> Rule:
        """With each bound placed exactly, among all the place's rows."""
        place, (parts, passing) = self.place, self._read()
        estimate = place.estimate(len(place.rows))
        for index, part in enumerate(parts):
            if isinstance(part, Range):
                others = _all(passing[:index] + passing[index + 1 :], len(place.rows))
                for end in part.bounds:
                    self._settle(part, end, others, estimate)
                passing[index] = part.passes()
        conditions = (part.condition() if isinstance(part, Range) else part for part in parts)
        return place.inherited & Rule(conditions)

    def _read(self) -> tuple[list[Condition | Range], list[Bools]]:
        code = self.place.code
        rows = code.search_rows[self.place.rows]
        read = [read_slots(code.table, code.grid, *each, rows) for each in self.box.items()]
        return [part for part, _ in read], [passing for _, passing in read]

    def _settle(self, interval: Range, end: End, others: Bools, estimate: Estimate) -> None:
        """Move a bound to the roundest value among the nearby ones that do about best."""
        cells, width = self.place.cells, self.place.cell_count
        eligible, near = others & interval.passes(but=end), interval.near(end)
        rows = np.flatnonzero(eligible & near)
        rows = rows[np.argsort(interval.values[rows])]
        values = interval.values[rows]
        spots = np.flatnonzero(values[1:] != values[:-1]) + 1
        spots = spots[:: len(spots) // MOST_SPOTS + 1]
        if len(spots) == 0:
            return interval.tidy(end)
        keys = np.searchsorted(spots, np.arange(len(rows)), side="right") * width + cells[rows]
        below = np.bincount(keys, minlength=(len(spots) + 1) * width).reshape(-1, width).cumsum(0)
        beyond = np.bincount(cells[eligible & ~near & interval.passes()], minlength=width)
        counts = beyond + (below[-1] - below[:-1] if end == "lower" else below[:-1])

        bits, sizes = estimate.saving(counts)
        bits -= self.name_bits
        patience = self.place.terms.patience
        ranks = rank(bits, sizes, patience)
        if ranks.max() == -np.inf:
            return interval.tidy(end)
        is_worse = rank(bits + ROUNDING_BITS, sizes, patience) < ranks.max()
        stretches = np.cumsum(is_worse)
        good = spots[~is_worse & (stretches == stretches[ranks.argmax()])]
        low, high = values[good[0] - 1].item(), values[good[-1]].item()
        interval.bounds[end] = interval.feature.cut_between(low, high)
        return None


def propose(place: Place, check: Callable[[], None]) -> list[Proposal]:
    """Each climb seeks the largest saving first, and only then trades size for purity."""
    sample = place.sample()
    if sample is None:
        return []
    estimate, patience = place.estimate(len(sample.cells)), place.terms.patience
    greedy = BitClimber(place, sample, estimate, patience=0)
    check()
    singles = greedy.moves({})
    if len(sample.features) > MOST_COLUMNS:
        columns = np.argsort(-singles.best_by_column(), kind="stable")[:MOST_COLUMNS]
        sample = sample.with_columns(np.sort(columns))
        greedy = BitClimber(place, sample, estimate, patience=0)
        singles = greedy.moves({})

    starts = _starts(singles, EXCEPTION_STARTS if place.inherited.conditions else STARTS)
    for scout in _scouts(place, sample, estimate):
        starts += [scout.climb(box, check).box for box in _starts(scout.moves({}), 1)]
    boxes = [greedy.climb(box, check).box for box in starts]
    patient = BitClimber(place, sample, estimate, patience)
    if patience:
        boxes += [patient.climb(box, check).box for box in boxes]
    growth = (len(place.rows) / len(sample.cells)) ** (1 - patience)
    proposals = [
        Proposal(place, box, patient.name_bits(box), patient.score(box) * growth)
        for box in {box_key(box): box for box in boxes}.values()
    ]
    return [proposal for proposal in proposals if proposal.promise > -np.inf]


def _scouts(place: Place, sample: Sample, estimate: Estimate) -> Iterator[BitClimber]:
    """Climbers that reach good rules whose conditions, one at a time, look poor."""
    fresh = sample.with_rows(sample.fresh_rows)
    if len(fresh.cells) == 0:
        return
    if estimate.is_exception:
        # The best single conditions pick a parent's purest rows, and lead away from a hole in it.
        yield BitClimber(place, fresh, estimate.contrary(), patience=0)
    elif len(fresh.cells) < len(sample.cells):
        # A single condition reaches far into the other rules, so this one does not see their rows.
        yield BitClimber(place, fresh, estimate, patience=0)


def _starts(singles: Moves, most: int) -> list[Box]:
    """The best conditions, at most one from each end of a feature."""
    is_upper_end = singles.first > singles.sample.offsets[singles.column]
    order = np.argsort(-singles.scores, kind="stable")
    _, firsts = np.unique((2 * singles.column + is_upper_end)[order], return_index=True)
    best = order[np.sort(firsts)[:most]]
    return [singles.take(move).box for move in best if singles.scores[move] > -np.inf]


def _all(masks: list[Bools], size: int) -> Bools:
    inside: Bools = np.logical_and.reduce([np.ones(size, dtype=bool), *masks])
    return inside
