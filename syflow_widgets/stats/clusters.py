"""Statistics of rows that come in clusters, and so are not independent."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from syflow_widgets.arrays import Bools, Floats, Ints, Numbers
from syflow_widgets.stats.weighted import effective_count, mean


def intraclass_correlation(values: Numbers, clusters: Ints) -> float:
    """The share of the values' variance that lies between the clusters."""
    centred, sizes = values - values.mean(), np.bincount(clusters)
    between = np.bincount(clusters, centred) ** 2 @ (1 / sizes.clip(1))
    return _variance_share(float(between), float(centred @ centred), sizes)


def level_correlation(levels: Ints, clusters: Ints) -> float:
    """The intraclass correlation of levels that have no order: that of their indicators."""
    sizes, width = np.bincount(clusters), int(levels.max()) + 1
    cells, counts = np.unique(clusters.astype(np.int64) * width + levels, return_counts=True)
    overall = np.square(np.bincount(levels), dtype=float).sum() / len(levels)
    between = (np.square(counts, dtype=float) / sizes[cells // width]).sum() - overall
    return _variance_share(float(between), float(len(levels) - overall), sizes)


def _variance_share(between: float, total: float, sizes: Ints) -> float:
    """The one-way ANOVA estimate, from sums of squares."""
    rows, count = int(sizes.sum()), int(np.count_nonzero(sizes))
    if not 1 < count < rows or total <= 0:
        return 0.0
    typical = (rows - rows / effective_count(sizes)) / (count - 1)
    across, within = between / (count - 1), max(total - between, 0) / (rows - count)
    return float(np.clip((across - within) / (across + (typical - 1) * within), 0, 1))


class Observations(NamedTuple):
    """Each array has an entry for each row. With no `clusters`, rows are independent.

    Attributes:
        variances: In proportion to each value's own, if those differ by design.
    """

    values: Floats
    clusters: Ints | None = None
    weights: Floats | None = None
    variances: Floats | None = None

    def fewest_cases(self, cells: Sequence[Bools]) -> int:
        """The clusters, or the rows, in the cell that has fewest."""
        clusters = self.clusters
        sizes = cells if clusters is None else (np.bincount(clusters[cell]) for cell in cells)
        return min(int(np.count_nonzero(each)) for each in sizes)

    def mean_in(self, cell: Bools) -> float:
        return mean(self.values[cell], None if self.weights is None else self.weights[cell])


class MeanContrast(NamedTuple):
    """A difference of means, or any other sum of multiples of them.

    Attributes:
        error: Its cluster-robust standard error (CR2), which is Welch's for clusters of one row.
        pooled_error: The one that holds if all cells vary alike, as in Student's test.
        freedom: Degrees of freedom: the fewer of Bell and McCaffrey's, and Satterthwaite's.
    """

    estimate: float
    error: float
    pooled_error: float
    freedom: float

    @classmethod
    def of(
        cls,
        rows: Observations,
        cells: Sequence[Bools],
        multiples: Sequence[float] = (1, -1),
        evens_out: bool = False,
    ) -> "MeanContrast":
        """Each row is in one of the cells, and each cell has two clusters.

        `evens_out` lets a row of a large cluster weigh less.
        """
        values, ones = rows.values, np.ones(len(rows.values))
        clusters = np.arange(len(values)) if rows.clusters is None else rows.clusters
        weights, variances = (ones if x is None else x for x in (rows.weights, rows.variances))
        place, sizes = np.argmax(cells, axis=0), np.bincount(clusters)
        residuals = weights * (values - np.array([*map(rows.mean_in, cells)])[place])
        correlation = intraclass_correlation(residuals, clusters)
        variance = residuals @ residuals / (weights**2 @ variances)
        variance /= 1 - len(cells) / max(int(np.count_nonzero(sizes)), len(cells) + 1)
        weights = weights / (1 + (sizes[clusters] - 1) * correlation * evens_out)
        weights /= np.bincount(place, weights)[place]

        def by_cluster(terms: Floats) -> Floats:
            """[cells, clusters]."""
            return np.array([np.bincount(clusters[x], terms[x], len(sizes)) for x in cells])

        means, shares = np.bincount(place, weights * values), by_cluster(weights)
        terms = by_cluster(weights * (values - means[place])) / np.sqrt((1 - shares).clip(1e-9))
        terms *= np.array(multiples)[:, None]
        spreads = np.array(multiples)[place] * weights * np.sqrt(variances)
        parts = correlation * np.bincount(clusters, spreads) ** 2
        parts += (1 - correlation) * np.bincount(clusters, spreads**2)
        squares = np.square(terms).sum(axis=1) + 1e-30
        counts = np.array([effective_count(share) - 1 for share in shares]).clip(1)
        satterthwaite = squares.sum() ** 2 / (squares**2 / counts).sum()
        return cls(
            float(means @ multiples),
            float(np.linalg.norm(terms.sum(axis=0))),
            float(np.sqrt(variance * parts.sum())),
            max(min(effective_count(parts + 1e-30) - 1, satterthwaite), 1),
        )
