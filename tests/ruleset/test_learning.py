"""What the search finds in planted tables."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

import syflow_widgets as sw
from syflow_widgets.stats.overlap import jaccard


def planted(rules, seed, rows=3000):
    """A row has the class of the last rule that holds, or else 0. A fifth are drawn at random."""
    random = np.random.default_rng(seed)
    data = pd.DataFrame(random.random((rows, 5)), columns=list("abcde"))
    labels = np.zeros(rows, dtype=int)
    for rule, label in rules.items():
        labels[data.eval(rule)] = label
    noise = random.integers(labels.max() + 1, size=rows)
    return data, np.where(random.random(rows) < 0.2, noise, labels)


def nearest(model, data, rule):
    """The rows of the learned rule that is most like this one, which must be much like it."""
    truth = data.eval(rule)
    best = max((each.mask(data) for each in model.rules_), key=lambda mask: jaccard(mask, truth))
    assert jaccard(best, truth) > 0.85
    return best


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("inner_class", [0, 2])
@pytest.mark.parametrize(
    ("outer", "narrowing"),
    [
        ("a >= 0.4 and b < 0.6", "c >= 0.7 and d >= 0.7"),
        ("a >= 0.4 and b < 0.6", "0.45 <= c < 0.55"),
        ("0.2 <= a < 0.7 and 0.2 <= b < 0.7", "0.35 <= a < 0.55 and 0.35 <= b < 0.55"),
    ],
    ids=["corner", "band", "hole"],
)
def test_a_planted_exception_is_learned_as_a_nested_rule(outer, narrowing, inner_class, seed):
    inner = f"{outer} and {narrowing}"
    data, labels = planted({outer: 1, inner: inner_class}, seed)
    model = sw.RuleSetClassifier().fit(data, labels)
    parent, exception = nearest(model, data, outer), nearest(model, data, inner)
    assert parent[exception].all()
    assert (model.predict(data[exception]) == inner_class).all()


def test_a_rule_is_found_among_the_rows_that_the_others_leave():
    hidden = "a >= 0.4 and 0.3 <= b < 0.7 and 0.3 <= c < 0.7"
    data, labels = planted({"a >= 0.4": 1, hidden: 2}, seed=0)
    model = sw.RuleSetClassifier().fit(data, labels)
    assert (model.predict(data[nearest(model, data, hidden)]) == 2).all()


def test_rules_that_agree_are_left_to_overlap():
    rules = {"a >= 0.7 and b >= 0.4": 1, "c >= 0.7 and d >= 0.4": 1}
    data, labels = planted(rules, seed=0)
    model = sw.RuleSetClassifier().fit(data, labels)
    first, second = (nearest(model, data, rule) for rule in rules)
    assert len(model.rules_) == 2
    assert (first & second).sum() > 50


def test_noise_seldom_gets_a_rule():
    random = np.random.default_rng(0)
    tables = [(random.normal(size=(500, 6)), random.integers(2, size=500)) for _ in range(40)]
    assert sum(len(sw.RuleSetClassifier().fit(*table).rules_) for table in tables) <= 3


def test_a_class_for_each_stretch_of_a_feature_is_told_apart():
    edges = np.linspace(0, 1, 9)
    rules = {f"{low} <= a < {high}": k for k, (low, high) in enumerate(pairwise(edges))}
    data, labels = planted(rules, seed=0)
    model = sw.RuleSetClassifier().fit(data, labels)
    assert np.mean(model.predict(data) == (data.a * 8).astype(int)) > 0.98


@pytest.mark.parametrize("longest", [1, 2, 3])
def test_allowing_longer_rules_loses_no_accuracy(longest):
    data = pd.DataFrame(np.random.default_rng(1).random((1500, 4)), columns=list("abcd"))
    labels = data.eval("a > 0.25 and b < 0.7 and c < 0.8 and d > 0.1")
    assert sw.RuleSetClassifier(max_conditions=longest).fit(data, labels).score(data, labels) > 0.98


def test_many_classes_that_levels_fix_are_all_learned():
    codes = np.random.default_rng(0).integers(45, size=900)
    data = pd.DataFrame({"product": [f"item {code}" for code in codes]})
    assert sw.RuleSetClassifier().fit(data, codes).score(data, codes) > 0.98


@pytest.mark.parametrize("features", [5, 40])
def test_what_pays_only_in_two_steps_is_found(features):
    data = pd.DataFrame(np.random.default_rng(2).random((2000, features))).add_prefix("x")
    labels = (data.x1 > 0.5) ^ (data.x4 > 0.5)
    assert sw.RuleSetClassifier().fit(data, labels).score(data, labels) > 0.97


def test_a_session_and_the_classifier_learn_the_same_rules():
    data, labels = planted({"a >= 0.4 and b < 0.6": 1, "c < 0.3": 2, "d > 0.8 and e > 0.5": 1}, 0)
    options = {"method": "mdl", "holdout": 0, "min_size": 1, "progress": False}
    session = sw.discover(data, pd.Categorical(labels), **options)
    learned = sw.RuleSetClassifier().fit(data, labels).rules_
    assert tuple(each.rule for each in session.subgroups) == learned
