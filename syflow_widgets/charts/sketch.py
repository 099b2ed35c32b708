"""A subgroup's histogram over the population's, as shapes for an SVG that needs no script."""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from syflow_widgets.arrays import Bools, Floats
from syflow_widgets.charts.bins import Bins, round_step
from syflow_widgets.charts.figures import number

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
class Sketch:
    population: list[Bar]
    subgroup: list[Bar]
    x_ticks: list[Tick]
    y_ticks: list[Tick]


def sketch(bins: Bins, mask: Bools) -> Sketch:
    """Histograms lie over each other, and the bars of levels stand side by side."""
    everyone, inside = bins.shares(bins.codes >= 0), bins.shares(mask)
    top = float(max(everyone.max(), inside.max()))
    spans = ((0.14, 0.49), (0.51, 0.86)) if bins.kind == "levels" else ((0.04, 0.96),) * 2
    return Sketch(
        _bars(bins, everyone, top, *spans[0]),
        _bars(bins, inside, top, *spans[1]),
        ticks_along(bins),
        [Tick(100 * share / top, f"{100 * share:g}%") for share in _round_values(0, top)],
    )


def _bars(bins: Bins, shares: Floats, top: float, start: float, end: float) -> list[Bar]:
    slot = 100 / len(shares)
    return [
        Bar((i + start) * slot, (end - start) * slot, 100 * share / top, f"{name}: {share:.1%}")
        for i, (name, share) in enumerate(zip(_bar_names(bins), shares.tolist(), strict=True))
        if share
    ]


def _bar_names(bins: Bins) -> list[str]:
    if bins.kind == "levels":
        return list(bins.labels)
    if bins.kind == "number":
        return [f"{low:,.12g} to {high:,.12g}" for low, high in pairwise(bins.edges)]
    runs = ((math.ceil(low), math.floor(high)) for low, high in pairwise(bins.edges))
    return [f"{first:,}" if first == last else f"{first:,} to {last:,}" for first, last in runs]


def ticks_along(bins: Bins) -> list[Tick]:
    if bins.kind == "levels":
        return [Tick(100 * (i + 0.5) / len(bins.labels), x) for i, x in enumerate(bins.labels)]
    low, high = bins.edges[[0, -1]].tolist()
    return [
        Tick(100 * (value - low) / (high - low), number(value, spread=high - low))
        for value in _round_values(low, high)
    ]


def _round_values(low: float, high: float) -> list[float]:
    step = round_step((high - low) / MOST_TICKS)
    return list(step * np.arange(math.ceil(low / step), math.floor(high / step) + 1))
