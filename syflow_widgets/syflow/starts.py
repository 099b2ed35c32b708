"""Where the annealing begins: one cut, or an earlier rule."""

from itertools import chain, zip_longest

import numpy as np

from syflow_widgets.arrays import Numbers
from syflow_widgets.rules import Rule
from syflow_widgets.search.local_search import Moves
from syflow_widgets.search.problem import Problem
from syflow_widgets.search.sample import Box, Sample


def best_cuts(by_evidence: Moves, by_score: Moves, most: int) -> list[Box]:
    """In turn, the surest single conditions and the best, each followed by an opposite one.

    The rows just outside a subgroup can stand out more than the diluted ones around it. So the
    surest are paired with all the other rows, and the best with the best of the other rows.
    """
    surest = _with_opposites(by_evidence, by_evidence.stop - by_evidence.first, most)
    best = _with_opposites(by_score, by_score.scores, most)
    return [box for box in chain(*zip_longest(*surest, *best)) if box]


def box_like(rule: Rule, problem: Problem, sample: Sample) -> Box:
    """The bins in which most of the sampled rows meet a rule's conditions on the free features."""
    box, rows = {}, problem.rows[: len(sample)]
    for condition in rule.conditions:
        feature = problem.table.position(condition.feature)
        if feature in sample.column_of:
            meets = problem.table.mask(Rule((condition,)))[rows]
            bins, width = sample.bins[sample.column_of[feature]], sample.discretizer.widths[feature]
            box[feature] = np.bincount(bins, np.where(meets, 1, -1), minlength=width) > 0
    return box


def _with_opposites(moves: Moves, merit: Numbers, most: int) -> tuple[list[Box], list[Box]]:
    """The best condition of each good feature, and of those apart from it, one by `merit`."""
    best_boxes, opposites = [], []
    for column in np.argsort(-moves.best_by_column(), kind="stable")[:most]:
        own = np.flatnonzero((moves.column == column) & (moves.scores > -np.inf))
        if len(own) == 0:
            break
        best = own[moves.scores[own].argmax()]
        best_boxes.append(moves.take(best).box)
        apart = own[(moves.stop[own] <= moves.first[best]) | (moves.first[own] >= moves.stop[best])]
        if len(apart):
            opposites.append(moves.take(apart[merit[apart].argmax()]).box)
    return best_boxes, opposites
