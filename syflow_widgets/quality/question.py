"""What a rule was sought for, which is also what its held-out test must confirm."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Literal

from syflow_widgets.quality.base import Comparison, Quality
from syflow_widgets.quality.distribution import Distribution
from syflow_widgets.quality.mean import Mean
from syflow_widgets.table import Target

Direction = Literal["any", "high", "low"]
QualityName = Literal["distribution", "mean"]
QUALITIES: dict[QualityName, Quality] = {"distribution": Distribution(), "mean": Mean()}


@dataclass(frozen=True)
class Question:
    objective: QualityName = "distribution"
    direction: Direction = "any"
    positive: Hashable = None

    @property
    def quality(self) -> Quality:
        return QUALITIES[self.objective]

    @property
    def sign(self) -> int:
        """1 to look for high targets, −1 for low ones, and 0 for any."""
        return {"any": 0, "high": 1, "low": -1}[self.direction]

    def sought(self, target: Target, fresh: Target | None = None) -> Target:
        """What `direction` speaks of: the target, or whether it is the positive class.

        With `fresh` values of the target, which may lack that class, it is theirs.
        """
        if self.positive is None or not self.sign:
            return fresh or target
        return (fresh or target).indicator(target.code_of(self.positive))

    def p_value(self, seen: Comparison, unseen: Comparison, seed: int) -> float | None:
        seen, unseen = [
            rows._replace(target=self.sought(seen.target, rows.target)) for rows in (seen, unseen)
        ]
        return self.quality.p_value(seen, unseen, self.sign, seed)
