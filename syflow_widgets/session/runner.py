"""The queue of a session's commands, and the worker thread that runs them."""

import atexit
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from threading import Condition, Event, Thread, current_thread, main_thread

from syflow_widgets.rules import Rule
from syflow_widgets.rules.interrupts import POLL_SECONDS, Supervisor, supervisor
from syflow_widgets.search import ruleset
from syflow_widgets.search.request import Found, Request, Stopped
from syflow_widgets.search.split import DataSplit
from syflow_widgets.session import libraries
from syflow_widgets.session.batches import RESERVE
from syflow_widgets.session.commands import (
    Adjust,
    Ask,
    Command,
    Find,
    GoTo,
    Recall,
    Transition,
    Travel,
    searches,
)
from syflow_widgets.session.confirmation import Confirmation
from syflow_widgets.session.progress import progress_bar
from syflow_widgets.session.searches import Activity, Watch
from syflow_widgets.session.stability import Resampler
from syflow_widgets.session.state import State, Timeline, label_at
from syflow_widgets.session.steps import describe

_observing = ContextVar("observing", default=False)


@contextmanager
def observing() -> Iterator[None]:
    """Keep calls from waiting for a queue, so that reads give the last committed state.

    Views wrap their observers in it, since one that waited would keep Stop from being heard.
    """
    token = _observing.set(True)
    try:
        yield
    finally:
        _observing.reset(token)


@dataclass(frozen=True)
class Snapshot:
    """A session at one instant.

    Attributes:
        labels_used: How many labels were given out, to rules since removed or undone too.
        busy: Whether a command that may change the state is running or waiting.
        task: The name of the `Task` that is running, if one is.
        awaited: Whether Python's main thread waits for the queue, so that it can hear no click.
        started_at: The position in the timeline at which the running command began.
        paused: Whether searches wait, since nobody looks at them or waits for them.
        error: The message of the last command's error, or else why a query is taking so long.
        stopped: Whether the last command was stopped.
    """

    timeline: Timeline
    labels_used: int
    busy: bool
    task: str | None
    awaited: bool
    paused: bool
    started_at: int
    activity: Activity | None
    error: str | None
    stopped: bool
    closed: bool

    @property
    def state(self) -> State:
        return self.timeline.present

    @property
    def can_undo(self) -> bool:
        return self.timeline.position > 0

    @property
    def can_redo(self) -> bool:
        return self.timeline.position != self.timeline.tip


PAUSED_POLL_SECONDS = 0.2


class _Paused(Stopped):
    pass


@dataclass(frozen=True)
class Task:
    """Slow work that only reads the session. It finds its check for Stop in `supervisor`.

    Attributes:
        gives_way: Whether a later command stops it, since that would make its result stale.
    """

    name: str
    run: Callable[[], object]
    gives_way: bool


@dataclass(frozen=True)
class _Job:
    command: Command | Task
    future: Future[str | None] = field(default_factory=Future)
    stop: Event = field(default_factory=Event)
    gpu: int | None = field(default_factory=libraries.chosen_gpu)


class Runner:
    """Runs commands in order, on a thread that lives only while there are any."""

    def __init__(self, state: State, labels_used: int = 0) -> None:
        self._timeline = Timeline((state,))
        self._changed = Condition()
        self._jobs: deque[_Job] = deque()  # The first is the one that runs.
        self.resampler = Resampler(self._announce)
        self._listeners: list[Callable[[], None]] = []
        self.labels_used = labels_used
        self._started_at = 0
        self._activity: Activity | None = None
        self._error: Exception | None = None
        self._unreported: Exception | None = None
        self._delay = ""
        self._worker: Thread | None = None
        self._stopped = self._closed = self._awaited = self._paused = False

    @property
    def split(self) -> DataSplit:
        return self._timeline.present.evaluator.split

    def __reduce__(self) -> tuple[type["Runner"], tuple[State], dict[str, object]]:
        """Copy the states. The copy gets a queue of its own, and no listeners."""
        with self._changed:
            kept = {name: vars(self)[name] for name in ("_timeline", "labels_used", "_closed")}
            return Runner, (self._timeline.present,), kept

    def begin_with(self, commands: list[Transition]) -> None:
        """Apply commands that need no search, on this thread and with no undo step."""
        for command in commands:
            for state in command.apply(self._timeline.present, self):
                self._timeline = Timeline((state,))
        self._timeline.present.count()  # Otherwise a view's thread would have to wait for it.

    def mark_reserve_spent(self, given: tuple[Confirmation, ...]) -> None:
        """Record that another session has used the same reserve, and got these verdicts."""
        self.wait()
        states = (replace(x, spent={RESERVE: given, **x.spent}) for x in self._timeline.states)
        self._timeline = replace(self._timeline, states=tuple(states))

    def snapshot(self) -> Snapshot:
        with self._changed:
            queued = [job.command for job in self._jobs]
            return Snapshot(
                timeline=self._timeline,
                labels_used=self.labels_used,
                busy=not all(isinstance(each, Task) for each in queued),
                task=next((each.name for each in queued[:1] if isinstance(each, Task)), None),
                awaited=self._awaited,
                paused=self._paused and bool(self._jobs),
                started_at=self._started_at,
                activity=self._activity,
                error=message_of(self._error) if self._error else self._delay or None,
                stopped=self._stopped,
                closed=self._closed,
            )

    def subscribe(self, listener: Callable[[], None]) -> Callable[[], None]:
        """Call `listener` from any thread after each change, until the result is called."""
        self._listeners.append(listener)
        return lambda: self._listeners.remove(listener)

    def submit(self, command: Command, can_wait: bool = False) -> Future[str | None]:
        """Queue a command. The future gives its shortfall: why it gave less than was asked for.

        `can_wait` lets a notebook import the heavy libraries later, as in `libraries.load`.
        """
        state = self._timeline.present
        needed = libraries.needed_for(
            state, searches(command), isinstance(command, Adjust | Ask | Recall)
        )
        libraries.load(needed, can_wait)
        with self._changed:
            if self._closed:
                raise ValueError("This session is closed. Its results can still be read.")
            self._stop_passing_tasks()
            future = self._enqueue(_Job(command))
        self._announce()
        return future

    def start(self, task: Task) -> None:
        """Queue a task. It runs on a closed session too."""
        self._enqueue(_Job(task))
        self._announce()

    def _stop_passing_tasks(self) -> None:
        for job in self._jobs:
            if isinstance(job.command, Task) and job.command.gives_way:
                job.stop.set()

    def _enqueue(self, job: _Job) -> Future[str | None]:
        with self._changed:
            self._jobs.append(job)
            self._paused = False
            if len(self._jobs) == 1:
                # The daemon thread lets Python exit. It is stopped first, for torch's sake.
                atexit.register(self.close)
                self._worker = Thread(target=self._work, name="syflow-worker", daemon=True)
                self._worker.start()
        return job.future

    def stop(self) -> None:
        """End the running search or query, and those that wait. Other commands still run."""
        with self._changed:
            for job in self._jobs:
                job.stop.set()

    def pause(self, paused: bool = True) -> None:
        """Hold searches back, until this is called with False or Python waits for them."""
        self._paused = paused and not self._awaited
        self._announce()

    def wait(self, tick: Callable[[], None] = lambda: None) -> None:
        """Wait for the queue to empty, then raise a failed search that nobody has heard of."""
        if _observing.get():
            return
        try:
            libraries.catch_up()
            while not self._idle_within(POLL_SECONDS):
                self._paused = False
                self._note_waiting(True)
                tick()
        except KeyboardInterrupt:
            self.stop()
            self._idle_within(None)
            raise
        finally:
            self._note_waiting(False)
        with self._changed:
            failure, self._unreported = self._unreported, None
        if failure is not None:
            raise failure

    def close(self) -> None:
        with self._changed:
            self._closed = True
            if not self._jobs:  # Otherwise the worker does this, after its last job.
                self._let_go()
        self.stop()
        self.resampler.stop()
        if self._worker and not _observing.get():
            self._worker.join()
        self._announce()

    def search(self, request: Request, label: str | None) -> Found | None:
        activity = Activity(label or label_at(self.labels_used), request.fixed, "annealing")

        def report(latest: Activity) -> None:
            if self._paused:  # It starts again later, so that meanwhile it holds no GPU.
                raise _Paused
            self._report(latest)

        while True:
            self._report(activity)
            self._wait_while_paused()
            with suppress(_Paused):
                return Watch(activity, report, self._jobs[0].stop).run(request)

    def learn(self, request: Request, most: int | None) -> Iterator[tuple[Rule, ...]]:
        activity = Activity(label_at(self.labels_used), request.fixed, "annealing")
        self._report(activity)
        for rules in ruleset.learn(request, most, self._wait_while_paused):
            yield rules
            self._report(replace(activity, label=label_at(self.labels_used)))

    def new_label(self) -> str:
        self.labels_used += 1
        return label_at(self.labels_used - 1)

    def _work(self) -> None:
        supervisor.set(Supervisor(self._check, self._explain_delay))
        with observing():
            while self._finish(self._jobs[0]):
                pass

    def _finish(self, job: _Job) -> bool:
        """Run a job to its end, and return whether more are waiting."""
        before, error, stopped = self._timeline, None, False
        is_task = isinstance(job.command, Task)
        if not is_task:  # A task leaves the last command's outcome on show.
            self._error, self._stopped, self._started_at = None, False, before.position
        try:
            if isinstance(job.command, Task):
                libraries.choose_gpu(job.gpu)
                job.command.run()
            else:
                self._await_libraries(job.stop)
                libraries.choose_gpu(job.gpu)
                self._apply(job.command, before)
        except Stopped:
            stopped = True
        except Exception as raised:
            error = raised
        with self._changed:
            if error is None:
                is_new = len(self._timeline.states) > len(before.states)
                job.future.set_result(self._timeline.present.shortfall if is_new else None)
            else:
                self._timeline = before
                # A refused click is answered on screen. A failed search must reach Python too.
                self._unreported = error if self._activity else self._unreported
                job.future.set_exception(error)
            if not is_task:
                self._error, self._stopped = error, stopped
            self._activity, self._delay = None, ""
            self._jobs.popleft()
            more = bool(self._jobs)
            if not more:
                atexit.unregister(self.close)
                self._changed.notify_all()
                if self._closed:
                    self._let_go()
        self.resampler.keep_to(self._timeline.present)
        self._announce()
        return more

    def _await_libraries(self, stop: Event) -> None:
        while not libraries.are_loaded():
            self._report(Activity(label_at(self.labels_used), Rule()))
            if stop.wait(POLL_SECONDS):
                raise Stopped
        self._activity = None

    def _apply(self, command: Command, before: Timeline) -> None:
        if isinstance(command, Travel | GoTo):
            self._timeline = command.move(before)
            return
        edited = before.present.edited or not (isinstance(command, Find) and command.is_first)
        for changed in command.apply(replace(before.present, shortfall=None), self):
            step = describe(command, before.present, changed)
            # The newest state knows of every rule tested so far, on whichever branch.
            tested = next((x.tested for x in before.states[::-1] if x.asks_as(changed)), ())
            state = replace(changed, step=step, edited=edited).remembering(tested)
            state.count()  # It may wait long, and Python 3.11's cached properties hold a lock.
            _ = state.subgroups, state.headline  # Working these out now spares readers a wait.
            self._timeline = before.then(state)
            self.resampler.keep_to(state)
            self._announce()
        if isinstance(command, Recall) and command.undone:
            self._apply(replace(command, session=command.undone, undone=None), self._timeline)
            *kept, undone = self._timeline.states
            states = (*kept, replace(undone, step="Redo the steps that were undone"))
            self._timeline = replace(self._timeline, states=states).moved(-1)
        _ = self._timeline.present.headline

    def _check(self) -> None:
        if self._jobs[0].stop.is_set():
            raise Stopped

    def _wait_while_paused(self) -> None:
        while self._paused and not self._jobs[0].stop.wait(PAUSED_POLL_SECONDS):
            pass
        self._check()

    def _let_go(self) -> None:
        """Keep only what it takes to read the present results."""
        self._timeline = Timeline((self._timeline.present,))
        self._timeline.present.evaluator.forget()

    def _note_waiting(self, waiting: bool) -> None:
        if current_thread() is main_thread() and waiting != self._awaited:
            self._awaited = waiting
            self._announce()

    def _explain_delay(self, message: str) -> None:
        self._delay = message
        self._announce()

    def _report(self, activity: Activity) -> None:
        self._activity = activity
        self._announce()

    def _announce(self) -> None:
        for listener in tuple(self._listeners):
            listener()

    def _idle_within(self, seconds: float | None) -> bool:
        with self._changed:
            return self._changed.wait_for(lambda: not self._jobs, seconds)


def message_of(error: BaseException) -> str:
    # str() of a KeyError would put its message in quotes.
    text = error.args[0] if isinstance(error, KeyError) and error.args else error
    return str(text) or type(error).__name__


ANNEALING_SHARE = 0.7


def run(runner: Runner, command: Command, delay: float = 1.0) -> None:
    """Run a command, and show a bar if it takes more than `delay` seconds."""
    runner.wait()
    before = runner.snapshot().state
    future = runner.submit(command)
    total = (command.n or 1) if isinstance(command, Find) else 1
    with progress_bar(
        "Searching", total, before.options.progress and command != Find(0), delay
    ) as bar:

        def tick() -> None:
            now = runner.snapshot()
            done: float = len(now.state.entries) - len(before.entries)
            if now.activity and (frame := now.activity.frame):
                done += ANNEALING_SHARE * frame.step / frame.steps
            bar.update(max(min(done, total) - bar.n, 0))

        runner.wait(tick)
    if future.done():  # An observer does not wait, so its command may still be queued.
        future.result()
