"""Altair charts of subgroups, and of joint targets."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from syflow_widgets.arrays import Bools, Floats
from syflow_widgets.charts.bins import axis_title, bin_target
from syflow_widgets.charts.drawing import colours, heading, plot_chart, position_on
from syflow_widgets.charts.joint import (
    HELD_SHARES,
    contours,
    divergent_columns,
    mean_image,
    pixel_range,
    thumbnails,
)
from syflow_widgets.charts.offline import OfflineColumn, OfflineRow
from syflow_widgets.charts.pictures.histogram import bin_every_class, distribution_plot
from syflow_widgets.charts.plot import GREY, Plot, Series, colour_of
from syflow_widgets.table import JointTarget, Target
from syflow_widgets.table.formatting import plural

ALL_ROWS = "All rows"
WIDTH, PLOT_HEIGHT = 520, 170
CONTOURS_SIDE, IMAGE_SIDE = 300, 72


@dataclass(frozen=True, eq=False)
class Group:
    """A subgroup to draw. Its label picks its colour.

    Attributes:
        size: Its number of rows, if the mask is only of a sample of the table.
        baseline: The name and the mask of the rows that its sentence compares it with.
    """

    label: str
    description: str
    mask: Bools
    size: int | None = None
    baseline: tuple[str, Bools] | None = None

    @property
    def name(self) -> str:
        size = int(self.mask.sum()) if self.size is None else self.size
        return f"{self.label}: {self.description} ({plural(size, 'row')})"


Rows = Mapping[str, tuple[str, Bools]]
"""The colour and the mask of each set of rows to draw, by its name. The last is the backdrop."""


def density_chart(
    target: Target, group: Group | None, shares: Sequence[Floats] = ()
) -> alt.LayerChart:
    """Draw the distribution of one column in a group, over that of its baseline.

    `shares`, if given, take the place of those of the masks, for the group and the baseline.
    """
    return plot_chart(_overlay(target, group, shares), WIDTH, PLOT_HEIGHT)


def _overlay(target: Target, group: Group | None, shares: Sequence[Floats] = ()) -> Plot:
    bins = bin_every_class(target)
    series = [
        Series(name, colour, bins.shares(mask), bins.weighted(None).counts(mask))
        for name, (colour, mask) in _rows_of(target, group).items()
    ]
    exact = [x._replace(heights=y, counts=None) for x, y in zip(series, shares, strict=False)]
    return distribution_plot(target, bins, exact or series)


def plots_chart(plots: Mapping[Group, Sequence[Plot]]) -> alt.VConcatChart:
    """Draw each group's plots under its name. Plots of arms stand in pairs."""
    charts = []
    for group, own in plots.items():
        width = WIDTH // min(len(own), 2)
        drawn = [plot_chart(plot, width, PLOT_HEIGHT) for plot in own]
        pairs = (alt.hconcat(*drawn[j : j + 2]) for j in range(0, len(own), 2))
        rows = alt.vconcat(*(pair.resolve_scale(color="independent") for pair in pairs))
        titled = rows.properties(title=heading(group.name, WIDTH))
        charts.append(titled.resolve_scale(color="independent"))
    return stacked(charts)


def stacked(charts: Sequence[Any]) -> alt.VConcatChart:
    """Put charts one above the other, each with its own colours and legend."""
    scales = dict.fromkeys(["color", "fill"], "independent")
    return OfflineColumn(vconcat=charts, spacing=28, resolve={"scale": scales})


def columns_chart(target: JointTarget, group: Group | None) -> alt.HConcatChart:
    """Draw contours of the pair of columns that differs most, and the leading columns alone."""
    shown = divergent_columns(target, [group.mask] if group else [])
    parts = [target.complete_parts[j] for j in shown]
    plots = [_overlay(part, group) for part in parts]
    plots = [x._replace(heights_title="") if x.kind == "histogram" else x for x in plots]
    marginals = [plot_chart(plot, 230, 120, has_legend=False) for plot in plots]
    stacks = [alt.vconcat(*marginals[first : first + 2]) for first in range(0, len(parts), 2)]
    pair = contour_chart(parts[0], parts[1], _rows_of(target, group), CONTOURS_SIDE, CONTOURS_SIDE)
    return OfflineRow(hconcat=[pair, *stacks], resolve={"scale": {"color": "independent"}})


def images_chart(
    target: JointTarget, group: Group | None, draws: Sequence[Floats]
) -> alt.VConcatChart:
    """Draw a group's mean image and the `draws` from its flow, above its baseline's mean."""
    span, strips = pixel_range(target), []
    named = _rows_of(target, group).items()
    for (name, (_, mask)), drawn in zip(named, [*draws, target.values[:0]], strict=True):
        if (rows := mask & target.known).any():
            images = {"Mean": mean_image(target, rows, span)} | named_draws(target, drawn, span)
            strips.append(image_strip(images).properties(title=heading(name, WIDTH)))
    return OfflineColumn(vconcat=strips)


def named_draws(target: JointTarget, draws: Floats, span: tuple[float, float]) -> dict[str, Floats]:
    return {f"Draw {j}": image for j, image in enumerate(thumbnails(target, draws, span), 1)}


def _rows_of(target: Target, group: Group | None) -> Rows:
    """Return a group's rows, and a backdrop: its baseline if it has one, or else all rows."""
    own = {group.name: (colour_of(group.label), group.mask)} if group else {}
    name, mask = (group and group.baseline) or (ALL_ROWS, target.known)
    return own | {name: (GREY, mask & target.known)}


def contour_chart(across: Target, up: Target, rows: Rows, width: int, height: int) -> alt.Chart:
    """Draw the highest-density regions of two columns, for each set of rows."""
    bins = bin_target(across), bin_target(up)
    lines = [
        (name, share, *points.T.tolist(), list(range(len(points))))
        for name, (_, mask) in reversed([*rows.items()])
        for share, points in contours(*bins, mask)
    ]
    data = pd.DataFrame(lines, columns=["group", "share", "x", "y", "turn"])
    held = " and ".join(f"{share:.0%}" for share in sorted(HELD_SHARES))
    chart: alt.Chart = (
        alt.Chart(data.reset_index(names="line"), width=width, height=height, view={"stroke": None})
        .transform_flatten(["x", "y", "turn"])
        .mark_line(strokeJoin="round", strokeWidth=1.5, fillOpacity=0.16, aria=False)
        .encode(
            x=alt.X("x", **position_on(bins[0], axis_title(across), width)),
            y=alt.Y("y", **position_on(bins[1], axis_title(up), height)),
            color=(colour := colours({name: own[0] for name, own in rows.items()}, width, True)),
            fill=alt.Fill("group:N", scale=colour["scale"], legend=None),
            detail="line:N",
            order="turn:Q",
        )
        .properties(title=heading(f"The densest {held} of each group", width))
    )
    return chart


def image_strip(
    images: Mapping[str, Floats], columns: int = 7, ink: str = "#111"
) -> alt.FacetChart:
    """Draw named thumbnails side by side."""
    shades = np.stack([*images.values()])
    down, across = np.indices(shades.shape[1:]).reshape(2, -1).tolist()
    pixels = {
        "image": [*images],
        "shade": shades.reshape(len(images), -1).round(2).tolist(),
        "row": [down] * len(images),
        "column": [across] * len(images),
    }
    pixel = max(round(IMAGE_SIDE / max(shades.shape[1:])), 1)
    height, width = (pixel * side for side in shades.shape[1:])
    header = alt.Header(labelOrient="bottom", labelFontSize=11, labelPadding=4)
    strip: alt.FacetChart = (
        alt.Chart(pd.DataFrame(pixels), width=width, height=height, view={"stroke": GREY})
        .transform_flatten(["shade", "row", "column"])
        .transform_filter("datum.shade > 0 || datum.row + datum.column == 0")
        .mark_rect(fill=ink, aria=False)
        .encode(
            x=alt.X("column:O", axis=None).scale(domain=[*range(shades.shape[2])]),
            y=alt.Y("row:O", axis=None).scale(domain=[*range(shades.shape[1])]),
            opacity=alt.Opacity("shade:Q", scale=None),
        )
        .facet(
            alt.Facet("image:N", title=None, sort=[*images], header=header),
            columns=columns,
            spacing=10,
        )
    )
    return strip
