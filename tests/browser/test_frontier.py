"""The frontier previews a rule under the pointer or the keyboard, and a click takes it."""

from playwright.sync_api import expect

from scripts.jupyterlab import wait_until_at_rest
from tests.browser.actions import RULES, at_rest, button


def test_a_dot_is_previewed_taken_and_undone(notebook):
    explorer = at_rest(notebook, "noise.eval('y = y + 3 * age'), 'y', n_rules=1")
    before = notebook.evaluate(RULES)
    button(explorer, "Frontier of A").click()
    dots, chart = explorer.locator(".sy-frontier-dot"), explorer.locator(".sy-density .sy-subject")
    expect(dots.nth(9)).to_be_visible()
    count, drawn = dots.count(), chart.first.get_attribute("d")

    dots.first.hover()
    expect(explorer.get_by_label("Conditions")).to_contain_text("A preview of another size")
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
