"""A whole rule set at once: grown greedily, revised in hindsight, and grown again."""

from collections.abc import Sequence
from dataclasses import replace

from syflow_widgets.rules import Rule
from syflow_widgets.ruleset.code import Code, RuleSet
from syflow_widgets.ruleset.constraints import SIZE_EXPONENT, Constraints
from syflow_widgets.ruleset.finder import Finder
from syflow_widgets.search.split import DataSplit

REVISED_RULES = 16  # The earliest ones, which were chosen knowing the least about the others.
CLEAR_GAIN = 5  # In bits, so odds of 32 to 1. A replacement that gains less mostly fits noise.


def learn(
    split: DataSplit, given: Sequence[Rule], most: int | None, smallest: int, longest: int | None
) -> tuple[Rule, ...]:
    """The given rules, then those that pay for themselves, up to `most` in all."""
    code, features = Code(split), range(len(split.table.features))
    constraints = Constraints(
        dict.fromkeys(features, "both"), smallest, longest or len(features), SIZE_EXPONENT
    )
    size_corrected, greedy = (
        Finder(code, constraints),
        Finder(code, replace(constraints, size_exponent=0)),
    )

    ruleset = _grown(RuleSet.of(code, given), size_corrected, most)
    for rule in ruleset.rules[len(given) :][:REVISED_RULES]:
        ruleset = _revised(ruleset, rule, greedy)
    ruleset = _grown(ruleset, size_corrected, most)
    for rule in ruleset.rules[len(given) :]:
        ruleset = min(ruleset.without(rule), ruleset, key=lambda each: each.bits)
    return ruleset.rules


def _grown(ruleset: RuleSet, finder: Finder, most: int | None) -> RuleSet:
    while most is None or len(ruleset.rules) < most:
        best = next(finder.candidates(ruleset), None)
        if best is None or best.rank <= 0:
            break
        ruleset = ruleset.with_rule(best.rule)
    return ruleset


def _revised(ruleset: RuleSet, rule: Rule, finder: Finder) -> RuleSet:
    """The set with a clearly better rule in the place of this one, if there is one."""
    if ruleset.rules.index(rule) in ruleset.partition.model.parents:
        return ruleset  # Its exceptions were written to be read under it.
    replaced = _grown(ruleset.without(rule), finder, len(ruleset.rules))
    return replaced if replaced.bits < ruleset.bits - CLEAR_GAIN else ruleset
