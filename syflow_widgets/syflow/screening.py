"""Which rows, features and starts are worth annealing."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import torch

from syflow_widgets import tuning
from syflow_widgets.arrays import Floats, Ints
from syflow_widgets.rules import Rule
from syflow_widgets.search.interactions import PAIRS, interacting_corners
from syflow_widgets.search.problem import Problem
from syflow_widgets.search.quality_search import EvidenceSearch, QualitySearch
from syflow_widgets.search.sample import Box, Sample, box_key
from syflow_widgets.syflow import starts
from syflow_widgets.syflow.binning import BinnedTable
from syflow_widgets.syflow.devices import Effort

LUCKY_NATS = 4  # The best cut in a table of noise seldom earns more than its cost and these.
FEATURES_PER_EXTENDED_CUT = 3


class Screened(NamedTuple):
    """What the single cuts have shown.

    Attributes:
        problem: It now knows how strong each feature is.
        sample: The rows to anneal on, with all the features.
        columns: Those of its columns to anneal.
    """

    problem: Problem
    sample: Sample
    columns: Ints
    starts: list[Box]


def screen(
    problem: Problem,
    hint: Rule | None,
    device: torch.device,
    effort: Effort,
    check: Callable[[], None],
) -> Screened:
    """Score every single cut, and build on the best. `hint` is one more start."""
    total = len(problem.rows)
    for rows in (effort.pilot_rows, total) if 2 * effort.pilot_rows < total else (total,):
        binned = BinnedTable(problem, rows, device, effort, check)
        table, layout = binned.sums_by_bin(problem.features), binned.sample(0)
        objective = problem.objective.on_sample(rows / total)
        by_evidence = EvidenceSearch(
            layout, objective, problem.penalty_on(rows), problem.limits
        ).moves({}, table)
        uncut = objective.score(table[layout.span(0)].sum(axis=0)[None]).evidence
        gains = by_evidence.best_by_column() - np.maximum(uncut, 0)
        check()
        if gains.max() >= tuning.ENOUGH_NATS:
            break
    problem = problem.given_evidence(gains, rows)
    columns = np.sort(_best(gains, effort.features))
    objective = problem.objective.on_sample(rows / total)
    best = QualitySearch(
        layout.with_columns(columns), objective, problem.penalty_on(rows), problem.limits
    )
    by_score = best.moves({}, table[np.isin(layout.owners, columns)])
    cuts = starts.best_cuts(by_evidence, by_score, effort.starts)

    sample = binned.sample(_rows_needed(rows, float(gains.max()), effort))
    search = problem.search_on(sample)
    boxes = [starts.box_like(hint, problem, sample)] if hint else []
    boxes += [{}] if problem.request.fixed.conditions else []
    contrasts, products = problem.objective.model.contrasts(), partial(_weighted_products, device)
    corners = interacting_corners(sample, contrasts, products)
    boxes += sorted(corners, key=search.score, reverse=True)[:PAIRS]
    boxes = list({box_key(box): box for box in boxes + cuts}.values())[: effort.starts]

    others = [sample.column_of[feature] for box in boxes for feature in box]
    for box in cuts[: tuning.EXTENDED_CUTS] if len(columns) < len(sample.features) else ():
        check()
        others += _best(search.moves(box).best_by_column(), FEATURES_PER_EXTENDED_CUT).tolist()
    return Screened(problem, sample, np.unique([*columns, *others]), boxes)


def _best(scores: Floats, count: int) -> Ints:
    return np.argsort(-scores, kind="stable")[:count]


def _rows_needed(rows: int, nats: float, effort: Effort) -> int:
    """A loud effect shows in a few thousand rows, and a faint one needs many more.

    Where all the rows show no cut that beats luck, a larger share of them would not either.
    """
    enough = max(rows * tuning.ENOUGH_NATS / max(nats, 1), tuning.FEWEST_ROWS)
    return int(min(enough, max(effort.rows, effort.row_share * rows * (nats > LUCKY_NATS)), rows))


def _weighted_products(device: torch.device, waves: Floats, targets: Floats) -> Floats:
    own, weights = (
        torch.tensor(each, dtype=torch.float32, device=device) for each in (waves, targets)
    )
    return np.asarray(torch.stack([(own * each) @ own.T for each in weights]).cpu())
