"""Keeps the rounds of an annealing, and reads frames and crisp boxes off them."""

import numpy as np

from syflow_widgets.arrays import Floats
from syflow_widgets.search.problem import Problem
from syflow_widgets.search.trace import Frame, SoftCondition
from syflow_widgets.stats.sample import Box, Sample
from syflow_widgets.syflow.annealing import Round
from syflow_widgets.syflow.soft_rule import Terms

MOST_ROUNDS = 200
OVERTAKE = 1.1  # A view follows one start until another is clearly ahead.


class Recording:
    def __init__(self, problem: Problem, sample: Sample, terms: Terms, steps: int) -> None:
        self._problem, self._sample, self._terms, self._steps = problem, sample, terms, steps
        self._pairs = np.nonzero(np.isfinite(terms.depths))
        self._deepest = terms.depths.max(axis=1)
        self._rounds: list[Round] = []
        self._leader = 0

    def add(self, latest: Round) -> Frame:
        """Keep a round, and return its frame of the leading start."""
        rounds = self._rounds
        if len(rounds) > 1 and rounds[-1].step - rounds[-2].step < self._steps / MOST_ROUNDS:
            rounds.pop()
        rounds.append(latest)
        if latest.objectives.max() > OVERTAKE * latest.objectives[self._leader]:
            self._leader = int(latest.objectives.argmax())
        return self._frame(latest, self._leader)

    def frames(self, start: int) -> tuple[Frame, ...]:
        return tuple(self._frame(each, start) for each in self._rounds)

    def boxes(self) -> list[Box]:
        """For each start, the slots where its last membership is at least ½."""
        last, sample = self._rounds[-1], self._sample
        boxes = []
        for start in range(len(last.parameters)):
            allowed = self._membership(last, start) >= 0.5
            shut_out = np.bincount(sample.owners, ~allowed)
            used = np.flatnonzero((shut_out > 0) & (shut_out < np.diff(sample.offsets))).tolist()
            boxes.append({int(sample.features[j]): allowed[sample.span(j)] for j in used})
        return boxes

    def _edges(self, at: Round, start: int) -> tuple[Floats, Floats]:
        """The depth at which each term alone makes s = ½, and each column's share of the weight.

        It is not the margin itself: a light feature has to be further out to shut a row out.
        """
        margins, weights = np.split(at.parameters[start].astype(float), [len(self._terms.columns)])
        shares = weights / weights.sum()
        return margins - at.temperature * np.log(shares[self._terms.columns]), shares

    def _membership(self, at: Round, start: int) -> Floats:
        (terms, slots), (edges, _) = self._pairs, self._edges(at, start)
        odds = np.exp((self._terms.depths[terms, slots] - edges[terms]) / at.temperature)
        return 1 / (1 + np.bincount(slots, odds, minlength=self._sample.offsets[-1]))

    def _frame(self, at: Round, start: int) -> Frame:
        sample, terms, grid = self._sample, self._terms, self._sample.grid
        (edges, shares), membership = self._edges(at, start), self._membership(at, start)
        bounds: dict[tuple[int, int], float] = {}
        for term in np.flatnonzero((terms.signs != 0) & (edges < self._deepest)):
            feature, sign = int(sample.features[terms.columns[term]]), int(terms.signs[term])
            bins = grid.bins[feature]
            bounds[feature, sign] = float(np.interp(sign * edges[term], bins.ranks, bins.centres))
        conditions = tuple(
            SoftCondition(
                feature=feature,
                weight=float(shares[column]),
                membership=membership[sample.span(column)],
                lower=bounds.get((feature, -1)),
                upper=bounds.get((feature, 1)),
            )
            for feature, column in sample.column_of.items()
        )
        density = at.densities[start] @ self._problem.to_study_cells
        searched = len(self._problem.request.study.search_rows)
        return Frame(
            step=at.step,
            steps=self._steps,
            start=start,
            temperature=at.temperature,
            objective=float(at.objectives[start]),
            share=float(at.shares[start]) * len(self._problem.seen) / searched,
            density=density / density.sum(),
            conditions=conditions,
        )
