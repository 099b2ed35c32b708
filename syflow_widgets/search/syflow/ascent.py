"""The part of an annealing that touches every row, and so runs on the search's device.

All that is fitted to a rule's sums is small, and is left to the host. So each method here takes
one upload and gives one download.
"""

import math
from itertools import cycle, pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag, pad

from syflow_widgets import tuning
from syflow_widgets.arrays import Floats, Ints, Numbers
from syflow_widgets.flows.adam import Adam
from syflow_widgets.search.syflow.devices import on_device, on_host
from syflow_widgets.search.syflow.soft_rule import Terms
from syflow_widgets.stats.row_statistics import RowStatistics

# On a GPU, `embedding_bag` gives each bag to one group of threads, so a long row is summed in
# pieces.
BAG_ENTRIES = 512
DENSE_SUMS = 16  # For up to so many sums, a dense product is quicker than a sparse one.
NEGLIGIBLE = 1e-6  # Smaller memberships become 0, since denormal numbers are slow.
CRISP_BATCH = 32  # Rules evaluated at a time, which bounds the memory.
# Rules are padded to a multiple of this. A CPU's BLAS takes longer for 4, 8 or 12 than for 16.
LANES = 16
ALL = slice(None)


class SparseTranspose:
    """The transpose of a matrix with a few entries in each row, whose products are deterministic.

    `index_add_` would add in a varying order on a GPU.
    """

    def __init__(self, columns: Ints, values: Tensor | None, width: int, like: Tensor) -> None:
        """Take each row's `columns` [rows, entries] and `values`. With no values, each is 1."""
        flat = columns.ravel().astype(np.min_scalar_type(width))  # Narrow keys sort by radix.
        order, sizes = flat.argsort(kind="stable"), np.bincount(flat, minlength=width)
        firsts = sizes.cumsum() - sizes
        cuts = np.concatenate([firsts, np.arange(0, len(flat), BAG_ENTRIES)])
        owners = cuts.argsort(kind="stable")
        indices = order, cuts[owners], np.arange(len(cuts)), owners.argsort()[:width]
        entries, self._offsets, *self._pieces = on_device(indices, torch.int64, like.device)
        self._rows = entries // columns.shape[1] if columns.shape[1] > 1 else entries
        self._values = None if values is None else values.flatten()[entries]

    def __matmul__(self, dense: Tensor) -> Tensor:
        sums = embedding_bag(
            self._rows, dense, self._offsets, mode="sum", per_sample_weights=self._values
        )
        return embedding_bag(self._pieces[0], sums, self._pieces[1], mode="sum")


class StatisticsMatrix:
    """What each row adds to each sum, as a matrix [rows, sums]."""

    def __init__(self, statistics: RowStatistics, like: Tensor) -> None:
        columns = statistics.depth * statistics.groups[:, None] + np.arange(statistics.depth)
        self._values, self._transpose = None, None
        if statistics.width <= DENSE_SUMS:
            dense, own = np.zeros((len(columns), statistics.width)), statistics.values
            np.put_along_axis(dense, columns, 1 if own is None else own, axis=1)
            (self._dense,) = on_device([dense], like.dtype, like.device)
            return
        (self._columns,) = on_device([columns], torch.int64, like.device)
        if statistics.values is not None:
            (self._values,) = on_device([statistics.values], like.dtype, like.device)
        self._transpose = SparseTranspose(columns, self._values, statistics.width, like)

    def sums(self, membership: Tensor) -> Tensor:
        """Return the sums [sums, rules] of rules with memberships [rows, rules]."""
        return self._transpose @ membership if self._transpose else self._dense.T @ membership

    def by_row(self, weights: Tensor) -> Tensor:
        """Return what each row adds to linear functions [sums, functions] of the sums."""
        if self._transpose is None:
            return self._dense @ weights
        return embedding_bag(self._columns, weights, mode="sum", per_sample_weights=self._values)


class SoftRules:
    """Soft-binning predicates, joined by the weighted harmonic mean.

    On ranks x, Eq. 1 gives 1/π = 1 + e^((α − x)/t) + e^((x − β)/t). So the membership is

        s = Σa / Σ(a/π) = 1 / (1 + E·W),

    where E = e^(depth/t) holds only the data, and W = e^(−edge/t) only the parameters. The paper's
    weight a merely moves a bound, by t·log(a/Σa), so it is part of the edge. The levels' part of
    E is sparse.
    """

    def __init__(self, terms: Terms, dtype: torch.dtype, device: torch.device) -> None:
        sample, self._bound_count = terms.sample, terms.bound_count
        bounded = terms.columns[: terms.bound_count]
        # Each bound's depth in each bin of its column. It does not apply to missing values.
        places = sample.offsets[bounded, None] + np.arange(np.diff(sample.offsets).max())
        places = np.minimum(places, sample.offsets[bounded + 1, None] - 1)
        depths = terms.depths(np.arange(len(bounded))[:, None], places)
        (by_bin,) = on_device([np.where(sample.is_ordered[places], depths, -np.inf)], dtype, device)
        bins = torch.tensor(sample.bins[bounded], device=device)
        self._depths = by_bin.gather(1, bins.long())
        self._exponentials, self._temperature = torch.empty_like(self._depths), math.nan

        # A row in none of a column's levels points at an extra level, which excludes nothing.
        self._level_count, columns = len(terms.level_bins), np.unique(terms.columns[len(bounded) :])
        levels = np.full(len(terms.ranks), self._level_count)
        levels[terms.level_bins] = np.arange(self._level_count)
        self._host_levels = levels[sample.bins[columns].T + sample.offsets[columns]]
        (self._levels,) = on_device([self._host_levels], torch.int64, device)
        self._to_levels: dict[int | None, SparseTranspose] = {}

    def set_temperature(self, temperature: float) -> None:
        if temperature != self._temperature:
            self._temperature = temperature
            torch.mul(self._depths, math.log2(math.e) / temperature, out=self._exponentials).exp2_()

    def scales(self, edges: Tensor) -> Tensor:
        """Return W, from edges [terms, starts]."""
        return (edges / -self._temperature).exp_()

    def odds(self, scales: Tensor, rows: slice = ALL) -> Tensor:
        """Return E·W [rows, starts], the odds against each row's membership."""
        odds = self._exponentials[:, rows].T @ scales[: self._bound_count]
        if self._level_count:
            by_level = pad(scales[self._bound_count :], (0, 0, 0, 1))
            odds += embedding_bag(self._levels[rows], by_level, mode="sum")
        return odds

    def membership(self, scales: Tensor, rows: slice = ALL) -> Tensor:
        """Return the memberships s [rows, starts]."""
        return torch.threshold_(self.odds(scales, rows).add_(1).reciprocal_(), NEGLIGIBLE, 0)

    def gradient(
        self, scales: Tensor, membership: Tensor, gains: Tensor, rows: slice = ALL
    ) -> Tensor:
        """Return the gradient of Σ s·gains in the edges, by ∂s/∂W = −s²·E and ∂W/∂edge = −W/t."""
        weighted = membership.square().mul_(gains)
        by_term = self._exponentials[:, rows] @ weighted
        if self._level_count:
            if rows.start not in self._to_levels:
                own, width = self._host_levels[rows], self._level_count + 1
                self._to_levels[rows.start] = SparseTranspose(own, None, width, scales)
            by_term = torch.cat([by_term, (self._to_levels[rows.start] @ weighted)[:-1]])
        return by_term.mul_(scales).div_(self._temperature)


class SoftSums(NamedTuple):
    """What soft rules hold. Each array row is a rule.

    Attributes:
        softness: Σs / Σs², as `Objective.score` takes it.
    """

    sums: Floats
    histograms: Floats
    softness: Floats


class Ascent:
    """Sums soft rules over a sample, and moves their edges [starts, terms] uphill."""

    def __init__(
        self,
        terms: Terms,
        shown: RowStatistics,
        starts: int,
        batch_rows: int,
        dtype: torch.dtype,
        device: torch.device,
    ) -> None:
        """Each step takes the next minibatch, of at least `batch_rows`."""
        self.rules = SoftRules(terms, dtype, device)
        self._edges = torch.zeros(len(terms.columns), _padded(starts), dtype=dtype, device=device)
        self._statistics = StatisticsMatrix(terms.sample.statistics, self._edges)
        self._shown = StatisticsMatrix(shown, self._edges)
        self._adam, rows = Adam(self._edges, 0), len(terms.sample)
        # So that the steps of one round see all the rows.
        self._batch_count = int(np.clip(rows // batch_rows, 1, tuning.STEPS_PER_ROUND))
        ends = np.linspace(0, rows, self._batch_count + 1).astype(int).tolist()
        self._batches = cycle([slice(*each) for each in pairwise(ends)])

    def soft_sums(self, edges: Floats) -> SoftSums:
        membership = self.rules.membership(self.rules.scales(*self._put(edges)))
        sums, histograms, squares = _by_rule(
            len(edges),
            self._statistics.sums(membership),
            self._shown.sums(membership),
            torch.stack([membership.sum(dim=0), membership.square_().sum(dim=0)]),
        )
        return SoftSums(sums, histograms, (squares[:, 0] + 1) / (squares[:, 1] + 1))

    def crisp_sums(self, edges: Floats) -> Floats:
        """Return the sums [rules, sums] of the rows whose membership is above ½."""
        batches = torch.split(self.rules.scales(*self._put(edges)), CRISP_BATCH, dim=1)
        sums = [self._statistics.sums(self.rules.odds(each).lt_(1)) for each in batches]
        return _by_rule(len(edges), torch.cat(sums, dim=1))[0]

    def ascend(
        self,
        edges: Floats,
        limits: tuple[Floats, Floats],
        slopes: Floats,
        rate: float,
        steps: int,
        sizes: Floats | None,
    ) -> Floats:
        """Return the edges after some steps within their `limits`.

        The steps ascend the paper's objective Σ s·r / Σ s, with each row's log-ratio r held fixed:
        `slopes` [starts, sums] is its gradient in the sums. Each start is also drawn toward holding
        so many rows, if `sizes` are given.
        """
        aims = [] if sizes is None else [sizes / self._batch_count]
        begun, least, most, weights, *aimed = self._put(edges, *limits, slopes, *aims)
        gains, rules = self._statistics.by_row(weights), self.rules
        self._edges.copy_(begun)
        self._adam.learning_rate = rate
        for _ in range(steps):
            rows, scales = next(self._batches), rules.scales(self._edges)
            membership, own = rules.membership(scales, rows), gains[rows]
            own = own - _toll(membership, own, *aimed) if aimed else own
            self._adam.ascend(rules.gradient(scales, membership, own, rows))
            self._edges.clamp_(least, most)
        return _by_rule(len(edges), self._edges)[0]

    def _put(self, *arrays: Numbers) -> list[Tensor]:
        """Copy to the device, transposed: a start is a row on the host and a column there."""
        rules = np.arange(_padded(len(arrays[0]))) % len(arrays[0])
        return on_device([x[rules].T for x in arrays], self._edges.dtype, self._edges.device)


def _padded(rules: int) -> int:
    return LANES * math.ceil(rules / LANES)


def _by_rule(rules: int, *tensors: Tensor) -> list[Floats]:
    """Copy tensors [any, padded rules] to the host, with a row for each of the real `rules`."""
    return [each.T[:rules] for each in on_host(*tensors)]


def _toll(membership: Tensor, gains: Tensor, aims: Tensor) -> Tensor:
    """Return what each start charges a row: more if it is too large, and less if too small."""
    size = membership.sum(dim=0) + 1
    usual = (membership * gains).sum(dim=0).abs_() / size
    return usual * (size / aims).log_() * (2 * tuning.SIZE_PULL)
