"""Rows that belong together are found with no option, and plain rows are left alone."""

import numpy as np
import pandas as pd
import pytest

import syflow_widgets as sw
from benchmarks.dependence import CASES, EFFECT, PLANTED, holds_up, plain, series, stores

DEPENDENT = [name for name in CASES if not name.startswith("plain")]


def grouping(data, **options):
    groups = sw.discover(data, "y", n_rules=0, **options)._runner.split.table.groups
    return groups and groups.grouping


@pytest.mark.parametrize("name", ["visits, with no identifier", "days, memory 1"])
def test_chance_earns_no_tick_where_independent_rows_would(name):
    fooled = [
        sum(holds_up(CASES[name], x, 0, groups) for x in range(6)) for groups in (None, False)
    ]
    assert fooled[0] <= 1
    assert fooled[1] >= 4


@pytest.mark.parametrize("name", DEPENDENT)
def test_a_real_effect_holds_up(name):
    assert any(holds_up(CASES[name], seed, EFFECT) for seed in range(2))


@pytest.mark.parametrize("name", CASES)
def test_only_dependent_rows_are_grouped(name):
    case = CASES[name]
    tables = (case.table(seed, effect) for seed in range(5) for effect in (0, 2))
    assert {bool(grouping(each, ignore=case.ignore)) for each in tables} == {name in DEPENDENT}


@pytest.mark.parametrize(
    "change",
    [
        lambda data: data.sort_values("x0"),
        lambda data: data.assign(y=data.y > 1).sort_values("y"),
        lambda data: data.assign(age=(data.x0 * 60).round(), band=(data.x0 * 60).round() // 10),
        lambda data: data.assign(x2=data.x0.round(2), x3=(data.x0 + data.x3 / 20).round(2)),
        lambda data: pd.concat([data, data]),
    ],
    ids=["sorted by a feature", "by a class", "a band", "related measures", "copies"],
)
def test_what_merely_looks_like_dependence_makes_no_groups(change):
    data = plain(np.random.default_rng(0), 3_000)
    assert grouping(change(data.assign(y=data.y + 2 * PLANTED.mask(data)))) is None


@pytest.mark.parametrize(
    ("change", "columns"),
    [
        (lambda data: data.sample(frac=1, random_state=0), ["date"]),
        (lambda data: data.set_index("date"), ["date"]),
        (lambda data: data.assign(date=data.date.dt.strftime("%Y-%m-%d"))[::-1], ["date"]),
        (lambda data: data.assign(y=data.y > 0), ["date"]),
        (lambda data: data.drop(columns="date").assign(day=data.index), ["day"]),
    ],
    ids=["shuffled", "in the index", "as text", "true or false", "numbered"],
)
def test_time_is_found_in_any_form(change, columns):
    assert grouping(change(series(np.random.default_rng(0), 0.8))) == (columns, True)


def test_the_card_and_the_report_say_what_was_found_and_a_file_keeps_it(discover, tmp_path):
    data = CASES["visits"].table(0, 2)
    session = discover(data, "y")
    assert "held up on unseen groups (by patient)" in session.subgroups[0].summary
    session.to_html(tmp_path / "r.html")
    assert "300 groups (by patient)" in (tmp_path / "r.html").read_text("utf-8")
    for each in session, discover(data, "y", groups=False):
        each.save(tmp_path / "s.json")
        assert sw.load(tmp_path / "s.json", data).subgroups == each.subgroups
        assert ("groups=False" in each.to_code()) == (each is not session)


def test_a_rule_on_a_unit_is_found_and_claims_no_more(discover):
    data = stores(np.random.default_rng(0)).astype({"store": "category"})
    held_out = discover(data, "y", n_rules=0)._runner.split.held_out
    odd = data.store[~held_out].iloc[0]
    (found,) = discover(data.assign(y=data.y - 8 * (data.store == odd)), "y").subgroups
    assert (found.rule, found.supported) == (sw.Rule.parse(f"store == {odd}"), None)
    assert "y is lower" in found.summary
    assert "this describes these groups (by store), and says nothing of others" in found.summary


@pytest.mark.parametrize(("memory", "supported"), [(0, True), (1, None)])
def test_a_period_holds_up_only_if_the_series_does_not_drift(foretold, memory, supported):
    data, rule = series(np.random.default_rng(0), memory), "date >= '2022-03-01'"
    (found,) = foretold(data.assign(y=data.y + data.eval(rule)), "y", rule).subgroups
    assert found.supported is supported
    assert ("describes this period" in found.summary) == (not supported)


def test_evaluate_leaves_out_the_groups_that_were_searched(discover):
    data = CASES["visits"].table(0, 2)
    session = discover(data[::2], "y")
    searched = data[::2].patient[~session._runner.split.held_out]
    with pytest.warns(UserWarning, match="rows of groups that the search saw"):
        figures = session.evaluate(data[1::2])
    others = data[1::2].query("patient not in @searched", local_dict={"searched": searched})
    assert figures["size"].item() == session.subgroups[0].rule.mask(others).sum()
