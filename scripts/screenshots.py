"""Takes the pictures in docs/images from the real explorer. Run `python -m scripts.screenshots`."""

from pathlib import Path

from playwright.sync_api import Locator, expect

from scripts.jupyterlab import Notebook, drag, open_lab, wait_until_at_rest

IMAGES = Path(__file__).parents[1] / "docs" / "images"
MID_ANNEALING_FRAME = "7"
OVERLAPPING = ["flipper_length_mm >= 205", "sex == 'male'", "bill_length_mm >= 48"]
CELL = """
import syflow_widgets as sw

penguins = sw.datasets.penguins().dropna()
explorer = sw.explore(penguins, "body_mass_g", ignore=["species", "island", "year"])
explorer
"""
JOINT_CELL = """
sw.explore(penguins, ["bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g"])
"""
IMAGES_CELL = """
import pandas as pd
from sklearn.datasets import load_digits
from sklearn.manifold import TSNE

digits = load_digits(n_class=2)
x, y = TSNE(random_state=0).fit_transform(digits.data).T
sw.explore(pd.DataFrame({"x": x, "y": y}), digits.images, n_rules=2, gamma=1)
"""


def save(part: Locator, name: str) -> None:
    expect(part.locator("[aria-busy=true]")).to_have_count(0)
    part.screenshot(path=IMAGES / name)
    print(IMAGES / name)


def press(explorer: Locator, name: str) -> None:
    explorer.get_by_role("button", name=name, exact=True).click()
    explorer.page.mouse.move(0, 0)
    wait_until_at_rest(explorer)


def save_annealing(explorer: Locator) -> None:
    explorer.get_by_role("slider", name="Annealing step").fill(MID_ANNEALING_FRAME)
    expect(explorer).to_have_attribute("data-scene", "annealing")
    explorer.locator(":focus").blur()
    save(explorer.get_by_role("region", name="Conditions"), "annealing.png")
    press(explorer, "Back to the rule")


def save_dragging(explorer: Locator) -> None:
    drag(explorer.locator(".sy-bound[data-open=false]").first, -110)
    expect(explorer).to_contain_text("median ≈")
    save(explorer, "explorer-dark.png")
    explorer.page.keyboard.press("Escape")
    explorer.page.mouse.up()


def save_overlaps(notebook: Notebook, explorer: Locator) -> None:
    notebook.execute(f"for rule in {OVERLAPPING}: explorer.session.add(rule)")
    expect(explorer.locator(".sy-card")).to_have_count(3 + len(OVERLAPPING))
    press(explorer, "Overlaps")
    expect(explorer.locator(".sy-meaning .sy-subject")).to_be_visible()
    save(explorer.get_by_role("region", name="Overlaps"), "overlaps.png")


def save_joint_targets(notebook: Notebook) -> None:
    columns = notebook.show(JOINT_CELL)
    wait_until_at_rest(columns)
    save(columns.locator(".sy-overview"), "columns.png")
    notebook.clear()
    images = notebook.show(IMAGES_CELL)
    wait_until_at_rest(images)
    expect(images.locator(".sy-strip").last.locator("path").first).to_be_visible()
    save(images, "images.png")


def main() -> None:
    with open_lab() as lab, lab.notebook(width=1010, height=1500, scale=2) as notebook:
        explorer = notebook.show(CELL)
        wait_until_at_rest(explorer)
        expect(explorer.locator(".sy-flow")).to_be_visible()
        save(explorer, "explorer.png")
        save_annealing(explorer)
        notebook.set_dark(True)
        save_dragging(explorer)
        notebook.set_dark(False)
        save_overlaps(notebook, explorer)
        notebook.clear()
        save_joint_targets(notebook)


if __name__ == "__main__":
    main()
