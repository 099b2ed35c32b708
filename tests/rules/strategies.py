"""Random columns of every kind, for the tests that compare a rule's forms."""

import datetime
import sqlite3
from contextlib import closing
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st

from syflow_widgets.rules import Rule, rule_from_json, rule_to_json

# With no shrinking, which takes minutes on frames.
QUICK = settings(
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=HealthCheck,
    phases=[Phase.generate],
)
ROWS = 12

NAMES = ["age", "blood pressure", 'say "hi"', "it's", "a-b", "x=1", "[m]", "class", "âge", "<b>"]
TEXTS = ["a", "b", "", " a", 'q"q', "it's", "back\\slash", "x and y", "é\n", "`", "'; DROP--", "@a"]

_floats = st.floats(allow_nan=False).filter(
    lambda x: not 0 < abs(x) < 1e-30 and not 1e30 < abs(x) < np.inf
)
_decimals = st.integers(-30, 30).map(lambda n: n / 10)
_moments = st.datetimes(datetime.datetime(2019, 12, 25), datetime.datetime(2021, 1, 5)).map(
    lambda moment: moment.replace(microsecond=0)
)
_days = st.dates(datetime.date(2019, 12, 25), datetime.date(2020, 3, 5))
_durations = st.integers(-(10**6), 10**6).map(lambda n: datetime.timedelta(seconds=n))


def _column(values, dtype=None, gaps=True):
    cells = st.lists(
        st.one_of(values, values, st.none()) if gaps else values, min_size=ROWS, max_size=ROWS
    )
    return cells.map(lambda cells: pd.Series(cells, dtype=dtype))


COLUMNS = {
    "float": _column(_floats | _decimals, "float64"),
    "float32": _column(_decimals, "float32"),
    "Float64": _column(_decimals, "Float64"),
    "arrow float32": _column(_decimals, "float32[pyarrow]"),
    "whole float": _column(st.integers(-3, 30), "float64"),
    "int8": _column(st.integers(-128, 127), "int8", gaps=False),
    "binary": _column(st.integers(0, 1), "int64", gaps=False),
    "Int64": _column(st.integers(2**62, 2**62 + 20), "Int64"),
    "arrow int": _column(st.integers(-5, 5), "int64[pyarrow]"),
    "bool": _column(st.booleans(), "bool", gaps=False),
    "boolean": _column(st.booleans(), "boolean"),
    "object text": _column(st.sampled_from(TEXTS), object),
    "string": _column(st.sampled_from(TEXTS), "string"),
    "category": _column(st.sampled_from(TEXTS), "category"),
    "ordered": _column(st.sampled_from("lmh"), pd.CategoricalDtype(list("lmh"), ordered=True)),
    "cut": _column(st.integers(1, 9), "float64").map(lambda s: pd.cut(s, [0, 3, 6, 9])),
    "datetime": _column(_moments, "datetime64[ns]"),
    "zoned": _column(_moments, "datetime64[s]").map(
        lambda s: s.dt.tz_localize("UTC").dt.tz_convert("Europe/Berlin")
    ),
    "text date": _column(_days.map(str), object),
    "duration": _column(_durations, "timedelta64[ns]"),
    "date": _column(_days, object),
    "decimal": _column(_decimals.map(lambda x: Decimal(str(x))), object),
    "arrow date": _column(_days, pd.ArrowDtype(pa.date32())),
}
BEYOND_QUERY = {"date", "decimal", "arrow date"}
# `DataFrame.to_sql` cannot write these to SQLite.
BEYOND_SQL = {"cut", "decimal"}


def can_query(rule, kinds):
    """pandas cannot `&` nullable with Arrow results, and version 2 trips over a lone quote."""
    is_mixed = len(kinds) > 1 and any(kind.startswith("arrow") for kind in kinds)
    has_lone_quote = "it's" in rule.features and pd.__version__.startswith("2.")
    return BEYOND_QUERY.isdisjoint(kinds) and not is_mixed and not has_lone_quote


def rows_by_sql(rule, frame, typed=False):
    with closing(sqlite3.connect(":memory:")) as database:
        frame[list(rule.features)].to_sql("t", database, index_label="row")
        test = rule.to_sql(frame if typed else None, dialect="sqlite")
        return [row for (row,) in database.execute(f"SELECT row FROM t WHERE {test} ORDER BY row")]


def assert_all_forms_pick(expected, rule, frame, kinds):
    rows = np.flatnonzero(expected).tolist()
    parsed, loaded = Rule.parse(str(rule)), rule_from_json(rule_to_json(rule))
    assert parsed == loaded == rule
    assert str(parsed) == str(rule)
    for form in (rule, parsed, loaded):
        assert np.flatnonzero(form.mask(frame)).tolist() == rows
    if can_query(rule, kinds):
        assert frame.query(str(rule)).index.tolist() == rows
    if BEYOND_SQL.isdisjoint(kinds):
        assert rows_by_sql(parsed, frame, typed=True) == rows
        # Only the table knows the unit of its durations.
        if not any(frame[name].dtype.kind == "m" for name in rule.features):
            assert rows_by_sql(rule, frame) == rows
