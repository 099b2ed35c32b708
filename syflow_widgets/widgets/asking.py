"""The question as the page shows and changes it, and the columns that it chooses from."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from syflow_widgets.rules import Rule, as_ordered, level_key, unpacked
from syflow_widgets.session.commands.asking import Ask, question_of, within_range
from syflow_widgets.session.state import State
from syflow_widgets.table import Table
from syflow_widgets.table.categorical import encode_levels, sample_levels
from syflow_widgets.table.features import Encoder
from syflow_widgets.table.formatting import either, level_name, plural, significant
from syflow_widgets.widgets.messages import TableColumn
from syflow_widgets.widgets.payloads import Asked
from syflow_widgets.widgets.targets import TargetView

DESCRIBED_ROWS = 5000
MOST_BARS = 24
AIM = "direction", "positive"  # The options that the page asks along with the question.


def columns_of(frame: pd.DataFrame) -> list[TableColumn]:
    return [_column(str(name), unpacked(values)) for name, values in frame.items()]


def _column(name: str, values: pd.Series) -> TableColumn:
    some = values.iloc[:: len(values) // DESCRIBED_ROWS + 1].dropna()
    is_many = some.dtype.kind in "iuf" and some.nunique() > MOST_BARS  # Spares a wide table time.
    column = TableColumn(name=name, kind="other", summary="no values", counts=[], levels=[])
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
    """What was given as values goes by the name that it is shown under."""
    table, options = state.table, state.options
    names = {option: own.names for option, own in table.target.inputs.items()}
    settings = {"control": table.control, "aggregate": table.aggregate}
    settings |= {"direction": options.direction, "positive": options.positive}
    return {"target": [table.target.name], "ignore": table.read_with.get("ignore", []), **names} | {
        name: [level_key(value)] for name, value in settings.items() if value is not None
    }


def ask(question: Asked, state: State) -> Ask:
    changes, goal = changes_to(question, state), {"direction": "any", "positive": None}
    goal |= {name: question[name][0] for name in AIM if question.get(name)}
    return Ask({name: value for name, value in changes.items() if name not in AIM}, goal)


def asked_in(arguments: Mapping[str, Any]) -> Asked:
    """Of `explore`'s arguments, those that name columns."""
    lists = {name: x if isinstance(x, list) else [x] for name, x in arguments.items()}
    return {name: own for name, own in lists.items() if all(isinstance(x, str) for x in own)}


def changes_to(question: Asked, state: State | None = None) -> dict[str, Any]:
    """The arguments that ask this in the place of what the state asks."""
    old = asked(state) if state else {}
    changes: dict[str, Any] = {}
    for option in question.keys() | old.keys():
        if (names := question.get(option, [])) != old.get(option, []):
            is_list = option in ("given", "ignore") and names
            changes[option] = names if is_list else next(iter(names), None)
    if state and changes.get("given") and state.table.named.get("given", ()) is None:
        values = question_of(state.table)["given"]
        by_name = dict(
            zip(old["given"], values if isinstance(values, list) else [values], strict=False)
        )
        changes["given"] = [by_name.get(name, name) for name in changes["given"]]
    return changes


def ask_about_bars(table: Table, view: TargetView, first: int, last: int, is_log: bool) -> Ask:
    """Which rows end up in these bars of the target's chart?"""
    chosen = view.values_in(first, last, is_log)
    if not isinstance(chosen, Rule):
        return Ask({}, {"direction": "high", "positive": chosen})
    return Ask({"target": within_range(table, chosen)}, {"direction": "high"})
