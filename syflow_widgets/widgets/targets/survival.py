"""`event=`: a profile is a life table."""

import math

import numpy as np

from syflow_widgets.arrays import Bools, Ints, Numbers
from syflow_widgets.charts.bins import Bins, axis_unit
from syflow_widgets.quality.survival import life_table
from syflow_widgets.search.split import DataSplit
from syflow_widgets.session.presenters.survival import SurvivalPresenter
from syflow_widgets.widgets import encoding
from syflow_widgets.widgets.payloads import Group, SurvivalTarget
from syflow_widgets.widgets.targets.base import count_pairs
from syflow_widgets.widgets.targets.one_column import OneColumnView


class SurvivalView(OneColumnView):
    def __init__(self, split: DataSplit) -> None:
        super().__init__(split)
        self._presenter = SurvivalPresenter(self._target)
        self._steps = self._presenter.steps

    def payload(self) -> SurvivalTarget:
        return {
            "kind": "survival",
            "name": self._target.name,
            "unit": axis_unit(self._target),
            "steps": encoding.histogram(Bins("number", self._steps.edges, np.empty(0, dtype=int))),
            "all": self.group(np.ones_like(self._target.known)),
        }

    def group(self, mask: Bools) -> Group:
        table = life_table(self._target, mask & self._target.known)
        curve, median = table.survival_at(self._steps.edges), table.median
        mark = (
            encoding.mark(median, median, self._presenter.text(median))
            if math.isfinite(median)
            else None
        )
        return {
            **super().group(mask),
            "median": mark,
            "survival": encoding.shares(curve[~np.isnan(curve)]),
        }

    def profiles(self, mask: Bools, bins: Ints, count: int) -> Numbers:
        target, codes, steps = self._target, self._steps.codes, len(self._steps.edges)
        ending = mask & target.known
        halves = ending & (target.beside == 1), ending
        return np.hstack(
            [count_pairs(bins[x], count, codes[x], steps, target.weights_of(x)) for x in halves]
        )
