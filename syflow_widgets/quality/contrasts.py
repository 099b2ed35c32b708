"""A model of residuals: their means in a subgroup, or the gaps between two arms' means."""

from copy import copy

import numpy as np

from syflow_widgets import tuning
from syflow_widgets.arrays import Floats, Ints, Numbers
from syflow_widgets.flows.closed_form import CHANCE_NATS
from syflow_widgets.quality.base import Fit
from syflow_widgets.stats.row_statistics import RowStatistics
from syflow_widgets.table import Target

MOST_CLASSES = 8


class Outcomes:
    """Classes as a few columns of numbers: their order, if they have one, and the commonest."""

    def __init__(self, target: Target, rows: Ints) -> None:
        counts = np.bincount(target.values[rows])
        self._has_order = target.is_ordered and len(target.classes) > 2
        self._classes = np.argsort(-counts, kind="stable")[:MOST_CLASSES]
        if len(target.classes) == 2:
            self._classes = np.array([1])

    def __call__(self, codes: Ints) -> Floats:
        flags = codes[:, None] == self._classes
        return np.column_stack([codes, flags] if self._has_order else [flags]).astype(float)


class ContrastModel:
    """Each row adds 1, its residuals, their mean square and their variances to its arm's sums.

    The fit is a shift of each residual, in proportion to its variance. The first is always fitted,
    and each further one only where it pays.
    """

    def __init__(
        self,
        residuals: Floats,
        arms: Ints | None,
        sign: int,
        fewest: int = 0,
        variances: Floats | None = None,
    ) -> None:
        """A subgroup needs `fewest` rows in each arm. With no `variances`, all rows vary alike."""
        scores = residuals / residuals.std(axis=0).clip(1e-12)
        columns = [np.ones(len(scores)), scores, np.square(scores).mean(axis=1)]
        self._scores, self._variances = slice(1, 1 + scores.shape[1]), slice(1)
        if variances is not None:
            columns.append(variances / variances.mean(axis=0))
            self._variances = slice(-scores.shape[1], None)
        self._signs = np.array([1.0] if arms is None else [-1.0, 1.0])[:, None]
        groups = (np.zeros(len(scores)) if arms is None else arms).astype(np.int32)
        self.statistics = RowStatistics(groups, len(self._signs), np.column_stack(columns))
        self._sign, self._fewest = sign, fewest
        self._set_population(self.statistics.total())

    def against(self, population: Numbers) -> "ContrastModel":
        model = copy(self)
        model._set_population(population)
        return model

    def _set_population(self, population: Numbers) -> None:
        arms = population.reshape(len(self._signs), -1)
        self._means = arms[:, self._scores] / arms[:, self._variances].clip(1e-9)
        self._shares = (arms[:, :1] / arms[:, 0].sum()).clip(1e-9)

    def fit(self, sums: Numbers) -> Fit:
        arms = sums.reshape(len(sums), len(self._signs), self.statistics.depth)
        # One usual row more keeps a single surprise among sure rows from counting without bound.
        sizes = arms[..., self._variances].clip(0) + 1
        means = (arms[..., self._scores] + self._means) / sizes
        gaps = ((means - self._means) * self._signs).sum(axis=1)
        precision = 1 / (1 / sizes).sum(axis=1)
        gains = precision * gaps**2 / 2 - CHANCE_NATS
        gains[:, 1:] = (gains[:, 1:] - tuning.SCALE_COST).clip(0)
        is_its_way = self._sign * gaps[:, 0] > 0 if self._sign else np.ones(len(sums), dtype=bool)

        def gradient() -> Floats:
            fitted = np.where(np.arange(gaps.shape[1]) == 0, gaps, gaps * (gains > 0))[:, None]
            fitted[~is_its_way, :, 0] = self._sign
            share = precision[:, None] / sizes
            uphill = np.zeros(arms.shape)
            uphill[..., self._scores] = pulls = fitted * self._signs * share
            by_size = is_its_way[:, None, None] * (fitted * share) ** 2 / 2 - pulls * means
            is_shared = sizes.shape[2] == 1
            uphill[..., self._variances] = (
                by_size.sum(axis=2, keepdims=True) if is_shared else by_size
            )
            return uphill.reshape(sums.shape)

        explained = (means * arms[..., self._scores]).mean(axis=2)
        spreads = (arms[..., self._scores.stop] - explained) / sizes.mean(axis=2)
        noise = (spreads * (precision[:, None] / sizes).mean(axis=2)).sum(axis=1).clip(1)
        has_both = arms[..., 0].min(axis=1) >= self._fewest
        return Fit(gains.sum(axis=1), noise, is_its_way & has_both, gradient)

    def novelty(self, earlier: Numbers, diversity: float) -> Floats:
        return np.zeros(self.statistics.width)

    def contrasts(self) -> Floats:
        arms, count = self._means.shape
        scales = self._signs / self._shares / np.sqrt((1 / self._shares).sum())
        contrasts = np.zeros((arms, self.statistics.depth, count))
        contrasts[:, 0] = -self._means * scales
        contrasts[:, self._scores] = np.eye(count) * scales[:, None]
        return contrasts.reshape(-1, count)[:, :3]


def contrast_weights(gaps: Floats, errors: Floats, sign: int) -> Floats:
    """How much of each residual a test should take, from its gap in the rows that were searched."""
    z = gaps / errors.clip(1e-300)
    cost = np.sqrt(2 * (CHANCE_NATS + tuning.SCALE_COST))
    mix = np.where(abs(z) > cost, z, 0) * (not sign)
    mix[0] = sign or z[0] or 1
    return np.asarray(mix)
