"""What each tuned constant of the search is worth: the results with that one switched off."""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np

from benchmarks import modest, peers, recovery, tasks
from benchmarks.tables import PAPER_TABLES, halves, read
from benchmarks.yardstick import HistogramScore, show
from syflow_widgets import tuning

# Values that take a constant's mechanism away, or as good as.
OFF: dict[str, Any] = {
    "SCALE_COST": 0,
    "SHAPE_COST": 0,
    "TARGET_BIN_PARTS": 1,
    "CUT_EXPONENT": 1,
    "IRRELEVANCE_COSTS": (0, 0),
    "FAINT_NATS": 1e-9,
    "LEAST_CAUTION": 1,
    "CONTRAST_ALLOWANCE": 0,
    "ENOUGH_NATS": 0,
    "JUMPS": (),
    "BATCH_NATS": 1e-9,
    "SETTLING_SHARE": 1e-9,
    "REFINED_RIVALS": 0,
    "MOST_REWORDED": 0,
    "EXPLORING_SHARE": 1e-9,
    "LEAST_GAIN": 0,
    "EDGE_NATS": (0, 0),
    "ROUNDING_NATS": 0,
    "HANDFUL": 0,
    "WORD_COST": 0,
    "SURE_NATS": -np.inf,
    "NEAR_TIE": 0,
    "EDGE_LOSS": np.inf,
    "SHARP_NATS": np.inf,
}
SUITES: dict[str, list[tasks.Maker]] = {
    "faint": [modest.TREE_SEES[f"{case} rows"] for case in ("0.5 SD in 2,000", "1.2 SD in 300")] * 3
    + [modest.TREE_SEES["0.2 SD in 20,000 rows"]],
    "faintest": [partial(modest.shifted, shift=0.3, n_rows=2_000)] * 5,
    "fine": [modest.TREE_IS_BLIND["5% in a spike 0.002 SD wide"]],
    "levels": [tasks.many_levels] * 2,
    "wide": [partial(modest.shifted, shift=0.6, n_rows=2_000, n_features=99)] * 3,
    "short": [partial(tasks.paper, n_rows=rows, n_features=10) for rows in (500, 1_000) * 3],
    "planted": [recovery.SHAPES["normal"]],
}


def results(folder: Path, seeds: int, name: str | None) -> dict[str, Any]:
    """Mean F1 on each suite, and the mean score on unseen halves. No other benchmark's seeds."""
    figures: dict[str, Any] = {"switched off": name or "nothing"}
    with mock.patch.dict(vars(tuning), {name: OFF[name]} if name else {}):
        for suite, makers in SUITES.items():
            runs = enumerate(makers * seeds, 1000)
            figures[suite] = np.mean([modest.recover(peers.product(), make(i)) for i, make in runs])
        real = []
        for table, about in PAPER_TABLES.items():
            for seen, unseen in map(
                partial(halves, read(folder, table)), range(1000, 1000 + 2 * seeds)
            ):
                answer = peers.product()(seen, about.target)
                real.append(
                    (HistogramScore(unseen[about.target], 0.5)(answer.mask(unseen)), answer.length)
                )
    figures["real"], figures["conditions"] = np.mean(real, axis=0)
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds the tables as CSV files")
    parser.add_argument("--seeds", type=int, default=8)
    parser.add_argument("--only", nargs="+", choices=OFF, default=OFF)
    arguments = parser.parse_args()
    with ProcessPoolExecutor() as pool:
        rows = pool.map(
            partial(results, arguments.folder, arguments.seeds), [None, *arguments.only]
        )
        show("With one constant switched off", list(rows))


if __name__ == "__main__":
    main()
