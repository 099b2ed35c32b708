"""For a joint target: which one number to anneal on.

A rough rule says how its rows differ, and that difference finds a better rule. A flow fitted to
the best of them gives the log-ratio that the annealing then treats as its target.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from syflow_widgets.arrays import Bools, Floats, Ints
from syflow_widgets.rules import Rule
from syflow_widgets.search.options import Schedule
from syflow_widgets.search.problem import Problem
from syflow_widgets.search.request import Found
from syflow_widgets.stats.cells import Cells
from syflow_widgets.stats.divergence import kl_divergence
from syflow_widgets.stats.joint import JointSpace, Statistic
from syflow_widgets.syflow.flows import JointFlow
from syflow_widgets.syflow.screening import slot_ranks

LEADS = 2
LEAD_ROWS = 10_000
WAVES = 3
NOISE = 2.0  # Standard errors.
COARSE, HALVES = (0.15, 0.5, 0.85), (0.5,)
NEAR_TIE = 0.9


def scout(
    problem: Problem,
    space: JointSpace,
    sketch: Callable[[Problem], Found | None],
    check: Callable[[], None],
) -> tuple[Problem, Rule | None]:
    """The most promising rough rule, and the problem on cells along its flow's log-ratio."""
    request, among = problem.request, problem.parent

    def rows(rule: Rule) -> Bools:
        return problem.table.mask(rule) & problem.fresh

    def promise(rule: Rule) -> float:
        check()
        cells = space.contrast(rows(rule), among)
        inside = cells.histogram(problem.seen[rows(rule)[problem.seen]])
        kl = kl_divergence(inside, cells.histogram(problem.seen))
        return float(inside.sum() ** request.options.gamma * kl)

    def learn(inside: Floats, outside: Floats) -> Statistic:
        # Their errors differ: the flow has the tails right, and the discriminant the lumps.
        flow, linear = JointFlow([inside, outside], check), space.discriminant(inside, outside)
        return lambda points: flow.log_ratio(points) + linear(points)

    leads = [space.along(lead, among) for lead in _leads(problem, space)]
    views = [_merged(cells, COARSE, problem.seen) for cells in leads]
    views.append(_merged(leads[0], HALVES, problem.seen))
    usual = replace(request, options=replace(request.options, schedule=Schedule()))
    rules = [found.rule for cells in views if (found := sketch(Problem(usual, cells)))]
    rules += [request.previous or request.fixed, request.fixed]
    proper = (rule for rule in dict.fromkeys(rules) if not rows(rule)[problem.seen].all())
    promises = {rule: promise(rule) for rule in proper}
    if not promises:
        return problem, None
    # Cells cut for a rule favour that rule, so a near tie goes to the one that holds more.
    close = [rule for rule in promises if promises[rule] >= NEAR_TIE * max(promises.values())]
    best = max(close, key=lambda rule: rows(rule).sum())
    return Problem(request, space.contrast(rows(best), among, learn)), best


def _merged(cells: Cells, quantiles: tuple[float, ...], rows: Ints) -> Cells:
    """A first condition gains little, and among many cells chance would drown that."""
    counts = cells.histogram(rows)
    merged = np.searchsorted(quantiles, (np.cumsum(counts) - counts / 2) / len(rows))
    return Cells(len(quantiles) + 1, np.append(merged, -1)[cells.codes], None)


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
    return np.asarray(np.linalg.svd(beyond_noise, full_matrices=False).Vh[:LEADS])


def _standardised(rows: Floats) -> Floats:
    centred: Floats = rows - rows.mean(axis=1, keepdims=True)
    return np.asarray(centred / (centred.std(axis=1, keepdims=True) + 1e-4))
