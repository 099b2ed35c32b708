"""The figures that a memo needs: a subgroup's target beside the rest's."""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from syflow_widgets.arrays import Bools, Floats, Ints, Numbers
from syflow_widgets.stats.intervals import Estimate, mean_interval, rate_interval
from syflow_widgets.table import JointTarget, Target

Figures: TypeAlias = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Sides:
    """The rows of a mask, and the rest of those `among`. Only rows with a target count.

    The figures are those of a target of one column. `by_column` gives them for any.

    Attributes:
        positive: The class to compare, if the analyst named one.
    """

    target: Target
    mask: Bools
    among: Bools
    clusters: Ints | None = None
    positive: Hashable = None

    @property
    def inside(self) -> Numbers:
        return np.asarray(self.target.values[self.mask & self.among & self.target.known])

    @property
    def rest(self) -> Numbers:
        return np.asarray(self.target.values[~self.mask & self.among & self.target.known])

    def columns(self) -> list["Sides"]:
        """Images, and very many columns, count by their mean."""
        target = self.target
        if not isinstance(target, JointTarget):
            return [self]
        parts = target.complete_parts if target.columns else ()
        parts = parts or (Target(target.name, None, "numeric", target.values.mean(axis=1)),)
        return [replace(self, target=part) for part in parts]

    def by_column(self, figures: Callable[..., Figures], *others: "Sides") -> Figures:
        """`figures` of each column of these sides and the others, as `mean[name]` if several."""
        columns = list(zip(*(sides.columns() for sides in (self, *others)), strict=True))
        return {
            f"{name}[{column[0].target.name}]" if len(columns) > 1 else name: value
            for column in columns
            for name, value in figures(*column).items()
        }

    def summary(self) -> Figures:
        """Means and medians or class rates, and their difference with its 95% interval."""
        figures: Figures = {}
        if self.target.kind == "numeric":
            figures = self._both("mean", np.mean) | self._both("median", np.median)
        else:
            for name, rate, rest_rate in zip(self.target.classes, *self._rates(), strict=True):
                figures |= {f"rate[{name}]": float(rate), f"rest_rate[{name}]": float(rest_rate)}
            figures["class"] = self.target.classes[self.compared_class()]
        names = "difference", "difference_low", "difference_high"
        return figures | dict(zip(names, self.difference(), strict=True))

    def details(self) -> Figures:
        """The spread of numbers. For rates and amounts, the subgroup beside all rows."""
        figures = self._both("std", deviation) if self.target.kind == "numeric" else {}
        values, known = self.outcome(), self.target.known
        if not self.target.holds_dates and (values[known] >= 0).all():
            scaled = values[known] / (values[known].max(initial=0) or math.nan)
            coverage = float(scaled[self.mask[known]].sum() / (scaled.sum() or math.nan))
            share = float(self.mask[known].sum() / max(known.sum(), 1))
            figures |= {"lift": coverage / (share or math.nan), "coverage": coverage}
        return figures

    def held_out(self, seen: "Sides") -> Figures:
        """The difference on these rows, in a class that the `seen` rows chose."""
        compared = seen.compared_class()
        names = "heldout_difference", "heldout_low", "heldout_high"
        figures: Figures = dict(zip(names, self.difference(compared, guarded=True), strict=True))
        if len(seen.target.classes) > 2:
            figures["heldout_class"] = seen.target.classes[compared]
        return figures

    def level(self, mask: Bools) -> float:
        """The mean, or the rate of the compared class, in any rows."""
        return _figure(np.mean, self.outcome()[mask & self.target.known])

    @property
    def level_name(self) -> str:
        return "mean" if self.target.kind == "numeric" else "rate"

    def outcome(self, compared: int | None = None) -> Numbers:
        """Each row's number, or whether it has the compared class."""
        if self.target.kind == "numeric":
            return self.target.values
        return np.asarray(
            self.target.values == (self.compared_class() if compared is None else compared)
        )

    def compared_class(self) -> int:
        """The positive class, or the second of two, or else the one that gains most."""
        if self.target.kind == "numeric":
            return 0
        if self.positive is not None:
            return int(self.target.code_of(self.positive))
        rates, rest_rates = self._rates()
        return 1 if len(rates) == 2 else int(np.argmax(rates - rest_rates))

    def difference(self, compared: int | None = None, guarded: bool = False) -> Estimate:
        rows = self.among & self.target.known
        values, inside = self.outcome(compared)[rows], self.mask[rows]
        clusters = None if self.clusters is None else self.clusters[rows]
        if self.target.kind == "class" or self.target.is_zero_or_one:
            return rate_interval(values.astype(bool), inside, clusters)
        return mean_interval(values, inside, clusters, guarded)

    def _both(self, name: str, statistic: Callable[[Floats], Any]) -> Figures:
        return {
            name: _figure(statistic, self.inside),
            f"rest_{name}": _figure(statistic, self.rest),
        }

    def _rates(self) -> list[Floats]:
        count, sides = len(self.target.classes), (self.inside, self.rest)
        return [np.bincount(codes, minlength=count) / (len(codes) or math.nan) for codes in sides]


def correlations(inside: Floats, rest: Floats, columns: Sequence[Target]) -> Figures:
    """Spearman's correlation, for the pair of columns in which it differs most."""
    ordered = [j for j, column in enumerate(columns) if column.is_ordered]
    if len(ordered) < 2:
        return {}
    own, other = (pd.DataFrame(v[:, ordered]).corr("spearman").to_numpy() for v in (inside, rest))
    pairs = zip(*np.triu_indices(len(ordered), 1), strict=True)
    pair = max(pairs, key=lambda pair: np.nan_to_num(abs(own - other)[pair], nan=-1))
    return {
        "pair": tuple(columns[ordered[j]].name for j in pair),
        "correlation": float(own[pair]),
        "rest_correlation": float(other[pair]),
    }


def _figure(statistic: Callable[[Floats], Any], values: Floats) -> float:
    return float(statistic(values)) if len(values) else math.nan


def deviation(values: Floats) -> float:
    scale = float(abs(values).max()) or 1  # Squares could overflow.
    return float((values / scale).std(ddof=1) * scale) if len(values) > 1 else math.nan
