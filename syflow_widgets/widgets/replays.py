"""Remembers which searches the page has yet to show."""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass
from itertools import count
from weakref import WeakKeyDictionary, WeakSet

from syflow_widgets.search.trace import Trace
from syflow_widgets.session.state import State


@dataclass(frozen=True)
class Replay:
    """A search to be shown.

    Attributes:
        id: Rises with each search.
        held: The features whose conditions stood still.
        start_shown: The start that was last on screen, if this search was shown live.
    """

    id: int
    held: tuple[Hashable, ...]
    start_shown: int | None


class Replays:
    """A search plays by itself when its rule arrives: not after Undo, nor in a later explorer."""

    def __init__(self, state: State) -> None:
        self._ids = count(1)
        self._replays: WeakKeyDictionary[Trace, Replay] = WeakKeyDictionary()
        self._unwatched: WeakSet[Trace] = WeakSet()
        self.notice(state, {})
        self._unwatched.clear()

    def notice(self, state: State, starts_shown: Mapping[str, int]) -> None:
        """Queue the searches that are new in this state."""
        for entry in state.entries:
            trace = entry.trace
            if trace is None or trace in self._replays:
                continue
            annealed = {state.table.features[s.feature].name for s in trace.frames[0].conditions}
            held = tuple(name for name in trace.fixed.features if name not in annealed)
            self._replays[trace] = Replay(next(self._ids), held, starts_shown.get(entry.label))
            self._unwatched.add(trace)

    def of(self, trace: Trace) -> Replay:
        return self._replays[trace]

    def mark_watched(self, ids: Collection[int]) -> None:
        self._unwatched -= {trace for trace in self._unwatched if self.of(trace).id in ids}

    def is_unwatched(self, trace: Trace) -> bool:
        return trace in self._unwatched
