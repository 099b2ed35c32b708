"""`weights=`: any question's sums, with each row counted as often as its weight says."""

from copy import copy

import numpy as np

from syflow_widgets.arrays import Floats, Numbers
from syflow_widgets.quality.base import Fit, TargetModel
from syflow_widgets.stats.row_statistics import RowStatistics
from syflow_widgets.stats.weighted import effective_weights


class WeightedModel:
    """Each row adds w times what it adds to another model, and then w² and 1.

    Σw and Σw² give each subgroup's own effective size, so a few heavy rows stay a few rows.
    """

    def __init__(self, model: TargetModel, weights: Floats) -> None:
        plain, weights = model.statistics, effective_weights(weights)[:, None]
        weighted = weights if plain.values is None else weights * plain.values
        values = np.hstack([weighted, weights**2, np.ones_like(weights)])
        self._depth = plain.depth
        self.statistics = RowStatistics(plain.groups, plain.group_count, values, plain.depth + 1)
        self._model = model.against(self._weighted(self.statistics.total()[None])[0])

    def against(self, population: Numbers) -> "WeightedModel":
        model = copy(self)
        model._model = self._model.against(self._weighted(population[None])[0])
        return model

    def fit(self, sums: Numbers) -> Fit:
        depth = self.statistics.depth
        total, squares = (sums[:, j::depth].sum(axis=1).clip(1e-9) for j in (0, self._depth))
        steadiness = total / squares
        fit = self._model.fit(self._weighted(sums) * steadiness[:, None])
        nats, noise = fit.nats / steadiness, fit.noise / steadiness
        return Fit(nats, noise, fit.in_direction, lambda: self._padded(fit.gradient()))

    def novelty(self, earlier: Numbers, diversity: float) -> Floats:
        novelty = self._model.novelty(self._weighted(earlier), diversity)
        return np.asarray(self._padded(novelty[None])[0])

    def contrasts(self) -> Floats:
        return self._padded(self._model.contrasts().T).T

    def _weighted(self, sums: Numbers) -> Floats:
        """[subgroups, the other model's sums]."""
        groups = self.statistics.group_count
        own = sums.reshape(len(sums), groups, self.statistics.depth)[..., : self._depth]
        return own.reshape(len(sums), groups * self._depth)

    def _padded(self, values: Floats) -> Floats:
        """The inverse of `_weighted`, with zeros for the sums that it drops."""
        padded = np.zeros((len(values), self.statistics.group_count, self.statistics.depth))
        padded[..., : self._depth] = values.reshape(*padded.shape[:2], self._depth)
        return padded.reshape(len(values), self.statistics.width)
