"""Tables with known subgroups, beyond those of `sw.datasets.planted`."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import syflow_widgets as sw
from benchmarks.yardstick import Mask

Draw = Callable[[np.random.Generator, int], Any]


class Task(NamedTuple):
    """A table whose target is "y", the masks of its subgroups, and the features that they use."""

    data: pd.DataFrame
    truths: list[Mask]
    features: set[Any]


Maker = Callable[[int], Task]


def paper(seed: int, **options: Any) -> Task:
    data, rule = sw.datasets.planted(seed=seed, **options)
    return Task(data, [rule.mask(data).to_numpy()], set(rule.features))


def skewed_features(seed: int, **size: Any) -> Task:
    task = paper(seed, **size)
    features = task.data.drop(columns="y")
    return task._replace(data=(1 / (1.0001 - features) ** 2).assign(y=task.data.y))


def correlated_features(seed: int, n_rows: int = 20_000, n_features: int = 100) -> Task:
    """Features come in blocks of five, correlated at 0.8."""
    random = _random(seed)
    common = random.normal(size=(n_rows, n_features // 5)).repeat(5, axis=1)
    data = frame(0.8**0.5 * common + 0.2**0.5 * random.normal(size=common.shape))
    used = [f"x{5 * block + 2}" for block in random.choice(n_features // 5, 4, replace=False)]
    lowers = random.uniform(0, 0.33, 4)
    ranks = data[used].rank(pct=True)
    truth = ((ranks > lowers) & (ranks < lowers + 0.67)).all(axis=1).to_numpy()
    return _fill(data, [truth], [_raised], set(used), random)


def categorical_features(seed: int, n_rows: int = 20_000, n_features: int = 100) -> Task:
    """Half the features have 3 to 12 levels. The subgroup uses three of them, and one number."""
    random = _random(seed)
    data = frame(random.random((n_rows, n_features)))
    for name in data.columns[::2]:
        data[name] = random.choice(list("abcdefghijkl")[: random.integers(3, 13)], n_rows)
    truth, used = data.x1.between(0.2, 0.9).to_numpy(), ["x0", "x2", "x4"]
    for name in used:
        levels = np.unique(data[name])
        chosen = random.choice(levels, round(0.65 * len(levels)), replace=False)
        truth = truth & data[name].isin(chosen).to_numpy()
    return _fill(data, [truth], [_raised], {*used, "x1"}, random)


def many_levels(seed: int, n_rows: int = 1_000) -> Task:
    """The subgroup is a common level among 300 rare ones. Two columns of 40 levels are noise."""
    random = _random(seed)
    data = (
        frame(random.integers([300, 40, 40], size=(n_rows, 3))).astype(str).map("level {}".format)
    )
    truth = random.random(n_rows) < 0.15
    data.loc[truth, "x0"] = "common"
    return Task(data.assign(y=random.normal(1.5 * truth)), [truth], {"x0"})


def other_target(seed: int, outside: Draw, inside: Draw, **size: Any) -> Task:
    task, random = paper(seed, **size), _random(seed)
    rows = len(task.data)
    target = pd.Series(outside(random, rows)).mask(task.truths[0], inside(random, rows))
    return task._replace(data=task.data.assign(y=target))


TARGETS: dict[str, tuple[Draw, Draw]] = {
    "wider spread": (lambda r, n: r.normal(0, 1, n), lambda r, n: r.normal(0, 2, n)),
    "narrower spread": (lambda r, n: r.normal(0, 1, n), lambda r, n: r.normal(0, 0.4, n)),
    "heavy tails": (lambda r, n: r.normal(0, 1, n), lambda r, n: r.standard_cauchy(n)),
    "counts": (lambda r, n: r.poisson(2, n), lambda r, n: r.poisson(4, n)),
    "classes": (
        lambda r, n: r.choice(list("abcd"), n, p=[0.4, 0.3, 0.2, 0.1]),
        lambda r, n: r.choice(list("abcd"), n, p=[0.1, 0.2, 0.2, 0.5]),
    ),
}


def three_subgroups(seed: int, n_rows: int = 20_000, n_features: int = 100) -> Task:
    """Three boxes of a tenth of the rows, on features of their own. Two share a distribution."""
    random = _random(seed)
    data = frame(random.random((n_rows, n_features)))
    used = random.choice(data.columns, (3, 2), replace=False)
    truths = []
    for pair in used:
        lowers = random.uniform(0, 0.68, 2)
        truths.append(((data[pair] > lowers) & (data[pair] < lowers + 0.32)).all(axis=1).to_numpy())
    draws: list[Draw] = [_raised, _raised, lambda r, n: r.normal(-0.5, 0.3, n)]
    return _fill(data, truths, draws, set(used.ravel()), random)


def xor(seed: int, n_rows: int = 20_000, n_features: int = 100) -> Task:
    """No feature matters alone. Any one of the four quadrants is a right answer."""
    random = _random(seed)
    data = frame(random.random((n_rows, n_features)))
    used = random.choice(data.columns, 2, replace=False)
    first, second = (data[used] > 0.5).to_numpy().T
    task = _fill(data, [first ^ second], [_raised], set(used), random)
    return task._replace(truths=[a & b for a in (first, ~first) for b in (second, ~second)])


def _random(seed: int) -> np.random.Generator:
    return np.random.default_rng([seed, 1])


def _raised(random: np.random.Generator, size: int) -> Any:
    return random.uniform(0.5, 1.5, size)


def frame(values: Any) -> pd.DataFrame:
    return pd.DataFrame(values).add_prefix("x")


def _fill(
    data: pd.DataFrame,
    truths: list[Mask],
    draws: list[Draw],
    features: set[Any],
    random: np.random.Generator,
) -> Task:
    target = random.random(len(data))
    for truth, draw in zip(truths, draws, strict=True):
        target[truth] = draw(random, int(truth.sum()))
    return Task(data.assign(y=target), truths, features)
