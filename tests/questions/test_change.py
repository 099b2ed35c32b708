import numpy as np
import pandas as pd
import pytest

import syflow_widgets as sw
from benchmarks.planted_changes import EVEN, KINDS, as_totals, orders
from benchmarks.yardstick import f1


def change(frame, *rules, **options):
    options = {"change": "month", "n_rules": 0 if rules else None, "progress": False} | options
    return sw.discover(frame, "value", rules=rules, **options)


def by_month(frame, how):
    figures = frame.groupby("month").value.agg(how)
    return figures["June"] - figures["May"]


@pytest.fixture(scope="module")
def small():
    return orders("mix", 0, 3_000).frame


@pytest.mark.parametrize("kind", KINDS)
def test_a_planted_change_is_found_and_named(kind):
    frame, truth = orders(kind, 11)
    session, name = change(frame), kind.split()[0]
    (rule,), table = session.subgroups, session.breakdown()
    assert f1(rule.mask.to_numpy(), truth) > 0.9
    assert rule.supported
    assert table[name].sum() == pytest.approx(by_month(frame, "mean"), rel=0.15)
    assert ("(mix -" if name == "mix" else "(within-group -") in rule.summary
    assert "rate" not in rule.summary


@pytest.mark.parametrize("aggregate", ["mean", "sum"])
@pytest.mark.parametrize("kind", EVEN)
def test_an_even_change_gives_no_supported_rule_and_no_claim_of_sameness(kind, aggregate):
    session = change(orders(kind, 12).frame, aggregate=aggregate)
    assert not any(each.supported for each in session.subgroups)
    assert "same" not in " ".join([*session.notes, *(x.summary for x in session.subgroups)])


@pytest.mark.parametrize("kind", ["by amount", "by factor"])
def test_a_group_of_high_values_has_no_more_than_its_share_of_an_even_change(kind):
    frames = (orders(kind, seed, 4_000).frame for seed in range(20))
    tables = [change(x, "channel == 'mail'").to_frame().iloc[0] for x in frames]
    assert sum(not x.difference_low <= 0 <= x.difference_high for x in tables) <= 2


def test_the_interval_holds_the_planted_excess():
    # A third of the rows fall by 25. Their share of that is a third again.
    frames = (orders("rate", seed, 4_000).frame for seed in range(20))
    tables = [change(x, "channel == 'ads'").to_frame().iloc[0] for x in frames]
    assert sum(x.difference_low < -25 / 3 * 2 / 3 < x.difference_high for x in tables) >= 17


def test_the_sentence_of_a_shift_in_the_mix():
    counts = pd.DataFrame(
        {
            "month": ["May", "May", "June", "June"],
            "device": ["mobile", "desktop"] * 2,
            "orders": [300, 700, 600, 400],
        }
    )
    frame = counts.assign(value=counts.orders * [60, 100, 60, 100])
    session = change(
        pd.concat([frame.assign(shop=x) for x in "abc"]), "device == 'mobile'", exposure="orders"
    )
    assert (
        "the group grew from 30% to 60% of orders (mix -12), which accounts for all of the fall"
        in session.subgroups[0].summary
    )
    np.testing.assert_allclose(session.breakdown()[["mix", "rate"]], [[-12, 0], [0, 0]], atol=1e-9)


@pytest.mark.parametrize("aggregate", ["mean", "sum"])
@pytest.mark.parametrize(
    "rules",
    [
        ["age >= 40", "device == 'mobile'", "age >= 60"],
        ["region == 'new'", "region == 'gone'"],
        ["region != 'new'"],
        ["age >= 40", "age < 40", "noise < 0.5"],
    ],
    ids=["overlapping", "in one period", "a rest in one period", "no rest"],
)
def test_the_parts_add_up(small, rules, aggregate):
    names = np.where(small.month == "June", "new", "gone")
    frame = small.assign(region=small.region.mask(small.noise < 0.1, names))
    table = change(frame, *rules, aggregate=aggregate).breakdown()
    assert len(table) == len(rules) + 1
    assert table.contribution.sum() == pytest.approx(by_month(frame, aggregate))
    np.testing.assert_allclose(table.contribution, table.mix + table.rate, equal_nan=False)
    if rules[0] == "region == 'new'":
        assert table.rate.iloc[:2].tolist() == [0, 0]


def test_a_later_rule_leaves_the_earlier_ones_as_they_were(small):
    one, two = (change(small, "device == 'mobile'", *x).breakdown() for x in ([], ["age >= 50"]))
    pd.testing.assert_series_equal(one.loc["A"], two.loc["A"])


def test_a_later_sentence_agrees_with_the_waterfall():
    session = change(orders("rate", 0).frame, "device == 'mobile'", "channel == 'ads'")
    own = session.breakdown().contribution
    assert f"accounts for {own.B / own.sum():.0%} of" in session.subgroups[1].summary


def test_cases_and_their_totals_give_one_breakdown(small):
    rules = "device == 'mobile'", "channel == 'ads'"
    cases, totals = change(small, *rules), change(as_totals(small), *rules, exposure="orders")
    pd.testing.assert_frame_equal(cases.breakdown(), totals.breakdown())


@pytest.mark.parametrize("kind", ["mix", "rate", "rate in a list"])
def test_a_change_in_a_table_of_totals_holds_up(kind):
    frame, truth = orders(kind, 13)
    first = change(as_totals(frame), exposure="orders").subgroups[0]
    assert f1(first.rule.mask(frame).to_numpy(), truth) == 1
    assert first.supported is not False


@pytest.mark.parametrize("seed", range(6))
def test_one_row_of_totals_is_found_whichever_rows_are_held_out(seed):
    totals = as_totals(orders("none", 0).frame)
    cell = "device == 'desktop' and region == 'c' and channel == 'mail'"
    totals.loc[totals.eval(f"{cell} and month == 'June'"), "value"] *= 0.3
    session = change(totals, exposure="orders", seed=seed, n_rules=1)
    assert session.mask[totals.eval(cell)].all()
    assert session.mask.sum() <= 6  # Its neighbours may be among the held-out rows.


@pytest.mark.parametrize(
    "names",
    [
        ("May", "June"),
        ("Dec", "Jan"),
        ("Q4 2023", "Q1 2024"),
        ("week 9", "week 10"),
        ("previous", "current"),
        ("before", "after"),
        ("2024-02", "2024-03"),
        (False, True),
        (2023, 2024),
    ],
)
def test_the_earlier_period_is_known_by_its_name(small, names):
    frame = small.assign(month=np.where(small.month == "May", *names))
    session = change(frame, "age >= 40")
    assert session.breakdown().contribution.sum() == pytest.approx(by_month(small, "mean"))
    assert "earlier period" not in " ".join(session.notes)


def test_control_names_the_period_that_the_others_are_set_against(small):
    frame = small.assign(month=small.month.mask((small.month == "June") & (small.noise < 0.5), "Z"))
    table = change(frame, "age >= 40", control="May").breakdown()
    assert table.contribution.sum() == pytest.approx(by_month(small, "mean"))
    turned = change(small, "age >= 40", control="June").breakdown()
    assert turned.contribution.sum() == pytest.approx(-by_month(small, "mean"))


@pytest.mark.parametrize(
    ("columns", "options", "cause"),
    [
        ({"month": "May"}, {}, "two periods, but 'month' has only one"),
        ({"value": lambda x: x.value.where(x.month == "May")}, {}, "'June' is empty"),
        ({"month": lambda x: x.region}, {}, "control="),
        ({"size": lambda x: 1.0 * (x.month == "May"), "value": lambda x: x.value * x["size"]},
         {"exposure": "size"}, "'June' is empty"),
        ({}, {"aggregate": "ratio"}, "exposure="),
        ({}, {"aggregate": "sum", "exposure": "age"}, "Leave exposure="),
        ({}, {"aggregate": "sum", "change": None}, "change="),
        ({}, {"given": "age"}, "given="),
        ({}, {"control": "July"}, "no period"),
        ({"value": lambda x: x.region}, {}, "one class"),
    ],
)  # fmt: skip
def test_refusals_name_their_cause(small, columns, options, cause):
    with pytest.raises(ValueError, match=cause):
        change(small.assign(**columns), **options)


def test_a_share_changes_in_points(small):
    frame = small.assign(value=small.value > 100)
    session = change(frame, "device == 'mobile'")
    assert session.breakdown().contribution.sum() == pytest.approx(by_month(frame, "mean"))
    assert "points" in session.subgroups[0].summary


def test_weights_count_as_repeats(small):
    weights = 1 + (small.noise < 0.3)
    repeated = small.loc[small.index.repeat(weights)]
    expected = change(repeated, "age >= 40").breakdown()
    pd.testing.assert_frame_equal(change(small, "age >= 40", weights=weights).breakdown(), expected)


@pytest.mark.parametrize(("direction", "channel"), [("low", "ads"), ("high", "mail")])
def test_direction_picks_one_of_two_changes_that_offset_each_other(direction, channel):
    frame = orders("rate", 0).frame
    frame.loc[(frame.month == "June") & (frame.channel == "mail"), "value"] += 25
    first = change(frame, direction=direction, n_rules=1).subgroups[0]
    assert str(first.rule) == f'channel == "{channel}"'


def test_it_is_saved_exported_and_reported(small, tmp_path):
    session = change(small, "device == 'mobile'", aggregate="sum")
    session.save(tmp_path / "saved.json")
    scope = {"df": small}
    exec(session.to_code("df"), scope)
    for again in (sw.load(tmp_path / "saved.json", small), scope["session"]):
        pd.testing.assert_frame_equal(again.breakdown(), session.breakdown())
    session.to_html(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert page.index('aria-label="Waterfall"') < page.index("<article")
    assert session.chart().to_dict()
    assert "contribution" in session.to_frame(brief=True)
    fresh = session.evaluate(orders("mix", 1, 3_000).frame)
    assert fresh.supported.all()


def test_a_sentence_is_of_all_the_rules_rows_and_says_what_the_waterfall_shows():
    random = np.random.default_rng(0)
    data = pd.DataFrame(random.random((4_000, 2)), columns=["a", "b"])
    data["year"] = 2023 + data.index % 2
    data["y"] = 10 + 8 * data.eval("b > 0.5 and year == 2024") + random.normal(size=4_000) / 10
    rules = ["a > 0.5", "b > 0.5"]
    session = sw.discover(data, "y", change="year", rules=rules, n_rules=0, progress=False)
    summary = session.subgroups[1].summary
    assert "accounts for all of" in summary or "nearly all of" in summary
    added = float(summary.partition("after the rules before it, it adds ")[2].partition(",")[0])
    assert added == pytest.approx(2, abs=0.15)
    assert added == pytest.approx(session.breakdown().contribution["B"], abs=0.05)
