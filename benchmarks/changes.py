"""`change=` beside wise-pizza, on real incidents and on planted changes."""

import argparse
import json
import logging
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from wise_pizza import explain_changes_in_average

import syflow_widgets as sw
from benchmarks.planted_changes import EVEN, KINDS, TOTALS, Totals, as_totals, incident, orders
from benchmarks.yardstick import f1, show, timed
from syflow_widgets.arrays import Bools

# The rows of a table have a `value`, a `size` and whether they are `later`.
Method = Callable[[pd.DataFrame], Bools]
OWN = ["value", "size", "later"]
FRESH_SEEDS = range(100, 110)  # The score's constants were chosen on seeds below these.
CAUSES = (1, 0), (1, 1), (1, 2), (1, 3), (2, 2), (3, 2), (3, 3)  # How many, of how many conditions.
SEEDS, PICKS_THE_CAUSE = range(10), 0.95


def ours(rows: pd.DataFrame) -> Bools:
    options: Any = {"exposure": "size", "change": "later", "n_rules": 1}
    return sw.discover(rows, "value", progress=False, **options).mask.to_numpy()


def wise_pizza(segments: int) -> Method:
    """Its first segment, of so many. It takes only levels, so numbers are cut into quarters."""

    def method(rows: pd.DataFrame) -> Bools:
        levels = rows.drop(columns=OWN)
        for name in levels.select_dtypes("number"):
            levels[name] = pd.qcut(levels[name], 4, labels=False).astype(str)
        names, both = list(map(str, levels)), levels.fillna("none").join(rows[OWN])
        periods = (x.groupby(names, as_index=False).sum() for _, x in both.groupby("later"))
        found = []
        with suppress(ValueError):  # Its lasso fails where it has selected nothing.
            options = {"max_segments": segments, "max_depth": 3}
            found = explain_changes_in_average(*periods, names, "value", "size", **options).segments
        first = found[0]["segment"] if found else {}
        return np.asarray((both[[*first]] == pd.Series(first, dtype=str)).all(axis=1))

    return method


METHODS = {"ours": ours, "wise-pizza, 1": wise_pizza(1), "wise-pizza, 3": wise_pizza(3)}


def incidents(folder: Path) -> Iterator[tuple[pd.DataFrame, Bools]]:
    counts = {"stalling": int, "viewers": int, "incident": int, "during": bool}
    kinds: Any = dict.fromkeys(["cdn", "bitrate", "device", "p2p", "isp"], str) | counts
    table = pd.read_csv(folder / "incidents.csv.gz", dtype=kinds)
    table = table.rename(columns=dict(zip(["stalling", "viewers", "during"], OWN, strict=True)))
    causes = json.loads((folder / "incident_causes.json").read_text("utf-8"))
    for (_, rows), cause in zip(table.groupby("incident"), causes, strict=True):
        truth = [(rows[[*each]] == pd.Series(each)).all(axis=1) for each in cause]
        yield rows.drop(columns="incident").dropna(axis=1, how="all"), np.any(truth, axis=0)


def judged(method: Method, tables: list[tuple[pd.DataFrame, Bools]]) -> dict[str, float]:
    method(tables[0][0])  # Loads its libraries.
    scores, times = [], []
    for rows, truth in tables:
        (mask, seconds), sizes = timed(partial(method, rows)), rows["size"].to_numpy()
        scores.append(2 * sizes[mask & truth].sum() / (sizes[mask].sum() + sizes[truth].sum()))
        times.append(seconds)
    exact = sum(score >= PICKS_THE_CAUSE for score in scores)
    return {"exact": exact, "mean F1": float(np.mean(scores)), "seconds": float(np.median(times))}


def causes_found(kind: Totals, causes: int, conditions: int) -> float:
    """Return the mean F1, by rows, of each planted cause and the rule that is most like it."""
    scores = []
    for seed in FRESH_SEEDS:
        frame, truths, options = incident(kind, seed, causes, conditions)
        found = sw.discover(frame, "value", progress=False, **options).subgroups
        scores += [max((f1(x.mask.to_numpy(), y) for x in found), default=0) for y in truths]
    return float(np.mean(scores))


def is_any_supported(frame: pd.DataFrame, **options: Any) -> bool:
    session = sw.discover(frame, "value", change="month", progress=False, **options)
    return any(each.supported for each in session.subgroups)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds incidents.csv.gz and its causes")
    logging.disable(logging.WARNING)
    real = [*incidents(parser.parse_args().folder)]
    show(f"{len(real)} incidents", [{"method": x, **judged(y, real)} for x, y in METHODS.items()])
    for kind in KINDS:
        planted = [
            (frame.assign(size=1, later=frame.month == "June").drop(columns="month"), truth)
            for frame, truth in (orders(kind, seed) for seed in SEEDS)
        ]
        show(kind, [{"method": x, **judged(y, planted)} for x, y in METHODS.items()])
    show(
        "Planted incidents, mean F1",
        [
            {"causes": x, "conditions": y} | {z: causes_found(z, x, y) for z in TOTALS}
            for x, y in CAUSES
        ],
    )
    false = []
    for even in EVEN:
        frames = [orders(even, seed).frame for seed in SEEDS]
        totals = [*map(as_totals, frames)]
        counts = {
            "cases": sum(map(is_any_supported, frames)),
            "ratios": sum(is_any_supported(x, exposure="orders") for x in totals),
            "totals": sum(is_any_supported(x, aggregate="sum", ignore="orders") for x in totals),
        }
        false.append({"change": even, **counts, "of": len(SEEDS)})
    show("Tables with a supported rule, where the change is the same everywhere", false)


if __name__ == "__main__":
    main()
