"""What is drawn of a question: histograms, rates, survival curves or a trend.

The report and Altair get whole plots. The explorer gets the same steps and points, to add up.
"""

import math
from collections.abc import Callable
from typing import NamedTuple, cast

import numpy as np

from syflow_widgets.arrays import Bools, Floats, Ints
from syflow_widgets.charts.bins import Bins, axis_title, bin_levels, bin_target, round_step
from syflow_widgets.charts.plot import Layer, Plot
from syflow_widgets.questions import Effect, Question, Sides
from syflow_widgets.questions.column import expected_weights
from syflow_widgets.questions.event import Event
from syflow_widgets.questions.parts import Chart
from syflow_widgets.questions.question import BLOCK_QUANTILES
from syflow_widgets.stats.estimates import Scores
from syflow_widgets.table import Target

EXPECTED = "expected"
MOST_STEPS = 160
LAST_QUANTILE = 0.995  # A curve says little where so few rows are left.


class Trend(NamedTuple):
    """Each row's score, in bins of the column that it is drawn against."""

    title: str
    codes: Ints
    across: Floats
    scores: Scores

    @classmethod
    def of(cls, question: Question, effect: Effect) -> "Trend":
        target, (across, scores) = question.target, question.contrast.trend(effect.measure)
        known = across[target.known]
        found = np.quantile(known, BLOCK_QUANTILES).searchsorted(known)
        codes = np.full(len(across), -1)
        codes[target.known] = np.unique(found, return_inverse=True)[1]
        title = effect.measure.axis_title(target)
        return cls(title, codes, across, scores._replace(weights=target.weights))

    @property
    def places(self) -> Floats:
        """The mean of each bin."""
        known = self.codes >= 0
        return np.bincount(self.codes[known], self.across[known]) / np.bincount(self.codes[known])

    @property
    def axis(self) -> Bins:
        margin = float(np.ptp(self.places)) / 8 or 1
        return Bins("number", self.places[[0, -1]] + [-margin, margin], np.empty(0, dtype=int))

    def heights(self, rows: Bools) -> Floats:
        return np.array(
            [self.scores.ratio(rows & (self.codes == j)) for j in range(len(self.places))]
        )


def survival_steps(target: Target) -> Bins:
    """A row is in the first step that ends at its time or later, or else just past them all."""
    times = target.values[target.known]
    last = float(np.quantile(times, LAST_QUANTILE)) or float(times.max())
    width = round_step(last / MOST_STEPS)
    width = math.ceil(width) if (times == times.round()).all() else width
    edges = width * np.arange(math.ceil(last / width) + 1.0)
    codes = (edges.searchsorted(target.values) - 1).clip(0)
    return Bins("number", edges, np.where(target.known, codes, -1))


def expected_survival(sides: Sides, times: Floats) -> Floats:
    """The subgroup's curve, if its given columns alone set its risk."""
    risks, hazards = cast(Event, sides.question.outcome).expected_hazards(sides, times)
    rows = np.flatnonzero(sides.rows[0])
    rows = rows[:: len(rows) // 5_000 + 1]
    weights = sides.question.target.weights_of(rows)
    return np.asarray(np.average(np.exp(-np.outer(hazards, risks[rows])), axis=1, weights=weights))


def layer_weights(question: Question, arm: int | None) -> dict[str, Floats]:
    weights = question.target.weights
    layers = question.contrast.layers(arm)
    return {name: own if weights is None else own * weights for name, own in layers.items()}


def plots_of(sides: Sides, effect: Effect, label: str, others: str) -> list[Plot]:
    """`others` names the rows that the subgroup is set against."""
    return _PLOTS[sides.question.chart](sides, effect, (label, others))


def _has_expected(sides: Sides) -> bool:
    return sides.design is not None and all(x.any() for x in sides.rows) and not sides.is_stand_in


def _by_arm(
    sides: Sides,
    effect: Effect,
    names: tuple[str, str],
    plot: Plot,
    heights: Callable[[Bools, Floats], Floats],
) -> list[Plot]:
    """The two arms inside the subgroup, and then outside it. Empty if there are no arms."""
    layers = layer_weights(sides.question, effect.arm).items()
    plots, adjusted = [], ", adjusted" * bool(sides.question.contrast.adjusted_for)
    for name, rows in zip(names, sides.rows, strict=True) if layers else ():
        control, arm = (
            Layer(each, heights(rows & (weights > 0), weights)) for each, weights in layers
        )
        plots.append(
            plot._replace(title=f"{plot.title} in {name}{adjusted}", subject=arm, backdrop=control)
        )
    return plots


def _histograms(sides: Sides, effect: Effect, names: tuple[str, str]) -> list[Plot]:
    target = sides.question.target
    bins = bin_target(target, [sides.mask])
    backdrop = Layer("all rows", bins.shares(target.known))
    plot = Plot(axis_title(target, bins), bins, Layer(names[0], bins.shares(sides.mask)), backdrop)
    if plots := _by_arm(sides, effect, names, plot, lambda rows, x: bins.weighted(x).shares(rows)):
        return plots
    if _has_expected(sides):
        counts = np.bincount(
            bins.codes[sides.population], expected_weights(sides), len(bins.population)
        )
        plot = plot._replace(backdrop=Layer(EXPECTED, counts.clip(0) / counts.clip(0).sum()))
    return [plot]


def _rates(sides: Sides, effect: Effect, names: tuple[str, str]) -> list[Plot]:
    target = sides.question.target
    scores = sides.question.outcome.observed(effect.measure, sides)

    def rate(rows: Bools, weights: Floats | None) -> Floats:
        return np.array([scores._replace(weights=weights).ratio(rows)])

    own, rest = (
        Layer(x, rate(rows, target.weights)) for x, rows in zip(names, sides.rows, strict=True)
    )
    bins = bin_levels(np.empty(0, dtype=int), ["rate"])[0]
    plot = Plot(effect.measure.noun(target).removeprefix("the rate of "), bins, own, rest, "rates")
    if plots := _by_arm(sides, effect, names, plot, rate):
        return plots
    if _has_expected(sides):
        plot = plot._replace(backdrop=Layer(EXPECTED, np.array([sides.estimate(effect).baseline])))
    return [plot]


def _survival(sides: Sides, effect: Effect, names: tuple[str, str]) -> list[Plot]:
    target, outcome = sides.question.target, cast(Event, sides.question.outcome)
    steps = survival_steps(target)

    def curve(rows: Bools, weights: Floats | None = None) -> Floats:
        return outcome.life_table(rows, weights).survival_at(steps.edges)

    own, rest = map(Layer, names, map(curve, sides.rows))
    plot = Plot(f"Survival by {axis_title(target, steps)}", steps, own, rest, "survival")
    if plots := _by_arm(sides, effect, names, plot, curve):
        return plots
    if _has_expected(sides):
        plot = plot._replace(backdrop=Layer(EXPECTED, expected_survival(sides, steps.edges)))
    return [plot]


def _trend(sides: Sides, effect: Effect, names: tuple[str, str]) -> list[Plot]:
    trend = Trend.of(sides.question, effect)
    own, rest = map(Layer, names, map(trend.heights, sides.rows))
    title = f"{trend.title} by {sides.question.contrast.input.name}, with other columns held equal"
    return [Plot(title, trend.axis, own, rest, "trend", trend.places)]


_PLOTS: dict[Chart, Callable[[Sides, Effect, tuple[str, str]], list[Plot]]] = {
    "histogram": _histograms,
    "rates": _rates,
    "survival": _survival,
    "trend": _trend,
}
