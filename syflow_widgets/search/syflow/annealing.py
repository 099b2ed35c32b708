"""Algorithm 1 of the SyFlow paper: rules and flows learn in turn while the temperature falls."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from syflow_widgets import tuning
from syflow_widgets.arrays import Bools, Floats, Numbers
from syflow_widgets.flows.adam import Adam
from syflow_widgets.flows.trained import Splines
from syflow_widgets.questions.models import Densities
from syflow_widgets.search.local_search import QualitySearch
from syflow_widgets.search.objective import RuleScores
from syflow_widgets.search.options import Schedule
from syflow_widgets.search.sample import Box, box_key
from syflow_widgets.search.syflow.devices import as_tensor, float_type, on_host
from syflow_widgets.search.syflow.soft_rule import (
    SoftRules,
    SparseMatrix,
    Terms,
    with_transpose,
)
from syflow_widgets.stats.row_statistics import RowStatistics

STEPS_PER_ROUND = 5  # Fewer cost time, and with more the splines lag behind their rules.
IDLE_SLACK = 10  # In temperatures: so far out that a bound takes nothing from any row.
PRUNING_BATCH = 32  # Rules evaluated at a time, which bounds the memory.


class Round(NamedTuple):
    """A snapshot of all starts, before a few steps at one temperature. Each array row is a start.

    Attributes:
        log_ratios: The log-ratio in each bin, of the density that scored each start. It is empty
            if the model has no density.
    """

    step: int
    temperature: float
    edges: Floats
    histograms: Floats
    gross: Floats
    net: Floats
    log_ratios: Floats


def nearness(sizes: Numbers, aims: Floats) -> Floats:
    """Return the share of its score that a rule keeps, which falls as its size leaves its aim."""
    distances = np.log(sizes.clip(1) / aims).clip(-3, 3)
    return np.asarray(np.exp(-tuning.SIZE_PULL * distances**2))


class Annealing:
    """Anneals many soft rules, the *starts*, in parallel on one sample.

    The steps run wholly on the device. Once a round the host reads all that it needs for a frame,
    and for choosing the conditions to prune.
    """

    def __init__(
        self,
        search: QualitySearch,
        starts: Sequence[Box],
        shown: RowStatistics,
        schedule: Schedule,
        device: torch.device,
        sizes: Floats | None = None,
    ) -> None:
        """`search` gives the sample and the objective. Rounds report the histograms of `shown`.

        With `sizes`, each start is drawn toward holding that many of the sample's rows.
        """
        self._sizes = sizes
        self._search, self._schedule, self._device = search, schedule, device
        self._dtype = float_type(device, schedule.end_temperature)
        self.terms = terms = Terms(search.sample, search.limits, starts)
        self._rules = SoftRules(terms, self._dtype, device)
        self._to_rows, self._to_sums = self._matrices(search.sample.statistics)
        self._to_histograms = self._matrices(shown)[1]
        self._objective = search.objective.converted(partial(as_tensor, device=device))
        self._splines: Splines | None = None

        slack = tuning.FIRST_SLACK * schedule.start_temperature
        # The host's latest copy.
        self._host_edges = np.array([terms.edges_of(box, slack) for box in starts])
        self._edges = self._put(self._host_edges)
        self._shallowest, self._deepest = (
            self._put(e[None]) for e in (terms.shallowest, terms.deepest)
        )
        self._is_idle = np.array([*map(terms.idle, starts)])
        self._is_pruned = self._is_idle.copy()
        self._adam = Adam(self._edges, schedule.rule_learning_rate)
        self._aims = None if sizes is None else self._put(sizes)
        self._set_progress(0)

    def rounds(self) -> Iterator[Round]:
        """Run the annealing, yielding a snapshot at the start and after every few steps."""
        steps = self._schedule.steps
        for done in range(0, steps, STEPS_PER_ROUND):
            ahead = min(STEPS_PER_ROUND, steps - done)
            complexity = self._complexity(min((done + ahead) / steps / tuning.EXPLORING_SHARE, 1))
            membership, scores = self._fit(complexity)
            is_pruning = done / steps >= tuning.EXPLORING_SHARE
            yield self._read(done, membership, scores, is_pruning)
            self._set_progress((done + ahead) / steps)
            self.ascend(ahead, scores)
        self._host_edges = on_host(self._edges.T)[0]
        while self._prune(*on_host(self._shortened_sums())):
            pass
        self._shorten_lists()
        yield self._read(steps, *self._fit(self._complexity(1)), is_pruning=False)

    def ascend(self, steps: int, scores: RuleScores) -> None:
        """Ascend the paper's objective Σ s·r / Σ s, with each row's log-ratio r held fixed."""
        gains = self._to_rows @ scores.gradient().T.to(self._dtype).contiguous()
        for _ in range(steps):
            membership = self._rules.membership(self._edges)
            own = gains if self._aims is None else gains - self._toll(membership, gains)
            self._adam.ascend(self._rules.gradient(self._edges, membership, own))
            self._edges.clamp_(self._least, self._most)

    def _toll(self, membership: Tensor, gains: Tensor) -> Tensor:
        """Return what each start charges a row: more if it is too large, and less if too small."""
        size = membership.sum(dim=0) + 1
        usual = (membership * gains).sum(dim=0).abs_() / size
        return usual * (size / self._aims).log_() * (2 * tuning.SIZE_PULL)

    def move(self, start: int, box: Box) -> None:
        """Restart one soft rule from `box`, and prune every term that the box does not use."""
        edges = self.terms.edges_of(box, tuning.MOST_SLACK * self._temperature)
        if box_key(self.terms.box(edges)) != box_key(box):  # No pair of bounds suits its gap.
            return
        self._host_edges[start], self._is_idle[start] = edges, self.terms.idle(box)
        self._is_pruned[start] = self._host_edges[start] >= self.terms.deepest
        self._edges.copy_(self._put(self._host_edges))
        self._constrain()

    @property
    def splines(self) -> Floats | None:
        """The splines' log-probabilities, as `Densities` takes them, copied to the host."""
        return on_host(self._splines.log_chances)[0] if self._splines else None

    def _fit(self, complexity: list[Tensor]) -> tuple[Tensor, RuleScores]:
        """Train the splines for one step, and return the soft rules' memberships and scores."""
        objective, membership = self._objective, self._rules.membership(self._edges)
        sums = (self._to_sums @ membership).T.to(complexity[0].dtype)
        softness = (membership.sum(dim=0) + 1) / (membership.square().sum(dim=0) + 1)
        if (shares := self._search.objective.model.shares) is not None:
            if self._splines is None:
                self._splines = Splines(objective.counts(sums), shares)
            else:
                self._splines.train(objective.counts(sums), self._flow_learning_rate)
            has_small_flows = self._schedule.flow == "auto"
            objective = objective.using(Densities(has_small_flows, self._splines.log_chances))
        return membership, objective.score(sums, complexity[0], complexity[1], softness.to(sums))

    def _read(self, step: int, membership: Tensor, scores: RuleScores, is_pruning: bool) -> Round:
        nothing = scores.net.new_empty(len(scores.net), 0)
        sums, *figures = on_host(
            self._shortened_sums() if is_pruning else nothing,
            self._edges.T,
            (self._to_histograms @ membership).T,
            scores.gross,
            scores.net,
            scores.log_ratio().T if scores.log_ratio else nothing,
        )
        self._host_edges = figures[0].copy()
        if is_pruning:
            self._prune(sums)
        return Round(step, self._temperature, *figures)

    def _shortened_sums(self) -> Tensor:
        """Return the sums of each rule, and then of each way to shorten one, as last read."""
        rules, gone = self._shortenings = self.terms.removable(self._in_use)
        own = self._edges[:, torch.tensor(rules, device=self._device)]
        shorter = torch.where(torch.tensor(gone.T, device=self._device), self._open, own)
        batches = torch.split(torch.cat([self._edges, shorter], dim=1), PRUNING_BATCH, dim=1)
        # Round, since soft memberships dilute the effect, and a faint rule would look useless.
        sums = [self._to_sums @ self._rules.membership(batch).round_() for batch in batches]
        return torch.cat(sums, dim=1).T

    def _prune(self, sums: Floats) -> bool:
        """Remove each rule's least useful condition or bound, where one is not worth its cost.

        Return whether anything was removed. A pruned term stays open from then on.
        """
        (rules, gone), in_use, count = self._shortenings, self._in_use, len(self._host_edges)
        objective, is_left = self._search.objective, np.any(in_use[rules] & gone, axis=1)
        in_use = np.vstack([in_use, in_use[rules] & ~gone])
        costs, lengths = self.terms.complexity(in_use, self._search.penalty)
        scores = objective.score(sums, costs, lengths)
        shorter, own = scores.net[count:], scores.unconstrained[rules]
        if self._sizes is not None:
            kept = nearness(objective.rows(sums), np.append(self._sizes, self._sizes[rules]))
            shorter, own = shorter * kept[count:], own * kept[rules]
        is_real = objective.separates(sums[rules], sums[count:], costs[rules] - costs[count:])
        may_go = (shorter > own) | ((shorter > -np.inf) & ~is_real)
        may_go |= lengths[rules] > self._search.limits.room
        may_go &= is_left  # The ways to shorten were listed in the previous round.

        pruned = np.zeros(self._host_edges.shape, dtype=bool)
        for way in np.argsort(shorter, kind="stable"):
            if may_go[way]:
                pruned[rules[way]] = gone[way]
        self._is_pruned |= pruned
        self._constrain()
        return bool(pruned.any())

    def _shorten_lists(self) -> None:
        """Shorten lists of levels: a soft rule may weigh any number, but a crisp one names few."""
        terms, slack = self.terms, tuning.MOST_SLACK * self._temperature
        edges = np.where(self._is_pruned, terms.deepest + slack, self._host_edges)
        for own in edges:
            box = terms.box(own)
            shorter = self._search.with_short_lists(box)
            changed = [j for j in box if box[j] is not shorter.get(j)]
            is_changed = np.isin(terms.sample.features[terms.columns], changed)
            own[is_changed] = terms.edges_of(shorter, slack)[is_changed]
        self._host_edges = edges
        self._edges.copy_(self._put(edges))

    def _set_progress(self, progress: float) -> None:
        schedule = self._schedule
        cooling = (schedule.end_temperature / schedule.start_temperature) ** progress
        self._temperature = schedule.start_temperature * cooling
        self._adam.learning_rate = schedule.rule_learning_rate * cooling**0.5
        self._flow_learning_rate = schedule.flow_learning_rate * cooling**0.5
        self._rules.set_temperature(self._temperature)
        self._open = self._deepest + tuning.MOST_SLACK * self._temperature
        self._constrain()

    def _constrain(self) -> None:
        """Keep each edge near enough to the data that a gradient still reaches it."""
        is_pruned = torch.tensor(self._is_pruned.T, device=self._device)
        shut = self._shallowest - tuning.MOST_SLACK * self._temperature
        self._most = self._open + self._put(IDLE_SLACK * self._temperature * self._is_idle)
        self._least = torch.where(is_pruned, self._most, shut)
        self._edges.clamp_(self._least, self._most)

    @property
    def _in_use(self) -> Bools:
        return np.asarray((self._host_edges < self.terms.deepest) & ~self._is_pruned)

    def _complexity(self, charged: float) -> list[Tensor]:
        cost, length = self.terms.complexity(self._in_use, self._search.penalty)
        return [as_tensor(each, self._device) for each in (charged * cost, 1.0 * length)]

    def _matrices(self, statistics: RowStatistics) -> tuple[SparseMatrix, SparseMatrix]:
        """Return the rows' statistics as sparse matrices [rows, sums] and [sums, rows]."""
        depth, device = statistics.depth, self._device
        groups = torch.tensor(statistics.groups, dtype=torch.int64, device=device)
        columns = depth * groups[:, None] + torch.arange(depth, device=device)
        values = None if statistics.values is None else self._put(statistics.values.T)
        return with_transpose(columns, values, statistics.width)

    def _put(self, values: Numbers) -> Tensor:
        """Copy to the device, transposed: a start is a row on the host and a column there."""
        return torch.tensor(np.ascontiguousarray(values.T), dtype=self._dtype, device=self._device)
