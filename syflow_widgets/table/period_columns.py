"""Finds the columns that go with the period of a change by their nature, and so explain nothing."""

from collections.abc import Hashable, Mapping, Sequence

import numpy as np
import pandas as pd

from syflow_widgets.arrays import Bools, Ints
from syflow_widgets.table.categorical import CategoricalFeature, sample_levels
from syflow_widgets.table.features import Feature
from syflow_widgets.table.groups import Grouping
from syflow_widgets.table.names import names_a_time
from syflow_widgets.table.target import Target

_CONFINED = 0.98  # The share of the rows whose value is in one period alone.
_FEWEST_BATCHES, _ROWS_PER_BATCH = 30, 1.2
_MOST_COLUMNS, _GLANCE_ROWS = 100, 2_000


def find_batches(columns: Mapping[str, pd.Series], target: Target) -> Grouping | None:
    """Return the column of batches in which rows arrive, as the lines of an order do.

    One order adds all its lines to a period at once. That is noise in a count or a total, even
    where the lines' targets are independent.
    """
    if (later := target.later_rows) is None:
        return None
    later, counts = later[target.known], {}
    for name, column in [*columns.items()][:_MOST_COLUMNS]:
        if column.dtype.kind in "fbMm" or names_a_time(name) or sample_levels(column) is None:
            continue
        codes, values = column[target.known].factorize()
        fewest = min(len(np.unique(codes[rows])) for rows in (later, ~later))
        repeats = np.count_nonzero(codes >= 0) >= _ROWS_PER_BATCH * len(values)
        if fewest >= _FEWEST_BATCHES and repeats and _is_confined(codes, later):
            counts[name] = len(values)
    return Grouping([min(counts, key=counts.__getitem__)], False) if counts else None


def find_period_bound(features: Sequence[Feature], target: Target) -> list[Hashable]:
    """Return the features whose levels each lie in one period, and products with the period.

    Such a product is constant in one period, and a copy of another feature in the other.
    """
    later, known = target.later_rows, target.known
    assert later is not None
    found = [
        each.name
        for each in features
        if isinstance(each, CategoricalFeature) and _is_confined(each.codes[known], later[known])
    ]
    sides = [np.flatnonzero(known & rows)[:_GLANCE_ROWS] for rows in (later, ~later)]
    patterns = {x.name: [_pattern(x, rows) for rows in sides] for x in features[:_MOST_COLUMNS]}
    varied = [each for each in patterns.values() if all(x.any() for x in each)]
    for name, own in patterns.items():
        for side in (0, 1):
            if not own[1 - side].any() and any(np.array_equal(own[side], x[side]) for x in varied):
                found.append(name)
    return found


def _is_confined(codes: Ints, later: Bools) -> bool:
    in_both = np.intersect1d(codes[later], codes[~later])
    return bool(np.isin(codes, in_both, invert=True).mean() >= _CONFINED)


def _pattern(feature: Feature, rows: Ints) -> Ints:
    """Number the values of some rows in order of appearance, so that recodings are equal."""
    values = feature.codes if isinstance(feature, CategoricalFeature) else feature.values
    return pd.factorize(values[rows], use_na_sentinel=False)[0]
