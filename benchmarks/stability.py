"""How `stability()` scales over workers, and whether it tells a planted rule from a lucky one."""

import argparse
from contextlib import ExitStack
from functools import partial

import numpy as np
from distributed import Client
from joblib import cpu_count, parallel_config

import syflow_widgets as sw
from benchmarks.evidence import search, table
from benchmarks.yardstick import show, timed

ROWS, RESAMPLES = 20_000, 30


def scaling(session: sw.Session) -> None:
    """Each pool of workers runs twice, since the first run also imports torch in each."""
    expected, alone = timed(partial(session.stability, RESAMPLES))
    rows = [{"workers": "this process", "seconds": alone, "speed-up": 1.0}]
    # joblib runs a single loky worker in this process.
    for backend, fewest in (("loky", 2), ("dask", 1)):
        for workers in sorted({fewest, 2, cpu_count()}):
            with ExitStack() as stack:
                if backend == "dask":
                    cluster = {
                        "n_workers": workers,
                        "threads_per_worker": 1,
                        "dashboard_address": None,
                    }
                    stack.enter_context(Client(**cluster))  # type: ignore[no-untyped-call]
                stack.enter_context(
                    parallel_config(backend=backend, n_jobs=-1 if backend == "dask" else workers)
                )
                (_, first), (result, seconds) = (
                    timed(partial(session.stability, RESAMPLES)) for _ in range(2)
                )
            figures = {"seconds": seconds, "speed-up": alone / seconds, "first run": alone / first}
            rows.append(
                {"workers": f"{workers} of {backend}", **figures, "same": result.equals(expected)}
            )
    show(f"{RESAMPLES} resamples of {ROWS:,} rows, three rules", rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=12)
    seeds, rows = range(parser.parse_args().seeds), []
    scaling(search(table(0, 0.3, rows=ROWS), 0))
    for effect in (0, 0.3, 0.6):
        sessions = (search(table(seed, effect), seed, n_rules=1) for seed in seeds)
        found = [session.stability(RESAMPLES, n_jobs=-1)["rule_found"][0] for session in sessions]
        rows.append(
            {"effect": effect, "median": np.median(found), "least": min(found), "most": max(found)}
        )
    show("rule_found of the first rule, in 1,000 rows", rows)


if __name__ == "__main__":
    main()
