"""An image in each row."""

import numpy as np

from syflow_widgets.arrays import Bools, Floats, Ints
from syflow_widgets.charts.formatting import number
from syflow_widgets.charts.joint import pixel_range, thumbnails
from syflow_widgets.search.split import DataSplit
from syflow_widgets.table import JointTarget
from syflow_widgets.widgets import encoding
from syflow_widgets.widgets.payloads import ImagesDetail, ImagesTarget
from syflow_widgets.widgets.targets.joint import JointView

EXAMPLES, CLUSTER_EXAMPLES = 6, 3
_ZONES = (
    *("at the top left", "at the top", "at the top right"),
    *("on the left", "in the centre", "on the right"),
    *("at the bottom left", "at the bottom", "at the bottom right"),
)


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

    def _contrast(self, inside: Bools, among: Bools, others_name: str) -> str:
        own, other = (self._zone_means(np.flatnonzero(side)) for side in (inside, among & ~inside))
        zone = int(np.argmax(abs(own - other)))
        texts = [number(means[zone], self._range[1] - self._range[0]) for means in (own, other)]
        return f"pixels {_ZONES[zone]} average {texts[0]} against {texts[1]} for {others_name}"

    def _mean(self, rows: Ints) -> Floats:
        """Blank for no rows."""
        if len(rows) == 0:
            return np.full(self._target.values.shape[1], self._range[0])
        return np.asarray(self._target.values[rows].mean(axis=0))

    def _zone_means(self, rows: Ints) -> Floats:
        down, across = (
            (3 * (np.arange(side) + 0.5) / side).astype(int)
            for side in self._target.image_shape or ()
        )
        zones = np.add.outer(3 * down, across).ravel()
        return np.asarray(np.bincount(zones, self._mean(rows)) / np.bincount(zones).clip(1))
