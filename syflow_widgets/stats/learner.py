"""Cross-fitted regressions, which predict the part of a target that a question adjusts away.

An additive ridge regression serves short tables, and boosted trees fit its residuals wherever that
predicts better. No row's prediction comes from a model that saw the row, or its group.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from syflow_widgets.arrays import Bools, Floats, Ints
from syflow_widgets.stats.regression import Design, Dummies, Spline, Term, design_of, gram, solver
from syflow_widgets.stats.weighted import mean, winsorized

FOLDS = 6  # The trees are slower, so they use two folds: the even ones and the odd ones.
RIDGE_ROWS, TREE_ROWS, BATCH_ROWS = 30_000, 6_000, 100_000
ROWS_PER_TERM = 80  # More would slow a ridge regression, and hardly improve it.
FEWEST_TREE_ROWS = 150
FEW_LEVELS, MOST_LEVELS = 8, 1_000
# The candidate ridge penalties, in rows, for each kind of coefficient. PLAIN is for straight lines
# and few levels, and FLEXIBLE for bends and many levels. The last candidate fits only intercepts.
PLAIN, FLEXIBLE, INTERCEPT = range(3)
PENALTIES = [(*x, 1e-3) for x in [(0.1, 0.3), (0.3, 5), (1, 100), (30, 1e4), (1e9, 1e9)]]
# So many coefficients are solved for directly. Those of the columns with the most levels are left
# to conjugate gradients, since a factorisation takes memory in their square.
MOST_FACTORISED, TOLERANCE = 700, 1e-6
TREE_BINS = 128
LEAST_TREE_GAIN = 0.002  # The share of the squared error that trees must remove, to be kept.


class Inputs(NamedTuple):
    """Predictors [rows, columns], with each row's fold, or −1 if no model saw the row."""

    values: Floats
    folds: Ints


class Basis:
    """A spline for each column of numbers, and dummies for each column of levels."""

    def __init__(self, values: Floats, are_levels: Sequence[bool]) -> None:
        knots = int(np.clip(len(values) ** (1 / 4), 3, 10))
        self.columns = [
            Dummies.of(column, fewest=2, most=MOST_LEVELS) if is_level else Spline.of(column, knots)
            for column, is_level in zip(values.T, are_levels, strict=True)
        ]
        self.widths = [len(column[0]) + 1 for column in self.columns]
        self._cuts = {
            j: Spline.of(values[:TREE_ROWS, j], TREE_BINS - 2).knots
            for j, is_level in enumerate(are_levels)
            if not is_level
        }

    def terms(self, values: Floats) -> list[Term]:
        return [column(own) for column, own in zip(self.columns, values.T, strict=True)]

    def design(self, values: Floats) -> Design:
        return design_of(self.terms(values))

    def parameters(self, arms: int) -> tuple[Design, Ints, Ints]:
        """Return the map from parameters to coefficients, and two facts about each parameter.

        They are its kind of penalty, and how many parameters its column has (0 for an intercept).
        A spline has an extra parameter for its straight line, so that mainly its bends are shrunk.
        """
        from scipy.sparse import block_diag, eye_array  # Slow to import.

        blocks: list[Design] = []
        kinds = []
        for column, width in zip(self.columns, self.widths, strict=True):
            if isinstance(column, Spline):
                line = column.knots / (abs(column.knots).max() or 1)
                line = np.append((line - line.mean()) / (line.std() or 1), 0)
                blocks.append(np.column_stack([np.eye(width), line]))
                kinds += [FLEXIBLE] * width + [PLAIN]
            else:
                blocks.append(eye_array(width))
                kinds += [FLEXIBLE if width > FEW_LEVELS else PLAIN] * width
        expand = block_diag([*blocks, np.eye(arms)], format="csr")
        expand.eliminate_zeros()
        widths = [each.shape[1] for each in blocks]
        kinds += [INTERCEPT] * arms
        return expand, np.array(kinds), np.repeat([*widths, 0], [*widths, arms])

    def for_trees(self, values: Floats) -> Floats:
        """Return each column as integer codes, since the trees bin weighted numbers slowly."""
        codes = np.empty(values.shape, order="F")
        for j, (column, own) in enumerate(zip(self.columns, values.T, strict=True)):
            if j in self._cuts:
                codes[:, j] = np.where(np.isnan(own), np.nan, self._cuts[j].searchsorted(own))
            else:
                codes[:, j] = column(own).places[:, 0]
        return codes


@dataclass(frozen=True, eq=False)
class Model:
    """A cross-fitted ridge regression, with optional boosted trees. It can be pickled.

    Attributes:
        coefficients: The fits [coefficients, folds + 1] without each fold, and then with all. The
            last rows are the arms' intercepts.
        trees: Two boosted models, fitted without the even folds and without the odd ones.
    """

    basis: Basis
    coefficients: Floats
    arms: int
    unit: float
    trees: tuple[Any, ...] = ()
    tree_weight: float = 0.0
    tree_columns: Bools | None = None

    def predict(self, inputs: Inputs, design: Design | None = None) -> Floats:
        """Predict each row's value in each arm: [rows, arms].

        Pass the inputs' `design` if known.
        """
        if design is None and len(inputs.folds) > BATCH_ROWS:
            count = len(inputs.folds) // BATCH_ROWS + 1
            batches = zip(*(np.array_split(each, count) for each in inputs), strict=True)
            return np.vstack([self.predict(Inputs(*batch)) for batch in batches])
        design = self.basis.design(inputs.values) if design is None else design
        slopes, intercepts = np.split(self.coefficients, [-self.arms])
        shared = (design @ slopes)[np.arange(len(inputs.folds)), inputs.folds]
        additive = shared[:, None] + intercepts.T[inputs.folds]
        return np.asarray(self.unit * (additive + self.by_trees(inputs)))

    def by_trees(self, inputs: Inputs) -> Floats:
        """Return the trees' part of the prediction [rows, arms], in multiples of `unit`."""
        total = np.zeros((len(inputs.folds), self.arms))
        values = self.basis.for_trees(inputs.values)[:, self.tree_columns] if self.trees else total
        for half, trees in enumerate(self.trees):
            rows = np.flatnonzero(inputs.folds % 2 == half)  # Unseen rows (−1) count as odd.
            for arm in range(self.arms if len(rows) else 0):
                predicted = trees.predict(np.insert(values[rows], 0, arm, axis=1))
                total[rows, arm] = self.tree_weight * predicted
        return total


def _ridge_solver(system: Design, penalties: Floats, narrow: Ints) -> Callable[[Floats], Floats]:
    """Return a solver of penalised normal equations, of which only the `narrow` are factorised.

    That block and the diagonal of the others precondition conjugate gradients.
    """
    from scipy.sparse.linalg import LinearOperator, cg  # Slow to import.

    if isinstance(system, np.ndarray):
        return solver(system, penalties)
    directly = solver(system[narrow][:, narrow].toarray(), penalties[narrow])
    if len(narrow) == len(penalties):
        return directly
    diagonal = system.diagonal() + penalties

    def roughly(sums: Floats) -> Floats:
        solved: Floats = sums / diagonal
        solved[narrow] = directly(sums[narrow])
        return solved

    whole, rough = (
        LinearOperator(system.shape, each, dtype=float)
        for each in (lambda x: system @ x + penalties * x, roughly)
    )
    return lambda sums: np.asarray(cg(whole, sums, rtol=TOLERANCE, M=rough)[0])


class _Ridge:
    """The factorised normal equations for one set of weights and arms, reusable for any outcome."""

    def __init__(self, basis: Basis, inputs: Inputs, weights: Floats, arms: Ints) -> None:
        self.weights, self.arms, self._folds = weights, arms, inputs.folds
        intercepts = Term(arms[:, None], np.ones((len(arms), 1)), int(arms.max()) + 1)
        self._design = design_of([*basis.terms(inputs.values), intercepts])
        self._expand, kinds, widths = basis.parameters(intercepts.width)
        parts = [np.flatnonzero(inputs.folds == k) for k in range(FOLDS)]
        grams = [gram(self._design[part], weights[part]) for part in parts]
        grams = [self._expand.T @ each @ self._expand for each in grams]
        systems = [sum(grams) - each for each in grams] + [sum(grams)]
        narrow = np.sort(np.argsort(widths, kind="stable")[:MOST_FACTORISED])
        self._solvers = [
            [_ridge_solver(x, np.take(each, kinds), narrow) for x in systems] for each in PENALTIES
        ]

    def fit(self, values: Floats) -> tuple[Floats, Floats]:
        """Return the coefficients and out-of-fold residuals at the penalty that predicts best."""
        centre, is_own = mean(values, self.weights), self._folds[:, None] == np.arange(FOLDS + 1)
        weighted = ~is_own * (self.weights * (values - centre))[:, None]
        sums, fits = self._expand.T @ (self._design.T @ weighted), []
        for solvers in self._solvers:
            solved = [solve(own) for solve, own in zip(solvers, sums.T, strict=True)]
            coefficients = self._expand @ np.column_stack(solved)
            coefficients[-self.arms.max() - 1 :] += centre
            fits.append((coefficients, values - (self._design @ coefficients)[is_own]))
        return min(fits, key=lambda fit: float(self.weights @ fit[1] ** 2))


class Learner:
    """Fits any number of models to the same rows, which are in random order."""

    def __init__(self, inputs: Inputs, are_levels: Sequence[bool], rows: Ints) -> None:
        self._rows = rows[:RIDGE_ROWS]
        self._values, self._folds = inputs.values[self._rows], inputs.folds[self._rows]
        self.basis = Basis(self._values, are_levels)
        self._rows = rows[
            : min(max(ROWS_PER_TERM * sum(self.basis.widths), 2 * TREE_ROWS), RIDGE_ROWS)
        ]
        self._values, self._folds = self._values[: len(self._rows)], self._folds[: len(self._rows)]
        self._ridge: _Ridge | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_ridge": None}

    def fit(
        self, values: Floats, weights: Floats, arms: Ints | None = None, has_trees: bool = True
    ) -> Model:
        """Fit a model. Each array has an entry for each row of the table. Arms count from 0."""
        own_arms = np.zeros(len(self._rows), dtype=np.intp) if arms is None else arms[self._rows]
        weights = weights[self._rows] / weights[self._rows].mean()
        # With unequal weights, nothing is winsorized: an extreme value of little weight, such as
        # the rate of a brief exposure, is no outlier.
        values = values[self._rows] if np.ptp(weights) else winsorized(values[self._rows])
        unit = float(abs(values).max()) or 1
        ridge = self._ridge
        if not (ridge and (ridge.weights == weights).all() and (ridge.arms == own_arms).all()):
            inputs = Inputs(self._values, self._folds)
            ridge = self._ridge = _Ridge(self.basis, inputs, weights, own_arms)
        coefficients, residuals = ridge.fit(values / unit)
        model = Model(self.basis, coefficients, int(own_arms.max()) + 1, unit)
        if has_trees and np.bincount(self._folds % 2, minlength=2).min() >= FEWEST_TREE_ROWS:
            return self._with_trees(model, residuals, weights, own_arms)
        return model

    def _with_trees(self, model: Model, residuals: Floats, weights: Floats, arms: Ints) -> Model:
        from sklearn.ensemble import HistGradientBoostingRegressor  # Slow to import.

        values, halves = self.basis.for_trees(self._values), self._folds % 2
        parts = [np.flatnonzero(halves == half)[:TREE_ROWS] for half in (0, 1)]
        # A column needs two values in each half, or it cannot be binned.
        varies = [np.fmax.reduce(values[x]) > np.fmin.reduce(values[x]) for x in parts]
        used = np.asarray(varies[0] & varies[1])
        levels = np.array([len(getattr(each, "kept", ())) for each in self.basis.columns])[used]
        values = np.insert(values[:, used], 0, arms, axis=1)
        scaled = residuals / (residuals.std() or 1)
        fitted, gain, squares = [], 0.0, 0.0
        for own, other in (parts, parts[::-1]):
            trees = HistGradientBoostingRegressor(
                learning_rate=0.45,
                max_iter=int(np.clip(len(other) // 150, 6, 14)),
                max_leaf_nodes=8,
                min_samples_leaf=max(20, len(other) // 150),
                max_bins=TREE_BINS,
                categorical_features=[model.arms > 2, *((levels > 2) & (levels < TREE_BINS))],
                early_stopping=False,
                random_state=0,
            ).fit(values[other], scaled[other], weights[other] if np.ptp(weights) else None)
            predicted = trees.predict(values[own])
            gain += weights[own] @ (predicted * scaled[own])
            squares += weights[own] @ predicted**2
            fitted.append(trees)
            error = len(fitted) * weights[own] @ scaled[own] ** 2
            if gain <= 0 or gain**2 < max(LEAST_TREE_GAIN, 4 / len(own)) * squares * error:
                return model
        weight = min(gain / squares, 1.2) * float(residuals.std())
        return replace(model, trees=tuple(fitted), tree_weight=weight, tree_columns=used)
