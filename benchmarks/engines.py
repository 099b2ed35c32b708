"""Time and memory for Parquet files that stay in DuckDB, beside one group-by over the same file."""

import argparse
import resource
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import duckdb

import syflow_widgets as sw
from benchmarks.yardstick import show, timed

TRUTH = "x0 >= 0.6 and region == 'r3'"


def write(path: Path, rows: int) -> None:
    """Eight numbers, two columns of levels, and a target that is higher under one rule."""
    numbers = ", ".join(f"round(random(), 4) AS x{j}" for j in range(8))
    levels = "'r' || hash(range) % 6 AS region, 'c' || hash(-range) % 20 AS channel"
    features: Any = duckdb.sql(f"SELECT {numbers}, {levels} FROM range({rows})")
    target = f"round(random() + random() + random() + 0.5 * ({TRUTH})::INT, 4) AS y"
    features.project(f"*, {target}").write_parquet(str(path))


def measure(path: Path) -> dict[str, Any]:
    table = duckdb.read_parquet(str(path))
    session, seconds = timed(lambda: sw.discover(table, "y", progress=False))
    unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9
    _, peer = timed(table.aggregate("region, x0 >= 0.6, avg(COLUMNS('^[xy]'))", "ALL").fetchall)
    first = session.subgroups[0]
    is_exact = first.size == len(table.filter(first.rule.to_sql()))
    figures = {"seconds": seconds, "times a group-by": seconds / peer, "GB": peak}
    return {"rows": len(table), **figures, "exact": is_exact, "rule": str(first.rule)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", type=int, nargs="*", default=[4_000_000, 40_000_000])
    results = []
    for rows in parser.parse_args().rows:
        with tempfile.TemporaryDirectory() as folder:
            write(path := Path(folder, "table.parquet"), rows)
            with ProcessPoolExecutor(1, get_context("spawn")) as fresh:  # For its own peak.
                results.append(fresh.submit(measure, path).result())
    show("Three rules", results)


if __name__ == "__main__":
    main()
