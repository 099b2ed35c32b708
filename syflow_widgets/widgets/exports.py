"""Builds what outlives the kernel: the history, the code, the saved session and a plain table."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from html import escape
from typing import NamedTuple
from uuid import uuid4

from IPython import display

from syflow_widgets.charts.plot import colour_of
from syflow_widgets.rules import Rule
from syflow_widgets.rules.rule import portable_conditions
from syflow_widgets.rules.sql import DIALECTS, to_sql
from syflow_widgets.session.code import question_cell, rule_code, session_cell, variable_of
from syflow_widgets.session.runner import Snapshot, message_of
from syflow_widgets.session.spec import QUESTION
from syflow_widgets.session.state import Entry, State, Timeline
from syflow_widgets.session.storage.saving import session_json
from syflow_widgets.table import Table
from syflow_widgets.table.inputs import SETTINGS
from syflow_widgets.table.phrases import phrase
from syflow_widgets.widgets.payloads import Bits, Change, Export, Exports, RuleExports, Step, Work
from syflow_widgets.widgets.wording import with_option_names


def steps(timeline: Timeline) -> list[Step]:
    """Return every step of the timeline, as History lists it."""
    listed: list[Step] = []
    for position, state in enumerate(timeline.states):
        before = timeline.before(position)
        old = before.entries if before else ()
        listed.append(
            {
                "title": _title(timeline, position),
                "changes": [_change(e, old, state) for e in state.entries if e not in old],
                "bits": bits(timeline, position),
                "setAside": position not in timeline.branch,
            }
        )
    return listed


def _title(timeline: Timeline, position: int) -> str:
    state, before = timeline.states[position], timeline.before(position)
    sets_options = before is not None and before.options != state.options
    return with_option_names(state.step) if sets_options else state.step


def bits(timeline: Timeline, position: int) -> Bits | None:
    """Return a rule set's code length at a step and what the step saved, or None for SyFlow."""
    state = timeline.states[position]
    if state.options.method != "mdl":
        return None
    return {"total": state.bits, "saved": (timeline.before(position) or state).bits - state.bits}


def _change(entry: Entry, before: tuple[Entry, ...], state: State) -> Change:
    old = next((each.rule.conditions for each in before if each.label == entry.label), ())
    new = [
        phrase(each, state.table.feature(each.feature))
        for each in entry.rule.conditions
        if each not in old
    ]
    gone = [f"without {each.feature}" for each in old if each.feature not in entry.rule.subjects]
    return {
        "label": entry.label,
        "colour": colour_of(entry.label),
        "text": ", ".join([*new, *gone]),
        "score": state.subgroup(entry.label).score,
    }


publish_output: Callable[..., None] = display.publish_display_data


class Line(NamedTuple):
    """One rule's row in the plain table."""

    label: str
    rule: str
    rows: str
    target: str
    evidence: str


@dataclass(frozen=True)
class Fallback:
    """The rules as a plain table, which a notebook shows where the widget cannot run."""

    explorer_id: str
    title: str
    lines: Sequence[Line]
    remark: str

    @property
    def bundle(self) -> dict[str, str]:
        return {"text/plain": self.text, "text/html": self._html}

    @property
    def text(self) -> str:
        lines = [self.title]
        for label, rule, rows, target, evidence in self.lines:
            facts = ", ".join(filter(None, [rows, target]))
            lines += [f"{label:<3}{rule}", f"   {facts}. {evidence}."]
        return "\n".join(filter(None, [*lines, self.remark]))

    @property
    def _html(self) -> str:
        """The table as HTML. A live explorer finds it by its class, hides it and updates it."""
        rows = [_row("th", ["", *Line._fields[1:]]), *(_row("td", line) for line in self.lines)]
        table = f"<table>{''.join(rows)}</table>" if self.lines else ""
        name = f"syflow-fallback-{self.explorer_id}"
        # In a notebook that was saved, Jupyter puts an error where the widget above it stood.
        error = f".jp-OutputArea-child:has(+ * .{name}) > .jupyter-widgets:not(:has(*))"
        return (
            f'<div class="{name}"><style>{error} {{ display: none; }}</style>'
            f"{table}<p>{escape(self.remark)} Run the cell to open the explorer.</p></div>"
        )


def _row(tag: str, cells: Sequence[str]) -> str:
    # Each dollar sign gets its own span, or two of them would be typeset as mathematics.
    texts = (escape(cell).replace("$", "<span>$</span>") for cell in cells)
    return f"<tr>{''.join(f'<{tag} style=text-align:left>{text}</{tag}>' for text in texts)}</tr>"


class FallbackOutput:
    """Keeps the table in a notebook's outputs up to date, so that the saved file has the rules."""

    def __init__(self) -> None:
        self._transient = {"display_id": uuid4().hex}
        self._shown: Fallback | None = None

    @property
    def is_shown(self) -> bool:
        return self._shown is not None

    def show(self, fallback: Fallback) -> None:
        publish_output(fallback.bundle, transient=self._transient)
        self._shown = fallback

    def update(self, fallback: Fallback) -> None:
        if fallback != self._shown:
            publish_output(fallback.bundle, transient=self._transient, update=True)
            self._shown = fallback


LIBRARY_NAMES = {"pyarrow": "PyArrow", "numpy": "NumPy"}
LONGEST_EXPORT = 20_000


def exports(now: Snapshot, fallback: Fallback, results: int, is_asked_here: bool) -> Exports:
    """Return all that Export and History show.

    `results` is the revision under which the page has this snapshot's state, and `is_asked_here`
    says that the cell had no question.
    """
    state, table = now.state, now.state.table
    saved = cache(lambda each: _attempt(partial(session_json, each, now.labels_used)))
    return {
        "revision": 0,
        "resultsRevision": results,
        "history": steps(now.timeline),
        "library": LIBRARY_NAMES.get(table.source.library, table.source.library),
        "variable": table.source.variable,
        "dialects": DIALECTS,
        "dialect": table.source.dialect,
        "rules": {entry.label: _of_rule(entry.rule, table) for entry in state.entries},
        "question": _code(partial(question_cell, state), table),
        "cell": _code(partial(session_cell, state), table),
        "session": saved(state),
        "work": _work(now, saved, is_asked_here),
        "fallback": fallback.bundle,
    }


def _work(now: Snapshot, saved: Callable[[State], Export], is_asked_here: bool) -> Work | None:
    """Return the sessions that the page keeps, to offer them again after the cell is rerun."""
    timeline = now.timeline
    first, last = timeline.states[0], timeline.states[timeline.tip]
    if not last.edited or not (session := saved(now.state)["text"]):
        return None
    states = now.state, last

    def changed(settings_of: Callable[[State], Mapping[str, object]]) -> list[str]:
        original = settings_of(first).items()
        return [name for name, x in original if any(settings_of(y)[name] != x for y in states)]

    question = [*QUESTION] if is_asked_here else changed(lambda state: state.spec.question)
    if any(name != "ignore" for name in question):  # A new column would reset the settings.
        question = [*dict.fromkeys([*question, *SETTINGS])]
    return Work(
        session=session,
        undone=None if now.state is last else saved(last)["text"],
        options=changed(lambda state: vars(state.options)),
        question=question,
        rules=[str(entry.rule) for entry in now.state.entries],
        step=_title(timeline, timeline.position) if now.state.edited else None,
    )


def _of_rule(rule: Rule, table: Table) -> RuleExports:
    conditions = cache(partial(portable_conditions, table.typed(rule)))

    def sql(dialect: str) -> str:
        if len(text := to_sql(conditions(), dialect)) > LONGEST_EXPORT:
            raise ValueError("This lists too many values to show. Call rule.to_sql(dialect=…).")
        return text

    return {
        "code": _code(partial(rule_code, rule, table), table),
        "sql": {x: _attempt(partial(sql, x)) for x in DIALECTS},
    }


def _code(write: Callable[[str], str], table: Table) -> Export:
    """Return code split into `parts` at the table's name, so that the page can put in another."""
    mark = f"table_{uuid4().hex}"
    export = _attempt(partial(write, mark))
    if export["text"] is None:
        return export
    parts = export["text"].split(mark)
    return {"text": variable_of(table).join(parts), "parts": parts, "problem": None}


def _attempt(write: Callable[[], str]) -> Export:
    """Return an export or its error, so that one form that fails leaves the others usable."""
    try:
        return {"text": write(), "problem": None}
    except (TypeError, ValueError) as error:
        return {"text": None, "problem": message_of(error)}
