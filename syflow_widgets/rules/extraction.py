"""Takes fields and parts from the cells of pandas columns."""

import re
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from syflow_widgets.arrays import Bools
from syflow_widgets.rules.columns import as_ordered, unpacked
from syflow_widgets.rules.conversions import Dates, hashable, holds_text
from syflow_widgets.rules.formats import find_conversion
from syflow_widgets.rules.parts import DATE_ATTRIBUTES, Field, Part, exact_pattern

LISTS = list, tuple, set, frozenset, np.ndarray


def part_of(subject: Hashable, whole: pd.Series) -> pd.Series:
    """Return a part's values, from the column that it is of. For any other subject, that column."""
    if not isinstance(subject, Part):
        return whole
    column = unpacked(whole)
    if subject.is_term:
        return pd.Series(_has_term(subject, column), column.index, name=subject)
    dates = local_dates(column)
    if dates is None and column.count():
        raise TypeError(f"{whole.name!r} holds no dates, so it has no {subject.kind}.")
    values = np.nan if dates is None else getattr(dates.dt, DATE_ATTRIBUTES[subject.kind]).array
    return pd.Series(values, column.index, name=subject)


def local_dates(column: pd.Series) -> pd.Series | None:
    """Return a column's dates as its own clocks show them, with no zone, or None if it has none."""
    dates = as_ordered(column)
    if dates is None and holds_text(column):
        conversion = find_conversion(column)
        dates = conversion(column) if isinstance(conversion, Dates) else None
    elif dates is not None and getattr(dates.dtype, "tz", None) and holds_text(column):
        # Each text has its own offset, and the date and the hour before it are local.
        hours = column.astype(object).str[:13].str.replace("T", " ")
        return pd.to_datetime(hours, format="%Y-%m-%d %H")
    if dates is None or dates.dtype.kind != "M":
        return None
    return dates.dt.tz_localize(None) if dates.dt.tz else dates


def field_of(field: Field, structs: pd.Series) -> pd.Series:
    """Return one field of a column of structs. It is missing where the struct is."""
    cells = [x if isinstance(x, Mapping) else {} for x in structs.tolist()]
    if structs.count() and not any(field.name in x for x in cells):
        raise KeyError(f"{structs.name!r} has no field {field.name!r}.")
    values = [x.get(field.name) for x in cells]
    column = pd.Series(values, structs.index, dtype=object, name=field)
    return column.astype("Int64") if _are_integers(column) else column.infer_objects()


def _are_integers(column: pd.Series) -> bool:
    """Return whether a missing value would turn a column's integers into floats."""
    is_whole = infer_dtype(column) == "integer" and column.hasnans
    return is_whole and max(map(abs, column.dropna())) < 2**63


def nested_cells(column: pd.Series, kinds: tuple[type, ...]) -> list[Any] | None:
    """Return the cells, with None for a missing one, if all others are of these types."""
    dtype = column.dtype
    if not (dtype.pyarrow_dtype.num_fields if isinstance(dtype, pd.ArrowDtype) else dtype == "O"):
        return None
    first = column.iloc[:100].dropna()
    if len(first) and not isinstance(first.iloc[0], kinds):
        return None
    if not (is_known := column.notna().to_numpy()).any():
        return None
    cells = [x if known else None for x, known in zip(column.tolist(), is_known, strict=True)]
    return cells if all(x is None or isinstance(x, kinds) for x in cells) else None


def tags_in(text: str, separator: str) -> list[str]:
    """Split a text into its tags, in steps that every engine can take too.

    One space on either side of a separator is part of it.
    """
    mark = separator.strip(" ")
    closed = f"{mark}{text}{mark}".replace(f"{mark} ", mark).replace(f" {mark}", mark)
    return [tag for tag in closed.split(mark) if tag]


def _has_term(part: Part, column: pd.Series) -> Bools:
    if not column.count():
        return np.zeros(len(column), dtype=bool)
    if part.kind == "tag" and part.separator is None:
        if (cells := nested_cells(column, LISTS)) is None:
            raise TypeError(f"{column.name!r} holds no lists. For text, use str.contains.")
        own = (() if x is None else x.tolist() if isinstance(x, np.ndarray) else x for x in cells)
        kind = type(part.term)
        return np.array([any(isinstance(x, kind) and x == part.term for x in y) for y in own])
    if not holds_text(column) or nested_cells(column, LISTS):
        raise TypeError(f"{column.name!r} holds no text, so it has no {part.kind}s.")
    codes, found = hashable(column).factorize()
    texts = [x if isinstance(x, str) else "" for x in found.tolist()]
    if part.separator is not None:
        has = [part.term in tags_in(x, part.separator) for x in texts]
    else:
        search = re.compile("|".join(exact_pattern(str(part.term)))).search
        has = [search(x) is not None for x in texts]
    return np.array([*has, False]).take(codes)
