"""The notebook cell that made an explorer, whose next run takes that one's place."""

from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4
from weakref import WeakSet

from IPython.core.getipython import get_ipython

from syflow_widgets.session.runner import Runner
from syflow_widgets.widgets.payloads import Origin


@dataclass
class _Run:
    id: str
    explorers: int = 0
    runners: WeakSet[Runner] = field(default_factory=WeakSet)


_latest_runs: dict[str, _Run] = {}


def request() -> dict[str, Any]:
    """The message that the kernel is handling, if there is a kernel."""
    kernel = getattr(get_ipython(), "kernel", None)
    return kernel.get_parent() if hasattr(kernel, "get_parent") and kernel else {}


def new_origin(digest: str, runner: Runner | None = None) -> Origin:
    """Pauses the searches of the cell's last run. Any that are still on a page wake again."""
    message = request()
    cell, run = message.get("metadata", {}).get("cellId"), _Run(message.get("msg_id", ""))
    if cell is not None:
        last = _latest_runs.get(cell, run)
        for each in last.runners if last.id != run.id else ():
            each.pause(each is not runner)
        run = _latest_runs[cell] = last if last.id == run.id else run
    run.explorers += 1
    if runner:
        run.runners.add(runner)
    return {"id": uuid4().hex, "digest": digest, "cell": cell, "position": run.explorers}


def add_runner(origin: Origin, runner: Runner) -> None:
    """For a search that starts after its cell has run, so that the next run pauses it too."""
    if (cell := origin["cell"]) is not None:
        _latest_runs[cell].runners.add(runner)
