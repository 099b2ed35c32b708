"""The history, the code and the saved session, sent to the page ahead of need."""

from collections.abc import Callable
from functools import partial

from syflow_widgets.session.code import pandas_code, session_cell
from syflow_widgets.session.runner import Snapshot, message_of
from syflow_widgets.session.saving import session_json
from syflow_widgets.widgets.context import ViewContext
from syflow_widgets.widgets.fallback import Fallback
from syflow_widgets.widgets.payloads import Export, Exports
from syflow_widgets.widgets.steps import steps


def exports(now: Snapshot, context: ViewContext, fallback: Fallback, results: int) -> Exports:
    """`results` is the revision under which the page has this snapshot's state."""
    state, frame = now.state, now.state.table.frame
    return {
        "revision": 0,
        "resultsRevision": results,
        "history": steps(now.timeline, context),
        "rules": {
            entry.label: {
                "pandas": _attempt(partial(pandas_code, entry.rule, frame)),
                "sql": _attempt(partial(entry.rule.to_sql, frame)),
            }
            for entry in state.entries
        },
        "cell": _attempt(partial(session_cell, state, "df")),
        "session": _attempt(partial(session_json, state, now.labels_used)),
        "edited": state.edited,
        "fallback": fallback.bundle,
    }


def _attempt(write: Callable[[], str]) -> Export:
    """One form that cannot say a rule must not take the others with it."""
    try:
        return {"text": write(), "problem": None}
    except (TypeError, ValueError) as error:
        return {"text": None, "problem": message_of(error)}
