"""The frontier of a rule: the best rules like it, from few extreme rows to many mild ones."""

import math
from dataclasses import dataclass, replace
from importlib import import_module
from typing import NamedTuple, Self

import pandas as pd

from syflow_widgets.questions import Choice, inference, presentation_of, reporting
from syflow_widgets.rules import Rule
from syflow_widgets.rules.interrupts import supervisor
from syflow_widgets.session import libraries
from syflow_widgets.session.evaluator import Claim
from syflow_widgets.session.searches import request_for_rerun
from syflow_widgets.session.state import Entry, State
from syflow_widgets.stats.estimates import LEVEL, Estimate


class Point(NamedTuple):
    """One rule of a frontier.

    Attributes:
        test: The rule's estimate of the frontier's effect, with its corrected interval.
        coverage: Its share of the target's total, or of a class. It is NaN if there is no total.
    """

    claim: Claim
    size: int
    share: float
    test: Estimate
    coverage: float
    supported: bool | None


@dataclass(frozen=True)
class Frontier:
    """The rules that a search gave for one entry, which are all measured by that entry's `choice`.

    Attributes:
        source: The claim of the rule that it was traced from.
        setting: All else that the search depended on.
    """

    source: Claim
    choice: Choice
    rules: tuple[Rule, ...]
    setting: object

    @classmethod
    def of(cls, state: State, entry: Entry) -> Self:
        """Search for an entry's frontier, on the caller's thread and under its supervisor."""
        load_search(state)
        request = request_for_rerun(state, entry)
        request = replace(request, options=replace(state.options, **vars(entry.goal)))
        source = Claim(entry.rule, request.within or Rule(), entry.goal)
        choice = state.evaluator.choice(source)
        rules = import_module(libraries.SYFLOW).frontier(request, choice, supervisor.get().check)
        return cls(source, choice, tuple(rules), _setting(state, entry))

    def serves(self, state: State, entry: Entry) -> bool:
        """Whether it still stands for an entry, as it does after one of its rules was taken."""
        is_on_it = entry.rule in (self.source.rule, *self.rules)
        return is_on_it and self.setting == _setting(state, entry)

    def points(self, state: State, *others: Rule) -> list[Point]:
        """Return the points of its rules and of any `others`, from the smallest to the largest."""
        rules = dict.fromkeys([*others, *self.rules])
        claims = [self.source._replace(rule=rule) for rule in rules]
        state.evaluator.count([], claims)
        points = (self._point(state, claim) for claim in claims)
        return sorted((x for x in points if not math.isnan(x.test.value)), key=lambda x: x.size)

    def _point(self, state: State, claim: Claim) -> Point:
        evaluator, tested = state.evaluator, self.choice.tested
        sides, test = evaluator.sides(claim), evaluator.corrected(claim)
        if evaluator.choice(claim).tested != tested:
            test = inference.corrected_test(sides, tested, evaluator.cost(claim))
        verdict = evaluator.supported(claim, None if math.isnan(test.p) else test.p < LEVEL)
        level, own = self.choice.levels[tested.column or 0], sides.of_column(tested.column)
        figures = presentation_of(own.question).details(own, level._replace(column=None))
        coverage = next((each.value for each in figures if each.key == "coverage"), math.nan)
        return Point(claim, *evaluator.extent([claim.rule]), test, coverage, verdict)

    def shown(self, state: State, point: Point) -> Estimate:
        """Return a point's estimate on the scale of the column `estimate` of `to_frame()`."""
        sides = state.evaluator.sides(point.claim)
        return reporting.quote_tested(sides, self.choice, point.test).estimate

    def to_frame(self, state: State) -> pd.DataFrame:
        rows = [
            (str(x.claim.rule), x.size, x.share, *self.shown(state, x)[:3], x.coverage, x.supported)
            for x in self.points(state)
        ]
        names = "rule size share estimate corrected_low corrected_high coverage supported"
        return pd.DataFrame(rows, columns=names.split()).astype({"supported": "boolean"})


def load_search(state: State) -> None:
    """Import what a frontier needs. Call it on the user's thread before another one searches."""
    libraries.load([libraries.SYFLOW, *libraries.needed_for(state, searches=True)])


def _setting(state: State, entry: Entry) -> object:
    others = [each.rule for each in state.entries if each is not entry]
    own = entry.goal, dict(entry.locked), entry.refines
    return state.evaluator, state.options, state.dropped, state.disliked, others, own
