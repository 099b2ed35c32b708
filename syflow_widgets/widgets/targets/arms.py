"""`compare=`: a twin profile, of the first arm and the second."""

import numpy as np

from syflow_widgets.arrays import Bools, Ints, Numbers
from syflow_widgets.session.presenters.compare import ArmsPresenter
from syflow_widgets.widgets.payloads import Group, SingleTarget
from syflow_widgets.widgets.targets.single import SingleView


class ArmsView(SingleView):
    def payload(self) -> SingleTarget:
        return {**super().payload(), "arms": ArmsPresenter(self._target).arms}

    def group(self, mask: Bools) -> Group:
        first, second = map(self._column.median, self._arms_in(mask))
        return {**super().group(mask), "median": first, "twinMedian": second}

    def profiles(self, mask: Bools, bins: Ints, count: int) -> Numbers:
        of_one = super().profiles
        return np.hstack([of_one(rows, bins, count) for rows in self._arms_in(mask)])

    def _arms_in(self, mask: Bools) -> list[Bools]:
        return [mask & (self._target.beside == arm) for arm in (0, 1)]
