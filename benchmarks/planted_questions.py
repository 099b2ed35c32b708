"""A table for each question: a planted subgroup, under a stronger nuisance that is not asked about.

Each maker takes a seed, the size of the effect as a multiple of its usual one, and the rows.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

import syflow_widgets as sw
from benchmarks.tasks import frame

PLANTED = sw.Rule.parse("x0 >= 0.6 and x1 < 0.45")
ROWS = 12_000


class Asked(NamedTuple):
    """The target is `y`."""

    data: pd.DataFrame
    options: dict[str, Any]


Maker = Callable[[int, float, int], Asked]


def _features(seed: int, rows: int) -> tuple[pd.DataFrame, Any, np.random.Generator]:
    random = np.random.default_rng([seed, 14])
    data = frame(random.random((rows, 10))).assign(level=random.choice(list("pqrst"), rows))
    return data, PLANTED.mask(data).to_numpy(), random


def _driven(seed: int, rows: int) -> tuple[pd.DataFrame, Any, np.random.Generator]:
    """`copy` is the driver with a little noise, and so can pick out any misfit."""
    data, inside, random = _features(seed, rows)
    driver = random.normal(size=rows)
    return data.assign(driver=driver, copy=driver + random.normal(0, 0.2, rows)), inside, random


def given_number(seed: int, effect: float, rows: int) -> Asked:
    data, inside, random = _driven(seed, rows)
    noise = (random.normal(size=rows) + 0.5 * effect * inside) * np.exp(0.3 * data.driver)
    y = 4 * np.exp(0.5 * data.driver) + 2 * (data.driver > 0.5) + 0.5 * noise
    return Asked(data.assign(y=y), {"given": ["driver"]})


def given_several(seed: int, effect: float, rows: int) -> Asked:
    """A number with gaps, a level and another number. The subgroup is wider."""
    data, inside, random = _driven(seed, rows)
    y = 3 * data.driver * (1 + data.x2) + 2 * data.level.isin(["p", "s"]) + np.sin(6 * data.x2)
    y += random.normal(size=rows) * (1 + 0.5 * effect * inside)
    gaps = random.random(rows) < 0.05
    data = data.assign(driver=data.driver.mask(gaps), copy=data["copy"].mask(gaps))
    return Asked(data.assign(y=y), {"given": ["driver", "level", "x2"]})


def given_classes(seed: int, effect: float, rows: int) -> Asked:
    data, inside, random = _driven(seed, rows)
    utilities = np.column_stack([0 * data.x0, 2 * data.driver, effect * inside - data.driver])
    y = np.array(list("abc"))[(utilities + random.gumbel(size=(rows, 3))).argmax(axis=1)]
    return Asked(data.assign(y=y), {"given": ["driver"]})


def given_mean(seed: int, effect: float, rows: int) -> Asked:
    data, options = given_number(seed, effect, rows)
    return Asked(data, options | {"objective": "mean"})


def _arms(seed: int, rows: int, confounded: bool) -> tuple[pd.DataFrame, Any, Any, Any]:
    """The target has an effect of the arm that is the same everywhere, and two of features."""
    data, inside, random = _features(seed, rows)
    treated = random.random(rows) < (0.15 + 0.6 * data.x2 if confounded else 0.5)
    y = 1.5 * treated + 5 * data.x2 + 2 * ((data.x3 > 0.5) & (data.x4 > 0.4))
    data = data.assign(arm=np.where(treated, "treated", "control"), y=y)
    return data, inside & treated, random.normal(size=rows), treated


def compare_level(seed: int, effect: float, rows: int, confounded: bool = False) -> Asked:
    data, changed, noise, _ = _arms(seed, rows, confounded)
    return Asked(data.assign(y=data.y + noise + 0.8 * effect * changed), {"compare": "arm"})


def compare_confounded(seed: int, effect: float, rows: int) -> Asked:
    data, options = compare_level(seed, effect, rows, confounded=True)
    return Asked(data, options | {"objective": "mean"})


def compare_spread(seed: int, effect: float, rows: int) -> Asked:
    data, changed, noise, treated = _arms(seed, rows, confounded=False)
    spread = 1 + 0.3 * treated + effect * changed
    return Asked(
        data.assign(y=data.y + noise * spread), {"compare": "arm", "objective": "distribution"}
    )


def compare_rate(seed: int, effect: float, rows: int) -> Asked:
    data, inside, random = _features(seed, rows)
    treated = random.random(rows) < 0.5
    chance = 0.05 + 0.35 * data.x2 + treated * (0.25 + 0.3 * effect * inside)
    return Asked(data.assign(arm=treated, y=random.random(rows) < chance), {"compare": "arm"})


def weighted(seed: int, effect: float, rows: int) -> Asked:
    """Where x2 is high, high values were sampled far more often, and the weights undo that."""
    data, inside, random = _features(seed, 8 * rows)
    y = random.normal(size=len(data)) + 0.6 * effect * inside
    chance = np.where(data.x2 > 0.6, 0.03 + 0.6 * expit(3 * y - 2), 0.1 + 0.2 * data.x3)
    sampled = data.assign(y=y, w=1 / chance)[random.random(len(data)) < chance]
    return Asked(sampled[:rows].reset_index(drop=True), {"weights": "w"})


def exposed(seed: int, effect: float, rows: int) -> Asked:
    """Overdispersed counts. The exposure varies twentyfold with the features."""
    data, inside, random = _features(seed, rows)
    years = np.exp(2 * data.x2 + (data.x3 > 0.5) + random.normal(0, 0.5, rows)) / 5
    rate = 0.4 * random.gamma(1.5, 1 / 1.5, rows) * 1.8 ** (effect * inside)
    return Asked(data.assign(years=years, y=random.poisson(rate * years)), {"exposure": "years"})


def censored(seed: int, effect: float, rows: int) -> Asked:
    """Rows with a high x2 are followed for a far shorter time."""
    data, inside, random = _features(seed, rows)
    time = 10 * (random.exponential(size=rows) / 1.8 ** (effect * inside)) ** 0.7
    follow_up = random.uniform(0.5, 1, rows) * np.where(data.x2 > 0.6, 4, 20)
    data = data.assign(y=np.minimum(time, follow_up), died=time <= follow_up)
    return Asked(data, {"event": "died"})


QUESTIONS: dict[str, Maker] = {
    "given: a shift": given_number,
    "given: the same, for the mean": given_mean,
    "given: three columns, a spread": given_several,
    "given: classes": given_classes,
    "compare: a shift": compare_level,
    "compare: unevenly mixed arms": compare_confounded,
    "compare: a spread": compare_spread,
    "compare: a rate": compare_rate,
    "weights": weighted,
    "exposure": exposed,
    "event": censored,
}
