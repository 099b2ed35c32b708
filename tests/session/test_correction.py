"""Every rule gets one corrected test: silent on noise, whoever hunts, and open to plain effects."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import syflow_widgets as sw
from benchmarks import evidence, modest, power
from benchmarks.analyst import is_fooled
from benchmarks.combinations import PAIRWISE
from benchmarks.evidence import PLANTED, TARGETS, table
from benchmarks.planted_changes import EVEN, orders


@pytest.fixture
def written(discover):
    return lambda data, *rules, **options: discover(data, "y", n_rules=0, rules=rules, **options)


def test_an_analyst_who_seeks_the_luckiest_rule_seldom_gets_a_tick(written):
    """Of 400 tables, a true 10% would give 28 or fewer in one run of forty."""
    kinds = [*TARGETS.values()]
    tables = (table(seed, 0, 400, kinds[seed % len(kinds)]) for seed in range(400))
    assert sum(is_fooled(written(data, groups=False)) for data in tables) <= 20


def test_the_analyst_seldom_gets_a_tick_where_each_group_has_its_own_spread(written):
    sessions = (written(evidence.restless(seed), groups="person") for seed in range(8))
    assert sum(is_fooled(each, spread=True) for each in sessions) <= 1


@pytest.mark.parametrize(
    "rule", ["longitude < -68 and pressure < 992", "latitude < 16.9 and wind < 33"]
)
def test_a_plain_difference_in_spread_is_plain_in_any_large_part_of_the_groups(written, rule):
    """The standard deviations are 12 against 5 knots, and 3 against 7."""
    storms = sw.datasets.storms().rename(columns={"wind_change": "y"})
    codes, names = pd.factorize(storms["storm"])
    for seed in range(12):
        is_kept = np.random.default_rng(seed).random(len(names)) < 0.7
        (found,) = written(storms[is_kept[codes]], rule, groups="storm").subgroups
        assert "spread" in found.summary
        assert found.p_value < 1e-4


def test_that_analyst_fools_the_ordinary_interval(written):
    session = written(table(0, 0, 400))
    session.add([*evidence.Analyst(session).rules(1)][-1])
    figures = session.to_frame().iloc[0]
    assert figures["corrected_low"] < 0 < figures["estimate_low"]


def test_the_analyst_seldom_gets_a_tick_under_any_question():
    sessions = (each.make(7, 0, 2_000).discover(n_rules=0) for each in PAIRWISE)
    assert sum(map(is_fooled, sessions)) <= 2


def test_the_analyst_seldom_gets_a_tick_in_an_even_change(discover):
    frames = (orders(kind, seed, 3_000).frame for kind in EVEN for seed in range(5))
    assert sum(is_fooled(discover(x, "value", change="month", n_rules=0)) for x in frames) <= 2


def test_narrow_windows_in_a_long_table_earn_no_tick():
    assert not any(map(evidence.narrow_window, range(4)))


def test_a_noise_condition_inside_a_real_rule_seldom_earns_a_tick():
    assert sum(map(evidence.noise_condition, range(30))) <= 2


def test_a_faint_effect_is_mostly_supported():
    case = power.CASES["0.4 SD in 2,000 rows"]
    assert sum(power.trial(case, seed, 0)[2] for seed in range(12)) >= 8


def test_the_corrected_interval_covers_what_the_ordinary_one_misses():
    ordinary, corrected = np.mean([*filter(None, map(evidence.coverage, range(30)))], axis=0)
    assert ordinary < 0.8
    assert corrected >= 0.95


def test_the_verdict_belongs_to_the_rule_and_not_to_its_history(discover, written):
    data = table(0, 0.6)
    session = discover(data, "y")
    (found,) = session.subgroups
    session.edit("A", "x3 < 0.2")
    assert session.subgroups[0].supported is False
    session.edit("A", found.rule)
    session.drop("x5")
    for other in session.subgroups[0], written(data, found.rule).subgroups[0]:
        assert (other.origin, other.supported, other.p_value) == ("written", True, found.p_value)
        assert other.summary == found.summary


@pytest.mark.parametrize("order", [1, -1])
def test_a_rule_inside_another_is_tested_within_it_whichever_came_first(written, order):
    rules = [str(PLANTED), f"{PLANTED} and x1 < 0.5"]
    outer, inner = written(table(0, 1), *rules[::order]).subgroups[::order]
    assert (outer.supported, inner.supported) == (True, False)
    assert f"for the rest of {outer.label}" in inner.summary


def test_a_single_planned_comparison_costs_next_to_nothing(written):
    """With one feature of two levels, there is only one rule that could have been written."""
    flags = np.arange(189) < 74
    data = pd.DataFrame({"smokes": flags, "y": np.random.default_rng(0).normal(-0.5 * flags)})
    (rule,) = written(data, "smokes", objective="mean").subgroups
    planned = stats.ttest_ind(data.y[flags], data.y[~flags]).pvalue
    assert rule.supported
    assert planned < rule.p_value < 3 * planned


def test_a_small_table_can_support_a_rule(discover):
    random = np.random.default_rng(0)
    data = pd.DataFrame(random.random((32, 6))).add_prefix("x")
    (found,) = discover(data.assign(y=random.normal(3 * (data.x2 > 0.5))), "y").subgroups
    assert (found.rule.features, found.supported) == (("x2",), True)


def test_twelve_groups_are_too_few_to_tell(written):
    data = evidence.panel(0, 3, sizes=30, people=12)
    (rule,) = written(data, "x0 >= 0.5 and x1 < 0.9", groups="person").subgroups
    assert rule.supported is None
    assert "too few groups to tell" in rule.summary


def test_rows_of_totals_are_tested_by_how_they_vary(discover):
    random = np.random.default_rng(0)
    levels = pd.MultiIndex.from_product([[*"abcde"], [*"uvwxyz"]], names=["browser", "country"])
    data = levels.to_frame(index=False).assign(visits=random.integers(10_000, 60_000, 30))
    for factor, supported in (2, True), (1, False):
        rates = 0.02 * np.where(data.browser == "c", factor, 1) * random.lognormal(0, 0.1, 30)
        data["y"] = random.binomial(data.visits, rates)
        found = discover(data, "y", exposure="visits").subgroups
        assert any(each.supported for each in found) is supported


def test_a_wider_and_skewed_subgroup_with_the_same_mean_is_not_called_low(written):
    sessions = (
        written(evidence.skewed_and_wider(x, 0), PLANTED, direction="low") for x in range(40)
    )
    assert not any(each.subgroups[0].supported for each in sessions)


def test_skewed_amounts_are_told_by_their_typical_value(written):
    data = table(0, 0, 3_000)
    data["y"] = np.exp(2 * data.y + 0.5 * PLANTED.mask(data))
    session = written(data, PLANTED)
    figures = session.to_frame(brief=True).iloc[0]
    assert "typically higher: geometric mean" in session.subgroups[0].summary
    assert figures["tested"] == "geometric mean"
    assert 0 < figures["corrected_low"] < np.exp(0.5) - 1 < figures["corrected_high"]


def test_a_plain_shift_is_named_before_a_shape(written):
    random, rows = np.random.default_rng(0), 30_000
    inside, draw = random.random(rows) < 0.04, random.random(rows)
    some = np.where(draw > np.where(inside, 0.62, 0.82), 52, random.integers(1, 52, rows))
    data = pd.DataFrame({"g": inside, "y": some * (draw > np.where(inside, 0.25, 0.48))})
    (rule,) = written(data, "g").subgroups
    assert rule.supported
    assert "y is higher: mean" in rule.summary


@pytest.mark.parametrize("direction", ["any", "high"])
def test_a_search_returns_no_filler(discover, direction):
    sessions = (discover(table(x, 0), "y", n_rules=4, direction=direction) for x in range(8))
    figures = pd.concat(each.to_frame() for each in sessions)
    assert len(figures) >= 8
    assert figures.eval("estimate_low * estimate_high > 0").all()
    assert direction == "any" or (figures["estimate"] > 0).all()


@pytest.mark.parametrize("seed", [0, 3, 5, 7])
def test_shuffling_changes_no_first_rule(seed):
    assert not evidence.is_changed_by_shuffling(seed)


def test_a_report_of_noise_says_so_first_and_folds_its_leads(discover, tmp_path):
    for effect in 0, 1:
        discover(table(0, effect), "y").to_html(tmp_path / "report.html")
        top = (tmp_path / "report.html").read_text("utf-8").partition("<article")[0]
        assert ("No rule is beyond chance" in top) == ("<details>" in top) == (not effect)


def test_a_joint_difference_that_no_column_names_is_supported(discover):
    random, rows = np.random.default_rng(0), 4_000
    data = pd.DataFrame(random.random((rows, 3)), columns=["a", "b", "c"])
    u, v = random.normal(size=(2, rows))
    data["u"], data["v"] = u, np.where(data.a > 0.6, u * random.choice([-1, 1], rows), v)
    real, idle = discover(data, ["u", "v"], n_rules=0, rules=["a > 0.6", "b > 0.6"]).subgroups
    assert (real.supported, idle.supported) == (True, False)


def heavily_weighted(seed, shift):
    random = np.random.default_rng(seed)
    data = pd.DataFrame({"g": random.choice(list("abcd"), 2_000), "x": random.random(2_000)})
    noise, weights = random.normal(size=2_000), random.lognormal(0, 1.5, 2_000).clip(max=300)
    return data.assign(y=noise + shift * (data.g == "a"), w=weights)


def test_a_few_heavy_weights_do_not_deny_a_plain_shift(written):
    for seed in range(12):
        figures = written(heavily_weighted(seed, 1.5), 'g == "a"', weights="w").to_frame().iloc[0]
        assert 0 < figures["corrected_low"] < 1.5 < figures["corrected_high"] < 4


@pytest.mark.parametrize("power", [0, 0.25])
def test_heavy_weights_earn_no_tick_even_if_their_rows_vary_more(written, power):
    tables = (heavily_weighted(seed, 0).eval(f"y = y * w ** {power}") for seed in range(60))
    assert sum(is_fooled(written(data, weights="w")) for data in tables) <= 3


def test_a_direction_is_borne_out_in_amounts_with_zeros_and_a_long_tail(written):
    random = np.random.default_rng(0)
    x = random.random(500)
    amounts = random.lognormal(0, 2, 500) * (random.random(500) < np.where(x >= 0.8, 0.95, 0.3))
    session = written(pd.DataFrame({"x": x, "y": amounts}), "x >= 0.8", direction="high")
    assert session.subgroups[0].supported
    assert "more often above 0" in session.subgroups[0].summary


def test_two_cells_of_many_visits_are_found(discover):
    levels = [list("abcde"), list("uvw"), list("mf")]
    data = pd.MultiIndex.from_product(levels, names=["g", "h", "s"]).to_frame(index=False)
    planted = (data.g == "a") & (data.h == "u")
    data["y"] = np.random.default_rng(0).binomial(33_000, 0.02 + 0.06 * planted)
    session = discover(data.assign(visits=33_000), "y", exposure="visits")
    assert session.subgroups[0].mask.equals(planted)


def test_the_interval_of_a_share_stays_within_100_points(written):
    random = np.random.default_rng(0)
    unit = np.arange(200) // 8
    x = random.random(25)[unit]
    y = random.random(200) < np.where(x >= 0.5, 0.95, 0.05)
    session = written(pd.DataFrame({"x": x, "y": y}), "x >= 0.5", groups=unit)
    figures = session.to_frame().iloc[0]
    assert 0 < figures["corrected_low"] < 0.9 < figures["corrected_high"] == 1


@pytest.mark.parametrize("seed", range(4))
def test_two_modes_with_the_same_mean_and_spread_are_beyond_chance(written, seed):
    task = modest.TREE_IS_BLIND["two modes, with the same mean and spread"](seed)
    assert written(task.data, "x2 >= 0.6 and x7 < 0.4").subgroups[0].supported


def test_a_wide_subgroup_that_misses_its_long_tail_has_no_lower_mean(written):
    tables = (evidence.skewed_and_wider(seed, 0) for seed in range(60))
    assert sum(is_fooled(written(data, objective="mean")) for data in tables) <= 5
