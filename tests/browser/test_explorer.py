"""The explorer in real JupyterLab: clicks on the page, assertions on the kernel."""

import re

from playwright.sync_api import expect

from tests.browser.actions import RULES, at_rest, button, card, click, explore, set_speed

# Collects, from now on, each place that a bound takes while a rule anneals, and the heights.
WATCH = """(root) => {
    window.places = new Set();
    window.heights = new Set();
    new MutationObserver(() => {
        heights.add(root.offsetHeight);
        if (root.dataset.scene !== "annealing") return;
        const bound = root.querySelector('[role=slider][aria-label="age lower bound"]');
        if (bound) places.add(bound.getAttribute("aria-valuenow"));
    }).observe(root, {attributes: true, childList: true, subtree: true});
}"""


def test_a_quick_search_is_replayed_in_a_layout_that_stands_still(notebook):
    set_speed(notebook, 2)
    explorer = at_rest(notebook, "data, 'y', n_rules=0")
    expect(explorer).to_contain_text("No rules yet")
    explorer.evaluate(WATCH)
    click(explorer, "Find more")

    assert notebook.page.evaluate("places.size") > 1
    assert notebook.page.evaluate("heights.size") == 1
    expect(card(explorer, "A")).to_contain_text("Beyond chance")
    expect(explorer).to_contain_text("fine-tuning")
    lower = notebook.evaluate(
        "next(c.lower for c in explorer.session.subgroups[0].rule.conditions if c.feature == 'age')"
    )
    bound = explorer.get_by_role("slider", name="age lower bound")
    assert float(bound.get_attribute("aria-valuenow")) == lower


def test_reduced_motion_skips_the_replay(notebook):
    notebook.page.emulate_media(reduced_motion="reduce")
    try:
        explorer = at_rest(notebook, "data, 'y', n_rules=0")
        explorer.evaluate(WATCH)
        click(explorer, "Find more")
        expect(card(explorer, "A")).to_contain_text("age ≥")
        assert notebook.page.evaluate("places.size") == 0
    finally:
        notebook.page.emulate_media(reduced_motion="no-preference")


def test_a_long_search_shows_live_lets_other_cells_run_and_stops(notebook):
    explorer = explore(notebook, "data, 'y', rules='u < 0.1', n_rules=1, schedule=ENDLESS")
    explorer.evaluate(WATCH)
    notebook.page.wait_for_function("places.size > 5")

    expect(notebook.run("6 * 7")).to_contain_text("42")
    assert notebook.evaluate("explorer.session._runner.snapshot().busy")

    click(explorer, "Stop")
    expect(explorer.get_by_role("status")).to_have_text("Stopped")
    assert notebook.evaluate(RULES) == {"A": "u < 0.1"}


def test_clicks_steer_the_session(notebook):
    explorer = at_rest(notebook, "data, 'y', rules='age >= 0.7 and dose < 0.2', n_rules=0")
    expect(card(explorer, "A")).to_contain_text("Beyond chance")

    click(explorer, "Lock age")
    assert notebook.evaluate("dict(explorer.session.subgroups[0].locked)") == {"age": "both"}
    expect(button(explorer, "Rerun age")).to_be_disabled()

    click(explorer, "Rerun dose")
    relearned = notebook.evaluate(RULES)
    assert re.fullmatch(r"age >= 0\.7 and dose < 0\.[45]\d*", relearned["A"])

    click(explorer, "Drop age")
    expect(explorer.get_by_role("alert")).to_contain_text("locked")
    assert notebook.evaluate(RULES) == relearned

    click(explorer, "Drop dose")
    assert notebook.evaluate("explorer.session.dropped") == ["dose"]
    assert "dose" not in notebook.evaluate(RULES)["A"]

    click(explorer, "Undo")
    assert notebook.evaluate(RULES) == relearned
    click(explorer, "Redo")
    click(explorer, "Restore dose")
    click(explorer, "Unlock age")
    assert (
        notebook.evaluate("[*explorer.session.dropped, *explorer.session.subgroups[0].locked]")
        == []
    )

    click(explorer, "Remove rule A")
    assert notebook.evaluate(RULES) == {}


def test_the_list_shows_exceptions_and_shared_rows_and_keeps_the_selection_in_step(notebook):
    rules = ["age > 0.6", "u > 0.5", "age > 0.6 and dose < 0.5"]
    explorer = at_rest(notebook, f"data, 'y', rules={rules}, n_rules=0")
    expect(explorer.locator(".sy-card .sy-badge")).to_have_text(["A", "C", "B"])
    assert card(explorer, "C").bounding_box()["x"] > card(explorer, "A").bounding_box()["x"]
    shared = notebook.evaluate("len(data.query('age > 0.6 and u > 0.5'))")
    expect(card(explorer, "A").get_by_title(f"{shared} rows (52%) with B")).to_contain_text("52%")
    alone = notebook.evaluate("len(data.query('age <= 0.6 and u <= 0.5'))")
    expect(explorer).to_contain_text(f"In no rule: {alone} rows")
    expect(explorer).to_contain_text(f"In any rule: {1200 - alone} rows")

    card(explorer, "B").click()
    click(explorer, "Lock u")  # Its answer shows that the kernel has heard the click before it.
    assert notebook.evaluate("explorer.selected") == "B"
    notebook.execute("explorer.selected = 'C'")
    expect(explorer.get_by_role("slider", name="dose upper bound")).to_be_visible()


def test_a_failed_search_shows_its_message_and_changes_nothing(notebook):
    explorer = at_rest(notebook, "data, 'y', rules='age > 0.6', n_rules=0")
    notebook.execute(
        "from unittest.mock import patch\n"
        "from pytest import raises\n"
        "error = MemoryError('No room left.')\n"
        "fault = patch('syflow_widgets.search.syflow.search', side_effect=error)\n"
        "fault.start()"
    )
    try:
        click(explorer, "Drop age")
    finally:
        notebook.execute("fault.stop()")
    expect(explorer.get_by_role("alert")).to_contain_text("No room left.")
    notebook.execute("with raises(MemoryError): explorer.session.wait()")
    assert notebook.evaluate(RULES) == {"A": "age > 0.6"}
    assert notebook.evaluate("explorer.session.dropped") == []


def test_a_host_that_drops_what_threads_send_still_gets_the_result(notebook):
    explorer = at_rest(notebook, "data, 'y', n_rules=0")
    notebook.execute(
        "import threading\n"
        "send = explorer._send\n"
        "explorer._send = lambda *args, **kwargs: (\n"
        "    threading.current_thread().name.startswith('syflow') or send(*args, **kwargs)\n"
        ")"
    )
    click(explorer, "Find more")
    expect(card(explorer, "A")).to_contain_text("Beyond chance")
    click(explorer, "Frontier of A")
    expect(explorer.locator(".sy-frontier-dot").nth(5)).to_be_visible()


def test_noise_says_so_first_and_folds_its_leads(notebook):
    explorer = at_rest(notebook, "noise, 'y', n_rules=1")
    expect(explorer).to_contain_text("No rule is beyond chance")
    expect(card(explorer, "A")).to_be_hidden()
    explorer.get_by_role("button", name="1 lead").click()
    expect(card(explorer, "A")).to_be_visible()
    expect(card(explorer, "A")).to_contain_text("Could be chance")


def test_markup_in_names_and_levels_stays_text(notebook):
    name, level, target = "<img src=x onerror=alert(1)>", "<b>bold</b>", "<i>y</i>"
    levels = f"np.where(data.age > 0.6, {level!r}, 'plain')"
    table = f"pd.DataFrame({{{name!r}: {levels}, {target!r}: data.y}})"
    rule = f"sw.Rule([sw.Levels({name!r}, [{level!r}])])"
    explorer = at_rest(notebook, f"{table}, {target!r}, rules={rule}, n_rules=0")
    expect(card(explorer, "A")).to_contain_text(f"{name} = {level}")
    expect(explorer.locator(".sy-heading")).to_contain_text(target)
    expect(explorer.locator("img, b, i")).to_have_count(0)
    click(explorer, f"Lock {name}")
    assert notebook.evaluate("list(explorer.session.subgroups[0].locked)") == [name]


def test_a_wide_table_folds_its_features(notebook):
    table = "sw.datasets.planted(n_rows=300, n_features=1000).data"
    explorer = at_rest(notebook, f"{table}, 'y', rules='x5 > 0.5', n_rules=0")
    explorer.get_by_role("button", name="996 more unused features").click()
    explorer.get_by_role("searchbox").fill("x987")
    click(explorer, "Drop x987")
    assert notebook.evaluate("explorer.session.dropped") == ["x987"]
