"""The exact finish: climb from many starts, then try to better the best summit."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from syflow_widgets.search.problem import Problem
from syflow_widgets.search.trace import Source
from syflow_widgets.stats.sample import Box
from syflow_widgets.stats.sweep import Scored, Sweeper
from syflow_widgets.syflow.starts import single_features

NEWCOMERS = 4  # Screened-out features that are let back in at a time.


class Candidate(NamedTuple):
    """A box, and where it came from: for an annealed one, also which of the parallel starts."""

    score: float
    box: Box
    source: Source
    start: int | None = None


def best_first(candidates: Iterable[Candidate]) -> list[Candidate]:
    return sorted(candidates, key=lambda candidate: -candidate.score)


def simple_starts(
    problem: Problem, sweeper: Sweeper, most: int, check: Callable[[], None]
) -> list[Candidate]:
    """The best lone conditions, and the broad rules that γ = 1 favours, which those can miss."""
    broad = problem.sweeper(sweeper.sample, gamma=1)
    boxes = single_features(sweeper, most)
    boxes += [broad.climb(box, check).box for box in single_features(broad, most // 2)]
    return [Candidate(sweeper.score(box), box, "single feature") for box in boxes]


def finish(
    problem: Problem, sweeper: Sweeper, candidates: list[Candidate], check: Callable[[], None]
) -> list[Candidate]:
    """The summit that each candidate leads to, best first."""
    summits = (each._replace(**sweeper.climb(each.box, check)._asdict()) for each in candidates)
    best, *others = best_first(summits)
    score, box = _improved(problem, sweeper, Scored(best.score, best.box), check)
    return [best._replace(score=score, box=box), *others]


def _improved(
    problem: Problem, sweeper: Sweeper, best: Scored, check: Callable[[], None]
) -> Scored:
    """Let screened-out features back in, and swap each condition for another, while it pays."""
    everything = problem.sweeper(problem.soft_sample)
    while True:
        if len(sweeper.sample.features) < len(everything.sample.features):
            gains = everything.moves(best.box).best_by_column()
            kept = [everything.sample.column_of[feature] for feature in sweeper.sample.column_of]
            gains[kept] = -np.inf
            columns = np.union1d(np.argsort(-gains, kind="stable")[:NEWCOMERS], kept)
            sweeper = problem.sweeper(everything.sample.with_columns(columns))
        rivals = [best.box, *(_swapped(best.box, feature, sweeper) for feature in best.box)]
        better = max((sweeper.climb(box, check) for box in rivals), key=lambda s: s.score)
        if better.score <= best.score + 1e-9:
            return best
        best = better


def _swapped(box: Box, feature: int, sweeper: Sweeper) -> Box:
    """The box without one feature, after its best move on any other."""
    moves = sweeper.moves({other: allowed for other, allowed in box.items() if other != feature})
    elsewhere = moves.column != sweeper.sample.column_of[feature]
    return moves.take(int(np.where(elsewhere, moves.scores, -np.inf).argmax())).box
