"""Progress bars, for when Python waits."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from syflow_widgets.session.commands import Command, Find
from syflow_widgets.session.runner import Runner

ANNEALING_SHARE = 0.7


@contextmanager
def progress_bar(title: str, total: int, is_shown: bool, delay: float = 0) -> Iterator[Any]:
    from tqdm.auto import tqdm  # In a notebook this loads ipywidgets.

    with tqdm(
        desc=title,
        total=total,
        bar_format="{desc} {percentage:3.0f}%|{bar}| {elapsed}",
        delay=delay,
        miniters=0,
        leave=False,
        disable=not is_shown,
    ) as bar:
        try:
            yield bar
        finally:
            bar.n = total  # In a notebook, a bar that ends short stays behind, in red.


def run(runner: Runner, command: Command, delay: float = 1.0) -> None:
    """Run a command, and show a bar if it takes more than `delay` seconds."""
    runner.wait()
    before = runner.snapshot().state
    future = runner.submit(command)
    total = (command.n or 1) if isinstance(command, Find) else 1
    with progress_bar(
        "Searching", total, before.options.progress and command != Find(0), delay
    ) as bar:

        def tick() -> None:
            now = runner.snapshot()
            done: float = len(now.state.entries) - len(before.entries)
            if now.activity and (frame := now.activity.frame):
                done += ANNEALING_SHARE * frame.step / frame.steps
            bar.update(max(min(done, total) - bar.n, 0))

        runner.wait(tick)
    if future.done():  # It is not when an observer gives the command.
        future.result()
