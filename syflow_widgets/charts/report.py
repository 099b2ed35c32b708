"""The report: its charts as SVG shapes, and its template, which escapes every value."""

import math
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import jinja2
import numpy as np

from syflow_widgets.arrays import Bools, Floats
from syflow_widgets.charts.bins import Bins, round_step
from syflow_widgets.charts.joint import contours
from syflow_widgets.charts.plot import POPULATION_COLOUR, Plot, colour_of
from syflow_widgets.table import formatting
from syflow_widgets.table.formatting import MILLISECONDS_A_DAY, date_text, number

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
    if plot.places is not None:
        return _trend_shapes(plot.bins, plot.places, layers)
    top = max(float(np.nan_to_num(heights).max()) for heights in layers.values()) or 1
    factor, unit = (1, "") if plot.kind == "rates" else (100, "%")
    ticks = [Tick(100 * at / top, f"{factor * at:,g}{unit}") for at in _round_values(0, top)]
    if plot.kind == "survival":
        steps = {name: _steps(heights / top) for name, heights in layers.items()}
        return HistogramShapes([], [], steps, ticks_along(plot.bins), ticks)
    spans = ((0.14, 0.49), (0.51, 0.86)) if plot.bins.kind == "levels" else ((0.04, 0.96),) * 2
    behind, ahead = (_bars(plot, x, top, *y) for x, y in zip(layers.values(), spans, strict=True))
    return HistogramShapes(behind, ahead, {}, ticks_along(plot.bins), ticks)


def _trend_shapes(axis: Bins, places: Floats, layers: dict[str, Floats]) -> HistogramShapes:
    known = np.concatenate([each[~np.isnan(each)] for each in layers.values()])
    low, span = float(known.min()), float(np.ptp(known)) or 1
    ticks = [
        Tick(100 * (at - low) / span, number(at, span)) for at in _round_values(low, low + span)
    ]
    across = np.interp(places, axis.edges, [0, 100])
    lines = {name: _points(across, 100 - 100 * (x - low) / span) for name, x in layers.items()}
    return HistogramShapes([], [], lines, ticks_along(axis), ticks)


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
    return _points(across, down)


def _points(across: Floats, down: Floats) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(across, down, strict=False) if y == y)


def ticks_along(bins: Bins) -> list[Tick]:
    if bins.kind == "levels":
        return [Tick(100 * (i + 0.5) / len(bins.labels), x) for i, x in enumerate(bins.labels)]
    low, high = bins.edges[[0, -1]].tolist()
    unit, text = (MILLISECONDS_A_DAY, date_text) if bins.kind == "date" else (1, number)
    places = (unit * value for value in _round_values(low / unit, high / unit))
    return [Tick(100 * (at - low) / (high - low), text(at, high - low)) for at in places]


class Step(NamedTuple):
    """A line of a waterfall. `spans` have a class, a left end and a width, in percent."""

    label: str | None
    name: str
    figure: str
    spans: list[tuple[str, float, float]]


def waterfall_spans(start: float, moves: Floats) -> list[list[tuple[str, float, float]]]:
    """A mark for the earlier figure, bars for each part's mix and rate, and a mark for the later.

    `moves` is [parts, 2].
    """
    path = start + np.append(0, moves.cumsum())
    places = (100 * (path - path.min()) / (np.ptp(path) or 1)).tolist()
    bars = [(min(ends), abs(ends[1] - ends[0])) for ends in pairwise(places)]
    parts = [
        [("mix", *mix), ("rate", *rate)] for mix, rate in zip(bars[::2], bars[1::2], strict=True)
    ]
    return [[("end", places[0], 0)], *parts, [("end", places[-1], 0)]]


def _round_values(low: float, high: float) -> list[float]:
    step = round_step((high - low) / MOST_TICKS)
    return list(step * np.arange(math.ceil(low / step), math.floor(high / step) + 1))


SHADES = 16


class PairShapes(NamedTuple):
    """Each line is the points of a polygon, in percentages of the plot's width and height."""

    population: list[str]
    subgroup: list[str]
    x_ticks: list[Tick]
    y_ticks: list[Tick]


class Picture(NamedTuple):
    """For each opacity, a path through the pixels that have it."""

    height: int
    width: int
    paths: dict[float, str]


def pair_shapes(across: Bins, up: Bins, mask: Bools) -> PairShapes:
    top_left = np.array([across.edges[0], up.edges[-1]])
    extent = np.array([across.edges[-1], up.edges[0]]) - top_left

    def polygons(rows: Bools) -> list[str]:
        lines = (100 * (points - top_left) / extent for _, points in contours(across, up, rows))
        return [" ".join(f"{x:.1f},{y:.1f}" for x, y in line) for line in lines]

    everyone = np.ones_like(mask)
    return PairShapes(polygons(everyone), polygons(mask), ticks_along(across), ticks_along(up))


def picture(image: Floats) -> Picture:
    shades = np.round(image * SHADES) / SHADES
    paths = {
        shade: "".join(f"M{x} {y}h1v1h-1" for y, x in np.argwhere(shades == shade))
        for shade in np.unique(shades[shades > 0]).tolist()
    }
    return Picture(image.shape[0], image.shape[1], paths)


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("syflow_widgets.charts"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals["population_colour"] = POPULATION_COLOUR
_TEMPLATES.filters |= {
    "colour": colour_of,
    "count": "{:,}".format,
    "p_value": formatting.p_value,
    "percent": partial(formatting.percent, decimals=1),
}


def render_report(**contents: Any) -> str:
    return _TEMPLATES.get_template("report.html").render(contents)
