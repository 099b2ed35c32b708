"""What a search knows of a target: sums over a subgroup's rows, and their worth in nats.

Each `fit` runs in NumPy, and for the sweeps of a wide table on a GPU, in torch.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from copy import copy
from typing import NamedTuple, Self

import numpy as np

from syflow_widgets import tuning
from syflow_widgets.arrays import (
    Array,
    ArrayConvertible,
    Floats,
    Ints,
    Numbers,
    namespace,
    product,
    tally,
)
from syflow_widgets.flows.closed_form import (
    CHANCE_NATS,
    Family,
    Histogram,
    TrainedSplines,
    best_fit,
    small_flows,
)
from syflow_widgets.stats.divergence import smoothed
from syflow_widgets.stats.estimates import Scores
from syflow_widgets.stats.row_statistics import RowStatistics
from syflow_widgets.stats.target_bins import TargetBins, bins_at, equal_cuts, spike_cuts
from syflow_widgets.stats.weighted import effective_weights, winsorized

CONTRASTS = 3
FINE_SAMPLE_ROWS = 50_000


class Fit(NamedTuple):
    """A model fitted to each of some subgroups. Arrays have an entry for each.

    Attributes:
        nats: The log-likelihood ratio of the fit to the population's, less what its free
            parameters gain by chance.
        noise: How many times the usual nats chance can earn. It is 1 where the model fits.
        in_direction: Whether the subgroup lies the way that was asked for.
        gradient: Gives [subgroups, sums]: that of `nats`, or else the way to `in_direction`.
        log_ratio: If the fit is a density, gives its log-ratio: [bins, subgroups].
        relevance: What its score is multiplied by, where a clear effect may still matter little.
    """

    nats: Array
    noise: Array
    in_direction: Array
    gradient: Callable[[], Array]
    log_ratio: Callable[[], Array] | None = None
    relevance: Array = 1.0


class Densities(NamedTuple):
    """Which densities a subgroup's may be.

    Attributes:
        splines: The log-probability of each bin under each trained spline: [splines, bins].
            Until there are any, a histogram takes their place.
    """

    has_small_flows: bool = True
    splines: Array = None


class TargetModel(ArrayConvertible, ABC):
    """All that a search knows of the target. It sees subgroups only as sums over their rows.

    Attributes:
        statistics: What each row that the model was made from adds, in the rows' order.
        power: A subgroup's effect grows as the nats of one row, to this power.
        shares: The population's share in each bin, if a spline can be trained on those.
        starts: The lowest value of each of those bins, if they are bins of the target itself.
        condition_discount: The share of its score that a rule pays for each condition.
        list_length: How many more conditions one counts for, if it lets several levels in.
        fresh_lead: A later rule's fresh rows may earn this many times what all its rows would.
        is_weighted: Whether its statistics hold the rows' weights already.
        is_relative: Whether it must be set `against` the very sample that its sums are of.
    """

    statistics: RowStatistics
    power: float
    shares: Floats | None = None
    starts: Floats | None = None
    is_weighted = is_relative = False
    condition_discount, list_length = tuning.CONDITION_DISCOUNT, 0.0
    fresh_lead = tuning.FRESH_LEAD

    @abstractmethod
    def fit(self, sums: Array) -> Fit:
        """Fit real-valued sums [subgroups, sums], of crisp subgroups or soft ones."""

    def fit_at(self, sums: Array, precision: Array) -> Fit:
        """Fit sums that are as precise as those of `precision` times their rows."""
        if isinstance(precision, float) and precision == 1:
            return self.fit(sums)
        fit = self.fit((sums.T * precision).T)
        return fit._replace(nats=fit.nats / precision)

    def using(self, densities: Densities) -> Self:
        return self

    @abstractmethod
    def against(self, population: Numbers) -> "TargetModel":
        """Return the same model, with the rows that have these sums as its population."""

    @abstractmethod
    def novelty(self, earlier: Numbers, diversity: float) -> Floats:
        """Return the nats that each sum earns by being unlike the `earlier` [rules, sums]."""

    @abstractmethod
    def contrasts(self) -> Floats:
        """Return the plainest ways to differ, standardised over the rows: [sums, a few]."""


class FlowModel(TargetModel):
    """Each row counts in its bin, and a subgroup's counts are fitted by a flow."""

    power = 1.0

    @classmethod
    def of(
        cls, values: Numbers, codes: Ints, bins: TargetBins, sign: int, order: Ints | None = None
    ) -> "FlowModel":
        """Build it from each row's value and code. The `bins` are cut finer if rows allow.

        Rows that are not shuffled yet come with a random `order`, which the statistics then have.
        """
        rising, coarse = sign * winsorized(values) if sign else None, codes
        if (cuts := bins.cuts) is not None and (sign or len(values) >= tuning.FINE_FROM_ROWS):
            if len(values) >= tuning.FINE_FROM_ROWS:
                some = values[
                    slice(FINE_SAMPLE_ROWS) if order is None else order[:FINE_SAMPLE_ROWS]
                ]
                cuts = np.unique(
                    [*cuts, *equal_cuts(some, tuning.TARGET_BIN_PARTS), *spike_cuts(some)]
                )
            if rising is not None:  # Rare large values would hide in a bin across the mean.
                cuts = np.union1d(cuts, sign * rising.mean())
            codes = bins_at(cuts, values)
        model = cls(codes, coarse, bins.is_ordered, rising)
        if cuts is not None:
            model.starts = np.append(-np.inf, cuts)[model._filled]
        if order is not None:
            model.statistics = model.statistics.take(order)
        return model

    def __init__(self, codes: Ints, coarse: Ints, is_ordered: bool, values: Floats | None) -> None:
        """Each argument but `is_ordered` has an entry for each row.

        Args:
            codes, coarse: The row's bin, and the histogram's bin that holds that one.
            values: With a direction, numbers that rise that way.
        """
        counts = tally(codes)
        groups = (np.cumsum(counts > 0, dtype=np.int32) - 1)[codes]
        self._filled = np.flatnonzero(counts)
        population = counts[self._filled]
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
        self._total = float(population.sum())
        self._shares = population / population.sum()
        self._ranks = np.cumsum(self._shares) - self._shares / 2
        self.shares = self._shares if self._is_ordered and len(population) > 2 else None
        self._small = small_flows(self._shares, self._firsts, self._is_ordered)
        self._histogram = Histogram(population, self._firsts)
        self._families: list[Family] = [self._histogram, *self._small]
        self._directions = None
        if (means := self._means) is not None and len(population) > 1:
            ranks = self._ranks * np.sign(means[-1] - means[0])
            values, ranks = self._standardised(means), self._standardised(ranks)
            self._directions = np.stack(
                [values, ranks, values**2, _surprisals(means, self._shares)]
            )

    def using(self, densities: Densities) -> Self:
        model, splines = copy(self), densities.splines
        free = self._histogram if splines is None else TrainedSplines(splines, self._shares)
        model._families = [free, *(self._small if densities.has_small_flows else [])]
        return model

    def fit(self, sums: Array) -> Fit:
        xp = namespace(sums)
        counts = np.ascontiguousarray(sums.T, dtype=float) if xp is np else sums.T
        nats, log_ratio = best_fit(self._families, counts)
        if (directions := self._directions) is None:
            return Fit(
                nats, 1.0, xp.ones_like(nats, dtype=xp.bool), lambda: log_ratio().T, log_ratio
            )
        in_direction, relevance = self._judge_direction(counts, nats, directions)

        def gradient() -> Array:
            # The fit is at its optimum, so its own response to the counts adds nothing.
            return xp.where(in_direction[:, None], log_ratio().T, directions[:2].mean(0))

        return Fit(nats, 1.0, in_direction, gradient, log_ratio, relevance)

    def novelty(self, earlier: Numbers, diversity: float) -> Floats:
        """Return log(p / q), where q stands for both terms of the paper's Appendix C.

        KL(S ‖ p) + λ · mean KL(S ‖ p_k) = (1 + λ) · KL(S ‖ q) + const, where q is the weighted
        geometric mean of p and the p_k. Leaving the constant out keeps size alone from earning it.
        """
        ratios = np.log(smoothed(earlier, self._shares) / self._shares).mean(axis=0)
        tilt = diversity / (1 + diversity) * ratios
        return np.asarray(np.log(self._shares @ np.exp(tilt)) - tilt)

    def contrasts(self) -> Floats:
        """Return slow waves over an ordered target, or else its commonest classes."""
        count = min(CONTRASTS, len(self._shares) - 1)
        if self._is_ordered:
            shapes = np.cos(np.pi * np.outer(self._ranks, np.arange(1, count + 1)))
        else:
            commonest = np.argsort(-self._shares, kind="stable")[:count]
            shapes = np.arange(len(self._shares))[:, None] == commonest
        roots = np.sqrt(self._shares)[:, None]
        return np.asarray(np.linalg.qr(np.hstack([roots, roots * shapes]))[0][:, 1:] / roots)

    def _judge_direction(
        self, counts: Array, nats: Array, directions: Array
    ) -> tuple[Array, Array]:
        """Return whether the mean lies the way asked, and the share of the nats that count.

        The mean must do so by more than a wider spread would explain. The divergence counts up to
        what the shift gives, or what a lean toward that end could. So a narrow peak of middling
        values counts for little.
        """
        xp, size = namespace(counts), counts.sum(0)
        by_value, by_rank, squares, by_lean = product(directions, counts)
        # A shift of z standard deviations is worth about z² / 2 nats a row.
        by_shift = xp.maximum(by_value, by_rank).clip(min=0) ** 2 / (2 * size).clip(min=1e-9)
        # The mean of all rows strays too, and most of all where the other rows are the wider.
        share = size / self._total
        variance = xp.maximum(
            squares, (1 - share) ** 2 * squares + share**2 * (self._total - squares)
        )
        is_clear = by_value**2 > tuning.CLEAR_SHIFT**2 * variance
        in_direction = ((by_shift >= tuning.LEAST_SHIFT * nats) | is_clear) & (by_value > 0)
        relevance = xp.maximum(by_shift, by_lean) / nats.clip(min=1e-9)
        return in_direction, xp.where(in_direction, relevance.clip(max=1), 1)

    def _standardised(self, scores: Floats) -> Floats:
        centred = scores - self._shares @ scores
        return np.asarray(centred / np.sqrt(self._shares @ centred**2))


def _surprisals(values: Floats, shares: Floats) -> Floats:
    """Return each bin's mean of −log S − 1, where S is the share of the rows with a higher value.

    A density whose ratio to the population's only rises is a mixture of upper tails. For a tail,
    the mean of this score is its divergence. So by convexity it bounds that of any such density.
    """
    places = np.unique(-values, return_inverse=True)[1]
    own = np.bincount(places, shares)
    tails = own.cumsum()
    return np.asarray((np.diff(-tails * np.log(tails), prepend=0) / own)[places])


class ShiftModel(TargetModel):
    """Each row adds 1, and for each of a few effects its residual, that one's square and its size.

    A subgroup is fitted by a normal shift in the one effect that gains most for its cost.
    """

    power = 0.5

    def __init__(self, residuals: Sequence[Scores], costs: Sequence[float], sign: int) -> None:
        """A subgroup needs a few rows in each of the `arms` of the effect that fits it."""
        columns: list[Floats] = [np.ones(len(residuals[0].values))]

        def place(values: Floats) -> int:
            """Return a sum's place. Equal sums, such as most effects' sizes, share one."""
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
        self._fewest = np.clip(total[self._arms] // 4, 2, tuning.FEWEST_ARM_ROWS)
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

    def fit(self, sums: Array) -> Fit:
        xp, totals = namespace(sums), sums[:, self._values]
        # A pseudo-count keeps the shift of a subgroup with next to no size finite.
        sizes = sums[:, self._sizes].clip(min=0) + 1
        shifts = (totals - self._means * (sizes - 1)) / sizes
        gains = sizes * shifts**2 / (2 * self._variances) - self._costs
        is_its_way = _lies_its_way(shifts, self._sign)
        is_allowed = is_its_way & (sums[:, self._arms] >= self._fewest).all(2)
        effects = xp.where(is_allowed, gains, -np.inf).argmax(1)
        best, variances = (
            (xp.arange(len(sums), device=sums.device), effects),
            self._variances[effects],
        )

        def gradient() -> Array:
            shift = xp.where(is_its_way[best], shifts[best], self._sign)
            by_size = -shift * (self._means[effects] + is_its_way[best] * shift / 2)
            uphill = xp.zeros_like(sums)
            uphill[best[0], self._values[effects]] = shift / variances
            uphill[best[0], self._sizes[effects]] += by_size / variances
            return uphill

        own = (sums[:, self._squares] - totals**2 / sizes) / sizes
        noise = (own[best] / variances).clip(min=1)  # A wider subgroup's mean strays further.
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


def _lies_its_way(shifts: Array, sign: int) -> Array:
    xp = namespace(shifts)
    return sign * shifts > 0 if sign else xp.ones_like(shifts, dtype=xp.bool)


def _standard_residuals(scores: Scores) -> Floats:
    values = winsorized(scores.values) / (abs(scores.values).max() or 1)
    values -= scores.sizes * values.sum() / (scores.sizes.sum() or 1)
    return np.asarray(values / (values.std() or 1))


class RateModel(TargetModel):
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
        self._variance = self._dispersion = max(float(values[:, 3].mean()), 1e-9)

    def against(self, population: Numbers) -> "RateModel":
        size, events, expected, squares = population.clip(1e-9).tolist()
        model = copy(self)
        model._rate, model._variance = events / expected, squares / size
        model._dispersion = squares / max(events, expected)
        return model

    def fit(self, sums: Array) -> Fit:
        xp, (size, events, usual, squares) = namespace(sums), sums.T.clip(min=1e-9)
        expected = self._rate * usual
        # Half an event keeps the log-ratio of a subgroup with none finite.
        log_ratio = xp.log((events + self._dispersion / 2) / (expected + self._dispersion / 2))
        in_direction = _lies_its_way(log_ratio, self._sign)

        def gradient() -> Array:
            tilt = xp.where(in_direction, log_ratio, self._sign * 0.1)
            columns = [0 * tilt, tilt, -self._rate * xp.expm1(tilt), 0 * tilt]
            return xp.stack(columns, 1) / self._dispersion

        own = (squares - (events - usual) ** 2 / size) / xp.maximum(events, expected)
        half_deviance = events * xp.log(events / expected) - events + expected
        nats = half_deviance / self._dispersion - CHANCE_NATS
        return Fit(nats, (own / self._dispersion).clip(min=1), in_direction, gradient)

    def novelty(self, earlier: Numbers, diversity: float) -> Floats:
        """The ratio is taken to a rate that has moved toward the earlier rules' rates."""
        ratios = (earlier[:, 1] + 0.5) / (earlier[:, 2] + 0.5)
        moved = diversity / (1 + diversity) * np.log(ratios).mean()
        return np.asarray(np.array([0, -moved, np.expm1(moved), 0]) / self._dispersion)

    def contrasts(self) -> Floats:
        return np.asarray(np.array([[0], [1], [-self._rate], [0]]) / np.sqrt(self._variance))


class WeightedModel(TargetModel):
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
        self.shares, self.starts = self._model.shares, model.starts

    def using(self, densities: Densities) -> Self:
        model = copy(self)
        model._model = self._model.using(densities)
        return model

    def against(self, population: Numbers) -> "WeightedModel":
        model = copy(self)
        model._model = self._model.against(self._weighted(population[None])[0])
        return model

    def fit(self, sums: Array) -> Fit:
        depth = self.statistics.depth
        total, squares = (sums[:, j::depth].sum(1).clip(min=1e-9) for j in (0, self._depth))
        precision = total / squares
        fit = self._model.fit(self._weighted(sums) * precision[:, None])
        nats, noise = fit.nats / precision, fit.noise / precision
        return fit._replace(nats=nats, noise=noise, gradient=lambda: self._padded(fit.gradient()))

    def novelty(self, earlier: Numbers, diversity: float) -> Floats:
        novelty = self._model.novelty(self._weighted(earlier), diversity)
        return np.asarray(self._padded(novelty[None])[0])

    def contrasts(self) -> Floats:
        return np.asarray(self._padded(self._model.contrasts().T).T)

    def _weighted(self, sums: Array) -> Array:
        """Return the inner model's sums: [subgroups, sums]."""
        groups = self.statistics.group_count
        own = sums.reshape(len(sums), groups, self.statistics.depth)[..., : self._depth]
        return own.reshape(len(sums), groups * self._depth)

    def _padded(self, values: Array) -> Array:
        """The inverse of `_weighted`, with zeros for the sums that it drops."""
        xp, own = (
            namespace(values),
            values.reshape(len(values), self.statistics.group_count, self._depth),
        )
        zeros = xp.zeros_like(own[..., :1])
        return xp.concatenate([own, zeros, zeros], 2).reshape(len(values), self.statistics.width)
