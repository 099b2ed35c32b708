"""Keeps one wild value, such as a 9999 for "unknown", from deciding which way a mean lies."""

import numpy as np

from syflow_widgets.arrays import Floats, Numbers

ROWS_PER_OUTLIER = 2_000


def winsorizing_limits(values: Numbers) -> tuple[float, float]:
    """The range of the values without the most extreme one, and one more in 2,000, at each end."""
    extreme = 1 + len(values) // ROWS_PER_OUTLIER
    if len(values) > 2 * extreme:
        low, high = np.partition(values, [extreme, -extreme - 1])[[extreme, -extreme - 1]]
        if low < high:  # Or else the extremes are all that varies.
            return float(low), float(high)
    return -np.inf, np.inf


def winsorized(values: Numbers) -> Floats:
    return np.asarray(values.clip(*winsorizing_limits(values)), dtype=float)
