"""What can be seen: on a laptop, on a narrow page, and with many rules."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.actions import at_rest, button, click, explore, written

# Whatever sticks out of the explorer sideways, and any text that its box cuts short.
CLIPPED = """(root) => {
    const {left, right} = root.getBoundingClientRect();
    return [...root.querySelectorAll("*")].filter((each) => {
        const box = each.getBoundingClientRect();
        if (!box.width || each.closest(".sy-table")) return false;
        const hides = getComputedStyle(each).overflowX !== "visible" && !each.matches("input");
        const isCut = hides && each.scrollWidth > each.clientWidth + 1;
        return isCut || box.left < left - 1 || box.right > right + 1;
    }).map((each) => each.outerHTML.slice(0, 120));
}"""
COLLISIONS = """(labels) => {
    const boxes = labels.map((label) => label.getBoundingClientRect());
    const meet = (a, b) =>
        a.left < b.right && b.left < a.right && a.top + 2 < b.bottom && b.top + 2 < a.bottom;
    return boxes.filter((a, i) => boxes.slice(0, i).some((b) => meet(a, b))).length;
}"""
RARE = """
rows = np.arange(10_000)
rare = pd.DataFrame({"x": rows % 10, "shop": [f"s{row % 61}" for row in rows]})
rare["y"] = rare.index.isin([*rows[rare.x == 0][:14], *rows[rare.x > 0][:86]])
"""
LONG = "how_satisfied_are_you_with_the_quality_of_our_"


def resize(explorer, width):
    explorer.evaluate("(root, width) => root.style.width = `${width}px`", width)


def test_the_rules_the_bounds_and_the_density_share_one_screen(notebook):
    explorer = at_rest(notebook, "sw.datasets.penguins(), 'body_mass_g'")
    resize(explorer, 850)
    top = explorer.bounding_box()["y"]
    expect(explorer.locator(".sy-card")).to_have_count(3)
    for part in explorer.locator(".sy-card, .sy-plot, .sy-density").all():
        box = part.bounding_box()
        assert box["y"] + box["height"] - top <= 605


@pytest.mark.parametrize("width", [360, 690, 850])
def test_nothing_is_clipped(notebook, width):
    rules = "['0.2 < age < 0.9 and city == \"Ely\"', 'dose < 0.5']"
    explorer = explore(notebook, f"data, 'y', rules={rules}, schedule=ENDLESS")
    resize(explorer, width)
    expect(explorer).to_have_attribute("data-scene", "annealing")
    expect(explorer.get_by_role("status")).to_have_text("Searching for rule C…")
    assert explorer.evaluate(CLIPPED) == []
    click(explorer, "Stop")
    for name in ("Overlaps", "Rows of A", "History", "Options", "Export", "Edit rule A"):
        click(explorer, name)
        assert explorer.evaluate(CLIPPED) == []
        notebook.page.keyboard.press("Escape")


def test_long_names_with_one_start_can_be_told_apart(notebook):
    levels = f"np.where(data.u < 0.5, '{LONG}food', '{LONG}rooms')"
    table = f"pd.DataFrame({{'{LONG}staff': data.age, '{LONG}topic': {levels}, 'y': data.y}})"
    explorer = at_rest(notebook, f"{table}, 'y', rules='{LONG}staff > 0.5', n_rules=0")
    resize(explorer, 360)
    ticks = explorer.locator(".sy-row").last.locator(".sy-axis text")
    expect(ticks).to_contain_text(["food", "rooms"])
    expect(explorer.locator(".sy-row svg[role=img]").first).to_have_attribute(
        "width", re.compile(r"^[23]\d\d$")
    )
    assert explorer.locator(".sy-conditions").evaluate(CLIPPED) == []


def test_forty_rules_keep_their_overlaps_readable(notebook):
    explorer = written(
        notebook, *(f"age > {i / 100} and dose < {0.5 + i / 100}" for i in range(40))
    )
    resize(explorer, 850)
    click(explorer, "Overlaps")
    first = explorer.locator(".sy-pair").first
    expect(first).to_contain_text("age > ")
    expect(first).to_contain_text(" rows")
    assert explorer.locator(".sy-overlaps").evaluate(CLIPPED) == []


def test_a_loss_of_bits_is_shown_and_not_advised(notebook):
    rules = "rules=['age > 0.6', 'dose < 0.5'], n_rules=0"
    explorer = at_rest(notebook, f"data, 'y', method='mdl', {rules}")
    click(explorer, "Overlaps")
    expect(explorer.locator(".sy-advice")).to_contain_text("bits gained")
    notebook.execute("explorer.session.add('age > 0.601 and dose < 0.499 and u < 2')")
    explorer.get_by_role("button", name="A and B:").click()
    expect(explorer.locator(".sy-advice")).to_contain_text("is not advised")
    expect(explorer.locator(".sy-advice")).to_contain_text("bits lost")
    expect(button(explorer, "Add “A and B”")).to_have_count(0)


def test_labels_of_boxes_keep_apart(notebook):
    rules = [f"age < {0.5 + i / 20} and dose > {0.5 - i / 20}" for i in range(6)]
    explorer = at_rest(notebook, f"data[['age', 'dose', 'y']], 'y', rules={rules}, n_rules=0")
    click(explorer, "Map")
    labels = explorer.locator(".sy-box-label")
    expect(labels).to_have_count(5)
    assert labels.evaluate_all(COLLISIONS) == 0


def test_a_stability_check_leaves_the_bounds_their_room(notebook):
    explorer = written(notebook, "0.615 < age < 0.985 and dose < 0.5")
    resize(explorer, 690)
    field = explorer.get_by_label("Type the lower bound of age")
    before = field.bounding_box()["width"]
    button(explorer, "Would I find it again?").click()
    expect(explorer.locator(".sy-returned").first).to_be_visible()
    assert field.bounding_box()["width"] == before > 40


def test_a_feature_that_is_added_comes_into_sight(notebook):
    explorer = written(notebook, "age > 0.6")
    explorer.get_by_role("button", name="more unused features").click()
    click(explorer, "Add city")
    expect(explorer.locator(".sy-row", has_text="city")).to_be_in_viewport(ratio=0.95)


def test_parts_in_nested_boxes_fill_their_row(notebook):
    written(notebook, "age > 0.6")
    boxes = "[ipywidgets.VBox([explorer.part(x)]) for x in ('rules', 'density')]"
    output = notebook.run(f"ipywidgets.HBox({boxes})")
    expect(output.locator(".syflow-explorer")).to_have_count(2)
    widths = [each.bounding_box()["width"] for each in output.locator(".syflow-explorer").all()]
    assert min(widths) > 0.4 * output.bounding_box()["width"]


def test_a_rare_class_and_a_pooled_bar_can_be_read(notebook):
    notebook.execute(RARE)
    explorer = at_rest(notebook, "rare, 'y', rules='x < 1', n_rules=0, groups=False")
    expect(explorer.locator(".sy-class text")).to_have_text(["True", "1.4%", "1.0%"])
    assert explorer.locator(".sy-class .sy-members").bounding_box()["width"] > 200
    shop = explorer.locator(".sy-row", has_text="shop")
    expect(shop.locator(".sy-pooled")).to_be_attached()
    expect(shop).to_contain_text("32 others")
