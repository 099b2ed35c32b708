"""The size-corrected KL of subgroups, from their cell counts alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from syflow_widgets.arrays import Bools, Floats, Ints
from syflow_widgets.stats.divergence import chance_nats, miller, smoothed

# With a direction, the shift that way must account for this much of the divergence, or else be
# this many standard errors. A subgroup that is only wider has neither.
LEAST_SHIFT, CLEAR_SHIFT = 0.1, 3.0
FRESH_LEAD = 1.3


@dataclass(frozen=True, eq=False)
class Objective:
    """share^γ · KL (Eq. 9 of the paper), net of chance and of what the conditions cost.

    Once earlier rules cover rows, counts come in two halves: the cells of the fresh rows, then
    those of the covered ones. Covered rows count in the size and earn nothing. Nor may the fresh
    rows earn far more than all the rule's would, or "everything" could pass for "all the rest".

    Attributes:
        population: The cell counts of all the search rows.
        reference: The distribution that KL is taken from: the population's, moved toward those of
            earlier rules by `diversity`.
        leans: [ways, cells] standardised scores of the cells. A subgroup's mean must be positive
            in the first way, and far enough in any. There are none when any direction will do.
        total: How many rows make a share of 1.
        smallest, largest: The sizes that a subgroup may have.
        copies: How many times the counts hold each row. Sizes here are in those counts.
    """

    population: Ints
    reference: Floats
    leans: Floats
    gamma: float
    total: float
    smallest: float
    largest: float
    copies: int = 1

    def score(self, counts: Ints, cost: Floats | float = 0.0) -> Floats:
        """The score of each row of `counts` [subgroups, cells]; -inf where it is not allowed."""
        fresh = counts[:, : len(self.population)]
        whole = self.all_rows(counts)
        size = np.einsum("sc->s", whole)
        allowed = (size >= self.smallest) & (size <= self.largest)
        nats = self._nats(whole, size, self.population / self.population.sum())
        if whole is not counts:
            fresh_size = np.einsum("sc->s", fresh)
            allowed &= 2 * fresh_size >= size
            nats = np.minimum(FRESH_LEAD * nats, self._nats(fresh, fresh_size, self.reference))
        nats = _doubted(nats) - cost
        # In a table of noise nothing pays. The smallest loss wins then, whatever its size.
        worth = np.where(nats > 0, self._worth.take(size), self._worth[-1])
        return np.where(allowed, nats * worth, -np.inf)

    def all_rows(self, counts: Ints) -> Ints:
        """Cell counts of the fresh and the covered rows together."""
        cells = len(self.population)
        return counts if counts.shape[-1] == cells else counts[..., :cells] + counts[..., cells:]

    def worth(self, size: int) -> float:
        """The score that one nat brings to a subgroup of this size."""
        return float(self._worth[size])

    def log_ratio(self, counts: Ints) -> Floats:
        """r = log p_S − log p for each cell of one subgroup, and 0 for the covered rows."""
        ratio = np.zeros(len(counts))
        cells = len(self.population)
        ratio[:cells] = np.log(smoothed(counts[:cells], self.reference) / self.reference)
        return ratio

    def luck(self, counts: Ints) -> float:
        """The nats that shutting out rows in a random order is expected to gain at its best point.

        That is a random walk with variance var(r) and drift −γ·KL for each row.
        """
        counts = self.all_rows(counts)
        shares = counts[counts > 0] / counts.sum()
        ratio = np.log(shares * self.population.sum() / self.population[counts > 0])
        kl = shares @ ratio
        return float(shares @ (ratio - kl) ** 2 / (2 * max(self.gamma, 0.1) * kl + 1e-9))

    def _nats(self, counts: Ints, size: Ints, reference: Floats) -> Floats:
        """size · KL, as `kl_divergence` estimates it."""
        nats: Floats = np.einsum("sc->s", self._miller.take(counts)) - self._offsets.take(size)
        nats -= np.einsum("sc,c->s", counts, np.log(reference) / self.copies)
        if len(self.leans):
            nats[~self._leaning(counts, size, nats)] = -np.inf
        return nats

    def _leaning(self, counts: Ints, size: Ints, nats: Floats) -> Bools:
        shifts = np.einsum("sc,wc->ws", counts, self.leans)
        # A shift of z standard deviations is worth about z² / 2 nats a row.
        explains = (
            shifts.max(axis=0).clip(min=0) ** 2 >= 2 * LEAST_SHIFT * nats * size * self.copies
        )
        squares = np.einsum("sc,c->s", counts, self.leans[0] ** 2)
        is_clear = shifts[0] ** 2 > CLEAR_SHIFT**2 * squares * self.copies
        leaning: Bools = (explains | is_clear) & (shifts[0] > 0)
        return leaning

    @cached_property
    def _sizes(self) -> Ints:
        return np.arange(int(min(self.total, self.population.sum() * self.copies)) + 2)

    @cached_property
    def _miller(self) -> Floats:
        return miller(self._sizes / self.copies)

    @cached_property
    def _worth(self) -> Floats:
        sizes = np.maximum(self._sizes, 1)
        worth: Floats = (sizes / self.total) ** self.gamma / sizes * self.copies
        return worth

    @cached_property
    def _offsets(self) -> Floats:
        known = np.geomspace(1, self.population.sum(), 100)
        chance: Floats = np.interp(
            self._sizes / self.copies, known, chance_nats(known, self.population)
        )
        return self._miller + chance


def _doubted(nats: Floats) -> Floats:
    """Nats, less about 2·√nats: the best of many rules is lucky by more than a standard error."""
    doubted: Floats = nats - 2 * (np.sqrt(np.maximum(nats, 0) + 1) - 1)
    return doubted


def diverse_reference(population: Ints, earlier: Sequence[Ints], diversity: float) -> Floats:
    """The one distribution that stands for both terms of the paper's Appendix C.

    KL(S ‖ p) + λ · mean KL(S ‖ p_k) = (1 + λ) · KL(S ‖ q) + const, where q is the weighted
    geometric mean of p and the p_k. Leaving the constant out keeps size alone from earning it.
    """
    shares: Floats = population / population.sum()
    if not earlier:
        return shares
    logs = np.log(shares) + diversity * np.log(smoothed(np.array(earlier), shares)).mean(axis=0)
    mean: Floats = np.exp(logs / (1 + diversity))
    mean /= mean.sum()
    return mean
