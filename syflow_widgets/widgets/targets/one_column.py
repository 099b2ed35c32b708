"""What the views of a target of one column share."""

from functools import cached_property
from typing import Any

import numpy as np

from syflow_widgets.arrays import Bools, Floats, Ints, Numbers
from syflow_widgets.rules import find_column
from syflow_widgets.search.split import DataSplit
from syflow_widgets.widgets import encoding
from syflow_widgets.widgets.payloads import Group
from syflow_widgets.widgets.targets.base import TargetView
from syflow_widgets.widgets.targets.column import cells_of, given_values


class OneColumnView(TargetView):
    def __init__(self, split: DataSplit) -> None:
        self._split, self._target = split, split.table.target

    def group(self, mask: Bools) -> Group:
        profile = encoding.counts(self._profile(mask))
        return {"size": int(np.count_nonzero(mask)), "profile": profile, "median": None}

    def spread(self, bin_shares: Floats) -> Floats:
        """Each bin's share, spread as its rows are."""
        return bin_shares @ self._profiles_of_shown_bins

    def columns(self, rows: Ints) -> list[tuple[str, list[Any]]]:
        table = self._split.table
        names = [name for names in table.named.values() for name in names or ()]
        features = {str(feature.name) for feature in table.features}
        return [given_values(self._target, table.frame, rows)] + [
            (name, cells_of(find_column(table.frame, name).iloc[rows]))
            for name in names
            if name not in features
        ]

    def _profile(self, mask: Bools) -> Numbers:
        return np.asarray(self.profiles(mask, np.zeros(len(mask), dtype=np.int8), 1)[0])

    @cached_property
    def _profiles_of_shown_bins(self) -> Floats:
        bins, known = self._split.shown_bins, self._target.known
        totals = bins.histogram(known, self._target.weights_of(known)).clip(1e-300)
        return np.asarray(self.profiles(known, bins.codes, bins.count) / totals[:, None])
