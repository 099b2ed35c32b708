"""The most readable value c with low < c <= high."""

import datetime
import math
import sys
from fractions import Fraction
from typing import Any

import numpy as np
import pandas as pd

_CLOCK_UNITS = ("D", "h", "m", "s", "ms", "us", "ns")


def round_cut(low: float, high: float) -> int | float:
    """The shortest decimal, and of several the one nearest the middle. Exact on integers."""
    if low < 0 <= high:
        return 0
    if math.isinf(high):
        high = min(2 * low + 1, sys.float_info.max)
    if math.isinf(low):
        low = max(2 * high - 1, -sys.float_info.max)
    if low >= high:
        return high
    # From the shortest text of each, so that 0.15 is midway between 0.1 and 0.2.
    start, end = Fraction(str(low)), Fraction(str(high))
    middle, width = (start + end) / 2, end - start
    # A step longer than the range has at most one multiple in it, so nothing rounder is missed.
    coarsest = len(str(width.numerator)) - len(str(width.denominator)) + 2
    for exponent in range(coarsest, coarsest - 4, -1):
        step = Fraction(10) ** exponent
        exact = math.floor(middle / step + Fraction(1, 2)) * step
        if start < exact <= end:
            is_whole = exact.denominator == 1 and (isinstance(high, int) or abs(exact) < 1e15)
            cut = int(exact) if is_whole else float(exact)
            if low < cut <= high:
                return cut
    return high


def duration_cut(low: int, high: int, unit: Any) -> int:
    """Whole days, or else hours, and so on, in ticks of `unit`."""
    for clock_unit in _CLOCK_UNITS[: _CLOCK_UNITS.index(unit)]:
        step = int(np.timedelta64(1, clock_unit) // np.timedelta64(1, unit))  # type: ignore[call-overload]
        if low // step < high // step:
            return int(round_cut(low // step, high // step)) * step
    return int(round_cut(low, high))


def date_cut(low: int, high: int, unit: Any, zone: datetime.tzinfo | None) -> int:
    """The start of a year, or else of a month, a day, and so on, on the clocks of `zone`."""
    middle = (low + high + 1) // 2
    on_the_clock = timestamp_at(middle, unit, zone).tz_localize(None).to_datetime64()
    for clock_unit in ("Y", "M", *_CLOCK_UNITS[: _CLOCK_UNITS.index(unit)]):
        start = on_the_clock.astype(f"M8[{clock_unit}]")
        cuts = [_ticks_on_clock(moment, unit, zone) for moment in (start, start + 1)]
        inside = [cut for cut in cuts if cut is not None and low < cut <= high]
        if inside:
            return min(inside, key=lambda cut: abs(cut - middle))
    return middle


def timestamp_at(ticks: int, unit: Any, zone: datetime.tzinfo | None) -> pd.Timestamp:
    moment = pd.Timestamp(np.datetime64(ticks, unit))
    return moment if zone is None else moment.tz_localize("UTC").tz_convert(zone)


def _ticks_on_clock(moment: np.datetime64, unit: Any, zone: datetime.tzinfo | None) -> int | None:
    """None where the zone's clocks skip that moment or show it twice."""
    local = pd.Timestamp(moment).tz_localize(zone, ambiguous="NaT", nonexistent="NaT")
    if pd.isna(local):
        return None
    return int(local.to_datetime64().astype(f"M8[{unit}]").astype(np.int64))
