"""Runs one search, passes on its progress, and ends it when asked to."""

import importlib
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from functools import cache
from threading import Event
from types import ModuleType
from typing import Literal

from syflow_widgets.rules import Rule
from syflow_widgets.search.request import Found, Monitor, Request, Stopped
from syflow_widgets.search.split import DataSplit
from syflow_widgets.search.trace import Frame

POLL_SECONDS = 0.02
SEARCHES = {"syflow": "syflow_widgets.syflow", "mdl": "syflow_widgets.ruleset"}


@dataclass(frozen=True)
class Activity:
    """A search under way.

    Attributes:
        label: The rule being searched for.
        fixed: Its conditions that are held still.
        split: The one that it searches, which the present state may not have yet.
        frame: The latest state of the leading start.
    """

    label: str
    fixed: Rule
    phase: Literal["loading", "annealing", "finishing"] = "loading"
    frame: Frame | None = None
    device: str | None = None
    split: DataSplit | None = None


class Watch:
    """The `Monitor` of one search."""

    def __init__(self, activity: Activity, report: Callable[[Activity], None], stop: Event) -> None:
        self._activity, self._report, self._stop = activity, report, stop

    def run(self, request: Request) -> Found | None:
        self.check()
        self._activity = replace(self._activity, split=request.split)
        loading = _loading(SEARCHES[request.options.method])
        if not loading.done():
            self._show(self._activity)
        _ = request.split.discretizer  # Worth building while torch loads.
        while not wait([loading], POLL_SECONDS).done:
            self.check()
        search: Callable[[Request, Monitor], Found | None] = loading.result().search
        self._show(replace(self._activity, phase="annealing"))
        return search(request, self)

    def check(self) -> None:
        if self._stop.is_set():
            raise Stopped

    def annealing(self, frame: Frame, device: str) -> None:
        self._show(replace(self._activity, frame=frame, device=device))

    def finishing(self) -> None:
        self._show(replace(self._activity, phase="finishing"))

    def _show(self, activity: Activity) -> None:
        self.check()
        self._activity = activity
        self._report(activity)


@cache
def _loading(module: str) -> Future[ModuleType]:
    """Imports on a thread of its own, because an import cannot be stopped and Stop must work."""
    loader = ThreadPoolExecutor(1, thread_name_prefix="syflow-loader")
    loading = loader.submit(importlib.import_module, module)
    loader.shutdown(wait=False)
    return loading
