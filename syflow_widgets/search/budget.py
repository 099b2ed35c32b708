"""What a row costs where all rules share a budget of rows.

The rules should hold as much effect as the budget has room for. That is a knapsack problem, and its
Lagrangian relaxation gives each row a price: the effect of the rows that only just get in. A rule
then scores by what its rows earn above that price, so that it leaves room for better ones.
"""

from typing import NamedTuple

import numpy as np

from syflow_widgets.arrays import Array, Numbers, namespace
from syflow_widgets.questions.models import TargetModel

RANKED_ROWS, TREES, ROWS_PER_LEAF = 8_000, 30, 10
MARGIN = 0.5, 1.5  # The rows that only just get in lie between these multiples of the budget.
STEEPNESS = 8.0


class Price(NamedTuple):
    """The effect that a row must have to earn its place.

    A rule's worth for each row is its effect less the price. Near the price and below it, that is
    continued by a steep power, so that what is left of a budget still goes to the best rows.
    """

    effect: float

    @property
    def _knee(self) -> float:
        return self.effect * STEEPNESS / (STEEPNESS - 1)

    def worth(self, effects: Array) -> Array:
        below = self._knee / STEEPNESS * (effects / self._knee).clip(max=1) ** STEEPNESS
        return namespace(effects).where(effects < self._knee, below, effects - self.effect)

    def effects_of(self, worth: Numbers) -> Numbers:
        """Invert `worth`."""
        below = self._knee * (worth * STEEPNESS / self._knee) ** (1 / STEEPNESS)
        return np.where(below < self._knee, below, worth + self.effect)

    def gamma(self, effects: Array) -> Array:
        """Return the γ at which share^γ · effect trades the two as share · worth does here."""
        return 1 - self.effect / effects.clip(min=self._knee)


def price_of(model: TargetModel, bins: Numbers, share: float) -> Price | None:
    """Estimate the price under a budget of this share, or return None if rows cannot be ranked.

    `bins` [rows, features] are of the model's first rows. A random forest ranks those, each by the
    trees that did not see it, so the effect at the margin has no selection bias.
    """
    from sklearn.ensemble import RandomForestRegressor  # Slow to import.

    statistics, contrasts = model.statistics.take(slice(len(bins))), model.contrasts()
    if not (contrasts.size and bins.size):
        return None
    forest = RandomForestRegressor(
        TREES,
        min_samples_leaf=ROWS_PER_LEAF,
        max_features=max(min(bins.shape[1] // 2, 30), 1),
        max_samples=0.5,
        oob_score=True,
        random_state=0,
    )
    forest.fit(bins, statistics.dot(contrasts[:, :1])[:, 0])
    order = np.argsort(forest.oob_prediction_, kind="stable")
    margin = slice(
        *(round(each * min(share, 1 - share + share / 2) * len(order)) for each in MARGIN)
    )
    sums = np.array([statistics.take(x[margin]).total() for x in (order, order[::-1])], dtype=float)
    fit, sizes = model.fit(sums), sums[:, :: statistics.depth].sum(axis=1).clip(1)
    effect = float(((fit.nats.clip(0) * fit.in_direction / sizes) ** model.power).max())
    return Price(effect) if effect > 0 else None
