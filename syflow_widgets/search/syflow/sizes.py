"""The frontier of a rule: the best rules with the same kind of effect, from small to large.

The sizes are cut into bands. All bands are annealed together, each start being drawn toward the
middle of its own. A Pareto local search (Paquete, Chiarandini and Stützle, 2004) follows, in which
every exact sweep offers its moves to all bands at once.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from syflow_widgets import tuning
from syflow_widgets.arrays import Floats, Ints, Numbers
from syflow_widgets.questions import Choice
from syflow_widgets.rules import Rule
from syflow_widgets.search.local_search import QualitySearch, Scored
from syflow_widgets.search.options import Options, Schedule
from syflow_widgets.search.problem import Problem
from syflow_widgets.search.refinement import ExactRule, refine
from syflow_widgets.search.request import Request
from syflow_widgets.search.sample import Box, box_key
from syflow_widgets.search.syflow.annealing import Annealing, nearness
from syflow_widgets.search.syflow.devices import Placement
from syflow_widgets.search.syflow.screening import Screened, screen
from syflow_widgets.stats.row_statistics import RowStatistics

POINTS = 12
LEAST_SHARE, MOST_SHARE = 0.02, 0.5
LEEWAY = 0.9, 1.1  # Rounding a rule's bounds may change its size by these factors.


class Bands(NamedTuple):
    """Ranges of sizes, in rows. Each lies between two `edges`, and has one of the `aims` in it."""

    aims: Floats
    edges: Floats

    def place(self, sizes: Numbers, scores: Floats) -> tuple[Ints, Floats]:
        """Return each rule's band, and its score there, which is lower far from the band's aim."""
        bands = (self.edges.searchsorted(sizes, "right") - 1).clip(0, len(self.aims) - 1)
        kept = nearness(sizes, self.aims[bands]) ** 2
        is_within = (sizes >= self.edges[0]) & (sizes <= self.edges[-1])
        return bands, np.where(is_within, scores * np.where(scores > 0, kept, 1 / kept), -np.inf)


def trace_frontier(choice: Choice, request: Request, placement: Placement) -> list[Rule]:
    """Return the best rule of each band of sizes that has one, the smallest first."""
    problem, check = _pose(request, choice), placement.check
    if not request.free or problem.is_hopeless:
        return []
    screened = screen(problem, request.previous, placement)
    problem, sample, columns, starts = screened
    bands = _bands(problem)
    if not starts or bands is None:
        return []
    share = len(sample) / len(problem.rows)
    narrow = problem.search_on(sample.with_columns(columns))
    bands = Bands(share * bands.aims, share * bands.edges)
    boxes = _anneal(screened, narrow, bands.aims, placement)
    rules = []
    for box, ends in zip(
        _pareto_search(narrow, [*starts, *boxes], bands, check), pairwise(bands.edges), strict=True
    ):
        if box is not None:
            size = narrow.objective.rows(narrow.sums(box))
            sized = problem.sized(*np.clip(size * np.array(LEEWAY), *ends) / share)
            rows = tuning.REFINING_MULTIPLE * len(sample)
            *_, (rule, _cause) = refine(ExactRule(box, sized, rows), check)
            rules += [rule] if problem.accepts(rule) else []
    return sorted(dict.fromkeys(rules), key=lambda rule: problem.table.mask(rule).sum())


def _pose(request: Request, choice: Choice) -> Problem:
    """Pose the search for the one effect that the rule claims, in the rule's direction."""
    assert request.previous is not None

    def posed(sign: int) -> Problem:
        options = replace(
            request.options,
            objective="mean",
            direction="high" if sign > 0 else "low",
            positive=None,
            method="syflow",
            gamma=Options.gamma,
            schedule=Schedule(),
        )
        return Problem(replace(request, options=options, effect=choice.tested), beside=beside)

    beside = request.previous if request.split.question.adjustment.names else None
    problem = posed(choice.sign)
    # A model may name its directions otherwise than the estimate does, as that of a change does.
    model, inside = problem.objective.model, problem.table.mask(request.previous)[problem.seen]
    is_its_way = model.fit(model.statistics.total(inside)[None]).in_direction[0]
    return problem if is_its_way or not inside.any() else posed(-choice.sign)


def _bands(problem: Problem) -> Bands | None:
    """Return bands whose aims rise by one factor, over the sizes that the rule can have."""
    objective, population = problem.objective, len(problem.seen)
    most = min(MOST_SHARE * population, objective.largest, len(problem.rows))
    most = most if objective.smallest < most else min(objective.largest, len(problem.rows))
    least = max(min(LEAST_SHARE * population, most / tuning.LEAST_SPAN), objective.smallest)
    if least >= most:
        return None
    aims = np.geomspace(least, most, POINTS)
    return Bands(aims, np.concatenate([[least], np.sqrt(aims[:-1] * aims[1:]), [most]]))


def _anneal(
    screened: Screened,
    search: QualitySearch,
    sizes: Floats,
    placement: Placement,
) -> list[Box]:
    """Anneal the rule itself toward each size, and beside it the best other starts in turn."""
    own, others = screened.starts[0], screened.starts[1:][: tuning.RIVAL_STARTS] or screened.starts
    starts = [own] * len(sizes) + [others[j % len(others)] for j in range(len(sizes))]
    unshown = RowStatistics(np.zeros(len(search.sample), dtype=np.int32), 1)
    annealing = Annealing(search, starts, unshown, Schedule(), placement, np.tile(sizes, 2))
    for latest in annealing.rounds():  # noqa: B007
        placement.check()
    return [*map(annealing.terms.box, latest.edges)]


def _pareto_search(
    search: QualitySearch, boxes: Sequence[Box], bands: Bands, check: Callable[[], None]
) -> list[Box | None]:
    """Return the best box of each band, once no move of any of them improves a band."""
    best: list[Scored | None] = [None] * len(bands.aims)
    sizes = np.array([search.objective.rows(search.sums(box)) for box in boxes])
    places, scores = bands.place(sizes, search.scores(boxes))
    for j in np.argsort(scores, kind="stable"):
        if scores[j] > -np.inf:
            best[places[j]] = Scored(scores[j], boxes[j])
    swept: set[object] = set()
    while unswept := [
        x for x in (boxes[0], *(y.box for y in best if y)) if box_key(x) not in swept
    ]:
        check()
        swept.add(box_key(unswept[0]))
        moves = search.moves(unswept[0])
        places, scores = bands.place(search.objective.rows(moves.sums), moves.scores)
        moves = replace(moves, scores=scores)
        for band, here in enumerate(best):
            own = np.where(places == band, scores, -np.inf)
            if own.max() > (here.score if here else -np.inf):
                there = moves.take(int(own.argmax()))
                if here is None or here.box is moves.box:
                    is_better = here is None or search.improves(here, there)
                else:  # A new condition is tested beside the box that it was added to.
                    is_better = search.is_warranted(moves.box, there.box)
                best[band] = there if is_better else here
    return [each and each.box for each in best]
