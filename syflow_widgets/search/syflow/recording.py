"""Turns the rounds of an annealing, and the moves of local refinement, into frames to show."""

from collections.abc import Sequence

import numpy as np

from syflow_widgets.arrays import Floats
from syflow_widgets.rules import Rule
from syflow_widgets.search.density import Density
from syflow_widgets.search.moves import Move, reason
from syflow_widgets.search.objective import Objective
from syflow_widgets.search.problem import Problem
from syflow_widgets.search.request import Frame, SoftCondition
from syflow_widgets.search.syflow.annealing import Round
from syflow_widgets.search.syflow.soft_rule import LOWER, UPPER, Terms
from syflow_widgets.stats.row_statistics import RowStatistics

MOST_ROUNDS = 200
OVERTAKE = 1.1  # A live view follows one start until another is clearly ahead.


class Recording:
    """The history of one search.

    Both stages are measured on the annealed sample, to share a scale.
    """

    def __init__(self, problem: Problem, terms: Terms, shown: RowStatistics, steps: int) -> None:
        self._problem, self.terms = problem, terms
        self._shown, self._steps = shown, steps
        self.rounds: list[Round] = []
        self._leader = 0

    def add(self, latest: Round) -> Frame:
        """Record a round, and return the frame of its leading start."""
        rounds = self.rounds
        if len(rounds) > 1 and rounds[-1].step - rounds[-2].step < self._steps / MOST_ROUNDS:
            rounds.pop()
        rounds.append(latest)
        leading = latest.net[self._leader]
        if latest.net.max() > max(leading, OVERTAKE * leading):
            self._leader = int(latest.net.argmax())
        return self.soft_frame(latest, self._leader)

    def soft_frame(self, at: Round, start: int) -> Frame:
        terms, sample, edges = self.terms, self.terms.sample, at.edges[start]
        membership = terms.membership(edges, at.temperature)
        shut_out = np.bincount(sample.owners, (1 - membership) * sample.bin_sizes)
        bounds = {
            (column, sign): sample.discretizer.quantiles[sample.features[column]].at(rank)
            for (column, sign), rank in terms.bounds(edges).items()
        }
        conditions = tuple(
            SoftCondition(
                feature=feature,
                weight=float(shut_out[column] / (shut_out.sum() or 1)),
                membership=membership[sample.span(column)],
                lower=bounds.get((column, LOWER)),
                upper=bounds.get((column, UPPER)),
            )
            for feature, column in sample.column_of.items()
        )
        figures = float(at.gross[start]), *self._shares(at.histograms[start])
        density = self._density(at.log_ratios[start])
        return Frame(at.step, self._steps, start, at.temperature, *figures, density, conditions)

    def crisp_frames(self, moves: Sequence[Move], start: int, objective: Objective) -> list[Frame]:
        """Return a frame for each move of local refinement."""
        frames, statistics = [], self.terms.sample.statistics
        before = Rule()
        for step, move in enumerate(moves, self._steps + 1):
            rule, words, before = move.rule, reason(before, move), move.rule
            inside = self._problem.table.mask(rule)[self._problem.rows[: len(statistics)]]
            scores = objective.score(statistics.total(inside)[None])
            figures = float(scores.gross[0]), *self._shares(self._shown.total(inside))
            density = self._density(scores.log_ratio()[:, 0]) if scores.log_ratio else None
            frames.append(Frame(step, self._steps, start, 0.0, *figures, density, (), rule, words))
        return frames

    def _density(self, log_ratio: Floats) -> Density | None:
        problem, split = self._problem, self._problem.request.split
        # The search then scores a derived number, so its density is not the target's.
        if split.space or not split.question.is_plain:
            return None
        return Density.of(problem.objective.model, log_ratio, problem.parent)

    def _shares(self, sums: Floats) -> tuple[float, Floats]:
        """Return a subgroup's share of the search rows, and its distribution over target bins."""
        problem, by_bin = self._problem, sums.reshape(-1, self._shown.depth)
        histogram, size = by_bin[:, 0], by_bin[:, self._shown.count_at].sum()
        eligible = len(problem.rows) / len(problem.request.split.search_rows)
        return float(size / len(self._shown) * eligible), histogram / (histogram.sum() or 1)
