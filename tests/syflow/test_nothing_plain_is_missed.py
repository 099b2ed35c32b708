import numpy as np
import pandas as pd
import pytest

import syflow_widgets as sw
from benchmarks.pairs import best_pair
from benchmarks.yardstick import HistogramScore, f1, jaccard


@pytest.fixture
def random():
    return np.random.default_rng(0)


def uniform(random, names, rows=8_000):
    return pd.DataFrame(random.random((rows, len(names))), columns=list(names))


@pytest.mark.parametrize(
    ("load", "target"),
    [(sw.datasets.diabetes, "progression"), (sw.datasets.breast_cancer, "mean_radius")],
)
def test_the_first_rule_is_about_as_good_as_the_best_pair_of_conditions(discover, load, target):
    data = load()
    score = HistogramScore(data[target], gamma=0.5)
    (found,) = discover(data, target, holdout=0).subgroups
    assert score(found.mask) >= 0.95 * best_pair(data.drop(columns=target), score)


def test_a_small_sharp_start_is_not_lost_beside_a_broad_subgroup(discover, random):
    data = uniform(random, "abcd", 20_000)
    data["gain"] = np.where(random.random(len(data)) < 0.08, random.random(len(data)), 0)
    chances = np.where(data.gain > 0.5, 0.99, 0.12 + 0.35 * data.eval("a > 0.5 and b > 0.4"))
    session = discover(data, random.random(len(data)) < chances)
    session.add("gain > 0.5")
    found, start = session.subgroups
    assert found.score >= 0.98 * start.score


def test_a_drop_takes_the_best_rule_left_though_a_weaker_one_has_its_rows(discover, random):
    data = uniform(random, "abc")
    data["y"] = random.normal(
        4 * (data.a > 0.85) + 1.5 * data.eval("b > 0.6 and c > 0.2") + 0.5 * (data.b > 0.6)
    )
    session = discover(data, "y", n_rules=2, objective="mean", direction="high")
    assert [each.rule.features[0] for each in session.subgroups] == ["a", "b"]
    session.drop("a")
    (best,) = discover(data, "y", ignore="a", objective="mean", direction="high").subgroups
    first, *others = session.subgroups
    assert first.score >= 0.99 * best.score
    assert all(jaccard(first.mask, each.mask) < 0.6 for each in others)
    assert "rule A now picks much the same rows" in " ".join(session.notes)


def test_a_rule_set_replaces_an_exception_by_one_that_lies_the_way_asked(discover, random):
    data = uniform(random, "abc").eval("twin = c")
    data["y"] = random.random(len(data)) < np.select(
        [data.a < 0.6, data.b < 0.3, data.c > 0.9], [0.03, 0.35, 0.95], 0.7
    )
    rules = ["a >= 0.6", "a >= 0.6 and c > 0.9"]
    session = discover(data, "y", method="mdl", direction="high", n_rules=0, rules=rules)
    session.drop("c")
    parent, inner = session.subgroups
    assert data.y[inner.mask].mean() > data.y[parent.mask].mean()


@pytest.mark.parametrize("seed", range(4))
def test_one_condition_stands_for_two_where_the_data_cannot_tell(discover, seed):
    found = discover(sw.datasets.penguins(), "body_mass_g", n_rules=2, seed=seed).subgroups
    assert len(found[1].rule.conditions) == 1
    assert f1(found[1].mask, sw.datasets.penguins().species == "Gentoo") > 0.9


def test_images_with_a_column_for_each_pixel_give_both_kinds(discover, random):
    data = uniform(random, "xy", 1_000)
    kind = (data.x > 0.5).to_numpy()
    slants = np.outer(data.y * kind, random.normal(size=49))
    pixels = random.normal(2 * np.outer(kind, random.normal(size=49)) + 3 * slants)
    found = discover(data, pixels, n_rules=2, gamma=1).subgroups
    assert all(max(f1(each.mask, rows) for each in found) > 0.8 for rows in (kind, ~kind))
