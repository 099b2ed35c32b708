"""Which features each rule shows in the conditions panel, and in what order."""

from collections import Counter

from syflow_widgets.search.trace import Trace
from syflow_widgets.session.state import Entry, State
from syflow_widgets.widgets.context import ViewContext


class VisibleFeatures:
    """A search chooses them anew. Edits by hand leave them in place, under the pointer."""

    def __init__(self, context: ViewContext) -> None:
        self._context = context
        self._shown: dict[str, list[int]] = {}
        self._searches: dict[str, Trace] = {}

    def update(self, entry: Entry, state: State) -> tuple[int, ...]:
        positions, label = self._context.positions, entry.label
        used = [positions[name] for name in entry.rule.features]
        banned = {positions[name] for name in state.dropped}
        shown = [j for j in self._shown.get(label, ()) if j not in banned]
        if entry.trace and entry.trace is not self._searches.get(label):
            self._searches[label] = entry.trace
            # A condition that the finish dropped needs its row too, or the replay would hide it.
            passed = [entry.trace.annealed, *filter(None, (f.rule for f in entry.trace.frames))]
            dropped = [positions[name] for rule in passed for name in rule.features]
            needed, wanted = list(dict.fromkeys(used + dropped)), _heaviest_first(entry.trace)
        else:
            needed, wanted = (shown, []) if set(used) <= set(shown) else (used, shown)
        of_others = [positions[name] for other in state.entries for name in other.rule.features]
        self._shown[label] = self._context.visible_features(
            needed, [*wanted, *of_others], state.dropped
        )
        return self.shown(label)

    def shown(self, label: str) -> tuple[int, ...]:
        return tuple(self._shown[label])

    def reveal(self, label: str, feature: int) -> None:
        """Give an unused feature a row, where it can be brought into the rule."""
        self._shown[label] = list(dict.fromkeys([*self._shown.get(label, ()), feature]))


def _heaviest_first(trace: Trace) -> list[int]:
    """The annealed features, by how much say they had along the way."""
    weights: Counter[int] = Counter()
    for frame in trace.frames:
        weights.update({soft.feature: soft.weight for soft in frame.conditions})
    return [feature for feature, _ in weights.most_common()]
