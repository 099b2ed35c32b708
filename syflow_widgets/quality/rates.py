"""`exposure=`: where do events come at an unusual rate, for the time or the units at risk?"""

import math
from copy import copy

import numpy as np

from syflow_widgets.arrays import Bools, Floats, Ints, Numbers
from syflow_widgets.flows.closed_form import CHANCE_NATS
from syflow_widgets.quality.base import Comparison, Fit, Quality
from syflow_widgets.stats.clusters import Observations
from syflow_widgets.stats.evidence import contrast_test
from syflow_widgets.stats.intervals import Estimate, contrast_interval, ratio_interval
from syflow_widgets.stats.row_statistics import RowStatistics
from syflow_widgets.stats.summary import Figures, Sides
from syflow_widgets.stats.target_bins import TargetBins, equal_cuts
from syflow_widgets.stats.weighted import mean
from syflow_widgets.table import Target


class RateSides(Sides):
    """A rate is all events over all exposure, and not the mean of the rows' own rates."""

    def summary(self) -> Figures:
        own, rest = self.rows
        return {
            "events": float(self.target.values[own].sum()),
            "exposure": float(self.target.beside[own].sum()),
            "rate": self.level(own),
            "rest_rate": self.level(rest),
            **self.ratio().named("rate_ratio"),
            **self.difference().named("difference"),
        }

    def details(self) -> Figures:
        lift = self.level(self.mask) / (self.level(self.target.known) or math.nan)
        return {"lift": lift, "coverage": super().details()["coverage"]}

    def held_out(self, seen: Sides) -> Figures:
        return super().held_out(seen) | self.ratio().named("heldout_rate_ratio")

    def level(self, mask: Bools) -> float:
        rows = mask & self.target.known
        weights = self.target.weights_of(rows)
        return mean(self.target.values[rows], weights) / mean(self.target.beside[rows], weights)

    @property
    def level_name(self) -> str:
        return "rate"

    def difference(self, compared: int | None = None, guarded: bool = False) -> Estimate:
        inside = self.mask[self.population]
        return contrast_interval(self._row_rates(), (inside, ~inside))

    def ratio(self) -> Estimate:
        return ratio_interval(self._row_rates(), self.mask[self.population])

    def _row_rates(self) -> Observations:
        return _per_unit(self.observed(self.target.values), self.target.beside[self.population])


class Rates(Quality):
    """Events against those that the exposure leads one to expect.

    Attributes:
        high: 1 if a high direction means more events, and −1 if fewer.
    """

    choice = "their rate"
    effect_name = "the root of its Poisson deviance for each row"
    claim = "Its rate also differs, the same way, from that of {}"
    directed_claim = "Its rate is also {} than that of {}"
    sides: type[Sides] = RateSides
    high = 1

    def events(self, target: Target, rows: Bools | Ints) -> tuple[Floats, Floats]:
        """Each row's events, and the exposure to which they should be in proportion."""
        return target.values[rows], target.beside[rows]

    def model(self, target: Target, bins: TargetBins, rows: Ints, sign: int) -> "RateModel":
        return RateModel(*self.events(target, rows), self.high * sign)

    def shift(self, comparison: Comparison) -> float:
        if not comparison.inside.any():
            return 0.0
        events, exposure = map(
            comparison.observed, self.events(comparison.target, comparison.population)
        )
        inside = comparison.cells[0]
        rate = mean(events.values, events.weights) / (mean(exposure.values, events.weights) or 1)
        observed, expected = events.mean_in(inside), rate * exposure.mean_in(inside)
        deviance = 2 * float(_nats(np.array(observed), np.array(expected)))
        return self.high * math.copysign(math.sqrt(max(deviance, 0)), observed - expected)

    def p_value(self, seen: Comparison, unseen: Comparison, sign: int, seed: int) -> float | None:
        if not unseen.inside.any():
            return None
        sign = self.high * (sign or (1 if self.shift(seen) >= 0 else -1))
        events, exposure = self.events(unseen.target, unseen.population)
        at_risk = exposure > 0
        cases = Observations(*(x if x is None else x[at_risk] for x in unseen.observed(events)))  # type: ignore[arg-type]
        cells = [cell[at_risk] for cell in unseen.cells]
        return contrast_test(_per_unit(cases, exposure[at_risk]), cells, (sign, -sign))

    def blocks(self, target: Target) -> Ints:
        return equal_cuts(target.beside[target.known]).searchsorted(target.beside, side="right")


class RateModel:
    """Each row adds 1, its events, those expected of it, and the square of their difference.

    The fit is quasi-Poisson: the log-likelihood ratio, over how much more than Poisson rows vary.
    """

    def __init__(self, events: Floats, exposure: Floats, sign: int) -> None:
        events = events / (events.mean() or 1)
        expected = exposure / (exposure.mean() or 1)
        values = np.column_stack([np.ones(len(events)), events, expected, (events - expected) ** 2])
        self.statistics = RowStatistics(np.zeros(len(events), dtype=np.int32), 1, values)
        self._sign, self._rate = sign, 1.0
        self._variance = self._dispersion = max(values[:, 3].mean(), 1e-9)

    def against(self, population: Numbers) -> "RateModel":
        size, events, expected, squares = population.clip(1e-9)
        model = copy(self)
        model._rate, model._variance = events / expected, squares / size
        model._dispersion = squares / max(events, expected)
        return model

    def fit(self, sums: Numbers) -> Fit:
        size, events, usual, squares = sums.T.clip(1e-9)
        expected = self._rate * usual
        # Half an event keeps the log-ratio of a subgroup with none finite.
        log_ratio = np.log((events + self._dispersion / 2) / (expected + self._dispersion / 2))
        in_direction = self._sign * log_ratio > 0 if self._sign else np.ones(len(sums), dtype=bool)

        def gradient() -> Floats:
            tilt = np.where(in_direction, log_ratio, self._sign * 0.1)
            columns = [0 * tilt, tilt, -self._rate * np.expm1(tilt), 0 * tilt]
            return np.asarray(np.column_stack(columns) / self._dispersion)

        own = (squares - (events - usual) ** 2 / size) / np.maximum(events, expected)
        nats = _nats(events, expected) / self._dispersion - CHANCE_NATS
        return Fit(nats, np.maximum(own / self._dispersion, 1), in_direction, gradient)

    def novelty(self, earlier: Numbers, diversity: float) -> Floats:
        return np.zeros(self.statistics.width)

    def contrasts(self) -> Floats:
        return np.asarray(np.array([[0], [1], [-self._rate], [0]]) / np.sqrt(self._variance))


def _nats(events: Floats, expected: Floats) -> Floats:
    """Half the Poisson deviance."""
    ratio = np.maximum(events, 1e-300) / np.maximum(expected, 1e-300)
    return np.asarray(events * np.log(ratio) - events + expected)


def _per_unit(events: Observations, exposure: Floats) -> Observations:
    """Each row's own rate, which counts for more, and varies less, the longer its exposure."""
    weights = exposure / (exposure.mean() if len(exposure) else 1)
    counted = weights if events.weights is None else weights * events.weights
    return Observations(events.values / exposure, events.clusters, counted, 1 / weights)
