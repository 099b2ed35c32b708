"""How often rules are supported when they should not be, and when they should.

Each case makes a table with an effect of a given size, in standard deviations, and says whether a
rule was supported. With an effect, that rule must also lie mostly inside the planted subgroup.
"""

import argparse
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.stats import binomtest

import syflow_widgets as sw
from benchmarks.tasks import Draw, frame
from benchmarks.yardstick import show

Case = Callable[[int, float], bool]
PLANTED = sw.Rule.parse("x0 >= 0.65")
NOISE: list[Draw] = [
    lambda random, size: random.normal(size=size),
    lambda random, size: random.lognormal(size=size),
    lambda random, size: random.poisson(0.7, size),
    lambda random, size: random.random(size) < 0.15,
]


def table(seed: int, effect: float, rows: int = 1_000, noise: Draw | None = None) -> pd.DataFrame:
    """With no effect, normal, skewed, tied and true-or-false targets take turns."""
    random = np.random.default_rng([seed, 3])
    data = frame(random.random((rows, 8))).assign(level=random.choice(list("pqrst"), rows))
    target = (noise or NOISE[0 if effect else seed % len(NOISE)])(random, rows)
    return data.assign(y=target + effect * PLANTED.mask(data) if effect else target)


def panel(
    seed: int, effect: float, sizes: Any = 20, people: int = 200, fixed: str = "x0 x1 x2 x3"
) -> pd.DataFrame:
    """Half the target's variance is between people. The `fixed` features are a person's own."""
    random = np.random.default_rng([seed, 4])
    sizes = sizes(random, people) if callable(sizes) else sizes
    person = np.repeat(np.arange(people), sizes)
    data = frame(random.random((len(person), 8))).assign(person=person)
    for name in fixed.split():
        data[name] = random.random(people)[person]
    target = (random.normal(size=people)[person] + random.normal(size=len(person))) / 2**0.5
    if effect:
        return data.assign(y=target + effect * PLANTED.mask(data))
    return data.assign(y=[target, np.exp(target), np.round(target), target > 1][seed % 4])


def search(data: pd.DataFrame, seed: int, **options: Any) -> sw.Session:
    return sw.discover(data, "y", seed=seed, progress=False, **options)


def is_supported(figures: pd.DataFrame, data: pd.DataFrame, effect: float) -> bool:
    rules = figures["rule"][figures["supported"].fillna(False)]
    truth = PLANTED.mask(data)
    # The rows outside a planted subgroup are the same finding.
    shares = (truth[sw.Rule.parse(rule).mask(data)].mean() for rule in rules)
    return any(not effect or share > 0.8 or share < 0.05 for share in shares)


def case(make: Callable[[int, float], pd.DataFrame], **options: Any) -> Case:
    def run(seed: int, effect: float) -> bool:
        data = make(seed, effect)
        return is_supported(search(data, seed, **options).to_frame(), data, effect)

    return run


def doubled(seed: int, effect: float) -> pd.DataFrame:
    return pd.concat([table(seed, effect)] * 2, ignore_index=True)


def wider(seed: int, effect: float, noise: Draw = NOISE[0]) -> pd.DataFrame:
    """The planted subgroup is three times as wide, and as far off as the effect says of that."""
    data = table(seed, 0, noise=noise)
    return data.assign(y=np.where(PLANTED.mask(data), 3 * (data.y + effect), data.y))


def skewed_and_wider(seed: int, effect: float) -> pd.DataFrame:
    return wider(seed, effect, lambda random, size: random.exponential(size=size) - 1)


def best_of_six(seed: int, effect: float) -> bool:
    data = table(seed, effect)
    session = search(data, seed, n_rules=6)
    for subgroup in sorted(session.subgroups, key=lambda each: each.p_value or 1)[1:]:
        session.remove(subgroup.label)
    return is_supported(session.to_frame(), data, effect)


def evaluated_again(seed: int, effect: float) -> bool:
    data = table(seed, effect)
    with warnings.catch_warnings(action="ignore"):
        figures = search(data, seed).evaluate(
            data.sample(frac=1, ignore_index=True, random_state=0)
        )
    return is_supported(figures, data, effect)


def exception(seed: int, effect: float) -> bool:
    """Inside a real subgroup, which is half the rows."""
    return bool(on_fresh_rows(seed, effect, "x1 < 0.5", f"x1 < 0.5 and {PLANTED}")["B"])


def on_fresh_rows(seed: int, effect: float, *rules: str) -> pd.Series:
    old, fresh = (table(x, effect, rows=1_000, noise=NOISE[0]) for x in (2 * seed, 2 * seed + 1))
    old, fresh = (each.assign(y=each.y + 2 * (each.x1 < 0.5)) for each in (old, fresh))
    return search(old, seed, n_rules=0, rules=list(rules)).evaluate(fresh)["supported"]


def unequal(random: np.random.Generator, people: int) -> Any:
    return np.ceil(random.lognormal(2.4, 1.1, people)).astype(int)


# Each with the size of its real effect.
CASES: dict[str, tuple[Case, float]] = {
    "plain rows": (case(table), 0.6),
    "every row twice": (case(doubled), 0.6),
    "direction=high, a wider subgroup": (case(wider, direction="high"), 0.6),
    "direction=low, wider and skewed": (case(skewed_and_wider, direction="low"), -0.6),
    "objective=mean, wider and skewed": (case(skewed_and_wider, objective="mean"), 0.6),
    "six rules, all but the best removed": (best_of_six, 0.6),
    "evaluate on the searched rows": (evaluated_again, 0.6),
    "200 people with 20 rows each": (case(panel, groups="person"), 0.8),
    "the same, with 1 to 200 rows each": (
        case(partial(panel, sizes=unequal), groups="person"),
        0.8,
    ),
    "the same, and the effect within people": (
        case(partial(panel, fixed="x1 x2 x3"), groups="person"),
        0.3,
    ),
    "60 classrooms of 30": (case(partial(panel, sizes=30, people=60), groups="person"), 1.5),
    "200 people, method=mdl": (case(panel, groups="person", method="mdl"), 0.8),
    "an exception to a real subgroup": (exception, 0.6),
}


def intervals(make: Callable[[int, float], pd.DataFrame], seed: int, **options: Any) -> Any:
    """On noise: whether each rule's interval on all rows, and on the held-out ones, lacks zero."""
    figures = search(make(seed, 0), seed, **options).to_frame().dropna(subset="heldout_low")
    ends = (figures[f"{name}_low"] * figures[f"{name}_high"] for name in ("difference", "heldout"))
    return np.column_stack([product > 0 for product in ends])


def rate(name: str, hits: list[bool]) -> dict[str, Any]:
    low, high = binomtest(sum(hits), len(hits)).proportion_ci()
    return {"case": name, "supported": np.mean(hits), "95% from": low, "to": high}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--only", default="", help="the cases whose names hold this text")
    arguments = parser.parse_args()
    runs, parallel, rows = arguments.runs, Parallel(n_jobs=-1), []
    for name, (run, effect) in CASES.items():
        if arguments.only in name:
            false = parallel(delayed(run)(seed, 0) for seed in range(runs))
            true = np.mean(parallel(delayed(run)(seed, effect) for seed in range(runs // 4)))
            rows.append({**rate(name, false), "effect": effect, "power": true})
    show("Tables with a supported rule", rows)
    rows = []
    for name, trial in {
        "intervals, plain rows": partial(intervals, table),
        "intervals, people": partial(intervals, partial(panel, sizes=unequal), groups="person"),
    }.items():
        if arguments.only in name:
            lacks = np.vstack(parallel(delayed(trial)(seed) for seed in range(runs)))
            rows.append(
                {
                    "case": name,
                    "rules": len(lacks),
                    "all rows": lacks[:, 0].mean(),
                    "held out": lacks[:, 1].mean(),
                }
            )
    show("95% intervals that exclude zero on noise", rows)


if __name__ == "__main__":
    main()
