"""The shared sweep, scored in bits."""

import numpy as np

from syflow_widgets.arrays import Floats, Ints, Numbers
from syflow_widgets.ruleset.constraints import rank
from syflow_widgets.ruleset.estimate import SavingEstimate
from syflow_widgets.ruleset.insertion import InsertionContext
from syflow_widgets.search.local_search import LocalSearch, Trials
from syflow_widgets.search.sample import Box, Sample


class CodeLengthSearch(LocalSearch):
    """Climbs a candidate's estimated saving in one context, net of the bits that name it."""

    def __init__(
        self,
        context: InsertionContext,
        sample: Sample,
        estimate: SavingEstimate,
        size_exponent: float,
    ) -> None:
        super().__init__(sample, context.limits)
        self.estimate, self.size_exponent = estimate, size_exponent
        self._rule_code, self._inherited = context.code.rule_code, context.inherited_bits
        self._inherited_length = len(context.inherited.conditions)

    def name_bits(self, box: Box) -> float:
        length = self._inherited_length + self.limits.length(box)
        conditions = self._inherited.sum() + self._added_bits_of(box).sum()
        return float(conditions + self._rule_code.of_features(length))

    def _score_box(self, box: Box, sums: Numbers, length: int) -> float:
        bits, size = self.estimate.saving(sums[None])
        return float(rank(bits - self.name_bits(box), size, self.size_exponent)[0])

    def _score_trials(self, box: Box, trials: Trials) -> Floats:
        features = self.sample.features[trials.column]
        bounds = (trials.low.astype(int) + trials.high) * (trials.width > 0)
        picks = np.where(self.sample.discretizer.is_ordered[features], bounds, trials.named)
        added = self._added_bits_of(box)
        name_bits = self._inherited.sum() + added.sum() - added[features]
        name_bits += trials.is_used * self._added_bits(features, picks)
        name_bits += self._rule_code.of_features(self._inherited_length + trials.length)
        bits, size = self.estimate.saving(trials.sums)
        return rank(bits - name_bits, size, self.size_exponent)

    def _level_gains(self, inside: Numbers, levels: Numbers) -> Floats:
        # A box of all rows gains nothing anywhere; the slope then sorts levels by their mean class.
        gains = self.estimate.row_gains(inside) + np.linspace(0, 1e-6, len(inside))
        sizes = levels.sum(axis=1)
        means = np.einsum("lg,g->l", levels, gains) / np.maximum(sizes, 1)
        return np.where(sizes > 0, means, -np.inf)

    def _added_bits_of(self, box: Box) -> Floats:
        """By position in the table, what the box's conditions add to the inherited ones."""
        features = np.array(list(box), dtype=np.intp)
        picks = np.array([self._rule_code.picks_of_bins(*each) for each in box.items()], np.intp)
        added = np.zeros(len(self._inherited))
        added[features] = self._added_bits(features, picks)
        return added

    def _added_bits(self, features: Ints, picks: Ints) -> Floats:
        """A condition merges with an inherited one on its feature, at worst into two bounds."""
        merges = self.limits.uncounted[features] & self.sample.discretizer.is_ordered[features]
        merged = self._rule_code.of_conditions(features, np.where(merges, 2, picks))
        return np.maximum(merged - self._inherited[features], 0)
