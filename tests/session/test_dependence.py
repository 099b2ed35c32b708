"""Rows that belong together are found with no option, and a mere suspicion decides nothing."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import syflow_widgets as sw
from benchmarks.analyst import is_fooled
from benchmarks.dependence import (
    CASES,
    EFFECT,
    PLANTED,
    holds_up,
    is_supported_as_written,
    plain,
    series,
    stores,
)
from syflow_widgets.table.groups import times_within

DEPENDENT = [name for name in CASES if not name.startswith("plain")]
EVIDENT = ["visits", "visits, named in the index", "60 stores, ignored"]


def table_of(data, **options):
    return sw.discover(data, "y", n_rules=0, **options)._runner.split.table


def grouping(data, **options):
    """The evident one, or else the first that is suspected."""
    table = table_of(data, **options)
    return next((each.grouping for each in (table.groups, *table.suspicions) if each), None)


@pytest.mark.parametrize("name", ["visits, with no identifier", "days, memory 1"])
def test_chance_earns_no_tick_where_independent_rows_would(name):
    fooled = [
        sum(holds_up(CASES[name], x, 0, groups) for x in range(6)) for groups in (None, False)
    ]
    assert fooled[0] <= 1
    assert fooled[1] >= 4


@pytest.mark.parametrize("name", DEPENDENT)
def test_a_real_effect_holds_up(name):
    assert holds_up(CASES[name], 0, EFFECT, is_settled=True)
    assert sum(is_supported_as_written(CASES[name], seed) for seed in range(5)) >= 3


@pytest.mark.parametrize("name", CASES)
def test_only_dependent_rows_are_grouped(name):
    case = CASES[name]
    tables = [table_of(case.table(x, y), ignore=case.ignore) for x in range(5) for y in (0, 2)]
    assert {bool(each.groups) for each in tables} == {name in EVIDENT}
    suspected = sum(bool(each.suspicions) for each in tables)
    assert suspected == 10 if name in {*DEPENDENT} - {*EVIDENT} else suspected <= 1


@pytest.mark.parametrize("name", ["Versuchsperson", "被试", "employee"])
@pytest.mark.parametrize("form", [lambda x: x + 100, lambda x: 7_919 * x**2, lambda x: x.map(hex)])
def test_a_unit_is_evident_under_any_name(name, form):
    data = CASES["visits"].table(0, 0)
    data = data.assign(**{name: form(data.pop("patient"))})
    assert table_of(data).groups.columns == [name]


def numbered_units(seed):
    """No feature is constant within a unit, so the units are only suspected."""
    random, unit = np.random.default_rng(seed), np.arange(1_000) % 40
    own = random.normal(size=(3, 40))[:, unit] + 0.4 * random.normal(size=(3, 1_000))
    return pd.DataFrame({"plot": unit + 100, "dose": own[0], "bp": own[1], "y": own[2]})


SUSPECTED = {
    "numbers": (numbered_units, "plot"),
    "traits": (lambda seed: CASES["visits, with no identifier"].table(seed, 0), True),
    "dates": (lambda seed: CASES["days, memory 0.98"].table(seed, 0), True),
    "order": (
        lambda seed: (
            series(np.random.default_rng(seed), 1, 400)
            .drop(columns="date")
            .assign(rising=np.arange(400) ** 1.5)
        ),
        True,
    ),
}


@pytest.mark.parametrize("name", SUSPECTED)
def test_a_suspicion_changes_no_figure_and_one_step_settles_it(discover, tmp_path, name):
    make, groups = SUSPECTED[name]
    data = make(0)
    session, independent = (discover(data, "y", n_rules=2, groups=x) for x in (None, False))
    figures = session.to_frame()
    columns = figures.columns.drop("supported")
    pd.testing.assert_frame_equal(figures[columns], independent.to_frame()[columns])
    assert (session.subgroups[0].supported, independent.subgroups[0].supported) == (None, True)
    assert "if the rows are independent" in session.subgroups[0].summary

    for answer in False, groups:
        session.configure(groups=answer)
        assert bool(session.subgroups[0].supported) is (answer is False)
        assert "if the rows are independent" not in session.subgroups[0].summary
        session.save(tmp_path / "s.json")
        assert sw.load(tmp_path / "s.json", data).subgroups == session.subgroups
        exec(session.to_code("data"), variables := {"data": data})
        assert variables["session"].subgroups[0].p_value == session.subgroups[0].p_value
        session.undo()
        pd.testing.assert_frame_equal(session.to_frame(), figures)
    session.save(tmp_path / "s.json")
    assert sw.load(tmp_path / "s.json", data).subgroups == session.subgroups


def test_settling_keeps_the_reserve_and_ends_a_held_out_verdict(discover, tmp_path):
    data = numbered_units(0)
    session = discover(data, "y", reserve=0.2, holdout=0.25)
    before = session.subgroups[0]
    session.configure(groups="plot")
    session.save(tmp_path / "s.json")
    for each in session, sw.load(tmp_path / "s.json", data):
        assert each.subgroups[0].mask.equals(before.mask)
        assert not each.subgroups[0].supported
        assert "heldout_difference" not in each.to_frame()


def test_sorting_by_a_feature_changes_no_rule_and_no_verdict(discover):
    data = CASES["plain"].table(0, 1)
    first, second = (discover(x, "y").subgroups for x in (data, data.sort_values("x0")))
    assert [(x.rule, x.supported) for x in second] == [(first[0].rule, True)]


def test_groups_true_needs_a_suspicion(discover):
    with pytest.raises(ValueError, match="there is none"):
        discover(plain(np.random.default_rng(0)), "y", n_rules=0).configure(groups=True)


def test_a_rule_that_names_suspected_levels_is_about_those_levels(discover):
    data = numbered_units(0)
    data["plot"] = data["plot"].map("p{}".format)
    best = data.groupby("plot").y.mean().idxmax()
    assert discover(data, "y", n_rules=0, rules=f"plot == {best!r}").subgroups[0].supported


def test_a_left_out_recoding_of_the_target_is_no_grouping():
    data = plain(np.random.default_rng(0), 3_000)
    data["y"] += 2 * (data.x0 > 0.5)
    grades = pd.qcut(data.y, 30, labels=[f"grade {j}" for j in range(30)]).astype(str)
    assert grouping(data.assign(grade=grades), ignore="grade") is None
    broad = pd.qcut(data.y, 6, labels=[*"ABCDEF"]).astype(str)
    assert grouping(data.assign(grade=grades, broad=broad), ignore="grade") is None


def firms(seed, memory=0.0, between=2, count=12, rows=80):
    """Firms differ in their features and targets, and no feature is constant within one."""
    random = np.random.default_rng(seed)
    values = lfilter([1], [1, -memory], random.normal(size=(count, rows, 4)), axis=1)
    values += between * random.normal(size=(count, 1, 4))
    data = pd.DataFrame(values.reshape(-1, 4), columns=["a", "b", "c", "y"])
    return data.assign(firm=[f"firm {row // rows}" for row in data.index], wave=data.index % rows)


def test_units_that_differ_greatly_are_no_recoding_of_the_target():
    assert grouping(firms(0, between=4, count=30), ignore="firm").columns == ["firm"]


@pytest.mark.parametrize("effect", [0, 3])
def test_an_effect_within_a_few_suspected_groups_needs_no_question(discover, effect):
    data = firms(1).eval(f"y = y + {effect} * (a > 0)")
    session = discover(data, "y", ignore="firm", rules="a > 0", n_rules=0)
    assert session._runner.split.table.suspicions
    assert bool(session.subgroups[0].supported) == bool(effect)


def test_rows_are_paired_in_time_however_a_panel_is_sorted():
    data = firms(0).sample(frac=1, random_state=0)
    assert (times_within(data, pd.factorize(data.firm)[0]) == data.wave).all()


@pytest.mark.parametrize("name", ["hour", "t"])
def test_the_hour_of_each_day_is_no_series(name):
    data = plain(np.random.default_rng(0), 24 * 60)
    hours = data.index % 24
    data = data.assign(day=data.index // 24, **{name: hours})
    data["x0"] += np.sin(hours)
    data["y"] += np.cos(3 * hours)
    assert not any(each.are_blocks for each in table_of(data).suspicions)


@pytest.mark.parametrize(
    "change",
    [
        lambda data: data.assign(y=data.y > 1).sort_values("y"),
        lambda data: data.assign(age=(data.x0 * 60).round(), band=(data.x0 * 60).round() // 10),
        lambda data: data.assign(x2=data.x0.round(2), x3=(data.x0 + data.x3 / 20).round(2)),
        lambda data: pd.concat([data, data]),
        lambda data: data.assign(
            x0=np.where(data.x0 < 0.5, "a", "b"), x1=(data.x1 // 0.3).map("l{}".format)
        ).sort_values(["x0", "x1"]),
    ],
    ids=["by a class", "a band", "related measures", "copies", "by levels"],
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
    assert "in 93 groups" in session.subgroups[0].summary
    assert session.subgroups[0].supported
    session.to_html(tmp_path / "r.html")
    assert "rows with the same patient belong together" in (tmp_path / "r.html").read_text("utf-8")
    for each in session, discover(data, "y", groups=False):
        each.save(tmp_path / "s.json")
        assert sw.load(tmp_path / "s.json", data).subgroups == each.subgroups
        assert ("groups=False" in each.to_code()) == (each is not session)


def test_a_rule_on_a_unit_is_found_and_claims_no_more(discover):
    data = stores(np.random.default_rng(0)).astype({"store": "category"})
    odd = data.store.iloc[0]
    (found,) = discover(data.assign(y=data.y - 8 * (data.store == odd)), "y").subgroups
    assert (found.rule, found.supported) == (sw.Rule.parse(f"store == {odd}"), None)
    assert "y is lower" in found.summary
    assert "this describes these groups (by store), and says nothing of others" in found.summary


@pytest.mark.parametrize(("memory", "supported"), [(0, True), (1, None)])
def test_a_period_holds_up_only_if_the_series_does_not_drift(foretold, memory, supported):
    data, rule = series(np.random.default_rng(0), memory), "date >= '2022-03-01'"
    (found,) = foretold(data.assign(y=data.y + data.eval(rule)), "y", rule).subgroups
    assert found.supported is supported
    assert ("if the rows are a series in date" in found.summary) == (not supported)


def test_evaluate_leaves_out_the_groups_that_were_searched(discover):
    data = CASES["visits"].table(0, 2)
    session = discover(data[::2], "y", holdout=0.25)
    searched = data[::2].patient[~session._runner.split.held_out]
    with pytest.warns(UserWarning, match="rows of groups that the search saw"):
        figures = session.evaluate(data[1::2])
    others = data[1::2].query("patient not in @searched", local_dict={"searched": searched})
    assert figures["size"].item() == session.subgroups[0].rule.mask(others).sum()


def test_units_that_grow_alike_are_not_hidden_by_their_growth(discover):
    random = np.random.default_rng(0)
    unit, step = np.divmod(np.arange(48 * 12), 12)
    y = 10 * step + random.normal(0, 6, 48)[unit] + random.normal(size=len(unit))
    data = pd.DataFrame({"animal": unit, "step": step, "feed": unit // 12, "y": y})
    table = table_of(data)
    assert ["animal"] in [x.columns for x in (table.groups, *table.suspicions) if x]


def test_the_note_counts_only_groups_with_a_target(discover):
    random = np.random.default_rng(0)
    unit = np.arange(600) // 10
    y = np.where(unit < 40, random.normal(size=60)[unit] + random.normal(size=600), np.nan)
    data = pd.DataFrame({"id": unit.astype(str), "trait": random.random(60)[unit], "y": y})
    assert "rest on 40 groups" in " ".join(discover(data, "y", n_rules=0).notes)


def test_a_daily_cycle_holds_up_where_steps_in_time_hide_it(discover):
    data = series(np.random.default_rng(0), 1, 12_000).drop(columns="date")
    data["hour"] = data.index % 48 / 2
    data["y"] += data.hour.map(lambda hour: np.sin(hour * np.pi / 12 - 0.07))
    session = discover(data, "y", rules="hour < 12.3", n_rules=0)
    assert session._runner.split.table.suspicions[0].are_blocks
    assert session.subgroups[0].supported


def test_one_firm_that_wanders_off_earns_no_tick(discover):
    for seed in range(10):
        data = firms(seed, memory=1, count=15, rows=60)
        assert not is_fooled(discover(data, "y", groups="firm", ignore="wave", n_rules=0))
