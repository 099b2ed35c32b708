import re
import subprocess
import sys
from xml.etree import ElementTree

import altair as alt
import numpy as np
import pandas as pd
import pytest

from tests.charts.readers import Report

HIGH = "smoker == 'yes' and bmi >= 30"
MARKUP = '</style></title><script src="x.js"></script>{{ 7 * 7 }}'


def test_the_report_holds_rules_evidence_figures_and_overlaps(discover, clinic, tmp_path):
    session = discover(clinic, "cost", ignore="weight", holdout=0.25)
    session.add("smoker == 'yes'")
    session.drop("region")
    page, rows = Report(session, tmp_path), clinic.query(HIGH)
    others = clinic.smoker == "no"
    for expected in (
        f"A {session.subgroups[0].summary}",
        f"Held up on unseen rows {len(rows)} rows",
        "Compared with the rest of B, cost is higher",
        "On held-out rows alone",
        f"Median {rows.cost.median():.2f}".rstrip("0"),
        "Beyond chance",
        "Corrected for the choice of rule",
        "A lies inside B and differs from the rest of it, so A is an exception.",
        f"{others.sum():,} rows ({others.mean():.1%}) are in no subgroup",
        "Dropped by the analyst: region.",
        "750 rows were also kept from the search",
    ):
        assert expected in page.text


def test_an_exception_that_could_be_chance_is_not_said_to_differ(discover, tmp_path):
    random = np.random.default_rng(0)
    data = pd.DataFrame(random.random((3000, 3)), columns=[*"abc"])
    data["y"] = random.normal(size=3000) + 0.18 * data.eval("a > 0.5 and b > 0.7")
    session = discover(data, "y", n_rules=0, rules=["a > 0.5 and b > 0.7", "a > 0.5"], given="c")
    assert (session.overlaps()["kind"].item(), session.subgroups[0].supported) == (
        "uncertain",
        False,
    )
    assert (
        "Its verdict against the rest of B is “Could be chance”." in Report(session, tmp_path).text
    )


@pytest.mark.parametrize(("positive", "slope"), [("bought", -100), ("left", 100)])
def test_the_headline_speaks_of_the_positive_class(discover, tmp_path, positive, slope):
    data = pd.DataFrame(np.random.default_rng(0).random((9000, 3)), columns=["x", "price", "u"])
    data["y"] = np.where(data.pop("u") < data.price, "left", "bought")
    session = discover(data, "y", n_rules=0, rules="x < 0.5", slope="price", positive=positive)
    found = re.search(
        r"Overall, the slope of y = (\w+) on price is (\S+)", Report(session, tmp_path).text
    )
    assert (found[1], float(found[2])) == (positive, pytest.approx(slope, abs=6))


def test_the_report_quotes_a_spread_on_the_held_out_rows(foretold, clinic, tmp_path):
    noise = np.random.default_rng(0).normal(size=len(clinic))
    data = clinic.assign(cost=noise * (1 + 2 * clinic.eval(HIGH)))
    session = foretold(data, "cost", HIGH, holdout=0.25)
    unseen = data[session._runner.snapshot().state.evaluator.split.held_out]
    inside = unseen.eval(HIGH)
    found = re.search(
        r"held-out rows SD ([\d.]+) against ([\d.]+)",
        Report(session, tmp_path).text,
    )
    expected = [unseen.cost[rows].std() for rows in (inside, ~inside)]
    assert [*map(float, found.groups())] == pytest.approx(expected, abs=0.006)


def test_names_and_levels_stay_text_and_nothing_is_fetched(discover, clinic, tmp_path):
    levels = clinic.smoker.map({"yes": MARKUP, "no": "no"})
    data = pd.DataFrame({MARKUP: levels, f"{MARKUP} y": levels, f"{MARKUP} constant": 1})
    page = Report(discover(data, f"{MARKUP} y"), tmp_path)
    assert f"Subgroups of {MARKUP} y" in page.text
    assert ("script" in page.tags, page.links, "url(" in page.source) == (False, ["data:,"], False)


@pytest.mark.parametrize(
    ("rules", "expected"),
    [([], "No rules in 3,000 rows"), (["age < 20"], "Median –"), (["age > 0"], "(100.0%)")],
)
def test_reports_with_nothing_to_compare(discover, clinic, tmp_path, rules, expected):
    data = clinic.assign(cost=clinic.cost.mask(clinic.age < 20))
    assert expected in Report(discover(data, "cost", n_rules=0, rules=rules), tmp_path).text


@pytest.mark.parametrize("name", ["constructor", "__proto__", "if", "'\"\\", "1.23456", MARKUP])
@pytest.mark.parametrize("option", ["change", "compare", None])
def test_any_name_is_drawn_as_it_is(discover, clinic, tmp_path, name, option):
    arms, classes = np.random.default_rng(0).choice([name, "other"], (2, 200))
    data = pd.DataFrame({"age": clinic.age[:200], "arm": arms, name: classes})
    options = {option: "arm", "control": name} if option else {}
    session = discover(data, name, n_rules=0, rules="age < 40", **options)
    page = Report(session, tmp_path)
    assert any(f", {name}: " in hint for hint in page.hints)
    assert "script" not in page.tags


def test_a_control_character_is_drawn_as_a_placeholder(discover, tmp_path):
    arms, classes = np.random.default_rng(0).choice(["a\x01", "b\x1b"], (2, 200))
    data = pd.DataFrame({"x\x02": np.arange(200) % 7, "arm": arms, "y\x03": classes})
    session = discover(data, "y\x03", n_rules=0, rules="`x\x02` < 3", compare="arm")
    assert {"a\ufffd", "y\ufffd", "arm = b\ufffd"} <= {*Report(session, tmp_path).labels}
    assert ElementTree.fromstring(session.chart()._repr_mimebundle_()["image/svg+xml"]) is not None


def test_the_users_settings_of_altair_do_not_reach_the_report(discover, clinic, tmp_path):
    session = discover(clinic, "cost", n_rules=0, rules=HIGH)
    plain = Report(session, tmp_path).source
    with alt.data_transformers.enable("json", filename=str(tmp_path / "{hash}")):
        assert Report(session, tmp_path).source == plain


@pytest.mark.skipif(sys.platform != "linux", reason="It forks.")
def test_a_forked_child_writes_the_same_report(tmp_path):
    code = """
import multiprocessing, syflow_widgets as sw
session = sw.discover(sw.datasets.penguins(), "species", n_rules=0, rules="year > 2007")
session.to_html("parent.html")
with multiprocessing.get_context("fork").Pool(1) as pool:
    pool.apply_async(session.to_html, ["child.html"]).get(120)
"""
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    assert (tmp_path / "child.html").read_bytes() == (tmp_path / "parent.html").read_bytes()


def test_the_report_does_not_grow_with_the_rows(discover, tmp_path):
    data = pd.DataFrame(np.random.default_rng(0).random((300_000, 2)), columns=["x", "y"])
    assert len(Report(discover(data, "y", n_rules=0, rules="x < 0.5"), tmp_path).source) < 30_000
