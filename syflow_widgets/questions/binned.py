"""A question's figure in each of many bins of rows, for a map of the target."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from syflow_widgets.arrays import Bools, Floats, Ints
from syflow_widgets.questions.breakdown import Breakdown
from syflow_widgets.questions.catalogue import presentation_of
from syflow_widgets.questions.estimators import Question, Sides
from syflow_widgets.questions.joint import Correlation
from syflow_widgets.questions.measures import Spread
from syflow_widgets.questions.terms import Choice, Effect
from syflow_widgets.stats.estimates import Estimate, Scores
from syflow_widgets.stats.regression import Controls
from syflow_widgets.stats.target_bins import TargetBins
from syflow_widgets.table.formatting import all_of, significant


class BinnedFigure(NamedTuple):
    """A figure that any set of rows has.

    Attributes:
        title: What it is.
        of: Takes each row's bin, or −1 for none, and the number of bins. It returns each bin's
            figure, which is NaN where the bin has none.
        text: Formats a figure.
        is_difference: Whether it sets some of a bin's rows against others, and so needs more rows.
        is_total: Whether it grows with the number of rows.
    """

    title: str
    of: Callable[[Ints, int], Floats]
    text: Callable[[float], str]
    is_difference: bool = False
    is_total: bool = False


def mapped_effect(choice: Choice) -> Effect:
    """Return the effect that a rule claims, or its level if a few rows could not show that."""
    is_correlation = isinstance(choice.tested.measure, Correlation)
    return choice.levels[0] if is_correlation and choice.levels else choice.tested


def binned_figure(question: Question, effect: Effect, regions: TargetBins | None) -> BinnedFigure:
    """Return an effect's figure. No rule has a part in it, so it cannot show a rule's own edges."""
    sides = replace(question.everyone, regions=regions, known={}).of_column(effect.column)
    question, effect, measure = sides.question, effect._replace(column=None), effect.measure
    target, shown, given = question.target, presentation_of(question), question.adjustment.names
    if breakdown := question.contrast.breakdown:
        return _change(breakdown)
    scores, is_hazard = sides.scores(effect), measure.scale == "hazard"
    if question.contrast.treatment(effect.arm):
        gaps = _ratios(sides, scores)
        if not is_hazard:
            title = shown.tested_name(effect)
            return BinnedFigure(title, gaps, lambda x: measure.signed(target, x), True)
        return BinnedFigure(
            f"approximate hazard ratio of {question.contrast.input.name}",
            lambda bins, count: -gaps(bins, count),
            lambda x: significant(measure.displayed(Estimate(-x)).value),
            True,
        )
    if is_hazard:  # Its scores hold the difference and the mean of these two.
        events, expected = scores.sizes - scores.values / 2, scores.sizes + scores.values / 2
        ratios = _ratios(sides, scores._replace(values=events, sizes=expected))
        return BinnedFigure("events over those expected", ratios, lambda x: f"{x:z.2f}")
    name, subject = measure.name(target), measure.subject(target)
    title = f"{subject}: {name}"
    title = name if subject in name.split() else subject if name in subject.split() else title
    if isinstance(measure, Spread):
        return BinnedFigure(title, _deviations(sides, measure), lambda x: measure.text(target, x))
    if given and measure.scale != "log":
        controls = Controls(sides.design, scores.weighted(scores.sizes))
        excess = scores.values - scores.sizes * controls.fit(scores.weighted(scores.values))
        return BinnedFigure(
            f"{title}, less that expected from {all_of(given)}",
            _ratios(sides, scores._replace(values=excess)),
            lambda x: measure.signed(target, x),
        )
    levels = _ratios(sides, scores)
    return BinnedFigure(title, levels, lambda x: measure.text(target, measure.shown(x)))


def _sums(sides: Sides, values: Floats | Bools, bins: Ints, count: int) -> Floats:
    """Add up a value of each row with a target, by weight, in each bin."""
    weights = sides.target.weights_of(sides.population)
    weighted = values if weights is None else values * weights
    return np.bincount(bins[sides.population] + 1, weighted, count + 1)[1:].astype(float)


def _ratios(sides: Sides, scores: Scores) -> Callable[[Ints, int], Floats]:
    def of(bins: Ints, count: int) -> Floats:
        columns: list[Floats | Bools] = [scores.values, scores.sizes, *scores.arms]
        values, sizes, *arms = (_sums(sides, x, bins, count) for x in columns)
        return np.where(np.min([sizes, *arms], axis=0) > 0, values / sizes, np.nan)

    return of


def _deviations(sides: Sides, measure: Spread) -> Callable[[Ints, int], Floats]:
    """Return the function that gives each bin's standard deviation about its own mean."""
    values = measure.source(sides)[sides.population] / measure.size
    centred = values - values.mean()

    def of(bins: Ints, count: int) -> Floats:
        size, first, second = (_sums(sides, centred**power, bins, count) for power in range(3))
        rows = np.bincount(bins[sides.population] + 1, minlength=count + 1)[1:]
        variances = (second / size - (first / size) ** 2).clip(0) / (1 - 1 / rows)
        return np.asarray(measure.size * np.sqrt(variances))

    return of


def _change(breakdown: Breakdown) -> BinnedFigure:
    def of(bins: Ints, count: int) -> Floats:
        ends = [breakdown.ends(x) for x in breakdown.parts([], bins + 1, count + 1)[1:, 0]]
        return np.diff(ends)[:, 0]

    title = f"change in {breakdown.noun}"
    return BinnedFigure(title, of, breakdown.signed, True, breakdown.is_total)
