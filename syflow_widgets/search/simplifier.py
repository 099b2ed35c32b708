"""Drops the conditions, bounds and levels of a rule that do not earn their words."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from syflow_widgets import tuning
from syflow_widgets.arrays import Bools, Floats
from syflow_widgets.rules import Condition, Rule
from syflow_widgets.search.exact_rule import ExactRule
from syflow_widgets.search.options import DEFAULT_MAX_LEVELS
from syflow_widgets.search.ranges import Range
from syflow_widgets.search.sample import Box
from syflow_widgets.search.simpler_forms import simpler_forms, words

# A handful is no more than these shares of a small subgroup, and of a short table.
HANDFUL_SHARE, HANDFUL_TABLE_SHARE = 0.15, 0.015
EDGE_LOSS = 0.8  # The share of the score that goes with each share of rows let in past an edge.
PRECEDENCE = 10  # Above any gain, so that the parts which have to go are the first.


class _Trial(NamedTuple):
    """The rule with a simpler condition on one feature, and the rows that meet that condition."""

    position: int
    box: Box
    part: Condition | Range
    passing: Bools
    is_level: bool


class _Verdicts(NamedTuple):
    """For each trial, about the share of the score that it gains, or −∞ if it is not allowed.

    A later rule `steps_around` with each part that would go, if it could without overlapping more.
    """

    gains: Floats
    steps_around: Bools


def simplify(rule: ExactRule, check: Callable[[], None]) -> Iterator[Rule]:
    """Changes the rule in place, and yields it before each part goes."""
    while trials := _trials(rule):
        check()
        gains = _judge(rule, trials).gains
        if gains.max() <= 0:
            return
        yield rule.tidy()
        best = trials[int(gains.argmax())]
        rule.box = best.box
        rule.parts[best.position], rule.passing[best.position] = best.part, best.passing


def steps_around(rule: ExactRule) -> bool:
    """Whether some part is there only to keep the rule from repeating an earlier one."""
    trials = _trials(rule) if rule.objective.fresh else []
    return bool(trials and _judge(rule, trials).steps_around.any())


def _trials(rule: ExactRule) -> list[_Trial]:
    trials = []
    for position, allowed in rule.box.items():
        own = rule.parts[position]
        interval = own if isinstance(own, Range) else None
        for form in simpler_forms(rule.problem.discretizer, position, allowed, interval):
            box = {j: s for j, s in (rule.box | {position: form.allowed}).items() if not s.all()}
            if position not in box:
                part, passing = own, np.ones_like(rule.passing[position])
            elif form.interval:
                part, passing = form.interval, form.interval.passes()
            else:
                part, passing = rule.read(position, form.allowed)
            if box or rule.problem.request.fixed.conditions:
                trials.append(_Trial(position, box, part, passing, form.is_level))
    return trials


def _judge(rule: ExactRule, trials: list[_Trial]) -> _Verdicts:
    """In each array here, the rule itself comes first, and then the trials."""
    problem, objective = rule.problem, rule.objective
    others = {position: rule.inside(but=position) for position in rule.box}
    rows = [rule.inside(), *(others[trial.position] & trial.passing for trial in trials)]
    boxes = [rule.box, *(trial.box for trial in trials)]
    sums = np.stack([*map(rule.statistics.total, rows)])
    costs = np.array([*map(rule.penalty.of_box, boxes)])
    scores = objective.score(sums, costs, np.array([*map(problem.limits.length, boxes)]))
    net, sizes = scores.unconstrained, objective.size(sums)

    parts = [rule.parts, *(rule.parts | {trial.position: trial.part} for trial in trials)]
    prices = np.array([_price(rule, *each) for each in zip(boxes, parts, strict=True)])
    if net[0] > 0:
        gains = np.log(np.maximum(net[1:] / net[0], 1e-9))
        # A part that shuts out only ordinary rows is a true edge, and worth any words.
        is_edge = (sizes[1:] > sizes[0]) & (
            -gains > EDGE_LOSS * np.log(sizes[1:].clip(1) / sizes[0])
        )
        gains += np.where(is_edge, 0, prices[0] - prices[1:])
    else:
        gains = np.tanh(net[1:] - net[0])

    counts = objective.rows(sums)
    handful = np.clip(HANDFUL_SHARE * counts[0], *tuning.HANDFUL)
    is_idle = abs(counts[1:] - counts[0]) < min(handful, HANDFUL_TABLE_SHARE * len(rule.statistics))
    nats = objective.in_nats(net, float(sizes[0]))
    is_idle |= (nats[0] - nats[1:] < tuning.LEVEL_NATS) & [trial.is_level for trial in trials]
    around = overlaps_too_much = np.zeros(len(trials), dtype=bool)
    if objective.fresh and not objective.fresh.avoids_covered:
        fresh = objective.size(sums[:, : len(objective.fresh.novelty)])
        covered, own_gain = sizes - fresh, scores.gross[1:] / max(scores.gross[0], 1e-12)
        around = (covered[1:] > covered[0]) & (own_gain > 1)
        around &= own_gain**2 * net[1:] > tuning.STEPPING_AROUND * net[0]
        overlaps_too_much = fresh[1:] < tuning.FRESH_SHARE * sizes[1:]
    gains = np.where(is_idle | around, PRECEDENCE + gains.clip(-1), gains)
    stuck = (gains > 0) & overlaps_too_much & (sizes[1:] >= sizes[0])
    return _Verdicts(np.where(scores.net[1:] > -np.inf, gains, -np.inf), stuck)


def _price(rule: ExactRule, box: Box, parts: dict[int, Condition | Range]) -> float:
    """The share of its score that a rule pays for its length."""
    count = sum(words(rule.problem.discretizer, *each) for each in box.items())
    beyond = max(count - tuning.FREE_WORDS, 0)
    rising = min(beyond, tuning.FREE_WORDS)
    excess = max(len(str(rule.rule_of(parts[j] for j in box))) - tuning.LONG_TEXT, 0)
    excess *= (rule.problem.request.options.max_levels or 0) <= DEFAULT_MAX_LEVELS
    return tuning.WORD_COST * rising * (beyond - rising / 2) + tuning.LONG_TEXT_COST * excess
