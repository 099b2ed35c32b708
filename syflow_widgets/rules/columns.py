"""Converts columns of any dtype to the few types that bounds and levels are compared with."""

import datetime
import math
import re
import sys
import warnings
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from syflow_widgets.arrays import Bools
from syflow_widgets.rules.conditions import Bound
from syflow_widgets.rules.conversions import Times
from syflow_widgets.rules.literals import value_text

TIME_OF_DAY = re.compile(r"([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9](\.[0-9]{1,6})?)?")


def as_clock(column: pd.Series) -> pd.Series | None:
    """Convert `datetime.time` values, or text such as 08:30, to the time since midnight.

    Return None if the column holds anything else.
    """
    if infer_dtype(column, skipna=True) not in ("time", "string"):
        return None
    for rows in (column.iloc[:20], column):  # Most other text fails on its first rows.
        codes, found = rows.factorize()
        if not all(TIME_OF_DAY.fullmatch(str(time)) for time in found):
            return None
    durations = pd.to_timedelta([*map(since_midnight, found)]).as_unit("us").array
    return pd.Series(durations.take(codes, allow_fill=True), column.index, name=column.name)


def since_midnight(time: datetime.time | str) -> datetime.timedelta:
    clock = datetime.time.fromisoformat(str(time))
    return datetime.datetime.combine(datetime.date.min, clock) - datetime.datetime.min


def time_after_midnight(duration: pd.Timedelta) -> datetime.time:
    if not pd.Timedelta(0) <= duration < pd.Timedelta(days=1):
        raise ValueError(f'A time of day runs from "00:00" to "23:59:59", and {duration} is none.')
    return (datetime.datetime.min + duration.to_pytimedelta()).time()


# This text sorts as its dates do, so `query` and SQL compare it correctly too.
_SORTABLE_DATE = re.compile(r"[0-9]{4}(-[0-9]{2}){2}( [0-9]{2}(:[0-9]{2}){2}(\.[0-9]{6})?)?")
_ZONED_DATE = re.compile(
    r"[0-9]{4}(-[0-9]{2}){2}[T ][0-9]{2}(:[0-9]{2}){1,2}(\.[0-9]+)?(Z|[-+][0-9]{2}:?[0-9]{2})"
)
_OPTIONAL_ZEROS = re.compile(r"\.0(?=[,\])])| 00:00:00|(?<=^\d\d:\d\d):00$")
_ISO_DATE = re.compile(r"\d{4}(-\d\d){0,2}([ T].*)?")


def unpacked(column: pd.Series) -> pd.Series:
    """Convert a sparse column to a dense one, and an Arrow dictionary to a category."""
    dtype = column.dtype
    if isinstance(dtype, pd.SparseDtype):
        return pd.Series(np.asarray(column), index=column.index, name=column.name)
    if isinstance(dtype, pd.ArrowDtype) and hasattr(dtype.pyarrow_dtype, "index_type"):
        arrow: Any = column.array
        values = arrow.__arrow_array__().to_pandas().array
        return pd.Series(values, index=column.index, name=column.name)
    return column


def missing_rows(column: pd.Series) -> Bools:
    """Return the mask of missing values, with the NaN of nullable floats that `isna` overlooks."""
    if column.dtype.kind == "f" and not isinstance(column.dtype, np.dtype):
        return np.isnan(column.to_numpy(dtype=np.float64, na_value=np.nan))
    return column.isna().to_numpy(dtype=bool)


def as_ordered(column: pd.Series) -> pd.Series | None:
    """Convert a column to numbers, dates or durations of a pandas dtype, or return None."""
    dtype = column.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        levels = as_ordered(dtype.categories.to_series())
        if levels is None:
            return None
        values = levels.convert_dtypes().array.take(column.cat.codes.to_numpy(), allow_fill=True)
        return pd.Series(values, index=column.index, name=column.name)
    if isinstance(dtype, pd.ArrowDtype) and dtype.kind in "Mm":
        zone = getattr(dtype.pyarrow_dtype, "tz", None)
        unit: Any = getattr(dtype.pyarrow_dtype, "unit", "s")
        if zone:
            return column.astype(pd.DatetimeTZDtype(unit, zone))
        return column.astype(np.dtype(f"{dtype.kind}8[{unit}]"))
    if dtype.kind in "iufMm":
        return column
    return _from_objects(column)


def _from_objects(column: pd.Series) -> pd.Series | None:
    match infer_dtype(column, skipna=True):
        case "integer" | "integer-na":
            return _from_integers(column)
        case "floating" | "mixed-integer-float" | "decimal":
            values = column.to_numpy(dtype=object, na_value=np.nan).astype(np.float64)
            return pd.Series(values, index=column.index, name=column.name)
        case "date" | "datetime" | "datetime64":
            return _from_dates(column)
        case "timedelta" | "timedelta64":
            return pd.to_timedelta(column)
        case "string":
            return _from_text(column)
    return None


def _from_integers(column: pd.Series) -> pd.Series | None:
    known = column.dropna()
    low, high = known.min(), known.max()
    if low >= -(2**63) and high < 2**63:
        return column.astype("Int64")
    return column.astype("UInt64") if low >= 0 and high < 2**64 else None


def _from_dates(column: pd.Series) -> pd.Series | None:
    zones = {getattr(value, "tzinfo", None) for value in column.dropna()}
    if len(zones) > 1 and None in zones:
        return None
    try:
        return pd.to_datetime(column, utc=len(zones) > 1)
    except pd.errors.OutOfBoundsDatetime:
        return column.astype("datetime64[us]")


def _from_text(column: pd.Series) -> pd.Series | None:
    first = column.iloc[:20].dropna()
    for form in (_SORTABLE_DATE, _ZONED_DATE):
        if all(map(form.fullmatch, first)) and column.dropna().str.fullmatch(form.pattern).all():
            utc = form is _ZONED_DATE
            dates = pd.to_datetime(column, format="ISO8601", errors="coerce", utc=utc)
            return dates if dates.count() == column.count() else None
    return None


def bound_for(column: pd.Series, bound: Bound) -> Bound:
    """Convert a bound to an ordered column's type: text is parsed, and a date takes its zone."""
    kind = column.dtype.kind
    if kind in "iuf" and isinstance(bound, int | float):
        return bound if abs(bound) <= sys.float_info.max else (math.inf if bound > 0 else -math.inf)
    if isinstance(bound, str) and kind in "Mm":
        bound = (_typed_date if kind == "M" else _typed_time)(bound)
    if kind == "m" and isinstance(bound, datetime.time | str) and TIME_OF_DAY.fullmatch(str(bound)):
        bound = pd.Timedelta(since_midnight(bound))
    if kind == "m" and isinstance(bound, str | pd.Timedelta):
        with suppress(ValueError):
            duration = pd.Timedelta(bound)
            in_column_unit = duration.as_unit(column.dt.unit)
            return in_column_unit if in_column_unit == duration else duration
    if kind == "M" and (
        isinstance(bound, pd.Timestamp) or (isinstance(bound, str) and _ISO_DATE.fullmatch(bound))
    ):
        return _in_zone(column, pd.Timestamp(bound))
    holds = {
        "M": 'dates, such as "2024-03-01"',
        "m": 'durations, such as "2 days" or "08:30"',
    }
    raise TypeError(
        f"{column.name!r} holds {holds.get(kind, 'numbers, written without quotes')}, "
        f"so it cannot be compared with {value_text(bound)}."
    )


def _typed_time(text: str) -> Bound:
    """Read a time of day such as "9:30" or "8:15 pm". Other text stays."""
    (time,) = Times().read(pd.Series([text], dtype=object))
    return time if isinstance(time, datetime.time) else text


def _typed_date(text: str) -> Bound:
    """Read a date such as "06/15/2024" or "June 5, 2024". Other text stays."""
    if _ISO_DATE.fullmatch(text) or not re.search(r"\b[0-9]{4}\b", text):
        return text
    is_year_first = bool(re.match("[0-9]{4}", text))
    with warnings.catch_warnings(action="ignore"):  # pandas warns if only the other order fits.
        first, second = (
            pd.to_datetime(text, dayfirst=x and not is_year_first, errors="coerce")
            for x in (False, True)
        )
    if pd.isna(first) or first == second:
        return text if pd.isna(first) else first
    raise ValueError(
        f'{text!r} may be "{first:%Y-%m-%d}" or "{second:%Y-%m-%d}". Write one of those.'
    )


def _in_zone(column: pd.Series, moment: pd.Timestamp) -> pd.Timestamp:
    zone = column.dt.tz
    if moment.tz is None:
        return moment.tz_localize(zone, ambiguous=True, nonexistent="shift_forward")
    if zone is None:
        raise TypeError(
            f"{column.name!r} has no time zone, but {value_text(moment)} has. Leave the offset out."
        )
    return moment.tz_convert(zone)


def level_key(level: object) -> str:
    """Return a level's text, without the zeros that `astype("str")` prints only sometimes.

    One missing value turns `(0, 3]` into `(0.0, 3.0]`, and a rule must mean the same by either.
    """
    text = level.decode(errors="backslashreplace") if isinstance(level, bytes) else str(level)
    return _OPTIONAL_ZEROS.sub("", text)
