"""What every payload of one split is drawn on: its target, its features and their frames."""

from collections.abc import Hashable, Iterable, Sequence
from functools import lru_cache, partial
from itertools import chain
from uuid import uuid4

from syflow_widgets.rules import Condition
from syflow_widgets.search.split import DataSplit
from syflow_widgets.search.trace import Frame
from syflow_widgets.widgets import payload, wording
from syflow_widgets.widgets.features import feature_view
from syflow_widgets.widgets.payload import Payload
from syflow_widgets.widgets.plane import plane
from syflow_widgets.widgets.targets import target_view

# The conditions panel keeps this many rows whatever it shows, so that the page never jumps.
ROWS = 4
REMEMBERED_FEATURES = 128


class Stage:
    """Features are binned when first shown, so a wide table costs no more than a narrow one."""

    def __init__(self, split: DataSplit) -> None:
        self.table = split.table
        self.target = target_view(split)
        self.feature = lru_cache(REMEMBERED_FEATURES)(partial(feature_view, split))
        self.positions = {feature.name: j for j, feature in enumerate(self.table.features)}

    def table_payload(self) -> Payload:
        return {
            "id": uuid4().hex,
            "target": self.target.payload(),
            "plane": plane(self.table),
            "rows": self.table.n_rows,
            "features": [str(name) for name in self.positions],
        }

    def phrase(self, condition: Condition) -> str:
        return wording.phrase(condition, self.table.features[self.positions[condition.feature]])

    def lineup(
        self, needed: Sequence[int], wanted: Iterable[int], dropped: Iterable[Hashable]
    ) -> list[int]:
        """The panel's features: all that are needed, then wanted ones, then any, up to ROWS."""
        banned = {self.positions[name] for name in dropped}
        candidates = dict.fromkeys(chain(needed, wanted, self.positions.values()))
        return [j for j in candidates if j not in banned][: max(ROWS, len(needed))]

    def frame(self, frame: Frame, lineup: Sequence[int]) -> Payload:
        return {
            "stage": frame.stage,
            "step": frame.step,
            "steps": frame.steps,
            "temperature": frame.temperature,
            "objective": frame.objective,
            "share": frame.share,
            "profile": payload.shares(self.target.spread(frame.histogram)),
            "gates": self._gates(frame, lineup),
        }

    def _gates(self, frame: Frame, lineup: Sequence[int]) -> list[Payload | None]:
        if frame.rule is None:
            softs = {soft.feature: soft for soft in frame.conditions}
            return [self.feature(j).soft_gate(softs[j]) if j in softs else None for j in lineup]
        used = {self.positions[each.feature]: each for each in frame.rule.conditions}
        return [
            {**self.feature(j).gate(used[j]), "weight": None} if j in used else None for j in lineup
        ]
