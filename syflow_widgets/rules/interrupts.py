"""Runs a query so that Stop or an interrupt can end it."""

import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from threading import Thread
from time import monotonic
from typing import NamedTuple, TypeVar

T = TypeVar("T")
POLL_SECONDS = 0.02  # How often a thread that waits checks whether it should stop.
SILENT_SECONDS = 1.0  # A longer wait for a query to end is explained to the user.


class Supervisor(NamedTuple):
    """How a thread's queries are watched.

    Attributes:
        check: Raises to stop a query.
        tell: Shows the user why a query takes long.
    """

    check: Callable[[], object]
    tell: Callable[[str], None]


_UNSUPERVISED = Supervisor(lambda: None, warnings.warn)
supervisor = ContextVar("supervisor", default=_UNSUPERVISED)


@contextmanager
def checking(check: Callable[[], object]) -> Iterator[None]:
    """Call `check` too, many times a second, while this thread waits for a query."""
    outer = supervisor.get()
    token = supervisor.set(outer._replace(check=lambda: (outer.check(), check())))
    try:
        yield
    finally:
        supervisor.reset(token)


def interruptibly(run: Callable[[], T], cancel: Callable[[], object], library: str) -> T:
    """Run a query on its own thread. If the wait for it is broken off, call `cancel`."""
    query: Future[T] = Future()
    check, tell = supervisor.get()

    def work() -> None:
        try:
            query.set_result(run())
        except BaseException as error:
            query.set_exception(error)

    Thread(target=work, name="syflow-query", daemon=True).start()
    try:
        while not wait([query], POLL_SECONDS).done:
            check()
    except BaseException:
        start, is_told = monotonic(), False
        while not query.done():  # A request to cancel has no effect before the query has started.
            with suppress(Exception):  # It may have ended meanwhile.
                cancel()
            is_running = not wait([query], 5 * POLL_SECONDS).done
            if is_running and not is_told and monotonic() - start > SILENT_SECONDS:
                is_told = True
                tell(f"{library} has not stopped: its query is still running.")
        raise
    return query.result()
