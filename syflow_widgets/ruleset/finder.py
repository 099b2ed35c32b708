"""The best rule to add to a set: proposals from every context, judged by the exact code length."""

import heapq
import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from syflow_widgets.arrays import Ints
from syflow_widgets.rules import Rule
from syflow_widgets.ruleset.code import Code, RuleSet
from syflow_widgets.ruleset.constraints import Constraints, rank
from syflow_widgets.ruleset.insertion import InsertionContext
from syflow_widgets.ruleset.proposals import Proposal, propose
from syflow_widgets.stats.coding import entropy_bits

RIVAL_SHARE = 0.1  # A rule that covers less of a parent is left out of the estimates there.
FINALISTS = 3


class Candidate(NamedTuple):
    """A rule, and its exact rank. That is positive if it shortens the code."""

    rank: float
    rule: Rule


class _Address(NamedTuple):
    """All that the proposals for a place depend on, besides the constraints."""

    inherited: Rule
    parent: Rule | None
    rivals: tuple[Rule, ...]


class Finder:
    """Remembers each place's proposals, since one more rule leaves most places as they were."""

    def __init__(self, code: Code, constraints: Constraints) -> None:
        self.code, self.constraints = code, constraints
        self._proposals: dict[_Address, list[Proposal]] = {}

    def candidates(
        self, ruleset: RuleSet, check: Callable[[], None] = lambda: None, within: Rule | None = None
    ) -> Iterator[Candidate]:
        """Rules to add, about best first. With `within`, only exceptions to that rule."""
        known, proposals = self._proposals, {}
        for address in self._addresses(ruleset, within):
            if address not in known:
                check()
                known[address] = propose(
                    InsertionContext(self.code, self.constraints, *address), check
                )
            proposals[address] = known[address]
        self._proposals = proposals

        waiting = sorted(
            (p for some in proposals.values() for p in some), key=lambda p: p.estimated_rank
        )
        judged: list[tuple[float, int, Proposal]] = []
        while waiting or judged:
            check()
            # Estimates tend to be high, so an exact rank that tops the next one is likely the best.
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

    def _addresses(self, ruleset: RuleSet, within: Rule | None) -> Iterator[_Address]:
        rules, model = ruleset.rules, ruleset.partition.model
        if within is None:
            yield _Address(self.constraints.fixed, None, rules)
        for number, parent in enumerate(rules):
            is_pure = entropy_bits(model.rule_counts[number]) == 0
            is_wanted = not is_pure if within is None else parent == within
            if is_wanted and (inherited := self._inherited(parent)) is not None:
                shared = model.shared[number]
                is_large = (shared >= RIVAL_SHARE * shared[number]) & (shared < shared[number])
                rivals = np.flatnonzero(is_large | model.nested[:, number])
                yield _Address(inherited, parent, tuple(rules[j] for j in rivals))

    def _inherited(self, parent: Rule) -> Rule | None:
        """The conditions that an exception starts from, or None if the constraints rule it out."""
        fixed, rows_of = self.constraints.fixed, self.code.rows_of
        if fixed.conditions and np.isin(rows_of(fixed), rows_of(parent), kind="table").all():
            return fixed
        added = Rule(each for each in parent.conditions if each not in fixed.conditions)
        are_free = all(
            name not in fixed.features
            and self.constraints.free.get(self.code.table.position(name)) == "both"
            for name in added.features
        )
        fits = len(fixed.conditions) + len(added.conditions) <= self.constraints.longest
        return fixed & added if are_free and fits else None
