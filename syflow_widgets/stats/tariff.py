"""What a condition must earn to be worth reading."""

import numpy as np

from syflow_widgets.arrays import Bools, Floats, Ints
from syflow_widgets.table.grid import Grid

FEATURE_NATS = 0.4
CUT_NATS = 0.4
LEVEL_NATS = 0.4
MISSING_NATS = 1.0
DISCOUNT = 0.02


class Tariff:
    """Charges each condition the nats that picking the best of its rivals gains by chance.

    That is the log of their number: the features to choose from, times the cuts or the sets of
    levels. In a large table it is next to nothing, so each condition must also add 2% to the score.
    """

    def __init__(self, grid: Grid, features: Ints) -> None:
        self._grid = grid
        cuts = np.maximum(grid.widths - grid.has_missing - 1, 1)
        self._choice = np.where(grid.is_ordered, CUT_NATS * np.log(cuts), LEVEL_NATS * (cuts - 1))
        self._entry = self._choice + FEATURE_NATS * np.log(2 * len(features))

    def of_runs(self, features: Ints, two_sided: Bools, or_missing: Bools) -> Floats:
        second_bound = self._choice[features] * (two_sided & self._grid.is_ordered[features])
        cost: Floats = self._entry[features] + second_bound + MISSING_NATS * or_missing
        return cost

    def of_condition(self, feature: int, allowed: Bools) -> float:
        has_missing = self._grid.has_missing[feature]
        values = allowed[: len(allowed) - has_missing]
        two_sided = self._grid.is_ordered[feature] and values.any() and not values[0] | values[-1]
        second_bound = self._choice[feature] * two_sided
        return float(
            self._entry[feature] + second_bound + MISSING_NATS * (has_missing & allowed[-1])
        )

    def of_box(self, box: dict[int, Bools]) -> float:
        return sum(self.of_condition(*condition) for condition in box.items())

    @staticmethod
    def discounted(scores: Floats, length: Ints | int) -> Floats:
        factor = np.exp(-DISCOUNT * length)
        return np.where(scores > 0, scores * factor, scores)
