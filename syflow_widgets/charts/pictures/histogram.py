"""The distribution of one column: a histogram of numbers, or a bar for each class."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from syflow_widgets.arrays import Bools, Floats, Ints, Numbers
from syflow_widgets.charts.bins import (
    Bins,
    axis_title,
    bin_close_up,
    bin_logarithms,
    bin_target,
    named_bars,
)
from syflow_widgets.charts.pictures.base import Layer, Picture, Quantiles, Term
from syflow_widgets.charts.plot import Plot, Series, colour_of
from syflow_widgets.questions import Goal, Sides
from syflow_widgets.questions.baselines import expected_weights
from syflow_widgets.questions.measures import Classes, Measure
from syflow_widgets.stats.regression import Controls
from syflow_widgets.stats.weighted import median
from syflow_widgets.table import Target

SHARE_TITLE = "Share of each group’s rows"
MOST_BARS = 12
# If one of two classes has less than this share, its bars would be slivers beside the other's.
RARE_SHARE = 0.1


class Histogram(Picture):
    """A layer holds the counts in the `bins`, in the `log_bins` and in the `quantile_bins`."""

    @cached_property
    def bins(self) -> Bins:
        return bin_every_class(self.target)

    @cached_property
    def log_bins(self) -> Bins | None:
        return bin_logarithms(self.target) if self.bins.kind in ("number", "integer") else None

    @cached_property
    def _terms(self) -> list[Term]:
        every = self.bins, self.log_bins
        return [Term(bins.codes, len(bins.edges) - 1) for bins in every if bins]

    @cached_property
    def _class_measures(self) -> list[Measure]:
        """The measure of each bar's share. It is empty unless the question estimates them all."""
        codes = range(2 if self.target.is_zero_or_one else len(self.target.classes))
        measures: list[Measure] = [Classes(codes=(code,)) for code in codes]
        are_estimated = len(measures) == 2 or {*measures} <= {*self.question.outcome.levels(Goal())}
        has_own_bars = len(measures) == len(self.bins.labels) and not any(self.bins.tails)
        return measures if are_estimated and has_own_bars else []

    @cached_property
    def _layers(self) -> list[Layer]:
        """An arm's share of a class comes from the same doubly robust scores as its gap."""
        contrast, everyone = self.question.contrast, self.question.everyone
        measures = self._class_measures if self.arms else []
        has_two = len(measures) == 2
        by_class = [
            contrast.arm_scores(everyone, self._column_effect._replace(measure=measure))
            for measure in measures[has_two:]
        ]
        layers = []
        for arm in zip(*by_class, strict=True):
            shares = [arm[0].sizes - arm[0].values] * has_two + [each.values for each in arm]
            layers.append(Layer([*map(Term.total, shares)], self.target.weights))
        return layers or super()._layers

    def close_up(self, sides: Sides, label: str) -> Plot | None:
        if self.arms or not (bins := bin_close_up(self.target, self.bins, sides.mask)):
            return None
        series = Series(label, colour_of(label), bins.shares(sides.mask))
        return distribution_plot(self.target, bins, [series])._replace(heading="Close-up")

    def _heights(self, sums: Numbers) -> Floats:
        # A regression can predict slightly less than 0 for a bar that is nearly empty.
        counts = sums[: len(self.bins.edges) - 1].clip(0)
        return np.asarray(counts / (counts.sum() or np.nan))

    def _plot(self, series: Sequence[Series]) -> Plot:
        return distribution_plot(self.target, self.bins, series)

    def _with_totals(self, profile: Numbers, sides: Sides) -> Numbers:
        measures = self._class_measures
        if not measures or (self.arms and len(measures) > 2):
            return profile
        if len(measures) == 2:
            second = self._totals(sides, measures[1])
            shares = np.column_stack([1 - second, second])
        else:
            shares = np.column_stack([self._totals(sides, measure) for measure in measures])
        return np.ravel(shares * profile.reshape(shares.shape).sum(axis=1, keepdims=True))

    def _quantiles(self, rows: Bools, weights: Floats | None) -> Quantiles:
        return self._median(self.target.values[rows], None if weights is None else weights[rows])

    def _expected_quantiles(self, sides: Sides) -> Quantiles:
        return self._median(self.target.values[sides.population], expected_weights(sides))

    def _median(self, values: Floats, weights: Floats | None) -> Quantiles:
        has_none = self.bins.kind == "levels" or not len(values)
        return Quantiles() if has_none else Quantiles(median(values, weights))

    def _expected(self, sides: Sides, rows: Bools, bins: Ints, count: int) -> Numbers:
        """Regress each bar on the given columns and the subgroup, and drop the subgroup's part."""
        from scipy.sparse import csr_array, hstack  # SciPy is slow to import.

        population, inside = sides.population, sides.inside
        weights = self.target.weights_of(population)
        weights = np.ones(len(inside)) if weights is None else weights

        def flags(codes: Ints, width: int, values: Floats) -> Any:
            places = np.arange(len(inside)), codes[population].clip(0)
            return csr_array((values, places), shape=(len(inside), width))

        bars = hstack([flags(codes, width, weights) for codes, width, _ in self._terms])
        controls = Controls(sides.design, weights)
        membership = inside - controls.fit(weights * inside)
        effects = bars.T @ membership / max(weights @ membership**2, 1e-9)
        sums = (controls.design.T @ bars).toarray() - np.outer(
            controls.design.T @ (weights * inside), effects
        )
        chosen = flags(bins, count, weights * rows[population])
        return np.asarray(chosen.T @ controls.design @ controls.solve(sums))


def bin_every_class(target: Target) -> Bins:
    """Bin a target, with a bar for every class however many there are."""
    return bin_target(target, most=len(target.classes))


def distribution_plot(target: Target, bins: Bins, series: Sequence[Series]) -> Plot:
    """Plot shares of the bins.

    Of many classes, only those in which the series differ most are drawn. Of two, a rare one is
    drawn alone, so that the scale fits it.
    """
    title = axis_title(target)
    if bins.kind != "levels":
        return Plot("histogram", bins, series, title, SHARE_TITLE)
    overall = bins.population / bins.population.sum()
    bars, heights_title = np.arange(len(overall)), SHARE_TITLE
    if len(bars) == 2 and overall.min() < RARE_SHARE:
        bars = bars[[overall.argmin()]]
        heights_title = f"Share with {target.name} = {bins.labels[bars[0]]}"
    elif len(bars) > MOST_BARS:
        shares = np.nan_to_num([each.heights for each in series])
        gaps = abs(shares[:-1] - shares[-1]).max(axis=0) if len(series) > 1 else shares[0]
        bars = np.argsort(-gaps, kind="stable")[:MOST_BARS]
        choice = "that differ most" if len(series) > 1 else "most common"
        title += f": the {MOST_BARS} of {len(overall):,} {choice}"
    shown = [
        x._replace(heights=x.heights[bars], counts=None if x.counts is None else x.counts[bars])
        for x in series
    ]
    return Plot("bars", named_bars([bins.labels[j] for j in bars]), shown, title, heights_title)
