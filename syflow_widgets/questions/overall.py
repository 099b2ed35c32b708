"""A treatment's effect in all rows, both plain and with the features held equal.

A table cannot say whether a feature came before the treatment or after it. So where the two figures
disagree, both are given, with the features that make the difference.
"""

import math
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from syflow_widgets.questions.estimators import Question, remembered
from syflow_widgets.questions.terms import Effect, Goal, Treatment
from syflow_widgets.stats.estimates import Estimate
from syflow_widgets.stats.regression import Dummies, Spline, Term, movers
from syflow_widgets.table.diagnostics import explained_shares

ROWS, KNOTS, MOST_LEVELS = 10_000, 4, 30  # These bound the regression that names the features.


class Overall(NamedTuple):
    """One effect in all rows, on the scale of `Outcome.within`.

    Attributes:
        estimate: The effect with the features held equal. After a random assignment it is `plain`.
        is_disputed: Whether the two lie further apart than the wider interval reaches, or
            most rows have no counterpart in the other arm.
        movers: The features that make that difference. The given columns are never among them.
    """

    effect: Effect
    estimate: Estimate
    plain: Estimate
    is_disputed: bool = False
    movers: tuple[str, ...] = ()


@remembered
def overall_effects(question: Question, positive: Hashable) -> list[Overall]:
    """Return the effect of each arm on each class or column. With no treatment there is none."""
    contrast = question.columns[0].contrast
    if contrast.treatment(contrast.arms[0]) is None:
        return []
    goal = Goal("mean") if positive is None else Goal("mean", "high", positive)
    return [_overall(question, effect) for effect in question.effects(goal)]


def _overall(question: Question, effect: Effect) -> Overall:
    nobody = question.everyone.of_column(effect.column)
    column, own = nobody.question, effect._replace(column=None)
    plain = column.outcome.plain_effect(nobody, own)
    if question.target.is_randomized:
        return Overall(effect, plain, plain)
    estimate = column.outcome.within(nobody.with_mask(~nobody.mask), own)
    treatment = column.contrast.treatment(effect.arm)
    if treatment and treatment.compared.sum() < treatment.assigned.sum() / 2:
        return Overall(effect, estimate, plain, True, _separating(column, treatment))
    margin = max((each.high - each.low) / 2 for each in (plain, estimate))
    move = abs(estimate.value - plain.value)
    if math.isnan(margin) or not move > margin:
        return Overall(effect, estimate, plain)
    return Overall(effect, estimate, plain, True, _movers(column, own, margin / move / 2))


def _separating(question: Question, treatment: Treatment) -> tuple[str, ...]:
    """Return the features that do most to tell the arms apart, and so leave few rows to compare."""
    rows = question.rows[treatment.assigned[question.rows]][:ROWS]
    names = {*question.contrast.adjusted_for} - {*question.adjustment.names}
    features = [each for each in question.table.confounders if str(each.name) in names]
    shares = np.array(explained_shares(features, treatment.doses[rows], rows, are_classes=True))
    order = np.argsort(-shares, kind="stable")
    return tuple(str(features[j].name) for j in order if shares[j] > shares.max() / 10)


def _movers(question: Question, effect: Effect, share: float) -> tuple[str, ...]:
    """Return the features without which only this share of the adjustment would be left."""
    contrast, treatment = question.contrast, question.contrast.treatment(effect.arm)
    assert treatment is not None
    rows = question.rows[treatment.assigned[question.rows]][:ROWS]
    observed = question.outcome.observed(effect.measure, question.everyone)
    observed = observed._replace(weights=question.target.weights).take(rows)
    terms: dict[str, Term] = {}
    for encoder, values in contrast.adjusted_columns():
        own = values[rows]
        basis = Dummies.of(own, 2, MOST_LEVELS) if encoder.levels else Spline.of(own, KNOTS)
        terms[str(encoder.part or encoder.name)] = basis(own)
    rates, weights = observed.values / observed.sizes, observed.weighted(observed.sizes)
    doses = np.asarray(treatment.residuals + treatment.expected)[rows]
    return tuple(movers(terms, question.adjustment.names, doses, rates, weights, share))
