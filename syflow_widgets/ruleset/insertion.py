"""A place for a new rule: beside the rules of a set, or inside one of them as its exception."""

from functools import cached_property

import numpy as np

from syflow_widgets.arrays import Floats, Ints
from syflow_widgets.rules import Levels, Rule
from syflow_widgets.ruleset.code import Code
from syflow_widgets.ruleset.constraints import Constraints
from syflow_widgets.ruleset.estimate import SavingEstimate
from syflow_widgets.search.local_search import Limits, most_levels
from syflow_widgets.search.sample import Sample
from syflow_widgets.stats.row_statistics import RowStatistics

SAMPLE_ROWS = 40_000


class InsertionContext:
    """The rows that a candidate may cover, and what it would save on them.

    Attributes:
        inherited: The conditions that every candidate has: the fixed ones and the parent's.
        rows: Those that meet them.
        statistics: Each of `rows` counts in its class and layer, numbered as in `SavingEstimate`.
    """

    def __init__(
        self,
        code: Code,
        constraints: Constraints,
        inherited: Rule,
        parent: Rule | None,
        rivals: tuple[Rule, ...],
    ) -> None:
        self.code, self.constraints, self.inherited = code, constraints, inherited
        self.rows, self._parent = code.rows_of(inherited), parent
        # A row's rival is the smallest of the rules that cover it.
        covers = sorted(map(code.rows_of, rivals), key=len, reverse=True)
        self._rival = np.full(len(code.labels), -1, dtype=np.int32)
        for number, rows in enumerate(covers):
            self._rival[rows] = number
        self._rival_counts = np.array([*map(code.histogram, covers)]).reshape(-1, code.classes)

        penalties = constraints.penalties_on(self.rows)
        self._penalty = float(penalties[penalties > 0].mean()) if penalties.any() else 0.0
        layers = (self._rival[self.rows] >= 0) + 2 * (penalties > 0)
        groups = (code.labels[self.rows] + code.classes * layers).astype(np.int32)
        self.statistics = RowStatistics(groups, code.classes * (4 if self._penalty else 2))

    def sample(self) -> Sample | None:
        """The features that may be used, on as many rows as it takes to choose among them."""
        code = self.code
        # An interval cannot be joined to `x != 3`.
        closed = [
            c.feature for c in self.inherited.conditions if isinstance(c, Levels) and c.negated
        ]
        features = np.setdiff1d(list(self.constraints.free), [*map(code.table.position, closed)])
        if len(features) == 0 or len(self.rows) == 0:
            return None
        bins = code.discretizer.bins(code.search_rows[self.rows[:SAMPLE_ROWS]])[features]
        return Sample(code.discretizer, features, bins, self.statistics.take(slice(SAMPLE_ROWS)))

    @cached_property
    def inherited_bits(self) -> Floats:
        """By position in the table, the bits that name the inherited conditions."""
        table, rule_code = self.code.table, self.code.rule_code
        bits = np.zeros(len(table.features))
        bits[[*map(table.position, self.inherited.features)]] = rule_code.of_each(self.inherited)
        return bits

    @cached_property
    def limits(self) -> Limits:
        table, taken = self.code.table, self.inherited.features
        sides = np.array([self.constraints.free.get(j, "") for j in range(len(table.features))])
        uncounted = np.isin(np.arange(len(sides)), [*map(table.position, taken)])
        room = max(self.constraints.longest - len(taken), 0)
        levels = most_levels(self.code.discretizer, self.constraints.max_levels)
        return Limits(sides != "upper", sides != "lower", uncounted, room, levels)

    def estimate(self, size: int) -> SavingEstimate:
        """For counts of the first `size` of `rows`, which are a fair sample."""
        code = self.code
        seen = len(code.labels) if size == len(self.rows) else int(self.rows[size])
        share = seen / len(code.labels)
        if self._parent is None:
            base, largest = code.histogram(np.flatnonzero(self._rival[:seen] < 0)), seen - 1
        else:
            outer = code.rows_of(self._parent)
            base, largest = code.histogram(outer), int(np.searchsorted(outer, seen)) - 1
        sizes, hits = self._typical_rivals(self.rows[:size])
        return SavingEstimate(
            base=base,
            is_exception=self._parent is not None,
            rival_sizes=sizes * share,
            rival_hits=hits * share,
            smallest=min(self.constraints.smallest, 1.2 * self.constraints.smallest * share + 10),
            largest=largest,
            contrast=self.constraints.shifts,
            penalty=self._penalty,
            regrets=code.regrets,
        )

    def _typical_rivals(self, rows: Ints) -> tuple[Floats, Floats]:
        """Geometric means, over the shared rows of each class, of their rivals' sizes and hits."""
        counts, rows = self._rival_counts, rows[self._rival[rows] >= 0]
        keys = self._rival[rows] * counts.shape[1] + self.code.labels[rows]
        shared = np.bincount(keys, minlength=counts.size).reshape(counts.shape)
        weights = shared / np.maximum(shared.sum(axis=0), 1)
        logs = np.log(np.maximum([np.zeros_like(counts) + counts.sum(axis=1)[:, None], counts], 1))
        sizes, hits = np.exp((weights * logs).sum(axis=1))
        return sizes, hits
