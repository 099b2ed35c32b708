"""Algorithm 1 of the SyFlow paper: rules and flows learn in turn while the temperature falls."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch

from syflow_widgets import tuning
from syflow_widgets.arrays import Bools, Floats, Numbers
from syflow_widgets.flows.trained import Splines
from syflow_widgets.questions.models import Densities
from syflow_widgets.search.local_search import QualitySearch
from syflow_widgets.search.objective import RuleScores
from syflow_widgets.search.options import Schedule
from syflow_widgets.search.sample import Box, box_key
from syflow_widgets.search.syflow.ascent import Ascent
from syflow_widgets.search.syflow.devices import Placement, float_type
from syflow_widgets.search.syflow.soft_rule import Terms
from syflow_widgets.stats.row_statistics import RowStatistics

REVIEW_ROUNDS = 2  # Only saves time.
IDLE_SLACK = 10  # In temperatures: so far out that a bound takes nothing from any row.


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


def _is_review(step: int) -> bool:
    """Whether this round asks again if splines are needed, or if a settled start can be pruned."""
    return step % (REVIEW_ROUNDS * tuning.STEPS_PER_ROUND) == 0


def _telling(search: QualitySearch, starts: Sequence[Box]) -> int:
    """Return how many rows a minibatch needs, for the best start's effect to show in it."""
    nats = search.evidence(starts).max()
    return int(len(search.sample) * tuning.BATCH_NATS / max(nats, tuning.BATCH_NATS))


class Annealing:
    """Anneals many soft rules, the *starts*, in parallel on one sample.

    Once a round the flows are fitted to each start's sums, and conditions are pruned. An `Ascent`
    then takes a few steps on the device.
    """

    def __init__(
        self,
        search: QualitySearch,
        starts: Sequence[Box],
        shown: RowStatistics,
        schedule: Schedule,
        placement: Placement,
        sizes: Floats | None = None,
    ) -> None:
        """`search` gives the sample and the objective. Rounds report the histograms of `shown`.

        With `sizes`, each start is drawn toward holding that many of the sample's rows.
        """
        self._search, self._schedule, self._sizes = search, schedule, sizes
        self.terms = terms = Terms(search.sample, search.limits, starts)
        device, batch_rows = placement.device, max(placement.effort.batch, _telling(search, starts))
        dtype = float_type(device, schedule.end_temperature)
        self._ascent = Ascent(terms, shown, len(starts), batch_rows, dtype, device)
        self._splines: Splines | None = None
        slack = tuning.FIRST_SLACK * schedule.start_temperature
        self._edges = np.array([terms.edges_of(box, slack) for box in starts])
        self._is_idle = np.array([*map(terms.idle, starts)])
        self._is_pruned = self._is_idle.copy()
        self._set_progress(0)

    def rounds(self) -> Iterator[Round]:
        """Run the annealing, yielding a snapshot at the start and after every few steps."""
        steps, everyone = self._schedule.steps, np.ones(len(self._edges), dtype=bool)
        pruned = everyone
        for done in range(0, steps, tuning.STEPS_PER_ROUND):
            ahead = min(tuning.STEPS_PER_ROUND, steps - done)
            latest, scores = self._fit(done, (done + ahead) / steps / tuning.EXPLORING_SHARE)
            if done / steps >= tuning.EXPLORING_SHARE:
                due = everyone if _is_review(done) else pruned
                pruned = self._prune(due) if due.any() else due
            yield latest
            self._set_progress((done + ahead) / steps)
            # With no exact moves to rest on, the bounds must follow the temperature to the end.
            left = 1 - done / steps if self._schedule.finish else 1
            settling = min(left / tuning.SETTLING_SHARE, 1)
            rate = self._schedule.rule_learning_rate * self._cooling**0.5 * settling
            self._edges = self._ascent.ascend(
                self._edges, self._limits, scores.gradient(), rate, ahead, self._sizes
            )
        pruned = everyone
        while pruned.any():
            pruned = self._prune(pruned)
        self._shorten_lists()
        yield self._fit(steps, 1)[0]

    def move(self, start: int, box: Box) -> None:
        """Restart one soft rule from `box`, and prune every term that the box does not use."""
        edges = self.terms.edges_of(box, self._slack)
        if box_key(self.terms.box(edges)) == box_key(box):  # Else no pair of bounds suits its gap.
            self._edges[start], self._is_idle[start] = edges, self.terms.idle(box)
            self._is_pruned[start] = edges >= self.terms.deepest

    @property
    def splines(self) -> Floats | None:
        """The splines' log-probabilities, as `Densities` takes them."""
        return self._splines.log_chances.numpy() if self._splines else None

    def _fit(self, step: int, charged: float) -> tuple[Round, RuleScores]:
        """Train the splines for one step, and score the soft rules at this share of their cost."""
        held, objective = self._ascent.soft_sums(self._edges), self._search.objective
        cost, length = self.terms.complexity(self._in_use, self._search.penalty)

        def score(densities: Densities) -> RuleScores:
            own = objective.using(densities)
            return own.score(held.sums, min(charged, 1) * cost, length, held.softness)

        shares, has_small_flows = objective.model.shares, self._schedule.flow == "auto"
        counts = torch.from_numpy(objective.counts(held.sums))
        if self._splines:
            self._splines.train(counts, self._schedule.flow_learning_rate * self._cooling**0.5)
        scores = score(Densities(has_small_flows, self.splines))
        if shares is not None and not self._splines and _is_review(step):
            # Splines are trained once a free shape fits some start better than the small flows do.
            free = score(Densities(has_small_flows=False)).gross
            if not has_small_flows or ((free > 0) & (free >= scores.gross)).any():
                self._splines = Splines(counts, shares)
                scores = score(Densities(has_small_flows, self.splines))
        ratios = scores.log_ratio().T if scores.log_ratio else np.empty((len(cost), 0))
        figures = self._edges.copy(), held.histograms, scores.gross, scores.net, ratios
        return Round(step, self._temperature, *figures), scores

    def _prune(self, among: Bools) -> Bools:
        """Remove the least useful condition or bound of some starts, if it is not worth its cost.

        Return which starts lost one. A pruned term stays open from then on.
        """
        objective, starts = self._search.objective, np.flatnonzero(among)
        in_use, edges, count = self._in_use[starts], self._edges[starts], len(starts)
        rules, gone = self.terms.removable(in_use)
        # The sums are crisp, since soft memberships dilute the effect, and a faint rule would look
        # useless.
        opened = np.where(gone, self._limits[1][starts[rules]], edges[rules])
        sums = self._ascent.crisp_sums(np.vstack([edges, opened]))
        in_use = np.vstack([in_use, in_use[rules] & ~gone])
        costs, lengths = self.terms.complexity(in_use, self._search.penalty)
        scores = objective.score(sums, costs, lengths)
        shorter, own = scores.net[count:], scores.unconstrained[rules]
        if self._sizes is not None:
            kept = nearness(objective.rows(sums), self._sizes[np.append(starts, starts[rules])])
            shorter, own = shorter * kept[count:], own * kept[rules]
        is_real = objective.separates(sums[rules], sums[count:], costs[rules] - costs[count:])
        may_go = (shorter > own) | ((shorter > -np.inf) & ~is_real)
        may_go |= lengths[rules] > self._search.limits.room

        pruned = np.zeros(self._edges.shape, dtype=bool)
        for way in np.argsort(shorter, kind="stable"):
            if may_go[way]:
                pruned[starts[rules[way]]] = gone[way]
        self._is_pruned |= pruned
        self._edges = self._edges.clip(*self._limits)
        return np.asarray(pruned.any(axis=1))

    def _shorten_lists(self) -> None:
        """Shorten lists of levels: a soft rule may weigh any number, but a crisp one names few."""
        terms = self.terms
        for own in self._edges:
            box = terms.box(own)
            shorter = self._search.with_short_lists(box)
            if changed := [j for j in box if box[j] is not shorter.get(j)]:
                is_changed = np.isin(terms.sample.features[terms.columns], changed)
                own[is_changed] = terms.edges_of(shorter, self._slack)[is_changed]

    def _set_progress(self, progress: float) -> None:
        schedule = self._schedule
        self._cooling = (schedule.end_temperature / schedule.start_temperature) ** progress
        self._temperature = schedule.start_temperature * self._cooling
        self._slack = tuning.MOST_SLACK * self._temperature
        self._ascent.rules.set_temperature(self._temperature)
        self._edges = self._edges.clip(*self._limits)

    @property
    def _limits(self) -> tuple[Floats, Floats]:
        """The edges' limits, which keep each near enough to the data for a gradient to reach it."""
        opened = self.terms.deepest + self._slack + IDLE_SLACK * self._temperature * self._is_idle
        return np.where(self._is_pruned, opened, self.terms.shallowest - self._slack), opened

    @property
    def _in_use(self) -> Bools:
        return np.asarray((self._edges < self.terms.deepest) & ~self._is_pruned)
