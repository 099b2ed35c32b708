import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from syflow_widgets.datasets.real import penguins
from syflow_widgets.rules import Rule
from syflow_widgets.table import read_table
from tests.table.frames import frame_with, names_of


@pytest.mark.parametrize(
    "convert", [pl.from_pandas, pa.Table.from_pandas, pd.DataFrame.convert_dtypes]
)
def test_other_libraries_give_the_same_features(convert):
    ours, theirs = (read_table(data, "sex") for data in (penguins(), convert(penguins())))
    assert (names_of(theirs), theirs.notes) == (names_of(ours), ours.notes)
    assert "11 of 344 rows" in ours.notes[0]
    for one, other in zip(ours.features, theirs.features, strict=True):
        attribute = "codes" if hasattr(one, "codes") else "values"
        assert type(one) is type(other)
        assert (one.missing == other.missing).all()
        assert (getattr(one, attribute) == getattr(other, attribute))[~one.missing].all()


def test_an_arrays_columns_are_named_by_position():
    array = np.random.default_rng(0).random((3000, 3))
    table = read_table(array, 2)
    assert table.resolve(Rule.parse("`1` < 0.5")).features == (1,)
    assert (table.mask(Rule.parse("`1` < 0.5")) == (array[:, 1] < 0.5)).all()


def test_the_callers_data_is_neither_changed_nor_followed():
    array = np.random.default_rng(0).random((20, 3))
    before = array.copy()
    tables = [read_table(data, array[:, 0]) for data in (array, pd.DataFrame(array, copy=False))]
    assert (array == before).all()
    array[:] = 0
    for table in tables:
        assert (table.features[1].values == before[:, 1]).all()
        assert (table.target.values == before[:, 0]).all()
        assert np.shares_memory(table.features[1].values, table.frame[1].to_numpy())


def test_multi_level_rows_and_columns():
    frame = frame_with(x=[1, 2])
    frame.index = pd.MultiIndex.from_product([range(20), ["a", "b"]])
    frame.columns = pd.MultiIndex.from_product([["m"], frame.columns])
    table = read_table(frame, frame["m", "y"][::-1], ignore=("m", "noise"))
    assert (names_of(table), table.target.column) == ([("m", "x")], ("m", "y"))


@pytest.mark.parametrize("option", ["target", "features", "ignore", "categorical"])
def test_a_misspelt_name_gets_the_nearest(option):
    frame = frame_with(**{"Life expectancy ": [1, 2]})
    with pytest.raises(KeyError, match="Did you mean 'Life expectancy '"):
        read_table(frame, **{"target": "y", option: "life expectancy"})


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (frame_with().iloc[:0], "empty"),
        (frame_with(a=[1, 2]).set_axis(["y", "a", "a"], axis=1), "Duplicate column names: 'a'"),
        (frame_with(noise=[1]), "no usable feature.*'noise': the same value"),
        (frame_with()[["y"]], "no usable feature"),
        (np.broadcast_to(0.0, (10**8, 11)), "limit is 1,000,000,000"),
        (np.broadcast_to(0.0, (10, 20_001)), "limit is 20,000"),
        ("table.csv", "not str"),
    ],
)
def test_tables_that_cannot_be_searched(data, message):
    with pytest.raises((ValueError, TypeError), match=message):
        read_table(data, "y")


@pytest.mark.parametrize("rows", [40, 5000])
@pytest.mark.parametrize("target", ["y", "grade"])
def test_a_feature_that_nearly_determines_the_target_is_kept_with_a_note(rows, target):
    frame = frame_with(rows=rows)
    frame["leak"] = np.exp(frame["y"])
    frame["related"] = frame["y"] + frame["noise"]
    frame["grade"] = np.where(frame["y"] > 0, "pass", "fail")
    table = read_table(frame, target, features=["leak", "related", "noise"])
    assert list(table.leaks) == ["leak"]
    assert table.leaks["leak"] in table.notes
    assert "leak" in names_of(table)


@pytest.mark.parametrize("as_text", [False, True])
def test_a_measurement_that_separates_classes_well_is_no_leak(as_text):
    frame = frame_with(rows=1000, kind=[0, 1])
    frame["length"] = 3.6 * frame["kind"] + frame["noise"]
    frame["kind"] = frame["kind"].map({0: "a", 1: "b"}) if as_text else frame["kind"]
    assert read_table(frame, "kind").notes == ()


def test_the_number_that_classes_were_cut_from_is_a_leak():
    frame = frame_with(rows=600)
    assert list(read_table(frame, pd.qcut(frame["y"], 10).rename("decile")).leaks) == ["y"]


def test_a_number_that_builds_up_during_a_time_to_an_event_is_a_leak(discover):
    random = np.random.default_rng(0)
    years = random.exponential(8, 500) + 1
    frame = pd.DataFrame({"years": years, "left": random.random(500) < 0.4})
    frame["in_role"], frame["before"] = years * random.random(500), random.exponential(3, 500)
    frame["flag"] = random.integers(2, size=500)
    (note,) = discover(frame, "years", event="left", n_rules=0).notes
    assert note.startswith("'in_role' never exceeds the time 'years'")
    assert not discover(frame, "years", n_rules=0).notes


def test_a_feature_with_many_levels_is_not_called_a_leak():
    frame = frame_with(rows=1000, country=[f"c{i}x" for i in range(50)])
    frame["y"] = np.arange(1000) % 50 + frame["noise"]
    assert read_table(frame, "y").leaks["country"].startswith("With its 50 levels")


def test_a_name_is_found_by_its_value_as_in_pandas():
    frame = frame_with(x=[1, 2, 3]).set_axis([0.0, 1.5, 7.0], axis=1)
    table = read_table(frame, 0, categorical=[7])
    assert (table.target.column, table.features[table.position(7)].levels) == (0.0, (1, 2, 3))


def test_noise_gives_nothing_away():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.random((20, 500)))
    assert read_table(frame, 0).notes == ()


@pytest.fixture(scope="module")
def table():
    sizes = pd.Categorical(["S", "M", "L"], ["S", "M", "L"], ordered=True)
    days = pd.date_range("2024-01-01", periods=5, tz="Europe/Paris")
    frame = frame_with(
        region=["north", "south", "west"], size=sizes, zone=[1, 2, 3, None], flag=[0, 1],
        smoker=[True, False], day=days, wait=pd.to_timedelta(["1h", "3h"]), secret=[1, 2],
    )  # fmt: skip
    return read_table(frame, "y", categorical="zone", ignore="secret")


@pytest.mark.parametrize(
    ("typed", "resolved"),
    [
        ("region != 'south'", 'region != "south"'),
        ("zone != 1", "(zone != 1 or zone.isna())"),
        ("zone == '2'", "zone == 2"),
        ("zone < 3", "zone in [1, 2]"),
        ("size >= 'M'", 'size in ["M", "L"]'),
        ("flag and not smoker", "flag == 1 and smoker == False"),
        ("day < '2024-02'", 'day < "2024-02-01 00:00:00+01:00"'),
        (
            "day == '2024-01-02'",
            '"2024-01-02 00:00:00+01:00" <= day <= "2024-01-02 00:00:00+01:00"',
        ),
        ("wait > '2h'", 'wait > "0 days 02:00:00"'),
    ],
)
def test_a_written_rule_takes_the_tables_terms(table, typed, resolved):
    rule = table.resolve(Rule.parse(typed))
    assert str(rule) == resolved
    assert table.mask(rule).sum() == len(table.frame.query(resolved)) > 0


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("regoin == 'north'", "Did you mean 'region'"),
        ("region == 'North'", "no level 'North'. Did you mean 'north'"),
        ("size > 'XL'", "no level 'XL'"),
        ("size > 'L'", "No level of 'size'"),
        ("region > 3", "needs an order"),
        ("noise > 'high'", "holds numbers"),
        ("noise", "not true or false"),
        ("y > 0", "It is the target"),
        ("secret > 0", "ignore="),
    ],
)
def test_a_written_rule_that_does_not_fit_is_refused(table, typed, message):
    with pytest.raises((KeyError, TypeError, ValueError), match=message):
        table.resolve(Rule.parse(typed))
