"""The last stage of a search: exact, round bounds, and no part that does not earn its words."""

from collections.abc import Callable, Iterator

import numpy as np

from syflow_widgets import tuning
from syflow_widgets.arrays import Floats, Numbers
from syflow_widgets.rules import Rule
from syflow_widgets.search.exact_rule import ExactRule
from syflow_widgets.search.simplifier import simplify
from syflow_widgets.table.ordered import OrdinalFeature

NEAR_BINS, FAR_BINS = 2, 16  # How far a bound may move: to any good place, and to a sharp edge.
SHARP_NATS = 3  # How far the likelihood of a sharp edge stands above that at the ends of its reach.
ROUNDING_SHARES = 0.003, 0.05  # The least and the most of a score that a rounder bound may cost.


def refine(rule: ExactRule, check: Callable[[], None]) -> Iterator[Rule]:
    """Changes the rule in place, and yields it at each stage."""
    _place_bounds(rule, check, FAR_BINS, only_sharp=True)
    yield from simplify(rule, check)
    _place_bounds(rule, check, NEAR_BINS, only_sharp=False)
    yield from simplify(rule, check)  # A bound that has moved may now trim next to nothing.
    yield rule.rule()


def _place_bounds(rule: ExactRule, check: Callable[[], None], reach: int, only_sharp: bool) -> None:
    for position, interval, end in rule.ends():
        check()
        if isinstance(interval.feature, OrdinalFeature) and rule.problem.request.options.max_levels:
            continue  # A move could name a level too many.
        places = interval.places(end, rule.inside(but=position), rule.statistics, reach)
        support = None if places is None else _support(rule, places.sums, only_sharp)
        if places is not None and support is not None:
            # Any bound in the middle half of the belief is as good as any other.
            belief = np.cumsum(np.exp(support - support.max()))
            first, last = np.searchsorted(belief, np.array([0.25, 0.75]) * belief[-1])
            interval.bounds[end] = places.cut_among(first, last)
            rule.passing[position] = interval.passes()
        elif not only_sharp:
            interval.tidy(end)


def _support(rule: ExactRule, sums: Numbers, only_sharp: bool) -> Floats | None:
    """The log-belief in each place of a bound. None if there is no reason to move it."""
    objective = rule.objective
    net = objective.score(sums, rule.penalty.of_box(rule.box)).net
    best = net.argmax()
    if net[best] == -np.inf:
        return None
    nats = objective.in_nats(net, float(objective.size(sums[best])))
    # The score's peak wanders inward from a sharp edge by luck. The likelihood's does not.
    likelihood = np.where(nats > -np.inf, objective.log_likelihood(sums), -np.inf)
    edge = likelihood.argmax()
    is_sharp = likelihood[edge] - likelihood[[0, -1]].max() > SHARP_NATS
    noise = np.clip(tuning.ROUNDING_NATS, *np.multiply(ROUNDING_SHARES, max(nats[best], 1)))
    luck = np.interp(objective.caution, [0, 1], tuning.EDGE_NATS)
    if is_sharp and nats[best] - nats[edge] < max(luck, noise):
        return likelihood
    return None if only_sharp else nats / noise
