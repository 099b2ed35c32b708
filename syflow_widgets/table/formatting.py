"""Formats values for the explorer, the charts and the report.

On an axis, a date is the milliseconds since 1970 on the clocks of its own time zone.
"""

import datetime
import math
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from syflow_widgets.arrays import Floats
from syflow_widgets.rules.literals import time_text
from syflow_widgets.table.target import Target

MILLISECONDS_A_DAY = 86_400_000


def on_the_clock(instants: Floats, zone: datetime.tzinfo | None) -> Floats:
    """Shift milliseconds since 1970 from UTC to the zone's local time. NaN stays NaN."""
    if zone is None:
        return instants
    utc = pd.DatetimeIndex(np.nan_to_num(instants).astype(np.int64).view("M8[ms]"))
    local = utc.tz_localize("UTC").tz_convert(zone).tz_localize(None)
    return np.asarray(instants + (local - utc).to_numpy() / np.timedelta64(1, "ms"))


def date_text(place: float, spread: float) -> str:
    """Write a date to the day, or to the second if the dates span at most a week."""
    unit = "D" if spread > 7 * MILLISECONDS_A_DAY else "s"
    moment = np.datetime64(round(place), "ms").astype(f"M8[{unit}]")
    return str(moment).replace("T", " ").removesuffix(" 00:00:00")


NO_FIGURE = "–"
SMALLEST_SHOWN_P = 1e-4


def exact(value: object) -> str:
    """Write a bound without rounding."""
    # Years read badly with a thousands separator.
    if isinstance(value, int | float) and abs(value) >= 10_000:
        return f"{value:,}".removesuffix(".0")
    return level_name(value)


def level_name(value: object) -> str:
    """Write a level or a cell. A number may be a code, so it gets no thousands separator."""
    if isinstance(value, pd.Timestamp):
        return f"{value:%Y-%m-%d}" if value == value.normalize() else str(value)
    if isinstance(value, pd.Timedelta):
        return str(value).removesuffix(" 00:00:00").removeprefix("0 days ")
    if isinstance(value, datetime.time):
        return time_text(value)
    encoded = value if isinstance(value, bytes) else str(value).encode(errors="backslashreplace")
    text = encoded.decode(errors="backslashreplace")
    if isinstance(value, float | np.floating):
        return text.removesuffix(".0")
    # Quotes reveal empty text, and spaces at either end.
    return text if text and text == text.strip() else f'"{text}"'


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def either(names: Sequence[str], most: int, word: str = "or") -> str:
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1} more"]
    return f" {word} ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def all_of(names: Sequence[str], most: int = 4) -> str:
    return either(names, most, "and")


def significant(value: float) -> str:
    """Write a rate, a ratio or a total to three significant digits, keeping all whole digits."""
    if math.isnan(value):
        return NO_FIGURE
    return "∞" if math.isinf(value) else number(value, min(abs(value), 1000) or 1)


def decimals_for(spread: float) -> int:
    return max(2 - math.floor(math.log10(spread)), 0)


def number(value: float, spread: float) -> str:
    """Write a value with enough decimals to place it among values that span `spread`."""
    if math.isnan(value):
        return NO_FIGURE
    if not 1e-9 < spread < 1e15:
        return f"{value:.4g}"
    decimals = decimals_for(spread)
    separator = "," if spread >= 1000 or abs(value) >= 10_000 else ""
    text = f"{value:z{separator}.{decimals}f}"
    return text.rstrip("0").rstrip(".") if decimals else text


def value_formatter(target: Target) -> Callable[[float], str]:
    """Return a function that writes a mean or other value of a numeric target, or its date."""
    spread = target.spread

    def text(value: float) -> str:
        if not target.holds_dates or math.isnan(value):
            return number(value, spread)
        place = on_the_clock(np.array([value * MILLISECONDS_A_DAY]), target.zone)[0]
        return date_text(place, spread * MILLISECONDS_A_DAY)

    return text


def percent(share: float, decimals: int = 0) -> str:
    """Write a share as a percentage, which is never rounded to 0% or 100%."""
    if math.isnan(share):
        return NO_FIGURE
    step = 0.01 / 10**decimals
    if 0 < share < step / 2:
        return f"<{step:.{decimals}%}"
    return f">{1 - step:.{decimals}%}" if 1 - step / 2 <= share < 1 else f"{share:.{decimals}%}"


def p_value(p: float | None) -> str:
    if p is None:
        return NO_FIGURE
    return f"<{SMALLEST_SHOWN_P:g}" if p < SMALLEST_SHOWN_P else f"{p:.2g}"
