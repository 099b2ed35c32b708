"""Effects of the size that real tables have. The benchmarks run more seeds and sizes."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest

from benchmarks import modest, peers
from benchmarks.evidence import table
from benchmarks.yardstick import f1

SEEDS = range(50, 53)


def recovery(find, make, seeds=SEEDS):
    return [modest.recover(find, make(seed)) for seed in seeds]


@pytest.mark.parametrize("case", modest.TREE_SEES)
def test_it_keeps_up_with_a_shallow_tree(case):
    seeds = range(50, 66) if case.endswith((" 300 rows", " 2,000 rows")) else SEEDS
    ours, tree = (
        np.mean(recovery(find, modest.TREE_SEES[case], seeds))
        for find in (peers.product(), peers.tree())
    )
    assert ours >= tree - 0.05


@pytest.mark.parametrize("case", modest.TREE_IS_BLIND)
def test_it_sees_spreads_spikes_and_tails(case):
    assert np.median(recovery(peers.product(), modest.TREE_IS_BLIND[case])) >= 0.85


def test_a_sliver_that_luck_could_explain_does_not_outrank_a_broad_subgroup(discover):
    data, (truth,), _ = modest.shifted(0, n_rows=20_000, shift=0.25)
    sliver = data.x0 < 0.002
    data["y"] += 0.75 * sliver
    scores = discover(
        data, "y", n_rules=0, rules=["x0 < 0.002", "x2 > 0.6 and x7 < 0.4"]
    ).to_frame()
    assert scores.score["A"] > scores.score["B"]
    assert f1(discover(data, "y").subgroups[0].mask, truth) > 0.9


@pytest.mark.parametrize("options", [{}, {"objective": "mean"}, {"method": "mdl"}], ids=str)
@pytest.mark.parametrize("rows", [400, 4000])
@pytest.mark.parametrize(("direction", "sign"), [("high", 1), ("low", -1)])
@pytest.mark.parametrize("wild", [9999, -9999])
def test_one_wild_value_does_not_derail_a_direction(discover, wild, direction, sign, rows, options):
    random = np.random.default_rng(0)
    data = pd.DataFrame({"x": random.random(rows), "noise": random.random(rows)})
    data["y"] = random.normal(3 * sign * (data.x > 0.7))
    data.loc[data.x.idxmin(), "y"] = wild
    (found,) = discover(data, "y", direction=direction, holdout=0, **options).subgroups
    assert f1(found.mask, data.x > 0.7) > 0.85


@pytest.mark.parametrize("seed", range(3))
def test_those_who_pay_can_differ_though_most_pay_nothing(discover, seed):
    random, rows = np.random.default_rng(seed), 8000
    data = pd.DataFrame({"x": random.random(rows), "noise": random.random(rows)})
    data["paid"] = (random.random(rows) < 0.06) * random.lognormal(2 * (data.x > 0.75))
    (found,) = discover(data, "paid", direction="high").subgroups
    assert f1(found.mask, data.x > 0.75) > 0.85
    assert found.supported


def test_a_common_level_is_found_among_hundreds_of_rare_ones(discover):
    random, rows = np.random.default_rng(0), 2000
    rare = np.char.add("shop ", random.integers(400, size=rows).astype(str))
    data = pd.DataFrame({"shop": np.where(random.random(rows) < 0.1, "big", rare)})
    (found,) = discover(data, random.normal(2.0 * (data.shop == "big"))).subgroups
    assert str(found.rule) == 'shop == "big"'


def test_memory_grows_with_the_levels_and_not_with_their_square(discover):
    def peak(levels):
        random = np.random.default_rng(0)
        data = pd.DataFrame(random.integers(levels, size=(4000, 3))).astype("category")
        tracemalloc.start()
        discover(data, random.normal(size=4000))
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    peak(10)  # Loads the libraries.
    assert peak(1000) < 5 * peak(250)


def test_a_plain_shift_on_one_feature_gets_no_conditions_on_noise(discover):
    rules = [discover(table(seed, 1, rows=500), "y").subgroups[0].rule for seed in range(20, 30)]
    assert sum(rule.features == ("x0",) for rule in rules) >= 7
