"""A quick test of whether both ends of a range differ from its middle, and in the same way.

Few ranges pass it, so it saves a search from fitting the target for each range that could wrap.
"""

from functools import cache

import numpy as np

from syflow_widgets.arrays import Floats, Ints
from syflow_widgets.search.objective import Objective

# A gap must pass the first to be fitted, and the best of all gaps the second to make a start. The
# fitted test then asks for about the second.
LEAST_Z, CLEAR_Z = 3.0, 4.0


def projection(objective: Objective) -> Floats:
    """Return the matrix that turns sums into their number of rows, and then a few contrasts."""
    contrasts = objective.model.contrasts()
    own = np.column_stack([objective.rows(np.eye(len(contrasts))), contrasts])
    return np.tile(own, (2 if objective.fresh else 1, 1))


def weaker_end(lows: Floats, highs: Floats, middles: Floats) -> Floats:
    """Return the z score of the end that differs less, or 0 where the two differ in unlike ways.

    The arguments are sums after their `projection`.
    """
    parts = np.array([lows.T, highs.T, middles.T])
    counts = parts[:, 0].clip(1e-9)
    means = parts[:, 1:] / counts[:, None]
    gaps = means[:2] - means[2]
    squares = np.square(gaps).sum(axis=1) / (1 / counts[:2] + 1 / counts[2])
    return np.asarray(np.sqrt(squares.min(axis=0)) * ((gaps[0] * gaps[1]).sum(axis=0) > 0))


@cache
def _pairs(count: int) -> tuple[Ints, ...]:
    return np.triu_indices(count, 1)


def best_gap(bins: Floats) -> tuple[float, int, int]:
    """Return the highest `weaker_end` over a feature's projected bins, and where its gap lies."""
    prefix = bins.cumsum(axis=0)
    before, last = _pairs(len(bins) - 1)
    if not len(before):
        return 0.0, 0, 0
    z = weaker_end(prefix[before], prefix[-1] - prefix[last], prefix[last] - prefix[before])
    best = int(z.argmax())
    return float(z[best]), int(before[best]) + 1, int(last[best]) + 1
