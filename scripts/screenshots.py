"""Takes the pictures in docs/images from the real explorer. Run `python -m scripts.screenshots`."""

import time
from pathlib import Path

from playwright.sync_api import Locator, expect

from scripts.jupyterlab import Notebook, open_lab, wait_until_at_rest

IMAGES = Path(__file__).parents[1] / "docs" / "images"
MID_REPLAY_MS = 700
CELL = """
import syflow_widgets as sw

penguins = sw.datasets.penguins().dropna()
explorer = sw.explore(penguins, "body_mass_g", ignore=["species", "island", "year"], n_rules=2)
explorer
"""


def save(explorer: Locator, name: str) -> None:
    explorer.screenshot(path=IMAGES / name)
    print(IMAGES / name)


def save_annealing(notebook: Notebook, explorer: Locator) -> None:
    """Find one more rule, and stop the page's clock part of the way through its replay."""
    clock = notebook.page.clock
    clock.pause_at(time.time() + 5)
    notebook.execute("explorer.session.find()\nexplorer._publisher.publish()")
    clock.run_for(MID_REPLAY_MS)
    expect(explorer).to_have_attribute("data-scene", "annealing")
    save(explorer, "annealing.png")
    clock.resume()


def main() -> None:
    with open_lab() as lab, lab.notebook(width=1180, height=1100, scale=2) as notebook:
        notebook.page.clock.install()
        explorer = notebook.show(CELL)
        wait_until_at_rest(explorer)
        save_annealing(notebook, explorer)
        wait_until_at_rest(explorer)
        save(explorer, "explorer.png")
        notebook.execute("explorer.selected = 'B'")
        notebook.set_dark(True)
        save(explorer, "explorer-dark.png")


if __name__ == "__main__":
    main()
