"""`given=`: what a subgroup has, against what is expected of it."""

from dataclasses import replace

import numpy as np

from syflow_widgets.charts.bins import axis_title, bin_target
from syflow_widgets.charts.plot import Layer, Plot
from syflow_widgets.quality import Question
from syflow_widgets.quality.given import ExpectedSides, adjustment_of, has_scores
from syflow_widgets.session.findings import Finding, column_finding, in_words, of_rates
from syflow_widgets.session.presenters.plain import Line, Presenter
from syflow_widgets.stats.differences import Difference, Kind
from syflow_widgets.stats.weighted import equal_sample, mean
from syflow_widgets.table.formatting import all_of, percent


class ExpectedPresenter(Presenter[ExpectedSides]):
    @property
    def question(self) -> str:
        return f"Adjusted for {self._given}."

    @property
    def _given(self) -> str:
        assert self.target.companion is not None
        return all_of(self.target.companion.names)

    def finding(self, sides: ExpectedSides, question: Question) -> Finding:
        level, target = self._level(sides), sides.target
        if self.has_rates:
            chosen = sides.compared_class() if target.classes else 1
            finding = of_rates(target, np.array([chosen]), level)
        else:
            finding = self._of_numbers(sides, level, question)
        return finding._replace(given=self._given)

    def _level(self, sides: ExpectedSides) -> Difference:
        excess, own = sides.difference(), self._observed(sides)
        kind: Kind = "higher" if excess.low > 0 else "lower" if excess.high < 0 else "alike"
        return Difference(kind, "mean", (own,), (own - excess.value,))

    def _observed(self, sides: ExpectedSides) -> float:
        return mean(sides.outcome()[sides.rows[0]], self.target.weights_of(sides.rows[0]))

    def _of_numbers(self, sides: ExpectedSides, level: Difference, question: Question) -> Finding:
        """The flow's scores say how it differs, since the given columns do not blur those."""
        target, residuals = sides.target, adjustment_of(sides.target).residuals
        if not has_scores(target):
            return in_words(level, target)
        own, rest = (equal_sample(residuals[x, 1], target.weights_of(x)) for x in sides.rows)
        kind = question.quality(target).describe(own, rest, question.sign).kind
        is_that_way = kind == ("higher" if level.own > level.other else "lower")
        if is_that_way and level.kind != kind and question.objective != "mean":
            figures = sides.summary()  # A few far values leave the mean in doubt.
            medians = (figures["median"],), (figures["expected_median"],)
            if medians[0] != medians[1] and (medians[0] > medians[1]) == (kind == "higher"):
                return in_words(Difference(kind, "median", *medians), target)
        if is_that_way or kind == "alike" or question.objective == "mean":
            return in_words(level._replace(kind=kind) if is_that_way else level, target)
        unit = "days" if target.holds_dates else target.unit
        strays = replace(target, values=residuals[:, 0], unit=unit)
        inside = strays.values[sides.rows[0]], target.weights_of(sides.rows[0])
        finding = column_finding(
            strays, inside, sides.expected(strays.values[sides.population]), question
        )
        return finding._replace(subject=f"{target.name}, less its usual value,")

    def heading(self, others: str) -> str:
        return f"Expected for {self._given}"

    def figures(self, sides: ExpectedSides) -> list[Line]:
        if self.has_rates:
            own, expected = (percent(x[0], 1) for x in self._level(sides)[2:4])
            return [(f"Share that is {self.class_name(sides)}", own, expected)]
        figures = sides.summary()
        return [
            (name.capitalize(), self.text(figures[name]), self.text(figures[f"expected_{name}"]))
            for name in ("median", "mean")
        ]

    def spread_lines(self, unseen: ExpectedSides) -> list[Line]:
        return []

    def level_text(self, sides: ExpectedSides, level: float) -> str:
        return f"{self.signed(level)} on expected"

    def plots(self, sides: ExpectedSides, label: str, others: str) -> list[Plot]:
        bins, weights = bin_target(self.target, [sides.mask]), np.zeros(len(sides.mask))
        weights[sides.population] = sides.expected_weights
        expected = Layer("expected", bins.weighted(weights).shares(sides.population))
        return [
            Plot(
                axis_title(self.target, bins), bins, Layer(label, bins.shares(sides.mask)), expected
            )
        ]
