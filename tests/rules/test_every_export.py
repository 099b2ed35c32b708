"""For random tables and rules, every export picks the rule's rows, or is refused with a reason."""

import sqlite3
from contextlib import closing

import duckdb
import ibis
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import sqlalchemy

import syflow_widgets as sw
from syflow_widgets.rules import lineage
from syflow_widgets.rules.conditions import negate
from syflow_widgets.rules.rule import spelt_out
from syflow_widgets.table import CategoricalFeature, read_table
from syflow_widgets.table.terms import TermFeature

ROWS = 240
WORDS = ["cart", "Cart,", "carton", "CAFÉ!", "café", "écart", "don't", "#sale", "awww.", "ΟΔΟΣ"]
WORDS += ["(www.x.org)", "HTTPS://x.org/cart", "$5", "a_cart", "नमस्ते", "İzmir", "why?"]
TAGS = ["cart", "carton", "Cart", "o'clock", "a b", "50%", "Köln"]
TEXTS = ["York", "Köln", "${x}", "o'clock", 'a"b', "back\\slash", "50%", "; DROP TABLE t", "日本"]
pytestmark = [
    pytest.mark.filterwarnings("ignore:the 'timedelta' type is not supported"),
    pytest.mark.parametrize("seed", range(2)),
]


def kept_table(seed, is_nested=False):
    random = np.random.default_rng(seed)
    amounts = random.uniform(-900, 4_000, ROWS).round(2)
    spans = pd.to_timedelta(random.integers(0, 4_000, ROWS) * 15, "min")
    moments = pd.Series(pd.Timestamp("2024-03-10") + spans)
    berlin = moments.dt.tz_localize("UTC").dt.tz_convert("Europe/Berlin")
    # These span a year, in which the clocks change twice.
    dates = pd.Series(pd.Timestamp("2023-12-20") + spans * 9)
    tags = [random.choice(TAGS, random.integers(4), replace=False).tolist() for _ in range(ROWS)]
    european = str.maketrans(",.", ".,")
    frame = pd.DataFrame(
        {
            "ratio": random.random(ROWS),
            "narrow": random.random(ROWS).round(1).astype("float32"),
            "whole": pd.array(random.integers(0, 9, ROWS), dtype="Int64"),
            "flag": pd.array(random.random(ROWS) < 0.5, dtype="boolean"),
            "a.b c": random.choice(TEXTS, ROWS),
            "exact": random.choice(["York", "York ", "york", "Bath"], ROWS),
            "spelt": random.choice(["York", "York", "YORK ", "Bath", "Ely", " ely"], ROWS),
            "grade": pd.Categorical(random.choice([*"SML"], ROWS), [*"SML"], ordered=True),
            "moment": moments,
            "wait": spans,
            "day first": moments.dt.strftime("%d/%m/%Y"),
            "with t": moments.dt.strftime("%Y-%m-%dT%H:%M:%S"),
            "zoned": [each.isoformat() for each in berlin],
            "local": dates.dt.tz_localize("UTC").dt.tz_convert("America/New_York"),
            "iso": dates.dt.strftime("%Y-%m-%d"),
            "american": [f"{x.month}/{x.day}/{x.year} {x:%I:%M %p}" for x in dates],
            "named": np.where(amounts < -700, "n/a", dates.dt.strftime("%b %d, %Y")),
            "review": [" ".join(random.choice(WORDS, 4)) for _ in range(ROWS)],
            "tags": [random.choice(["|", " | "]).join(each) for each in tags],
            "dollars": [f"(${-x:,.2f})" if x < 0 else f"${x:,.2f}" for x in amounts],
            "euros": [f"{x:,.2f} €".translate(european) for x in amounts],
            "errors": np.where(amounts < 0, "#DIV/0!", amounts.astype(str)),
            "age": [str(x) if x < 89 else "89 or more" for x in random.integers(60, 95, ROWS)],
        }
    )
    frame = frame.mask(random.random(frame.shape) < 0.08).assign(y=random.random(ROWS) + 1)
    if is_nested:
        frame["lists"] = [None if x < -700 else y for x, y in zip(amounts, tags, strict=True)]
        inner = frame[["ratio", "a.b c", "iso"]].astype(object).where(frame.notna(), None)
        frame["struct"] = pd.Series(inner.to_dict("records")).mask(amounts > 3_700, None)
    total = pd.DataFrame({"spelt": ["Total"], "y": [frame.y.sum()]})
    frame = pd.concat([frame, total], ignore_index=True).astype(frame.dtypes.to_dict())
    return frame.assign(id=range(len(frame)))


def random_condition(feature, random):
    if isinstance(feature, TermFeature):
        return feature.condition([random.integers(2)], or_missing=False)
    if random.random() < 0.1:
        return random.choice([sw.Missing(feature.name), sw.Interval(feature.name)])
    or_missing = bool(random.random() < 0.3)
    if isinstance(feature, CategoricalFeature):
        codes = random.permutation(len(feature.levels))[: random.integers(1, len(feature.levels))]
        listed = feature.listing(codes.tolist(), or_missing)
        return negate(listed) if random.random() < 0.3 else listed
    values = np.unique(feature.values[~feature.missing]).tolist()
    if len(values) < 3:
        return feature.condition(values[1], None, or_missing)
    low, high = sorted(random.choice(len(values) - 1, 2, replace=False))
    cuts = [feature.cut_between(values[j], values[j + 1]) for j in (low, high)]
    forms = (cuts[0], None), (None, cuts[1]), cuts, cuts[::-1]  # The last of these wraps.
    return feature.condition(*forms[random.integers(4)], or_missing)


def assert_same_rows(seed, rows_of, is_nested=False, skips=lambda subject: False):
    """Each feature is in some rule. A rule knows its table, and is passed no frame."""
    frame, random = kept_table(seed, is_nested), np.random.default_rng(seed)
    table = read_table(frame, "y", ignore="id", categorical="exact")
    assert len({lineage(each.name)[-1] for each in table.features}) == len(frame.columns) - 2
    assert len(table.terms) > 20
    features, wrong = [each for each in table.features if not skips(each.name)], {}
    for number in range(len(features)):
        places = {number, *random.integers(len(features), size=number % 3 // 2)}
        rule = sw.Rule(random_condition(features[j], random) for j in places)
        expected = table.frame.id[table.mask(rule)].tolist()
        if sorted(found := rows_of(table.typed(rule))) != expected:
            wrong[str(rule)] = len(found), len(expected)
    assert wrong == {}


def is_local(subject):
    """Whether it is a part of the dates in a zone, which an engine in another zone refuses."""
    return str(subject).startswith("local (")


def with_nans(seed):
    """In Arrow, where NaN is a value."""
    frame = kept_table(seed, is_nested=True)
    table = pa.Table.from_pandas(frame, preserve_index=False).replace_schema_metadata()
    return table.set_column(0, "ratio", pa.array(frame.ratio.to_numpy(), from_pandas=False))


def by_sql(execute, dialect):
    return lambda rule: [
        x for (x,) in execute(f"SELECT id FROM t WHERE {rule.to_sql(dialect=dialect)}")
    ]


def test_pandas(seed):
    frame = kept_table(seed, is_nested=True)
    assert_same_rows(seed, lambda rule: rule.filter(frame).id.tolist(), True)
    assert_same_rows(
        seed, lambda rule: sw.Rule.parse(str(spelt_out(rule))).filter(frame).id.tolist(), True
    )


def test_query_on_the_table_as_it_was_read(seed):
    options = {"n_rules": 0, "ignore": "id", "categorical": "exact"}
    data = sw.discover(kept_table(seed), "y", **options).data

    def skips(subject):
        """pandas has no `.dt` on text, and its words and tags are coarser, as other tests show."""
        return len(lineage(subject)) > 1 and data[subject.column].dtype.kind != "M"

    assert_same_rows(seed, lambda x: data.query(str(x), engine="python").id.tolist(), False, skips)


def test_sqlite(seed):
    with closing(sqlite3.connect(":memory:")) as database:
        kept_table(seed).to_sql("t", database)
        assert_same_rows(seed, by_sql(database.execute, "sqlite"))


def test_duckdb(seed):
    with duckdb.connect() as database:
        database.from_arrow(with_nans(seed)).create("t")
        assert_same_rows(seed, by_sql(lambda x: database.execute(x).fetchall(), "duckdb"), True)
        database.execute("SET TimeZone = 'America/New_York'")
        assert_same_rows(seed, lambda x: x.filter(database.table("t"))["id"].df().id.tolist(), True)


def test_polars(seed):
    frame = pl.from_arrow(with_nans(seed))
    assert_same_rows(seed, lambda rule: frame.filter(rule.to_polars())["id"].to_list(), True)
    assert_same_rows(seed, lambda rule: rule.filter(frame.lazy()).collect()["id"].to_list(), True)


def test_ibis(seed, tmp_path):
    with duckdb.connect(tmp_path / "own.duckdb") as database:
        database.from_arrow(with_nans(seed)).create("t")
    table = ibis.duckdb.connect(tmp_path / "own.duckdb").table("t")
    assert_same_rows(seed, lambda rule: rule.filter(table).id.to_list(), True, is_local)


@pytest.mark.engines
@pytest.mark.parametrize("dialect", ["postgres", "mysql"])
def test_a_server(seed, dialect, request):
    engine = sqlalchemy.create_engine(request.getfixturevalue(dialect.replace("mysql", "mariadb")))
    with engine.connect() as connection:
        cursor = connection.connection.cursor()
        if dialect == "mysql":
            cursor.execute("ALTER DATABASE test CHARACTER SET utf8mb4")
        kept_table(seed).to_sql("t", connection, if_exists="replace")
        if dialect == "postgres":
            cursor.execute("UPDATE t SET ratio = 'NaN' WHERE ratio IS NULL AND id % 2 = 0")

        def execute(query):
            cursor.execute(query)
            return cursor.fetchall()

        assert_same_rows(seed, by_sql(execute, dialect))
    engine.dispose()


@pytest.mark.engines
def test_mysql_in_latin1(seed, mariadb):
    engine = sqlalchemy.create_engine(mariadb)
    with engine.connect() as connection:
        cursor = connection.connection.cursor()
        cursor.execute("CREATE OR REPLACE TABLE cities (city TEXT CHARACTER SET latin1)")
        cursor.execute("INSERT INTO cities VALUES ('Köln'), ('Koln'), ('köln'), ('Köln ')")
        rule = sw.Rule([sw.Levels("city", ["Köln"], negated=bool(seed))])
        cursor.execute(f"SELECT COUNT(*) FROM cities WHERE {rule.to_sql(dialect='mysql')}")
        assert cursor.fetchone() == (3 if seed else 1,)
    engine.dispose()


@pytest.mark.engines
def test_spark(seed, spark, tmp_path):
    """The first table comes from Parquet, where pandas writes a duration as a count."""
    table = with_nans(seed)
    table = table.set_column(7, "grade", table["grade"].cast(pa.string()))
    pq.write_table(table, tmp_path / "t.parquet")
    frame = (
        spark.createDataFrame(table) if seed else spark.read.parquet(str(tmp_path / "t.parquet"))
    )
    frame.cache().createOrReplaceTempView("t")
    assert_same_rows(seed, by_sql(lambda query: spark.sql(query).collect(), "spark"), True)
    assert_same_rows(
        seed, lambda rule: [x.id for x in rule.filter(frame).select("id").collect()], True, is_local
    )
