"""Describes how each column of a table was read, for `Session.reading` and the page."""

from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from syflow_widgets.rules import Part, lineage
from syflow_widgets.table.features import Feature
from syflow_widgets.table.notes import listed
from syflow_widgets.table.table import Table
from syflow_widgets.table.target import Target
from syflow_widgets.table.totals import Totals

_KINDS = {
    "integer": "numbers",
    "float": "numbers",
    "datetime": "dates",
    "duration": "durations",
    "time": "times of day",
    "ordinal": "ordered levels",
}


class ColumnReading(NamedTuple):
    """How one column was read.

    Attributes:
        role: "feature", "target", the option that names the column, or "unused".
        dtype: Its type in the user's table.
        read_as: The kind of its values, or nothing if it is unused.
        note: What was done to it, or why it is unused.
    """

    role: str
    dtype: str
    read_as: str
    note: str


def column_readings(table: Table) -> Iterator[ColumnReading]:
    """Yield the reading of each column of `table.frame`, in order."""
    features = {str(each.name): each for each in table.column_features}
    within = _kinds_within(table)
    targets = {str(x.column): x for x in table.target.columns if x.column is not None}
    roles = {name: option for option, names in table.named.items() for name in names or ()}
    roles |= dict.fromkeys([*features, *within], "feature") | dict.fromkeys(
        table.target.sources, "target"
    )
    if table.groups and not table.groups.is_found:
        roles = dict.fromkeys(table.groups.columns or (), "groups") | roles
    for name, column in ((str(x), y) for x, y in table.frame.items()):
        role, note = roles.get(name, "unused"), table.remarks.get(name, "")
        kind = _kind(features.get(name) or targets.get(name), column) if name in roles else ""
        kind = within.get(name, kind) if role == "feature" else kind
        dtype = str(table.tidied.originals.get(name, column).dtype)
        note = note if name in roles else table.unused[name]
        if labels := (table.tidied.plan.totals or Totals()).labels.get(name):
            marks = listed([x or "" for x in labels], 3).replace("''", "a blank")
            note = f"Rows with {marks} here are totals, and are left out. {note}".strip()
        yield ColumnReading(role, dtype, kind, note)


def _kinds_within(table: Table) -> dict[str, str]:
    """Say for each column that has features within its cells what those are."""
    kinds = {str(x): "fields" for each in table.features for x in lineage(each.name)[1:]}
    for each in table.features:
        if isinstance(part := each.name, Part):
            kinds[str(part.column)] = f"{part.kind}s" if part.is_term else "dates"
    return kinds


def _kind(read: Feature | Target | None, column: pd.Series) -> str:
    if isinstance(read, Target) and read.kind == "class":
        return "ordered levels" if read.has_class_order else "levels"
    if isinstance(read, Target) and read.unit:
        return "dates" if read.holds_dates else "durations"
    if read is None or isinstance(read, Target):
        kinds = dict.fromkeys("iuf", "numbers") | {"M": "dates", "m": "durations"}
        return kinds.get(column.dtype.kind, "numbers" if read else "levels")
    return _KINDS.get(getattr(read, "kind", ""), "levels")
