"""The rows that conditions pick."""

import math
import operator
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Bools
from .columns import as_ordered, bound_for, level_texts
from .conditions import Bound, Condition, Interval, Levels, Missing
from .frames import find_column
from .names import did_you_mean


def rule_mask(conditions: Iterable[Condition], frame: pd.DataFrame) -> Bools:
    """The rows of `frame` where all the conditions hold."""
    mask = np.ones(len(frame), dtype=bool)
    for condition in conditions:
        mask &= condition_mask(condition, find_column(frame, condition.feature))
    return mask


def condition_mask(condition: Condition, column: pd.Series) -> Bools:
    """The rows of `column` where the condition holds."""
    missing = column.isna().to_numpy(dtype=bool)
    if isinstance(condition, Missing):
        return missing
    if missing.all():
        # An empty column has whatever dtype its reader guessed, so its type proves nothing.
        return np.full(len(column), condition.or_missing)
    if isinstance(condition, Levels):
        inside = _among(condition, column) != condition.negated
    else:
        inside = _between(condition, column)
    mask: Bools = inside | missing if condition.or_missing else inside & ~missing
    return mask


def _among(condition: Levels, column: pd.Series) -> Bools:
    if not condition.as_text and column.dtype.kind in "iufMm":
        values = as_ordered(column)
        assert values is not None
        mask = np.zeros(len(column), dtype=bool)
        for level in condition.levels:
            mask |= _compare(values, operator.eq, bound_for(values, level))
        return mask
    codes, found = column.factorize()
    wanted = set(condition.levels)
    levels = level_texts(found) if condition.as_text else found.tolist()
    return np.array([level in wanted for level in levels], dtype=bool)[codes]


def _between(interval: Interval, column: pd.Series) -> Bools:
    mask = np.ones(len(column), dtype=bool)
    ends = [
        (interval.lower, operator.ge if interval.includes_lower else operator.gt),
        (interval.upper, operator.le if interval.includes_upper else operator.lt),
    ]
    bounds = [(bound, compare) for bound, compare in ends if bound is not None]
    if not bounds:
        return mask
    if isinstance(column.dtype, pd.CategoricalDtype) and column.dtype.ordered:
        if all(bound in column.cat.categories.tolist() for bound, _ in bounds):
            for bound, compare in bounds:
                mask &= compare(column, bound).to_numpy()
            return mask
    values = as_ordered(column)
    if values is None:
        raise _no_order(interval, column)
    for bound, compare in bounds:
        mask &= _compare(values, compare, bound_for(values, bound))
    return mask


def _compare(values: pd.Series, compare: Any, bound: Bound) -> Bools:
    """One comparison, which may say anything where values are missing."""
    dtype = getattr(values.dtype, "numpy_dtype", values.dtype)
    result: Bools
    if values.dtype.kind in "iu":
        # Integers stay integers: as floats, those past 2**53 would merge.
        if isinstance(bound, float) and bound.is_integer():
            bound = int(bound)
        result = compare(values.to_numpy(dtype=dtype, na_value=0), bound)
        return result
    if values.dtype.kind == "f":
        assert isinstance(bound, int | float)
        bound = float(bound) if abs(bound) < 1e308 else math.inf * (1 if bound > 0 else -1)
    with np.errstate(over="ignore"):
        result = compare(values, bound).to_numpy(dtype=bool, na_value=False)
    return result


def _no_order(interval: Interval, column: pd.Series) -> Exception:
    name = column.name
    if isinstance(column.dtype, pd.CategoricalDtype) and column.dtype.ordered:
        levels = column.cat.categories.tolist()
        stray = next(b for b in (interval.lower, interval.upper) if b not in [None, *levels])
        return ValueError(f"{name!r} has no level {stray!r}.{did_you_mean(stray, levels)}")
    return TypeError(
        f"{interval} needs an order, but {name!r} does not hold numbers, dates or ordered "
        "categories. Use == or in [...], or convert the column with pd.to_numeric or pd.to_datetime."
    )
