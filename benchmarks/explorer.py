"""How the explorer feels in real JupyterLab: its first sight, its frame rate and its Stop.

Run `python -m benchmarks.explorer`. It needs the `dev` extra and Chromium.
"""

import argparse
from statistics import median

from playwright.sync_api import Locator, expect

from scripts.jupyterlab import Notebook, open_lab, wait_until_at_rest

WATCH_SECONDS = 3
PREPARE = """
import threading, time
import syflow_widgets as sw

data = sw.datasets.planted().data

def note_when_loaded():
    global loaded
    import torch  # Returns when the search's own import of it is over.
    loaded = time.time()
"""
FIRST_CELL = """
began = time.time()
explorer = sw.explore(data, "y", n_rules=1)
threading.Thread(target=note_when_loaded).start()
explorer
"""
ENDLESS_CELL = "explorer = sw.explore(data, 'y', schedule=sw.Schedule(steps=200_000))\nexplorer"

# The page and the kernel are on one machine, so their clocks agree.
NOTE_FIRST_SIGHT = """() => {
    window.firstSight = new Promise((resolve) => requestAnimationFrame(function look() {
        if (document.querySelector(".syflow-explorer .sy-canvas svg")) resolve(Date.now() / 1000);
        else requestAnimationFrame(look);
    }));
}"""
# The progress bar moves with every frame, so each change of it is a frame drawn.
COUNT_FRAMES = """async (root, seconds) => {
    const steps = new Set();
    const kernel = jupyterapp.shell.currentWidget.sessionContext.session.kernel;
    kernel.iopubMessage.connect((_, {content}) => {
        const live = content.data?.state?._status?.search?.live;
        if (live) steps.add(live.frame.step);
    });
    let drawn = 0;
    const bar = root.querySelector(".sy-progress .sy-meter > span");
    new MutationObserver(() => drawn++).observe(bar, {attributes: true});
    const start = performance.now();
    await new Promise((resolve) => setTimeout(resolve, 1000 * seconds));
    return [steps.size, drawn].map((frames) => 1000 * frames / (performance.now() - start));
}"""
TIME_STOP = """(root) => new Promise((resolve) => {
    const start = performance.now();
    new MutationObserver(() => {
        if (root.dataset.atRest === "true") resolve((performance.now() - start) / 1000);
    }).observe(root, {attributes: true});
    root.querySelector("[aria-label=Stop]").click();
})"""


def first_sight(notebook: Notebook) -> tuple[float, float]:
    """Seconds from the start of a new kernel's first `explore` to its widget, and to torch."""
    notebook.page.evaluate(NOTE_FIRST_SIGHT)
    wait_until_at_rest(notebook.show(FIRST_CELL))
    began, loaded = notebook.evaluate("[began, loaded]")
    return notebook.page.evaluate("firstSight") - began, loaded - began


def live_search(notebook: Notebook) -> Locator:
    notebook.clear()
    explorer = notebook.show(ENDLESS_CELL)
    expect(explorer).to_have_attribute("data-scene", "annealing")
    return explorer


def report(name: str, figures: list[float], target: str = "") -> None:
    spread = f"{min(figures):.2f} to {max(figures):.2f}"
    print(f"| {name} | {median(figures):.2f} | {spread} | {target} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kernels", type=int, default=3, help="how many new kernels to try")
    sights, loads, rates, stops = [], [], [], []
    kernels = parser.parse_args().kernels
    with open_lab() as lab:
        for _ in range(kernels):
            with lab.notebook() as notebook:
                notebook.execute(PREPARE)
                sight, load = first_sight(notebook)
                sights.append(sight)
                loads.append(load)
                for _ in range(3):
                    explorer = live_search(notebook)
                    rates.append(explorer.evaluate(COUNT_FRAMES, WATCH_SECONDS))
                    stops.append(explorer.evaluate(TIME_STOP))

    print("The paper's planted task, 20,000 rows × 100 features\n")
    print("| measure | median | range | target |\n| --- | --- | --- | --- |")
    report("seconds until the widget is on screen", sights, "before torch has loaded")
    report("seconds until torch has loaded", loads)
    report("frames arriving a second in a live search", [rate for rate, _ in rates], "20 or more")
    report("frames drawn a second", [rate for _, rate in rates])
    report("seconds from a click on Stop to the stopped page", stops, "0.2 or less")


if __name__ == "__main__":
    main()
