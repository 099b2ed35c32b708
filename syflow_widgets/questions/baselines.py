"""A subgroup beside its baseline: its lift, its KL divergence, and what is expected of it."""

import math

import numpy as np

from syflow_widgets.arrays import Bools, Floats, Numbers, taken
from syflow_widgets.questions.estimators import (
    Sides,
)
from syflow_widgets.questions.terms import (
    Figure,
)
from syflow_widgets.stats.divergence import kl_divergence
from syflow_widgets.stats.estimates import Scores
from syflow_widgets.stats.regression import Controls
from syflow_widgets.stats.target_bins import TargetBins
from syflow_widgets.stats.weighted import (
    effective_weights,
)
from syflow_widgets.table.formatting import percent


def lift_and_coverage(sides: Sides, scores: Scores, whole: str) -> list[Figure]:
    """Return the subgroup's lift and coverage. Lift is left out where columns are given."""
    target = sides.question.target
    scores = scores._replace(weights=target.weights).take(target.known)
    inside, overall = taken(sides.mask, target.known), scores.ratio() or math.nan
    lift = scores.ratio(inside) / overall
    coverage = scores._replace(values=scores.values * inside).ratio() / overall
    figures = [
        Figure("lift", lift, "Lift", f"{lift:.2f}", "times that of all rows"),
        Figure("coverage", coverage, "Coverage", percent(coverage), f"of {whole}"),
    ]
    figures = figures[bool(sides.question.adjustment.names) :]
    return [each._replace(title=None) if math.isnan(each.value) else each for each in figures]


def expected_weights(sides: Sides) -> Floats:
    """Return weights on the population's rows, under which any mean is the subgroup's baseline.

    That is the subgroup's own mean less its coefficient in the regression, so some are negative.
    """
    weights = sides.question.target.weights_of(sides.population)
    weights, inside = np.ones(len(sides.inside)) if weights is None else weights, sides.inside
    if not inside.any() or inside.all():
        return np.where(inside, 0, weights)
    membership = inside - Controls(sides.design, weights).fit(weights * inside)
    information = max(float(weights @ membership**2), 1e-9)
    return np.asarray(weights * (inside / weights[inside].sum() - membership / information))


def divergence_of(sides: Sides, bins: TargetBins | None = None) -> float:
    """KL(subgroup ‖ population) on the target's bins, each with its effective number of rows."""
    if not sides.rows[0].any():
        return 0.0
    assert sides.bins is not None
    own = bins or sides.bins()

    def counts(rows: Bools) -> Numbers:
        weights = sides.question.target.weights_of(rows)
        weights = None if weights is None else effective_weights(weights)
        return np.bincount(taken(own.codes, rows), weights, own.count)

    return kl_divergence(counts(sides.rows[0]), counts(sides.population))
