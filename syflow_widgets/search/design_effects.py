"""How much more luck there is when rows come in groups.

Thirty pupils of one class share their class's luck. So a condition that picks whole classes gains
many times the usual nats by chance, and one that splits every class gains no more than usual.
"""

from typing import NamedTuple, TypeVar

import numpy as np

from syflow_widgets.arrays import Floats, Ints
from syflow_widgets.stats.clusters import intraclass_correlation, level_correlation
from syflow_widgets.stats.target_bins import TargetBins
from syflow_widgets.stats.weighted import effective_count
from syflow_widgets.table import Table
from syflow_widgets.table.discretizer import Discretizer

SAMPLE_ROWS = 50_000
Effect = TypeVar("Effect", float, Floats)


class DesignEffects(NamedTuple):
    """How many times the usual variance the groups cause (Kish, 1965). It is 1 with no groups.

    Attributes:
        of_features: By position, for the target's level or spread under a condition on it.
        of_shape: For the counts in the target's bins, on average (Rao and Scott, 1981).
        rows_per_group: About the fewest rows that a rule takes of each group that it reaches. It
            is near 0 if some feature splits the groups.
    """

    of_features: Floats
    of_shape: float = 1.0
    rows_per_group: float = 0.0

    @classmethod
    def of(
        cls,
        discretizer: Discretizer,
        table: Table,
        rows: Ints,
        bins: TargetBins,
        points: Floats | None,
    ) -> "DesignEffects":
        """`rows` are in random order. `points` are those of a joint target."""
        if table.groups is None:
            return cls(np.ones(len(table.features)))
        companions = len(rows) / effective_count(np.bincount(table.groups.codes[rows])) - 1
        size = len(rows) / table.groups.count_in(rows)
        rows = rows[:SAMPLE_ROWS]
        groups, codes = table.groups.codes[rows], bins.codes[rows]
        shape = level_correlation(codes, groups)
        scores = [] if points is None else list(points[rows].T)
        scores += [codes, abs(codes - codes.mean())] if bins.is_ordered else []
        target = max([shape, *(intraclass_correlation(each, groups) for each in scores)])
        features = [
            (intraclass_correlation if is_ordered else level_correlation)(own, groups)
            for own, is_ordered in zip(discretizer.bins(rows), discretizer.is_ordered, strict=True)
        ]
        return cls(
            1 + companions * target * np.array(features),
            1 + companions * shape,
            size * min(features),
        )


def in_sample(design_effect: Effect, share: float) -> Effect:
    """A random share of the rows holds that share of each row's companions."""
    return 1 + (design_effect - 1) * share
