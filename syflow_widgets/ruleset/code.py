"""The description length of a rule set."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from weakref import WeakKeyDictionary

import numpy as np

from syflow_widgets.arrays import Floats, Ints
from syflow_widgets.rules import Rule
from syflow_widgets.ruleset.model import Partition, Saving
from syflow_widgets.ruleset.rule_code import RuleCodeLength
from syflow_widgets.search.split import DataSplit
from syflow_widgets.stats.coding import BIT, regret
from syflow_widgets.stats.outliers import winsorized
from syflow_widgets.table import Table, Target

NUMERIC_CLASSES = 8
REMEMBERED_RULES = 512

_CODES: WeakKeyDictionary[DataSplit, "Code"] = WeakKeyDictionary()


def code_length(split: DataSplit, rules: Sequence[Rule]) -> float:
    """The bits that it takes to name the rules, and then the targets of the search rows."""
    return RuleSet.of(Code.of(split), rules).bits


class Code:
    """What the rule sets of one split share. A *row* here is a position in `search_rows`.

    Attributes:
        labels: Each row's class, among those that the search rows fill.
        rows_of: The rows that a rule covers, in ascending order.
    """

    def __init__(self, split: DataSplit) -> None:
        self.table, self.discretizer, self.search_rows = (
            split.table,
            split.discretizer,
            split.search_rows,
        )
        self.labels = _labels(split)
        self.classes = int(self.labels.max()) + 1
        self.rule_code = RuleCodeLength(
            self.table, self.discretizer, split.design_effects.of_features
        )
        covered = partial(_covered_rows, self.table, self.search_rows)
        self.rows_of: Callable[[Rule], Ints] = lru_cache(REMEMBERED_RULES)(covered)

    @classmethod
    def of(cls, split: DataSplit) -> "Code":
        if split not in _CODES:
            _CODES[split] = cls(split)
        return _CODES[split]

    def histogram(self, rows: Ints) -> Ints:
        return np.bincount(self.labels[rows], minlength=self.classes)

    def shifts(self, target: Target) -> Floats:
        """How far the mean target of each class lies above that of all rows."""
        values = winsorized(target.values[self.search_rows])
        shifts: Floats = np.bincount(self.labels, values - values.mean()) / np.bincount(self.labels)
        return shifts

    @cached_property
    def regrets(self) -> Floats:
        """The regret of each number of rows, interpolated: for estimates only."""
        most = len(self.labels)
        knots = np.unique(np.geomspace(1, most + 1, 60).round().astype(int)) - 1
        exact = [regret(size, self.classes) for size in knots.tolist()]
        return np.interp(np.log1p(np.arange(most + 1)), np.log1p(knots), exact)


@dataclass(frozen=True, eq=False)
class RuleSet:
    """Rules, counted on the search rows."""

    code: Code
    rules: tuple[Rule, ...]
    partition: Partition

    @classmethod
    def of(
        cls, code: Code, rules: Sequence[Rule], check: Callable[[], None] = lambda: None
    ) -> "RuleSet":
        ruleset = cls(code, (), Partition.without_rules(code.labels))
        for rule in rules:
            check()
            ruleset = ruleset.with_rule(rule)
        return ruleset

    def with_rule(self, rule: Rule) -> "RuleSet":
        partition = self.partition.with_rule(self.code.rows_of(rule))
        return RuleSet(self.code, (*self.rules, rule), partition)

    def without(self, rule: Rule) -> "RuleSet":
        number = self.rules.index(rule)
        rules = self.rules[:number] + self.rules[number + 1 :]
        return RuleSet(self.code, rules, self.partition.without_rule(number))

    @cached_property
    def bits(self) -> float:
        names = sum(map(self.code.rule_code.of_rule, self.rules))
        return self.partition.model.bits() + names - math.lgamma(len(self.rules) + 1) / BIT

    def saving(self, rows: Ints, name_bits: float) -> Saving:
        """How much `bits` would fall with one more rule. A copy of a rule saves −∞."""
        model, taken = self.partition.model, self.partition.count(rows)
        as_large = model.members[:, model.shared.diagonal() == len(rows)]
        if len(rows) == 0 or as_large[taken.any(axis=1)].all(axis=0).any():
            return Saving(-math.inf, 0)
        bits, changed = model.saving(taken)
        return Saving(bits - name_bits + math.log2(len(self.rules) + 1), changed)


def _covered_rows(table: Table, search_rows: Ints, rule: Rule) -> Ints:
    return np.flatnonzero(table.mask(rule).take(search_rows)).astype(np.int32)


def _labels(split: DataSplit) -> Ints:
    """A numeric target's bins are merged into fewer classes, since a rule pays for each one."""
    bins = split.target_bins.codes[split.search_rows]
    counts = np.bincount(bins)
    classes = np.arange(len(counts))
    if split.table.target.kind == "numeric" and np.count_nonzero(counts) > NUMERIC_CLASSES:
        middles = (np.cumsum(counts) - counts / 2) / len(bins)
        classes = (middles * NUMERIC_CLASSES).astype(int)
    labels: Ints = np.searchsorted(np.unique(classes[counts > 0]), classes)[bins]
    return labels
