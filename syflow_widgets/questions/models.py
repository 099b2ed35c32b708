"""What a search knows of a target: sums over a subgroup's rows, and their worth in nats."""

from collections.abc import Callable, Sequence
from copy import copy
from typing import NamedTuple, Protocol

import numpy as np

from syflow_widgets import tuning
from syflow_widgets.arrays import Bools, Floats, Ints, Numbers
from syflow_widgets.flows.closed_form import CHANCE_NATS, best_fit, flows_for
from syflow_widgets.stats.divergence import smoothed
from syflow_widgets.stats.estimates import Scores
from syflow_widgets.stats.row_statistics import RowStatistics
from syflow_widgets.stats.target_bins import TargetBins, equal_cuts, spike_cuts
from syflow_widgets.stats.weighted import effective_weights, winsorized

CONTRASTS = 3
FINE_FROM_ROWS = 3_000  # Fewer would leave finer bins too empty to show anything.
FINE_SAMPLE_ROWS = 50_000
FEWEST_ARM_ROWS = 10


class Fit(NamedTuple):
    """A model fitted to each of some subgroups. Arrays have an entry for each.

    Attributes:
        nats: The log-likelihood ratio of the fit to the population's, less what its free
            parameters gain by chance.
        noise: How many times the usual nats luck can earn. It is 1 where the model fits the rows.
        in_direction: Whether the subgroup lies the way that was asked for.
        gradient: Gives [subgroups, sums]: that of `nats`, or else the way to `in_direction`.
    """

    nats: Floats
    noise: Floats | float
    in_direction: Bools
    gradient: Callable[[], Floats]


class TargetModel(Protocol):
    """All that a search knows of the target. It sees subgroups only as sums over their rows.

    Attributes:
        statistics: Of the rows that the model was made from, in their order.
        power: A subgroup's effect grows as the nats of one row, to this power.
    """

    statistics: RowStatistics
    power: float

    def fit(self, sums: Numbers) -> Fit:
        """For real-valued sums [subgroups, sums], of crisp subgroups or soft ones."""

    def against(self, population: Numbers) -> "TargetModel":
        """The same model, with the rows that have these sums as what is usual."""

    def novelty(self, earlier: Numbers, diversity: float) -> Floats:
        """[sums]: the nats that each earns by being unlike the earlier rules' [rules, sums]."""

    def contrasts(self) -> Floats:
        """[sums, a few]: the plainest ways to differ, with mean 0 and variance 1 over the rows."""


class FlowModel:
    """Each row counts in its bin, and a subgroup's counts are fitted by a flow."""

    power = 1.0

    @classmethod
    def of(cls, values: Numbers, codes: Ints, bins: TargetBins, sign: int) -> "FlowModel":
        """From each row's value and its code in the `bins`, which are cut finer if rows allow."""
        rising, coarse = sign * winsorized(values) if sign else None, codes
        if bins.cuts is not None and (sign or len(values) >= FINE_FROM_ROWS):
            cuts = bins.cuts
            if len(values) >= FINE_FROM_ROWS:
                some = values[:FINE_SAMPLE_ROWS]
                cuts = np.unique(
                    [*cuts, *equal_cuts(some, tuning.TARGET_BIN_PARTS), *spike_cuts(some)]
                )
            if rising is not None:  # Rare large values would hide in a bin across the mean.
                cuts = np.union1d(cuts, sign * rising.mean())
            codes = cuts.searchsorted(values, side="right")
        return cls(codes, coarse, bins.is_ordered, rising)

    def __init__(self, codes: Ints, coarse: Ints, is_ordered: bool, values: Floats | None) -> None:
        """Each argument but `is_ordered` has an entry for each row.

        Args:
            codes, coarse: The row's bin, and the histogram's bin that holds that one.
            values: With a direction, numbers that rise that way.
        """
        counts = np.bincount(codes)
        groups = (np.cumsum(counts > 0, dtype=np.int32) - 1)[codes]
        population = counts[counts > 0]
        self.statistics = RowStatistics(groups, len(population))
        holders = np.empty(len(population), dtype=np.intp)
        holders[groups] = coarse
        self._firsts, self._is_ordered = np.flatnonzero(np.diff(holders, prepend=-1)), is_ordered
        self._means = None if values is None else np.bincount(groups, values) / population
        self._set_population(population)

    def against(self, population: Numbers) -> "FlowModel":
        model = copy(self)
        model._set_population(population + 0.1 * self._shares)  # A flow needs no bin empty.
        return model

    def _set_population(self, population: Numbers) -> None:
        self._shares = population / population.sum()
        self._ranks = np.cumsum(self._shares) - self._shares / 2
        self._flows = flows_for(population, self._firsts, self._is_ordered)
        self._directions = None
        if (means := self._means) is not None and len(population) > 1:
            ranks = self._ranks * np.sign(means[-1] - means[0])
            self._directions = np.stack([self._standardised(means), self._standardised(ranks)])

    def fit(self, sums: Numbers) -> Fit:
        counts = np.ascontiguousarray(sums.T, dtype=float)
        size, flow = counts.sum(axis=0), best_fit(self._flows, counts)
        in_direction = self._lies_in_direction(counts, size, flow.nats)

        def gradient() -> Floats:
            # The fit is at its optimum, so its own response to the counts adds nothing.
            ratio = flow.log_ratio().T
            if self._directions is None:
                return ratio
            return np.where(in_direction[:, None], ratio, self._directions.mean(axis=0))

        return Fit(flow.nats, 1.0, in_direction, gradient)

    def novelty(self, earlier: Numbers, diversity: float) -> Floats:
        """log(p / q), where q stands for both terms of the paper's Appendix C.

        KL(S ‖ p) + λ · mean KL(S ‖ p_k) = (1 + λ) · KL(S ‖ q) + const, where q is the weighted
        geometric mean of p and the p_k. Leaving the constant out keeps size alone from earning it.
        """
        ratios = np.log(smoothed(earlier, self._shares) / self._shares).mean(axis=0)
        tilt = diversity / (1 + diversity) * ratios
        return np.asarray(np.log(self._shares @ np.exp(tilt)) - tilt)

    def contrasts(self) -> Floats:
        """Slow waves over an ordered target, or else its commonest classes."""
        count = min(CONTRASTS, len(self._shares) - 1)
        if self._is_ordered:
            shapes = np.cos(np.pi * np.outer(self._ranks, np.arange(1, count + 1)))
        else:
            commonest = np.argsort(-self._shares, kind="stable")[:count]
            shapes = np.arange(len(self._shares))[:, None] == commonest
        roots = np.sqrt(self._shares)[:, None]
        return np.asarray(np.linalg.qr(np.hstack([roots, roots * shapes]))[0][:, 1:] / roots)

    def _lies_in_direction(self, counts: Floats, size: Floats, nats: Floats) -> Bools:
        """The mean must lie that way, and by enough that it is not merely a wider spread."""
        if self._directions is None:
            return np.ones(len(size), dtype=bool)
        shifts = np.einsum("bs,db->ds", counts, self._directions)
        # A shift of z standard deviations is worth about z² / 2 nats a row.
        explains = shifts.max(axis=0) ** 2 >= 2 * tuning.LEAST_SHIFT * nats * size
        squares = np.einsum("bs,b->s", counts, self._directions[0] ** 2)
        is_clear = shifts[0] ** 2 > tuning.CLEAR_SHIFT**2 * squares
        return np.asarray((explains | is_clear) & (shifts[0] > 0))

    def _standardised(self, scores: Floats) -> Floats:
        centred = scores - self._shares @ scores
        return np.asarray(centred / np.sqrt(self._shares @ centred**2))


class ShiftModel:
    """Each row adds 1, and for each of a few effects its residual, that one's square and its size.

    A subgroup is fitted by a normal shift in the one effect that gains most for its cost.
    """

    power = 0.5

    def __init__(self, residuals: Sequence[Scores], costs: Sequence[float], sign: int) -> None:
        """A subgroup needs a few rows in each of the `arms` of the effect that fits it."""
        columns: list[Floats] = [np.ones(len(residuals[0].values))]

        def place(values: Floats) -> int:
            """Of a sum. Equal ones, such as the sizes of most effects, are added up only once."""
            equal = (j for j, each in enumerate(columns) if np.array_equal(each, values))
            if (j := next(equal, len(columns))) == len(columns):
                columns.append(values)
            return j

        scaled = [*map(_standard_residuals, residuals)]
        self._values = np.array([*map(place, scaled)])
        self._squares = np.array([place(values**2) for values in scaled])
        self._sizes = np.array([place(x.sizes / (x.sizes.mean() or 1)) for x in residuals])
        self._arms = np.array([[place(1.0 * arm) for arm in x.arms] for x in residuals], dtype=int)
        groups = np.zeros(len(columns[0]), dtype=np.int32)
        self.statistics = RowStatistics(groups, 1, np.column_stack(columns))
        total = self.statistics.total()
        self._fewest = np.clip(total[self._arms] // 4, 2, FEWEST_ARM_ROWS)
        self._costs, self._sign = CHANCE_NATS + np.array(costs), sign
        self._set_population(total)

    def against(self, population: Numbers) -> "ShiftModel":
        model = copy(self)
        model._set_population(population)
        return model

    def _set_population(self, population: Numbers) -> None:
        sizes = population[self._sizes].clip(1e-9)
        self._means = population[self._values] / sizes
        self._variances = (population[self._squares] / sizes - self._means**2).clip(1e-9)

    def fit(self, sums: Numbers) -> Fit:
        sizes, totals = sums[:, self._sizes].clip(0), sums[:, self._values]
        # A pseudo-count keeps the shift of a subgroup with next to no size finite.
        shifts = (totals - self._means * sizes) / (sizes + 1)
        gains = (sizes + 1) * shifts**2 / (2 * self._variances) - self._costs
        is_its_way = self._sign * shifts > 0 if self._sign else np.ones(shifts.shape, dtype=bool)
        is_allowed = is_its_way & (sums[:, self._arms] >= self._fewest).all(axis=2)
        effects = np.where(is_allowed, gains, -np.inf).argmax(axis=1)
        best, variances = (np.arange(len(sums)), effects), self._variances[effects]

        def gradient() -> Floats:
            shift = np.where(is_its_way[best], shifts[best], self._sign)
            by_size = -shift * (self._means[effects] + is_its_way[best] * shift / 2)
            uphill = np.zeros(sums.shape)
            uphill[best[0], self._values[effects]] = shift / variances
            uphill[best[0], self._sizes[effects]] += by_size / variances
            return uphill

        own = (sums[:, self._squares] - totals**2 / (sizes + 1)) / (sizes + 1)
        noise = np.maximum(own[best] / variances, 1)  # A wider subgroup's mean strays further.
        return Fit(gains[best], noise, is_allowed[best], gradient)

    def novelty(self, earlier: Numbers, diversity: float) -> Floats:
        """The shift is taken from a mean that has moved toward the earlier rules' means."""
        shifts = (earlier[:, self._values] / earlier[:, self._sizes].clip(1)).mean(axis=0)
        effect = int(abs(shifts).argmax())
        moved, novelty = diversity / (1 + diversity) * shifts[effect], np.zeros(earlier.shape[1])
        novelty[self._values[effect]] = -moved
        novelty[self._sizes[effect]] += moved**2 / 2
        return novelty

    def contrasts(self) -> Floats:
        effects = np.arange(min(CONTRASTS, len(self._values)))
        contrasts = np.zeros((self.statistics.width, len(effects)))
        contrasts[self._values[effects], effects] = 1
        return contrasts


def _standard_residuals(scores: Scores) -> Floats:
    values = winsorized(scores.values) / (abs(scores.values).max() or 1)
    values -= scores.sizes * values.sum() / (scores.sizes.sum() or 1)
    return np.asarray(values / (values.std() or 1))


class RateModel:
    """Each row adds 1, its events, those expected of it, and the square of their difference.

    The fit is quasi-Poisson: the log-likelihood ratio, over how much more than Poisson rows vary.
    """

    power = 0.5

    def __init__(self, events: Floats, exposure: Floats, sign: int) -> None:
        events = events / (events.mean() or 1)
        expected = exposure / (exposure.mean() or 1)
        values = np.column_stack([np.ones(len(events)), events, expected, (events - expected) ** 2])
        self.statistics = RowStatistics(np.zeros(len(events), dtype=np.int32), 1, values)
        self._sign, self._rate = sign, 1.0
        self._variance = self._dispersion = max(values[:, 3].mean(), 1e-9)

    def against(self, population: Numbers) -> "RateModel":
        size, events, expected, squares = population.clip(1e-9)
        model = copy(self)
        model._rate, model._variance = events / expected, squares / size
        model._dispersion = squares / max(events, expected)
        return model

    def fit(self, sums: Numbers) -> Fit:
        size, events, usual, squares = sums.T.clip(1e-9)
        expected = self._rate * usual
        # Half an event keeps the log-ratio of a subgroup with none finite.
        log_ratio = np.log((events + self._dispersion / 2) / (expected + self._dispersion / 2))
        in_direction = self._sign * log_ratio > 0 if self._sign else np.ones(len(sums), dtype=bool)

        def gradient() -> Floats:
            tilt = np.where(in_direction, log_ratio, self._sign * 0.1)
            columns = [0 * tilt, tilt, -self._rate * np.expm1(tilt), 0 * tilt]
            return np.asarray(np.column_stack(columns) / self._dispersion)

        own = (squares - (events - usual) ** 2 / size) / np.maximum(events, expected)
        nats = _half_deviance(events, expected) / self._dispersion - CHANCE_NATS
        return Fit(nats, np.maximum(own / self._dispersion, 1), in_direction, gradient)

    def novelty(self, earlier: Numbers, diversity: float) -> Floats:
        """The ratio is taken to a rate that has moved toward the earlier rules' rates."""
        ratios = (earlier[:, 1] + 0.5) / (earlier[:, 2] + 0.5)
        moved = diversity / (1 + diversity) * np.log(ratios).mean()
        return np.asarray(np.array([0, -moved, np.expm1(moved), 0]) / self._dispersion)

    def contrasts(self) -> Floats:
        return np.asarray(np.array([[0], [1], [-self._rate], [0]]) / np.sqrt(self._variance))


def _half_deviance(events: Floats, expected: Floats) -> Floats:
    ratio = np.maximum(events, 1e-300) / np.maximum(expected, 1e-300)
    return np.asarray(events * np.log(ratio) - events + expected)


class WeightedModel:
    """Each row adds w times what it adds to another model, and then w² and 1.

    Σw and Σw² give each subgroup's own effective size, so a few heavy rows stay a few rows.
    """

    def __init__(self, model: TargetModel, weights: Floats) -> None:
        plain, weights = model.statistics, effective_weights(weights)[:, None]
        weighted = weights if plain.values is None else weights * plain.values
        values = np.hstack([weighted, weights**2, np.ones_like(weights)])
        self._depth, self.power = plain.depth, model.power
        self.statistics = RowStatistics(plain.groups, plain.group_count, values, plain.depth + 1)
        self._model = model.against(self._weighted(self.statistics.total()[None])[0])

    def against(self, population: Numbers) -> "WeightedModel":
        model = copy(self)
        model._model = self._model.against(self._weighted(population[None])[0])
        return model

    def fit(self, sums: Numbers) -> Fit:
        depth = self.statistics.depth
        total, squares = (sums[:, j::depth].sum(axis=1).clip(1e-9) for j in (0, self._depth))
        precision = total / squares
        fit = self._model.fit(self._weighted(sums) * precision[:, None])
        nats, noise = fit.nats / precision, fit.noise / precision
        return Fit(nats, noise, fit.in_direction, lambda: self._padded(fit.gradient()))

    def novelty(self, earlier: Numbers, diversity: float) -> Floats:
        novelty = self._model.novelty(self._weighted(earlier), diversity)
        return np.asarray(self._padded(novelty[None])[0])

    def contrasts(self) -> Floats:
        return self._padded(self._model.contrasts().T).T

    def _weighted(self, sums: Numbers) -> Floats:
        """[subgroups, the other model's sums]."""
        groups = self.statistics.group_count
        own = sums.reshape(len(sums), groups, self.statistics.depth)[..., : self._depth]
        return own.reshape(len(sums), groups * self._depth)

    def _padded(self, values: Floats) -> Floats:
        """The inverse of `_weighted`, with zeros for the sums that it drops."""
        padded = np.zeros((len(values), self.statistics.group_count, self.statistics.depth))
        padded[..., : self._depth] = values.reshape(*padded.shape[:2], self._depth)
        return padded.reshape(len(values), self.statistics.width)
