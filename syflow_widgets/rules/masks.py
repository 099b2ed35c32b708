"""Evaluates conditions on pandas columns, giving masks of rows."""

import operator
import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from syflow_widgets.arrays import Bools
from syflow_widgets.rules.columns import (
    as_clock,
    as_ordered,
    bound_for,
    level_key,
    missing_rows,
    unpacked,
)
from syflow_widgets.rules.conditions import Bound, Condition, Interval, Levels, Missing
from syflow_widgets.rules.conversions import Conversion, Dates, Spellings, holds_text
from syflow_widgets.rules.formats import find_conversion
from syflow_widgets.rules.frames import did_you_mean, find_column
from syflow_widgets.rules.parts import Part

# With more levels than this, hashing the column once beats a pass for each.
_MOST_PASSES = 16
_COMPARED_BY_VALUE = frozenset(
    {"integer", "floating", "decimal", "date", "datetime", "datetime64", "timedelta", "timedelta64"}
)


def rule_mask(conditions: Iterable[Condition], frame: pd.DataFrame) -> Bools:
    """Return the mask of the rows of `frame` where all the conditions hold."""
    mask = np.ones(len(frame), dtype=bool)
    for condition in conditions:
        mask &= condition_mask(condition, find_column(frame, condition.feature))
    return mask


def condition_mask(condition: Condition, column: pd.Series) -> Bools:
    """Return the mask of the rows of `column` where the condition holds."""
    column = unpacked(column)
    missing = missing_rows(column)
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


def has_bounds(condition: Condition) -> bool:
    """Return whether the condition has a bound. `notna()` is an `Interval` without one."""
    return isinstance(condition, Interval) and (condition.lower, condition.upper) != (None, None)


def needs_order(condition: Condition) -> bool:
    """Return whether a column of text must be read as numbers or dates for this condition."""
    subject = condition.feature
    return not subject.is_term if isinstance(subject, Part) else has_bounds(condition)


def conversion_for(condition: Condition, column: pd.Series) -> Conversion | None:
    """Return the conversion that a condition needs on a column of text, if it is unambiguous."""
    if not needs_order(condition):
        return None
    if not holds_text(column) or _level_ranks(column) or as_ordered(column) is not None:
        return None
    found = find_conversion(column) if as_clock(column) is None else None
    return found if isinstance(found, Conversion) else None


def read_typed(typed: Any, conversion: Conversion | None) -> Any:
    """Read a value that is typed as a column's cells are, such as "25%". Others stay."""
    if not isinstance(typed, str) or conversion is None or isinstance(conversion, Spellings):
        return typed
    if isinstance(conversion, Dates):  # The time of day may be left out.
        days = (re.split(" %[HI]", form)[0] for form in conversion.formats)
        conversion = Dates((*conversion.formats, *days))
    (value,) = conversion.read(pd.Series([typed], dtype=object)).tolist()
    is_whole = isinstance(value, float) and value.is_integer()
    return typed if pd.isna(value) else int(value) if is_whole else value


def read_bounds(interval: Interval, conversion: Conversion | None) -> Interval:
    lower, upper = (read_typed(bound, conversion) for bound in (interval.lower, interval.upper))
    return replace(interval, lower=lower, upper=upper)


def _among(condition: Levels, column: pd.Series) -> Bools:
    if condition.as_text:
        codes, found = column.factorize()
        wanted = set(map(level_key, condition.levels))
        return np.take([level_key(level) in wanted for level in found], codes)
    values = as_ordered(column) if infer_dtype(column) in _COMPARED_BY_VALUE else None
    if values is None:
        return _among_labels(condition, column)
    levels = condition.levels
    if column.dtype == object and values.dtype.kind in "iuf":
        # These rows may be the numbers of a mixed column, whose other levels are text.
        levels = tuple(level for level in levels if not isinstance(level, str))
    if len(levels) <= _MOST_PASSES:
        return _equals_any(values, levels)
    codes, found = values.factorize()
    return _equals_any(pd.Series(found, name=column.name), levels).take(codes)


def _equals_any(values: pd.Series, levels: Iterable[Bound]) -> Bools:
    mask = np.zeros(len(values), dtype=bool)
    for level in levels:
        mask |= _compare(values, operator.eq, bound_for(values, level))
    return mask


def _among_labels(condition: Levels, column: pd.Series) -> Bools:
    codes, found = column.factorize()
    labels, wanted = found.tolist(), set(condition.levels)
    is_wanted = np.array([label in wanted for label in labels], dtype=bool)
    if not is_wanted.any() and infer_dtype(found) == "string" and column.dtype != "category":
        for level in wanted:
            if str(level) in labels:
                raise TypeError(
                    f"{column.name!r} holds the text {str(level)!r}, not the value {level!r}. "
                    "Put the level in quotes, or convert the column."
                )
    return is_wanted.take(codes)


def _between(interval: Interval, column: pd.Series) -> Bools:
    if interval.wraps:
        low, high = (_between(each, column) for each in interval.pieces())
        return low | high
    mask = np.ones(len(column), dtype=bool)
    ends = [
        (interval.lower, operator.ge if interval.includes_lower else operator.gt),
        (interval.upper, operator.le if interval.includes_upper else operator.lt),
    ]
    bounds = [(bound, compare) for bound, compare in ends if bound is not None]
    if not bounds:
        return mask
    ranks = _level_ranks(column)
    if all(level_key(bound) in ranks for bound, _ in bounds):
        for bound, compare in bounds:
            mask &= compare(column.cat.codes.to_numpy(), ranks[level_key(bound)])
        return mask
    values = as_ordered(column)
    values = as_clock(column) if values is None else values
    if values is None and (conversion := conversion_for(interval, column)):
        read, interval = conversion(column), read_bounds(interval, conversion)
        return (
            _between(interval, read) & ~missing_rows(read)
            | missing_rows(read) & interval.or_missing
        )
    if values is None:
        raise _no_order(interval, column)
    for bound, compare in bounds:
        mask &= _compare(values, compare, bound_for(values, bound))
    return mask


def _compare(values: pd.Series, compare: Callable[[Any, Any], Any], bound: Bound) -> Bools:
    """Compare the values with a bound. The result is arbitrary where values are missing."""
    if values.dtype.kind in "iu":
        # Integers stay integers: as floats, those past 2**53 would merge.
        dtype: Any = getattr(values.dtype, "numpy_dtype", values.dtype)
        exact = int(bound) if isinstance(bound, float) and bound.is_integer() else bound
        return np.asarray(compare(values.to_numpy(dtype=dtype, na_value=0), exact))
    # pandas compares, so that a float32 column rounds the bound just as `query` would.
    with np.errstate(over="ignore"):
        result = compare(values, float(bound) if isinstance(bound, int) else bound)
    return np.asarray(result.to_numpy(dtype=bool, na_value=False))


def _level_ranks(column: pd.Series) -> dict[str, int]:
    """Map each level of an ordered category to its position. Other columns give an empty map."""
    if isinstance(column.dtype, pd.CategoricalDtype) and column.dtype.ordered:
        return {level_key(level): rank for rank, level in enumerate(column.dtype.categories)}
    return {}


def _no_order(interval: Interval, column: pd.Series) -> Exception:
    name = column.name
    if ranks := _level_ranks(column):
        bounds = (interval.lower, interval.upper)
        stray = next(b for b in bounds if b is not None and level_key(b) not in ranks)
        return ValueError(f"{name!r} has no level {stray!r}.{did_you_mean(stray, ranks)}")
    return TypeError(
        f"{interval} needs an order, but {name!r} does not hold numbers, dates or ordered "
        "categories. Use == or in [...], or convert it with pd.to_numeric or pd.to_datetime."
    )
