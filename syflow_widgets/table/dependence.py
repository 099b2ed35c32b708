"""Finds rows that may belong together, where the analyst has not said which do.

Chance fools a test of independent rows only where the target and some feature are *both* alike
within a unit or a period. So each candidate is judged by its design effect (Kish, 1965), on what
the features leave of the target.

A unit is *evident* if a column that looks like an identifier repeats, and a feature is constant
within it. Any other grouping is only *suspected*, and decides nothing by itself.
"""

from collections.abc import Iterator, Sequence
from copy import copy
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from syflow_widgets.arrays import Floats, Ints, Numbers
from syflow_widgets.rules import as_ordered
from syflow_widgets.table.categorical import CategoricalFeature, holds_collections, sample_levels
from syflow_widgets.table.copies import equal_pair_share, first_equal_rows
from syflow_widgets.table.features import Feature
from syflow_widgets.table.groups import FEWEST_TIMES, Grouping, index_names, key_columns
from syflow_widgets.table.names import names_a_time, words_of
from syflow_widgets.table.target import Target

SAMPLE_ROWS, STRETCH_ROWS = 4_000, 8
MOST_COLUMNS, MOST_PREDICTORS, MOST_TIME_COLUMNS = 120, 16, 3
FEWEST_ROWS, FEWEST_PAIRS, FEWEST_STEPS = 16, 15, 16
FEWEST_NAMED_UNITS, FEWEST_UNITS = 8, 16
FEW_VALUES, MOST_TRAITS, MOST_SUSPICIONS = 12, 8, 3
# In standard errors. A needless suspicion costs little, since each rule is tested under it too.
EVIDENCE, CLEAR_EVIDENCE, MISFIT_EVIDENCE = 2.5, 8.0, 2.0
LEAST_EXCESS = 0.15  # Of a design effect over 1.
FOLDS = 4
CYCLES = 24, 31, 52, 53, 60, 365, 366  # The steps of a clock or a calendar before it starts again.
CLOCK = {"second": 60, "minute": 60, "hour": 24}
MEDIAN_SQUARE = 0.455  # Of a standard normal value.
SORTED = 0.9  # The share of a column's steps that go one way.
CONSTANT = 0.95  # The share of a unit's pairs of rows that agree.
# Levels that are merely cut from the target explain this much of its ranks, or if few, that much.
RECODING, BROAD_RECODING = 0.98, 0.8
# Units with only coarse traits must have targets this much alike, and at most this many rows each
# for each unit that there is.
LEAST_CORRELATION, ROWS_PER_UNIT_COUNT = 0.1, 10
REGULAR = 0.6  # Numbers look like identifiers if they are this dense, or their units this even.


class _Candidate(NamedTuple):
    excess: float
    grouping: Grouping
    is_evident: bool = False


def find_dependence(
    frame: pd.DataFrame, features: Sequence[Feature], target: Target, rows: Ints, others: list[str]
) -> tuple[Grouping | None, list[Grouping]]:
    """The evident unit, or else the suspected groupings, of which the weightiest comes first.

    They are judged on these `rows`. `others` names the columns that are not the target's.
    """
    if len(rows) < FEWEST_ROWS:
        return None, []
    columns = key_columns(frame, [*others[:MOST_COLUMNS], *index_names(frame)])
    sample = _Sample(features, target, rows)
    if sample.repeats_rows:
        return None, []
    columns = {x: y for x, y in columns.items() if names_a_time(x) or _repeats(y, sample.rows)}
    seen = {name: column.iloc[sample.rows] for name, column in columns.items()}
    times = [name for name, column in seen.items() if _is_time(name, column)]
    times = [name for name in times if not _is_cyclic(name, seen)][:MOST_TIME_COLUMNS]
    units = sorted((x for x in _units(sample, seen, columns, times) if x.excess), reverse=True)
    if evident := [each.grouping for each in units if each.is_evident]:
        return evident[0], []
    orders = []
    for name in times:
        steps = pd.factorize(columns[name].iloc[rows], sort=True)[0]
        order = np.argsort(steps, kind="stable")
        own = sample if (np.diff(steps) >= 0).all() else _Sample(features, target, rows[order])
        orders.append(_Candidate(own.excess_in_order(steps[order]), Grouping([name], True)))
    if not any(each.excess for each in orders) and not sample.is_sorted_by_target:
        excess = sample.within_sorted_cells().excess_in_order(np.arange(len(rows)))
        orders.append(_Candidate(excess, Grouping([], True)))
    # Rows also lie in order within their units, which say more.
    found = [*units[: MOST_SUSPICIONS - 1], *sorted(orders)[-1:]]
    return None, [each.grouping for each in found if each.excess]


def _repeats(column: pd.Series, rows: Ints) -> bool:
    """Whether two of these rows may have the same value. It is quick to tell of floats."""
    if column.dtype != np.float64:
        return True
    ordered = np.sort(column.to_numpy()[rows])
    return bool((ordered[1:] == ordered[:-1]).any())


def _is_time(name: str, column: pd.Series) -> bool:
    if column.dtype.kind in "iuf":
        is_time = names_a_time(name)
    else:
        first = as_ordered(column.iloc[:50]) if column.dtype.kind in "MO" else None
        is_time = column.dtype.name.startswith("period") or (
            first is not None and first.dtype.kind == "M"
        )
    return is_time and sample_levels(column) is not None and column.nunique() >= FEWEST_STEPS


def _is_cyclic(name: str, columns: dict[str, pd.Series]) -> bool:
    """Whether a time starts again in each longer period of the table, as the hour does each day."""
    own = columns[name]
    if own.dtype.kind not in "iuf":
        return False
    # With no longer period beside it, only the name tells 24 hours of the day from 24 months.
    if any(own.max() <= CLOCK.get(word, -np.inf) for word in words_of(name)):
        return True
    is_whole_cycle = own.min() in (0, 1) and own.max() // 1 - own.min() + 1 in CYCLES
    longer = (
        column
        for other, column in columns.items()
        if column.dtype.kind == "M"
        or (names_a_time(other) and (is_whole_cycle or _outlasts(column, own)))
    )
    pairs = (first_equal_rows([own, each], len(own)) for each in longer)
    return any(len(np.unique(each)) > 1.5 * own.nunique() for each in pairs)


def _outlasts(time: pd.Series, other: pd.Series) -> bool:
    """Return whether a time counts past every cycle, as years do, while the other does not."""
    return time.dtype.kind in "iuf" and bool(other.max() <= max(CYCLES) < time.max())


def _units(
    sample: "_Sample", columns: dict[str, pd.Series], whole: dict[str, pd.Series], times: list[str]
) -> Iterator[_Candidate]:
    """Yield each column that may identify a unit, and the sets of columns that are equal together.

    `columns` have the sample's rows, and `whole` has all.
    """
    usable = {x: y for x, y in columns.items() if not holds_collections(y)}
    codes: dict[str, Ints] = {name: pd.factorize(column)[0] for name, column in usable.items()}
    codes = {name: own for name, own in codes.items() if _pairs(own) >= FEWEST_PAIRS}
    known = []  # For each way to group the rows so far, the pairs that it makes.
    recodings = set()
    for name, own in codes.items():
        column, count, is_feature = usable[name], _effective_count(own), name in sample.names
        is_number = column.dtype.kind in "iuf"
        if name in times or count < FEWEST_NAMED_UNITS or (is_number and _has_fractions(column)):
            continue
        traits, correlation = sample.traits(own, name), sample.correlation(_apart(own))
        if sample.rises_with(column):
            continue
        if sample.explained_share(own) > RECODING:
            # Grades that are cut from the target lie within broader grades, which are no traits.
            broader = (x for x in traits if x in codes and 2 * traits[x] < own.max())
            bands = [x for x in broader if sample.explained_share(codes[x]) > BROAD_RECODING]
            if not ((traits := {x: traits[x] for x in traits if x not in bands}) or is_feature):
                recodings.add(name)
                continue
        if is_number and not sample.is_jagged(column, name):
            # The target follows such a number smoothly, and its bands are no traits of a unit.
            bands = [x for x in traits if x in usable and _rises_with(usable, [name], x)]
            if not (traits := {x: values for x, values in traits.items() if x not in bands}):
                continue
        known.append(_pairs(own))
        is_evident = count >= FEWEST_UNITS and _is_evident(whole[name], own, traits, correlation)
        yield _Candidate(sample.excess(_apart(own), name), Grouping([name], False), is_evident)
    for names, own in _constant_sets({x: codes[x] for x in codes if x not in recodings}, usable):
        # An identifier that gives the same units is the better name for them.
        if all(abs(_pairs(own) / each - 1) > 0.05 for each in known):
            known.append(_pairs(own))
            yield _Candidate(0.9 * sample.excess(own, None), Grouping(names, False))


def _has_fractions(column: pd.Series) -> bool:
    values = column.to_numpy(dtype=float, na_value=np.nan)  # Arrow's numbers have no remainder.
    return bool((np.floor(values) < values).any())


def _is_evident(column: pd.Series, codes: Ints, traits: dict[str, int], correlation: float) -> bool:
    """Whether a column identifies units. `codes` and `traits` are those of the sample's rows.

    A category that lies within a broader one fixes a feature too. But that feature has few values,
    and the category has few levels for its rows, or they differ little.
    """
    if not traits or names_a_time(column.name):
        return False
    count = int(codes.max()) + 1
    if max(traits.values()) > REGULAR * count:
        return column.dtype.kind not in "iuf" or _looks_like_identifier(column)
    are_small = len(column) <= ROWS_PER_UNIT_COUNT * count**2
    return are_small and correlation > LEAST_CORRELATION and _looks_like_identifier(column)


def _looks_like_identifier(column: pd.Series) -> bool:
    """Whether each value's rows lie together, or the values have as many rows each, or count up.

    A measure that repeats, such as the length of a route, does none of these.
    """
    codes, values = pd.factorize(column.dropna())
    runs, sizes = np.count_nonzero(np.diff(codes)) + 1, np.bincount(codes)
    is_even = _effective_count(codes) / len(values) > REGULAR and np.median(sizes) > 2
    if runs <= 1.05 * len(values) or is_even or column.dtype.kind not in "iuf":
        return bool(runs <= 1.05 * len(values) or is_even)
    return len(values) / (float(values.max()) - float(values.min()) + 1) > REGULAR


def _constant_sets(
    codes: dict[str, Ints], columns: dict[str, pd.Series]
) -> Iterator[tuple[list[str], Ints]]:
    """Yield sets of columns that fix some other column, as a person's traits fix their other ones.

    Each grows from a column of many values, by those that agree with it more than by chance.
    """
    chances = {name: equal_pair_share(own) for name, own in codes.items()}
    names = sorted((name for name in codes if chances[name] < 0.9), key=chances.__getitem__)
    table, chance = np.array([codes[x] for x in names]), np.array([chances[x] for x in names])
    for start in range(min(3, len(names) - 1)):
        key, chosen = table[start] + 1, [names[start]]
        while _pairs(key) >= 2 * FEWEST_PAIRS and len(chosen) <= MOST_TRAITS:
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
            if joining.max() < CLEAR_EVIDENCE:
                break
            chosen = [*chosen, names[joining.argmax()]]
            key = pd.factorize(key * (len(key) + 1) + table[joining.argmax()] + 1)[0]


def _neighbours(codes: Ints) -> tuple[Ints, Ints]:
    """Return pairs of rows that have the same code, in a random order."""
    order = np.random.default_rng(0).permutation(len(codes))
    order = order[np.argsort(codes[order], kind="stable")]
    places = np.flatnonzero(np.diff(codes[order]) == 0)
    return order[places], order[places + 1]


def _rises_with(columns: dict[str, pd.Series], names: list[str], other: str) -> bool:
    """Whether `other` is a band of one of the named numbers, as an age group is of the age."""
    codes = pd.factorize(columns[other])[0]
    orders = (
        columns[x].argsort(kind="stable").to_numpy()
        for x in names
        if columns[x].dtype.kind in "iufM"
    )
    return any(_lie_together(codes[order]) for order in orders)


def _has_few_values(values: Numbers) -> bool:
    return all(len(pd.unique(each)) <= FEW_VALUES for each in (values[: 2 * FEW_VALUES], values))


def _lie_together(codes: Ints) -> bool:
    """Whether the rows of each code follow one another."""
    return bool(np.count_nonzero(np.diff(codes)) <= codes.max() + 1)


def _apart(codes: Ints) -> Ints:
    """Return the codes, with a new one for each row that has none."""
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
    def is_sorted_by_target(self) -> bool:
        """Whether it is so wholly or in long runs. The order then says nothing more."""
        values = self._target.values[self.rows].reshape(len(self.rows), -1).T[:FEW_VALUES]
        return any(map(_is_sorted, values))

    def within_sorted_cells(self) -> "_Sample":
        """The sample, less the target's mean in each mix of the categories that it is sorted by."""
        keys = [
            (pd.factorize(values)[0] + 1, are_levels)
            for name, values, are_levels in self._columns
            if not names_a_time(name) and (are_levels or _has_few_values(values))
        ]
        cells: Ints = np.zeros(len(self.rows), dtype=np.intp)
        while (finer := _sorted_further(cells, keys)) is not None:
            cells = finer
        means = np.array([np.bincount(cells, x) for x in self._outcomes.T]) / np.bincount(cells)
        within = copy(self)
        within._outcomes = _standardised(self._outcomes - means.T[cells])
        return within

    def traits(self, codes: Ints, name: str) -> dict[str, int]:
        """The other features that are constant within these units, with their numbers of values.

        One that is the same nearly everywhere is left out.
        """
        first, second = _neighbours(_apart(codes))
        constant = (
            (other, pd.factorize(values)[0])
            for other, values, _ in self._columns
            if other != name and (values[first] == values[second]).mean() >= CONSTANT
        )
        return {x: int(own.max()) + 1 for x, own in constant if equal_pair_share(own) < 0.8}

    def rises_with(self, numbers: pd.Series) -> bool:
        """Whether the target only rises or only falls with them, as it does with its recoding."""
        if numbers.dtype.kind not in "iuf":
            return False
        values, outcomes = numbers.to_numpy(float, na_value=np.nan), self._outcomes[:, 0]
        if not _goes_one_way(outcomes[np.argsort(values, kind="stable")]):
            return False
        # The target may rise within each unit, so its means must go one way too.
        return _goes_one_way(pd.Series(outcomes).groupby(values).mean().to_numpy())

    def correlation(self, codes: Ints) -> float:
        """Return the correlation between the targets of two rows of one unit."""
        return float(_correlations(self._outcomes[:, :1], codes)[0][0])

    def explained_share(self, codes: Ints) -> float:
        """The share of the variance in the target's ranks that lies between these groups."""
        codes, outcomes = pd.factorize(_apart(codes))[0], self._outcomes[:, 0]
        means = np.bincount(codes, outcomes) / np.bincount(codes)
        return 1 - float(np.square(outcomes - means[codes]).sum()) / (len(codes) - len(means))

    def is_jagged(self, numbers: pd.Series, name: str) -> bool:
        """Whether the target jumps from each number to the next, as it does between units.

        A median of second differences passes over a trend, and over a few real steps. Where
        each number's rows lie together, what the other features explain is taken out first.
        """
        codes = pd.factorize(numbers, sort=True)[0]
        outcomes = self._outcomes
        if _lie_together(codes):
            outcomes = np.hstack([outcomes, self._residuals(np.arange(len(codes)), name)])
        outcomes, codes = outcomes[codes >= 0], codes[codes >= 0]
        sizes = np.bincount(codes)
        means = np.array([np.bincount(codes, x) for x in outcomes.T]) / sizes
        within = np.square(outcomes - means.T[codes]).sum(axis=0) / (len(codes) - len(sizes))
        bends = np.diff(means, 2) ** 2 / np.convolve(1 / sizes, [1, 4, 1], "valid")
        expected = MEDIAN_SQUARE * within * (1 + 9 / np.sqrt(len(sizes)))
        return bool((np.median(bends, axis=1) > expected).any())

    @property
    def repeats_rows(self) -> bool:
        """Whether most rows repeat the one before, as in a frequency table that is written out."""
        is_same = np.ones(len(self.rows) - 1, dtype=bool)
        for values in [self._outcomes[:, 0], *(x for _, x, _ in self._columns[:FEW_VALUES])]:
            is_same &= values[1:] == values[:-1]
        return bool(is_same.mean() > 0.5)

    def excess(self, codes: Ints, name: str | None) -> float:
        """The design effect of some units, less 1, or 0 if it is slight or may be chance.

        A feature with this `name` is no trait of the units, and a rule on it can name odd ones.
        """
        is_nameable = name in self.names
        # A course that all units run through, such as growth, hides how they differ in the target.
        is_unit = name is not None and _lie_together(codes)
        if not self._columns:
            return 0.0
        if not is_unit and _correlations(self._outcomes, codes, is_nameable)[1].max() < EVIDENCE:
            return 0.0
        names, inputs = self._inputs
        alike, evidence = _correlations(inputs[:, names != name], codes)
        alike = alike[evidence > EVIDENCE]
        if not len(alike):
            return 0.0
        residuals = self._residuals(codes, name)
        own, evidence = _correlations(_standardised(residuals), codes, is_nameable)
        # Where the features explain most of the target, a slight misfit looks like dependence.
        evidence -= MISFIT_EVIDENCE * (1 - residuals.var(axis=0)).clip(0)
        others = 2 * _pairs(codes) / len(codes)
        if others > STRETCH_ROWS:  # The sample then holds only its share of each unit.
            others *= self._count / len(codes)
        excess = others * float(alike.max() * own[evidence > EVIDENCE].max(initial=0))
        return excess if excess > LEAST_EXCESS else 0.0

    def excess_in_order(self, steps: Ints) -> float:
        """Return the largest `excess` of short and long blocks of time. All rows have `steps`."""
        steps, count = steps[self._places] + 1, int(steps.max()) + 2
        lengths = {1, 2, 8, max(count // FEWEST_TIMES, 1)}
        blocks = (pd.factorize(steps // length)[0] for length in lengths)
        return max((self.excess(x, None) for x in blocks if _pairs(x)), default=0)

    @cached_property
    def _outcomes(self) -> Floats:
        """Standardised scores of the target, or of the first few of its columns."""
        target = self._target
        parts = [(x.values[self.rows], bool(x.classes)) for x in target.columns[:3]]
        parts = parts or [(target.values[self.rows].mean(axis=1), False)]
        scores = [x for values, are_classes in parts for x in _scores(values, are_classes)[:3]]
        if not parts[0][1]:  # Units may differ in their spread alone.
            scores.append(abs(scores[0]))
        return _standardised(np.column_stack(scores))

    @cached_property
    def _columns(self) -> list[tuple[str, Numbers, bool]]:
        """Each feature and any treatment: its name, its values, and whether those are levels."""
        columns = [
            (str(x.name), x.codes[self.rows], True)
            if isinstance(x, CategoricalFeature)
            else (str(x.name), x.values[self.rows], False)
            for x in self._features[:MOST_COLUMNS]
        ]
        for own in self._target.inputs.values():
            if own.is_treatment:
                columns.append((own.name, own.column[self.rows], bool(own.encoders[0].levels)))
        return columns

    @cached_property
    def _inputs(self) -> tuple[Numbers, Floats]:
        """The name of each score of the `_columns`, and the scores."""
        scores = [
            (name, x) for name, own, is_level in self._columns for x in _scores(own, is_level)
        ]
        names, values = zip(*scores, strict=True)
        return np.array(names, dtype=object), _standardised(np.array(values).T)

    def _residuals(self, codes: Ints, name: str | None) -> Floats:
        """Return the residuals of a regression on the closest features, cross-fitted by unit."""
        (names, inputs), outcomes = self._inputs, self._outcomes
        inputs = inputs[:, names != name]
        order = np.argsort(-abs(outcomes.T @ inputs).max(axis=0), kind="stable")
        closest = inputs[:, order[:MOST_PREDICTORS]]
        bends = [(closest - knot).clip(0) for knot in (-0.7, 0.7)]
        design = np.column_stack([np.ones(len(codes)), closest, *bends])
        residuals, ridge = outcomes.copy(), np.eye(design.shape[1])
        for fold in range(FOLDS):
            own, other = codes % FOLDS == fold, codes % FOLDS != fold
            seen = design[other]
            residuals[own] -= design[own] @ np.linalg.solve(
                seen.T @ seen + ridge, seen.T @ outcomes[other]
            )
        return residuals


def _is_sorted(values: Numbers) -> bool:
    """Whether they go one way, or lie in long runs, or have their commonest value in one run."""
    codes = pd.factorize(values)[0]
    is_usual = codes == np.bincount(codes).argmax()
    has_one_run = is_usual.mean() > 0.2 and np.count_nonzero(np.diff(is_usual)) == 1
    is_steady = np.count_nonzero(np.diff(codes)) < len(codes) / 50
    return bool(_goes_one_way(values) or is_steady or has_one_run)


def _goes_one_way(values: Numbers) -> bool:
    ups, downs = (values[1:] > values[:-1]).sum(), (values[1:] < values[:-1]).sum()
    return bool(max(ups, downs) >= SORTED * (ups + downs))


def _sorted_further(cells: Ints, keys: Sequence[tuple[Ints, bool]]) -> Ints | None:
    """Return finer cells, by a key that the rows are sorted by within each of these, if any.

    Each key has its codes, and whether it is of levels. Numbers that leave only a few rows in each
    cell are more likely a clock than a category.
    """
    for codes, are_levels in keys:
        finer = pd.factorize(cells * (len(codes) + 1) + codes)[0]
        is_sorted = np.count_nonzero(np.diff(finer)) == finer.max() > cells.max()
        if is_sorted and (are_levels or finer.max() < len(finer) / 4):
            return finer
    return None


def _scores(values: Numbers, are_levels: bool) -> list[Floats]:
    """Return centred ranks, or a flag for each of the commonest levels."""
    distinct, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    if are_levels and len(distinct) > 2:
        return [1.0 * (codes == code) for code in np.argsort(-counts, kind="stable")[:8]]
    return [((counts.cumsum() - counts / 2) / len(values) - 0.5)[codes]]


def _standardised(values: Floats) -> Floats:
    centred: Floats = values - values.mean(axis=0)
    centred /= np.sqrt(np.einsum("ij,ij->j", centred, centred) / len(values)).clip(1e-9)
    return centred


def _correlations(values: Floats, codes: Ints, trims: bool = False) -> tuple[Floats, Floats]:
    """Return each standardised column's correlation between two rows of a unit, and its z-score.

    `trims` leaves out the two units that add most.
    """
    products = (np.bincount(codes, x) ** 2 - np.bincount(codes, x**2) for x in values.T)
    totals = np.array([(np.sort(each)[:-2] if trims else each).sum() / 2 for each in products])
    pairs = max(_pairs(codes), 1)
    return (totals / pairs).clip(max=1), totals / np.sqrt(pairs)
