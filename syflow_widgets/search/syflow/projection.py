"""Projects a joint target onto one number, on which the annealing can run.

Quick searches along a few directions of the target give rough rules. A flow fitted to the best of
them gives the log-ratio that the annealing then treats as its target.

The SyFlow paper trains a flow on the raw values instead. On pixels, two such flows differ widely
even for a random half of the images, so their difference is no evidence.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from syflow_widgets import tuning
from syflow_widgets.arrays import Bools, Floats, Ints
from syflow_widgets.flows.trained import JointFlow
from syflow_widgets.questions.models import CONTRASTS
from syflow_widgets.rules import Rule
from syflow_widgets.search.options import Schedule
from syflow_widgets.search.problem import Problem
from syflow_widgets.search.request import Found
from syflow_widgets.search.sample import Sample
from syflow_widgets.stats.divergence import kl_divergence
from syflow_widgets.stats.joint import JointSpace, Statistic
from syflow_widgets.stats.target_bins import TargetBins


def project(
    problem: Problem,
    space: JointSpace,
    rough_search: Callable[[Problem], Found | None],
    check: Callable[[], None],
) -> tuple[Problem, Rule | None]:
    """Return the problem binned along the best rough rule's log-ratio, and that rule, if any."""
    request, among = problem.request, problem.parent

    def rows(rule: Rule) -> Bools:
        return problem.table.mask(rule) & problem.fresh

    def score(rule: Rule) -> float:
        check()
        bins = space.contrast(rows(rule), among)
        inside = bins.histogram(problem.seen[rows(rule)[problem.seen]])
        kl = kl_divergence(inside, bins.histogram(problem.seen))
        return float(inside.sum() ** request.options.gamma * kl)

    def learn(inside: Floats, outside: Floats) -> Statistic:
        # The two complement each other: the flow fits the tails well, and the discriminant the
        # modes.
        flow, linear = (
            JointFlow([inside, outside], check),
            space.discriminant(inside, outside),
        )
        return lambda points: flow.log_ratio(points) + linear(points)

    directions = [space.along(direction, among) for direction in _directions(problem, space)]
    views = [_merged(bins, tuning.COARSE_CUTS, problem.seen) for bins in directions]
    views.append(_merged(directions[0], (0.5,), problem.seen))
    usual = replace(request, options=replace(request.options, schedule=Schedule()))
    rules = [found.rule for bins in views if (found := rough_search(Problem(usual, bins)))]
    rules += [request.previous or request.fixed, request.fixed]
    proper = (rule for rule in dict.fromkeys(rules) if not rows(rule)[problem.seen].all())
    scores = {rule: score(rule) for rule in proper}
    if not scores:
        return problem, None
    # Bins cut for a rule favour that rule, so a near tie goes to the rule with more rows.
    close = [rule for rule in scores if scores[rule] >= tuning.NEAR_TIE * max(scores.values())]
    best = max(close, key=lambda rule: rows(rule).sum())
    return Problem(request, space.contrast(rows(best), among, learn)), best


def _merged(bins: TargetBins, quantiles: tuple[float, ...], rows: Ints) -> TargetBins:
    """Merge the bins at `quantiles`. Among many bins, noise would hide a first condition's gain."""
    counts = bins.histogram(rows)
    merged = np.searchsorted(quantiles, (np.cumsum(counts) - counts / 2) / len(rows))
    return TargetBins(len(quantiles) + 1, np.append(merged, -1)[bins.codes], None, is_ordered=True)


def _directions(problem: Problem, space: JointSpace) -> Floats:
    """Return the directions [directions, terms] of the target that depend most on the features."""
    chosen = np.flatnonzero(problem.fresh[problem.rows])[: tuning.DIRECTION_ROWS]
    rows, statistics = problem.rows[chosen], problem.statistics.take(chosen)
    own = problem.discretizer.bins(rows, problem.features)
    sample = Sample(problem.discretizer, problem.features, own, statistics)
    terms = _standardised(space.basis(space.points[rows]).T)
    waves = (
        sample.by_row(np.cos(np.pi * k * sample.ranks).astype(np.float32))
        for k in range(1, CONTRASTS + 1)
    )
    z_scores = np.vstack([_standardised(wave) @ terms.T for wave in waves]) / np.sqrt(len(chosen))
    beyond_noise = z_scores - z_scores.clip(-tuning.DIRECTION_NOISE, tuning.DIRECTION_NOISE)
    return np.asarray(np.linalg.svd(beyond_noise, full_matrices=False).Vh[: tuning.DIRECTIONS])


def _standardised(rows: Floats) -> Floats:
    centred: Floats = rows - rows.mean(axis=1, keepdims=True)
    return np.asarray(centred / (centred.std(axis=1, keepdims=True) + 1e-4))
