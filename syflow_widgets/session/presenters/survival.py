"""`event=`: a subgroup's survival beside the rest's."""

import math
from functools import cached_property

import numpy as np

from syflow_widgets.charts.bins import Bins, axis_title, round_step
from syflow_widgets.charts.plot import Layer, Plot
from syflow_widgets.quality import Question
from syflow_widgets.quality.survival import SurvivalSides, life_table
from syflow_widgets.session.findings import WORDS, Finding
from syflow_widgets.session.presenters.plain import HELD_OUT, Line, Presenter, with_interval
from syflow_widgets.table.formatting import percent, significant

MOST_STEPS = 160
LAST_QUANTILE = 0.995  # A curve says little where so few rows are left.


class SurvivalPresenter(Presenter[SurvivalSides]):
    @property
    def question(self) -> str:
        assert self.target.companion is not None
        return f"A time is censored unless {self.target.companion.names[0]} marks it."

    @property
    def has_rates(self) -> bool:
        return False

    @cached_property
    def steps(self) -> Bins:
        """A row is in the first step that ends at its time or later, or else just past them all."""
        times = self.target.values[self.target.known]
        last = float(np.quantile(times, LAST_QUANTILE)) or float(times.max())
        width = round_step(last / MOST_STEPS)
        width = math.ceil(width) if (times == times.round()).all() else width
        edges = width * np.arange(math.ceil(last / width) + 1.0)
        codes = (edges.searchsorted(self.target.values) - 1).clip(0)
        return Bins("number", edges, np.where(self.target.known, codes, -1))

    def finding(self, sides: SurvivalSides, question: Question) -> Finding:
        ratio = sides.ratio()
        verb, words = WORDS["alike"]
        # With no event on one side, only the difference has an interval.
        excess = sides.difference() if math.isnan(ratio.low) else None
        if ratio.low > 1 or (excess and excess.high < 0):
            verb, words = "is", "shorter"
        elif ratio.high < 1 or (excess and excess.low > 0):
            verb, words = "is", "longer"
        medians = [sides.level(rows) for rows in sides.rows]
        figures = "median {} against {}".format(*map(self.median_text, medians))
        if math.isinf(min(medians)):
            time = np.array([sides.horizon])
            shares = (
                percent(1 - life_table(self.target, x).survival_at(time)[0]) for x in sides.rows
            )
            figures = "by {}, {} had the event against {}".format(self.text(time[0]), *shares)
        return Finding(
            "survival", verb, words, f"hazard ratio {significant(ratio.value)}; {figures}"
        )

    def median_text(self, median: float) -> str:
        return "not reached" if median == math.inf else self.text(median)

    def figures(self, sides: SurvivalSides) -> list[Line]:
        own, rest = sides.rows
        events = self.target.beside
        return [
            ("Events", f"{events[own].sum():,.0f}", f"{events[rest].sum():,.0f}"),
            (
                "Median survival",
                self.median_text(sides.level(own)),
                self.median_text(sides.level(rest)),
            ),
        ]

    def contrasts(
        self, sides: SurvivalSides, parts: tuple[SurvivalSides, SurvivalSides] | None
    ) -> list[Line]:
        ratios = {"Hazard ratio": sides} | ({HELD_OUT: parts[1]} if parts else {})
        lines = [with_interval(name, each.ratio(), significant) for name, each in ratios.items()]
        name = f"Mean time gained, up to {self.text(sides.horizon)}"
        return [*lines, self.difference_line(name, sides.difference())]

    def level_text(self, sides: SurvivalSides, level: float) -> str:
        return f"median {self.median_text(level)}"

    def plots(self, sides: SurvivalSides, label: str, others: str) -> list[Plot]:
        own, rest = (life_table(self.target, x).survival_at(self.steps.edges) for x in sides.rows)
        title = f"Survival by {axis_title(self.target, self.steps)} (Kaplan–Meier)"
        return [Plot(title, self.steps, Layer(label, own), Layer(others, rest), "survival")]
