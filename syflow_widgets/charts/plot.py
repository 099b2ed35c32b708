"""One small chart as plain data, which both the report and Altair can draw, and its colours."""

from typing import Literal, NamedTuple

from syflow_widgets.arrays import Floats
from syflow_widgets.charts.bins import Bins

# Okabe and Ito's colour-blind-safe hues, shaded to stand on white and on near-black alike.
RULE_COLOURS = ("#2b7fd0", "#dd8a0b", "#0e9f78", "#c9649f", "#d55e2b", "#4aa8d8", "#8c74d6")
POPULATION_COLOUR = "#cfd2d6"


def colour_of(label: str) -> str:
    """The colour of rule "A", "B", …, "AA", …. It follows the label, so it never changes."""
    number = 0
    for letter in label:
        number = 26 * number + ord(letter) - ord("A") + 1
    return RULE_COLOURS[(number - 1) % len(RULE_COLOURS)]


class Layer(NamedTuple):
    name: str
    heights: Floats


class Plot(NamedTuple):
    """A subject in the rule's colour, over a grey backdrop.

    Attributes:
        kind: Shares and rates have a height for each of the `bins`. Survival has one for each of
            their edges, and NaN where it is not known. A trend has one for each of its `places`.
    """

    title: str
    bins: Bins
    subject: Layer
    backdrop: Layer
    kind: Literal["shares", "rates", "survival", "trend"] = "shares"
    places: Floats | None = None

    def height_text(self, height: float, decimals: int = 1) -> str:
        return f"{height:,.4g}" if self.kind == "rates" else f"{height:.{decimals}%}"
