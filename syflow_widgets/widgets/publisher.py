"""Keeps the views' traits in step with their session, and routes the page's messages."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from threading import Lock, RLock, Thread
from typing import Any

from anywidget import AnyWidget

from syflow_widgets.questions import reporting
from syflow_widgets.session import libraries
from syflow_widgets.session.frontier import load_search
from syflow_widgets.session.runner import Runner, Snapshot, Task, message_of
from syflow_widgets.session.state import State, Timeline
from syflow_widgets.widgets.context import ViewContext
from syflow_widgets.widgets.dispatcher import Dispatcher, Selection
from syflow_widgets.widgets.exports import Fallback, FallbackOutput, exports
from syflow_widgets.widgets.live import Live, Replays
from syflow_widgets.widgets.messages import Answer, Message, QueryMessage, Synced
from syflow_widgets.widgets.page import page_html
from syflow_widgets.widgets.payloads import Origin, Outcome, Resampling, Search, Status
from syflow_widgets.widgets.queries import QueryHandler
from syflow_widgets.widgets.results import ResultsView


class Throttle:
    """Runs a task on a thread, at a limited rate. A burst of requests shares one run.

    Every request is followed by a run. The thread ends when requests stop, so an idle widget has
    none.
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


UPDATES_A_SECOND = 30
SLOW_QUERIES = "frontier", "page", "report"


class Publisher:
    """The only writer of its views' traits. It holds `lock` whenever it writes."""

    def __init__(
        self,
        runner: Runner,
        origin: Origin,
        fallback_output: FallbackOutput,
        is_asked_here: bool = False,
    ) -> None:
        libraries.load(libraries.EXPORTS, can_wait=not runner.snapshot().state.entries)
        self.lock = RLock()
        self._runner, self._id, self._is_asked_here = runner, origin["id"], is_asked_here
        self._fallback_output = fallback_output
        self._views: list[AnyWidget] = []
        self.selection = Selection(runner, self._views, self.lock)
        self._throttle = Throttle(self.publish, 1 / UPDATES_A_SECOND)
        # Exports have their own thread, since the first ones take a pass over the whole table.
        self._exporter = Throttle(self.publish_exports, 1 / UPDATES_A_SECOND)
        self._replays = Replays(runner.snapshot().state)
        self._dispatcher = Dispatcher(runner, self.selection, self._throttle.request)
        self._traits: dict[str, Mapping[str, Any]] = {}
        self._shown: Timeline | None = None
        self._to_export: tuple[Snapshot, Fallback, int] | None = None
        self._fault: str | None = None
        self._late_answers: dict[AnyWidget, list[Answer]] = {}
        self._revision, self._was_fitted = 0, False
        self._turn_to(runner.snapshot().state)

    def _turn_to(self, state: State) -> None:
        """Rebuild everything that belongs to one question."""
        self._context = ViewContext(state.evaluator.split, self._id)
        self._results = ResultsView(self._context, self._replays)
        self._queries = QueryHandler(self._runner, self._context, self._results, self.page)
        self._live = Live(self._context)
        self._write("_table", self._context.table_payload())
        self._question = state

    def attach(self, view: AnyWidget) -> None:
        with self.lock:
            if not self._views:
                self._unsubscribe = self._runner.subscribe(self._on_change)
            self.selection.update()
            self.publish()
            self._views.append(view)
            with view.hold_sync():
                for trait, payload in self._traits.items():
                    view.set_trait(trait, payload)
            self.selection.select(self.selection.label)

    def detach(self, view: AnyWidget) -> None:
        with self.lock:
            if view in self._views:
                self._views.remove(view)
                self._late_answers.pop(view, None)
                if not self._views:
                    self._unsubscribe()

    def settled_labels(self) -> list[str]:
        self._runner.wait()
        return self.selection.labels

    def fallback(self) -> Fallback:
        return self._results.fallback(self._runner.snapshot())

    def publish(self) -> None:
        with self.lock, ExitStack() as together:
            # Read first, so that a command is never acknowledged ahead of its result.
            settled = list(self._dispatcher.settled)
            now, search = self._runner.snapshot(), None
            is_fitted = reporting.is_fitted(now.state.question) or now.state.question.is_plain
            if now.timeline is not self._shown or is_fitted != self._was_fitted:
                self._shown, self._fault, self._to_export = now.timeline, None, None
                self._queries.previewer.forget()
                self._was_fitted = is_fitted or bool(now.state.entries)
                with self._showing_faults():
                    if not now.state.asks_as(self._question):
                        for view in self._views:  # No page may draw new rules on the old target.
                            together.enter_context(view.hold_sync())
                        self._turn_to(now.state)
                    plays = self.selection.follows_searches
                    self._replays.notice(now.state, self._live.starts_shown, plays)
                    self._write("_results", self._results.payload(now.timeline))
            self.selection.follows_searches |= not now.busy
            with self._showing_faults():
                search = self._live.payload(now, time.monotonic())
            self._write("_status", self._status(now, search, settled))
            if not self._fault:
                self._keep_copies(now)

    def page(self) -> str:
        """Return the explorer as a standalone HTML page."""
        with self.lock:
            self.publish()
            now, traits = self._runner.snapshot(), dict(self._traits)
        if now.busy and not now.task:
            raise ValueError("Wait for the search to end, or stop it, before you share the page.")
        return page_html(traits, self._queries)

    def publish_exports(self) -> None:
        if wanted := self._to_export:
            now, fallback, revision = wanted
            payload = exports(now, fallback, revision, self._is_asked_here)
            with self.lock:
                if wanted is self._to_export:
                    self._write("_exports", payload)

    def receive(self, view: AnyWidget, message: Message) -> None:
        match message["type"]:
            case "command":
                self._dispatcher.run(message, self._context)
            case "query" if message["query"]["name"] in SLOW_QUERIES:
                self._answer_later(view, message)
            case "query":
                view.send(self._queries.answer(message))
            case "watched":
                with self.lock:
                    self._replays.mark_watched(message["replays"])
                    self._redraw()
            case "reveal":
                with self.lock:
                    position = self._context.table.position(message["feature"])
                    self._results.visible_features.reveal(message["label"], position)
                    self._redraw()
            case "follow":
                self.selection.follow(message["follows"])
            case "pause":
                self._runner.pause(message["paused"])
            case "sync":
                self._resend(view, message["revisions"])

    def _answer_later(self, view: AnyWidget, message: QueryMessage) -> None:
        """Answer a query on the worker, so that the kernel stays free and Stop is heard."""

        def answer() -> None:
            self.publish()  # The commands before it may have changed the question.
            reply = self._queries.answer(message)
            with self.lock:
                self._late_answers[view] = [*self._late_answers.get(view, [])[-1:], reply]
            view.send(reply)

        name = message["query"]["name"]
        if name != "report":
            load_search(self._runner.snapshot().state)
        with self.lock:  # A host that drops messages from threads must learn that news is due.
            self._runner.start(Task(name, answer, gives_way=name == "frontier"))
            self.publish()

    @contextmanager
    def _showing_faults(self) -> Iterator[None]:
        """Show an error on the page. On the publisher's thread nobody would see it."""
        try:
            yield
        except Exception as error:
            if not self._views:  # There is no page yet, but there is a caller.
                self._shown = None
                raise
            self._views[0].log.exception("The explorer could not be brought up to date.")
            self._fault = f"{type(error).__name__}: {message_of(error)}"

    def _keep_copies(self, now: Snapshot) -> None:
        """Update what outlives the kernel: the notebook's static table and the exports."""
        fallback = self._results.fallback(now)
        if self._fallback_output.is_shown:
            self._fallback_output.update(fallback)
        if self._to_export is None or fallback != self._to_export[1]:
            self._to_export = now, fallback, self._traits["_results"]["revision"]
            self._exporter.request()

    def _redraw(self) -> None:
        self._shown = None
        self.publish()

    def _resend(self, view: AnyWidget, revisions: dict[str, int]) -> None:
        """Resend what the page may lack, for hosts that drop messages from threads."""
        with self.lock:
            stale = [t for t, seen in revisions.items() if self._revision_of(t) != seen]
            for each in self._views:  # The other parts do not know that news is due.
                each.send_state([*stale, "selected"])
            for answer in self._late_answers.pop(view, []):
                view.send(answer)
            view.send(Synced(type="synced"))

    def _on_change(self) -> None:
        self.selection.update()  # `selected` must be right as soon as a command returns.
        self._throttle.request()

    def _status(self, now: Snapshot, search: Search | None, settled: list[Outcome]) -> Status:
        searching = now.activity is not None
        return {
            "revision": 0,
            "busy": now.busy,
            "task": now.task,
            "awaited": now.awaited,
            "paused": now.paused,
            "stopped": now.stopped,
            "closed": now.closed,
            "error": None if now.error == self._dispatcher.last_error else now.error,
            "fault": self._fault,
            "canUndo": now.can_undo or searching,
            "canRedo": now.can_redo and not searching,
            "setAside": now.timeline.set_aside,
            "search": search,
            "resampling": self._resampling(),
            "settled": settled,
            "standing": self._dispatcher.standing(now.state, settled),
        }

    def _resampling(self) -> Resampling | None:
        resampler = self._runner.resampler
        if resampler.latest is None:
            return None
        return {
            "running": resampler.is_running,
            "done": len(resampler.latest.resamples),
            "wanted": resampler.latest.wanted,
            "problem": message_of(resampler.error) if resampler.error else None,
        }

    def _revision_of(self, trait: str) -> int:
        return int(self._traits.get(trait, {}).get("revision", 0))

    def _write(self, trait: str, payload: Mapping[str, Any]) -> None:
        """Send a payload under a new revision, unless it is unchanged."""
        if {**payload, "revision": self._revision_of(trait)} != self._traits.get(trait):
            self._revision += 1
            self._traits[trait] = {**payload, "revision": self._revision}
            for view in self._views:
                view.set_trait(trait, self._traits[trait])
