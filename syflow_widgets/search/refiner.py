"""From a box of bins to a rule in the user's units, with each bound between two values."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from syflow_widgets import tuning
from syflow_widgets.arrays import Bools, Floats, Numbers
from syflow_widgets.rules import Condition, Rule
from syflow_widgets.search.problem import Problem
from syflow_widgets.search.ranges import End, Range, read_bins
from syflow_widgets.search.sample import Box

NEAR_BINS, FAR_BINS = 2, 16  # How far a bound may move: to any good place, and to a sharp edge.
SHARP_NATS = 3  # How far the likelihood of a sharp edge stands above that at the ends of its reach.
ROUNDING_SHARES = 0.003, 0.05  # The least and the most of a score that a rounder bound may cost.


class BoundRefiner:
    """A box on its way to being a rule. As made, it picks the same rows as the box."""

    def __init__(self, box: Box, problem: Problem, rows: int) -> None:
        """It looks at the first `rows` of the problem's."""
        self._box, self._problem = dict(box), problem
        self._statistics = problem.statistics.take(slice(rows))
        self._objective = problem.objective.on_sample(len(self._statistics) / len(problem.rows))
        self._parts: dict[int, Condition | Range] = {}
        self._passing: dict[int, Bools] = {}
        for position, allowed in box.items():
            self._parts[position], self._passing[position] = read_bins(
                problem.table, problem.discretizer, position, allowed, problem.rows[:rows]
            )

    def rule(self) -> Rule:
        parts = (self._parts[position] for position in self._box)
        learned = (part.condition() if isinstance(part, Range) else part for part in parts)
        return self._problem.request.fixed & Rule(tuple(learned))

    def tidy(self) -> Rule:
        """The rule with the most readable bounds that keep the same rows."""
        for _, interval, end in self._ends():
            interval.tidy(end)
        return self.rule()

    def refine(self, check: Callable[[], None]) -> Iterator[Rule]:
        """Place each bound exactly, and drop conditions that only made up for coarse bins.

        Yields the rule after each stage.
        """
        self._place_bounds(check, FAR_BINS, only_sharp=True)
        while (shorter := self._better_without_one()) is not None:
            yield self.tidy()
            self._box = shorter
        self._place_bounds(check, NEAR_BINS, only_sharp=False)
        yield self.rule()

    def _place_bounds(self, check: Callable[[], None], reach: int, only_sharp: bool) -> None:
        for position, interval, end in self._ends():
            check()
            others = self._inside(self._box.keys() - {position})
            places = interval.places(end, others, self._statistics, reach)
            support = None if places is None else self._support(places.sums, only_sharp)
            if places is not None and support is not None:
                # Any bound in the middle half of the belief is as good as any other.
                belief = np.cumsum(np.exp(support - support.max()))
                first, last = np.searchsorted(belief, np.array([0.25, 0.75]) * belief[-1])
                interval.bounds[end] = places.cut_among(first, last)
                self._passing[position] = interval.passes()
            elif not only_sharp:
                interval.tidy(end)

    def _support(self, sums: Numbers, only_sharp: bool) -> Floats | None:
        """The log-belief in each place of a bound. None if there is no reason to move it."""
        objective = self._objective
        net = objective.score(sums, self._problem.penalty.of_box(self._box)).net
        best = net.argmax()
        if net[best] == -np.inf:
            return None
        nats = objective.in_nats(net, float(objective.size(sums[best])))
        # The score's peak wanders inward from a sharp edge by luck. The likelihood's does not.
        likelihood = np.where(nats > -np.inf, objective.log_likelihood(sums), -np.inf)
        edge = likelihood.argmax()
        is_sharp = likelihood[edge] - likelihood[[0, -1]].max() > SHARP_NATS
        noise = np.clip(tuning.ROUNDING_NATS, *np.multiply(ROUNDING_SHARES, max(nats[best], 1)))
        luck = np.interp(objective.caution, [0, 1], tuning.EDGE_NATS)
        if is_sharp and nats[best] - nats[edge] < max(luck, noise):
            return likelihood
        return None if only_sharp else nats / noise

    def _better_without_one(self) -> Box | None:
        if len(self._box) <= (0 if self._problem.request.fixed.conditions else 1):
            return None
        shorter = ({j: s for j, s in self._box.items() if j != gone} for gone in self._box)
        boxes = [self._box, *shorter]
        sums = np.stack([self._statistics.total(self._inside(box)) for box in boxes])
        costs = np.array([*map(self._problem.penalty.of_box, boxes)])
        lengths = np.array([*map(self._problem.limits.length, boxes)])
        best = int(self._objective.score(sums, costs, lengths).net.argmax())
        return boxes[best] if best else None

    def _inside(self, positions: Iterable[int]) -> Bools:
        rows = np.ones(len(self._statistics), dtype=bool)
        for position in positions:
            rows &= self._passing[position]
        return rows

    def _ends(self) -> list[tuple[int, Range, End]]:
        parts = ((position, self._parts[position]) for position in self._box)
        return [
            (j, part, end) for j, part in parts if isinstance(part, Range) for end in part.bounds
        ]
