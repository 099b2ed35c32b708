"""The paper's soft rule (section 3.1) as one matrix product, for many starts at once."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from syflow_widgets.arrays import Bools, Floats, Ints
from syflow_widgets.stats.sample import Sample
from syflow_widgets.stats.sweep import Limits

FURTHEST = 0.5
LEVEL_MARGIN = 0.15
WEIGHT = 0.3


class Terms(NamedTuple):
    """The ways in which a row can fall outside a rule: below a bound, above one, or in a slot.

    Attributes:
        columns: [terms] the column that each belongs to.
        signs: [terms] -1 for a lower bound, +1 for an upper bound, 0 for a level or "missing".
        depths: [terms, slots] −x or x for a bound, 0 on a level's own slot, and −inf on the slots
            where the term has no say.
    """

    columns: Ints
    signs: Ints
    depths: Floats

    @classmethod
    def of(cls, sample: Sample, limits: Limits) -> "Terms":
        features, is_bin = sample.features, sample.is_ordered
        is_ordered = sample.grid.is_ordered[features]
        ranks = np.zeros(len(is_bin))
        ranks[is_bin] = np.concatenate(
            [[], *(sample.grid.bins[j].ranks for j in features[is_ordered])]
        )
        lower = np.flatnonzero(is_ordered & limits.lower_free[features])
        upper = np.flatnonzero(is_ordered & limits.upper_free[features])
        levels = np.flatnonzero(~is_bin)
        columns = np.concatenate([lower, upper, sample.owners[levels]])
        signs = np.repeat([-1, 1, 0], [len(lower), len(upper), len(levels)])
        has_say: Bools = (columns[:, None] == sample.owners) & is_bin
        has_say[signs == 0] = levels[:, None] == np.arange(len(is_bin))
        return cls(columns, signs, np.where(has_say, signs[:, None] * ranks, -np.inf))

    def on_rows(self, sample: Sample) -> Floats:
        """The depths of each row: [terms, rows]."""
        slots = sample.slots[self.columns] + sample.offsets[self.columns, None]
        return np.take_along_axis(self.depths, slots, axis=1)


class SoftRules:
    """Soft-binning predicates, joined by the weighted harmonic mean.

    On ranks x, Eq. 1 gives 1/π = 1 + e^((α − x)/t) + e^((x − β)/t). So the membership is

        s = Σa / Σ(a/π) = 1 / (1 + W·E),

    where E = e^(depth/t) holds only the data, and W = (a/Σa)·e^(−margin/t) only the parameters.
    A lower bound has the depth −x and the margin −α, an upper bound x and β. A level is a term of
    its own, with depth 0 on its rows, so that a negative margin shuts them out.

    Attributes:
        parameters: [starts, terms + columns], the margins and then the weights a.
    """

    def __init__(self, columns: Tensor, depths: Tensor, parameters: Tensor) -> None:
        """`columns` [terms] and `depths` [terms, rows] are those of `Terms`."""
        self.parameters = parameters
        self._margins, self._weights = parameters.tensor_split([len(columns)], dim=1)
        self._columns = columns
        self._has_say = depths.isfinite().to(depths.dtype)
        self._depths = depths.nan_to_num(neginf=0.0)  # exp is slow on infinities.
        self.set_temperature(1.0)

    def set_temperature(self, temperature: float) -> None:
        self._temperature = temperature
        self._exponentials = (self._depths / temperature).exp_().mul_(self._has_say)

    def membership(self) -> Tensor:
        """s for each start and row: [starts, rows]."""
        return self._membership(self._scales())

    def gradient(self, gains: Tensor) -> Tensor:
        """The gradient of Σ s·gains in the parameters, by hand: autograd takes five times as long.

        ∂s/∂W = −s²·E, and log W = log a − log Σa − margin/t.
        """
        scales = self._scales()
        loss = scales * (self._membership(scales).square_().mul_(gains) @ self._exponentials.T)
        by_column = torch.zeros_like(self._weights).index_add_(1, self._columns, loss)
        by_total = loss.sum(dim=1, keepdim=True) / self._weights.sum(dim=1, keepdim=True)
        return torch.cat([loss / self._temperature, by_total - by_column / self._weights], 1)

    def constrain(self) -> None:
        """Keep the weights positive, as the paper's ReLU does, and the exponents in range."""
        self._margins.clamp_(-FURTHEST, FURTHEST + 3 * self._temperature)
        self._weights.clamp_(min=1e-3)

    def _scales(self) -> Tensor:
        shares = self._weights / self._weights.sum(dim=1, keepdim=True)
        return shares.index_select(1, self._columns) * (self._margins / -self._temperature).exp()

    def _membership(self, scales: Tensor) -> Tensor:
        return (scales @ self._exponentials).add_(1).reciprocal_()


def open_parameters(terms: Terms, columns: int, starts: int, random: np.random.Generator) -> Floats:
    """Rules that let nearly every row in, each a little differently."""
    margins = np.where(terms.signs == 0, LEVEL_MARGIN, FURTHEST)
    margins = margins + random.normal(0, 0.03, (starts, len(margins)))
    return np.hstack([margins, np.full((starts, columns), WEIGHT)])
