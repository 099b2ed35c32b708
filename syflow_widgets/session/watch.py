"""Runs one search, passes on its progress, and ends it when asked to."""

import importlib
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from functools import cache
from threading import Event
from typing import Literal

from syflow_widgets.rules import Rule
from syflow_widgets.search.request import Found, Request, Stopped
from syflow_widgets.search.trace import Frame

POLL_SECONDS = 0.02


@dataclass(frozen=True)
class Activity:
    """A search under way.

    Attributes:
        label: The rule being searched for.
        fixed: Its conditions that are held still.
        frame: The latest state of the leading start.
    """

    label: str
    fixed: Rule
    phase: Literal["loading", "annealing", "finishing"] = "loading"
    frame: Frame | None = None
    device: str | None = None


class Watch:
    """The `Monitor` of one search."""

    def __init__(self, activity: Activity, report: Callable[[Activity], None], stop: Event) -> None:
        self._activity, self._report, self._stop = activity, report, stop

    def run(self, request: Request) -> Found | None:
        self.check()
        if not _loading().done():
            self._show(self._activity)
        _ = request.study.grid  # Worth building while torch loads.
        while not wait([_loading()], POLL_SECONDS).done:
            self.check()
        from syflow_widgets.syflow import search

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
def _loading() -> Future[object]:
    """Loads torch on a thread of its own, because an import cannot be stopped and Stop must work."""
    loader = ThreadPoolExecutor(1, thread_name_prefix="syflow-loader")
    loading: Future[object] = loader.submit(importlib.import_module, "syflow_widgets.syflow")
    loader.shutdown(wait=False)
    return loading
