"""The policy on overlap: a rule may share rows with those before it, but may not repeat one.

Earlier and disliked rules *cover* their rows. A rule repeats them if more than `NEAR_COPY` of its
rows are covered, if it picks the `SAME_ROWS` as one's negation, or if it only loosens one's bounds.
The `Objective` scores a rule on its other rows, the *fresh* ones, too.
"""

from collections.abc import Iterable, Sequence

from syflow_widgets import tuning
from syflow_widgets.arrays import Bools
from syflow_widgets.rules import Rule
from syflow_widgets.search.request import Request
from syflow_widgets.stats.overlap import jaccard, share_inside


def covering(masks: Iterable[Bools]) -> tuple[Bools, ...]:
    """A rule of all rows covers none."""
    return tuple(mask for mask in masks if not mask.all())


def is_near_copy(first: Bools, second: Bools) -> bool:
    return jaccard(first, second) >= tuning.NEAR_COPY


def rest_is_a_finding(request: Request) -> bool:
    """Other images have a look of their own, where other numbers are merely the opposite."""
    return not request.split.table.target.columns


def restates_another(request: Request, rule: Rule, mask: Bools, parent: Bools) -> bool:
    """Whether it is another rule negated, or a new one that only loosens another's bounds."""
    if rest_is_a_finding(request) or not request.free or not request.covered:
        return False
    table = request.split.table
    previous = table.mask(request.previous) if request.previous else None
    for other in request.others:
        rows = table.mask(other)
        negates, negated = (
            x is not None and jaccard(x, parent & ~rows) >= tuning.SAME_ROWS
            for x in (mask, previous)
        )
        loosens = set(rule.features) == set(other.features) and share_inside(rows, mask) == 1
        if (negates and not negated) or (loosens and previous is None):
            return True
    return False


class Rivals:
    """What a rule that is learned again must keep clear of. An overlap that it had may stay."""

    def __init__(
        self,
        old: Bools,
        earlier: Sequence[Bools],
        later: Sequence[Bools],
        disliked: Sequence[Bools],
    ) -> None:
        """`later` rules cover their rows only once the new rule has come out as a copy of one."""
        self._masks = [*disliked, *earlier, *later]
        self._disliked = len(disliked)
        first = enumerate([*disliked, *earlier])
        self._covering = {j for j, mask in first if share_inside(old, mask) <= 0.5}
        alike = [jaccard(old, mask) for mask in self._masks]
        self._limits = {j: tuning.NEAR_COPY for j, x in enumerate(alike) if x < tuning.NEAR_COPY}
        # It may stay among disliked rows, but may not grow into the disliked rule.
        for j in range(len(disliked)):
            self._limits[j] = max(tuning.NEAR_COPY, (1 + alike[j]) / 2)

    @property
    def covered(self) -> tuple[Bools, ...]:
        return tuple(self._masks[j] for j in sorted(self._covering))

    def cover_copies_of(self, new: Bools) -> bool:
        """Whether that changes anything, so that another search is due."""
        copied = self._copied_by(new) - self._covering
        self._covering |= copied
        return bool(copied)

    def is_disliked(self, new: Bools) -> bool:
        return any(j < self._disliked for j in self._copied_by(new))

    def _copied_by(self, new: Bools) -> set[int]:
        return {j for j, limit in self._limits.items() if jaccard(new, self._masks[j]) >= limit}
