"""What each condition adds to its rule."""

from collections.abc import Callable

import numpy as np

from syflow_widgets.rules import Condition, Rule
from syflow_widgets.session.appraisal import Appraiser
from syflow_widgets.stats.divergence import kl_divergence
from syflow_widgets.widgets.payload import Payload


def worth(rule: Rule, outer: Rule, gamma: float, appraiser: Appraiser) -> dict[Condition, Payload]:
    """The size of the rule without each condition, and the share of its score that would go.

    An exception is scored within its `outer` rule, whose own conditions are left out.
    """
    score = _scorer(rule, outer, gamma, appraiser)
    whole, table = score(rule), {}
    for condition in set(rule.conditions) - set(outer.conditions):
        others = Rule(each for each in rule.conditions if each != condition)
        loss = (whole - score(others)) / (whole or 1)
        table[condition] = {"size": appraiser.measure(others).size, "loss": loss}
    return table


def _scorer(
    whole: Rule, outer: Rule, gamma: float, appraiser: Appraiser
) -> Callable[[Rule], float]:
    if not outer.conditions:
        return lambda rule: appraiser.measure(rule).score(gamma)
    among = appraiser.mask(outer)
    cells = appraiser.cells(whole, outer)
    population = cells.histogram(among)

    def score(rule: Rule) -> float:
        inside = cells.histogram(among & appraiser.mask(rule))
        share = inside.sum() / np.maximum(population.sum(), 1)
        return float(share**gamma * kl_divergence(inside, population))

    return score
