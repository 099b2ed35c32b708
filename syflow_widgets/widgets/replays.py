"""Remembers which searches the page has yet to show."""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass
from itertools import count
from weakref import WeakKeyDictionary

from syflow_widgets.rules import Rule
from syflow_widgets.search.trace import Trace
from syflow_widgets.session.state import State


@dataclass(frozen=True)
class Replay:
    """A search to be shown.

    Attributes:
        id: Rises with each search.
        held: The features whose conditions stood still.
    """

    id: int
    held: tuple[Hashable, ...]


class Replays:
    """A search is replayed once, when its rule arrives: not after Undo, nor in a later explorer."""

    def __init__(self, state: State) -> None:
        self._ids = count(1)
        self._rules: dict[str, Rule] = {}
        self._unwatched: WeakKeyDictionary[Trace, Replay] = WeakKeyDictionary()
        self._starts_shown: WeakKeyDictionary[Trace, int | None] = WeakKeyDictionary()
        self.notice(state, {})
        self._unwatched.clear()

    def notice(self, state: State, starts_shown: Mapping[str, int]) -> None:
        """Queue the searches that are new in this state."""
        for entry in state.entries:
            trace = entry.trace
            if trace is None or trace in self._starts_shown:
                continue
            self._starts_shown[trace] = starts_shown.get(entry.label)
            annealed = {
                state.table.features[soft.feature].name
                for frame in trace.frames[-1:]
                for soft in frame.conditions
            }
            before = self._rules.get(entry.label, Rule()).conditions
            kept = [each.feature for each in entry.rule.conditions if each in before]
            held = tuple(name for name in kept if name not in annealed)
            self._unwatched[trace] = Replay(next(self._ids), held)
        self._rules = {entry.label: entry.rule for entry in state.entries}

    def forget(self, ids: Collection[int]) -> None:
        for trace, replay in list(self._unwatched.items()):
            if replay.id in ids:
                del self._unwatched[trace]

    def unwatched(self, trace: Trace) -> Replay | None:
        return self._unwatched.get(trace)

    def start_shown(self, trace: Trace) -> int | None:
        """The start that was last on screen, if this search was shown live."""
        return self._starts_shown.get(trace)
