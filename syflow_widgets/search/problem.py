"""A request in numbers: the rows to choose among, their statistics, and what makes a good rule."""

import math
from copy import copy
from dataclasses import replace
from functools import cached_property

import numpy as np

from syflow_widgets import tuning
from syflow_widgets.arrays import Bools, Floats, Ints
from syflow_widgets.quality import TargetModel
from syflow_widgets.rules import Rule
from syflow_widgets.search.local_search import Limits
from syflow_widgets.search.objective import Objective
from syflow_widgets.search.penalty import ComplexityPenalty
from syflow_widgets.search.quality_search import QualitySearch
from syflow_widgets.search.request import Request
from syflow_widgets.search.sample import Sample
from syflow_widgets.stats.outliers import winsorized
from syflow_widgets.stats.row_statistics import RowStatistics
from syflow_widgets.stats.target_bins import TargetBins

DEFAULT_MIN_SIZE = 20
FIXED_CONDITION_COST = 5.0  # In nats: about what a search would have paid for one.


class Problem:
    """Everything that a search may know. It uses no target of a held-out row.

    Attributes:
        parent, fresh: Of all rows, those of the population, and those that no rule covers yet.
        seen: The population: the search rows, or for an exception those of its parent.
        rows: Those of them that meet the fixed conditions, shuffled.
        features: The positions of the features to learn, in order.
        smallest: The fewest of `rows` that a rule may hold.
    """

    def __init__(self, request: Request, target_bins: TargetBins | None = None) -> None:
        """`target_bins` stand in for the split's own."""
        self.request, self._target_bins = request, target_bins
        split, options = request.split, request.options
        self.table, self.discretizer = split.table, split.discretizer
        self.parent = self.table.mask(request.within or Rule())
        self.seen = self.rows = split.search_rows
        self._meets_fixed: Ints | slice = slice(None)
        if request.fixed.conditions:
            self.seen = self.seen[self.parent[self.seen]]
            self._meets_fixed = np.flatnonzero(self.table.mask(request.fixed)[self.seen])
            self.rows = self.seen[self._meets_fixed]
        self.features = np.array(sorted(request.free), dtype=np.intp)
        self.fresh = np.ones(self.table.n_rows, dtype=bool)
        for mask in request.covered:
            self.fresh &= ~mask
        self.min_size = options.min_size or min(DEFAULT_MIN_SIZE, max(self.table.n_rows // 10, 2))
        self.smallest = _rows_to_reach(self.min_size, 1 - options.holdout)

    @property
    def is_hopeless(self) -> bool:
        """Whether no row is fresh, or the population's target does not vary."""
        if not self.fresh[self.rows].any():
            return True
        return bool(np.count_nonzero(self.target_bins.histogram(self.seen)) < 2)

    @cached_property
    def target_bins(self) -> TargetBins:
        return self._target_bins or self.request.split.bins_within(self.parent)

    @cached_property
    def statistics(self) -> RowStatistics:
        """Of `rows`, as the objective takes them."""
        statistics = self._model.statistics.take(self._meets_fixed)
        return statistics.split_by(~self.fresh[self.rows]) if self.request.covered else statistics

    @cached_property
    def objective(self) -> Objective:
        """For sums over `rows`."""
        request, options, model = self.request, self.request.options, self._model
        earlier = np.array([model.statistics.total(mask[self.seen]) for mask in request.covered])
        rest = min(self.smallest, DEFAULT_MIN_SIZE)
        return Objective(
            model=model,
            population=model.statistics.total().astype(float),
            novelty=model.novelty(earlier, options.diversity) if request.covered else None,
            gamma=options.gamma,
            power=options.quality.power,
            fixed_cost=FIXED_CONDITION_COST * len(request.fixed.conditions),
            smallest=self.smallest,
            largest=min(len(self.seen) - rest, request.most_share * len(self.seen)),
        )

    @cached_property
    def penalty(self) -> ComplexityPenalty:
        return ComplexityPenalty(self.discretizer, self.features, np.zeros(len(self.features)))

    @cached_property
    def limits(self) -> Limits:
        fixed, features = self.request.fixed.features, self.table.features
        sides = np.array([self.request.free.get(position, "") for position in range(len(features))])
        longest = self.request.options.max_conditions or len(features) + len(fixed)
        return Limits(
            lower_free=sides != "upper",
            upper_free=sides != "lower",
            uncounted=np.array([feature.name in fixed for feature in features]),
            room=max(longest - len(fixed), 0),
        )

    def given_evidence(self, nats: Floats, rows: int) -> "Problem":
        """The problem, once the nats of each feature's best cut are known, in so many rows."""
        informed, least = copy(self), tuning.LEAST_CAUTION
        informed.penalty = ComplexityPenalty(self.discretizer, self.features, nats)
        strength = max(float(nats.max()), 0) / rows / tuning.FAINT_NATS
        informed.objective = replace(
            self.objective, caution=least + (1 - least) / (1 + strength**2)
        )
        return informed

    def search_on(self, sample: Sample) -> QualitySearch:
        """The exact sweeps, on some of the features and the first of `rows`."""
        objective = self.objective.on_sample(len(sample) / len(self.rows))
        return QualitySearch(sample, objective, self.penalty, self.limits)

    def accepts(self, rule: Rule) -> bool:
        """Whether a finished rule keeps the promises that bins and samples only approximate."""
        mask = self.table.mask(rule)
        too_many = self.request.most_share * self.parent.sum()
        if not rule.conditions or not self.min_size <= mask.sum() < too_many:
            return False
        return self._lies_in_direction(mask[self.seen])

    def _lies_in_direction(self, inside: Bools) -> bool:
        if not (sign := self.request.options.sign):
            return True
        values = sign * winsorized(self.table.target.values[self.seen])
        return bool(inside.any() and values[inside].mean() > values.mean())

    @cached_property
    def _model(self) -> TargetModel:
        options = self.request.options
        return options.quality.model(self.table.target, self.target_bins, self.seen, options.sign)


def _rows_to_reach(size: int, searched: float) -> int:
    """How many search rows make it all but certain that a subgroup has `size` rows in all."""
    return min(size, math.ceil(size * searched + 3 * math.sqrt(size * searched * (1 - searched))))
