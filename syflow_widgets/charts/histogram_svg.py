"""A subgroup's histogram over the population's, as shapes for an SVG that needs no script."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from syflow_widgets.arrays import Bools, Floats
from syflow_widgets.charts.bins import Bins, round_step
from syflow_widgets.charts.dates import MILLISECONDS_A_DAY, date_text
from syflow_widgets.charts.formatting import number

MOST_TICKS = 5


class Bar(NamedTuple):
    """Places and lengths are percentages of the plot's width and height."""

    left: float
    width: float
    height: float
    hint: str


class Tick(NamedTuple):
    place: float
    text: str


@dataclass(frozen=True)
class HistogramShapes:
    population: list[Bar]
    subgroup: list[Bar]
    x_ticks: list[Tick]
    y_ticks: list[Tick]


def histogram_shapes(bins: Bins, mask: Bools) -> HistogramShapes:
    """Histograms lie over each other, and the bars of levels stand side by side."""
    everyone, inside = bins.shares(bins.codes >= 0), bins.shares(mask)
    top = float(max(everyone.max(), inside.max()))
    spans = ((0.14, 0.49), (0.51, 0.86)) if bins.kind == "levels" else ((0.04, 0.96),) * 2
    return HistogramShapes(
        _bars(bins, everyone, top, *spans[0]),
        _bars(bins, inside, top, *spans[1]),
        ticks_along(bins),
        [Tick(100 * share / top, f"{100 * share:g}%") for share in _round_values(0, top)],
    )


def _bars(bins: Bins, shares: Floats, top: float, start: float, end: float) -> list[Bar]:
    room = 100 / len(shares)
    return [
        Bar((i + start) * room, (end - start) * room, 100 * share / top, f"{name}: {share:.1%}")
        for i, (name, share) in enumerate(zip(bins.bar_names, shares.tolist(), strict=True))
        if share
    ]


def ticks_along(bins: Bins) -> list[Tick]:
    if bins.kind == "levels":
        return [Tick(100 * (i + 0.5) / len(bins.labels), x) for i, x in enumerate(bins.labels)]
    low, high = bins.edges[[0, -1]].tolist()
    unit, text = (MILLISECONDS_A_DAY, date_text) if bins.kind == "date" else (1, number)
    places = (unit * value for value in _round_values(low / unit, high / unit))
    return [Tick(100 * (at - low) / (high - low), text(at, high - low)) for at in places]


def _round_values(low: float, high: float) -> list[float]:
    step = round_step((high - low) / MOST_TICKS)
    return list(step * np.arange(math.ceil(low / step), math.floor(high / step) + 1))
