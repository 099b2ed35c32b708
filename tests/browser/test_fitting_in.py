"""The explorer among other cells, other views and a kernel that comes and goes."""

from playwright.sync_api import expect

from scripts.jupyterlab import drag, wait_until_at_rest
from tests.browser.actions import RULES, at_rest, button, card, click, explore, slider, written

LAYOUT = """
import ipywidgets
explorer = sw.explore(data, "y", rules=["age > 0.6", "dose < 0.5"], n_rules=0)
ipywidgets.VBox([explorer.part(name) for name in ("rules", "density", "conditions", "overlaps")])
"""
SAVED_TABLE = """() => jupyterapp.shell.currentWidget.model.toJSON().cells
    .flatMap(({outputs}) => outputs)
    .some(({data}) => `${data?.["text/html"]}`.includes("Held up"))"""


def test_parts_in_a_layout_stay_in_step(notebook):
    parts = notebook.run(LAYOUT).locator(".syflow-explorer")
    expect(parts).to_have_count(4)
    rules, density, conditions, overlaps = parts.all()
    card(rules, "B").click()
    expect(density).to_contain_text("Rule B")

    drag(slider(conditions, "dose upper bound"), -60)
    expect(density).to_contain_text("median ≈")
    notebook.page.mouse.up()
    wait_until_at_rest(conditions)
    shared = notebook.evaluate("int(explorer.session.overlaps()['size'][0])")
    expect(overlaps).to_contain_text(f"A and B: {shared} rows")


def test_two_views_of_one_explorer_agree_and_another_explorer_stands_apart(notebook):
    other = notebook.show("sw.explore(data, 'y', rules='u < 0.5', n_rules=0)")
    first = written(notebook, "age > 0.6", "dose < 0.5")
    second = notebook.show("explorer")
    click(first, "Remove rule A")
    expect(second.locator(".sy-card .sy-badge")).to_have_text(["B"])
    expect(card(other, "A")).to_contain_text("u < 0.5")


def test_a_burst_of_clicks_is_taken_in_order(notebook):
    explorer = written(notebook, "city == 'Ely' and age > 0.6 and dose < 0.5")
    names = ["city: Ayr", "city: missing", "Remove the condition on age", "city: Ely", "Lock dose"]
    expect(button(explorer, names[0])).to_be_visible()
    explorer.evaluate(
        "(root, names) => names.forEach((n) => root.querySelector(`[aria-label='${n}']`).click())",
        names,
    )
    expect(button(explorer, "Unlock dose")).to_be_visible()
    assert notebook.evaluate(RULES) == {"A": '(city == "Ayr" or city.isna()) and dose < 0.5'}


def test_a_cell_run_again_mid_search_gets_an_explorer_of_its_own(notebook):
    first = explore(notebook, "data, 'y', schedule=ENDLESS")
    expect(first).to_have_attribute("data-scene", "annealing")
    notebook.execute("earlier = explorer")
    notebook.clear()
    try:
        explorer = at_rest(notebook, "data, 'y', rules='u < 0.5', n_rules=0")
        click(explorer, "Lock u")
        assert notebook.evaluate(RULES) == {"A": "u < 0.5"}
    finally:
        notebook.execute("earlier.session.close()")


def test_the_notebook_keeps_a_plain_table_and_a_reloaded_page_goes_on(notebook):
    explorer = at_rest(notebook, "data, 'y', n_rules=1")
    notebook.page.wait_for_function(SAVED_TABLE)
    expect(notebook.page.locator(".syflow-still")).to_be_hidden()

    notebook.reload()
    expect(card(explorer, "A")).to_contain_text("Held up on unseen rows")
    click(explorer, "Lock age")
    assert notebook.evaluate("list(explorer.session.subgroups[0].locked)") == ["age"]


def test_a_dead_kernel_leaves_the_rules_to_read_and_says_so(lab):
    with lab.notebook() as notebook:
        notebook.execute("import syflow_widgets as sw")
        rules = "rules=['year < 2008', 'year > 2008'], n_rules=0"
        explorer = at_rest(notebook, f"sw.datasets.penguins(), 'body_mass_g', {rules}")
        notebook.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.shutdown()")
        button(explorer, "Find more").click()
        expect(explorer.get_by_role("status")).to_contain_text("Waiting for the kernel")
        card(explorer, "B").click()
        expect(explorer).to_contain_text("Rule B")
