"""What helps to judge one rule: its figures, its other descriptions, and whether it comes back."""

from syflow_widgets.rules import Rule
from syflow_widgets.session import figures
from syflow_widgets.session.figures import DEFAULT_ALTERNATIVES, alternatives_to
from syflow_widgets.session.stability import ConditionStability, Stability
from syflow_widgets.session.state import State
from syflow_widgets.widgets.context import ViewContext
from syflow_widgets.widgets.features import FeatureView, IntervalView
from syflow_widgets.widgets.messages import Alternative, Band, EvidenceDetail, Returns


def evidence(state: State, label: str) -> EvidenceDetail:
    subgroup = state.subgroup(label)
    columns = figures.shown_columns(state, subgroup)
    return {
        "sentences": [subgroup.summary, *figures.other_baselines(state, subgroup)],
        "tables": [figures.figure_table(state, subgroup, column) for column in columns],
        "more": len(getattr(state.table.target, "parts", columns)) - len(columns),
    }


def alternatives(state: State, label: str, context: ViewContext) -> list[Alternative]:
    found = alternatives_to(state.entry(label), state, DEFAULT_ALTERNATIVES)
    return [
        {
            "code": code,
            "phrases": [*map(context.phrase, state.table.resolve(Rule.parse(code)).conditions)],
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
