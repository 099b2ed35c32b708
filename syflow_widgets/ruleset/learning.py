"""New rules for a set: grown greedily, revised in hindsight, and grown again."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import takewhile

from syflow_widgets.rules import Rule
from syflow_widgets.ruleset.code import Code, RuleSet
from syflow_widgets.ruleset.constraints import SIZE_EXPONENT
from syflow_widgets.ruleset.finder import Finder
from syflow_widgets.ruleset.requests import constraints_of
from syflow_widgets.search.problem import Problem
from syflow_widgets.search.request import Request

REVISED_RULES = 16  # The earliest ones, which were chosen knowing the least about the others.
CLEAR_GAIN = 5  # In bits, so odds of 32 to 1. A replacement that gains less mostly fits noise.
SHORTER_LIMITS = 3
FEW_LEVELS = 3  # Any set of these is one level, or all but one.


def learn(
    request: Request, most: int | None, check: Callable[[], None] = lambda: None
) -> Iterator[tuple[Rule, ...]]:
    """Up to `most` rules that pay for themselves beside `request.others`, which stay as they are.

    It yields all the new rules each time that they get better, so the last are the best.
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
        """Greed can lead to a dead end, where a long rule leaves no room for its exceptions."""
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
            paying = takewhile(lambda each: each.rank > 0, finder.candidates(ruleset, self._check))
            rule = next((each.rule for each in paying if self._problem.accepts(each.rule)), None)
            if rule is None:
                return
            ruleset = ruleset.with_rule(rule)
            yield ruleset
