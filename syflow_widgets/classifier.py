"""The probabilistic rule set as a scikit-learn classifier."""

from collections.abc import Hashable, Iterable
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import (
    Tags,
    assert_all_finite,
    check_array,
    check_consistent_length,
    column_or_1d,
)
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from syflow_widgets.arrays import Bools, Floats, Ints, Numbers
from syflow_widgets.rules import Rule, as_frame, find_column
from syflow_widgets.search.options import Options, check_whole
from syflow_widgets.search.request import Request, Side
from syflow_widgets.search.ruleset import RuleSetModel, describe, learn
from syflow_widgets.search.split import DataSplit
from syflow_widgets.table import Table, read_table
from syflow_widgets.table.limits import MIN_ROWS


class RuleSetClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """An unordered set of probabilistic rules, chosen by minimum description length.

    Each rule's class probabilities are those of all the rows that it covers, so it can be read
    alone. A rule inside another is an exception to it, and rules that merely overlap predict
    together, from the union of their rows. `print` a fitted classifier to read its rules.

    Args:
        max_rules: The most rules, yours included. By default as many as shorten the code.
        rules: Your own rules, as text or `Rule`. All are kept, whatever `max_rules` is.
        max_conditions: The longest rule to learn.
        max_levels: The most levels that one learned condition names, in or out. By default 6.
        min_size: The fewest rows that a learned rule may cover, as a count or as a share.
        features: The columns that rules may use. By default all suitable ones.
        ignore: Columns that rules may not use.
        categorical: Numeric columns that are really codes.

    Attributes:
        rules_: Your rules, then the learned ones. An array's columns are named 0, 1, …
        classes_: The labels, in the order of the columns of `predict_proba`.
        notes_: Sentences on the columns that were set aside or reinterpreted.
    """

    def __init__(
        self,
        max_rules: int | None = None,
        rules: Iterable[Rule | str] | Rule | str = (),
        *,
        max_conditions: int | None = None,
        max_levels: int | None = None,
        min_size: float = 1,
        features: Iterable[Hashable] | None = None,
        ignore: Iterable[Hashable] | None = None,
        categorical: Iterable[Hashable] | None = None,
    ) -> None:
        self.max_rules = max_rules
        self.rules = rules
        self.max_conditions = max_conditions
        self.max_levels = max_levels
        self.min_size = min_size
        self.features = features
        self.ignore = ignore
        self.categorical = categorical

    def fit(self, X: Any, y: Any) -> Self:  # noqa: N803
        """Learn the rules.

        `X` is an array, or a frame that may hold missing values, text and dates.
        """
        options = self._options()
        frame, written = self._read(X, reset=True), _parsed(self.rules)
        self.classes_, labels = _encoded(y)
        check_consistent_length(frame, labels)
        self._columns, self._has_names = frame.columns, hasattr(X, "columns")
        self.rules_: tuple[Rule, ...] = written
        self.notes_: tuple[str, ...] = ()
        # With too few rows or degenerate classes no rule could save bits, so only the user's rules
        # are fitted.
        if len(labels) >= MIN_ROWS and 1 < len(self.classes_) < len(labels):
            table = read_table(
                frame,
                pd.Categorical(labels),
                features=self.features,
                ignore=self.ignore,
                categorical=self.categorical,
            )
            self.rules_ = tuple(map(table.typed, self._learn(table, written, options)))
            self.notes_ = table.notes
        self._model = RuleSetModel.of(self._covering(frame), labels)
        return self

    def predict_proba(self, X: Any) -> Floats:  # noqa: N803
        """Return [rows, classes]: the class shares in the training rows of each row's rules."""
        covering = self._covering(self._read_like_training(X))
        return self._model.probabilities(covering)

    def predict(self, X: Any) -> Numbers:  # noqa: N803
        """Return the most probable class of each row."""
        best = self.predict_proba(X).argmax(axis=1)
        predicted: Numbers = self.classes_[best]
        return predicted

    def explain(self, X: Any) -> "pd.Series[Any]":  # noqa: N803
        """Return a tuple for each row of the rules that predict it, empty where no rule holds.

        A rule is omitted where one of its exceptions holds.
        """
        frame = self._read_like_training(X)
        innermost = self._model.innermost(self._covering(frame))
        rules = [tuple(self.rules_[j] for j in np.flatnonzero(row)) for row in innermost]
        return pd.Series(rules, index=frame.index, name="rules")

    def __str__(self) -> str:
        if not hasattr(self, "_model"):
            return repr(self)
        return describe(self._model, self.rules_, self.classes_.tolist())

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _options(self) -> Options:
        if self.max_rules is not None:
            check_whole("max_rules", self.max_rules, least=0)
        return Options(
            method="mdl",
            min_size=self.min_size,
            max_conditions=self.max_conditions,
            max_levels=self.max_levels,
        )

    def _learn(self, table: Table, written: tuple[Rule, ...], options: Options) -> tuple[Rule, ...]:
        given = tuple(map(table.resolve, written))
        free: dict[int, Side] = dict.fromkeys(table.searched(), "both")
        request = Request(DataSplit(table, seed=0), options, free, others=given)
        most = None if self.max_rules is None else self.max_rules - len(given)
        return given + [(), *learn(request, most)][-1]

    def _read(self, data: Any, reset: bool) -> pd.DataFrame:
        """Validate the data as a frame. scikit-learn's own check would lose the column types."""
        if not hasattr(data, "columns"):
            # The object dtype keeps the numbers in a list of mixed rows from becoming text.
            dtype = object if isinstance(data, list | tuple) else None
            data = check_array(data, dtype=dtype, ensure_all_finite=False, estimator=self)
        frame = as_frame(data)
        validate_data(self, frame, reset=reset, skip_check_array=True)
        return frame if hasattr(data, "columns") else frame.infer_objects()

    def _read_like_training(self, data: Any) -> pd.DataFrame:
        """Select the training columns: by name if both tables have names, else by position."""
        check_is_fitted(self, "_model")
        if self._has_names and hasattr(data, "columns"):
            frame = as_frame(data)
            data = pd.concat([find_column(frame, name) for name in self._columns], axis=1)
        return self._read(data, reset=False).set_axis(self._columns, axis="columns")

    def _covering(self, frame: pd.DataFrame) -> Bools:
        masks = [rule.mask(frame).to_numpy() for rule in self.rules_]
        return np.array(masks, dtype=bool).reshape(len(masks), len(frame)).T


def _parsed(rules: Iterable[Rule | str] | Rule | str | None) -> tuple[Rule, ...]:
    listed = [rules] if isinstance(rules, Rule | str) else () if rules is None else rules
    parsed = tuple(rule if isinstance(rule, Rule) else Rule.parse(rule) for rule in listed)
    if not all(rule.conditions for rule in parsed):
        raise ValueError("A rule needs at least one condition.")
    return parsed


def _encoded(target: Any) -> tuple[Numbers, Ints]:
    """Return the sorted classes, and each row's position among them."""
    if target is None:
        raise ValueError("RuleSetClassifier requires y to be passed, but the target y is None.")
    values = column_or_1d(np.asarray(target), warn=True)
    if missing := np.count_nonzero(pd.isna(values)):
        raise ValueError(f"y is missing (NaN) in {missing:,} rows. Leave those rows out.")
    assert_all_finite(values, input_name="y")
    if not isinstance(getattr(target, "dtype", None), pd.CategoricalDtype):
        check_classification_targets(values)
    return np.unique(values, return_inverse=True)
