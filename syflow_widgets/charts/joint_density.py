"""A joint target in each subgroup against all rows, as Altair charts."""

from collections.abc import Sequence

import altair as alt
import numpy as np
import pandas as pd

from syflow_widgets.arrays import Bools, Floats
from syflow_widgets.charts.bins import Bins, axis_title, bin_target
from syflow_widgets.charts.density import (
    Group,
    density_chart,
    group_colour,
    named_masks,
    position_on,
)
from syflow_widgets.charts.joint import HELD_SHARES, contours, divergent_columns, thumbnails
from syflow_widgets.table import JointTarget, Target

SIDE = 300
IMAGE_SIDE = 72


def columns_chart(target: JointTarget, groups: Sequence[Group]) -> alt.HConcatChart:
    """Contours of the pair of columns that differs most, beside histograms of those that do."""
    shown = divergent_columns(target, [group.mask for group in groups])
    parts = [target.complete_parts[j] for j in shown]
    marginals = [density_chart(part, groups).properties(width=230, height=120) for part in parts]
    for marginal in marginals:
        for layer in marginal.layer:
            layer.encoding.y["title"] = None
    stacks = [alt.vconcat(*marginals[first : first + 2]) for first in range(0, len(parts), 2)]
    pair = _contour_chart(target, parts[0], parts[1], groups)
    chart: alt.HConcatChart = alt.hconcat(pair, *stacks)
    return chart


def images_chart(
    target: JointTarget, groups: Sequence[Group], draws: Sequence[Floats]
) -> alt.VConcatChart:
    """Each group's mean image and `draws` from its flow, over the mean of all rows."""
    masks = named_masks(target, groups)
    strips = []
    for (name, mask), drawn in zip(masks.items(), [*draws, target.values[:0]], strict=True):
        rows = mask & target.known
        if rows.any():
            images = thumbnails(target, np.vstack([target.values[rows].mean(axis=0), drawn]))
            strips.append(_strip(name, images))
    chart: alt.VConcatChart = alt.vconcat(*strips)
    return chart


def _contour_chart(
    target: JointTarget, across: Target, up: Target, groups: Sequence[Group]
) -> alt.Chart:
    bins = [bin_target(part, [group.mask for group in groups]) for part in (across, up)]
    masks = named_masks(target, groups)
    chart: alt.Chart = (
        alt.Chart(_lines(bins[0], bins[1], masks), width=SIDE, height=SIDE, view={"stroke": None})
        .transform_flatten(["x", "y", "turn"])
        .mark_line(strokeJoin="round")
        .encode(
            x=alt.X("x", title=axis_title(across, bins[0]), **position_on(bins[0])),
            y=alt.Y("y", title=axis_title(up, bins[1]), **position_on(bins[1])),
            color=group_colour(groups, list(masks)),
            strokeWidth=alt.StrokeWidth("share:O", title="Holds")
            .scale(domain=list(HELD_SHARES), range=[1, 2.5])
            .legend(orient="bottom", direction="vertical", format=".0%"),
            detail="line:N",
            order="turn:Q",
        )
    )
    return chart


def _lines(across: Bins, up: Bins, masks: dict[str, Bools]) -> pd.DataFrame:
    lines = [
        (name, share, *points.T.tolist(), list(range(len(points))))
        for name, mask in reversed(masks.items())
        for share, points in contours(across, up, mask)
    ]
    return pd.DataFrame(lines, columns=["group", "share", "x", "y", "turn"]).reset_index(
        names="line"
    )


def _strip(title: str, images: Floats) -> alt.FacetChart:
    rows, columns = np.indices(images.shape[1:]).reshape(2, -1).tolist()
    names = ["mean", *(f"draw {number}" for number in range(1, len(images)))]
    pixels = {
        "image": names,
        "shade": images.reshape(len(images), -1).round(2).tolist(),
        "row": [rows] * len(images),
        "column": [columns] * len(images),
    }
    height, width = IMAGE_SIDE * np.array(images.shape[1:]) / max(images.shape[1:])
    strip: alt.FacetChart = (
        alt.Chart(pd.DataFrame(pixels), width=width, height=height)
        .transform_flatten(["shade", "row", "column"])
        .mark_rect()
        .encode(
            x=alt.X("column:O", axis=None),
            y=alt.Y("row:O", axis=None),
            fill=alt.Fill("shade:Q", legend=None).scale(domain=[0, 1], range=["#fff", "#111"]),
        )
        .facet(alt.Facet("image:N", title=None, sort=names), spacing=6)
        .properties(title=alt.Title(title.split("\n"), fontWeight="normal", anchor="start"))
    )
    return strip
