"""Charts and controls show what is so, for awkward targets and names too."""

import re

from playwright.sync_api import expect

from tests.browser.actions import at_rest, button, click, written
from tests.browser.test_layout import CLIPPED

LOOK = "(each) => { const x = getComputedStyle(each); return [x.backgroundColor, x.borderColor]; }"


def readouts(explorer):
    """Return the name of each bar, by moving the pointer along the chart."""
    chart, names = explorer.locator(".sy-density svg"), []
    for x in range(40, int(chart.bounding_box()["width"]), 25):
        chart.hover(position={"x": x, "y": 70})
        names.append(explorer.locator(".sy-readout strong").inner_text())
    return [*dict.fromkeys(names)]


def test_a_rule_at_the_top_of_a_count_has_a_shape_and_its_log_axis_is_whole(notebook):
    counts = "np.where(data.u > 0.97, 900 + 100 * data.v, np.exp(4 * data.w) - 1).astype(int)"
    explorer = at_rest(notebook, f"data.assign(y={counts}), 'y', rules='u > 0.97', n_rules=0")
    expect(explorer.get_by_label("Compare with")).to_have_value("the rest")
    expect(explorer.locator(".sy-cut")).to_have_text("100% of the rest")
    assert len([x for x in readouts(explorer) if re.match(r"9\d\d", x)]) > 10

    on, off = button(explorer, "Close-up"), button(explorer, "Log axis")
    off.hover()
    assert all(x != y for x, y in zip(on.evaluate(LOOK), off.evaluate(LOOK), strict=True))
    off.click()
    assert readouts(explorer)[:6] == ["< 1", "1", "2", "3 to 4", "5 to 6", "7 to 9"]


def test_each_of_three_groups_has_its_figure_in_class_bars(notebook):
    rules = "rules=['u < 0.3', 'v < 0.3', 'w < 0.3'], n_rules=0"
    explorer = at_rest(notebook, f"data.assign(y=data.city + 30 * 'x'), 'y', {rules}")
    explorer.get_by_label("Compare with").select_option("the other rules")
    expect(explorer.locator(".sy-class").first.locator(".sy-tinted")).to_have_count(3)


def test_a_narrow_explorer_keeps_its_toolbar_and_its_values_in_view(notebook):
    explorer = written(notebook, "age > 0.6")
    click(explorer, "Export")
    button(explorer, "Download the session").press("Tab")
    expect(explorer.get_by_role("dialog")).to_have_count(0)

    explorer = at_rest(
        notebook, "data.rename(columns={'y': 150 * 'y'}), 150 * 'y', rules='u < 0.5', n_rules=0"
    )
    explorer.evaluate("(root) => { root.style.width = '420px'; }")
    first, last = (button(explorer, name).bounding_box() for name in ("Find more", "Export"))
    assert first["y"] == last["y"]
    click(explorer, "Rows of A")
    cell, whole = (
        explorer.locator(".sy-table tbody td").nth(1).bounding_box(),
        explorer.bounding_box(),
    )
    assert cell["x"] + cell["width"] < whole["x"] + whole["width"]


def test_two_panels_of_arms_share_a_scale_and_the_effects_fit_a_narrow_page(notebook):
    table = "noise.assign(arm=noise.index % 2, y=noise.y < 0.03 + 0.1 * (noise.age > 0.6))"
    rule = "rules='age > 0.6 and 0.001 < dose < 0.999', n_rules=0"
    explorer = at_rest(notebook, f"{table}, 'y', compare='arm', randomized=True, {rule}")
    explorer.evaluate("(root) => { root.style.width = '420px'; }")
    bars = explorer.locator(".sy-class .sy-members")
    expect(bars).to_have_count(2)
    own, rest = (float(each.get_attribute("width")) for each in bars.all())
    assert own > 2 * rest
    assert explorer.get_by_label("Effects").evaluate(CLIPPED) == []
