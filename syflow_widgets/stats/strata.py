"""Small sets of rows that are alike, so that each row can be set against its likes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from syflow_widgets.arrays import Bools, Floats, Ints, Numbers

# A stratum is halved while it has this many rows. Smaller ones match better, and are noisier.
SPLIT_FROM_ROWS = 14


@dataclass(frozen=True, eq=False)
class Strata:
    """What is expected of a row is the mean of the others in its stratum.

    Attributes:
        codes, weights: Each row's stratum and weight.
    """

    codes: Ints
    weights: Floats

    @classmethod
    def of(
        cls, coordinates: Floats, weights: Floats | None, blocks: Ints | None = None
    ) -> "Strata":
        """The leaves of a k-d tree over [rows, axes] in each block. Equal rows stay together."""
        axes, every = np.ascontiguousarray(coordinates.T), np.arange(len(coordinates))
        codes, count = pd.factorize(0 * every if blocks is None else blocks)[0], 0
        while len(sizes := np.bincount(codes)) > count:
            count = len(sizes)
            centred = np.array([x - (np.bincount(codes, x) / sizes)[codes] for x in axes])
            widest = np.argmax([np.bincount(codes, x**2) for x in centred], axis=0)
            is_above = centred[widest[codes], every] > 1e-9
            above = np.bincount(codes, is_above)
            splits = (sizes >= SPLIT_FROM_ROWS) & (np.minimum(above, sizes - above) >= 2)
            codes = np.where(is_above & splits[codes], count + splits.cumsum()[codes] - 1, codes)
        return cls(codes, np.ones(len(every)) if weights is None else weights)

    def residuals(self, values: Numbers) -> Floats:
        """Each value, less what is expected of it."""
        totals = np.bincount(self.codes, self.weights * values)[self.codes]
        others = (totals - self.weights * values) / self._others
        is_rounding = abs(values - others) <= 1e-12 * abs(others)
        return np.where(self._is_alone | is_rounding, 0, values - others)

    def expected_weights(self, mask: Bools) -> Floats:
        """Weights under which all rows have the distribution that is expected of the masked."""
        pull = np.where(mask & ~self._is_alone, self.weights / self._others, 0)
        shares = np.bincount(self.codes, pull)[self.codes] - pull
        return np.asarray(self.weights * np.where(self._is_alone, mask, shares.clip(0)))

    def expected_counts(self, sets: Ints, set_count: int, bins: Ints, bin_count: int) -> Floats:
        """[sets, bins]: the histogram that is expected of each set of rows. Set −1 is none."""
        from scipy.sparse import csr_array  # Slow to import.

        def table(values: Numbers, down: Ints, across: Ints, shape: tuple[int, int]) -> csr_array:
            return csr_array((values, (down, across)), shape=shape)

        strata, places = int(self.codes.max(initial=0)) + 1, sets.clip(0)
        pull = (sets >= 0) * np.where(self._is_alone, 1, self.weights / self._others)
        pulled = table(pull, places, self.codes, (set_count, strata))
        counts = pulled @ table(self.weights, self.codes, bins, (strata, bin_count))
        own = table(pull * self.weights * ~self._is_alone, places, bins, (set_count, bin_count))
        return np.asarray((counts - own).toarray().clip(0))

    @cached_property
    def _others(self) -> Floats:
        """The weight of the other rows in each row's stratum."""
        totals = np.bincount(self.codes, self.weights)[self.codes]
        return np.maximum(totals - self.weights, 1e-300)

    @cached_property
    def _is_alone(self) -> Bools:
        return np.asarray(self._others <= 1e-9 * self.weights)
