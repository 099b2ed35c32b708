"""What a rule was sought for, which is also what its held-out test must confirm."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Literal

from syflow_widgets.arrays import Bools, Ints
from syflow_widgets.quality.base import Comparison, Quality, TargetModel
from syflow_widgets.quality.compare import Compare
from syflow_widgets.quality.distribution import Distribution
from syflow_widgets.quality.given import Given
from syflow_widgets.quality.mean import Mean
from syflow_widgets.quality.rates import Rates
from syflow_widgets.quality.survival import Survival
from syflow_widgets.quality.weights import WeightedModel
from syflow_widgets.stats.summary import Sides
from syflow_widgets.stats.target_bins import TargetBins
from syflow_widgets.table import Role, Target

Direction = Literal["any", "high", "low"]
QualityName = Literal["distribution", "mean"]
# By the option that stands beside the target, and then by `objective`.
QUALITIES: dict[Role | None, dict[QualityName, Quality]] = {
    None: {"distribution": Distribution(), "mean": Mean()},
    "given": {"distribution": Given(Distribution()), "mean": Given(Mean())},
    "compare": {"distribution": Compare(mean_only=False), "mean": Compare(mean_only=True)},
    "exposure": dict.fromkeys(("distribution", "mean"), Rates()),
    "event": {"distribution": Survival()},
}


@dataclass(frozen=True)
class Question:
    objective: QualityName = "distribution"
    direction: Direction = "any"
    positive: Hashable = None

    def quality(self, target: Target) -> Quality:
        return QUALITIES[target.role][self.objective]

    def refusal(self, target: Target) -> str | None:
        if self.objective not in QUALITIES[target.role]:
            return f"does not combine with {target.role}=. Leave it out"
        return self.quality(target).refusal(target)

    @property
    def sought_class(self) -> Hashable:
        """The class that `direction` speaks of, if there are both."""
        return self.positive if self.sign else None

    @property
    def sign(self) -> int:
        """1 to look for high targets, −1 for low ones, and 0 for any."""
        return {"any": 0, "high": 1, "low": -1}[self.direction]

    def sought(self, target: Target, fresh: Target | None = None) -> Target:
        """What `direction` speaks of: the target, or whether it is the positive class.

        With `fresh` values of the target, which may lack that class, it is theirs.
        """
        if self.sought_class is None:
            return fresh or target
        return (fresh or target).indicator(target.code_of(self.positive))

    def sides(self, target: Target, mask: Bools, among: Bools, clusters: Ints | None) -> Sides:
        return self.quality(target).sides(target, mask, among, clusters, self.positive)

    def model(self, target: Target, bins: TargetBins, rows: Ints) -> TargetModel:
        model = self.quality(target).model(target, bins, rows, self.sign)
        return model if target.weights is None else WeightedModel(model, target.weights[rows])

    def p_value(self, seen: Comparison, unseen: Comparison, seed: int) -> float | None:
        """Both have the `sought` target."""
        return self.quality(seen.target).p_value(seen, unseen, self.sign, seed)
