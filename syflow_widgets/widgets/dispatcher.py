"""Turns the page's clicks and drags into commands, and tracks their outcomes and the selection."""

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NoReturn, TypeAlias

from anywidget import AnyWidget

from syflow_widgets.rules import Condition, Interval, Levels, Missing, is_term
from syflow_widgets.rules.conditions import negate
from syflow_widgets.search.request import Stopped
from syflow_widgets.session import commands
from syflow_widgets.session.commands import Ask, GoTo, Recall
from syflow_widgets.session.runner import Runner, message_of, observing
from syflow_widgets.session.state import State
from syflow_widgets.table.groups import Grouping
from syflow_widgets.table.ordered import OrdinalFeature, wraps
from syflow_widgets.widgets import messages
from syflow_widgets.widgets.asking import ask, ask_about_bars, in_form_words
from syflow_widgets.widgets.context import ViewContext
from syflow_widgets.widgets.features import FeatureView, IntervalView
from syflow_widgets.widgets.messages import CommandMessage
from syflow_widgets.widgets.payloads import Outcome, Side, Suspicion
from syflow_widgets.widgets.wording import read_number, with_option_names

Revised: TypeAlias = Condition | None
"""A rule's condition on one feature, or None where it has none."""


def clear(view: FeatureView, old: Revised) -> Revised:
    return None


def move_bound(view: IntervalView, old: Revised, side: Side, to: float | str | None) -> Revised:
    """Drag a bound to a place on the axis, set it to typed text, or open that side."""
    feature, or_missing = view.feature, _takes_missing(old)
    if old and view.is_listed(old):
        raise ValueError(f"{old} lists values, so it has no bound to move. Edit it as text.")
    cuts = dict(zip(("lower", "upper"), feature.span(old) if old else (None, None), strict=True))
    if to is None and cuts["upper" if side == "lower" else "lower"] is None:
        return None
    if isinstance(feature, OrdinalFeature):
        cuts[side] = None if to is None else float(to)
        return feature.condition(cuts["lower"], cuts["upper"], or_missing)
    if not isinstance(old, Interval):
        lower, upper = (None if cut is None else feature.value_at(cut) for cut in cuts.values())
        old = Interval(feature.name, lower, upper, or_missing=or_missing)
    # Typing changes only the number beside its sign. A dragged bound lies below its value.
    typed, bound = isinstance(to, str), None if to is None else view.bound(to)
    is_closed = old.includes_lower or not typed if side == "lower" else old.includes_upper and typed
    changes: dict[str, Any] = {side: bound, f"includes_{side}": is_closed}
    if feature.is_cyclic and bound is not None:  # On a cycle, one bound may pass the other.
        cuts[side] = feature.span(Interval(feature.name, bound))[0]
        changes["wraps"] = wraps(cuts["lower"], cuts["upper"])
    return replace(old, **changes)


def invert(view: FeatureView, old: Revised) -> Revised:
    """Take the values that a range leaves out, in the place of its own. Missing ones stay as is."""
    other = old and negate(old)
    return replace(other, or_missing=_takes_missing(old)) if isinstance(other, Interval) else old


def toggle_level(view: FeatureView, old: Revised, bar: int) -> Revised:
    """Include or exclude one bar's levels. On an unused feature, select only those."""
    feature, toggled = view.levels_in(bar)
    every = set(range(len(feature.levels)))
    if is_term(feature.name):  # A row has it or lacks it, so a click chooses one of the two.
        return feature.condition([bar], or_missing=False)
    chosen = every if isinstance(old, Interval) else set()
    if isinstance(old, Levels):
        chosen = set(feature.codes_of(old))
    chosen = chosen - toggled if toggled <= chosen else chosen | toggled
    or_missing = _takes_missing(old)
    takes_all = chosen == every and (or_missing or not feature.has_missing)
    if not (chosen or or_missing):
        raise ValueError(
            f"That would shut out every value of {feature.name!r}. Click another one in first, "
            "or remove the condition."
        )
    return None if takes_all else feature.condition(sorted(chosen), or_missing)


def toggle_missing(view: FeatureView, old: Revised) -> Revised:
    if old is None:
        return Missing(view.feature.name)
    if isinstance(old, Missing) or old == Interval(old.feature):
        return None
    return replace(old, or_missing=not old.or_missing)


def _takes_missing(condition: Revised) -> bool:
    if condition is None or (isinstance(condition, Levels) and condition.bare):
        return False
    return isinstance(condition, Missing) or condition.or_missing


def _configure(changes: dict[str, Any]) -> commands.Configure:
    """Parse typed options. Text that is no number is passed on, so that the error quotes it."""
    for name in _TYPED_OPTIONS:
        if isinstance(text := changes.get(name), str):
            number = read_number(text.removesuffix("%"))
            if number is not None:
                changes = {**changes, name: number / 100 if text.endswith("%") else number}
    return commands.Configure(changes)


def _settle_groups(suspicion: Suspicion | None) -> commands.Configure:
    grouping = Grouping(suspicion["columns"], suspicion["isSeries"]) if suspicion else False
    return commands.Configure({"groups": grouping})


_TYPED_OPTIONS = ("min_size", "max_size", "budget", "max_conditions", "max_levels")
_COMMANDS: dict[str, Callable[..., commands.Command]] = {
    "find": commands.Find,
    "confirm": commands.Confirm,
    "undo": commands.Undo,
    "redo": commands.Redo,
    "travel": lambda to: commands.GoTo(to),
    "configure": _configure,
    "groups": _settle_groups,
    "recall": commands.Recall,
    "add": partial(commands.Add, may_repeat=False),
    "combine": commands.Combine,
    "edit": commands.Edit,
    "remove": commands.Remove,
    "rerun": commands.Rerun,
    "refine": commands.Refine,
    "like": commands.Like,
    "dislike": commands.Dislike,
    "lock": commands.Lock,
    "unlock": commands.Unlock,
    "drop": commands.Drop,
    "adjust": commands.Adjust,
    "restore": commands.Restore,
}
_REVISIONS: dict[str, Callable[..., Revised]] = {
    "move": move_bound,
    "toggleLevel": toggle_level,
    "toggleMissing": toggle_missing,
    "clear": clear,
    "invert": invert,
}


def edit_for(click: Mapping[str, Any], context: ViewContext) -> commands.EditCondition:
    """Build the command for a click that changes one condition, or a drag of one or more bounds."""
    first = dict(click)
    name, label, others = first.pop("name"), first.pop("label"), first.pop("also", ())
    revisions = []
    for arguments in (first, *map(dict, others)):
        view = context.feature(context.table.position(arguments.pop("feature")))
        revisions.append((view.feature.name, partial(_REVISIONS[name], view, **arguments)))
    return commands.EditCondition(label, revisions)


def command_for(click: messages.Command, context: ViewContext, state: State) -> commands.Command:
    """Build a click's command. Its keys other than `name` and `label` are keyword arguments."""
    if click["name"] in _REVISIONS:
        return edit_for(click, context)
    arguments: dict[str, Any] = dict(click)
    name = arguments.pop("name")
    if name == "ask":
        return ask(arguments["question"], state)
    if name == "bars":
        first, last, is_log = (arguments[key] for key in ("first", "last", "isLog"))
        return ask_about_bars(state.table, context.target, first, last, is_log)
    which = [arguments.pop("label")] if "label" in arguments else []
    return _COMMANDS[name](*which, **arguments)


class Selection:
    """The selected rule, which all views share. Some rule is selected whenever there is one.

    `views` is the publisher's own list, so it stays current as views come and go.
    """

    def __init__(
        self, runner: Runner, views: Sequence[AnyWidget], lock: AbstractContextManager[object]
    ) -> None:
        self.label: str | None = None
        self._runner, self._views, self._lock = runner, views, lock
        self.follows_searches = True
        self._known_before_click: set[str] | None = None

    @property
    def labels(self) -> list[str]:
        return [entry.label for entry in self._runner.snapshot().state.entries]

    def select(self, label: str | None) -> None:
        with self._lock, observing():
            self.label = label
            for view in self._views:
                try:
                    view.set_trait("selected", self.label)
                except Exception:  # This may be the worker's thread: no observer may fail a search.
                    view.log.exception("An observer of `selected` failed.")

    def follow(self, follows: bool) -> None:
        """Set whether the rule being searched for is shown, and selected when it arrives."""
        self.follows_searches = follows
        self._known_before_click = set(self.labels) if follows else None

    def update(self) -> None:
        """Select the rule that a click brought, or the first if the selected one is gone."""
        busy, labels, known = self._runner.snapshot().busy, self.labels, self._known_before_click
        first = labels[0] if labels else None
        if known is not None and labels and labels[-1] not in known:
            self._known_before_click = None
            self.select(labels[-1])
        elif self.label not in (first, *labels):
            self.select(first)
        if not busy:
            self._known_before_click = None


class NoSearch:
    """A command context that raises `Stopped` as soon as the command would search."""

    labels_used = 0

    def search(self, *_: Any, **__: Any) -> NoReturn:
        raise Stopped

    learn = new_label = search


@dataclass
class _Reply:
    """A click's problem or shortfall, and the latest state of which it is known to be true."""

    outcome: Outcome
    command: commands.Command
    state: State

    def is_true_of(self, state: State) -> bool:
        problem, command = self.outcome["problem"], self.command
        if state is self.state:
            return True
        if problem is None:
            return False  # A shortfall describes the step that its click made.
        if isinstance(command, commands.Travel | GoTo | Ask | Recall | commands.Confirm):
            return False  # These are too slow to try, or are never refused.
        try:
            next(command.apply(state, NoSearch()), None)
        except Exception as error:
            self.state = state
            return problem in (message_of(error), with_option_names(message_of(error)))
        return False


REMEMBERED_COMMANDS, REMEMBERED_REPLIES = 64, 16
_BRING_A_RULE = ("find", "add", "refine", "combine")


class Dispatcher:
    """Runs the page's commands.

    Attributes:
        settled: The outcomes of the latest clicks.
        last_error: The message of the last click that failed, which the page shows as its reply.
    """

    def __init__(self, runner: Runner, selection: Selection, notify: Callable[[], None]) -> None:
        self.settled: deque[Outcome] = deque(maxlen=REMEMBERED_COMMANDS)
        self.last_error: str | None = None
        self._runner, self._selection, self._notify = runner, selection, notify
        self._replies: dict[str, _Reply] = {}

    def run(self, message: CommandMessage, context: ViewContext) -> None:
        now, click = self._runner.snapshot(), message["command"]
        undoes_search = click["name"] == "undo" and now.activity is not None
        if click["name"] == "stop" or undoes_search:
            self._runner.stop()
        if click["name"] == "stop":
            self._runner.resampler.stop()
        if click["name"] == "resample" and not now.closed:
            self._runner.resampler.start(now.state)
        if click["name"] in ("stop", "resample") or now.closed:
            self.settled.append(Outcome(id=message["id"], problem=None, shortfall=None))
            self._notify()
            return
        if click["name"] == "rerun" and click["label"] in self._selection.labels:
            self._selection.select(click["label"])
        if click["name"] in _BRING_A_RULE:
            self._selection.follow(True)
        # Undo goes to a position, since the search may or may not add a step before it stops.
        command = GoTo(now.started_at) if undoes_search else command_for(click, context, now.state)
        if isinstance(command, Ask | Recall) and not now.awaited:
            self._runner.stop()  # Its rules would be replaced, and no cell is waiting for them.
        self._runner.submit(command).add_done_callback(partial(self._on_done, message, command))

    def standing(self, state: State, settled: Sequence[Outcome]) -> list[str]:
        """Return the ids of the replies that are true of a state, and forget the others for good.

        `settled` was read before the state. A later click's reply may be of a later state.
        """
        later = {each["id"] for each in [*self.settled]} - {each["id"] for each in settled}
        replies = [(key, each) for key, each in [*self._replies.items()] if key not in later]
        for place, (key, reply) in enumerate(reversed(replies)):
            if place >= REMEMBERED_REPLIES or not reply.is_true_of(state):
                del self._replies[key]
        return [key for key, _ in replies if key in self._replies]

    def _on_done(
        self, message: CommandMessage, command: commands.Command, future: Future[str | None]
    ) -> None:
        error = future.exception()
        problem = None if error is None else message_of(error)
        self.last_error = problem or self.last_error
        if problem and message["command"]["name"] == "configure":
            problem = with_option_names(problem)
        elif problem and isinstance(command, Ask):
            problem = in_form_words(problem)
        shortfall = None if error else future.result()
        outcome = Outcome(id=message["id"], problem=problem, shortfall=shortfall)
        self.settled.append(outcome)
        if problem or shortfall:
            self._replies[message["id"]] = _Reply(outcome, command, self._runner.snapshot().state)
        self._notify()
