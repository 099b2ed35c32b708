"""The exact sweeps, scored by the search's objective."""

import numpy as np

from syflow_widgets import tuning
from syflow_widgets.arrays import Floats, Ints, Numbers
from syflow_widgets.search.local_search import Limits, LocalSearch, Scored, Trials
from syflow_widgets.search.objective import Objective
from syflow_widgets.search.penalty import ComplexityPenalty
from syflow_widgets.search.sample import Box, Sample

BATCH_SUMS = 60_000  # Keeps the fits in the cache.


class QualitySearch(LocalSearch):
    def __init__(
        self, sample: Sample, objective: Objective, penalty: ComplexityPenalty, limits: Limits
    ) -> None:
        super().__init__(sample, limits)
        self.objective, self.penalty = objective, penalty

    def _score_sums(self, sums: Numbers, cost: Floats | float, length: Ints | int) -> Floats:
        return self.objective.score(sums, cost, length).net

    def _score_box(self, box: Box, sums: Numbers, length: int) -> float:
        return float(self._score_sums(sums[None], self.penalty.of_box(box), length)[0])

    def _score_trials(self, box: Box, trials: Trials) -> Floats:
        sample = self.sample
        features = sample.features[trials.column]
        bounds = np.where(trials.width > 0, trials.low.astype(int) + trials.high, 1)
        levels = (sample.ends - sample.offsets[:-1])[trials.column] - trials.width
        exclusions = np.where(sample.discretizer.is_ordered[features], bounds, levels)
        present = np.zeros(len(sample.features))
        present[[sample.column_of[feature] for feature in box]] = self.penalty.of_each(box)
        cost = self.penalty.of_conditions(features, exclusions, trials.or_missing)
        cost += present.sum() - present[trials.column]

        scores = np.full(len(cost), -np.inf)
        large = np.flatnonzero(self.objective.rows(trials.sums) >= self.objective.smallest)
        for batch in np.array_split(large, len(large) * trials.sums.shape[1] // BATCH_SUMS + 1):
            scores[batch] = self._score_sums(trials.sums[batch], cost[batch], trials.length[batch])
        return scores

    def _improves(self, here: Scored, there: Scored) -> bool:
        """A move that leaves the rule as complex, or more, must gain more than a row or two can."""
        if not super()._improves(here, there):
            return False
        extra = self.penalty.of_box(there.box) - self.penalty.of_box(here.box)
        if here.score <= 0 or extra < -1e-9:
            return True
        wide = self.sums(here.box)[None]
        if extra > 1e-9:
            narrow = self.sample.inside(here.box) & self.sample.inside(there.box)
            if not self.objective.separates(
                self.sample.statistics.total(narrow)[None], wide, extra
            ):
                return False
        size = float(self.objective.size(wide[0]))
        before, after = self.objective.in_nats(np.array([here.score, there.score]), size)
        return bool(after > before + tuning.LEAST_GAIN * (1 - self.objective.caution))

    def _level_gains(self, inside: Numbers, levels: Numbers) -> Floats:
        """A level's total gain, not its mean: one that has few rows cannot earn its mention."""
        gains = self.objective.score(inside[None]).gradient()[0]
        # A box of all rows gains nothing anywhere; levels then go by the plainest contrast.
        contrast = np.resize(self.objective.model.contrasts()[:, 0], len(gains))
        return np.asarray(np.einsum("lk,k->l", levels, gains + 1e-6 * contrast))


class EvidenceSearch(QualitySearch):
    """Scores a rule by how surely it differs from the other rows, whatever γ is."""

    def _score_sums(self, sums: Numbers, cost: Floats | float, length: Ints | int) -> Floats:
        return self.objective.score(sums, cost, length).evidence
