"""A joint target in one subgroup, as shapes for an SVG that needs no script."""

from typing import NamedTuple

import numpy as np

from syflow_widgets.arrays import Bools, Floats
from syflow_widgets.charts.bins import Bins
from syflow_widgets.charts.histogram_svg import Tick, ticks_along
from syflow_widgets.charts.joint import contours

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
