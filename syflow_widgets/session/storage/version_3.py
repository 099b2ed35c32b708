"""Draws a sample as the sessions of format version 3 did: by each row's position in its engine."""

from collections.abc import Hashable, Sequence
from typing import Any

import narwhals.stable.v2 as nw
import pandas as pd

from syflow_widgets.rules.engines import Engine
from syflow_widgets.table.sampling import PRIME, Remote, lowest, scrambled


def sample_by_position(
    engine: Engine, rows: int, limit: int, seed: int, groups: Sequence[Hashable], library: str
) -> tuple[pd.DataFrame, Remote]:
    """Return the sample in the table's order. `library` is that of the table which was passed."""
    keys = [*map(engine.key, groups)]
    numbered = nw.from_native(_numbered(engine, keys or ["c0"], library))
    number = nw.col("number" if keys else "position") % PRIME + PRIME
    frame = lowest(engine, scrambled(numbered, number, seed), limit / rows, limit)
    frame = frame.sort_values("position", ignore_index=True)[[*engine.types]]
    remote = Remote(engine, rows, limit, tuple(map(str, groups)), is_by_position=True)
    return frame.set_axis(engine.names, axis=1), remote


def _numbered(engine: Engine, keys: list[str], library: str) -> Any:
    """Add each row's `position`, and the engine's own hash of `keys` as `number`."""
    table = engine.frame.to_native()
    if engine.library == "DuckDB":
        number = f"CAST(hash({', '.join(keys)}) >> 1 AS BIGINT)"
        if library == "Ibis":
            texts = ", ".join(f"CAST({x} AS TEXT)" for x in keys)
            number = f"hash(concat_ws('|', {texts}))::BIT::BIGINT"
        return table.project(f"*, row_number() OVER () AS position, {number} AS number")
    if engine.library == "polars":
        import polars as pl

        hashes = (pl.struct(keys).hash() // 2).cast(pl.Int64)
        table = table.with_row_index("position", 1)
        return table.with_columns(pl.col("position").cast(pl.Int64), number=hashes)
    if engine.library == "Spark":
        from pyspark.sql import functions

        position = functions.monotonically_increasing_id() + 1
        return table.withColumns({"position": position, "number": functions.xxhash64(*keys)})
    table = engine.hashed({"number": keys})  # No session was saved here, so this is other data.
    return table.mutate(position=table["number"])
