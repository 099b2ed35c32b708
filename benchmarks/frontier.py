"""The frontier of a rule, beside a search for each size alone and PRIM's peeling trajectory.

Rules are found on half the rows. Their effects are measured on the other half, as the mean's
distance from that of all rows, in the direction of the first rule.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import syflow_widgets as sw
from benchmarks import pairs, peers
from benchmarks.tables import halves
from benchmarks.yardstick import show, timed

one_rule = partial(sw.discover, n_rules=1, progress=False)
cpu_timed = partial(timed, clock=time.process_time)
TABLES = [
    "wine_white",
    "insurance",
    "life_expectancy",
    "california_housing",
    "adult",
    "magic",
    "ggplot2/diamonds",
    "modeldata/wa_churn",
    "AER/CPS1988",
    "ISLR/Wage",
]
PRIM_ROWS = 4_000  # It is slow on more.
NEAR = 0.1  # A search for one size may miss it by this share.


def frontier_of(session: sw.Session) -> list[sw.Rule]:
    return [*map(sw.Rule.parse, session.frontier("A")["rule"])]


def with_numeric_target(folder: Path, name: str) -> tuple[pd.DataFrame, str]:
    data, target = pairs.table(folder, name)
    if data[target].dtype.kind not in "if":
        data[target] = 1.0 * (data[target] != data[target].mode()[0])
    return data, target


def effect(unseen: pd.DataFrame, target: str, mask: Any) -> float:
    return float(unseen[target][np.asarray(mask)].mean() - unseen[target].mean())


def beside_searches(data: pd.DataFrame, target: str, split: int) -> Iterator[dict[str, float]]:
    seen, unseen = halves(data, split)
    search: Callable[..., sw.Session] = partial(one_rule, seen, target)
    session, one = cpu_timed(search)
    rules, seconds = cpu_timed(partial(frontier_of, session))
    direction = "high" if effect(seen, target, session.mask) > 0 else "low"
    for rule in rules:
        size = int(rule.mask(seen).sum())
        limits = {"min_size": round((1 - NEAR) * size), "max_size": round((1 + NEAR) * size)}
        for alone in search(objective="mean", direction=direction, **limits).subgroups:
            own, other = (effect(unseen, target, x.mask(unseen)) for x in (rule, alone.rule))
            yield {"points": len(rules), "time, in searches": seconds / one, "ratio": own / other}


def beside_prim(data: pd.DataFrame, target: str, split: int) -> Iterator[dict[str, float]]:
    """PRIM takes only a flag, so both seek the top quarter of the target."""
    values = data[target][:PRIM_ROWS]
    flags = values >= max(values.quantile(0.75), values[values > values.min()].min())
    seen, unseen = halves(data[:PRIM_ROWS].assign(**{target: 1.0 * flags}), split)
    rules, seconds = cpu_timed(lambda: frontier_of(one_rule(seen, target, direction="high")))
    boxes, peeling = cpu_timed(partial(peers.peeling, seen, target, seen[target]))
    sizes = np.array([box.mask(seen).sum() for box in boxes])
    for rule in rules:
        if (distances := abs(sizes / rule.mask(seen).sum() - 1)).min() <= NEAR:
            box = boxes[distances.argmin()]
            own, other = (effect(unseen, target, x.mask(unseen)) for x in (rule, box))
            lengths = {"features": len(rule.features), "PRIM's features": box.length}
            yield {**lengths, "its time over ours": peeling / seconds, "ratio": own / other}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds the tables as CSV files")
    parser.add_argument("--splits", type=int, default=2)
    arguments = parser.parse_args()
    frontier_of(one_rule(sw.datasets.penguins(), "body_mass_g"))  # Loads the libraries.

    def summary(name: str, rows: pd.DataFrame) -> dict[str, Any]:
        medians = {str(x): y for x, y in rows.median(numeric_only=True).items()}
        return {"table": name, **medians, "share at 0.95": (rows["ratio"] >= 0.95).mean()}

    for compare in (beside_searches, beside_prim):
        points = pd.DataFrame(
            {"table": name, **point}
            for name in TABLES
            for split in range(arguments.splits)
            for point in compare(*with_numeric_target(arguments.folder, name), split)
        )
        tables = [summary(str(name), rows) for name, rows in points.groupby("table", sort=False)]
        show(f"Medians {compare.__name__.replace('_', ' ')}", [*tables, summary("all", points)])


if __name__ == "__main__":
    main()
