"""A subgroup's target beside the rest's. The other presenters change only what they must."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Generic, TypeAlias, TypedDict, TypeVar

from syflow_widgets.charts.bins import axis_title, bin_target
from syflow_widgets.charts.plot import Layer, Plot
from syflow_widgets.quality import Question
from syflow_widgets.session.findings import Finding, finding_of
from syflow_widgets.stats.intervals import Estimate
from syflow_widgets.stats.summary import Figures, Sides
from syflow_widgets.table import Target
from syflow_widgets.table.formatting import level_name, number, percent, spread_of, value_formatter

Line: TypeAlias = tuple[str, str, str]
Own = TypeVar("Own", bound=Sides)
HELD_OUT = "On held-out rows alone"


class FigureTable(TypedDict):
    """One column of the target.

    Attributes:
        sides: Rows of a name, the subgroup's figure and the rest's. The first has the headings.
        contrasts: Rows of a name, a figure and a remark on it.
    """

    sides: list[tuple[str, str, str]]
    contrasts: list[tuple[str, str, str]]


class Presenter(Generic[Own]):
    """Its methods take the `Sides` of its question. `others` names the rows that are compared."""

    def __init__(self, target: Target) -> None:
        self.target = target

    @property
    def question(self) -> str:
        """What is asked, if that is more than where the target is unusual."""
        return ""

    def finding(self, sides: Own, question: Question) -> Finding | None:
        """Both sides have rows. None if there is still nothing to compare."""
        return finding_of(sides, question)

    def heading(self, others: str) -> str:
        return others

    def figures(self, sides: Own) -> list[Line]:
        """A name, the subgroup's figure, and the one that it is compared with."""
        if self.has_rates:
            own, rest = (percent(sides.level(rows), 1) for rows in sides.rows)
            return [(f"Share that is {self.class_name(sides)}", own, rest)]
        figures = sides.summary() | sides.details()
        lines = [
            (name.capitalize(), self.text(figures[name]), self.text(figures[f"rest_{name}"]))
            for name in ("median", "mean")
        ]
        return [*lines, ("Standard deviation", *self._deviations(figures))]

    def contrasts(self, sides: Own, parts: tuple[Own, Own] | None) -> list[Line]:
        """A name, a figure and a remark. `parts` are the searched and the held-out rows, if any."""
        lines = [self.difference_line(self.difference_name, sides.difference())]
        if parts:
            compared = parts[0].compared_class()
            is_other = compared != sides.compared_class()
            name = f"{HELD_OUT}, for {self.class_name(parts[0])}" if is_other else HELD_OUT
            lines.append(self.difference_line(name, parts[1].difference(compared, guarded=True)))
            lines += self.spread_lines(parts[1])
        return lines + self.lift_lines(sides)

    def spread_lines(self, unseen: Own) -> list[Line]:
        """What to quote for a rule whose finding is its spread, and not its mean."""
        if self.has_rates:
            return []
        own, rest = self._deviations(unseen.details())
        return [("Standard deviation on held-out rows", own, f"against {rest}")]

    def _deviations(self, figures: Figures) -> tuple[str, str]:
        return number(figures["std"], self.spread), number(figures["rest_std"], self.spread)

    def lift_lines(self, sides: Own) -> list[Line]:
        figures = sides.details()
        if math.isnan(figures.get("lift", math.nan)):
            return []
        whole = f"all that are {self.class_name(sides)}" if self.has_rates else "the total"
        return [
            ("Lift", f"{figures['lift']:.2f}", "times that of all rows"),
            ("Coverage", percent(figures["coverage"]), f"of {whole}"),
        ]

    def level_text(self, sides: Own, level: float) -> str:
        """One of `sides.level`, in a few words."""
        if not self.has_rates:
            return f"mean {self.text(level)}"
        name = "" if self.target.is_zero_or_one else self.class_name(sides)
        return f"{percent(level, int(level < 0.1))} {name}".strip()

    def plots(self, sides: Own, label: str, others: str) -> list[Plot]:
        bins = bin_target(self.target, [sides.mask])
        own, everyone = bins.shares(sides.mask), bins.shares(self.target.known)
        title = axis_title(self.target, bins)
        return [Plot(title, bins, Layer(label, own), Layer("all rows", everyone))]

    @property
    def has_rates(self) -> bool:
        return bool(self.target.classes) or self.target.is_zero_or_one

    @property
    def difference_name(self) -> str:
        return (
            f"Difference{self.in_unit}" if self.has_rates else f"Difference in means{self.in_unit}"
        )

    @property
    def in_unit(self) -> str:
        """What a difference counts in, to follow its name."""
        unit = "days" if self.target.holds_dates else self.target.unit
        return ", in points" if self.has_rates else f", in {unit}" if unit else ""

    @cached_property
    def text(self) -> Callable[[float], str]:
        return value_formatter(self.target)

    @cached_property
    def spread(self) -> float:
        return spread_of(self.target.values[self.target.known])

    def class_name(self, sides: Own) -> str:
        classes = self.target.classes
        return level_name(classes[sides.compared_class()] if classes else 1)

    def difference_text(self, difference: float) -> str:
        return number(100 * difference, 10) if self.has_rates else number(difference, self.spread)

    def signed(self, difference: float) -> str:
        text = "+" * (difference > 0) + self.difference_text(difference)
        return f"{text} points" if self.has_rates else text

    def difference_line(self, name: str, estimate: Estimate) -> Line:
        return with_interval(name, estimate, self.difference_text)


def with_interval(name: str, estimate: Estimate, text: Callable[[float], str]) -> Line:
    value, low, high = map(text, estimate)
    return name, value, "" if math.isnan(estimate.low) else f"(95%: {low} to {high})"
