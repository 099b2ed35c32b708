"""What a condition costs: the log of the number of conditions that it was chosen from.

Thirty pupils of one class share their class's noise. So a condition that picks whole classes gains
many times the usual nats by chance, and one that splits every class gains no more than usual.
"""

from itertools import groupby
from typing import NamedTuple, TypeVar

import numpy as np

from syflow_widgets import tuning
from syflow_widgets.arrays import Bools, Floats, Ints, Numbers
from syflow_widgets.questions import Question, searching
from syflow_widgets.search.sample import Box, bounds_of, box_key
from syflow_widgets.stats.clusters import intraclass_correlation, level_correlation
from syflow_widgets.stats.target_bins import TargetBins
from syflow_widgets.stats.weighted import effective_count
from syflow_widgets.table.discretizer import Discretizer

SAMPLE_ROWS, SAMPLE_TERMS = 50_000, 8
Effect = TypeVar("Effect", float, Floats)


class DesignEffects(NamedTuple):
    """How many times the usual variance the groups cause (Kish, 1965). It is 1 with no groups.

    Attributes:
        of_features: By position, for the target's level or spread under a condition on it.
        of_shape: For the counts in the target's bins, on average (Rao and Scott, 1981).
        rows_per_group: About the fewest rows that a rule takes of each group that it reaches. It
            is near 0 if some feature splits the groups.
    """

    of_features: Floats
    of_shape: float = 1.0
    rows_per_group: float = 0.0

    @classmethod
    def of(
        cls,
        discretizer: Discretizer,
        question: Question,
        rows: Ints,
        bins: TargetBins,
        points: Floats | None,
    ) -> "DesignEffects":
        """Estimate them on `rows`, which are in random order. A joint target has `points`."""
        table = question.table
        if table.groups is None or table.cells:  # The model of a change allows for cells.
            return cls(np.ones(len(table.features)))
        others_in_group = len(rows) / effective_count(np.bincount(table.groups.codes[rows])) - 1
        size = len(rows) / table.groups.count_in(rows)
        rows = rows[:SAMPLE_ROWS]
        groups, codes = table.groups.codes[rows], bins.codes[rows]
        shape = level_correlation(codes, groups)
        scores = [] if points is None else list(points[rows].T)
        scores += [codes, abs(codes - codes.mean())] if bins.is_ordered else []
        if not question.is_plain:  # What groups share may be just what the question takes out.
            scores = searching.searched_scores(question, rows)
            shape = max(level_correlation(_octiles(each), groups) for each in scores)
        target = max([shape, *(intraclass_correlation(each, groups) for each in scores)])
        features = [
            (intraclass_correlation if is_ordered else level_correlation)(own, groups)
            for own, is_ordered in zip(discretizer.bins(rows), discretizer.is_ordered, strict=False)
        ]
        for _, terms in groupby(table.terms, lambda term: term.name.column):
            own = [*terms]  # They are too many to judge one by one, so some stand for all.
            some = own[:: len(own) // SAMPLE_TERMS + 1]
            usual = np.mean([level_correlation(x.codes[rows], groups) for x in some])
            features += [float(usual)] * len(own)
        return cls(
            1 + others_in_group * target * np.array(features),
            1 + others_in_group * shape,
            size * min(features),
        )


def _octiles(values: Floats) -> Ints:
    return np.asarray(np.quantile(values, np.arange(1, 8) / 8).searchsorted(values))


def in_sample(design_effect: Effect, share: float) -> Effect:
    """Return the design effect in a random share of the rows, where each group is that smaller."""
    return 1 + (design_effect - 1) * share


class ComplexityPenalty:
    """The nats that the best of a condition's alternatives would gain on noise.

    A bound is chosen from the features, their two ends and their cuts. A set of k levels is chosen
    from the features, and from the sets of that size. All words and tags together count as one
    feature, and each is then chosen from those of its column.
    """

    def __init__(
        self, discretizer: Discretizer, features: Ints, log_chances: Floats, design_effects: Floats
    ) -> None:
        """Price the features by their `log_chances` of mattering. An unlikely one costs more.

        `design_effects` multiply the cost, and are by position in the table.
        """
        self._discretizer, self.design_effects = discretizer, design_effects
        self._known: dict[object, float] = {}
        self._bins = discretizer.widths - discretizer.has_missing
        self._feature = np.zeros(len(self._bins))
        is_term = features >= discretizer.dense
        total = np.logaddexp.reduce(log_chances - is_term * np.log(is_term.sum().clip(1)))
        self._feature[features] = np.log(2 * discretizer.choices[features]) + total - log_chances
        self._bound = self._feature + tuning.CUT_EXPONENT * np.log(np.maximum(self._bins - 1, 1))
        self._log_factorials = np.cumsum(np.log(np.arange(self._bins.max() + 1).clip(1)))

    def of_conditions(self, features: Ints, exclusions: Numbers, lets_missing: Bools) -> Floats:
        """The cost of each condition. One that shuts nothing out is free.

        Args:
            features: Positions in the table.
            exclusions: How many bounds it has, or how many levels it shuts out.
            lets_missing: Whether rows with no value meet it, if the feature has any.
        """
        levels, logs = self._bins[features], self._log_factorials
        shut = np.minimum(exclusions, levels)
        of_levels = self._feature[features] + logs[levels] - logs[shut] - logs[levels - shut]
        is_ordered = self._discretizer.is_ordered[features]
        cost = np.where(is_ordered, exclusions * self._bound[features], of_levels)
        has_missing = self._discretizer.has_missing[features]
        on_missing = self._feature[features] * (has_missing & ~lets_missing)
        cost = np.where(exclusions > 0, cost, on_missing)
        return np.asarray(cost * self.design_effects[features])

    def of_box(self, box: Box) -> float:
        if (key := box_key(box)) not in self._known:
            self._known[key] = float(self.of_each(box).sum())
        return self._known[key]

    def of_each(self, box: Box) -> Floats:
        features = np.array(list(box), dtype=np.intp)
        exclusions = np.array([self._exclusions(*each) for each in box.items()], dtype=np.intp)
        lets_missing = np.array([allowed[-1] for allowed in box.values()], dtype=bool)
        return self.of_conditions(features, exclusions, lets_missing)

    def _exclusions(self, feature: int, allowed: Bools) -> int:
        values = allowed[: self._bins[feature]]
        if not self._discretizer.is_ordered[feature]:
            return int(np.count_nonzero(~values))
        return bounds_of(values) if values.any() else 1
