"""What the browser tests do to an explorer, and ask of its kernel."""

from pathlib import Path

from playwright.sync_api import expect

from scripts.jupyterlab import wait_until_at_rest

HURRIED = 16  # Replays still play, but a test does not wait three seconds for each.
RULES = "{each.label: str(each.rule) for each in explorer.session.subgroups}"
AXE = Path(__file__).parents[2] / "node_modules" / "axe-core" / "axe.min.js"
SCAN = """async (root) => (await axe.run(root, {resultTypes: ["violations"]})).violations
    .filter(({impact}) => impact === "serious" || impact === "critical")
    .flatMap(({id, nodes}) => nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`))"""


def set_speed(notebook, speed=HURRIED):
    """Set the speed of the replays of explorers that are shown from now on."""
    notebook.page.evaluate(
        "(speed) => void (globalThis.syflowShared ??= new Map()).set('syflow-page-speed', speed)",
        speed,
    )


def explore(notebook, arguments):
    return notebook.show(f"explorer = sw.explore({arguments})\nexplorer")


def at_rest(notebook, arguments):
    explorer = explore(notebook, arguments)
    wait_until_at_rest(explorer)
    return explorer


def written(notebook, *rules):
    return at_rest(notebook, f"data, 'y', rules={list(rules)}, n_rules=0")


def button(explorer, name):
    return explorer.get_by_role("button", name=name, exact=True)


def click(explorer, name):
    button(explorer, name).click()
    wait_until_at_rest(explorer)


def card(explorer, label):
    return explorer.locator(f".sy-card[data-label={label}]")


def wait_for_figures(explorer):
    """Wait until the cards have the kernel's figures for the place where the bound now is."""
    expect(explorer.locator(".sy-moved").first).to_have_attribute("aria-busy", "false")


def slider(explorer, name):
    return explorer.get_by_role("slider", name=name, exact=True)
