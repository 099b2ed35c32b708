"""Starts for what pays only in two steps, such as an XOR, where no single condition shows it."""

from collections.abc import Callable
from itertools import product

import numpy as np

from syflow_widgets.arrays import Floats
from syflow_widgets.search.sample import Box, Sample

PAIRS = 2
PAIR_BUDGET = 6e7  # Rows times features squared.
PAIR_ROWS = (1_500, 16_000)


def weighted_products(waves: Floats, targets: Floats) -> Floats:
    """F·diag(t)·Fᵀ, for F [columns, rows] and each t of [targets, rows]."""
    return np.stack([(waves * each) @ waves.T for each in targets])


def interacting_corners(
    sample: Sample,
    contrasts: Floats,
    products: Callable[[Floats, Floats], Floats] = weighted_products,
) -> list[Box]:
    """The quadrants of the pairs of columns whose product the target depends on beyond chance.

    With F = cos(π·rank) of each column and t a contrast of the target, F·diag(t)·Fᵀ holds all
    pairs. `contrasts` is [sums, a few], and rows of later groups than it has are left out.
    """
    columns, statistics = len(sample.features), sample.statistics
    wanted = int(np.clip(PAIR_BUDGET / columns**2, *PAIR_ROWS))
    rows = np.flatnonzero(statistics.groups < len(contrasts) // statistics.depth)[:wanted]
    if columns < 2 or len(rows) == 0 or contrasts.shape[1] == 0:
        return []
    some = sample.with_rows(rows)
    waves = np.cos(np.pi * some.ranks).astype(np.float32)[some.bins + some.offsets[:-1, None]]
    waves -= waves.mean(axis=1, keepdims=True)
    waves /= np.sqrt(np.square(waves).mean(axis=1, keepdims=True)) + 1e-6
    scores = some.statistics.dot(contrasts).astype(np.float32)
    squares = np.triu(np.square(products(waves, (scores - scores.mean(axis=0)).T)).sum(axis=0), 1)
    best = np.argpartition(-squares, PAIRS, axis=None)[:PAIRS]
    by_chance = (4 * np.log(columns) + 4 * contrasts.shape[1]) * len(rows)
    pairs = sorted(divmod(int(i), columns) for i in best if squares.flat[i] > by_chance)
    return [box for pair in pairs for box in _quadrants(sample, pair)]


def _quadrants(sample: Sample, pair: tuple[int, int]) -> list[Box]:
    """The four boxes that cut each of two columns in half."""
    lows = {int(sample.features[j]): sample.with_columns(np.array([j])).ranks < 0.5 for j in pair}
    halves = [[(feature, low), (feature, ~low)] for feature, low in lows.items()]
    return [dict(corner) for corner in product(*halves)]
