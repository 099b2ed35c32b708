"""Chooses the Altair chart of some subgroups."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from syflow_widgets.arrays import Bools, Floats
from syflow_widgets.charts.pictures import joint_target, picture_of, plots_of
from syflow_widgets.charts.plot import Forest, Plot
from syflow_widgets.questions import Goal
from syflow_widgets.session.evaluator import EVERY_ROW, RuleEvaluator
from syflow_widgets.session.result import Result

if TYPE_CHECKING:
    import altair as alt

    Chart = alt.LayerChart | alt.HConcatChart | alt.VConcatChart

EXAMPLE_IMAGES = 5


def chart_of(
    results: Sequence[Result], evaluator: RuleEvaluator, forests: Sequence[Forest] = ()
) -> "Chart":
    """Draw each subgroup beside the rows that its sentence compares it with."""
    from syflow_widgets.charts import density, forest  # Altair is slow to import.

    question = evaluator.question
    groups = [
        density.Group(
            x.label, str(x.rule), evaluator.mask(x.rule), x.size, baseline_of(x, evaluator)
        )
        for x in results
    ]
    if (groups or forests) and not question.is_plain:
        plots = (_plots(result, evaluator) for result in results)
        chart = density.plots_chart(dict(zip(groups, plots, strict=True)))
        chart.vconcat[:0] = [forest.forests_chart(forests)] if forests else []
        return chart
    if len(results) > 1:
        return density.stacked([chart_of([result], evaluator) for result in results])
    group, joint = next(iter(groups), None), joint_target(question, is_bare=True)
    if joint is None:
        return density.density_chart(question.target, group, _exact_shares(results, evaluator))
    if joint.image_shape:
        return density.images_chart(joint, group, [example_images(x, evaluator) for x in results])
    return density.columns_chart(joint, group)


def baseline_of(result: Result, evaluator: RuleEvaluator) -> tuple[str, Bools] | None:
    """Return the name and the mask of the rows that a rule's sentence compares it with, if any."""
    rest = evaluator.sides(result.claim).rows[1]
    return (result.others, rest) if rest.any() else None


def example_images(result: Result, evaluator: RuleEvaluator) -> Floats:
    """Return a few draws from the subgroup's flow as rows of pixels, or none if it has no image."""
    if not result.known:
        return evaluator.question.target.values[:0]
    return evaluator.draw(result.sampling, EXAMPLE_IMAGES, np.random.default_rng(0))


def _plots(result: Result, evaluator: RuleEvaluator) -> list[Plot]:
    """Return the plots of the column that the subgroup's sentence is about."""
    choice = evaluator.choice(result.claim)
    level = choice.levels[choice.tested.column or 0]
    return plots_of(evaluator.sides(result.claim), level, result.label, result.others)


def _exact_shares(results: Sequence[Result], evaluator: RuleEvaluator) -> list[Floats]:
    """Return the bars of at most one subgroup and of its backdrop, if an engine has more rows."""
    question = evaluator.question
    if not (evaluator.census and question.is_plain):
        return []
    picture = picture_of(question, question.effects(Goal())[0])
    every = [evaluator.sides(result.claim) for result in results]
    has_rest = results and baseline_of(results[0], evaluator)
    every.append(every[0].opposite if has_rest else evaluator.sides(EVERY_ROW))
    return [picture.series(sides.rows[0], sides)[0].heights for sides in every]
