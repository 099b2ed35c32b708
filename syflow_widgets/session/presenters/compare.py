"""`compare=`: the two arms, inside a subgroup and outside it."""

import math
from dataclasses import replace

from syflow_widgets.charts.bins import axis_title, bin_target
from syflow_widgets.charts.plot import Layer, Plot
from syflow_widgets.quality import Question
from syflow_widgets.quality.compare import ArmSides, arms_of
from syflow_widgets.session.findings import WORDS, Finding, column_finding, side_of
from syflow_widgets.session.presenters.plain import Line, Presenter
from syflow_widgets.stats.differences import CLEAR, Kind
from syflow_widgets.stats.weighted import deviation
from syflow_widgets.table.formatting import level_name, number, percent


class ArmsPresenter(Presenter[ArmSides]):
    @property
    def arms(self) -> tuple[str, str]:
        """Such as "yes" and "1" say nothing without their column's name."""
        first, second = (f"{self._column} = {level_name(arm)}" for arm in arms_of(self.target))
        return first, second

    @property
    def _column(self) -> str:
        assert self.target.companion is not None
        return self.target.companion.names[0]

    @property
    def _subtraction(self) -> str:
        first, second = map(level_name, arms_of(self.target))
        return f"{self._column}: {second} minus {first}"

    @property
    def question(self) -> str:
        return "A gap is the figure for {1}, less that for {0}.".format(*self.arms)

    def finding(self, sides: ArmSides, question: Question) -> Finding | None:
        own, rest = (sides.level(rows) for rows in sides.rows)
        if math.isnan(own - rest):
            return None
        z = sides.residual_scores()[: 1 if question.sign or question.objective == "mean" else None]
        strongest = int(abs(z).argmax())
        if (
            not self.target.classes
            and strongest
            and abs(z[strongest]) > max(CLEAR, 1.5 * abs(z[0]))
        ):
            return self._of_spread(sides) if strongest == 1 else self._of_shape(sides)
        if len(self.target.classes) > 2:
            is_clear = abs(z).max() > CLEAR
        else:  # The residuals are of the second of two classes.
            way = -1 if self.target.classes and sides.compared_class() == 0 else 1
            is_clear = way * z[0] * (own - rest) > 0 and abs(z[0]) > 2
        kind: Kind = "alike" if not is_clear else "higher" if own > rest else "lower"
        name = self.target.name
        if self.target.classes and not (self.target.is_zero_or_one and sides.compared_class()):
            name += f" = {self.class_name(sides)}"
        elif self.target.is_zero_or_one and not self.target.classes:
            name = f"the rate of {name}"
        unit = "days" if self.target.holds_dates else self.target.unit
        figures = f"{self.signed(own)}{f' {unit}' if unit else ''} against {self.signed(rest)}"
        return Finding(f"the gap in {name} ({self._subtraction})", *WORDS[kind], figures)

    def _of_spread(self, sides: ArmSides) -> Finding:
        first, second = self.arms
        own, rest = (
            [number(deviation(*side_of(self.target, arm)), self.spread) for arm in sides.arms_in(x)]
            for x in sides.rows
        )
        figures = f"standard deviation {own[1]} with {second} and {own[0]} with {first}"
        figures += f", against {rest[1]} and {rest[0]}"
        return Finding(f"the gap in {self.target.name}", "is", "one of spread", figures)

    def _of_shape(self, sides: ArmSides) -> Finding:
        first, second = (side_of(self.target, arm) for arm in sides.arms_in(sides.rows[0]))
        plain = replace(self.target, companion=None)
        finding = column_finding(plain, second, first, Question())
        subject = f"{finding.subject} with {self.arms[1]}"
        return finding._replace(subject=subject, others=self.arms[0])

    def figures(self, sides: ArmSides) -> list[Line]:
        name = f"Share that is {self.class_name(sides)}" if self.has_rates else "Mean"
        text = (lambda rate: percent(rate, 1)) if self.has_rates else self.text
        cells = [*zip(self.arms, *map(sides.arms_in, sides.rows), strict=True)]
        lines = [
            (f"Rows with {arm}", f"{own.sum():,}", f"{rest.sum():,}") for arm, own, rest in cells
        ]
        lines += [
            (f"{name}, {arm}", text(sides.arm_level(own)), text(sides.arm_level(rest)))
            for arm, own, rest in cells
        ]
        return [
            *lines,
            (
                "Gap",
                self.signed(sides.level(sides.rows[0])),
                self.signed(sides.level(sides.rows[1])),
            ),
        ]

    def contrasts(self, sides: ArmSides, parts: tuple[ArmSides, ArmSides] | None) -> list[Line]:
        return [
            self.difference_line(f"Its gap{self.in_unit}", sides.gap()),
            *super().contrasts(sides, parts),
        ]

    def spread_lines(self, unseen: ArmSides) -> list[Line]:
        return []

    @property
    def difference_name(self) -> str:
        return "Less the others’ gap"

    def level_text(self, sides: ArmSides, level: float) -> str:
        return f"gap {self.signed(level)}"

    def plots(self, sides: ArmSides, label: str, others: str) -> list[Plot]:
        bins, plots = bin_target(self.target, sides.arms_in(sides.rows[0])), []
        for name, rows in zip((label, others), sides.rows, strict=True):
            first, second = map(Layer, self.arms, map(bins.shares, sides.arms_in(rows)))
            plots.append(Plot(f"{axis_title(self.target, bins)} in {name}", bins, second, first))
        return plots
