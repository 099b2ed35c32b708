"""Saved work survives ordinary handling."""

import io
import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import syflow_widgets as sw


@pytest.fixture(scope="module")
def data():
    random, rows = np.random.default_rng(0), 400
    frame = pd.DataFrame(
        {
            "x": random.random(rows),
            "narrow": random.random(rows).astype("float32"),
            "count": pd.array(random.choice([1, 2, 3, None], rows), dtype="Int64"),
            "day": np.datetime64("2024-01-01") + random.integers(0, 300, rows),
            "zoned": pd.date_range("2024-03-01", periods=rows, freq="5h", tz="Europe/Berlin"),
            "wait": pd.to_timedelta(random.integers(0, 99, rows), "h"),
            "sex": pd.Categorical(random.choice(["m", "f"], rows), ["m", "f"]),
            "size": pd.Categorical(random.choice(list("SML"), rows), list("SML"), ordered=True),
            "code": random.choice(["01", "02", "10"], rows),
            "flag": random.random(rows) < 0.5,
        }
    )
    return frame.assign(y=random.normal(size=rows) + 3 * (frame.x > 0.6))


def through_csv(frame, **options):
    return pd.read_csv(io.StringIO(frame.to_csv(index=False)), **options)


HANDLINGS = {
    "parquet": lambda frame: pd.read_parquet(io.BytesIO(frame.to_parquet())),
    "csv": through_csv,
    "csv by pyarrow": lambda frame: through_csv(frame, engine="pyarrow"),
    "arrow types": lambda frame: through_csv(frame, dtype_backend="pyarrow"),
    "polars": lambda frame: pl.read_csv(frame.to_csv(index=False).encode(), try_parse_dates=True),
    "nanoseconds": lambda frame: frame.astype({"day": "datetime64[ns]"}),
}


@pytest.fixture(scope="module")
def saved(data, tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "s.json"
    sw.discover(data, "y", n_rules=1, max_conditions=1, progress=False).save(path)
    return path


@pytest.mark.parametrize("handling", HANDLINGS)
def test_the_same_data_read_otherwise_keeps_its_evidence(data, saved, handling):
    before, after = (sw.load(saved, x).subgroups[0] for x in (data, HANDLINGS[handling](data)))
    assert (after.origin, after.p_value) == ("search", pytest.approx(before.p_value))


@pytest.mark.parametrize("column", ["narrow", "count", "day", "wait", "sex", "flag", "y"])
def test_other_values_in_any_column_are_other_data(data, saved, column):
    changed = data.assign(**{column: data[column].array[::-1]})
    assert sw.load(saved, changed).subgroups[0].origin == "steered"


@pytest.mark.parametrize("handling", ["parquet", "csv", "nanoseconds"])
def test_a_file_of_format_1_keeps_its_evidence_too(handling):
    """The release wrote the file from this table."""
    number = np.arange(200)
    frame = pd.DataFrame(
        {
            "x": number * 37 % 100 / 100,
            "day": (np.datetime64("2024-01-01") + number * 7 % 90).astype("datetime64[s]"),
            "sex": pd.Categorical(np.where(number % 3, "m", "f"), ["m", "f"]),
        }
    )
    frame["y"] = number * 13 % 10 + 20 * (frame.x > 0.6)
    path = Path(__file__).with_name("version_1_dates.json")
    assert json.loads(path.read_text())["version"] == 1
    assert sw.load(path, HANDLINGS[handling](frame)).subgroups[0].origin == "search"
    assert sw.load(path, frame[::-1]).subgroups[0].origin == "steered"


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such modes.")
@pytest.mark.parametrize("method", ["save", "to_html"])
def test_a_file_keeps_its_permissions(data, saved, tmp_path, method):
    write, path = getattr(sw.load(saved, data), method), tmp_path / "mine"
    path.write_text("old")
    path.chmod(0o600)
    write(path)
    assert (path.stat().st_mode & 0o777, path.read_text("utf-8") == "old") == (0o600, False)
    path.write_text("old")
    path.chmod(0o444)
    with pytest.raises(PermissionError, match=r"read-only.*mine"):
        write(path)
    assert path.read_text() == "old"


def rebuilt(session, data):
    variables = {"df": data}
    exec(session.to_code("df"), variables)
    return variables["session"]


def test_the_code_runs_for_a_rule_too_long_for_text(discover, data):
    levels = [f"{'p' * 900}/{number}" for number in range(200)]
    data = data.assign(url=levels * 2)
    rule = sw.Rule([sw.Levels("url", levels[:150]), sw.Interval("day", pd.Timestamp("2024-02-01"))])
    session = discover(data, "y", n_rules=0, rules=[rule])
    assert rebuilt(session, data).subgroups[0].rule == session.subgroups[0].rule


def test_the_code_runs_for_rules_that_name_what_the_table_lacks(discover, data, tmp_path):
    rules = ["code in ['01', '02'] and sex == 'm' and x > 0.5", "code == '02'", "x > 0.2"]
    session = discover(data, "y", n_rules=0, rules=rules)
    session.lock("A", "sex")
    session.like("C")
    session.save(tmp_path / "s.json")
    some = data.query("code != '02' and sex == 'm'")
    loaded = sw.load(tmp_path / "s.json", some)
    expected = [(each.size, each.liked) for each in loaded.subgroups if each.size]
    assert [(each.size, each.liked) for each in rebuilt(loaded, some).subgroups] == expected


def test_the_report_has_a_title_comments_and_what_was_done(discover, data, tmp_path):
    session = discover(data, "y", ignore="wait", min_size=30)
    session.drop("code")
    session.to_html(tmp_path / "r.html", title="Q3 <b>", comments={"A": "Ask <i>Finance</i>"})
    page = (tmp_path / "r.html").read_text("utf-8")
    expected = ["<h1>Q3 &lt;b&gt;", "Ask &lt;i&gt;Finance", "min_size=30", "Not used: wait"]
    for text in [*expected, "Find A; Drop code", "y is higher"]:
        assert text in page
    with pytest.raises(KeyError, match="no rule 'Z'"):
        session.to_html(tmp_path / "r.html", comments={"Z": "?"})
