"""Opens a connection of our own to the user's DuckDB, SQLite or PostgreSQL database.

A second query on one connection can cut the first one's result short, with no error, or end its
transaction. So the user's connection is used only here, while their call waits, and no query is run
on it while it has an open result. Rows that no other connection can see are copied to a temporary
table.
"""

import hashlib
import inspect
import json
import sqlite3
import warnings
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from shutil import rmtree
from tempfile import mkdtemp
from typing import Any
from weakref import finalize

from syflow_widgets.rules.interrupts import interruptibly

# A DuckDB connection's settings and variables can change what a query means.
_SETTINGS = """
    SELECT name FROM duckdb_settings()
    WHERE NOT regexp_matches(name, 'progress_bar|profil|^python_|^schema$')
"""
_VARIABLES = """
    SELECT format('SET VARIABLE "{}" = CAST({} AS {})', replace(name, '"', '""'),
    coalesce('''' || replace(value, '''', '''''') || '''', 'NULL'), type) FROM duckdb_variables()
"""
_NO_QUERY = 2**64 - 1  # The id of the current query when there is none.
_TEMPORARY = """
    SELECT table_name, NULL, table_oid FROM duckdb_tables() WHERE temporary UNION ALL
    SELECT view_name, sql, view_oid FROM duckdb_views() WHERE temporary AND NOT internal
"""
_COPIED_ROWS = 10_000  # At a time, so that an interrupt is heard between them.


def on_own_duckdb(relation: Any, connection: Any = None) -> tuple[Any, Any]:
    """Return a DuckDB relation with the same rows on a connection of our own, and that connection.

    `connection` is the relation's, if it is known.
    """
    import duckdb

    connection = connection or _connection_of(relation)
    own = connection.cursor() if connection else duckdb.connect()
    with suppress(duckdb.Error):
        if (same := _same_relation(relation, own)) is not None:
            return same, own
    own.close()
    refuse_open_result(relation)
    own = duckdb.connect(Path(folder := mkdtemp(prefix="syflow-"), "copy.duckdb"))
    finalize(own, rmtree, folder, ignore_errors=True)
    for (zone,) in _ask(relation, "SELECT value FROM duckdb_settings() WHERE name = 'TimeZone'"):
        own.execute("SET TimeZone = ?", [zone])
    # Arrow lacks some types, such as an enum's order, so each column gets its own back.
    casts = ", ".join(f"CAST(#{j} AS {kind}) AS c{j}" for j, kind in enumerate(relation.types, 1))

    def copy() -> None:
        own.from_arrow(relation.__arrow_c_stream__()).project(casts).create("copy")

    interruptibly(copy, lambda: [x.interrupt() for x in (connection, own) if x], "DuckDB")
    return renamed_in_duckdb(own.table("copy"), relation.columns), own


def renamed_in_duckdb(relation: Any, names: Any) -> Any:
    quoted = (name.replace('"', '""') for name in names)
    return relation.project(", ".join(f'#{j} AS "{name}"' for j, name in enumerate(quoted, 1)))


def _connection_of(relation: Any) -> Any:
    """Return a relation's connection, or None if it cannot be found.

    Before DuckDB 2 a relation does not give it, so it is sought among the caller's variables.
    """
    import duckdb

    if hasattr(type(relation), "_con"):
        return relation._con
    found, frame = [duckdb.default_connection()], inspect.currentframe()
    while frame := frame and frame.f_back:
        values = [*frame.f_locals.values(), *frame.f_globals.values()]
        found += [x for x in values if type(x) is duckdb.DuckDBPyConnection and x not in found]
    for each in found:
        with suppress(duckdb.Error):  # Relations of two connections cannot be joined. None is run.
            relation.cross(each.sql("SELECT 1"))
            return each
    return None


def _ask(relation: Any, sql: str) -> list[tuple[Any, ...]]:
    """Run a query on the connection of a DuckDB relation, which need not be known."""
    rows = relation.limit(0).aggregate("count(*)").project(f"(SELECT list(q) FROM ({sql}) AS q)")
    return [tuple(row.values()) for row in rows.fetchall()[0][0] or ()]


def _bound_value(relation: Any, expression: str) -> Any:
    """Evaluate a constant on the connection of a DuckDB relation, without running a query.

    DuckDB works out the argument of `query` while it binds, and here that names a column.
    """
    name = f"hex(CAST(to_json([{expression}]) AS TEXT))"
    row = relation.project(f"(SELECT q FROM query('SELECT 1 AS x' || {name}) AS q)").types[0]
    return json.loads(bytes.fromhex(row.children[0][0][1:]))[0]


def _has_open_result(relation: Any) -> bool:
    return _bound_value(relation, "current_query_id()") not in (_NO_QUERY, None)


def refuse_open_result(relation: Any) -> None:
    """Raise if a query on the connection of a DuckDB relation would cut a result short."""
    if _has_open_result(relation):
        raise ValueError(
            "Only your own DuckDB connection can read this table, and that would cut short a "
            "result that is open on it. Call fetchall() on that result first, even after "
            "fetchone(), or make the result on connection.cursor()."
        )


def _copy_settings(relation: Any, own: Any) -> None:
    names = [name for (name,) in own.execute(_SETTINGS).fetchall()]
    settings = f"[{', '.join(f'CAST(current_setting({x!r}) AS TEXT)' for x in names)}]"
    theirs, ours = (_bound_value(x, settings) for x in (relation, own.sql("SELECT 1")))
    for name, value, default in zip(names, theirs, ours, strict=True):
        if value != default:
            own.execute(f'SET SESSION "{name}" = {_quoted(value)}')


def _copy_definitions(relation: Any, own: Any) -> bool:
    """Give `own` the variables and temporary views. Return False if a temporary table is read."""
    statements = [relation.sql_query()]
    for name, view, _ in _ask(relation, f"{_TEMPORARY} ORDER BY 3 DESC"):
        if any(name.lower() in x.lower() for x in statements):
            if not view:
                return False
            statements.insert(0, view)
    for statement in [*(x for (x,) in _ask(relation, _VARIABLES)), *statements[:-1]]:
        own.execute(statement)
    return True


def _same_relation(relation: Any, own: Any) -> Any:
    """Give `own` the state of the relation's connection, and return the relation there, or None."""
    _copy_settings(relation, own)
    if is_open := _has_open_result(relation):
        # A plan names each table in full, and holds the values of variables.
        plan = f"json_serialize_plan({_quoted(relation.sql_query())})"
        is_seen = _bound_value(relation, plan) == _bound_value(own.sql("SELECT 1"), plan)
    else:
        commits_at_once = len({_bound_value(relation, "txid_current()") for _ in range(2)}) == 2
        is_seen = commits_at_once and _copy_definitions(relation, own)
    same = own.sql(relation.sql_query()) if is_seen else None
    if same is None or (same.columns, same.types) != (relation.columns, relation.types):
        return None
    if is_open:  # An open result holds a transaction too, so one of the user's cannot be told.
        warnings.warn(
            "A result is open on your DuckDB connection, so the table is read as it was last "
            "committed. To include uncommitted writes, call fetchall() on that result first.",
            stacklevel=2,
        )
    return same


def _quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def text_hash(text: str) -> int:
    """Return a 64-bit hash, for SQLite, which has none."""
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), signed=True)


def on_own_sqlite(table: Any, users: Any) -> tuple[Any, Any]:
    """Return an Ibis table, and a back end of our own that any thread can read it in.

    A reader locks the writers of a file out unless it has a write-ahead log, so others are copied.
    """
    import ibis

    def backend(address: str) -> Any:
        connection = sqlite3.connect(address, uri=True, check_same_thread=False)
        connection.create_function(text_hash.__name__, 1, text_hash, deterministic=True)
        return ibis.sqlite.from_connection(connection)

    table.limit(0).to_pyarrow()  # This registers any tables in memory that it joins.
    path, sql = users.con.execute("PRAGMA database_list").fetchone()[2], users.compile(table)
    temporary = users.con.execute("SELECT name FROM sqlite_temp_master").fetchall()
    own = None
    if path and not users.con.in_transaction and not any(x in sql for (x,) in temporary):
        with suppress(sqlite3.Error):
            (shared := backend(f"{Path(path).as_uri()}?mode=ro")).to_pyarrow(table.limit(0))
            own = shared
    if own and own.con.execute("PRAGMA journal_mode").fetchone() == ("wal",):
        return table, own
    is_seen, own = bool(own), own or backend("")
    name, columns, copy = _temporary_like(table)
    own.con.execute(f"CREATE TEMPORARY TABLE {name} ({', '.join(columns)})")
    with own.con:
        if is_seen:
            insert = partial(own.con.execute, f"INSERT INTO {name} {sql}")
            interruptibly(insert, own.con.interrupt, "SQLite")
            return copy, own
        with closing(users.con.execute(sql)) as cursor:
            while rows := cursor.fetchmany(_COPIED_ROWS):
                marks = ", ".join("?" * len(columns))
                own.con.executemany(f"INSERT INTO {name} VALUES ({marks})", rows)
    return copy, own


def on_own_postgres(table: Any, users: Any) -> tuple[Any, Any]:
    """Return an Ibis table, and a back end of our own that has the same rows in it."""
    import ibis
    import psycopg

    def ask(connection: Any, sql: str) -> list[Any]:
        with connection.transaction(), connection.cursor(row_factory=psycopg.rows.tuple_row) as x:
            return list(x.execute(sql, prepare=False))

    table.limit(0).to_pyarrow()  # This registers any tables in memory that it joins.
    info, sql = users.con.info, users.compile(table)
    own = ibis.postgres.from_connection(
        psycopg.connect(info.dsn, password=info.password, autocommit=True)
    )
    finalize(own, own.con.close)
    settings = """SELECT name, current_setting(name) FROM pg_settings WHERE source = 'session'
        AND name NOT LIKE 'transaction%' UNION ALL SELECT 'role', current_user"""
    for each in ask(users.con, settings):
        with suppress(psycopg.Error):  # If the setting matters, the plans differ.
            own.con.execute("SELECT set_config(%s, %s, false)", each)
    # A plan names each table in full, and shows the filters of views and of row-level security.
    explain = f"EXPLAIN (VERBOSE, COSTS OFF) {sql}"
    plan, writes = ask(users.con, explain), ask(users.con, "SELECT txid_current_if_assigned()")
    is_private = writes != [(None,)] or "current_setting(" in str(plan)
    with suppress(psycopg.Error):
        if not is_private and plan == ask(own.con, explain):
            return table, own
    name, columns, copy = _temporary_like(table)
    own.con.execute("SET default_transaction_read_only = off")
    own.create_table(name, schema=dict(zip(columns, table.schema().types, strict=True)), temp=True)
    with (
        users.con.transaction(),
        users.con.cursor().copy(f"COPY ({sql}) TO STDOUT") as source,
        own.con.cursor().copy(f"COPY {name} FROM STDIN") as sink,
    ):
        for rows in source:
            sink.write(rows)
    return copy, own


def _temporary_like(table: Any) -> tuple[str, list[str], Any]:
    """Return the name and the columns for a copy of an Ibis table, and an Ibis table of that."""
    import ibis

    name, columns = "syflow_copy", [f"c{j}" for j in range(len(table.columns))]
    copy = ibis.table(dict(zip(columns, table.schema().types, strict=True)), name=name)
    return name, columns, copy.rename(dict(zip(table.columns, columns, strict=True)))
