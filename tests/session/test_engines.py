"""Tables that stay in their engine: the search sees a sample, and the figures are of all rows."""

import pickle
from uuid import uuid4

import duckdb
import ibis
import numpy as np
import pandas as pd
import polars as pl
import pyarrow.parquet as pq
import pytest
from scipy import stats

import syflow_widgets as sw
from benchmarks.planted_changes import orders
from syflow_widgets.rules.engines import Engine, engine_of
from syflow_widgets.session import fetching

ROWS, SAMPLE, NAME = 60_000, 6_000, 'it\'s a."city"'
TRUTH = sw.Rule([sw.Interval("age", 50), sw.Levels(NAME, ["o'clock ${x}"])])
SERVERS = "spark", "ibis-postgres", "ibis-pyspark"
ENGINES = ["duckdb", "polars", "ibis-duckdb", "ibis-sqlite"]
ENGINES += [pytest.param(x, marks=pytest.mark.engines) for x in SERVERS]


@pytest.fixture(scope="module")
def frame():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"age": random.integers(20, 80, ROWS), "noise": random.random(ROWS)})
    frame[NAME] = random.choice(["Ely", "Ayr", "o'clock ${x}", None], ROWS)
    inside = TRUTH.mask(frame)
    frame["years"] = random.integers(0, 5, ROWS)
    frame["y"] = np.where(
        random.random(ROWS) < 0.02, np.nan, 1e6 + random.normal(size=ROWS) + inside
    )
    frame["claims"] = random.poisson(frame.years * (0.2 + 0.3 * inside))
    frame["plan"] = np.where(random.random(ROWS) < 0.2 + 0.5 * inside, "gold", "basic")
    frame["wide"] = random.normal(size=ROWS) * (1 + 2 * inside)
    return frame.assign(shop=random.integers(0, 1_500, ROWS))


@pytest.fixture
def connection():
    """Outlive the test's relations, which in DuckDB 1.3 do not keep their connection open."""
    return duckdb.connect()


@pytest.fixture
def lazy(request, tmp_path, connection):
    def lazy(frame, engine="duckdb"):
        name = f"t{uuid4().hex}"
        frame.to_parquet(path := str(tmp_path / f"{name}.parquet"), index=False)
        match engine:
            case "duckdb":
                return connection.read_parquet(path)
            case "polars":
                return pl.scan_parquet(path)
            case "spark":
                return request.getfixturevalue("spark").read.parquet(path)
            case "ibis-duckdb":
                return ibis.duckdb.connect().read_parquet(path)
            case "ibis-pyspark":
                return ibis.pyspark.connect(request.getfixturevalue("spark")).read_parquet(path)
            case "ibis-sqlite":
                backend = ibis.sqlite.connect(tmp_path / "table.db")
                flags = dict.fromkeys(frame.select_dtypes(bool), "BOOLEAN")
                frame.to_sql(name, backend.con, index=False, dtype=flags)
                return backend.table(name)
        return request.getfixturevalue("ibis_postgres").create_table(name, pq.read_table(path))

    return lazy


def discover(table, target="y", **options):
    usual = {"features": ["age", "noise", NAME], "sample": SAMPLE, "n_rules": 1, "groups": False}
    return sw.discover(table, target, progress=False, **usual | options)


def count(table):
    engine = engine_of(table).reader
    return len(engine.fetch(engine.frame))


@pytest.mark.parametrize("engine", ENGINES)
def test_figures_are_exact_and_a_session_is_steered_saved_and_loaded(frame, lazy, engine, tmp_path):
    table = lazy(frame, engine)
    session = discover(table)
    (found,), row, inside = session.subgroups, session.to_frame().iloc[0], TRUTH.mask(frame)
    assert (found.rule, found.supported) == (TRUTH, True)
    assert 0.99 * SAMPLE < len(session.data) <= SAMPLE
    assert found.size == row["size"] == row.added == count(found.rule.filter(table)) == inside.sum()
    assert type(found.rule.filter(table)) is type(table)
    assert list(engine_of(found.rule.filter(table)).names) == list(frame.columns)
    own, rest = frame.y[inside].dropna(), frame.y[~inside].dropna()
    assert [row["mean"], row.rest_mean] == pytest.approx([own.mean(), rest.mean()], abs=1e-7)
    assert [row["std"], row.known] == pytest.approx([own.std(), len(own)])
    welch = stats.ttest_ind(own, rest, equal_var=False).confidence_interval()
    assert [row.difference_low, row.difference_high] == pytest.approx(welch)
    assert "rest on a sample" in " ".join(session.notes)

    session.edit("A", "age >= 31")
    assert session.subgroups[0].size == (frame.age >= 31).sum()
    session.undo()
    session.save(tmp_path / "saved.json")
    assert sw.load(tmp_path / "saved.json", table).subgroups == session.subgroups


def test_the_test_is_on_all_rows_that_were_not_searched(frame, lazy):
    session = discover(lazy(frame), holdout=0.25)
    searched = session.data.noise[~session._runner.split.held_out]
    unseen, row = frame[~frame.noise.isin(searched)].dropna(subset="y"), session.to_frame().iloc[0]
    inside = TRUTH.mask(unseen)
    welch = stats.ttest_ind(unseen.y[inside], unseen.y[~inside], equal_var=False)
    assert [row.heldout_low, row.heldout_high] == pytest.approx(welch.confidence_interval())


def test_a_rule_holds_out_its_own_rows(frame, lazy):
    row = discover(lazy(frame), holdout="noise < 0.3").to_frame().iloc[0]
    unseen = frame[frame.noise < 0.3]
    means = unseen.y.groupby(TRUTH.mask(unseen)).mean()
    assert row.heldout_difference == pytest.approx(means[True] - means[False])


@pytest.mark.parametrize(
    ("target", "options", "columns"),
    [
        (
            "claims",
            {"exposure": "years"},
            ["events", "exposure", "rate", "rest_rate", "rate_ratio"],
        ),
        ("plan", {}, ["rate[gold]", "rest_rate[basic]", "difference", "lift", "coverage"]),
        ("y", {"weights": "years"}, ["share", "mean", "rest_mean", "difference"]),
        ("wide", {}, ["std", "rest_std"]),
        ("y", {"given": "noise"}, ["size", "share"]),
        ("y", {"compare": "plan"}, ["size", "added"]),
    ],
)
def test_they_are_those_of_the_table_in_memory(frame, lazy, target, options, columns):
    options = {"rules": [TRUTH, "age < 60"], "n_rules": 0, **options}
    exact, own = (discover(x, target, **options).to_frame() for x in (frame, lazy(frame)))
    pd.testing.assert_frame_equal(own[columns], exact[columns], rtol=1e-9)


def test_a_spread_is_tested_on_all_rows(frame, lazy):
    row = discover(lazy(frame), "wide").to_frame().iloc[0]
    assert row.supported
    assert row.corrected_low < 2 < row.corrected_high < row.corrected_low + 0.35


@pytest.mark.parametrize(
    ("target", "options"),
    [
        (lambda frame: frame.y, {"objective": "mean"}),
        (lambda frame: frame.y, {"objective": "mean", "weights": "years"}),
        (lambda frame: frame.claims, {"exposure": "years"}),
        (lambda frame: frame.index % np.where(frame.age < 25, 199, 499) == 0, {}),
    ],
    ids=["mean", "weights", "rate", "rare"],
)
def test_the_corrected_test_is_that_of_the_table_in_memory(frame, lazy, target, options):
    frame = frame.assign(y=target(frame))
    options = {"rules": ["age < 25", "noise > 0.7"], "n_rules": 0, **options}
    exact, own = (discover(x, **options).to_frame() for x in (frame, lazy(frame)))
    columns = ["p_value", "supported", "corrected_low", "corrected_high", "difference_low"]
    pd.testing.assert_frame_equal(own[columns], exact[columns], rtol=1e-6, atol=0)


def test_what_rests_on_the_sample_says_so(frame, lazy):
    assert "in a sample" in discover(lazy(frame), given="noise").subgroups[0].summary


@pytest.mark.parametrize("aggregate", ["mean", "sum"])
def test_a_change_is_broken_down_exactly(lazy, aggregate):
    frame = orders("mix", 0).frame
    options = {"change": "month", "aggregate": aggregate, "features": None, "n_rules": 0}
    options["rules"] = ["device == 'mobile'", "age >= 40"]
    exact, own = (discover(x, "value", **options) for x in (frame, lazy(frame)))
    pd.testing.assert_frame_equal(own.breakdown(), exact.breakdown())
    assert own._settled().headline.startswith(exact._settled().headline)


def test_noise_seldom_holds_up(frame, lazy):
    table = lazy(frame.assign(y=np.random.default_rng(1).lognormal(size=ROWS)))
    assert sum(bool(x.supported) for n in range(12) for x in discover(table, seed=n).subgroups) <= 2


@pytest.mark.parametrize("engine", ENGINES)
def test_groups_are_drawn_whole_and_widen_the_interval(frame, lazy, engine):
    effects = np.random.default_rng(2).normal(size=1_500)
    frame = frame.assign(y=frame.y + 3 * effects[frame.shop], age=frame.shop % 60 + 20)
    options = {"rules": ["age >= 50"], "n_rules": 0, "groups": "shop"}
    session = discover(lazy(frame, engine), **options)
    drawn = session.data.shop.value_counts()
    assert len(drawn) > 100
    assert drawn.sum() <= SAMPLE
    assert drawn.tolist() == frame.shop.value_counts()[drawn.index].tolist()
    own, exact = (x.to_frame().iloc[0] for x in (session, discover(frame, **options)))
    widths = [x.difference_high - x.difference_low for x in (own, exact)]
    assert widths[0] == pytest.approx(widths[1], rel=0.25)


def test_untidy_text_is_read_in_the_engine_too(frame, lazy):
    kept = frame.assign(y=frame.y.map("{:,.3f}".format), age=frame.age.map("{} years".format))
    row, inside = discover(lazy(kept)).to_frame().iloc[0], TRUTH.mask(frame)
    assert row["size"] == inside.sum()
    assert row["mean"] == pytest.approx(frame.y.round(3)[inside].mean(), abs=1e-7)


def test_one_query_serves_all_rules_and_every_view(frame, lazy, monkeypatch, tmp_path):
    table = lazy(frame)
    discover(table, n_rules=3).save(tmp_path / "saved.json")
    queries, fetch = [], Engine.fetch
    monkeypatch.setattr(Engine, "fetch", lambda *x: queries.append(x) or fetch(*x))
    fetching.fetch(table, SAMPLE, 0, progress=False)
    sampling = len(queries)
    queries.clear()
    session = sw.load(tmp_path / "saved.json", table)
    session.to_frame(), session.overlaps(), session.to_html(tmp_path / "report.html")
    explorer = sw.Explorer(session)
    explorer.close()
    assert explorer._results["rules"][0]["size"] == TRUTH.mask(frame).sum()
    assert len(queries) == sampling + 1


def test_a_lost_connection_is_a_clear_error_and_the_rules_stay(frame):
    connection = duckdb.connect()
    session = discover(connection.from_df(frame), n_rules=2)
    before = session.to_frame()
    connection.close()
    with pytest.raises(ConnectionError, match="closed"):
        session.add("age < 30")
    pd.testing.assert_frame_equal(session.to_frame(), before)
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(session)).to_frame(), before)


def test_an_error_keeps_its_cause(connection):
    table = connection.sql("SELECT CAST('n' || range AS INT) AS y FROM range(99)")
    with pytest.raises(RuntimeError, match="Could not convert string") as raised:
        sw.discover(table, "y", progress=False)
    assert isinstance(raised.value.__cause__, duckdb.ConversionException)
    assert "connection" not in str(raised.value)


@pytest.mark.parametrize("engine", ENGINES[:-1])
def test_the_order_of_rows_does_not_change_the_sample(frame, lazy, engine):
    frame = frame[:3_000][["age", NAME, "y"]]
    tables = [lazy(x, engine) for x in (frame, frame[::-1])]
    first, second = (fetching.fetch(x, 300, 0, progress=False).data for x in tables)
    pd.testing.assert_frame_equal(first, second)
    assert not first.equals(fetching.fetch(tables[0], 300, 1, progress=False).data)


@pytest.mark.parametrize("engine", ["duckdb", "polars", "ibis-sqlite"])
def test_equal_rows_are_drawn_in_proportion(frame, lazy, engine):
    drawn = fetching.fetch(lazy(frame[["plan", "years"]], engine), 1_000, 0, progress=False).data
    assert len(drawn) > 990
    own, exact = (x.value_counts(normalize=True).to_dict() for x in (drawn, frame[[*drawn]]))
    assert own == pytest.approx(exact, abs=0.005)


@pytest.mark.parametrize(("engine", "total"), [("duckdb", 89_106), ("polars", 108_990)])
def test_a_seed_draws_the_same_rows_in_every_version(lazy, engine, total):
    """Saved sessions know their table by its sample, so these sums must never change."""
    n = np.arange(2_000)
    frame = pd.DataFrame({"n": n, "x": np.where(n % 9, n / 7, np.nan), "flag": n % 2 == 0})
    frame["text"], frame["day"] = [f"level {x}" if x % 5 else None for x in n], n.astype("M8[D]")
    assert fetching.fetch(lazy(frame, engine), 100, 0, progress=False).data.n.sum() == total


@pytest.mark.parametrize(
    ("labels", "grouping"),
    [
        ("coalesce(plan, 'Insgesamt') AS plan, years", "(plan, years), ()"),
        ("plan, years", "ROLLUP (plan, years)"),
        ("plan, years", "CUBE (plan, years)"),
        ("coalesce(plan, 'All') AS plan, years", "(plan, years), (years)"),
        (
            "plan, CASE grouping(plan, years) WHEN 0 THEN years END AS years, "
            "['case', 'sum', '', 'all'][grouping(plan, years) + 1] AS tier",
            "ROLLUP (plan, years)",
        ),
    ],
)
def test_totals_are_sought_in_the_whole_table(frame, lazy, labels, grouping):
    connection = duckdb.connect()
    connection.register("sales", frame.assign(years=frame.shop, x=frame.noise))
    sets = "" if "(plan, years)," not in grouping else "GROUPING SETS"
    grouping = f"{sets} ({grouping})" if sets else grouping
    sums = connection.sql(f"SELECT {labels}, sum(x) AS y FROM sales GROUP BY {grouping}").df()
    cases = frame.groupby(["plan", "shop"]).noise.sum()
    table = lazy(sums)
    session = discover(table, features=None, sample=200, rules="years < 700", n_rules=0)
    row, inside = session.to_frame().iloc[0], cases.index.get_level_values("shop") < 700
    assert row["size"] == count(session.subgroups[0].rule.filter(table)) == inside.sum()
    assert row.rest_mean == pytest.approx(cases[~inside].mean())
    assert f"totals, which add up the others: {len(sums) - len(cases):,}" in " ".join(session.notes)


@pytest.mark.parametrize(
    ("engine", "grouping"),
    [
        ("duckdb", "ROLLUP (plan, shop, city)"),
        ("polars", "CUBE (plan, city, shop)"),
        ("ibis-sqlite", "plan, ROLLUP (shop, city)"),
        ("duckdb", "plan, city, shop"),
    ],
)
def test_subtotals_are_told_from_cases_with_missing_labels(frame, lazy, engine, grouping):
    sales = frame.assign(city=frame[NAME], shop=frame.shop % 60)
    query = f"SELECT plan, city, shop, sum(noise) AS y FROM sales GROUP BY {grouping}"
    table = lazy(duckdb.from_df(sales).query("sales", query).df(), engine)
    session = discover(table, features=None, sample=200, rules="shop < 20", n_rules=0)
    cases = sales.groupby(["plan", "city", "shop"], dropna=False).noise.sum()
    row, inside = session.to_frame().iloc[0], cases.index.get_level_values("shop") < 20
    assert [row["size"], row.rest_mean] == pytest.approx([inside.sum(), cases[~inside].mean()])
    assert (len(session.data) <= 200) == ("(" not in grouping)


@pytest.mark.parametrize("engine", ENGINES[1:-1])
def test_a_total_is_found_in_every_engine(frame, lazy, engine):
    frame = frame[:2_000][["plan", "age", "noise"]]
    total = pd.DataFrame({"plan": ["Σ"], "noise": [frame.noise.sum()]})
    fetched = fetching.fetch(lazy(pd.concat([frame, total]), engine), 100, 0, progress=False)
    assert (fetched.remote.rows, fetched.remote.totals) == (2_000, 1)


def test_shares_of_two_groups_are_no_totals(frame, lazy):
    frame = frame.assign(arm=np.where(frame.age < 22, "Total", "other"))
    frame["share"] = frame.noise / frame.groupby("arm").noise.transform("sum")
    assert fetching.fetch(lazy(frame), 100, 0, progress=False).remote.rows == ROWS


@pytest.mark.parametrize("kind", ["DATE", "TIMESTAMP", "TIMESTAMPTZ"])
@pytest.mark.parametrize("sample", [300, None])
def test_infinite_dates_are_the_first_and_the_last(kind, sample, connection):
    table = connection.sql(
        f"""SELECT sin(range) AS y, CAST(CASE range % 9 WHEN 0 THEN 'infinity' WHEN 1 THEN
        '-infinity' WHEN 2 THEN NULL ELSE DATE '2024-01-01' + range::INT END AS {kind}) AS until
        FROM range(900)"""
    )
    session = discover(table, features=None, sample=sample, rules="until > '2023-01-01'", n_rules=0)
    assert session.subgroups[0].size == count(session.subgroups[0].rule.filter(table)) == 700


@pytest.mark.parametrize("engine", ["duckdb", "polars"])
def test_a_rule_may_be_long(lazy, engine):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 500))).add_prefix("x")
    rule = sw.Rule([sw.Interval(name, -3) for name in frame])
    assert count(rule.filter(lazy(frame, engine))) == rule.mask(frame).sum()


@pytest.mark.parametrize("engine", [x for x in ENGINES[2:] if "ibis" in str(x)])
def test_ibis_picks_the_rows_that_memory_does(lazy, engine):
    n = np.arange(600)
    frame = pd.DataFrame({"y": np.sin(n), "flag": n % 3 == 0, "price": [f"${x}.25" for x in n]})
    frame["at"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(n, "h")
    frame["day"], frame["code"] = frame["at"].dt.date, np.where(n % 4, "a\\b'", "${env:HOME}")
    rules = ["flag", "price > 300", "at >= '2024-01-09 06:00'", "day >= '2024-01-09'"]
    rules += [sw.Rule([sw.Levels("code", [x])]) for x in frame.code.unique()]
    options, table = {"features": [*frame][1:], "rules": rules, "n_rules": 0}, lazy(frame, engine)
    exact, own = discover(frame, **options), discover(table, sample=200, **options)
    sizes = [x.size for x in exact.subgroups]
    assert [x.size for x in own.subgroups] == sizes
    assert [x.rule.filter(table).count().execute() for x in own.subgroups] == sizes


@pytest.mark.engines
def test_the_types_of_postgresql_are_read(ibis_postgres):
    ibis_postgres.raw_sql(
        """CREATE TEMPORARY TABLE typed AS SELECT md5((n % 3)::text)::uuid AS id,
        (n / 7.0)::numeric AS y, n::numeric AS x, '{"a": 1}'::jsonb AS extra, ARRAY[n] AS list,
        CASE WHEN n % 9 = 0 THEN 'infinity' ELSE DATE '2024-01-01' + n END AS until
        FROM generate_series(1, 900) AS n"""
    ).close()
    table = ibis_postgres.table("typed")
    rules = ["x > 600", "id == 'c4ca4238-a0b9-2382-0dcc-509a6f75849b'", "until > '2030-01-01'"]
    session = discover(table, features=["x", "id", "until"], sample=200, rules=rules, n_rules=0)
    picked = [x.rule.filter(table) for x in session.subgroups]
    assert [x.size for x in session.subgroups] == [300, 300, 100]
    assert [x.count().execute() for x in picked] == [300, 300, 100]
    assert picked[0].schema() == table.schema()
    assert session.to_frame()["mean"].iloc[0] == pytest.approx(750.5 / 7)


def test_another_back_end_of_ibis_is_refused_with_the_way_round(frame):
    table = ibis.polars.connect().create_table("sales", pl.from_pandas(frame))
    with pytest.raises(TypeError, match=r"SQLite and PySpark.*polars.*to_pyarrow"):
        discover(table)


def test_a_small_table_is_fetched_whole_and_knows_its_dialect(frame, lazy):
    table = lazy(frame[:SAMPLE])
    session = discover(table)
    assert session.subgroups == discover(frame[:SAMPLE]).subgroups
    assert (
        len(table.filter(session.subgroups[0].rule.to_sql(dialect="sqlite")))
        == session.subgroups[0].size
    )
    assert "\n    table,\n" in session.to_code() or "your_table" in session.to_code()


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"reserve": 0.2}, "reserve="), ({"counts": "years"}, "counts="), ({"sample": 0.1}, "sample")],
)
def test_what_needs_all_rows_is_refused(frame, lazy, options, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        discover(lazy(frame), **options)
