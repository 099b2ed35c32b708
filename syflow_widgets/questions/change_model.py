"""What a search knows of a change: how clearly a subgroup changed, and how much that explains."""

import math
from copy import copy
from typing import Self

import numpy as np

from syflow_widgets import tuning
from syflow_widgets.arrays import Array, Floats, Ints, Numbers, namespace
from syflow_widgets.flows.closed_form import CHANCE_NATS
from syflow_widgets.questions.models import Fit, TargetModel
from syflow_widgets.stats.cell_changes import CellChanges
from syflow_widgets.stats.decomposition import Split, are_amounts, ratio, split, steady, sums_by
from syflow_widgets.stats.row_statistics import RowStatistics

# These three were chosen on the planted incidents of `benchmarks.changes`.
# A rule scores by the part of the change that it explains, to this power. Less finds the few rows
# that changed most clearly, and more takes in rows that hardly changed.
EXPLAINED_POWER = 0.25
# A cause is told in few words. Each condition costs this share of the score, and a list of levels
# counts for this many more. With less, rules trim off the levels that were hit a little less.
CONDITION_DISCOUNT, LIST_LENGTH = 0.03, 8.0
STEP = 0.01  # For a derivative, as a share of the subgroup's rows.
TINY = 1e-6


class ChangeModel(TargetModel):
    """Each row adds its share of its period's exposure, its four sums, any more terms, and 1.

    The nats are those of two score tests: that the subgroup's rate changed unlike the rest's, and
    that its share changed. A small group can pass both by far and still explain next to nothing, so
    its score is multiplied by a power of the part of the change that it accounts for.
    """

    power = 0.5
    is_weighted = is_relative = True
    condition_discount, list_length = CONDITION_DISCOUNT, LIST_LENGTH
    fresh_lead = tuning.UNLIMITED_LEAD

    def __init__(self, sums: Floats, is_total: bool, sign: int, more: Floats | None = None) -> None:
        """`sums` is [rows, 4]."""
        flip = math.copysign(1, sums[:, 1::2].sum())  # Costs may be booked below zero.
        units = [sums[:, ::2].sum(), flip * abs(sums[:, 1::2]).sum() or 1]
        sums = sums / np.tile(units, 2) * len(sums)
        self._is_total, self._sign, self._is_amount = is_total, sign * flip, are_amounts(sums)
        if not self._is_amount and not is_total:  # So that float32 keeps a small change.
            sums[:, 1::2] -= sums[:, ::2] * sums[:, 1::2].sum() / len(sums)
        exposure, values = sums[:, ::2], sums[:, 1::2]
        shares = (exposure / exposure.sum(axis=0).clip(TINY)).sum(axis=1) * len(sums) / 2
        terms = np.column_stack(
            [shares, sums, *([] if more is None else [more]), np.ones(len(sums))]
        )
        self.statistics = RowStatistics(np.zeros(len(sums), np.int32), 1, terms, len(terms.T) - 1)
        self._whole = terms[:, 1:-1].sum(axis=0)
        residuals = values - exposure * ratio(values.sum(axis=0), exposure.sum(axis=0))
        self._dispersions = [
            max(np.square(x).sum() / len(sums), TINY) for x in (residuals, exposure)
        ]

    def against(self, population: Numbers) -> Self:
        model = copy(self)
        model._whole = np.asarray(population[1:-1], dtype=float)
        return model

    def fit_at(self, sums: Array, precision: Array) -> Fit:
        """Fit the sums as they are. So few parameters need no allowance for their precision."""
        return self.fit(sums)

    def fit(self, sums: Array) -> Fit:
        xp, own, rows = namespace(sums), sums[:, 1:-1], sums[:, -1]
        nats, relevance, excess = self._judge(own)
        in_direction = self._sign * excess >= 0

        def gradient() -> Array:
            """Differentiate the nats times their worth, by central differences."""
            step, uphill = STEP * (rows + 1), xp.zeros_like(sums)
            moves = (
                xp.eye(own.shape[1], dtype=sums.dtype, device=sums.device)[:, None] * step[:, None]
            )
            moved, worth, towards = self._judge(own + xp.stack([moves, -moves]))
            moved = moved * (worth / relevance.clip(min=0.01)) ** 2
            up, down = xp.where(in_direction, moved, self._sign * towards * rows)
            uphill[:, 1:-1] = ((up - down) / (2 * step)).T
            return uphill

        return Fit(nats - CHANCE_NATS, 1.0, in_direction, gradient, relevance=relevance)

    def _judge(self, own: Array) -> tuple[Array, Array, Array]:
        """The nats, the relevance, and what the rows add to the change beyond their share."""
        xp, part = namespace(own), split(own[..., :4], self._whole[:4], self._is_total)
        added = part.contribution if self._is_total else steady(part, own, self._whole)
        share = part.by_factor if self._is_total and self._is_amount else part.by_amount
        size, excess = abs(part.change) + TINY, added - share
        explained = (xp.minimum(abs(excess), abs(added)) / size).clip(max=1)
        rate, mix = self._squares(own, part)
        by_mix = xp.minimum(abs(part.mix), abs(added - part.rate))
        mix = mix * (by_mix / size).clip(max=1) ** 2  # A shift that costs nothing is none.
        rest = (1 - (part.shares[0] + part.shares[1]) / 2).clip(min=1e-3)
        return (rate + mix) * rest / 2, explained**EXPLAINED_POWER / xp.sqrt(rest), excess

    def _squares(self, own: Array, part: Split) -> tuple[Array, Array]:
        """Return the squared z of the rate and of the mix."""
        xp, first, second = namespace(own), self._whole[0] + TINY, self._whole[2] + TINY
        (r0, r1), (rest0, rest1), (s0, s1) = part.rates, part.rest, part.shares
        gap = r1 - r0 - (rest1 - rest0)
        if self._is_amount:  # It must differ both by amount and by factor.
            other = r1 - r0 * ratio(rest1, rest0, 1.0)
            gap = xp.minimum(abs(gap), abs(other)) * (gap * other > 0)
        variance = (self._variance(own) + self._variance(self._whole - own)) * self._dispersions[0]
        share = ((own[..., 0] + own[..., 2]) / (first + second)).clip(1e-4, 1 - 1e-4)
        of_share = share * (1 - share) * (1 / first + 1 / second) * self._dispersions[1]
        return gap**2 / variance, (s1 - s0) ** 2 / of_share

    def _variance(self, sums: Array) -> Array:
        """Return the variance of the change in a rate. For amounts it grows with their level."""
        first, second = sums[..., 0].clip(min=TINY), sums[..., 2].clip(min=TINY)
        if not self._is_amount:
            return 1 / first + 1 / second
        return (abs(sums[..., 1] + sums[..., 3]) + 0.1) / (first * second)

    def novelty(self, earlier: Numbers, diversity: float) -> Floats:
        return np.zeros(earlier.shape[1])

    def contrasts(self) -> Floats:
        rows, plainest = self.statistics.values, self._plainest_changes()
        assert rows is not None
        contrasts = np.zeros((rows.shape[1], 2))
        contrasts[-1 - len(plainest) : -1] = plainest
        return np.asarray(contrasts / (rows @ contrasts).std(axis=0).clip(1e-30))

    def _plainest_changes(self) -> Floats:
        """Return the last four terms' coefficients in the change of the rate, and of the mix."""
        e0, v0, e1, v1 = self._whole + TINY
        return np.array([[v0 / e0**2, -1 / e0, -v1 / e1**2, 1 / e1], [-1 / e0, 0, 1 / e1, 0]]).T


class CellModel(ChangeModel):
    """The model for a table of totals, in which each cell is its own control.

    A cause multiplies its cells' rates, or their sizes, by about one factor. So the tests are of
    the weighted mean of the cells' log-ratios. The rows of a cell share its terms equally, so that
    a rule gains nothing by holding a cell in one period alone.
    """

    def __init__(self, sums: Floats, cells: Ints, is_total: bool, sign: int) -> None:
        cells = np.unique(cells, return_inverse=True)[1]
        own = sums_by(cells, sums)
        volumes = np.empty_like(own)  # Their rates are the cells' shares of the exposure.
        volumes[:, ::2], volumes[:, 1::2] = own[:, ::2].sum(axis=0), own[:, ::2]
        rates = rates_of_cells(own, is_total)
        terms = np.hstack([CellChanges.of(each).terms for each in (rates, volumes)])
        terms = np.hstack([own, terms * [1, 1, not is_total, not is_total]])
        terms = (terms / np.bincount(cells)[:, None])[cells]
        self._units = abs(terms[:, 4:]).mean(axis=0).clip(1e-12)
        super().__init__(terms[:, :4], is_total, sign, terms[:, 4:] / self._units)

    def _squares(self, own: Array, part: Split) -> tuple[Array, Array]:
        xp, squares = namespace(own), []
        for j in (0, 2):
            (precision, total), (rest_precision, rest_total) = (
                (x[..., 4 + j].clip(min=TINY), x[..., 5 + j]) for x in (own, self._whole - own)
            )
            log, unit = total / precision, self._units[j + 1] ** 2 / self._units[j]
            gap = log - rest_total / rest_precision
            square = gap**2 / (1 / precision + 1 / rest_precision)
            if j == 0:  # A rate must also have changed at all, and the same way.
                square = xp.minimum(square, log**2 * precision) * (gap * log > 0)
            squares.append(square * unit * ~((precision <= TINY) | (rest_precision <= TINY)))
        return squares[0], squares[1]

    def _plainest_changes(self) -> Floats:
        rate, mix = self._whole[5::2] / self._whole[4::2].clip(TINY)
        return np.array([[-rate, 1, 0, 0], [0, 0, -mix, 1]]).T


def rates_of_cells(sums: Floats, is_total: bool) -> Floats:
    """Return the sums whose rates are compared. In a total, a cell with no row has a total of 0."""
    return np.where([True, False] * 2, 1.0, sums) if is_total else sums
