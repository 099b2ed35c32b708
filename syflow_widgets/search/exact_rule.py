"""A box on its way to being a rule: its conditions in the user's units, and the rows they pick."""

from collections.abc import Iterable

import numpy as np

from syflow_widgets.arrays import Bools
from syflow_widgets.rules import Condition, Rule
from syflow_widgets.search.problem import Problem
from syflow_widgets.search.ranges import End, Range, read_bins
from syflow_widgets.search.sample import Box


class ExactRule:
    """As made, it picks the same rows as the box. Its bounds can then leave the bins' edges.

    Attributes:
        parts, passing: By position, each condition, and the rows that meet it.
    """

    def __init__(self, box: Box, problem: Problem, rows: int) -> None:
        """It looks at the first `rows` of the problem's."""
        self.box, self.problem, self._rows = dict(box), problem, problem.rows[:rows]
        self.statistics = problem.statistics.take(slice(rows))
        self.objective = problem.objective.on_sample(len(self._rows) / len(problem.rows))
        self.penalty = problem.penalty_on(len(self._rows))
        self.parts: dict[int, Condition | Range] = {}
        self.passing: dict[int, Bools] = {}
        for position, allowed in box.items():
            self.parts[position], self.passing[position] = self.read(position, allowed)

    def read(self, position: int, allowed: Bools) -> tuple[Condition | Range, Bools]:
        problem = self.problem
        return read_bins(problem.table, problem.discretizer, position, allowed, self._rows)

    def rule(self) -> Rule:
        return self.rule_of(self.parts[position] for position in self.box)

    def rule_of(self, parts: Iterable[Condition | Range]) -> Rule:
        learned = (part.condition() if isinstance(part, Range) else part for part in parts)
        return self.problem.request.fixed & Rule(tuple(learned))

    def tidy(self) -> Rule:
        """The rule with the most readable bounds that keep the same rows."""
        for _, interval, end in self.ends():
            interval.tidy(end)
        return self.rule()

    def inside(self, but: int | None = None) -> Bools:
        rows = np.ones(len(self._rows), dtype=bool)
        for position in self.box.keys() - {but}:
            rows &= self.passing[position]
        return rows

    def ends(self) -> list[tuple[int, Range, End]]:
        parts = ((position, self.parts[position]) for position in self.box)
        return [
            (j, part, end) for j, part in parts if isinstance(part, Range) for end in part.bounds
        ]
