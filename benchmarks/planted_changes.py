"""Orders in two months, with a change whose rows and kind are known."""

from typing import Any, Literal, NamedTuple, get_args

import numpy as np
import pandas as pd

from syflow_widgets.arrays import Bools, Floats

Kind = Literal["mix", "rate", "rate in a corner", "rate in a list", "rate in a range"]
Even = Literal["none", "by amount", "by factor", "more rows"]
KINDS: tuple[Kind, ...] = get_args(Kind)
EVEN: tuple[Even, ...] = get_args(Even)


class Planted(NamedTuple):
    frame: pd.DataFrame
    truth: Bools


def orders(kind: Kind | Even, seed: int, rows: int = 20_000) -> Planted:
    """The level of `value` depends on the device, the channel and the age, in both months."""
    random = np.random.default_rng(seed)
    later = random.random(rows) < (0.6 if kind == "more rows" else 0.5)
    mobile = random.random(rows) < np.where(later & (kind == "mix"), 0.6, 0.3)
    frame = pd.DataFrame(
        {
            "month": np.where(later, "June", "May"),
            "device": np.where(mobile, "mobile", random.choice(["desktop", "tablet"], rows)),
            "region": random.choice([*"abcdefgh"], rows),
            "channel": random.choice(["ads", "mail", "search"], rows),
            "age": random.integers(18, 80, rows),
            "noise": random.random(rows),
        }
    )
    truths: dict[str, Any] = {
        "mix": mobile,
        "rate": frame.channel == "ads",
        "rate in a corner": (frame.channel == "ads") & (frame.device == "desktop"),
        "rate in a list": frame.region.isin(["b", "g"]),
        "rate in a range": mobile & (frame.age >= 50),
    }
    truth = truths.get(kind, np.zeros(rows, dtype=bool))
    level = 80 - 40 * mobile + 40 * (frame.channel == "mail") + 0.5 * frame.age
    level -= later * (15 * (kind == "by amount") + 0.15 * level * (kind == "by factor"))
    level -= 25 * later * truth * (kind != "mix")
    return Planted(frame.assign(value=random.gamma(12, level / 12)), np.asarray(truth))


def as_totals(frame: pd.DataFrame) -> pd.DataFrame:
    """A row for each month and mix of levels."""
    cells = frame.groupby(["month", "device", "region", "channel"])["value"]
    return cells.agg(value="sum", orders="size").reset_index()


class Incident(NamedTuple):
    """A table of totals, with the rows of each cause. `options` ask about its change."""

    frame: pd.DataFrame
    causes: list[Bools]
    options: dict[str, Any]


Totals = Literal["stalls", "sales", "prices"]
TOTALS: tuple[Totals, ...] = get_args(Totals)


def incident(kind: Totals, seed: int, causes: int = 1, conditions: int = 2) -> Incident:
    """Totals by four columns of levels, in which each cause multiplies its cells' `value`.

    "stalls" is a rare event in cells of very unlike sizes, which a cause hits unevenly. "sales" is
    a total that falls, and "prices" a total for each unit that rises. A cause has so many
    conditions, or else one that lists two levels if `conditions` is 0. No cell has two causes.
    """
    random = np.random.default_rng([seed, causes, conditions, TOTALS.index(kind)])
    counts = random.integers(3, 9, 4)
    codes = np.indices(counts.tolist()).reshape(4, -1)

    def by_level(spread: float) -> Floats:
        logs = sum(
            random.normal(0, spread, count)[own] for count, own in zip(counts, codes, strict=True)
        )
        return np.asarray(np.exp(logs + random.normal(0, spread, codes.shape[1])))

    sizes = 60 * by_level(1.0 if kind == "stalls" else 0.4)
    levels = (0.02 if kind == "stalls" else 20) * by_level(0.3)
    masks: list[Bools] = []
    while len(masks) < causes:  # A cause is drawn by its size, since a tiny one raises no alarm.
        cell = codes[:, random.choice(len(sizes), p=sizes / sizes.sum())]
        columns = random.choice(4, max(conditions, 1), replace=False)
        mask = (codes[columns] == cell[columns, None]).all(axis=0)
        if not conditions:
            mask |= codes[columns[0]] == (cell[columns[0]] + 1) % counts[columns[0]]
        masks = [] if any((mask & each).any() for each in masks) else [*masks, mask]
    factors = np.ones(len(sizes))
    for mask in masks:
        least, most = {"stalls": (3, 10), "sales": (0.3, 0.7), "prices": (1.2, 1.6)}[kind]
        strengths = by_level(0.25 if kind == "stalls" else 0.05)[mask]
        strengths /= np.average(strengths, weights=sizes[mask])
        factors[mask] = 1 + (random.uniform(least, most) - 1) * strengths
    factors = factors.clip(0) * by_level(
        0.08 if kind == "stalls" else 0.003
    )  # All levels drift a little.
    periods = []
    for later, factor in ((False, 1.0), (True, factors * random.uniform(0.95, 1.05))):
        size = random.poisson(sizes * (4 if kind == "stalls" and not later else 1))
        mean = levels * factor * random.lognormal(0, 0.2 if kind == "stalls" else 0.05, len(sizes))
        value = random.binomial(size, mean.clip(max=1)) if kind == "stalls" else size * mean
        names: dict[str, Any] = {
            name: [f"{name}{j}" for j in own] for name, own in zip("abcd", codes, strict=True)
        }
        periods.append(pd.DataFrame(names | {"later": later, "value": value, "size": size}))
    frame = pd.concat(periods, ignore_index=True)
    kept = (frame["size"] > 0).to_numpy()
    options = {"aggregate": "sum", "ignore": "size"} if kind == "sales" else {"exposure": "size"}
    return Incident(
        frame[kept], [np.tile(x, 2)[kept] for x in masks], options | {"change": "later"}
    )
