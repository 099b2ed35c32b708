"""Finds the columns that a target is a multiple of, as revenue is of units."""

from collections.abc import Hashable, Iterator, Sequence

import numpy as np
import pandas as pd

from syflow_widgets.arrays import Floats, Ints
from syflow_widgets.table.categorical import CategoricalFeature
from syflow_widgets.table.copies import first_equal_rows
from syflow_widgets.table.features import Feature
from syflow_widgets.table.ordered import OrderedFeature

_POWERS = np.array([1, 0, 0.5, 1.5])[:, None]
_LEFT_OVER = 0.5  # Dividing by a factor leaves less than this share of the target's scatter.
_FEWEST_PAIRS, _MOST_PAIRS, _MOST_STRATA = 20, 2_000, 10
_STEADY = 0.95  # A column that is equal in this share of like rows is a trait of theirs.


def find_factors(features: Sequence[Feature], logs: Floats, rows: Ints) -> list[Hashable]:
    """Return the numbers to which the target is proportional, among rows of the same levels.

    `logs` has the logarithm of the target's size in each of the `rows`.
    """
    codes = [x.codes[rows] for x in features if isinstance(x, CategoricalFeature)]
    finest = first_equal_rows(map(pd.Series, codes), len(rows))
    strata = finest, *codes[:_MOST_STRATA], np.zeros(len(rows), dtype=int)
    pairs, found = [*map(_neighbours, strata)], []
    for feature, own in _logs_of_numbers(features, rows):
        steps = [own[first] - own[second] for first, second in pairs]
        if len(steps[0]) >= _FEWEST_PAIRS and np.mean(steps[0] == 0) > _STEADY:
            continue
        moves = (logs[first] - logs[second] for first, second in pairs)
        if any(map(_are_proportional, moves, steps)):
            found.append(feature.name)
    return found


def _logs_of_numbers(features: Sequence[Feature], rows: Ints) -> Iterator[tuple[Feature, Floats]]:
    for each in features:
        if isinstance(each, OrderedFeature) and each.kind in ("integer", "float"):
            sizes = np.where(each.missing[rows], np.nan, abs(each.values[rows].astype(float)))
            yield each, np.log(np.where((sizes > 0) & np.isfinite(sizes), sizes, np.nan))


def _neighbours(strata: Ints) -> tuple[Ints, Ints]:
    """Return pairs of rows that are in the same stratum."""
    order = np.argsort(strata, kind="stable")
    places = np.flatnonzero(np.diff(strata[order]) == 0)
    places = places[:: len(places) // _MOST_PAIRS + 1]
    return order[places], order[places + 1]


def _are_proportional(moves: Floats, steps: Floats) -> bool:
    """Whether the first power of a column fits the target best, going by differences of logs."""
    differs = abs(steps) > 0
    if np.count_nonzero(differs) < _FEWEST_PAIRS:
        return False
    own, without, *others = np.median(abs(moves - _POWERS * steps)[:, differs], axis=1)
    return bool(own < min(_LEFT_OVER * without, *others))
