"""Conditions on parts of dates, words, tags, fields and both ends of a range, from end to end."""

import json
import pickle

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import syflow_widgets as sw
from benchmarks.conditions import KINDS, planted
from benchmarks.yardstick import f1
from syflow_widgets.stats.correction import rule_cost
from syflow_widgets.table import read_table

WEEKEND = 'when.dt.day_name() in ["Saturday", "Sunday"]'
NIGHT = "(when.dt.hour >= 22 or when.dt.hour < 5)"


@pytest.fixture(scope="module")
def orders():
    """A table with every kind of column, whose target is high on weekend nights and with a word."""
    data = pd.concat([planted(x, 0, 3_000)[0] for x in ("night", "word", "tag", "list")], axis=1)
    data = data.loc[:, ~data.columns.duplicated()].drop(columns="y")
    data["shop"] = [{"kind": x, "size": y} for x, y in zip(data.group, data.noise, strict=True)]
    hour, noise = data.when.dt.hour, np.random.default_rng(1).normal(size=len(data))
    late = (data.when.dt.day_of_week >= 5) & ((hour >= 22) | (hour < 5))
    refund = data.text.str.contains("refund", case=False)
    return data.drop(columns=["group", "noise"]).assign(y=noise + 4 * late - refund)


@pytest.mark.parametrize("kind", KINDS)
def test_a_planted_subgroup_is_found_and_its_text_picks_its_rows(discover, kind):
    data, truth = planted(kind, seed=1)
    (found,) = discover(data, "y").subgroups
    assert f1(found.mask, truth) >= 0.97
    assert found.supported
    assert set(found.rule.features) <= set(data.columns)
    assert sw.Rule.parse(str(found.rule)).mask(data).equals(found.mask)
    if kind not in ("list", "field"):  # pandas has no query for Python's lists and dictionaries.
        assert data.query(str(found.rule)).index.equals(data.index[found.mask])


@pytest.mark.parametrize("kind", ["night", "word", "outside"])
def test_a_rule_set_finds_it_too(discover, kind):
    data, truth = planted(kind, seed=1)
    assert f1(discover(data, "y", method="mdl").subgroups[0].mask, truth) >= 0.95


def test_a_budget_is_spent_on_a_word(discover):
    data, truth = planted("word", seed=1)
    (found,) = discover(data, "y", budget=0.1, direction="high").subgroups
    assert found.size <= 600
    assert truth[found.mask].mean() > 0.95


@pytest.mark.parametrize("kind", ["night", "outside"])
def test_a_range_that_wraps_is_annealed_as_one(discover, kind):
    history = discover(planted(kind, seed=1)[0], "y").subgroups[0].history
    soft = history[history.stage == "annealing"].dropna(subset=["lower", "upper"])
    wrapped = soft[soft.lower > soft.upper]
    assert wrapped.step.nunique() == history[history.stage == "annealing"].step.nunique()


def test_the_two_ends_of_a_trend_are_no_subgroup(discover):
    random = np.random.default_rng(0)
    data = pd.DataFrame({"x": random.normal(size=4_000), "z": random.random(4_000)})
    session = discover(data, data.x + random.normal(0, 0.5, 4_000), n_rules=3, gamma=1)
    assert not any(" or " in str(each.rule) for each in session.subgroups)


def test_a_weekend_that_matters_all_year_is_not_cut_to_a_season(discover):
    days = pd.Series(pd.date_range("2023-01-01", "2023-12-31"))
    noise = np.random.default_rng(0).normal(0, 0.25, len(days))
    is_weekend, is_late = days.dt.day_of_week >= 5, days.dt.month > 6
    for target, truth in (
        (noise - 2 * is_weekend + 0.8 * is_late, is_weekend),
        (noise - 2 * (is_weekend & is_late), is_weekend & is_late),
    ):
        (found,) = discover(days.to_frame("day"), target.rename("y")).subgroups
        assert f1(found.mask, truth) > 0.97


def test_a_part_is_searched_only_over_enough_cycles_but_may_be_written(discover):
    days = pd.Series(pd.date_range("2023-01-01", "2023-12-31").repeat(3))
    target = np.random.default_rng(0).normal(size=len(days)) + 3 * (days.dt.month == 6)
    session = discover(days.to_frame("day"), target.rename("y"))
    assert ".dt." not in str(session.subgroups[0].rule)
    session.add("day.dt.month_name() == 'June'")
    assert session.subgroups[1].size == 90
    with pytest.raises(KeyError, match="no dates that differ in their hour"):
        session.add("day.dt.hour >= 5")


def test_parts_are_locked_dropped_and_rerun_alone_or_by_their_column(discover, orders):
    session = discover(orders, "y")
    assert session.subgroups[0].rule == sw.Rule.parse(f"{WEEKEND} and {NIGHT}")
    assert session.subgroups[0].rule.features == ("when",)
    session.lock("A", "when", "lower")  # One end of the night would be another condition.
    assert session.subgroups[0].locked == {"when (hour)": "both"}
    session.lock("A", "when")
    with pytest.raises(ValueError, match="is locked"):
        session.drop("when")
    session.unlock("A", "when")
    session.edit("A", "when.dt.day_of_week == 0 and x >= 0.1")
    session.rerun("A", "when")
    assert session.subgroups[0].rule == sw.Rule.parse(f"{WEEKEND} and {NIGHT} and x >= 0.1")
    session.drop("when.dt.hour")
    assert session.dropped == ("when (hour)",)
    assert "hour" not in str(session.subgroups[0].rule)
    session.drop("when")
    assert session.subgroups[0].rule.features == ("text",)
    with pytest.raises(ValueError, match="'when' is dropped"):
        session.add(WEEKEND)
    session.drop("text")
    assert not any("text" in each.rule.features for each in session.subgroups)
    session.restore("when")
    assert session.dropped == ("text",)


def steered(discover, orders):
    rules = [f"{WEEKEND} and {NIGHT}", '"REFUND" in text and "cart" not in tags']
    rules += ['"cart" in items and shop.struct.field("kind") == "a" and (age < 30 or age >= 60)']
    session = discover(orders, "y", n_rules=0, rules=rules)
    session.lock("B", "text")
    session.drop("when (month)")
    session.drop('tags ("carton")')
    return session


def assert_alike(first, second):
    assert first.dropped == second.dropped
    for one, other in zip(first.subgroups, second.subgroups, strict=True):
        assert (one.rule, one.locked, one.size) == (other.rule, other.locked, other.size)
        assert one.p_value == pytest.approx(other.p_value)


def test_a_session_comes_back_from_its_file_its_code_and_a_pickle(discover, orders, tmp_path):
    session = steered(discover, orders)
    session.save(path := tmp_path / "s.json")
    assert_alike(session, loaded := sw.load(path, orders))
    assert loaded.notes == session.notes
    assert_alike(session, pickle.loads(pickle.dumps(session)))
    exec(session.to_code("orders"), scope := {"orders": orders})
    assert_alike(session, scope["session"])
    few = orders[~orders.text.str.contains("refund", case=False) | (orders.index < 9)]
    assert 0 < sw.load(path, few).subgroups[1].size < 5
    assert len(json.loads(path.read_text())["plan"]["steps"]) < 9


def test_fresh_rows_and_a_reserve_test_such_rules(discover, orders):
    session = discover(orders[:2_000], "y", n_rules=2)
    assert session.evaluate(orders[2_000:])["supported"].all()
    session = discover(orders, "y", n_rules=2, reserve=0.3)
    assert "refund" in str(session.subgroups[1].rule)
    session.confirm()
    assert session.to_frame()["confirmed"].all()


@pytest.mark.parametrize("library", ["polars", "arrow", "lazy polars", "duckdb"])
def test_other_libraries_and_engines_give_the_same_sizes(discover, orders, library):
    orders = orders.assign(when=orders.when.dt.tz_localize(None))
    table = pa.Table.from_pandas(orders, preserve_index=False)
    own = {
        "polars": pl.from_arrow,
        "arrow": lambda x: x,
        "lazy polars": lambda x: pl.from_arrow(x).lazy(),
        "duckdb": duckdb.from_arrow,
    }[library](table)
    expected = steered(discover, orders)
    options = {"sample": 1_500} if library in ("lazy polars", "duckdb") else {}
    session = discover(own, "y", n_rules=0, rules=[x.rule for x in expected.subgroups], **options)
    assert [x.size for x in session.subgroups] == [x.size for x in expected.subgroups]


@pytest.mark.parametrize("option", ["compare", "slope", "change", "given", "exposure", "event"])
def test_each_question_finds_a_word(discover, option):
    data, truth = planted("word", seed=2, rows=4_000)
    random, noise = np.random.default_rng(0), data.y - truth
    data["other"] = other = random.integers(2, size=len(data))
    data["y"] = noise + 3 * truth * (other if option in ("compare", "slope", "change") else 1)
    if option in ("slope", "exposure"):
        data["other"] = other + random.random(len(data)) / 2 + 1
    if option in ("exposure", "event"):
        data["y"] = np.exp(data.y / 2).round(1) + 0.1
    assert f1(discover(data, "y", **{option: "other"}).subgroups[0].mask, truth) > 0.9


@pytest.mark.parametrize("kind", ["word", "weekend"])
def test_a_word_or_a_weekend_that_confounds_a_treatment_is_adjusted_for(discover, kind):
    data, _ = planted(kind, seed=3)
    flag, random = KINDS[kind](data), np.random.default_rng(0)
    data["arm"] = random.random(len(data)) < np.where(flag, 0.85, 0.3)
    data["y"] = random.normal(size=len(data)) + 3 * flag
    session = discover(data, "y", compare="arm")
    assert not any(each.supported for each in session.subgroups)
    assert session.overall.iloc[0]["low"] < 0 < session.overall.iloc[0]["high"]


def test_a_table_of_text_alone_is_searched_and_its_units_are_suspected(discover):
    """Each shop's rows lie together, and have a word and a level of their own."""
    random, shops = np.random.default_rng(0), np.arange(1_500) // 30
    names = np.array(["".join(x) for x in random.choice([*"qrstuv"], (50, 8))])
    data = planted("word", seed=0, rows=len(shops))[0][["text"]]
    data["text"] += " " + pd.Series(names[shops])
    target = pd.Series(random.normal(size=len(shops)) + random.normal(size=50)[shops], name="y")
    assert read_table(data, target, groups=None).suspicions
    assert not read_table(data, random.permutation(target), groups=None).suspicions
    assert discover(data, target).subgroups[0].rule.features == ("text",)


def test_words_pay_for_their_choice_and_cost_other_rules_little():
    data, _ = planted("word", seed=0)
    table, without = read_table(data, "y"), read_table(data, "y", ignore="text")

    def cost(table, text):
        return rule_cost(table, [table.resolve(sw.Rule.parse(text))], 0.3)

    assert cost(table, "x > 0.5") - cost(without, "x > 0.5") == pytest.approx(np.log(5 / 4))
    assert cost(table, '"refund" in text') == pytest.approx(np.log(5 * len(table.terms) * 2))


def test_nothing_shared_holds_a_rare_word_or_an_identifier(discover, tmp_path):
    data, truth = planted("word", seed=0, rows=1_500)
    rows = data.index[truth]
    data.loc[rows[:4], ["text", "y"]] = "zanzibar zanzibar refund", 9
    data.loc[rows[4:40], "text"] += (
        " annsmith@mailhost.org @bobjones ticket AB90210 https://x.org/u/carol"
    )
    data.loc[data.index[~truth][:50], "text"] = None
    session = discover(data, "y", n_rules=3, rules=["text.notna() and x > 0.9", "'refund' in text"])
    explorer = sw.Explorer(session)
    explorer.to_html(tmp_path / "page.html")
    session.to_html(tmp_path / "report.html")
    session.save(tmp_path / "session.json")
    shared = "".join(path.read_text() for path in tmp_path.iterdir()) + json.dumps(
        explorer._results
    )
    assert "refund" in shared
    for secret in ("zanzibar", "annsmith", "mailhost", "bobjones", "ab90210", "carol"):
        assert secret not in shared.lower()
        with pytest.raises(KeyError, match="in 5 rows and is no identifier"):
            session.add(f"{secret!r} in text")
