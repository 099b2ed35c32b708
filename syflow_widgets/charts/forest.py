"""Draws forest plots with Altair."""

from collections.abc import Sequence

import altair as alt
import pandas as pd

from syflow_widgets.charts.drawing import AXIS, heading, styled_axis, wrapped
from syflow_widgets.charts.offline import OfflineColumn
from syflow_widgets.charts.plot import FOREST_KEY, GREY, Forest, colour_of

WIDTH, NAMES_WIDTH, LINE_HEIGHT = 260, 250, 30


def forests_chart(forests: Sequence[Forest]) -> alt.VConcatChart:
    """Draw forest plots one below the other."""
    charts = [_forest_chart(each, FOREST_KEY * (each is forests[-1])) for each in forests]
    return OfflineColumn(vconcat=charts, spacing=20, name="forests")


def _forest_chart(forest: Forest, key: str) -> alt.LayerChart:
    data = pd.DataFrame([*map(forest.clipped, forest.lines)]).drop(columns=["label", "name"])
    data["place"] = range(len(data))
    data["colour"] = [colour_of(x.label) if x.label else GREY for x in forest.lines]
    names = (f"{x.label}: {x.name}" if x.label else x.name for x in forest.lines)
    data["name"] = [wrapped(name, NAMES_WIDTH, most_lines=2) for name in names]
    scale = alt.Scale(type="log" if forest.is_ratio else "linear", domain=forest.span, nice=False)
    base = alt.Chart().encode(y=alt.Y("place:O", axis=None))
    coloured = base.encode(color=alt.Color("colour:N", scale=None))

    def across(field: str) -> alt.X:
        return alt.X(
            f"{field}:Q",
            scale=scale,
            axis=styled_axis(key, WIDTH + NAMES_WIDTH, tickCount=4, grid=False),
        )

    neutral = pd.DataFrame({"value": [float(forest.is_ratio)]})
    layers = [
        alt.Chart(neutral).mark_rule(color=AXIS).encode(across("value")),
        coloured.mark_rule(strokeWidth=1.25).encode(across("quoted_low"), x2="quoted_high:Q"),
        coloured.mark_rule(strokeWidth=4, opacity=0.55).encode(across("low"), x2="high:Q"),
        coloured.mark_circle(size=70, opacity=1).encode(across("value")),
        base.mark_text(align="right", x=-12, dy=alt.expr("6 - 6 * length(datum.name)")).encode(
            text="name:N"
        ),
        base.mark_text(align="left", x=WIDTH + 12).encode(text="text:N"),
    ]
    return alt.LayerChart(
        data=data,
        layer=layers,
        title=heading(forest.title, WIDTH + NAMES_WIDTH),
        width=WIDTH,
        height=LINE_HEIGHT * len(data),
        view={"stroke": None},
    )
