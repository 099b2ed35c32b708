"""The description length of a rule set, for the minimum description length (MDL) principle.

It is the target's negative log-likelihood, plus the normalised maximum likelihood (NML) regret of
each rule and of the default, plus each rule's *name*, less log₂ K! because the K rules have no
order. A name encodes the rule's features, and for each its form and its cuts or levels. A bound is
charged as a quantile and then rounded, so its cost is understated a little.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from weakref import WeakKeyDictionary

import numpy as np

from syflow_widgets.arrays import Bools, Floats, Ints
from syflow_widgets.rules import Condition, Interval, Levels, Missing, Rule
from syflow_widgets.search.ruleset.model import Partition, Saving
from syflow_widgets.search.sample import bounds_of
from syflow_widgets.search.split import DataSplit
from syflow_widgets.stats.coding import BIT, regret
from syflow_widgets.stats.weighted import equal_sample, winsorized
from syflow_widgets.table import CategoricalFeature, Table, Target
from syflow_widgets.table.discretizer import Discretizer

OUTSIDE_BITS = 6  # What both ends of an axis cost beyond the range between them.


class RuleCodeLength:
    """The bits that it takes to encode a rule.

    A rule on k of the table's F features takes k + log₂ C(F, k) bits, plus those of its conditions.
    A condition *picks* some of its feature's options: one or two of its cuts, or a set of levels.
    It takes log₂ forms + log₂ C(options, picks) bits, and one more where values are missing. The
    forms are "above", "below" and "between", or the sizes that a set can have. The words or tags
    of a column count as one feature, and each takes the bits that pick it from the others.

    Where rows come in groups, the bits of a condition and of the choice of its feature are
    multiplied by the feature's design effect.
    """

    def __init__(self, table: Table, discretizer: Discretizer, design_effects: Floats) -> None:
        self._table, self._discretizer, self._design_effects = table, discretizer, design_effects
        bins = discretizer.widths - discretizer.has_missing
        levels = [counts.sum() for counts in discretizer.level_counts]
        bins = np.where(discretizer.is_ordered, bins, levels)
        self._options = bins - discretizer.is_ordered
        forms = np.where(discretizer.is_ordered, np.minimum(bins, 3), np.maximum(bins - 1, 1))
        self._form_bits = np.log2(forms * discretizer.choices) + discretizer.has_missing
        self._count = discretizer.dense + len(table.term_columns)
        most = max(int(self._options.max()), self._count)
        self._log_factorials = np.cumsum(np.log2(np.arange(most + 1).clip(1)))

    def of_rule(self, rule: Rule) -> float:
        ranges = (x for x in rule.conditions if isinstance(x, Interval))
        outsides = OUTSIDE_BITS * sum(x.wraps and not x.is_on_cycle for x in ranges)
        return float(self.of_features(len(rule.conditions))) + sum(self.of_each(rule)) + outsides

    def of_each(self, rule: Rule) -> list[float]:
        positions = [self._table.position(name) for name in rule.subjects]
        picks = map(self._picks_of_condition, positions, rule.conditions)
        return [float(bits) for bits in map(self.of_conditions, positions, picks)]

    def of_features(self, length: Ints | int) -> Floats:
        return length + self._log_choose(self._count, length)

    def of_conditions(self, features: Ints | int, picks: Ints | int) -> Floats:
        bits: Floats = self._form_bits[features] + self._log_choose(self._options[features], picks)
        extra = (self._design_effects[features] - 1) * (bits + self.of_features(1))
        return np.asarray(bits + extra)

    def picks_of_bins(self, position: int, allowed: Bools) -> int:
        values = allowed[: len(allowed) - self._discretizer.has_missing[position]]
        if not self._discretizer.is_ordered[position]:
            return self._discretizer.named_levels(position, allowed)
        return bounds_of(values)

    def _picks_of_condition(self, position: int, condition: Condition) -> int:
        feature = self._table.features[position]
        if isinstance(condition, Missing):
            return 0
        if isinstance(condition, Interval):
            return (condition.lower is not None) + (condition.upper is not None)
        if isinstance(feature, CategoricalFeature) or not _is_run(condition, feature.kind):
            return len(condition.levels)
        return sum(cut is not None for cut in feature.span(condition))

    def _log_choose(self, n: Ints | int, k: Ints | int) -> Floats:
        logs, chosen = self._log_factorials, np.minimum(k, n)
        bits: Floats = logs[n] - logs[chosen] - logs[n - chosen]
        return bits


def _is_run(condition: Levels, kind: str) -> bool:
    """Return whether the levels stand for an interval: ordered categories, or one integer."""
    return kind == "ordinal" or (not condition.negated and len(condition.levels) == 1)


NUMERIC_CLASSES = 8
REMEMBERED_RULES = 512

_CODES: WeakKeyDictionary[DataSplit, "Code"] = WeakKeyDictionary()


def code_length(split: DataSplit, rules: Sequence[Rule]) -> float:
    """Return the bits that encode the rules, and then the targets of the search rows.

    Rows that come in groups count as their effective sample size.
    """
    return RuleSet.of(Code.of(split), rules).bits / split.design_effects.of_shape


class Code:
    """The data that all rule sets of one split share. A *row* here is a position in `search_rows`.

    Weighted rows are resampled, to as many of equal weight as they are worth.

    Attributes:
        labels: Each row's class, among those that the search rows fill.
        rows_of: The rows that a rule covers, in ascending order.
    """

    def __init__(self, split: DataSplit, among: Bools | None = None) -> None:
        """Cut a numeric target into classes at quantiles of the rows `among`, by default all."""
        self.table, self.discretizer, self.search_rows = (
            split.table,
            split.discretizer,
            split.search_rows,
        )
        if (weights := self.table.target.weights_of(self.search_rows)) is not None:
            # Resample in order of the target, so that the sample keeps its distribution.
            order = np.argsort(split.target_bins.codes[self.search_rows], kind="stable")
            self.search_rows = self.search_rows[order][
                equal_sample(np.arange(len(order)), weights[order])
            ]
        self.labels = _labels(split, self.search_rows, among)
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
        """Return the mean target of each class, less the overall mean."""
        values = winsorized(target.values[self.search_rows])
        shifts: Floats = np.bincount(self.labels, values - values.mean()) / np.bincount(self.labels)
        return shifts

    @cached_property
    def regrets(self) -> Floats:
        """The regret for each number of rows. It is interpolated, so use it only in estimates."""
        most = len(self.labels)
        knots = np.unique(np.geomspace(1, most + 1, 60).round().astype(int)) - 1
        exact = [regret(size, self.classes) for size in knots.tolist()]
        return np.interp(np.log1p(np.arange(most + 1)), np.log1p(knots), exact)


@dataclass(frozen=True, eq=False)
class RuleSet:
    """A set of rules, with their class counts on the search rows."""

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
        """Return how much `bits` would fall with one more rule on `rows`: −∞ for a duplicate."""
        model, taken = self.partition.model, self.partition.count(rows)
        as_large = model.members[:, model.shared.diagonal() == len(rows)]
        if len(rows) == 0 or as_large[taken.any(axis=1)].all(axis=0).any():
            return Saving(-math.inf, 0)
        bits, changed = model.saving(taken)
        return Saving(bits - name_bits + math.log2(len(self.rules) + 1), changed)


def _covered_rows(table: Table, search_rows: Ints, rule: Rule) -> Ints:
    return np.flatnonzero(table.mask(rule).take(search_rows)).astype(np.int32)


def _labels(split: DataSplit, rows: Ints, among: Bools | None) -> Ints:
    """Return each row's class.

    Numeric bins are merged, since each class adds to a rule's regret.
    """
    bins = (split.target_bins if among is None else split.bins_within(among)).codes[rows]
    counts = np.bincount(bins)
    classes = np.arange(len(counts))
    if split.table.target.kind == "numeric" and np.count_nonzero(counts) > NUMERIC_CLASSES:
        own = counts if among is None else np.bincount(bins, among[rows], len(counts))
        middles = (np.cumsum(own) - own / 2) / max(own.sum(), 1)
        classes = (middles * NUMERIC_CLASSES).astype(int).clip(max=NUMERIC_CLASSES - 1)
    labels: Ints = np.searchsorted(np.unique(classes[counts > 0]), classes)[bins]
    return labels
