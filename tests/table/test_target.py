import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from syflow_widgets.table import read_table
from tests.table.frames import frame_with, names_of


def target_of(values, **options):
    return read_table(frame_with(t=values), "t", **options).target


def test_missing_and_infinite_targets_are_left_out_and_counted():
    table = read_table(frame_with(t=[1.0, np.nan, 2.0, -np.inf]), "t")
    assert table.target.known[:4].tolist() == [True, False, True, False]
    assert table.n_rows == 40
    assert "20 of 40 rows" in table.notes[0]


@pytest.mark.parametrize(
    ("values", "classes", "codes", "is_ordered"),
    [
        (["b", None, "a"], ("a", "b"), [1, -1, 0], False),
        ([True, None, False], (False, True), [1, -1, 0], True),
        (["1", "0", "1"], ("0", "1"), [1, 0, 1], False),
        (pd.Categorical([1, 0, 1]), (0, 1), [1, 0, 1], True),
        (pd.Categorical(["lo", "hi", "lo"], ["lo", "hi"]), ("lo", "hi"), [0, 1, 0], False),
    ],
)
def test_class_targets(values, classes, codes, is_ordered):
    target = target_of(values)
    assert (target.kind, target.classes, target.is_ordered) == ("class", classes, is_ordered)
    assert target.values[:3].tolist() == codes


def test_numbers_are_numeric_unless_named_categorical():
    assert target_of([0, 1]).kind == "numeric"
    assert target_of([7, 3], categorical="t").classes == (3, 7)


def test_rare_classes_are_all_kept():
    assert len(target_of([f"c{i}" for i in range(35)]).classes) == 35


@pytest.mark.parametrize(
    ("values", "numbers", "unit"),
    [
        (pd.to_datetime(["1970-01-03 00:00", "1969-12-31 12:00"]), [2, -0.5], "days since 1970"),
        (pd.to_timedelta(["90min", "5h"]), [1.5, 5], "hours"),
    ],
)
def test_times_become_numbers_in_a_stated_unit(values, numbers, unit):
    table = read_table(frame_with(t=values), "t")
    assert table.target.values[:2].tolist() == numbers
    assert unit in table.notes[0]


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (frame_with(t=[5, None]), r"'t' is constant \(5.0\)"),
        (frame_with(t=[None]), "Too few rows: 0 of 40"),
        (frame_with(rows=9, t=[1, 2]), "at least 10"),
        (frame_with(t=[f"p{i}" for i in range(40)]), "identifier"),
        (frame_with(rows=3000, t=[f"p{i}" for i in range(1001)]), "1,000 classes"),
        (frame_with(t=["5.5", "6", "7", "many"]), "but also 'many'"),
        (frame_with(t=[[1], [2]]), "lists"),
    ],
)
def test_targets_that_cannot_be_searched(frame, message):
    with pytest.raises((ValueError, TypeError), match=message):
        read_table(frame, "t")


@pytest.mark.parametrize(
    "form",
    [
        lambda y: ["y"],
        lambda y: y,
        lambda y: y[::-1],
        lambda y: y.to_frame()[::-1],
        lambda y: pl.Series("y", y.to_numpy()),
    ],
)
def test_the_targets_own_column_is_never_a_feature(form):
    frame = frame_with().set_axis([f"r{i}" for i in range(40)])
    table = read_table(frame, form(frame["y"]))
    assert (table.target.values == frame["y"]).all()
    assert (table.target.column, names_of(table), table.notes) == ("y", ["noise"], ())


@pytest.mark.parametrize("form", [list, np.array, pa.array, lambda v: np.array(v)[:, None]])
def test_an_array_target_goes_by_position(form):
    table = read_table(frame_with()[::-1], form(range(40)))
    assert table.target.values.tolist() == list(range(40))
    assert (table.target.name, table.target.column) == ("target", None)


def test_the_source_of_a_derived_target_is_set_aside():
    frame = frame_with()
    table = read_table(frame, np.exp(frame["y"]))
    assert (table.target.column, names_of(table)) == (None, ["noise"])
    assert "'y'" in table.notes[0]


@pytest.mark.parametrize(
    ("index", "target", "message"),
    [
        (range(1, 41), pd.Series(range(40)), "index lacks 40"),
        ([0, 1] * 20, pd.Series(range(40)), "labels repeat"),
        (range(40), np.arange(39), "39 values for 40 rows"),
        (range(40), ["y", "y"], "more than once"),
        (range(40), np.ones((40, 2)), "constant"),
        (range(40), np.ones((40, 4, 4, 3)), "rows × height × width"),
        (range(40), np.ones((30, 4, 4)), "30 images for 40 rows"),
        (range(40), np.ones((40, 200, 200)), "the limit is 16,384"),
    ],
)
def test_a_target_that_does_not_fit_the_rows_is_refused(index, target, message):
    with pytest.raises(ValueError, match=message):
        read_table(frame_with().set_axis(index), target)


def test_fresh_rows_keep_class_codes_and_units():
    table = read_table(frame_with(t=["a", "b", "c"]), "t")
    _, fresh, _ = table.read_like(pl.DataFrame({"t": ["c", "A", None]}))
    assert (fresh.classes, fresh.values.tolist()) == (("a", "b", "c", "A"), [2, 3, -1])

    table = read_table(frame_with(t=pd.to_timedelta(["1D", "9D"])), "t")
    _, fresh, _ = table.read_like(pd.DataFrame({"t": pd.to_timedelta(["6h"])}))
    assert fresh.values.tolist() == [0.25]
    with pytest.raises(TypeError, match="held durations"):
        table.read_like(pd.DataFrame({"t": [6]}))


def test_fresh_rows_need_a_target_if_it_was_no_column():
    table = read_table(frame_with(), np.arange(40))
    with pytest.raises(ValueError, match="pass target="):
        table.read_like(frame_with())
    assert table.read_like(frame_with(rows=2), [4, 4])[1].values.tolist() == [4, 4]
