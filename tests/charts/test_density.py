import html
import re
import subprocess
import sys

import numpy as np
import pytest

from syflow_widgets.charts.density import Group, density_chart
from syflow_widgets.charts.plot import colour_of
from syflow_widgets.table import Target


def test_a_million_rows_become_a_few_dozen_counts():
    values = np.random.default_rng(0).random(1_000_000)
    high = Group("B", "x > 1", values >= 0.8)
    chart = density_chart(Target("price", "price", "numeric", values), high)

    assert len(chart.to_json()) < 40_000
    drawn = chart.data[chart.data["group"] == f"B: x > 1 ({high.mask.sum():,} rows)"]
    assert drawn["rows"].sum() == high.mask.sum()
    assert drawn.loc[drawn["rows"] > 0, "start"].min() == pytest.approx(0.8)
    assert drawn["share"].sum() == pytest.approx(1)
    assert chart.to_dict()["layer"][0]["encoding"]["color"]["scale"]["range"][0] == colour_of("B")


def test_classes_get_bars_and_rows_with_no_target_are_left_out():
    target = Target("pet", "pet", "class", np.array([0, 0, 1, 1, -1]), ("cat", "dog"))
    chart = density_chart(target, Group("A", "x > 1", np.array([0, 0, 1, 0, 1], dtype=bool)))
    assert chart.to_dict()["layer"][0]["mark"]["type"] == "bar"
    shares = chart.data[["value", "share"]].to_numpy().tolist()
    assert shares == [["cat", 0], ["dog", 1], ["cat", 0.5], ["dog", 0.5]]


def test_a_long_rule_is_wrapped_in_the_legend_and_kept_whole():
    rule = " and ".join(f"feature_{i} > 0" for i in range(12))
    group = Group("A", rule, np.arange(100) < 10)
    chart = density_chart(Target("y", "y", "numeric", np.arange(100.0)), group)
    lines = re.findall(r"<tspan[^>]*>([^<]*)", chart._repr_mimebundle_()["image/svg+xml"])
    assert (len(lines), html.unescape(" ".join(lines))) == (4, f"A: {rule} (10 rows)")


def test_with_no_rule_the_chart_shows_all_rows():
    chart = density_chart(Target("y", "y", "numeric", np.arange(100.0)), None)
    assert chart.data.groupby("group")["rows"].sum().to_dict() == {"All rows": 100}


def test_neighbouring_labels_differ_in_colour():
    assert len({colour_of(label) for label in ["X", "Y", "Z", "AA", "AB"]}) == 5


def test_an_explorer_loads_neither_altair_nor_torch():
    code = (
        "import sys, syflow_widgets as sw\n"
        "sw.explore(sw.datasets.penguins(), 'species', n_rules=0, rules='year > 2007')\n"
        "print([name for name in ('altair', 'torch', 'anywidget') if name in sys.modules])"
    )
    output = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert output.stdout.strip() == "['anywidget']"
