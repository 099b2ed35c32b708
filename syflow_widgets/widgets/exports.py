"""The history, the code and the saved session, sent to the page ahead of need."""

from collections.abc import Callable
from functools import cache, partial
from uuid import uuid4

from syflow_widgets.rules import Rule
from syflow_widgets.rules.rule import portable_conditions
from syflow_widgets.rules.sql import DIALECTS, to_sql
from syflow_widgets.session.code import rule_code, session_cell
from syflow_widgets.session.runner import Snapshot, message_of
from syflow_widgets.session.saving import session_json
from syflow_widgets.table import Table
from syflow_widgets.widgets.context import ViewContext
from syflow_widgets.widgets.fallback import Fallback
from syflow_widgets.widgets.payloads import Export, Exports, RuleExports
from syflow_widgets.widgets.steps import steps

LIBRARY_NAMES = {"pandas": "pandas", "polars": "polars", "pyarrow": "PyArrow", "numpy": "NumPy"}
# Not `df`, which could well be another table, on which the code would run.
UNNAMED = "your_table"


def exports(now: Snapshot, context: ViewContext, fallback: Fallback, results: int) -> Exports:
    """`results` is the revision under which the page has this snapshot's state."""
    state, table = now.state, now.state.table
    return {
        "revision": 0,
        "resultsRevision": results,
        "history": steps(now.timeline, context),
        "library": LIBRARY_NAMES[table.source.library],
        "variable": table.source.variable,
        "dialects": DIALECTS,
        "rules": {entry.label: _of_rule(entry.rule, table) for entry in state.entries},
        "cell": _code(partial(session_cell, state), table),
        "session": _attempt(partial(session_json, state, now.labels_used)),
        "edited": state.edited,
        "fallback": fallback.bundle,
    }


def _of_rule(rule: Rule, table: Table) -> RuleExports:
    conditions = cache(partial(portable_conditions, rule, table.frame))

    def sql(dialect: str) -> str:
        return to_sql(conditions(), dialect)

    return {
        "code": _code(partial(rule_code, rule, table), table),
        "sql": {x: _attempt(partial(sql, x)) for x in DIALECTS},
    }


def _code(write: Callable[[str], str], table: Table) -> Export:
    """The page can put another name for the table between the `parts`."""
    mark = f"table_{uuid4().hex}"
    export = _attempt(partial(write, mark))
    if export["text"] is None:
        return export
    parts = export["text"].split(mark)
    return {"text": (table.source.variable or UNNAMED).join(parts), "parts": parts, "problem": None}


def _attempt(write: Callable[[], str]) -> Export:
    """One form that cannot say a rule must not take the others with it."""
    try:
        return {"text": write(), "problem": None}
    except (TypeError, ValueError) as error:
        return {"text": None, "problem": message_of(error)}
