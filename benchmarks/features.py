"""The CPU time of each public call on a small and a large table, beside that of a first rule."""

import argparse
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import syflow_widgets as sw
from benchmarks.tasks import frame
from benchmarks.yardstick import show, timed

cpu_timed = partial(timed, clock=time.process_time)


def table(rows: int, seed: int = 0) -> pd.DataFrame:
    """Twelve numbers, two categories and a date, with three subgroups."""
    random = np.random.default_rng(seed)
    data = frame(random.random((rows, 12))).assign(
        region=random.choice(list("abcdef"), rows),
        shop=random.choice([f"shop {j}" for j in range(80)], rows),
        day=pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 700, rows), "D"),
    )
    shifts = ((data.x0 > 0.6) & (data.x1 < 0.5)) - 0.8 * (data.region == "a") + (data.x2 > 0.9)
    return data.assign(y=random.normal(shifts))


def calls(data: pd.DataFrame, path: Path) -> dict[str, Callable[[sw.Session], Any]]:
    """They are made in this order, on one session."""
    fresh = table(len(data), seed=1)
    return {
        "to_frame": lambda s: s.to_frame(),
        "reading": lambda s: s.reading,
        "overlaps": lambda s: s.overlaps(),
        "contributions": lambda s: s.subgroups[0].contributions(),
        "history": lambda s: s.subgroups[0].history,
        "simulate": lambda s: s.subgroups[0].simulate(1_000),
        "alternatives": lambda s: s.alternatives("A"),
        "frontier": lambda s: s.frontier("A"),
        "stability(2)": lambda s: s.stability(2),
        "evaluate": lambda s: s.evaluate(fresh),
        "chart": lambda s: s.chart().to_dict(),
        "to_html": lambda s: s.to_html(path.with_suffix(".html")),
        "to_code": lambda s: s.to_code("data"),
        "save": lambda s: s.save(path),
        "load": lambda _: sw.load(path, data),
        "Explorer": lambda s: sw.Explorer(s),
        "add": lambda s: s.add("x3 > 0.5 and region != 'b'"),
        "edit": lambda s: s.edit(-1, "x3 > 0.6"),
        "rerun": lambda s: s.rerun("A"),
        "refine": lambda s: s.refine("A"),
        "drop": lambda s: s.drop("x2"),
        "undo": lambda s: s.undo(),
        "adjust": lambda s: s.adjust("x2"),
    }


def measure(rows: int, folder: Path) -> dict[str, float]:
    data = table(rows)
    search = partial(sw.discover, data, "y", progress=False)
    seconds = {"a first rule": cpu_timed(partial(search, n_rules=1))[1]}
    session, seconds["three rules"] = cpu_timed(search)
    for name, call in calls(data, folder / "session.json").items():
        seconds[name] = cpu_timed(partial(call, session))[1]
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000, 500_000])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        measure(300, Path(folder))  # Loads the libraries.
        runs = {rows: measure(rows, Path(folder)) for rows in arguments.rows}
    columns = {f"{x:,} rows": y for x, y in runs.items()}
    seconds = pd.DataFrame(columns).rename_axis("call")
    ratios = (seconds / seconds.iloc[0]).add_suffix(", in first rules")
    show("CPU seconds", [{"call": name, **row} for name, row in seconds.join(ratios).iterrows()])


if __name__ == "__main__":
    main()
