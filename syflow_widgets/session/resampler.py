"""Runs a session's stability checks beside its queue, so that they hold up no command."""

import atexit
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from threading import Event, Thread

from syflow_widgets.search.request import Stopped
from syflow_widgets.session.parallel import run_each
from syflow_widgets.session.resampling import Aim, Plan, resample
from syflow_widgets.session.stability import Stability
from syflow_widgets.session.state import State

DEFAULT_RESAMPLES = 30


class Resampler:
    """One check runs at a time: a new one stops the last.

    Attributes:
        latest: The last check, as far as it has come.
        error: Why the last one in the background failed.
    """

    def __init__(self, announce: Callable[[], None]) -> None:
        self.latest: Stability | None = None
        self.error: Exception | None = None
        self._announce, self._stop = announce, Event()
        self._stop.set()

    @property
    def is_running(self) -> bool:
        return not self._stop.is_set()

    def run(
        self, state: State, count: int, n_jobs: int | None, tick: Callable[[], object]
    ) -> Stability:
        """On this thread, whose joblib settings therefore apply. `tick` follows each resample."""
        return self._work(*self._begin(state, count), n_jobs, tick)

    def start(self, state: State) -> None:
        stability, stop = self._begin(state, DEFAULT_RESAMPLES)

        def work() -> None:
            try:
                self._work(stability, stop, None, lambda: None)
            except Exception as error:  # Nobody would see it on this thread.
                self.error = error
                self._announce()
            atexit.unregister(finish)

        def finish() -> None:  # So that torch exits cleanly.
            stop.set()
            thread.join()

        thread = Thread(target=work, name="syflow-resampler", daemon=True)
        atexit.register(finish)
        thread.start()

    def stop(self) -> None:
        self._stop.set()

    def _begin(self, state: State, count: int) -> tuple[Stability, Event]:
        self.stop()
        aims = {entry.label: Aim.of(state, entry.label) for entry in state.entries}
        stability, stop = Stability(Plan.of(state), aims, count), Event()
        self.latest, self.error, self._stop = stability, None, stop
        self._announce()
        return stability, stop

    def _work(
        self, stability: Stability, stop: Event, n_jobs: int | None, tick: Callable[[], object]
    ) -> Stability:
        count = stability.wanted if stability.aims else 0
        try:
            with suppress(Stopped):
                for each in run_each(resample, stability.plan, count, n_jobs, stop):
                    stability = replace(stability, resamples=(*stability.resamples, each))
                    self.latest = stability
                    self._announce()
                    tick()
        finally:
            stop.set()
            self._announce()
        return stability
