"""How the rows of rules relate."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

import numpy as np

from syflow_widgets.arrays import Bools
from syflow_widgets.stats import coding
from syflow_widgets.stats.joint import JointSpace
from syflow_widgets.table import Target
from syflow_widgets.table.discretizer import bin_starts

Kind = Literal["exception", "redundant", "uncertain", "dominated", "interaction"]
# Few bins, since each one more is one more probability that a difference has to pay for.
QUANTILES = np.arange(1, 5) / 5


class Overlap(NamedTuple):
    """The rows that two rules share.

    Attributes:
        second_leads: Whether the second rule is the outer one, or the one that wins there.
        fewest: The rows in the smallest of the parts that were compared.
    """

    size: int
    jaccard: float
    kind: Kind
    second_leads: bool
    fewest: int


def jaccard(first: Bools, second: Bools) -> float:
    return int(np.count_nonzero(first & second)) / max(int(np.count_nonzero(first | second)), 1)


def share_inside(inner: Bools, outer: Bools) -> float:
    """The share of `inner`'s rows that `outer` holds too."""
    return int(np.count_nonzero(inner & outer)) / max(int(np.count_nonzero(inner)), 1)


def holders_of(masks: Sequence[Bools]) -> list[list[int]]:
    """For each mask, the positions of those that hold all its rows and more, smallest first."""
    sizes = [int(np.count_nonzero(mask)) for mask in masks]
    by_size = sorted(range(len(masks)), key=sizes.__getitem__)
    return [
        [j for j in by_size if sizes[j] > size and share_inside(mask, masks[j]) == 1]
        for mask, size in zip(masks, sizes, strict=True)
    ]


def overlap_of(
    first: Bools, second: Bools, differ: Callable[[Bools, Bools], bool]
) -> Overlap | None:
    """How two rules overlap, or None if they share no row."""
    shared, rests = first & second, (first & ~second, second & ~first)
    size = int(np.count_nonzero(shared))
    if size == 0:
        return None
    has_rest = [bool(rest.any()) for rest in rests]
    differs = [differ(shared, rest) for rest in rests]
    kind: Kind
    if all(has_rest):
        kind = "interaction" if all(differs) else "dominated" if any(differs) else "uncertain"
        # The winner is the one that the shared rows are like.
        second_leads = differs == [True, False]
    else:
        kind, second_leads = "exception" if any(differs) else "redundant", has_rest[1]
    fewest = min(size, *(int(np.count_nonzero(rest)) or size for rest in rests))
    return Overlap(size, jaccard(first, second), kind, second_leads, fewest)


def targets_differ(first: Bools, second: Bools, target: Target | JointSpace) -> bool:
    """Whether the targets of two sets of rows differ, on the bins or classes that they fill."""
    if isinstance(target, JointSpace):
        codes = target.contrast(first, first | second).codes
        target = Target("log-ratio", None, "numeric", np.where(codes < 0, np.nan, codes))
    parts = [target.values[rows & target.known] for rows in (first, second)]
    if not all(map(len, parts)):
        return False
    pooled = np.sort(np.concatenate(parts))
    if target.kind == "class":
        cuts = np.unique(pooled)[1:]
    else:
        cuts = pooled[bin_starts(pooled, QUANTILES)]
    bins = (np.searchsorted(cuts, values, side="right") for values in parts)
    return coding.differ(*(np.bincount(each, minlength=len(cuts) + 1) for each in bins))
