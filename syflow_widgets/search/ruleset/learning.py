"""Grows a rule set greedily and then revises it, or learns one of its rules again.

Candidates rank by bits saved over the cube root of their rows. By bits alone the first rule takes a
large, impure region, and by bits for each row the rules are small and predict worse. Early rules
are revised, since they were chosen before the others existed.
"""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import replace
from itertools import takewhile

import numpy as np

from syflow_widgets.arrays import Bools
from syflow_widgets.rules import Rule
from syflow_widgets.search.problem import Problem
from syflow_widgets.search.request import Found, Monitor, Request
from syflow_widgets.search.ruleset.code import Code, RuleSet
from syflow_widgets.search.ruleset.finder import Finder
from syflow_widgets.search.ruleset.insertion import SIZE_EXPONENT, Constraints, OverlapPenalty
from syflow_widgets.table import OrderedFeature

DISLIKE = 2  # A disliked rule's rows cost this many times the bits that it would save on them.


def search(request: Request, monitor: Monitor) -> Found | None:
    """Return the rule that saves most bits beside `request.others`, even if the saving is negative.

    A rule that has lost a feature must save bits again, unless part of it is locked.
    """
    problem, within = Problem(request), request.within
    # A parent's rows may all lie in one class of the whole table, where no exception could show.
    has_parent = within is not None and len(problem.seen) > 0
    code = Code(request.split, problem.parent) if has_parent else Code.of(request.split)
    lost = request.lost_features
    must_save_bits = bool(lost) and request.fixed == (within or Rule())
    # Other rules on a lost feature are about to be replaced too, so they are ignored.
    others = [rule for rule in request.others if lost.isdisjoint(rule.subjects)]
    parents = [] if within is None or within in others else [within]
    ruleset = RuleSet.of(code, others + parents, monitor.check)
    finder = Finder(code, constraints_of(problem, ruleset, size_exponent=0))

    def is_allowed(rule: Rule) -> bool:
        is_strict = within is None or len(code.rows_of(rule)) < len(code.rows_of(within))
        return is_strict and problem.accepts(rule)

    candidates = finder.candidates(ruleset, monitor.check, within)
    if must_save_bits:
        candidates = takewhile(lambda candidate: candidate.rank > 0, candidates)
    finalists = [
        finder.judge(ruleset, rule) for rule in _existing_candidates(request) if is_allowed(rule)
    ]
    if found := next((each for each in candidates if is_allowed(each.rule)), None):
        finalists.append(found)
    best = max(finalists, key=lambda candidate: candidate.rank, default=None)
    return None if best is None or (must_save_bits and best.rank <= 0) else Found(best.rule, None)


def constraints_of(problem: Problem, ruleset: RuleSet, size_exponent: float) -> Constraints:
    request, options = problem.request, problem.request.options
    sign = options.goal.sign
    shifts = sign * ruleset.code.shifts(problem.target) if sign else None
    if shifts is not None:  # An exception must differ from its parent in that direction.
        shifts -= shifts[ruleset.code.labels[problem.parent[ruleset.code.search_rows]]].mean()
    return Constraints(
        free=request.free,
        smallest=problem.smallest,
        largest=problem.largest,
        longest=options.max_conditions or len(problem.table.features),
        size_exponent=size_exponent,
        max_levels=options.max_levels,
        fixed=request.fixed,
        shifts=shifts,
        penalties=tuple(_overlap_penalty(ruleset, mask) for mask in request.disliked),
    )


def _overlap_penalty(ruleset: RuleSet, mask: Bools) -> OverlapPenalty:
    is_disliked = mask[ruleset.code.search_rows]
    rows = np.flatnonzero(is_disliked)
    worth = max(each.saving(rows, 0).bits for each in (ruleset, RuleSet.of(ruleset.code, ())))
    return OverlapPenalty(is_disliked, DISLIKE * max(worth, 1) / max(len(rows), 1))


def _existing_candidates(request: Request) -> Iterator[Rule]:
    """Yield the candidates that need no search: the previous rule if allowed, and the fixed one."""
    previous, longest = request.previous, request.options.max_conditions
    if previous is not None and len(previous.conditions) <= (longest or len(previous.conditions)):
        names = {*previous.subjects, *request.fixed.subjects}
        if all(_differs_only_where_free(request, previous, name) for name in names):
            yield previous
    yield request.fixed


def _differs_only_where_free(request: Request, rule: Rule, name: Hashable) -> bool:
    table = request.split.table
    own, fixed = (
        next((each for each in source.conditions if each.feature == name), None)
        for source in (rule, request.fixed)
    )
    side, feature = request.free.get(table.position(name)), table.feature(name)
    if own == fixed or (fixed is None and side == "both"):
        return True
    if own is None or fixed is None or not isinstance(feature, OrderedFeature):
        return False
    held = {"upper": 0, "lower": 1}.get(side or "")
    return held is not None and feature.span(own)[held] == feature.span(fixed)[held]


REVISED_RULES = 16  # Only the earliest are revised: they were chosen knowing least of the others.
CLEAR_GAIN = 5  # In bits, so odds of 32 to 1. A replacement that gains less mostly fits noise.
SHORTER_LIMITS = 3
FEW_LEVELS = 3  # Any subset of so few levels is one level, or all but one.


def learn(
    request: Request, most: int | None, check: Callable[[], None] = lambda: None
) -> Iterator[tuple[Rule, ...]]:
    """Learn up to `most` rules that save bits beside `request.others`, which stay as they are.

    Each improvement yields the whole tuple of new rules, so the last tuple is the best.
    """
    for ruleset in _Learner(request, most, check).improvements():
        yield ruleset.rules[len(request.others) :]


class _Learner:
    def __init__(self, request: Request, most: int | None, check: Callable[[], None]) -> None:
        self._problem, self._code, self._check = Problem(request), Code.of(request.split), check
        self._start = self._best = RuleSet.of(self._code, request.others, check)
        self._given = len(request.others)
        self._most = None if most is None else self._given + most
        self._constraints = constraints_of(self._problem, self._start, SIZE_EXPONENT)
        self._finder = Finder(self._code, self._constraints)

    def improvements(self) -> Iterator[RuleSet]:
        for stage in (self._grow, self._try_shorter_rules, self._revise, self._grow, self._prune):
            for self._best in stage():
                yield self._best

    def _grow(self) -> Iterator[RuleSet]:
        return self._growth(self._best, self._finder, self._most)

    def _try_shorter_rules(self) -> Iterator[RuleSet]:
        """Regrow the set from shorter rules, since a long one may leave no room for exceptions."""
        limit, discretizer = self._problem.request.options.max_conditions, self._code.discretizer
        lengths = range(1, min(limit or 1, SHORTER_LIMITS + 1))
        shorter = [replace(self._constraints, longest=longest) for longest in lengths]
        if (discretizer.widths[~discretizer.is_ordered] > FEW_LEVELS).any():
            shorter.append(replace(self._constraints, longest=1, max_levels=1))
        for constraints in shorter:
            finder = Finder(self._code, constraints)
            yield from self._if_clearly_better(self._start, finder, self._most)

    def _revise(self) -> Iterator[RuleSet]:
        greedy = Finder(self._code, replace(self._constraints, size_exponent=0))
        for rule in self._best.rules[self._given :][:REVISED_RULES]:
            rules = self._best.rules
            # A parent stays, since its exceptions were written to be read under it.
            if rules.index(rule) not in self._best.partition.model.parents:
                yield from self._if_clearly_better(self._best.without(rule), greedy, len(rules))

    def _prune(self) -> Iterator[RuleSet]:
        for rule in self._best.rules[self._given :]:
            self._check()
            if (fewer := self._best.without(rule)).bits <= self._best.bits:
                yield fewer

    def _if_clearly_better(
        self, start: RuleSet, finder: Finder, most: int | None
    ) -> Iterator[RuleSet]:
        *_, grown = start, *self._growth(start, finder, most)
        if grown.bits < self._best.bits - CLEAR_GAIN:
            yield grown

    def _growth(self, ruleset: RuleSet, finder: Finder, most: int | None) -> Iterator[RuleSet]:
        while most is None or len(ruleset.rules) < most:
            saving = takewhile(lambda each: each.rank > 0, finder.candidates(ruleset, self._check))
            rule = next((each.rule for each in saving if self._problem.accepts(each.rule)), None)
            if rule is None:
                return
            ruleset = ruleset.with_rule(rule)
            yield ruleset
