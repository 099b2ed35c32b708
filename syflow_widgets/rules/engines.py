"""Read-only access to tables that stay in their engine: DuckDB, lazy polars, Spark and Ibis.

narwhals writes the queries. Each class adds what narwhals lacks: a hash of each row, and a way to
cancel a query. Columns are first renamed by position, so that no engine has to parse a name.
"""

import datetime
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property, reduce
from operator import add
from threading import RLock
from typing import Any, ClassVar, TypeAlias
from uuid import uuid4

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from syflow_widgets.rules import connections
from syflow_widgets.rules.frames import as_frame, positions_of
from syflow_widgets.rules.interrupts import interruptibly, supervisor

# A function that runs a query, and one that cancels it from another thread.
_Query: TypeAlias = tuple[Callable[[], pd.DataFrame], Callable[[], object]]
# Python has no infinite dates, so they are fetched as these.
_FIRST_DAY, _LAST_DAY = datetime.date(1, 1, 2), datetime.date(9999, 12, 30)


class Engine(ABC):
    """A table in a query engine.

    Attributes:
        library: The engine's name in messages.
        dialect: Its SQL dialect, if `to_sql` supports that.
    """

    library: ClassVar[str]
    dialect: str | None = None

    def __init__(self, table: Any) -> None:
        self.table = table
        self.names: list[str] = list(self._columns())
        self._lock = RLock()  # A view's thread and the worker may both have a query.

    @cached_property
    def frame(self) -> Any:
        """The table as a narwhals frame, with its columns named c0, c1, …"""
        return nw.from_native(self._renamed(self.table, [f"c{j}" for j in range(len(self.names))]))

    @cached_property
    def types(self) -> Any:
        return self.frame.collect_schema()

    def key(self, name: Hashable) -> str:
        """Return the name that a column has in `frame`."""
        return f"c{positions_of(name, self.names)[0]}"

    def with_own_names(self, frame: Any) -> Any:
        return self._renamed(frame.to_native(), self.names)

    @cached_property
    def reader(self) -> "Engine":
        """The engine for a session's queries. It must first be asked for inside the user's call."""
        return self

    @contextmanager
    def querying(self) -> Iterator[None]:
        """Wait until no other thread has a query, and name the engine in its own errors."""
        with self._lock:
            try:
                yield
            except Exception as error:
                is_ours = type(error).__module__.startswith("syflow_widgets")
                if is_ours or type(error) in (ValueError, KeyError, TypeError):
                    raise
                cause = str(error).strip().partition("\n\n")[0]
                is_lost = "connection" in f"{type(error).__name__} {cause[:40]}".lower()
                kind = ConnectionError if is_lost else RuntimeError
                raise kind(f"The query in {self.library} failed. {cause or repr(error)}") from error

    def fetch(self, frame: Any) -> pd.DataFrame:
        """Run a query on its own thread. Stop or an interrupt ends it."""
        supervisor.get().check()
        return interruptibly(*self._query(frame.to_native()), self.library)

    def _columns(self) -> Any:
        return self.table.columns

    @abstractmethod
    def _renamed(self, table: Any, names: Sequence[str]) -> Any: ...

    @abstractmethod
    def hashed(self, hashes: Mapping[str, Sequence[str]]) -> Any:
        """Return the native `frame` with new columns, each a 64-bit hash of the listed ones.

        Engines that add up in parallel hash floats in single precision, since the last digits of a
        sum then differ from run to run.
        """

    @abstractmethod
    def _query(self, table: Any) -> _Query: ...


class _DuckDB(Engine):
    library, dialect = "DuckDB", "duckdb"

    def __init__(self, table: Any, connection: Any = None, origin: object = None) -> None:
        super().__init__(table)
        self._connection = connection
        self._origin = origin  # DuckDB frees a DataFrame along with the relation that named it.

    @cached_property
    def reader(self) -> Engine:
        return _DuckDB(*connections.on_own_duckdb(self.table, self._connection), origin=self.table)

    def _renamed(self, table: Any, names: Sequence[str]) -> Any:
        return connections.renamed_in_duckdb(table, names)

    def hashed(self, hashes: Mapping[str, Sequence[str]]) -> Any:
        def number(keys: Sequence[str]) -> str:
            parts = (f"TRY_CAST({x} AS FLOAT)" if self.types[x].is_float() else x for x in keys)
            # The outer hash mixes the bits, which combining the columns' hashes does poorly.
            return f"CAST(hash(hash({', '.join(parts)})) >> 1 AS BIGINT)"

        added = ", ".join(f'{number(keys)} AS "{name}"' for name, keys in hashes.items())
        return self.frame.to_native().project(f"*, {added}")

    def _query(self, table: Any) -> _Query:
        finite = [
            f"CASE WHEN isfinite({x}) THEN {x} WHEN {x} > '2000-01-01' THEN '{_LAST_DAY}' "
            f"WHEN {x} IS NOT NULL THEN '{_FIRST_DAY}' END AS {x}"
            for x, kind in zip(table.columns, map(str, table.types), strict=True)
            if kind in ("DATE", "TIMESTAMP", "TIMESTAMP WITH TIME ZONE") and x in self.types
        ]
        table = table.project(f"* REPLACE ({', '.join(finite)})") if finite else table
        return table.df, lambda: self._connection.interrupt()


class _Polars(Engine):
    library = "polars"

    def _columns(self) -> Any:
        return self.table.collect_schema().names()

    def _renamed(self, table: Any, names: Sequence[str]) -> Any:
        return table.rename(dict(zip(table.collect_schema().names(), names, strict=True)))

    def hashed(self, hashes: Mapping[str, Sequence[str]]) -> Any:
        """pandas does the hashing, since the hashes of polars change with its version."""
        import polars as pl

        def plain(key: str) -> Any:
            kind, column = self.types[key], pl.col(key)
            if kind.is_float() or kind == nw.Decimal:
                return column.cast(pl.Float32).fill_nan(None).fill_null(np.pi)
            if kind.is_integer() or kind.is_temporal() or kind == nw.Boolean:
                return column.to_physical().cast(pl.Int64, strict=False).fill_null(-(2**63))
            return (column.bin.encode("hex") if kind == nw.Binary else column).cast(pl.String)

        def numbers(rows: Any) -> Any:
            parts = (pd.util.hash_array(x.to_numpy()) for x in rows.struct.unnest())
            total = reduce(lambda x, y: pd.util.hash_array(x) + y, parts)
            return pl.Series(total.view(np.int64))

        return self.frame.to_native().with_columns(
            pl.struct(*map(plain, keys))
            .map_batches(numbers, pl.Int64, is_elementwise=True)
            .alias(x)
            for x, keys in hashes.items()
        )

    def _query(self, table: Any) -> _Query:
        query = table.collect(engine="streaming", background=True)
        return lambda: as_frame(query.fetch_blocking()), query.cancel


class _Spark(Engine):
    library, dialect = "Spark", "spark"

    def _renamed(self, table: Any, names: Sequence[str]) -> Any:
        return table.toDF(*names)

    def hashed(self, hashes: Mapping[str, Sequence[str]]) -> Any:
        from pyspark.sql import functions

        def parts(key: str) -> list[Any]:
            column = functions.col(key)  # The hash skips a null, so a flag marks its place.
            return [column.cast("float") if self.types[key].is_float() else column, column.isNull()]

        return self.frame.to_native().withColumns(
            {x: functions.xxhash64(*(y for key in hashes[x] for y in parts(key))) for x in hashes}
        )

    def _query(self, table: Any) -> _Query:
        tag, spark = uuid4().hex, table.sparkSession

        # Outside Spark Connect, only the context's tags reach the job that collects the rows.
        context = None if ".connect." in type(spark).__module__ else spark.sparkContext

        def run() -> pd.DataFrame:
            (context.addJobTag if context else spark.addTag)(tag)  # For this thread alone.
            return as_frame(table.toArrow())

        return run, lambda: (context.cancelJobsWithTag if context else spark.interruptTag)(tag)


class _Ibis(Engine):
    """An Ibis table. A session reads one in DuckDB or Spark through that engine's own class."""

    library = "Ibis"
    _DIALECTS: ClassVar = {"pyspark": "spark", "mssql": "tsql"}

    def __init__(self, table: Any, backend: Any = None) -> None:
        import ibis

        from syflow_widgets.rules.sql import DIALECTS

        super().__init__(table)
        self._backend = backend or ibis.get_backend(table)
        name = self._backend.name
        self.dialect = name if name in DIALECTS else self._DIALECTS.get(name)

    @cached_property
    def types(self) -> Any:
        return nw.from_native(_with_plain_types(self.frame.to_native())).collect_schema()

    @cached_property
    def reader(self) -> Engine:
        import ibis.expr.operations as ops

        table, backend = self.table, self._backend
        if self.dialect in ("duckdb", "spark"):
            # A query registers the tables in memory and the functions that the table uses.
            if table.op().find((ops.InMemoryTable, ops.ScalarUDF)):
                if self.dialect == "duckdb":
                    connections.refuse_open_result(backend.con.sql("SELECT 1"))
                table.limit(0).to_pyarrow()
            sql = backend.compile(table)
            if self.dialect == "spark":
                return _Spark(backend.raw_sql(sql))
            return _DuckDB(backend.con.sql(sql), backend.con).reader
        if self.dialect == "sqlite":
            return _Ibis(*connections.on_own_sqlite(_with_plain_types(table), backend))
        if self.dialect == "postgres":
            return _Ibis(*connections.on_own_postgres(_with_plain_types(table), backend))
        raise TypeError(
            f"Ibis tables are read in DuckDB, PostgreSQL, SQLite and PySpark, but this one is "
            f"in {backend.name}. Pass table.to_pyarrow(), after table.sample(0.01) if it is "
            "large. A rule's to_sql() then picks its rows in the database."
        )

    def _renamed(self, table: Any, names: Sequence[str]) -> Any:
        return table.rename(dict(zip(names, table.columns, strict=True)))

    def hashed(self, hashes: Mapping[str, Sequence[str]]) -> Any:
        import ibis

        table = self.frame.to_native()

        def number(keys: Sequence[str]) -> Any:
            text = balanced(add, [table[x].cast("string").fill_null("") + "|" for x in keys])
            if self.dialect == "sqlite":
                return ibis.udf.scalar.builtin(connections.text_hash)(text)
            return text.hash()

        return table.mutate(**{name: number(keys) for name, keys in hashes.items()})

    def _query(self, table: Any) -> _Query:
        import ibis

        def finite(column: Any) -> Any:
            first, last = (ibis.literal(x).cast(column.type()) for x in (_FIRST_DAY, _LAST_DAY))
            return (column > last).ifelse(last, (column < first).ifelse(first, column))

        driver = self._backend.con
        if self.dialect == "postgres":
            dates = (x for x, y in table.schema().items() if y.is_date() or y.is_timestamp())
            table = table.mutate(**{x: finite(table[x]) for x in dates})
            # What Ibis takes for a float may be a numeric, and it would skip a direct cast.
            floats = [x for x, y in table.schema().items() if y.is_float64()]
            table = table.mutate(**{x: table[x].cast("string").cast("float64") for x in floats})
        cancel = driver.cancel if self.dialect == "postgres" else driver.interrupt
        return lambda: as_frame(self._backend.to_pyarrow(table)), cancel


def _with_plain_types(table: Any) -> Any:
    """Cast the columns of an Ibis table that Arrow or narwhals could not take."""
    casts = {}
    for name, kind in table.schema().items():
        if kind.is_decimal():
            casts[name] = "float64"
        elif kind.is_uuid() or kind.is_json() or kind.is_inet() or kind.is_unknown():
            casts[name] = "string"
    return table.cast(casts) if casts else table


def balanced(combine: Callable[[Any, Any], Any], parts: Sequence[Any]) -> Any:
    """Combine expressions as a balanced tree, since a long chain exceeds the recursion limit."""
    if len(parts) == 1:
        return parts[0]
    half = len(parts) // 2
    return combine(balanced(combine, parts[:half]), balanced(combine, parts[half:]))


_ENGINES: dict[tuple[str, str], type[Engine]] = {
    ("duckdb", "DuckDBPyRelation"): _DuckDB,
    ("polars", "LazyFrame"): _Polars,
    ("pyspark", "DataFrame"): _Spark,
    ("ibis", "Table"): _Ibis,
}


def engine_of(table: Any) -> Engine | None:
    """Return the table's `Engine`, or None for a table in memory."""
    if isinstance(table, Engine):
        return table
    if type(table).__module__.startswith("narwhals.") and hasattr(table, "collect"):
        table = table.to_native()  # A lazy frame, of any version of the API.
    for base in type(table).__mro__:
        if kind := _ENGINES.get((base.__module__.partition(".")[0].lstrip("_"), base.__name__)):
            return kind(table)
    return None
