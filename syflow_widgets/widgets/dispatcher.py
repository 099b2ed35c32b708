"""Runs the page's commands, and remembers how each one ended."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial

from syflow_widgets.session.commands import GoTo
from syflow_widgets.session.runner import Runner, message_of
from syflow_widgets.widgets.clicks import command_for
from syflow_widgets.widgets.context import ViewContext
from syflow_widgets.widgets.messages import CommandMessage
from syflow_widgets.widgets.payloads import Outcome
from syflow_widgets.widgets.selection import Selection
from syflow_widgets.widgets.wording import with_option_names

REMEMBERED_COMMANDS = 64
_BRING_A_RULE = ("find", "add", "refine", "combine")


class Dispatcher:
    def __init__(
        self, runner: Runner, context: ViewContext, selection: Selection, notify: Callable[[], None]
    ) -> None:
        self.settled: deque[Outcome] = deque(maxlen=REMEMBERED_COMMANDS)
        self._runner, self._context, self._selection = runner, context, selection
        self._notify = notify

    def run(self, message: CommandMessage) -> None:
        now, click = self._runner.snapshot(), message["command"]
        undoes_search = click["name"] == "undo" and now.activity is not None
        if click["name"] == "stop" or undoes_search:
            self._runner.stop()
        if click["name"] == "stop":
            self._runner.resampler.stop()
        if click["name"] == "resample" and not now.closed:
            self._runner.resampler.start(now.state)
        if click["name"] in ("stop", "resample") or now.closed:
            self._settle({"id": message["id"], "problem": None, "shortfall": None})
            return
        if click["name"] == "rerun" and click["label"] in self._selection.labels:
            self._selection.select(click["label"])
        if click["name"] in _BRING_A_RULE:
            self._selection.expect_new_rule()
        # By position, since the search may or may not make a step before it stops.
        command = GoTo(now.started_at) if undoes_search else command_for(click, self._context)
        self._runner.submit(command).add_done_callback(partial(self._on_done, message))

    def _on_done(self, message: CommandMessage, future: Future[str | None]) -> None:
        error = future.exception()
        problem = None if error is None else message_of(error)
        if problem and message["command"]["name"] == "configure":
            problem = with_option_names(problem)
        shortfall = None if error else future.result()
        self._settle({"id": message["id"], "problem": problem, "shortfall": shortfall})

    def _settle(self, outcome: Outcome) -> None:
        self.settled.append(outcome)
        self._notify()
