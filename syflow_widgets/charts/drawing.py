"""Draws a plot with Altair. A chart holds the plot's heights, and none of the table's rows."""

import json
import re
import textwrap
from collections.abc import Callable, Sequence
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from syflow_widgets.charts.bins import Bins
from syflow_widgets.charts.offline import OfflineLayers
from syflow_widgets.charts.plot import GREY, Plot
from syflow_widgets.table.formatting import number, percent, significant

# These colours are translucent, so that they suit a light page and a dark one.
GRID, AXIS = "#9aa0a830", "#9aa0a8a0"
CHARACTER_WIDTH = 6.6  # This is about the width of a label's character, in pixels.
LONGEST_LABEL = 24
BAR_THICKNESS, LONE_BAR_THICKNESS, TALLEST_BARS = 13, 32, 480
MOST_LABELLED_SERIES = 4
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
# Vega's parser takes these for names, even in quotes.
_VEGA_NAMES = {
    *("if", "constructor", "valueOf", "toString", "toLocaleString"),
    *("hasOwnProperty", "isPrototypeOf", "propertyIsEnumerable"),
}
_AXIS_STYLE: dict[str, Any] = {
    "domainColor": AXIS,
    "tickColor": AXIS,
    "gridColor": GRID,
    "labelFontSize": 11,
    "labelLimit": 0,
    "labelSeparation": 8,
    "titleFontWeight": "normal",
    "titlePadding": 8,
}


def plot_chart(plot: Plot, width: int, height: int, has_legend: bool = True) -> OfflineLayers:
    """Draw a plot. Bars take the height that they need, whatever `height` says."""
    if plot.kind == "bars":
        height = _height_of_bars(plot)
    by_name = {each.name: each.colour for each in plot.series}
    colour = colours(by_name, width, are_lines=plot.kind == "steps")
    if not has_legend or _names_its_bars(plot):
        colour = colour.legend(None)
    layers = _MARKS[plot.kind](alt.Chart().encode(color=colour), plot, width, height)
    chart = OfflineLayers(data=_data(plot), layer=layers, width=width, height=height)
    if plot.heading:
        chart.title = heading(plot.heading, width)
    chart.view = alt.ViewBackground(stroke=None)
    return chart


def heading(text: str, width: int) -> alt.Title:
    return alt.Title(wrapped(text, width), anchor="start", fontSize=12, fontWeight=600, offset=8)


def wrapped(text: str, width: int, most_lines: int = 8) -> list[str]:
    """Break a text into lines that fit a width in pixels."""
    length = int(width / CHARACTER_WIDTH)
    lines = textwrap.wrap(
        text, length, max_lines=most_lines, placeholder=" …", break_on_hyphens=False
    )
    return [*map(_literal, lines)]


def _literal(text: str) -> str:
    """Make a user's text safe to draw. Vega trims the padding of a name before it draws it."""
    text = _drawable(text)
    return text + " " * (text in _VEGA_NAMES or text.startswith("__"))


def _drawable(text: str) -> str:
    """Replace the characters that XML forbids. One of them makes vl-convert abort the process."""
    return _NOT_XML.sub("\N{REPLACEMENT CHARACTER}", text)


def colours(by_name: dict[str, str], width: int, are_lines: bool = False) -> alt.Color:
    """Colour the field "group", with a legend that takes one line if its names fit in one."""
    fits = sum(CHARACTER_WIDTH * len(name) + 40 for name in by_name) <= min(width, 340)
    lines = [wrapped(name, width) for name in by_name]
    legend = alt.Legend(
        orient="bottom",
        direction="horizontal" if fits else "vertical",
        symbolType="stroke" if are_lines else "square",
        symbolStrokeWidth=3 if are_lines else 0,
        symbolOpacity=1 if are_lines else alt.expr(f"datum.index == {len(lines) - 1} ? 0.55 : 0.9"),
        symbolLimit=0,
        labelLimit=0,
        labelExpr=f"{json.dumps(lines)}[datum.index]",
        labelFontSize=11,
        rowPadding=4,
        columnPadding=24,
        offset=8,
    )
    scale = alt.Scale(domain=[*map(_literal, by_name)], range=[*by_name.values()])
    return alt.Color("group:N", title=None, scale=scale, legend=legend)


def position_on(bins: Bins, title: str, width: int) -> dict[str, Any]:
    """Return the type, scale and axis of a position along these bins."""
    domain, axis = bins.edges[[0, -1]].tolist(), styled_axis(title, width, grid=False)
    if bins.kind == "date":
        return {"type": "temporal", "scale": alt.Scale(type="utc", domain=domain), "axis": axis}
    if bins.labels:
        axis.values, axis.labelExpr = [*range(len(bins.labels))], _label_at_position(bins.labels)
    elif bins.kind == "integer":
        axis.tickMinStep = 1
    if np.ptp(domain) < 1000 and max(np.abs(domain)) < 10_000:  # A year has no separator.
        axis.format = "~f" if np.ptp(domain) > 1e-4 else "~g"
    scale = alt.Scale(domain=domain, nice=False, zero=False)
    return {"type": "quantitative", "scale": scale, "axis": axis}


def styled_axis(title: str, length: int, **options: Any) -> alt.Axis:
    lines, ticks = wrapped(title, length + 20) or None, max(length // 75, 3)
    style: dict[str, Any] = {"tickCount": ticks, **_AXIS_STYLE, **options}
    return alt.Axis(title=lines, **style)


def _label_at_position(labels: Sequence[str]) -> str:
    """Return a Vega expression. Long labels are cut in the middle, as their ends often differ."""
    half = LONGEST_LABEL // 2
    short = [x if len(x) <= LONGEST_LABEL else f"{x[:half]}…{x[1 - half :]}" for x in labels]
    return f"{json.dumps([*map(_literal, short)])}[datum.value]"


def _height_axis(plot: Plot, length: int) -> alt.Axis:
    axis = styled_axis(plot.heights_title, length, domain=False, ticks=False, labelPadding=5)
    if plot.is_share:
        axis.format = "~%"
    return axis


def _field(plot: Plot) -> str:
    """Return the name of the column that holds the heights."""
    return "mean" if plot.kind == "trend" else "share" if plot.is_share else "rate"


def _upward(plot: Plot, height: int, **scale: Any) -> alt.Y:
    axis = _height_axis(plot, height)
    axis.tickCount, axis.titlePadding = 4, 12
    return alt.Y(f"{_field(plot)}:Q", stack=None, axis=axis, scale=alt.Scale(**scale))


def _data(plot: Plot) -> pd.DataFrame:
    """Return a row for each series and each bar, step or point, with its figure in words."""
    bins, frames = plot.bins, []
    for position, series in enumerate(plot.series):
        columns: dict[str, Any] = {"group": _literal(series.name), "series": position}
        columns[_field(plot)] = series.heights
        if plot.kind == "bars":
            columns |= {"value": [*map(_drawable, bins.labels)], "bar": range(len(bins.labels))}
        elif plot.kind == "histogram":
            columns |= {"start": bins.edges[:-1], "end": bins.edges[1:], "value": bins.bar_names}
        else:
            places = bins.edges if series.places is None else series.places
            span = float(np.ptp(bins.edges))
            columns |= {"place": places, "value": [number(x, span) for x in places]}
        optional = {"rows": series.counts, "line": series.line}
        frames.append(pd.DataFrame(columns | {k: v for k, v in optional.items() if v is not None}))
    data = pd.concat(frames, ignore_index=True).dropna(subset=_field(plot), ignore_index=True)
    return data.assign(figure=_figures(plot, data[_field(plot)].tolist()))


def _figures(plot: Plot, heights: list[float]) -> list[str]:
    """Write the heights as the tables do. Very small shares get a second decimal."""
    decimals = 1 if plot.peak >= 0.01 else 2
    return [percent(x, decimals) if plot.is_share else significant(x) for x in heights]


def _with_tooltip(chart: alt.Chart, plot: Plot) -> alt.Chart:
    """Add a tooltip, and a short description that a static picture can show in its place."""
    counts = ["rows:Q"] * (plot.series[0].counts is not None)
    figure = alt.Tooltip("figure:N", title=_field(plot))
    described: alt.Chart = chart.transform_calculate(
        hint="trim(datum.group) + ', ' + datum.value + ': ' + datum.figure"
    ).encode(tooltip=["group:N", "value:N", *counts, figure], description="hint:N")
    return described


def _histogram(base: alt.Chart, plot: Plot, width: int, height: int) -> list[alt.Chart]:
    """Draw the series over each other. Several subgroups get outlines, to tell them apart."""
    across = position_on(plot.bins, plot.bins_title, width)
    # The room above the highest bar is for the label of a tail.
    base = base.encode(y=_upward(plot, height, domain=[0, 1.1 * plot.peak or 1], nice=False))
    filled = base.transform_filter("datum.share > 0")
    bars = _with_tooltip(filled, plot).encode(x=alt.X("start", **across), x2="end", y2=alt.datum(0))
    is_backdrop = f"datum.series == {len(plot.series) - 1}"
    gaps: dict[str, Any] = {"xOffset": 0.4, "x2Offset": -0.4}
    layers = [bars.transform_filter(is_backdrop).mark_rect(opacity=0.5, **gaps)]
    subjects = bars.transform_filter(f"!({is_backdrop})")
    if len(plot.series) <= 2:
        layers.append(subjects.mark_rect(opacity=0.62, **gaps))
    else:
        outlines = (
            base.transform_filter(f"!({is_backdrop})")
            .transform_fold(["start", "end"], as_=["side", "edge"])
            .transform_calculate(turn="datum.start + datum.edge")
            .mark_line(strokeWidth=1.5, aria=False)
            .encode(x=alt.X("edge", **across), order="turn:Q")
        )
        layers += [subjects.mark_rect(opacity=0.22), outlines]
    return layers + [_tail_label(plot, end, across) for end in (0, -1) if plot.bins.tails[end]]


def _tail_label(plot: Plot, end: int, across: dict[str, Any]) -> alt.Chart:
    """Write above an end bar which values it holds."""
    top = max(float(np.nan_to_num(each.heights[end])) for each in plot.series)
    place = {"start": plot.bins.edges[end], "share": top, "value": plot.bins.bar_names[end]}
    label: alt.Chart = (
        alt.Chart(alt.InlineData([place]))
        .mark_text(align="right" if end else "left", baseline="bottom", dy=-3, aria=False)
        .encode(x=alt.X("start", **across), y="share:Q", text="value:N")
    )
    return label


def _names_its_bars(plot: Plot) -> bool:
    """Return whether each series is one bar, with its name beside it in place of a legend."""
    are_short = all(len(each.name) <= LONGEST_LABEL for each in plot.series)
    return plot.kind == "bars" and len(plot.bins.labels) == 1 and are_short


def _height_of_bars(plot: Plot) -> int:
    count, series = len(plot.bins.labels), len(plot.series)
    if count == 1:
        return min(LONE_BAR_THICKNESS * series, TALLEST_BARS)
    return min(round(BAR_THICKNESS * (series + 0.7) * count), TALLEST_BARS)


def _lines_of_bars(field: str, labels: Sequence[str], title: str, width: int) -> alt.Y:
    """Return an axis of labels, with its title above it. It leaves room for a wide font."""
    room = CHARACTER_WIDTH * min(max(map(len, labels)), LONGEST_LABEL) + 8
    axis = styled_axis(
        title, width, labelExpr=_label_at_position(labels), minExtent=room, maxExtent=room
    )
    axis.domain, axis.ticks, axis.labelPadding = False, False, 8
    axis.titleAngle, axis.titleAlign, axis.titleBaseline = 0, "left", "line-bottom"
    axis.titleX, axis.titleY = -room, -6 - 13 * (len(wrapped(title, width + 20)) - 1)
    scale = alt.Scale(domain=[*range(len(labels))], paddingInner=0.25)
    return alt.Y(f"{field}:O", axis=axis, scale=scale)


def _bars(base: alt.Chart, plot: Plot, width: int, height: int) -> list[alt.Chart]:
    """Draw a flat bar for each series and label, with its figure at its end."""
    labels, names = plot.bins.labels, [each.name for each in plot.series]
    if len(labels) > 1:
        offset = alt.YOffset("series:O").scale(domain=[*range(len(names))], paddingInner=0.1)
        base = base.encode(y=_lines_of_bars("bar", labels, plot.bins_title, width), yOffset=offset)
    else:
        shown = names if _names_its_bars(plot) else [""] * len(names)
        base = base.encode(y=_lines_of_bars("series", shown, "", width))
    # The room past the longest bar is for its figure.
    scale = alt.Scale(domain=[0, 1.2 * plot.peak or 1], nice=False)
    across = _height_axis(plot, width)
    if plot.is_share and plot.peak > 1 / 1.2:
        across.values = [0, 0.25, 0.5, 0.75, 1]
    base = base.encode(x=alt.X(f"{_field(plot)}:Q", stack=None, scale=scale, axis=across))
    is_grey = f"{json.dumps([each.colour == GREY for each in plot.series])}[datum.series]"
    opacity = alt.expr(f"{is_grey} ? 0.55 : 0.85")
    bars = _with_tooltip(base, plot).mark_bar(opacity=opacity, cornerRadiusEnd=2)
    if len(labels) > 1 and len(names) > MOST_LABELLED_SERIES:
        return [bars]
    figures = base.mark_text(align="left", dx=5, aria=False).encode(text="figure:N")
    figures.encoding.color = alt.Undefined
    return [bars, figures]


def _steps(base: alt.Chart, plot: Plot, width: int, height: int) -> list[alt.Chart]:
    across = alt.X("place", **position_on(plot.bins, plot.bins_title, width))
    curves = base.mark_line(interpolate="step-after", strokeWidth=2, aria=False)
    return [curves.encode(x=across, y=_upward(plot, height, domain=[0, 1]))]


def _trend(base: alt.Chart, plot: Plot, width: int, height: int) -> list[alt.Chart]:
    across = alt.X("place", **position_on(plot.bins, plot.bins_title, width))
    points = base.encode(x=across, y=_upward(plot, height, zero=False, padding=8))
    line = points.mark_line(strokeWidth=2, opacity=0.6, aria=False).encode(y="line:Q")
    return [_with_tooltip(points, plot).mark_circle(size=48, opacity=1), line]


_MARKS: dict[str, Callable[[alt.Chart, Plot, int, int], list[alt.Chart]]] = {
    "histogram": _histogram,
    "bars": _bars,
    "steps": _steps,
    "trend": _trend,
}
