"""From a box of slots to a rule in the user's units, settled on all the search rows."""

from collections.abc import Callable, Iterable

import numpy as np

from syflow_widgets.arrays import Bools, Ints
from syflow_widgets.rules import Condition, Rule
from syflow_widgets.search.problem import Problem
from syflow_widgets.search.ranges import End, Range, read_slots
from syflow_widgets.stats.bounds import likely_range
from syflow_widgets.stats.sample import Box

PRUNE = 2.0  # A further condition must beat this many times its cost in luck.
LEAST_KEPT = 0.25  # Of the score. What loses more than that was no luck.
NEAR, FAR = 2, 8  # How many slots a bound may move: to any good place, and to a sharp edge.


class Draft:
    """A box on its way to being a rule. As made, it picks the same rows as the box."""

    def __init__(self, box: Box, problem: Problem) -> None:
        self._box, self._problem = dict(box), problem
        self._rows = np.sort(problem.rows)
        self._cells = problem.cells[self._rows]
        self._parts: dict[int, Condition | Range] = {}
        self._passing: dict[int, Bools] = {}
        for position, allowed in box.items():
            self._parts[position], self._passing[position] = read_slots(
                problem.table, problem.grid, position, allowed, self._rows
            )

    def rule(self) -> Rule:
        parts = (self._parts[position] for position in self._box)
        learned = (part.condition() if isinstance(part, Range) else part for part in parts)
        return self._problem.request.fixed & Rule(tuple(learned))

    def tidy(self) -> None:
        for _, interval, end in self._ends():
            interval.tidy(end)

    def settle(self, check: Callable[[], None]) -> None:
        """Place each bound exactly, and give up conditions that only made up for coarse slots."""
        is_soft = self._problem.soft_sample is not self._problem.sample  # Then it has not strayed.
        self._place_bounds(check, NEAR if is_soft else FAR, only_sharp=True)
        self._box = self._shortest_sound()
        self._place_bounds(check, NEAR, only_sharp=False)

    def _place_bounds(self, check: Callable[[], None], reach: int, only_sharp: bool) -> None:
        objective = self._problem.objective
        for position, interval, end in self._ends():
            check()
            eligible = self._inside(self._box.keys() - {position}) & interval.passes(but=end)
            near = interval.near(end, reach)
            rows = np.flatnonzero(eligible & near)
            rows = rows[np.argsort(interval.values[rows])]
            beyond = self._histogram(eligible & ~near & self._passing[position])
            values, cells = interval.values[rows], self._cells[rows]
            likely = likely_range(values, cells, beyond, end == "lower", objective, only_sharp)
            if likely is not None:
                interval.bounds[end] = interval.feature.cut_between(*likely)
            elif not only_sharp:
                interval.tidy(end)
            self._passing[position] = interval.passes()

    def _shortest_sound(self) -> Box:
        """The shortest part of the box that no longer part beats by more than luck would.

        Conditions picked by luck prop each other up, so it is not enough to try them one by one.
        """
        objective, tariff = self._problem.objective, self._problem.tariff
        parts = [self._box]
        while len(parts[0]) > (0 if self._problem.request.fixed.conditions else 1):
            shorter = [{j: s for j, s in parts[0].items() if j != gone} for gone in parts[0]]
            parts.insert(0, shorter[objective.score(self._counts(shorter)).argmax()])
        counts, costs = self._counts(parts), np.array([tariff.of_box(part) for part in parts])
        net = objective.score(counts, costs)
        for first, part in enumerate(parts[:-1]):
            if net[-1] > 0 and net[first] < LEAST_KEPT * net[-1]:
                continue
            extra = PRUNE * objective.luck(counts[first]) * (costs - costs[first])
            scores = tariff.discounted(objective.score(counts, extra), np.arange(len(parts)))
            if scores[first] > scores[first + 1 :].max():
                return part
        return self._box

    def _counts(self, boxes: list[Box]) -> Ints:
        return np.stack([self._histogram(self._inside(box)) for box in boxes])

    def _inside(self, positions: Iterable[int]) -> Bools:
        rows = np.ones(len(self._rows), dtype=bool)
        for position in positions:
            rows &= self._passing[position]
        return rows

    def _histogram(self, rows: Bools) -> Ints:
        return np.bincount(self._cells.compress(rows), minlength=self._problem.cell_count)

    def _ends(self) -> list[tuple[int, Range, End]]:
        parts = ((position, self._parts[position]) for position in self._box)
        return [
            (j, part, end) for j, part in parts if isinstance(part, Range) for end in part.bounds
        ]
