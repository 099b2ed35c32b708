"""Finds duplicated rows, such as a join produces, which are no new evidence.

In a table of a few coarse columns, equal rows are different cases that happen to be alike. Counting
those once would bias the target's rates, so rows are copies only where chance cannot explain them.
"""

from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd

from syflow_widgets.arrays import Bools, Floats, Ints, Numbers
from syflow_widgets.rules import unpacked
from syflow_widgets.table.target import Target

CHANCE_SHARE = 0.1  # Chance may account for this share of the copied rows.
FEWEST_DISTINCT = 30
RARE_SHARE = 0.01  # So few equal rows change no figure much, whatever their cause.
SAMPLE_ROWS = 5_000
QUICK_COLUMNS = 4


@dataclass(frozen=True, eq=False)
class Copies:
    """Rows that are equal in the target and in some columns.

    Attributes:
        firsts: The position of the first row that equals each row, which may be the row itself.
    """

    columns: list[str]
    firsts: Ints

    @classmethod
    def by(cls, names: Collection[str], frame: pd.DataFrame, target: Target) -> "Copies":
        columns = comparable_columns(frame, names)
        return cls(
            list(columns), first_equal_rows([*columns.values(), *series_of(target)], len(frame))
        )

    def once(self, rows: Bools) -> Bools:
        """Return the mask `rows` with only the first row of each set of copies."""
        kept = rows.copy()
        kept[rows] = ~pd.Index(self.firsts[rows]).duplicated()
        return kept

    @property
    def extra(self) -> int:
        return int(np.count_nonzero(self.firsts != np.arange(len(self.firsts))))

    @property
    def notes(self) -> list[str]:
        note = (
            f"{self.extra:,} rows are copies of others. Copies count once in the search and as "
            "evidence, though sizes and means count them all."
        )
        return [note] if self.extra > RARE_SHARE * len(self.firsts) else []


def find_copies(frame: pd.DataFrame, target: Target, features: Collection[str]) -> Copies | None:
    """Find copies by the features, or by all columns if the features are too coarse to tell."""
    if _are_plainly_distinct(frame, target, features):
        return None
    every = [str(name) for name in frame.columns if name not in target.made_of]
    for names in (features,) if {*every} == {*features} else (features, every):
        copies = Copies.by(names, frame, target)
        if not copies.extra:
            break
        if are_beyond_chance(copies, frame, target):
            return copies
    return None


def are_beyond_chance(copies: Copies, frame: pd.DataFrame, target: Target) -> bool:
    """Return whether far more rows are equal than would be among different cases."""
    sizes = np.bincount(copies.firsts, minlength=len(frame))
    distinct = np.flatnonzero(sizes)
    if len(distinct) < FEWEST_DISTINCT:
        return False
    columns = [each.iloc[distinct] for each in comparable_columns(frame, copies.columns).values()]
    outcomes = first_equal_rows([each.iloc[distinct] for each in series_of(target)], len(distinct))
    samples = (each.iloc[:: len(distinct) // SAMPLE_ROWS + 1] for each in columns)
    shares = [
        *(equal_pair_share(pd.factorize(each)[0]) for each in samples),
        equal_pair_share(outcomes),
    ]
    columns.append(pd.Series(outcomes))
    pairs = len(distinct) * (len(distinct) - 1) / 2
    allowed = CHANCE_SHARE * np.count_nonzero(sizes > 1) / pairs  # This is a share of all pairs.
    if np.prod(shares) > allowed:  # Independent columns give that share of equal pairs.
        return False
    # Correlated columns match more often, so estimate from rows that differ in one coarse column.
    coarse = sorted((j for j, share in enumerate(shares) if share < 0.9), key=lambda j: -shares[j])
    for j in {*coarse[:QUICK_COLUMNS], len(columns) - 1}:
        nearly = equal_pair_share(first_equal_rows(columns[:j] + columns[j + 1 :], len(distinct)))
        if nearly * shares[j] / (1 - shares[j] + 1e-9) > allowed:
            return False
    return True


def first_equal_rows(columns: Iterable[pd.Series], count: int) -> Ints:
    """Return, for each of `count` rows, the first row that equals it in all the columns."""
    rows, keys = np.arange(count), np.zeros(count, dtype=np.intp)
    for column in columns:
        if column.dtype == np.float64 and len(rows) == count:  # Sorting beats hashing them all.
            ordered = np.sort(column.to_numpy())
            rows = np.flatnonzero(column.isin(ordered[1:][~(ordered[1:] > ordered[:-1])]))
            keys = keys[rows]
        codes, levels = pd.factorize(column.iloc[rows], use_na_sentinel=False)
        keys = pd.factorize(keys * len(levels) + codes)[0]
        repeats = np.bincount(keys)[keys] > 1
        rows, keys = rows[repeats], keys[repeats]
        if not len(rows):
            break
    _, starts, places = np.unique(keys, return_index=True, return_inverse=True)
    firsts = np.arange(count)
    firsts[rows] = rows[starts][places]
    return firsts


def equal_pair_share(codes: Ints) -> float:
    """Return the chance that two different rows have the same code. −1 counts as a code."""
    sizes = np.bincount(codes + 1).astype(float)
    return float(sizes @ (sizes - 1) / max(len(codes) * (len(codes) - 1), 1))


def comparable_columns(frame: pd.DataFrame, names: Collection[str]) -> dict[str, pd.Series]:
    """Return the named columns that exist and hold no lists. Floats come first, for speed."""
    columns, wanted = {}, set(names)
    for name, column in sorted(frame.items(), key=lambda each: each[1].dtype.kind != "f"):
        if str(name) in wanted:
            with suppress(TypeError, NotImplementedError):
                pd.factorize(column if column.dtype == object else column.iloc[:1])
                columns[str(name)] = unpacked(column)
    return columns


def series_of(target: Target) -> list[pd.Series]:
    parts = [target.values, *(each.values for each in target.inputs.values())]
    return [pd.Series(each) for part in parts for each in part.reshape(len(part), -1).T]


def _are_plainly_distinct(frame: pd.DataFrame, target: Target, features: Collection[str]) -> bool:
    """Return whether a checksum of a few columns differs in every row, which rules out copies."""
    numbers: list[Numbers] = [
        column.to_numpy()
        for name, column in frame.items()
        if str(name) in features
        and isinstance(column.dtype, np.dtype)
        and column.dtype.kind in "if"
    ]
    checksums = np.zeros(len(frame), dtype=np.uint64)
    for values in [*numbers[:QUICK_COLUMNS], target.values.reshape(len(frame), -1)[:, 0]]:
        checksums *= np.uint64(1_000_003)
        checksums += values.astype(np.float64).view(np.uint64)
    checksums.sort()
    return bool((checksums[1:] != checksums[:-1]).all())


def without_last_digits(values: Floats) -> Floats:
    """Round to float32's precision, since a trip through a CSV file can change the last digits.

    The results are halved, so that none overflows.
    """
    fractions, exponents = np.frexp(values)
    return np.asarray(np.ldexp(fractions.astype(np.float32).astype(np.float64), exponents - 1))
