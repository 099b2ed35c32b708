"""`compare=`: where is the gap between two arms unlike their gap elsewhere?

Whatever the features do to both arms alike is taken out first. Left in, it would drown the gap,
and would pass for one wherever the arms are unevenly mixed.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from syflow_widgets.arrays import Bools, Floats, Ints
from syflow_widgets.quality.base import Comparison, Quality, Training
from syflow_widgets.quality.contrasts import ContrastModel, Outcomes, contrast_weights
from syflow_widgets.quality.mean import Mean
from syflow_widgets.rules import find_column
from syflow_widgets.stats.clusters import Observations, intraclass_correlation
from syflow_widgets.stats.evidence import contrast_test
from syflow_widgets.stats.intervals import Estimate, contrast_interval
from syflow_widgets.stats.summary import Figures, Sides
from syflow_widgets.stats.target_bins import TargetBins
from syflow_widgets.stats.weighted import deviation, effective_count, mean, winsorizing_limits
from syflow_widgets.table import Adjustment, Target
from syflow_widgets.table.features import Encoder

FEWEST_ARM_ROWS = 10
# The multiples of the four cells' means: the arms inside, and then the arms outside.
GAP_DIFFERENCE = -1, 1, 1, -1
FIT_ROWS, RANKING_ROWS, MOST_FEATURES = 20_000, 5_000, 30
WILD_RESIDUAL = 3.0  # In standard deviations. Squares of larger ones would be all noise.


def arm_cells(target: Target, sides: tuple[Bools, ...], rows: Bools) -> list[Bools]:
    """Each side of the `rows`, cut into its first arm and its second."""
    return [side & (target.beside[rows] == arm) for side in sides for arm in (0, 1)]


def arms_of(target: Target) -> tuple[Any, ...]:
    assert target.companion is not None
    return target.companion.encoders[0].levels or ()


class ArmSides(Sides):
    """A gap is the second arm's mean or rate, less the first's."""

    def arms_in(self, rows: Bools) -> list[Bools]:
        return [rows & (self.target.beside == arm) for arm in (0, 1)]

    def arm_level(self, rows: Bools) -> float:
        """The mean or the rate."""
        return super().level(rows)

    def residual_scores(self) -> Floats:
        """For each residual, by how many standard errors its gap is above the rest's."""
        assert self.target.adjustment is not None
        columns = self.target.adjustment.residuals.T
        return np.array(
            [np.divide(*_gap_difference(self.observed(x), self._cells)) for x in columns]
        )

    def summary(self) -> Figures:
        figures: Figures = {}
        name, arms = super().level_name, arms_of(self.target)
        for prefix, side in zip(("", "rest_"), self.rows, strict=True):
            for arm, rows in zip(arms, self.arms_in(side), strict=True):
                figures[f"{prefix}size[{arm}]"] = int(rows.sum())
                figures[f"{prefix}{name}[{arm}]"] = self.arm_level(rows)
        if self.target.classes:
            figures["class"] = self.target.classes[self.compared_class()]
        figures |= self.gap().named("gap") | {"rest_gap": self.level(self.rows[1])}
        return figures | self.difference().named("difference")

    def details(self) -> Figures:
        if self.target.classes:
            return {}
        arms = self.arms_in(self.rows[0])
        spreads = (deviation(self.target.values[x], self.target.weights_of(x)) for x in arms)
        return {
            f"std[{arm}]": each for arm, each in zip(arms_of(self.target), spreads, strict=True)
        }

    def level(self, mask: Bools) -> float:
        first, second = map(self.arm_level, self.arms_in(mask))
        return second - first

    @property
    def level_name(self) -> str:
        return "gap"

    def compared_class(self) -> int:
        """Of many classes, the one whose gap is most unlike the rest's."""
        if self.positive is not None or len(self.target.classes) <= 2:
            return super().compared_class()
        target, count = self.target, len(self.target.classes)
        cells = (arm for side in self.rows for arm in self.arms_in(side))
        counts = np.array(
            [np.bincount(target.values[x], target.weights_of(x), count) for x in cells]
        )
        return int(abs(GAP_DIFFERENCE @ (counts / counts.sum(axis=1)[:, None].clip(1e-9))).argmax())

    def gap(self) -> Estimate:
        """Within the subgroup."""
        inside = Sides(self.target, self.target.beside == 1, self.rows[0], self.clusters)
        return inside.difference(self.compared_class())

    def difference(self, compared: int | None = None, guarded: bool = False) -> Estimate:
        return contrast_interval(self.observed(self.outcome(compared)), self._cells, GAP_DIFFERENCE)

    @property
    def _cells(self) -> list[Bools]:
        inside = self.mask[self.population]
        return arm_cells(self.target, (inside, ~inside), self.population)


@dataclass(frozen=True)
class Compare(Quality):
    """With `mean_only`, only the gap in the mean counts."""

    mean_only: bool
    effect_name = "how far its gap is from that of all rows, in standard deviations"
    claim = "Its gap also differs, the same way, from that of {}"
    directed_claim = "Its gap is also {} than that of {}"
    sides = ArmSides

    @property
    def choice(self) -> str:  # type: ignore[override]
        return "the gap in the mean" if self.mean_only else "the gap in level, spread or shape"

    def refusal(self, target: Target) -> str | None:
        return Mean().refusal(target) if self.mean_only else None

    def adjuster(self, training: Training) -> "SharedLevel":
        return SharedLevel(training)

    def model(self, target: Target, bins: TargetBins, rows: Ints, sign: int) -> ContrastModel:
        arms = target.beside[rows].astype(np.intp)
        fewest = min(FEWEST_ARM_ROWS, np.bincount(arms, minlength=2).min() // 4)
        return ContrastModel(self._residuals(target, sign)[rows], arms, sign, max(fewest, 2))

    def shift(self, comparison: Comparison) -> float:
        """Of the target as it is, which is what the analyst is shown."""
        target = comparison.target
        rows = comparison.observed(target.values[comparison.population].astype(float))
        return _gap_difference(rows, arm_cells(target, comparison.cells, comparison.population))[0]

    def effect(self, comparison: Comparison) -> float:
        if not comparison.inside.any():
            return 0.0
        gaps = self.gaps(comparison, 0)[0]
        return float(np.linalg.norm(gaps)) * (1 - mean(comparison.cells[0], comparison.weights))

    def admits(self, comparison: Comparison, sign: int) -> bool:
        cells = arm_cells(comparison.target, comparison.cells, comparison.population)
        return min(cell.sum() for cell in cells) >= 2 and super().admits(comparison, sign)

    def p_value(self, seen: Comparison, unseen: Comparison, sign: int, seed: int) -> float | None:
        if not seen.inside.any() or not unseen.inside.any():
            return None
        mix = contrast_weights(*self.gaps(seen, sign), sign)
        scores = self._residuals(unseen.target, sign)[unseen.population] @ mix
        cells = arm_cells(unseen.target, unseen.cells, unseen.population)
        p_value = contrast_test(unseen.observed(scores), cells, GAP_DIFFERENCE)
        # The gaps as they stand must not contradict a finding on the level.
        is_of_level = abs(mix).argmax() == 0 and (unseen.target.is_ordered or len(mix) == 1)
        contradicts = is_of_level and mix[0] * self.shift(unseen) <= 0
        return max(p_value, 0.5) if p_value is not None and contradicts else p_value

    def gaps(self, comparison: Comparison, sign: int) -> tuple[Floats, Floats]:
        """For each residual, the gap inside less that outside, and about its standard error."""
        residuals = self._residuals(comparison.target, sign)[comparison.population]
        cells = arm_cells(comparison.target, comparison.cells, comparison.population)
        gaps, errors = np.transpose(
            [_gap_difference(comparison.observed(x), cells) for x in residuals.T]
        )
        return gaps, errors

    def blocks(self, target: Target) -> Ints:
        return np.asarray(target.beside == 1, dtype=np.intp)

    def _residuals(self, target: Target, sign: int) -> Floats:
        assert target.adjustment is not None
        return target.adjustment.residuals[:, : 1 if sign or self.mean_only else None]


class SharedLevel:
    """Boosted trees learn the mean of both arms' expected targets from the features.

    The residuals are smooth in the target, so its ties, such as many zeros, make no gap.
    """

    def __init__(self, training: Training) -> None:
        target, rows = training.target, training.rows[:FIT_ROWS]
        self._classes = Outcomes(target, rows) if target.classes else None
        self._limits = winsorizing_limits(target.values[rows])
        self._unit = float(abs(target.values[rows].clip(*self._limits)).max()) or 1
        outcomes, arms = self._outcomes(target)[rows], target.beside[rows]
        self._encoders = _strongest(training, outcomes[:, 0])
        inputs = self._inputs(training.table.frame.iloc[rows])
        self._used = [j for j, column in enumerate(inputs.T) if pd.Series(column).nunique() > 1]
        # Trees learn a gap slowly, so they get only what the overall one leaves.
        outcomes = outcomes - _arm_means(outcomes, arms, None)[arms.astype(np.intp)]
        self._trees = []
        for outcome in outcomes.T:
            training.check()
            trees = self._untrained(len(rows))
            self._trees.append(trees.fit(np.column_stack([arms, inputs[:, self._used]]), outcome))

        residuals = self._outcomes(target)[rows] - self._level(inputs)
        self._centres = _arm_means(residuals, arms, target.weights_of(rows))
        self._spreads = (residuals - self._centres[arms.astype(np.intp)]).std(axis=0).clip(1e-9)
        distinct = 0 if self._classes else len(np.unique(target.values[rows]))
        self._has_spread, self._has_shape = distinct > 2, distinct > len(rows) / 2

    def __call__(self, frame: pd.DataFrame, target: Target) -> Adjustment:
        residuals = self._outcomes(target) - self._level(self._inputs(frame))
        residuals -= self._centres[(target.beside == 1).astype(np.intp)]
        columns = [residuals / self._spreads]
        tame = columns[0].clip(-WILD_RESIDUAL, WILD_RESIDUAL)
        # Each has a variance of about 1. The wave tells one hump from two.
        columns += [(tame**2 - 1) / math.sqrt(2)] if self._has_spread else []
        columns += [np.cos(2 * tame) * math.sqrt(2)] if self._has_shape else []
        return Adjustment(np.hstack(columns), np.empty((len(frame), 0)))

    def _untrained(self, rows: int) -> Any:
        from sklearn.ensemble import HistGradientBoostingRegressor  # Slow to import.

        levels = (len(self._encoders[j].levels or ()) for j in self._used)
        return HistGradientBoostingRegressor(
            learning_rate=0.25,
            max_iter=int(np.clip(rows // 100, 8, 40)),
            max_leaf_nodes=8,
            min_samples_leaf=max(20, rows // 200),
            max_bins=64,
            categorical_features=[False, *(2 < count <= 64 for count in levels)],
            early_stopping=False,
            random_state=0,
        )

    def _outcomes(self, target: Target) -> Floats:
        if self._classes:
            return self._classes(target.values)
        return np.asarray(target.values.clip(*self._limits)[:, None] / self._unit)

    def _inputs(self, frame: pd.DataFrame) -> Floats:
        """Fresh rows may lack a feature that no rule uses."""
        inputs, names = np.full((len(frame), len(self._encoders)), np.nan), {*map(str, frame)}
        for j, encode in enumerate(self._encoders):
            if encode.name in names:
                inputs[:, j] = encode(find_column(frame, encode.name)).clip(-1e300, 1e300)
        return inputs

    def _level(self, inputs: Floats) -> Floats:
        both = [np.insert(inputs[:, self._used], 0, arm, axis=1) for arm in (0, 1)]
        return np.column_stack([sum(map(trees.predict, both)) / 2 for trees in self._trees])


def _strongest(training: Training, outcome: Floats) -> list[Encoder]:
    """The features that alone say most of the outcome, which is of the first rows."""
    features, rows = training.table.features, training.rows[:RANKING_ROWS]
    order = list(range(len(features)))
    if len(features) > MOST_FEATURES:
        bins = training.discretizer.bins(rows)
        order.sort(key=lambda j: -intraclass_correlation(outcome[: len(rows)], bins[j]))
    return [Encoder.of(features[j]) for j in order[:MOST_FEATURES]]


def _arm_means(values: Floats, arms: Floats, weights: Floats | None) -> Floats:
    shares = np.array([arms == 0, arms == 1]) * (1.0 if weights is None else weights)
    return np.asarray(shares @ values / shares.sum(axis=1, keepdims=True).clip(1e-9))


def _gap_difference(rows: Observations, cells: list[Bools]) -> tuple[float, float]:
    """And its standard error, for values of variance 1."""
    if not all(cell.any() for cell in cells):
        return 0.0, math.inf
    weights = np.ones(len(rows.values)) if rows.weights is None else rows.weights
    error = math.sqrt(sum(1 / effective_count(weights[cell]) for cell in cells))
    return float(np.dot([*map(rows.mean_in, cells)], GAP_DIFFERENCE)), error
