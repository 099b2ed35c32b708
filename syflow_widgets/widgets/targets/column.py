"""A target of one column, as histograms, rates, survival curves or a trend.

A twin profile has two halves: the control's and an arm's, or else what some rows have and what
the given columns lead one to expect of them.
"""

import math
from abc import abstractmethod
from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd

from syflow_widgets.arrays import Bools, Floats, Ints, Numbers
from syflow_widgets.charts.bins import SAMPLE_ROWS, Bins, axis_unit, bin_numbers, bin_target
from syflow_widgets.charts.pictures import Trend, expected_survival, layer_weights, survival_steps
from syflow_widgets.questions import Effect, Goal, Question, Sides
from syflow_widgets.questions.column import expected_weights
from syflow_widgets.questions.event import Event
from syflow_widgets.questions.parts import Chart
from syflow_widgets.rules import Interval, Levels, Rule, find_column
from syflow_widgets.search.split import DataSplit
from syflow_widgets.stats.estimates import Scores
from syflow_widgets.stats.regression import Controls
from syflow_widgets.stats.weighted import mean, median
from syflow_widgets.table import Target
from syflow_widgets.table.formatting import MILLISECONDS_A_DAY, on_the_clock, value_formatter
from syflow_widgets.widgets import encoding, payloads
from syflow_widgets.widgets.payloads import Exact, Group, Mark
from syflow_widgets.widgets.targets.base import TargetView, cells_of, count_pairs, given_values

# A log axis is offered once the values span this factor.
WIDE_RANGE = 10
# The bars are too coarse for the median of a skewed target, so a drag reads it off these.
_TAILS = 0.5 ** np.arange(7, 12)
QUANTILES = np.concatenate([_TAILS, np.arange(1, 80) / 80, 1 - _TAILS])
FEWEST_IN_TAIL = 5


class Entry(NamedTuple):
    """One part of a profile. Each row adds its value, or 1, to the sum that its code names."""

    codes: Ints
    width: int
    values: Floats | None = None


class ColumnView(TargetView):
    def __init__(self, split: DataSplit, effect: Effect, is_bare: bool) -> None:
        super().__init__(split)
        self._column, self._effect = effect.column, effect._replace(column=None)
        self._question = split.question.columns[effect.column or 0]
        self._target = self._question.target
        self._arms = {} if is_bare else layer_weights(self._question, effect.arm)
        has_given = bool(self._question.adjustment.names)
        self._expects = has_given and not (is_bare or self._question.contrast.treatment(effect.arm))

    @property
    @abstractmethod
    def _entries(self) -> list[Entry]: ...

    @cached_property
    def _layers(self) -> list[tuple[Floats | None, list[Entry]]]:
        """A chart that prints each arm's figure takes it from the scores, as the card does."""
        question, weights = self._question, self._target.weights
        prints = self._arms and self._prints_figures
        if arms := prints and question.contrast.arm_scores(question.everyone, self._effect):
            return [(weights, self._entries_of(each)) for each in arms]
        return [(each, self._entries) for each in self._arms.values() or (weights,)]

    @property
    def _prints_figures(self) -> bool:
        return False

    def _entries_of(self, scores: Scores) -> list[Entry]:
        raise NotImplementedError

    def _exact(self, rows: Bools, weights: Floats | None) -> Exact:
        """What the page can only estimate from a profile."""
        return {"median": None}

    def _expected(self, sides: Sides, rows: Bools, bins: Ints, count: int) -> Numbers:
        """As `profiles`, from the regression in which the subgroup of `sides` is compared."""
        raise NotImplementedError

    def _exact_expected(self, sides: Sides) -> Exact:
        return {"median": None}

    @property
    def _shared(self) -> payloads.OneColumn:
        everyone = self.group(np.ones_like(self._target.known))
        control, arm = [*self._arms] or ("", "")
        return {
            "name": self._target.name,
            "arms": (control, arm) if arm else None,
            "isAdjusted": bool(arm and self._question.contrast.adjusted_for),
            "all": everyone,
        }

    def group(self, mask: Bools, sides: Sides | None = None) -> Group:
        rows, sides = mask & self._target.known, sides and sides.of_column(self._column)
        profile = self._profiles(rows, np.zeros(len(mask), dtype=np.int8), 1, sides)[0]
        exact = [self._exact(rows & (x > 0), x) for x in self._arms.values()]
        exact = exact or [self._exact(rows, self._target.weights)]
        if self._expects and sides and all(x.any() for x in sides.rows) and not sides.is_stand_in:
            exact.append(self._exact_expected(sides))
        group = {
            "size": int(np.count_nonzero(mask)),
            "profile": encoding.counts(profile),
            **exact[0],
        }
        return cast(Group, group | {"twin": exact[1]} if len(exact) > 1 else group)

    def profiles(self, mask: Bools, bins: Ints, count: int, sides: Sides | None = None) -> Numbers:
        return self._profiles(
            mask & self._target.known, bins, count, sides and sides.of_column(self._column)
        )

    def _profiles(self, rows: Bools, bins: Ints, count: int, sides: Sides | None) -> Numbers:
        parts = []
        for weights, entries in self._layers:
            for codes, width, values in entries:
                factors = [each[rows] for each in (weights, values) if each is not None]
                added = np.prod(factors, axis=0) if factors else None
                parts.append(count_pairs(bins[rows], count, codes[rows], width, added))
        if self._expects:
            sides = sides or self._question.everyone
            sides = (
                sides.with_mask(sides.mask & False)
                if sides.mask.all() or (sides.rows[0].any() and sides.is_stand_in)
                else sides
            )
            parts.append(self._expected(sides, rows & sides.population, bins, count))
        return np.hstack(parts)

    def columns(self, rows: Ints) -> list[tuple[str, list[Any]]]:
        table = self._split.table
        names = [name for names in table.named.values() for name in names or ()]
        features = {str(feature.name) for feature in table.features}
        return [given_values(each, table.frame, rows) for each in table.target.columns] + [
            (name, cells_of(find_column(table.frame, name).iloc[rows]))
            for name in dict.fromkeys(names)
            if name not in features
        ]

    def _mark(self, value: float) -> Mark:
        at = np.array([value])
        if self._target.holds_dates:
            at = on_the_clock(at * MILLISECONDS_A_DAY, self._target.zone)
        return encoding.mark(at[0], at[0], value_formatter(self._target)(value))


class HistogramView(ColumnView):
    @cached_property
    def _bins(self) -> Bins:
        """With a bar for every class, however many there are."""
        return bin_target(self._target, most=len(self._target.classes))

    @cached_property
    def _log_bins(self) -> Bins | None:
        return _bin_logarithms(self._target) if self._bins.kind in ("number", "integer") else None

    @cached_property
    def _quantiles(self) -> tuple[Bins, Floats] | None:
        return None if self._bins.kind == "levels" else _bin_quantiles(self._target)

    @cached_property
    def _entries(self) -> list[Entry]:
        every = self._bins, self._log_bins, self._quantiles and self._quantiles[0]
        return [Entry(bins.codes, len(bins.edges) - 1) for bins in every if bins]

    @property
    def _prints_figures(self) -> bool:
        has_two = len(self._target.classes) == 2 or self._target.is_zero_or_one
        return has_two and len(self._bins.labels) == 2

    def _entries_of(self, scores: Scores) -> list[Entry]:
        observed = self._question.outcome.observed(self._effect.measure, self._question.everyone)
        bars = self._bins.codes[self._target.known & (observed.values == 1)]
        sums = [scores.sizes - scores.values, scores.values][:: 1 if bars[0] else -1]
        return [Entry(np.zeros(len(each), dtype=np.int8), 1, each) for each in sums]

    def payload(self) -> payloads.SingleTarget:
        return {
            **self._shared,
            "kind": "single",
            "unit": axis_unit(self._target),
            "linear": encoding.histogram(self._bins),
            "log": encoding.histogram(self._log_bins, "log") if self._log_bins else None,
            "quantiles": [*map(self._mark, self._quantiles[1].tolist())] if self._quantiles else [],
        }

    def values_in(self, first: int, last: int, is_log: bool) -> Rule | Hashable:
        target, bins = self._target, (is_log and self._log_bins) or self._bins
        name = target.name if target.column is None else target.column
        if bins.kind == "levels":
            found = np.unique(
                target.values[target.known & (bins.codes >= first) & (bins.codes <= last)]
            )
            levels = [
                target.classes[x] if target.classes else self._bound(x) for x in found.tolist()
            ]
            is_class = len(levels) == 1 and (target.classes or len(bins.labels) == 2)
            return levels[0] if is_class else Rule([Levels(name, levels)])
        edges = [float(f"{10**x:.3g}") if is_log else x for x in bins.edges[[first, last + 1]]]
        if bins.kind == "integer":
            edges = [*map(math.ceil, edges)]
        is_open = first == 0, last == len(bins.edges) - 2
        lower, upper = (None if x else self._bound(y) for x, y in zip(is_open, edges, strict=True))
        return Rule([Interval(name, lower, upper)])

    def _bound(self, place: float) -> Any:
        """A place on the axis, as a rule would write it."""
        target = self._target
        if target.holds_dates:
            return pd.Timestamp(round(place), unit="ms").tz_localize(
                target.zone, True, "shift_forward"
            )
        if target.unit:
            return pd.Timedelta(f"{place:f} {target.unit}")
        return int(place) if place % 1 == 0 else float(f"{place:.15g}")

    def _exact(self, rows: Bools, weights: Floats | None) -> Exact:
        return self._median(self._target.values[rows], None if weights is None else weights[rows])

    def _exact_expected(self, sides: Sides) -> Exact:
        return self._median(self._target.values[sides.population], expected_weights(sides))

    def _median(self, values: Floats, weights: Floats | None) -> Exact:
        has_none = self._bins.kind == "levels" or not len(values)
        return {"median": None if has_none else self._mark(median(values, weights))}

    def _expected(self, sides: Sides, rows: Bools, bins: Ints, count: int) -> Numbers:
        """A regression for each bar. One that is all but empty can come out just below 0."""
        from scipy.sparse import csr_array, hstack  # Slow to import.

        population, inside = sides.population, sides.inside
        weights = (
            np.ones(len(inside))
            if self._target.weights is None
            else self._target.weights[population]
        )

        def flags(codes: Ints, width: int, values: Floats) -> Any:
            places = np.arange(len(inside)), codes[population].clip(0)
            return csr_array((values, places), shape=(len(inside), width))

        bars = hstack([flags(codes, width, weights) for codes, width, _ in self._entries])
        controls = Controls(sides.design, weights)
        membership = inside - controls.fit(weights * inside)
        effects = bars.T @ membership / max(weights @ membership**2, 1e-9)
        sums = (controls.design.T @ bars).toarray() - np.outer(
            controls.design.T @ (weights * inside), effects
        )
        chosen = flags(bins, count, weights * rows[population])
        return np.asarray(chosen.T @ controls.design @ controls.solve(sums))


class RatesView(ColumnView):
    @cached_property
    def _means(self) -> list[float]:
        known, columns = self._target.known, (self._target.values, self._question.outcome.exposure)
        return [mean(each[known], self._target.weights_of(known)) for each in columns]

    @cached_property
    def _entries(self) -> list[Entry]:
        return self._entries_of(Scores(self._target.values, self._question.outcome.exposure))

    @property
    def _prints_figures(self) -> bool:
        return True

    def _entries_of(self, scores: Scores) -> list[Entry]:
        codes, columns = np.zeros(len(scores.values), dtype=np.int8), (scores.values, scores.sizes)
        return [Entry(codes, 1, each / own) for each, own in zip(columns, self._means, strict=True)]

    def payload(self) -> payloads.RatesTarget:
        name = self._effect.measure.noun(self._target).removeprefix("the rate of ")
        return {
            **self._shared,
            "kind": "rates",
            "name": name,
            "rate": self._means[0] / self._means[1],
        }

    def _expected(self, sides: Sides, rows: Bools, bins: Ints, count: int) -> Numbers:
        scores, chosen = sides.scores(self._effect), rows[sides.population]
        columns = scores.expected(sides.design, sides.inside), scores.sizes
        sums = [np.bincount(bins[rows], scores.weighted(each)[chosen], count) for each in columns]
        return np.asarray(np.column_stack(sums) / self._means)


class SurvivalView(ColumnView):
    @cached_property
    def _steps(self) -> Bins:
        return survival_steps(self._target)

    @property
    def _outcome(self) -> Event:
        return cast(Event, self._question.outcome)

    @cached_property
    def _entries(self) -> list[Entry]:
        endings = Entry(self._steps.codes, len(self._steps.edges))
        return [endings._replace(values=self._outcome.input.column), endings]

    def payload(self) -> payloads.SurvivalTarget:
        steps = encoding.histogram(Bins("number", self._steps.edges, np.empty(0, dtype=int)))
        return {**self._shared, "kind": "survival", "unit": axis_unit(self._target), "steps": steps}

    def _exact(self, rows: Bools, weights: Floats | None) -> Exact:
        table = self._outcome.life_table(rows, weights)
        return self._curve(table.survival_at(self._steps.edges), table.median)

    def _exact_expected(self, sides: Sides) -> Exact:
        curve = expected_survival(sides, self._steps.edges)
        return self._curve(curve, self._steps.edges[curve <= 0.5].min(initial=math.inf))

    def _curve(self, shares: Floats, middle: float) -> Exact:
        mark = self._mark(middle) if math.isfinite(middle) else None
        return {"median": mark, "survival": encoding.shares(shares[~np.isnan(shares)])}

    def _expected(self, sides: Sides, rows: Bools, bins: Ints, count: int) -> Numbers:
        """The life table that the rows would have with their expected risks, and no censoring."""
        risks, hazards = self._outcome.expected_hazards(sides, self._steps.edges)
        # Rows of nearly one risk share a curve, so that no curve is worked out for each row.
        levels, codes = np.unique(np.log(risks[rows]).round(1), return_inverse=True)
        counts = count_pairs(bins[rows], count, codes, len(levels), self._target.weights_of(rows))
        curves = np.exp(-np.outer(np.exp(levels), hazards))
        endings = counts @ -np.diff(curves, append=0)
        return np.hstack([endings[:, :-1], 0 * endings[:, -1:], endings])


class TrendView(ColumnView):
    @cached_property
    def _trend(self) -> Trend:
        return Trend.of(self._question, self._effect)

    @cached_property
    def _units(self) -> tuple[float, float]:
        """What the profile's values count from, and what they count in."""
        heights = self._trend.heights(self._target.known)
        return float(heights.mean()), float(np.ptp(heights)) or 1

    @cached_property
    def _entries(self) -> list[Entry]:
        (_, codes, across, scores), (origin, unit) = self._trend, self._units
        low, high = self._trend.axis.edges
        x, y = (across - low) / (high - low), (scores.values - origin * scores.sizes) / unit
        sizes, y = scores.sizes / scores.sizes.mean(), y / scores.sizes.mean()
        binned = [Entry(codes, int(codes.max()) + 1, each) for each in (sizes, sizes * x, y)]
        return binned + [Entry(codes.clip(max=0), 1, each) for each in (sizes * x**2, x * y)]

    def payload(self) -> payloads.TrendTarget:
        return {
            **self._shared,
            "kind": "trend",
            "upward": self._trend.title,
            "across": self._question.contrast.input.name,
            "axis": encoding.histogram(self._trend.axis),
            "bins": len(self._trend.places),
            "units": self._units,
        }


VIEWS: dict[Chart, Callable[[DataSplit, Effect, bool], ColumnView]] = {
    "histogram": HistogramView,
    "rates": RatesView,
    "survival": SurvivalView,
    "trend": TrendView,
}


class PanelsView(TargetView):
    """A chart for each arm or each column, with their profiles end to end."""

    def __init__(self, split: DataSplit, effects: list[Effect]) -> None:
        super().__init__(split)
        self._effects = effects
        self._views = [VIEWS[split.question.chart](split, each, False) for each in effects]

    def payload(self) -> payloads.PanelsTarget:
        question = self._split.question
        names = (question.columns[x.column or 0].contrast.panel_name(x) for x in self._effects)
        return {
            "kind": "panels",
            "name": question.target.name,
            "names": [*names],
            "panels": [cast(Any, view.payload()) for view in self._views],
            "all": self.group(np.ones_like(question.target.known)),
        }

    def panel_of(self, effect: Effect) -> int:
        keys = [_panel_key(self._split.question, each) for each in self._effects]
        own = _panel_key(self._split.question, effect)
        return keys.index(own) if own in keys else 0

    def group(self, mask: Bools, sides: Sides | None = None) -> Group:
        panels = [view.group(mask, sides) for view in self._views]
        profile = [each for panel in panels for each in panel["profile"]]
        return {"size": panels[0]["size"], "profile": profile, "median": None, "panels": panels}

    def profiles(self, mask: Bools, bins: Ints, count: int, sides: Sides | None = None) -> Numbers:
        return np.hstack([view.profiles(mask, bins, count, sides) for view in self._views])

    def columns(self, rows: Ints) -> list[tuple[str, list[Any]]]:
        return self._views[0].columns(rows)


def panels_of(question: Question) -> list[Effect]:
    """An effect for each chart that the question needs."""
    firsts: dict[object, Effect] = {}
    for effect in question.effects(Goal("mean")):
        firsts.setdefault(_panel_key(question, effect), effect)
    return [*firsts.values()]


def _panel_key(question: Question, effect: Effect) -> object:
    """A histogram shows all measures at once, and a trend only one."""
    return effect if question.chart == "trend" else effect[1:]


def _bin_quantiles(target: Target) -> tuple[Bins, Floats]:
    """Narrow bins of about equal counts, and the middle value of each."""
    values = target.values[target.known]
    ordered = np.sort(values[:: 1 + len(values) // SAMPLE_ROWS])
    # A common value gets a bin of its own, so that it never stands for its neighbours.
    tail = min(FEWEST_IN_TAIL / len(ordered), 0.5)
    points = np.quantile(ordered, QUANTILES.clip(tail, 1 - tail), method="lower")
    distinct, repeats = np.unique(points, return_counts=True)
    after = np.searchsorted(ordered, distinct[repeats > 1], side="right")
    starts = np.unique([0, *np.searchsorted(ordered, distinct), *after[after < len(ordered)]])
    middles = ordered[(starts + np.append(starts[1:], len(ordered)) - 1) // 2]
    # The value of one row is that row's data, so it is only told apart from its neighbours.
    is_single = np.searchsorted(ordered, middles, "right") - np.searchsorted(ordered, middles) == 1
    gaps = np.diff(middles, prepend=-np.inf, append=np.inf)
    steps = 10 ** np.floor(np.log10(np.minimum(gaps[:-1], gaps[1:]).clip(1e-300, 1e300)))
    middles = np.where(is_single, (middles / steps).round() * steps, middles)
    bins = np.searchsorted(ordered[starts[1:]], target.values, side="right")
    codes = np.where(target.known, bins, -1).astype(np.int16)
    return Bins(
        "number", np.append(ordered[starts], ordered[-1]), codes, weights=target.weights
    ), middles


def _bin_logarithms(target: Target) -> Bins | None:
    """Bins of log₁₀, for a target with a long upper tail and no negative value."""
    values = target.values[target.known]
    least, most = values.min(), values.max()
    if least < 0 or most < WIDE_RANGE * least or values.mean() < 1.05 * np.median(values):
        return None
    with np.errstate(divide="ignore"):
        bins = bin_numbers(np.log10(target.values), target.known)
    tails = bins.tails[0] or bool(least == 0), bins.tails[1]
    return replace(bins, tails=tails, weights=target.weights)
