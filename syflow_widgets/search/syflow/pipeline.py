"""One search for one rule: screen the features, anneal many starts, and refine the best."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np
import torch

from syflow_widgets import tuning
from syflow_widgets.arrays import Bools, Floats
from syflow_widgets.questions import Choice, searching
from syflow_widgets.rules import Rule
from syflow_widgets.rules.conditions import has_holes
from syflow_widgets.search.local_search import EvidenceSearch
from syflow_widgets.search.moves import Cause, Move, distinct
from syflow_widgets.search.options import Schedule
from syflow_widgets.search.problem import Problem
from syflow_widgets.search.refinement import ExactRule, refine, steps_around
from syflow_widgets.search.request import Found, Frame, Monitor, Request, Trace
from syflow_widgets.search.sample import Box, box_key
from syflow_widgets.search.syflow.annealing import Annealing, Round
from syflow_widgets.search.syflow.devices import Placement
from syflow_widgets.search.syflow.projection import project
from syflow_widgets.search.syflow.recording import Recording
from syflow_widgets.search.syflow.screening import Screened, box_like, screen
from syflow_widgets.search.syflow.sizes import trace_frontier
from syflow_widgets.stats.overlap import jaccard
from syflow_widgets.stats.row_statistics import RowStatistics
from syflow_widgets.table import CategoricalFeature
from syflow_widgets.table.ordered import OrdinalFeature

Answer = TypeVar("Answer")


def search(request: Request, monitor: Monitor) -> Found | None:
    """The best rule that meets the request, or None if none does."""
    found, note = _on_a_device(request, monitor.check, partial(_search, monitor))
    return found and replace(found, note=note)


def frontier(request: Request, choice: Choice, check: Callable[[], None]) -> list[Rule]:
    """Return about a dozen rules like `request.previous`, from 2% of the rows to half.

    Each is the best of its size for the effect and the sign of that rule's `choice`. The smallest
    comes first. `check` is called often, and may raise `Stopped`.
    """
    return _on_a_device(request, check, partial(trace_frontier, choice))[0]


def _on_a_device(
    request: Request, check: Callable[[], None], work: Callable[[Request, Placement], Answer]
) -> tuple[Answer, str | None]:
    """Do the work on the device that suits it. The note says if that failed and the CPU did it."""
    request = _without_holed_features(request)
    asked, rows = request.options.device, len(request.split.search_rows)
    placement = Placement(asked, rows, check)

    def work_on(placement: Placement) -> Answer:
        with placement, torch.inference_mode():
            searching.prepare(request.split.question, request.options.goal, check)
            return work(request, placement)

    try:
        return work_on(placement), None
    except RuntimeError as error:  # As torch reports all faults of a device.
        device = placement.device
        if asked == "auto" and device.type != "cpu":
            cause = str(error).partition("\n")[0] or type(error).__name__
        elif isinstance(error, torch.cuda.OutOfMemoryError):
            raise MemoryError(
                f"{device} ran out of memory. Try configure(device='cpu')."
            ) from error
        else:
            raise
    note = f"The search ran on the CPU, because {device.type.upper()} failed: {cause}"
    return work_on(Placement("cpu", rows, check)), note


def _without_holed_features(request: Request) -> Request:
    """Hold still each number that a fixed condition such as `visits != 3` excludes values of.

    A rule has one condition for each feature, and a range cannot have holes.
    """
    table = request.split.table
    holed = {
        table.position(name)
        for name in (x.feature for x in request.fixed.conditions if has_holes(x))
        if not isinstance(table.feature(name), CategoricalFeature | OrdinalFeature)
    }
    return replace(request, free={j: side for j, side in request.free.items() if j not in holed})


def _search(monitor: Monitor, request: Request, placement: Placement) -> Found | None:
    question, problem, hint = request.split.question, Problem(request), request.previous
    divisor = tuning.RERUN_DIVISOR if hint and not request.lost_features else 1

    def rough_search(rough: Problem) -> Found | None:
        return _run(rough, _SilentMonitor(monitor.check), placement, None, tuning.ROUGH_DIVISOR)

    if (request.options.min_size or request.options.limits_size) and not request.split.space:
        # So that a rule just within a limit is not passed over.
        found = _run(Problem(request, is_lenient=True), monitor, placement, hint, divisor)
        if found and problem.has_allowed_size(problem.table.mask(found.rule)):
            return _backfitted(found, problem, monitor, placement)
        hint = found.rule if found else hint
    if request.split.space and question.is_plain and request.free and not problem.is_hopeless:
        problem, hint = project(problem, request.split.space, rough_search, monitor.check)
    found = _run(problem, monitor, placement, hint, divisor)
    return found and _backfitted(found, problem, monitor, placement)


def _backfitted(found: Found, problem: Problem, monitor: Monitor, placement: Placement) -> Found:
    """Search again with the given columns fitted beside the rule, whose effect they absorb."""
    request = problem.request
    for _ in range(tuning.BACKFITS):
        before = found.rule
        sides = problem.sides(problem.table.mask(before))
        if not searching.is_confounded(sides, request.options.goal):
            break
        beside = Problem(request, beside=before)
        found = _run(beside, monitor, placement, before, tuning.RERUN_DIVISOR) or found
        if found.rule == before:
            break
    return found


class _SilentMonitor:
    """The monitor of a search that can be stopped, but is not shown."""

    def __init__(self, check: Callable[[], None]) -> None:
        self._check = check

    def check(self) -> None:
        self._check()

    def annealing(self, frame: Frame, device: str) -> None:
        self._check()

    finishing = check


def _run(
    problem: Problem, monitor: Monitor, placement: Placement, hint: Rule | None, divisor: int
) -> Found | None:
    """Screen and anneal, with `hint` as one more start and 1/`divisor` of the steps and starts."""
    if not problem.request.free or problem.is_hopeless:
        fixed = problem.request.fixed
        return Found(fixed, None) if problem.accepts(fixed) else None
    screened, schedule = screen(problem, hint, placement, divisor), problem.request.options.schedule
    if not screened.starts:
        return None
    schedule = replace(schedule, steps=max(schedule.steps // divisor, 1))
    return Search(screened, schedule, placement, monitor).run()


class _Candidate(NamedTuple):
    """A start, the rounds that it went through, the box that it hardened into, and its score."""

    start: int
    rounds: list[Round]
    box: Box
    score: float


class Search:
    """Anneals the starts, and makes a rule of the best one."""

    def __init__(
        self, screened: Screened, schedule: Schedule, placement: Placement, monitor: Monitor
    ) -> None:
        self._problem, self._sample, self._columns, self._starts = screened
        self._schedule, self._placement, self._monitor = schedule, placement, monitor
        self._tried: set[object] = set()
        self._pose(self._problem)

    def run(self) -> Found | None:
        recording, best, most = self._anneal(), None, -np.inf
        if self._schedule.finish:
            self._monitor.finishing()
        candidates = [*self._ranked(recording)]
        for place, candidate in enumerate(candidates):
            # A rule can lose much of its score as it is made short, and then another may beat it.
            hope = min(candidate.score, tuning.NEAR_TIE * candidate.score)
            if place < tuning.MOST_RIVALS and len(self._tried) < tuning.REFINED_RIVALS:
                hope = max(hope, min(candidates[0].score, tuning.KEPT_SHARE * candidates[0].score))
            if best and most >= hope:
                break
            moves, score = self._moves_from(candidate)
            if moves and (not best or score > most) and self._problem.accepts(moves[-1].rule):
                best, most = (candidate, moves), score
        if best is None or (self._problem.needs_evidence and not self._is_sure(best[1][-1].rule)):
            return None
        (start, rounds, *_), moves = best
        frames = [recording.soft_frame(each, start) for each in rounds]
        if self._schedule.finish:
            moves += (Move(x, Cause.EVIDENCE) for x in self._problem.shortened(moves[-1].rule))
            frames += recording.crisp_frames(moves, start, self._narrow.objective)
        fixed, device = self._problem.request.fixed, str(self._placement.device)
        return Found(moves[-1].rule, Trace(tuple(frames), fixed, moves[0].rule, device))

    def _is_sure(self, rule: Rule) -> bool:
        search = self._problem.search_on(self._sample, kind=EvidenceSearch)
        return search.score(box_like(rule, self._problem, self._sample)) > tuning.NOISE_NATS

    def _pose(self, problem: Problem) -> None:
        """The exact sweeps, on the annealed features and on all."""
        self._problem, sample = problem, self._sample
        self._narrow = self._wide = problem.search_on(sample.with_columns(self._columns))
        if len(self._columns) < len(sample.features):
            self._wide = problem.search_on(sample)

    def _anneal(self) -> Recording:
        problem, search = self._problem, self._narrow
        bins, rows = problem.request.split.shown_bins, problem.rows[: len(search.sample)]
        weights = problem.target.weights_of(rows)
        counted = None if weights is None else np.column_stack([weights, np.ones(len(rows))])
        shown = RowStatistics(bins.codes[rows], bins.count, counted, int(weights is not None))
        annealing = Annealing(search, self._starts, shown, self._schedule, self._placement)
        recording = Recording(problem, annealing.terms, shown, self._schedule.steps)
        steps, jumps = self._schedule.steps, [*tuning.JUMPS] * self._schedule.finish
        for latest in annealing.rounds():
            self._monitor.annealing(recording.add(latest), str(self._placement.device))
            if jumps and jumps[0][0] * steps <= latest.step < steps:
                self._jump(annealing, latest, jumps.pop(0)[1])
        self._adopt_splines(annealing)
        return recording

    def _adopt_splines(self, annealing: Annealing) -> None:
        if (splines := annealing.splines) is not None:
            self._pose(self._problem.with_splines(splines))

    def _jump(self, annealing: Annealing, latest: Round, most: int) -> None:
        """Let the leading starts take exact moves, as no gradient swaps one feature for another.

        A start that has lost its way goes on from where it began.
        """
        self._adopt_splines(annealing)
        search, count = self._narrow, len(self._starts)
        boxes, scores = self._scored([*map(annealing.terms.box, latest.edges)], climbs=False)
        leaders: dict[object, int] = {}
        for j in np.argsort(-scores, kind="stable").tolist():
            if all(j % count != each % count for each in leaders.values()):
                leaders.setdefault(box_key(boxes[j]), j)
        climbed: list[Bools] = []
        reached: set[object] = set()
        lead = int(scores.argmax())
        is_sure = search.evidence([boxes[lead]])[0] > tuning.ENOUGH_NATS
        hopeless = tuning.HOPELESS_SHARE * scores[lead] if is_sure else 0
        for j in [*leaders.values()][:most]:
            if hopeless > max(scores[j], 0):
                break
            rows = search.sample.inside(boxes[j])
            if any(jaccard(rows, each) >= tuning.SAME_START for each in climbed):
                continue
            climbed.append(rows)
            path = search.climb(boxes[j], self._monitor.check)
            # If a better start has got there already, the replay should show that one.
            if (len(path) > 1 or j >= count) and box_key(path[-1].box) not in reached:
                annealing.move(j % count, path[-1].box)
            reached.add(box_key(path[-1].box))

    def _ranked(self, recording: Recording) -> Iterator[_Candidate]:
        """Yield the candidates, best first."""
        rounds, count = recording.rounds, len(self._starts)
        annealed = [*map(recording.terms.box, rounds[-1].edges)]
        boxes, scores = self._scored(annealed, climbs=self._schedule.finish)
        for j in np.argsort(-scores, kind="stable").tolist():
            yield _Candidate(j % count, rounds if j < count else rounds[:1], boxes[j], scores[j])

    def _scored(self, annealed: list[Box], climbs: bool) -> tuple[list[Box], Floats]:
        """Score the annealed boxes, and then the starts, which compete if they are beyond chance.

        Soft bounds lie a little off, which favours the starts unless the best box `climbs` first.
        """
        search, count, boxes = self._narrow, len(annealed), [*annealed, *self._starts]
        scores = search.scores(boxes)
        best = int(scores[:count].argmax())
        if climbs:
            scores[best] = search.climb(boxes[best], self._monitor.check)[-1].score
        if scores[best] > 0:  # One start in many is a small subgroup that only chance has made.
            *evidence, leading = search.evidence([*self._starts, boxes[best]])
            is_sure = np.greater(evidence, min(tuning.SURE_NATS, leading))
            scores[count:] = np.where(is_sure, scores[count:], scores[count:].clip(max=0))
        return boxes, scores

    def _moves_from(self, candidate: _Candidate) -> tuple[list[Move], float]:
        """Return the moves from a candidate's box to a finished rule, and the score of that rule.

        There are none if it is barred.
        """
        problem, check, box = self._problem, self._monitor.check, candidate.box
        first = Cause.HARDENED if len(candidate.rounds) > 1 else Cause.UNMOVED
        rows = tuning.REFINING_MULTIPLE * len(self._wide.sample)
        if not self._schedule.finish:
            if (score := self._narrow.score(box)) == -np.inf:
                return [], score
            return [Move(ExactRule(box, problem, rows).tidy(), first)], score
        path = self._narrow.climb(box, check)
        path = path[:-1] + self._wide.climb(path[-1].box, check)
        # Climbs often meet, and a rule that was turned down once would be again.
        if path[-1].score == -np.inf or box_key(path[-1].box) in self._tried:
            return [], -np.inf
        self._tried.add(box_key(path[-1].box))
        # A climb can start from a box with no rows, which may contradict the fixed conditions.
        boxes = [each.box for each in path if self._wide.sample.inside(each.box).any()]
        causes = [first] + [Cause.SCORE] * (len(boxes) - 1)
        is_narrow = boxes[-1].keys() <= self._narrow.sample.column_of.keys()
        while shorter := (self._narrow if is_narrow else self._wide).shorter(boxes[-1]):
            boxes.append(shorter)
            causes.append(Cause.WORDING)
        exact = ExactRule(boxes[-1], problem, rows)
        rules = [ExactRule(each, problem, len(self._wide.sample)).tidy() for each in boxes[:-1]]
        moves = [*map(Move, [*rules, exact.tidy()], causes), *refine(exact, check)]
        return [] if steps_around(exact) else distinct(moves), self._wide.score(exact.box)
