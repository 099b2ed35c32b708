"""Values as the explorer, the charts and the report write them.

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
    """Milliseconds since 1970 in UTC, moved by the zone's offset at each. NaN stays NaN."""
    if zone is None:
        return instants
    utc = pd.DatetimeIndex(np.nan_to_num(instants).astype(np.int64).view("M8[ms]"))
    local = utc.tz_localize("UTC").tz_convert(zone).tz_localize(None)
    return np.asarray(instants + (local - utc).to_numpy() / np.timedelta64(1, "ms"))


def date_text(place: float, spread: float) -> str:
    """To the day, or to the second among dates that span less than a week."""
    unit = "D" if spread > 7 * MILLISECONDS_A_DAY else "s"
    moment = np.datetime64(round(place), "ms").astype(f"M8[{unit}]")
    return str(moment).replace("T", " ").removesuffix(" 00:00:00")


NO_FIGURE = "–"


def exact(value: object) -> str:
    """A bound with nothing rounded away."""
    # Years read badly with a thousands separator.
    if isinstance(value, int | float) and abs(value) >= 10_000:
        return f"{value:,}".removesuffix(".0")
    return level_name(value)


def level_name(value: object) -> str:
    """A level or a cell. A number here may be a code, so it gets no thousands separator."""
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
    # Quotes show what would otherwise be invisible.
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
    """A rate, a ratio or a total, with three digits or all its whole ones."""
    if math.isnan(value):
        return NO_FIGURE
    return "∞" if math.isinf(value) else number(value, min(abs(value), 1000) or 1)


def decimals_for(spread: float) -> int:
    return max(2 - math.floor(math.log10(spread)), 0)


def number(value: float, spread: float) -> str:
    """With enough decimals to place it among values that span `spread`."""
    if math.isnan(value):
        return NO_FIGURE
    if not 1e-9 < spread < 1e15:
        return f"{value:.4g}"
    decimals = decimals_for(spread)
    separator = "," if spread >= 1000 or abs(value) >= 10_000 else ""
    text = f"{value:z{separator}.{decimals}f}"
    return text.rstrip("0").rstrip(".") if decimals else text


def value_formatter(target: Target) -> Callable[[float], str]:
    """Writes a mean, a median or another value of a numeric target, in the analyst's terms."""
    spread = target.spread

    def text(value: float) -> str:
        if not target.holds_dates or math.isnan(value):
            return number(value, spread)
        place = on_the_clock(np.array([value * MILLISECONDS_A_DAY]), target.zone)[0]
        return date_text(place, spread * MILLISECONDS_A_DAY)

    return text


def percent(share: float, decimals: int = 0) -> str:
    """It never rounds some rows to none, or most rows to all."""
    if math.isnan(share):
        return NO_FIGURE
    step = 0.01 / 10**decimals
    if 0 < share < step / 2:
        return f"<{step:.{decimals}%}"
    return f">{1 - step:.{decimals}%}" if 1 - step / 2 <= share < 1 else f"{share:.{decimals}%}"


def p_value(p: float | None) -> str:
    if p is None:
        return NO_FIGURE
    return "<0.0001" if p < 1e-4 else f"{p:.2g}"
