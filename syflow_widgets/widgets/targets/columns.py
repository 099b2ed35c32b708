"""Several columns taken together."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from syflow_widgets.arrays import Ints
from syflow_widgets.charts.bins import axis_unit, bin_target
from syflow_widgets.charts.joint import divergent_columns
from syflow_widgets.search.split import DataSplit
from syflow_widgets.table import JointTarget
from syflow_widgets.table.joint import FEW_COLUMNS
from syflow_widgets.widgets import encoding
from syflow_widgets.widgets.payloads import ColumnsDetail, ColumnsTarget
from syflow_widgets.widgets.targets.column import given_values
from syflow_widgets.widgets.targets.joint import JointView

# Contours are drawn from a sample of a group's rows, a smaller one the more columns it has.
SAMPLE_VALUES, FEWEST_SAMPLE_ROWS = 4000, 400
CLUSTER_SAMPLE_ROWS = 100
RANKED_ROWS = 20_000


class ColumnsView(JointView[ColumnsDetail]):
    def __init__(self, split: DataSplit, target: JointTarget) -> None:
        super().__init__(split, _narrowed(target, split))
        self._frame, self._width = split.table.frame, len(target.parts)
        self._bins = [bin_target(part) for part in self._target.complete_parts]

    def payload(self) -> ColumnsTarget:
        return {
            "kind": "columns",
            "name": self._target.name,
            "all": self.group(np.ones_like(self._target.known)),
            "clusters": self._cluster_details(),
            "columns": [
                {"name": part.name, "unit": axis_unit(part), "axis": encoding.histogram(bins)}
                for part, bins in zip(self._target.parts, self._bins, strict=True)
            ],
            "width": self._width,
        }

    def columns(self, rows: Ints) -> list[tuple[str, list[Any]]]:
        return [given_values(part, self._frame, rows) for part in self._target.parts]

    def _detail(self, rows: Ints) -> ColumnsDetail:
        mask = np.zeros_like(self._target.known)
        mask[rows] = True
        sampled = max(SAMPLE_VALUES // len(self._bins), FEWEST_SAMPLE_ROWS)
        return self._binned(rows, sampled, divergent_columns(self._target, [mask]))

    def _cluster_detail(self, rows: Ints) -> ColumnsDetail:
        return self._binned(rows, CLUSTER_SAMPLE_ROWS, [])

    def _binned(self, rows: Ints, sampled: int, divergent: list[int]) -> ColumnsDetail:
        sample, bins = encoding.some_of(rows, sampled), self._bins
        return {
            "counts": [
                np.bincount(each.codes[rows], minlength=len(each.population)).tolist()
                for each in bins
            ],
            "sample": [encoding.packed(each.codes[sample]) for each in bins],
            "divergent": divergent,
        }


def _narrowed(target: JointTarget, split: DataSplit) -> JointTarget:
    """Of very many columns, those that the clusters explain best, which are what a search sees."""
    if len(target.parts) <= FEW_COLUMNS:
        return target
    rows = split.search_rows[:RANKED_ROWS]
    ranks = pd.DataFrame(target.values[rows]).rank(pct=True)
    explained = ranks.groupby(split.target_bins.codes[rows]).transform("mean").var().to_numpy()
    kept = np.sort(np.argsort(-explained, kind="stable")[:FEW_COLUMNS])
    values = np.where(target.known[:, None], target.values[:, kept], np.nan)
    return replace(target, values=values, parts=tuple(target.parts[j] for j in kept))
