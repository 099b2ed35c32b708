"""Finds the rows that are totals of other rows. Only arithmetic decides, and no label's meaning."""

from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from itertools import combinations, islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from msgspec import Struct

from syflow_widgets.arrays import Bools, Floats, Ints, Numbers
from syflow_widgets.rules import Condition, Interval, Levels
from syflow_widgets.rules.conversions import hashable, holds_text

MOST_COLUMNS = 50  # The most columns in which labels are sought.
FEWEST_SUMMED = 9  # Fewer nonzero values than this may add up by chance.
# A total may be off by the first share, or by up to the second where rounding would explain it.
LEAST_SLACK, MOST_SLACK = 1e-4, 5e-3
LARGE = 1_000  # A sum that varies by this many steps of its last digit rarely fits by chance.
LONGEST_RUN = 10_000  # The most rows above a subtotal that has a label of its own.
DEEPEST = 8  # The most times that the subtotals of a rollup count each case.
LEAST_EXCESS = 1.25  # The mean of the rows of totals, as a multiple of the mean of all rows.
MOST_ROLLED = 4  # The most columns of a rollup whose cases have missing values too.


class Totals(Struct, frozen=True):
    """How a table marks its rows of totals.

    Attributes:
        labels: The labels of those rows, by the name of their column. None is a blank.
        rows: The positions of those that no label tells from the cases. The last is -1.
    """

    labels: dict[str, tuple[str | None, ...]] = {}
    rows: tuple[int, ...] = ()

    def mask(self, frame: pd.DataFrame) -> Bools:
        rows = np.zeros(len(frame), dtype=bool)
        for name, column in label_columns(frame) if self.labels else ():
            if labels := self.labels.get(name):
                is_named = hashable(column).isin([x for x in labels if x is not None])
                rows |= (is_named | (column.isna() & (None in labels))).to_numpy(dtype=bool)
        rows[[x for x in self.rows if -1 <= x < len(rows)]] = True
        return rows & ~rows.all()

    def conditions(self, columns: Iterable[Hashable]) -> tuple[Condition, ...]:
        """Return the conditions on these columns that shut out the labelled totals."""
        found: list[Condition] = []
        for name in (x for x in columns if str(x) in self.labels):
            labels = self.labels[str(name)]
            texts = [x for x in labels if x is not None]
            others = Levels(name, texts or [""], negated=True, or_missing=None not in labels)
            found.append(others if texts else Interval(name))
        return tuple(found)

    def with_labels(self, name: str, labels: Iterable[str | None]) -> "Totals":
        both = tuple(dict.fromkeys([*self.labels.get(name, ()), *labels]))
        return Totals(self.labels | {name: both}, self.rows) if both else self

    def with_texts_of(self, earlier: "Totals") -> "Totals":
        """Add the labels that marked totals in other rows. A blank may be a missing value here."""
        totals = self
        for name, known in earlier.labels.items():
            totals = totals.with_labels(name, (x for x in known if x is not None))
        return totals


class Rows(NamedTuple):
    """One column's values in some rows, with their sum and their number.

    An engine gives only the largest `values`.
    """

    values: Floats
    sum: float
    size: float

    @classmethod
    def of(cls, values: Floats) -> "Rows":
        return cls(values, values.sum(), len(values))


def label_columns(frame: pd.DataFrame) -> Iterator[tuple[str, pd.Series]]:
    """Yield the levels of the index that are no columns, and then the columns, with their names."""
    for j, name in enumerate(frame.index.names):
        if name is None or name not in frame.columns:
            yield f"index level {j}", frame.index.get_level_values(j).to_series(frame.index)
    yield from ((str(name), column) for name, column in frame.items())


def find_totals(
    frame: pd.DataFrame, numbers: Mapping[str, Floats], targets: Collection[str]
) -> Totals:
    """Find the totals of a frame.

    Args:
        frame: The table.
        numbers: The columns that may have been summed, with 0 for a missing value.
        targets: The columns in which a sum shows a total even if it has no label.
    """
    columns = {x: _Labels(y) for x, y in islice(label_columns(frame), MOST_COLUMNS)}
    totals, cases = Totals(), np.ones(len(frame), dtype=bool)
    with np.errstate(all="ignore"):
        # One level of totals may hide another, so search again in the rows that are left.
        while marks := next(_marks(columns, numbers, cases), None):
            name, codes = marks
            totals = totals.with_labels(name, map(columns[name].label, codes))
            cases &= ~np.isin(columns[name].codes, codes)
        varied = any(x.varies for x in columns.values())
        for name, values in numbers.items() if varied else ():
            others = [y for x, y in columns.items() if x != name]
            if rows := _subtotals_among_blanks(others, values, np.flatnonzero(cases)):
                return Totals(totals.labels, rows)
        for end, rest in ((-1, slice(-1)), (0, slice(1, None))) if not totals.labels else ():
            summed = (numbers[x] for x in targets if x in numbers)
            if any(_is_sum(x[end], Rows.of(x[rest]), is_at_end=True) for x in summed):
                return Totals(rows=(end,))
    return totals


def candidate_labels(
    sums: Numbers, sizes: Any, is_blank: Any, total: float, rows: float
) -> Iterator[list[int]]:
    """Yield the positions of labels whose rows add up to a whole multiple of all other rows.

    `sums` and `sizes` are those of a column's labels, and `total` and `rows` those of the table.
    """

    def fits(own: Any, size: Any, is_blank: Any) -> Any:
        times = own / (total - own)
        whole = np.round(times)
        # Subtotals are few, while two real levels may well be equal in size and in sum.
        most = np.where(is_blank, whole * (rows - size) - 1, whole * (rows - size) / 2 + 1)
        return (abs(times - whole) < MOST_SLACK * whole) & (whole <= DEEPEST) & (size <= most)

    with np.errstate(all="ignore"):
        found = [[x] for x in np.flatnonzero(fits(sums, sizes, is_blank)).tolist()]
        # Each tier of totals may have its own label, and then they all have the same sum.
        tiers = np.flatnonzero((sums / total > 0.9 / DEEPEST) & (2 * sizes / rows < sums / total))
        if 1 < len(tiers) < DEEPEST and fits(sums[tiers].sum(), sizes[tiers].sum(), False):
            found += [tiers.tolist()] * bool(np.allclose(sums[tiers], sums[tiers[0]], MOST_SLACK))
    yield from found


def are_totals(
    totals: Rows, cases: Rows, margins: Iterable[Floats], is_at_end: bool = True
) -> bool:
    """Return whether rows whose sum is right are also right within each group of some column.

    `margins` gives, for each column, the groups' sums of totals, sums of cases and sizes. A single
    total needs less proof if it `is_at_end` of its table, as it may be in an engine.
    """
    if totals.size == 1:
        return _is_sum(totals.sum, cases, is_at_end)
    sizes = abs(totals.values), abs(cases.values)
    is_far_larger = sizes[0].mean() > 2 * sizes[1].mean()
    is_larger = is_far_larger or sizes[0].max() > sizes[1].max()
    if not (is_larger and np.ptp(sizes[0]) and len(np.unique(sizes[1])) > 2):
        return False
    for own, parts, rows in (x[:, x[1] != 0] for x in margins):
        times = np.round(own / parts)
        is_right = abs(own - times * parts) < _slack(own, rows, _step(cases.values))
        is_varied = len(np.unique(parts)) >= 2
        # Rows that are like the cases add up to a multiple of them in a few groups by chance.
        is_fine = np.linalg.norm(parts) >= LARGE / 10 or (parts % 1).any()
        is_sure = len(times) >= 4 or (is_far_larger and is_fine)
        if is_varied and is_sure and is_right.all() and 0 < times.min() == times.max():
            return True
    return False


class _Labels:
    """A column's labels. Code 0 is a blank, and all values that are no text share code 1."""

    def __init__(self, column: pd.Series) -> None:
        self.column = column
        self._found: Any = ()
        self.codes: Ints = np.asarray(pd.notna(column.array)).view(np.int8)
        if column.dtype.kind not in "biufMm" and holds_text(column):
            codes, self._found = hashable(column).factorize()
            self.codes = np.where(codes < 0, 0, codes + 2)
        self.varies = bool((self.codes != self.codes[0]).any())

    def label(self, code: int) -> str | None:
        return str(self._found[code - 2]) if code else None

    def can_mark(self, code: int) -> bool:
        return code == 0 or (code > 1 and isinstance(self._found[code - 2], str))


def _marks(
    columns: Mapping[str, _Labels], numbers: Mapping[str, Floats], cases: Bools
) -> Iterator[tuple[str, list[int]]]:
    """Yield a column's name with the codes of labels whose rows are totals of the other `cases`."""
    rows = slice(None) if cases.all() else cases
    coded = {name: own.codes[rows] for name, own in columns.items() if own.varies}
    sizes = {name: np.bincount(codes) for name, codes in coded.items()}
    for summed, values in ((name, each[rows]) for name, each in numbers.items() if coded):
        runs = [*_reports(values)]
        for name, codes in ((x, y) for x, y in coded.items() if x != summed):
            own = columns[name]
            for ends in runs:
                marks = np.unique(codes[ends]).tolist()
                if sizes[name][marks].sum() == ends.sum() and all(map(own.can_mark, marks)):
                    yield name, marks
            sums, is_blank = np.bincount(codes, values), np.arange(len(sizes[name])) == 0
            for marks in candidate_labels(sums, sizes[name], is_blank, sums.sum(), len(codes)):
                totals = np.isin(codes, marks)
                keys = (x.column[rows] for x in columns.values() if x is not own)
                margins = (_margins(values, totals, key) for key in keys)
                sides = Rows.of(values[totals]), Rows.of(values[~totals])
                is_at_end = bool(totals[0] or totals[-1])
                if all(map(own.can_mark, marks)) and are_totals(*sides, margins, is_at_end):
                    yield name, marks


def _margins(values: Floats, totals: Bools, key: pd.Series) -> Floats:
    groups = hashable(key).factorize()[0] + 1
    return np.array([np.bincount(groups, x)[1:] for x in (values * totals, values * ~totals, None)])


def _subtotals_among_blanks(columns: list[_Labels], values: Floats, rows: Ints) -> tuple[int, ...]:
    """Return the subtotals among these `rows` of a rollup whose cases have blanks too.

    Of the rows with the same labels, at most one is a case. Each other one is the sum of the cases
    that match it if some of its blanks stand for any label.
    """
    rolled = [x for x in columns if x.varies and not x.codes[rows].all()]
    if not 0 < len(rolled) <= MOST_ROLLED:
        return ()
    values, blanks = values[rows], np.column_stack([x.codes[rows] == 0 for x in rolled])
    is_case = np.asarray(~blanks.any(axis=1))
    if not abs(values[~is_case].sum()) > (1 - MOST_SLACK) * abs(values[is_case].sum()) > 0:
        return ()
    # A label that is never rolled up stands in its subtotal too, unlike a count or a mean.
    codes = {x: hashable(x.column).factorize()[0][rows] + 1 for x in columns}
    outer = [y for x, y in codes.items() if x not in rolled and np.bincount(y)[y].min() > 1]

    def groups_without(wild: Collection[int]) -> Ints:
        kept = [*outer, *(codes[x] for j, x in enumerate(rolled) if j not in wild), 0 * rows]
        return np.asarray(pd.Series(rows).groupby(kept).ngroup())

    labels, slack = groups_without(()), _slack(values, len(rows), _step(values))
    if not pd.Index(labels[is_case]).is_unique:
        return ()
    for pattern in sorted(np.unique(blanks[~is_case], axis=0), key=sum):
        own, places = np.flatnonzero((blanks == pattern).all(axis=1)), np.flatnonzero(pattern)
        wilds = (x for n in range(len(places)) for x in combinations(places.tolist(), n + 1))
        sums = [np.bincount(x, values * is_case)[x] for x in map(groups_without, wilds)]
        excess = (values - np.array(sums)).T  # What a case with the same labels would have to add.
        unexplained = own[~(abs(excess[own]).min(axis=1) <= slack[own])]
        alike = pd.Series(own).groupby(labels[own]).indices
        for same in (own[alike[x]] for x in np.unique(labels[unexplained])):
            for case in same[np.argsort(abs(values[same]), kind="stable")][: 2**MOST_ROLLED]:
                rest = same[same != case]
                if (abs(excess[rest] - values[case]).min(axis=1) <= slack[rest]).all():
                    is_case[case] = True
                    break
            else:
                return ()
    times = values.sum() / values[is_case].sum()
    is_whole = times > 1.5 and abs(times - np.round(times)) < MOST_SLACK
    # Copies of a case are its "sum" too, but they are no larger than it.
    is_larger = abs(values[~is_case]).sum() > LEAST_EXCESS * abs(values).mean() * (~is_case).sum()
    is_sure = is_whole and is_larger and len(np.unique(values[is_case])) >= FEWEST_SUMMED
    return tuple(rows[~is_case].tolist()) if is_sure else ()


def _is_sum(total: float, cases: Rows, is_at_end: bool) -> bool:
    """Return whether one value is the sum of the cases, which chance would not explain."""
    error, parts = abs(total - cases.sum), cases.values
    if error >= _slack(total, cases.size, _step(parts)) or np.count_nonzero(parts) < FEWEST_SUMMED:
        return False
    if _stands_out(total, parts):
        return is_at_end or (error < LEAST_SLACK * abs(total) and _are_fine(parts))
    is_exact = bool(error <= (LEAST_SLACK if (parts >= 0).all() else 1e-9) * abs(total))
    return is_at_end and is_exact and _are_fine(parts)


def _stands_out(total: float, parts: Floats) -> bool:
    """Return whether a total is far larger than any case, so that it is hardly one of them."""
    return bool(abs(total) > 2 * abs(parts).max() and abs(total) >= FEWEST_SUMMED)


def _step(values: Floats) -> float:
    """Return the unit of the last digit to which values are rounded, or 0 if it is very small."""
    some = values[:: len(values) // LARGE + 1]
    return next((x for x in (1, 0.1, 0.01) if np.allclose(some / x, np.round(some / x), 0)), 0)


def _slack(total: Any, count: Any, step: float) -> Any:
    """Return how far a total may be from the sum of `count` parts that are rounded to `step`."""
    return np.clip(step * np.sqrt(count), LEAST_SLACK * abs(total), MOST_SLACK * abs(total))


def _are_fine(parts: Floats) -> bool:
    """Return whether values are so finely graded that their sums rarely equal another value."""
    is_varied = len(np.unique(parts)) >= FEWEST_SUMMED
    return bool(is_varied and np.linalg.norm(parts) >= LARGE * _step(parts))


def _reports(values: Floats) -> Iterator[Bools]:
    """Yield the totals of a report whose subtotals stand below their runs, or above them."""
    for order in (slice(None), slice(None, None, -1)):
        own = values[order]
        if (ends := _ends_of_runs(own)).any():
            yield ends[order]
        elif abs(3 * own[0] - own.sum()) < MOST_SLACK * abs(own.sum()):  # A grand total leads.
            ends = _ends_of_runs(own[1:])
            yield from [np.append(True, ends)[order]] * bool(ends.any())


def _ends_of_runs(values: Floats) -> Bools:
    """Mark the subtotals of a report in which each is the sum of the run of rows above it.

    A total that follows a subtotal may cover several runs. Unless the report ends with a total and
    has several, no row is marked.
    """
    ends, none = np.zeros(len(values), dtype=bool), np.zeros(len(values), dtype=bool)
    if not (abs(np.cumsum(values)[:-1] - values[1:]) < MOST_SLACK * abs(values[1:])).any():
        return none
    # `starts` holds the sum of all cases before each run, and `total` that of all cases so far.
    starts, runs, total, length = np.zeros(len(values) + 1), 0, 0.0, 0
    start, limit, listed = 0.0, 4 * abs(values).max(), [*values.tolist(), np.nan]
    step = _step(values)
    for row, value in enumerate(listed[:-1]):
        slack = max(
            LEAST_SLACK * abs(value), min(MOST_SLACK * abs(value), step * (length or row) ** 0.5)
        )
        if length:  # Two equal cases and their total are no run of one row with its total.
            is_total = abs(total - start - value) < slack
            is_total &= length > 1 or listed[row + 1] != 2 * value
        else:
            is_total = bool((abs(total - value - starts[:runs]) < slack).any())
        if is_total:
            runs += length > 0
            ends[row], starts[runs], start, length = True, total, total, 0
        else:
            total, length = total + value, length + 1
        if abs(total - start) > limit or runs > row / 3 + FEWEST_SUMMED or length > LONGEST_RUN:
            return none
    parts = values[~ends]
    is_report = ends[-1] and 2 <= runs <= np.count_nonzero(parts) / 2
    if not is_report or np.count_nonzero(parts) < FEWEST_SUMMED:
        return none
    return ends if _are_fine(parts) or _stands_out(abs(values[ends]).max(), parts) else none
