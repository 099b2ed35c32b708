"""A whole rule set at once."""

from collections.abc import Sequence

from syflow_widgets.rules import Rule
from syflow_widgets.ruleset.code import Code, RuleSet
from syflow_widgets.ruleset.finder import Finder
from syflow_widgets.ruleset.terms import PATIENCE, Terms
from syflow_widgets.search.study import Study


def learn(
    study: Study, given: Sequence[Rule], most: int | None, smallest: int, longest: int | None
) -> tuple[Rule, ...]:
    """The given rules, then those that pay for themselves, up to `most` in all."""
    code, features = Code(study), range(len(study.table.features))
    terms = Terms(
        tuple((j, "both") for j in features), smallest, longest or len(features), PATIENCE
    )
    finder, ruleset = Finder(code, terms), RuleSet.of(code, given)
    while most is None or len(ruleset.rules) < most:
        best = next(finder.candidates(ruleset, lambda: None), None)
        if best is None or best.rank <= 0:
            break
        ruleset = ruleset.with_rule(best.rule)
    return ruleset.rules
