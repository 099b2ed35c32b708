"""Which effect a rule claims, and its test, corrected for the choice of the rule and the effect."""

import math
from collections.abc import Callable, Hashable
from dataclasses import replace

from syflow_widgets.arrays import Ints
from syflow_widgets.questions.catalogue import policy_of
from syflow_widgets.questions.estimators import Question, Sides
from syflow_widgets.questions.terms import Choice, Effect, Goal
from syflow_widgets.stats.correction import corrected
from syflow_widgets.stats.estimates import Estimate
from syflow_widgets.stats.whitening import DependentRows
from syflow_widgets.table.formatting import SMALLEST_SHOWN_P

# From this many standard errors a plain measure is chosen, however clear another one is.
DECISIVE = 8.0
SHARED_BY_GROUPS = 0.0025  # The p-value, by groups, at which an effect is not only some groups'.
PAIRS_COST = 2.0  # The test within groups is a second try, and gets e^−2 of the level.


def corrected_test(sides: Sides, effect: Effect, cost: float) -> Estimate:
    """Return the estimate, corrected for a rule of this cost and for the choice of the effect."""
    estimate = sides.estimate(effect)
    if math.isnan(estimate.value):
        return estimate
    cost += _cost_of(sides.question, effect)
    if sides.steps is not None:  # Blocks of a series are no independent groups.
        estimate = estimate._replace(tail=None)
    others = other_estimates(sides, effect)
    if effect.measure.scale == "root":
        wider = max(estimate.own, estimate.baseline)
        estimate, *others = (each.of_variances(wider) for each in (estimate, *others))
    test = corrected(estimate, cost, others)
    if (
        sides.question.is_plain and effect.measure.scale == "percent"
    ):  # Two shares differ by 1 at most.
        return test._replace(low=max(test.low, -1), high=min(test.high, 1))
    return test


def own_effect(sides: Sides, effect: Effect, cost: float) -> tuple[Estimate, Estimate]:
    """Return a treatment's effect inside a rule of this cost, as it is and corrected."""
    own = sides.of_column(effect.column)

    def work() -> tuple[Estimate, Estimate]:
        if own.refusal or not own.rows[0].any():
            return Estimate(), Estimate()
        estimate = own.question.outcome.within(own, effect._replace(column=None))
        tested = estimate if sides.steps is None else estimate._replace(tail=None)
        test = corrected(tested, cost + _cost_of(sides.question, effect))
        if effect.arm is not None and effect.measure.scale == "percent":
            test = test._replace(low=max(test.low, -1), high=min(test.high, 1))
        return estimate, test

    return own.remember(("own", effect), work)


def _cost_of(question: Question, effect: Effect) -> float:
    """Return what a test pays for the choice of the measure, the arm and the target's column."""
    target = question.everyone.of_column(effect.column).question.target
    columns = 1 if effect.column is None else len(question.columns)
    return effect.measure.cost(target) + math.log(len(question.contrast.arms) * columns)


def holds_within(sides: Sides, effect: Effect, cost: float, times: Callable[[], Ints]) -> bool:
    """Whether a rule of this cost passes among rows of the same cluster alone.

    Nothing that a cluster's rows share can then explain it. It must also be clear from
    cluster to cluster, since each may have an effect of its own. `times` gives the rows' order.
    """
    own, estimate = sides.of_column(effect.column), sides.estimate(effect)
    by_groups = estimate, *other_estimates(sides, effect)
    if not any(x.p < SHARED_BY_GROUPS and x.value * estimate.value > 0 for x in by_groups):
        return False
    comparisons = own.question.contrast.comparisons(own, effect._replace(column=None))
    cost += _cost_of(sides.question, effect) + PAIRS_COST
    pairs = (each.paired(own.design, times()[own.population]) for each in comparisons)
    return any(corrected(each, cost).sign * estimate.value > 0 for each in pairs)


def other_estimates(sides: Sides, effect: Effect) -> list[Estimate]:
    """Return the further estimates of an effect that may pass where the plain one does not."""
    own, effect = sides.of_column(effect.column), effect._replace(column=None)

    def work() -> list[Estimate]:
        if own.steps is None:
            return own.question.contrast.sharper_estimates(own, effect)
        comparisons = own.question.contrast.comparisons(replace(own, clusters=own.steps), effect)
        by_step = [each.whitened(own.design, is_series=True) for each in comparisons]
        by_block = own.question.contrast.comparisons(own, effect)
        return by_step + [each.within(own.design) for each in by_block]

    return own.remember(("others", effect), work)


def design_effect(sides: Sides, effect: Effect) -> float:
    """Return about how many times the variance of independent rows the groups or series cause."""
    own, is_series = sides.of_column(effect.column), sides.steps is not None
    own = replace(own, clusters=own.steps) if is_series else own
    comparisons = own.question.contrast.comparisons(own, effect._replace(column=None))
    rows = (DependentRows(x.scores[-1], x.inside, own.design) for x in comparisons)
    return max(each.design_effect(is_series) for each in rows)


def choose(seen: Sides, goal: Goal, cost: float | None) -> Choice:
    """Choose the clearest way in which the searched rows differ.

    With the rule's `cost`, these rows also test it. If chance could explain that way, the one that
    comes nearest to passing takes its place.
    """
    question = seen.question
    has_rows = all(rows.any() for rows in seen.rows)
    proposals = policy_of(question).proposals(seen, goal) if has_rows else []
    effects = [robust(question, x) for x in proposals or question.effects(goal)[:1]]

    def clarity(effect: Effect) -> float:
        z, handicap = seen.estimate(effect).z, effect.measure.handicap
        z = goal.sign * z if goal.sign else abs(z)
        return z if handicap == 1 else min(z / handicap, DECISIVE)

    first = [each for each in effects if not each.measure.is_fallback]
    tested = max(first, key=clarity) if len(first) > 1 else first[0]
    if cost is not None and has_rows:
        tested = _best_tested(seen, goal, cost, tested, effects)
    levels = []
    for j, column in enumerate(question.columns):
        place = None if column is question else j
        own = tested.measure if place == tested.column else None
        measure = policy_of(column).outcome.level_of(seen.of_column(place), goal, own)
        levels.append(Effect(measure, tested.arm, place))
    sign = goal.sign or (-1 if seen.estimate(tested).value < 0 else 1)
    return Choice(tested, sign, tuple(levels))


def _best_tested(
    seen: Sides, goal: Goal, cost: float, clearest: Effect, proposals: list[Effect]
) -> Effect:
    """Return the clearest effect if it passes, or a plainer one that passes too.

    If none passes, return the one that would bear the highest cost. One that only just passes
    yields to such a one that says the same, or else weaker evidence could get a smaller p-value.
    """
    plain = [] if seen.question.target.kind == "joint" else seen.question.effects(goal)
    effects = [*dict.fromkeys([clearest, *proposals, *(robust(seen.question, x) for x in plain)])]
    if len(effects) == 1:
        return clearest
    others = (x for x in proposals if type(x.measure) is not type(clearest.measure))
    plainer = [x for x in others if x.measure.handicap < clearest.measure.handicap]

    def statement(effect: Effect) -> Hashable:
        target = seen.of_column(effect.column).question.target
        sign = -1 if seen.estimate(effect).value < 0 else 1
        return effect.measure.words(target, sign), effect.arm, effect.column

    for effect in (*plainer, clearest):
        test = corrected_test(seen, effect, cost)
        if test.sign and test.sign * goal.sign >= 0:
            if test.p < SMALLEST_SHOWN_P:
                return effect
            alike = (x for x in effects if type(x.measure) is not type(effect.measure))
            effects = [effect, *(x for x in alike if statement(x) == statement(effect))]
            break

    def nats(effect: Effect) -> float:
        test, target = (
            corrected_test(seen, effect, 0),
            seen.of_column(effect.column).question.target,
        )
        if math.isnan(test.p) or goal.sign * test.value < 0:
            return -math.inf
        return max(test.z, 0) ** 2 / 2 - effect.measure.cost(target)

    return max(effects, key=nats)


def robust(question: Question, effect: Effect) -> Effect:
    """Return the effect with a measure that a few outliers cannot decide."""
    column = question.everyone.of_column(effect.column).question
    return effect._replace(measure=policy_of(column).robust(effect.measure))
