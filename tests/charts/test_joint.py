import json

import numpy as np
import pandas as pd
import pytest

from syflow_widgets.charts.bins import bin_target
from syflow_widgets.charts.joint import contours, divergent_columns
from syflow_widgets.table import read_table

ROWS = 20_000


@pytest.fixture(scope="module")
def data():
    """t1 and t3 are correlated where x < 0.3."""
    random = np.random.default_rng(0)
    data = pd.DataFrame(random.normal(size=(ROWS, 4))).add_prefix("t").assign(x=random.random(ROWS))
    return data.assign(t3=data.t3.mask(data.x < 0.3, 0.8 * data.t1 + 0.6 * data.t3))


def test_the_pair_that_differs_comes_first(data):
    target = read_table(data, ["t0", "t1", "t2", "t3"]).target
    assert divergent_columns(target, [data.x.to_numpy() < 0.3])[:2] == [1, 3]


def test_contours_of_a_standard_normal_are_its_circles(data):
    across, up = map(bin_target, read_table(data, ["t0", "t2"]).target.parts)
    lines = contours(across, up, np.ones(ROWS, dtype=bool))
    assert [line.share for line in lines] == [0.9, 0.5]
    for share, points in lines:
        assert np.hypot(*points.T) == pytest.approx(np.sqrt(-2 * np.log(1 - share)), rel=0.07)


def test_no_contour_goes_where_the_data_cannot_be(data):
    positive = data.assign(t0=data.t0.abs())
    across, up = map(bin_target, read_table(positive, ["t0", "t2"]).target.parts)
    assert min(line.points[:, 0].min() for line in contours(across, up, data.x < 2)) >= 0


def test_a_contour_counts_each_row_by_its_weight(data):
    weights = np.exp(data.t0 - 0.5)  # These move the mean of a standard normal to 1.
    across, up = map(bin_target, read_table(data, ["t0", "t2"]).target.parts)
    inner = contours(across.weighted(weights.to_numpy()), up, np.ones(ROWS, dtype=bool))[-1].points
    assert (inner.min(axis=0) + inner.max(axis=0)) / 2 == pytest.approx([1, 0], abs=0.1)


def test_the_chart_and_the_report_hold_summaries_and_keep_names_as_text(discover, data, tmp_path):
    named = data.assign(**{"<b>": np.where(data.t0 > 0, '"]+x', "<i>")})
    named.loc[named.x > 0.9, "t1"] = np.nan
    session = discover(named, ["t1", "<b>"], n_rules=0, rules=["x < 0.3", "x > 0.9"])
    chart = session.subgroups[0].chart().to_dict()
    assert len(json.dumps(chart)) < ROWS * 4
    assert len(session.chart().to_dict()["vconcat"]) == 2
    assert chart["hconcat"][0]["encoding"]["y"]["axis"]["labelExpr"].startswith(r'["\"]+x", "<i>"]')
    session.to_html(path := tmp_path / "report.html")
    assert "The densest 50% and 90%" in path.read_text()
    assert "&lt;i&gt;" in path.read_text()
    assert "<i>" not in path.read_text()


def test_large_images_are_drawn_small(discover, data, tmp_path):
    few = data.head(60)
    images = np.random.default_rng(0).random((60, 56, 42)) + (few.x.to_numpy() < 0.3)[:, None, None]
    images[few.x > 0.9] = np.nan
    session = discover(few, images, n_rules=0, rules=["x < 0.3", "x > 0.9"])
    means = [rows[0]["shade"] for rows in session.chart().to_dict()["datasets"].values()]
    assert [len(mean) for mean in means] == [28 * 21] * 3
    assert max(map(np.mean, means)) == pytest.approx(0.75, abs=0.02)
    session.to_html(path := tmp_path / "report.html")
    assert "Draw 5" in path.read_text()
