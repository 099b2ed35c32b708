"""A subgroup's histogram over the population's, as shapes for an SVG that needs no script."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from syflow_widgets.arrays import Floats
from syflow_widgets.charts.bins import Bins, round_step
from syflow_widgets.charts.dates import MILLISECONDS_A_DAY, date_text
from syflow_widgets.charts.formatting import number
from syflow_widgets.charts.plot import Plot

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
    """`steps` has the points of a line for the population and the subgroup, in place of bars."""

    population: list[Bar]
    subgroup: list[Bar]
    steps: dict[str, str]
    x_ticks: list[Tick]
    y_ticks: list[Tick]


def histogram_shapes(plot: Plot) -> HistogramShapes:
    """Histograms lie over each other, and the bars of levels stand side by side."""
    layers = {"population": plot.backdrop.heights, "subgroup": plot.subject.heights}
    top = max(float(np.nan_to_num(heights).max()) for heights in layers.values()) or 1
    factor, unit = (1, "") if plot.kind == "rates" else (100, "%")
    ticks = [Tick(100 * at / top, f"{factor * at:,g}{unit}") for at in _round_values(0, top)]
    if plot.kind == "survival":
        steps = {name: _steps(heights / top) for name, heights in layers.items()}
        return HistogramShapes([], [], steps, ticks_along(plot.bins), ticks)
    spans = ((0.14, 0.49), (0.51, 0.86)) if plot.bins.kind == "levels" else ((0.04, 0.96),) * 2
    behind, ahead = (_bars(plot, x, top, *y) for x, y in zip(layers.values(), spans, strict=True))
    return HistogramShapes(behind, ahead, {}, ticks_along(plot.bins), ticks)


def _bars(plot: Plot, heights: Floats, top: float, start: float, end: float) -> list[Bar]:
    room, named = 100 / len(heights), zip(plot.bins.bar_names, heights.tolist(), strict=True)
    return [
        Bar(
            (i + start) * room,
            (end - start) * room,
            100 * height / top,
            f"{name}: {plot.height_text(height)}",
        )
        for i, (name, height) in enumerate(named)
        if height > 0
    ]


def _steps(heights: Floats) -> str:
    across, down = np.linspace(0, 100, len(heights)).repeat(2)[1:], 100 - 100 * heights.repeat(2)
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(across, down, strict=False) if y == y)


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
