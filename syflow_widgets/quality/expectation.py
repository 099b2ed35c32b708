"""What the given columns lead one to expect of the target, as learned from the searched rows."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from syflow_widgets.arrays import Floats, Ints
from syflow_widgets.quality.base import Training
from syflow_widgets.quality.contrasts import MOST_CLASSES, Outcomes
from syflow_widgets.table import Adjustment, Target

FIT_ROWS = 100_000
MOST_LEVELS = 40
PRIOR_ROWS = 10  # Borrowed from all rows, for the mean of a rare level.
# Strata are cut this many times finer along the expected target than along any one column.
LOCATION_WEIGHT = 2.0
GAP_RANK = -0.5


class Expectation:
    """The residuals of numbers are the distance from the flow's location, and its normal score.

    Those of classes, and of two numbers, are their `Outcomes` less the expected ones.
    """

    def __init__(self, training: Training) -> None:
        from syflow_widgets.flows import conditional  # Loads torch.

        target, rows = training.target, training.rows[:FIT_ROWS]
        assert target.companion is not None
        self._ordered = np.sort(target.values[rows])
        scores = self._normal_scores(target.values[rows])
        self._columns = [
            _Numbers.of(values[rows])
            if encoder.levels is None
            else _Levels.of(values[rows], scores)
            for encoder, values in zip(
                target.companion.encoders, target.companion.values.T, strict=True
            )
        ]
        inputs, weights = self._inputs(target)[rows], target.weights_of(rows)
        values, counts = np.unique(self._ordered, return_counts=True)
        self._model: conditional.ConditionalFlow | conditional.ConditionalClasses
        if target.classes or len(values) <= 2:
            # All but the commonest classes share the last slot.
            common = values[np.argsort(-counts, kind="stable")[: 4 * MOST_CLASSES]]
            slots = pd.Index(common).get_indexer(pd.Index(target.values[rows])) % (len(common) + 1)
            self._classes = Outcomes(target, rows) if target.classes else None
            outcomes = pd.DataFrame(self._outcomes(target)[rows])
            self._slot_outcomes = outcomes.groupby(slots).mean().to_numpy()
            self._model = conditional.ConditionalClasses(
                (inputs, slots, weights), training.device, training.check
            )
        else:
            self._model = conditional.ConditionalFlow(
                (inputs, scores, weights), training.device, training.check
            )

    def __call__(self, frame: pd.DataFrame, target: Target) -> Adjustment:
        from scipy.special import ndtr  # Slow to import.

        from syflow_widgets.flows.conditional import ConditionalFlow

        inputs = self._inputs(target)
        if isinstance(self._model, ConditionalFlow):
            normal = self._normal_scores(target.values)
            locations, scores = self._model.locations_and_scores(inputs, normal).T
            ranks = (np.arange(len(self._ordered)) + 0.5) / len(self._ordered)
            typical = np.interp(ndtr(locations), ranks, self._ordered)
            residuals = np.column_stack([target.values - typical, scores])
        else:
            expected = self._model.probabilities(inputs) @ self._slot_outcomes
            residuals, locations = self._outcomes(target) - expected, expected[:, 0]
        assert target.companion is not None
        pairs = zip(self._columns, target.companion.values.T, strict=True)
        # Rounded, since equal rows can differ in the network's last digit.
        location = LOCATION_WEIGHT * _ranks(np.sort(locations.round(4)), locations.round(4))
        return Adjustment(residuals, np.column_stack([location, *(x.ranks(v) for x, v in pairs)]))

    def _inputs(self, target: Target) -> Floats:
        assert target.companion is not None
        pairs = zip(self._columns, target.companion.values.T, strict=True)
        return np.hstack([column.inputs(values) for column, values in pairs], dtype=np.float32)

    def _outcomes(self, target: Target) -> Floats:
        return self._classes(target.values) if self._classes else target.values[:, None]

    def _normal_scores(self, values: Floats) -> Floats:
        """Tied values are spread at random over their run of ranks (dequantisation)."""
        from scipy.special import ndtri  # Slow to import.

        below, up_to = (self._ordered.searchsorted(values, side) for side in ("left", "right"))
        # A stream of its own, so that it has nothing to do with data drawn from a small seed.
        spread = (
            np.random.default_rng([len(values), 5, 0, 5]).random(len(values)).clip(1e-3, 1 - 1e-3)
        )
        return np.asarray(ndtri((below + spread * (up_to - below + 1)) / (len(self._ordered) + 1)))


@dataclass(frozen=True, eq=False)
class _Numbers:
    """A given column of numbers. The network gets their ranks, and their normal scores."""

    ordered: Floats

    @classmethod
    def of(cls, values: Floats) -> "_Numbers":
        return cls(np.sort(values[~np.isnan(values)]))

    def ranks(self, values: Floats) -> Floats:
        return np.where(np.isnan(values), GAP_RANK, _ranks(self.ordered, values))

    def inputs(self, values: Floats) -> Floats:
        from scipy.special import ndtri  # Slow to import.

        gaps = np.isnan(values)
        ranks = np.where(gaps, 0.5, _ranks(self.ordered, values))
        return np.column_stack([(ranks - 0.5) * 12**0.5, ndtri(ranks), 2.0 * gaps])


@dataclass(frozen=True, eq=False)
class _Levels:
    """A given column of levels. The network gets the common ones, and each one's mean target.

    Attributes:
        means: For a gap, then for each level, and last for any other.
    """

    means: Floats
    common: Ints

    @classmethod
    def of(cls, values: Floats, scores: Floats) -> "_Levels":
        codes = np.nan_to_num(values + 1).astype(np.intp)
        counts = np.bincount(codes)
        common = np.argsort(-counts, kind="stable")[: min(MOST_LEVELS, np.count_nonzero(counts))]
        return cls(np.append(np.bincount(codes, scores) / (counts + PRIOR_ROWS), 0), common)

    def ranks(self, values: Floats) -> Floats:
        return np.asarray(self.means.argsort().argsort()[self._codes(values)] / len(self.means))

    def inputs(self, values: Floats) -> Floats:
        codes = self._codes(values)
        return np.column_stack([self.means[codes], codes[:, None] == self.common])

    def _codes(self, values: Floats) -> Ints:
        return np.asarray(np.nan_to_num(values + 1).astype(np.intp).clip(max=len(self.means) - 1))


def _ranks(ordered: Floats, values: Floats) -> Floats:
    """Mid-ranks among the ordered values, strictly between 0 and 1."""
    below, up_to = (ordered.searchsorted(values, side) for side in ("left", "right"))
    return (below + up_to + 1) / (2 * len(ordered) + 2)
