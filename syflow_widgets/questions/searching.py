"""All that a search asks of a question: a model to maximise, and which rules it may return."""

import math
from collections.abc import Callable

import numpy as np

from syflow_widgets import tuning
from syflow_widgets.arrays import Bools, Floats, Ints
from syflow_widgets.questions.catalogue import policy_of
from syflow_widgets.questions.estimators import Question, Sides, remembered
from syflow_widgets.questions.inference import (
    DECISIVE,
    choose,
    corrected_test,
    other_estimates,
    robust,
)
from syflow_widgets.questions.models import FlowModel, ShiftModel, TargetModel, WeightedModel
from syflow_widgets.questions.terms import Effect, Goal, ObjectiveName
from syflow_widgets.stats.estimates import Scores
from syflow_widgets.stats.regression import unexplained_share
from syflow_widgets.stats.target_bins import TargetBins
from syflow_widgets.stats.weighted import effective_count, mean, winsorized

CONFOUNDED = 0.96  # The share of the variance in membership that the given columns leave.


def check_goal(question: Question, goal: Goal) -> None:
    """Refuse a goal that makes no sense for this question."""
    policy = policy_of(question)
    if refusal := policy.outcome.refusal(goal) or policy.refusal(goal):
        raise ValueError(refusal)


def usual_objective(question: Question) -> ObjectiveName:
    """Return the objective that a question has unless another is named."""
    return next(iter(policy_of(question).objectives))


def prepare(question: Question, goal: Goal, check: Callable[[], None]) -> None:
    """Fit the models ahead of a search, calling `check` so that Stop is heard."""
    policy_of(question).prepare(goal, check)
    for effect in () if question.is_plain else question.effects(goal):
        check()
        _standard_residuals(question, effect)


def target_model(
    question: Question,
    goal: Goal,
    bins: TargetBins,
    rows: Ints,
    beside: Bools | None,
    strata: Ints | None,
    only: Effect | None = None,
) -> TargetModel:
    """Return the model for a search among `rows`, with given columns fitted `beside` any rule.

    It sees `only` one effect, if that is given, and otherwise all that the goal allows.
    """
    among = np.zeros(len(question.frame), dtype=bool)
    among[rows] = True
    mask = question.everyone.mask if beside is None else beside
    sides = Sides(question, mask, among, question.table.clusters, lambda: bins, strata=strata)
    order = rows if among.all() else (among.cumsum() - 1)[rows]
    model = policy_of(question).model(sides, goal, order)
    if model is None or (only and isinstance(model, FlowModel)):  # A flow fits any effect.
        effects = [only] if only else question.effects(goal)
        levels = max(sum(each.measure.handicap == 1 for each in effects), 1)
        costs = [math.log(levels) + tuning.SCALE_COST * (x.measure.handicap > 1) for x in effects]
        residuals = [_residuals(sides, effect).take(order) for effect in effects]
        model = ShiftModel(residuals, costs, goal.sign)
    weights = question.target.weights_of(rows)
    return model if weights is None or model.is_weighted else WeightedModel(model, weights)


def admits(seen: Sides, goal: Goal) -> bool:
    """Whether a search may return these rows: they can be compared, and lie the way asked."""
    if seen.question.is_plain and not goal.sign:
        return True
    values = (
        seen.estimate(robust(seen.question, effect)).value for effect in seen.question.effects(goal)
    )
    return any(goal.sign * x > 0 if goal.sign else not math.isnan(x) for x in values)


def stands_out(seen: Sides, goal: Goal, cost: float) -> bool:
    """Whether the claim of a rule of this cost would not fail as a single planned test."""
    # Each row of totals holds many cases, by which such a test would pass.
    if seen.question.table.cells or is_decisive(seen, goal, 0):
        return True
    tested = choose(seen, goal, cost).tested
    estimate = seen.estimate(tested)
    if estimate.sign or math.isnan(estimate.p):
        return estimate.value != 0
    return any(x.sign * estimate.value > 0 for x in other_estimates(seen, tested))


def is_decisive(seen: Sides, goal: Goal, cost: float) -> bool:
    """Whether a rule of this cost passes by far in a plain effect, which is quick to tell."""
    z_values = (
        seen.estimate(robust(seen.question, effect)).z for effect in seen.question.effects(goal)
    )
    least = DECISIVE + math.sqrt(2 * cost)
    return any((goal.sign * z if goal.sign else abs(z)) > least for z in z_values)


def passes_plainly(seen: Sides, goal: Goal, cost: float) -> bool:
    """Whether a rule of this cost passes its test in a plain effect, so that no shape is sought."""
    if is_decisive(seen, goal, cost):
        return True
    effects = [] if seen.question.target.kind == "joint" else seen.question.effects(goal)
    signs = (corrected_test(seen, robust(seen.question, each), cost).sign for each in effects)
    return any(sign and sign * goal.sign >= 0 for sign in signs)


def is_confounded(seen: Sides, goal: Goal) -> bool:
    """Whether a subgroup has a plain effect, and much to do with the given columns."""
    if seen.design is None or unexplained_share(seen.inside, seen.design) > CONFOUNDED:
        return False
    levels = (each for each in seen.question.effects(goal) if each.measure.handicap == 1)
    return any(abs(seen.estimate(each).z) > DECISIVE / 2 for each in levels)


def strength(sides: Sides, goal: Goal) -> float:
    """Return what a score multiplies the subgroup's size by: KL, or a standardised shift."""
    question, known = sides.question, sides.target.known
    if (divergence := policy_of(question).divergence(sides, goal)) is not None:
        return divergence
    inside, weights = sides.mask[known], sides.target.weights_of(known & sides.mask)
    residuals = (_standard_residuals(question, effect) for effect in question.effects(goal))
    return max(abs(mean(x.values[inside], weights)) for x in residuals) if inside.any() else 0.0


def differ(question: Question, first: Bools, second: Bools, groups: Ints | None) -> bool:
    """Whether two sets of rows differ in any effect, by the Bayesian information criterion."""
    known = question.target.known
    rows = np.flatnonzero((first | second)[known])
    sides = (inside := first[known][rows]), ~inside
    residuals = [
        _standard_residuals(question, effect).take(rows) for effect in question.effects(Goal())
    ]
    clusters = None if groups is None else groups[known][rows]
    cases = effective_count(np.bincount(rows if clusters is None else clusters))
    if not all(side.any() for side in sides):
        return False
    squares = (_squared_z(each, sides, clusters) for each in residuals)
    return max(squares) > max(math.log(cases), 3) + 2 * math.log(len(residuals))


def searched_scores(question: Question, rows: Ints) -> list[Floats]:
    """Return about what a search adds up: these rows' residuals, and for a spread their sizes."""
    places = (question.target.known.cumsum() - 1)[rows]
    levels = [
        winsorized(_standard_residuals(question, x).values[places])
        for x in question.effects(Goal("mean"))
    ]
    return levels + [abs(each) for each in levels if question.adjustment.shapes()]


@remembered
def _standard_residuals(question: Question, effect: Effect) -> Scores:
    """Return the residuals of all rows with a target, in standard deviations."""
    own = _residuals(question.everyone, effect)
    values = own.values / (abs(own.values).max(initial=0) or 1)
    return own._replace(values=values / (math.sqrt(mean(values**2, own.weights)) or 1))


def _residuals(sides: Sides, effect: Effect) -> Scores:
    """Return the scores, less what the given columns explain beside the subgroup."""
    scores = sides.scores(effect)
    expected = scores.expected(sides.design, sides.inside if sides.inside.any() else None)
    residuals = scores._replace(values=scores.values - expected)
    if effect.measure.scale != "percent" or sides.design is None or not (scores.sizes == 1).all():
        return residuals
    # A row whose class is all but certain says little, unless it is the other one.
    variances = (expected * (1 - expected)).clip(0)
    is_flag = np.isin(scores.values, (0, 1)).all()
    return residuals._replace(sizes=variances + 0.1 * variances.mean()) if is_flag else residuals


def _squared_z(scores: Scores, sides: tuple[Bools, Bools], clusters: Ints | None) -> float:
    """Return z² of a difference quickly, with the larger of the robust and the pooled error."""
    totals = np.array([scores.weighted(scores.sizes)[side].sum() for side in sides])
    if not totals.all():
        return 0.0
    coefficients = scores.weighted(np.where(sides[0], 1 / totals[0], -1 / totals[1]))
    residuals = scores.values - scores.ratio() * scores.sizes
    terms = coefficients * residuals
    pooled = coefficients**2 @ scores.sizes * (residuals @ residuals) / scores.sizes.sum()
    sums = terms if clusters is None else np.bincount(clusters, terms)
    return float(terms.sum() ** 2 / max(sums @ sums, pooled, 1e-12))
