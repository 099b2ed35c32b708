"""The target's distribution in each subgroup against all rows, as an Altair chart."""

import json
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import altair as alt
import pandas as pd

from syflow_widgets.arrays import Bools
from syflow_widgets.charts.bins import Bins, axis_title, bin_target
from syflow_widgets.charts.palette import POPULATION_COLOUR, colour_of
from syflow_widgets.table import Target

ALL_ROWS = "All rows"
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
        y=alt.Y("share:Q", title="Share of each group’s rows", stack=None).axis(
            format="%", tickCount=5, domain=False, ticks=False, gridColor="#eee"
        ),
        color=group_colour(groups, list(masks)),
    )
    if bins.kind == "levels":
        layers = [_bars(base, bins, axis_title(target, bins), list(masks))]
    else:
        layers = _histograms(base, bins, axis_title(target, bins))
    return alt.LayerChart(data=summary, layer=layers, width=520, height=240, view={"stroke": None})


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
    counts = {"group": name, "rows": bins.counts(mask), "share": bins.shares(mask)}
    if bins.kind == "levels":
        return pd.DataFrame({**counts, "value": bins.labels})
    ranges = {"start": bins.edges[:-1], "end": bins.edges[1:], "range": bins.bar_names}
    return pd.DataFrame(counts | ranges)


def _tooltip(*places: str) -> list[alt.Tooltip]:
    fields = [alt.Tooltip(field) for field in ("group:N", *places, "rows:Q")]
    return [*fields, alt.Tooltip("share:Q", format=".1%")]


def _bars(base: alt.Chart, bins: Bins, title: str, names: list[str]) -> alt.Chart:
    angle = 0 if sum(map(len, bins.labels)) < 70 else -40
    bars: alt.Chart = base.mark_bar().encode(
        x=alt.X("value:N", title=title, sort=list(bins.labels))
        .scale(paddingInner=0.35)
        .axis(labelAngle=angle),
        xOffset=alt.XOffset("group:N", sort=names),
        tooltip=_tooltip("value:N"),
    )
    return bars


def _histograms(base: alt.Chart, bins: Bins, title: str) -> list[alt.Chart]:
    bars = base.encode(
        x=alt.X("start", title=title, **position_on(bins)),
        x2="end",
        y2=alt.datum(0),
        tooltip=_tooltip("range:N"),
    )
    is_subgroup = alt.datum.group != ALL_ROWS
    outlines = (
        base.transform_filter(is_subgroup)
        .transform_fold(["start", "end"], as_=["side", "edge"])
        .transform_calculate(turn="datum.start + datum.edge")
        .mark_line(strokeWidth=1.5)
        .encode(x=alt.X("edge", title=title, **position_on(bins)), order="turn:Q")
    )
    return [
        bars.transform_filter(~is_subgroup).mark_rect(xOffset=0.5, x2Offset=-0.5),
        bars.transform_filter(is_subgroup).mark_rect(opacity=0.22),
        outlines,
    ]
