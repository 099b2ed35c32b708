"""Two conditions as a box on a map of the target."""

import re

import pytest
from playwright.sync_api import expect

from scripts.jupyterlab import wait_until_at_rest
from tests.browser.actions import (
    AXE,
    RULES,
    SCAN,
    at_rest,
    button,
    card,
    click,
    slider,
    wait_for_figures,
    written,
)

BOX = "0.2 <= age < 0.5 and 0.3 <= dose < 0.6"


def mapped(explorer):
    click(explorer, "Map")
    expect(explorer.locator(".sy-cells")).to_be_attached()
    return explorer


def pull(grip, right, up):
    """Press a grip and move it. The mouse is left down."""
    grip.hover()
    box, mouse = grip.bounding_box(), grip.page.mouse
    mouse.down()
    mouse.move(box["x"] + box["width"] / 2 + right, box["y"] + box["height"] / 2 - up, steps=4)


def rule_after_release(notebook, explorer):
    notebook.page.mouse.up()
    wait_until_at_rest(explorer)
    return notebook.evaluate(RULES)["A"]


def test_a_box_is_dragged_by_its_inside_a_corner_and_an_edge(notebook):
    explorer = mapped(written(notebook, BOX))
    inside = explorer.locator(".sy-box-inside")
    across, up = (inside.bounding_box()[side] / 3 for side in ("width", "height"))  # For 0.1.
    pull(inside, 4 * across, -up)
    wait_for_figures(explorer)
    moved = "0.6 <= age < 0.9 and 0.2 <= dose < 0.5"
    size = notebook.evaluate(f"int(data.eval('{moved}').sum())")
    expect(card(explorer, "A").locator(".sy-moved")).to_contain_text(f"{size} rows")
    expect(card(explorer, "A").locator(".sy-moved")).to_contain_text("higher")
    assert rule_after_release(notebook, explorer) == moved
    expect(explorer.locator(".sy-map output")).to_contain_text(re.compile(r"^2\.\d+ in \d+ rows"))

    pull(explorer.locator(".sy-box-corner").first, -across, -3 * up)
    assert rule_after_release(notebook, explorer) == "0.5 <= age < 0.9 and dose < 0.5"
    pull(slider(explorer, "dose upper bound"), 0, 2 * up)
    assert rule_after_release(notebook, explorer) == "0.5 <= age < 0.9 and dose < 0.7"
    notebook.execute("for _ in range(3): explorer.session.undo()")
    assert notebook.evaluate(RULES)["A"] == BOX


def test_a_box_is_moved_by_keys_and_keeps_its_locks(notebook):
    explorer = mapped(written(notebook, BOX))
    inside = button(explorer, "Move the box of rule A with the arrow keys")
    for key in "Shift+ArrowRight", "ArrowUp", "ArrowUp", "ArrowDown", "Enter":
        inside.press(key)
    wait_until_at_rest(explorer)
    assert notebook.evaluate(RULES)["A"] == "0.3 <= age < 0.6 and 0.31 <= dose < 0.61"
    notebook.execute("explorer.session.lock('A', 'age', 'lower')")
    expect(slider(explorer, "age lower bound")).to_have_count(0)
    for key in "ArrowRight", "ArrowDown", "Enter":
        inside.press(key)
    wait_until_at_rest(explorer)
    assert notebook.evaluate(RULES)["A"] == "0.3 <= age < 0.6 and 0.3 <= dose < 0.6"

    explorer.get_by_label("Feature up the map").select_option("age")
    expect(slider(explorer, "age upper bound")).to_have_attribute("aria-orientation", "vertical")
    explorer.get_by_label("Feature across the map").select_option("u")
    expect(explorer.locator(".sy-map-key")).to_contain_text("meet A’s other conditions")
    if AXE.exists():
        notebook.page.evaluate(AXE.read_text())
        assert explorer.evaluate(SCAN) == []


def test_a_box_anneals_to_the_rule(notebook):
    explorer = mapped(at_rest(notebook, "data, 'y', n_rules=1"))
    box, track = explorer.locator(".sy-box > .sy-box-halo"), explorer.locator(".sy-track input")
    final = box.evaluate("path => path.getBBox().width * path.getBBox().height")

    def softness(share):
        track.fill(str(round(share * int(track.get_attribute("max")))))
        expect(explorer.locator(".sy-box-soft")).to_have_count(4)
        area = "paths => paths.map((x) => x.getBBox().width * x.getBBox().height)"
        return explorer.locator(".sy-box-soft").evaluate_all(area)

    early, late = softness(0.05), softness(0.85)
    assert early[0] - early[-1] > 2 * (late[0] - late[-1])
    assert late[1] == pytest.approx(final, rel=0.25)


def test_a_shared_page_has_the_map_and_counts_a_moved_edge(notebook, tmp_path):
    written(notebook, BOX)
    notebook.execute(f"explorer.to_html({str(tmp_path / 'page.html')!r})")
    size = notebook.evaluate("int(data.eval('0.2 <= age < 0.5 and 0.3 <= dose < 0.7').sum())")
    with notebook.page.context.new_page() as page:
        page.goto((tmp_path / "page.html").as_uri())
        explorer = mapped(page.locator(".syflow-explorer"))
        slider(explorer, "dose upper bound").press("PageUp")
        expect(card(explorer, "A")).to_contain_text(f"{size} rows")
        button(explorer, "Put the box back").click()
        expect(explorer.locator(".sy-moved")).to_have_count(0)
