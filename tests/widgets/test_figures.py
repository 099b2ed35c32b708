"""Figures on the page are those of the data, and the same as Python and the report give."""

import json
import re

import numpy as np
import pandas as pd
import pytest

from scripts import protocol
from syflow_widgets.charts.joint import pixel_range
from syflow_widgets.session.report import report_html
from syflow_widgets.table import read_table


def report_of(explorer):
    return report_html(explorer.session._runner.snapshot().timeline)


def test_the_pages_types_are_those_of_the_payloads():
    assert protocol.PROTOCOL.read_text(encoding="utf-8") == protocol.typescript()


def test_an_exceptions_conditions_add_what_contributions_says(data, explore, results):
    explorer = explore(data, "age >= 60", "age >= 60 and dose < 0.5")
    exception = explorer.session.subgroups[1]
    losses = 1 - exception.contributions()["score_without"] / exception.score
    rows = results(explorer)["rules"][1]["rows"][:2]
    assert [row["condition"]["without"]["loss"] for row in rows] == pytest.approx(list(losses))


def test_export_and_save_write_the_same_file(data, explore, exports, tmp_path):
    explorer = explore(data, "age >= 60")
    explorer.session.add("dose < 0.5")
    explorer.session.undo()
    explorer.session.save(tmp_path / "session.json")
    saved = (tmp_path / "session.json").read_text()
    assert exports(explorer)["session"]["text"] == saved
    assert json.loads(saved)["labels_used"] == 2


def test_a_drag_and_an_edit_in_python_have_one_name(data, explore, click, exports):
    explorer = explore(data, "age >= 60", "dose < 0.5")
    click(explorer, name="move", label="A", feature="age", side="lower", to=50)
    explorer.session.edit("A", "age >= 40")
    click(explorer, name="combine", first="A", second="B")
    titles = [step["title"] for step in exports(explorer)["history"]]
    assert titles == ["Start", "Edit A", "Edit A", "Add C"]


def test_many_classes_are_named_by_those_that_differ(data, explore, results):
    common = np.random.default_rng(0).integers(0, 60, len(data))
    classes = np.where(data.age >= 96, 60 + data.index % 4, common)
    explorer = explore(data.assign(y=[f"class {code}" for code in classes]), "age >= 96")
    comparison = results(explorer)["rules"][0]["comparison"]
    assert re.fullmatch(
        r"more often class 6\d or class 6\d: \d+% against 0% for the rest", comparison
    )
    drawn = set(explorer.session.chart().data["value"])
    assert {f"class {code}" for code in range(60, 64)} <= drawn


def test_with_gaps_the_card_and_the_report_give_one_mean(data, explore, results):
    data["y"] = data.dose + 5 * (data.age >= 60)
    data["z"] = data[7].where(data.dose > 0.5)
    explorer = explore(data, "age >= 60", target=["y", "z"])
    mean = f"{data.dropna(subset='z').query('age >= 60').y.mean():.2f}"
    assert results(explorer)["rules"][0]["comparison"].startswith(f"y is higher: mean {mean} ")
    assert f"<b>{mean}</b>" in report_of(explorer)


def test_one_wild_pixel_leaves_the_other_images_their_ink(data):
    images = np.random.default_rng(0).integers(0, 17, (len(data), 6, 6)).astype(float)
    images[3, 2, 2], images[5, 0, 0] = 1e6, -1e6
    assert pixel_range(read_table(data, images).target) == (0, 16)


def test_a_level_with_no_letters_is_still_named(data, explore, results):
    data["city"] = data.city.replace({"Ely": "", "Ayr": " "})
    phrases = results(explore(data, "city in ['', ' ']", categorical="city"))["rules"][0]["phrases"]
    assert phrases == ['city is "" or " "']


def test_rows_are_exact_or_say_that_they_are_not(data, explore, ask):
    data = data.assign(amount=7_094_111.85 + data.age, zip=48_644 + data.index % 3)
    data = data.assign(f32=np.float32([0.7, 0.1] * 500), third=data.age + 1 / 3)
    preview = ask(explore(data, "age >= 20"), name="rows", label="A", start=0)
    first = {column["name"]: column["cells"][0] for column in preview["columns"]}
    age = data.age[0]
    assert first["amount"] == f"{7_094_111 + age}.85"
    assert (first["zip"], first["f32"], first["third"]) == ("48644", "0.7", f"≈{age}.3333")


def test_a_target_of_dates_is_shown_in_dates_of_its_own_zone(data, explore, results):
    explorer = explore(data.assign(y=data.seen + pd.to_timedelta(5 * data.age, "D")), "age >= 60")
    dates = explorer.session._runner.split.table.frame.y
    means = [f"{dates[rows].mean():%Y-%m-%d}" for rows in (data.age >= 60, data.age < 60)]
    comparison = results(explorer)["rules"][0]["comparison"]
    assert comparison == "later: mean {} against {} for the rest".format(*means)
    assert explorer._table["target"]["linear"]["kind"] == "date"
    assert f"<b>{means[0]}</b>" in report_of(explorer)
    assert explorer.session.chart().to_dict()["layer"][0]["encoding"]["x"]["type"] == "temporal"
