"""What a picture or a shared page shows, beside the table that it is of."""

import json
import re
from base64 import b64decode
from unittest.mock import patch

import numpy as np
import pandas as pd
import polars as pl
import pytest

import syflow_widgets as sw
from syflow_widgets.session.census import Census
from tests.charts.readers import plots_in


def row_of(rule, name):
    return next(row for row in rule["rows"] if row["feature"]["name"] == name)


def test_without_a_condition_an_exception_keeps_its_baseline_or_names_another(explore, results):
    random = np.random.default_rng(0)
    data = pd.DataFrame(random.random((4000, 4)), columns=[*"abcu"])
    data["y"] = 10 * (data.a >= 0.5) + 2 * (data.b >= 0.5) + data.u + random.normal(0, 0.1, 4000)
    explorer = explore(data, "a >= 0.5", "a >= 0.5 and b >= 0.5 and c >= 0.5", given="u")
    rule = results(explorer)["rules"][1]
    without = {name: row_of(rule, name)["condition"]["without"]["level"] for name in "ac"}
    assert float(without["c"].split()[1]) == pytest.approx(2, abs=0.06)
    assert without["a"].endswith("among all rows")


@pytest.mark.parametrize(("rule", "bars"), [("x in [1, 3, 7]", [1, 3, 7]), ("x in [2, 3]", None)])
def test_a_list_with_gaps_has_a_frame_for_each_value_and_no_bounds(
    data, explore, results, click, rule, bars
):
    explorer = explore(data.assign(x=data.age % 10), rule)
    shown = row_of(results(explorer)["rules"][0], "x")["condition"]["membership"]
    assert (np.flatnonzero(shown["values"]).tolist() if shown["isListed"] else None) == bars
    problem = click(explorer, name="move", label="A", feature="x", side="upper", to=9)
    assert (shown["upper"] is None, problem is not None) == (bool(bars),) * 2


def test_a_thin_stripe_is_in_the_mean_image(data, explore):
    images = np.random.default_rng(0).random((200, 112, 112)) / 100
    images[:, :, 50] = 1
    mean = explore(data[:200], target=images)._table["target"]["all"]["detail"]["mean"]
    columns = np.frombuffer(b64decode(mean), np.uint8).reshape(28, 28).mean(0)
    assert columns.argmax() == 12
    assert columns[12] == pytest.approx(255 / 4, rel=0.1)


def test_every_column_is_shown_or_counted(data, explore, ask):
    wide = data.join(pd.DataFrame(np.random.default_rng(0).random((len(data), 75))).add_prefix("v"))
    assert len(ask(explore(wide, "dose < 0.5"), name="rows", label="A", start=0)["columns"]) == 83
    for count in 5, 9:
        explorer = explore(wide, "dose < 0.5", target=[f"v{j}" for j in range(count)])
        evidence = ask(explorer, name="evidence", label="A")
        assert len(evidence["tables"]) >= 5
        assert len(evidence["tables"]) + evidence["more"] == count


def test_an_exception_is_to_the_rule_that_was_refined(explore, tmp_path):
    random = np.random.default_rng(0)
    data = pd.DataFrame(random.random((3000, 2)), columns=["a", "b"])
    data["y"] = 3 * (data.b > 0.8) + random.normal(size=3000)
    session = explore(data, "a >= 0.2", "b >= 0.6").session
    session.refine("A", ["b"])
    session.save(tmp_path / "s.json")
    for each in session, sw.load(tmp_path / "s.json", data):
        inner = each.subgroups[2]
        assert (each.subgroups[1].mask >= inner.mask).all()
        assert inner.parent == "A"
        assert "the rest of A" in inner.summary


def contents_of(explorer, path):
    explorer.to_html(path)
    return json.loads(json.loads(re.search(r"JSON\.parse\((.*)\)\);", path.read_text("utf-8"))[1]))


def test_a_shared_page_tells_no_rows_values(explore, tmp_path):
    data = pd.DataFrame(np.random.default_rng(0).random((60, 3)) * 1000, columns=[*"aby"])
    data.index = [f"patient-{j}" for j in range(60)]
    contents = contents_of(explore(data, "a >= 500"), tmp_path / "p.html")
    numbers = np.array(re.findall(r"\d+\.\d{4,}", json.dumps(contents)), dtype=float)
    told = np.isclose(data.to_numpy()[..., None], numbers, rtol=0, atol=1e-6).any(axis=2)
    assert told.sum() <= 3  # The medians.
    assert "patient-" not in (tmp_path / "p.html").read_text("utf-8")


@pytest.mark.parametrize(
    "target", [["y", "dose", "age"], np.random.default_rng(0).random((1000, 4, 4))]
)
def test_a_shared_page_has_no_images_or_samples_of_rows(data, explore, tmp_path, target):
    text = json.dumps(
        contents_of(explore(data, "city == 'Ely'", target=target), tmp_path / "p.html")
    )
    assert set(re.findall(r'"(?:examples|sample)": \[(.)', text)) == {"]"}


@pytest.mark.parametrize("options", [{}, {"target": ["y", "dose"]}, {"given": "dose"}], ids=str)
def test_a_chart_brings_all_that_it_needs(data, explore, options):
    shown = explore(data, "age >= 60", **options).session.chart()._repr_mimebundle_()
    assert set(shown) == {"application/vnd.vegalite.v5+json", "image/svg+xml", "text/plain"}
    assert "age &gt;= 60" in shown["image/svg+xml"]


@pytest.mark.parametrize("options", [{}, {"exposure": "years"}, {"weights": "years"}], ids=str)
def test_the_arms_bars_differ_by_the_gap_on_the_card(explore, results, options):
    random = np.random.default_rng(0)
    data = pd.DataFrame(random.random((1500, 3)), columns=["x", "risk", "years"]).add([0, 0, 1])
    data["arm"] = random.random(1500) < 0.05 + 0.9 * data.risk
    data["y"] = 1 * (random.random(1500) < 0.8 * data.risk + 0.1 * data.arm)
    explorer = explore(data, "x < 0.2", compare="arm", **options)
    shown = results(explorer)
    first, second = np.reshape(shown["rules"][0]["own"]["profile"], (2, 2)).T
    figures = (
        shown["target"]["rate"] * first / second
        if "exposure" in options
        else second / (first + second)
    )
    assert np.diff(figures) == pytest.approx(explorer.session.to_frame()["gap"].item(), abs=1e-4)


@pytest.mark.parametrize("positive", ["bought", "left"])
def test_a_trend_is_of_the_positive_class(explore, results, positive):
    data = pd.DataFrame(np.random.default_rng(0).random((1000, 3)), columns=["x", "price", "u"])
    data["y"] = np.where(data.pop("u") < data.price, "left", "bought")
    shown = results(explore(data, "x < 0.5", slope="price", positive=positive))
    assert shown["target"]["panels"][shown["rules"][0]["panel"]]["upward"] == f"y = {positive}"


def test_without_a_condition_the_figure_is_the_one_that_the_finding_quotes(data, explore, results):
    inside, noise = (data.age >= 60) & (data.dose < 0.5), np.random.default_rng(0).normal(size=1000)
    data["y"] = noise * (1 + 2 * inside)
    both, alone = results(explore(data, "age >= 60 and dose < 0.5", "age < 50"))["rules"]
    for rule, rows in (both, data.dose < 0.5), (alone, data.age > 0):
        name, figure = row_of(rule, "age")["condition"]["without"]["level"].rsplit(" ", 1)
        assert name == "SD"
        assert float(figure) == pytest.approx(data.y[rows].std(), abs=0.006)


def test_a_chart_of_several_rules_gives_each_the_baseline_of_its_sentence(data, explore):
    session = explore(data, "age >= 60", "age >= 60 and dose < 0.5", "dose > 0.8").session
    counts = [x.groupby("group", sort=False)["rows"].sum() for x in plots_in(session.chart())]
    outer, inner, other = (each.size for each in session.subgroups)
    assert [(each.index[1], each.iloc[1]) for each in counts] == [
        ("the rest", 1000 - outer),
        ("the rest of A", outer - inner),
        ("the rest", 1000 - other),
    ]


def test_an_engine_has_added_up_the_figures_without_a_condition_beforehand(data, explore, results):
    inside, noise = (data.age >= 60) & (data.dose < 0.5), np.random.default_rng(0).normal(size=1000)
    data = data[["age", "dose"]].assign(y=noise * (1 + 3 * inside))
    rules = ["age >= 60 and dose < 0.5", "age < 50"]
    session = sw.discover(pl.from_pandas(data).lazy(), "y", rules=rules, n_rules=0, sample=600)
    with patch.object(Census, "_ask", side_effect=AssertionError("A view waited for a query.")):
        explorer = sw.Explorer(session)
        both, alone = results(explorer)["rules"]
    explorer.close()
    for rule, rows in (both, data.dose < 0.5), (alone, data.age > 0):
        figure = row_of(rule, "age")["condition"]["without"]["level"].split()[-1]
        assert float(figure) == pytest.approx(data.y[rows].std(), abs=0.006)


@pytest.mark.parametrize("options", [{"compare": "arm", "randomized": True}, {"given": "u"}])
def test_a_hazard_ratio_without_a_condition_is_that_of_the_shorter_rule(explore, results, options):
    random = np.random.default_rng(0)
    data = pd.DataFrame(random.random((600, 3)), columns=[*"abu"]).assign(arm=np.arange(600) % 2)
    data["y"] = random.exponential(1 + 2 * data.arm * (data.a > 0.5))
    explorer = explore(data.assign(died=True), "a > 0.5 and b > 0.2", event="died", **options)
    quoted = row_of(results(explorer)["rules"][0], "b")["condition"]["without"]["level"]
    explorer.session.edit("A", "a > 0.5")
    assert f"hazard ratio of {quoted.removeprefix('hazard ratio ')} against" in (
        explorer.session.subgroups[0].summary
    )


@pytest.mark.parametrize(
    ("high", "figures"), [(1, "50.0% against 49.9%"), (10, "mean 5 against 4.99")]
)
def test_two_figures_that_differ_are_not_written_alike(discover, high, figures):
    data = pd.DataFrame({"x": np.arange(2000) // 1000, "y": high * (np.arange(2000) % 2)})
    data.loc[1999, "y"] = 0
    session = discover(data, "y", rules="x < 1", n_rules=0, objective="mean", groups=False)
    assert figures in session.subgroups[0].summary
