"""A rule's annealing as a table in the user's units."""

import math

import pandas as pd

from syflow_widgets.search.trace import Trace
from syflow_widgets.table import Feature, OrderedFeature, Table

COLUMNS = ["step", "temperature", "objective", "feature", "lower", "upper", "weight"]


def history_frame(trace: Trace | None, table: Table) -> pd.DataFrame:
    rows = []
    for frame in trace.frames if trace else ():
        for soft in frame.conditions:
            feature = table.features[soft.feature]
            bounds = _bound(feature, soft.lower), _bound(feature, soft.upper)
            state = frame.step, frame.temperature, frame.objective
            rows.append((*state, feature.name, *bounds, soft.weight))
    return pd.DataFrame(rows, columns=COLUMNS)


def _bound(feature: Feature, position: float | None) -> object:
    if position is None or not isinstance(feature, OrderedFeature):
        return math.nan
    return feature.value_at(position)
