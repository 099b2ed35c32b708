"""The policy on overlap: a rule may share rows with earlier rules, but may not repeat one.

Earlier and disliked rules *cover* their rows. A rule is a repeat if more than `NEAR_COPY` of its
rows are covered, if its Jaccard index with another's complement reaches `SAME_ROWS`, or if it only
loosens another's bounds. The `Objective` also scores a rule on its uncovered, or *fresh*, rows.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from syflow_widgets import tuning
from syflow_widgets.arrays import Bools
from syflow_widgets.rules import Rule
from syflow_widgets.search.request import Request
from syflow_widgets.stats.overlap import jaccard, share_inside


def covering(masks: Iterable[Bools], counted: Bools) -> tuple[Bools, ...]:
    """Return the masks that cover rows. A mask of all rows is dropped, as it would leave none."""
    return tuple(mask for mask in masks if not np.array_equal(mask, counted))


def is_near_copy(first: Bools, second: Bools) -> bool:
    return jaccard(first, second) >= tuning.NEAR_COPY


def rest_is_a_finding(request: Request) -> bool:
    """Return whether a rule's complement counts as a finding, as it does only for images.

    The remaining images have a look of their own. For numbers, the complement just mirrors the
    rule.
    """
    return not request.split.table.target.columns


def restates_another(request: Request, rule: Rule, mask: Bools, parent: Bools) -> bool:
    """Return whether `rule` is another rule's complement, or a new rule that only loosens one."""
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
        loosens = set(rule.subjects) == set(other.subjects) and share_inside(rows, mask) == 1
        if (negates and not negated) or (loosens and previous is None):
            return True
    return False


class Rivals:
    """The rules that a relearned rule must not copy. An overlap that it already had may stay."""

    def __init__(
        self,
        old: Bools,
        earlier: Sequence[Bools],
        later: Sequence[Bools],
        disliked: Sequence[Bools],
    ) -> None:
        """Take the masks of the old rule and of its rivals.

        A `later` rule covers its rows only once a search has returned a copy of that rule.
        """
        self._masks = [*disliked, *earlier, *later]
        self._disliked = len(disliked)
        first = enumerate([*disliked, *earlier])
        self._covering = {j for j, mask in first if share_inside(old, mask) <= 0.5}
        alike = [jaccard(old, mask) for mask in self._masks]
        self._limits = {j: tuning.NEAR_COPY for j, x in enumerate(alike) if x < tuning.NEAR_COPY}
        # The rule may stay among disliked rows, but may not grow into the disliked rule.
        for j in range(len(disliked)):
            self._limits[j] = max(tuning.NEAR_COPY, (1 + alike[j]) / 2)

    @property
    def covered(self) -> tuple[Bools, ...]:
        return tuple(self._masks[j] for j in sorted(self._covering))

    def cover_copies_of(self, new: Bools) -> bool:
        """Cover the rows of the rivals that `new` copies. Return whether to search again."""
        copied = self._copied_by(new) - self._covering
        self._covering |= copied
        return bool(copied)

    def is_disliked(self, new: Bools) -> bool:
        return any(j < self._disliked for j in self._copied_by(new))

    def _copied_by(self, new: Bools) -> set[int]:
        return {j for j, limit in self._limits.items() if jaccard(new, self._masks[j]) >= limit}
