"""Shows a search as it happens if it is slow enough to watch, or else queues its replay."""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass
from itertools import count
from weakref import WeakKeyDictionary, WeakSet

from syflow_widgets.charts.plot import colour_of
from syflow_widgets.search.request import Frame, Trace
from syflow_widgets.session.runner import Snapshot
from syflow_widgets.session.searches import Activity
from syflow_widgets.session.state import State
from syflow_widgets.widgets.context import ROWS, ViewContext
from syflow_widgets.widgets.payloads import Condition, LiveFrame, Search

WATCHABLE_SECONDS = 2.0
SECONDS_TO_JUDGE = 0.25
# A feature takes another's row only when it is clearly heavier, or the rows would flicker.
CLEARLY_HEAVIER = 1.5


class Live:
    """Builds the payload of the running search.

    Attributes:
        starts_shown: For each rule that was shown live, the start that was last on screen.
    """

    def __init__(self, context: ViewContext) -> None:
        self.starts_shown: dict[str, int] = {}
        self._context = context
        self._label: str | None = None
        self._began = 0.0
        self._first_step = self._last_step = 0
        self._annealed: list[int] = []

    def payload(self, now: Snapshot, clock: float) -> Search | None:
        activity = now.activity
        if activity is None or activity.frame is None:
            self._label = None
        if not now.busy:
            self.starts_shown.clear()
        if activity is None:
            return None
        live = None
        if activity.frame and self._is_watchable(activity.label, activity.frame, clock):
            self.starts_shown[activity.label] = activity.frame.start
            live = self._live(activity, activity.frame, now)
        return {
            "label": activity.label,
            "colour": colour_of(activity.label),
            "phase": "projecting" if self._is_projecting(activity, now) else activity.phase,
            "device": activity.device and activity.device.upper(),
            "live": live,
        }

    def _is_projecting(self, activity: Activity, now: Snapshot) -> bool:
        """Return whether SyFlow is still projecting the target to one column to anneal on."""
        split = activity.split or now.state.evaluator.split
        projects = split.space is not None or not split.question.is_plain
        projects &= now.state.options.method == "syflow"
        return projects and activity.phase == "annealing" and activity.frame is None

    def _is_watchable(self, label: str, frame: Frame, clock: float) -> bool:
        """Return whether the search is slow enough to watch. Once it is live, it stays live."""
        if label != self._label or frame.step < self._last_step:
            self._label, self._began, self._first_step = label, clock, frame.step
            self._annealed = []
            self.starts_shown.pop(label, None)
        self._last_step = frame.step
        elapsed, done = clock - self._began, frame.step - self._first_step
        left = frame.steps - frame.step
        lasting = elapsed >= SECONDS_TO_JUDGE and elapsed * left > WATCHABLE_SECONDS * done > 0
        return lasting or label in self.starts_shown

    def _live(self, activity: Activity, frame: Frame, now: Snapshot) -> LiveFrame:
        context = self._context
        weights = {soft.feature: soft.weight for soft in frame.conditions}
        fixed = {context.positions[each.feature]: each for each in activity.fixed.conditions}
        held = [j for j in fixed if j not in weights]
        self._give_rows(weights, max(ROWS - len(held), 1))
        visible = context.visible_features([*held, *self._annealed], (), now.state.dropped)
        locked = next((e.locked for e in now.state.entries if e.label == activity.label), {})
        conditions: dict[int, Condition] = {
            j: {
                "membership": context.feature(j).membership(each),
                "locked": locked.get(each.feature),
                "without": None,
            }
            for j, each in fixed.items()
        }
        rows = [context.feature(j).row(conditions.get(j), None, j in weights) for j in visible]
        split = activity.split or now.state.evaluator.split
        target = context.fitted_payload(split)
        return {"target": target, "rows": rows, "frame": context.frame(frame, visible, split)}

    def _give_rows(self, weights: dict[int, float], most: int) -> None:
        """Give the heaviest features a row each, moving as few as possible."""
        shown = [j for j in self._annealed if j in weights]
        for feature in sorted(weights, key=weights.__getitem__, reverse=True)[:most]:
            if feature in shown:
                continue
            if len(shown) < most:
                shown.append(feature)
                continue
            lightest = min(shown, key=weights.__getitem__)
            if weights[feature] > CLEARLY_HEAVIER * weights[lightest]:
                shown[shown.index(lightest)] = feature
        self._annealed = shown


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
    """Tracks which searches are still to be replayed.

    A search plays automatically when its rule first arrives, but not after Undo or in a new
    explorer.
    """

    def __init__(self, state: State) -> None:
        self._ids = count(1)
        self._replays: WeakKeyDictionary[Trace, Replay] = WeakKeyDictionary()
        self._unwatched: WeakSet[Trace] = WeakSet()
        self.notice(state, {}, plays=False)

    def notice(self, state: State, starts_shown: Mapping[str, int], plays: bool) -> None:
        """Number the searches that are new in this state, and queue them if it `plays` them."""
        for entry in state.entries:
            trace = entry.trace
            if trace is None or trace in self._replays:
                continue
            annealed = {state.table.features[s.feature].name for s in trace.frames[0].conditions}
            held = tuple(name for name in trace.fixed.subjects if name not in annealed)
            self._replays[trace] = Replay(next(self._ids), held, starts_shown.get(entry.label))
            if plays:
                self._unwatched.add(trace)

    def of(self, trace: Trace) -> Replay:
        return self._replays[trace]

    def mark_watched(self, ids: Collection[int]) -> None:
        self._unwatched -= {trace for trace in self._unwatched if self.of(trace).id in ids}

    def is_unwatched(self, trace: Trace) -> bool:
        return trace in self._unwatched
