"""Running a cell again, or reloading its page, loses no work."""

import re

from playwright.sync_api import expect

from scripts.jupyterlab import wait_until_at_rest
from tests.browser.actions import RULES, at_rest, button, click, explore
from tests.browser.test_nothing_stale import OFFER, kept

TWO_RULES = "rules=['age > 0.6 and dose < 0.5', 'u < 0.5'], n_rules=0"
# The page's request for all widgets times out, and each widget is then slow to describe itself.
BUSY_MACHINE = """
import time
from unittest.mock import patch
get_state = sw.Explorer.get_state
def slowly(self, key=None, drop_defaults=False):
    time.sleep(0.5 * (key is None))
    return get_state(self, key, drop_defaults)
patches = [
    patch.object(sw.Explorer, "get_state", slowly),
    patch.object(ipywidgets.Widget, "_handle_control_comm_msg", lambda message: None),
]
for each in patches: each.start()
"""


def test_each_run_is_offered_until_it_is_answered_whatever_its_rows(notebook):
    notebook.execute("rows = data")
    explorer = at_rest(notebook, f"rows, 'y', {TWO_RULES}")
    for name, change in ("Remove rule A", "data[1:]"), ("Lock age", "data.sort_values('v')"):
        click(explorer, name)
        kept(explorer)
        notebook.execute(f"rows = {change}")
        notebook.rerun()
        expect(explorer.locator(".sy-notice").first).to_contain_text(f"“{name[:4]}")
    expect(button(explorer, OFFER)).to_have_count(2)
    assert notebook.path.name in notebook.page.evaluate("Object.values(sessionStorage).join()")
    button(explorer, OFFER).last.click()
    expect(button(explorer, OFFER)).to_have_count(1)
    assert notebook.evaluate(RULES) == {"B": "u < 0.5"}


def test_a_drop_that_was_searching_comes_back_with_the_clicks_behind_it(notebook):
    notebook.execute("schedule = ENDLESS")
    explorer = at_rest(notebook, f"data, 'y', {TWO_RULES}, schedule=schedule")
    button(explorer, "Drop dose").click()
    expect(explorer).to_have_attribute("data-scene", "annealing")
    explorer.page.wait_for_timeout(600)  # Any sooner, two removals could be one double click.
    button(explorer, "Remove rule B").click()
    explorer.page.wait_for_function("Object.values(sessionStorage).join().includes('remove')")
    notebook.execute("schedule, first = None, explorer")
    notebook.rerun()
    button(explorer, OFFER).click()
    expect(explorer.locator(".sy-card")).to_have_count(1)
    wait_until_at_rest(explorer)
    assert notebook.evaluate("explorer.session.dropped", "first.session.close()") == ["dose"]


def test_a_reload_during_a_search_on_a_busy_machine_can_still_stop_it(notebook):
    explorer = explore(notebook, "data, 'y', schedule=ENDLESS")
    expect(explorer).to_have_attribute("data-scene", "annealing")
    notebook.execute(BUSY_MACHINE)
    try:
        notebook.reload()
        expect(explorer).to_have_attribute("data-scene", "annealing")
        click(explorer, "Stop")
    finally:
        notebook.execute("for each in patches: each.stop()")


def test_bringing_work_back_interrupts_no_cell_that_waits_for_the_search(notebook):
    notebook.execute("options = dict(n_rules=0)")
    explorer = at_rest(notebook, "data, 'y', rules='u < 0.5', **options")
    click(explorer, "Lock u")
    kept(explorer)
    notebook.execute("options = dict(schedule=ENDLESS)")
    notebook.rerun()
    notebook.execute(
        "timer = __import__('threading').Timer(4, explorer.session.stop); timer.start()"
    )
    waiting = notebook.run("explorer.session.wait(); print('ran to its end')")
    button(explorer, OFFER).click()
    expect(waiting).to_have_text(re.compile(r"\S"))
    expect(waiting).to_contain_text("ran to its end", timeout=1)
    expect(button(explorer, "Unlock u")).to_be_visible()
