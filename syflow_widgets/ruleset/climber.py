"""The shared sweep, scored in bits."""

import numpy as np

from syflow_widgets.arrays import Floats, Ints
from syflow_widgets.ruleset.estimate import Estimate
from syflow_widgets.ruleset.place import Place
from syflow_widgets.ruleset.terms import rank
from syflow_widgets.stats.sample import Box, Sample
from syflow_widgets.stats.sweep import Climber, Trials


class BitClimber(Climber):
    """Climbs a candidate's estimated saving in one place, net of the bits that name it."""

    def __init__(self, place: Place, sample: Sample, estimate: Estimate, patience: float) -> None:
        super().__init__(sample, place.limits)
        self.estimate, self.patience = estimate, patience
        self._naming, self._inherited = place.code.naming, place.inherited_bits
        self._inherited_length = len(place.inherited.conditions)

    def name_bits(self, box: Box) -> float:
        length = self._inherited_length + self.limits.length(box)
        conditions = self._inherited.sum() + self._added_bits_of(box).sum()
        return float(conditions + self._naming.of_features(length))

    def _score_box(self, box: Box, counts: Ints, length: int) -> float:
        bits, size = self.estimate.saving(counts[None])
        return float(rank(bits - self.name_bits(box), size, self.patience)[0])

    def _score_trials(self, box: Box, trials: Trials) -> Floats:
        features = self.sample.features[trials.column]
        bounds = (trials.low.astype(int) + trials.high) * (trials.width > 0)
        picks = np.where(self.sample.grid.is_ordered[features], bounds, trials.width)
        added = self._added_bits_of(box)
        name_bits = self._inherited.sum() + added.sum() - added[features]
        name_bits += trials.is_used * self._added_bits(features, picks)
        name_bits += self._naming.of_features(self._inherited_length + trials.length)
        bits, size = self.estimate.saving(trials.counts)
        return rank(bits - name_bits, size, self.patience)

    def _earnings(self, counts: Ints) -> Floats:
        return self.estimate.earnings(counts)

    def _added_bits_of(self, box: Box) -> Floats:
        """By position in the table, what the box's conditions add to the inherited ones."""
        features = np.array(list(box), dtype=np.intp)
        picks = np.array([self._naming.picks_of_slots(*each) for each in box.items()], np.intp)
        added = np.zeros(len(self._inherited))
        added[features] = self._added_bits(features, picks)
        return added

    def _added_bits(self, features: Ints, picks: Ints) -> Floats:
        """A condition merges with an inherited one on its feature, at worst into two bounds."""
        merges = self.limits.uncounted[features] & self.sample.grid.is_ordered[features]
        merged = self._naming.of_conditions(features, np.where(merges, 2, picks))
        return np.maximum(merged - self._inherited[features], 0)
