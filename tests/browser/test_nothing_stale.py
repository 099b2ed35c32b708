"""What the page shows is of now, and what was done there is not lost."""

import pytest
from playwright.sync_api import expect

from scripts.jupyterlab import KERNEL_IS_READY, drag, wait_until_at_rest
from tests.browser.actions import RULES, at_rest, button, card, click, slider, written

PANEL = "jupyterapp.shell.currentWidget"
OFFER = "Bring back the earlier rules"
TWO_RULES = "sw.datasets.penguins(), 'body_mass_g', rules=['year < 2008', 'year > 2008'], n_rules=0"


def test_a_notebook_that_is_closed_and_opened_again_is_live(own_notebook):
    notebook, page = own_notebook, own_notebook.page
    explorer = at_rest(notebook, TWO_RULES)
    notebook.save()
    page.evaluate(f"{PANEL}.dispose()")
    page.evaluate(
        "(path) => void jupyterapp.commands.execute('docmanager:open', {path})", notebook.path.name
    )
    notebook.wait_for_kernel()
    click(explorer, "Remove rule A")
    assert list(notebook.evaluate(RULES)) == ["B"]
    expect(explorer.get_by_role("alert")).to_have_count(0)


def test_a_restart_from_another_page_is_noticed(own_notebook):
    explorer, page = at_rest(own_notebook, TWO_RULES), own_notebook.page
    kernel = page.evaluate(f"{PANEL}.sessionContext.session.kernel.id")
    other = page.context.new_page()
    other.goto(page.url.partition("/doc/")[0] + "/lab/workspaces/other")
    other.wait_for_function("window.jupyterapp")
    other.evaluate(
        "(id) => jupyterapp.serviceManager.kernels.connectTo({model: {id}}).restart()",
        kernel,
    )
    page.bring_to_front()
    expect(explorer.get_by_role("alert")).to_contain_text("The kernel is gone")


def test_a_reload_with_many_explorers_brings_the_code_once(notebook):
    notebook.execute(
        "many = [sw.explore(data, 'y', rules='u < 0.5', n_rules=0) for _ in range(60)]"
    )
    explorer, sizes = written(notebook, "age > 0.6", "dose < 0.5"), []
    notebook.page.on(
        "websocket", lambda socket: socket.on("framereceived", lambda x: sizes.append(len(x)))
    )
    notebook.reload()
    click(explorer, "Remove rule A")
    assert list(notebook.evaluate(RULES)) == ["B"]
    assert explorer.evaluate("(root) => getComputedStyle(root).borderTopWidth") == "1px"
    assert 500_000 < max(sizes) < 3_000_000


def set_an_option(explorer):
    click(explorer, "Options")
    explorer.get_by_label("Longest rule").fill("1")
    explorer.page.keyboard.press("Enter")
    wait_until_at_rest(explorer)


def find_more(explorer):
    click(explorer, "Find more")


def kept(explorer):
    """Exports follow the results, and the work is put away once they have come."""
    explorer.page.wait_for_function(
        "(id) => Object.values(sessionStorage).join().includes(id)",
        arg=explorer.get_attribute("data-explorer"),
    )


@pytest.mark.parametrize(
    ("work", "line"),
    [
        (set_an_option, "max_conditions=1"),
        (find_more, "',\n        '"),
    ],
)
def test_all_work_is_offered_back(notebook, work, line):
    explorer = at_rest(notebook, "data, 'y', n_rules=1")
    work(explorer)
    kept(explorer)
    notebook.rerun()
    wait_until_at_rest(explorer)
    assert line not in notebook.evaluate("explorer.session.to_code()")
    click(explorer, OFFER)
    assert line in notebook.evaluate("explorer.session.to_code()")


def test_two_explorers_on_one_target_each_get_their_own_work(notebook):
    first, second = (written(notebook, "age > 0.6", "dose < 0.5") for _ in range(2))
    for explorer, label in (first, "A"), (second, "B"):
        click(explorer, f"Remove rule {label}")
        kept(explorer)
    notebook.page.evaluate("jupyterapp.commands.execute('notebook:clear-all-cell-outputs')")
    for explorer, place, left in (first, -2, "B"), (second, -1, "A"):
        notebook.rerun(place)
        click(explorer, OFFER)
        assert list(notebook.evaluate(RULES)) == [left]


def test_the_editor_never_undoes_a_move_unasked(notebook):
    explorer = written(notebook, "age > 0.6")
    editor, bound = (
        explorer.get_by_role("textbox", name="Rule", exact=True),
        slider(explorer, "age lower bound"),
    )
    click(explorer, "Edit rule A")
    bound.press("PageUp")
    expect(editor).to_have_value("age >= 0.7")
    editor.fill("age >= 0.7 and u < 0.5")
    bound.press("PageUp")
    expect(explorer.get_by_role("dialog")).to_contain_text("A became age >= 0.8")
    expect(button(explorer, "Apply")).to_be_disabled()
    click(explorer, "Keep mine")
    click(explorer, "Apply")
    assert notebook.evaluate(RULES) == {"A": "age >= 0.7 and u < 0.5"}


def test_a_drop_outlives_stop(notebook):
    explorer = at_rest(
        notebook, "data, 'y', rules='age > 0.6 and dose < 0.5', n_rules=0, schedule=ENDLESS"
    )
    button(explorer, "Drop dose").click()
    expect(explorer).to_have_attribute("data-scene", "annealing")
    click(explorer, "Stop")
    expect(explorer.get_by_role("alert")).to_contain_text("'dose' stays out of the rules")
    assert notebook.evaluate(RULES) == {"A": "age > 0.6"}


def test_searches_that_nobody_can_see_pause(notebook):
    notebook.execute("made = []")
    explorer = notebook.show(
        "explorer = sw.explore(data, 'y', schedule=ENDLESS)\nmade += [explorer]\nexplorer"
    )
    states = "[repr(each.session).split(', ')[-1] for each in made]"
    for _ in range(2):
        notebook.rerun()
    expect(explorer).to_have_attribute("data-scene", "annealing")
    assert notebook.evaluate(states) == ["paused", "paused", "searching"]
    notebook.clear()
    for _ in range(200):
        if (last := notebook.evaluate(states)[-1]) == "paused":
            break
        notebook.page.wait_for_timeout(100)
    assert last == "paused"
    expect(notebook.show("made[0]")).to_have_attribute("data-scene", "annealing")
    notebook.execute("[each.session.close() for each in made]")


def test_a_busy_kernel_leaves_no_other_rules_rows_or_evidence_on_show(notebook):
    explorer = written(notebook, "age > 0.6", "dose < 0.5")
    for name in "Rows of A", "Evidence for A":
        click(explorer, name)
    tables = explorer.locator(".sy-rows table, .sy-trust table")
    expect(tables).to_have_count(2)
    expect(
        notebook.run("print('busy', flush=True); __import__('time').sleep(600)")
    ).to_contain_text("busy")
    card(explorer, "B").click()
    expect(button(explorer, "Rows of B")).to_be_visible()
    expect(tables).to_have_count(0)
    notebook.page.evaluate(f"{PANEL}.sessionContext.session.kernel.interrupt()")
    expect(explorer.locator(".sy-trust table")).to_contain_text("In B")


@pytest.mark.parametrize("label", "AB")
def test_a_rule_that_is_chosen_during_a_search_stays_selected(notebook, label):
    explorer = at_rest(
        notebook,
        "data, 'y', rules=['u < 0.1', 'v < 0.1'], n_rules=0, schedule=sw.Schedule(steps=1500)",
    )
    button(explorer, "Find more").click()
    expect(card(explorer, "C")).to_have_attribute("data-forming", "true")
    card(explorer, label).click()
    wait_until_at_rest(explorer)
    assert notebook.evaluate("[explorer.selected, len(explorer.session.subgroups)]") == [label, 3]
    expect(card(explorer, label)).to_have_attribute("data-current", "true")


def test_a_drop_ends_a_stability_check_and_says_so(notebook):
    explorer = at_rest(notebook, "data, 'y', rules='age > 0.6', n_rules=0, schedule=ENDLESS")
    click(explorer, "Would I find it again?")
    click(explorer, "Drop dose")
    expect(explorer.locator(".sy-stability")).to_contain_text("since the search has changed")
    expect(button(explorer, "Would I find it again?")).to_be_enabled()


def test_a_refusal_goes_with_its_cause(notebook):
    explorer = written(notebook, "age > 0.6 and dose < 0.5")
    for name in "Lock dose", "Drop dose":
        click(explorer, name)
    expect(explorer.get_by_role("alert")).to_contain_text("is locked")
    click(explorer, "Unlock dose")
    expect(explorer.get_by_role("alert")).to_have_count(0)


def test_a_saved_progress_bar_is_no_error(own_notebook):
    notebook, page = own_notebook, own_notebook.page
    output = notebook.run("sw.discover(sw.datasets.penguins(), 'body_mass_g', n_rules=1)")
    expect(output).to_contain_text("Session on")
    page.evaluate(f"{PANEL}.sessionContext.restartKernel()")
    page.wait_for_function(KERNEL_IS_READY)
    notebook.reload()
    expect(output).to_contain_text("Session on")
    assert "jupyter.widget" not in notebook.path.read_text()


def test_a_download_is_a_click_that_the_document_hears(notebook):
    explorer, page = written(notebook, "age > 0.6"), notebook.page
    page.evaluate(
        "document.body.addEventListener('click', ({target}) => window.saved ??= target.download)"
    )
    click(explorer, "Export")
    click(explorer, "Download the session")
    assert page.evaluate("window.saved") == "y-subgroups.json"


def test_a_drag_out_of_its_parent_is_set_against_all_other_rows(notebook):
    explorer = at_rest(
        notebook, "data, 'y', rules=['age > 0.5', 'age > 0.8'], n_rules=0, given='u'"
    )
    card(explorer, "B").click()
    choice = explorer.get_by_label("Compare with")
    expect(choice).to_contain_text("the rest of A")
    drag(slider(explorer, "age lower bound"), -300)
    expect(choice).not_to_contain_text("the rest of A")
    notebook.page.mouse.up()
