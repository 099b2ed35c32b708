"""The constraints on a new rule, and estimates of the bits that it would save in a rule set."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from syflow_widgets.arrays import Bools, Floats, Ints
from syflow_widgets.rules import Rule
from syflow_widgets.rules.conditions import has_holes
from syflow_widgets.search.local_search import Limits, most_levels
from syflow_widgets.search.request import Side
from syflow_widgets.search.ruleset.code import Code
from syflow_widgets.search.sample import Sample
from syflow_widgets.stats.coding import sparse_regret
from syflow_widgets.stats.divergence import smoothed
from syflow_widgets.stats.row_statistics import RowStatistics

SIZE_EXPONENT = 1 / 3


class OverlapPenalty(NamedTuple):
    """The bits that a candidate pays for each row that it shares with a disliked rule."""

    is_disliked: Bools
    bits: float


@dataclass(frozen=True, eq=False)
class Constraints:
    """The constraints that every candidate of one `Finder` must meet.

    Attributes:
        free: The positions of the features to learn, each with the bounds that may move.
        smallest, largest: How many search rows a rule may cover.
        longest: The most conditions that it may have, the fixed ones included.
        max_levels: The most levels that one condition may name.
        size_exponent: Candidates rank by bits saved / rows^size_exponent. At 0 the largest saving
            wins; at 1 the purest rule, which leaves the rest of the rows to later ones.
        shifts: How far each class lies from the mean in the wanted direction, if there is one.
    """

    free: Mapping[int, Side]
    smallest: int
    longest: int
    size_exponent: float
    largest: float = math.inf
    max_levels: int | None = None
    fixed: Rule = field(default_factory=Rule)
    shifts: Floats | None = None
    penalties: tuple[OverlapPenalty, ...] = ()

    def penalties_on(self, rows: Ints) -> Floats:
        """Return the overlap penalty of each row, in bits."""
        bits = np.zeros(len(rows))
        for penalty in self.penalties:
            bits = np.maximum(bits, penalty.bits * penalty.is_disliked[rows])
        return bits


def rank(bits: Floats | float, rows: Ints | Floats | float, size_exponent: float) -> Floats:
    """Rank candidates: by bits / rows^size_exponent if they save bits, and else by their loss."""
    return np.where(bits > 0, bits / np.maximum(rows, 1) ** size_exponent, bits)


CONTRASTS = 3


@dataclass(frozen=True, eq=False)
class SavingEstimate:
    """Estimates the bits that candidates save, either beside a set's rules or as exceptions to one.

    Counts come in layers of one group for each class: the *fresh* rows, which the candidate would
    predict alone, then those that it would share with other rules, then both again for the
    disliked rows, if any. The saving on fresh rows is exact. The other rules are taken as one
    typical rival for each class, and sharing rows with it never counts as a gain.

    Attributes:
        base: The class counts that now predict the fresh rows: the default's or the parent's.
        is_exception: Whether the base is a parent. A parent keeps all its rows, whereas the default
            gives up the fresh ones.
        rival_sizes, rival_hits: For the shared rows of each class, how many rows their rival has,
            and how many of those are of that class.
        contrast: A vector whose dot product with a candidate's class counts must be positive.
        penalty: The bits that a disliked row costs.
        regrets: The NML regret for each number of rows.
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
        """Return the bits saved (−∞ if barred) and the sizes, for counts [candidates, groups]."""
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
        """Estimate the bits that one more row of each group saves a candidate with these counts."""
        layers = counts.reshape(-1, len(self.base))
        now = (self.base + 1) / (self.base + 1).sum()
        fresh = np.log2(smoothed(layers.sum(axis=0), now) / now)
        row_gains = np.concatenate([fresh, np.minimum(fresh, 0)])
        return np.concatenate([row_gains, row_gains - self.penalty])[: len(counts)]

    def contrasts(self) -> Floats:
        """Return standardised indicators of the commonest classes: [classes, up to `CONTRASTS`]."""
        shares = self.base / max(self.base.sum(), 1)
        common = np.argsort(-shares, kind="stable")[
            : np.clip(np.count_nonzero(shares) - 1, 0, CONTRASTS)
        ]
        is_class = np.arange(len(shares))[:, None] == common
        return np.asarray((is_class - shares[common]) / np.sqrt(shares * (1 - shares))[common])

    def contrary(self) -> "SavingEstimate":
        """Return a copy that allows only candidates of above-average surprisal under `base`."""
        surprise = -np.log2((self.base + 1) / (self.base + 1).sum())
        return replace(self, contrast=surprise - np.average(surprise, weights=self.base + 1))

    def _regret(self, counts: Floats, size: Floats) -> Floats:
        return sparse_regret(counts.T, self.regrets.take(size.astype(np.intp)))

    def _from_base(self, fresh: Floats, fresh_size: Floats) -> Floats:
        """Return the bits that the parent or the default no longer spends on the fresh rows."""
        base, total = self.base[:, None].astype(float), self.base.sum(keepdims=True)
        if self.is_exception:
            return np.asarray(-np.log2(np.maximum(self.base, 1) / total) @ fresh)
        rest, rest_size = base - fresh, total - fresh_size
        before = self._regret(base, total) - _log_likelihood(base, base, total)
        after = self._regret(rest, rest_size) - _log_likelihood(rest, rest, rest_size)
        bits: Floats = before - after
        return bits


def _log_likelihood(counts: Floats, source: Floats, source_size: Floats) -> Floats:
    """Return the log₂-likelihood of `counts` [classes, candidates] under the shares of `source`."""
    hits: Floats = np.einsum("cs,cs->s", counts, np.log2(np.maximum(source, 1)))
    bits: Floats = hits - counts.sum(axis=0) * np.log2(np.maximum(source_size, 1))
    return bits


SAMPLE_ROWS = 40_000


class InsertionContext:
    """Where a candidate would be inserted: the rows that it may cover, and its savings on them.

    Attributes:
        inherited: The conditions that every candidate has: the fixed ones and the parent's.
        rows: The rows that meet the inherited conditions.
        statistics: Each of `rows` counts in its class and layer, numbered as in `SavingEstimate`.
    """

    def __init__(
        self,
        code: Code,
        constraints: Constraints,
        inherited: Rule,
        parent: Rule | None,
        rivals: tuple[Rule, ...],
    ) -> None:
        self.code, self.constraints, self.inherited = code, constraints, inherited
        self.rows, self._parent = code.rows_of(inherited), parent
        # A row's rival is the smallest of the rules that cover it.
        covers = sorted(map(code.rows_of, rivals), key=len, reverse=True)
        self._rival = np.full(len(code.labels), -1, dtype=np.int32)
        for number, rows in enumerate(covers):
            self._rival[rows] = number
        self._rival_counts = np.array([*map(code.histogram, covers)]).reshape(-1, code.classes)

        penalties = constraints.penalties_on(self.rows)
        self._penalty = float(penalties[penalties > 0].mean()) if penalties.any() else 0.0
        layers = (self._rival[self.rows] >= 0) + 2 * (penalties > 0)
        groups = (code.labels[self.rows] + code.classes * layers).astype(np.int32)
        self.statistics = RowStatistics(groups, code.classes * (4 if self._penalty else 2))

    def sample(self) -> Sample | None:
        """Return the usable features on up to `SAMPLE_ROWS` rows, or None if there are none."""
        code = self.code
        # An interval cannot be joined to `x != 3`.
        closed = {code.table.position(x.feature) for x in self.inherited.conditions if has_holes(x)}
        if not (free := self.constraints.free.keys() - closed) or len(self.rows) == 0:
            return None
        fresh = np.flatnonzero(self.statistics.groups < code.classes)

        def scores() -> Floats:
            return self.statistics.take(fresh).dot(self.estimate(len(self.rows)).contrasts())

        features = code.discretizer.shortlist(free, code.search_rows[self.rows[fresh]], scores)
        bins = code.discretizer.bins(code.search_rows[self.rows[:SAMPLE_ROWS]], features)
        return Sample(code.discretizer, features, bins, self.statistics.take(slice(SAMPLE_ROWS)))

    @cached_property
    def inherited_bits(self) -> Floats:
        """The bits that encode the inherited conditions, for each feature of the table."""
        table, rule_code = self.code.table, self.code.rule_code
        bits = np.zeros(len(table.features))
        bits[[*map(table.position, self.inherited.subjects)]] = rule_code.of_each(self.inherited)
        return bits

    @cached_property
    def limits(self) -> Limits:
        table, taken = self.code.table, self.inherited.subjects
        sides = np.array([self.constraints.free.get(j, "") for j in range(len(table.features))])
        uncounted = np.isin(np.arange(len(sides)), [*map(table.position, taken)])
        room = max(self.constraints.longest - len(taken), 0)
        levels = most_levels(self.code.discretizer, self.constraints.max_levels)
        return Limits(sides != "upper", sides != "lower", uncounted, room, levels)

    def estimate(self, size: int) -> SavingEstimate:
        """Return the estimator for counts of the first `size` of `rows`, a random sample."""
        code = self.code
        seen = len(code.labels) if size == len(self.rows) else int(self.rows[size])
        share = seen / len(code.labels)
        if self._parent is None:
            base, largest = code.histogram(np.flatnonzero(self._rival[:seen] < 0)), seen - 1
        else:
            outer = code.rows_of(self._parent)
            base, largest = code.histogram(outer), int(np.searchsorted(outer, seen)) - 1
        sizes, hits = self._typical_rivals(self.rows[:size])
        return SavingEstimate(
            base=base,
            is_exception=self._parent is not None,
            rival_sizes=sizes * share,
            rival_hits=hits * share,
            smallest=min(self.constraints.smallest, 1.2 * self.constraints.smallest * share + 10),
            largest=min(largest, self.constraints.largest * share),
            contrast=self._shifts,
            penalty=self._penalty,
            regrets=code.regrets,
        )

    @property
    def _shifts(self) -> Floats | None:
        """The classes' shifts in the wanted direction. An exception's are from its parent."""
        shifts, code = self.constraints.shifts, self.code
        if shifts is None or self._parent is None or not len(rows := code.rows_of(self._parent)):
            return shifts
        return np.asarray(shifts - shifts[code.labels[rows]].mean())

    def _typical_rivals(self, rows: Ints) -> tuple[Floats, Floats]:
        """Return the geometric mean size and hits of the rivals of each class's shared rows."""
        counts, rows = self._rival_counts, rows[self._rival[rows] >= 0]
        keys = self._rival[rows] * counts.shape[1] + self.code.labels[rows]
        shared = np.bincount(keys, minlength=counts.size).reshape(counts.shape)
        weights = shared / np.maximum(shared.sum(axis=0), 1)
        logs = np.log(np.maximum([np.zeros_like(counts) + counts.sum(axis=1)[:, None], counts], 1))
        sizes, hits = np.exp((weights * logs).sum(axis=1))
        return sizes, hits
