"""Charts and reports show what was planted in a table."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.combinations import PLANTED, Combination
from tests.charts.readers import Report, numbers_in, plots_in


@pytest.fixture
def written(discover):
    return lambda data, rule, target="y", **options: discover(
        data, target, n_rules=0, rules=rule, **options
    )


def test_a_trend_is_drawn_at_each_groups_own_level(written, tmp_path):
    random, rows = np.random.default_rng(0), 4000
    data = pd.DataFrame({"smoker": random.random(rows) < 0.2, "age": random.integers(18, 65, rows)})
    data["bmi"] = random.normal(30, 6, rows)
    planted = np.where(data.smoker, 32_000 + 1_500 * (data.bmi - 30), 8_000)
    data["y"] = planted + 250 * (data.age - 41) + random.normal(0, 1_000, rows)
    session = written(data, "smoker == True", slope="bmi")
    (drawn,) = plots_in(session.chart())
    own, rest = (drawn[drawn.group == name] for name in ("A", "the rest"))
    assert [*own["mean"]] == pytest.approx([*32_000 + 1_500 * (own.place - 30)], abs=1_200)
    assert [*rest["mean"]] == pytest.approx([8_000] * 8, abs=600)
    slopes = [np.polyfit(each.place, each.line, 1)[0] for each in (own, rest)]
    assert slopes == pytest.approx([*session.to_frame().loc["A", ["slope", "rest_slope"]]])
    shown = numbers_in(" ".join(Report(session, tmp_path).figures("A")))
    assert shown == pytest.approx([*own["mean"]], abs=0.5)


def test_a_trend_has_no_point_for_a_single_row(written, tmp_path):
    data = pd.DataFrame(np.random.default_rng(0).random((400, 3)), columns=["x", "dose", "y"])
    session = written(data, f"x <= {np.sort(data.x)[5]}", slope="dose")
    drawn = plots_in(session.chart())[0].query("group == 'A'")["mean"]
    assert len(drawn)
    assert not np.isclose(drawn.to_numpy()[:, None], data.y.to_numpy(), rtol=1e-9).any()


def test_the_bars_of_adjusted_rates_differ_by_the_gap_in_the_sentence(tmp_path):
    asked = Combination("rates", "two_arms", "none", "plain").make(0, rows=6000)
    session = asked.discover(n_rules=0, rules=PLANTED)
    gaps = [*session.to_frame().loc["A", ["gap", "rest_gap"]]]
    assert gaps == pytest.approx([1.5 * 1.3, 1.5 * 0.3], abs=0.25)
    assert [-np.diff(x.rate).item() for x in plots_in(session.chart())] == pytest.approx(gaps)
    report = Report(session, tmp_path)
    drug, placebo = (np.array(report.figures(f"arm = {x}"), float) for x in ("drug", "placebo"))
    assert [*drug - placebo] == pytest.approx(gaps, abs=0.011)


def test_the_bars_of_one_of_several_classes_differ_by_its_gap(written):
    random, rows = np.random.default_rng(0), 4000
    data = pd.DataFrame(random.random((rows, 2)), columns=["x", "risk"])
    data["arm"] = random.random(rows) < 0.05 + 0.9 * data.risk
    is_ill = random.random(rows) < 0.6 * data.risk + 0.3 * data.arm * (data.x < 0.2)
    data["y"] = np.where(is_ill, "ill", random.choice(["well", "unknown"], rows))
    session = written(data, "x < 0.2", compare="arm")
    gap = session.to_frame()["gap"].item()
    assert gap == pytest.approx(0.3, abs=0.08)
    bars = plots_in(session.chart())[0].query("value == 'ill'")
    assert -np.diff(bars.share).item() == pytest.approx(gap, abs=0.002)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_bar_that_holds_a_tail_says_so(written, tmp_path, sign):
    values = np.r_[np.arange(5000) % 100, np.linspace(500, 3149, 20).round()]
    data = pd.DataFrame({"x": np.random.default_rng(0).random(len(values)), "y": sign * values})
    session = written(data, "x < 0.5")
    bars = session.chart().data.query("group == 'the rest'")
    tail = bars.iloc[-(sign > 0)]
    assert tail.value[0] == ("≥" if sign > 0 else "<")
    assert tail.rows == data.eval(f"x >= 0.5 and y {tail.value.replace('≥', '>=')}").sum() == 13
    report = Report(session, tmp_path)
    assert tail.value in report.labels
    assert any(hint.startswith(f"A, {tail.value}: ") for hint in report.hints)


@pytest.mark.parametrize("classes", [("no", "yes"), (0, 1), ("yes", "no")], ids=str)
def test_a_rare_class_fills_the_chart(written, tmp_path, classes):
    place = np.arange(20_000)
    is_rare = place % 500 < np.where(place < 10_000, 6, 5)
    data = pd.DataFrame({"x": place < 10_000, "y": np.where(is_rare, classes[1], classes[0])})
    session = written(data.sample(frac=1, random_state=0, ignore_index=True), "x == True")
    assert Report(session, tmp_path).hints == [
        f"A, {classes[1]}: 1.2%",
        f"the rest, {classes[1]}: 1.0%",
    ]
    assert session.chart().to_dict()["layer"][0]["encoding"]["x"]["scale"]["domain"][1] < 0.02


def test_of_45_classes_those_that_differ_most_get_a_line_each(written, tmp_path):
    random, rows = np.random.default_rng(0), 9000
    x = random.random(rows)
    is_planted = (x < 0.2) & (random.random(rows) < 0.4)
    codes = np.where(is_planted, random.integers(20, 23, rows), random.integers(0, 45, rows))
    report = Report(
        written(pd.DataFrame({"x": x, "y": [f"c{j}" for j in codes]}), "x < 0.2"), tmp_path
    )
    names = [label for label in report.labels if label.startswith("c")]
    assert (len(names), set(names[:3])) == (12, {"c20", "c21", "c22"})
    assert "y: the 12 of 45 that differ most" in report.labels
    shares = [f"{np.mean(codes[x < 0.2] == int(name[1:])):.1%}" for name in names]
    assert report.figures("A") == shares


def test_each_of_three_arms_has_its_chart_and_its_figures(written, tmp_path):
    random, rows = np.random.default_rng(0), 9000
    data = pd.DataFrame({"x": random.random(rows)})
    data["arm"] = random.choice(["placebo", "diet", "drug"], rows)
    effects = data.arm.map({"placebo": 0, "diet": 0.2, "drug": 0.5}) * (data.x < 0.4)
    data["y"] = np.where(random.random(rows) < 0.2 + effects, "yes", "no")
    session = written(data, "x < 0.4", compare="arm", reserve=0.2)
    session.confirm()
    plots = [x.query("value == 'yes'") for x in plots_in(session.chart())]
    assert [x.group.iloc[0] for x in plots] == ["arm = drug"] * 2 + ["arm = diet"] * 2
    gaps = [-np.diff(x.share).item() for x in plots]
    assert gaps == pytest.approx([0.5, 0, 0.2, 0], abs=0.05)
    report = Report(session, tmp_path)
    lines = [line for table in report.tables for line in table]
    quoted = [numbers_in(" ".join(x[1:])) for x in lines if x[0] == "Gap, adjusted"]
    assert [*np.ravel(quoted) / 100] == pytest.approx(gaps, abs=0.001)
    is_confirmed = [any("reserved rows" in line[0] for line in table) for table in report.tables]
    assert is_confirmed == [True, False]


def test_the_report_of_images_has_the_figure_and_its_interval(written, tmp_path):
    random = np.random.default_rng(0)
    data, images = pd.DataFrame({"x": random.random(300)}), random.normal(size=(300, 6, 6))
    images[data.x < 0.3, :2, :2] += 2
    session = written(data, "x < 0.3", images)
    (table,) = Report(session, tmp_path).tables
    line = next(line for line in table if "at the top left" in line[0])
    value, _, low, high = numbers_in(" ".join(line[1:]))
    assert low < 2 < high
    figures = session.to_frame().loc["A", ["estimate", "estimate_low", "estimate_high"]]
    assert [value, low, high] == pytest.approx([*figures], abs=0.006)


@pytest.mark.parametrize(
    "combination",
    [
        Combination(x, "rest", "given", "weights")
        for x in ("numbers", "columns", "rates", "survival")
    ]
    + [Combination("rates", x, "none", "plain") for x in ("two_arms", "slope")],
    ids=str,
)
def test_a_rule_with_no_target_or_no_rest_is_drawn(tmp_path, combination):
    asked = combination.make(0, rows=300)
    asked = asked._replace(data=asked.data.assign(y=asked.data.y.mask(asked.data.x0 > 0.9)))
    session = asked.discover(n_rules=0, rules=["x0 > 0.9", "x0 < 2"])
    assert "nan" not in Report(session, tmp_path).text.lower().split()
    assert "<svg" in session.chart()._repr_mimebundle_()["image/svg+xml"]


def test_the_report_opens_with_what_was_found_and_draws_a_crowded_rule_closer(written, tmp_path):
    random = np.random.default_rng(0)
    data = pd.DataFrame(random.random((5000, 2)), columns=["u", "v"])
    data["y"] = random.normal(size=5000) + (data.u > 0.995) * random.gamma(9, 8, 5000)
    report = Report(written(data, ["v < 0.5", "u > 0.995"]), tmp_path)
    found = report.source.partition('class="found"')[2].partition("</ul>")[0]
    assert found.index("u &gt; 0.99") < found.index("Beyond chance") < found.index("v &lt; 0.5")
    assert report.labels.count("Close-up") == 1
