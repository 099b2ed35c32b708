import json

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest

import syflow_widgets as sw
from syflow_widgets.questions.periods import offered
from syflow_widgets.widgets.asking import ask, asked, in_form_words
from syflow_widgets.widgets.context import ViewContext
from syflow_widgets.widgets.drag import crosstab
from syflow_widgets.widgets.features import feature_view

MAY_TO_JUNE = "2024-05", "2024-06"


@pytest.fixture(scope="module")
def year():
    """Orders of each day of 2024. Those from the web are 20 lower in June."""
    random = np.random.default_rng(0)
    days = pd.date_range("2024-01-01 08:00", "2024-12-31 08:00").repeat(20)
    frame = pd.DataFrame({"day": days, "web": random.random(len(days)) < 0.3})
    frame["value"] = random.normal(100, 10, len(days)) - 20 * (frame.web & (days.month == 6))
    return frame


def change(frame, column="day", **options):
    options = {"rules": "web", "n_rules": 0, "progress": False} | options
    return sw.discover(frame, "value", change=column, **options)


def whole(session):
    return session.breakdown().contribution.sum()


def between(frame, first, second):
    values = frame.set_index("day").value
    return values.loc[second].mean() - values.loc[first].mean()


def two_periods(first, second):
    later = np.arange(200) % 2
    columns = {"period": np.where(later, second, first), "web": np.arange(200) % 3 == 0}
    return pd.DataFrame(columns | {"value": np.arange(200) % 10 // 2 - 10.0 * later})


@pytest.mark.parametrize(
    "names",
    [
        ("Dec-23", "Jan-24"),
        ("Q4 FY23", "Q1 FY24"),
        ("31/01/2024", "01/02/2024"),
        ("15-Dec-23", "03-Jan-24"),
        ("2023-W52", "2024-W01"),
        ("H2 2023", "H1 2024"),
        ("day -7", "day -1"),
        ("pre", "post"),
    ],
)
def test_the_order_comes_from_dates_numbers_and_names(names):
    assert whole(change(two_periods(*names), "period")) == pytest.approx(-10)


@pytest.mark.parametrize(
    "names",
    [
        ("B", "A"),
        ("Q4", "Q1"),
        ("week 52", "week 1"),
        ("02/01/2024", "01/02/2024"),
        ("spring", "autumn"),
        ("marketing", "decline"),
    ],
)
def test_an_order_that_the_names_do_not_tell_is_asked_for(names):
    frame = two_periods(*names)
    with pytest.raises(ValueError, match=r"earlier one.*control="):
        change(frame, "period")
    declared = frame.assign(period=pd.Categorical(frame.period, names, ordered=True))
    for told in (
        change(frame, "period", control=names[0]),
        change(frame, "period", periods=names),
        change(declared, "period"),
    ):
        assert whole(told) == pytest.approx(-10)


@pytest.mark.parametrize(
    "spelt",
    [
        lambda x: x,
        lambda x: x.dt.tz_localize("Pacific/Auckland"),
        lambda x: x.dt.date,
        lambda x: x.dt.strftime("%Y-%m-%d"),
        lambda x: x.dt.strftime("%d/%m/%Y"),
        lambda x: x.dt.strftime("%Y-%m"),
        lambda x: x.dt.to_period("M"),
    ],
)
def test_two_months_are_taken_of_any_column_of_dates(year, spelt):
    session = change(year.assign(day=spelt(year.day)), periods=MAY_TO_JUNE)
    assert whole(session) == pytest.approx(between(year, *MAY_TO_JUNE))
    assert session.subgroups[0].supported


@pytest.mark.parametrize(
    ("periods", "same"),
    [
        (("2024Q1", "2024Q2"), (slice("2024-01", "2024-03"), slice("2024-04", "2024-06"))),
        (("2024-05-31", pd.Timestamp("2024-06-01")), ("2024-05-31", "2024-06-01")),
        (
            (pd.Period("2024-05-22", "W"), pd.Period("2025Q1", "Q-MAY")),
            (slice("2024-05-20", "2024-05-26"), slice("2024-06", "2024-08")),
        ),
    ],
)
def test_periods_are_saved_exported_and_used_on_fresh_rows(year, periods, same, tmp_path):
    session, scope = change(year, periods=periods), {"df": year}
    session.save(tmp_path / "saved.json")
    exec(session.to_code("df"), scope)
    for each in (session, sw.load(tmp_path / "saved.json", year), scope["session"]):
        assert whole(each) == pytest.approx(between(year, *same))
    doubled = session.evaluate(year.assign(value=2 * year.value))
    assert pytest.approx(2 * session.to_frame().contribution.A) == doubled.contribution.A


@pytest.mark.parametrize("engine", [duckdb.from_df, lambda x: pl.from_pandas(x).lazy()])
@pytest.mark.parametrize(("column", "periods"), [("day", MAY_TO_JUNE), ("month", (5, 6))])
def test_an_engine_adds_up_the_two_periods_alone(year, engine, column, periods):
    table = engine(year.assign(month=year.day.dt.month))
    session = change(table, column, periods=periods, sample=3_000)
    assert whole(session) == pytest.approx(between(year, *MAY_TO_JUNE))


@pytest.mark.parametrize("engine", [None, duckdb.from_df])
def test_sizes_count_the_two_periods_alone(year, engine, tmp_path):
    frame = year.assign(value=year.value.mask(year.index % 50 == 0))
    table, rows = engine(frame) if engine else frame, frame[frame.day.dt.month.isin([5, 6])]
    session = change(table, periods=MAY_TO_JUNE, **{"sample": 3_000} if engine else {})
    session.save(tmp_path / "saved.json")
    size, known = rows.web.sum(), rows.value[rows.web].count()
    for each in (session, sw.load(tmp_path / "saved.json", table)):
        row = each.to_frame().loc["A"]
        assert (row["size"], row.known) == (size, known)
        assert row.share == pytest.approx(rows.web.mean())
        assert f"({size} rows, with figures from {known})" in each.subgroups[0].summary
        assert f"{len(rows):,} rows" in str(each)
        assert each.notes == session.notes
    assert session.subgroups[0].rule.mask(frame).equals(frame.web.rename(None))
    assert engine or (session.mask == frame.web).all()
    assert size == session.evaluate(frame.assign(value=frame.value + 1))["size"].A


def test_limits_on_size_count_the_two_periods_alone(year):
    """The rule has 30% of the 1,220 rows of May and June, and 2,200 rows in the whole year."""

    def found(**limits):
        session = change(year, periods=MAY_TO_JUNE, rules=[], n_rules=1, features="web", **limits)
        return [str(each.rule) for each in session.subgroups]

    assert found(max_size=400) == found(min_size=0.25, max_size=0.35) == ["web == True"]
    assert found(max_size=0.2) == []
    assert "web == True" not in found(min_size=500)


def test_a_drag_counts_the_two_periods_alone(year):
    frame = year.assign(age=np.arange(len(year)) % 70)
    state = change(frame, periods=MAY_TO_JUNE, rules="age < 30")._settled()
    view = feature_view(state.evaluator.split, state.table.position("age"))
    counts = crosstab(state, "A", view, ViewContext(state.evaluator.split).target)
    assert sum(counts["sizes"]) == sum(counts["members"]["counts"]) == 61 * 20
    assert sum(counts["sizes"][: counts["upper"]]) == state.subgroups[0].size
    assert sum(counts["shares"]) == pytest.approx(1, abs=1e-4)


def test_earlier_periods_are_not_pooled_with_later_ones(year):
    months = year.assign(day=year.day.dt.month).rename(columns={"day": "month"})
    for options in ({}, {"control": 5}):
        with pytest.raises(ValueError, match=r"periods=\(11, 12\)"):
            change(months, "month", **options)
    assert "in month 5 to" in str(change(months, "month", periods=(5, 6)))
    assert "in the 11 other periods" in str(change(months, "month", control=1))


def test_a_released_session_keeps_its_pooled_periods(request, tmp_path):
    months = pd.DataFrame({"month": np.arange(120) % 3 + 4, "web": np.arange(120) % 4 == 0})
    months["value"] = np.arange(120) % 7 + 5.0 * (months.month == 5) * months.web
    pooled = months.value[months.month != 5].mean() - months.value[months.month == 5].mean()
    path = request.path.parents[1] / "session" / "version_3_pooled.json"
    assert json.loads(path.read_text("utf-8"))["version"] == 3
    session, scope = sw.load(path, months), {"df": months}
    assert not any("not the data" in note for note in session.notes)
    session.save(tmp_path / "again.json")
    exec(session.to_code("df"), scope)
    for each in (session, sw.load(tmp_path / "again.json", months), scope["session"]):
        assert whole(each) == pytest.approx(pooled)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, r"366 values. Choose two with periods=\('2024-11', '2024-12'\)"),
        ({"periods": ("2024-05", "2025-05")}, "'2025-05' is empty: 'day' runs from 2024-01-01"),
        ({"periods": ("2024-05", "2024Q2")}, "overlap"),
        ({"periods": ("2024-05", "soon")}, "'soon', which is no day"),
        ({"periods": "2024-05"}, "the earlier period and the later one"),
        ({"periods": MAY_TO_JUNE, "control": "2024-05"}, "Pass one of them"),
        ({"periods": MAY_TO_JUNE, "column": None}, "Pass that too"),
    ],
)
def test_refusals_name_their_cause_in_python_and_on_the_page(year, options, cause):
    with pytest.raises((TypeError, ValueError), match=cause) as refusal:
        change(year, **options)
    assert "=" not in in_form_words(str(refusal.value))


@pytest.mark.parametrize("column", ["day", "month"])
def test_an_unfinished_month_is_named_and_its_total_given_like_for_like(year, column):
    frame = year[year.day.between("2024-01", "2024-02-12")].assign(value=year.web * 0 + 5.0)
    frame = frame.assign(month=frame.day.dt.strftime("%b"), value=frame.value + frame.index % 2)
    periods = ("2024-01", "2024-02") if column == "day" else None
    notes = " ".join(change(frame, column, periods=periods, aggregate="sum").notes)
    assert "31 days in Jan" in notes
    assert "11 days in Feb" in notes
    assert "Per day, the total went from 110 to 110" in notes


def test_months_of_totals_have_their_own_lengths_and_like_ones_get_no_note():
    def notes(*names):
        return " ".join(change(two_periods(*names), "period", aggregate="sum").notes)

    assert "31 days in 2024-01, and 29 days in 2024-02" in notes("2024-01", "2024-02")
    assert "length" not in notes("2024-07", "2024-08") + notes("2024-01-15", "2024-02-15")


def test_the_form_offers_the_last_two_whole_periods_and_asks_for_others(year):
    periods, latest = offered(year.day[year.day < "2024-07-10"])
    assert latest == MAY_TO_JUNE
    assert {"2024-07", "2024Q1"} <= {*periods}
    assert offered(pd.Series(["Mar", "Jan", "Feb"])) == (["Jan", "Feb", "Mar"], ("Feb", "Mar"))
    years = pd.Series([2013] * 12 + [2014] * 12 + [2015] * 7)
    assert offered(years)[1] == (2013, 2014)
    runner = (session := change(year, periods=MAY_TO_JUNE))._runner
    form = asked(runner.snapshot().state)
    assert form["periods"] == [*MAY_TO_JUNE]
    runner.submit(ask(form | {"periods": ["2024-06", "2024-07"]}, runner.snapshot().state)).result()
    assert whole(session) == pytest.approx(between(year, "2024-06", "2024-07"))
