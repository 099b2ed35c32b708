"""An image in each row."""

import numpy as np

from syflow_widgets.arrays import Floats, Ints
from syflow_widgets.charts.joint import pixel_range, thumbnails
from syflow_widgets.search.split import DataSplit
from syflow_widgets.table import JointTarget
from syflow_widgets.widgets import encoding
from syflow_widgets.widgets.payloads import ImagesDetail, ImagesTarget
from syflow_widgets.widgets.targets.joint import JointView

EXAMPLES, CLUSTER_EXAMPLES = 6, 3


class ImagesView(JointView[ImagesDetail]):
    def __init__(self, split: DataSplit, target: JointTarget) -> None:
        super().__init__(split, target)
        self._range = pixel_range(target)

    def payload(self) -> ImagesTarget:
        _, height, width = thumbnails(self._target, self._target.values[:1], self._range).shape
        return {
            "kind": "images",
            "name": self._target.name,
            "all": self.group(np.ones_like(self._target.known)),
            "clusters": self._cluster_details(),
            "height": height,
            "width": width,
        }

    def pictures(self, values: Floats) -> list[str]:
        small = (thumbnails(self._target, row[None], self._range) for row in values)
        return [encoding.packed(np.nan_to_num(255 * image).round()) for image in small]

    def _detail(self, rows: Ints, examples: int = EXAMPLES) -> ImagesDetail:
        shown = self._target.values[encoding.some_of(rows, examples)]
        return {"mean": self.pictures(self._mean(rows)[None])[0], "examples": self.pictures(shown)}

    def _cluster_detail(self, rows: Ints) -> ImagesDetail:
        return self._detail(rows, CLUSTER_EXAMPLES)

    def _mean(self, rows: Ints) -> Floats:
        """Blank for no rows."""
        if len(rows) == 0:
            return np.full(self._target.values.shape[1], self._range[0])
        return np.asarray(self._target.values[rows].mean(axis=0))
