"""One search for one rule: screen the features, anneal many starts, and finish exactly."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch

from syflow_widgets.arrays import Floats, Ints
from syflow_widgets.search.draft import Draft
from syflow_widgets.search.problem import Problem
from syflow_widgets.search.request import Found, Monitor, Request
from syflow_widgets.search.trace import Source, Trace
from syflow_widgets.stats.divergence import smoothed
from syflow_widgets.stats.sample import Box, Sample
from syflow_widgets.stats.sweep import Scored, Sweeper
from syflow_widgets.syflow import starts
from syflow_widgets.syflow.annealing import Annealing
from syflow_widgets.syflow.devices import choose_device, effort_on
from syflow_widgets.syflow.recording import Recording
from syflow_widgets.syflow.screening import dependence, interacting_pairs
from syflow_widgets.syflow.soft_rule import Terms

ANNEALED = 6
SINGLES = 6
BROAD = 3
PAIRS = 2
NEWCOMERS = 4
RERUN_SHARE = 3


class Candidate(NamedTuple):
    score: float
    box: Box
    source: Source
    start: int | None = None


def search(request: Request, monitor: Monitor) -> Found | None:
    """The best rule that meets the request, or None if none does."""
    problem = Problem(request)
    device = choose_device(request.options.device, len(problem.rows) * len(request.free))
    if not request.free or problem.is_hopeless:
        return Found(request.fixed, None) if problem.accepts(request.fixed) else None
    try:
        with torch.enable_grad():
            return Search(problem, monitor, device).run()
    except torch.cuda.OutOfMemoryError as error:
        raise MemoryError(f"{device} ran out of memory. Try configure(device='cpu').") from error


class Search:
    def __init__(self, problem: Problem, monitor: Monitor, device: torch.device) -> None:
        self.problem, self.monitor, self.device = problem, monitor, device
        request = problem.request
        self.schedule, self.effort = request.options.schedule, effort_on(device)
        self.has_classes = problem.table.target.kind == "class"
        self.random = np.random.default_rng([request.options.seed, request.attempt])
        self.patience = 1 if request.previous is None else RERUN_SHARE
        if request.previous is not None:
            self.schedule = replace(self.schedule, steps=max(self.schedule.steps // RERUN_SHARE, 1))

    def run(self) -> Found | None:
        sample, seeds = self.screen()
        sweeper = self.problem.sweeper(sample)
        recording = self.anneal(sweeper)
        annealed = _best_first(
            [
                Candidate(sweeper.score(box), box, "annealing", start)
                for start, box in enumerate(_shortened(b, sweeper) for b in recording.boxes())
            ]
        )
        candidates = annealed
        if self.schedule.finish:
            self.monitor.finishing()
            candidates = self.finish(sweeper, annealed[: ANNEALED // self.patience] + seeds)
        for candidate in candidates:
            if candidate.score == -np.inf:
                break
            draft = Draft(candidate.box, self.problem)
            if self.schedule.finish:
                draft.settle(self.monitor.check)
            else:
                draft.tidy()
            if self.problem.accepts(rule := draft.rule()):
                shown = annealed[0] if candidate.start is None else candidate
                frames = recording.frames(shown.start or 0)
                trace = Trace(frames, candidate.source, self.schedule.finish, str(self.device))
                return Found(rule, trace)
        return None

    def screen(self) -> tuple[Sample, list[Candidate]]:
        """The columns worth annealing, and the starts that come to light on the way."""
        sample, previous = self.problem.sample, self.problem.request.previous
        self.monitor.check()
        table = sample.table(np.arange(len(sample.cells)))
        self.monitor.check()
        seeds = [
            Candidate(0.0, box, "feature pair")
            for pair in interacting_pairs(sample, table, self.has_classes, self.device, PAIRS)
            for box in starts.quadrants(sample, table, pair)
        ]
        if previous is not None:
            box = starts.box_like(previous.conditions, self.problem)
            seeds.append(Candidate(0.0, box, "previous rule"))
        ranking = np.argsort(-dependence(sample, table, self.has_classes), kind="stable")
        seeded = [sample.column_of[feature] for seed in seeds for feature in seed.box]
        return sample.with_columns(_union(ranking[: self.effort.features], seeded)), seeds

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

    def finish(self, sweeper: Sweeper, candidates: list[Candidate]) -> list[Candidate]:
        """Climb from every start, then try to better the best summit."""
        singles = starts.single_features(sweeper, SINGLES // self.patience)
        broad = self.problem.sweeper(sweeper.sample, gamma=1)
        singles += [
            broad.climb(box, self.monitor.check).box for box in starts.single_features(broad, BROAD)
        ]
        pairs = [
            c._replace(score=sweeper.score(c.box)) for c in candidates if c.source == "feature pair"
        ]
        candidates = [c for c in candidates if c.source != "feature pair"] + _best_first(pairs)[:2]
        candidates += [Candidate(0.0, box, "single feature") for box in singles]
        summits = []
        for candidate in candidates:
            score, box = sweeper.climb(candidate.box, self.monitor.check)
            summits.append(candidate._replace(score=score, box=box))
        best, *others = _best_first(summits)
        score, box = self.improve(sweeper, Scored(best.score, best.box))
        return [best._replace(score=score, box=box), *others]

    def improve(self, sweeper: Sweeper, best: Scored) -> Scored:
        """Let screened-out features back in, and swap each condition for another, while it pays."""
        everything = self.problem.sweeper(self.problem.sample)
        while True:
            if len(sweeper.sample.features) < len(everything.sample.features):
                gains = everything.moves(best.box).best_by_column()
                kept = [everything.sample.column_of[f] for f in sweeper.sample.column_of]
                gains[kept] = -np.inf
                promising = np.argsort(-gains, kind="stable")[:NEWCOMERS]
                sweeper = self.problem.sweeper(
                    everything.sample.with_columns(_union(promising, kept))
                )
            rivals = [best.box, *(_swapped(best.box, feature, sweeper) for feature in best.box)]
            better = max(
                (sweeper.climb(box, self.monitor.check) for box in rivals), key=lambda s: s.score
            )
            if better.score <= best.score + 1e-9:
                return best
            best = better


def _stratified(sample: Sample, wanted: int) -> tuple[Ints, Floats]:
    """Fresh rows, as evenly from the cells as can be, and how many rows each one stands for."""
    cells = sample.cells[sample.fresh_rows]
    counts = np.bincount(cells)
    by_cell = np.argsort(cells.astype(np.int16), kind="stable")
    turns = np.arange(len(cells)) - np.repeat(np.cumsum(counts) - counts, counts)
    last_turn = np.searchsorted(np.cumsum(np.bincount(turns)), wanted)
    chosen = by_cell[turns <= last_turn]
    return sample.fresh_rows[chosen], np.maximum(counts / (last_turn + 1), 1)[cells[chosen]]


def _swapped(box: Box, feature: int, sweeper: Sweeper) -> Box:
    """The box without one feature, after its best move on any other."""
    moves = sweeper.moves({other: allowed for other, allowed in box.items() if other != feature})
    elsewhere = moves.column != sweeper.sample.column_of[feature]
    return moves.take(int(np.where(elsewhere, moves.scores, -np.inf).argmax())).box


def _shortened(box: Box, sweeper: Sweeper) -> Box:
    """The conditions that shut out the most slots, as many as there is room for."""
    strictest = sorted(box, key=lambda feature: box[feature].mean())
    return {feature: box[feature] for feature in strictest[: sweeper.limits.room]}


def _best_first(candidates: list[Candidate]) -> list[Candidate]:
    return sorted(candidates, key=lambda candidate: -candidate.score)


def _union(columns: Ints, others: list[int]) -> Ints:
    return np.union1d(columns, np.array(others, dtype=int))
