"""Whether chance could explain a rule, in words for its card, its sentence and the report."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

from syflow_widgets.questions import presentation_of
from syflow_widgets.questions.terms import THE_REST
from syflow_widgets.session.confirmation import Confirmation
from syflow_widgets.session.evaluator import Claim, Doubt, RuleEvaluator
from syflow_widgets.stats.estimates import Estimate
from syflow_widgets.table.groups import Groups

Kind = Literal["supported", "chance", "open", "untested"]
BEYOND_CHANCE, COULD_BE_CHANCE = "Beyond chance", "Could be chance"
WORDS = {True: BEYOND_CHANCE, False: COULD_BE_CHANCE}
NOTHING_SUPPORTED = (
    "No rule is beyond chance. A search finds something even in noise, so these rules are only "
    "leads. That does not show that there are no differences."
)


@dataclass(frozen=True, kw_only=True)
class RuleTest:
    """How a rule was tested, and what came of it.

    Attributes:
        baseline: The label of the rule that it is tested within, if any.
        is_held_out: Whether the held-out rows test it, and not the corrected test on all rows.
        doubt: The suspected grouping on which its verdict hangs, if any.
        confirmed: The verdict of the `confirmation`, unless that hangs on a grouping.
    """

    claim: Claim
    baseline: str | None
    is_held_out: bool
    supported: bool | None
    doubt: Doubt | None
    confirmation: Confirmation | None
    confirmed: bool | None

    @property
    def others(self) -> str:
        return rest_of(self.baseline)


def rest_of(baseline: str | None) -> str:
    """Return the words for the rows that a rule is compared with, within another or in all rows."""
    return f"{THE_REST} of {baseline}" if baseline else THE_REST


class Verdict(NamedTuple):
    """A verdict in words. It is "open" where it hangs on a suspected grouping.

    Attributes:
        text: A few words that stand alone.
        clause: The end of a sentence on the finding, with the interval.
        detail: Whole sentences on how the verdict was reached.
        interval: The one to quote, if there is one.
    """

    kind: Kind
    text: str
    clause: str
    detail: str
    interval: str = ""


def verdict_of(evaluator: RuleEvaluator, test: RuleTest) -> Verdict:
    claim, confirmation = test.claim, test.confirmation
    if evaluator.finding(claim).is_refused:
        detail = f"No comparison can be made, since {evaluator.sides(claim).refusal}."
        return Verdict("untested", "Cannot be tested", "this cannot be tested", detail)
    if confirmation and test.confirmed is not None:
        return _confirmed(confirmation)
    if test.doubt:
        return _open(evaluator, test, test.doubt)
    if test.supported is None:
        return _untested(evaluator, test)
    return _held_out(evaluator, test) if test.is_held_out else _corrected(evaluator, test)


def _corrected(evaluator: RuleEvaluator, test: RuleTest) -> Verdict:
    interval = _interval(evaluator, test, evaluator.corrected(test.claim))
    quoted = f" (corrected 95% interval: {interval})" * bool(interval)
    rows = "all rows" if not evaluator.census or evaluator.census.tests_all_rows else "the sample"
    method = (
        f"The test is of its {_figure(evaluator, test)} against that of {test.others}, on {rows}. "
        "It allows for every rule that could have been found or written, and so does the interval."
    )
    if test.supported:
        clause = f"chance cannot explain this{quoted}"
        return Verdict("supported", BEYOND_CHANCE, clause, method, interval)
    return _chance(quoted, method, interval)


def _held_out(evaluator: RuleEvaluator, test: RuleTest) -> Verdict:
    unit, interval = (
        evaluator.split.unit,
        _interval(evaluator, test, evaluator.held_out_estimate(test.claim)),
    )
    quoted = f" (95% interval on those: {interval})" * bool(interval)
    method = (
        f"The test is of its {_figure(evaluator, test)} against that of {test.others}, on the "
        f"{evaluator.held_out_rows:,} rows that the search never saw. It allows for every rule "
        "that was tested on them."
    )
    if test.supported:
        clause = f"this held up on unseen {unit}{quoted}"
        return Verdict("supported", f"Held up on unseen {unit}", clause, method, interval)
    return _chance(f", going by unseen {unit}{quoted}", method, interval)


def _chance(remark: str, method: str, interval: str) -> Verdict:
    detail = f"{method} A real difference may be too faint for these rows to show."
    clause = f"chance could explain this{remark}"
    return Verdict("chance", COULD_BE_CHANCE, clause, detail, interval)


def _open(evaluator: RuleEvaluator, test: RuleTest, doubt: Doubt) -> Verdict:
    groups, supposition = doubt.groups, doubt.groups.supposition
    interval = _interval(evaluator, test, evaluator.corrected(test.claim))
    quoted = f" (corrected 95% interval: {interval})" * bool(interval)
    is_tested = not math.isnan(doubt.estimate.p)
    other = "it could" if is_tested else "there are too few cases to tell"
    clause = (
        f"chance cannot explain this if the rows are independent{quoted}, but {other} if "
        f"{supposition}. To settle that, call configure(groups=False) or "
        f"configure(groups={_argument(groups)})"
    )
    second = COULD_BE_CHANCE if is_tested else "Too few cases to tell"
    detail = f"{second} if {supposition}."
    return Verdict("open", f"{BEYOND_CHANCE} if the rows are independent", clause, detail, interval)


def _argument(groups: Groups) -> str:
    columns = groups.columns or []
    return repr(True if groups.are_blocks else columns[0] if len(columns) == 1 else columns)


def _untested(evaluator: RuleEvaluator, test: RuleTest) -> Verdict:
    groups = evaluator.groups
    is_descriptive = evaluator.scope(test.claim) == "these"
    if groups and is_descriptive and (test.is_held_out or not groups.are_blocks):
        these = "this period" if groups.are_blocks else f"these {groups.name}"
        clause = f"this describes {these}, and says nothing of others"
        detail = "It only says which rows are meant, so no other rows can put it to the test."
        return Verdict("untested", f"Describes {these} only", clause, detail)
    if evaluator.corrected(test.claim).value == 0:
        detail = "Nothing varies among the rows that are compared."
        return Verdict("untested", "Cannot be tested", "this cannot be tested", detail)
    unit = groups.name if groups and not groups.are_blocks else "rows"
    detail = f"So few {unit} carry the comparison that a rule of this length cannot be tested."
    if test.is_held_out:
        detail = f"Too few of its {unit} were held out to test it."
    clause = f"there are too few {unit} to tell whether chance could explain this"
    return Verdict("untested", f"Too few {unit} to tell", clause, detail)


def _confirmed(confirmation: Confirmation) -> Verdict:
    where = confirmation.where
    detail = f"The rule was tested as it stands, on {where} that had no part in choosing it."
    # The sentence's own figures are of the rows that chose the rule. These are the unbiased ones.
    quoted = "".join(
        f". {title} on those: {figure} {interval}".rstrip()
        for title, figure, interval in confirmation.lines[:1]
    )
    if confirmation.verdict:
        clause = f"this was confirmed on {where}{quoted}"
        return Verdict("supported", f"Confirmed on {where}", clause, detail)
    clause = f"this was not confirmed on {where}{quoted}"
    return Verdict("chance", f"Not confirmed on {where}", clause, detail)


def _figure(evaluator: RuleEvaluator, test: RuleTest) -> str:
    tested = evaluator.choice(test.claim).tested
    return presentation_of(evaluator.question.columns[tested.column or 0]).tested_name(tested)


def _interval(evaluator: RuleEvaluator, test: RuleTest, estimate: Estimate) -> str:
    tested = evaluator.choice(test.claim).tested
    shown = presentation_of(evaluator.question.columns[tested.column or 0])
    return "" if math.isnan(estimate.low) else shown.interval(tested, estimate)
