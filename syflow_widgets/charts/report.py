"""Fills the report's template. Every value is escaped, so names and levels stay text."""

from functools import partial
from typing import Any

import jinja2

from syflow_widgets.charts import formatting
from syflow_widgets.charts.palette import POPULATION_COLOUR, colour_of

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
