"""The state that all payloads of one question share: views of its target and of its features."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from itertools import chain
from typing import Any, cast

from syflow_widgets.rules import Condition, is_term
from syflow_widgets.search.density import Density
from syflow_widgets.search.request import Frame, Trace
from syflow_widgets.search.split import DataSplit
from syflow_widgets.session.evaluator import EVERY_ROW, RuleEvaluator
from syflow_widgets.session.state import Entry, State
from syflow_widgets.table.overview import column_readings
from syflow_widgets.table.phrases import phrases_of
from syflow_widgets.widgets import encoding, payloads, wording
from syflow_widgets.widgets.features import feature_view
from syflow_widgets.widgets.targets import TargetView, target_view

# The conditions panel keeps this many rows whatever it shows, so that the page never jumps.
ROWS = 4
REMEMBERED_FEATURES, REMEMBERED_TARGETS = 128, 3

MOST_READINGS = 100  # The most columns whose reading the page lists.


class _PrivateSplit(DataSplit):
    """The same rows and question as another split, but with a `Discretizer` of its own."""

    def __init__(self, split: DataSplit) -> None:
        vars(self).update(vars(split))
        vars(self).pop("discretizer", None)


class ViewContext:
    """Caches the views of one question's target and features.

    Features are binned when first shown, so a wide table costs no more than a narrow one.
    """

    def __init__(self, split: DataSplit, explorer_id: str = "") -> None:
        self.id, self.table = explorer_id, split.table
        self.target = target_view(split, is_bare=True)
        self._target_view = lru_cache(REMEMBERED_TARGETS)(target_view)
        self.fitted_payload = lru_cache(REMEMBERED_TARGETS)(self._fitted_payload)
        self.feature = lru_cache(REMEMBERED_FEATURES)(partial(feature_view, split))
        self._private_split = lru_cache(1)(_PrivateSplit)
        self.positions = {feature.name: j for j, feature in enumerate(self.table.features)}
        self._searched = self.table.searched()
        self._term_kinds: dict[Hashable, Any] = {
            x.name.column: x.name.kind for x in self.table.terms
        }

    def private_copy(self, state: State) -> State:
        """Copy a state, for evaluating rules that the session does not hold.

        The copy has its own evaluator and discretizer. Both fill caches as they are used, and the
        worker may be filling those of the session at the same time.
        """
        return replace(state, evaluator=RuleEvaluator(self._private_split(state.evaluator.split)))

    def target_on(self, split: DataSplit) -> TargetView:
        """Return the target's view for a split. Adjusting for a feature makes a new split."""
        return self.target if split.question.is_plain else self._target_view(split)

    def _fitted_payload(self, split: DataSplit) -> payloads.Target | None:
        return None if split.question.is_plain else self.target_on(split).payload()

    def target_payload(self, state: State) -> payloads.Target | None:
        """Return what replaces the table's bare target: a fitted one, or one with exact shares."""
        split, census = state.evaluator.split, state.evaluator.census
        payload = self.fitted_payload(split)
        if not (census and census.has_sums):
            return payload
        view, sides = self.target_on(split), state.evaluator.sides(EVERY_ROW)
        exact = {**(payload or view.payload()), "all": view.group(sides.mask, sides)}
        return cast(payloads.Target, exact)

    def table_payload(self) -> payloads.Table:
        return {
            "revision": 0,
            "id": self.id,
            "target": self.target.payload(),
            "rows": self.table.counted_rows,
            "sampled": self.table.counted_here if self.table.remote else None,
            "isWeighted": self.table.target.weights is not None,
            "features": [str(name) for name in self.positions if not is_term(name)],
            "termColumns": [{"name": str(x), "kind": kind} for x, kind in self._term_kinds.items()],
            "optionNames": wording.OPTION_NAMES,
            "reading": self._reading(),
            "columns": len(self.table.frame.columns),
        }

    def _reading(self) -> list[payloads.ColumnReading]:
        """Describe the columns, first those with a note, so that a wide table shows them."""
        readings = zip(self.table.frame.columns, column_readings(self.table), strict=True)
        shown = sorted(readings, key=lambda each: not each[1].note)[:MOST_READINGS]
        return [
            {"name": str(name), "role": x.role, "readAs": x.read_as, "note": x.note}
            for name, x in shown
        ]

    def phrases(self, conditions: Iterable[Condition]) -> list[str]:
        return phrases_of(conditions, self.table)

    def within(self, names: Sequence[Hashable]) -> list[str]:
        """Name these features or columns, and all that lies within them but words and tags."""
        own = (self.table.features[j].name for x in names for j in self.table.positions_within(x))
        return [*dict.fromkeys(str(x) for x in chain(names, own) if not is_term(x))]

    def visible_features(
        self, needed: Sequence[int], wanted: Iterable[int], dropped: Iterable[Hashable]
    ) -> list[int]:
        """Choose the panel's features: all needed ones, then wanted ones and others up to ROWS."""
        banned = {j for name in dropped for j in self.table.positions_within(name)}
        candidates = dict.fromkeys(chain(needed, wanted, self._searched))
        return [j for j in candidates if j not in banned][: max(ROWS, len(needed))]

    def frame(self, frame: Frame, visible: Sequence[int], split: DataSplit) -> payloads.Frame:
        return {
            "stage": frame.stage,
            "step": frame.step,
            "steps": frame.steps,
            "reason": frame.reason,
            "temperature": frame.temperature,
            "objective": frame.objective,
            "share": frame.share,
            "profile": encoding.shares(self.target_on(split).spread(frame.histogram)),
            "flow": self.curve(frame.density),
            "memberships": self._memberships(frame, visible),
        }

    def curve(self, density: Density | None) -> payloads.Profile | None:
        return encoding.shares(self.target.profile_of(density)) if density else None

    def _memberships(
        self, frame: Frame, visible: Sequence[int]
    ) -> list[payloads.Membership | None]:
        if frame.rule is None:
            softs = {soft.feature: soft for soft in frame.conditions}
            return [
                self.feature(j).soft_membership(softs[j]) if j in softs else None for j in visible
            ]
        used = {self.positions[each.feature]: each for each in frame.rule.conditions}
        return [self.feature(j).membership(used[j]) if j in used else None for j in visible]


class VisibleFeatures:
    """Remembers which features the conditions panel shows for each rule.

    A search chooses them anew. An edit by hand keeps them, so that no row moves under the pointer.
    """

    def __init__(self, context: ViewContext) -> None:
        self._context = context
        self._shown: dict[str, list[int]] = {}
        self._searches: dict[str, Trace] = {}

    def update(self, entry: Entry, state: State) -> tuple[int, ...]:
        positions, label = self._context.positions, entry.label
        used = [positions[name] for name in entry.rule.subjects]
        banned = {j for name in state.dropped for j in state.table.positions_within(name)}
        shown = [j for j in self._shown.get(label, ()) if j not in banned]
        if entry.trace and entry.trace is not self._searches.get(label):
            self._searches[label] = entry.trace
            # A condition that local refinement dropped needs a row, or the replay would hide it.
            passed = [entry.trace.annealed, *filter(None, (f.rule for f in entry.trace.frames))]
            dropped = [positions[name] for rule in passed for name in rule.subjects]
            needed, wanted = list(dict.fromkeys(used + dropped)), _heaviest_first(entry.trace)
        else:
            needed, wanted = (shown, []) if set(used) <= set(shown) else (used, shown)
        of_others = [positions[name] for other in state.entries for name in other.rule.subjects]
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
    """Order the annealed features by their total weight over the search."""
    weights: Counter[int] = Counter()
    for frame in trace.frames:
        weights.update({soft.feature: soft.weight for soft in frame.conditions})
    return [feature for feature, _ in weights.most_common()]
