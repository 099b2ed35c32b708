"""What the rules take in together, as each joins those before it."""

from typing import NamedTuple

import numpy as np

from syflow_widgets.questions import presentation_of
from syflow_widgets.questions.terms import Figure
from syflow_widgets.rules import Rule
from syflow_widgets.session.state import State
from syflow_widgets.table.formatting import percent, plural


class RunningTotal(NamedTuple):
    """The rows that are in one rule or in any earlier one.

    Attributes:
        level: Their rate, their mean or their effect.
        coverage: Their part of the target's total, if that has a meaning.
        is_sampled: Whether those two are of a sample of an engine's rows.
    """

    size: int
    share: float
    level: Figure
    coverage: Figure | None
    is_sampled: bool

    @property
    def extent(self) -> str:
        return f"{plural(self.size, 'row')} ({percent(self.share)})"

    @property
    def level_text(self) -> str:
        name = "difference" if self.level.key == "excess" else self.level.key.replace("_", " ")
        return f"{name} {self.level.text}" + " in the sample" * self.is_sampled

    @property
    def coverage_text(self) -> str:
        return f"{self.coverage.text} {self.coverage.remark}" if self.coverage else ""

    @property
    def text(self) -> str:
        return ", ".join(filter(None, [self.extent, self.level_text, self.coverage_text]))


def running_totals(state: State) -> dict[str, RunningTotal]:
    """Return each rule's running total, if a budget or a direction makes them a list to act on."""
    options, evaluator, question = state.options, state.evaluator, state.question
    is_list = options.budget or (options.goal.sign and len(state.entries) > 1)
    if not (is_list and state.entries) or question.target.kind == "joint":
        return {}
    claim = state.results[state.entries[0].label].claim
    effect, sides = (
        evaluator.choice(claim).levels[0],
        evaluator.sides(claim._replace(within=Rule())),
    )
    shown, totals, rules = presentation_of(question), {}, []
    mask = np.zeros(state.table.n_rows, dtype=bool)
    for entry in state.entries:
        rules.append(entry.rule)
        together = sides.with_mask(mask := mask | state.mask(entry.rule))
        coverage = (x for x in shown.details(together, effect) if x.key == "coverage" and x.title)
        totals[entry.label] = RunningTotal(
            *evaluator.extent(rules, of_any=True),
            shown.average(together, effect),
            next(coverage, None),
            bool(state.table.remote),
        )
    return totals
