"""Reloads, restarts, stray keys and double clicks lose nothing."""

import json

import pytest
from playwright.sync_api import expect

from scripts.jupyterlab import wait_until_at_rest
from tests.browser.actions import RULES, at_rest, button, card, click, explore, written

PANEL = "jupyterapp.shell.currentWidget"
OUTPUTS = f"JSON.stringify({PANEL}.model.toJSON().cells.map((cell) => cell.outputs))"
CELLS = f"{PANEL}.model.toJSON().cells.map((cell) => [cell.cell_type, cell.source])"
PENGUINS = "sw.datasets.penguins(), 'body_mass_g', rules=['year < 2008', 'year > 2008']"


def test_after_a_reload_the_saved_table_follows_and_the_tab_shows_a_change(notebook):
    explorer, page = at_rest(notebook, "data, 'y', n_rules=1"), notebook.page
    page.wait_for_function(f"{OUTPUTS}.includes('Beyond chance')")
    expect(page.locator("[class^=syflow-fallback]")).to_be_hidden()

    notebook.reload()
    expect(card(explorer, "A")).to_contain_text("Beyond chance")
    notebook.save()
    click(explorer, "Write a rule")
    page.keyboard.type("u < 0.125\n")
    page.wait_for_function(f"{OUTPUTS}.includes('u &lt; 0.125') && {PANEL}.model.dirty")

    button(explorer, "Find more").press("Control+s")
    page.wait_for_function(f"!{PANEL}.model.dirty")
    assert "u < 0.125" in notebook.path.read_text()


def test_a_notebook_opened_with_no_kernel_shows_its_rules(own_notebook):
    notebook, page = own_notebook, own_notebook.page
    at_rest(notebook, f"{PENGUINS}, n_rules=0")
    notebook.save()
    page.evaluate(f"{PANEL}.sessionContext.shutdown()")
    page.evaluate(f"{PANEL}.dispose()")
    page.evaluate(
        "(path) => void jupyterapp.commands.execute('docmanager:open', {path})", notebook.path.name
    )
    notebook.wait_for_kernel()
    expect(page.get_by_role("cell", name="year < 2008")).to_be_visible()
    expect(page.get_by_text("Run the cell to open the explorer")).to_be_visible()
    expect(page.get_by_text("model not found")).to_be_attached()
    expect(page.get_by_text("model not found")).to_be_hidden()


@pytest.mark.parametrize("ending", ["restartKernel", "shutdown"])
def test_without_its_kernel_the_explorer_says_so_and_still_exports(own_notebook, ending):
    notebook, page = own_notebook, own_notebook.page
    explorer = explore(notebook, f"{PENGUINS}, schedule=sw.Schedule(steps=200_000)")
    expect(explorer).to_have_attribute("data-scene", "annealing")
    page.evaluate(f"{PANEL}.sessionContext.{ending}()")

    expect(explorer.get_by_role("alert")).to_contain_text("The kernel is gone")
    expect(explorer).to_have_attribute("data-scene", "rule")
    expect(button(explorer, "Find more")).to_be_disabled()
    card(explorer, "B").click()
    expect(explorer).to_contain_text("Rule B")
    click(explorer, "History")
    expect(explorer.locator(".sy-step")).to_contain_text("year > 2008")
    click(explorer, "Export")
    click(explorer, "All rules as a cell")
    assert "'year < 2008'" in explorer.get_by_label("Code").input_value()
    with page.expect_download() as started:
        click(explorer, "Download the session")
    assert len(json.loads(started.value.path().read_text())["rules"]) == 2


def test_running_the_cell_again_offers_the_steered_rules(notebook):
    offer = "Bring back the earlier rules"
    at_rest(notebook, "data, 'y', n_rules=1")
    notebook.clear()
    explorer = at_rest(notebook, "data, 'y', n_rules=1")
    expect(button(explorer, offer)).to_have_count(0)  # Nothing was steered.
    click(explorer, "Drop dose")
    steered = notebook.evaluate(RULES)
    notebook.clear()

    expect(button(at_rest(notebook, "data, 'u', n_rules=0"), offer)).to_have_count(0)
    explorer = at_rest(notebook, "data, 'y', n_rules=1")
    click(explorer, offer)
    expect(button(explorer, offer)).to_have_count(0)
    assert notebook.evaluate(RULES) == steered
    assert notebook.evaluate("explorer.session.dropped") == ["dose"]


def test_no_key_reaches_the_notebook(notebook):
    explorer, page = written(notebook, "age > 0.6 and city == 'Ely'"), notebook.page
    click(explorer, "Rows of A")
    notebook.run("1")
    cells = page.evaluate(CELLS)
    controls = [
        *(button(explorer, name) for name in ("Lock age", "city: Ayr", "History")),
        explorer.get_by_label("Compare with"),
        explorer.get_by_role("slider", name="age upper bound"),
        explorer.locator(".sy-table"),
    ]
    for control in controls:
        for key in ("m", "x", "r", "a", "ArrowDown", "Escape"):
            control.press(key)
            expect(control).to_be_focused()
    explorer.locator(".sy-heading").click()
    page.keyboard.type("mxra")
    assert page.evaluate(CELLS) == cells

    button(explorer, "Remove the condition on age").press("Enter")
    expect(button(explorer, "Remove the condition on age")).to_have_count(0)
    expect(explorer.locator(".sy-row").first).to_be_focused()


def test_typed_text_outlives_a_click_elsewhere(notebook):
    explorer = written(notebook, "age > 0.6", "dose < 0.5")
    editor = explorer.get_by_role("textbox", name="Rule", exact=True)
    click(explorer, "Edit rule A")
    editor.fill("age ≥ 0.75")
    explorer.locator(".sy-density svg").click()
    expect(editor).to_have_value("age ≥ 0.75")
    click(explorer, "History")
    click(explorer, "Edit rule A")
    click(explorer, "Apply")
    assert notebook.evaluate(RULES)["A"] == "age >= 0.75"


def test_acting_after_a_step_back_sets_later_steps_aside(notebook):
    explorer = written(notebook, "age > 0.6 and dose < 0.5")
    for name in ("Remove the condition on dose", "Undo", "Lock age"):
        click(explorer, name)
    expect(explorer.get_by_role("status")).to_have_text("1 undone step set aside in History")
    click(explorer, "History")
    explorer.locator(".sy-step", has_text="set aside").click()
    wait_until_at_rest(explorer)
    assert notebook.evaluate(RULES) == {"A": "age > 0.6"}


@pytest.mark.parametrize("name", ["Remove rule A", "Dislike rule A"])
def test_a_double_click_takes_out_one_rule(notebook, name):
    explorer = written(notebook, "age > 0.6", "dose < 0.5", "u < 0.5")
    # The second click lands on what has moved under the pointer, and is dated 200 ms later.
    button(explorer, name).evaluate(
        """async (first) => {
            const {x, y} = first.getBoundingClientRect();
            const root = first.closest(".syflow-explorer");
            const second = new MouseEvent("click", {bubbles: true});
            Object.defineProperty(second, "timeStamp", {value: performance.now() + 200});
            first.click();
            while (root.querySelector("[data-label=A]")) await new Promise(requestAnimationFrame);
            const next = document.elementFromPoint(x + 3, y + 9);
            if (!next.closest("[aria-label$='rule B']")) throw new Error("Nothing moved there.");
            next.dispatchEvent(second);
        }"""
    )
    click(explorer, "Lock dose")
    assert list(notebook.evaluate(RULES)) == ["B", "C"]
