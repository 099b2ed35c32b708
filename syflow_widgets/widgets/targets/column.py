"""Encodes the picture of one column of the target for the page."""

import math
from collections.abc import Callable, Hashable
from typing import Any, Generic, TypeVar, cast

import numpy as np
import pandas as pd

from syflow_widgets.arrays import Bools, Ints, Numbers
from syflow_widgets.charts.bins import Bins, axis_unit, bin_close_up
from syflow_widgets.charts.pictures import PICTURES, Histogram, Picture, Rates, Survival, Trend
from syflow_widgets.charts.pictures.base import Quantiles
from syflow_widgets.questions import Effect, Goal, Question, Sides, presentation_of
from syflow_widgets.questions.terms import Chart
from syflow_widgets.rules import Interval, Levels, Rule, find_column
from syflow_widgets.search.split import DataSplit
from syflow_widgets.table.formatting import MILLISECONDS_A_DAY, on_the_clock, value_formatter
from syflow_widgets.widgets import encoding, payloads
from syflow_widgets.widgets.payloads import Exact, Group, Mark
from syflow_widgets.widgets.targets.base import TargetView, cells_of, given_values

Drawn = TypeVar("Drawn", bound=Picture)


class ColumnView(TargetView, Generic[Drawn]):
    """Sends the profiles of one kind of picture, which a subclass names."""

    _kind: type[Drawn]

    def __init__(self, split: DataSplit, effect: Effect, is_bare: bool) -> None:
        super().__init__(split)
        self._picture = self._kind.of(split.question, effect, is_bare)

    @property
    def _shared(self) -> payloads.OneColumn:
        picture = self._picture
        control, arm = [*picture.arms] or ("", "")
        return {
            "name": picture.target.name,
            "arms": (control, arm) if arm else None,
            "isAdjusted": picture.is_adjusted,
            "all": self.group(picture.target.counted),
        }

    def group(self, mask: Bools, sides: Sides | None = None) -> Group:
        first, *second = map(self._exact, self._picture.quantiles(mask, sides))
        profile = encoding.counts(self._picture.profile(mask, sides))
        group = {"size": int(np.count_nonzero(mask)), "profile": profile, **first}
        return cast(Group, group | {"twin": second[0]} if second else group)

    def profiles(self, mask: Bools, bins: Ints, count: int, sides: Sides | None = None) -> Numbers:
        return self._picture.profiles(mask, bins, count, sides)

    def _exact(self, quantiles: Quantiles) -> Exact:
        median, curve = quantiles
        exact: Exact = {"median": self._mark(median) if math.isfinite(median) else None}
        if curve is not None:
            exact["survival"] = encoding.shares(curve[~np.isnan(curve)])
        return exact

    def columns(self, rows: Ints) -> list[tuple[str, list[Any]]]:
        table = self._split.table
        names = [name for names in table.named.values() for name in names or ()]
        features = {str(feature.name) for feature in table.features}
        return [given_values(each, table.frame, rows) for each in table.target.columns] + [
            (name, cells_of(find_column(table.frame, name).iloc[rows]))
            for name in dict.fromkeys(names)
            if name not in features
        ]

    def _mark(self, value: float) -> Mark:
        at = np.array([value])
        if self._picture.target.holds_dates:
            at = on_the_clock(at * MILLISECONDS_A_DAY, self._picture.target.zone)
        return encoding.mark(at[0], at[0], value_formatter(self._picture.target)(value))


class HistogramView(ColumnView[Histogram]):
    _kind = Histogram

    def payload(self) -> payloads.SingleTarget:
        picture = self._picture
        return {
            **self._shared,
            "kind": "single",
            "unit": axis_unit(picture.target),
            "linear": encoding.histogram(picture.bins),
            "log": encoding.histogram(picture.log_bins) if picture.log_bins else None,
        }

    def group(self, mask: Bools, sides: Sides | None = None) -> Group:
        group, picture = super().group(mask, sides), self._picture
        if sides is None or "twin" in group or not np.array_equal(mask, sides.mask):
            return group
        if bins := bin_close_up(picture.target, picture.bins, mask):
            own, rest = (encoding.counts(bins.counts(x)) for x in (mask, sides.among & ~mask))
            group["closeUp"] = {"axis": encoding.histogram(bins), "own": own, "rest": rest}
        return group

    def values_in(self, first: int, last: int, is_log: bool) -> Rule | Hashable:
        target, bins = (
            self._picture.target,
            (is_log and self._picture.log_bins) or self._picture.bins,
        )
        name = target.name if target.column is None else target.column
        if bins.kind == "levels":
            found = np.unique(
                target.values[target.known & (bins.codes >= first) & (bins.codes <= last)]
            )
            levels = [
                target.classes[x] if target.classes else self._bound(x) for x in found.tolist()
            ]
            is_class = len(levels) == 1 and (target.classes or len(bins.labels) == 2)
            return levels[0] if is_class else Rule([Levels(name, levels)])
        edges = [float(f"{10**x:.3g}") if is_log else x for x in bins.edges[[first, last + 1]]]
        if bins.kind == "integer":
            edges = [*map(math.ceil, edges)]
        is_open = first == 0, last == len(bins.edges) - 2
        lower, upper = (None if x else self._bound(y) for x, y in zip(is_open, edges, strict=True))
        return Rule([Interval(name, lower, upper)])

    def _bound(self, place: float) -> Any:
        """Return a place on the axis as a rule would write it."""
        target = self._picture.target
        if target.holds_dates:
            return pd.Timestamp(round(place), unit="ms").tz_localize(
                target.zone, True, "shift_forward"
            )
        if target.unit:
            return pd.Timedelta(f"{place:f} {target.unit}")
        return int(place) if place % 1 == 0 else float(f"{place:.15g}")


class RatesView(ColumnView[Rates]):
    _kind = Rates

    def payload(self) -> payloads.RatesTarget:
        name, rate = self._picture.title, self._picture.overall_rate
        return {**self._shared, "kind": "rates", "name": name, "rate": rate}


class SurvivalView(ColumnView[Survival]):
    _kind = Survival

    def payload(self) -> payloads.SurvivalTarget:
        edges, unit = self._picture.steps.edges, axis_unit(self._picture.target)
        steps = encoding.histogram(Bins("number", edges, np.empty(0, dtype=int)))
        return {**self._shared, "kind": "survival", "unit": unit, "steps": steps}


class TrendView(ColumnView[Trend]):
    _kind = Trend

    def payload(self) -> payloads.TrendTarget:
        picture = self._picture
        return {
            **self._shared,
            "kind": "trend",
            "upward": picture.title,
            "across": picture.across,
            "axis": encoding.histogram(picture.axis),
            "bins": picture.bin_count,
            "units": picture.units,
        }


VIEWS: dict[Chart, Callable[[DataSplit, Effect, bool], TargetView]] = {
    "histogram": HistogramView,
    "rates": RatesView,
    "survival": SurvivalView,
    "trend": TrendView,
}


class PanelsView(TargetView):
    """Has a chart for each arm, column or class. Its profile is theirs, end to end."""

    def __init__(self, split: DataSplit, effects: list[Effect]) -> None:
        super().__init__(split)
        self._effects = effects
        self._views = [
            VIEWS[presentation_of(split.question).chart](split, each, False) for each in effects
        ]

    def payload(self) -> payloads.PanelsTarget:
        question = self._split.question
        names = (
            presentation_of(question.columns[x.column or 0]).panel_name(x) for x in self._effects
        )
        return {
            "kind": "panels",
            "name": question.target.name,
            "names": [*names],
            "panels": [cast(Any, view.payload()) for view in self._views],
            "all": self.group(np.ones_like(question.target.known)),
        }

    def panel_of(self, effect: Effect) -> int:
        key = PICTURES[presentation_of(self._split.question).chart].key
        keys, own = [*map(key, self._effects)], key(effect)
        return keys.index(own) if own in keys else 0

    def group(self, mask: Bools, sides: Sides | None = None) -> Group:
        panels = [view.group(mask, sides) for view in self._views]
        profile = [each for panel in panels for each in panel["profile"]]
        return {"size": panels[0]["size"], "profile": profile, "median": None, "panels": panels}

    def profiles(self, mask: Bools, bins: Ints, count: int, sides: Sides | None = None) -> Numbers:
        return np.hstack([view.profiles(mask, bins, count, sides) for view in self._views])

    def columns(self, rows: Ints) -> list[tuple[str, list[Any]]]:
        return self._views[0].columns(rows)


def panels_of(question: Question) -> list[Effect]:
    """Return an effect for each chart that the question needs.

    Either of two classes can be the positive one, so the effects of both are considered.
    """
    classes = question.target.classes
    firsts: dict[object, Effect] = {}
    for positive in (None, *classes) if len(classes) == 2 else (None,):
        for effect in question.effects(Goal("mean", positive=positive)):
            firsts.setdefault(PICTURES[presentation_of(question).chart].key(effect), effect)
    return [*firsts.values()]
