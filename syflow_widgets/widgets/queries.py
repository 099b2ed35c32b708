"""Answers the page's queries. No query changes the session."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from syflow_widgets.rules import Rule, find_column, whole_of
from syflow_widgets.rules.extraction import LISTS
from syflow_widgets.rules.interrupts import supervisor
from syflow_widgets.search.request import Stopped
from syflow_widgets.session.evaluator import Sampling
from syflow_widgets.session.report import report_html
from syflow_widgets.session.runner import Runner, message_of
from syflow_widgets.session.state import State
from syflow_widgets.table.formatting import level_name
from syflow_widgets.widgets import drag, editor, evidence, overlaps
from syflow_widgets.widgets.asking import asked, columns_of
from syflow_widgets.widgets.context import ViewContext
from syflow_widgets.widgets.features import IntervalView
from syflow_widgets.widgets.frontier import FrontierView
from syflow_widgets.widgets.messages import (
    Alternative,
    Answer,
    Check,
    Columns,
    Crosstab,
    EvidenceDetail,
    Frontier,
    MoveCommand,
    MovePreview,
    OverlapDetail,
    QueryMessage,
    Returns,
    RowPreview,
    TargetMap,
    Term,
)
from syflow_widgets.widgets.payloads import Packed, Profile, Replay
from syflow_widgets.widgets.results import ResultsView
from syflow_widgets.widgets.target_map import target_map
from syflow_widgets.widgets.targets import TargetView
from syflow_widgets.widgets.targets.base import cells_of

PAGE_ROWS = 8
MOST_COLUMNS = 200
LONGEST_CELL = 60
EXACT_DIGITS, ROUNDED_DIGITS = 12, 6


def row_preview(state: State, label: str, start: int, target: TargetView) -> RowPreview:
    """Return one page of a rule's rows. The target and the rule's features come first."""
    table, rule = state.table, state.entry(label).rule
    rows = np.flatnonzero(state.mask(rule))[start : start + PAGE_ROWS]
    frame = table.frame.iloc[rows]
    subjects = *rule.subjects, *(feature.name for feature in table.features)
    names = list(dict.fromkeys(map(whole_of, subjects)))
    columns = [(str(name), cells_of(find_column(frame, name))) for name in names[:MOST_COLUMNS]]
    return {
        "start": start,
        "pageRows": PAGE_ROWS,
        "more": len(names) - len(columns),
        "index": [_text(name) for name in frame.index],
        "pictures": target.pictures(table.target.values[rows].astype(float)),
        "columns": [
            {"name": name, "cells": [_text(value) for value in cells]}
            for name, cells in [*target.columns(rows), *columns]
        ],
    }


def _text(value: Any) -> str | None:
    if isinstance(value, LISTS):
        value = ", ".join(map(str, value)) or "none"
    if pd.isna(value) is True:
        return None
    text = _float_text(value) if isinstance(value, float | np.floating) else level_name(value)
    return text if len(text) <= LONGEST_CELL else f"{text[: LONGEST_CELL - 1]}…"


def _float_text(value: Any) -> str:
    """Format a number in full, or else round it and mark it with "≈"."""
    shortest = float(str(value))  # A float32 has fewer digits than its float64.
    if not shortest % 1 or float(f"{shortest:.{EXACT_DIGITS}g}") == shortest:
        return level_name(shortest)
    digits = max(ROUNDED_DIGITS, len(f"{abs(shortest):.0f}") + 2)
    return f"≈{shortest:.{digits}g}"


class QueryHandler:
    def __init__(
        self, runner: Runner, context: ViewContext, results: ResultsView, page: Callable[[], str]
    ) -> None:
        self.page = page
        self._runner, self._context, self._results = runner, context, results
        self._frontiers = FrontierView(context, results)
        self.previewer = drag.Previewer(context)

    def answer(self, message: QueryMessage) -> Answer:
        answer, problem = None, None
        try:
            answer = self.run(message["query"])
        except Stopped:
            problem = "Stopped."
        except Exception as error:  # Its rule may just have gone. The page waits for a reply.
            problem = message_of(error)
        return {"type": "answer", "id": message["id"], "answer": answer, "problem": problem}

    def run(self, query: Mapping[str, Any]) -> Any:
        """Call the method that a query names. `BlankExplorer` answers `open` itself."""
        supervisor.get().check()
        arguments = dict(query)
        return getattr(self, arguments.pop("name"))(**arguments)

    @property
    def _state(self) -> State:
        return self._runner.snapshot().state

    def _ordered(self, feature: str) -> IntervalView:
        view = self._context.feature(self._context.table.position(feature))
        assert isinstance(view, IntervalView)
        return view

    def crosstab(self, label: str, feature: str) -> Crosstab:
        state, view = self._state, self._ordered(feature)
        return drag.crosstab(state, label, view, self._context.target_on(state.evaluator.split))

    def map(self, label: str | None, features: list[str]) -> TargetMap | None:
        return target_map(self._state, label, [self._ordered(name) for name in features])

    def preview(self, move: MoveCommand) -> MovePreview | None:
        return self.previewer.preview(self._runner.snapshot(), move)

    def annealing(self, label: str) -> Replay | None:
        state = self._state
        return self._results.annealing(state.entry(label), state)

    def evidence(self, label: str) -> EvidenceDetail:
        return evidence.evidence(self._state, label)

    def alternatives(self, label: str) -> list[Alternative]:
        return evidence.alternatives(self._state, label, self._context)

    def frontier(self, label: str) -> Frontier:
        return self._frontiers.payload(self._state, label)

    def returns(self, label: str) -> Returns | None:
        return evidence.returns(self._state, label, self._runner.resampler.latest, self._context)

    def flow(self, label: str) -> Profile | None:
        state = self._state
        density = state.evaluator.density(state.source_of(state.entry(label)))
        return self._context.curve(density)

    def draws(self, label: str | None, count: int) -> list[Packed]:
        """Sample images from the flow of a rule, or from that of all rows."""
        state = self._state
        rule = Rule() if label is None else state.entry(label).rule
        drawn = state.evaluator.draw(Sampling(rule), count, np.random.default_rng(0))
        return self._context.target.pictures(drawn)

    def overlap(self, a: str, b: str) -> OverlapDetail:
        state = self._state
        return overlaps.detail(state, a, b, self._context.target_on(state.evaluator.split))

    def rows(self, label: str, start: int) -> RowPreview:
        return row_preview(self._state, label, start, self._context.target)

    def check(self, text: str, caret: int) -> Check:
        return editor.check(text, caret, self._state)

    def terms(self, column: str, text: str) -> list[Term]:
        return editor.matching_terms(self._state, column, text)

    def columns(self) -> Columns:
        state, table = self._state, self._state.table
        columns = columns_of(table.frame, is_sample=bool(table.remote))
        return {"rows": table.all_rows, "columns": columns, "asked": asked(state)}

    def report(self) -> str:
        return report_html(self._runner.snapshot().timeline)
