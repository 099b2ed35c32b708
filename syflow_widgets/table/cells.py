"""Detects aggregated tables, which have a row for each period and *cell*, a mix of levels."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from syflow_widgets.arrays import Bools, Ints
from syflow_widgets.table.categorical import CategoricalFeature
from syflow_widgets.table.copies import first_equal_rows
from syflow_widgets.table.features import Feature
from syflow_widgets.table.target import Target

MOST_CODES, GLANCE_ROWS = 30, 2_000
RECURRING = 0.5  # At least this share of one period's cells must be in the other too.
DOMINANT = 0.1  # A dominant cell has more than this share of all cells' squared changes.


class Cells(NamedTuple):
    """The cells of an aggregated table. `columns` identify one, and `codes` has each row's."""

    columns: list[str]
    codes: Ints

    def dominant(self, target: Target) -> Bools:
        """Mark the rows of the few cells that changed far more than others. A search needs them."""
        later = target.later_rows
        assert later is not None
        values = np.where(target.known, target.values, 0)
        first, second = (np.bincount(self.codes, values * rows) for rows in (~later, later))
        squares = (second - first * abs(second).sum() / (abs(first).sum() or 1)) ** 2
        return np.asarray(squares > DOMINANT * squares.sum())[self.codes]


def find_cells(features: Sequence[Feature], target: Target) -> Cells | None:
    """Return the table's cells, or None if its rows are single cases.

    Cells are unique within a period and recur in the other. Among single cases, equal rows repeat
    within a period, or never recur at all.
    """
    if (later := target.later_rows) is None:
        return None
    named = {x: codes for x in features if (codes := _codes(x)) is not None}
    levels: dict[Feature, Ints] = {
        x: codes for x, codes in named.items() if isinstance(x, CategoricalFeature)
    }
    # A small count is no part of a cell's name, where the levels alone tell the cells apart.
    tries = [levels, named] if len(levels) < len(named) else [named]
    return next(filter(None, (_cells_by(x, target.known, later) for x in tries if x)), None)


def _cells_by(named: dict[Feature, Ints], known: Bools, later: Bools) -> Cells | None:
    codes = pd.factorize(first_equal_rows(map(pd.Series, named.values()), len(later)))[0]
    periods = codes[known & later], codes[known & ~later]
    for own, other in (periods, periods[::-1]):
        if pd.Index(own).is_unique and np.isin(own, other).mean() >= RECURRING:
            return Cells([str(each.name) for each in named], codes)
    return None


def _codes(feature: Feature) -> Ints | None:
    """Return a feature's codes, or None for a measure, which changes between periods."""
    if isinstance(feature, CategoricalFeature):
        return feature.codes
    some = feature.values[:GLANCE_ROWS]
    if feature.kind == "ordinal" or len(pd.unique(some)) <= min(MOST_CODES, len(some) / 2):
        return np.where(feature.missing, -1, pd.factorize(feature.values)[0])
    return None
