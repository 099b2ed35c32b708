"""What the worker has worked out for one rule, as a plain value that the views only format."""

from collections.abc import Sequence
from dataclasses import dataclass

from syflow_widgets.questions import Finding
from syflow_widgets.rules import Rule
from syflow_widgets.session.evaluator import Claim, RuleEvaluator, Sampling
from syflow_widgets.session.verdicts import RuleTest, Verdict, verdict_of
from syflow_widgets.table.formatting import plural
from syflow_widgets.table.phrases import phrases_of


@dataclass(frozen=True, kw_only=True)
class Result(RuleTest):
    """A rule's size, finding and verdict.

    Attributes:
        rule: The claim's rule, which also knows how its table keeps its columns.
        text: The rule as a sentence has it.
        share: Its share of the counted rows, by weight if there are weights.
        known: The number of rows that its figures rest on.
        groups: The number of groups that they rest on, if there are groups to count.
        is_sampled: Whether the finding is of a sample of an engine's rows.
        sampling: What its target is drawn from.
    """

    label: str
    rule: Rule
    text: str
    size: int
    share: float
    known: int
    groups: int | None
    finding: Finding
    verdict: Verdict
    is_sampled: bool
    sampling: Sampling

    @classmethod
    def of(
        cls,
        evaluator: RuleEvaluator,
        label: str,
        test: RuleTest,
        earlier: Sequence[Rule],
        sampling: Sampling,
    ) -> "Result":
        """Work a rule's result out. `earlier` has the rules that are listed before it."""
        claim, groups, census = test.claim, evaluator.groups, evaluator.census
        table, (size, share) = evaluator.split.table, evaluator.extent([claim.rule])
        return cls(
            **vars(test),
            label=label,
            rule=table.typed(claim.rule),
            text=" and ".join(phrases_of(claim.rule.conditions, table, as_text=True)),
            size=size,
            share=share,
            known=evaluator.known(claim),
            groups=None if groups and groups.are_blocks else evaluator.groups_in(claim),
            finding=_finding(evaluator, claim, earlier),
            verdict=verdict_of(evaluator, test),
            is_sampled=bool(census and not census.has_sums),
            sampling=sampling,
        )

    @property
    def extent(self) -> str:
        """Its size in words, with the rows that the figures rest on if those are fewer."""
        groups = "" if self.groups is None else f" in {plural(self.groups, 'group')}"
        figures = f", with figures from {self.known:,}" * (self.known < self.size)
        return plural(self.size, "row") + figures + groups

    @property
    def summary(self) -> str:
        """The finding and the verdict as one sentence."""
        clause = "in a sample " * self.is_sampled + self.finding.clause(self.others)
        verdict = f"; {self.verdict.clause}" if self.finding.figures else ""
        return f"Where {self.text} ({self.extent}), {clause}{verdict}."


def _finding(evaluator: RuleEvaluator, claim: Claim, earlier: Sequence[Rule]) -> Finding:
    """Return a rule's finding. In a breakdown it also says what the rule adds to earlier ones."""
    finding, breakdown = evaluator.finding(claim), evaluator.question.contrast.breakdown
    if not (breakdown and finding.text and earlier):
        return finding
    added = breakdown.addition(evaluator.parts([*earlier, claim.rule]), -2)
    if claim.within in earlier:  # It plainly adds nothing to the rule around it.
        return finding
    if not claim.within.conditions and added == breakdown.addition(
        evaluator.parts([claim.rule]), 0
    ):
        return finding
    return finding._replace(text=f"{finding.text}; after the rules before it, it adds {added}")
