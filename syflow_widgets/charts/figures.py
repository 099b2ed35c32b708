"""Numbers as a report prints them."""

import math

import numpy as np

from syflow_widgets.arrays import Numbers

NO_FIGURE = "–"


def spread_of(values: Numbers) -> float:
    """The span of the middle half, which no outlier widens, or else of all values."""
    low, high = np.quantile(values, [0.25, 0.75])
    return float(high - low or np.ptp(values))


def number(value: float, spread: float) -> str:
    """With enough decimals to place it among values that span `spread`."""
    if math.isnan(value):
        return NO_FIGURE
    if not 1e-9 < spread < 1e15:
        return f"{value:.4g}"
    decimals = max(2 - math.floor(math.log10(spread)), 0)
    text = f"{value:z,.{decimals}f}"
    return text.rstrip("0").rstrip(".") if decimals else text


def percent(share: float) -> str:
    if math.isnan(share):
        return NO_FIGURE
    return "<0.1%" if 0 < share < 0.001 else f"{share:.1%}"


def p_value(p: float | None) -> str:
    if p is None:
        return NO_FIGURE
    return "<0.0001" if p < 1e-4 else f"{p:.2g}"
