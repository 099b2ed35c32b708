"""Rows that belong together, such as the visits of one patient or the days of one week."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from syflow_widgets.arrays import Bools, Ints, Numbers
from syflow_widgets.rules import Levels, Rule, missing_rows, unpacked
from syflow_widgets.table.arguments import lists_columns, locate
from syflow_widgets.table.categorical import encode_levels, sample_levels
from syflow_widgets.table.copies import first_equal_rows
from syflow_widgets.table.formatting import all_of

# Time is cut into 40 blocks or more. Past 8 steps to a block there are more, up to 128.
FEWEST_TIMES, BLOCK_STEPS, MOST_BLOCKS = 40, 8, 128
WAVES_PER_ROW = 2  # A panel has at most this many times as its largest group has rows.


class Grouping(NamedTuple):
    """What was found, in the terms of `Groups`. Its columns may be levels of the index."""

    columns: list[str]
    are_blocks: bool


@dataclass(frozen=True, eq=False)
class Groups:
    """Which rows belong together.

    Attributes:
        codes: Each row's group, numbered in order of appearance, or of time for blocks.
        columns: The names that it goes by, as text. None if it was given as values.
        keys: Those columns or values, by which a group is known again in other rows.
        unnamed: How many rows had no value, and so are each a group of their own.
        is_found: Whether it was found in the data, and not named in `groups=`.
        are_blocks: Whether the groups are periods. With no `columns`, time is the order of rows.
    """

    codes: Ints
    columns: list[str] | None
    keys: Sequence[pd.Series] = ()
    unnamed: int = 0
    is_found: bool = False
    are_blocks: bool = False

    @property
    def count(self) -> int:
        return int(self.codes.max()) + 1

    def count_in(self, rows: Numbers) -> int:
        """How many groups have one of these rows."""
        return int(np.count_nonzero(np.bincount(self.codes[rows])))

    def take(self, rows: Bools) -> "Groups":
        codes = np.unique(self.codes[rows], return_inverse=True)[1]
        return replace(self, codes=codes, keys=[each[rows] for each in self.keys])

    def are_named_by(self, rule: Rule) -> bool:
        """Whether a rule says only which units or which period it means."""
        is_one = self.columns is not None and len(self.columns) == 1
        return is_one and [str(name) for name in rule.subjects] == self.columns

    def are_listed_by(self, rule: Rule) -> bool:
        """Whether a rule picks some of them by name, and so speaks of those groups alone.

        A bare number is no name.
        """
        if not self.keys or self.keys[0].dtype.kind in "iuf":
            return False
        lists = (x for x in rule.conditions if isinstance(x, Levels))
        is_only = len(rule.conditions) == 1
        return any([str(x.feature)] == self.columns and (is_only or not x.negated) for x in lists)

    @cached_property
    def steps(self) -> Ints | None:
        """Each row's step in time, if the groups are blocks of a series."""
        return _steps(self.keys, len(self.codes)) if self.are_blocks else None

    @property
    def supposition(self) -> str:
        """What it means that the rows belong together, as a clause."""
        if not self.are_blocks:
            return f"rows with the same {all_of(self.columns or ['group'])} belong together"
        return (
            f"the rows are a series in {self.columns[0] if self.columns else 'the table’s order'}"
        )

    @property
    def grouping(self) -> Grouping:
        return Grouping(self.columns or [], self.are_blocks)

    @property
    def as_given(self) -> Grouping | list[str] | Ints:
        """The value of `groups=` that gives the same groups again, for the same rows."""
        return self.grouping if self.is_found else self.columns or self.codes

    @property
    def noun(self) -> str:
        return "block" if self.are_blocks else "group"

    @property
    def name(self) -> str:
        """The noun in a phrase such as "unseen groups". Found groups name their column."""
        if self.are_blocks:
            return f"blocks of {'time' if self.columns else 'rows'}"
        return f"groups (by {all_of(self.columns or [])})" if self.is_found else "groups"

    def notes(self, known: Bools) -> list[str]:
        """Return the notes on the grouping. They count only groups with a `known` target."""
        if not self.is_found:
            note = f"groups= has no value in {self.unnamed:,} rows, so each is a group of its own."
            return [note] if self.unnamed else []
        units = f"{self.count_in(known):,} groups"
        test = "changes from one step to the next" if self.are_blocks else units
        return [
            f"The tests take it that {self.supposition}, and so rest on {test}. "
            "If the rows are independent, pass groups=False."
        ]


def named_groups(frame: pd.DataFrame, given: Any, by_index: bool) -> Groups | None:
    """The groups that `groups=` names, if it names any."""
    if given is None or given is False or isinstance(given, Grouping):
        return None
    groups = read_groups(frame, given, by_index)
    if groups.count == 1:
        raise ValueError("groups= has the same value in every row. Name a column that varies.")
    return groups


def read_groups(frame: pd.DataFrame, given: Any, by_index: bool) -> Groups:
    """Read groups from a column's name, a list of names that identify one together, or values."""
    if isinstance(given, dict | set | bool) or (isinstance(given, list) and not given):
        raise TypeError(f"groups is a column's name, a list of names or an array, not {given!r}.")
    parts = given if lists_columns(frame, given) else [given]
    located = [locate(frame, part, by_index, "groups") for part in parts]
    columns = [unpacked(each.series) for each in located]
    if any(sample_levels(column) is None for column in columns):
        raise TypeError("groups= holds lists. It needs one name or number for each row.")
    names = [str(each.column) for each in located if each.column is not None]
    return _equal_in(columns, names if len(names) == len(located) else None)


def _equal_in(columns: list[pd.Series], names: list[str] | None) -> Groups:
    count, unnamed = len(columns[0]), np.any([missing_rows(x) for x in columns], axis=0)
    firsts = np.where(unnamed, np.arange(count), first_equal_rows(columns, count))
    return Groups(pd.factorize(firsts)[0], names, columns, int(unnamed.sum()))


def index_names(frame: pd.DataFrame) -> list[str]:
    if isinstance(frame.index, pd.RangeIndex):
        return []
    unnamed = "index" if frame.index.nlevels == 1 else "index level {}"
    return [unnamed.format(j) if x is None else str(x) for j, x in enumerate(frame.index.names)]


def key_columns(frame: pd.DataFrame, names: Sequence[str]) -> dict[str, pd.Series]:
    """Return those of the named columns, or levels of the index, that the frame has."""
    wanted = set(names)
    columns = {str(x): unpacked(y) for x, y in frame.items() if str(x) in wanted}
    for j, name in enumerate(index_names(frame)):
        if name in wanted:
            columns.setdefault(name, frame.index.get_level_values(j).to_series(frame.index))
    return {name: columns[name] for name in names if name in columns}


def found_groups(frame: pd.DataFrame, grouping: Grouping) -> Groups | None:
    """Return the groups of a found grouping, or None if the frame lacks one of its columns."""
    names, are_blocks = grouping
    keys = [*key_columns(frame, names).values()]
    if len(keys) < len(names):
        return None
    if not are_blocks:
        count = len(frame)  # A trait may be missing for a whole unit.
        by_traits = Groups(pd.factorize(first_equal_rows(keys, count))[0], names, keys)
        return replace(by_traits if len(keys) > 1 else _equal_in(keys, names), is_found=True)
    steps = _steps(keys, len(frame))
    count = int(steps.max()) + 1
    length = max(min(max(count // FEWEST_TIMES, 2), BLOCK_STEPS), -(-count // MOST_BLOCKS))
    codes = np.unique(steps // length, return_inverse=True)[1]
    return Groups(codes, names, keys, is_found=True, are_blocks=True)


def _steps(keys: Sequence[pd.Series], rows: int) -> Ints:
    """Return each row's step in time, or −1 if it has no time."""
    return pd.factorize(keys[0], sort=True)[0] if keys else np.arange(rows)


def times_within(frame: pd.DataFrame, codes: Ints) -> Ints:
    """Return numbers that order each group's rows in time. By default that is the table's order.

    A column is taken for the time if it holds dates, or if its values recur from group to group
    and hardly ever within one, as the waves of a panel do.
    """
    if np.bincount(codes).max() <= 2:  # The order within a single pair makes no difference.
        return np.arange(len(codes))
    for column in key_columns(frame, [*index_names(frame), *map(str, frame.columns)]).values():
        if column.dtype.kind == "M":
            return pd.factorize(column, sort=True)[0]
        if column.dtype.kind == "b" or sample_levels(column) is None:
            continue
        values = pd.factorize(column)[0] + 1
        is_wave = 2 < values.max() <= WAVES_PER_ROW * np.bincount(codes).max()
        if is_wave and len(pd.unique(codes * (values.max() + 1) + values)) > 0.95 * len(codes):
            return encode_levels(column)[1]
    return np.arange(len(codes))
