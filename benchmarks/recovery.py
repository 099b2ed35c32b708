"""How well planted subgroups are recovered, with default options."""

import argparse
from functools import partial
from typing import Any, get_args

import numpy as np

import syflow_widgets as sw
from benchmarks import tasks
from benchmarks.tasks import Maker
from benchmarks.yardstick import f1, show
from syflow_widgets.datasets.synthetic import Shape

SHAPES: dict[str, Maker] = {shape: partial(tasks.paper, shape=shape) for shape in get_args(Shape)}
WIDTHS: dict[str, Maker] = {
    f"{features} features, {conditions} conditions": partial(
        tasks.paper, shape="uniform", n_features=features, n_conditions=conditions
    )
    for features in (10, 100, 1000)
    for conditions in (4, 10)
}
HARD: dict[str, Maker] = {
    "skewed features": tasks.skewed_features,
    "correlated features": tasks.correlated_features,
    "categorical features": tasks.categorical_features,
    **{
        name: partial(tasks.other_target, outside=outside, inside=inside)
        for name, (outside, inside) in tasks.TARGETS.items()
    },
    "XOR": tasks.xor,
}
SMALL: dict[str, Maker] = {
    f"1% of rows, {shape}, {conditions} conditions": partial(
        tasks.paper, shape=shape, share=0.01, n_conditions=conditions
    )
    for shape in ("normal", "uniform")
    for conditions in (1, 2, 4)
}
# With no learning, the finish climbs from the best single cut.
VARIANTS = {
    "annealing alone": sw.Schedule(finish=False),
    "finish alone": sw.Schedule(steps=1, rule_learning_rate=0),
    "both": sw.Schedule(),
}


def recover(name: str, make: Maker, seeds: range, **options: Any) -> dict[str, Any]:
    scores, exact = [], 0
    for seed in seeds:
        task = make(seed)
        found = sw.discover(task.data, "y", n_rules=1, progress=False, **options).subgroups
        scores.append(max((f1(s.mask, truth) for s in found for truth in task.truths), default=0))
        exact += any(set(s.rule.features) == task.features for s in found)
    return {"task": name, **_spread(scores), "just the planted features": f"{exact}/{len(seeds)}"}


def recover_three(seeds: range) -> dict[str, Any]:
    scores = []
    for seed in seeds:
        task = tasks.three_subgroups(seed)
        found = sw.discover(task.data, "y", n_rules=4, progress=False).subgroups
        scores += [max(f1(subgroup.mask, truth) for subgroup in found) for truth in task.truths]
    return {"task": "three subgroups among four rules", **_spread(scores)}


def _spread(scores: list[float]) -> dict[str, Any]:
    return {"least F1": min(scores), "median F1": np.median(scores), "mean F1": np.mean(scores)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--device", default="auto")
    arguments = parser.parse_args()
    seeds, run = range(arguments.seeds), partial(recover, device=arguments.device)
    for variant, schedule in VARIANTS.items():
        rows = [run(name, make, seeds, schedule=schedule) for name, make in SHAPES.items()]
        show(f"The paper's section 5.1: {variant}", rows)
    for title, makers in {"Width": WIDTHS, "Hard cases": HARD, "Small subgroups": SMALL}.items():
        show(title, [run(name, make, seeds) for name, make in makers.items()])
    show("Several subgroups", [recover_three(seeds)])


if __name__ == "__main__":
    main()
