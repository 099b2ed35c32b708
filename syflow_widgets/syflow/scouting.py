"""For a joint target: which one number to anneal on.

A rough rule says how its rows differ, and that difference finds a better rule. A flow fitted to
the best of them gives the log-ratio that the annealing then treats as its target.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from syflow_widgets.arrays import Bools, Floats
from syflow_widgets.search.draft import Draft
from syflow_widgets.search.problem import Problem
from syflow_widgets.stats.cells import Cells
from syflow_widgets.stats.joint import JointSpace, Statistic
from syflow_widgets.syflow.flows import JointFlow
from syflow_widgets.syflow.screening import slot_ranks
from syflow_widgets.syflow.starts import single_features

LEADS = 2
LEAD_ROWS = 10_000
WAVES = 3
NOISE = 2.0  # Standard errors.
CLIMBS = 2


class Sketch(NamedTuple):
    score: float
    mask: Bools


def scout(problem: Problem, space: JointSpace, check: Callable[[], None]) -> Problem:
    """The same problem, on cells along the flow's log-ratio for the most promising rows."""
    request, among = problem.request, problem.parent

    def sketch(cells: Cells) -> Sketch:
        rough = Problem(request, cells)
        if rough.is_hopeless:
            return Sketch(-np.inf, among)
        sweeper = rough.sweeper(rough.sample)
        climbs = (sweeper.climb(box, check) for box in single_features(sweeper, CLIMBS))
        score, box = max(climbs, key=lambda summit: summit.score)
        return Sketch(score, problem.table.mask(Draft(box, rough).rule()) & problem.fresh)

    def learn(inside: Floats, outside: Floats) -> Statistic:
        # Their errors differ: the flow has the tails right, and the discriminant the lumps.
        flow, discriminant = JointFlow([inside, outside], check), space.discriminant(inside, outside)
        return lambda points: flow.log_ratio(points) + discriminant(points)

    masks = [sketch(space.along(lead, among)).mask for lead in _leads(problem, space)]
    if request.previous:
        masks.append(problem.table.mask(request.previous))
    if request.covered or len(problem.rows) < len(problem.seen):
        masks.append(problem.table.mask(request.fixed) & problem.fresh)
    best = max((sketch(space.contrast(mask, among)) for mask in masks), key=lambda s: s.score)
    return Problem(request, space.contrast(best.mask, among, learn))


def _leads(problem: Problem, space: JointSpace) -> Floats:
    """[leads, terms]: the directions of the target's basis that depend most on the features."""
    chosen = problem.sample.fresh_rows[:LEAD_ROWS]
    sample = problem.sample.with_rows(chosen)
    ranks = slot_ranks(sample, sample.table(np.arange(len(chosen))))
    slots = sample.slots + sample.offsets[:-1, None]
    terms = _standardised(space.basis(space.points[problem.rows[chosen]]).T)
    waves = (np.cos(np.pi * k * ranks).astype(np.float32).take(slots) for k in range(1, WAVES + 1))
    z_scores = np.vstack([_standardised(wave) @ terms.T for wave in waves]) / np.sqrt(len(chosen))
    beyond_noise = z_scores - z_scores.clip(-NOISE, NOISE)
    return np.linalg.svd(beyond_noise, full_matrices=False)[2][:LEADS]


def _standardised(rows: Floats) -> Floats:
    centred: Floats = rows - rows.mean(axis=1, keepdims=True)
    return centred / (centred.std(axis=1, keepdims=True) + 1e-4)
