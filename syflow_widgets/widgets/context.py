"""What all payloads of one explorer share: its target, its features and how frames are drawn."""

from collections.abc import Hashable, Iterable, Sequence
from functools import lru_cache, partial
from itertools import chain
from uuid import uuid4

from syflow_widgets.rules import Condition
from syflow_widgets.search.split import DataSplit
from syflow_widgets.search.trace import Frame
from syflow_widgets.session.fingerprint import target_fingerprint
from syflow_widgets.widgets import encoding, payloads, wording
from syflow_widgets.widgets.features import feature_view
from syflow_widgets.widgets.plane import plane
from syflow_widgets.widgets.targets import TargetView, target_view

# The conditions panel keeps this many rows whatever it shows, so that the page never jumps.
ROWS = 4
REMEMBERED_FEATURES, REMEMBERED_TARGETS = 128, 3


class ViewContext:
    """Features are binned when first shown, so a wide table costs no more than a narrow one."""

    def __init__(self, split: DataSplit) -> None:
        self.id, self.table = uuid4().hex, split.table
        self._split, self.target = split, target_view(split)
        self._target_view = lru_cache(REMEMBERED_TARGETS)(target_view)
        self.feature = lru_cache(REMEMBERED_FEATURES)(partial(feature_view, split))
        self.positions = {feature.name: j for j, feature in enumerate(self.table.features)}

    def target_on(self, split: DataSplit) -> TargetView:
        """Adjusting for a feature gives a session another split, with more to show."""
        return self.target if split is self._split else self._target_view(split)

    def table_payload(self) -> payloads.Table:
        return {
            "id": self.id,
            "targetDigest": "".join(
                x for each in target_fingerprint(self.table.target).values() for x in each.values()
            ),
            "target": self.target.payload(),
            "plane": plane(self.table),
            "rows": self.table.n_rows,
            "isWeighted": self.table.target.weights is not None,
            "features": [str(name) for name in self.positions],
            "optionNames": wording.OPTION_NAMES,
        }

    def phrase(self, condition: Condition) -> str:
        return wording.phrase(condition, self.table.features[self.positions[condition.feature]])

    def visible_features(
        self, needed: Sequence[int], wanted: Iterable[int], dropped: Iterable[Hashable]
    ) -> list[int]:
        """The panel's features: all that are needed, then wanted ones, then any, up to ROWS."""
        banned = {self.positions[name] for name in dropped}
        candidates = dict.fromkeys(chain(needed, wanted, self.positions.values()))
        return [j for j in candidates if j not in banned][: max(ROWS, len(needed))]

    def frame(self, frame: Frame, visible: Sequence[int], split: DataSplit) -> payloads.Frame:
        return {
            "stage": frame.stage,
            "step": frame.step,
            "steps": frame.steps,
            "temperature": frame.temperature,
            "objective": frame.objective,
            "share": frame.share,
            "profile": encoding.shares(self.target_on(split).spread(frame.histogram)),
            "memberships": self._memberships(frame, visible),
        }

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
