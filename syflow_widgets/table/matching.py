"""Which rows of a new table were in the old one."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from syflow_widgets.arrays import Floats, Ints
from syflow_widgets.table.copies import (
    RARE_SHARE,
    Copies,
    are_beyond_chance,
    comparable_columns,
    first_equal_rows,
    series_of,
)
from syflow_widgets.table.table import Table
from syflow_widgets.table.target import Target

SAME_LABELS = 0.9  # Labels name the same rows in both tables if this share of those rows is equal.


class Keys(NamedTuple):
    """A number for each old row and each new one. It is the same where they are the same row."""

    old: Ints
    new: Ints


def match_rows(table: Table, frame: pd.DataFrame, target: Target) -> Keys:
    """By their values where those cannot be equal by chance, and else by their labels too."""
    count, names = table.n_rows, [str(name) for name in frame.columns]
    old, new = comparable_columns(table.frame, names), comparable_columns(frame, names)
    features = [str(each.name) for each in table.features if str(each.name) in old.keys() & new]
    pairs = [(old[name], new[name]) for name in features]
    pairs += zip(series_of(table.target), series_of(target), strict=True)
    values = first_equal_rows((_stacked(*pair) for pair in pairs), count + len(frame))
    copies = Copies(features, values[:count])
    if copies.extra <= RARE_SHARE * count or are_beyond_chance(copies, table.frame, table.target):
        return Keys(values[:count], values[count:])

    labels = [(old[name], new[name]) for name in old if name in new and name not in features]
    labels.append(
        (table.frame.index.to_flat_index().to_series(), frame.index.to_flat_index().to_series())
    )
    for own, other in labels:
        if own.is_unique:
            codes = pd.factorize(pd.concat([own.astype(object), other.astype(object)]))[0]
            keys = Keys(*np.split(codes * len(values) + values, [count]))
            recurring = np.isin(codes[:count], codes[count:])
            if recurring.any() and np.isin(keys.old, keys.new)[recurring].mean() >= SAME_LABELS:
                return keys
    if np.array_equal(np.sort(values[:count]), np.sort(values[count:])):  # Only shuffled.
        return Keys(
            *(np.argsort(each, kind="stable").argsort() for each in np.split(values, [count]))
        )
    return Keys(*np.split(np.arange(len(values)), [count]))


def _stacked(old: pd.Series, new: pd.Series) -> pd.Series:
    if old.dtype != new.dtype and not {old.dtype.kind, new.dtype.kind} <= set("iuf"):
        old, new = old.astype(object), new.astype(object)
    both = pd.concat([old, new], ignore_index=True)
    if both.dtype.kind != "f":
        return both
    return pd.Series(without_last_digits(both.to_numpy(dtype=np.float64, na_value=np.nan)))


def without_last_digits(values: Floats) -> Floats:
    """A trip through a CSV file can change those. The values are halved, so that none overflows."""
    fractions, exponents = np.frexp(values)
    return np.asarray(np.ldexp(fractions.astype(np.float32).astype(np.float64), exponents - 1))
