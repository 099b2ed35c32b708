"""The one score of the search. The annealing, the exact sweeps and the bounds all call it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from syflow_widgets import tuning
from syflow_widgets.arrays import Bools, Floats, Ints, Numbers
from syflow_widgets.quality import Fit, TargetModel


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


@dataclass(frozen=True, eq=False)
class Objective:
    """share^γ · effect, at the lower end of what the best of many rules could truly have.

    A subgroup's nats are about z²/2, for an effect of z standard errors. The luckiest of e^cost
    rules gains about √(2·cost) in z. So what can be relied on is (√nats − √cost)², which leaves a
    lucky sliver next to nothing, and a broad subgroup most of its score.

    Once earlier rules cover rows, sums come in two halves: those of the fresh rows, then those of
    the covered ones. Covered rows count in the size and earn nothing.

    Attributes:
        population: The sums of all the rows.
        novelty: What each of the fresh rows' sums earns besides. None if no row is covered.
        power: As in `Quality`.
        smallest, largest: The sizes that a subgroup may have.
        fixed_cost: Of the conditions that every rule has.
        caution: The share of the cost that is charged.
    """

    model: TargetModel
    population: Floats
    novelty: Floats | None
    gamma: float
    power: float
    smallest: float
    largest: float
    fixed_cost: float
    caution: float = 1.0

    def on_sample(self, share: float) -> "Objective":
        """For sums over a random share of the rows."""
        if share == 1:
            return self
        smallest, largest = max(self.smallest * share, 5), self.largest * share - 1
        return replace(self, population=self.population * share, smallest=smallest, largest=largest)

    def size(self, sums: Numbers) -> Floats:
        return np.asarray(sums[..., :: self.model.statistics.depth].sum(axis=-1))

    def score(
        self,
        sums: Numbers,
        cost: Floats | float = 0.0,
        length: Ints | int = 0,
        softness: Floats | None = None,
    ) -> Scores:
        """For sums [subgroups, sums] of rules with `length` conditions that cost `cost` nats.

        `softness` is Σs / Σs² of soft rules. Their sums are as steady as those of that many times
        the rows (Kish's effective size), and so can afford a freer fit.
        """
        size, total = self.size(sums), self.size(self.population)
        if softness is None:
            fit = self._fit(sums)
        else:
            fit = self._fit(sums * softness[:, None])
            fit = fit._replace(nats=fit.nats / softness)
        allowed = fit.in_direction & (size >= self.smallest) & (size <= self.largest)
        if self.novelty is not None:
            allowed &= 2 * self.size(sums[:, : len(self.novelty)]) >= size

        cost, root = (cost + self.fixed_cost) * fit.noise, np.sqrt(np.maximum(fit.nats, 0))
        margin = root - np.sqrt(self.caution * cost)
        credible = self._weighed(margin**2, size) * np.exp(-tuning.CONDITION_DISCOUNT * length)
        # Where nothing pays, as in a table of noise, the smallest loss wins, whatever its size.
        net = np.where(margin > 0, credible, -(margin**2) / total)
        evidence = fit.nats * total / np.maximum(total - size, 1) - cost

        def gradient() -> Floats:
            """A row is worth having if it earns about (1 − γ) times what the average one does."""
            threshold = (1 - self.gamma / self.power) * np.maximum(margin, 0) * root
            threshold += root**2 * np.sign(size - size.clip(self.smallest, self.largest))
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
        kept, shut_out, both = (self.model.fit(sums) for sums in (narrow, wide - narrow, wide))
        contrast = kept.nats + np.maximum(shut_out.nats, 0) - both.nats
        return np.asarray(
            np.maximum(contrast, 0) >= (cost - tuning.CONTRAST_ALLOWANCE) * both.noise
        )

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
        return sums if self.novelty is None else np.add(*np.split(sums, 2, axis=-1))

    def _fit(self, sums: Numbers) -> Fit:
        whole, novelty = self.model.fit(self._all_rows(sums)), self.novelty
        if novelty is None:
            return whole
        fresh_sums = sums[:, : len(novelty)]
        fresh = self.model.fit(fresh_sums)
        earned = fresh.nats + np.einsum("sk,k->s", fresh_sums, novelty)
        most = tuning.FRESH_LEAD * whole.nats

        def gradient() -> Floats:
            by_fresh = np.pad(fresh.gradient() + novelty, ((0, 0), (0, len(novelty))))
            by_whole = tuning.FRESH_LEAD * np.tile(whole.gradient(), 2)
            return np.where(((most < earned) | ~whole.in_direction)[:, None], by_whole, by_fresh)

        in_direction = whole.in_direction & fresh.in_direction
        return Fit(np.minimum(earned, most), fresh.noise, in_direction, gradient)
