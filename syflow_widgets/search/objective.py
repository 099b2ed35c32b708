"""The one score of the search. The annealing, the exact sweeps and the bounds all call it.

A rule of n nats counts as (√n − √cost)², which corrects it for selection bias. The cost is
charged in full only where effects are faint, since strong rules would otherwise come out too short.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from syflow_widgets import tuning
from syflow_widgets.arrays import (
    Array,
    ArrayConvertible,
    Bools,
    Floats,
    Numbers,
    namespace,
    product,
)
from syflow_widgets.questions.models import Densities, Fit, TargetModel
from syflow_widgets.search.budget import Price
from syflow_widgets.search.penalty import in_sample


class RuleScores(NamedTuple):
    """An entry for each subgroup.

    Attributes:
        net: What the search maximises. It is negative where chance could explain the rule, and −∞
            where the rule is not allowed.
        unconstrained: `net`, whether the rule is allowed or not.
        gross: share^γ · effect (Eq. 9 of the paper), not corrected for selection bias.
        evidence: The nats by which it differs from the other rows, less its cost; or −∞.
        gradient: Gives the way uphill in the sums, in nats: [subgroups, sums].
        log_ratio: As in `Fit`, for all the subgroup's rows.
    """

    net: Array
    unconstrained: Array
    gross: Array
    evidence: Array
    gradient: Callable[[], Array]
    log_ratio: Callable[[], Array] | None


@dataclass(frozen=True, eq=False)
class FreshRows(ArrayConvertible):
    """How the rows that no earlier rule covers are judged.

    They are set against all fresh rows, so that "all the rest" is no finding. Covered rows neither
    help nor harm, so no condition pays by stepping around an earlier rule.

    Attributes:
        novelty: What each of their sums earns besides, by being unlike the earlier rules.
        most: The largest share of the population that a rule's fresh rows may be.
        room: A budget's limit on that share, toward which the annealing is drawn.
        lead: They may earn this many times what all the rule's rows would.
        avoids_covered: Whether covered rows do harm, as after a dislike.
    """

    model: TargetModel
    novelty: Floats
    most: float
    room: float
    lead: float
    avoids_covered: bool

    def fit(self, sums: Array, precision: Array) -> Fit:
        """Fit the fresh half of the sums. The gradient has both halves."""
        xp, fit = namespace(sums), self.model.fit_at(sums, precision)
        # Novelty adds to a finding, and never makes one of rows that are like all fresh rows.
        reward = xp.minimum(product(sums, self.novelty[:, None])[:, 0], fit.nats.clip(min=0))
        return fit._replace(
            nats=fit.nats + reward,
            gradient=lambda: xp.concatenate([fit.gradient() + self.novelty, 0.0 * sums], 1),
        )

    def weaker(self, whole: RuleScores, fresh: RuleScores) -> RuleScores:
        """The lower of a later rule's two scores, with the gradient of that one."""
        xp = namespace(whole.net)
        most = xp.maximum(whole.unconstrained, self.lead * whole.unconstrained)
        lower = xp.minimum(most, fresh.unconstrained)
        is_allowed = xp.minimum(whole.net, fresh.net) > -np.inf

        def gradient() -> Array:
            by_fresh = fresh.gradient()
            by_fresh[:, len(self.novelty) :] *= self.avoids_covered
            is_whole = (most < fresh.unconstrained) | (~is_allowed & (fresh.net > -np.inf))
            return xp.where(is_whole[:, None], xp.tile(whole.gradient(), (1, 2)), by_fresh)

        net, evidence = (
            xp.where(is_allowed, lower, -np.inf),
            xp.minimum(whole.evidence, fresh.evidence),
        )
        return RuleScores(net, lower, whole.gross, evidence, gradient, whole.log_ratio)


@dataclass(frozen=True, eq=False)
class Objective(ArrayConvertible):
    """share^γ · effect, at the lower end of what the best of many rules could truly have.

    A subgroup's nats are about z²/2, for an effect of z standard errors. The best of e^cost
    null rules gains about √(2·cost) in z. So (√nats − √cost)² can be relied on, which leaves a
    small chance finding next to nothing, and a broad subgroup most of its score.

    Once earlier rules cover rows, sums come in two halves: those of the fresh rows, then those of
    the covered ones. A rule must then be good both as a whole and by its fresh rows.

    Attributes:
        population, total: The sums of all the rows, and their weight.
        fresh: None if no row is covered.
        power: As in `TargetModel`.
        smallest, largest: How many rows a subgroup may have.
        fixed_cost: Of the conditions that every rule has.
        dispersion: The design effect of the sums, by which free shapes fit more noise.
        caution: The share of the cost that is charged, at most.
        allowance: The nats of a condition's cost that `separates` lets off.
        price: Under a budget, what each row must earn. It takes the place of `gamma`.
    """

    model: TargetModel
    population: Floats
    total: float
    fresh: FreshRows | None
    gamma: float
    power: float
    smallest: float
    largest: float
    fixed_cost: float
    dispersion: float
    caution: float = 1.0
    allowance: float = 0.0
    price: Price | None = None

    def on_sample(self, share: float) -> "Objective":
        """Return the objective for sums over a random share of the rows."""
        if share == 1:
            return self
        smallest, largest = max(self.smallest * share, 5), self.largest * share - 1
        return replace(
            self,
            population=self.population * share,
            total=self.total * share,
            smallest=smallest,
            largest=largest,
            dispersion=in_sample(self.dispersion, share),
        )

    def unlimited(self, largest: float) -> "Objective":
        """Return the objective with no budget, and with another limit on the size."""
        fresh = self.fresh and replace(self.fresh, room=math.inf)
        return replace(self, largest=largest, fresh=fresh, price=None)

    def using(self, densities: Densities) -> "Objective":
        fresh = self.fresh and replace(self.fresh, model=self.fresh.model.using(densities))
        return replace(self, model=self.model.using(densities), fresh=fresh)

    def counts(self, sums: Array) -> Array:
        """Return counts by bin, of each subgroup and then of its fresh rows: [1 or 2 × n, bins]."""
        parts = [
            self._all_rows(sums),
            *([sums[:, : len(self.fresh.novelty)]] if self.fresh else []),
        ]
        return namespace(sums).concatenate(parts)[:, :: self.model.statistics.depth]

    def size(self, sums: Array) -> Array:
        """The weight of the rows."""
        return sums[..., :: self.model.statistics.depth].sum(-1)

    def rows(self, sums: Array) -> Array:
        return self.size(sums[..., self.model.statistics.count_at :])

    def score(
        self, sums: Array, cost: Array = 0.0, length: Array = 0, softness: Array = 1
    ) -> RuleScores:
        """Score sums [subgroups, sums] of rules with `length` conditions that cost `cost` nats.

        `softness` is Σs / Σs² of soft rules. Their sums are as precise as those of that many times
        the rows (Kish's effective size), and so can afford a freer fit.
        """
        size, precision = self.size(sums), softness / self.dispersion
        rows = self.rows(sums) if self.model.statistics.count_at else size
        allowed = (rows >= self.smallest) & (rows <= self.largest)
        fit = self.model.fit_at(self._all_rows(sums), precision)
        whole = self._scores(fit, (size, rows, self.largest), allowed, cost, length)
        if self.fresh is None:
            return whole

        own = sums[:, : len(self.fresh.novelty)]
        fit, own_size = self.fresh.fit(own, precision), self.size(own)
        allowed &= own_size >= (1 - tuning.NEAR_COPY) * size
        allowed &= own_size <= min(self.fresh.most, self.fresh.room) * self.total
        counted = (size, rows) if self.fresh.avoids_covered else (own_size, self.rows(own))
        extent = *counted, min(self.largest, self.fresh.room * self.total)
        return self.fresh.weaker(whole, self._scores(fit, extent, allowed, cost, length))

    def _scores(
        self,
        fit: Fit,
        extent: tuple[Array, Array, float],
        allowed: Array,
        cost: Array,
        length: Array,
    ) -> RuleScores:
        """Turn a fit into scores. `extent` has the subgroups' weights and rows, and a limit."""
        xp, (size, rows, largest), allowed = namespace(allowed), extent, allowed & fit.in_direction
        cost, nats = (cost + self.fixed_cost) * fit.noise, fit.nats.clip(min=0)
        root = xp.sqrt(nats)
        evidence = fit.nats * self.total / (self.total - size).clip(min=1) - cost
        # Conditions that are faint alone can make a strong rule.
        own = caution_at(evidence.clip(min=0) / (self.total * self.dispersion))
        margin = root - (own.clip(max=self.caution) * cost) ** 0.5
        discount = math.exp(-self.model.condition_discount) ** length
        credible = self._weighed(margin**2, size) * discount * fit.relevance
        # Where nothing pays, as in a table of noise, the smallest loss wins, whatever its size.
        net = xp.where(margin > 0, credible, margin**2 / -self.total)

        def gradient() -> Array:
            """Return the way uphill. A row helps if it earns about (1 − γ) times the average."""
            gamma = self.gamma
            if self.price:
                gamma = self.price.gamma((margin.clip(min=0) ** 2 / size.clip(min=1)) ** self.power)
            threshold = (1 - gamma / self.power) * margin.clip(min=0) * root
            threshold += nats * xp.sign(rows - rows.clip(min(self.smallest, largest), largest))
            uphill = 1 * fit.gradient()
            uphill[:, :: self.model.statistics.depth] -= (threshold / size.clip(min=1))[:, None]
            return uphill

        return RuleScores(
            net=xp.where(allowed, net, -np.inf),
            unconstrained=net,
            gross=self._weighed(nats, size) * fit.relevance,
            evidence=xp.where(allowed, evidence, -np.inf),
            gradient=gradient,
            log_ratio=fit.log_ratio,
        )

    def separates(self, narrow: Numbers, wide: Numbers, cost: Floats | float) -> Bools:
        """Whether the rows that conditions shut out differ from those kept, by likelihood ratio.

        Args:
            narrow, wide: The sums [conditions, sums] of the rule with each one, and without it.
            cost: What each adds to its rule's.
        """
        narrow, wide = self._all_rows(narrow), self._all_rows(wide)
        fit = self.model.fit_at(np.vstack([narrow, wide - narrow, wide]), 1 / self.dispersion)
        kept, shut_out, both = fit.nats.reshape(3, -1)
        noise = np.broadcast_to(fit.noise, fit.nats.shape).reshape(3, -1)[2]
        contrast = kept + np.maximum(shut_out, 0) - both
        return np.asarray(np.maximum(contrast, 0) >= (cost - self.allowance) * noise)

    def log_likelihood(self, sums: Numbers) -> Floats:
        """Return the target's log-likelihood, with one fit inside each subgroup and one outside."""
        inside = self._all_rows(sums)
        outside = self.population - inside
        return np.asarray(self.model.fit(inside).nats + self.model.fit(outside).nats)

    def in_nats(self, net: Floats, size: float) -> Floats:
        """Convert net scores to the nats that would earn them in a subgroup of this size."""
        size = max(size, 1)
        effects = np.maximum(net, 0) / (size / self.total) ** (1 if self.price else self.gamma)
        effects = self.price.effects_of(effects) if self.price else effects
        return np.where(net > 0, size * effects ** (1 / self.power), net * self.total)

    def _weighed(self, nats: Array, size: Array) -> Array:
        size = size.clip(min=1)
        share, effects = size / self.total, (nats / size) ** self.power
        return share * self.price.worth(effects) if self.price else share**self.gamma * effects

    def _all_rows(self, sums: Array) -> Array:
        half = sums.shape[-1] // 2
        return sums if self.fresh is None else sums[..., :half] + sums[..., half:]


def caution_at(nats_per_row: Array) -> Array:
    return (1 / (1 + (nats_per_row / tuning.FAINT_NATS) ** 2)).clip(min=tuning.LEAST_CAUTION)
