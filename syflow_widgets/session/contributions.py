"""What each condition of a rule contributes: the rule without it, and its own verdict."""

import math
from collections.abc import Iterator
from typing import Any

import pandas as pd

from syflow_widgets.questions import Sides, presentation_of
from syflow_widgets.questions.measures import Measure
from syflow_widgets.questions.terms import Figure
from syflow_widgets.rules import Rule
from syflow_widgets.rules.parts import plain_name
from syflow_widgets.session.evaluator import Claim, RuleEvaluator
from syflow_widgets.session.result import Result
from syflow_widgets.table.formatting import significant


def contribution_table(evaluator: RuleEvaluator, result: Result, gamma: float) -> pd.DataFrame:
    """Return the frame of `Subgroup.contributions`."""
    rule, goal, rows = result.rule, result.claim.goal, []
    claims = [Claim(rule, others, goal) for others in rule.shorter()]
    for condition, claim in zip(rule.conditions, claims, strict=True):
        without = evaluator.merit(claim.within, goal.objective)
        row = {"feature": plain_name(condition.feature), "condition": str(condition)}
        row |= {"size_without": without.size, "score_without": without.score(gamma)}
        for sides, level in _levels(evaluator, result.claim, claim.within):
            row |= named_for(sides, {f"{level.key}_without": level.value})
        rows.append(row | {"p_value": evaluator.p_value(claim, result.is_held_out)})
    verdicts = evaluator.verdicts(claims, result.is_held_out)
    supported = pd.array([*map(evaluator.supported, claims, verdicts)], dtype="boolean")
    return pd.DataFrame(rows).astype({"p_value": float}).assign(supported=supported)


def levels_without(evaluator: RuleEvaluator, result: Result) -> list[str]:
    """Return the figure that the rule's finding quotes, without each condition, as text."""
    return [_found_figure(evaluator, result.claim, rule) for rule in result.rule.shorter()]


def _found_figure(evaluator: RuleEvaluator, claim: Claim, rule: Rule) -> str:
    choice, baseline = evaluator.choice(claim), _baseline(evaluator, claim, rule)
    tested = choice.tested
    sides = evaluator.sides(Claim(rule, baseline, claim.goal)).of_column(tested.column)
    level = presentation_of(sides.question).average(sides, tested._replace(column=None))
    is_of_target = level.key in ("mean", "rate", "excess")  # It is no gap, slope or contribution.
    if is_of_target and not (tested in choice.levels and level.text):
        return tested.measure.named(sides.target, _own_figure(sides, tested.measure))
    where = " among all rows" * (level.key == "excess" and baseline != claim.within)
    if tested.measure.scale == "hazard" and level.key != "median_survival":
        effect, within = tested._replace(column=None), sides.question.outcome.within
        ratio = sides.estimate(effect) if level.key == "excess" else within(sides, effect)
        text = significant(tested.measure.displayed(ratio).value)
        return "" if math.isnan(ratio.value) else f"hazard ratio {text}{where}"
    name = "difference" if level.key == "excess" else level.key.replace("_", " ")
    return f"{name} {level.text}{where}"


def _own_figure(sides: Sides, measure: Measure) -> float:
    """Return a measure of the subgroup alone. Unlike an estimate, it needs no other rows."""
    if sides.totals:
        sums = sides.totals.moments(sides, measure)[0]
        return sums.sum / (sums.size or math.nan)
    scores = sides.question.outcome.observed(measure, sides)
    return scores._replace(weights=sides.target.weights).ratio(sides.rows[0])


def _levels(evaluator: RuleEvaluator, claim: Claim, rule: Rule) -> Iterator[tuple[Sides, Figure]]:
    """Yield for each column another rule's figure, of the kind that sums the claim up."""
    other = Claim(rule, _baseline(evaluator, claim, rule), claim.goal)
    for effect in evaluator.choice(claim).levels:
        sides = evaluator.sides(other).of_column(effect.column)
        yield sides, presentation_of(sides.question).average(sides, effect._replace(column=None))


def _baseline(evaluator: RuleEvaluator, claim: Claim, rule: Rule) -> Rule:
    """Return the baseline for another rule's adjusted figures: the claim's, if that holds it."""
    is_inside = not (evaluator.mask(rule) & ~evaluator.mask(claim.within)).any()
    return claim.within if is_inside and evaluator.question.adjustment.names else Rule()


def named_for(sides: Sides, figures: dict[str, Any]) -> dict[str, Any]:
    """Return one column's figures, named as `mean[name]` if the target has several columns."""
    if len(sides.question.whole.columns) == 1:
        return figures
    return {f"{key}[{sides.question.target.name}]": value for key, value in figures.items()}
