"""Rows that belong together, such as the visits of one patient."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from syflow_widgets.arrays import Ints, Numbers
from syflow_widgets.rules import missing_rows, unpacked
from syflow_widgets.table.arguments import lists_columns, locate
from syflow_widgets.table.categorical import sample_levels
from syflow_widgets.table.copies import equal_pair_share, first_equal_rows
from syflow_widgets.table.features import names_an_entity

SAMPLE_ROWS = 10_000
FEWEST_GROUPS = 20
FIXED_COLUMNS = 2  # One alone may be only another spelling of the same levels.
COMPARED_PAIRS = 200


@dataclass(frozen=True, eq=False)
class Groups:
    """What `groups=` says of each row.

    Attributes:
        codes: Each row's group, numbered in order of appearance.
        columns: The names that it was given by, as text. None if it was not a column.
        unnamed: How many rows had no value, and so are each a group of their own.
    """

    codes: Ints
    columns: list[str] | None
    unnamed: int

    @property
    def count(self) -> int:
        return int(self.codes.max()) + 1

    def count_in(self, rows: Numbers) -> int:
        """How many groups have one of these rows."""
        return int(np.count_nonzero(np.bincount(self.codes[rows])))

    @property
    def notes(self) -> list[str]:
        note = f"groups= has no value in {self.unnamed:,} rows, so each is a group of its own."
        return [note] if self.unnamed else []


def read_groups(frame: pd.DataFrame, given: Any, by_index: bool) -> Groups:
    """From a column's name, a list of names that identify a group together, or values."""
    if isinstance(given, dict | set) or (isinstance(given, list) and not given):
        raise TypeError(f"groups is a column's name, a list of names or an array, not {given!r}.")
    parts = given if lists_columns(frame, given) else [given]
    located = [locate(frame, part, by_index, "groups") for part in parts]
    columns = [unpacked(each.series) for each in located]
    if any(sample_levels(column) is None for column in columns):
        raise TypeError("groups= holds lists. It needs one name or number for each row.")
    unnamed = np.any([missing_rows(column) for column in columns], axis=0)
    firsts = np.where(unnamed, np.arange(len(frame)), first_equal_rows(columns, len(frame)))
    names = [str(each.column) for each in located if each.column is not None]
    codes = pd.factorize(firsts)[0]
    return Groups(codes, names if len(names) == len(located) else None, int(unnamed.sum()))


def suggest_groups(frame: pd.DataFrame, names: Iterable[Any], rows: Ints) -> list[str]:
    """A note on the column that looks most like a repeated identifier among `rows`, if any does.

    Its values repeat, and either its name says whose rows they are, or it fixes other columns.
    """
    sample = frame.iloc[rows[:SAMPLE_ROWS]]
    columns = {name: unpacked(sample[name]) for name in names}
    candidates = []
    for name, column in columns.items():
        is_named = names_an_entity(name)
        if (column.dtype.kind == "f" and not is_named) or sample_levels(column) is None:
            continue
        codes, levels = pd.factorize(column)
        if FEWEST_GROUPS / (1 + is_named) <= len(levels) <= 0.75 * np.count_nonzero(codes >= 0):
            others = [other for other in columns.values() if other is not column]
            if is_named or _fixes_others(column, codes, others):
                candidates.append((is_named, len(levels), name))
    if not candidates:
        return []
    name = max(candidates, key=lambda each: each[:2])[2]
    return [
        f"{name!r} looks like an identifier that repeats. If rows that share it belong together, "
        f"pass groups={name!r}. Otherwise chance alone can make a rule hold up."
    ]


def _fixes_others(column: pd.Series, codes: Ints, others: Sequence[pd.Series]) -> bool:
    """Whether rows with the same code agree in several columns in which other rows do not.

    A column that only rises with this one, as the hour does with the time, is no sign.
    """
    order = np.argsort(codes, kind="stable")
    places = np.flatnonzero((np.diff(codes[order]) == 0) & (codes[order[1:]] >= 0))
    places = places[:: len(places) // COMPARED_PAIRS + 1]
    pairs, fixed = np.concatenate([order[places], order[places + 1]]), 0
    for other in others:
        if other.dtype != object or sample_levels(other) is not None:
            values = pd.factorize(other.iloc[pairs])[0]
            agree = np.array_equal(values[: len(places)], values[len(places) :])
            fixed += agree and equal_pair_share(values) < 0.9 and not _rises_with(column, other)
    return fixed >= FIXED_COLUMNS


def _rises_with(column: pd.Series, other: pd.Series) -> bool:
    if not {column.dtype.kind, other.dtype.kind} <= set("iufM"):
        return False
    return pd.Series(other.array, column.array).sort_index().dropna().is_monotonic_increasing
