"""The CPU time of each public call on a small and a large table, beside that of a first rule.

With `--page` it times the same features as clicks in real JupyterLab, which needs Chromium.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

import syflow_widgets as sw
from benchmarks.tasks import frame
from benchmarks.yardstick import show, timed

if TYPE_CHECKING:
    from playwright.sync_api import Locator

cpu_timed = partial(timed, clock=time.process_time)

OPEN = "explorer = sw.explore(data, 'y', n_rules=0)\nexplorer"
# An action lasts until the explorer is at rest and all its queries have been answered.
WATCH_QUERIES = """() => {
    window.asked = new Set();
    const kernel = jupyterapp.shell.currentWidget.sessionContext.session.kernel;
    kernel.anyMessage.connect((_, {msg}) => {
        const {type, id} = msg.content.data?.content ?? {};
        if (type === "query") asked.add(id);
        if (type === "answer") asked.delete(id);
    });
}"""
SECONDS_UNTIL_QUIET = """async (start) => {
    let last = Date.now();
    while (Date.now() - last < 200) {
        await new Promise(requestAnimationFrame);
        if (asked.size || !document.querySelector("[data-at-rest=true]")) last = Date.now();
    }
    return last / 1000 - start;
}"""


def table(rows: int, seed: int = 0) -> pd.DataFrame:
    """Twelve numbers, two categories and a date, with three subgroups."""
    random = np.random.default_rng(seed)
    data = frame(random.random((rows, 12))).assign(
        region=random.choice(list("abcdef"), rows),
        shop=random.choice([f"shop {j}" for j in range(80)], rows),
        day=pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 700, rows), "D"),
    )
    shifts = ((data.x0 > 0.6) & (data.x1 < 0.5)) - 0.8 * (data.region == "a") + (data.x2 > 0.9)
    return data.assign(y=random.normal(shifts))


def calls(data: pd.DataFrame, path: Path) -> dict[str, Callable[[sw.Session], Any]]:
    """They are made in this order, on one session."""
    fresh = table(len(data), seed=1)
    return {
        "to_frame": lambda s: s.to_frame(),
        "reading": lambda s: s.reading,
        "overlaps": lambda s: s.overlaps(),
        "contributions": lambda s: s.subgroups[0].contributions(),
        "history": lambda s: s.subgroups[0].history,
        "simulate": lambda s: s.subgroups[0].simulate(1_000),
        "alternatives": lambda s: s.alternatives("A"),
        "frontier": lambda s: s.frontier("A"),
        "stability(2)": lambda s: s.stability(2),
        "evaluate": lambda s: s.evaluate(fresh),
        "chart": lambda s: s.chart().to_dict(),
        "to_html": lambda s: s.to_html(path.with_suffix(".html")),
        "to_code": lambda s: s.to_code("data"),
        "save": lambda s: s.save(path),
        "load": lambda _: sw.load(path, data),
        "Explorer": lambda s: sw.Explorer(s),
        "add": lambda s: s.add("x3 > 0.5 and region != 'b'"),
        "edit": lambda s: s.edit(-1, "x3 > 0.6"),
        "rerun": lambda s: s.rerun("A"),
        "refine": lambda s: s.refine("A"),
        "drop": lambda s: s.drop("x2"),
        "undo": lambda s: s.undo(),
        "adjust": lambda s: s.adjust("x2"),
    }


def measure(rows: int, folder: Path) -> dict[str, float]:
    data = table(rows)
    search = partial(sw.discover, data, "y", progress=False)
    seconds = {"a first rule": cpu_timed(partial(search, n_rules=1))[1]}
    session, seconds["three rules"] = cpu_timed(search)
    for name, call in calls(data, folder / "session.json").items():
        seconds[name] = cpu_timed(partial(call, session))[1]
    return seconds


def clicks(explorer: "Locator") -> dict[str, Callable[[], Any]]:
    """They are made in this order, on one explorer that has no rule yet."""
    from scripts.jupyterlab import drag

    def press(*names: str) -> Callable[[], Any]:
        def press_each() -> None:
            for name in names:
                explorer.get_by_role("button", name=name).first.click()

        return press_each

    def move(handle: "Locator") -> None:
        drag(handle.first, -40)
        explorer.page.mouse.up()

    def set_budget() -> None:
        press("Options")()
        explorer.get_by_label("Budget").fill("60%")
        press("Find more")()

    return {
        "a first rule": press("Find more"),
        "a second rule": press("Find more"),
        "select": explorer.locator(".sy-card").first.click,
        "replay": lambda: explorer.get_by_role("slider", name="Annealing step").press("Home"),
        "end the replay": press("Back to the rule"),
        "drag": partial(move, explorer.locator(".sy-bound[data-open=false]")),
        "lock": press("Lock x0"),
        "rerun": press("Rerun rule A"),
        "unlock": press("Unlock x0"),
        "map": press("Map"),
        "drag the box": partial(move, explorer.locator(".sy-bound[data-open=false]")),
        "close the map": press("Map"),
        "frontier": press("Frontier of"),
        "take a size": explorer.locator(".sy-frontier-dot[aria-current=false]").last.click,
        "undo": press("Frontier of", "Undo"),
        "evidence": press("Evidence for"),
        "overlaps": press("Evidence for", "Overlaps"),
        "rows": press("Overlaps", "Rows of"),
        "history": press("Rows of", "History"),
        "report": press("Export", "Download the report"),
        "shared page": press("Download the page"),
        "drop": press("Export", "Drop x1"),
        "refine": press("Refine rule A", "Find an exception"),
        "budget": set_budget,
    }


def measure_page(sizes: list[int]) -> tuple[dict[int, dict[str, float]], ...]:
    """Return each click's seconds on the clock and of the kernel's CPU. Replays are left out."""
    from scripts.jupyterlab import open_lab

    runs: dict[int, dict[str, tuple[float, float]]] = {}
    with open_lab() as lab, lab.notebook() as notebook:

        def seconds(action: Callable[[], Any]) -> tuple[float, float]:
            used, start = notebook.evaluate("time.process_time()"), time.time()
            action()
            passed = notebook.page.evaluate(SECONDS_UNTIL_QUIET, start)
            return passed, notebook.evaluate("time.process_time()") - used

        notebook.page.emulate_media(reduced_motion="reduce")
        notebook.page.evaluate(WATCH_QUERIES)
        notebook.execute(f"import sys, time; sys.path.append({str(Path(__file__).parents[1])!r})")
        notebook.execute("from benchmarks.features import sw, table")
        for rows in (1_000, *sizes):  # The first run loads the libraries.
            notebook.clear()
            notebook.execute(f"data = table({rows})")
            opening = seconds(partial(notebook.show, OPEN))
            actions = clicks(notebook.page.locator(".syflow-explorer"))
            runs[rows] = {name: seconds(each) for name, each in actions.items()} | {"open": opening}
            notebook.page.evaluate("sessionStorage.clear()")
    return tuple({x: {name: y[j] for name, y in runs[x].items()} for x in sizes} for j in (0, 1))


def show_ratios(title: str, runs: dict[int, dict[str, float]]) -> None:
    seconds = pd.DataFrame({f"{x:,} rows": y for x, y in runs.items()})
    ratios = (seconds / seconds.iloc[0]).add_suffix(", in first rules")
    show(title, [{"call": name, **row} for name, row in seconds.join(ratios).iterrows()])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000, 500_000])
    parser.add_argument("--page", action="store_true", help="click in JupyterLab instead")
    arguments = parser.parse_args()
    if arguments.page:
        passed, used = measure_page(arguments.rows)
        show_ratios("Seconds until the page is at rest", passed)
        show_ratios("CPU seconds of the kernel", used)
        return
    with tempfile.TemporaryDirectory() as folder:
        measure(300, Path(folder))  # Loads the libraries.
        runs = {rows: measure(rows, Path(folder)) for rows in arguments.rows}
    show_ratios("CPU seconds", runs)


if __name__ == "__main__":
    main()
