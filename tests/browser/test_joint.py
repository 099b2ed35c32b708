"""Several columns, and images."""

import pytest
from playwright.sync_api import expect

from scripts.jupyterlab import drag, wait_until_at_rest
from tests.browser.actions import AXE, SCAN, at_rest, card, click, explore, slider, wait_for_figures

COLUMNS = "data, ['y', 'u', 'city']"
IMAGES = "data[['age', 'dose']], np.multiply.outer(data.y.to_numpy(), np.eye(5))"
RULES = "rules=['age > 0.6', 'dose < 0.5'], n_rules=0"


def test_a_search_says_that_it_scouts_and_can_be_stopped_there(notebook):
    explorer = explore(notebook, f"{COLUMNS}, schedule=ENDLESS")
    expect(card(explorer, "A")).to_contain_text("Looking for ways")
    click(explorer, "Stop")
    expect(explorer).to_contain_text("Stopped before the first rule")


def test_contours_follow_the_annealing_a_drag_and_the_choice_of_pair(notebook):
    explorer = at_rest(notebook, f"{COLUMNS}, n_rules=1")
    contour = explorer.locator(".sy-contours[data-role=subject] path").first
    exact = contour.get_attribute("d")
    slider(explorer, "Annealing step").fill("0")
    expect(contour).not_to_have_attribute("d", exact)
    expect(explorer).to_contain_text("clusters of the target")
    click(explorer, "Back to the rule")
    expect(contour).to_have_attribute("d", exact)

    drag(slider(explorer, "age lower bound"), -120)
    wait_for_figures(explorer)
    expect(explorer).not_to_contain_text("clusters of the target")
    expect(contour).not_to_have_attribute("d", exact)
    notebook.page.mouse.up()
    wait_until_at_rest(explorer)
    expect(explorer).not_to_contain_text("≈ from")

    across, up = (explorer.get_by_label(f"Column {at}") for at in ("along the", "up the side"))
    up.select_option("city")
    expect(explorer.locator(".sy-upright")).to_contain_text("Ely")
    across.select_option("city")
    expect(explorer.locator(".sy-upright")).not_to_contain_text("Ely")


def test_images_are_drawn_from_flows(notebook):
    explorer = at_rest(notebook, f"{IMAGES}, {RULES}")
    inked = explorer.locator(".sy-density .sy-picture:has(path)")
    expect(explorer.locator(".sy-mean .sy-picture:has(path)")).to_have_count(2)
    explorer.get_by_label("Compare with").select_option("all rows")
    before = inked.count()
    click(explorer, "Fitted flow")
    expect(explorer.locator(".sy-strip").last.locator("path").first).to_be_attached()
    assert inked.count() > before + 6


@pytest.mark.skipif(not AXE.exists(), reason="axe-core comes with `npm ci`")
@pytest.mark.parametrize(
    ("target", "dark"), [(IMAGES, True), (COLUMNS, False)], ids=["images", "columns"]
)
def test_axe_finds_nothing_serious_in_a_joint_target(notebook, target, dark):
    notebook.page.evaluate(AXE.read_text())
    notebook.set_dark(dark)
    explorer = at_rest(notebook, f"{target}, {RULES}")
    card(explorer, "B").click()
    for fold in ("Overlaps", "Rows of B"):
        click(explorer, fold)
    expect(explorer.locator(".sy-meaning [role=img], table")).to_have_count(2)
    assert explorer.evaluate(SCAN) == []
