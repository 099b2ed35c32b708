"""Planted subgroups are found with default options. The benchmarks run more seeds and sizes."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

import syflow_widgets as sw
from benchmarks import recovery, tasks
from benchmarks.yardstick import f1

SEED = 11


def best_f1(session, task):
    return max(f1(session.subgroups[0].mask, truth) for truth in task.truths)


@pytest.mark.parametrize("shape", recovery.SHAPES)
def test_the_papers_task(discover, shape):
    task = recovery.SHAPES[shape](SEED)
    session = discover(task.data, "y")
    assert best_f1(session, task) >= 0.98
    assert set(session.subgroups[0].rule.features) == task.features


@pytest.mark.parametrize("case", recovery.HARD)
def test_hard_cases(discover, case):
    task = recovery.HARD[case](SEED)
    assert best_f1(discover(task.data, "y"), task) >= 0.95


@pytest.mark.parametrize(
    ("make", "least"),
    [
        (partial(tasks.paper, shape="uniform", n_conditions=10), 0.98),
        (partial(tasks.paper, share=0.01, n_conditions=2), 0.9),
        (partial(tasks.paper, n_rows=150_000, n_features=10), 0.99),
    ],
    ids=["ten conditions", "one per cent", "more rows than are sampled"],
)
def test_long_rules_small_subgroups_and_long_tables(discover, make, least):
    task = make(SEED)
    assert best_f1(discover(task.data, "y"), task) >= least


def test_annealing_alone_reaches_the_papers_level(discover):
    task = tasks.paper(SEED)
    session = discover(task.data, "y", holdout=0.25, schedule=sw.Schedule(finish=False))
    assert best_f1(session, task) >= 0.9


def test_three_subgroups_two_of_them_alike(discover):
    task = tasks.three_subgroups(SEED)
    found = discover(task.data, "y", n_rules=4).subgroups
    assert all(max(f1(s.mask, truth) for s in found) >= 0.95 for truth in task.truths)


def test_rules_are_in_the_users_units_and_round(discover, clinic):
    first, second = discover(clinic, "cost", n_rules=2).subgroups
    assert first.rule == sw.Rule.parse("smoker == 'yes' and bmi >= 30")
    assert second.rule == sw.Rule.parse("smoker == 'no' and age < 30")


@pytest.mark.parametrize(
    "truth",
    [
        "x.isna()",
        "(x >= 7 or x.isna())",
        "x >= 7",
        "level in ['b', 'e']",
        "(level == 'a' or level.isna())",
        "day >= '2021-01-01'",
        "grade in ['mid', 'high']",
    ],
)
def test_every_kind_of_condition_can_be_learned(discover, truth):
    random, rows = np.random.default_rng(0), 2000
    grades = ["low", "mid", "high", "top"]
    data = pd.DataFrame(
        {
            "x": pd.array(random.choice([*range(10), None], rows), dtype="Int64"),
            "level": random.choice([*"abcde", None], rows),
            "day": pd.Timestamp("2019-01-01")
            + pd.to_timedelta(random.integers(900, size=rows), "D"),
            "grade": pd.Categorical(random.choice(grades, rows), grades, ordered=True),
        }
    )
    inside = sw.Rule.parse(truth).mask(data)
    if inside.mean() > 0.4:  # Keep the subgroup, and not its complement, the more unusual one.
        data = data[~inside | (random.random(rows) < 0.3)]
        inside = inside[data.index]
    found = discover(data, random.normal(size=len(data)) + 8 * inside.to_numpy()).subgroups[0]
    assert found.mask.equals(inside), found


@pytest.mark.parametrize("seed", [1018, 1039, 1041])
def test_conditions_that_only_pay_together_are_all_kept(discover, seed):
    data, rule = sw.datasets.planted(n_rows=1000, n_features=10, seed=seed)
    assert set(discover(data, "y", seed=seed).subgroups[0].rule.features) >= set(rule.features)


@pytest.mark.parametrize(
    "draw",
    [
        lambda random, rows: random.poisson(0.2, rows) * random.lognormal(size=rows),
        lambda random, rows: random.normal(size=rows).clip(max=0.5),
        lambda random, rows: random.standard_cauchy(rows),
        lambda random, rows: random.zipf(1.5, rows).clip(max=300).astype(str).astype(object) + "x",
    ],
    ids=["mostly zero", "capped", "heavy tails", "many rare classes"],
)
def test_no_spike_is_mistaken_for_a_discovery(discover, clinic, draw):
    target = draw(np.random.default_rng(1), len(clinic))
    found = discover(clinic.drop(columns="cost"), target, n_rules=3).subgroups
    # Not `supported`, which noise rightly earns once in twenty tables.
    assert all(0 <= s.score < 0.1 and (s.p_value or 1) > 0.001 for s in found)


@pytest.mark.parametrize("seed", range(3))
def test_a_lucky_set_of_levels_is_no_condition(discover, seed):
    random, rows = np.random.default_rng(seed), 6000
    data = pd.DataFrame({"x": random.random(rows), "store": random.integers(0, 60, rows)})
    rare = random.random(rows) < np.where(data.x > 0.88, 0.08, 0.005)
    assert discover(data, rare, categorical="store").subgroups[0].rule.features == ("x",)


def test_a_high_mean_counts_as_high_though_most_values_are_low(discover):
    random, rows = np.random.default_rng(0), 4000
    data = pd.DataFrame({"metered": random.random(rows) < 0.3, "x": random.random(rows)})
    bills = np.where(data.metered, 5000 * (random.random(rows) < 0.1), random.normal(50, 10, rows))
    assert discover(data, bills, direction="high").subgroups[0].mask.equals(data.metered)


@pytest.mark.parametrize(("direction", "sign"), [("high", 1), ("low", -1)])
def test_a_peak_of_middling_values_does_not_come_first_in_a_direction(discover, direction, sign):
    random = np.random.default_rng(0)
    data = pd.DataFrame(random.random((4_000, 3)), columns=["a", "b", "c"])
    y = np.where(data.a < 0.2, 0.4, random.normal(size=len(data)) + (data.b >= 0.8))
    session = discover(data.assign(y=sign * y), "y", direction=direction, n_rules=1)
    assert data.b[session.subgroups[0].mask].min() == pytest.approx(0.8, abs=0.02)


def test_a_wider_spread_does_not_pass_for_high(discover):
    random, rows = np.random.default_rng(0), 4000
    data = pd.DataFrame(random.random((rows, 2)) < 0.2, columns=["wide", "raised"])
    target = random.normal(0.5 * data.raised, np.where(data.wide, 4, 1))
    assert discover(data, target).subgroups[0].rule.features == ("wide",)
    assert "raised" in discover(data, target, direction="high").subgroups[0].rule.features
