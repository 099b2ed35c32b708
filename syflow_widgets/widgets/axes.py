"""An ordered feature's axis on screen: numbers as they are, dates and durations in plain units."""

import numpy as np
import pandas as pd

from syflow_widgets.arrays import Floats
from syflow_widgets.charts.bins import MOST_BINS, bin_levels, bin_numbers
from syflow_widgets.table.ordered import OrderedFeature, OrdinalFeature, TimeFeature
from syflow_widgets.widgets import payload
from syflow_widgets.widgets.payload import Payload
from syflow_widgets.widgets.wording import exact, rounded

_SECONDS = {"days": 86_400, "h": 3_600, "min": 60, "s": 1, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
_MILLISECONDS_A_DAY = 86_400_000


class Axis:
    """Places the feature's values. A date's place is its wall-clock time in ms since 1970.

    Attributes:
        kind: "date" for dates, else None: the bins then say what they hold.
        unit: What durations are counted in.
    """

    def __init__(self, feature: OrderedFeature) -> None:
        self._feature = feature
        self.kind = "date" if feature.kind == "datetime" else None
        self.unit, self._scale, self._shift = "", 1.0, 0.0
        if isinstance(feature, TimeFeature):
            self._count_time(feature)
        if isinstance(feature, OrdinalFeature) and len(feature.levels) <= MOST_BINS:
            codes = np.where(feature.missing, -1, feature.values)
            self.bins = bin_levels(codes, [*map(exact, feature.levels)], MOST_BINS)[0]
        else:
            self.bins = bin_numbers(self.place(feature.values), ~feature.missing)
        self._spread = float(self.bins.edges[-1] - self.bins.edges[0])

    def place(self, values: Floats) -> Floats:
        return np.asarray(values * self._scale + self._shift, dtype=float)

    def cut(self, position: float, written: object) -> Payload:
        """A crisp bound, which lies between two whole numbers' bars. `written` is the rule's."""
        place = position * self._scale + self._shift
        at = place - 0.5 if self._feature.kind in ("integer", "ordinal") else place
        value = written if isinstance(written, int | float) else place
        text = exact(self._feature.value_at(position) if written is None else written)
        return payload.mark(at, value, text)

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
