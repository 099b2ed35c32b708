"""The frontier previews a rule under the pointer or the keyboard, and a click takes it."""

from playwright.sync_api import expect

from scripts.jupyterlab import wait_until_at_rest
from tests.browser.actions import RULES, at_rest, button, click, written

ENDLESS_FRONTIER = """
from unittest.mock import patch
slowed = patch("syflow_widgets.search.syflow.sizes.Schedule", lambda: ENDLESS)
slowed.start()
"""


def test_a_dot_is_previewed_taken_and_undone(notebook):
    explorer = at_rest(notebook, "noise.eval('y = y + 3 * age'), 'y', n_rules=1")
    before = notebook.evaluate(RULES)
    button(explorer, "Frontier of A").click()
    dots, chart = explorer.locator(".sy-frontier-dot"), explorer.locator(".sy-density .sy-subject")
    expect(dots.nth(9)).to_be_visible()
    count, drawn = dots.count(), chart.first.get_attribute("d")

    explorer.evaluate("(root) => { root.style.width = '420px'; }")
    heights = set()
    for dot in dots.last, dots.nth(5), dots.first:
        dot.focus()
        heights.add(explorer.bounding_box()["height"])
    dots.first.blur()
    assert heights == {explorer.bounding_box()["height"]}
    explorer.evaluate("(root) => { root.style.width = ''; }")

    dots.first.hover()
    expect(explorer.get_by_label("Conditions")).to_contain_text("A preview of another size")
    expect(explorer.locator(".sy-density .sy-key-rule")).to_have_text("Preview")
    expect(chart.first).not_to_have_attribute("d", drawn)
    assert notebook.evaluate(RULES) == before

    explorer.page.mouse.move(0, 0)
    dots.first.focus()
    explorer.page.keyboard.press("ArrowRight")
    explorer.page.keyboard.press("Enter")
    expect(dots.nth(1)).to_have_attribute("aria-current", "true")
    wait_until_at_rest(explorer)
    expect(dots).to_have_count(count)
    assert dots.nth(1).get_attribute("aria-label").partition(":")[0] in str(
        notebook.evaluate(RULES)
    )

    button(explorer, "Undo").click()
    expect(dots.nth(1)).to_have_attribute("aria-current", "false")
    assert notebook.evaluate(RULES) == before


def test_its_search_leaves_the_kernel_free_and_can_be_stopped(notebook):
    explorer = written(notebook, "age > 0.6")
    notebook.execute(ENDLESS_FRONTIER)
    try:
        click(explorer, "Frontier of A")
        expect(explorer.get_by_role("status")).to_have_text("Searching all sizes…")
        expect(notebook.run("6 * 7")).to_contain_text("42")
        click(explorer, "Stop")
        expect(explorer.locator(".sy-frontier")).to_contain_text("Stopped.")
    finally:
        notebook.execute("slowed.stop()")
    click(explorer, "Search again")
    expect(explorer.locator(".sy-frontier-dot").nth(5)).to_be_visible()
