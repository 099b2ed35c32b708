"""Where searches begin: tilted flows for the annealing, and simple boxes for the exact finish."""

from itertools import product

import numpy as np

from syflow_widgets.arrays import Floats, Ints
from syflow_widgets.rules import Condition, Rule
from syflow_widgets.search.problem import Problem
from syflow_widgets.stats.objective import Objective
from syflow_widgets.stats.sample import Box, Sample
from syflow_widgets.stats.sweep import Sweeper
from syflow_widgets.syflow.screening import slot_ranks


def tilts(
    objective: Objective, has_classes: bool, starts: int, random: np.random.Generator
) -> Floats:
    """[starts, cells] log-ratios to the population, each favouring another part of the target.

    A rule of all rows with the population's own flow would have no gradient.
    """
    shares = objective.population / objective.population.sum()
    if has_classes:
        commonest = np.argsort(-shares, kind="stable")[: starts // 2 + 1]
        shapes = 2 * np.eye(len(shares))[commonest]
    else:
        ranks = np.cumsum(shares) - shares / 2
        waves = np.cos(np.pi * np.outer([1, 2], ranks))
        bumps = 2 * np.exp(-0.5 * ((ranks - np.c_[[1, 0, 0.3, 0.7]]) / 0.12) ** 2)
        shapes = np.vstack([-waves[0], waves[0], bumps[:2], -waves[1], waves[1], bumps[2:]])
    if len(objective.leans):
        leaning = shapes @ (shares * objective.leans[-1])
        shapes = shapes[leaning >= leaning.max() / 2]
    repeated = np.resize(shapes, (starts, len(shares)))
    repeated[len(shapes) :] += random.normal(0, 0.7, repeated[len(shapes) :].shape)
    return repeated


def single_features(sweeper: Sweeper, most: int) -> list[Box]:
    """The best lone conditions: at most two for a feature, and those two share few rows."""
    moves, boxes = sweeper.moves({}), []
    for column in np.argsort(-moves.best_by_column(), kind="stable")[:most]:
        own = np.flatnonzero(moves.column == column)
        best = own[moves.scores[own].argmax()]
        apart = own[(moves.stop[own] <= moves.first[best]) | (moves.first[own] >= moves.stop[best])]
        boxes += [moves.take(move) for move in (best, *apart[np.argsort(-moves.scores[apart])[:1]])]
    return [box for _, box in sorted(boxes, key=lambda scored: -scored.score)[:most]]


def quadrants(sample: Sample, table: Ints, pair: tuple[int, int]) -> list[Box]:
    """The four boxes that cut each of two columns in half."""
    low = slot_ranks(sample, table) < 0.5
    halves = [
        [(int(sample.features[j]), half[sample.span(j)]) for half in (low, ~low)] for j in pair
    ]
    return [dict(corner) for corner in product(*halves)]


def box_like(conditions: tuple[Condition, ...], problem: Problem) -> Box:
    """The slots in which most of the sampled rows meet the conditions on the free features."""
    sample, box = problem.sample, {}
    rows = problem.rows[: len(sample.cells)]
    columns = {problem.table.features[f].name: j for f, j in sample.column_of.items()}
    for condition in conditions:
        if (column := columns.get(condition.feature)) is not None:
            meets = problem.table.mask(Rule((condition,)))[rows]
            width = sample.grid.widths[sample.features[column]]
            votes = np.bincount(sample.slots[column], np.where(meets, 1, -1), minlength=width)
            box[int(sample.features[column])] = votes > 0
    return box
