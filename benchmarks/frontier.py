"""The frontier of a rule, beside a search for each size alone and PRIM's peeling trajectory.

Rules are found on half the rows. Their effects are measured on the other half, as the mean's
distance from that of all rows, in the direction of the first rule.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import syflow_widgets as sw
from benchmarks import pairs, peers
from benchmarks.tables import halves
from benchmarks.yardstick import Mask, show, timed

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
NEAR = 0.1  # A search for one size may miss it by this share.


def frontier_of(session: sw.Session) -> list[sw.Rule]:
    return [*map(sw.Rule.parse, session.frontier("A")["rule"])]


def measure(data: pd.DataFrame, target: str, split: int, has_prim: bool) -> list[dict[str, Any]]:
    if data[target].dtype.kind not in "if":
        data = data.assign(**{target: 1.0 * (data[target] == data[target].mode()[0])})
    seen, unseen = halves(data, split)
    search: Callable[..., sw.Session] = partial(
        sw.discover, seen, target, n_rules=1, progress=False
    )
    session, one = cpu_timed(search)
    rules, seconds = cpu_timed(partial(frontier_of, session))
    sign = np.sign(seen[target][session.mask].mean() - seen[target].mean())
    sought = {"objective": "mean", "direction": "high" if sign > 0 else "low"}

    def effect(mask: Mask) -> float:
        return float(sign * (unseen[target][mask].mean() - unseen[target].mean()))

    boxes: list[peers.Answer] = []
    peeling = np.nan
    if has_prim:
        boxes, peeling = cpu_timed(partial(peers.peeling, seen, target, sign * seen[target]))
    box_sizes, points = np.array([box.mask(seen).sum() for box in boxes]), []
    for rule in rules:
        size = int(rule.mask(seen).sum())
        limits = {"min_size": round((1 - NEAR) * size), "max_size": round((1 + NEAR) * size)}
        alone, own = search(**sought, **limits).subgroups, effect(rule.mask(unseen).to_numpy())
        point = {"points": len(rules), "searches": seconds / one, "PRIM's time": peeling / seconds}
        point["to alone"] = own / effect(alone[0].rule.mask(unseen).to_numpy()) if alone else np.nan
        if boxes and abs(box_sizes / size - 1).min() <= NEAR:
            box = boxes[abs(box_sizes - size).argmin()]
            point |= {"to PRIM": own / effect(box.mask(unseen)), "PRIM's features": box.length}
        points.append(point | {"features": len(rule.features)})
    return points


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds the tables as CSV files")
    parser.add_argument("--splits", type=int, default=2)
    parser.add_argument("--no-prim", action="store_true")
    arguments = parser.parse_args()
    sw.discover(sw.datasets.penguins(), "body_mass_g", progress=False)  # Loads the libraries.
    points = pd.DataFrame(
        {"table": name, **point}
        for name in TABLES
        for split in range(arguments.splits)
        for point in measure(*pairs.table(arguments.folder, name), split, not arguments.no_prim)
    )

    def summary(name: str, rows: pd.DataFrame) -> dict[str, Any]:
        ratios = rows["to alone"].dropna()
        ends = {"least to alone": ratios.min(), "at 0.95": (ratios >= 0.95).mean()}
        medians = {str(x): y for x, y in rows.median(numeric_only=True).items()}
        return {"table": name, **medians, **ends}

    tables = [summary(str(name), rows) for name, rows in points.groupby("table", sort=False)]
    show("Medians over the points", [*tables, summary("all", points)])


if __name__ == "__main__":
    main()
