"""Takes the pictures in docs/images from the real explorer. Run `python -m scripts.screenshots`."""

import re
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import Locator, expect

from scripts.examples import examples_of
from scripts.jupyterlab import Notebook, drag, open_lab, wait_until_at_rest

IMAGES = Path(__file__).parents[1] / "docs" / "images"
MID_ANNEALING_FRAME = "7"
OVERLAPPING = ["sex == 'male'", "bill_length_mm >= 48", "bill_depth_mm >= 18"]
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


def example(page: str, holding: str = "") -> str:
    """Return a page's first example that holds this text, as a cell that ends in an explorer."""
    code = next(x["code"] for x in examples_of(IMAGES.parent / page) if holding in x["code"])
    lines = code.strip().splitlines()
    if "sw.explore(" in code:
        return code.strip()
    last = next(j for j, line in enumerate(lines) if "sw.discover(" in line)
    return "\n".join([*lines[:last], lines[last].replace("session = sw.discover", "sw.explore")])


# Each picture's cell, and the part of the explorer that it shows.
PICTURES = {
    "forest.png": (
        example("trials.md").replace(", n_rules=1", ""),
        "[aria-label=Effects]",
    ),
    "slope.png": (example("trials.md", "slope="), ".sy-overview"),
    "given.png": (example("questions.md", "given="), ".sy-overview"),
    "survival.png": (example("questions.md", "event="), ".sy-overview"),
    "model-errors.png": (
        example("model-errors.md"),
        ".sy-overview",
    ),
    "notes.png": (
        """
untidy = penguins.assign(
    penguin_id=range(len(penguins)),
    bill_depth_mm=penguins.bill_depth_mm.astype(str).replace("18.7", "?"),
    mass_kg=penguins.body_mass_g / 1000,
)
sw.explore(untidy, "body_mass_g", n_rules=1)
""",
        ".sy-notes",
    ),
}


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
    drag(explorer.locator(".sy-bound[data-open=false]").first, 70)
    expect(explorer.locator(".sy-moved").first).to_have_attribute("aria-busy", "false")
    save(explorer, "explorer-dark.png")
    explorer.page.keyboard.press("Escape")
    explorer.page.mouse.up()


def save_overlaps(notebook: Notebook, explorer: Locator) -> None:
    notebook.execute(f"for rule in {OVERLAPPING}: explorer.session.add(rule)")
    expect(explorer.locator(".sy-card")).to_have_count(3 + len(OVERLAPPING))
    press(explorer, "Overlaps")
    expect(explorer.locator(".sy-meaning .sy-subject")).to_be_visible()
    save(explorer.get_by_role("region", name="Overlaps"), "overlaps.png")


def save_evidence(explorer: Locator) -> None:
    press(explorer, "Would I find it again?")
    expect(explorer).to_contain_text("Found again in", timeout=120_000)
    expect(explorer.locator(".sy-resampling")).to_have_count(0, timeout=120_000)
    press(explorer, "Evidence for A")
    save(explorer, "evidence.png")
    press(explorer, "Evidence for A")


def save_export(explorer: Locator) -> None:
    press(explorer, "Export")
    press(explorer, "A in SQL")
    explorer.get_by_label("Dialect").select_option("postgres")
    save(explorer.locator(".sy-export").locator(".."), "export.png")
    explorer.page.keyboard.press("Escape")


def save_report(notebook: Notebook, explorer: Locator) -> None:
    browser = explorer.page.context.browser
    assert browser is not None
    with TemporaryDirectory() as folder, browser.new_page(device_scale_factor=2) as page:
        path = Path(folder, "report.html")
        words = "title='Penguins’ flippers', comments={'A': 'As we expected.'}"
        notebook.execute(f"explorer.session.to_html({str(path)!r}, {words})")
        page.set_viewport_size({"width": 900, "height": 760})
        page.goto(path.as_uri())
        page.screenshot(path=IMAGES / "report.png")


def save_frontier(notebook: Notebook) -> None:
    explorer = notebook.show(example("frontier.md"))
    wait_until_at_rest(explorer)
    press(explorer, "Frontier of A")
    explorer.locator(".sy-frontier-dot").nth(2).hover()
    save(explorer, "frontier.png")
    notebook.clear()


def save_joint_targets(notebook: Notebook) -> None:
    columns = notebook.show(JOINT_CELL)
    wait_until_at_rest(columns)
    save(columns.locator(".sy-overview"), "columns.png")
    notebook.clear()
    images = notebook.show(IMAGES_CELL)
    wait_until_at_rest(images)
    expect(images.locator(".sy-strip").last.locator("path").first).to_be_visible()
    press(images, "Map")
    expect(images.locator(".sy-cells")).to_be_attached()
    save(images, "images.png")


def main() -> None:
    with open_lab() as lab, lab.notebook(width=1010, height=1500, scale=2) as notebook:
        explorer = notebook.show(example("first-analysis.md"))
        wait_until_at_rest(explorer)
        expect(explorer.locator(".sy-flow")).to_be_visible()
        save(explorer, "explorer.png")
        cards = explorer.locator(".sy-card")
        cards.filter(has_text=re.compile("[<≥]")).first.click()  # One with a bound to move.
        wait_until_at_rest(explorer)
        save_annealing(explorer)
        notebook.set_dark(True)
        save_dragging(explorer)
        notebook.set_dark(False)
        explorer.locator(".sy-card[data-label=A]").click()
        save_export(explorer)
        save_report(notebook, explorer)
        save_evidence(explorer)
        save_overlaps(notebook, explorer)
        notebook.clear()
        blank = notebook.show("sw.explore(penguins)")
        blank.get_by_role("button", name="body_mass_g").click()
        save(blank, "asking.png")
        notebook.clear()
        notebook.execute("penguins = penguins.dropna()")
        for name, (cell, part) in PICTURES.items():
            shown = notebook.show(cell.strip())
            wait_until_at_rest(shown)
            save(shown.locator(part), name)
            notebook.clear()
        save_frontier(notebook)
        save_joint_targets(notebook)


if __name__ == "__main__":
    main()
