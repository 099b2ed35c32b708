"""Keeps the views' traits in step with their session, and routes the page's messages."""

import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from threading import RLock
from typing import TYPE_CHECKING

from syflow_widgets.session.runner import Runner, Snapshot, observing
from syflow_widgets.session.state import State
from syflow_widgets.widgets import wording
from syflow_widgets.widgets.clicks import command_for
from syflow_widgets.widgets.live import Live
from syflow_widgets.widgets.payload import Payload
from syflow_widgets.widgets.queries import Queries
from syflow_widgets.widgets.replays import Replays
from syflow_widgets.widgets.results import Results
from syflow_widgets.widgets.stage import Stage
from syflow_widgets.widgets.still import Still, StillOutput
from syflow_widgets.widgets.throttle import Throttle

if TYPE_CHECKING:
    from syflow_widgets.widgets.view import View

UPDATES_A_SECOND = 30
REMEMBERED_COMMANDS = 64
_BRING_A_RULE = ("find", "add", "refine", "combine")


class Publisher:
    """The one writer of its views' traits. It holds `lock` whenever it writes."""

    def __init__(self, runner: Runner) -> None:
        self.lock = RLock()
        self.still_output = StillOutput()
        self._runner = runner
        self._stage = Stage(runner.split)
        self._replays = Replays(runner.snapshot().state)
        self._results = Results(self._stage, self._replays)
        self._queries = Queries(runner, self._stage, self._results)
        self._live = Live(self._stage)
        self._views: list[View] = []
        self._traits = {"_table": self._stage.table_payload(), "_results": {}, "_status": {}}
        self._selected: str | None = None
        self._settled: deque[str] = deque(maxlen=REMEMBERED_COMMANDS)
        self._shown: State | None = None
        self._known_before_click: set[str] | None = None
        self._fault: str | None = None
        self._revision = 0
        self._throttle = Throttle(self.publish, 1 / UPDATES_A_SECOND)

    def attach(self, view: "View") -> None:
        with self.lock:
            if not self._views:
                self._unsubscribe = self._runner.subscribe(self._on_change)
            self._keep_selection()
            self.publish()
            self._views.append(view)
            for trait, payload in self._traits.items():
                view.set_trait(trait, payload)
            self.select(self._selected)

    def detach(self, view: "View") -> None:
        with self.lock:
            if view in self._views:
                self._views.remove(view)
                if not self._views:
                    self._unsubscribe()

    def still(self) -> Still:
        return self._results.still(self._runner.snapshot())

    def publish(self) -> None:
        with self.lock:
            # Read first, so that a command is never acknowledged ahead of its result.
            settled = list(self._settled)
            now = self._runner.snapshot()
            if now.state is not self._shown:
                self._shown, self._fault = now.state, None
                with self._showing_faults():
                    self._replays.notice(now.state, self._live.starts_shown)
                    self._write("_results", self._results.payload(now.timeline))
            search = None
            with self._showing_faults():
                search = self._live.payload(now, time.monotonic())
            self._write("_status", self._status(now, search, settled))
            if self.still_output.is_shown and not self._fault:
                self.still_output.update(self._results.still(now))

    def select(self, label: str | None) -> None:
        with self.lock, observing():
            self._selected = label
            for view in self._views:
                try:
                    view.set_trait("selected", self._selected)
                except Exception:  # This may be the worker's thread: no observer may fail a search.
                    view.log.exception("An observer of `selected` failed.")

    def receive(self, view: "View", message: Payload) -> None:
        match message["type"]:
            case "command":
                self._run(message["id"], message["command"])
            case "query":
                reply = self._queries.reply(message["query"])
                view.send({"type": "answer", "id": message["id"], **reply})
            case "watched":
                with self.lock:
                    self._replays.mark_watched(message["replays"])
                    self._redraw()
            case "reveal":
                with self.lock:
                    position = self._stage.table.position(message["feature"])
                    self._results.lineups.reveal(message["label"], position)
                    self._redraw()
            case "sync":
                self._resend(view, message["revisions"])

    @contextmanager
    def _showing_faults(self) -> Iterator[None]:
        """Nobody would see an error on the publisher's thread, and the page would wait for good."""
        try:
            yield
        except Exception as error:
            if not self._views:  # There is no page yet, but there is a caller.
                self._shown = None
                raise
            self._views[0].log.exception("The explorer could not be brought up to date.")
            self._fault = f"{type(error).__name__}: {wording.problem(error)}"

    def _run(self, ticket: str, click: Payload) -> None:
        now = self._runner.snapshot()
        if click["name"] == "stop":
            self._runner.stop()
        if click["name"] == "stop" or now.closed:
            self._settle(ticket)
            return
        known = set(self._labels())
        if click["name"] == "rerun" and click["label"] in known:
            self.select(click["label"])
        if click["name"] in _BRING_A_RULE:
            self._known_before_click = known
        future = self._runner.submit(command_for(click, now.timeline, self._stage))
        future.add_done_callback(lambda _: self._settle(ticket))

    def _settle(self, ticket: str) -> None:
        self._settled.append(ticket)
        self._throttle.request()

    def _redraw(self) -> None:
        self._shown = None
        self.publish()

    def _resend(self, view: "View", revisions: dict[str, int]) -> None:
        """Send from this handler what the page lacks, for hosts that drop what threads send."""
        with self.lock:
            stale = [t for t, seen in revisions.items() if self._traits[t]["revision"] != seen]
            for each in self._views:  # The other parts do not know that news is due.
                each.send_state([*stale, "selected"])
            view.send({"type": "synced"})

    def _on_change(self) -> None:
        self._keep_selection()
        self._throttle.request()

    def _keep_selection(self) -> None:
        """Select the rule that a click brought, or the first if the selected one is gone.

        This is not throttled, so that `selected` is right as soon as a command returns.
        """
        now, known = self._runner.snapshot(), self._known_before_click
        labels = [entry.label for entry in now.state.entries]
        first = labels[0] if labels else None
        if known is not None and labels and labels[-1] not in known:
            self._known_before_click = None
            self.select(labels[-1])
        elif self._selected not in (first, *labels):
            self.select(first)
        if not now.busy:
            self._known_before_click = None

    def _labels(self) -> list[str]:
        return [entry.label for entry in self._runner.snapshot().state.entries]

    def _status(self, now: Snapshot, search: Payload | None, settled: list[str]) -> Payload:
        return {
            "busy": now.busy,
            "stopped": now.stopped,
            "closed": now.closed,
            "error": now.error,
            "fault": self._fault,
            "canUndo": now.can_undo,
            "canRedo": now.can_redo,
            "search": search,
            "settled": settled,
        }

    def _write(self, trait: str, payload: Payload) -> None:
        current = self._traits[trait]
        if {**payload, "revision": current.get("revision")} != current:
            self._revision += 1
            self._traits[trait] = {**payload, "revision": self._revision}
            for view in self._views:
                view.set_trait(trait, self._traits[trait])
