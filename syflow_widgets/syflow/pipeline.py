"""One search for one rule: screen the features, anneal many starts, and finish exactly."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch

from syflow_widgets.arrays import Floats, Ints
from syflow_widgets.rules import Rule
from syflow_widgets.search.draft import Draft
from syflow_widgets.search.problem import Problem
from syflow_widgets.search.request import Found, Monitor, Request
from syflow_widgets.search.trace import Frame, Trace
from syflow_widgets.stats.divergence import smoothed
from syflow_widgets.stats.sample import Box, Sample
from syflow_widgets.stats.sweep import Sweeper
from syflow_widgets.syflow import starts
from syflow_widgets.syflow.annealing import Annealing
from syflow_widgets.syflow.devices import choose_device, effort_on
from syflow_widgets.syflow.finish import Candidate, best_first, finish, simple_starts
from syflow_widgets.syflow.recording import Recording
from syflow_widgets.syflow.scouting import scout
from syflow_widgets.syflow.screening import dependence, interacting_pairs
from syflow_widgets.syflow.soft_rule import Terms

FINISHED_STARTS = 6  # Of the annealed kind, and as many of the simple kind.
PAIRS = 2
HASTE = 4  # For a rerun, which has the old rule as a start, and for a sketch.


def search(request: Request, monitor: Monitor) -> Found | None:
    """The best rule that meets the request, or None if none does."""
    problem = Problem(request)
    device = choose_device(request.options.device, len(problem.rows) * len(request.free))
    hint, haste = request.previous, HASTE if request.previous else 1

    def sketch(rough: Problem) -> Found | None:
        return Search(rough, _Unwatched(monitor.check), device, None, HASTE).run()

    try:
        with torch.enable_grad():
            if request.study.space and request.free and not problem.is_hopeless:
                problem, hint = scout(problem, request.study.space, sketch, monitor.check)
            return Search(problem, monitor, device, hint, haste).run()
    except torch.cuda.OutOfMemoryError as error:
        raise MemoryError(f"{device} ran out of memory. Try configure(device='cpu').") from error


class _Unwatched:
    """The monitor of a search that can be stopped, but is not shown."""

    def __init__(self, check: Callable[[], None]) -> None:
        self._check = check

    def check(self) -> None:
        self._check()

    def annealing(self, frame: Frame, device: str) -> None:
        self._check()

    finishing = check


class Search:
    def __init__(
        self,
        problem: Problem,
        monitor: Monitor,
        device: torch.device,
        hint: Rule | None,
        haste: int,
    ) -> None:
        """`hint` is one more start for the finish. `haste` divides the steps and the starts."""
        self.problem, self.monitor, self.device, self.hint = problem, monitor, device, hint
        request, self.effort = problem.request, effort_on(device)
        self.has_classes = problem.table.target.kind == "class"
        self.random = np.random.default_rng([request.options.seed, request.attempt])
        schedule = request.options.schedule
        self.schedule = replace(schedule, steps=max(schedule.steps // haste, 1))
        self.finished_starts = math.ceil(FINISHED_STARTS / haste)

    def run(self) -> Found | None:
        problem, check = self.problem, self.monitor.check
        if not problem.request.free or problem.is_hopeless:
            fixed = problem.request.fixed
            return Found(fixed, None) if problem.accepts(fixed) else None
        sweeper, seeds = self.screen()
        recording = self.anneal(sweeper)
        boxes = (_shortened(box, sweeper) for box in recording.boxes())
        candidates = best_first(
            Candidate(sweeper.score(box), box, "annealing", start)
            for start, box in enumerate(boxes)
        )
        best_start = candidates[0].start or 0
        if self.schedule.finish:
            self.monitor.finishing()
            columns = np.searchsorted(problem.sample.features, sweeper.sample.features)
            sweeper = problem.sweeper(problem.soft_sample.with_columns(columns))
            seeds += simple_starts(problem, sweeper, self.finished_starts, check)
            candidates = finish(problem, sweeper, candidates[: self.finished_starts] + seeds, check)
        for score, box, source, start in candidates:
            if score == -np.inf:
                break
            draft = Draft(box, problem)
            if self.schedule.finish:
                draft.settle(check)
            else:
                draft.tidy()
            if problem.accepts(rule := draft.rule()):
                frames = recording.frames(best_start if start is None else start)
                return Found(rule, Trace(frames, source, self.schedule.finish, str(self.device)))
        return None

    def screen(self) -> tuple[Sweeper, list[Candidate]]:
        """A sweeper on the columns worth annealing, and the starts that came to light."""
        sample = self.problem.sample
        self.monitor.check()
        table = sample.table(np.arange(len(sample.cells)))
        self.monitor.check()
        pairs = interacting_pairs(sample, table, self.has_classes, self.device, PAIRS)
        corners = [box for pair in pairs for box in starts.quadrants(sample, table, pair)]
        old = [starts.box_like(self.hint.conditions, self.problem)] if self.hint else []
        ranking = np.argsort(-dependence(sample, table, self.has_classes), kind="stable")
        seeded = [sample.column_of[feature] for box in corners + old for feature in box]
        columns = np.unique([*ranking[: self.effort.features], *seeded])
        sweeper = self.problem.sweeper(sample.with_columns(columns))
        seeds = best_first(Candidate(sweeper.score(box), box, "feature pair") for box in corners)
        return sweeper, seeds[:PAIRS] + [
            Candidate(sweeper.score(box), box, "previous rule") for box in old
        ]

    def anneal(self, sweeper: Sweeper) -> Recording:
        """Anneal on uncovered rows only, or every start would find an earlier rule again."""
        objective, sample = sweeper.objective, sweeper.sample
        shares = objective.population / objective.population.sum()
        reference = objective.reference / shares * smoothed(self.problem.fresh_population, shares)
        objective = replace(objective, reference=reference / reference.sum())
        rows, weights = _stratified(sample, self.effort.rows)
        sample = sample.with_rows(rows)
        terms = Terms.of(sample, sweeper.limits)
        annealing = Annealing(
            sample,
            terms,
            objective,
            starts.tilts(objective, self.has_classes, self.effort.starts, self.random),
            row_shares=weights / objective.total,
            has_classes=self.has_classes,
            schedule=self.schedule,
            random=self.random,
            device=self.device,
        )
        recording = Recording(self.problem, sample, terms, self.schedule.steps)
        for latest in annealing.rounds():
            self.monitor.annealing(recording.add(latest), str(self.device))
        return recording


def _stratified(sample: Sample, wanted: int) -> tuple[Ints, Floats]:
    """Fresh rows, as evenly from the cells as can be, and how many rows each one stands for."""
    cells = sample.cells[sample.fresh_rows]
    counts = np.bincount(cells)
    by_cell = np.argsort(cells.astype(np.int16), kind="stable")
    turns = np.arange(len(cells)) - np.repeat(np.cumsum(counts) - counts, counts)
    last_turn = np.searchsorted(np.cumsum(np.bincount(turns)), wanted)
    chosen = by_cell[turns <= last_turn]
    return sample.fresh_rows[chosen], np.maximum(counts / (last_turn + 1), 1)[cells[chosen]]


def _shortened(box: Box, sweeper: Sweeper) -> Box:
    """The conditions that shut out the most slots, as many as there is room for."""
    strictest = sorted(box, key=lambda feature: box[feature].mean())
    return {feature: box[feature] for feature in strictest[: sweeper.limits.room]}
