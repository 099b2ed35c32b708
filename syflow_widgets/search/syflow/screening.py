"""Which rows, features and starts are worth annealing."""

from functools import partial
from itertools import chain, zip_longest
from typing import NamedTuple

import numpy as np
import torch

from syflow_widgets import tuning
from syflow_widgets.arrays import Floats, Ints, Numbers
from syflow_widgets.rules import Rule
from syflow_widgets.search import wrapping
from syflow_widgets.search.cell_starts import cell_starts
from syflow_widgets.search.local_search import EvidenceSearch, Moves, QualitySearch
from syflow_widgets.search.problem import Problem
from syflow_widgets.search.sample import PAIRS, Box, Sample, box_key, interacting_corners
from syflow_widgets.search.syflow.devices import BinnedTable, Effort, Placement, scorer_on

# So many features are swept at a time, which bounds the memory. Of more, only the best so many are
# searched further.
SWEPT_FEATURES = 1_200


def best_cuts(by_evidence: Moves, by_score: Moves, most: int) -> list[Box]:
    """Return the surest single conditions and the best in turn, each followed by an opposite one.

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


class Screened(NamedTuple):
    """What the single cuts have shown.

    Attributes:
        problem: It now knows how strong each feature is.
        sample: The rows to anneal on, with all the features that are searched further.
        columns: Those of its columns to anneal.
    """

    problem: Problem
    sample: Sample
    columns: Ints
    starts: list[Box]


def screen(problem: Problem, hint: Rule | None, placement: Placement, divisor: int = 1) -> Screened:
    """Score every single cut, and build on the best. `hint` is one more start.

    There are 1/`divisor` of the usual starts.
    """
    total, features = len(problem.rows), problem.features
    # One row of totals may hold the whole effect.
    pilot = total if problem.table.cells else placement.effort.pilot_rows
    for rows in (pilot, total) if 2 * pilot < total else (total,):
        if rows == total:
            placement.expect(total * len(features))
        device, effort = placement.device, placement.effort
        problem.on_device = scorer_on(device) if effort.in_torch else None
        binned = BinnedTable(problem, rows, device, effort, placement.check)
        sweeps = _Sweeps(problem, binned, rows)
        blocks = np.array_split(features, len(features) // SWEPT_FEATURES + 1)
        gains = np.concatenate([sweeps.gains(block) for block in blocks])
        if gains.max() >= tuning.ENOUGH_NATS:
            break
    ranked, most = np.argsort(-gains, kind="stable"), effort.starts // divisor
    by_evidence = sweeps.by_evidence(features[np.sort(ranked[:SWEPT_FEATURES])])
    problem, (layout, table) = problem.given_evidence(gains, rows), sweeps.latest
    gains = gains[np.sort(ranked[:SWEPT_FEATURES])]
    columns = np.sort(np.argsort(-gains, kind="stable")[: effort.features])
    best = problem.search_on(layout.with_columns(columns), rows)
    by_score = best.moves({}, table[np.isin(layout.owners, columns)], is_quick=True)
    cuts = best_cuts(by_evidence, by_score, most)

    needed = total if problem.table.cells else _rows_needed(rows, float(gains.max()), effort)
    hinted = [*map(problem.table.position, hint.subjects)] if hint else []
    sample = binned.sample(needed, np.union1d(layout.features, features[np.isin(features, hinted)]))
    search = problem.search_on(sample)
    boxes = [box_like(hint, problem, sample)] if hint else []
    boxes += cell_starts(problem, search, placement.check)
    boxes += [{}] if problem.request.fixed.conditions else []
    contrasts, products = problem.objective.model.contrasts(), partial(_weighted_products, device)
    corners = interacting_corners(sample, contrasts, products)
    boxes += (
        [corners[j] for j in np.argsort(-search.scores(corners), kind="stable")[:PAIRS]]
        if corners
        else []
    )
    wrapped = _both_ends(problem, best, table[np.isin(layout.owners, columns)], rows)
    boxes = list({box_key(box): box for box in boxes + wrapped + cuts}.values())[
        : most + len(wrapped)
    ]

    used = [*layout.features[columns].tolist(), *(feature for box in boxes for feature in box)]
    return Screened(problem, sample, np.unique([sample.column_of[j] for j in used]), boxes)


class _Sweeps:
    """The single cuts of some features at a time, scored by their evidence.

    Attributes:
        latest: The features that were last swept, as a sample of no rows, and their sums by bin.
    """

    latest: tuple[Sample, Floats]

    def __init__(self, problem: Problem, binned: BinnedTable, rows: int) -> None:
        self._problem, self._binned, self._rows = problem, binned, rows
        self._moves: Moves | None = None

    def by_evidence(self, features: Ints) -> Moves:
        if self._moves is None or not np.array_equal(self._moves.sample.features, features):
            problem, rows = self._problem, self._rows
            layout, table = self._binned.sample(0, features), self._binned.sums_by_bin(features)
            search = problem.search_on(layout, rows, EvidenceSearch)
            if problem.request.options.limits_size:  # Broad conditions can make a small rule.
                largest = len(problem.seen) * rows / len(problem.rows) - 1
                search.objective = search.objective.unlimited(largest)
            self._moves, self.latest = search.moves({}, table, is_quick=True), (layout, table)
            self._uncut = search.objective.score(table[layout.span(0)].sum(axis=0)[None]).evidence
        return self._moves

    def gains(self, features: Ints) -> Floats:
        """Return the nats that each feature's best cut adds to the fixed conditions."""
        return np.asarray(self.by_evidence(features).best_by_column() - np.maximum(self._uncut, 0))


def _both_ends(problem: Problem, search: QualitySearch, table: Floats, rows: int) -> list[Box]:
    """Return a range that wraps, in the feature whose two ends differ most from its middle."""
    layout, bins = search.sample, table @ search.projection
    gaps = {
        column: wrapping.best_gap(bins[layout.offsets[column] : layout.ends[column]])
        for column in np.flatnonzero(search.may_wrap[layout.features]).tolist()
    }
    if not gaps or gaps[column := max(gaps, key=gaps.__getitem__)][0] < wrapping.CLEAR_Z:
        return []
    (_, start, stop), span = gaps[column], layout.span(column)
    places = np.arange(span.stop - span.start)
    ends = places < start, (places >= stop) & ~layout.is_missing[span]
    feature = int(layout.features[column])
    if layout.discretizer.is_cyclic[feature]:
        return [{feature: ends[0] | ends[1]}]  # On a cycle it is a range like any other.
    larger = max(ends, key=lambda end: bins[span][end, 0].sum())
    alone = problem.search_on(layout.with_columns(np.array([column])), rows)
    moves = alone.moves({feature: larger}, table[span], is_quick=True)
    best = int(moves.scores.argmax())
    return [moves.take(best).box] if moves.first[best] > moves.stop[best] else []


def _rows_needed(rows: int, nats: float, effort: Effort) -> int:
    """Return how many rows to anneal on: a few thousand for a strong effect, more for a faint.

    Where all the rows show no cut that beats chance, a larger share of them would not either.
    """
    enough = max(rows * tuning.ENOUGH_NATS / max(nats, 1), tuning.FEWEST_ROWS)
    return int(
        min(enough, max(effort.rows, effort.row_share * rows * (nats > tuning.NOISE_NATS)), rows)
    )


def _weighted_products(device: torch.device, waves: Floats, targets: Floats) -> Floats:
    own, weights = (
        torch.tensor(each, dtype=torch.float32, device=device) for each in (waves, targets)
    )
    return np.asarray(torch.stack([(own * each) @ own.T for each in weights]).cpu())
