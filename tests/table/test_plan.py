"""Reading a table loses nothing, and the plan that it follows can be seen, overruled and saved."""

import io
import json
import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import pandas as pd
import pytest

import syflow_widgets as sw
from syflow_widgets.table.plan import Roles, apply, infer

ROWS, RANDOM = 600, np.random.default_rng(0)
Y, WHOLE = RANDOM.normal(size=ROWS), pd.Series(RANDOM.integers(1, 100, ROWS))
DAYS = pd.Series(pd.Timestamp("2023-01-01") + pd.to_timedelta(RANDOM.integers(0, 700, ROWS), "D"))
PRICES, EVERY = pd.Series(RANDOM.gamma(2, 900, ROWS).round(2)), np.arange(ROWS)


def session_of(frame, target="y", *rules, **options):
    return sw.discover(frame, target, rules=rules, n_rules=0, progress=False, **options)


def table_of(values):
    return pd.DataFrame({"x": np.resize(np.array(values, dtype=object), ROWS), "z": WHOLE, "y": Y})


def clean_table(seed):
    """Return typed numbers and dates, and labels of the kinds that look like something else."""
    random = np.random.default_rng(seed)
    rows = int(random.choice([12, 25, 60, 300]))
    labels = [
        ["Total hip", "Subtotal gastrectomy", "All", "Sum"],
        ["AA", "Aa", "aa"],
        ["007", "012", "120"],
        ["12A", "12B", "3C"],
        ["18-24", "25-34", "65+"],
        ["north", "south", None],
        ["1st", "2nd", "3rd"],
    ]
    columns = {f"label {j}": random.permutation(np.resize(x, rows)) for j, x in enumerate(labels)}
    columns["name"] = [f"case {j}" for j in range(rows)]
    columns["declared"] = pd.Categorical(random.choice(["1.5", "1.50", "n/a", "a", "A"], rows))
    columns["day"] = DAYS[:rows]
    columns["sign"], columns["flag"] = random.choice([-1, 1], rows), random.integers(2, size=rows)
    columns["count"], columns["step"] = random.poisson(2, rows), random.integers(-3, 4, rows)
    columns["size"] = np.where(random.random(rows) < 0.1, np.nan, random.lognormal(0, 1, rows))
    return pd.DataFrame(columns)


def test_a_clean_table_is_never_changed():
    for seed in range(120):
        frame = clean_table(seed)
        plan = infer(frame, Roles(targets=["sign", "flag", "count", "step", "size"]))
        assert apply(plan, frame[~plan.total_rows(frame)]).equals(frame), seed


@pytest.mark.parametrize(
    "values",
    [
        [f"1.{minor}" for minor in range(1, 13)],
        ["3.8", "3.9", "3.10", "3.11"],
        ["1.1", "1.10"],
        [f"1.{minor}.{patch}" for minor in range(12) for patch in range(4)],
        [str(10**18 + key) for key in range(50)],
        [f"{major}.{minor}" for major in range(1, 5) for minor in range(21)],
        ["250.0", "250.00", "401.9", "428.0", "414.01", "272.4", "486"],
        [f"2024-{week:02}" for week in range(1, 15)],
        [f"{year}-{(year + 1) % 100:02}" for year in range(2001, 2011)],
        [*map(str, range(1, 23)), "X"],
        ["aa", "Aa", "AA", "unknown"],
        ["AABB", "AaBb", "aabb", "AAbb"],
        ["AAA", "Aaa", "BBB", "Baa"],
        ["a07Kq2xB", "a07Kq2xb", "a07Kq2XB", "a07Lm9cD"],
        ["kqXbz", "kqxBz", "kqxbz", "mnPqr", "mnpqr", "wxYz"],
    ],
)
def test_codes_stay_apart_and_can_be_used(values):
    frame = table_of(values)
    session = session_of(frame, "y", f"x == {values[0]!r}", groups=False)
    assert session.data.equals(frame)
    assert session.subgroups[0].mask.equals(frame.x == values[0])


@pytest.mark.parametrize(
    ("values", "levels"),
    [
        (["Male", "male", "Female", "FEMALE"], 2),
        (["Ja", "ja", "Nein", "nein"], 2),
        (["NY"] * 4 + ["ny"] + ["CA"] * 4 + ["ca"], 2),
        (["AA", "AA ", "Aa", "aa"], 3),
        (["Zürich", "Zu\u0308rich", "\uff22ern", "Bern"], 2),
        (["MIT Press", "MIT press", "Kluwer"], 2),
    ],
)
def test_spellings_are_merged_where_the_column_shows_that_case_is_free(values, levels):
    assert session_of(table_of(values)).data.x.nunique() == levels


OLD_DAYS = DAYS - pd.to_timedelta(WHOLE * 70, "D")
SOME, RARE = EVERY % 3 == 0, EVERY % 100 == 0
READINGS = {
    "padded prices": (["1.5", "1.50", "2.25", "3.0", "3.00"], [1.5, 1.5, 2.25, 3, 3]),
    "the year first": (DAYS.dt.strftime("%y-%m-%d"), DAYS),
    "the year last": (DAYS.dt.strftime("%d-%m-%y"), DAYS),
    "many short years": (OLD_DAYS.dt.strftime("%d/%m/%y"), OLD_DAYS),
    "metres": ((WHOLE + 110).map(lambda x: f"{x / 100}m"), (WHOLE + 110) / 100),
    "millions": (WHOLE.map(lambda x: f"{x / 10}M"), WHOLE / 10),
    "some fractions": (WHOLE.map("{}%".format).astype(object).mask(SOME, WHOLE / 100), WHOLE),
    "some percentages": (
        (WHOLE / 100).astype(str).mask(SOME, WHOLE.map("{}%".format)),
        WHOLE / 100,
    ),
    "some without their sign": (WHOLE.map("{}%".format).mask(SOME, WHOLE.astype(str)), WHOLE),
    "slips": (
        PRICES.astype(str).mask(RARE, "12..5").mask(EVERY == 1, "3o"),
        PRICES.mask(RARE | (EVERY == 1)),
    ),
    "an impossible date": (DAYS.dt.strftime("%d/%m/%Y").mask(RARE, "31/02/2024"), DAYS.mask(RARE)),
    "a word for no value": (PRICES.astype(str).mask(SOME, "keine Angabe"), PRICES.mask(SOME)),
    "open ends": (WHOLE.astype(str).replace({"99": "99 oder mehr", "1": "unter 2"}), WHOLE),
}


@pytest.mark.parametrize("kind", READINGS)
def test_text_with_one_reading_gets_it_here_and_in_sql(kind):
    kept, clean = READINGS[kind]
    frame, clean = table_of(kept), pd.Series(np.resize(clean, ROWS))
    middle = clean.quantile(0.6, interpolation="lower")
    session = session_of(frame, "y", sw.Rule([sw.Interval("x", middle)]), groups=False)
    pd.testing.assert_series_equal(session.data.x.astype(clean.dtype), clean, check_names=False)
    assert session.data.x.dtype.kind in "fM"
    assert ("counts as missing" in session.reading.note.x) == clean.hasnans
    with closing(sqlite3.connect(":memory:")) as database:
        frame.astype({"x": "str"}).to_sql("data", database)
        query = (
            f"SELECT COUNT(*) FROM data WHERE {session.subgroups[0].rule.to_sql(dialect='sqlite')}"
        )
        assert database.execute(query).fetchone() == ((clean >= middle).sum(),)


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ([f"{20 + x % 9}-{1 + x % 12:02}-{13 + x % 7}" for x in EVERY], "the year first or last"),
        (DAYS.dt.strftime("%d/%m/%Y").mask(SOME, DAYS.dt.strftime("%m/%d/%Y")), "the day or the"),
        (WHOLE.map(lambda x: f"{x / 10}{'KM'[x % 2]}"), "several units"),
        (["1.1", "1.10", "1.2"], "codes if a zero at the end counts"),
        (WHOLE.map("{}%".format).mask(SOME, (WHOLE / 10).astype(str)), "or fractions of 1"),
    ],
)
def test_two_readings_are_named(values, cause):
    frame = table_of(values)
    session = session_of(frame)
    assert cause in session.reading.note.x
    assert session.data.equals(frame)
    with pytest.raises(ValueError, match=cause):
        session_of(frame, "x")


def test_statas_missing_values_are_missing():
    frame, file = pd.DataFrame({"x": PRICES.mask(RARE), "y": Y}), io.BytesIO()
    frame.to_stata(file, write_index=False)
    kept = pd.read_stata(io.BytesIO(file.getvalue()), convert_missing=True)
    session = session_of(kept, "y", "x > 900")
    assert session.data.equals(frame)
    assert session.subgroups[0].rule.mask(kept).equals(frame.x > 900)


ORDERS = pd.DataFrame(
    {
        "year": RANDOM.choice([2023, 2024], ROWS),
        "region": RANDOM.choice([*"NESW"], ROWS),
        "item": RANDOM.choice([*"pqrst"], ROWS),
        "y": PRICES,
    }
)


def grouped(by, order="all", orders=ORDERS):
    query = f"select year, region, item, sum(y) as y from t group by {by} order by {order}"
    with duckdb.connect() as connection:
        return connection.register("t", orders).sql(query).df()


def report(label, last):
    runs = grouped("all").drop(columns=["year", "item"]).assign(z=lambda x: x.index % 7)
    parts = [
        each
        for name, rows in runs.groupby("region")
        for each in (
            rows,
            pd.DataFrame({"region": [label.format(name)], "y": [rows.y.sum()], "z": 0}),
        )
    ]
    end = pd.DataFrame({"region": [last], "y": [runs.y.sum()], "z": 0})
    return pd.concat([*parts, end], ignore_index=True)


TOTALLED = {
    "a rollup": grouped("year, rollup(region, item)"),
    "a whole rollup, unsorted": grouped("rollup(year, region, item)", "y"),
    "a rollup that ends in numbers": grouped("rollup(region, item, year)"),
    "a cube": grouped("cube(year, region, item)"),
    "a cube with labels": grouped("year, cube(region, item)").fillna("合計"),
    "a report": report("Summe {}", "Insgesamt"),
    "a report, upside down": report("Sous-total", "Ensemble")[::-1],
    "a report with its total on top": report("{} total", "All").iloc[[44, *range(44)]],
}


@pytest.mark.parametrize("kind", TOTALLED)
def test_totals_are_found_by_their_sums(kind, tmp_path):
    session = session_of(TOTALLED[kind], "y", "region != 'N'")
    assert (len(session.data), session.data.y.sum()) == (40, pytest.approx(ORDERS.y.sum()))
    session.save(tmp_path / "s.json")
    assert sw.load(tmp_path / "s.json", TOTALLED[kind]).subgroups == session.subgroups
    assert session.subgroups[0].rule.mask(TOTALLED[kind]).equals(session.subgroups[0].mask)


@pytest.mark.parametrize("by", ["rollup(year, region, item)", "year, cube(region, item)"])
@pytest.mark.parametrize("blanked", [["item"], ["region"], ["year", "region", "item"]])
@pytest.mark.parametrize("sign", [1, np.resize([1, 1, -1], ROWS)])
def test_subtotals_are_told_from_cases_with_missing_labels(by, blanked, sign, tmp_path):
    random, orders = np.random.default_rng(1), ORDERS.assign(y=sign * ORDERS.y)
    orders = orders.assign(**{x: orders[x].mask(random.random(ROWS) < 0.15) for x in blanked})
    frame, cases = grouped(by, "hash(sum(y))", orders), grouped("all", orders=orders)
    session = session_of(frame, "y", "region == 'N'")
    assert sorted(session.data.y) == pytest.approx(sorted(cases.y))
    assert f"Left out {len(frame) - len(cases)} rows of totals" in " ".join(session.notes)
    session.save(tmp_path / "s.json")
    assert sw.load(tmp_path / "s.json", frame).subgroups == session.subgroups
    assert len(session_of(cases).data) == len(cases)


@pytest.mark.parametrize("kind", ["a rollup", "a report"])
def test_totals_of_rounded_parts_are_found(kind):
    assert len(session_of(TOTALLED[kind].assign(y=lambda x: (x.y / 50).round())).data) == 40


def test_a_blank_is_a_total_in_fresh_rows_only_if_it_adds_up_there():
    session = session_of(TOTALLED["a rollup"], "y", "region == 'N'")
    fresh = ORDERS.assign(item=ORDERS["item"].mask(SOME))
    assert (ORDERS.region == "N").sum() == session.evaluate(fresh)["size"].A
    again = TOTALLED["a rollup"].assign(y=lambda x: 2 * x.y)
    assert session.evaluate(again)["size"].A == 10


def test_repeats_with_blanks_are_no_subtotals():
    shops = ORDERS[:60].assign(shop=EVERY[:60], one=1, late=np.where(EVERY[:60], np.nan, 1))
    assert len(session_of(shops.loc[EVERY % 60], groups=False).data) == ROWS


@pytest.mark.parametrize("times", [2, 6])
def test_many_cases_with_a_blank_are_no_totals_of_a_few_without(times):
    named = pd.DataFrame({"title": "clerk", "term": np.resize([36, 36, 60], 90), "y": WHOLE[:90]})
    blank = pd.concat([named.assign(title=None)] * times, ignore_index=True)
    merged = [3, 4, 6, 7]  # One case holds as much as these, so the sums agree for each term.
    blank.loc[0, "y"] += blank.y[merged].sum()
    frame = pd.concat([named, blank.drop(merged)], ignore_index=True)
    assert len(session_of(frame).data) == len(frame)


def test_a_dose_that_is_the_sum_of_two_others_is_no_total():
    frame = table_of(["low", "mid", "high"]).assign(dose=np.resize([10, 20, 30], ROWS))
    assert session_of(frame.assign(block=EVERY // 30)).data.shape[0] == ROWS


UNTIDY = pd.DataFrame(
    {
        "price": PRICES.map("${:,.2f}".format),
        "city": np.resize(["York", "york", "Ely"], ROWS),
        "day": DAYS.astype(str),
        "one": 1,
        "w": WHOLE,
        "y": WHOLE * 1.5 + Y,
    }
)


def test_the_reading_has_a_row_for_each_column():
    reading = session_of(UNTIDY, weights="w", ignore="day").reading
    assert reading.index.tolist() == UNTIDY.columns.tolist()
    assert reading.role.tolist() == ["feature", "feature", "unused", "unused", "weights", "target"]
    assert reading.read_as.tolist() == ["numbers", "levels", "", "", "numbers", "numbers"]
    assert reading.dtype.price == str(UNTIDY.price.dtype)
    assert "ignore=" in reading.note.day
    assert "same value" in reading.note.one


@pytest.mark.parametrize("options", [{"categorical": ["price", "city"]}, {"tidy": False}, {}])
def test_the_plan_can_be_overruled_for_good(options, tmp_path):
    frame = UNTIDY if options else UNTIDY.astype({"price": "category", "city": "category"})
    session, variables = session_of(frame, "y", "city == 'york'", **options), {"df": frame}
    session.save(tmp_path / "s.json")
    exec(session.to_code("df"), variables)
    for each in session, sw.load(tmp_path / "s.json", frame), variables["session"]:
        assert each.data.equals(frame)
        assert each.subgroups[0].size == ROWS / 3


def test_without_tidying_totals_stay():
    frame = TOTALLED["a report"]
    session = session_of(frame, "y", "z == 0", tidy=False)
    assert session.data.equals(frame)
    assert (frame.z == 0).sum() == session.evaluate(frame.assign(y=2 * frame.y))["size"].A
    with pytest.raises(TypeError, match="tidy must be True or False"):
        session_of(frame, tidy="no")


def test_the_saved_plan_reads_rows_that_alone_have_two_readings(tmp_path):
    frame, early = table_of(DAYS.dt.strftime("%d/%m/%Y")), DAYS.dt.day <= 12
    session_of(frame, "y", "x >= '2024-01-01'").save(path := tmp_path / "s.json")
    assert json.loads(path.read_text())["plan"]["steps"]["x"]["formats"] == ["%d/%m/%Y"]
    assert sw.load(path, frame[early]).data.x.tolist() == DAYS[early].tolist()


def test_fresh_rows_may_have_a_few_unreadable_cells_but_no_other_unit():
    session, fresh = session_of(UNTIDY, "y", "price > 900"), UNTIDY.assign(y=Y)
    with pytest.warns(UserWarning, match="'ask' counts as missing"):
        size = session.evaluate(fresh.assign(price=fresh.price.mask(RARE, "ask")))["size"].A
    assert size == (PRICES[~RARE] > 900).sum()
    with pytest.raises(ValueError, match="held numbers, but now has"):
        session.evaluate(fresh.assign(price=fresh.price.str.replace("$", "€")))


def test_digits_of_full_width_are_digits():
    frame = table_of(PRICES.astype(str).mask(RARE, "\uff11\uff12.5"))
    assert session_of(frame).data.x.tolist() == PRICES.mask(RARE, 12.5).tolist()


def test_an_event_of_ones_and_blanks_is_refused_and_the_advice_works():
    frame = pd.DataFrame({"z": WHOLE, "y": PRICES, "died": np.where(SOME, 1, np.nan)})
    with pytest.raises(ValueError, match=r"no censored row.*notna\(\)"):
        session_of(frame, event="died")
    advised, clean = (session_of(frame, "y", "z > 50", event=x) for x in (frame.died.notna(), SOME))
    assert advised.to_frame().hazard_ratio.A == clean.to_frame().hazard_ratio.A


@pytest.mark.parametrize(
    ("top", "codes"),
    [(10, [77, 88, 99]), (30, [77, 88, 99]), (5, [8, 9]), (7, [88]), (66, [777, 999])],
)
def test_codes_above_a_scale_are_refused(top, codes):
    answers = np.where(EVERY % 7 == 0, np.resize(codes, ROWS), WHOLE % top + 1)
    with pytest.raises(ValueError, match=f"has {codes[0]}.* far from"):
        session_of(pd.DataFrame({"z": Y, "y": answers}))
