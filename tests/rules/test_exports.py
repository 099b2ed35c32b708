"""SQL and polars pick the rows that pandas does: on real databases where they can run here."""

import datetime
import os
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest
import sqlalchemy
import sqlglot

from scripts.run import IS_ROOT, postgres_programs
from syflow_widgets import Interval, Levels, Rule
from syflow_widgets.rules.sql import DIALECTS

ODD_NAME, ODD_LEVEL = 'it\'s "a" [b] `c`', "o'clock \\' OR 1=1 -- é"


def table():
    random, rows = np.random.default_rng(0), 600
    hours = pd.to_timedelta(random.integers(0, 12, rows) * 6, "h")
    moments = pd.Series(pd.Timestamp("2024-03-30") + hours)
    frame = pd.DataFrame(
        {
            "x": random.integers(0, 10, rows) / 10,
            "f32": (random.integers(0, 10, rows) / 10).astype("float32"),
            "long": random.choice([0.1 + 0.2, 0.3, 1 / 3, np.inf], rows),
            "n": pd.array(random.integers(0, 5, rows), dtype="Int64"),
            "flag": pd.array(random.random(rows) < 0.5, dtype="boolean"),
            ODD_NAME: random.choice(["a", "A", "a ", ODD_LEVEL], rows),
            "size": pd.Categorical(random.choice(list("SML"), rows), list("SML"), ordered=True),
            "day": moments,
            "date": moments.dt.date,
            "text": moments.dt.strftime("%Y-%m-%d"),
            "zoned": moments.dt.tz_localize("Europe/Berlin"),
            "utc": moments.dt.tz_localize("UTC"),
            "wait": hours,
            "clock": [datetime.time(hour) for hour in moments.dt.hour],
        }
    )
    return frame.mask(random.random(frame.shape) < 0.1).assign(id=range(rows))


FRAME = table()
# These need no frame.
PLAIN = [
    *map(
        Rule.parse,
        [
            "0.3 <= x < 0.7 and n in [1, 3]",
            "(x > 0.5 or x.isna())",
            "x.isna() and n.notna()",
            "n != 2",
            "n not in [0, 4] and n.notna()",
            "flag",
            "not flag",
            "long > 0.3 and long < inf",
            "long <= 0.30000000000000004",
            "size in ['S', 'L']",
            *(
                f"{name} {sign} '{moment}'"
                for name in ("day", "date", "text")
                for sign in ("<", "<=", ">", ">=")
                for moment in ("2024-03-31", "2024-03-31 12:00")
            ),
            "day == '2024-03-31'",
            "text in ['2024-03-31', '2024-04-01']",
            "day != '2024-03-31 06:00:00'",
            "zoned >= '2024-03-31 12:00:00+02:00'",
            "zoned <= '2024-03-30 18:00:00+01:00'",
            "utc > '2024-03-31 06:00:00+00:00'",
            "clock > '06:00' and clock <= '18:00'",
            "",
        ],
    ),
    Rule([Levels(ODD_NAME, ["a", ODD_LEVEL])]),
    Rule([Levels(ODD_NAME, ["A"], negated=True, or_missing=True)]),
]
TYPED = [
    *map(
        Rule.parse,
        [
            *(
                f"f32 {sign} {bound}"
                for sign in ("<", "<=", ">", ">=")
                for bound in (0.1, 0.5, 0.7)
            ),
            "f32 in [0.7, 0.1]",
            "f32 != 0.7",
            "size >= 'M'",
            "flag == 1",
            "zoned < '2024-03-31 12:00'",
            "zoned < '2024-03-31 10:00+00:00'",
            "wait > '1 days'",
            "wait == '12h'",
            "wait.isna()",
            "date == '2024-03-31'",
        ],
    ),
    Rule([Interval("wait", upper=pd.Timedelta(hours=18), or_missing=True)]),
]
CASES = [(rule, None) for rule in PLAIN] + [(rule, FRAME) for rule in PLAIN + TYPED]


def assert_same_rows(rows_of):
    wrong = {}
    for rule, frame in CASES:
        expected = FRAME.id[rule.mask(FRAME)].tolist()
        assert expected, rule
        if sorted(found := rows_of(rule, frame)) != expected:
            wrong[str(rule), frame is not None] = len(found), len(expected)
    assert wrong == {}


def by_sql(execute, dialect):
    def rows_of(rule, frame):
        query = f"SELECT id FROM t WHERE {rule.to_sql(frame, dialect=dialect)}"
        return [row for (row,) in execute(query).fetchall()]

    return rows_of


@pytest.fixture
def postgres():
    """A server of its own, which listens only on a socket in a temporary folder."""
    programs = postgres_programs()
    if programs is None:
        assert not os.environ.get("SYFLOW_REQUIRE_POSTGRES"), "PostgreSQL is not installed."
        pytest.skip("PostgreSQL is not installed.")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o777)

        def run(program, *arguments):
            user = "nobody" if IS_ROOT else None  # It refuses to run as root.
            command = [programs / program, "--pgdata", f"{folder}/data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "--username=tester", "--auth=trust", "--encoding=UTF8", "--no-sync")
        run("pg_ctl", "start", "--options", f"-k {folder} -c listen_addresses=''")
        try:
            yield f"postgresql+psycopg://tester@/postgres?host={folder}"
        finally:
            run("pg_ctl", "stop", "--mode=immediate")


writes_durations = pytest.mark.filterwarnings("ignore:the 'timedelta' type is not supported")


@writes_durations
def test_sqlite():
    with closing(sqlite3.connect(":memory:")) as database:
        FRAME.to_sql("t", database)
        assert_same_rows(by_sql(database.execute, "sqlite"))


@writes_durations
@pytest.mark.parametrize("dialect", ["sqlite", "postgres"])
def test_a_table_that_sqlalchemy_wrote(request, dialect):
    address = "sqlite://" if dialect == "sqlite" else request.getfixturevalue("postgres")
    engine = sqlalchemy.create_engine(address)
    with engine.connect() as connection:
        FRAME.to_sql("t", connection)
        assert_same_rows(by_sql(connection.connection.driver_connection.execute, dialect))
    engine.dispose()


def test_duckdb():
    with duckdb.connect() as database:
        database.register("t", FRAME)
        assert_same_rows(by_sql(database.execute, "duckdb"))


def test_polars():
    frame = pl.from_pandas(FRAME).with_columns(pl.col("x").fill_null(float("nan")))
    assert_same_rows(lambda rule, own: frame.filter(rule.to_polars(own))["id"].to_list())
    for rule in PLAIN:
        assert len(frame.filter(~rule.to_polars(frame))) == (~rule.mask(FRAME)).sum()


def test_polars_takes_no_name_for_a_pattern():
    frame = pl.DataFrame({"*": [1, 2], "^a$": [2, 1], "a": [0, 0]})
    rules = [Rule([Interval(name, 2)]) for name in ("*", "^a$")]
    assert [frame.filter(rule.to_polars()).rows() for rule in rules] == [[(2, 1, 0)], [(1, 2, 0)]]


@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_dialect_parses_with_names_as_names_and_text_as_text(dialect):
    for rule, frame in CASES:
        clause = rule.to_sql(frame, dialect=dialect)
        query = sqlglot.parse_one(f"SELECT 1 FROM t WHERE {clause}", dialect=dialect)
        assert {each.name for each in query.find_all(sqlglot.exp.Column)} == set(rule.features)
    clause = Rule([Levels("x", [ODD_LEVEL])]).to_sql(dialect=dialect)
    assert sqlglot.parse_one(clause, dialect=dialect).expression.name == ODD_LEVEL


def test_an_unknown_dialect_is_refused():
    with pytest.raises(ValueError, match="Did you mean 'postgres'"):
        Rule().to_sql(dialect="PostgreSQL")
