"""What each condition of a rule contributes: the rule without it, and its own verdict."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from syflow_widgets.questions import Sides, presentation_of
from syflow_widgets.questions.terms import Figure
from syflow_widgets.rules import Rule
from syflow_widgets.rules.parts import plain_name
from syflow_widgets.session.evaluator import Claim, RuleEvaluator
from syflow_widgets.session.result import Result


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
    """Return the rule's figure without each condition, as text. A joint target has none."""
    claim, texts = result.claim, []
    if evaluator.question.target.kind == "joint":
        return [""] * len(result.rule.conditions)
    for rule in result.rule.shorter():
        level = next(_levels(evaluator, claim, rule))[1]
        has_left = level.key == "excess" and _baseline(evaluator, claim, rule) != claim.within
        name = "difference" if level.key == "excess" else level.key.replace("_", " ")
        texts.append(f"{name} {level.text}" + " among all rows" * has_left)
    return texts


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
