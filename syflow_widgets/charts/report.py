"""Renders the report: Altair charts as inline SVG, in a template that escapes every value."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import altair as alt
import jinja2
from markupsafe import Markup

from syflow_widgets.arrays import Floats
from syflow_widgets.charts.density import Rows, contour_chart, image_strip
from syflow_widgets.charts.drawing import plot_chart
from syflow_widgets.charts.forest import forests_chart
from syflow_widgets.charts.plot import DARK_GREY, Forest, Plot, colour_of
from syflow_widgets.charts.svg import inline, to_svg
from syflow_widgets.table import Target, formatting

WIDTH, HEIGHT, PAIRED_HEIGHT = 400, 180, 116
CONTOURS_WIDTH, CONTOURS_HEIGHT = 520, 260
IMAGES_IN_A_ROW = 4
# All text takes the page's colour, so a chart suits a light page, a dark one and paper.
INK = "currentColor"
_GUIDE = {"labelColor": INK, "titleColor": INK, "aria": False}
_CONFIG = {
    "axis": _GUIDE,
    "legend": _GUIDE,
    "header": {"labelColor": INK},
    "title": {"color": INK, "aria": False},
    "text": {"color": INK},
}


class Figure(NamedTuple):
    """A chart, with a description for readers who cannot see it."""

    chart: alt.TopLevelMixin
    description: str


def plot_figure(plot: Plot) -> Figure:
    series = [x._replace(colour=INK) if x.colour == DARK_GREY else x for x in plot.series]
    plot = plot._replace(series=series)
    chart = plot_chart(plot, WIDTH, PAIRED_HEIGHT if plot.heading else HEIGHT)
    names = " and ".join(each.name for each in plot.series)
    words = ", ".join(filter(None, [plot.heading, plot.heights_title, plot.bins_title]))
    return Figure(_fitted(chart), f"{words}: {names}")


def contour_figure(across: Target, up: Target, rows: Rows) -> Figure:
    chart = contour_chart(across, up, rows, CONTOURS_WIDTH, CONTOURS_HEIGHT)
    return Figure(_fitted(chart), f"{up.name} against {across.name}: {' and '.join(rows)}")


def forest_figure(forests: Sequence[Forest]) -> Figure:
    lines = ("; ".join(f"{x.label or x.name}: {x.text}" for x in each.lines) for each in forests)
    words = (f"{each.title}. {own}." for each, own in zip(forests, lines, strict=True))
    return Figure(forests_chart(forests), " ".join(words))


def images_figure(images: Mapping[str, Floats]) -> Figure:
    return Figure(image_strip(images, IMAGES_IN_A_ROW, INK), ", ".join(images))


def _fitted(chart: Any) -> Any:
    """Make the chart's width include its axes, so that all charts line up."""
    chart.autosize = alt.AutoSizeParams(type="fit-x", contains="padding")
    return chart


def _svg(figure: Figure) -> Markup:
    """Draw a figure. Vega escapes all its text, and the user's settings of Altair have no say."""
    with alt.data_transformers.enable("default", max_rows=None):
        spec = figure.chart.to_dict(validate=False)
    return Markup(inline(to_svg(spec | {"config": _CONFIG, "background": None})))


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("syflow_widgets.charts"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {
    "colour": colour_of,
    "count": "{:,}".format,
    "p_value": formatting.p_value,
    "percent": partial(formatting.percent, decimals=1),
    "svg": _svg,
}


def render_report(**contents: Any) -> str:
    return _TEMPLATES.get_template("report.html").render(contents)
