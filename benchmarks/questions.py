"""`given`, `compare`, `weights`, `exposure` and `event`: recovery beside a tree, and speed."""

import argparse
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.tree import DecisionTreeRegressor
from statsmodels.duration.survfunc import SurvfuncRight

import syflow_widgets as sw
from benchmarks.planted_questions import PLANTED, QUESTIONS, ROWS, Asked, Maker
from benchmarks.yardstick import f1, show, timed

SPEED_ROWS = 50_000


def search(asked: Asked, seed: int, **options: Any) -> sw.Session:
    return sw.discover(asked.data, "y", seed=seed, progress=False, **asked.options, **options)


def pseudo_outcome(asked: Asked) -> tuple[Any, Any]:
    """What an analyst would give a tree, with its weights."""
    data, options = asked
    y = data.y.astype(float) if data.y.dtype.kind in "bif" else (data.y == "c").astype(float)
    if "given" in options:
        given = pd.get_dummies(data[options["given"]])
        return y - HistGradientBoostingRegressor(random_state=0).fit(given, y).predict(given), None
    if "compare" in options:  # The transformed outcome, centred in each arm.
        treated = data.arm == data.arm.max()
        centred = y - y.groupby(treated).transform("mean")
        return centred * (treated - treated.mean()) / treated.var(), None
    if "exposure" in options:
        return y / data.years, data.years
    if "event" in options:  # Martingale residuals.
        curve = SurvfuncRight(y, data.died)
        hazards = np.append(0, np.cumsum(curve.n_events / curve.n_risk))
        return data.died - hazards[curve.surv_times.searchsorted(y, side="right")], None
    return y, data.w


def tree(asked: Asked) -> Any:
    """The rows of the leaf that stands out most, in a tree of depth 2 on as many rows as we get."""
    outcome, weights = pseudo_outcome(asked)
    weights = np.ones(len(outcome)) if weights is None else weights.to_numpy()
    named = np.hstack([*asked.options.values()])
    inputs, seen = (
        pd.get_dummies(asked.data.drop(columns=["y", *named], errors="ignore")),
        slice(3 * len(outcome) // 4),
    )
    fitted = DecisionTreeRegressor(max_depth=2, min_samples_leaf=100, random_state=0)
    leaves = fitted.fit(inputs[seen], outcome[seen], weights[seen]).apply(inputs)
    excess = weights * (outcome - np.average(outcome, weights=weights))
    scores = np.bincount(leaves[seen], excess[seen]) ** 2 / np.bincount(
        leaves[seen], weights[seen]
    ).clip(1e-9)
    return leaves == scores.argmax()


def recovery(make: Maker, effect: float, seed: int) -> list[float]:
    asked = make(seed, effect, ROWS)
    unasked = Asked(asked.data.drop(columns=["w", "years", "died"], errors="ignore"), {})
    masks = [search(each, seed, n_rules=1).subgroups[0].mask for each in (asked, unasked)]
    return [
        f1(np.asarray(mask), PLANTED.mask(asked.data).to_numpy()) for mask in (*masks, tree(asked))
    ]


def speed(make: Maker) -> dict[str, float]:
    """Each search runs on a new table. The plain one has the same features and target."""
    times = []
    for seed in range(4):
        asked = make(seed, 1, SPEED_ROWS)
        pair = asked, Asked(asked.data.drop(columns=["w", "years", "died"], errors="ignore"), {})
        times.append([timed(partial(search, each, seed, n_rules=1))[1] for each in pair])
    own, plain = np.median(times[1:], axis=0)  # The first also loads libraries.
    return {"seconds": own, "plain": plain, "ratio": own / plain}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--only", default="", help="the questions whose names hold this text")
    parser.add_argument("--speed", action="store_true", help="measure only that")
    arguments, parallel, rows = parser.parse_args(), Parallel(n_jobs=-1), []
    for name, make in QUESTIONS.items():
        if arguments.only not in name:
            continue
        figures: dict[str, Any] = {"question": name}
        for effect, suffix in () if arguments.speed else ((1, ""), (0.5, ", half")):
            f1s = parallel(delayed(recovery)(make, effect, x) for x in range(arguments.seeds))
            names = (f"{method}{suffix}" for method in ("ours", "unasked", "tree"))
            figures |= dict(zip(names, np.mean(f1s, axis=0), strict=True))
        if arguments.speed:
            figures |= speed(make)
        rows.append(figures)
    show("A first rule on 50,000 rows" if arguments.speed else "Mean F1", rows)


if __name__ == "__main__":
    main()
