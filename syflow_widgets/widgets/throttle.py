"""Runs a task on a thread of its own, no more often than the clock allows."""

import time
from collections.abc import Callable
from threading import Lock, Thread


class Throttle:
    """Every request is followed by a run, and a burst of them shares one.

    The thread lives only while requests keep coming, so an idle widget holds none.
    """

    def __init__(self, task: Callable[[], None], seconds_apart: float) -> None:
        self._task, self._seconds_apart = task, seconds_apart
        self._lock = Lock()
        self._requested = self._running = False

    def request(self) -> None:
        with self._lock:
            self._requested = True
            if not self._running:
                self._start()

    def _start(self) -> None:
        self._running = True
        Thread(target=self._serve, name="syflow-publisher", daemon=True).start()

    def _serve(self) -> None:
        try:
            while self._requested:
                self._requested = False
                due = time.monotonic() + self._seconds_apart
                self._task()
                time.sleep(max(due - time.monotonic(), 0))
        finally:
            with self._lock:
                self._running = False
                if self._requested:
                    self._start()
