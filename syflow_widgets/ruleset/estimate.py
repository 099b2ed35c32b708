"""The bits that candidates would save, from so few counts that a sweep can try them all."""

from dataclasses import dataclass, replace

import numpy as np

from syflow_widgets.arrays import Floats, Ints
from syflow_widgets.stats.coding import sparse_regret
from syflow_widgets.stats.divergence import smoothed

CONTRASTS = 3


@dataclass(frozen=True, eq=False)
class SavingEstimate:
    """Scores candidates for one place in a set: beside its rules, or as an exception to one.

    Counts come in layers of one group for each class: the *fresh* rows, which the candidate would
    predict alone, then those that it would share with other rules, then both again for the
    disliked rows, if any. The saving on fresh rows is exact. The other rules are taken as one
    typical rival for each class, and sharing rows with it never counts as a gain.

    Attributes:
        base: The class counts that now predict the fresh rows: the default's or the parent's.
        is_exception: A parent keeps all its rows, whereas the default gives up the fresh ones.
        rival_sizes, rival_hits: For the shared rows of each class, how many rows their rival has,
            and how many of those are of that class.
        contrast: If any, a candidate's class counts must have a positive product with it.
        penalty: The bits that a disliked row costs.
        regrets: By number of rows.
    """

    base: Ints
    is_exception: bool
    rival_sizes: Floats
    rival_hits: Floats
    smallest: float
    largest: float
    contrast: Floats | None
    penalty: float
    regrets: Floats

    def saving(self, counts: Ints) -> tuple[Floats, Floats]:
        """For counts [candidates, groups], the bits saved (−∞ if not allowed) and the sizes."""
        layers = counts.T.astype(float, order="C").reshape(-1, len(self.base), len(counts))
        fresh, shared = layers[:2] if len(layers) == 2 else layers[:2] + layers[2:]
        whole, fresh_size = fresh + shared, fresh.sum(axis=0)
        size = whole.sum(axis=0)

        bits = _log_likelihood(fresh, whole, size) - self._regret(whole, size)
        bits += self._from_base(fresh, fresh_size)
        unions = (self.rival_hits[:, None] + fresh) / (self.rival_sizes[:, None] + fresh_size)
        now = np.log2(self.rival_hits / self.rival_sizes) @ shared
        bits += np.minimum(np.einsum("cs,cs->s", shared, np.log2(unions)) - now, 0)
        if self.penalty:
            bits -= self.penalty * layers[2:].sum(axis=(0, 1))

        allowed = (size >= self.smallest) & (size <= self.largest)
        if self.contrast is not None:
            allowed &= self.contrast @ whole > 0
        return np.where(allowed, bits, -np.inf), size

    def row_gains(self, counts: Ints) -> Floats:
        """Roughly what one more row of each group would save for a candidate with these counts."""
        layers = counts.reshape(-1, len(self.base))
        now = (self.base + 1) / (self.base + 1).sum()
        fresh = np.log2(smoothed(layers.sum(axis=0), now) / now)
        row_gains = np.concatenate([fresh, np.minimum(fresh, 0)])
        return np.concatenate([row_gains, row_gains - self.penalty])[: len(counts)]

    def contrasts(self) -> Floats:
        """[classes, a few]: whether a fresh row is of each of the commonest, standardised."""
        shares = self.base / max(self.base.sum(), 1)
        common = np.argsort(-shares, kind="stable")[
            : np.clip(np.count_nonzero(shares) - 1, 0, CONTRASTS)
        ]
        is_class = np.arange(len(shares))[:, None] == common
        return np.asarray((is_class - shares[common]) / np.sqrt(shares * (1 - shares))[common])

    def contrary(self) -> "SavingEstimate":
        """Allows only candidates whose rows surprise the base more than its own do on average."""
        surprise = -np.log2((self.base + 1) / (self.base + 1).sum())
        return replace(self, contrast=surprise - np.average(surprise, weights=self.base + 1))

    def _regret(self, counts: Floats, size: Floats) -> Floats:
        return sparse_regret(counts.T, self.regrets.take(size.astype(np.intp)))

    def _from_base(self, fresh: Floats, fresh_size: Floats) -> Floats:
        """The bits that the parent or the default no longer spends."""
        base, total = self.base[:, None].astype(float), self.base.sum(keepdims=True)
        if self.is_exception:
            return np.asarray(-np.log2(np.maximum(self.base, 1) / total) @ fresh)
        rest, rest_size = base - fresh, total - fresh_size
        before = self._regret(base, total) - _log_likelihood(base, base, total)
        after = self._regret(rest, rest_size) - _log_likelihood(rest, rest, rest_size)
        bits: Floats = before - after
        return bits


def _log_likelihood(counts: Floats, source: Floats, source_size: Floats) -> Floats:
    """Of `counts` [classes, candidates], in bits, under the class shares of `source`."""
    hits: Floats = np.einsum("cs,cs->s", counts, np.log2(np.maximum(source, 1)))
    bits: Floats = hits - counts.sum(axis=0) * np.log2(np.maximum(source_size, 1))
    return bits
