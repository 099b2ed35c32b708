"""Each kind of feature as the conditions panel draws it: a histogram, and what a rule lets in."""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np

from syflow_widgets.arrays import Bools, Floats, Ints
from syflow_widgets.charts.bins import Bins, bin_levels
from syflow_widgets.charts.formatting import either, level_name
from syflow_widgets.rules import Condition, Interval, Missing, Rule
from syflow_widgets.search.split import DataSplit
from syflow_widgets.search.trace import SoftCondition
from syflow_widgets.table import CategoricalFeature, Feature, OrderedFeature
from syflow_widgets.table.ordered import OrdinalFeature
from syflow_widgets.widgets import encoding, payloads, wording
from syflow_widgets.widgets.axes import Axis
from syflow_widgets.widgets.payloads import Histogram, Mark, Members, Membership, Row, SnapGrid

Marks = tuple[Mark | None, Mark | None]


def feature_view(split: DataSplit, position: int) -> "FeatureView":
    feature = split.table.features[position]
    if isinstance(feature, CategoricalFeature):
        return _LevelsView(split, feature, position)
    return IntervalView(split, feature, position)


class FeatureView(ABC):
    def __init__(self, split: DataSplit, feature: Feature, bins: Bins) -> None:
        self._split, self.feature = split, feature
        self._bins = bins.weighted(split.table.target.weights)

    def row(
        self, condition: payloads.Condition | None, members: Bools | None, annealed: bool
    ) -> Row:
        """Only an annealed row needs to say where its soft memberships are sampled."""
        return {
            "feature": self._summary,
            "stops": self._stops() if annealed else [],
            "condition": condition,
            "members": None if members is None else self.count(members),
        }

    def membership(self, condition: Condition) -> Membership:
        values = None
        if self._bins.kind == "levels":
            admitted = self._bins.counts(self._split.table.mask(Rule([condition])))
            values = encoding.shares(admitted / self._bins.population.clip(1e-300))
        elif isinstance(condition, Missing):
            values = []
        lower, upper = self._marks(condition)
        return {
            "values": values,
            "missing": int(isinstance(condition, Missing) or condition.or_missing),
            "lower": lower,
            "upper": upper,
            "signs": wording.signs(condition) if isinstance(condition, Interval) else None,
            "text": wording.predicate(condition, self.feature),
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
            "signs": None,
            "text": text,
            "weight": round(soft.weight, 3),
        }

    def count(self, rows: Bools) -> Members:
        gaps, weights = rows & self.feature.missing, self._bins.weights
        missing = int(np.count_nonzero(gaps)) if weights is None else float(weights[gaps].sum())
        return {"counts": encoding.counts(self._bins.counts(rows)), "missing": missing}

    @abstractmethod
    def levels_in(self, bar: int) -> tuple[CategoricalFeature, set[int]]:
        """The feature as levels, and the codes of those that one bar stands for."""

    @cached_property
    def _summary(self) -> payloads.Feature:
        histogram, snap_grid = self._axis()
        return {
            "name": str(self.feature.name),
            "histogram": histogram,
            "snapGrid": snap_grid,
            "missing": self.count(self.feature.missing)["missing"],
        }

    def _axis(self) -> tuple[Histogram, SnapGrid | None]:
        return encoding.histogram(self._bins), None

    def _stops(self) -> list[float]:
        return []

    def _marks(self, condition: Condition) -> Marks:
        return None, None

    @abstractmethod
    def _soft_shape(self, soft: SoftCondition, membership: Floats) -> tuple[Floats, Marks, str]:
        """A soft membership's values, bounds and text."""


class _LevelsView(FeatureView):
    feature: CategoricalFeature

    def __init__(self, split: DataSplit, feature: CategoricalFeature, position: int) -> None:
        self._position = position
        bins, self._bars = bin_levels(feature.codes, [*map(level_name, feature.levels)])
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
        text = "any value" if len(names) == len(values) else either(names, wording.LEVELS_LISTED)
        return values, (None, None), text


class IntervalView(FeatureView):
    feature: OrderedFeature

    def __init__(self, split: DataSplit, feature: OrderedFeature, position: int) -> None:
        self._position, self.axis = position, Axis(feature)
        super().__init__(split, feature, self.axis.bins)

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
