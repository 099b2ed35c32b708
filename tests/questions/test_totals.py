"""Changes in tables of totals, and in amounts that are made of other columns."""

import numpy as np
import pandas as pd
import pytest

import syflow_widgets as sw
from benchmarks.planted_changes import TOTALS, as_totals, incident, orders
from benchmarks.yardstick import f1


def sales(seed, hit="product == 's'", factor=1.3):
    random = np.random.default_rng(seed)
    levels = {"month": ["2024-07", "2024-08"], "region": [*"ABCDEFGH"], "product": [*"pqrstuvwxy"]}
    frame = pd.MultiIndex.from_product(levels.values(), names=[*levels]).to_frame(index=False)
    frame["units"] = random.poisson(np.tile(random.uniform(300, 900, 80), 2))
    prices = frame["product"].map(dict(zip(levels["product"], range(10, 110, 10), strict=True)))
    is_hit = frame.eval(hit) & (frame.month == "2024-08")
    return frame.assign(revenue=frame.units * prices * np.where(is_hit, factor, 1))


def total(frame, *rules, **options):
    options = {"aggregate": "sum", "n_rules": 0 if rules else None, "progress": False} | options
    return sw.discover(frame, "revenue", change="month", rules=rules, **options)


@pytest.mark.parametrize("kind", TOTALS)
def test_two_causes_of_two_conditions_are_both_found(kind):
    frame, causes, options = incident(kind, 201, causes=2, conditions=2)
    found = sw.discover(frame, "value", progress=False, n_rules=2, **options).subgroups
    assert all(max(f1(x.mask.to_numpy(), cause) for x in found) > 0.9 for cause in causes)


def test_a_mix_that_moves_half_of_the_cells_is_found_beside_a_rate():
    frame = orders("mix", 0).frame
    frame["device"] = frame.device == "mobile"
    frame["value"] -= 25 * frame.eval("channel == 'ads' and month == 'June'")
    options = {"change": "month", "exposure": "orders", "n_rules": 2, "progress": False}
    found = sw.discover(as_totals(frame), "value", **options).subgroups
    assert {each.rule.features for each in found} == {("device",), ("channel",)}


def test_one_cell_is_found_and_gets_its_verdict():
    cell = 'region == "C" and product == "u"'
    frame = sales(0, cell, 0.3)
    first = total(frame, n_rules=1).subgroups[0]
    assert first.mask.equals(frame.eval(cell).rename(first.mask.name))
    assert first.supported


@pytest.mark.parametrize("freedom", [3, 100])
def test_the_luckiest_cell_of_noise_is_not_supported(freedom):
    verdicts = []
    for seed in range(12):
        frame, noise = sales(seed, factor=1), np.random.default_rng(seed).standard_t(freedom, 80)
        frame["revenue"] = np.tile(frame.revenue[:80], 2) * np.exp(np.append(0 * noise, noise) / 20)
        region, product = frame.loc[abs(noise).argmax(), ["region", "product"]]
        rule = f"region == {region!r} and product == {product!r}"
        verdicts.append(total(frame, rule, ignore="units").subgroups[0].supported)
    assert not any(verdicts)


def test_a_table_with_one_column_of_names_gets_verdicts_too():
    frame = sales(0, "region == 'C' and product == 'u'", 0.3)
    frame = frame.assign(shop=frame.region + frame["product"])[["month", "shop", "revenue"]]
    found = total(frame, "shop == 'Cu'", "shop == 'Ap'").subgroups
    assert found[0].supported
    assert not found[1].supported


def test_units_are_no_explanation_of_revenue():
    session = total(sales(1))
    assert [str(each.rule) for each in session.subgroups] == ['product == "s"']
    assert any("'units'" in note and "made up of" in note for note in session.notes)


def test_only_the_factors_of_an_order_are_set_aside():
    random = np.random.default_rng(0)
    orders = pd.DataFrame({"month": np.arange(900) % 2, "age": random.integers(18, 80, 900)})
    orders["units"], orders["price"] = random.integers(1, 6, 900), random.lognormal(3, 0.5, 900)
    orders["area"] = orders.price * random.lognormal(0, 1.5, 900)
    session = total(orders.assign(revenue=orders.units * orders.price), "age >= 40")
    (note,) = (each for each in session.notes if "made up of" in each)
    assert note.startswith("Set aside 'units' and 'price':")


def test_cells_that_only_cross_a_bound_bear_no_rule_out():
    frame = sales(2, factor=1)
    frame["visits"] = np.tile(np.arange(80.0), 2) + 25 * (frame.month == "2024-08")
    rule = total(frame, "visits >= 50", ignore="units", features=["region", "product", "visits"])
    assert not rule.subgroups[0].supported
    assert "25 rows that changed sides" in rule.subgroups[0].summary


def test_the_rest_has_what_a_rule_leaves_of_the_change():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"month": np.arange(2_000) % 2, "age": random.integers(18, 80, 2_000)})
    frame["web"] = random.random(2_000) < 0.3 + 0.3 * frame.month
    frame["revenue"] = random.normal(100, 10, 2_000) - 40 * frame.web
    session = total(frame, "web", "web and age >= 50", aggregate="mean")
    table = session.to_frame()
    added = table.contribution.A + table.overall_rest_contribution.A
    assert added == pytest.approx(session.breakdown().contribution.sum())
    said = session.subgroups[0].summary.partition(" more than if all")[0].split()[-1]
    assert -float(said) == pytest.approx(table.estimate.A, abs=0.06)


def test_a_part_that_exceeds_or_opposes_the_change_is_set_against_the_net_change():
    frame = pd.DataFrame({"month": np.repeat([0, 1], 400), "shop": np.tile([*"aabc"], 200)})
    frame["revenue"] = 100 + np.sin(np.arange(800)).round() * 0.001
    frame["revenue"] += frame.month * frame.shop.map({"a": -30, "b": 20, "c": 0})
    fall, rise = (x.summary for x in total(frame, "shop == 'a'", "shop == 'b'").subgroups)
    assert "larger than the net fall of 4,000 and is 4,000 more than if all had changed" in fall
    assert "(+2,000), which works against the net fall of 4,000;" in rise


@pytest.mark.parametrize("centre", [20, 0, -20])
def test_amounts_may_be_negative(centre):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"month": np.arange(2_000) % 2, "web": random.random(2_000) < 0.3})
    frame["units"], frame["noise"] = random.integers(1, 6, 2_000), random.random(2_000)
    prices = random.normal(centre, 3, 2_000) - 6 * frame.web * frame.month
    frame["revenue"] = frame.units * prices * np.where(frame.index % 101, 1, -1)
    sums = frame.groupby("month")[["revenue", "units"]].sum()
    options = {"exposure": "units", "n_rules": 1, "direction": "low", "progress": False}
    change = sw.discover(frame, "revenue", change="month", **options)
    assert change.breakdown().contribution.sum() == pytest.approx(
        np.diff(sums.revenue / sums.units)
    )
    later = frame[frame.month == 1]
    level = sw.discover(later, "revenue", **options)
    web = later[later.web]
    assert pytest.approx(web.revenue.sum() / web.units.sum()) == level.to_frame().rate.A
    for session in (change, level):
        assert (str(session.subgroups[0].rule), session.subgroups[0].supported) == (
            "web == True",
            True,
        )
        assert session.chart().to_dict()


def test_the_lines_of_an_order_count_as_one_case():
    random = np.random.default_rng(0)
    orders = pd.DataFrame({"month": np.arange(400) % 2, "hour": random.integers(8, 20, 400)})
    orders["order"] = [f"no. {x}" for x in random.permutation(400)]
    sizes = np.where((orders.hour == 13) & (orders.month == 0) & (orders.index < 100), 60, 2)
    lines = orders.loc[orders.index.repeat(sizes)].reset_index(drop=True)
    lines["revenue"] = random.normal(20, 3, len(lines))
    session = total(lines, "hour == 13")
    assert not session.subgroups[0].supported
    assert total(lines, "hour == 13", groups=False).subgroups[0].supported
    assert session.reading.role["order"] != "feature"


def test_a_product_with_the_period_is_set_aside_and_a_launch_is_not():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"month": np.arange(600) % 2, "high": random.integers(0, 2, 600)})
    frame["after_high"] = frame.month * frame.high
    frame["new_app"] = frame.month * (random.random(600) < 0.3)
    roles = total(frame.assign(revenue=random.normal(size=600)), "high == 1").reading.role
    assert roles[["high", "after_high", "new_app"]].tolist() == ["feature", "unused", "feature"]


def test_an_unfinished_year_of_totals_is_named_and_its_few_odd_rows_explain_nothing():
    random = np.random.default_rng(0)
    levels = {"month": [2014, 2015], "city": [f"c{x}" for x in range(30)], "part": range(1, 13)}
    frame = pd.MultiIndex.from_product(levels.values(), names=[*levels]).to_frame(index=False)
    frame = frame[(frame.month == 2014) | (frame.part < 8)]
    level = np.where(frame.city == "c0", 50, 150) + 10 * (frame.month == 2015)
    frame["revenue"] = random.normal(level, 3)
    session = total(frame, "city != 'c0' and part < 8", aggregate="mean")
    assert not session.subgroups[0].supported
    assert any("incomplete" in note and "For the 210 that" in note for note in session.notes)
