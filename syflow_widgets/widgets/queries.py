"""Answers what the page asks for only when it needs it. No query changes the session."""

import numpy as np

from syflow_widgets.rules import Rule
from syflow_widgets.session.report import report_html
from syflow_widgets.session.runner import Runner, message_of
from syflow_widgets.session.state import State
from syflow_widgets.widgets import editor, encoding, overlaps, trust
from syflow_widgets.widgets.context import ViewContext
from syflow_widgets.widgets.crosstab import crosstab
from syflow_widgets.widgets.features import IntervalView
from syflow_widgets.widgets.messages import (
    Alternative,
    Answer,
    Check,
    Crosstab,
    EvidenceDetail,
    OverlapDetail,
    QueryMessage,
    Returns,
    RowPreview,
)
from syflow_widgets.widgets.payloads import Packed, Profile, Replay
from syflow_widgets.widgets.results import ResultsView
from syflow_widgets.widgets.row_preview import row_preview


class QueryHandler:
    def __init__(self, runner: Runner, context: ViewContext, results: ResultsView) -> None:
        self._runner, self._context, self._results = runner, context, results

    def answer(self, message: QueryMessage) -> Answer:
        """Each name in `messages.Queries` is a method here."""
        arguments, answer, problem = dict(message["query"]), None, None
        try:
            answer = getattr(self, arguments.pop("name"))(**arguments)
        except Exception as error:  # Its rule may just have gone. The page waits for a reply.
            problem = message_of(error)
        return {"type": "answer", "id": message["id"], "answer": answer, "problem": problem}

    @property
    def _state(self) -> State:
        return self._runner.snapshot().state

    def crosstab(self, label: str, feature: str) -> Crosstab:
        view = self._context.feature(self._context.table.position(feature))
        assert isinstance(view, IntervalView)
        state = self._state
        return crosstab(state, label, view, self._context.target_on(state.evaluator.split))

    def annealing(self, label: str) -> Replay | None:
        state = self._state
        return self._results.annealing(state.entry(label), state)

    def evidence(self, label: str) -> EvidenceDetail:
        return trust.evidence(self._state, label)

    def alternatives(self, label: str) -> list[Alternative]:
        return trust.alternatives(self._state, label, self._context)

    def returns(self, label: str) -> Returns | None:
        return trust.returns(self._state, label, self._runner.resampler.latest, self._context)

    def flow(self, label: str) -> Profile:
        state = self._state
        fitted = state.evaluator.fitted(state.entry(label).rule)
        return encoding.shares(self._context.target.spread(fitted))

    def draws(self, label: str | None, count: int) -> list[Packed]:
        """Images from the flow of a rule, or of all rows."""
        state = self._state
        rule = Rule() if label is None else state.entry(label).rule
        drawn = state.evaluator.draw(rule, count, np.random.default_rng(0))
        return self._context.target.pictures(drawn)

    def overlap(self, a: str, b: str) -> OverlapDetail:
        state = self._state
        return overlaps.detail(state, a, b, self._context.target_on(state.evaluator.split))

    def rows(self, label: str, start: int) -> RowPreview:
        return row_preview(self._state, label, start, self._context.target)

    def check(self, text: str, caret: int) -> Check:
        return editor.check(text, caret, self._state)

    def report(self) -> str:
        return report_html(self._runner.snapshot().timeline)
