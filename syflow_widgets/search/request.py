"""What a search is asked, how it reports, and what it answers."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, Protocol

from syflow_widgets.arrays import Bools
from syflow_widgets.rules import Rule
from syflow_widgets.search.options import Options
from syflow_widgets.search.split import DataSplit
from syflow_widgets.search.trace import Frame, Trace

Side = Literal["lower", "upper", "both"]


@dataclass(frozen=True, eq=False)
class Request:
    """A request for one rule.

    Attributes:
        free: The positions of the features to learn, each with the bounds that may move.
        fixed: Conditions that the rule keeps exactly.
        previous: The rule that is being learned again, if any.
        others: All the other rules in the list.
        covered: The masks of those that have a claim on their rows, and of the disliked rules.
        disliked: The masks of the rules that the analyst wants no more of.
        within: The parent, if an exception is wanted. Its conditions are among the fixed ones.
        most_share: The rule holds less than this share of the parent's rows.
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


@dataclass(frozen=True)
class Found:
    rule: Rule
    trace: Trace | None
    note: str | None = None


class Stopped(Exception):  # noqa: N818
    """Raised through a search to end it."""


class Monitor(Protocol):
    """Hears from a search every few milliseconds. Any call may raise `Stopped`."""

    def check(self) -> None: ...

    def annealing(self, frame: Frame, device: str) -> None: ...

    def finishing(self) -> None: ...
