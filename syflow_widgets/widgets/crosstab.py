"""Enough for the page to know a rule's rows and target wherever one bound is dragged."""

import numpy as np

from syflow_widgets.rules import Rule
from syflow_widgets.session.state import State
from syflow_widgets.widgets import encoding
from syflow_widgets.widgets.features import IntervalView
from syflow_widgets.widgets.messages import Crosstab
from syflow_widgets.widgets.targets import TargetView


def crosstab(state: State, label: str, view: IntervalView, target: TargetView) -> Crosstab:
    """Rows are binned on the feature's own values, so the counts are those of the rule itself."""
    feature, grid = view.feature, view.axis.grid_cuts
    others = {each.feature: each for each in state.entry(label).rule.conditions}
    condition = others.pop(feature.name, None)
    lower, upper = feature.span(condition) if condition else (None, None)
    cuts = sorted({cut for cut in (*grid, lower, upper) if cut is not None})
    bin_above = {cut: position + 1 for position, cut in enumerate(cuts)}
    passed = np.searchsorted(np.array(cuts), feature.values, side="right")
    bins, count = np.where(feature.missing, len(cuts) + 1, passed), len(cuts) + 2
    rows = state.mask(Rule(others.values()))
    weights = state.table.target.weights
    weight = np.bincount(bins[rows], state.table.target.weights_of(rows), count)
    return {
        "gridBins": [bin_above[cut] for cut in grid if cut is not None],
        "lower": None if lower is None else bin_above[lower],
        "upper": None if upper is None else bin_above[upper],
        "sizes": np.bincount(bins[rows], minlength=count).tolist(),
        "shares": encoding.shares(weight / (len(rows) if weights is None else weights.sum()), 7),
        "profiles": encoding.counts(target.profiles(rows, bins, count)),
        "members": view.count(rows),
    }
