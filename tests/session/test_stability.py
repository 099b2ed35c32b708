"""Whether a rule would be found again, and how else it could be said."""

import threading

import numpy as np
import pandas as pd
import pytest
from distributed import Client
from joblib import parallel_config

import syflow_widgets as sw
from benchmarks.evidence import panel, table
from syflow_widgets.session.stability import _half, resample, run_each
from syflow_widgets.table.discretizer import Discretizer


@pytest.fixture(scope="module")
def loud():
    return sw.discover(table(0, 3), "y", n_rules=1, direction="high", progress=False)


def test_a_real_rule_returns_with_its_bound(loud):
    (row,) = loud.stability(8).itertuples()
    assert (row.label, row.feature) == ("A", "x0")
    assert min(row.rule_found, row.feature_used) >= 0.75
    assert 0.6 < row.lower_low <= row.lower_high < 0.72
    assert np.isnan([row.upper_low, row.upper_high]).all()


def test_a_lucky_rule_seldom_returns(discover):
    found = [discover(table(seed, 0), "y").stability(6)["rule_found"][0] for seed in range(4)]
    assert np.mean(found) < 0.3


def test_it_changes_nothing_in_the_session(loud):
    before = loud.to_frame()
    loud.stability(2)
    pd.testing.assert_frame_equal(loud.to_frame(), before)


def test_halves_keep_groups_whole_and_take_no_row_twice(discover):
    data = panel(0, 1)
    split = discover(data, "y", groups="person", n_rules=0)._runner.snapshot().state.evaluator.split
    first, second = (_half(split, 0, number).search_rows for number in (0, 1))
    assert sorted([*first, *second]) == list(range(len(data)))
    assert set(data.person[first].value_counts()) == {20}


def test_the_halves_of_a_long_table_are_binned_once_though_each_lacks_some_levels(
    discover, monkeypatch
):
    data = panel(0, 1, sizes=20, people=850)
    data["town"] = (data.person // 2).map("town {}".format)
    session, built = discover(data, "y", groups="person", n_rules=1), []
    build = Discretizer.__init__
    monkeypatch.setattr(Discretizer, "__init__", lambda *given: built.append(build(*given)))
    assert session.stability(3)["rule_found"][0] == 1
    assert len(built) == 1


class Counted:
    """Each process counts how often it has been sent one."""

    arrivals = 0

    def __reduce__(self):
        return Counted.arrive, ()

    @staticmethod
    def arrive():
        Counted.arrivals += 1
        return Counted()


def arrivals(shared, number, stop):
    return shared.arrivals


def test_a_dask_cluster_gives_the_same_result_and_gets_the_table_once(loud):
    expected = loud.stability(4)
    cluster = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with Client(**cluster), parallel_config(backend="dask"):
        pd.testing.assert_frame_equal(loud.stability(4), expected)
        assert set(run_each(arrivals, Counted(), 12, None, threading.Event())) == {1}


def test_threads_give_the_same_result(loud):
    with parallel_config(backend="threading"):
        threaded = loud.stability(4, n_jobs=2)
    pd.testing.assert_frame_equal(threaded, loud.stability(4))


def test_stop_keeps_the_resamples_that_are_done(loud, monkeypatch):
    def stopping(plan, number, stop):
        if number == 2:
            loud.stop()
        return resample(plan, number, stop)

    expected = loud.stability(2)
    monkeypatch.setattr("syflow_widgets.session.stability.resample", stopping)
    with pytest.warns(UserWarning, match="of 2 resamples, not 30"):
        pd.testing.assert_frame_equal(loud.stability(), expected)


def test_an_alternative_describes_nearly_the_same_rows(discover, clinic):
    session = discover(clinic, "cost", n_rules=0, rules="smoker == 'yes' and bmi >= 30")
    best = session.alternatives("A").iloc[0]
    rule, own = sw.Rule.parse(best["rule"]), session.subgroups[0].mask
    other = rule.mask(clinic)
    assert set(rule.features) == {"smoker", "weight"}
    assert best["size"] == other.sum()
    assert best["jaccard"] == pytest.approx((own & other).sum() / (own | other).sum())
    session.drop("weight")
    assert session.alternatives("A").empty


def test_independent_features_offer_no_alternative(loud):
    assert loud.alternatives("A").empty
    assert list(loud.alternatives("A").columns) == ["rule", "size", "jaccard", "score"]


def test_written_rules_deepen_the_search_only_while_it_finds_real_ones(discover):
    random = np.random.default_rng(0)
    data = pd.DataFrame(random.random((3_000, 6))).add_prefix("x")
    data["y"] = random.normal(3 * (data.x0 > 0.8) - 2 * (data.x1 > 0.8))
    session = discover(data, "y")
    for rule in ["x1 > 0.8", *(f"x{j} > {cut}" for j in (2, 3, 4, 5) for cut in (0.3, 0.6))]:
        session.add(rule)
    assert session.stability(2).set_index("label").rule_found["B"] == 1
    resamples = session._runner.resampler.latest.resamples
    assert max(len(rules) for each in resamples for rules in each.values()) <= 5
