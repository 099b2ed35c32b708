"""What each condition adds to its rule."""

from syflow_widgets.quality import QualityName
from syflow_widgets.rules import Condition, Rule
from syflow_widgets.session.evaluator import RuleEvaluator
from syflow_widgets.widgets.payload import Payload


def contributions(
    rule: Rule, outer: Rule, objective: QualityName, gamma: float, evaluator: RuleEvaluator
) -> dict[Condition, Payload]:
    """The size of the rule without each condition, and the share of its score that would go.

    An exception is scored within its `outer` rule, whose own conditions are left out.
    """
    whole, table = evaluator.measure(rule, outer, objective).score(gamma), {}
    for condition in set(rule.conditions) - set(outer.conditions):
        others = Rule(each for each in rule.conditions if each != condition)
        without = evaluator.measure(others, outer, objective)
        loss = (whole - without.score(gamma)) / (whole or 1)
        table[condition] = {"size": without.size, "loss": loss}
    return table
