"""What each condition adds to its rule."""

from collections.abc import Callable

import numpy as np

from syflow_widgets.rules import Condition, Rule
from syflow_widgets.session.state import State
from syflow_widgets.stats.divergence import kl_divergence
from syflow_widgets.widgets.payload import Payload


def worth(rule: Rule, outer: Rule, state: State) -> dict[Condition, Payload]:
    """The size of the rule without each condition, and the share of its score that would go.

    An exception is scored within its `outer` rule, whose own conditions are left out.
    """
    score = _scorer(outer, state)
    whole, table = score(rule), {}
    for condition in set(rule.conditions) - set(outer.conditions):
        others = Rule(each for each in rule.conditions if each != condition)
        loss = (whole - score(others)) / (whole or 1)
        table[condition] = {"size": state.appraiser.measure(others).size, "loss": loss}
    return table


def _scorer(outer: Rule, state: State) -> Callable[[Rule], float]:
    gamma = state.options.gamma
    if not outer.conditions:
        return lambda rule: state.appraiser.measure(rule).score(gamma)
    among = state.mask(outer)
    cells = state.appraiser.study.cells_within(among)
    population = cells.histogram(among)

    def score(rule: Rule) -> float:
        inside = cells.histogram(among & state.mask(rule))
        share = inside.sum() / np.maximum(population.sum(), 1)
        return float(share**gamma * kl_divergence(inside, population))

    return score
