"""A treatment's effect in all rows as a table, and beside each rule's as a forest plot."""

import math

import pandas as pd

from syflow_widgets.charts.plot import Forest, ForestLine
from syflow_widgets.questions import Effect, inference, presentation_of
from syflow_widgets.questions.overall import Overall, overall_effects
from syflow_widgets.session.state import State
from syflow_widgets.stats.estimates import Estimate
from syflow_widgets.table.formatting import significant

MOST_FORESTS = 12


def overall_table(state: State) -> pd.DataFrame:
    """Return the table of `Session.overall`."""
    if not (effects := overall_effects(state.question, state.options.positive)):
        raise ValueError("overall is the effect of a column. Name one in compare= or slope= first.")
    keys, rows = [], []
    for effect, estimate, plain, *_ in effects:
        keys.append(presentation_of(state.question.columns[effect.column or 0]).keys(effect))
        rows.append([x for own in (estimate, plain) for x in effect.measure.displayed(own)[:3]])
    index = pd.DataFrame(keys)
    index = index[[name for name in index if index[name].nunique() > 1] or index.columns[-1:]]
    names = [prefix + name for prefix in ("", "raw_") for name in ("estimate", "low", "high")]
    return pd.DataFrame(rows, columns=names).set_index([column for _, column in index.items()])


def forests(state: State) -> list[Forest]:
    """Return a forest plot for each arm and class. A question with no treatment has none."""
    effects = overall_effects(state.question, state.options.positive)
    return [_forest(state, each) for each in effects[:MOST_FORESTS]]


def _forest(state: State, overall: Overall) -> Forest:
    effect, evaluator = overall.effect, state.evaluator
    lines = [_line(state, effect, "All rows, as they stand", overall.plain)]
    if state.table.target.is_randomized:
        lines = [lines[0]._replace(name="All rows")]
    else:
        lines.append(_line(state, effect, "All rows, features held equal", overall.estimate))
    for label, claim in state.claims.items():
        own = inference.own_effect(evaluator.sides(claim), effect, evaluator.cost(claim))
        lines.append(_line(state, effect, state.in_words(claim.rule), *own)._replace(label=label))
    shown = presentation_of(state.question.columns[effect.column or 0])
    subject, unit = shown.tested_name(effect), effect.measure.unit(shown.target)
    is_ratio = effect.measure.scale == "hazard"
    title = subject[0].upper() + subject[1:]
    return Forest(
        title + (", as a hazard ratio" if is_ratio else unit and f", in {unit}"), lines, is_ratio
    )


def _line(
    state: State, effect: Effect, name: str, own: Estimate, corrected: Estimate | None = None
) -> ForestLine:
    measure, target = effect.measure, state.question.columns[effect.column or 0].target
    unit = 100 if measure.scale == "percent" else 1
    own, quoted = measure.displayed(own), measure.displayed(corrected or own)

    def written(figure: float) -> str:
        if measure.scale == "hazard" or not math.isfinite(figure):
            return significant(figure)
        return "+" * (figure > 0) + measure.change(target, figure)

    value, low, high = map(written, (own.value, quoted.low, quoted.high))
    interval = "too few cases" if math.isnan(quoted.low) else f"{low} to {high}"
    text = value if math.isnan(own.value) else f"{value} ({interval})"
    places = (unit * x for x in (*own[:3], *quoted[1:3]))
    return ForestLine(None, name, text, *places)
