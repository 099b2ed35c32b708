"""A search's interface: its request, the frames that show its progress, and its result."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, reduce
from operator import or_
from typing import Literal, Protocol

import numpy as np

from syflow_widgets.arrays import Bools, Floats
from syflow_widgets.questions import Effect
from syflow_widgets.rules import Rule
from syflow_widgets.search.density import Density
from syflow_widgets.search.options import Options
from syflow_widgets.search.split import DataSplit


@dataclass(frozen=True, eq=False)
class SoftCondition:
    """One feature's part in a soft rule.

    Attributes:
        feature: Position in `Table.features`.
        weight: The rows that it alone would exclude, as a share of that sum over all features.
        membership: For each of the feature's bins, the membership of a row that every other
            feature lets in.
        lower, upper: Where the membership passes ½, on the axis of `OrderedFeature.values`.
            None where that is outside the data, and for a categorical feature.
    """

    feature: int
    weight: float
    membership: Floats
    lower: float | None
    upper: float | None


@dataclass(frozen=True, eq=False)
class Frame:
    """The state of one start at one step of the annealing, or after one move of local refinement.

    Attributes:
        steps: How many steps the annealing takes. Local refinement counts on from there.
        start: Which of the parallel starts this is.
        objective: share^γ · effect on the searched rows, before the cost of the conditions.
        share: The subgroup's share of the rows.
        histogram: The subgroup's share in each of the split's `shown_bins`.
        density: The density that scored the rule, if it is in the target's own units.
        conditions: The features being annealed. Locked conditions are not among them.
        rule: The crisp rule, which takes the place of `conditions` during local refinement.
        reason: A sentence that says which move led to the crisp rule, and why it was made.
    """

    step: int
    steps: int
    start: int
    temperature: float
    objective: float
    share: float
    histogram: Floats
    density: Density | None = None
    conditions: tuple[SoftCondition, ...] = ()
    rule: Rule | None = None
    reason: str = ""

    @property
    def stage(self) -> Literal["annealing", "finish"]:
        return "annealing" if self.rule is None else "finish"


@dataclass(frozen=True, eq=False)
class Trace:
    """The history of the search that found a rule.

    Attributes:
        frames: The path of the start that became the rule.
        fixed: The conditions that were locked throughout.
        annealed: The crisp rule of the last annealed frame.
        device: Where the annealing ran, as torch names it.
    """

    frames: tuple[Frame, ...]
    fixed: Rule
    annealed: Rule
    device: str

    @property
    def last_annealed(self) -> Frame:
        return next(frame for frame in reversed(self.frames) if frame.rule is None)


Side = Literal["lower", "upper", "both"]


@dataclass(frozen=True, eq=False)
class Request:
    """A request for one rule.

    Attributes:
        free: The positions of the features to learn, each with the bounds that may move.
        fixed: Conditions that the rule keeps exactly.
        previous: The rule that is being learned again, if any.
        others: All the other rules in the list.
        covered: The masks of the rules that this one must not repeat, disliked ones included.
        disliked: The masks of the rules that the analyst wants no more of.
        within: The parent, if an exception is wanted. Its conditions are among the fixed ones.
        most_share: The rule holds less than this share of the parent's rows.
        effect: The one effect to search for, in the place of all that the goal allows.
        needs_evidence: Whether a rule that chance could explain is worse than none.
    """

    split: DataSplit
    options: Options
    free: Mapping[int, Side]
    fixed: Rule = field(default_factory=Rule)
    previous: Rule | None = None
    others: tuple[Rule, ...] = ()
    covered: tuple[Bools, ...] = ()
    disliked: tuple[Bools, ...] = ()
    within: Rule | None = None
    most_share: float = 1
    effect: Effect | None = None
    needs_evidence: bool = False

    @property
    def has_budget(self) -> bool:
        """Whether a budget applies. An exception adds no rows, and a frontier shows all sizes."""
        return bool(self.options.budget) and self.within is None and self.effect is None

    @cached_property
    def _spent(self) -> Bools | None:
        """The rows of the other rules, or None if no budget applies."""
        if not self.has_budget:
            return None
        table = self.split.table
        return reduce(or_, map(table.mask, self.others), np.zeros(table.n_rows, dtype=bool))

    @property
    def room(self) -> int:
        """How many rows the rule may add to those of the others."""
        table = self.split.table
        if self._spent is None:
            return table.n_rows
        return max(self.options.budget_in(table) - int(self._spent.sum()), 0)

    def fits_budget(self, mask: Bools) -> bool:
        return self._spent is None or int((mask & ~self._spent).sum()) <= self.room

    @property
    def lost_features(self) -> set[Hashable]:
        """The features of the previous rule that the new one may no longer use."""
        unfixed = set(self.previous.subjects if self.previous else ()) - set(self.fixed.subjects)
        return {name for name in unfixed if self.split.table.position(name) not in self.free}


@dataclass(frozen=True)
class Found:
    rule: Rule
    trace: Trace | None
    note: str | None = None


class Stopped(Exception):  # noqa: N818
    """A monitor raises this to end a search."""


class Monitor(Protocol):
    """Receives a search's progress every few milliseconds. Any call may raise `Stopped`."""

    def check(self) -> None: ...

    def annealing(self, frame: Frame, device: str) -> None: ...

    def finishing(self) -> None: ...
