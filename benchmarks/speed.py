"""The time and memory of a search, each beside a peer in the same run. Use an idle machine."""

import argparse
import os
import subprocess
import sys
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from time import process_time
from typing import Any

import numpy as np
import torch

import syflow_widgets as sw
from benchmarks import modest, paper, peers, tasks
from benchmarks.tables import public_table, read
from benchmarks.yardstick import f1, show, timed

REPEATS, SEEDS = 9, 5
one_rule = partial(sw.discover, n_rules=1, progress=False)


def typical(work: Callable[[], object]) -> float:
    return median(timed(work)[1] for _ in range(REPEATS))


def beside_peers(_: Path) -> list[dict[str, Any]]:
    """RSD is too slow on this table, and is compared on the real ones."""
    task = tasks.paper(0, shape="uniform")
    ours = typical(lambda: one_rule(task.data, "y"))
    found = one_rule(task.data, "y").subgroups[0]
    rows = [{"method": "ours", "F1": f1(found.mask, task.truths[0]), "seconds": ours, "ratio": 1}]
    methods = {
        "beam, mean": peers.beam_by_mean(),
        "beam, KL": peers.beam_by_kl(0.5, depth=8),
        "PRIM": peers.prim(0.5),
        "the paper, plainly": paper.plain_syflow(),
    }
    for name, find in methods.items():
        answer, seconds = timed(partial(find, task.data, "y"))
        quality = f1(answer.mask(task.data), task.truths[0])
        rows.append({"method": name, "F1": quality, "seconds": seconds, "ratio": seconds / ours})
    return rows


def beside_the_fastest_peer(_: Path) -> list[dict[str, Any]]:
    """optikon and we take turns, so that both meet the same load. Times are of the CPU."""
    methods, rows = {"ours": peers.product(), "optikon": peers.greedy()}, []
    makers: dict[str, tasks.Maker] = {
        "20,000 × 100, the paper's task": tasks.paper,
        "200,000 × 15, 0.3 SD": partial(modest.shifted, shift=0.3, n_rows=200_000),
        "20,000 × 15, 0.3 SD": partial(modest.shifted, shift=0.3),
        "2,000 × 15, 0.8 SD": partial(modest.shifted, shift=0.8, n_rows=2_000),
    }
    for name, make in makers.items():
        runs = []
        for seed in (0, *range(SEEDS)):
            data, (truth,), features = make(seed)
            told = peers.greedy(depth=len(features) * (2 if make is tasks.paper else 1))
            run = {"F1, optikon told the depth": f1(told(data, "y").mask(data), truth)}
            for method, find in methods.items():
                answer, run[f"seconds, {method}"] = timed(partial(find, data, "y"), process_time)
                run[f"F1, {method}"] = f1(answer.mask(data), truth)
            runs.append(
                run | {"its time over ours": run["seconds, optikon"] / run["seconds, ours"]}
            )
        rows.append({"table": name, **{x: median(run[x] for run in runs[1:]) for x in runs[0]}})
    return rows


def steering(folder: Path) -> list[dict[str, Any]]:
    insurance = public_table(folder, "insurance")
    housing = public_table(folder, "california_housing")
    first = typical(lambda: one_rule(housing, "median_house_value"))
    rows = [
        {
            "work": "insurance, first rule",
            "seconds": typical(lambda: one_rule(insurance, "charges")),
        },
        {"work": "California, first rule", "seconds": first, "ratio": 1},
    ]

    def after(command: str, feature: Any) -> tuple[float, float]:
        """Seconds, and their ratio to the search just before, as a machine's speed drifts."""
        session, before = timed(lambda: one_rule(housing, "median_house_value"))
        if command == "drop":
            seconds = timed(lambda: session.drop(feature))[1]
        else:
            session.lock(0, feature)
            seconds = timed(lambda: session.rerun(0))[1]
        return seconds, seconds / before

    for feature in one_rule(housing, "median_house_value").subgroups[0].rule.features:
        for command in ("lock", "drop"):
            seconds, ratio = np.median([after(command, feature) for _ in range(REPEATS)], axis=0)
            rows.append({"work": f"{command} {feature}", "seconds": seconds, "ratio": ratio})
    return rows


def long_tables(_: Path) -> list[dict[str, Any]]:
    return [_long_table(rows) for rows in (100_000, 1_000_000)]


def _long_table(rows: int) -> dict[str, Any]:
    data, (truth,), _ = tasks.paper(0, n_rows=rows, n_features=50)
    sorting = typical(lambda: [np.argsort(data[name].to_numpy())[0] for name in data.columns[:-1]])
    ours = typical(lambda: one_rule(data, "y", device="cpu"))
    tracemalloc.start()  # It sees NumPy's arrays. torch's stay the same size for any long table.
    found = one_rule(data, "y", device="cpu").subgroups[0]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return {
        "rows": rows,
        "F1": f1(found.mask, truth),
        "seconds": ours,
        "ratio to argsort": ours / sorting,
        "extra memory, in frames": peak / data.memory_usage().sum(),
    }


def cold_start(_: Path) -> list[dict[str, Any]]:
    programs = {
        "import pandas and torch": "import pandas, torch",
        "import syflow_widgets": "import syflow_widgets",
        "import, and a first rule": "import syflow_widgets as sw; "
        "sw.discover(sw.datasets.penguins(), 'body_mass_g', n_rules=1, progress=False)",
    }
    seconds = {
        name: typical(partial(subprocess.run, [sys.executable, "-c", program], check=True))
        for name, program in programs.items()
    }
    floor = seconds["import pandas and torch"]
    return [{"new process": k, "seconds": v, "ratio": v / floor} for k, v in seconds.items()]


def busy_cores(folder: Path) -> list[dict[str, Any]]:
    """While other processes keep every core busy, beside the same with torch told to use one."""
    search = partial(one_rule, read(folder, "insurance"), "charges")
    spinners = [
        subprocess.Popen([sys.executable, "-c", "while 1: pass"])
        for _ in range(os.cpu_count() or 1)
    ]
    threads = torch.get_num_threads()
    try:
        usual = typical(search)
        torch.set_num_threads(1)
        alone = typical(search)
    finally:
        torch.set_num_threads(threads)
        for each in spinners:
            each.kill()
    return [{"by default": usual, "on one thread": alone, "ratio": usual / alone}]


def main() -> None:
    peered = beside_the_fastest_peer, beside_peers
    parts = {f.__name__: f for f in (steering, long_tables, cold_start, busy_cores, *peered)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds the tables as CSV files")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    arguments = parser.parse_args()
    one_rule(sw.datasets.penguins(), "body_mass_g")  # Loads the libraries.
    for name in arguments.only:
        show(name.replace("_", " ").capitalize(), parts[name](arguments.folder))


if __name__ == "__main__":
    main()
