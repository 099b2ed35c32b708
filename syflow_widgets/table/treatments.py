"""Finds the features that cannot be held equal when the effect of a treatment is estimated.

The treatment is the column of `compare=`, of `slope=` or of `change=`.
"""

from collections.abc import Hashable, Iterator, Sequence

import numpy as np
import pandas as pd

from syflow_widgets.arrays import Bools, Floats, Ints
from syflow_widgets.table.categorical import CategoricalFeature, sample_levels
from syflow_widgets.table.diagnostics import explained_shares, impurity_explained, sample_rows
from syflow_widgets.table.factors import find_factors
from syflow_widgets.table.features import Feature
from syflow_widgets.table.groups import Grouping, key_columns
from syflow_widgets.table.notes import Remark
from syflow_widgets.table.ordered import OrderedFeature
from syflow_widgets.table.period_columns import find_period_bound
from syflow_widgets.table.periods import Periods
from syflow_widgets.table.target import Input, Target

# The share of a treatment's variation that a feature explains if it determines it. Time needs less,
# since it seldom keeps exactly to the arms, as when a week lies in two months.
_DETERMINED, _DETERMINED_BY_TIME = 0.985, 0.85
_ROUNDING = 1e-4  # The share of a variance that rounding may leave unexplained.
_NO_VARIATION = 2e-3  # A slope cannot rest on this share of its column's variance.
_MISTYPED = 0.01  # The share of the rows that may break a formula.
_MOST_LEVELS, _MOST_COLUMNS = 30, 300
_FEWEST_UNITS, _UNITS_PER_ARM, _ROWS_PER_UNIT = 8, 3, 2
_ROWS_PER_LEAF, _MOST_LEAVES, _MOST_TERMS = 10, 12, 4
_BALANCE_ROWS, _FALSE_DISCOVERIES = 20_000, 0.02
_PROGNOSIS_ROWS, _MOST_PREDICTORS = 5_000, 50
# In standard errors. Once a score is imbalanced, suspects are taken out until it is balanced.
_IMBALANCED_SCORE, _SUSPECT, _BALANCED = 2.6, 2.0, 1.0

_MAKES_TARGET = Remark(
    "Set aside {}: the target is computed from such columns, so no effect could show beside them. "
    "If one is known before the treatment, name it in given=."
)
_PART_OF_MEASURE = Remark(
    "Set aside {}: the target is made up of such columns, as revenue is of units, so a rule on one "
    "would only restate the change. To use one anyway, name it in features=."
)
_TELLS_PERIOD = Remark(
    "Set aside {}: such columns give away the period, so a rule would only tell the two apart."
)
_GIVES_AWAY = (
    "Set aside {}: it gives away the value of %s=, so rows that are alike in it cannot be "
    "compared. No figure is adjusted for it."
)
_GIVE_AWAY_TOGETHER = (
    "Set aside {}: together they determine the value of %s=, so they cannot be held equal. No "
    "figure is adjusted for them."
)
_IMBALANCED = (
    "Set aside {}: after a random assignment, a column that goes with %s= beyond chance "
    "was measured later, or rows were lost. If whole groups were assigned, name them in groups=."
)


def unusable_features(
    features: Sequence[Feature], target: Target, groups: Ints | None
) -> dict[Hashable, Remark]:
    """Return a remark for each feature that would hide or distort a treatment's effect."""
    remarks: dict[Hashable, Remark] = {}
    for option, own in target.inputs.items():
        if not own.is_treatment:
            continue
        for column in (each for each in target.columns if not each.classes):
            rows = sample_rows(column.known)
            names = _formula_terms(features, column.values[rows], rows, _ROUNDING)
            remarks |= dict.fromkeys(names, _MAKES_TARGET)
        if is_change := isinstance(own, Periods):
            remarks |= dict.fromkeys([*remarks, *_factors(features, target)], _PART_OF_MEASURE)
            remarks |= dict.fromkeys(find_period_bound(features, target), _TELLS_PERIOD)
        units = assigned_units(own, target.known, groups)
        if own.is_randomized:
            names = _imbalanced(features, own, target.known, units)
            for column in target.columns:
                others = [each for each in features if each.name not in names]
                names += _imbalanced_together(others, own, column, units)
            remarks |= dict.fromkeys(names, Remark(_IMBALANCED % option))
            continue
        is_first = (
            True if units is None else ~pd.Series(np.where(target.known, units, -1)).duplicated()
        )
        rows = sample_rows(target.known & np.asarray(is_first))
        alone = _giveaways(features, own, rows)
        others = [each for each in features if each.name not in alone]
        remarks |= dict.fromkeys(
            alone, _TELLS_PERIOD if is_change else Remark(_GIVES_AWAY % option)
        )
        if together := (_arm_terms if own.levels else _number_terms)(others, own, rows):
            sentence = _GIVE_AWAY_TOGETHER if len(together) > 1 else _GIVES_AWAY
            remarks |= dict.fromkeys(
                together, _TELLS_PERIOD if is_change else Remark(sentence % option)
            )
    return remarks


def _factors(features: Sequence[Feature], target: Target) -> list[Hashable]:
    """Return the features that multiply up to the target, or to its rate, wholly or nearly."""
    if target.kind != "numeric" or not target.values[target.known].any():
        return []
    rows = sample_rows(target.known & (target.values != 0), _BALANCE_ROWS)
    sizes = target.exposure.column[rows] if target.exposure else 1
    logs = np.log(abs(target.values[rows])) - np.log(sizes)
    numbers, some = [x for x in features if isinstance(x, OrderedFeature)], slice(_PROGNOSIS_ROWS)
    exact = _linear_terms(numbers, logs[some], rows[some], _ROUNDING, _MISTYPED, True)
    return [*exact, *find_factors(features, logs, rows)]


def randomized_unit(frame: pd.DataFrame, target: Target, names: Sequence[str]) -> Grouping | None:
    """Return the column whose groups were drawn at random as wholes, such as villages, if any.

    Its values repeat, and each has one value of the treatment. Of several, the coarsest counts.
    """
    treatment = next((each for each in target.inputs.values() if each.is_randomized), None)
    if treatment is None:
        return None
    known = target.known
    values = pd.Series(treatment.column[known])
    counts = {}
    for name, column in key_columns(frame, names[:_MOST_COLUMNS]).items():
        if column.dtype == object and sample_levels(column) is None:
            continue
        codes = pd.factorize(column)[0]
        each = values.groupby(codes[known]).first()
        # A dose that is 0 in the control is no such column, since it has one value for that arm.
        fewest = _UNITS_PER_ARM if treatment.levels else 2
        is_unit = codes[known].min() >= 0 and each.value_counts().min() >= fewest
        is_unit = is_unit and _FEWEST_UNITS <= len(each) <= len(values) / _ROWS_PER_UNIT
        if is_unit and assigned_units(treatment, known, codes) is not None:
            counts[name] = len(each)
    return Grouping([min(counts, key=counts.__getitem__)], are_blocks=False) if counts else None


def assigned_units(treatment: Input, known: Bools, groups: Ints | None) -> Ints | None:
    """Return the groups if each has one value of the treatment, and so was assigned as a whole."""
    if groups is None:
        return None
    values = pd.Series(treatment.column[known]).groupby(groups[known]).nunique()
    return groups if values.max() == 1 else None


def imbalance(columns: Floats, treatment: Input, rows: Bools | Ints, units: Ints | None) -> Floats:
    """Return z scores [columns, arms] of how these rows' `columns` go with the treatment.

    The variance is the larger of the permutation variance and the cluster-robust one.
    """
    x, t = columns - columns.mean(axis=0), _doses(treatment, rows)
    permuted = np.outer((x * x).sum(axis=0), (t * t).mean(axis=0))
    if units is not None:
        x = pd.DataFrame(x).groupby(units[rows]).sum().to_numpy()
        t = pd.DataFrame(t).groupby(units[rows]).first().to_numpy()
    return np.asarray(x.T @ t / np.sqrt(np.maximum(permuted, (x * x).T @ (t * t)).clip(1e-12)))


def _imbalanced(
    features: Sequence[Feature], treatment: Input, known: Bools, units: Ints | None
) -> list[Hashable]:
    """Return the features that go with the treatment, at Benjamini and Hochberg's threshold."""
    from scipy.special import ndtr  # Slow to import.

    rows, p_values = sample_rows(known, _BALANCE_ROWS), []
    for feature in features:
        z = imbalance(_balance_columns(feature, rows), treatment, rows, units)
        tests = len(z) * max(len(treatment.levels) * (len(treatment.levels) > 2), 1)
        p_values.append(2 * ndtr(-abs(z).max()) * tests)
    order = np.argsort(p_values)
    passes = np.sort(p_values) * len(order) <= _FALSE_DISCOVERIES * np.arange(1, len(order) + 1)
    return [features[j].name for j in sorted(order[: np.flatnonzero(passes).max(initial=-1) + 1])]


def _imbalanced_together(
    features: Sequence[Feature], treatment: Input, target: Target, units: Ints | None
) -> list[Hashable]:
    """Return the features through which the predicted target goes with the treatment.

    Several later measurements may each pass for balanced, and yet hold much of the effect between
    them. This is the test of balance in a prognostic score (Hansen, 2008).
    """
    rows = sample_rows(target.known, _PROGNOSIS_ROWS)
    outcomes = pd.Series(target.values[rows]).rank().to_numpy()
    shares = explained_shares(features, outcomes, rows, False)
    features = [features[j] for j in np.argsort(shares, kind="stable")[::-1][:_MOST_PREDICTORS]]
    columns = [
        (j, _standardised(column))
        for j, each in enumerate(features)
        for column in _balance_columns(each, rows).T
        if np.ptp(column)
    ]
    if not columns:
        return []
    owners, design = np.array([j for j, _ in columns]), np.column_stack([x for _, x in columns])
    design = np.column_stack([design, _doses(treatment, rows)])
    owners = np.append(owners, [-1] * (design.shape[1] - len(owners)))
    products, sums = design.T @ design, design.T @ (outcomes - outcomes.mean())
    found: list[int] = []
    while len(found) < len(features):
        own = ~np.isin(owners, found)
        slopes = np.linalg.solve(products[np.ix_(own, own)] + np.eye(own.sum()), sums[own])
        parts = (design[:, own] * slopes) @ (owners[own, None] == np.arange(len(features)))
        z = imbalance(parts.sum(axis=1, keepdims=True), treatment, rows, units)[0]
        arm = int(abs(z).argmax())
        is_suspect = np.sign(z[arm]) * imbalance(parts, treatment, rows, units)[:, arm] > _SUSPECT
        if abs(z[arm]) < (_BALANCED if found else _IMBALANCED_SCORE) or not is_suspect.any():
            break
        gaps = abs(parts.T @ _doses(treatment, rows)[:, arm])
        found.append(int((gaps * is_suspect).argmax()))
    return [features[j].name for j in found]


def _doses(treatment: Input, rows: Bools | Ints) -> Floats:
    """Return the centred flags of each arm, or a number's centred ranks: [rows, arms]."""
    values = treatment.column[rows]
    if treatment.levels:
        doses = 1.0 * (values[:, None] == np.arange(len(treatment.levels)))
    else:
        doses = pd.Series(values).rank(pct=True).to_numpy()[:, None]
    return np.asarray(doses - doses.mean(axis=0))


def _balance_columns(feature: Feature, rows: Ints) -> Floats:
    """Return the flags of the commonest levels, or ranks, squared ranks and missing values."""
    if isinstance(feature, CategoricalFeature):
        return _dummies(feature, rows)
    ranked = pd.Series(feature.values[rows]).mask(feature.missing[rows]).rank()
    ranks = (ranked - ranked.mean()).fillna(0).to_numpy(float)
    columns: list[Floats] = [ranks, ranks**2, feature.missing[rows].astype(float)]
    return np.column_stack([x for x in columns if np.ptp(x)] or [ranks])


def _dummies(feature: CategoricalFeature, rows: Ints) -> Floats:
    codes = feature.codes[rows]
    commonest = pd.Series(codes).value_counts().index[:_MOST_LEVELS].to_numpy()
    return np.asarray(1.0 * (codes[:, None] == commonest[: 1 if len(commonest) == 2 else None]))


def _giveaways(features: Sequence[Feature], treatment: Input, rows: Ints) -> list[Hashable]:
    """Return the features that each determine an arm, or restate a treatment."""
    values, levels = treatment.column[rows], treatment.levels
    outcomes = [values == arm for arm in range(len(levels))] if levels else [values]
    shares = np.max([explained_shares(features, x, rows, bool(levels)) for x in outcomes], axis=0)
    found = []
    for feature, share in zip(features, shares, strict=True):
        kind = getattr(feature, "kind", None) if levels else None
        if kind == "datetime" and isinstance(feature, OrderedFeature):
            # The arm may follow the day, as weekends do, which no bins would show.
            days, codes = pd.factorize(feature.values[rows])[0], values.astype(int)
            share = max(share, impurity_explained(days, codes, np.bincount(codes)))
        if share >= (_DETERMINED_BY_TIME if kind in ("datetime", "integer") else _DETERMINED):
            found.append(feature.name)
    return found


def _number_terms(features: Sequence[Feature], treatment: Input, rows: Ints) -> list[Hashable]:
    """Return the features whose sum or product is the treatment, and any that restate those."""
    names = _formula_terms(features, treatment.column[rows], rows, _NO_VARIATION, _MISTYPED)
    terms = [each for each in features if each.name in names]
    others = (x for x in features if x.name not in names and isinstance(x, OrderedFeature))
    return names + [
        each.name
        for each in (others if terms else ())
        if _is_complete(each, rows)
        and _linear_terms(terms, each.values[rows], rows, 1 - _DETERMINED)
    ]


def _arm_terms(features: Sequence[Feature], treatment: Input, rows: Ints) -> list[Hashable]:
    """Return the features from which a small tree, or a short formula, tells an arm exactly."""
    names, design = _design(features, rows)
    found: dict[Hashable, None] = {}
    for arm in range(len(treatment.levels) if len(treatment.levels) > 2 else 1):
        flags = treatment.column[rows] == arm
        for predicted, used in _small_classifiers(design, flags) if len(set(names)) > 1 else ():
            fewer = min(flags.sum(), (~flags).sum())
            if (predicted != flags).sum() <= (1 - _DETERMINED) * fewer:
                found |= dict.fromkeys(names[j] for j in used)
                break
    return [*found]


def _small_classifiers(design: Floats, flags: Bools) -> Iterator[tuple[Bools, Ints]]:
    """Yield the fitted flags and the used columns of models that are too small to overfit."""
    from sklearn.linear_model import LogisticRegression  # Slow to import.
    from sklearn.tree import DecisionTreeClassifier

    size = min(flags.sum(), (~flags).sum()) // _ROWS_PER_LEAF
    if size < 2:
        return
    tree = DecisionTreeClassifier(max_leaf_nodes=min(size, _MOST_LEAVES), random_state=0)
    yield tree.fit(design, flags).predict(design), np.flatnonzero(tree.feature_importances_ > 0.01)
    slopes = np.linalg.lstsq(design, flags - flags.mean(), rcond=1e-6)[0]
    leading = np.argsort(-abs(slopes), kind="stable")
    for count in range(2, min(size, _MOST_TERMS, len(leading)) + 1):
        some = design[:, leading[:count]]
        formula = LogisticRegression(C=1e4, solver="liblinear", random_state=0).fit(some, flags)
        yield formula.predict(some), leading[:count]


def _is_complete(feature: OrderedFeature, rows: Ints) -> bool:
    return not feature.missing[rows].any() and bool(np.isfinite(feature.values[rows]).all())


def _design(
    features: Sequence[Feature], rows: Ints, in_logs: bool = False
) -> tuple[list[Hashable], Floats]:
    """Return the feature of each column, and standardised columns of numbers and of levels."""
    columns: list[tuple[Hashable, Floats]] = []
    for each in features[:_MOST_COLUMNS]:
        if isinstance(each, CategoricalFeature):
            if len(each.levels) <= _MOST_LEVELS:
                columns += [(each.name, own) for own in _dummies(each, rows).T]
        elif _is_complete(each, rows):
            values = each.values[rows]
            columns.append((each.name, np.log(values) if in_logs and values.min() > 0 else values))
    columns = [(name, _standardised(values)) for name, values in columns if np.ptp(values)]
    return [name for name, _ in columns], np.reshape([x for _, x in columns], (-1, len(rows))).T


def _standardised(values: Floats) -> Floats:
    values = values / abs(values).max()  # Squares of huge values would overflow.
    return np.asarray((values - values.mean()) / values.std())


def _formula_terms(
    features: Sequence[Feature], values: Floats, rows: Ints, unexplained: float, mistyped: float = 0
) -> list[Hashable]:
    """Return the features that give the `values` as `_linear_terms`, with or without logarithms."""
    forms = [values, np.log(values)] if values.min() > 0 else [values]
    found = (
        _linear_terms(features, outcomes, rows, unexplained, mistyped, in_logs)
        for outcomes in forms
        for in_logs in (False, True)
    )
    return next(filter(None, found), [])


def _linear_terms(
    features: Sequence[Feature],
    outcomes: Floats,
    rows: Ints,
    unexplained: float,
    mistyped: float = 0,
    in_logs: bool = False,
) -> list[Hashable]:
    """Return the features that add up to the `outcomes`, but for this share of their variance.

    The `mistyped` share of the rows may fit worse.
    """
    names, design = _design(features, rows, in_logs)
    if not np.ptp(outcomes) or not 0 < len(names) < len(rows) / 3:
        return []
    outcomes = _standardised(outcomes)
    slopes = np.linalg.lstsq(design, outcomes, rcond=1e-6)[0]
    residuals = outcomes - design @ slopes
    kept = np.argsort(abs(residuals), kind="stable")[: len(rows) - int(mistyped * len(rows))]
    is_exact = residuals[kept].var() < unexplained * outcomes[kept].var()
    return [
        *{x: None for x, slope in zip(names, slopes, strict=True) if is_exact and abs(slope) > 0.01}
    ]
