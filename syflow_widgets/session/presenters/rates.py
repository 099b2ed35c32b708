"""`exposure=`: a subgroup's rate beside the rest's."""

import numpy as np

from syflow_widgets.charts.bins import bin_levels
from syflow_widgets.charts.plot import Layer, Plot
from syflow_widgets.quality import Question
from syflow_widgets.quality.rates import RateSides
from syflow_widgets.session.findings import WORDS, Finding
from syflow_widgets.session.presenters.plain import HELD_OUT, Line, Presenter, with_interval
from syflow_widgets.stats.differences import Kind
from syflow_widgets.table.formatting import significant


class RatesPresenter(Presenter[RateSides]):
    @property
    def rate_name(self) -> str:
        assert self.target.companion is not None
        return f"{self.target.name} / {self.target.companion.names[0]}"

    @property
    def question(self) -> str:
        return f"A rate is {self.rate_name}, each summed over the rows."

    @property
    def has_rates(self) -> bool:
        return False  # They are no shares of rows, even if no row has two events.

    def finding(self, sides: RateSides, question: Question) -> Finding:
        difference = sides.difference()
        kind: Kind = "higher" if difference.low > 0 else "lower" if difference.high < 0 else "alike"
        own, rest = (significant(sides.level(rows)) for rows in sides.rows)
        return Finding(f"the rate of {self.rate_name}", *WORDS[kind], f"{own} against {rest}")

    def figures(self, sides: RateSides) -> list[Line]:
        assert self.target.companion is not None
        totals = {
            f"Total {self.target.name}": self.target.values,
            f"Total {self.target.companion.names[0]}": self.target.beside,
        }
        own, rest = sides.rows
        lines = [
            (name, significant(x[own].sum()), significant(x[rest].sum()))
            for name, x in totals.items()
        ]
        name = "Rate" if self.target.weights is None else "Weighted rate"
        return [*lines, (name, significant(sides.level(own)), significant(sides.level(rest)))]

    def contrasts(self, sides: RateSides, parts: tuple[RateSides, RateSides] | None) -> list[Line]:
        ratios = {"Rate ratio": sides} | ({HELD_OUT: parts[1]} if parts else {})
        lines = [with_interval(name, each.ratio(), significant) for name, each in ratios.items()]
        return lines + self.lift_lines(sides)

    def level_text(self, sides: RateSides, level: float) -> str:
        return f"rate {significant(level)}"

    def plots(self, sides: RateSides, label: str, others: str) -> list[Plot]:
        bins = bin_levels(np.empty(0, dtype=int), ["rate"])[0]
        own, rest = (np.array([sides.level(rows)]) for rows in sides.rows)
        return [Plot(self.rate_name, bins, Layer(label, own), Layer(others, rest), "rates")]
