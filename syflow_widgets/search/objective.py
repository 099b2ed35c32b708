"""The one score of the search. The annealing, the exact sweeps and the bounds all call it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from syflow_widgets import tuning
from syflow_widgets.arrays import Bools, Floats, Ints, Numbers
from syflow_widgets.questions.models import Fit, TargetModel
from syflow_widgets.search.penalty import in_sample


class Scores(NamedTuple):
    """An entry for each subgroup.

    Attributes:
        net: What the search maximises. It is negative where luck could explain the rule, and −∞
            where the rule is not allowed.
        unconstrained: `net`, whether the rule is allowed or not.
        gross: share^γ · effect (Eq. 9 of the paper), with nothing taken off for luck.
        evidence: The nats by which it differs from the other rows, less its cost; or −∞.
        gradient: Gives the way uphill in the sums, in nats: [subgroups, sums].
    """

    net: Floats
    unconstrained: Floats
    gross: Floats
    evidence: Floats
    gradient: Callable[[], Floats]


class FreshRows(NamedTuple):
    """How the rows that no earlier rule covers are judged.

    They are set against all fresh rows, so that "all the rest" is no finding. Covered rows neither
    help nor harm, so no condition pays by stepping around an earlier rule.

    Attributes:
        novelty: What each of their sums earns besides, by being unlike the earlier rules.
        most: The largest share of the population that a rule's fresh rows may be.
        avoids_covered: Whether covered rows do harm, as after a dislike.
    """

    model: TargetModel
    novelty: Floats
    most: float
    avoids_covered: bool

    def fit(self, sums: Numbers, precision: Floats | float) -> Fit:
        """To the fresh half of the sums. The gradient has both halves."""
        fit = _fit(self.model, sums, precision)
        # Novelty adds to a finding, and never makes one of rows that are like all fresh rows.
        reward = np.minimum(np.einsum("sk,k->s", sums, self.novelty), np.maximum(fit.nats, 0))
        return fit._replace(
            nats=fit.nats + reward,
            gradient=lambda: np.pad(fit.gradient() + self.novelty, ((0, 0), (0, sums.shape[1]))),
        )

    def weaker(self, whole: Scores, fresh: Scores) -> Scores:
        """The lower of a later rule's two scores, with the gradient of that one."""
        most = whole.unconstrained * np.where(whole.unconstrained > 0, tuning.FRESH_LEAD, 1)
        lower = np.minimum(most, fresh.unconstrained)
        is_allowed = np.minimum(whole.net, fresh.net) > -np.inf

        def gradient() -> Floats:
            by_fresh = fresh.gradient()
            by_fresh[:, len(self.novelty) :] *= self.avoids_covered
            is_whole = (most < fresh.unconstrained) | (~is_allowed & (fresh.net > -np.inf))
            return np.where(is_whole[:, None], np.tile(whole.gradient(), 2), by_fresh)

        evidence = np.minimum(whole.evidence, fresh.evidence)
        return Scores(np.where(is_allowed, lower, -np.inf), lower, whole.gross, evidence, gradient)


@dataclass(frozen=True, eq=False)
class Objective:
    """share^γ · effect, at the lower end of what the best of many rules could truly have.

    A subgroup's nats are about z²/2, for an effect of z standard errors. The luckiest of e^cost
    rules gains about √(2·cost) in z. So what can be relied on is (√nats − √cost)², which leaves a
    lucky sliver next to nothing, and a broad subgroup most of its score.

    Once earlier rules cover rows, sums come in two halves: those of the fresh rows, then those of
    the covered ones. A rule must then be good both as a whole and by its fresh rows.

    Attributes:
        population: The sums of all the rows.
        fresh: None if no row is covered.
        power: As in `TargetModel`.
        smallest, largest: How many rows a subgroup may have.
        fixed_cost: Of the conditions that every rule has.
        dispersion: The design effect of the sums, by which free shapes fit more luck.
        caution: The share of the cost that is charged.
        allowance: The nats of a condition's cost that `separates` lets off.
    """

    model: TargetModel
    population: Floats
    fresh: FreshRows | None
    gamma: float
    power: float
    smallest: float
    largest: float
    fixed_cost: float
    dispersion: float
    caution: float = 1.0
    allowance: float = 0.0

    def on_sample(self, share: float) -> "Objective":
        """For sums over a random share of the rows."""
        if share == 1:
            return self
        smallest, largest = max(self.smallest * share, 5), self.largest * share - 1
        return replace(
            self,
            population=self.population * share,
            smallest=smallest,
            largest=largest,
            dispersion=in_sample(self.dispersion, share),
        )

    def size(self, sums: Numbers) -> Floats:
        """The weight of the rows."""
        return np.asarray(sums[..., :: self.model.statistics.depth].sum(axis=-1))

    def rows(self, sums: Numbers) -> Floats:
        return self.size(sums[..., self.model.statistics.count_at :])

    def score(
        self,
        sums: Numbers,
        cost: Floats | float = 0.0,
        length: Ints | int = 0,
        softness: Floats | None = None,
    ) -> Scores:
        """For sums [subgroups, sums] of rules with `length` conditions that cost `cost` nats.

        `softness` is Σs / Σs² of soft rules. Their sums are as precise as those of that many times
        the rows (Kish's effective size), and so can afford a freer fit.
        """
        size, precision = self.size(sums), (1 if softness is None else softness) / self.dispersion
        rows = self.rows(sums) if self.model.statistics.count_at else size
        allowed = (rows >= self.smallest) & (rows <= self.largest)
        fit = _fit(self.model, self._all_rows(sums), precision)
        whole = self._scores(fit, (size, rows), allowed, cost, length)
        if self.fresh is None:
            return whole

        own = sums[:, : len(self.fresh.novelty)]
        fit, own_size = self.fresh.fit(own, precision), self.size(own)
        allowed &= own_size >= tuning.FRESH_SHARE * size
        allowed &= own_size <= self.fresh.most * self.size(self.population)
        counted = (size, rows) if self.fresh.avoids_covered else (own_size, self.rows(own))
        return self.fresh.weaker(whole, self._scores(fit, counted, allowed, cost, length))

    def _scores(
        self,
        fit: Fit,
        extent: tuple[Floats, Floats],
        allowed: Bools,
        cost: Floats | float,
        length: Ints | int,
    ) -> Scores:
        """`extent` has the subgroups' weights, and their rows."""
        size, rows = extent
        total, allowed = self.size(self.population), allowed & fit.in_direction
        cost, root = (cost + self.fixed_cost) * fit.noise, np.sqrt(np.maximum(fit.nats, 0))
        margin = root - np.sqrt(self.caution * cost)
        credible = self._weighed(margin**2, size) * np.exp(-tuning.CONDITION_DISCOUNT * length)
        # Where nothing pays, as in a table of noise, the smallest loss wins, whatever its size.
        net = np.where(margin > 0, credible, -(margin**2) / total)
        evidence = fit.nats * total / np.maximum(total - size, 1) - cost

        def gradient() -> Floats:
            """A row is worth having if it earns about (1 − γ) times what the average one does."""
            threshold = (1 - self.gamma / self.power) * np.maximum(margin, 0) * root
            threshold += root**2 * np.sign(rows - rows.clip(self.smallest, self.largest))
            uphill = fit.gradient().copy()
            uphill[:, :: self.model.statistics.depth] -= (threshold / np.maximum(size, 1))[:, None]
            return uphill

        return Scores(
            net=np.where(allowed, net, -np.inf),
            unconstrained=net,
            gross=self._weighed(root**2, size),
            evidence=np.where(allowed, evidence, -np.inf),
            gradient=gradient,
        )

    def separates(self, narrow: Numbers, wide: Numbers, cost: Floats | float) -> Bools:
        """A likelihood-ratio test that the rows which conditions shut out differ from those kept.

        Args:
            narrow, wide: The sums [conditions, sums] of the rule with each one, and without it.
            cost: What each adds to its rule's.
        """
        narrow, wide = self._all_rows(narrow), self._all_rows(wide)
        kept, shut_out, both = (
            _fit(self.model, sums, 1 / self.dispersion) for sums in (narrow, wide - narrow, wide)
        )
        contrast = kept.nats + np.maximum(shut_out.nats, 0) - both.nats
        return np.asarray(np.maximum(contrast, 0) >= (cost - self.allowance) * both.noise)

    def log_likelihood(self, sums: Numbers) -> Floats:
        """Of the target, with one fit inside each subgroup and another outside it."""
        inside = self._all_rows(sums)
        outside = self.population - inside
        return np.asarray(self.model.fit(inside).nats + self.model.fit(outside).nats)

    def in_nats(self, net: Floats, size: float) -> Floats:
        """Net scores as the nats that would earn them in a subgroup of this size."""
        of_one_nat = self._weighed(np.ones(1), np.array([size]))
        gains = (np.maximum(net, 0) / of_one_nat) ** (1 / self.power)
        return np.where(net > 0, gains, net * self.size(self.population))

    def _weighed(self, nats: Floats, size: Floats) -> Floats:
        size = np.maximum(size, 1)
        share = size / self.size(self.population)
        return np.asarray(share**self.gamma * (nats / size) ** self.power)

    def _all_rows(self, sums: Numbers) -> Numbers:
        return sums if self.fresh is None else np.add(*np.split(sums, 2, axis=-1))


def _fit(model: TargetModel, sums: Numbers, precision: Floats | float) -> Fit:
    """To sums that are as precise as those of `precision` times their rows."""
    if isinstance(precision, float) and precision == 1:
        return model.fit(sums)
    fit = model.fit(sums * np.reshape(precision, (-1, 1)))
    return fit._replace(nats=fit.nats / precision)
