"""How the rows of rules relate."""

from collections.abc import Sequence

import numpy as np

from syflow_widgets.arrays import Bools


def jaccard(first: Bools, second: Bools) -> float:
    return int(np.count_nonzero(first & second)) / max(int(np.count_nonzero(first | second)), 1)


def share_inside(inner: Bools, outer: Bools) -> float:
    """The share of `inner`'s rows that `outer` holds too."""
    return int(np.count_nonzero(inner & outer)) / max(int(np.count_nonzero(inner)), 1)


def parents(masks: Sequence[Bools]) -> list[int | None]:
    """For each mask, the position of the smallest one that holds all its rows and more."""
    sizes = [int(np.count_nonzero(mask)) for mask in masks]
    by_size = sorted(range(len(masks)), key=sizes.__getitem__)
    return [
        next((j for j in by_size if sizes[j] > size and share_inside(mask, masks[j]) == 1), None)
        for mask, size in zip(masks, sizes, strict=True)
    ]
