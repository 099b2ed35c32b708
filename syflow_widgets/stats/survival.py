"""Times until an event, of which some are censored."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from syflow_widgets.arrays import Bools, Floats, Ints, Numbers
from syflow_widgets.stats.intervals import Estimate, critical_value, influence_interval

LARGEST_LOG_RATIO = 30.0


@dataclass(frozen=True, eq=False)
class LifeTable:
    """Rows by their distinct `times`. All that is [times] is in their order.

    Attributes:
        places, events, weights: For each row, the place of its time, 1 or 0, and its weight.
    """

    times: Floats
    places: Ints
    events: Floats
    weights: Floats

    @classmethod
    def of(cls, times: Floats, events: Floats, weights: Floats | None) -> "LifeTable":
        distinct, places = np.unique(times, return_inverse=True)
        return cls(distinct, places, events, np.ones(len(times)) if weights is None else weights)

    def by_time(self, values: Numbers) -> Floats:
        return np.asarray(np.bincount(self.places, self.weights * values, len(self.times)))

    def at_risk(self, values: Numbers) -> Floats:
        """[times]: the sum of the values over the rows that last that long."""
        return self.by_time(values)[::-1].cumsum()[::-1]

    @cached_property
    def hazards(self) -> Floats:
        return (self.by_time(self.events) / self.at_risk(np.ones(len(self.places)))).clip(0, 1)

    @cached_property
    def survival(self) -> Floats:
        """[times]: Kaplan and Meier's estimate of the share that lasts longer."""
        return np.cumprod(1 - self.hazards)

    def expected_events(self) -> Floats:
        """For each row, the Nelson–Aalen cumulative hazard at its time."""
        return self.hazards.cumsum()[self.places]

    def survival_at(self, times: Floats) -> Floats:
        """NaN once no row is left under observation, unless the curve has reached 0."""
        shares = np.append(1, self.survival)[self.times.searchsorted(times, side="right")]
        return np.where((times > self.times.max(initial=-np.inf)) & (shares > 0), np.nan, shares)

    @property
    def median(self) -> float:
        """Infinite if more than half outlast the follow-up."""
        reached = self.times[self.survival <= 0.5 + 1e-12]
        return float(reached.min(initial=math.inf)) if len(self.times) else math.nan

    def restricted_mean(self, horizon: float) -> tuple[float, Floats]:
        """The area under the curve up to the horizon, and what each row adds to its error."""
        edges = np.append(self.times, horizon).clip(max=horizon)
        beyond = (self.survival * np.diff(edges).clip(0))[::-1].cumsum()[::-1]
        surviving = self.at_risk(np.ones(len(self.places))) * (1 - self.hazards)
        loss = np.divide(beyond, surviving, out=np.zeros(len(beyond)), where=surviving > 1e-12)
        surprise = self.events * loss[self.places] - (loss * self.hazards).cumsum()[self.places]
        return float(edges[0] + beyond[0]), -self.weights * surprise


def hazard_ratio(table: LifeTable, inside: Bools, clusters: Ints | None) -> Estimate:
    """Cox's, of the rows `inside` to the others, with Efron's method for ties.

    For clusters or unequal weights the interval is Lin and Wei's robust one.
    """
    from scipy.optimize import brentq  # Slow to import.

    # A step for each event. Of those that are tied, the kth finds a share k / ties of them gone.
    ties = np.bincount(table.places, table.events, len(table.times)).astype(int)
    at = np.repeat(np.arange(len(ties)), ties)
    gone = (np.arange(len(at)) - (ties.cumsum() - ties)[at]) / ties[at]
    own, other = (
        table.at_risk(side)[at] - gone * table.by_time(side * table.events)[at]
        for side in (inside, ~inside)
    )
    weights = table.by_time(table.events)[at] / ties[at]
    observed = table.by_time(inside * table.events).sum()

    def shares(log_ratio: float) -> Floats:
        return np.asarray(own / (own + other * math.exp(-log_ratio)))

    def score(log_ratio: float) -> float:
        return float(observed - weights @ shares(log_ratio))

    is_above, is_below = score(-LARGEST_LOG_RATIO) > 1e-7, score(LARGEST_LOG_RATIO) < -1e-7
    if not (is_above and is_below):  # One side has no event while the other is at risk.
        return Estimate(math.inf if is_above else 0.0 if is_below else math.nan)
    log_ratio = float(brentq(score, -LARGEST_LOG_RATIO, LARGEST_LOG_RATIO))
    share = shares(log_ratio)
    information = float(weights @ (share * (1 - share)))
    if clusters is None and np.ptp(table.weights) == 0:
        error = math.sqrt(table.weights[0] / information)
        return Estimate.around(log_ratio, critical_value(math.inf) * error).exponentiated()

    def of_rows(steps: Floats) -> tuple[Floats, Floats]:
        """For each row, the sum of the steps at its time, and that of all up to it."""
        sums = np.bincount(at, steps, len(ties)).astype(float)
        return sums[table.places], sums.cumsum()[table.places]

    hazards = weights / (own * math.exp(log_ratio) + other)
    expected = inside * of_rows(hazards)[1] - of_rows(hazards * share)[1]
    residuals = table.events * (inside - of_rows(share / ties[at])[0])
    residuals -= np.exp(log_ratio * inside) * expected
    influences = table.weights * residuals / information
    return influence_interval(log_ratio, influences, clusters).exponentiated()
