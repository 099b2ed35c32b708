"""A seeded sample of a table that stays in its engine."""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from syflow_widgets.rules import Condition
from syflow_widgets.rules.engines import Engine
from syflow_widgets.rules.narwhals_form import column_in
from syflow_widgets.rules.schema import MOST_LISTED

DEFAULT_ROWS, DEFAULT_CELLS = 1_000_000, 12_000_000
# If a sample would have fewer whole groups than this, it is drawn by rows instead.
FEWEST_GROUPS = 40
SPARE_DEVIATIONS = 5  # The engine draws this many standard deviations more rows than are kept.
# Fibonacci hashing, a number times the golden ratio in integers, spreads equal rows evenly.
PRIME, STRIDE = 2_147_483_647, 1_327_217_885


@dataclass(frozen=True, eq=False)
class Remote:
    """The full table behind a sample. A pickled copy loses the engine, but keeps the sizes.

    Attributes:
        limit: The most rows that the sample may have.
        groups: The columns that define the groups, if the sample was drawn by whole groups.
        cases: The conditions that exclude rows of totals, which `rows` does not count.
        totals: The number of those rows.
        counted: The number of rows in the chosen periods, if the question chooses two.
        is_by_position: Whether the sample is that of a session saved in format version 3.
    """

    engine: Engine | None
    rows: int
    limit: int
    groups: tuple[str, ...]
    cases: tuple[Condition, ...] = ()
    totals: int = 0
    counted: int | None = None
    is_by_position: bool = False

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"engine": None}

    @contextmanager
    def connected(self) -> Iterator[Engine]:
        if self.engine is None:
            raise ConnectionError("A copy cannot reach its table. Use save and load instead.")
        with self.engine.querying():
            yield self.engine

    def distinct(self, name: Hashable) -> pd.Series:
        """Fetch a column's distinct values. It stops at `MOST_LISTED` + 1, to show an excess."""
        with self.connected() as engine:
            values = engine.frame.select(value=column_in(name, engine)[0])
            found = engine.fetch(values.drop_nulls().unique().head(MOST_LISTED + 1))
        return pd.Series(found["value"].sort_values(), name=name)


def sample_of(
    engine: Engine, rows: int, limit: int, seed: int, groups: Sequence[Hashable]
) -> tuple[pd.DataFrame, Remote]:
    """Draw at most `limit` of a table's `rows`, by a hash of their values or of their groups.

    The rows come in the order of that hash, so the table's own order has no effect at all.
    A column that varies in the table varies in the sample too.
    """
    keys = [*map(engine.key, groups)]
    if keys and limit / rows * count(engine, engine.frame.select(keys).unique()) < FEWEST_GROUPS:
        keys, groups = [], ()
    values = [x for x, y in engine.types.items() if not y.is_nested() and y != nw.Object]
    floats = [x for x in values if engine.types[x].is_float()]
    drawn = nw.from_native(engine.hashed({"row": values} | ({"number": keys} if keys else {})))
    number = nw.col("number" if keys else "row") % PRIME + PRIME
    if not keys and count(engine, drawn.select("row").unique()) < rows:
        # Equal rows are numbered, or else they would be drawn all together or not at all.
        copy = nw.col("row").cum_count().over("row", order_by=floats or "row")
        drawn, number = drawn.with_columns(copy=copy), number + nw.col("copy")
    share = (limit + SPARE_DEVIATIONS * limit**0.5) / rows
    drawn = scrambled(drawn, number, seed)
    frame = lowest(engine, drawn, share, limit)
    rare: set[int] = set()
    while more := {*_rare_numbers(engine, drawn, frame[values])} - rare:  # They displace others.
        rare, number = rare | more, nw.col("number")
        first = nw.when(number.is_in([*rare])).then(number - PRIME).otherwise(number)
        frame = lowest(engine, drawn.with_columns(number=first), share, limit)
    frame = frame.sort_values(["number", "row", *floats], ignore_index=True)
    remote = Remote(engine, rows, limit, tuple(map(str, groups)))
    return frame[[*engine.types]].set_axis(engine.names, axis=1), remote


def _rare_numbers(engine: Engine, frame: Any, sample: pd.DataFrame) -> list[int]:
    """Return, for each column that only the sample makes constant, a row with another value.

    A value that a sample missed has at most a few rows in each such sample. So one row of it adds
    no more than the sampling error, and it makes the column a feature that rules can name.
    """
    keys = [str(x) for x, y in sample.items() if all(z.nunique(False) == 1 for z in (y[:100], y))]
    numbers: list[int] = []
    for key in keys:
        firsts = frame.group_by(key).agg(nw.col("number").min()).select("number")
        numbers += sorted(map(int, engine.fetch(firsts.sort("number").head(2))["number"]))[1:]
    return numbers


def scrambled(frame: Any, number: nw.Expr, seed: int) -> Any:
    """Add the column "number", which spreads these numbers evenly from 0 to `PRIME`."""
    offset = int(np.random.SeedSequence(seed).generate_state(1)[0]) % PRIME
    return frame.with_columns(number=(number % PRIME * STRIDE + offset) % PRIME)


def lowest(engine: Engine, frame: Any, share: float, limit: int) -> pd.DataFrame:
    """Fetch at most `limit` rows, whose scrambled number is in the lowest `share` of its range.

    Rows with one number are fetched together or not at all.
    """
    frame = frame.filter(nw.col("number") < int(min(share, 1) * PRIME))
    found = engine.fetch(frame.sort("number").head(limit + 1))
    return found[found["number"] < found["number"].max()] if len(found) > limit else found


def count(engine: Engine, frame: Any) -> int:
    return int(engine.fetch(frame.select(nw.len())).to_numpy()[0, 0])
