"""Each question has its own panel, which follows a drag."""

import pytest
from playwright.sync_api import expect

from scripts.jupyterlab import drag, wait_until_at_rest
from tests.browser.actions import RULES, at_rest, button, card, click, wait_for_figures

CASES = {
    "compare=noise.index % 2": ("the gap in y", ".sy-stacked .sy-subject", 2),
    "exposure=noise.u + 0.5": ("the rate of y / exposure", ".sy-rate rect", 2),
    "event=noise.u > 0.3": ("survival is longer: a hazard ratio of", ".sy-curve", 2),
    "given='v'": ("expected from v", ".sy-subject, .sy-population", 2),
    "slope='v'": ("the slope of y on v", ".sy-trend polyline", 2),
    "compare=noise.index % 3": ("the gap in y", ".sy-stacked .sy-subject", 2),
    "event=noise.u > 0.3, compare=noise.index % 2": ("the gap in survival", ".sy-curve", 4),
    "exposure=noise.u + 0.5, compare=noise.index % 2": ("the gap in the rate", ".sy-rate rect", 4),
    "weights=noise.u": ("by weight", ".sy-subject", 1),
}


@pytest.mark.parametrize("option", CASES)
def test_the_panel_follows_a_drag(notebook, option):
    words, marks, count = CASES[option]
    option = option.replace("noise.u", "noise.u.to_numpy()")
    explorer = at_rest(notebook, f"data, 'y', rules=['age > 0.6'], n_rules=0, {option}")
    expect(card(explorer, "A")).to_contain_text(words)
    drawn = explorer.locator(".sy-density").locator(marks)
    expect(drawn).to_have_count(count)
    before = drawn.evaluate_all("marks => marks.map((each) => each.outerHTML)")
    drag(explorer.locator(".sy-bound[data-open=false]").first, -80)
    expect(card(explorer, "A")).to_contain_text("with the moved bound")
    during = drawn.evaluate_all("marks => marks.map((each) => each.outerHTML)")
    assert during != before
    assert "NaN" not in "".join(during)
    explorer.page.mouse.up()
    wait_until_at_rest(explorer)


def test_adjust_for_is_one_step(notebook):
    explorer = at_rest(notebook, "data.eval('y = y + 30 * u'), 'y', n_rules=1")
    before = notebook.evaluate(RULES)
    button(explorer.locator(".sy-notes"), "Adjust for u").click()
    wait_until_at_rest(explorer)
    expect(card(explorer, "A")).to_contain_text("expected from u")
    expect(explorer.get_by_label("Compare with")).to_have_value("expected")
    assert {"age", "dose"} <= set(notebook.evaluate(RULES)["A"].split())
    click(explorer, "Undo")
    expect(explorer.get_by_label("Compare with")).to_have_value("the rest")
    assert notebook.evaluate(RULES) == before


def test_confirm_gives_a_written_rule_its_verdict_once(notebook):
    explorer = at_rest(notebook, "data, 'y', rules=['age > 0.6'], n_rules=0, reserve=0.3")
    expect(card(explorer, "A")).to_contain_text("Beyond chance")
    button(explorer, "Confirm").click()
    click(explorer, "Use the reserve")
    expect(card(explorer, "A")).to_contain_text("Confirmed on")
    expect(button(explorer, "Confirm")).to_have_count(0)

    notebook.page.evaluate("() => jupyterapp.commands.execute('notebook:run-all-cells')")
    expect(card(explorer, "A")).to_contain_text("Beyond chance")
    expect(button(explorer, "Confirm")).to_have_count(0)


def test_the_waterfall_follows_a_drag_to_where_the_kernel_puts_it(notebook):
    rules = ["dose < 0.3", "age > 0.6", "u < 0.5"]
    explorer = at_rest(notebook, f"data, 'y', rules={rules}, n_rules=0, change=data.y + data.v > 1")
    figures = explorer.locator(".sy-waterfall tbody tr:not(.sy-waterfall-end) td:last-child")

    def shown():
        return [float(text.replace("−", "-")) for text in figures.all_inner_texts()]

    before = shown()
    card(explorer, "B").click()
    expect(explorer.get_by_role("slider", name="age lower bound")).to_be_visible()
    drag(explorer.get_by_role("slider", name="age lower bound"), -80)
    expect(card(explorer, "B")).to_contain_text("with the moved bound")
    wait_for_figures(explorer)
    during = shown()
    explorer.page.mouse.up()
    wait_until_at_rest(explorer)
    exact = notebook.evaluate("explorer.session.breakdown().contribution.tolist()")
    assert before != during == shown() == pytest.approx(exact, abs=0.006)


@pytest.mark.parametrize("answer", ["No, leave it out", "It was randomised"])
def test_the_page_asks_about_a_column_that_turns_a_trial_round(notebook, answer):
    trial = "noise.assign(arm=noise.index % 2).eval('y = v + arm').eval('later = y + 0.3 * u')"
    asked = f"{trial}[['arm', 'y', 'later', 'age']], 'y', compare='arm', n_rules=1"
    explorer = at_rest(notebook, asked)
    expect(explorer).to_contain_text("Was later known before arm was decided?")
    expect(explorer.locator(".sy-question")).to_contain_text("as it stands, but")
    button(explorer, answer).click()
    expect(explorer.locator(".sy-question")).not_to_contain_text("as it stands")
    expect(explorer).not_to_contain_text("Was later known")
    expect(explorer.get_by_label("Effects").get_by_role("row").first).to_contain_text("All rows")
