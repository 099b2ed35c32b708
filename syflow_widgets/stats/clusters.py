"""Statistics of rows that come in clusters, and so are not independent."""

from typing import NamedTuple

import numpy as np

from syflow_widgets.arrays import Bools, Floats, Ints, Numbers


def effective_count(sizes: Numbers) -> float:
    """How many equal parts would be as steady as parts of these sizes (Kish, 1965)."""
    return float(sizes.sum() ** 2 / np.square(sizes, dtype=float).sum()) if sizes.any() else 0.0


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


class ClusteredDifference(NamedTuple):
    """The difference of two means.

    Attributes:
        error: Its cluster-robust standard error (CR2), which is Welch's for clusters of one row.
        pooled_error: The one that holds if both sides vary alike, as in Student's test.
        freedom: Degrees of freedom: the fewer of Bell and McCaffrey's, and Satterthwaite's.
    """

    estimate: float
    error: float
    pooled_error: float
    freedom: float

    @classmethod
    def of(
        cls, values: Floats, inside: Bools, clusters: Ints, evens_out: bool = False
    ) -> "ClusteredDifference":
        """Each side needs two clusters. `evens_out` lets a row of a large cluster weigh less."""
        sides = inside, ~inside
        residuals = values - np.where(inside, *(values[side].mean() for side in sides))
        correlation = intraclass_correlation(residuals, clusters)
        sizes = np.bincount(clusters)
        weights = 1 / (1 + (sizes[clusters] - 1) * correlation * evens_out)
        weights /= np.where(inside, *(weights[side].sum() for side in sides))

        def by_cluster(terms: Floats, side: Bools) -> Floats:
            return np.asarray(np.bincount(clusters[side], terms[side], minlength=len(sizes)))

        means = [float(weights[side] @ values[side]) for side in sides]
        shares = [by_cluster(weights, side) for side in sides]
        own, other = (
            by_cluster(weights * (values - mean), side) / np.sqrt(1 - share)
            for side, mean, share in zip(sides, means, shares, strict=True)
        )
        parts = correlation * (shares[0] - shares[1]) ** 2
        parts += (1 - correlation) * np.bincount(clusters, weights**2)
        variance = (
            residuals @ residuals / len(values) / (1 - 2 / max(int(np.count_nonzero(sizes)), 3))
        )
        squares = np.array([own @ own, other @ other]) + 1e-30
        counts = np.array([effective_count(share) - 1 for share in shares]).clip(1)
        satterthwaite = squares.sum() ** 2 / (squares**2 / counts).sum()
        return cls(
            means[0] - means[1],
            float(np.linalg.norm(own - other)),
            float(np.sqrt(variance * parts.sum())),
            max(min(effective_count(parts + 1e-30) - 1, satterthwaite), 1),
        )


def fewest_clusters(inside: Bools, clusters: Ints) -> int:
    """On the side that has fewer."""
    return min(int(np.count_nonzero(np.bincount(clusters[side]))) for side in (inside, ~inside))
