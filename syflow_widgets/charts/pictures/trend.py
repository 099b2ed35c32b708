"""The target against the column of a slope, as a binned scatter plot with a line."""

from collections.abc import Hashable, Sequence
from functools import cached_property

import numpy as np

from syflow_widgets.arrays import Bools, Floats, Ints
from syflow_widgets.charts.bins import Bins
from syflow_widgets.charts.pictures.base import Picture, Term
from syflow_widgets.charts.plot import GREY, Plot, Series
from syflow_widgets.questions import Effect, Sides, presentation_of
from syflow_widgets.questions.reporting import COVARIATE_QUANTILES
from syflow_widgets.stats.estimates import Scores

# A point is drawn only if it rests on this share of its group, and never if on a single row.
LEAST_SHARE = 0.02


class Trend(Picture):
    """A layer holds Σw, Σwx and Σwy for each bin of x, and then three sums for the line.

    x is the slope's column less what the other columns predict of it, moved to its overall mean
    x₀. y is the target as it was observed, so that each group's points lie at its own level. In
    the sums, x runs from 0 to 1 along the `axis`, and y is measured in `units`.

    The line has the adjusted slope that sentences quote. That is the least-squares slope of v on x,
    where v is the target less what the other columns predict. Its sums are Σwx², Σwxv and Σwv.
    """

    @staticmethod
    def key(effect: Effect) -> Hashable:
        return effect

    @property
    def title(self) -> str:
        return self.effect.measure.axis_title(self.target)

    @property
    def across(self) -> str:
        """The name of the slope's column."""
        return self.question.contrast.input.name

    @cached_property
    def places(self) -> Floats:
        """The mean of the slope's adjusted column in each bin, over all rows."""
        known = self.target.known
        codes = self._codes[known]
        return np.bincount(codes, self._adjusted[0][known]) / np.bincount(codes)

    @property
    def bin_count(self) -> int:
        return len(self.places)

    @cached_property
    def axis(self) -> Bins:
        margin = float(np.ptp(self.places)) / 8 or 1
        return Bins("number", self.places[[0, -1]] + [-margin, margin], np.empty(0, dtype=int))

    @cached_property
    def units(self) -> tuple[float, float]:
        """The origin of y and its unit, which keep the sums near 1 for any target."""
        heights = self.heights(self.target.known)
        return float(heights.mean()), float(np.ptp(heights)) or 1

    def heights(self, rows: Bools) -> Floats:
        """Return the mean target of these rows in each bin."""
        bins = (rows & (self._codes == code) for code in range(len(self.places)))
        return np.array([*map(self._observed.ratio, bins)])

    @cached_property
    def _adjusted(self) -> tuple[Floats, Scores]:
        """Each row's x and y in the added-variable plot, whose slope is the adjusted one."""
        across, scores = presentation_of(self.question).trend(self.effect.measure)
        return across, scores._replace(weights=self.target.weights)

    @cached_property
    def _observed(self) -> Scores:
        scores = self.question.outcome.observed(self.effect.measure, self.question.everyone)
        return scores._replace(weights=self.target.weights)

    @cached_property
    def _codes(self) -> Ints:
        known, across = self.target.known, self._adjusted[0]
        found = np.quantile(across[known], COVARIATE_QUANTILES).searchsorted(across[known])
        codes = np.full(len(across), -1)
        codes[known] = np.unique(found, return_inverse=True)[1]
        return codes

    @cached_property
    def _terms(self) -> list[Term]:
        observed, (across, adjusted), known = self._observed, self._adjusted, self.target.known
        (low, high), (origin, unit) = self.axis.edges, self.units
        x, scale = (across - low) / (high - low), observed.sizes.mean()
        w = observed.sizes / scale
        wy = (observed.values - origin * observed.sizes) / unit / scale
        wv = (adjusted.values - observed.ratio(known) * adjusted.sizes) / unit / scale
        binned = (Term(self._codes, self.bin_count, each) for each in (w, w * x, wy))
        return [*binned, *map(Term.total, (w * x**2, x * wv, wv))]

    def series(self, rows: Bools, sides: Sides | None) -> list[Series]:
        *binned, xx, xv, v = self.profile(rows)
        sizes, xs, ys = sums = np.reshape(binned, (3, -1))
        (size, x, y), (origin, unit) = sums.sum(axis=1), self.units
        counts = np.bincount(self._codes[rows], minlength=len(sizes))
        with np.errstate(divide="ignore", invalid="ignore"):
            places, slope = xs / sizes, (xv - x * v / size) / (xx - x * x / size)
            is_shown = (sizes > LEAST_SHARE * size) & (counts > 1) & (abs(places - 0.5) <= 0.5)
            heights, line = ys / sizes, y / size + slope * (places - x / size)
        heights, line = (np.where(is_shown, origin + unit * x, np.nan) for x in (heights, line))
        places = np.interp(places, [0, 1], self.axis.edges)
        return [Series("", GREY, heights, places=places, line=line)]

    def _plot(self, series: Sequence[Series]) -> Plot:
        across = f"{self.across}, with the other columns held equal"
        is_share = self.effect.measure.scale == "percent"
        return Plot("trend", self.axis, series, across, self.title, is_share)
