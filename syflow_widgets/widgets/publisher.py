"""Keeps a widget's traits in step with its session, and answers the page's messages."""

import time
from collections import deque
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

from syflow_widgets.session import commands
from syflow_widgets.session.runner import Runner, Snapshot, observing
from syflow_widgets.session.state import State
from syflow_widgets.widgets.live import Live
from syflow_widgets.widgets.payload import Payload
from syflow_widgets.widgets.replays import Replays
from syflow_widgets.widgets.results import Results
from syflow_widgets.widgets.stage import Stage
from syflow_widgets.widgets.throttle import Throttle

if TYPE_CHECKING:
    from syflow_widgets.widgets.explorer import Explorer

UPDATES_A_SECOND = 30
REMEMBERED_COMMANDS = 64

_COMMANDS: dict[str, Callable[..., commands.Command]] = {
    "find": commands.Find,
    "undo": commands.Undo,
    "redo": commands.Redo,
    "remove": commands.Remove,
    "rerun": commands.Rerun,
    "lock": commands.Lock,
    "unlock": commands.Unlock,
    "drop": commands.Drop,
    "restore": commands.Restore,
}


class Publisher:
    """The one writer of a widget's traits. It holds `lock` whenever it writes."""

    def __init__(
        self, runner: Runner, widget: "Explorer", lock: AbstractContextManager[object]
    ) -> None:
        self._runner, self._widget, self._lock = runner, widget, lock
        self._stage = Stage(runner.study)
        self._results = Results(self._stage)
        self._live = Live(self._stage)
        self._replays = Replays(runner.snapshot().state)
        self._settled: deque[str] = deque(maxlen=REMEMBERED_COMMANDS)
        self._shown: State | None = None
        self._known_before_find: set[str] | None = None
        self._revision = 0
        self._closed = False
        self._throttle = Throttle(self.publish, 1 / UPDATES_A_SECOND)
        widget.set_trait("_table", self._stage.table_payload())
        self._unsubscribe = runner.subscribe(self._on_change)
        self._keep_selection()
        self.publish()

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            self._unsubscribe()

    def plain_text(self) -> str:
        return self._results.plain_text(self._runner.snapshot())

    def publish(self) -> None:
        with self._lock:
            # Read first, so that a command is never acknowledged ahead of its result.
            settled = list(self._settled)
            now = self._runner.snapshot()
            if now.state is not self._shown:
                self._replays.notice(now.state, self._live.starts_shown)
                self._write("_results", self._results.payload(now.state, self._replays))
                self._shown = now.state
            self._write("_status", self._status(now, settled))

    def receive(self, message: Payload) -> None:
        if message["type"] == "command":
            self._run(message["id"], **message["command"])
        elif message["type"] == "watched":
            with self._lock:
                self._replays.forget(message["replays"])
                self._shown = None
            self._throttle.request()
        elif message["type"] == "sync":
            self._resend(message["revisions"])

    def _run(
        self, ticket: str, name: str, label: str | None = None, feature: str | None = None
    ) -> None:
        if name == "stop":
            self._runner.stop()
        if name == "stop" or self._runner.snapshot().closed:
            self._settle(ticket)
            return
        arguments = [] if label is None else [label]
        column = [] if feature is None else [self._stage.column_named(feature)]
        if name == "find":
            self._known_before_find = set(self._labels())
        elif name == "rerun" and label in self._labels():
            self._select(label)
        future = self._runner.submit(_COMMANDS[name](*arguments, *column))
        future.add_done_callback(lambda _: self._settle(ticket))

    def _settle(self, ticket: str) -> None:
        self._settled.append(ticket)
        self._throttle.request()

    def _resend(self, revisions: dict[str, int]) -> None:
        """Send from this handler what the page lacks, for hosts that drop what threads send."""
        with self._lock:
            for trait in ("_results", "_status"):
                if getattr(self._widget, trait)["revision"] != revisions[trait]:
                    self._widget.send_state(trait)
            self._widget.send_state("selected")
            self._widget.send({"type": "synced"})

    def _on_change(self) -> None:
        self._keep_selection()
        self._throttle.request()

    def _keep_selection(self) -> None:
        """Select the rule that Find more brought, or the first if the selected one is gone.

        This is not throttled, so that `selected` is right as soon as a command returns.
        """
        now, known = self._runner.snapshot(), self._known_before_find
        labels = [entry.label for entry in now.state.entries]
        first = labels[0] if labels else None
        if known is not None and labels and labels[-1] not in known:
            self._known_before_find = None
            self._select(labels[-1])
        elif self._widget.selected not in (first, *labels):
            self._select(first)
        if not now.busy:
            self._known_before_find = None

    def _labels(self) -> list[str]:
        return [entry.label for entry in self._runner.snapshot().state.entries]

    def _select(self, label: str | None) -> None:
        with self._lock, observing():
            try:
                self._widget.set_trait("selected", label)
            except Exception:  # This may be the worker's thread: no observer may fail its search.
                self._widget.log.exception("An observer of `selected` failed.")

    def _status(self, now: Snapshot, settled: list[str]) -> Payload:
        return {
            "busy": now.busy,
            "stopped": now.stopped,
            "closed": now.closed,
            "error": now.error,
            "canUndo": now.can_undo,
            "canRedo": now.can_redo,
            "search": self._live.payload(now, time.monotonic()),
            "settled": settled,
        }

    def _write(self, trait: str, payload: Payload) -> None:
        current = getattr(self._widget, trait)
        if {**payload, "revision": current.get("revision")} != current:
            self._revision += 1
            self._widget.set_trait(trait, {**payload, "revision": self._revision})
