"""What the given columns lead one to expect of the target, as learned from the searched rows."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from syflow_widgets.arrays import Floats, Ints
from syflow_widgets.quality.base import Training
from syflow_widgets.quality.contrasts import MOST_CLASSES, Outcomes
from syflow_widgets.stats.clusters import intraclass_correlation
from syflow_widgets.table import Adjustment, Target
from syflow_widgets.table.copies import first_equal_rows

FIT_ROWS = 100_000
MOST_LEVELS = 40
PRIOR_ROWS = 10  # Borrowed from all rows, for the mean of a rare level.
# Strata are cut this many times finer along the expected target than along any one column.
LOCATION_WEIGHT = 2.0
GAP_RANK = -0.5
# Numbers act as codes if each has this many rows, which share this much of the misfit.
ROWS_PER_CODE, SHARED_MISFIT = 4, 0.03


class Expectation:
    """The residuals of numbers are the distance from the flow's location, and its normal score.

    Those of classes, and of two numbers, are their `Outcomes` less the expected ones.
    """

    def __init__(self, training: Training) -> None:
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
        self._code_means: dict[int, pd.Series] = {}
        self._fit(training, rows, scores)
        # With groups, the test allows for what rows share.
        codes = self._codes_among_numbers(target, rows) if training.table.groups is None else []
        for j in codes:
            by_code = pd.Series(scores).groupby(target.companion.values[rows, j])
            self._code_means[j] = by_code.sum() / (by_code.size() + PRIOR_ROWS)
        if codes:
            self._fit(training, rows, scores)
        self._matched = codes + [
            j
            for j, encoder in enumerate(target.companion.encoders)
            if len(encoder.levels or ()) > MOST_LEVELS
        ]

    def _fit(self, training: Training, rows: Ints, scores: Floats) -> None:
        from syflow_widgets.flows import conditional  # Loads torch.

        target = training.target
        inputs, weights = self._inputs(target)[rows], target.weights_of(rows)
        values, counts = np.unique(self._ordered, return_counts=True)
        self._model: conditional.ConditionalFlow | conditional.ConditionalClasses
        self._has_flow = not target.classes and len(values) > 2
        if not self._has_flow:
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

    def _codes_among_numbers(self, target: Target, rows: Ints) -> list[int]:
        """The columns, such as a customer's number, whose effect is too jagged for the model."""
        assert target.companion is not None
        repeating = {}
        for j, encoder in enumerate(target.companion.encoders):
            codes, values = pd.factorize(target.companion.values[rows, j], use_na_sentinel=False)
            if encoder.levels is None and MOST_LEVELS < len(values) <= len(rows) / ROWS_PER_CODE:
                repeating[j] = codes
        if not repeating:
            return []
        misfit = self._residuals(target)[0][rows, 1 if self._has_flow else 0]
        least = SHARED_MISFIT + 1 / len(rows) ** 0.5
        return [j for j, x in repeating.items() if intraclass_correlation(misfit, x) > least]

    def _residuals(self, target: Target) -> tuple[Floats, Floats]:
        """And each row's expected location."""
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
        return residuals, locations

    def __call__(self, frame: pd.DataFrame, target: Target) -> Adjustment:
        residuals, locations = self._residuals(target)
        assert target.companion is not None
        pairs = zip(self._columns, target.companion.values.T, strict=True)
        # Rounded, since equal rows can differ in the network's last digit.
        location = LOCATION_WEIGHT * _ranks(np.sort(locations.round(4)), locations.round(4))
        coordinates = np.column_stack([location, *(x.ranks(v) for x, v in pairs)])
        matched = [pd.Series(target.companion.values[:, j]) for j in self._matched]
        blocks = first_equal_rows(matched, len(frame)) if matched else None
        return Adjustment(residuals, coordinates, blocks)

    def _inputs(self, target: Target) -> Floats:
        assert target.companion is not None
        given = target.companion.values.T
        inputs = [column.inputs(x) for column, x in zip(self._columns, given, strict=True)]
        inputs += [
            means.reindex(given[j], fill_value=0).to_numpy()[:, None]
            for j, means in self._code_means.items()
        ]
        return np.hstack(inputs, dtype=np.float32)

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
