"""Views of features for the conditions panel: a histogram, and a rule's membership on it."""

import math
from abc import ABC, abstractmethod
from dataclasses import replace
from fractions import Fraction
from functools import cached_property

import numpy as np
import pandas as pd

from syflow_widgets.arrays import Bools, Floats, Ints
from syflow_widgets.charts.bins import (
    FEWEST_BINS,
    MOST_BINS,
    Bins,
    bin_levels,
    bin_numbers,
    named_bars,
    round_step,
)
from syflow_widgets.rules import Condition, Interval, Levels, Missing, Part, Rule
from syflow_widgets.rules.conditions import Bound
from syflow_widgets.rules.masks import read_typed
from syflow_widgets.search.request import SoftCondition
from syflow_widgets.search.split import DataSplit
from syflow_widgets.table import CategoricalFeature, Feature, OrderedFeature, phrases
from syflow_widgets.table.formatting import (
    date_text,
    either,
    exact,
    number,
    on_the_clock,
)
from syflow_widgets.table.limits import FEWEST_TERM_ROWS
from syflow_widgets.table.ordered import (
    TICKS_A_SECOND,
    Cut,
    OrdinalFeature,
    TimeFeature,
    in_range,
)
from syflow_widgets.widgets import encoding, payloads
from syflow_widgets.widgets.payloads import (
    Histogram,
    HistogramKind,
    Mark,
    Members,
    Membership,
    Row,
    SnapGrid,
)
from syflow_widgets.widgets.wording import read_number

# These are exact fractions, so that midnight in nanoseconds is placed exactly at midnight.
_SECONDS = {unit: Fraction(size) for unit, size in {"days": 86_400, "h": 3_600, "min": 60}.items()}
_SECONDS |= {unit: Fraction(1, ticks) for unit, ticks in TICKS_A_SECOND.items()}
# Values closer than this share of their size get no grid: floats could not tell them apart.
_FINEST_SPREAD = 1e-12
MOST_GRID_POINTS = 120
_KINDS: dict[str, HistogramKind] = {"datetime": "date", "time": "time"}
_CLOCK_STEPS = 0.05, 0.1, 0.25  # These are in hours, and each is a whole number of minutes.


class Axis:
    """Maps a feature's values to places on an axis, and back.

    The place of a date is its wall-clock time, in milliseconds since 1970.
    """

    def __init__(self, feature: OrderedFeature) -> None:
        self._feature, self._holds_dates = feature, feature.kind == "datetime"
        self._offset = 0.5 if feature.kind in ("integer", "ordinal") else 0.0
        self._unit, self._scale = _unit_of(feature)
        self._zone = feature.zone if isinstance(feature, TimeFeature) else None
        if isinstance(feature, OrdinalFeature) and len(feature.levels) <= MOST_BINS:
            codes = np.where(feature.missing, -1, feature.values)
            labels = phrases.level_labels(feature.name, feature.levels)
            self.bins = (
                replace(named_bars(labels), codes=codes)
                if feature.is_cyclic
                else bin_levels(codes, labels, MOST_BINS)[0]
            )
        else:
            self.bins = _bin_places(self.place(feature.values), feature)
        self._spread = float(self.bins.edges[-1] - self.bins.edges[0])

    def histogram(self, weighted: Bins | None = None) -> Histogram:
        return encoding.histogram(weighted or self.bins, _KINDS.get(self._feature.kind), self._unit)

    def place(self, values: Floats) -> Floats:
        places = np.asarray(values, dtype=float) / self._scale.denominator * self._scale.numerator
        return on_the_clock(places, self._zone)

    def crisp_mark(self, position: float, written: object) -> Mark:
        """Mark a bound of a finished rule. `written` is its value in the rule's text."""
        place = self._place_one(position)
        value = written if isinstance(written, int | float) else place
        text = exact(self._feature.value_at(position) if written is None else written)
        if self._feature.kind == "ordinal":
            text = self.soft_mark(position)["text"]
        is_float = self._feature.kind == "float"  # float32 cuts lie a little off what is written.
        return encoding.mark(value if is_float else place - self._offset, value, text)

    def soft_mark(self, position: float) -> Mark:
        """Mark a bound during annealing, rounded so that it can be read while it moves."""
        place = self._place_one(position)
        if self._holds_dates:
            text = date_text(place, self._spread)
        elif self._feature.kind == "time":
            text = exact(self._feature.value_at(position))[:5]
        elif self._feature.kind == "ordinal":
            (text,) = phrases.level_labels(self._feature.name, [self._feature.value_at(position)])
        elif self._feature.kind == "integer":
            text = exact(self._feature.value_at(position))
        else:
            text = f"{number(place, self._spread)} {self._unit}".strip()
        return encoding.mark(place, place, text)

    @cached_property
    def snap_grid(self) -> SnapGrid:
        low, high = (self.bins.edges[[0, -1]] + self._offset).tolist()
        if self._spread <= _FINEST_SPREAD * abs(high):
            return SnapGrid(first=1, last=0, step=1, offset=self._offset)
        if self._feature.kind == "time":
            low, high = max(low, 0), min(high, 24)
        step = self._step()
        first, last = math.floor(low / step + 1e-9) + 1, math.ceil(high / step - 1e-9) - 1
        return SnapGrid(first=first, last=last, step=step, offset=self._offset)

    @cached_property
    def grid_cuts(self) -> list[Cut]:
        """The cut in the feature's own values for a bound at each point of the snap grid."""
        feature, grid = self._feature, self.snap_grid
        points = range(grid["first"], grid["last"] + 1)
        values = [float(f"{point * grid['step']:.15g}") for point in points]
        if isinstance(feature, OrdinalFeature):
            return [*values]
        return [feature.span(Interval(feature.name, self.bound(value)))[0] for value in values]

    def bound(self, given: float | str) -> Bound:
        """Convert a place on the axis, or typed text, to a bound as a rule would write it."""
        feature = self._feature
        is_hour = isinstance(given, str) and getattr(feature.name, "kind", None) == "hour"
        given = str(given).strip().removesuffix(":00") if is_hour else given
        value = read_number(given) if isinstance(given, str) else given
        if isinstance(feature, TimeFeature):
            if isinstance(given, str) and (value is None or self._holds_dates):
                return feature.own_bound(given.strip())
            if self._holds_dates:
                return feature.own_bound(pd.Timestamp(round(float(given)), unit="ms"))
            return feature.own_bound(f"{value:f} {self._unit}")
        if value is None:
            raise ValueError(f"{self._feature.name!r} holds numbers, and {given!r} is not one.")
        return int(value) if value % 1 == 0 and abs(value) < 1e15 else value

    def _place_one(self, position: float) -> float:
        return float(self.place(np.array([position], dtype=float))[0])

    def _step(self) -> float:
        unit = 1.0 if self._offset else 0.0
        if self._holds_dates:
            # Take the coarsest unit that divides all dates, or of which the axis spans many.
            dates = self.place(self._feature.values[:1000]).round()
            units = (float(1000 * seconds) for seconds in _SECONDS.values())
            unit = next((u for u in units if self._spread >= 30 * u or not (dates % u).any()), 1)
        finest = self._spread / MOST_GRID_POINTS
        if self._feature.kind == "time":
            return next(step for step in _CLOCK_STEPS if step >= min(finest, _CLOCK_STEPS[-1]))
        return unit * max(math.floor(round_step(finest / unit)), 1) if unit else round_step(finest)


def _unit_of(feature: OrderedFeature) -> tuple[str, Fraction]:
    """Return the axis's unit of time, and the factor from the feature's values to places."""
    if not isinstance(feature, TimeFeature):
        return "", Fraction(1)
    tick = _SECONDS[feature.unit]
    if feature.kind == "datetime":
        return "", tick * 1000
    if feature.kind == "time":
        return "h", tick / _SECONDS["h"]
    span = (float(feature.values.max()) - float(feature.values.min())) * tick
    unit = next((unit for unit, size in _SECONDS.items() if span >= 3 * size), "ns")
    return unit, tick / _SECONDS[unit]


def _bin_places(places: Floats, feature: OrderedFeature) -> Bins:
    """Bin a feature. A few integers get a bar each, so that a bound can reach every one."""
    least, most = np.nanmin(places), np.nanmax(places)
    if feature.kind != "integer" or (most - least >= FEWEST_BINS and not feature.is_cyclic):
        return bin_numbers(places, ~feature.missing)
    codes = np.where(feature.missing, -1, places - least).astype(np.int8)
    return Bins("integer", least + np.arange(most - least + 2) - 0.5, codes)


Marks = tuple[Mark | None, Mark | None]


def feature_view(split: DataSplit, position: int) -> "FeatureView":
    feature = split.table.features[position]
    if isinstance(feature, CategoricalFeature):
        return _LevelsView(split, feature, position)
    return IntervalView(split, feature, position)


class FeatureView(ABC):
    def __init__(self, split: DataSplit, feature: Feature, bins: Bins) -> None:
        self._split, self.feature = split, feature
        target = split.table.target
        self._every_row = self._bins = bins.weighted(target.weights)
        if not target.counted.all():
            self._bins = replace(self._bins, codes=np.where(target.counted, bins.codes, -1))

    def row(
        self, condition: payloads.Condition | None, members: Bools | None, annealed: bool
    ) -> Row:
        """Build the feature's row. Only an `annealed` row has the stops of a soft membership."""
        return {
            "feature": self._summary,
            "stops": self._stops() if annealed else [],
            "condition": condition,
            "members": None if members is None else self.count(members),
        }

    def membership(self, condition: Condition) -> Membership:
        values, is_listed = None, self.is_listed(condition)
        if self._bins.kind == "levels" or is_listed:
            admitted = self._every_row.counts(self._split.table.meeting(Rule([condition])))
            values = encoding.shares(admitted / self._every_row.population.clip(1e-300))
        elif isinstance(condition, Missing):
            values = []
        lower, upper = (None, None) if is_listed else self._marks(condition)
        return {
            "values": values,
            "missing": int(isinstance(condition, Missing) or condition.or_missing),
            "lower": lower,
            "upper": upper,
            "isListed": is_listed,
            "signs": phrases.signs(condition) if isinstance(condition, Interval) else None,
            "text": phrases.predicate(condition, self.feature),
            "weight": None,
        }

    def soft_membership(self, soft: SoftCondition) -> Membership:
        has_missing = self.feature.has_missing
        known = soft.membership[:-1] if has_missing else soft.membership
        values, (lower, upper), text = self._soft_shape(soft, known)
        return {
            "values": encoding.shares(values, 2),
            "missing": encoding.shares(soft.membership[-1:], 2)[0] if has_missing else 0,
            "lower": lower,
            "upper": upper,
            "isListed": False,
            "signs": None,
            "text": text,
            "weight": round(soft.weight, 3),
        }

    def is_listed(self, condition: Condition) -> bool:
        """Return whether a condition lists values of an ordered feature that form no range."""
        feature = self.feature
        if not (isinstance(condition, Levels) and isinstance(feature, OrderedFeature)):
            return False
        left_out = feature.values[~feature.missing & ~self._split.table.meeting(Rule([condition]))]
        return bool(in_range(left_out, *feature.span(condition)).any())

    def count(self, rows: Bools) -> Members:
        absent, weights = rows & self.feature.missing, self._bins.weights
        missing = int(np.count_nonzero(absent)) if weights is None else float(weights[absent].sum())
        return {"counts": encoding.counts(self._bins.counts(rows)), "missing": missing}

    @abstractmethod
    def levels_in(self, bar: int) -> tuple[CategoricalFeature, set[int]]:
        """Return the feature as a categorical one, and the codes of one bar's levels."""

    @cached_property
    def _summary(self) -> payloads.Feature:
        histogram, snap_grid = self._axis()
        return {
            "name": str(name := self.feature.name),
            "whole": str(name.column) if isinstance(name, Part) else None,
            "isCyclic": getattr(self.feature, "is_cyclic", False),
            "histogram": histogram,
            "snapGrid": snap_grid,
            "missing": self.count(self._split.table.target.counted)["missing"],
        }

    def _axis(self) -> tuple[Histogram, SnapGrid | None]:
        return encoding.histogram(self._bins), None

    def _stops(self) -> list[float]:
        return []

    def _marks(self, condition: Condition) -> Marks:
        return None, None

    @abstractmethod
    def _soft_shape(self, soft: SoftCondition, membership: Floats) -> tuple[Floats, Marks, str]:
        """Return the values, the bounds and the text of a soft membership."""


class _LevelsView(FeatureView):
    feature: CategoricalFeature

    def __init__(self, split: DataSplit, feature: CategoricalFeature, position: int) -> None:
        self._position = position
        labels = phrases.level_labels(feature.name, feature.levels)
        self._bars: Ints
        if isinstance(feature.name, Part):
            bins, self._bars = (
                replace(named_bars(labels), codes=feature.codes),
                np.arange(len(labels)),
            )
        else:  # A whole text would show words that are too rare to be shared.
            fewest = FEWEST_TERM_ROWS if feature.name in split.table.term_columns else 2
            bins, self._bars = bin_levels(feature.codes, labels, fewest=fewest)
        self._sizes: Ints = np.bincount(feature.codes + 1, minlength=len(feature.levels) + 1)[1:]
        super().__init__(split, feature, bins)

    def levels_in(self, bar: int) -> tuple[CategoricalFeature, set[int]]:
        return self.feature, set(np.flatnonzero(self._bars == bar).tolist())

    def _soft_shape(self, soft: SoftCondition, membership: Floats) -> tuple[Floats, Marks, str]:
        membership = membership[self._split.discretizer.level_bins[self._position]]
        values = np.bincount(self._bars, membership * self._sizes) / np.bincount(
            self._bars, self._sizes
        ).clip(1)
        names = [self._bins.labels[bar] for bar in np.flatnonzero(values >= 0.5)]
        text = "any value" if len(names) == len(values) else either(names, phrases.LEVELS_LISTED)
        return values, (None, None), text


class IntervalView(FeatureView):
    feature: OrderedFeature

    def __init__(self, split: DataSplit, feature: OrderedFeature, position: int) -> None:
        self._position, self.axis = position, Axis(feature)
        super().__init__(split, feature, self.axis.bins)

    def bound(self, given: float | str) -> Bound:
        """Convert a place on the axis, or text as the page or the column writes it, to a bound."""
        if isinstance(given, str) and read_number(given) is None:
            conversion = self._split.table.tidied.conversions.get(str(self.feature.name))
            read: Bound = read_typed(given, conversion)
            if not isinstance(read, str):
                return (
                    self.feature.own_bound(read) if isinstance(self.feature, TimeFeature) else read
                )
        return self.axis.bound(given)

    def levels_in(self, bar: int) -> tuple[CategoricalFeature, set[int]]:
        assert isinstance(self.feature, OrdinalFeature)
        return self.feature.unordered, {bar}

    def _axis(self) -> tuple[Histogram, SnapGrid | None]:
        return self.axis.histogram(self._bins), self.axis.snap_grid

    def _stops(self) -> list[float]:
        return [] if self._bins.kind == "levels" else self._centres.tolist()

    @cached_property
    def _centres(self) -> Floats:
        centres = self.axis.place(self._split.discretizer.centres(self._position))
        return np.clip(centres, self._bins.edges[0], self._bins.edges[-1])

    def _marks(self, condition: Condition) -> Marks:
        written = [getattr(condition, side, None) for side in ("lower", "upper")]
        lower, upper = (
            None if cut is None else self.axis.crisp_mark(cut, bound)
            for cut, bound in zip(self.feature.span(condition), written, strict=True)
        )
        return lower, upper

    def _soft_shape(self, soft: SoftCondition, membership: Floats) -> tuple[Floats, Marks, str]:
        if self._bins.kind == "levels":
            levels = np.arange(len(self._bins.labels))
            membership = np.interp(levels, self._centres, membership)
        lower, upper = (
            None if at is None else self.axis.soft_mark(at) for at in (soft.lower, soft.upper)
        )
        limits = [f"{word} {at['text']}" for word, at in (("from", lower), ("to", upper)) if at]
        text = " ".join(limits) if lower else " ".join(["up", *limits]) if upper else "any value"
        return membership, (lower, upper), text
