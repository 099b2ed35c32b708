"""A checked table, and the questions that the layers above ask of it."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from ..arrays import Bools
from ..rules import Rule, as_frame, match_name, rule_mask
from .features import Feature
from .target import Target, read_target


@dataclass(frozen=True, eq=False)
class Table:
    frame: pd.DataFrame
    features: tuple[Feature, ...]
    target: Target
    notes: tuple[str, ...]
    giveaways: dict[Hashable, str] = field(default_factory=dict)

    @property
    def n_rows(self) -> int:
        return len(self.frame)

    def position(self, name: Hashable) -> int:
        names = [feature.name for feature in self.features]
        return names.index(match_name(name, names))

    def mask(self, rule: Rule) -> Bools:
        return rule_mask(rule.conditions, self.frame)

    def resolve(self, rule: Rule) -> Rule:
        self.mask(rule)
        return Rule(
            replace(c, feature=self.features[self.position(c.feature)].name)
            for c in rule.conditions
        )

    def read_like(self, data: Any, target: Any = None) -> tuple[pd.DataFrame, Target]:
        frame = as_frame(data)
        series = frame[self.target.column] if target is None else pd.Series(target)
        return frame, read_target(series, self.target.column, self.target.kind == "class")
