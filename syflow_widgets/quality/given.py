"""`given=`: where is the target unusual, for rows that are alike in the given columns?

The search sees each row's place in the distribution that a conditional flow expects of it. No flow
fits exactly, and a rule could pick out its misfit. So the test and the figures set each row against
a few others that are most like it, which share that misfit.
"""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from syflow_widgets.arrays import Bools, Floats, Ints
from syflow_widgets.quality.base import Comparison, Quality, TargetModel, Training
from syflow_widgets.quality.contrasts import ContrastModel, contrast_weights
from syflow_widgets.quality.distribution import Distribution, log_ratio
from syflow_widgets.quality.expectation import Expectation
from syflow_widgets.quality.mean import Mean, MomentModel, standardised, standardised_shift
from syflow_widgets.stats.differences import Difference
from syflow_widgets.stats.evidence import contrast_test
from syflow_widgets.stats.intervals import Estimate, influence_interval
from syflow_widgets.stats.strata import Strata
from syflow_widgets.stats.summary import Figures, Sides
from syflow_widgets.stats.target_bins import TargetBins, equal_cuts
from syflow_widgets.stats.weighted import effective_count, mean, median, winsorized
from syflow_widgets.table import Adjustment, Target

REMEMBERED_STRATA = 8
CERTAINTY_FLOOR = 1e-4
_strata: WeakKeyDictionary[Target, dict[bytes, Strata]] = WeakKeyDictionary()


def adjustment_of(target: Target) -> Adjustment:
    assert target.adjustment is not None
    return target.adjustment


def strata_of(target: Target, rows: Bools) -> Strata:
    """Remembered for the few sets of rows that are asked for again and again."""
    known, key = _strata.get(target, {}), hashlib.sha256(np.packbits(rows).tobytes()).digest()
    strata = known.get(key) or _new_strata(target, rows)
    others = [each for each in known.items() if each[0] != key]
    _strata[target] = dict([*others[1 - REMEMBERED_STRATA :], (key, strata)])
    return strata


def _new_strata(target: Target, rows: Bools | Ints) -> Strata:
    _, coordinates, blocks = adjustment_of(target)
    blocks = None if blocks is None else blocks[rows]
    return Strata.of(coordinates[rows], target.weights_of(rows), blocks)


class ExpectedSides(Sides):
    """The difference is what the subgroup has, less what is expected of it."""

    def summary(self) -> Figures:
        figures, values = super().summary(), self.target.values[self.population]
        if self.target.classes:
            counts = np.bincount(values, self.expected_weights, len(self.target.classes))
            rates = zip(self.target.classes, counts / (counts.sum() or np.nan), strict=True)
            return figures | {f"expected_rate[{name}]": float(rate) for name, rate in rates}
        values, weights = self.expected(values)
        return figures | {
            "expected_mean": mean(values, weights),
            "expected_median": median(values, weights),
        }

    def details(self) -> Figures:
        return {name: figure for name, figure in super().details().items() if name != "lift"}

    @cached_property
    def expected_weights(self) -> Floats:
        """Of the population's rows."""
        rows = self.population
        return strata_of(self.target, rows).expected_weights(self.mask[rows])

    def expected(self, values: Floats) -> tuple[Floats, Floats]:
        """Those of the population's `values` that stand for the subgroup's, with their weights."""
        counts = self.expected_weights > 0
        return values[counts], self.expected_weights[counts]

    def level(self, mask: Bools) -> float:
        known = self.target.known
        residuals = strata_of(self.target, known).residuals(self.outcome()[known])
        return mean(residuals[mask[known]], self.target.weights_of(mask & known))

    @property
    def level_name(self) -> str:
        return "excess"

    def compared_class(self) -> int:
        if self.positive is not None or len(self.target.classes) <= 2:
            return super().compared_class()
        rows = self.population
        excess = strata_of(self.target, rows).weights * self.mask[rows] - self.expected_weights
        return int(np.bincount(self.target.values[rows], excess, len(self.target.classes)).argmax())

    def difference(self, compared: int | None = None, guarded: bool = False) -> Estimate:
        if not self.rows[0].any():
            return Estimate()
        rows, strata = (
            self.observed(self.outcome(compared)),
            strata_of(self.target, self.population),
        )
        own, residuals = strata.weights * self.mask[self.population], strata.residuals(rows.values)
        influences = (own - self.expected_weights) / own.sum() * residuals
        return influence_interval(mean(residuals, own), influences, rows.clusters)


@dataclass(frozen=True)
class Given(Quality):
    """Asks the `plain` question of the residuals."""

    plain: Mean | Distribution
    effect_name = "how far it lies from what is expected of it"
    claim = "For its given columns, it also differs from {}"
    directed_claim = "For its given columns, it is also {} than {}"
    sides = ExpectedSides

    def __post_init__(self) -> None:
        vars(self).update(choice=self.plain.choice)

    def power(self, target: Target) -> float:
        """KL would pay a rule for shunning the rows whose class is all but certain."""
        return self.plain.power(target) if has_scores(target) else 0.5

    def refusal(self, target: Target) -> str | None:
        return self.plain.refusal(target)

    def adjuster(self, training: Training) -> Expectation:
        return Expectation(training)

    def model(self, target: Target, bins: TargetBins, rows: Ints, sign: int) -> TargetModel:
        if self._uses_scores(target):
            scores = _scores(target)
            scores.values[rows] = _within_blocks(target, rows, scores.values[rows])
            return self.plain.model(scores, TargetBins.fit(scores, rows), rows, sign)
        residuals = adjustment_of(target).residuals[rows]
        if has_scores(target):  # The flow's location is no mean.
            strata = _new_strata(target, rows)
            return MomentModel(standardised(strata.residuals(winsorized(residuals[:, 0]))), sign)
        residuals = residuals[:, : None if isinstance(self.plain, Distribution) and not sign else 1]
        # A flag's residual is its chance or the opposite one, so it gives the flag's variance.
        variances = abs(residuals) * (1 - abs(residuals)) + CERTAINTY_FLOOR
        are_flags = (target.classes or target.is_zero_or_one) and abs(residuals).max(axis=0) <= 1
        variances = np.where(are_flags, variances, residuals.var(axis=0) + 1e-12)
        residuals = np.column_stack([_within_blocks(target, rows, x) for x in residuals.T])
        return ContrastModel(residuals, None, sign, variances=variances)

    def shift(self, comparison: Comparison) -> float:
        """Of the target as it is, which is what the analyst is shown."""
        values = comparison.target.values[comparison.population]
        return standardised_shift(comparison, _among_likes(comparison, winsorized(values)))

    def effect(self, comparison: Comparison) -> float:
        target = comparison.target
        if not comparison.inside.any():
            return 0.0
        if self._uses_scores(target):
            return self.plain.effect(_on_scores(comparison, comparison))
        shifts = self._shifts(comparison, 0)[0]
        return float(np.linalg.norm(shifts))

    def p_value(self, seen: Comparison, unseen: Comparison, sign: int, seed: int) -> float | None:
        if not seen.inside.any() or not unseen.inside.any():
            return None
        rows, residuals = unseen.population, adjustment_of(unseen.target).residuals
        if not self._uses_scores(unseen.target):
            mix = contrast_weights(*self._shifts(seen, sign), sign)
            own = residuals[rows, : len(mix)]
            scores = winsorized(own / own.std(axis=0).clip(1e-300) @ mix)
        elif sign:
            scores = sign * residuals[rows, 1]
        else:
            before, after = _on_scores(seen, seen), _on_scores(unseen, seen)
            scores = log_ratio(before, before.bins.count)[after.bins.codes[rows]]
        p_value = contrast_test(unseen.observed(_among_likes(unseen, scores)), unseen.cells)
        contradicts = p_value is not None and not self.admits(unseen, sign)
        return max(p_value or 0, 0.5) if contradicts else p_value

    def describe(self, inside: Floats, others: Floats, sign: int) -> Difference:
        return self.plain.describe(inside, others, sign)

    def blocks(self, target: Target) -> Ints:
        location = adjustment_of(target).coordinates[:, 0]
        return equal_cuts(location[target.known], parts=2).searchsorted(location, side="right")

    def _uses_scores(self, target: Target) -> bool:
        return isinstance(self.plain, Distribution) and has_scores(target)

    def _shifts(self, comparison: Comparison, sign: int) -> tuple[Floats, Floats]:
        """The subgroup's mean of each residual, in standard deviations, and its standard error."""
        residuals = adjustment_of(comparison.target).residuals[comparison.population]
        columns = residuals.T[: None if isinstance(self.plain, Distribution) and not sign else 1]
        shifts = [standardised_shift(comparison, _among_likes(comparison, x)) for x in columns]
        weights = strata_of(comparison.target, comparison.population).weights[comparison.cells[0]]
        return np.array(shifts), np.full(len(shifts), effective_count(weights) ** -0.5)


def has_scores(target: Target) -> bool:
    """Whether the second residual is the flow's normal score."""
    return not target.classes and adjustment_of(target).residuals.shape[1] == 2


def _among_likes(comparison: Comparison, values: Floats) -> Floats:
    return strata_of(comparison.target, comparison.population).residuals(values)


def _within_blocks(target: Target, rows: Ints, values: Floats) -> Floats:
    """Without what the rows of a block share, which the test would not count."""
    blocks = adjustment_of(target).blocks
    if blocks is None:
        return values
    _, codes, sizes = np.unique(blocks[rows], return_inverse=True, return_counts=True)
    centred = values - (np.bincount(codes, values) / sizes)[codes]
    scaled = centred * np.sqrt(sizes / (sizes - 1).clip(1))[codes]
    return np.where(sizes[codes] > 1, scaled, values)


def _scores(target: Target) -> Target:
    scores = np.where(target.known, adjustment_of(target).residuals[:, 1], np.nan)
    return Target(target.name, None, "numeric", scores, weights=target.weights)


def _on_scores(comparison: Comparison, binned_as: Comparison) -> Comparison:
    cuts = equal_cuts(_scores(binned_as.target).values[binned_as.population])
    scores = _scores(comparison.target)
    return comparison._replace(target=scores, bins=TargetBins.at(scores, cuts))
