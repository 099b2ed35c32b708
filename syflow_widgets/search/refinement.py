"""Local refinement, the last stage of a search: exact, round bounds, and no needless part.

A part is a condition, one of two bounds, a level or an "or missing". It goes if it decides only a
handful of rows, or adds too little for the rule's length. One that shuts out only ordinary rows
marks a true edge, and stays.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from syflow_widgets import tuning
from syflow_widgets.arrays import Bools, Floats, Numbers
from syflow_widgets.rules import Condition, Part, Rule, is_term
from syflow_widgets.search.moves import Cause, Move
from syflow_widgets.search.options import DEFAULT_MAX_LEVELS
from syflow_widgets.search.problem import Problem
from syflow_widgets.search.ranges import End, Places, Range, read_bins
from syflow_widgets.search.sample import Box, bounds_of, lists_in, outsides_in, run_of
from syflow_widgets.table.discretizer import Discretizer
from syflow_widgets.table.ordered import OrdinalFeature


class ExactRule:
    """A box as exact conditions, whose bounds can then move off the edges of the bins.

    Attributes:
        parts, passing: By position, each condition, and the rows that meet it.
    """

    def __init__(self, box: Box, problem: Problem, rows: int) -> None:
        """Read a box as exact conditions, on the problem's first `rows`."""
        self.box, self.problem, self._rows = dict(box), problem, problem.rows[:rows]
        self.statistics = problem.statistics.take(slice(rows))
        self.objective = problem.objective_on(len(self._rows))
        self.penalty = problem.penalty_on(len(self._rows))
        self.parts: dict[int, Condition | Range] = {}
        self.passing: dict[int, Bools] = {}
        for position, allowed in box.items():
            self.parts[position], self.passing[position] = self.read(position, allowed)

    def read(self, position: int, allowed: Bools) -> tuple[Condition | Range, Bools]:
        problem = self.problem
        return read_bins(problem.table, problem.discretizer, position, allowed, self._rows)

    def rule(self) -> Rule:
        return self.rule_of(self.parts[position] for position in self.box)

    def rule_of(self, parts: Iterable[Condition | Range]) -> Rule:
        learned = (part.condition() if isinstance(part, Range) else part for part in parts)
        return self.problem.request.fixed & Rule(tuple(learned))

    def tidy(self) -> Rule:
        """The rule with the most readable bounds that keep the same rows."""
        for _, interval, end in self.ends():
            interval.tidy(end)
        return self.rule()

    def inside(self, but: int | None = None) -> Bools:
        rows = np.ones(len(self._rows), dtype=bool)
        for position in self.box.keys() - {but}:
            rows &= self.passing[position]
        return rows

    def ends(self) -> list[tuple[int, Range, End]]:
        parts = ((position, self.parts[position]) for position in self.box)
        return [
            (j, part, end) for j, part in parts if isinstance(part, Range) for end in part.bounds
        ]


class Simpler(NamedTuple):
    """A condition with one part less.

    Attributes:
        allowed: Its bins. All of them, if the whole condition goes.
        interval: Its exact bounds, if it still has any.
    """

    allowed: Bools
    interval: Range | None = None


def simpler_forms(
    discretizer: Discretizer, position: int, allowed: Bools, interval: Range | None
) -> Iterator[Simpler]:
    yield Simpler(np.ones_like(allowed))
    has_missing = bool(discretizer.has_missing[position])
    values = allowed[: len(allowed) - has_missing]
    if _mentions_missing(discretizer, position, allowed) and has_missing and allowed[-1]:
        known = np.append(values, False)
        yield Simpler(known, interval and replace(interval, or_missing=False))
    if interval and len(interval.bounds) == 2:
        bins, (first, stop) = np.arange(len(values)), run_of(values)
        yield Simpler(np.append(bins >= first, allowed[len(values) :]), interval.without("upper"))
        yield Simpler(np.append(bins < stop, allowed[len(values) :]), interval.without("lower"))
    if not discretizer.is_ordered[position]:
        named = np.flatnonzero(values == _names_those_in(discretizer, position, allowed))
        for level in named if len(named) > 1 else ():
            yield Simpler(allowed ^ (np.arange(len(allowed)) == level))


def words(discretizer: Discretizer, position: int, allowed: Bools) -> float:
    if allowed.all():
        return 0
    values = allowed[: len(allowed) - discretizer.has_missing[position]]
    if discretizer.is_ordered[position]:
        extra = tuning.BOUND_WORDS * (bounds_of(values) == 2)
        extra += tuning.BOUND_WORDS * outsides_in({position: allowed}, discretizer)
    else:
        # A list past the default limit is one that the analyst has allowed.
        named = np.clip(discretizer.named_levels(position, allowed), 1, DEFAULT_MAX_LEVELS)
        extra = tuning.LEVEL_WORDS * (named - 1)
    return float(
        tuning.CONDITION_WORDS
        + extra
        + tuning.MISSING_WORDS * _mentions_missing(discretizer, position, allowed)
    )


def _names_those_in(discretizer: Discretizer, position: int, allowed: Bools) -> bool:
    counts = discretizer.level_counts[position]
    return bool(2 * counts[allowed].sum() <= counts.sum())


def _mentions_missing(discretizer: Discretizer, position: int, allowed: Bools) -> bool:
    """Whether a condition's text must mention missing values, as "or missing" and negations do."""
    if not discretizer.has_missing[position] or allowed[:-1].all() or not allowed[:-1].any():
        return False
    return bool(allowed[-1]) or not _names_those_in(discretizer, position, allowed)


PRECEDENCE = 10  # Above any gain, so that the parts which have to go are the first.


class _Trial(NamedTuple):
    """The rule with a simpler condition on one feature, and the rows that meet that condition."""

    position: int
    box: Box
    part: Condition | Range
    passing: Bools


class _Verdicts(NamedTuple):
    """The share of the score that each trial gains, roughly, or −∞ if it is not allowed.

    A later rule `steps_around` with each part that would go, if it could without overlapping more.
    """

    gains: Floats
    steps_around: Bools


def simplify(rule: ExactRule, check: Callable[[], None]) -> Iterator[Move]:
    """Remove parts from the rule in place, and yield it after each."""
    while trials := _trials(rule):
        check()
        gains = _judge(rule, trials).gains
        if gains.max() <= 0:
            return
        best = trials[int(gains.argmax())]
        rule.box = best.box
        rule.parts[best.position], rule.passing[best.position] = best.part, best.passing
        yield Move(rule.rule(), Cause.LENGTH)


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
            # A condition that leaves no row may contradict a fixed one.
            if passing.any() and (box or rule.problem.request.fixed.conditions):
                trials.append(_Trial(position, box, part, passing))
    return trials


def _judge(rule: ExactRule, trials: list[_Trial]) -> _Verdicts:
    """Score each trial against the rule. In each array here, the rule itself comes first."""
    problem, objective = rule.problem, rule.objective
    others = {position: rule.inside(but=position) for position in rule.box}
    rows = [rule.inside(), *(others[trial.position] & trial.passing for trial in trials)]
    boxes = [rule.box, *(trial.box for trial in trials)]
    sums = np.stack([*map(rule.statistics.total, rows)])
    costs = np.array([*map(rule.penalty.of_box, boxes)])
    lists = np.array([lists_in(box, problem.discretizer) for box in boxes])
    lengths = [*map(problem.limits.length, boxes)] + objective.model.list_length * lists
    lengths += tuning.OUTSIDE_LENGTH * np.array(
        [outsides_in(x, problem.discretizer) for x in boxes]
    )
    scores = objective.score(sums, costs, lengths)
    net, sizes = scores.unconstrained, objective.size(sums)

    parts = [rule.parts, *(rule.parts | {trial.position: trial.part} for trial in trials)]
    prices = np.array([_price(rule, *each) for each in zip(boxes, parts, strict=True)])
    if net[0] > 0:
        gains = np.log(np.maximum(net[1:] / net[0], 1e-9))
        # A part that shuts out only ordinary rows is a true edge, and worth any words.
        is_edge = (sizes[1:] > sizes[0]) & (
            -gains > tuning.EDGE_LOSS * np.log(sizes[1:].clip(1) / sizes[0])
        )
        gains += np.where(is_edge, 0, prices[0] - prices[1:])
    else:
        gains = np.tanh(net[1:] - net[0])

    counts = objective.rows(sums)
    handful = min(
        tuning.HANDFUL, *np.multiply(tuning.HANDFUL_SHARES, [counts[0], len(rule.statistics)])
    )
    is_idle = abs(counts[1:] - counts[0]) < handful
    around = overlaps_too_much = np.zeros(len(trials), dtype=bool)
    if objective.fresh and not objective.fresh.avoids_covered:
        fresh = objective.size(sums[:, : len(objective.fresh.novelty)])
        covered, own_gain = sizes - fresh, scores.gross[1:] / max(scores.gross[0], 1e-12)
        around = (covered[1:] > covered[0]) & (own_gain > 1)
        around &= own_gain**2 * net[1:] > tuning.STEPPING_AROUND * net[0]
        overlaps_too_much = fresh[1:] < (1 - tuning.NEAR_COPY) * sizes[1:]
    gains = np.where(is_idle | around, PRECEDENCE + gains.clip(-1), gains)
    stuck = (gains > 0) & overlaps_too_much & (sizes[1:] >= sizes[0])
    return _Verdicts(np.where(scores.net[1:] > -np.inf, gains, -np.inf), stuck)


def _price(rule: ExactRule, box: Box, parts: dict[int, Condition | Range]) -> float:
    """The share of its score that a rule pays for its length."""
    count = sum(words(rule.problem.discretizer, *each) for each in box.items())
    beyond = max(count - tuning.FREE_WORDS, 0)
    rising = min(beyond, tuning.FREE_WORDS)
    conditions = rule.rule_of(parts[j] for j in box).conditions
    # The rule text of a word or a tag is much longer than what a card says.
    text = " and ".join(str(x.feature if is_term(x.feature) else x) for x in conditions)
    excess = max(len(text) - tuning.LONG_TEXT, 0)
    excess *= (rule.problem.request.options.max_levels or 0) <= DEFAULT_MAX_LEVELS
    price = tuning.WORD_COST * rising * (beyond - rising / 2) + tuning.LONG_TEXT_COST * excess
    # A weekend that matters all year is not cut to the months in which it mattered most. So beside
    # a part of a date, a range of that date costs the whole score, and stays only as a true edge.
    names = {rule.problem.table.features[j].name for j in box}
    return price + any(isinstance(x, Part) and not x.is_term and x.column in names for x in names)


def refine(rule: ExactRule, check: Callable[[], None]) -> Iterator[Move]:
    """Place the rule's bounds and simplify it, in place, and yield it at each stage."""
    _place_bounds(rule, check, tuning.FAR_BINS, only_sharp=True)
    yield Move(rule.rule(), Cause.EDGE)
    yield from simplify(rule, check)
    _place_bounds(rule, check, tuning.NEAR_BINS, only_sharp=False)
    yield Move(rule.rule(), Cause.ROUNDING)
    yield from simplify(rule, check)  # A bound that has moved may now trim next to nothing.


def _place_bounds(rule: ExactRule, check: Callable[[], None], reach: int, only_sharp: bool) -> None:
    for position, interval, end in rule.ends():
        check()
        if isinstance(interval.feature, OrdinalFeature) and rule.problem.request.options.max_levels:
            continue  # A move could name a level too many.
        places = interval.places(end, rule.inside(but=position), rule.statistics, reach)
        support = None if places is None else _support(rule, position, places.sums, only_sharp)
        if places is not None and support is not None:
            interval.bounds[end] = _roundest(places, support, rule.objective.caution)
            rule.passing[position] = interval.passes()
        elif not only_sharp:
            interval.tidy(end)


def _roundest(places: Places, support: Floats, caution: float) -> int | float:
    """Return the roundest bound in the middle half of the belief that is itself well supported.

    Where effects are faint, a dip in the support is noise, and any bound in that half will do.
    """
    belief = np.cumsum(np.exp(support - support.max()))
    first, last = np.searchsorted(belief, np.array([0.25, 0.75]) * belief[-1]).tolist()
    peak = first + int(support[first : last + 1].argmax())
    while True:
        cut = places.cut_among(first, last)
        own = int(np.clip(places.above.searchsorted(cut), first, last))
        loss = support[peak] - support[own]
        if own == peak or (loss < np.inf and (1 - caution) * loss <= tuning.ROUNDING_LOSS):
            return cut
        first, last = (own + 1, last) if own < peak else (first, own - 1)


def _support(rule: ExactRule, position: int, sums: Numbers, only_sharp: bool) -> Floats | None:
    """The log-belief in each place of a bound. None if there is no reason to move it."""
    objective = rule.objective
    net = objective.score(sums, rule.penalty.of_box(rule.box)).net
    best = net.argmax()
    if net[best] == -np.inf:
        return None
    nats = objective.in_nats(net, float(objective.size(sums[best])))
    # The score's peak wanders inward from a sharp edge by chance. The likelihood's does not.
    likelihood = np.where(nats > -np.inf, objective.log_likelihood(sums), -np.inf)
    edge = likelihood.argmax()
    is_sharp = likelihood[edge] - likelihood[[0, -1]].max() > tuning.SHARP_NATS
    noise = np.clip(tuning.ROUNDING_NATS, *np.multiply(tuning.ROUNDING_SHARES, max(nats[best], 1)))
    bias = (
        np.interp(objective.caution, [0, 1], tuning.EDGE_NATS)
        * rule.penalty.design_effects[position] ** 0.5
    )
    if is_sharp and nats[best] - nats[edge] < max(bias, noise):
        return likelihood
    return None if only_sharp else nats / noise
