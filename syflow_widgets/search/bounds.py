"""From a box of slots to a rule in the user's units, with bounds placed on all the search rows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from syflow_widgets.arrays import Bools, Floats, Ints, Numbers
from syflow_widgets.rules import Condition, Missing, Rule
from syflow_widgets.search.problem import Problem
from syflow_widgets.stats.divergence import xlogx
from syflow_widgets.stats.sample import Box
from syflow_widgets.table import CategoricalFeature, OrderedFeature

REACH = 2  # How many slots either way a bound may move.
MOST_PLACES = 400
PASSES = 2
W_SCORE = 1.0
W_LIK = 0.0
Q = 0.25
End = Literal["lower", "upper"]


@dataclass
class _Range:
    """An interval while its bounds are placed. `values` and `missing` are of the problem's rows."""

    feature: OrderedFeature
    cuts: Numbers
    values: Numbers
    missing: Bools
    or_missing: bool
    bounds: dict[End, int | float]

    def passes(self, but: End | None = None) -> Bools:
        rows = ~self.missing
        for end, bound in self.bounds.items():
            if end != but:
                rows &= self.values >= bound if end == "lower" else self.values < bound
        return rows | self.missing if self.or_missing else rows

    def condition(self) -> Condition:
        lower, upper = self.bounds.get("lower"), self.bounds.get("upper")
        return self.feature.condition(lower, upper, self.or_missing)


def rule_of(box: Box, problem: Problem, check: Callable[[], None], exact: bool = True) -> Rule:
    """The fixed conditions and the box's. Unless `exact`, bounds keep the rows of their slots."""
    rows = np.sort(problem.rows)
    cells = problem.cells[rows]
    conditions: dict[int, Condition] = {}
    ranges: dict[int, _Range] = {}
    inside = np.ones(len(rows), dtype=bool)
    for position, allowed in box.items():
        feature = problem.table.features[position]
        or_missing = bool(feature.has_missing and allowed[-1])
        slots = np.flatnonzero(allowed[: len(allowed) - feature.has_missing])
        if isinstance(feature, CategoricalFeature):
            conditions[position] = feature.condition(slots.tolist(), or_missing)
            inside &= np.append(allowed[: len(feature.levels)], or_missing)[feature.codes[rows]]
        elif len(slots) == 0:
            conditions[position] = Missing(feature.name)
            inside &= feature.missing[rows]
        else:
            cuts = problem.grid.cuts[position]
            bounds: dict[End, int | float] = {}
            if slots[0] > 0:
                bounds["lower"] = cuts[slots[0] - 1].item()
            if slots[-1] < len(cuts):
                bounds["upper"] = cuts[slots[-1]].item()
            values, missing = feature.values[rows], feature.missing[rows]
            ranges[position] = _Range(feature, cuts, values, missing, or_missing, bounds)

    passing = {position: each.passes() for position, each in ranges.items()}
    for _ in range(PASSES if exact else 1):
        for position, each in ranges.items():
            check()
            others = np.logical_and.reduce(
                [inside, *(p for j, p in passing.items() if j != position)]
            )
            for end in each.bounds:
                each.bounds[end] = (
                    _place(each, end, others & each.passes(but=end), cells, problem)
                    if exact
                    else _tidy(each, end)
                )
            passing[position] = each.passes()
    conditions |= {position: each.condition() for position, each in ranges.items()}
    return problem.request.fixed & Rule(tuple(conditions[position] for position in box))


def _tidy(interval: _Range, end: End) -> int | float:
    """The most readable bound that keeps the same rows."""
    bound = interval.bounds[end]
    below = interval.values[(interval.values < bound) & ~interval.missing]
    return interval.feature.cut_between(below.max().item(), bound) if len(below) else bound


def _place(
    interval: _Range, end: End, eligible: Bools, cells: Ints, problem: Problem
) -> int | float:
    """The most readable bound among those that the data can hardly tell from the best."""
    cuts, bound, objective = interval.cuts, interval.bounds[end], problem.objective
    slot = int(np.searchsorted(cuts, bound))
    near = eligible & ~interval.missing
    if slot >= REACH:
        near &= interval.values >= cuts[slot - REACH]
    if slot + REACH < len(cuts):
        near &= interval.values < cuts[slot + REACH]
    rows = np.flatnonzero(near)
    rows = rows[np.argsort(interval.values[rows])]
    values = interval.values[rows]
    places = np.flatnonzero(values[1:] != values[:-1]) + 1
    if len(places) == 0:
        return _tidy(interval, end)
    places = places[:: len(places) // MOST_PLACES + 1]

    width = len(objective.population) + 1
    groups = np.searchsorted(places, np.arange(len(rows)), side="right")
    table = np.bincount(groups * width + cells[rows], minlength=(len(places) + 1) * width)
    below = np.cumsum(table.reshape(-1, width), axis=0)
    far = eligible & ~near & interval.passes()
    counts = np.bincount(cells[far], minlength=width)
    counts = counts + (below[-1] - below[:-1] if end == "lower" else below[:-1])
    scores = objective.score(counts)
    best = int(scores.argmax())
    if scores[best] == -np.inf:
        return _tidy(interval, end)

    support = W_SCORE * (scores - scores[best]) / objective.worth(counts[best].sum())
    support += W_LIK * _likelihood(counts[:, :-1], objective.population)
    belief = np.cumsum(np.exp(support - support.max()))
    first, last = np.searchsorted(belief, [Q * belief[-1], (1 - Q) * belief[-1]])
    return interval.feature.cut_between(
        values[places[first] - 1].item(), values[places[last]].item()
    )


def _likelihood(inside: Ints, population: Ints) -> Floats:
    """The log-likelihood of the cells, with one distribution inside and another outside."""
    parts = np.stack([inside, population - inside])
    nats: Floats = (xlogx(parts).sum(axis=2) - xlogx(parts.sum(axis=2))).sum(axis=0)
    return nats
