"""The bits that name a rule's features, cuts and levels."""

import numpy as np

from syflow_widgets.arrays import Bools, Floats, Ints
from syflow_widgets.rules import Condition, Interval, Levels, Missing, Rule
from syflow_widgets.table import CategoricalFeature, Table
from syflow_widgets.table.discretizer import Discretizer


class RuleCodeLength:
    """A rule of k of the table's F features takes k + log₂ C(F, k) bits, plus its conditions'.

    A condition *picks* some of its feature's options: one or two of its cuts, or a set of
    levels. It takes log₂ forms + log₂ C(options, picks) bits, and one more where values are
    missing. The forms are "above", "below" and "between", or the sizes that a set can have.

    Where rows come in groups, a condition pays as many times over as its design effect says, and so
    does the choice of its feature.
    """

    def __init__(self, table: Table, discretizer: Discretizer, design_effects: Floats) -> None:
        self._table, self._discretizer, self._design_effects = table, discretizer, design_effects
        bins = discretizer.widths - discretizer.has_missing
        levels = [counts.sum() for counts in discretizer.level_counts]
        bins = np.where(discretizer.is_ordered, bins, levels)
        self._options = bins - discretizer.is_ordered
        forms = np.where(discretizer.is_ordered, np.minimum(bins, 3), np.maximum(bins - 1, 1))
        self._form_bits = np.log2(forms) + discretizer.has_missing
        most = max(int(self._options.max()), len(table.features))
        self._log_factorials = np.cumsum(np.log2(np.arange(most + 1).clip(1)))

    def of_rule(self, rule: Rule) -> float:
        return float(self.of_features(len(rule.conditions))) + sum(self.of_each(rule))

    def of_each(self, rule: Rule) -> list[float]:
        positions = [self._table.position(name) for name in rule.features]
        picks = map(self._picks_of_condition, positions, rule.conditions)
        return [float(bits) for bits in map(self.of_conditions, positions, picks)]

    def of_features(self, length: Ints | int) -> Floats:
        return length + self._log_choose(len(self._table.features), length)

    def of_conditions(self, features: Ints | int, picks: Ints | int) -> Floats:
        bits: Floats = self._form_bits[features] + self._log_choose(self._options[features], picks)
        extra = (self._design_effects[features] - 1) * (bits + self.of_features(1))
        return np.asarray(bits + extra)

    def picks_of_bins(self, position: int, allowed: Bools) -> int:
        values = allowed[: len(allowed) - self._discretizer.has_missing[position]]
        if not self._discretizer.is_ordered[position]:
            return self._discretizer.named_levels(position, allowed)
        return (not values[0]) + (not values[-1]) if values.any() else 0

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
    """An interval prints as levels where it holds one whole number, or an ordered category's."""
    return kind == "ordinal" or (not condition.negated and len(condition.levels) == 1)
