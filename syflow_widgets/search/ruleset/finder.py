"""Finds the best rule to add to a set: local searches propose, and exact code lengths decide."""

import heapq
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from syflow_widgets.arrays import Bools, Floats, Ints, Numbers
from syflow_widgets.rules import Condition, Rule
from syflow_widgets.search.local_search import LocalSearch, Moves, Trials
from syflow_widgets.search.ranges import End, Range, read_bins
from syflow_widgets.search.ruleset.code import OUTSIDE_BITS, Code, RuleSet
from syflow_widgets.search.ruleset.insertion import (
    Constraints,
    InsertionContext,
    SavingEstimate,
    rank,
)
from syflow_widgets.search.sample import (
    PAIRS,
    Box,
    Sample,
    box_key,
    interacting_corners,
    outsides_in,
)
from syflow_widgets.stats.coding import entropy_bits


class CodeLengthSearch(LocalSearch):
    """A local search for the candidate that saves most bits in one context, net of its own cost."""

    def __init__(
        self,
        context: InsertionContext,
        sample: Sample,
        estimate: SavingEstimate,
        size_exponent: float,
    ) -> None:
        super().__init__(sample, context.limits)
        self.estimate, self.size_exponent = estimate, size_exponent
        self._rule_code, self._inherited = context.code.rule_code, context.inherited_bits
        self._inherited_length = len(context.inherited.conditions)

    def name_bits(self, box: Box) -> float:
        length = self._inherited_length + self.limits.length(box)
        conditions = self._inherited.sum() + self._added_bits_of(box).sum()
        conditions += OUTSIDE_BITS * outsides_in(box, self.sample.discretizer)
        return float(conditions + self._rule_code.of_features(length))

    def _score_box(self, box: Box, sums: Numbers, length: int) -> float:
        bits, size = self.estimate.saving(sums[None])
        return float(rank(bits - self.name_bits(box), size, self.size_exponent)[0])

    def _score_trials(self, box: Box, trials: Trials) -> Floats:
        features = self.sample.features[trials.column]
        bounds = (trials.low.astype(int) + trials.high) * (trials.width > 0)
        picks = np.where(self.sample.discretizer.is_ordered[features], bounds, trials.named)
        added = self._added_bits_of(box)
        name_bits = self._inherited.sum() + added.sum() - added[features]
        name_bits += trials.is_used * self._added_bits(features, picks)
        name_bits += OUTSIDE_BITS * trials.outsides
        name_bits += self._rule_code.of_features(self._inherited_length + trials.length)
        bits, size = self.estimate.saving(trials.sums)
        return rank(bits - name_bits, size, self.size_exponent)

    def _level_gains(self, inside: Numbers, levels: Numbers) -> Floats:
        # A box of all rows has no gain anywhere. The tiny slope then sorts levels by their mean
        # class.
        gains = self.estimate.row_gains(inside) + np.linspace(0, 1e-6, len(inside))
        sizes = levels.sum(axis=1)
        means = np.einsum("lg,g->l", levels, gains) / np.maximum(sizes, 1)
        return np.where(sizes > 0, means, -np.inf)

    def _added_bits_of(self, box: Box) -> Floats:
        """Return, for each feature, the bits that the box adds to the inherited conditions."""
        features = np.array(list(box), dtype=np.intp)
        picks = np.array([self._rule_code.picks_of_bins(*each) for each in box.items()], np.intp)
        added = np.zeros(len(self._inherited))
        added[features] = self._added_bits(features, picks)
        return added

    def _added_bits(self, features: Ints, picks: Ints) -> Floats:
        """Return the bits that new conditions add.

        A condition on an inherited feature merges with the inherited one, at worst into two bounds.
        """
        merges = self.limits.uncounted[features] & self.sample.discretizer.is_ordered[features]
        merged = self._rule_code.of_conditions(features, np.where(merges, 2, picks))
        return np.maximum(merged - self._inherited[features], 0)


STARTS = 4
EXCEPTION_STARTS = 1
MOST_COLUMNS = 24
ROUNDING_BITS = 1.0  # The most bits that rounding a bound may cost.


@dataclass(frozen=True, eq=False)
class Proposal:
    """A candidate rule as a box of bins, with its rank estimated on a sample."""

    context: InsertionContext
    box: Box
    name_bits: float
    estimated_rank: float

    @cached_property
    def rows(self) -> Ints:
        return self.context.rows[_all(self._read()[1], len(self.context.rows))]

    @cached_property
    def rule(self) -> Rule:
        """The proposal as a rule, with each bound placed exactly on all the context's rows."""
        context, (parts, passing) = self.context, self._read()
        estimate = context.estimate(len(context.rows))
        for index, part in enumerate(parts):
            if isinstance(part, Range):
                others = _all(passing[:index] + passing[index + 1 :], len(context.rows))
                for end in part.bounds:
                    self._place_bound(part, end, others, estimate)
                passing[index] = part.passes()
        conditions = (part.condition() if isinstance(part, Range) else part for part in parts)
        return context.inherited & Rule(conditions)

    def _read(self) -> tuple[list[Condition | Range], list[Bools]]:
        code = self.context.code
        rows = code.search_rows[self.context.rows]
        read = [read_bins(code.table, code.discretizer, *each, rows) for each in self.box.items()]
        return [part for part, _ in read], [passing for _, passing in read]

    def _place_bound(
        self, interval: Range, end: End, others: Bools, estimate: SavingEstimate
    ) -> None:
        """Move a bound to the roundest nearby value that is within `ROUNDING_BITS` of the best."""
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
    """Return candidate rules for one context, found by hill climbing from several starts.

    Each climb first seeks the largest saving, and only then trades size for purity.
    """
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
    """Yield local searches that reach good rules whose single conditions look poor."""
    fresh = sample.with_rows(np.flatnonzero(sample.statistics.groups < len(estimate.base)))
    if len(fresh) == 0:
        return
    if estimate.is_exception:
        # The best single conditions pick a parent's purest rows, which leads away from exceptions.
        yield CodeLengthSearch(context, fresh, estimate.contrary(), size_exponent=0)
    elif len(fresh) < len(sample):
        # A single condition overlaps other rules widely, so this search ignores their rows.
        yield CodeLengthSearch(context, fresh, estimate, size_exponent=0)


def _starts(singles: Moves, most: int) -> list[Box]:
    """Return the best single conditions as boxes, at most one from each end of a feature."""
    is_upper_end = singles.first > singles.sample.offsets[singles.column]
    order = np.argsort(-singles.scores, kind="stable")
    _, firsts = np.unique((2 * singles.column + is_upper_end)[order], return_index=True)
    best = order[np.sort(firsts)[:most]]
    return [singles.take(move).box for move in best if singles.scores[move] > -np.inf]


def _all(masks: list[Bools], size: int) -> Bools:
    inside: Bools = np.logical_and.reduce([np.ones(size, dtype=bool), *masks])
    return inside


# A rule that covers less of a parent than this is ignored in estimates inside that parent.
RIVAL_SHARE = 0.1
FINALISTS = 3


class Candidate(NamedTuple):
    """A rule and its exact rank, which is positive if the rule shortens the code."""

    rank: float
    rule: Rule


class _ContextKey(NamedTuple):
    """The key of an `InsertionContext`: all that its proposals depend on, but the constraints."""

    inherited: Rule
    parent: Rule | None
    rivals: tuple[Rule, ...]


class Finder:
    """Finds rules to add. It caches each context's proposals, since a new rule changes few."""

    def __init__(self, code: Code, constraints: Constraints) -> None:
        self.code, self.constraints = code, constraints
        self._proposals: dict[_ContextKey, list[Proposal]] = {}

    def candidates(
        self, ruleset: RuleSet, check: Callable[[], None] = lambda: None, within: Rule | None = None
    ) -> Iterator[Candidate]:
        """Yield rules to add, roughly best first. With `within`, yield only exceptions to it."""
        known, proposals = self._proposals, {}
        for key in self._context_keys(ruleset, within):
            if key not in known:
                check()
                known[key] = propose(InsertionContext(self.code, self.constraints, *key), check)
            proposals[key] = known[key]
        self._proposals = proposals

        waiting = sorted(
            (p for some in proposals.values() for p in some), key=lambda p: p.estimated_rank
        )
        judged: list[tuple[float, int, Proposal]] = []
        while waiting or judged:
            check()
            # Estimates tend to be high, so an exact rank above the next one is likely the best.
            if waiting and (
                len(judged) < FINALISTS or -judged[0][0] < max(waiting[-1].estimated_rank, 0)
            ):
                proposal = waiting.pop()
                exact = self._rank(ruleset, proposal.rows, proposal.name_bits)
                heapq.heappush(judged, (-exact, len(waiting), proposal))
                continue
            estimated, _, proposal = heapq.heappop(judged)
            candidate = self.judge(ruleset, proposal.rule)
            if candidate.rank > -math.inf and (candidate.rank > 0 or estimated >= 0):
                yield candidate

    def judge(self, ruleset: RuleSet, rule: Rule) -> Candidate:
        rows = self.code.rows_of(rule)
        return Candidate(self._rank(ruleset, rows, self.code.rule_code.of_rule(rule)), rule)

    def _rank(self, ruleset: RuleSet, rows: Ints, name_bits: float) -> float:
        bits, changed = ruleset.saving(rows, name_bits + self.constraints.penalties_on(rows).sum())
        return float(rank(bits, changed, self.constraints.size_exponent))

    def _context_keys(self, ruleset: RuleSet, within: Rule | None) -> Iterator[_ContextKey]:
        rules, model = ruleset.rules, ruleset.partition.model
        if within is None:
            yield _ContextKey(self.constraints.fixed, None, rules)
        for number, parent in enumerate(rules):
            is_pure = entropy_bits(model.rule_counts[number]) == 0
            is_wanted = not is_pure if within is None else parent == within
            if is_wanted and (inherited := self._inherited(parent)) is not None:
                shared = model.shared[number]
                is_large = (shared >= RIVAL_SHARE * shared[number]) & (shared < shared[number])
                rivals = np.flatnonzero(is_large | model.nested[:, number])
                yield _ContextKey(inherited, parent, tuple(rules[j] for j in rivals))

    def _inherited(self, parent: Rule) -> Rule | None:
        """Return the conditions that an exception inherits, or None if constraints forbid one."""
        fixed, rows_of = self.constraints.fixed, self.code.rows_of
        if fixed.conditions and np.isin(rows_of(fixed), rows_of(parent), kind="table").all():
            return fixed
        added = Rule(each for each in parent.conditions if each not in fixed.conditions)
        are_free = all(
            name not in fixed.subjects
            and self.constraints.free.get(self.code.table.position(name)) == "both"
            for name in added.subjects
        )
        fits = len(fixed.conditions) + len(added.conditions) <= self.constraints.longest
        return fixed & added if are_free and fits else None
