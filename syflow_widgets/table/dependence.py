"""Finds rows that belong together, where the analyst has not said which do.

Chance fools a test of independent rows only where the target and some feature are *both* alike
within a unit or a period. So each candidate is judged by its design effect (Kish, 1965), on what
the features leave of the target.

A comparison within blocks of time rests on changes over short spans, so it holds for a random walk.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from syflow_widgets.arrays import Floats, Ints, Numbers
from syflow_widgets.rules import as_ordered
from syflow_widgets.table.categorical import CategoricalFeature, sample_levels
from syflow_widgets.table.copies import equal_pair_share
from syflow_widgets.table.features import Feature
from syflow_widgets.table.groups import FEWEST_TIMES, Grouping, index_names, key_columns
from syflow_widgets.table.names import names_a_time, names_an_entity
from syflow_widgets.table.target import Target

SAMPLE_ROWS, STRETCH_ROWS = 4_000, 8
MOST_COLUMNS, MOST_PREDICTORS, MOST_TIME_COLUMNS = 120, 16, 3
FEWEST_ROWS, FEWEST_NAMED_UNITS, FEWEST_UNITS = 60, 8, 16
FEW_VALUES, MOST_TRAITS = 12, 8
# In standard errors. Time is tried at several scales, and real memory shows plainly.
UNIT_EVIDENCE, TIME_EVIDENCE, FEATURE_EVIDENCE = 2.5, 4.0, 4.0
LEAST_EXCESS = 0.15  # Of a design effect over 1.
FOLDS = 4
SORTED = 0.9  # The share of a column's steps that go one way.
CONSTANT = 0.95  # The share of a unit's pairs of rows that agree.


class _Candidate(NamedTuple):
    excess: float
    columns: list[str]
    are_blocks: bool


def find_grouping(
    frame: pd.DataFrame, features: Sequence[Feature], target: Target, rows: Ints, others: list[str]
) -> Grouping | None:
    """Judged on these `rows`. `others` names the columns that are not the target's."""
    if len(rows) < FEWEST_ROWS:
        return None
    columns = key_columns(frame, [*others[:MOST_COLUMNS], *index_names(frame)])
    sample = _Sample(features, target, rows)
    if sample.repeats_rows:
        return None
    seen = {name: column.iloc[sample.rows] for name, column in columns.items()}
    times = [name for name, column in seen.items() if _is_time(name, column)][:MOST_TIME_COLUMNS]
    found = [*_units(sample, seen, times)]
    for name in times:
        steps = pd.factorize(columns[name].iloc[rows], sort=True)[0]
        order = np.argsort(steps, kind="stable")
        own = sample if (np.diff(steps) >= 0).all() else _Sample(features, target, rows[order])
        # Single days are units too, so time wins a tie with them.
        found.append(_Candidate(1.1 * own.excess_in_order(steps[order]), [name], True))
    if not sample.is_sorted:  # Rows also lie in order within their units, which say more.
        excess = sample.excess_in_order(np.arange(len(rows)))
        found.append(_Candidate(excess / (3 if any(x.excess for x in found) else 1), [], True))
    best = max(found, default=None)
    return Grouping(best.columns, best.are_blocks) if best and best.excess else None


def _is_time(name: str, column: pd.Series) -> bool:
    if column.dtype.kind in "iuf":
        is_time = names_a_time(name)
    else:
        first = as_ordered(column.iloc[:50]) if column.dtype.kind in "MO" else None
        is_time = column.dtype.name.startswith("period") or (
            first is not None and first.dtype.kind == "M"
        )
    return is_time and sample_levels(column) is not None and column.nunique() >= FEWEST_TIMES


def _units(
    sample: "_Sample", columns: dict[str, pd.Series], times: list[str]
) -> Iterator[_Candidate]:
    """Each column that may identify a unit, and the columns that are constant within one."""
    usable = {x: y for x, y in columns.items() if y.dtype != object or sample_levels(y) is not None}
    codes: dict[str, Ints] = {name: pd.factorize(column)[0] for name, column in usable.items()}
    codes = {name: own for name, own in codes.items() if _pairs(own) >= FEWEST_ROWS / 2}
    known = []  # For each way to group the rows so far, the pairs that it makes.
    for name, own in codes.items():
        is_named = names_an_entity(name) or name not in sample.names
        is_code = names_an_entity(name) or usable[name].dtype.kind not in "iuf"
        is_code |= name not in sample.names and usable[name].dtype.kind in "iu"
        fewest = FEWEST_NAMED_UNITS if is_named else FEWEST_UNITS
        if is_code and name not in times and _effective_count(own) >= fewest:
            known.append(_pairs(own))
            yield _Candidate(sample.excess(_apart(own), name), [name], False)
    for names, own in _constant_sets(codes, usable):
        # An identifier that gives the same units is the better name for them.
        if all(abs(_pairs(own) / each - 1) > 0.05 for each in known):
            known.append(_pairs(own))
            yield _Candidate(0.9 * sample.excess(own, None), names, False)


def _constant_sets(
    codes: dict[str, Ints], columns: dict[str, pd.Series]
) -> Iterator[tuple[list[str], Ints]]:
    """Sets of columns that fix some other column, as a person's traits fix their other traits.

    Each grows from a column of many values, by those that agree with it more than by chance.
    """
    chances = {name: equal_pair_share(own) for name, own in codes.items()}
    names = sorted((name for name in codes if chances[name] < 0.9), key=chances.__getitem__)
    table, chance = np.array([codes[x] for x in names]), np.array([chances[x] for x in names])
    for start in range(min(3, len(names) - 1)):
        key, chosen = table[start] + 1, [names[start]]
        while _pairs(key) >= FEWEST_ROWS / 2 and len(chosen) <= MOST_TRAITS:
            first, second = _neighbours(key)
            agreement = (table[:, first] == table[:, second]).mean(axis=1)
            fixed = (x for x, y in zip(names, agreement, strict=True) if y >= CONSTANT)
            others = (x for x in fixed if x not in chosen)
            witness = next((x for x in others if not _rises_with(columns, chosen, x)), None)
            if witness and _effective_count(key) >= FEWEST_UNITS:
                # One alone would read as an identifier, and a rule on it as naming units.
                yield [*chosen, witness][: max(len(chosen), 2)], key
            z = (agreement - chance) * np.sqrt(len(first) / (chance * (1 - chance)))
            joining = np.where(agreement < 1, z, 0)
            if joining.max() < 2 * FEATURE_EVIDENCE:
                break
            chosen = [*chosen, names[joining.argmax()]]
            key = pd.factorize(key * (len(key) + 1) + table[joining.argmax()] + 1)[0]


def _neighbours(codes: Ints) -> tuple[Ints, Ints]:
    """Pairs of rows that have the same code, in no order of the table's."""
    order = np.random.default_rng(0).permutation(len(codes))
    order = order[np.argsort(codes[order], kind="stable")]
    places = np.flatnonzero(np.diff(codes[order]) == 0)
    return order[places], order[places + 1]


def _rises_with(columns: dict[str, pd.Series], names: list[str], other: str) -> bool:
    """As a band does with the age that it is cut from. That is no sign of a unit."""
    codes = pd.factorize(columns[other])[0]
    orders = (columns[x].argsort().to_numpy() for x in names if columns[x].dtype.kind in "iufM")
    return any(np.count_nonzero(np.diff(codes[order])) <= codes.max() + 1 for order in orders)


def _apart(codes: Ints) -> Ints:
    """With a code of its own for each row that has none."""
    return np.where(codes < 0, codes.max() + 1 + np.arange(len(codes)), codes)


def _pairs(codes: Ints) -> float:
    sizes = np.bincount(codes[codes >= 0]).astype(float)
    return float(sizes @ (sizes - 1) / 2)


def _effective_count(codes: Ints) -> float:
    sizes = np.bincount(codes[codes >= 0]).astype(float)
    return float(sizes.sum() ** 2 / (sizes @ sizes))


class _Sample:
    """Short stretches of some rows, evenly spread, so that both near and far pairs are in it."""

    def __init__(self, features: Sequence[Feature], target: Target, rows: Ints) -> None:
        self._features, self._target, self._places = features, target, np.arange(len(rows))
        if len(rows) > SAMPLE_ROWS:
            starts = np.linspace(0, len(rows) - STRETCH_ROWS, SAMPLE_ROWS // STRETCH_ROWS)
            self._places = (starts.astype(int)[:, None] + np.arange(STRETCH_ROWS)).ravel()
        self.rows, self._count = rows[self._places], len(rows)
        self.names = {str(feature.name) for feature in features}

    @property
    def is_sorted(self) -> bool:
        """By the target, or by a feature that is no time. The order then says nothing more."""
        ordered = [
            each.values[self.rows]
            for each in self._features[:MOST_COLUMNS]
            if not isinstance(each, CategoricalFeature)
            and each.kind != "datetime"
            and not names_a_time(each.name)
        ]
        by_feature = (
            np.count_nonzero(np.diff(x)) > FEW_VALUES and _goes_one_way(x) and not _counts(x)
            for x in ordered
        )
        values = self._target.values[self.rows].reshape(len(self.rows), -1).T[:FEW_VALUES]
        by_target = (_goes_one_way(x) or np.count_nonzero(np.diff(x)) < len(x) / 50 for x in values)
        return any(by_target) or any(by_feature)

    @property
    def repeats_rows(self) -> bool:
        """As a frequency table does when it is written out."""
        columns = [
            x.codes if isinstance(x, CategoricalFeature) else x.values for x in self._features
        ]
        is_same = np.ones(len(self.rows) - 1, dtype=bool)
        for values in [self._outcomes[:, 0], *(x[self.rows] for x in columns[:FEW_VALUES])]:
            is_same &= values[1:] == values[:-1]
        return bool(is_same.mean() > 0.5)

    def excess(self, codes: Ints, name: str | None, least: float = UNIT_EVIDENCE) -> float:
        """The design effect of some units, less 1, or 0 if it is slight or may be chance.

        A feature with this `name` is no trait of the units, and a rule on it can name odd ones.
        """
        is_nameable = name in self.names
        if _correlations(self._outcomes, codes, is_nameable)[1].max() < least:
            return 0.0
        names, inputs = self._inputs
        alike, evidence = _correlations(inputs[:, names != name], codes)
        alike = alike[evidence > FEATURE_EVIDENCE]
        if not len(alike):
            return 0.0
        own, evidence = _correlations(self._residuals(codes, name), codes, is_nameable)
        others = 2 * _pairs(codes) / len(codes)
        if others > STRETCH_ROWS:  # The sample then holds only its share of each unit.
            others *= self._count / len(codes)
        excess = others * float(alike.max() * own[evidence > least].max(initial=0))
        return excess if excess > LEAST_EXCESS else 0.0

    def excess_in_order(self, steps: Ints) -> float:
        """For short and for long blocks of steps in time. `steps` has one for each of all rows."""
        steps, count = steps[self._places] + 1, int(steps.max()) + 2
        lengths = {1, 2, 8, max(count // FEWEST_TIMES, 1)}
        blocks = (pd.factorize(steps // length)[0] for length in lengths)
        return max((self.excess(x, None, TIME_EVIDENCE) for x in blocks if _pairs(x)), default=0)

    @cached_property
    def _outcomes(self) -> Floats:
        """Of the target, or of the first few of its columns."""
        target = self._target
        parts = [(x.values[self.rows], bool(x.classes)) for x in target.columns[:3]]
        parts = parts or [(target.values[self.rows].mean(axis=1), False)]
        scores = [x for values, are_classes in parts for x in _scores(values, are_classes)[:3]]
        if not parts[0][1]:  # Units may differ in their spread alone.
            scores.append(abs(scores[0]))
        return _standardised(np.column_stack(scores))

    @cached_property
    def _inputs(self) -> tuple[Numbers, Floats]:
        """Scores of the features and of any treatment or given column, and each score's name."""
        columns = [
            (str(x.name), x.codes[self.rows], True)
            if isinstance(x, CategoricalFeature)
            else (str(x.name), x.values[self.rows], False)
            for x in self._features[:MOST_COLUMNS]
        ]
        for own in self._target.inputs.values():
            if own.is_treatment:
                columns.append((own.name, own.column[self.rows], bool(own.encoders[0].levels)))
        scores = [(name, x) for name, own, are_levels in columns for x in _scores(own, are_levels)]
        names, values = zip(*scores, strict=True)
        return np.array(names, dtype=object), _standardised(np.column_stack(values))

    def _residuals(self, codes: Ints, name: str | None) -> Floats:
        """What a regression on the closest features leaves, when it has not seen the row's unit."""
        (names, inputs), outcomes = self._inputs, self._outcomes
        inputs = inputs[:, names != name]
        closest = inputs[:, np.argsort(-abs(outcomes.T @ inputs).max(axis=0))[:MOST_PREDICTORS]]
        bends = [(closest - knot).clip(0) for knot in (-0.7, 0.7)]
        design = np.column_stack([np.ones(len(codes)), closest, *bends])
        residuals, ridge = outcomes.copy(), np.eye(design.shape[1])
        for fold in range(FOLDS):
            own, other = codes % FOLDS == fold, codes % FOLDS != fold
            seen = design[other]
            residuals[own] -= design[own] @ np.linalg.solve(
                seen.T @ seen + ridge, seen.T @ outcomes[other]
            )
        return _standardised(residuals)


def _goes_one_way(values: Numbers) -> bool:
    ups, downs = (values[1:] > values[:-1]).sum(), (values[1:] < values[:-1]).sum()
    return bool(max(ups, downs) >= SORTED * (ups + downs))


def _counts(values: Numbers) -> bool:
    """Whether it rises by equal steps, as a clock does."""
    steps = np.diff(values[:STRETCH_ROWS].astype(float))
    return bool(steps[0] and np.allclose(steps, steps[0]))


def _scores(values: Numbers, are_levels: bool) -> list[Floats]:
    """Centred ranks, or a flag for each of the commonest levels."""
    distinct, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    if are_levels and len(distinct) > 2:
        return [1.0 * (codes == code) for code in np.argsort(-counts, kind="stable")[:8]]
    return [((counts.cumsum() - counts / 2) / len(values) - 0.5)[codes]]


def _standardised(values: Floats) -> Floats:
    return np.asarray((values - values.mean(axis=0)) / values.std(axis=0).clip(1e-9))


def _correlations(values: Floats, codes: Ints, trims: bool = False) -> tuple[Floats, Floats]:
    """For each standardised column, the correlation of two rows of a unit, and its z-score.

    `trims` leaves out the two units that add most.
    """
    products = (np.bincount(codes, x) ** 2 - np.bincount(codes, x**2) for x in values.T)
    totals = np.array([(np.sort(each)[:-2] if trims else each).sum() / 2 for each in products])
    pairs = max(_pairs(codes), 1)
    return (totals / pairs).clip(max=1), totals / np.sqrt(pairs)
