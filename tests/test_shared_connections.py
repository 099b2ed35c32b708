"""A session never disturbs the user's own queries, and Stop ends every query of ours."""

import gc
import threading
import time
from pathlib import Path

import duckdb
import ibis
import pytest

import syflow_widgets as sw
from syflow_widgets.rules.engines import Engine, engine_of
from syflow_widgets.rules.interrupts import checking
from syflow_widgets.session import commands

ROWS = "SELECT range % 100 AS x, sin(range) + (range % 100 >= 60)::INT AS y FROM range(20000)"
OPTIONS = {"sample": 500, "n_rules": 0, "progress": False, "groups": False}
SETUPS = {
    "a table": (f"CREATE TABLE t AS {ROWS}", False),
    "another schema": (
        f"CREATE TABLE t AS SELECT 0 AS x; CREATE SCHEMA s; USE s; CREATE TABLE t AS {ROWS}",
        False,
    ),
    "a temporary table": (
        f"CREATE TABLE t AS {ROWS} LIMIT 999; CREATE TEMP TABLE t AS {ROWS}",
        True,
    ),
    "a transaction": (f"CREATE TABLE t AS {ROWS} LIMIT 0; BEGIN; INSERT INTO t {ROWS}", True),
    "a variable and a setting": (
        "SET VARIABLE n = [0]; SET TimeZone = 'Asia/Tokyo'; "
        f"CREATE VIEW t AS {ROWS} WHERE range >= getvariable('n')[1] "
        "AND hour(to_timestamp(range * 0)) = 9",
        False,
    ),
    "temporary views": (f"CREATE TEMP VIEW u AS {ROWS}; CREATE TEMP VIEW t AS FROM u", False),
    "a view of a temporary table": (
        f"CREATE TABLE rs AS {ROWS} LIMIT 999; CREATE TEMP TABLE rs AS {ROWS}; "
        "CREATE TEMP VIEW t AS FROM rs",
        True,
    ),
}


def until(is_reached):
    while not is_reached():
        time.sleep(0.01)


def queries_run():
    return any(each.name == "syflow-query" for each in threading.enumerate())


@pytest.mark.parametrize("through_ibis", [False, True])
@pytest.mark.parametrize("setup", SETUPS)
def test_an_open_result_of_the_users_stays_whole(setup, through_ibis):
    connection, (sql, is_copied) = duckdb.connect(), SETUPS[setup]
    backend = ibis.duckdb.from_connection(connection)
    connection.execute(sql)
    table = backend.table("t") if through_ibis else connection.sql("SELECT * FROM t")
    session = sw.discover(table, "y", **OPTIONS)
    result = connection.execute("SELECT * FROM range(300000)")
    session.add("x >= 60")
    assert len(result.fetchall()) == 300_000
    assert session.subgroups[0].size == 8_000
    assert ("copy" in session._runner.split.table.remote.engine.table.sql_query()) == is_copied


@pytest.mark.parametrize("through_ibis", [False, True])
@pytest.mark.parametrize("setup", [x for x in SETUPS if x != "a transaction"])
def test_a_result_that_was_open_before_the_call_stays_whole(setup, through_ibis):
    connection = duckdb.connect()
    backend = ibis.duckdb.from_connection(connection)
    connection.execute(SETUPS[setup][0])
    table = backend.table("t") if through_ibis else connection.sql("SELECT * FROM t")
    result = connection.execute("SELECT * FROM range(300000)")
    result.fetchmany(10)
    if setup in ("a table", "another schema"):
        with pytest.warns(UserWarning, match="as it was last committed"):
            assert sw.discover(table, "y", rules="x >= 60", **OPTIONS).subgroups[0].size == 8_000
    else:
        with pytest.raises(ValueError, match="would cut short"):
            sw.discover(table, "y", **OPTIONS)
    assert len(result.fetchall()) == 299_990


def test_a_blank_explorer_leaves_the_connection_alone_when_its_question_is_asked():
    connection = duckdb.connect()
    connection.execute(f"CREATE TEMP TABLE t AS {ROWS}")
    explorer = sw.explore(connection.table("t"), **OPTIONS)
    result = connection.execute("SELECT * FROM range(300000)")
    explorer._open(explorer._columns["asked"] | {"target": ["y"]}, None)
    explorer.session.add("x >= 60")
    explorer.close()
    assert len(result.fetchall()) == 300_000
    assert explorer.session.subgroups[0].size == 8_000


def test_a_copy_keeps_its_types_and_leaves_no_file():
    connection = duckdb.connect()
    connection.execute(
        """SET TimeZone = 'Asia/Tokyo'; CREATE TEMP TABLE t AS SELECT uuid() AS id,
        'a'::ENUM('b', 'a') AS "the level", 2::HUGEINT AS n, 1.5 AS d, now() AS t,
        'infinity'::DATE AS until, INTERVAL 3 MICROSECOND AS span, [1] AS list"""
    )
    engine = engine_of(users := connection.table("t")).reader
    own = engine.table
    assert (own.columns, own.types) == (users.columns, users.types)
    as_text = "COLUMNS(*)::TEXT"
    assert own.project(as_text).fetchall() == users.project(as_text).fetchall()
    path = Path(own.query("x", "SELECT max(path) FROM duckdb_databases()").fetchall()[0][0])
    assert path.exists()
    del own, engine
    gc.collect()
    assert not path.parent.exists()


@pytest.mark.engines
@pytest.mark.parametrize("kind", ["a table", "a temporary table", "a transaction", "a setting"])
def test_postgresql_is_read_on_a_connection_of_our_own(kind, ibis_postgres):
    users, schema = ibis_postgres.con, kind.replace(" ", "_")
    rows = "SELECT n % 100 AS x, sin(n) AS y FROM generate_series(0, 1999) AS n"
    users.execute(f"CREATE SCHEMA {schema}; SET search_path = {schema}; CREATE TABLE t AS {rows}")
    users.execute(
        {
            "a table": "SELECT 1",
            "a temporary table": f"CREATE TEMP TABLE t AS {rows} WHERE n % 100 < 99",
            "a transaction": "BEGIN; DELETE FROM t WHERE x = 99",
            "a setting": """SET app.most = 98; ALTER TABLE t RENAME TO u; CREATE VIEW t AS SELECT *
                FROM u WHERE x <= coalesce(current_setting('app.most', true)::int, 99)""",
        }[kind]
    )
    session = sw.discover(ibis_postgres.table("t"), "y", **OPTIONS)
    assert users.info.transaction_status.name == ("INTRANS" if kind == "a transaction" else "IDLE")
    users.close()
    session.add("x >= 60")
    assert session.subgroups[0].size == (800 if kind == "a table" else 780)
    is_copied = "copy" in ibis.to_sql(session._runner.split.table.remote.engine.table)
    assert is_copied == (kind != "a table")


@pytest.mark.parametrize("kind", ["file", "log", "memory", "transaction"])
def test_sqlite_is_read_from_any_thread_and_never_locked(kind, tmp_path):
    backend = ibis.sqlite.connect(None if kind == "memory" else tmp_path / "a b.db")
    duckdb.sql(ROWS).df().to_sql("t", backend.con, index=False)
    table = backend.table("t")
    if kind == "log":
        backend.con.execute("PRAGMA journal_mode = wal").fetchall()
    if kind == "transaction":
        backend.con.execute("DELETE FROM t WHERE x = 99")
    session = sw.discover(table, "y", rules="x >= 90", **OPTIONS)
    session.add("x >= 60")
    assert session.subgroups[1].size == (7_800 if kind == "transaction" else 8_000)
    assert backend.con.in_transaction == (kind == "transaction")
    backend.con.executescript("DROP TABLE t")


def test_a_relation_over_a_frame_needs_no_variable_of_the_users():
    connection = duckdb.connect()  # In DuckDB 1.3, a relation does not keep its connection open.
    session = sw.discover(connection.from_df(duckdb.sql(ROWS).df()), "y", **OPTIONS)
    del connection
    gc.collect()
    session.add("x >= 60")
    assert session.subgroups[0].size == 8_000


def endless(kind, request):
    if "duckdb" in kind:
        connection = duckdb.connect().begin() if "copy" in kind else duckdb.connect()
        return engine_of(connection.sql("SELECT sum(hash(range)) FROM range(1e13::BIGINT)")).reader
    if kind == "spark":
        return engine_of(request.getfixturevalue("spark").range(10**14).selectExpr("max(hash(id))"))
    backend = (
        ibis.sqlite.connect(request.getfixturevalue("tmp_path") / "a.db")
        if kind == "sqlite"
        else request.getfixturevalue("ibis_postgres")
    )
    backend.raw_sql(
        "CREATE VIEW endless AS WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT 1 FROM r) "
        "SELECT n FROM r WHERE n = 0"
    )
    return engine_of(backend.sql("SELECT n FROM endless", schema={"n": "int32"})).reader


@pytest.mark.parametrize(
    "kind",
    [
        "duckdb",
        "a copy in duckdb",
        "sqlite",
        *(pytest.param(x, marks=pytest.mark.engines) for x in ("postgres", "spark")),
    ],
)
@pytest.mark.filterwarnings("ignore:.*still running")
def test_an_interrupt_ends_a_query(kind, request):
    def run():
        engine = endless(kind, request)
        engine.fetch(engine.frame)

    with pytest.raises(StopIteration), checking(iter(range(5)).__next__):
        run()
    until(lambda: not queries_run())


@pytest.mark.parametrize("can_cancel", [True, False])
def test_stop_ends_the_query_of_an_edit_or_says_that_it_still_runs(monkeypatch, can_cancel):
    connection = duckdb.connect()
    session = sw.discover(connection.sql(ROWS), "y", rules="x >= 60", **OPTIONS)
    runner, started, ended = session._runner, threading.Event(), threading.Event()

    def query(self: Engine, table):
        return lambda: (started.set(), ended.wait()), ended.set if can_cancel else lambda: None

    monkeypatch.setattr(type(runner.split.table.remote.engine), "_query", query)
    runner.submit(commands.Edit("A", "x >= 30"))
    started.wait()
    session.stop()
    if not can_cancel:
        until(lambda: runner.snapshot().error)
        assert "still running" in runner.snapshot().error
        assert runner.snapshot().busy
        ended.set()
    assert session.subgroups[0].size == 8_000
    assert (runner.snapshot().stopped, runner.snapshot().error) == (True, None)
