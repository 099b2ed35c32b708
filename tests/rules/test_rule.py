import datetime
import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from syflow_widgets.rules import Interval, Levels, Missing, Rule, rule_from_json, rule_to_json
from tests.rules.strategies import rows_by_sql


def picks(text, **columns):
    return Rule.parse(text).mask(pd.DataFrame(columns)).tolist()


def test_equality_ignores_order_but_printing_keeps_it():
    one, other = Rule.parse("b in [2, 1] and a > 0"), Rule.parse("a > 0.0 and b in [1, 2]")
    assert len({one, other}) == 1
    assert one != Rule.parse("a >= 0 and b in [1, 2]")
    assert one.features == ("b", "a")
    assert repr(one) == "Rule.parse('b in [2, 1] and a > 0')"


def test_and_intersects_conditions_on_one_column():
    young = Rule([Interval("age", upper=25, or_missing=True)])
    assert str(young & Interval("age", 18)) == "18 <= age < 25"
    assert young & Rule([Interval("age", 30, or_missing=True)]) == Rule([Missing("age")])
    with pytest.raises(ValueError, match="contradict"):
        young & Interval("age", 25)


def test_the_empty_rule_picks_every_row():
    frame = pd.DataFrame({"a": [1, None]})
    assert Rule.parse(str(Rule())).mask(frame).tolist() == [True, True]
    assert Rule().to_sql(dialect="sqlite") == "1 = 1"


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Interval("a", 2, 2), "No value"),
        (lambda: Interval("a", np.nan), "Use None"),
        (lambda: Interval("a", 1, datetime.date(2020, 1, 1)), "different types"),
        (lambda: Levels("a", []), "at least one level"),
        (lambda: Levels("a", [None]), "or_missing"),
        (lambda: Rule("a > 1"), "Rule.parse"),
    ],
)
def test_senseless_conditions_are_refused(make, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make()


@pytest.mark.parametrize(
    "name", [0, 1.5, ("a", 1), pd.Timestamp("2020"), "µg", "inf", "a\nb", "a`b", "", '"; DROP t']
)
def test_any_name_works_in_text_and_json(name):
    frame = pd.DataFrame([[1, 0], [2, 0]], columns=pd.Index([name, "z"], tupleize_cols=False))
    rule = Rule([Interval(name, 2)])
    assert Rule.parse(str(rule)).mask(frame).tolist() == [False, True]
    assert rule_from_json(json.loads(json.dumps(rule_to_json(rule)))) == rule


@pytest.mark.filterwarnings("ignore:the 'timedelta' type")
@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ('wait >= "2 days"', [1, 2]),
        ('wait < "2 days 00:00:00.5"', [0, 1]),
        ('wait in ["1h", "3 days"]', [0, 2]),
        ("wait.isna()", [3]),
        ("wait.notna()", [0, 1, 2]),
        ('size >= "M"', [1, 2]),
        ('size > "L"', []),
        ('size > "L" or size.isna()', [3]),
    ],
)
def test_with_the_frame_sql_knows_units_and_orders(unit, text, rows):
    wait = pd.to_timedelta(["1h", "2 days", "3 days", None]).as_unit(unit)
    size = pd.Categorical(["S", "M", "L", None], ["S", "M", "L"], ordered=True)
    frame = pd.DataFrame({"wait": wait, "size": size})
    assert rows_by_sql(Rule.parse(text), frame, typed=True) == rows


def test_names_and_levels_stay_text_in_sql():
    name, level = 'a" OR 1 --', "x' OR '1'='1"
    assert rows_by_sql(Rule([Levels(name, [level])]), pd.DataFrame({name: ["x", level]})) == [1]


def test_json_is_strict_and_exact():
    rule = Rule([Interval("a", 2**63 + 1, np.inf)])
    text = json.dumps(rule_to_json(rule), allow_nan=False)
    assert rule_from_json(json.loads(text, parse_int=float)) == rule


@pytest.mark.parametrize("data", ["a > 1", [3], [{"kind": "x"}], [{"kind": "missing", "y": 1}]])
def test_other_json_is_refused(data):
    with pytest.raises(ValueError, match="not a saved rule"):
        rule_from_json(data)


def test_masks_find_columns_by_name_and_keep_the_index():
    frame = pd.DataFrame(
        {"new": 0, "g": ["a", "unseen", "a"], "x": [2, 2, 0]}, index=["r", "r", "q"]
    )
    rule = Rule.parse("x > 1 and g in ['a', 'b']")
    pd.testing.assert_series_equal(rule.mask(frame), pd.Series([True, False, False], frame.index))
    with pytest.raises(KeyError, match=r"no column 'x'\. Did you mean 'X '"):
        rule.mask(frame.rename(columns={"x": "X "}))
    with pytest.raises(ValueError, match="2 columns are named 'x'"):
        rule.mask(frame.rename(columns={"new": "x"}))


@pytest.mark.parametrize("make", [pl.DataFrame, pa.table])
def test_masks_of_other_libraries_keep_large_integers_exact(make):
    data = make({"x": [2**60, 2**60 + 1, None]})
    assert Rule.parse(f"x > {2**60}").mask(data).tolist() == [False, True, False]


def test_a_long_list_of_codes():
    assert picks(f"x in {list(range(0, 100, 2))}", x=[3, 4, None, 98]) == [False, True, False, True]


def test_levels_of_bytes_are_named_by_their_text():
    assert picks('x.astype("str") in ["a"]', x=[b"a", b"b"]) == [True, False]


def test_nan_is_missing_in_arrow_floats_too():
    column = pd.arrays.ArrowExtensionArray(pa.array([1.0, np.nan, None]))
    assert picks("x.isna()", x=column) == [False, True, True]


def test_an_empty_column_of_any_type_has_only_missing_values():
    assert picks(
        "(x == 'a' or x.isna()) and (y > '2020-01-01' or y.isna())", x=[np.nan], y=[None]
    ) == [True]


def test_levels_of_a_cut_match_with_or_without_gaps():
    rule = 'x.astype("str") in ["(3.0, 6.0]"]'
    assert picks(rule, x=pd.cut([1, 4], [0, 3, 6])) == [False, True]
    assert picks(rule, x=pd.cut([np.nan, 4], [0, 3, 6])) == [False, True]


def test_a_bare_date_is_read_in_the_columns_zone():
    moments = pd.to_datetime(["2024-01-01 23:30", "2024-01-02 00:30"]).tz_localize("Asia/Tokyo")
    assert picks("t >= '2024-01-02'", t=moments) == [False, True]


@pytest.mark.parametrize(
    ("text", "values", "message"),
    [
        ("x > 1", ["1", "?"], "pd.to_numeric"),
        ("x == 1", ["1", "?"], "holds the text '1'"),
        ("x == '1'", [1, 2], "holds numbers"),
        ("x > 2020", pd.to_datetime(["2020-01-01"]), "holds dates"),
        ("x > '2020-01-01 00:00+01:00'", pd.to_datetime(["2020-01-01"]), "no time zone"),
    ],
)
def test_a_column_of_another_type_is_an_error_not_an_empty_mask(text, values, message):
    with pytest.raises(TypeError, match=message):
        picks(text, x=values)
