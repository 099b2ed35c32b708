"""The paper's soft rule (section 3.1) as one matrix product, for many starts at once."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from syflow_widgets.arrays import Numbers
from syflow_widgets.syflow.sparse import with_transpose
from syflow_widgets.syflow.terms import Terms

NEGLIGIBLE = 1e-6  # Smaller memberships become 0, since denormal numbers are slow.


class SoftRules:
    """Soft-binning predicates, joined by the weighted harmonic mean.

    On ranks x, Eq. 1 gives 1/π = 1 + e^((α − x)/t) + e^((x − β)/t). So the membership is

        s = Σa / Σ(a/π) = 1 / (1 + E·W),

    where E = e^(depth/t) holds only the data, and W = e^(−edge/t) only the parameters. The paper's
    weight a merely moves a bound, by t·log(a/Σa), so it is part of the edge. The levels' part of
    E is sparse.
    """

    def __init__(self, terms: Terms, dtype: torch.dtype, device: torch.device) -> None:
        def put(values: Numbers) -> Tensor:
            return torch.tensor(values, device=device)

        sample, self._bound_count = terms.sample, terms.bound_count
        bins = put(sample.bins).T + put(sample.offsets[:-1])
        bounded = bins[:, put(terms.columns[: terms.bound_count])]
        signs = put(terms.signs[: terms.bound_count])
        self._depths = torch.tensor(terms.ranks, dtype=dtype, device=device)[bounded] * signs
        self._has_say = put(sample.is_ordered)[bounded].to(dtype)

        # A row that is in none of a column's levels points at one more, which shuts nothing out.
        levels = np.full(len(terms.ranks), len(terms.level_bins))
        levels[terms.level_bins] = np.arange(len(terms.level_bins))
        own_levels = put(levels)[bins[:, put(np.unique(terms.columns[terms.bound_count :]))]]
        self._levels = None
        if len(terms.level_bins):
            self._levels = with_transpose(own_levels, None, len(terms.level_bins) + 1)
        self._exponentials = torch.empty_like(self._depths)
        self.set_temperature(1.0)

    def set_temperature(self, temperature: float) -> None:
        self._temperature = temperature
        torch.div(self._depths, temperature, out=self._exponentials).exp_().mul_(self._has_say)

    def membership(self, edges: Tensor) -> Tensor:
        """s [rows, starts], from edges [terms, starts]."""
        scales = (edges / -self._temperature).exp_()
        odds = self._exponentials @ scales[: self._bound_count]
        if self._levels:
            odds += self._levels[0] @ pad(scales[self._bound_count :], (0, 0, 0, 1))
        return torch.threshold_(odds.add_(1).reciprocal_(), NEGLIGIBLE, 0)

    def gradient(self, edges: Tensor, membership: Tensor, gains: Tensor) -> Tensor:
        """The gradient of Σ s·gains in the edges, by hand: ∂s/∂W = −s²·E, and ∂W/∂edge = −W/t."""
        weighted = membership.square().mul_(gains)
        by_term = self._exponentials.T @ weighted
        if self._levels:
            by_term = torch.cat([by_term, (self._levels[1] @ weighted)[:-1]])
        return by_term.mul_((edges / -self._temperature).exp_()).div_(self._temperature)
