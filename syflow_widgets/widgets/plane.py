"""A table of exactly two numeric features as a scatter plot, on which each rule is a box."""

import numpy as np

from syflow_widgets.table import OrderedFeature, Table
from syflow_widgets.widgets import encoding
from syflow_widgets.widgets.axes import Axis
from syflow_widgets.widgets.payloads import PlaneSide

MOST_POINTS = 1500


def plane(table: Table) -> tuple[PlaneSide, PlaneSide] | None:
    """Each feature's axis, and how far along it each point lies, from 0 to 1."""
    numeric = [
        each
        for each in table.features
        if isinstance(each, OrderedFeature) and each.kind in ("float", "integer")
    ]
    if not len(numeric) == len(table.features) == 2:
        return None
    rows = encoding.some_of(np.flatnonzero(~numeric[0].missing & ~numeric[1].missing), MOST_POINTS)

    def side(feature: OrderedFeature) -> PlaneSide:
        bins = Axis(feature).bins
        places = np.interp(feature.values[rows], bins.edges[[0, -1]], [0, 1])
        return {
            "name": str(feature.name),
            "axis": encoding.histogram(bins),
            "places": encoding.shares(places),
        }

    return side(numeric[0]), side(numeric[1])
