"""One search for one rule: screen the features, anneal many starts, and finish exactly."""

from collections.abc import Callable
from dataclasses import replace
from itertools import groupby

import numpy as np
import torch

from syflow_widgets.rules import Rule
from syflow_widgets.search.finish import ExactRule, refine, steps_around
from syflow_widgets.search.options import Schedule
from syflow_widgets.search.problem import Problem
from syflow_widgets.search.request import Found, Frame, Monitor, Request, Trace
from syflow_widgets.search.sample import Box, box_key
from syflow_widgets.search.syflow.annealing import Annealing, Recording
from syflow_widgets.search.syflow.devices import choose_device, effort_on
from syflow_widgets.search.syflow.projection import project
from syflow_widgets.search.syflow.screening import Screened, screen
from syflow_widgets.stats.row_statistics import RowStatistics

RERUN_DIVISOR = 2  # A rerun has the old rule as a start, so it takes fewer steps and starts.
REFINING_MULTIPLE = 12  # Bounds are placed on this many times the annealed rows, or on all.
START_LEAD = 1.25  # Under a min_size, a start that beats all annealed rules by this much is first.
BACKFITS = 2
ROUGH_DIVISOR = 3  # For the rough rules that say how a joint target differs.


def search(request: Request, monitor: Monitor) -> Found | None:
    """The best rule that meets the request, or None if none does."""
    asked, rows = request.options.device, request.split.search_rows
    meeting = np.count_nonzero(request.split.table.mask(request.fixed)[rows])
    device = choose_device(asked, int(meeting) * len(request.free))
    try:
        return _search_on(device, request, monitor)
    except RuntimeError as error:  # As torch reports all faults of a device.
        if asked == "auto" and device.type != "cpu":
            cause = str(error).partition("\n")[0] or type(error).__name__
        elif isinstance(error, torch.cuda.OutOfMemoryError):
            raise MemoryError(
                f"{device} ran out of memory. Try configure(device='cpu')."
            ) from error
        else:
            raise
    found = _search_on(torch.device("cpu"), request, monitor)
    note = f"The search ran on the CPU, because {device.type.upper()} failed: {cause}"
    return found and replace(found, note=note)


def _search_on(device: torch.device, request: Request, monitor: Monitor) -> Found | None:
    question, goal = request.split.question, request.options.goal
    question.prepare(goal, str(device), monitor.check)
    problem = Problem(request)
    hint, divisor = request.previous, RERUN_DIVISOR if request.previous else 1

    def rough_search(rough: Problem) -> Found | None:
        return _run(rough, _SilentMonitor(monitor.check), device, None, ROUGH_DIVISOR)

    if request.split.space and question.is_plain and request.free and not problem.is_hopeless:
        problem, hint = project(problem, request.split.space, rough_search, device, monitor.check)
    found = _run(problem, monitor, device, hint, divisor)
    # Backfitting: the given columns took some of the rule's effect for their own.
    for _ in range(BACKFITS):
        before = found.rule if found else Rule()
        if not found or not question.is_confounded(problem.sides(problem.table.mask(before)), goal):
            break
        beside = Problem(request, beside=before)
        found = _run(beside, monitor, device, before, RERUN_DIVISOR) or found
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
    problem: Problem, monitor: Monitor, device: torch.device, hint: Rule | None, divisor: int
) -> Found | None:
    """`hint` is one more start. The steps and the starts are divided by `divisor`."""
    if not problem.request.free or problem.is_hopeless:
        fixed = problem.request.fixed
        return Found(fixed, None) if problem.accepts(fixed) else None
    effort, schedule = effort_on(device), problem.request.options.schedule
    effort = replace(effort, starts=effort.starts // divisor)
    screened = screen(problem, hint, device, effort, monitor.check)
    if not screened.starts:
        return None
    schedule = replace(schedule, steps=max(schedule.steps // divisor, 1))
    return Search(screened, schedule, device, monitor).run()


class Search:
    """Anneals the starts, and makes a rule of the best one."""

    def __init__(
        self, screened: Screened, schedule: Schedule, device: torch.device, monitor: Monitor
    ) -> None:
        self._problem, sample, columns, self._starts = screened
        self._schedule, self._device, self._monitor = schedule, device, monitor
        self._tried: set[object] = set()
        self._narrow = self._wide = self._problem.search_on(sample.with_columns(columns))
        if len(columns) < len(sample.features):
            self._wide = self._problem.search_on(sample)

    def run(self) -> Found | None:
        recording, annealed = self._anneal()
        if self._schedule.finish:
            self._monitor.finishing()
        # Soft rules can drift past a limit, such as a large min_size. A start as it began does not.
        stages = [
            (rounds, boxes, np.array([*map(self._narrow.score, boxes)]))
            for rounds, boxes in (
                (recording.rounds, annealed),
                (recording.rounds[:1], self._starts),
            )
        ]
        best_annealed, best_start = (scores.max() for *_, scores in stages)
        if self._problem.request.options.min_size and best_start > START_LEAD * max(
            best_annealed, 0
        ):
            stages.reverse()
        for rounds, boxes, scores in stages:
            for start in np.argsort(-scores, kind="stable").tolist():
                rules = self._rules_from(boxes[start])
                if rules and self._problem.accepts(rules[-1]):
                    frames = [recording.soft_frame(each, start) for each in rounds]
                    frames += recording.crisp_frames(rules if self._schedule.finish else [], start)
                    fixed, device = self._problem.request.fixed, str(self._device)
                    return Found(rules[-1], Trace(tuple(frames), fixed, rules[0], device))
        return None

    def _anneal(self) -> tuple[Recording, list[Box]]:
        """The recording, and the box that each start hardens into."""
        problem, search = self._problem, self._narrow
        bins, rows = problem.request.split.shown_bins, problem.rows[: len(search.sample)]
        weights = problem.target.weights_of(rows)
        counted = None if weights is None else np.column_stack([weights, np.ones(len(rows))])
        shown = RowStatistics(bins.codes[rows], bins.count, counted, int(weights is not None))
        annealing = Annealing(search, self._starts, shown, self._schedule, self._device)
        terms = annealing.terms
        recording = Recording(problem, terms, search.objective, shown, self._schedule.steps)
        for latest in annealing.rounds():
            self._monitor.annealing(recording.add(latest), str(self._device))
        return recording, [terms.box(edges) for edges in recording.rounds[-1].edges]

    def _rules_from(self, box: Box) -> list[Rule]:
        """The box as a rule, and then each rule that the finish moves to. Empty if it is barred."""
        problem, check = self._problem, self._monitor.check
        rows = REFINING_MULTIPLE * len(self._wide.sample)
        if not self._schedule.finish:
            is_allowed = self._narrow.score(box) > -np.inf
            return [ExactRule(box, problem, rows).tidy()] if is_allowed else []
        path = self._narrow.climb(box, check)
        path = path[:-1] + self._wide.climb(path[-1].box, check)
        # Climbs often meet, and a rule that was turned down once would be again.
        if path[-1].score == -np.inf or box_key(path[-1].box) in self._tried:
            return []
        self._tried.add(box_key(path[-1].box))
        rules = [ExactRule(each.box, problem, len(self._wide.sample)).tidy() for each in path]
        exact = ExactRule(path[-1].box, problem, rows)
        rules += refine(exact, check)
        return [] if steps_around(exact) else [rule for rule, _ in groupby(rules)]
