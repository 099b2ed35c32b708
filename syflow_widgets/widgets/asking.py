"""Translates between a question and the page's form, and describes the columns to choose from."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from syflow_widgets.questions import PARTS, Goal
from syflow_widgets.questions.periods import offered
from syflow_widgets.rules import Rule, as_ordered, level_key, unpacked
from syflow_widgets.session.commands.asking import Ask, arguments_of, within_range
from syflow_widgets.session.spec import Values
from syflow_widgets.session.state import State
from syflow_widgets.table import Table
from syflow_widgets.table.categorical import encode_levels, sample_levels
from syflow_widgets.table.features import Encoder
from syflow_widgets.table.formatting import either, level_name, plural, significant
from syflow_widgets.table.inputs import SETTINGS
from syflow_widgets.table.periods import periods_of
from syflow_widgets.widgets.messages import TableColumn
from syflow_widgets.widgets.payloads import Asked
from syflow_widgets.widgets.targets import TargetView

DESCRIBED_ROWS = 5000
MOST_BARS = 24
TICKED = "yes"  # What the form holds for an option that is true.
AIM = "direction", "positive"  # The options that the page asks along with the question.
_TIME = re.compile("year|yr|quarter|month|week|day|date|period|time|wave|season", re.IGNORECASE)
# What the form calls each argument. `js/state/question.ts` has the words of its clauses.
_FORM_WORDS = {
    "given": "“Adjust for”",
    "compare": "“Compare by”",
    "change": "“Change between”",
    "slope": "“Slope on”",
    "exposure": "“For each”",
    "event": "“Until”",
    "ignore": "“Leave out”",
    "periods": "“from” and “to”",
    "aggregate": "the sum",
    "positive": "a class",
    "randomized": "“randomised”",
    "weights": "the weights",
    "counts": "the counts",
}
_ARGUMENT = re.compile(r"\b(\w+)=(\([^()]*\)|'[^']*'|\w+)?")


def columns_of(frame: pd.DataFrame, is_sample: bool = False) -> list[TableColumn]:
    """Describe each column for the form: its kind, its range or levels, and a histogram."""
    columns = [_column(str(name), unpacked(values)) for name, values in frame.items()]
    for column in columns if is_sample else ():
        column["summary"] = f"Sample: {column['summary']}"
    return columns


def _column(name: str, values: pd.Series) -> TableColumn:
    some = values.iloc[:: len(values) // DESCRIBED_ROWS + 1].dropna()
    is_many = some.dtype.kind in "iuf" and some.nunique() > MOST_BARS  # This skips slow work below.
    periods, latest = ([], None) if is_many and not _TIME.search(name) else offered(values)
    column = TableColumn(
        name=name,
        kind="other",
        summary="no values",
        counts=[],
        levels=[],
        periods=[*map(level_key, periods)],
        latest=[*map(level_key, latest or ())],
    )
    if some.empty or (not is_many and sample_levels(some) is None):
        column["summary"] = "no values" if some.empty else "lists"
        return column
    described = some[:0] if is_many else values if some.nunique() <= MOST_BARS else some
    levels, codes = encode_levels(described)
    counts = np.bincount(codes[codes >= 0])
    if len(levels) <= MOST_BARS:
        column["levels"], column["counts"] = [*map(level_key, levels)], counts.tolist()
    if (ordered := as_ordered(values)) is None:
        names = [*map(level_name, levels[:4])]
        column["kind"] = "levels"
        column["summary"] = (
            either(names, 3) if len(names) < 4 else plural(values.nunique(), "level")
        )
        column["counts"] = column["counts"] or sorted(counts.tolist(), reverse=True)[:MOST_BARS]
        return column
    numbers, ends = Encoder(name)(some), (ordered.min(), ordered.max())
    texts = (significant(x) if isinstance(x, float) else level_name(x) for x in ends)
    column["kind"] = "date" if ordered.dtype.kind == "M" else "number"
    column["summary"] = " to ".join(texts)
    bars = np.histogram(numbers[np.isfinite(numbers)], MOST_BARS)[0]
    column["counts"] = column["counts"] or bars.tolist()
    return column


def asked(state: State) -> Asked:
    """Return the question as the page's form holds it: a list of texts for each option."""
    table, question = state.table, state.spec.question
    question |= {name: getattr(state.options, name) for name in AIM}
    question |= {"target": [table.target.name], "ignore": question["ignore"] or []}
    question["randomized"] = TICKED if question["randomized"] else None
    if periods := periods_of(table.target):
        question |= {"control": None, "periods": periods.argument}
    form = {option: _texts(value) for option, value in question.items() if value is not None}
    if table.adjusted:
        form["given"] = [*form.get("given", ()), *map(str, table.adjusted)]
    return form


def _texts(argument: object) -> list[str]:
    if isinstance(argument, Values):
        return list(argument.names)
    if isinstance(argument, tuple):  # Two periods, of which the second may be all the others.
        return ["" if each is None else level_key(each) for each in argument]
    return argument if isinstance(argument, list) else [level_key(argument)]


def ask(question: Asked, state: State) -> Ask:
    """Return the command that asks the question in the page's form."""
    old = asked(state)
    changes = {x: value for x, value in changes_to(question, old).items() if x not in AIM}
    if changes and all(question.get(x) for x in PARTS if old.get(x)):
        # A new column resets the settings, though the form may give it the same ones.
        changes |= changes_to({x: question.get(x, []) for x in SETTINGS}, {})
    if changes.get("given"):  # A name in the form may stand for values that were passed.
        unused = [*zip(old.get("given", ()), arguments_of(state)["given"] or (), strict=True)]
        changes["given"] = [_take(unused, name) for name in changes["given"]]
    goal = {x: question[x][0] if question.get(x) else getattr(Goal(), x) for x in AIM}
    return Ask(changes, goal)


def _take(columns: list[tuple[str, Any]], name: str) -> Any:
    """Remove and return the first column of this name, since unnamed arrays share theirs."""
    place = next((j for j, (own, _) in enumerate(columns) if own == name), None)
    return name if place is None else columns.pop(place)[1]


def asked_in(arguments: Mapping[str, Any]) -> Asked:
    """Return the form for those arguments of `explore` that are given as text."""
    arguments = {**arguments, "randomized": TICKED if arguments["randomized"] else None}
    if isinstance(periods := arguments["periods"], tuple | list):
        arguments["periods"] = _texts(tuple(periods))
    lists = {name: x if isinstance(x, list) else [x] for name, x in arguments.items()}
    return {name: own for name, own in lists.items() if all(isinstance(x, str) for x in own)}


def changes_to(question: Asked, old: Asked) -> dict[str, Any]:
    """Return the arguments in which one form differs from an older one."""
    changes: dict[str, Any] = {}
    for option in question.keys() | old.keys():
        if (names := question.get(option, [])) != old.get(option, []):
            is_list = option in ("given", "ignore") and names
            changes[option] = names if is_list else next(iter(names), None)
    if "periods" in changes:
        periods = tuple(each or None for each in question.get("periods", ()))
        changes["periods"] = periods if any(periods) else None
        changes |= {"control": None} if any(periods) else {}
    if "randomized" in changes:
        changes["randomized"] = bool(changes["randomized"])
    return changes


def in_form_words(problem: str) -> str:
    """Reword a refusal for the page. Later sentences of advice that needs Python are left out."""
    words = _FORM_WORDS | {"control": "“from”" if "period" in problem else "“against”"}
    first, *others = re.split(r"(?<=[.?]) (?=[A-Z])", problem)
    kept = (x for x in others if not re.search(r"`|\w\(", x))
    kept = (x for x in kept if all(name in words for name, _ in _ARGUMENT.findall(x)))
    text = _ARGUMENT.sub(lambda x: words.get(x[1], x[0]), " ".join([first, *kept]))
    return text[:1].upper() + text[1:] if _ARGUMENT.match(problem) else text


def ask_about_bars(table: Table, view: TargetView, first: int, last: int, is_log: bool) -> Ask:
    """Return the command that asks which rows end up in these bars of the target's chart."""
    chosen = view.values_in(first, last, is_log)
    if not isinstance(chosen, Rule):
        return Ask({}, {"direction": "high", "positive": chosen})
    return Ask({"target": within_range(table, chosen)}, {"direction": "high"})
