"""A figure is the same wherever it is shown, for every question, in memory and in an engine.

`to_frame()` is the reference. The page's profiles are decoded here as its front end decodes them.
"""

import json
import re
from itertools import product

import numpy as np
import pandas as pd
import pytest

import syflow_widgets as sw
from benchmarks.combinations import (
    ADJUSTMENTS,
    CONTRASTS,
    OUTCOMES,
    PLANTED,
    ROW_KINDS,
    Combination,
)
from tests.charts.readers import Report, plots_in
from tests.widgets.conftest import ask, results  # noqa: F401

ROWS, SAMPLED_ROWS = 900, 600
# Every outcome meets every contrast and adjustment. The kinds of rows take turns.
QUESTIONS = [
    Combination(*parts, ROW_KINDS[j % 3])
    for j, parts in enumerate(product(OUTCOMES, CONTRASTS, ADJUSTMENTS))
]
# An engine adds up the figures of these, so they are tried with every kind of rows.
QUESTIONS += [
    Combination(outcome, contrast, "none", rows)
    for outcome, contrast, rows in product(
        ("numbers", "classes", "rates"), ("rest", "change"), ROW_KINDS
    )
]
NUMBER = re.compile(r"([<>]?)(-?\d[\d,]*(?:\.(\d+))?)")


def ask_of(question):
    """Return a table and options. The periods of a change are the arms of a trial."""
    if question.contrast != "change":
        return question.make(0, rows=ROWS)[:2]
    data, options = ask_of(Combination(question.outcome, "two_arms", "none", question.rows))
    return data, {"change": options.pop("compare"), "control": "placebo", **options}


def says(text, *values):
    """Return whether the numbers in a text are these values rounded, as they are or in percent."""
    found = NUMBER.findall(text.replace("95%", "", text.startswith("(95%")))
    finite = [value for value in values if np.isfinite(value)]
    shown = np.array([float(number.replace(",", "")) for _, number, _ in found])
    slack = np.array([(1.001 if sign else 0.501) / 10 ** len(tail) for sign, _, tail in found])
    return len(found) == len(finite) and any(
        (abs(shown - scale * np.array(finite)) <= slack).all() for scale in (1, 100)
    )


def figures_of(row, column):
    """Return a row of `to_frame()`, with the suffix of one joint column removed."""
    return row | {name.removesuffix(f"[{column}]"): value for name, value in row.items()}


def check_card(card, row, summary, data):
    assert card["size"] == row["size"] == PLANTED.mask(data).sum()
    assert [card["share"], card["pValue"]] == pytest.approx([row["share"], row["p_value"]])
    assert card["comparison"].rpartition(": ")[2] in summary
    interval = card["evidence"]["interval"]
    assert interval in summary
    assert says(interval.rpartition(":")[2], row["corrected_low"], row["corrected_high"])


def check_table(table, figures):
    """Each line of Evidence is a figure of `to_frame()`, with its twin or its interval."""
    figures = {name: x for name, x in figures.items() if isinstance(x, int | float)}
    for _, own, rest in table["sides"][1:]:
        twins = (
            (x, figures[f"rest_{name}"]) for name, x in figures.items() if f"rest_{name}" in figures
        )
        assert any(says(own, x) and says(rest, y) for x, y in twins), (own, rest)
    spans = [
        [figures[name + end] for end in ("", "_low", "_high")]
        for name in figures
        if {name + "_low", name + "_high"} <= figures.keys()
    ]
    for title, text, remark in table["contrasts"] + table["more"]:
        if remark.startswith("(95%"):
            assert any(says(text, x) and says(remark, *ends) for x, *ends in spans), title
        elif " to " in text:
            assert says(text, figures["corrected_low"], figures["corrected_high"])
        else:
            assert any(says(text, x) for x in figures.values()), title


def layers_on_page(target, group):
    """Return the heights that the page draws for each layer of a group's profile."""
    profile = np.array(group["profile"])
    if target["kind"] == "columns":
        counts = np.array(group["detail"]["counts"][1])
        return [counts / counts.sum()]
    if target["kind"] == "survival":
        return [np.array(each["survival"]) for each in (group, group.get("twin")) if each]
    if target["kind"] == "rates":
        return [np.array([target["rate"] * x / y]) for x, y in profile.reshape(-1, 2)]
    if target["kind"] == "trend":
        sizes, xs, ys = profile[:-3].reshape(3, -1)
        is_drawn = (sizes > 0.02 * sizes.sum()) & (abs(xs - sizes / 2) <= sizes / 2)
        return [target["units"][0] + target["units"][1] * ys[is_drawn] / sizes[is_drawn]]
    bars = len(target["linear"]["counts"])
    length = bars + len((target["log"] or {"counts": []})["counts"])
    return [x[:bars].clip(0) / x[:bars].clip(0).sum() for x in profile.reshape(-1, length)]


def slope_on_page(target, group):
    sizes, xs, _ = np.reshape(group["profile"][:-3], (3, -1)).sum(axis=1)
    xx, xv, v = group["profile"][-3:]
    slope = (xv - xs * v / sizes) / (xx - xs * xs / sizes)
    return slope * target["units"][1] / np.ptp(target["axis"]["edges"])


def series_in(plots):
    """Return the name and the data of each series of some plots."""
    return [each for plot in plots for each in plot.groupby("group", sort=False)]


def heights(data):
    return data.filter(["share", "rate", "mean"]).to_numpy().ravel()


def check_chart_against_frame(question, target, series, figures):
    """The chart's bars, lines and curves give the figures of the sentence."""
    drawn = [data for _, data in series]
    if target["kind"] == "trend" and question.outcome != "survival":
        slopes = [np.polyfit(each.place, each.line, 1)[0] for each in drawn]
        assert slopes == pytest.approx([figures["slope"], figures["rest_slope"]])
    elif "bar" in drawn[0]:
        bars = [heights(each)[-1] for each in drawn]
        if question.contrast == "change":
            names = "after", "before", "rest_after", "rest_before"
            assert bars == pytest.approx([figures[name] for name in names])
        elif target["arms"]:
            gaps = [bars[0] - bars[1], bars[2] - bars[3]]
            assert gaps == pytest.approx([figures["gap"], figures["rest_gap"]])
        else:
            own = figures.get("rate[yes]", figures.get("rate"))
            assert bars == pytest.approx([own, own - figures["difference"]])
            if "lift" in figures:
                everyone = layers_on_page(target, target["all"])[0][-1]
                assert everyone == pytest.approx(own / figures["lift"], rel=1e-3)
    elif target["kind"] == "survival" and not target["arms"]:
        crossing = drawn[0].place[drawn[0].share <= 0.5].to_numpy().min(initial=np.inf)
        assert crossing == pytest.approx(figures["median_survival"], abs=drawn[0].place.iloc[1])


def check_pictures(question, explorer, shown, figures, report):
    """The page, the chart and the report draw the same heights."""
    target, rule = shown["target"] or explorer._table["target"], shown["rules"][0]
    own, rest, plots = rule["own"], rule["rest"], plots_in(explorer.session.chart())
    if target["kind"] == "panels":
        target, own, rest = (x["panels"][rule["panel"]] for x in (target, own, rest))
    if target["kind"] == "columns":
        plots = [plots[own["detail"]["divergent"].index(1)]]
    has_arms = bool(target.get("arms"))
    series = series_in(plots[: 1 + has_arms])
    check_chart_against_frame(question, target, series, figures)

    on_page = layers_on_page(target, own)[:: -1 if has_arms else 1]
    on_page += layers_on_page(target, rest)[::-1]
    for (_, data), layer in zip(series, on_page, strict=False):
        assert heights(data) == pytest.approx(layer, rel=1e-3, abs=1e-3)
    if target["kind"] == "trend" and question.outcome != "survival":
        slopes = [slope_on_page(target, each) for each in (own, rest)]
        assert slopes == pytest.approx(
            [figures["slope"], figures["rest_slope"]], rel=0.01, abs=0.01
        )

    for name in {name for name, _ in series} if target["kind"] != "survival" else ():
        texts = [x for each, data in series if each == name for x in data.figure if x != "0.0%"]
        printed = [x for x in report.figures(name.partition(":")[0]) if x != "0.0%"]
        assert printed[: len(texts)] == texts


def stored_in_page(explorer, path):
    explorer.to_html(path)
    return json.loads(json.loads(re.search(r"JSON\.parse\((.*)\)\);", path.read_text("utf-8"))[1]))


@pytest.mark.parametrize("engine", ["memory", "duckdb"])
@pytest.mark.parametrize("question", dict.fromkeys(QUESTIONS), ids=str)
def test_every_view_agrees(request, results, ask, tmp_path, question, engine):  # noqa: F811
    data, options = ask_of(question)
    table = data
    if engine == "duckdb":
        table = pytest.importorskip("duckdb").connect().from_df(data)
        options["sample"] = SAMPLED_ROWS
    session = sw.discover(table, n_rules=0, rules=PLANTED, progress=False, **options)
    explorer = sw.Explorer(session)
    request.addfinalizer(explorer.close)
    frame, summary = session.to_frame(), session.subgroups[0].summary
    row, shown = frame.iloc[0].to_dict(), results(explorer)
    check_card(shown["rules"][0], row, summary, data)

    evidence = ask(explorer, name="evidence", label="A")
    assert evidence["sentences"] == [summary]
    for each in evidence["tables"]:
        heading = each["sides"][0][0]
        figures = figures_of(row, heading.partition(",")[0])
        if "arm = " not in heading or heading.endswith(figures["arm"]):  # The frame has one arm.
            check_table(each, figures)

    report = Report(session, tmp_path)
    assert summary in report.text
    assert shown["question"] in report.text
    for each in evidence["tables"]:
        lines = [[*filter(None, line)] for line in each["sides"] + each["contrasts"] + each["more"]]
        assert lines in report.tables
    check_pictures(question, explorer, shown, figures_of(row, "y"), report)

    stored = stored_in_page(explorer, tmp_path / "page.html")
    assert evidence in [each["answer"] for each in stored["answers"]]
    page = stored["traits"]["_results"]
    assert [page[key] for key in ("question", "waterfall")] == [
        shown["question"],
        shown["waterfall"],
    ]
    card, live = page["rules"][0], shown["rules"][0]
    for key in "size", "share", "comparison", "evidence", "pValue":
        assert card[key] == live[key]
    assert [card[x]["profile"] for x in ("own", "rest")] == [
        live[x]["profile"] for x in ("own", "rest")
    ]

    session.save(tmp_path / "session.json")
    scope = {"table": table}
    exec(session.to_code("table").rpartition("sw.Explorer")[0], scope)
    for again in sw.load(tmp_path / "session.json", table), scope["session"]:
        pd.testing.assert_frame_equal(again.to_frame(), frame)
        assert again.subgroups[0].summary == summary
