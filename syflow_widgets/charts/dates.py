"""Dates on an axis: milliseconds since 1970, on the clocks of their own time zone."""

import datetime

import numpy as np
import pandas as pd

from syflow_widgets.arrays import Floats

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
