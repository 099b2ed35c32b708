"""Algorithm 1 of the paper: rules and flows learn in turn while the temperature falls."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from syflow_widgets import tuning
from syflow_widgets.arrays import Bools, Floats, Numbers
from syflow_widgets.flows.adam import Adam
from syflow_widgets.rules import Rule
from syflow_widgets.search.local_search import QualitySearch
from syflow_widgets.search.objective import Objective
from syflow_widgets.search.options import Schedule
from syflow_widgets.search.problem import Problem
from syflow_widgets.search.request import Frame, SoftCondition
from syflow_widgets.search.sample import Box
from syflow_widgets.search.syflow.devices import float_type
from syflow_widgets.search.syflow.soft_rule import (
    LOWER,
    UPPER,
    SoftRules,
    SparseMatrix,
    Terms,
    with_transpose,
)
from syflow_widgets.stats.row_statistics import RowStatistics

STEPS_PER_ROUND = 4
# How far outside the data an open edge begins, and how far it may go, in temperatures.
FIRST_SLACK, MOST_SLACK = 1.5, 3.0
PRUNING_BATCH = 32


class Round(NamedTuple):
    """All starts after a few steps at one temperature. Arrays have a row for each start."""

    step: int
    temperature: float
    edges: Floats
    histograms: Floats
    gross: Floats
    net: Floats


class Annealing:
    """Many starts on one sample. The rows stay on the device, and only their sums leave it."""

    def __init__(
        self,
        search: QualitySearch,
        starts: Sequence[Box],
        shown: RowStatistics,
        schedule: Schedule,
        device: torch.device,
    ) -> None:
        """`search` has the sample and its objective. Each round has the histograms of `shown`."""
        self._search, self._schedule, self._device = search, schedule, device
        self._dtype = float_type(device, schedule.end_temperature)
        self.terms = terms = Terms(search.sample, search.limits)
        self._rules = SoftRules(terms, self._dtype, device)
        self._to_rows, self._to_sums = self._matrices(search.sample.statistics)
        self._to_histograms = self._matrices(shown)[1]

        slack = FIRST_SLACK * schedule.start_temperature
        self._edges = self._put(np.array([terms.edges_of(box, slack) for box in starts]))
        self._shallowest, self._deepest = (
            self._put(e[None]) for e in (terms.shallowest, terms.deepest)
        )
        self._is_pruned = torch.zeros_like(self._edges, dtype=torch.bool)
        self._adam = Adam(self._edges, schedule.rule_learning_rate)
        self._gains: Tensor | None = None
        self._set_temperature(schedule.start_temperature)

    def rounds(self) -> Iterator[Round]:
        """The starts as they begin, and then after every few steps."""
        schedule = self._schedule
        cooling = schedule.end_temperature / schedule.start_temperature
        yield self._round(0)
        for done in range(0, schedule.steps, STEPS_PER_ROUND):
            step = min(done + STEPS_PER_ROUND, schedule.steps)
            progress = step / schedule.steps
            self._set_temperature(schedule.start_temperature * cooling**progress)
            self._adam.learning_rate = schedule.rule_learning_rate * cooling ** (progress / 2)
            self._ascend(step - done, charged=min(progress / tuning.EXPLORING_SHARE, 1))
            if progress >= tuning.EXPLORING_SHARE:
                while self._prune() and step == schedule.steps:
                    pass
            if step == schedule.steps:
                self._shorten_lists()
            yield self._round(step)

    def _ascend(self, steps: int, charged: float) -> None:
        search = self._search
        cost, length = self.terms.complexity(self._in_use(), search.penalty)
        for _ in range(steps):
            membership = self._rules.membership(self._edges)
            softness = (membership.sum(dim=0) + 1) / (membership.square().sum(dim=0) + 1)
            sums = self._sums(membership)
            scores = search.objective.score(sums, charged * cost, length, _on_host(softness))
            gains = self._put(scores.gradient())
            if self._gains is not None:
                gains = self._gains.lerp_(gains, min(self._schedule.flow_learning_rate, 1))
            self._gains = gains
            self._adam.ascend(self._rules.gradient(self._edges, membership, self._to_rows @ gains))
            self._constrain()

    def _prune(self) -> bool:
        """Open for good, in each rule that has one, the condition or bound that pays least."""
        in_use = self._in_use()
        rules, gone = self.terms.removable(in_use)
        gone_here = torch.tensor(gone.T, device=self._device)
        own = self._edges[:, torch.tensor(rules, device=self._device)]
        edges = torch.cat([self._edges, torch.where(gone_here, self._open, own)], dim=1)
        in_use = np.vstack([in_use, in_use[rules] & ~gone])
        batches = torch.split(edges, PRUNING_BATCH, dim=1)
        # Rounded, since a soft rule is diluted, and a faint one would seem not to pay.
        sums = np.vstack([self._sums(self._rules.membership(batch).round_()) for batch in batches])
        costs, lengths = self.terms.complexity(in_use, self._search.penalty)
        scores, count = self._search.objective.score(sums, costs, lengths), self._edges.shape[1]
        shorter = scores.net[count:]
        is_real = self._search.objective.separates(
            sums[rules], sums[count:], costs[rules] - costs[count:]
        )
        may_go = (shorter > scores.unconstrained[rules]) | ((shorter > -np.inf) & ~is_real)
        may_go |= lengths[rules] > self._search.limits.room

        pruned = np.zeros((count, gone.shape[1]), dtype=bool)
        for way in np.argsort(shorter, kind="stable"):
            if may_go[way]:
                pruned[rules[way]] = gone[way]
        self._is_pruned |= torch.tensor(pruned.T, device=self._device)
        self._constrain()
        return bool(pruned.any())

    def _shorten_lists(self) -> None:
        """Soft rules may weigh any number of levels, but a crisp one may name only a few."""
        terms, edges = self.terms, _on_host(self._edges)
        for own in edges:
            box = terms.box(own)
            shorter = self._search.with_short_lists(box)
            changed = [j for j in box if box[j] is not shorter.get(j)]
            is_changed = np.isin(terms.sample.features[terms.columns], changed)
            own[is_changed] = terms.edges_of(shorter, MOST_SLACK * self._temperature)[is_changed]
        self._edges.copy_(self._put(edges))

    def _round(self, step: int) -> Round:
        membership = self._rules.membership(self._edges)
        complexity = self.terms.complexity(self._in_use(), self._search.penalty)
        scores = self._search.objective.score(self._sums(membership), *complexity)
        edges, histograms = _on_host(self._edges), _on_host(self._to_histograms @ membership)
        return Round(step, self._temperature, edges, histograms, scores.gross, scores.net)

    def _set_temperature(self, temperature: float) -> None:
        self._temperature = temperature
        self._rules.set_temperature(temperature)
        self._open = self._deepest + MOST_SLACK * temperature
        self._shut = self._shallowest - MOST_SLACK * temperature
        self._constrain()

    def _constrain(self) -> None:
        """Keep each edge near enough to the data that a gradient still reaches it."""
        self._edges.clamp_(torch.where(self._is_pruned, self._open, self._shut), self._open)

    def _in_use(self) -> Bools:
        return np.asarray(_on_host(self._deepest - self._edges) > 0)

    def _sums(self, membership: Tensor) -> Floats:
        return _on_host(self._to_sums @ membership)

    def _matrices(self, statistics: RowStatistics) -> tuple[SparseMatrix, SparseMatrix]:
        """The rows' statistics as [rows, sums], and as [sums, rows]."""
        depth, device = statistics.depth, self._device
        groups = torch.tensor(statistics.groups, dtype=torch.int64, device=device)
        columns = depth * groups[:, None] + torch.arange(depth, device=device)
        values = None if statistics.values is None else self._put(statistics.values.T)
        return with_transpose(columns, values, statistics.width)

    def _put(self, values: Numbers) -> Tensor:
        """The host has a row for each start, and the device a column."""
        return torch.tensor(np.ascontiguousarray(values.T), dtype=self._dtype, device=self._device)


def _on_host(values: Tensor) -> Floats:
    return np.asarray(values.cpu().numpy().T.astype(float))


MOST_ROUNDS = 200
OVERTAKE = 1.1  # A live view follows one start until another is clearly ahead.


class Recording:
    """All its figures are of the annealed sample, so that both stages are on one scale."""

    def __init__(
        self, problem: Problem, terms: Terms, objective: Objective, shown: RowStatistics, steps: int
    ) -> None:
        self._problem, self._terms, self._objective = problem, terms, objective
        self._shown, self._steps = shown, steps
        sample = terms.sample
        sizes = zip(sample.bins, np.diff(sample.offsets), strict=True)
        self._bin_sizes = np.concatenate([np.bincount(b, minlength=width) for b, width in sizes])
        self.rounds: list[Round] = []
        self._leader = 0

    def add(self, latest: Round) -> Frame:
        """Keep a round, and return its frame of the leading start."""
        rounds = self.rounds
        if len(rounds) > 1 and rounds[-1].step - rounds[-2].step < self._steps / MOST_ROUNDS:
            rounds.pop()
        rounds.append(latest)
        leading = latest.net[self._leader]
        if latest.net.max() > max(leading, OVERTAKE * leading):
            self._leader = int(latest.net.argmax())
        return self.soft_frame(latest, self._leader)

    def soft_frame(self, at: Round, start: int) -> Frame:
        terms, sample, edges = self._terms, self._terms.sample, at.edges[start]
        membership = terms.membership(edges, at.temperature)
        shut_out = np.bincount(sample.owners, (1 - membership) * self._bin_sizes)
        bounds: dict[tuple[int, int], float] = {}
        for term in np.flatnonzero((edges < terms.deepest)[: terms.bound_count]):
            feature, sign = int(sample.features[terms.columns[term]]), int(terms.signs[term])
            bounds[feature, sign] = sample.discretizer.quantiles[feature].at(sign * edges[term])
        conditions = tuple(
            SoftCondition(
                feature=feature,
                weight=float(shut_out[column] / (shut_out.sum() or 1)),
                membership=membership[sample.span(column)],
                lower=bounds.get((feature, LOWER)),
                upper=bounds.get((feature, UPPER)),
            )
            for feature, column in sample.column_of.items()
        )
        figures = float(at.gross[start]), *self._shares(at.histograms[start])
        return Frame(at.step, self._steps, start, at.temperature, *figures, conditions)

    def crisp_frames(self, rules: Iterable[Rule], start: int) -> list[Frame]:
        """A frame for each move of the finish."""
        frames, statistics = [], self._terms.sample.statistics
        for step, rule in enumerate(rules, self._steps + 1):
            inside = self._problem.table.mask(rule)[self._problem.rows[: len(statistics)]]
            gross = float(self._objective.score(statistics.total(inside)[None]).gross[0])
            figures = gross, *self._shares(self._shown.total(inside))
            frames.append(Frame(step, self._steps, start, 0.0, *figures, rule=rule))
        return frames

    def _shares(self, sums: Floats) -> tuple[float, Floats]:
        """A subgroup's share of the search rows, and the share of its own in each target bin."""
        problem, by_bin = self._problem, sums.reshape(-1, self._shown.depth)
        histogram, size = by_bin[:, 0], by_bin[:, self._shown.count_at].sum()
        eligible = len(problem.rows) / len(problem.request.split.search_rows)
        return float(size / len(self._shown) * eligible), histogram / (histogram.sum() or 1)
