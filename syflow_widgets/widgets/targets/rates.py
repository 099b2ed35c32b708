"""`exposure=`: a profile is the events and the exposure."""

import numpy as np

from syflow_widgets.arrays import Bools, Floats, Ints
from syflow_widgets.search.split import DataSplit
from syflow_widgets.session.presenters.rates import RatesPresenter
from syflow_widgets.stats.weighted import mean
from syflow_widgets.widgets.payloads import RatesTarget
from syflow_widgets.widgets.targets.one_column import OneColumnView


class RatesView(OneColumnView):
    def __init__(self, split: DataSplit) -> None:
        super().__init__(split)
        target = self._target
        self._columns = target.values, target.beside
        self._means = [
            mean(x[target.known], target.weights_of(target.known)) for x in self._columns
        ]

    def payload(self) -> RatesTarget:
        return {
            "kind": "rates",
            "name": RatesPresenter(self._target).rate_name,
            "rate": self._means[0] / self._means[1],
            "all": self.group(np.ones_like(self._target.known)),
        }

    def profiles(self, mask: Bools, bins: Ints, count: int) -> Floats:
        rows = mask & self._target.known
        weights = 1 if self._target.weights is None else self._target.weights[rows]
        sums = [np.bincount(bins[rows], weights * each[rows], count) for each in self._columns]
        return np.asarray(np.column_stack(sums) / self._means)
