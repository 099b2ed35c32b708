"""One small chart as plain data, which both the report and Altair can draw."""

from typing import Literal, NamedTuple

from syflow_widgets.arrays import Floats
from syflow_widgets.charts.bins import Bins


class Layer(NamedTuple):
    name: str
    heights: Floats


class Plot(NamedTuple):
    """A subject in the rule's colour, over a grey backdrop.

    Attributes:
        kind: Shares and rates have a height for each of the `bins`. Survival has one for each of
            their edges, and NaN where it is not known.
    """

    title: str
    bins: Bins
    subject: Layer
    backdrop: Layer
    kind: Literal["shares", "rates", "survival"] = "shares"

    def height_text(self, height: float, decimals: int = 1) -> str:
        return f"{height:,.4g}" if self.kind == "rates" else f"{height:.{decimals}%}"
