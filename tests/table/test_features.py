import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from syflow_widgets.rules import Rule
from syflow_widgets.table import read_table
from syflow_widgets.table.ordered import round_cut
from tests.table.frames import feature_of, frame_with, names_of


def arrow(values):
    return pd.arrays.ArrowExtensionArray(values)


@pytest.mark.parametrize(
    ("low", "high", "cut"),
    [
        (29.9, 30.02, 30),
        (0.1, 0.2, 0.2),
        (0.111, 0.189, 0.15),
        (-0.3, 5.0, 0),
        (-2.0, -1.0, -1),
        (1234, 2999, 2000),
        (2**62, 2**62 + 1, 2**62 + 1),
        (1.0, np.nextafter(1, 2), np.nextafter(1, 2)),
        (7.5, np.inf, 10),
        (-np.inf, -7.5, -10),
    ],
)
def test_cuts_are_the_shortest_decimal(low, high, cut):
    assert round_cut(low, float(high) if isinstance(high, np.floating) else high) == cut


@pytest.mark.parametrize(
    ("values", "text"),
    [
        ([29.9, 30.02, 31], "x >= 30"),
        ([17.0, 23.0, np.nan, *range(24, 30)], "x >= 20"),
        ([36, 60], "x == 60"),
        ([12, 36, 60], "x >= 36"),
        ([0, 1], "x == 1"),
        (np.array([2**64 - 3, 2**64 - 1], dtype=np.uint64), f"x == {2**64 - 1}"),
        (np.float32([0.7, 0.8]), "x >= 0.8"),
        (pd.to_datetime(["2019-11-20", "2020-02-10"]), 'x >= "2020-01-01"'),
        (pd.to_datetime(["2020-02-20", "2020-03-10"]), 'x >= "2020-03-01"'),
        (["2020-02-20 08:10:00", "2020-02-20 09:30:00"], 'x >= "2020-02-20 09:00:00"'),
        (
            pd.to_datetime(["2020-06-20", "2020-07-10"]).tz_localize("Asia/Kolkata"),
            'x >= "2020-07-01 00:00:00+05:30"',
        ),
        ([datetime.date(1500, 6, 1), datetime.date(1501, 6, 1)], 'x >= "1501-01-01"'),
        (pd.to_timedelta(["30h", "60h"]), 'x >= "2 days"'),
        (arrow(pa.array([50, 70], pa.duration("s"))), 'x >= "0 days 00:01:00"'),
        (pd.Categorical(["low", "high"], ["low", "high"], ordered=True), 'x == "high"'),
        (pd.period_range("2020-01", periods=2, freq="M"), 'x.astype("str") in ["2020-02"]'),
        (pd.arrays.SparseArray([0.0, 2.5, 3.0]), "x >= 1"),
    ],
)
def test_a_cut_prints_in_the_columns_own_terms(values, text):
    feature = feature_of(values)
    cut = feature.cut_between(*feature.values[:2].tolist())
    assert str(feature.condition(cut, None, False)) == text
    assert Rule.parse(text).mask(frame_with(x=values)).tolist()[:2] == [False, True]


def test_whole_numbers_get_natural_conditions():
    children = feature_of([0, 1, 2, 3, 4])
    assert str(children.condition(None, 1, False)) == "x == 0"
    assert str(children.condition(1.5, 3.5, True)) == "(2 <= x < 4 or x.isna())"
    assert str(children.condition(4, None, False)) == "x >= 4"
    assert str(children.condition(None, None, False)) == "x.notna()"
    assert children.span(Rule.parse("1 < x <= 3").conditions[0]) == (2, 4)


def test_no_bound_rounds_onto_a_float32_value():
    values = np.float32([0.7, 0.75])
    assert float(values[0]) < 0.7
    rule = Rule([feature_of(values).condition(0.7, None, False)])
    for dtype in ("float32", "float64", "float32[pyarrow]"):
        assert pd.DataFrame({"x": values}).astype(dtype).query(str(rule)).index.tolist() == [1]


@pytest.mark.parametrize(
    ("values", "levels", "codes"),
    [
        (["b", None, "a"], ("a", "b"), [1, -1, 0]),
        ([True, pd.NA, False], (False, True), [1, -1, 0]),
        (pd.Categorical(["a", None, "z"], ["z", "unused", "a"]), ("z", "a"), [1, -1, 0]),
        (arrow(pa.array(["b", None, "a"]).dictionary_encode()), ("b", "a"), [0, -1, 1]),
        (["b", 2, "a"], (2, "a", "b"), [2, 0, 1]),
        (["yes", None, None], ("yes",), [0, -1, -1]),
        (["02134", "10001", "02134"], ("02134", "10001"), [0, 1, 0]),
    ],
)
def test_levels_are_used_as_they_are(values, levels, codes):
    feature = feature_of(values)
    assert (feature.levels, feature.codes[:3].tolist()) == (levels, codes)


def test_numbers_named_categorical_are_codes():
    feature = feature_of([30.0, 4.0, np.nan, 100.0], categorical="x")
    assert str(feature.condition([2], False)) == "x == 100"
    assert str(feature.condition([], True)) == "x.isna()"


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("x", [3.5], "same value"),
        ("x", ["a"], "same value"),
        ("x", [np.nan], "no values"),
        ("x", [None], "no values"),
        ("x", [[0.5], [2.5, 3.5]], "lists"),
        ("x", arrow(pa.array([[[1]], [[2]]])), "lists"),
        ("x", [f"note {i}" for i in range(30)], "free text"),
        ("PassengerId", range(1, 41), "identifiers"),
        ("PID", range(526301100, 526309100, 200), "identifiers"),
        ("Order", range(40), "identifiers"),
        ("Unnamed: 0", range(40), "identifiers"),
        ("customerid", range(500, 540), "identifiers"),
    ],
)
def test_unfit_columns_are_set_aside_with_a_note(name, values, reason):
    table = read_table(frame_with(**{name: values}), "y")
    assert names_of(table) == ["noise"]
    (note,) = table.notes
    assert repr(name) in note
    assert reason in note
    with pytest.raises(KeyError, match=reason):
        table.position(name)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("paid", range(1000, 5000, 100)),
        ("year", range(1980, 2020)),
        ("day", range(1, 41)),
        ("number of visits", range(0, 80, 2)),
        ("order", [1, 2, 3]),
        ("store_id", [1, 2, 3]),
    ],
)
def test_measurements_are_kept_though_all_distinct(name, values):
    assert name in names_of(read_table(frame_with(**{name: values}), "y"))


def test_an_identifier_is_used_when_asked_for():
    frame = frame_with(id=range(40), who=[f"p{i}" for i in range(40)])
    assert names_of(read_table(frame, "y", features=["who", "id"])) == ["id", "who"]


def test_columns_with_one_flaw_share_a_note():
    frame = pd.concat([frame_with(), pd.DataFrame(np.ones((40, 500)))], axis=1)
    (note,) = read_table(frame, "y").notes
    assert "0, 1, 2, 3, 4, 5, 6, 7 and 492 more" in note


def test_one_stray_marker_in_a_long_column_is_named():
    frame = frame_with(rows=30_000, x=[str(i) for i in range(1, 500)])
    frame.loc[29_998, "x"] = "n/a"
    assert "'n/a' counts as missing" in read_table(frame, "y").notes[0]
