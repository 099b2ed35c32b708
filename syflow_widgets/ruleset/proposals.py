"""The best few candidates for one context, found by climbing from its best single conditions."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from syflow_widgets.arrays import Bools, Ints
from syflow_widgets.rules import Condition, Rule
from syflow_widgets.ruleset.constraints import rank
from syflow_widgets.ruleset.estimate import SavingEstimate
from syflow_widgets.ruleset.insertion import InsertionContext
from syflow_widgets.ruleset.local_search import CodeLengthSearch
from syflow_widgets.search.interactions import PAIRS, interacting_corners
from syflow_widgets.search.local_search import Moves
from syflow_widgets.search.ranges import End, Range, read_bins
from syflow_widgets.search.sample import Box, Sample, box_key

STARTS = 4
EXCEPTION_STARTS = 1
MOST_COLUMNS = 24
ROUNDING_BITS = 1.0  # What a rounder bound may cost.


@dataclass(frozen=True, eq=False)
class Proposal:
    """A candidate, in bins.

    Attributes:
        estimated_rank: Its estimated rank.
    """

    context: InsertionContext
    box: Box
    name_bits: float
    estimated_rank: float

    @cached_property
    def rows(self) -> Ints:
        return self.context.rows[_all(self._read()[1], len(self.context.rows))]

    @cached_property
    def rule(self) -> Rule:
        """With each bound placed exactly, among all the place's rows."""
        context, (parts, passing) = self.context, self._read()
        estimate = context.estimate(len(context.rows))
        for index, part in enumerate(parts):
            if isinstance(part, Range):
                others = _all(passing[:index] + passing[index + 1 :], len(context.rows))
                for end in part.bounds:
                    self._settle(part, end, others, estimate)
                passing[index] = part.passes()
        conditions = (part.condition() if isinstance(part, Range) else part for part in parts)
        return context.inherited & Rule(conditions)

    def _read(self) -> tuple[list[Condition | Range], list[Bools]]:
        code = self.context.code
        rows = code.search_rows[self.context.rows]
        read = [read_bins(code.table, code.discretizer, *each, rows) for each in self.box.items()]
        return [part for part, _ in read], [passing for _, passing in read]

    def _settle(self, interval: Range, end: End, others: Bools, estimate: SavingEstimate) -> None:
        """Move a bound to the roundest value among the nearby ones that do about best."""
        places = interval.places(end, others, self.context.statistics)
        if places is None:
            return interval.tidy(end)
        bits, sizes = estimate.saving(places.sums)
        bits -= self.name_bits
        size_exponent = self.context.constraints.size_exponent
        ranks = rank(bits, sizes, size_exponent)
        if ranks.max() == -np.inf:
            return interval.tidy(end)
        is_worse = rank(bits + ROUNDING_BITS, sizes, size_exponent) < ranks.max()
        stretches = np.cumsum(is_worse)
        good = np.flatnonzero(~is_worse & (stretches == stretches[ranks.argmax()]))
        interval.bounds[end] = places.cut_among(good[0], good[-1])
        return None


def propose(context: InsertionContext, check: Callable[[], None]) -> list[Proposal]:
    """Each climb seeks the largest saving first, and only then trades size for purity."""
    sample = context.sample()
    if sample is None:
        return []
    estimate, size_exponent = context.estimate(len(sample)), context.constraints.size_exponent
    greedy = CodeLengthSearch(context, sample, estimate, size_exponent=0)
    check()
    singles = greedy.moves({})
    corners = interacting_corners(sample, estimate.contrasts()) if context.limits.room > 1 else []
    corners = sorted(corners, key=greedy.score, reverse=True)[:PAIRS]
    if len(sample.features) > MOST_COLUMNS:
        columns = np.argsort(-singles.best_by_column(), kind="stable")[:MOST_COLUMNS]
        paired = [sample.column_of[feature] for box in corners for feature in box]
        sample = sample.with_columns(np.unique([*columns, *paired]))
        greedy = CodeLengthSearch(context, sample, estimate, size_exponent=0)
        singles = greedy.moves({})

    starts = (
        _starts(singles, EXCEPTION_STARTS if context.inherited.conditions else STARTS) + corners
    )
    for search in _auxiliary_searches(context, sample, estimate):
        starts += [search.climb(box, check)[-1].box for box in _starts(search.moves({}), 1)]
    boxes = [greedy.climb(box, check)[-1].box for box in starts]
    size_corrected = CodeLengthSearch(context, sample, estimate, size_exponent)
    if size_exponent:
        boxes += [size_corrected.climb(box, check)[-1].box for box in boxes]
    growth = (len(context.rows) / len(sample)) ** (1 - size_exponent)
    proposals = [
        Proposal(context, box, size_corrected.name_bits(box), size_corrected.score(box) * growth)
        for box in {box_key(box): box for box in boxes}.values()
    ]
    return [proposal for proposal in proposals if proposal.estimated_rank > -np.inf]


def _auxiliary_searches(
    context: InsertionContext, sample: Sample, estimate: SavingEstimate
) -> Iterator[CodeLengthSearch]:
    """Local searches that reach good rules whose conditions, one at a time, look poor."""
    fresh = sample.with_rows(np.flatnonzero(sample.statistics.groups < len(estimate.base)))
    if len(fresh) == 0:
        return
    if estimate.is_exception:
        # The best single conditions pick a parent's purest rows, and lead away from a hole in it.
        yield CodeLengthSearch(context, fresh, estimate.contrary(), size_exponent=0)
    elif len(fresh) < len(sample):
        # A single condition reaches far into the other rules, so this one does not see their rows.
        yield CodeLengthSearch(context, fresh, estimate, size_exponent=0)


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
