"""How often rules are supported when they should not be, and when they should."""

import argparse
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import binomtest

import syflow_widgets as sw
from benchmarks.tasks import Draw
from benchmarks.yardstick import show

NOISE: list[Draw] = [
    lambda random, size: random.lognormal(size=size),
    lambda random, size: random.poisson(0.7, size),
    lambda random, size: random.choice(list("abc"), size, p=[0.7, 0.2, 0.1]),
]


def noise_supported(seed: int) -> bool:
    """Continuous, tied and class targets take turns, on tables of 200 to 2,000 rows."""
    random = np.random.default_rng(seed)
    rows = int(random.integers(200, 2000))
    data = pd.DataFrame(random.normal(size=(rows, 8))).add_prefix("x")
    data = data.assign(level=random.choice(list("pqrst"), rows), y=NOISE[seed % 3](random, rows))
    return any(s.supported for s in sw.discover(data, "y", seed=seed, progress=False).subgroups)


def equal_means_supported(seed: int) -> bool:
    """Under objective="mean", on skewed targets whose spread differs and whose mean does not."""
    random = np.random.default_rng(seed)
    data = pd.DataFrame(random.normal(size=(int(random.integers(200, 2000)), 8))).add_prefix("x")
    target = (random.exponential(size=len(data)) - 1) * np.where(data.x0 > 0.5, 3, 1)
    found = sw.discover(data, target, objective="mean", seed=seed, progress=False).subgroups
    return any(s.supported for s in found)


def planted_supported(seed: int) -> bool:
    """The paper's task in 1,000 rows and 10 features. The rule must lie mostly inside it."""
    data, rule = sw.datasets.planted(n_rows=1000, n_features=10, seed=seed)
    found = sw.discover(data, "y", seed=seed, progress=False).subgroups
    return any(s.supported and rule.mask(data)[s.mask].mean() > 0.5 for s in found)


def random_exception_supported(seed: int) -> bool:
    data, rule = sw.datasets.planted(n_rows=2000, n_features=10, seed=seed)
    unused = next(name for name in data if name not in rule.features)
    rules = [rule, rule & sw.Rule.parse(f"{unused} < 0.4")]
    return bool(sw.discover(data, "y", n_rules=0, rules=rules, seed=seed).subgroups[1].supported)


def rate(name: str, trial: Callable[[int], bool], runs: int) -> dict[str, Any]:
    hits = sum(trial(seed) for seed in range(runs))
    low, high = binomtest(hits, runs).proportion_ci()
    return {"case": name, "supported": hits, "runs": runs, "95% from": low, "to": high}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    runs = parser.parse_args().runs
    rows = [
        rate("pure noise, any of three rules", noise_supported, runs),
        rate("equal means, any of three rules", equal_means_supported, runs),
        rate("a planted subgroup in 1,000 rows", planted_supported, runs),
        rate("a random exception to a real subgroup", random_exception_supported, 5 * runs),
    ]
    show("Supported rules", rows)


if __name__ == "__main__":
    main()
