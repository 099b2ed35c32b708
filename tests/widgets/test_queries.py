"""What the page fetches on demand."""

import sqlite3
import threading
from contextlib import closing
from unittest.mock import patch

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import syflow_widgets as sw


@pytest.mark.parametrize(
    ("typed", "completions"),
    [
        (
            "s|",
            ["seen", "stay", "dose", *(f"seen.dt.{x}" for x in ("day_of_week", "day", "month"))],
        ),
        ("age > 3 and (gr|", ["grade"]),
        ("3 < ag|", ["age"]),
        ("`7|", ["`7`"]),
        ("city == 'r|", ['"Rye"', '"Ayr"', '"Par"']),
        ('city not in ["Ely", w|] and age > 3', ['"Wye"']),
        ("grade != |", ['"low"', '"mid"', '"high"']),
        ("age < |", []),
        ("city not |", []),
        ("age|", []),
    ],
)
def test_names_and_levels_are_completed_at_the_caret(data, explore, ask, typed, completions):
    check = ask(explore(data), name="check", text=typed.replace("|", ""), caret=typed.index("|"))
    assert check["completions"] == completions


def test_a_typed_rule_gets_its_size_or_the_place_of_its_mistake(data, explore, ask):
    def check(text):
        return ask(explorer, name="check", text=text, caret=0)

    explorer = explore(data)
    assert check("age > 50")["size"] == (data.age > 50).sum()
    assert check("age > 50 and @")["problem"]["position"] == 13
    assert "Did you mean 'Ely'" in check("city == 'Eli'")["problem"]["text"]


def test_the_history_says_what_each_step_changed(data, explore, exports, click):
    explorer = explore(data, "age > 50 and dose < 0.5")
    explorer.session.edit("A", "age > 60")
    explorer.session.drop("city")
    start, edit, drop = exports(explorer)["history"]
    assert [step["title"] for step in (start, edit, drop)] == ["Start", "Edit A", "Drop city"]
    assert edit["changes"][0]["text"] == "age > 60, without dose"
    assert edit["changes"][0]["score"] == explorer.session.subgroups[0].score

    click(explorer, name="travel", to=0)
    assert str(explorer.session.subgroups[0].rule) == "age > 50 and dose < 0.5"


def test_an_overlap_has_its_three_parts_and_few_rows_get_no_kind(data, explore, results, ask):
    explorer = explore(data, "age >= 60", "age < 61 and dose < 0.5")
    pair = results(explorer)["overlaps"][0]
    detail = ask(explorer, name="overlap", a=pair["a"], b=pair["b"])
    sizes = {each.label: each.size for each in explorer.session.subgroups}
    assert detail["shared"]["size"] == len(data.query("age == 60 and dose < 0.5"))
    assert detail["onlyA"]["size"] == sizes[pair["a"]] - pair["size"]
    assert detail["onlyB"]["size"] == sizes[pair["b"]] - pair["size"]
    assert (pair["size"], pair["kind"], detail["offer"]) == (8, "too few rows", None)


def test_a_preview_pages_through_the_rules_own_rows(data, explore, ask):
    preview = ask(explore(data, "city.isna()"), name="rows", label="A", start=8)
    rows = data[data.city.isna()].iloc[8:16]
    columns = {column["name"]: column["cells"] for column in preview["columns"]}
    assert list(columns)[:3] == ["y", "city", "age"]
    assert preview["index"] == [*map(str, rows.index)]
    assert (columns["age"], columns["city"]) == ([*map(str, rows.age)], [None] * 8)


def test_the_fitted_flow_follows_the_rule_and_keeps_to_the_data(data, explore, ask):
    explorer = explore(data, "age >= 60 and dose < 0.5")
    bars = explorer._table["target"]["linear"]
    flow = np.array(ask(explorer, name="flow", label="A")[: len(bars["counts"])])
    assert flow[np.array(bars["edges"][:-1]) >= 2].sum() > 0.9
    assert not flow[np.array(bars["counts"]) == 0].any()


def test_a_query_about_a_rule_that_has_gone_is_still_answered(data, explore, ask):
    assert "no rule 'A'" in ask(explore(data), name="rows", label="A", start=0)


def test_sql_knows_the_order_of_categories(data, explore, exports):
    sql = exports(explore(data, "grade >= 'mid'"))["rules"]["A"]["sql"]["sqlite"]["text"]
    with closing(sqlite3.connect(":memory:")) as database:
        data[["grade"]].to_sql("data", database)
        counted = database.execute(f"SELECT COUNT(*) FROM data WHERE {sql}").fetchone()
    assert counted == ((data.grade >= "mid").sum(),)


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas])
def test_exported_code_has_the_tables_own_name_and_library(data, exports, convert):
    train = convert(data[["age", "city", "y"]])
    explorer = sw.explore(train, "y", rules="age >= 60 and city != 'Ely'", n_rules=0)
    exported = exports(explorer)
    *lines, last = exported["rules"]["A"]["code"]["text"].splitlines()
    variables = {"train": train}
    exec("\n".join([*lines, f"picked = {last}"]), variables)
    assert type(variables["picked"]) is type(train)
    assert len(variables["picked"]) == explorer.session.subgroups[0].size
    assert exported["cell"]["text"] == explorer.session.to_code("train")
    explorer.close()


@pytest.mark.parametrize(
    ("query", "command"),
    [
        ({"name": "frontier", "label": "A"}, {"name": "lock", "label": "A", "feature": "age"}),
        ({"name": "frontier", "label": "A"}, {"name": "stop"}),
        ({"name": "page"}, {"name": "stop"}),
    ],
)
def test_a_slow_query_runs_on_the_worker_until_it_is_stopped(data, explore, click, query, command):
    explorer, began = explore(data, "age >= 60"), threading.Event()

    def endless(request, choice, check):
        while True:
            began.set()
            check()

    with patch("syflow_widgets.search.syflow.frontier", endless), patch.object(explorer, "send"):
        explorer._handle_custom_msg({"type": "query", "id": "slow", "query": query}, [])
        assert began.wait(60)
        assert (explorer._status["task"], explorer._status["busy"]) == (query["name"], False)
        assert click(explorer, **command) is None
        assert explorer.send.call_args.args[0]["problem"] == "Stopped."
    assert explorer._status["task"] is None


@pytest.mark.parametrize("is_refined", [False, True])
def test_a_nested_rules_frontier_names_the_rows_that_it_compares_with(explore, ask, is_refined):
    random = np.random.default_rng(0)
    data = pd.DataFrame(random.random((3_000, 2)), columns=["a", "b"])
    data["y"] = random.normal(size=len(data)) + 3 * (data.a >= 0.4) * (1 + data.b)
    explorer = explore(data, "a >= 0.4", objective="mean", direction="high")
    if is_refined:
        explorer.session.refine("A")
    else:
        explorer.session.add("a >= 0.4 and b >= 0.7")
    points = ask(explorer, name="frontier", label="B")["points"]
    assert len(points) > 5
    for point in points:
        rest = data.query("a >= 0.4" if is_refined else "a >= 0").query(f"not ({point['code']})")
        figure, name = point["comparison"].split(" against ")[1].split(" for ")
        assert float(figure) == pytest.approx(rest.y.mean(), abs=0.006)
        assert (name, point["parent"]) == (("the rest", None), ("the rest of A", "A"))[is_refined]
