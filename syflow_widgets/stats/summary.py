"""The figures that a memo needs: a subgroup's target beside the rest's."""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from syflow_widgets.arrays import Bools, Floats, Ints, Numbers
from syflow_widgets.stats.clusters import Observations
from syflow_widgets.stats.intervals import Estimate, mean_interval, rate_interval
from syflow_widgets.stats.weighted import deviation, mean, median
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
    def population(self) -> Bools:
        return self.among & self.target.known

    @property
    def rows(self) -> tuple[Bools, Bools]:
        """Those of the two sides."""
        return self.mask & self.population, ~self.mask & self.population

    @property
    def inside(self) -> Numbers:
        return np.asarray(self.target.values[self.rows[0]])

    @property
    def rest(self) -> Numbers:
        return np.asarray(self.target.values[self.rows[1]])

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
            figures = self._both("mean", mean) | self._both("median", median)
        else:
            for name, rate, rest_rate in zip(self.target.classes, *self._rates(), strict=True):
                figures |= {f"rate[{name}]": float(rate), f"rest_rate[{name}]": float(rest_rate)}
            figures["class"] = self.target.classes[self.compared_class()]
        return figures | self.difference().named("difference")

    def details(self) -> Figures:
        """The spread of numbers. For rates and amounts, the subgroup beside all rows."""
        figures = self._both("std", deviation) if self.target.kind == "numeric" else {}
        values, known = self.outcome(), self.target.known
        if not self.target.holds_dates and (values[known] >= 0).all():
            scaled = values[known] / (values[known].max(initial=0) or math.nan)
            weights = self.target.weights_of(known)
            coverage = mean(scaled * self.mask[known], weights) / (
                mean(scaled, weights) or math.nan
            )
            share = mean(self.mask[known], weights)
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
        rows = mask & self.target.known
        return mean(self.outcome()[rows], self.target.weights_of(rows))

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
        rows, inside = self.observed(self.outcome(compared)), self.mask[self.population]
        if self.target.kind == "class" or self.target.is_zero_or_one:
            return rate_interval(rows, inside)
        return mean_interval(rows, inside, guarded)

    def observed(self, values: Numbers) -> Observations:
        """These values of all rows, for the rows of both sides."""
        rows = self.population
        clusters = None if self.clusters is None else self.clusters[rows]
        return Observations(values[rows].astype(float), clusters, self.target.weights_of(rows))

    def _both(self, name: str, statistic: Callable[[Floats, Floats | None], float]) -> Figures:
        target = self.target
        own, rest = (statistic(target.values[x], target.weights_of(x)) for x in self.rows)
        return {name: own, f"rest_{name}": rest}

    def _rates(self) -> list[Floats]:
        target, count = self.target, len(self.target.classes)
        counts = (np.bincount(target.values[x], target.weights_of(x), count) for x in self.rows)
        return [each / (each.sum() or math.nan) for each in counts]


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
