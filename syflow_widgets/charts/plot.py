"""A plot is one small chart as plain numbers and words, ready to be drawn."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from syflow_widgets.arrays import Floats, Numbers
from syflow_widgets.charts.bins import Bins

# These are Okabe and Ito's colour-blind-safe hues, shaded to stand on white and on near-black.
RULE_COLOURS = ("#2b7fd0", "#dd8a0b", "#0e9f78", "#c9649f", "#d55e2b", "#4aa8d8", "#8c74d6")
GREY, DARK_GREY = "#9aa0a8", "#4f5661"
ALL_ROWS = "all rows"


def colour_of(label: str) -> str:
    """Return the colour of rule "A", "B", …, "AA", …. It follows the label, so it never changes."""
    number = 0
    for letter in label:
        number = 26 * number + ord(letter) - ord("A") + 1
    return RULE_COLOURS[(number - 1) % len(RULE_COLOURS)]


class Series(NamedTuple):
    """One set of rows in a plot. A height that is not known is NaN.

    Attributes:
        heights: A value for each bar, for each edge of a survival curve's steps, or for each point.
        counts: The number of rows in each bar, for a tooltip.
        places: The x of each point of a trend.
        line: The height of the trend's fitted line at each of the `places`.
    """

    name: str
    colour: str
    heights: Floats
    counts: Numbers | None = None
    places: Floats | None = None
    line: Floats | None = None


class Plot(NamedTuple):
    """Some series on shared axes. The last series is the backdrop for the others.

    Attributes:
        kind: The mark to draw. "bars" lie flat, one for each label of the `bins`.
        bins_title, heights_title: The titles of the axis of the `bins`, and of the other one.
        is_share: Whether the heights are fractions, which are written as percentages.
        heading: Says which rows are drawn, where one comparison has several plots.
        top: The greatest height to leave room for, so that such plots have one scale.
    """

    kind: Literal["histogram", "bars", "steps", "trend"]
    bins: Bins
    series: Sequence[Series]
    bins_title: str
    heights_title: str
    is_share: bool = True
    heading: str = ""
    top: float = 0.0

    @property
    def peak(self) -> float:
        return max(self.top, *(float(np.nan_to_num(each.heights).max()) for each in self.series))


FOREST_KEY = (
    "Thick lines are ordinary 95% intervals. A rule’s thin line, which is the interval in "
    "brackets, allows for how the rule was chosen."
)


class ForestLine(NamedTuple):
    """An effect in one rule, or with no `label` in all rows. What is not known is NaN.

    Attributes:
        low, high: The ordinary 95% interval.
        quoted_low, quoted_high: The interval in the `text`, which for a rule is corrected.
    """

    label: str | None
    name: str
    text: str
    value: float
    low: float
    high: float
    quoted_low: float
    quoted_high: float


class Forest(NamedTuple):
    """A forest plot of one effect. Ratios lie on a logarithmic axis, where 1 is no effect."""

    title: str
    lines: Sequence[ForestLine]
    is_ratio: bool

    @property
    def span(self) -> tuple[float, float]:
        """The ends of the axis. It holds no effect, and all the figures that are finite."""
        figures = np.array([each[3:] for each in self.lines])
        figures = np.log(figures[figures > 0]) if self.is_ratio else figures
        figures = np.append(figures[np.isfinite(figures)], 0)
        ends = (
            np.array([figures.min(), figures.max()])
            + np.array([-1, 1]) * (np.ptp(figures) or 1) / 25
        )
        low, high = np.exp(ends) if self.is_ratio else ends
        return float(low), float(high)

    def clipped(self, line: ForestLine) -> ForestLine:
        """Return a line whose unbounded intervals end where the axis does."""
        return ForestLine(*line[:3], *np.clip(line[3:], *self.span).tolist())
