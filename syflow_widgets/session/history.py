"""The recorded frames of a rule's search, as the table `Subgroup.history`."""

import math
from collections.abc import Iterator

import pandas as pd

from syflow_widgets.rules import Rule
from syflow_widgets.rules.parts import plain_name
from syflow_widgets.search.request import Frame, Trace
from syflow_widgets.table import Feature, OrderedFeature, Table

COLUMNS = ["step", "temperature", "objective", "feature", "lower", "upper", "weight"]
COLUMNS += ["stage", "condition", "reason"]


def history_frame(trace: Trace | None, table: Table) -> pd.DataFrame:
    if trace is None:
        return pd.DataFrame(columns=COLUMNS)
    annealed = [soft.feature for soft in trace.frames[0].conditions]
    rows = []
    for frame in trace.frames:
        # The hardened rule is worked out only where a stage ends.
        is_last_soft = frame.rule is None and frame is trace.last_annealed
        rule = frame.rule or (trace.annealed if is_last_soft else Rule())
        texts = {table.position(each.feature): str(each) for each in rule.conditions}
        for position, lower, upper, weight in _parts(frame, rule, annealed, table):
            feature, state = (
                table.features[position],
                (frame.step, frame.temperature, frame.objective),
            )
            bounds = _bound(feature, lower), _bound(feature, upper)
            words = frame.stage, texts.get(position), frame.reason or None
            rows.append((*state, plain_name(feature.name), *bounds, weight, *words))
    return pd.DataFrame(rows, columns=COLUMNS)


def _parts(
    frame: Frame, rule: Rule, annealed: list[int], table: Table
) -> Iterator[tuple[int, float | None, float | None, float]]:
    """Yield each feature's position, bounds and weight. Crisp conditions weigh the same."""
    for soft in frame.conditions:
        yield soft.feature, soft.lower, soft.upper, soft.weight
    if frame.rule is None:
        return
    used = {table.position(each.feature): each for each in rule.conditions}
    for position in dict.fromkeys([*annealed, *used]):
        feature, condition = table.features[position], used.get(position)
        lower = upper = None
        if condition is not None and isinstance(feature, OrderedFeature):
            lower, upper = feature.span(condition)
        yield position, lower, upper, (condition is not None) / (len(used) or 1)


def _bound(feature: Feature, position: float | None) -> object:
    if position is None or not isinstance(feature, OrderedFeature):
        return math.nan
    return feature.value_at(position)
