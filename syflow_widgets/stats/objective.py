"""The size-corrected KL of subgroups, from their cell counts alone."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from syflow_widgets.arrays import Bools, Floats, Ints
from syflow_widgets.stats.divergence import chance_nats, smoothed, xlogx

# With a direction, the shift that way must account for at least this much of the divergence.
LEAST_SHIFT = 0.1


@dataclass(frozen=True, eq=False)
class Objective:
    """share^γ · KL (Eq. 9 of the paper), net of chance and of what the conditions cost.

    Counts have one more entry than the target has cells. That last one is for rows that earlier
    rules cover: they count in the size and earn nothing.

    Attributes:
        population: The cell counts of all the search rows.
        reference: The distribution that KL is taken from: the population's, moved toward those of
            earlier rules by `diversity`.
        leans: [ways, cells] standardised scores of the cells. A subgroup's mean must be positive
            in each way. There are none when any direction will do.
        total: How many rows make a share of 1.
        smallest, largest: The sizes that a subgroup may have.
    """

    population: Ints
    reference: Floats
    leans: Floats
    gamma: float
    total: float
    smallest: float
    largest: float

    def score(self, counts: Ints, cost: Floats | float = 0.0) -> Floats:
        """The score of each row of `counts` [subgroups, cells + 1]; -inf where it is not allowed."""
        earning, covered = counts[:, :-1], counts[:, -1]
        fresh = np.einsum("sc->s", earning)
        size = fresh + covered
        nats = np.einsum("sc->s", self._xlogx.take(earning)) - self._xlogx.take(fresh)
        nats -= np.einsum("sc,c->s", earning, np.log(self.reference))
        allowed = (size >= self.smallest) & (size <= self.largest) & (covered <= fresh)
        if len(self.leans):
            allowed &= self._leaning(earning, fresh, nats)
        nats -= self._chance.take(fresh) + cost
        return np.where(allowed, nats * self._worth.take(size), -np.inf)

    def worth(self, size: int) -> float:
        """The score that one nat brings to a subgroup of this size."""
        return float(self._worth[size])

    def log_ratio(self, counts: Ints) -> Floats:
        """r = log p_S − log p for each cell of one subgroup, and 0 for the covered rows."""
        return np.append(np.log(smoothed(counts[:-1], self.reference) / self.reference), 0.0)

    def _leaning(self, earning: Ints, fresh: Ints, nats: Floats) -> Bools:
        shifts = np.einsum("sc,wc->ws", earning, self.leans)
        # A shift of z standard deviations is worth about z² / 2 nats a row.
        explains = shifts.max(axis=0) ** 2 >= 2 * LEAST_SHIFT * nats * fresh
        leaning: Bools = explains & (shifts.min(axis=0) > 0)
        return leaning

    @cached_property
    def _sizes(self) -> Ints:
        return np.arange(int(min(self.total, self.population.sum())) + 2)

    @cached_property
    def _xlogx(self) -> Floats:
        return xlogx(self._sizes)

    @cached_property
    def _worth(self) -> Floats:
        sizes = np.maximum(self._sizes, 1)
        worth: Floats = (sizes / self.total) ** self.gamma / sizes
        return worth

    @cached_property
    def _chance(self) -> Floats:
        known = np.geomspace(1, self.population.sum(), 100)
        return np.asarray(np.interp(self._sizes, known, chance_nats(known, self.population)))


def diverse_reference(population: Ints, earlier: list[Ints], diversity: float) -> Floats:
    """The one distribution that stands for both terms of the paper's Appendix C.

    KL(S ‖ p) + λ · mean KL(S ‖ p_k) = (1 + λ) · KL(S ‖ q) + const, where q is the weighted
    geometric mean of p and the p_k. Leaving the constant out keeps size alone from earning it.
    """
    shares = population / population.sum()
    if not earlier:
        return shares
    logs = np.log(shares) + diversity * np.log(smoothed(np.array(earlier), shares)).mean(axis=0)
    mean: Floats = np.exp(logs / (1 + diversity))
    return mean / mean.sum()
