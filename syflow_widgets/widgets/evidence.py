"""Builds the payloads that help to judge a rule: its figures, alternatives and stability."""

from syflow_widgets.charts.pictures import in_each_arm
from syflow_widgets.rules import Rule
from syflow_widgets.session import figures
from syflow_widgets.session.figures import DEFAULT_ALTERNATIVES, alternatives_to
from syflow_widgets.session.stability import ConditionStability, Stability
from syflow_widgets.session.state import State
from syflow_widgets.widgets.context import ViewContext
from syflow_widgets.widgets.features import FeatureView, IntervalView
from syflow_widgets.widgets.messages import Alternative, Band, EvidenceDetail, Returns


def evidence(state: State, label: str) -> EvidenceDetail:
    """Gather a rule's sentences, and a table of figures for each column and arm that is shown."""
    result = state.results[label]
    # Images and very wide targets list no columns. Their one level is the mean of all values.
    listed = figures.shown_columns(state, result)
    levels = listed or state.evaluator.choice(result.claim).levels
    effects = (effect for level in levels for effect in in_each_arm(state.question, level))
    return {
        "sentences": [result.summary, *figures.other_baselines(state, result)],
        "tables": [
            figures.figure_table(state, result, effect) for effect in dict.fromkeys(effects)
        ],
        "more": len(getattr(state.table.target, "parts", listed)) - len(listed),
    }


def alternatives(state: State, label: str, context: ViewContext) -> list[Alternative]:
    found = alternatives_to(state.entry(label), context.private_copy(state), DEFAULT_ALTERNATIVES)
    return [
        {
            "code": code,
            "phrases": context.phrases(state.table.resolve(Rule.parse(code)).conditions),
            "size": size,
            "jaccard": jaccard,
        }
        for code, size, jaccard in zip(found["rule"], found["size"], found["jaccard"], strict=True)
    ]


def returns(
    state: State, label: str, latest: Stability | None, context: ViewContext
) -> Returns | None:
    if latest is None or (stability := latest.of(state, label)) is None:
        return None
    return {
        "code": str(state.entry(label).rule),
        "done": len(latest.resamples),
        "found": stability.found,
        "conditions": [
            {
                "feature": str(name),
                "used": each.used,
                "bands": _bands(each, context.feature(context.positions[name])),
            }
            for name, each in stability.conditions.items()
        ],
    }


def _bands(stability: ConditionStability, view: FeatureView) -> list[Band]:
    if not isinstance(view, IntervalView):
        return []
    return [
        {
            "side": side,
            "low": view.axis.crisp_mark(low, None),
            "high": view.axis.crisp_mark(high, None),
        }
        for side, (low, high) in stability.ranges.items()
    ]
