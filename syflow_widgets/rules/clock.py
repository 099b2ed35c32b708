"""Times of day, which compare as the time since midnight."""

import datetime
import re

import pandas as pd
from pandas.api.types import infer_dtype

TIME_OF_DAY = re.compile(r"([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9](\.[0-9]{1,6})?)?")


def as_clock(column: pd.Series) -> pd.Series | None:
    """The time since midnight, of `datetime.time` values or of text such as 08:30. Or else None."""
    if infer_dtype(column, skipna=True) not in ("time", "string"):
        return None
    for rows in (column.iloc[:20], column):  # Most text shows at once that it is something else.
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
