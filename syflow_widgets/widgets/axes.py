"""An ordered feature's axis on screen: numbers as they are, dates and durations in plain units."""

import math
import re
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from syflow_widgets.arrays import Floats
from syflow_widgets.charts.bins import (
    FEWEST_BINS,
    MOST_BINS,
    Bins,
    bin_levels,
    bin_numbers,
    round_step,
)
from syflow_widgets.rules.conditions import Bound
from syflow_widgets.table.ordered import OrderedFeature, OrdinalFeature, TimeFeature
from syflow_widgets.widgets import payload
from syflow_widgets.widgets.payload import Payload
from syflow_widgets.widgets.wording import exact, rounded

_SECONDS = {"days": 86_400, "h": 3_600, "min": 60, "s": 1, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
_MILLISECONDS_A_DAY = 86_400_000
_THOUSANDS = re.compile(r"[-+]?\d{1,3}(,\d{3})+(\.\d*)?")
# Values closer than this share of their size get no notches: floats could not tell them apart.
_FINEST_SPREAD = 1e-12
MOST_NOTCHES = 120


class Notches(NamedTuple):
    """The round values that a dragged bound snaps to: `step` times each of `first` to `last`.

    Attributes:
        offset: How far below its value a bound is drawn, to lie between two whole numbers' bars.
    """

    first: int
    last: int
    step: float
    offset: float

    def places(self) -> Floats:
        values = [float(f"{n * self.step:.15g}") for n in range(self.first, self.last + 1)]
        return np.asarray(np.subtract(values, self.offset))


class Axis:
    """Places the feature's values. A date's place is its wall-clock time in ms since 1970.

    Attributes:
        kind: "date" for dates, else None: the bins then say what they hold.
        unit: What durations are counted in.
    """

    def __init__(self, feature: OrderedFeature) -> None:
        self._feature = feature
        self.kind = "date" if feature.kind == "datetime" else None
        self._offset = 0.5 if feature.kind in ("integer", "ordinal") else 0.0
        self.unit, self._scale, self._shift = "", 1.0, 0.0
        if isinstance(feature, TimeFeature):
            self._count_time(feature)
        if isinstance(feature, OrdinalFeature) and len(feature.levels) <= MOST_BINS:
            codes = np.where(feature.missing, -1, feature.values)
            self.bins = bin_levels(codes, [*map(exact, feature.levels)], MOST_BINS)[0]
        else:
            self.bins = _bin_places(self.place(feature.values), feature)
        self._spread = float(self.bins.edges[-1] - self.bins.edges[0])

    def place(self, values: Floats) -> Floats:
        return np.asarray(values * self._scale + self._shift, dtype=float)

    def cut(self, position: float, written: object) -> Payload:
        """A crisp bound. `written` is its value in the rule."""
        place = position * self._scale + self._shift
        value = written if isinstance(written, int | float) else place
        text = exact(self._feature.value_at(position) if written is None else written)
        return payload.mark(place - self._offset, value, text)

    def near(self, position: float) -> Payload:
        """A soft bound, in no more digits than the eye can follow."""
        place = position * self._scale + self._shift
        if self.kind == "date":
            moment = pd.Timestamp(round(place), unit="ms")
            text = exact(moment.floor("D" if self._spread > 7 * _MILLISECONDS_A_DAY else "s"))
        elif self._feature.kind in ("integer", "ordinal"):
            text = exact(self._feature.value_at(position))
        else:
            text = f"{rounded(place, self._spread)} {self.unit}".strip()
        return payload.mark(place, place, text)

    @cached_property
    def notches(self) -> Notches:
        low, high = (self.bins.edges[[0, -1]] + self._offset).tolist()
        if self._spread <= _FINEST_SPREAD * abs(high):
            return Notches(1, 0, 1, self._offset)
        step = self._step()
        first, last = math.floor(low / step + 1e-9) + 1, math.ceil(high / step - 1e-9) - 1
        return Notches(first, last, step, self._offset)

    def bound(self, given: float | str) -> Bound:
        """A place on the axis, or typed text, as a rule would write it."""
        if self.kind == "date":
            return (
                given.strip() if isinstance(given, str) else pd.Timestamp(round(given), unit="ms")
            )
        number = _read_number(given) if isinstance(given, str) else given
        if self.unit:
            return str(given) if number is None else pd.Timedelta(f"{number:f} {self.unit}")
        if number is None:
            raise ValueError(f"{self._feature.name!r} holds numbers, and {given!r} is not one.")
        return int(number) if number % 1 == 0 and abs(number) < 1e15 else number

    def _step(self) -> float:
        unit = 1.0 if self._offset else 0.0
        if self.kind == "date":
            # The coarsest unit of the clock that the dates keep to, or that the axis has many of.
            dates = self.place(self._feature.values[:1000]).round()
            units = (1000 * seconds for seconds in _SECONDS.values())
            unit = next((u for u in units if self._spread >= 30 * u or not (dates % u).any()), 1)
        finest = self._spread / MOST_NOTCHES
        return unit * max(math.floor(round_step(finest / unit)), 1) if unit else round_step(finest)

    def _count_time(self, feature: TimeFeature) -> None:
        tick = _SECONDS[feature.unit]
        if feature.kind == "duration":
            span = (float(feature.values.max()) - float(feature.values.min())) * tick
            self.unit = next((unit for unit, size in _SECONDS.items() if span >= 3 * size), "ns")
            self._scale = tick / _SECONDS[self.unit]
            return
        self._scale = tick * 1000
        first = feature.value_at(feature.values[0])
        if isinstance(first, pd.Timestamp) and (offset := first.utcoffset()):
            self._shift = offset.total_seconds() * 1000


def _bin_places(places: Floats, feature: OrderedFeature) -> Bins:
    """A few whole numbers each keep a bar, however rare, so that a bound can reach every one."""
    least, most = np.nanmin(places), np.nanmax(places)
    if feature.kind != "integer" or most - least >= FEWEST_BINS:
        return bin_numbers(places, ~feature.missing)
    codes = np.where(feature.missing, -1, places - least).astype(np.int8)
    return Bins("integer", least + np.arange(most - least + 2) - 0.5, codes)


def _read_number(text: str) -> int | float | None:
    text = text.strip().replace("−", "-")
    plain = text.replace(",", "") if _THOUSANDS.fullmatch(text) else text
    try:
        return int(plain) if plain.lstrip("+-").isdecimal() else float(plain)
    except ValueError:
        return None
