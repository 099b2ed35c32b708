"""The target's distribution in each subgroup against all rows, as an Altair chart."""

import json
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from syflow_widgets.arrays import Bools, Floats
from syflow_widgets.charts.bins import Bins, axis_title, bin_target
from syflow_widgets.charts.joint import HELD_SHARES, contours, divergent_columns, thumbnails
from syflow_widgets.charts.offline import OfflineColumn, OfflineLayers, OfflineRow
from syflow_widgets.charts.plot import POPULATION_COLOUR, Plot, colour_of
from syflow_widgets.table import JointTarget, Target

ALL_ROWS = "All rows"
SHARE_TITLE = "Share of each group’s rows"
LEGEND_WIDTH, LEGEND_LINES = 90, 5


@dataclass(frozen=True, eq=False)
class Group:
    """A subgroup to draw. Its label picks its colour."""

    label: str
    description: str
    mask: Bools


def density_chart(target: Target, groups: Sequence[Group]) -> alt.LayerChart:
    """Histograms for a numeric target, and bars for classes or a few values.

    The chart holds a count for each group and bar, and none of the rows.
    """
    bins = bin_target(target, [group.mask for group in groups])
    masks = named_masks(target, groups)
    summary = pd.concat([_summary(bins, *each) for each in masks.items()], ignore_index=True)
    base = alt.Chart().encode(
        y=_upward("share", SHARE_TITLE, "%"),
        color=group_colour(groups, list(masks)),
        tooltip=_tooltip(bins, alt.Tooltip("rows:Q"), alt.Tooltip("share:Q", format=".1%")),
    )
    layers = _layers(base, bins, axis_title(target, bins), list(masks))
    return OfflineLayers(data=summary, layer=layers, width=520, height=240, view={"stroke": None})


def plots_chart(plots: Mapping[Group, Sequence[Plot]]) -> alt.VConcatChart:
    """A row of plots for each group."""
    rows = [
        alt.hconcat(*(_plot_chart(plot, group, 520 // len(own)) for plot in own))
        .resolve_scale(y="shared")
        .properties(title=alt.Title(_legend_entry(group).split("\n"), fontSize=12, anchor="start"))
        for group, own in plots.items()
    ]
    return OfflineColumn(vconcat=rows, resolve={"scale": {"color": "independent"}})


def _plot_chart(plot: Plot, group: Group, width: int) -> alt.LayerChart:
    field, title, form = {
        "shares": ("share", SHARE_TITLE, "%"),
        "rates": ("rate", "Rate", "~g"),
        "survival": ("survival", "Share without the event", "%"),
        "trend": ("mean", "Mean", "~g"),
    }[plot.kind]
    bins, names = plot.bins, [plot.subject.name, plot.backdrop.name]
    lines = {"survival": bins.edges, "trend": plot.places}
    places = {"place": lines[plot.kind]} if plot.kind in lines else _places(bins)
    layers = (plot.subject, plot.backdrop)
    data = pd.concat(
        [pd.DataFrame({"group": name, field: x, **places}) for name, x in layers], ignore_index=True
    )
    base = alt.Chart().encode(y=_upward(field, title, form), color=group_colour([group], names))
    across = alt.X("place", title=plot.title, **position_on(bins))
    if plot.kind == "survival":
        marks = [base.mark_line(interpolate="step-after").encode(x=across)]
    elif plot.kind == "trend":
        upward = _upward(field, title, form).scale(zero=False)
        marks = [base.mark_line(point=True).encode(x=across, y=upward)]
    else:
        base = base.encode(tooltip=_tooltip(bins, alt.Tooltip(f"{field}:Q", format=f".3{form}")))
        marks = _layers(base, bins, plot.title, names)
    return alt.LayerChart(
        data=data.dropna(), layer=marks, width=width, height=170, view={"stroke": None}
    )


def _upward(field: str, title: str, form: str) -> alt.Y:
    return alt.Y(f"{field}:Q", title=title, stack=None).axis(
        format=form, tickCount=5, domain=False, ticks=False, gridColor="#eee"
    )


def _layers(base: alt.Chart, bins: Bins, title: str, names: list[str]) -> list[alt.Chart]:
    """The last of the `names` is the backdrop."""
    if bins.kind == "levels":
        return [_bars(base, bins, title, names)]
    return _histograms(base, bins, title, names[-1])


def named_masks(target: Target, groups: Sequence[Group]) -> dict[str, Bools]:
    """The rows of each group and then all rows, by their entries in a legend."""
    return {_legend_entry(group): group.mask for group in groups} | {ALL_ROWS: target.known}


def group_colour(groups: Sequence[Group], names: list[str]) -> alt.Color:
    colours = [*(colour_of(group.label) for group in groups), POPULATION_COLOUR]
    return (
        alt.Color("group:N", title=None)
        .scale(domain=names, range=colours)
        .legend(
            orient="bottom",
            direction="vertical",
            symbolType="square",
            symbolOpacity=1,
            labelLimit=0,
            labelExpr=r"split(datum.label, '\n')",
            rowPadding=4,
            labelFontSize=11,
        )
    )


def position_on(bins: Bins) -> dict[str, Any]:
    """The type, scale and axis of a position along these bins."""
    domain, axis = bins.edges[[0, -1]].tolist(), alt.Axis(grid=False, tickCount=7)
    if bins.kind == "date":
        return {"type": "temporal", "scale": alt.Scale(type="utc", domain=domain), "axis": axis}
    if bins.labels:
        labels = f"{json.dumps(bins.labels)}[datum.value]"
        axis = alt.Axis(grid=False, values=list(range(len(bins.labels))), labelExpr=labels)
    scale = alt.Scale(domain=domain, nice=False, zero=False)
    return {"type": "quantitative", "scale": scale, "axis": axis}


def _legend_entry(group: Group) -> str:
    entry = f"{group.label}: {group.description}"
    lines = textwrap.wrap(entry, LEGEND_WIDTH, max_lines=LEGEND_LINES, placeholder=" …")
    return "\n".join(lines) + f" ({int(group.mask.sum()):,} rows)"


def _summary(bins: Bins, name: str, mask: Bools) -> pd.DataFrame:
    counts = {"group": name, "rows": bins.weighted(None).counts(mask), "share": bins.shares(mask)}
    return pd.DataFrame(counts | _places(bins))


def _places(bins: Bins) -> dict[str, Any]:
    if bins.kind == "levels":
        return {"value": bins.labels}
    return {"start": bins.edges[:-1], "end": bins.edges[1:], "range": bins.bar_names}


def _tooltip(bins: Bins, *figures: alt.Tooltip) -> list[alt.Tooltip]:
    place = "value:N" if bins.kind == "levels" else "range:N"
    return [alt.Tooltip("group:N"), alt.Tooltip(place), *figures]


def _bars(base: alt.Chart, bins: Bins, title: str, names: list[str]) -> alt.Chart:
    angle = 0 if sum(map(len, bins.labels)) < 70 else -40
    bars: alt.Chart = base.mark_bar().encode(
        x=alt.X("value:N", title=title, sort=list(bins.labels))
        .scale(paddingInner=0.35)
        .axis(labelAngle=angle),
        xOffset=alt.XOffset("group:N", sort=names),
    )
    return bars


def _histograms(base: alt.Chart, bins: Bins, title: str, backdrop: str) -> list[alt.Chart]:
    bars = base.encode(
        x=alt.X("start", title=title, **position_on(bins)),
        x2="end",
        y2=alt.datum(0),
    )
    is_backdrop = alt.FieldEqualPredicate(field="group", equal=backdrop)
    # Altair 5.4 has no ~ for predicates.
    is_subgroup = alt.LogicalNotPredicate.from_dict({"not": is_backdrop.to_dict()})
    outlines = (
        base.transform_filter(is_subgroup)
        .transform_fold(["start", "end"], as_=["side", "edge"])
        .transform_calculate(turn="datum.start + datum.edge")
        .mark_line(strokeWidth=1.5)
        .encode(x=alt.X("edge", title=title, **position_on(bins)), order="turn:Q")
    )
    return [
        bars.transform_filter(is_backdrop).mark_rect(xOffset=0.5, x2Offset=-0.5),
        bars.transform_filter(is_subgroup).mark_rect(opacity=0.22),
        outlines,
    ]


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
    return OfflineRow(hconcat=[pair, *stacks])


def images_chart(
    target: JointTarget, groups: Sequence[Group], draws: Sequence[Floats]
) -> alt.VConcatChart:
    """Each group's mean image and `draws` from its flow, over the mean of all rows."""
    masks = named_masks(target, groups)
    strips = []
    for (name, mask), drawn in zip(masks.items(), [*draws, target.values[:0]], strict=True):
        rows = mask & target.known
        if rows.any():
            images = thumbnails(target, np.vstack([target.mean_of(rows), drawn]))
            strips.append(_strip(name, images))
    return OfflineColumn(vconcat=strips)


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
