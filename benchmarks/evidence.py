"""How often rules are supported when they should not be, and when they should.

Each case makes a table with an effect of a given size, in standard deviations, and says whether a
rule was supported. With an effect, that rule must also lie mostly inside the planted subgroup.
With none, a scripted analyst goes on from the search and tries the luckiest rules that there are.
"""

import argparse
import re
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.stats import binomtest

import syflow_widgets as sw
from benchmarks.analyst import Analyst, is_fooled
from benchmarks.tasks import Draw, frame
from benchmarks.yardstick import show

Case = Callable[[int, float], bool]
PLANTED, REAL = sw.Rule.parse("x0 >= 0.65"), "x1 < 0.5"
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
        session = search(data, seed, **options)
        return is_supported(session.to_frame(), data, effect) if effect else is_fooled(session)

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
    session = search(data, seed, n_rules=6, holdout=0.25)
    for subgroup in sorted(session.subgroups, key=lambda each: each.p_value or 1)[1:]:
        session.remove(subgroup.label)
    return is_supported(session.to_frame(), data, effect)


def evaluated_again(seed: int, effect: float) -> bool:
    data = table(seed, effect)
    with warnings.catch_warnings(action="ignore"):
        figures = search(data, seed, holdout=0.25).evaluate(
            data.sample(frac=1, ignore_index=True, random_state=0)
        )
    return is_supported(figures, data, effect)


def exception(seed: int, effect: float) -> bool:
    """Inside a real subgroup, which is half the rows."""
    return bool(on_fresh_rows(seed, effect, REAL, f"{REAL} and {PLANTED}").fillna(False)["B"])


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
    "holdout, all but the best of six rules removed": (best_of_six, 0.6),
    "holdout, evaluate on the searched rows": (evaluated_again, 0.6),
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


TARGETS: dict[str, Draw] = {
    **dict(zip(["normal", "skewed", "counts", "a rate of 15%"], NOISE, strict=True)),
    "tied": lambda random, size: random.choice(5, size, p=[0.05, 0.05, 0.1, 0.3, 0.5]),
    "a rate of 2%": lambda random, size: random.random(size) < 0.02,
    "mostly zeros": lambda random, size: (random.random(size) < 0.1) * random.lognormal(size=size),
    "five classes": lambda random, size: random.choice(list("abcde"), size),
}


def hunted(seed: int, noise: Draw, rows: int = 1_000) -> bool:
    """Whether the search or the analyst gets a tick, for a level or for a spread."""
    return is_fooled(search(table(seed, 0, rows, noise), seed), spread=True)


def restless(seed: int) -> pd.DataFrame:
    """Each of 100 people has a spread of their own, which no feature foretells."""
    random, data = np.random.default_rng([seed, 8]), panel(seed, 0, sizes=10, people=100)
    scales = random.lognormal(0, 0.5, 100)[data["person"]]
    return data.assign(y=scales * random.normal(size=len(data)))


def hunted_in_groups(seed: int) -> bool:
    return is_fooled(search(restless(seed), seed, groups="person"), spread=True)


def narrow_window(seed: int) -> bool:
    random, rows = np.random.default_rng([seed, 7]), 1_000_000
    data = pd.DataFrame({"x": random.random(rows), "y": NOISE[seed % len(NOISE)](random, rows)})
    session = search(data, seed, n_rules=0)
    session.add(Analyst(session).window("x"))
    return bool(session.subgroups[0].supported)


def noise_condition(seed: int) -> bool:
    """Whether the luckiest further condition of a real rule is supported, or its exception is."""
    data = table(seed, 0, noise=NOISE[seed % 3])
    data["y"] += 2 * (real := sw.Rule.parse(REAL)).mask(data)
    session, verdicts = search(data, seed, n_rules=0, rules=real), []
    for sign in (1, -1):
        for rule in Analyst(session).rules(sign, real.mask(data).to_numpy()):
            session.add(real & rule)
            conditions = session.subgroups[1].contributions().query("feature != 'x1'")
            verdicts += [session.subgroups[1].supported, conditions["supported"].any()]
            session.undo()
    return any(verdicts)


HUNTS: dict[str, Callable[[int], bool]] = {
    **{name: partial(hunted, noise=noise) for name, noise in TARGETS.items()},
    "normal, in 60 rows": partial(hunted, noise=NOISE[0], rows=60),
    "normal, in 10,000 rows": partial(hunted, noise=NOISE[0], rows=10_000),
    "people who differ in spread": hunted_in_groups,
    "narrow windows in a million rows": narrow_window,
    "a noise condition inside a real rule": noise_condition,
}


def coverage(seed: int) -> list[bool]:
    """Whether a first rule's ordinary and corrected intervals cover its true difference."""
    effect, noise = [0, 0.2, 0.4][seed % 3], NOISE[seed % 2]
    data = table(seed, effect, noise=noise)
    session = search(data, seed, n_rules=1, objective="mean")
    if not session.subgroups:
        return []
    row, shifts = session.to_frame().iloc[0], effect * PLANTED.mask(data)
    truth = shifts[session.mask].mean() - shifts[~session.mask].mean()
    return [row[f"{x}_low"] <= truth <= row[f"{x}_high"] for x in ("estimate", "corrected")]


def is_changed_by_shuffling(seed: int) -> bool:
    data = table(seed, 0.3 * (seed % 3), rows=[300, 3_000, 30_000][seed // 3 % 3])
    sessions = (search(x, 0, n_rules=1) for x in (data, data.sample(frac=1, random_state=seed)))
    first, second = ([(x.rule, x.supported) for x in each.subgroups] for each in sessions)
    return first != second


def rate(name: str, hits: list[bool]) -> dict[str, Any]:
    low, high = binomtest(sum(hits), len(hits)).proportion_ci()
    return {"case": name, "share": np.mean(hits), "95% from": low, "to": high}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=300, help="tables with no effect")
    parser.add_argument("--only", default="", help="the cases whose names match this")
    arguments = parser.parse_args()
    runs, parallel = arguments.runs, Parallel(n_jobs=-1)

    def results(trial: Callable[[int], Any], count: int = runs) -> list[Any]:
        return list(parallel(map(delayed(trial), range(count))))

    def chosen(cases: dict[str, Any]) -> list[tuple[str, Any]]:
        return [each for each in cases.items() if re.search(arguments.only, each[0])]

    if hunts := chosen(HUNTS):
        show("Tables of noise with a tick", [rate(name, results(run)) for name, run in hunts])
    if cases := chosen(CASES):
        rows = [
            rate(name, results(partial(run, effect=0)))
            | {"effect": size, "power": np.mean(results(partial(run, effect=size), runs // 4))}
            for name, (run, size) in cases
        ]
        show("Tables with a supported rule", rows)
    if re.search(arguments.only, "coverage"):
        covered = np.array([*filter(None, results(coverage))]).T.tolist()
        show("Intervals that cover", [*map(rate, ["ordinary", "corrected"], covered)])
    if re.search(arguments.only, "shuffling"):
        show("Shuffled", [rate("another rule or verdict", results(is_changed_by_shuffling, 90))])


if __name__ == "__main__":
    main()
