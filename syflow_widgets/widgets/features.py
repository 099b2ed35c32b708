"""Each kind of feature as the conditions panel draws it: a histogram, and gates over it."""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np

from syflow_widgets.arrays import Bools, Floats, Ints
from syflow_widgets.charts.bins import Bins, bin_levels
from syflow_widgets.rules import Condition, Interval, Missing, Rule
from syflow_widgets.search.split import DataSplit
from syflow_widgets.search.trace import SoftCondition
from syflow_widgets.table import CategoricalFeature, Feature, OrderedFeature
from syflow_widgets.table.ordered import OrdinalFeature
from syflow_widgets.widgets import payload, wording
from syflow_widgets.widgets.axes import Axis
from syflow_widgets.widgets.payload import Payload


def feature_view(split: DataSplit, position: int) -> "FeatureView":
    feature = split.table.features[position]
    if isinstance(feature, CategoricalFeature):
        return _LevelsView(split, feature)
    return IntervalView(split, feature, position)


class FeatureView(ABC):
    def __init__(self, split: DataSplit, feature: Feature, bins: Bins) -> None:
        self._split, self.feature, self._bins = split, feature, bins

    def row(self, condition: Payload | None, members: Bools | None, annealed: bool) -> Payload:
        """One row of the panel. Only an annealed one needs to say where soft gates are sampled."""
        return {
            "feature": self._summary,
            "stops": self._stops() if annealed else [],
            "condition": condition,
            "members": None if members is None else self.count(members),
        }

    def gate(self, condition: Condition) -> Payload:
        values = None
        if self._bins.kind == "levels":
            admitted = self._bins.counts(self._split.table.mask(Rule([condition])))
            values = payload.shares(admitted / self._bins.population.clip(1))
        elif isinstance(condition, Missing):
            values = []
        return {
            "values": values,
            "missing": int(isinstance(condition, Missing) or condition.or_missing),
            "text": wording.predicate(condition, self.feature),
            **self._bounds(condition),
        }

    def soft_gate(self, soft: SoftCondition) -> Payload:
        has_missing = self.feature.has_missing
        membership = soft.membership[:-1] if has_missing else soft.membership
        return {
            "weight": round(soft.weight, 3),
            "signs": None,
            "missing": payload.shares(soft.membership[-1:], 2)[0] if has_missing else 0,
            **self._soft_shape(soft, membership),
        }

    def count(self, rows: Bools) -> Payload:
        missing = int(np.count_nonzero(rows & self.feature.missing))
        return {"counts": self._bins.counts(rows).tolist(), "missing": missing}

    @abstractmethod
    def levels_in(self, bar: int) -> tuple[CategoricalFeature, set[int]]:
        """The feature as levels, and the codes of those that one bar stands for."""

    @cached_property
    def _summary(self) -> Payload:
        missing = int(self.feature.missing.sum())
        return {"name": str(self.feature.name), "missing": missing, **self._axis_payload()}

    def _axis_payload(self) -> Payload:
        return {"histogram": payload.histogram(self._bins), "notches": None}

    def _stops(self) -> list[float]:
        return []

    def _bounds(self, condition: Condition) -> Payload:
        return {"lower": None, "upper": None, "signs": None}

    @abstractmethod
    def _soft_shape(self, soft: SoftCondition, membership: Floats) -> Payload:
        """A soft gate's values, bounds and text."""


class _LevelsView(FeatureView):
    feature: CategoricalFeature

    def __init__(self, split: DataSplit, feature: CategoricalFeature) -> None:
        bins, self._bars = bin_levels(feature.codes, [*map(wording.exact, feature.levels)])
        self._sizes: Ints = np.bincount(feature.codes + 1, minlength=len(feature.levels) + 1)[1:]
        super().__init__(split, feature, bins)

    def levels_in(self, bar: int) -> tuple[CategoricalFeature, set[int]]:
        return self.feature, set(np.flatnonzero(self._bars == bar).tolist())

    def _soft_shape(self, soft: SoftCondition, membership: Floats) -> Payload:
        values = np.bincount(self._bars, membership * self._sizes) / self._bins.population.clip(1)
        names = [self._bins.labels[bar] for bar in np.flatnonzero(values >= 0.5)]
        text = "any value" if len(names) == len(values) else wording.either(names)
        return {"values": payload.shares(values, 2), "lower": None, "upper": None, "text": text}


class IntervalView(FeatureView):
    feature: OrderedFeature

    def __init__(self, split: DataSplit, feature: OrderedFeature, position: int) -> None:
        self._position, self.axis = position, Axis(feature)
        super().__init__(split, feature, self.axis.bins)

    def levels_in(self, bar: int) -> tuple[CategoricalFeature, set[int]]:
        assert isinstance(self.feature, OrdinalFeature)
        return self.feature.unordered, {bar}

    def slots(self, condition: Condition | None) -> tuple[Floats, Ints]:
        """Every place where a bound is or can be dragged, and how many of them each row is past.

        Rows with no value get a slot of their own, at the end.
        """
        bounds = self._bounds(condition) if condition else {}
        present = [mark["at"] for side in ("lower", "upper") if (mark := bounds.get(side))]
        cuts = np.union1d(self.axis.notches.places(), present)
        passed = np.searchsorted(cuts, self.axis.place(self.feature.values), side="right")
        return cuts, np.where(self.feature.missing, len(cuts) + 1, passed)

    def _axis_payload(self) -> Payload:
        histogram = payload.histogram(self._bins, self.axis.kind, self.axis.unit)
        return {"histogram": histogram, "notches": self.axis.notches._asdict()}

    def _stops(self) -> list[float]:
        return [] if self._bins.kind == "levels" else self._centres.tolist()

    @cached_property
    def _centres(self) -> Floats:
        centres = self.axis.place(self._split.discretizer.centres(self._position))
        return np.clip(centres, self._bins.edges[0], self._bins.edges[-1])

    def _bounds(self, condition: Condition) -> Payload:
        lower, upper = self.feature.span(condition)
        if isinstance(condition, Interval):
            written, signs = (condition.lower, condition.upper), wording.signs(condition)
        else:
            written, signs = (None, None), None
        return {
            "lower": None if lower is None else self.axis.cut(lower, written[0]),
            "upper": None if upper is None else self.axis.cut(upper, written[1]),
            "signs": signs,
        }

    def _soft_shape(self, soft: SoftCondition, membership: Floats) -> Payload:
        if self._bins.kind == "levels":
            levels = np.arange(len(self._bins.labels))
            membership = np.interp(levels, self._centres, membership)
        lower, upper = (
            None if at is None else self.axis.near(at) for at in (soft.lower, soft.upper)
        )
        limits = [f"{word} {at['text']}" for word, at in (("from", lower), ("to", upper)) if at]
        text = " ".join(limits) if lower else " ".join(["up", *limits]) if upper else "any value"
        return {
            "values": payload.shares(membership, 2),
            "lower": lower,
            "upper": upper,
            "text": text,
        }
