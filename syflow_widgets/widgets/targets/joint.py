"""What several columns and images share. Their profile is the count in each of a few clusters.

Rows that the kernel has seen also come with their *detail*. For a frame of the annealing, or a
bound on the move, the page mixes the clusters' details in the proportions of the profile.
"""

from abc import abstractmethod
from typing import Generic, TypeVar

import numpy as np

from syflow_widgets.arrays import Bools, Floats, Ints
from syflow_widgets.search.split import DataSplit
from syflow_widgets.table import JointTarget
from syflow_widgets.widgets.payloads import ColumnsDetail, Group, ImagesDetail
from syflow_widgets.widgets.targets.base import TargetView, count_pairs

Detail = TypeVar("Detail", ColumnsDetail, ImagesDetail)


class JointView(TargetView, Generic[Detail]):
    def __init__(self, split: DataSplit, target: JointTarget) -> None:
        self._target, self._clusters = target, split.target_bins

    def group(self, mask: Bools) -> Group:
        return {
            "size": int(np.count_nonzero(mask)),
            "profile": self._clusters.histogram(mask).tolist(),
            "median": None,
            "detail": self._detail(np.flatnonzero(mask & self._target.known)),
        }

    def profiles(self, mask: Bools, bins: Ints, count: int) -> Ints:
        rows = mask & self._target.known
        return count_pairs(bins[rows], count, self._clusters.codes[rows], self._clusters.count)

    def spread(self, bin_shares: Floats) -> Floats:
        return bin_shares

    def _cluster_details(self) -> list[Detail]:
        clusters = (self._clusters.codes == code for code in range(self._clusters.count))
        return [self._cluster_detail(np.flatnonzero(mask)) for mask in clusters]

    @abstractmethod
    def _detail(self, rows: Ints) -> Detail: ...

    @abstractmethod
    def _cluster_detail(self, rows: Ints) -> Detail:
        """A shorter detail, since there are many clusters."""
