"""The session's searches again, on half of its rows."""

from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from threading import Event
from typing import NamedTuple, TypeAlias

import numpy as np

from syflow_widgets import ruleset
from syflow_widgets.quality import Question
from syflow_widgets.rules import Rule
from syflow_widgets.search.options import Options
from syflow_widgets.search.request import Found, Request
from syflow_widgets.search.split import DataSplit, random_share
from syflow_widgets.session.evaluator import RuleEvaluator
from syflow_widgets.session.labels import label_at
from syflow_widgets.session.searches import find_exception, find_more
from syflow_widgets.session.state import Entry, State
from syflow_widgets.session.watch import Activity, Watch

MOST_RETIRED = 5  # Removed rules would come first again, so a search goes this much deeper.


class Aim(NamedTuple):
    """What a search looks for: any rules, or else exceptions `within` one."""

    question: Question
    within: Rule

    @classmethod
    def of(cls, state: State, label: str) -> "Aim":
        """An exception spells out the other rule's conditions, and does not just fit in."""
        rule, within, question = state.claims[label]
        return cls(question, within if rule & within == rule else Rule())


Resample: TypeAlias = dict[Aim, list[Rule]]


@dataclass(frozen=True)
class Plan:
    """All that a worker needs. `counts` says how many rules to search for."""

    split: DataSplit
    options: Options
    dropped: tuple[Hashable, ...]
    disliked: tuple[Rule, ...]
    counts: dict[Aim, int]

    @classmethod
    def of(cls, state: State) -> "Plan":
        counts = Counter(Aim.of(state, entry.label) for entry in state.entries)
        for aim in counts:
            retired = sum(Aim(each.question, each.within) == aim for each in state.retired)
            counts[aim] += min(retired, MOST_RETIRED)
        return cls(state.evaluator.split, state.options, state.dropped, state.disliked, counts)

    def suits(self, state: State) -> bool:
        """Whether a search in this state would still be the one that was repeated."""
        own = self.split.table.adjusted, self.options, self.dropped, self.disliked
        return own == (state.table.adjusted, state.options, state.dropped, state.disliked)


def resample(plan: Plan, number: int, stop: Event) -> Resample:
    """The rules of one half. Each odd half is what the one before it left out."""
    try:
        evaluator = RuleEvaluator(_half(plan.split, plan.options.seed, number))
    except ValueError:  # The half has next to no target to search.
        return {aim: [] for aim in plan.counts}
    found = {}
    for aim, count in plan.counts.items():
        options = replace(plan.options, **vars(aim.question))
        state = State(evaluator, options, dropped=plan.dropped, disliked=plan.disliked)
        found[aim] = _search(state, aim, count, _SilentContext(stop))
    return found


def _half(split: DataSplit, seed: int, number: int) -> DataSplit:
    table = split.table
    random = np.random.default_rng([seed, number // 2, 1])
    left_out = random_share(random.permutation(table.n_rows), 0.5, table.clusters) ^ bool(
        number % 2
    )
    # Rows that were set apart, such as a later year, stay so.
    if not isinstance(table.holdout, float):
        left_out |= split.held_out
    half = DataSplit(replace(table, holdout=left_out), split.seed)
    half.adjusters = dict(split.adjusters)  # No half is tested, so none needs a fit of its own.
    return half


def _search(state: State, aim: Aim, count: int, context: "_SilentContext") -> list[Rule]:
    if not aim.within.conditions:
        *_, state = state, *find_more(state, context, count)
        return [entry.rule for entry in state.entries]
    parent = Entry(context.new_label(), aim.within, "written", aim.question)
    state = state.with_entry(parent)
    for _ in range(count):
        state = find_exception(state, parent, None, context) or state
    return [entry.rule for entry in state.entries[1:]]


class _SilentContext:
    """The `Context` of searches that can be stopped, but are not shown."""

    def __init__(self, stop: Event) -> None:
        self.labels_used = 0
        self._watch = Watch(Activity("", Rule()), lambda _: None, stop)

    def search(self, request: Request, label: str | None) -> Found | None:
        return self._watch.run(request)

    def learn(self, request: Request, most: int | None) -> Iterator[tuple[Rule, ...]]:
        return ruleset.learn(request, most, self._watch.check)

    def new_label(self) -> str:
        self.labels_used += 1
        return label_at(self.labels_used - 1)
