"""Answers a request to learn one rule again, or to find an exception to one."""

from collections.abc import Hashable, Iterator
from itertools import takewhile

import numpy as np

from syflow_widgets.arrays import Bools
from syflow_widgets.rules import Rule
from syflow_widgets.ruleset.code import Code, RuleSet
from syflow_widgets.ruleset.constraints import Constraints, OverlapPenalty
from syflow_widgets.ruleset.finder import Finder
from syflow_widgets.search.problem import Problem
from syflow_widgets.search.request import Found, Monitor, Request
from syflow_widgets.table import OrderedFeature

DISLIKE = 2  # A disliked rule's rows cost this many times the bits that it would save on them.


def search(request: Request, monitor: Monitor) -> Found | None:
    """The rule that saves the most bits beside `request.others`, even if that is a loss.

    A rule that loses a feature has to pay for itself again, unless a lock holds part of it.
    """
    problem, code, within = Problem(request), Code.of(request.split), request.within
    lost = _lost_features(request)
    must_pay = bool(lost) and request.fixed == (within or Rule())
    # Other rules on a lost feature are about to go too, so their rows are not taken.
    others = [rule for rule in request.others if lost.isdisjoint(rule.features)]
    parents = [] if within is None or within in others else [within]
    ruleset = RuleSet.of(code, others + parents, monitor.check)
    finder = Finder(code, constraints_of(problem, ruleset, size_exponent=0))

    def is_allowed(rule: Rule) -> bool:
        is_strict = within is None or len(code.rows_of(rule)) < len(code.rows_of(within))
        return is_strict and problem.accepts(rule)

    candidates = finder.candidates(ruleset, monitor.check, within)
    if must_pay:
        candidates = takewhile(lambda candidate: candidate.rank > 0, candidates)
    finalists = [finder.judge(ruleset, rule) for rule in _ready_made(request) if is_allowed(rule)]
    if found := next((each for each in candidates if is_allowed(each.rule)), None):
        finalists.append(found)
    best = max(finalists, key=lambda candidate: candidate.rank, default=None)
    return None if best is None or (must_pay and best.rank <= 0) else Found(best.rule, None)


def constraints_of(problem: Problem, ruleset: RuleSet, size_exponent: float) -> Constraints:
    request, options = problem.request, problem.request.options
    sign = options.question.sign
    shifts = sign * ruleset.code.shifts(problem.target) if sign else None
    return Constraints(
        free=request.free,
        smallest=problem.smallest,
        longest=options.max_conditions or len(problem.table.features),
        size_exponent=size_exponent,
        max_levels=options.max_levels,
        fixed=request.fixed,
        shifts=shifts,
        penalties=tuple(_overlap_penalty(ruleset, mask) for mask in request.disliked),
    )


def _lost_features(request: Request) -> set[Hashable]:
    """Those of the rule being learned again that it may no longer use."""
    table, used = request.split.table, request.previous.features if request.previous else ()
    unfixed = set(used) - set(request.fixed.features)
    return {name for name in unfixed if table.position(name) not in request.free}


def _overlap_penalty(ruleset: RuleSet, mask: Bools) -> OverlapPenalty:
    is_disliked = mask[ruleset.code.search_rows]
    rows = np.flatnonzero(is_disliked)
    worth = max(each.saving(rows, 0).bits for each in (ruleset, RuleSet.of(ruleset.code, ())))
    return OverlapPenalty(is_disliked, DISLIKE * max(worth, 1) / max(len(rows), 1))


def _ready_made(request: Request) -> Iterator[Rule]:
    """The rule that is being learned again, if it meets the request, and the fixed one."""
    previous, longest = request.previous, request.options.max_conditions
    if previous is not None and len(previous.conditions) <= (longest or len(previous.conditions)):
        names = {*previous.features, *request.fixed.features}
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
