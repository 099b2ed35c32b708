"""`event=`: where does the event come sooner or later, when some times are censored?

This is the log-rank comparison in Peto's form. A row's exposure is the cumulative hazard that the
population has at its time, so uneven follow-up explains nothing.
"""

import math

import numpy as np

from syflow_widgets.arrays import Bools, Floats, Ints
from syflow_widgets.quality.rates import Rates
from syflow_widgets.stats.intervals import Estimate, influence_interval
from syflow_widgets.stats.summary import Figures, Sides
from syflow_widgets.stats.survival import LifeTable, hazard_ratio
from syflow_widgets.table import Target

HORIZON_QUANTILE = 0.9


def life_table(target: Target, rows: Bools | Ints) -> LifeTable:
    return LifeTable.of(target.values[rows], target.beside[rows], target.weights_of(rows))


class SurvivalSides(Sides):
    """The difference is that of the mean time without the event, up to the `horizon`."""

    def summary(self) -> Figures:
        own, rest = self.rows
        return {
            "events": int(self.target.beside[own].sum()),
            "median_survival": self.level(own),
            "rest_median_survival": self.level(rest),
            **self.ratio().named("hazard_ratio"),
            **self.difference().named("difference"),
            "horizon": self.horizon,
        }

    def details(self) -> Figures:
        return {}

    def held_out(self, seen: Sides) -> Figures:
        return super().held_out(seen) | self.ratio().named("heldout_hazard_ratio")

    def level(self, mask: Bools) -> float:
        return life_table(self.target, mask & self.target.known).median

    @property
    def level_name(self) -> str:
        return "median_survival"

    @property
    def horizon(self) -> float:
        """A time until which both sides are followed, taken from all the table's rows."""
        sides = (self.target.values[side & self.target.known] for side in (self.mask, ~self.mask))
        return min(float(np.quantile(x, HORIZON_QUANTILE)) if len(x) else math.nan for x in sides)

    def difference(self, compared: int | None = None, guarded: bool = False) -> Estimate:
        if not all(rows.any() for rows in self.rows):
            return Estimate()
        estimate, influences, horizon = 0.0, np.zeros(len(self.mask)), self.horizon
        for sign, rows in zip((1, -1), self.rows, strict=True):
            area, terms = life_table(self.target, rows).restricted_mean(horizon)
            estimate, influences[rows] = estimate + sign * area, sign * terms
        return influence_interval(estimate, influences, self.clusters)

    def ratio(self) -> Estimate:
        rows = self.population
        clusters = None if self.clusters is None else self.clusters[rows]
        return hazard_ratio(life_table(self.target, rows), self.mask[rows], clusters)


class Survival(Rates):
    choice = "their survival"
    effect_name = "the root of its log-rank deviance for each row"
    claim = "Its survival also differs, the same way, from that of {}"
    directed_claim = "Its survival is also {} than that of {}"
    ways = "shorter", "longer"
    sides = SurvivalSides
    high = -1

    def events(self, target: Target, rows: Bools | Ints) -> tuple[Floats, Floats]:
        return target.beside[rows], life_table(target, rows).expected_events()

    def blocks(self, target: Target) -> Ints:
        return np.asarray(target.beside == 1, dtype=np.intp)
