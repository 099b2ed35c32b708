"""A joint target as points with a few well-scaled coordinates, and back again."""

import numpy as np

from syflow_widgets.arrays import Floats, Ints
from syflow_widgets.table import JointTarget

MOST_AXES = 16
JITTER_SEED = 0x5E1F_10E5  # Not one that a user's features may have been drawn with.
SAMPLE_VALUES = 2_000_000
SAMPLE_ROWS = 500, 20_000


class Embedding:
    """Columns become normal scores, so that units, skew and outliers stop mattering.

    Images, and more columns than `MOST_AXES`, then give their whitened principal components: on
    raw pixels, two flows differ even where the images do not.
    """

    def __init__(self, target: JointTarget, rows: Ints) -> None:
        """Fit it to `rows`, which are in random order."""
        wanted = int(np.clip(SAMPLE_VALUES / target.values.shape[1], *SAMPLE_ROWS))
        sample = target.values[rows[:wanted]]
        self._sorted = np.sort(sample, axis=0)
        self._varies = self._sorted[0] < self._sorted[-1]
        self._is_ranked = target.image_shape is None
        self._is_reduced = not self._is_ranked or self._varies.sum() > MOST_AXES
        scores = self._scores(sample)
        self._centre = scores.mean(axis=0)
        self._to_points = self._to_scores = np.eye(min(len(self._centre), MOST_AXES))
        if self._is_reduced and self._varies.any():
            axes, spreads = _principal_axes(scores - self._centre)
            self._to_points, self._to_scores = axes.T / spreads, axes * spreads[:, None]

    def points(self, values: Floats) -> Floats:
        """[rows, axes], from values [rows, columns]. A row with a gap gets some point too."""
        points: Floats = (np.nan_to_num(self._scores(values) - self._centre)) @ self._to_points
        return points.astype(np.float32)

    def values(self, points: Floats) -> Floats:
        """Only values that a column has shown, or pixels within their range."""
        from scipy.special import ndtr  # Slow to import.

        scores, seen = points @ self._to_scores + self._centre, self._sorted[:, self._varies]
        values = np.tile(self._sorted[0], (len(points), 1))
        if self._is_ranked:
            ranks = (ndtr(scores) * len(seen)).astype(int).clip(max=len(seen) - 1)
            values[:, self._varies] = np.take_along_axis(seen, ranks, axis=0)
        else:
            values[:, self._varies] = scores.clip(seen[0], seen[-1])
        return values

    def _scores(self, values: Floats) -> Floats:
        from scipy.special import ndtri

        values, seen = values[:, self._varies], self._sorted[:, self._varies]
        if not self._is_ranked:
            return values
        # A flow would collapse onto ties, so they are spread. Components do that by themselves.
        places = np.random.default_rng(JITTER_SEED).random(values.shape)
        if self._is_reduced:
            places[:] = 0.5
        for j, (column, own) in enumerate(zip(values.T, np.ascontiguousarray(seen.T), strict=True)):
            below, through = (own.searchsorted(column, side) for side in ("left", "right"))
            places[:, j] = below + (through - below) * places[:, j]
        scores: Floats = ndtri((places + 0.5) / (len(seen) + 1))
        return scores


def _principal_axes(centred: Floats) -> tuple[Floats, Floats]:
    """The leading axes [axes, columns], and the standard deviation along each."""
    from sklearn.decomposition import PCA  # Slow to import.

    fitted = PCA(min(MOST_AXES, *centred.shape), svd_solver="full").fit(centred)
    lengths = fitted.singular_values_
    kept = lengths > 1e-6 * lengths[0]
    return fitted.components_[kept], lengths[kept] / np.sqrt(len(centred))
