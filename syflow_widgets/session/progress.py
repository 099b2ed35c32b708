"""Runs a command to its end behind a progress bar."""

from syflow_widgets.session.commands import Command, Find
from syflow_widgets.session.runner import Runner

ANNEALING_SHARE = 0.7


def run(runner: Runner, command: Command, delay: float = 1.0) -> None:
    """Run a command, and show a bar if it takes more than `delay` seconds."""
    from tqdm.auto import tqdm  # In a notebook this loads ipywidgets.

    runner.wait()
    before = runner.snapshot().state
    future = runner.submit(command)
    with tqdm(
        desc="Searching",
        total=(command.n or 1) if isinstance(command, Find) else 1,
        bar_format="{desc} {percentage:3.0f}%|{bar}| {elapsed}",
        delay=delay,
        miniters=0,
        leave=False,
        disable=not before.options.progress or command == Find(0),
    ) as bar:

        def tick() -> None:
            now = runner.snapshot()
            done: float = len(now.state.entries) - len(before.entries)
            if now.activity and (frame := now.activity.frame):
                done += ANNEALING_SHARE * frame.step / frame.steps
            bar.update(max(min(done, bar.total or 1) - bar.n, 0))

        try:
            runner.wait(tick)
        finally:
            bar.n = bar.total or 0  # In a notebook, a bar that ends short stays behind, in red.
    if future.done():  # It is not when an observer gives the command.
        future.result()
