"""Answers what the page asks for only when it needs it. No query changes the session."""

from collections.abc import Callable
from typing import Any

import numpy as np

from syflow_widgets.rules import Rule
from syflow_widgets.session.code import pandas_code, session_cell
from syflow_widgets.session.report import report_html
from syflow_widgets.session.runner import Runner
from syflow_widgets.session.saving import session_json
from syflow_widgets.session.state import State
from syflow_widgets.widgets import editor, overlaps, payload, wording
from syflow_widgets.widgets.features import IntervalView
from syflow_widgets.widgets.payload import Payload
from syflow_widgets.widgets.peek import peek
from syflow_widgets.widgets.results import Results
from syflow_widgets.widgets.stage import Stage
from syflow_widgets.widgets.steps import steps


class Queries:
    def __init__(self, runner: Runner, stage: Stage, results: Results) -> None:
        self._runner, self._stage, self._results = runner, stage, results

    def reply(self, query: Payload) -> Payload:
        answerers: dict[str, Callable[..., Any]] = {
            "crosstab": self._crosstab,
            "annealing": self._annealing,
            "flow": self._flow,
            "draws": self._draws,
            "overlap": self._overlap,
            "rows": self._rows,
            "history": self._history,
            "check": self._check,
            "export": self._export,
        }
        arguments = dict(query)
        try:
            return {"answer": answerers[arguments.pop("name")](**arguments), "problem": None}
        except Exception as error:  # Its rule may just have gone. The page waits for a reply.
            return {"answer": None, "problem": wording.problem(error)}

    @property
    def _state(self) -> State:
        return self._runner.snapshot().state

    def _crosstab(self, label: str, feature: str) -> Payload:
        """Enough for the page to know the rule's target wherever a bound is dragged."""
        state, view = self._state, self._stage.feature(self._stage.table.position(feature))
        assert isinstance(view, IntervalView)
        others = {each.feature: each for each in state.entry(label).rule.conditions}
        condition = others.pop(view.feature.name, None)
        rows = state.mask(Rule(others.values()))
        cuts, slots = view.slots(condition)
        count = len(cuts) + 2
        return {
            "cuts": cuts.tolist(),
            "sizes": np.bincount(slots[rows], minlength=count).tolist(),
            "profiles": self._stage.target.profiles(rows, slots, count).tolist(),
            "members": view.count(rows),
        }

    def _annealing(self, label: str) -> Payload | None:
        return self._results.annealing(self._state.entry(label))

    def _flow(self, label: str) -> list[float]:
        state = self._state
        fitted = state.evaluator.fitted(state.entry(label).rule)
        return payload.shares(self._stage.target.spread(fitted))

    def _draws(self, label: str | None, count: int) -> list[str]:
        """Images from the flow of a rule, or of all rows."""
        state = self._state
        rule = Rule() if label is None else state.entry(label).rule
        drawn = state.evaluator.draw(rule, count, np.random.default_rng(0))
        return self._stage.target.pictures(drawn)

    def _overlap(self, a: str, b: str) -> Payload:
        return overlaps.detail(self._state, a, b, self._stage.target)

    def _rows(self, label: str, start: int) -> Payload:
        return peek(self._state, label, start, self._stage.target)

    def _history(self) -> list[Payload]:
        return steps(self._runner.snapshot().timeline, self._stage)

    def _check(self, text: str, caret: int) -> Payload:
        return editor.check(text, caret, self._state)

    def _export(self, form: str, label: str | None = None) -> str:
        state = self._state
        if label is not None:
            rule, frame = state.entry(label).rule, state.table.frame
            return rule.to_sql(frame) if form == "sql" else pandas_code(rule, frame)
        if form == "code":
            return session_cell(state, "df")
        return report_html(state) if form == "report" else session_json(state)
