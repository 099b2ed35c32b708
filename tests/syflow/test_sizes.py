"""The search for a rule's frontier: the best rules like it, from small to large."""

import numpy as np
import pytest

import syflow_widgets as sw
from benchmarks import modest
from benchmarks.combinations import PLANTED
from benchmarks.frontier import frontier_of
from benchmarks.planted_changes import orders
from benchmarks.yardstick import f1
from tests.syflow.conftest import EACH_MODEL


@pytest.fixture(scope="module")
def ramp():
    """The target rises toward one corner, so the best rule of each size is a square there."""
    data = modest.shifted(0, 0, n_rows=6_000, n_features=9).data
    return data.assign(y=data.y + 8 * np.minimum(data.x0, data.x1) ** 2)


def test_each_size_has_nearly_the_best_effect_that_it_can(discover, ramp):
    masks = [rule.mask(ramp) for rule in frontier_of(discover(ramp, "y"))]
    shares, truth = np.mean(masks, axis=1), np.minimum(ramp.x0, ramp.x1) ** 2
    assert len(masks) >= 11
    assert (np.diff(shares) > 0).all()
    assert 0.02 <= shares[0] < 0.025
    assert 0.42 < shares[-1] <= 0.5
    for mask in masks:
        best = truth.nlargest(mask.sum()).mean()
        assert truth[mask].mean() - truth.mean() > 0.95 * (best - truth.mean())


def test_the_rules_lie_the_same_way_as_the_one_that_they_are_like(discover, ramp):
    rules = frontier_of(discover(ramp, "y", rules=["x0 < 0.2"], n_rules=0))
    assert len(rules) >= 10
    assert max(ramp.y[rule.mask(ramp)].mean() for rule in rules) < ramp.y.mean() - 0.8


def test_rules_like_a_wider_spread_are_wider_and_not_higher(discover, ramp):
    noise = np.random.default_rng(0).normal(size=len(ramp))
    data = ramp.assign(y=noise * (1 + 2 * ramp.x2**3) + (ramp.x3 > 0.5))
    rules = frontier_of(discover(data, "y", rules=["x2 > 0.8"], n_rules=0))
    assert len(rules) >= 10
    assert all(data.x2[rule.mask(data)].min() > 0.4 for rule in rules)


def test_locks_drops_and_limits_hold(discover, ramp):
    session = discover(ramp, "y", rules=["x0 >= 0.7 and x2 < 0.9"], n_rules=0, min_size=200)
    session.drop("x1")
    session.lock("A", "x0")
    rules = frontier_of(session)
    assert len(rules) >= 6
    for rule in rules:
        assert sw.Rule.parse("x0 >= 0.7").conditions[0] in rule.conditions
        assert "x1" not in rule.features
        assert rule.mask(ramp).sum() >= 200


def test_a_rule_with_nothing_free_has_no_frontier(discover, ramp):
    session = discover(ramp[["x0", "y"]], "y")
    session.lock("A", "x0")
    assert frontier_of(session) == []


@pytest.mark.parametrize("combination", EACH_MODEL, ids=str)
def test_the_frontier_passes_through_the_planted_rule(combination):
    asked = combination.make(0, 1.5, 4_000)
    truth = PLANTED.mask(asked.data).to_numpy()
    rules = frontier_of(asked.discover(rules=["x0 >= 0.5"], n_rules=0))
    masks = [rule.mask(asked.data).to_numpy() for rule in rules]
    assert len(masks) >= 10
    assert max(f1(mask, truth) for mask in masks) > 0.85
    assert np.mean([truth[mask].mean() for mask in masks[:6]]) > 0.85


@pytest.mark.parametrize("kind", ["mix", "rate"])
def test_the_frontier_of_a_change_passes_through_its_cause(discover, kind):
    frame = orders(kind, 0, 4_000).frame
    session = discover(frame, "value", change="month")
    assert max(f1(rule.mask(frame), session.mask) for rule in frontier_of(session)) > 0.9
