"""Several columns taken together."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from syflow_widgets.arrays import Bools, Ints
from syflow_widgets.charts.joint import telling_columns
from syflow_widgets.quality import QUALITIES
from syflow_widgets.search.split import DataSplit
from syflow_widgets.stats.summary import summarise
from syflow_widgets.table import JointTarget
from syflow_widgets.table.joint import FEW_COLUMNS
from syflow_widgets.widgets import payload
from syflow_widgets.widgets.payload import Payload
from syflow_widgets.widgets.targets.column import Column
from syflow_widgets.widgets.targets.joint import JointView

# Contours are drawn from a sample of a group's rows, a smaller one the more columns it has.
SAMPLE_VALUES, FEWEST_SAMPLE_ROWS = 4000, 400
CLUSTER_SAMPLE_ROWS = 100
RANKED_ROWS = 20_000


class ColumnsView(JointView):
    def __init__(self, split: DataSplit, target: JointTarget) -> None:
        super().__init__(split, _narrowed(target, split))
        self._frame, self._width = split.table.frame, len(target.parts)
        self._columns = [Column(part) for part in self._target.parts]

    def payload(self) -> Payload:
        columns = [
            {
                "name": each.target.name,
                "unit": each.target.unit,
                "axis": payload.histogram(each.bins),
            }
            for each in self._columns
        ]
        return {**super().payload(), "kind": "columns", "columns": columns, "width": self._width}

    def columns(self, rows: Ints) -> list[tuple[str, list[Any]]]:
        return [column.as_given(self._frame, rows) for column in self._columns]

    def _detail(self, rows: Ints) -> Payload:
        mask = np.zeros_like(self._target.known)
        mask[rows] = True
        sampled = max(SAMPLE_VALUES // len(self._columns), FEWEST_SAMPLE_ROWS)
        return {**self._binned(rows, sampled), "telling": telling_columns(self._target, [mask])}

    def _cluster_detail(self, rows: Ints) -> Payload:
        return {**self._binned(rows, CLUSTER_SAMPLE_ROWS), "telling": []}

    def _binned(self, rows: Ints, sampled: int) -> Payload:
        sample, bins = payload.some_of(rows, sampled), [column.bins for column in self._columns]
        return {
            "counts": [
                np.bincount(each.codes[rows], minlength=len(each.population)).tolist()
                for each in bins
            ],
            "sample": [payload.packed(each.codes[sample]) for each in bins],
        }

    def _contrast(self, inside: Bools, among: Bools, others_name: str) -> str:
        gaps = [column.gap(inside, among & ~inside) for column in self._columns]
        column = self._columns[int(np.argmax(gaps))]
        rows = np.concatenate(
            [
                payload.some_of(np.flatnonzero(side), RANKED_ROWS)
                for side in (inside, among & ~inside)
            ]
        )
        sample = replace(self._target, values=self._target.values[rows])
        figures: dict[str, Any] = summarise(sample, inside[rows])
        own, other = figures.get("correlation", 0), figures.get("rest_correlation", 0)
        # Correlations span 2 where gaps span 1.
        if abs(own - other) / 2 > max(gaps):
            pair = " and ".join(figures["pair"])
            return f"{pair}: correlation {own:z.2f} against {other:z.2f} for {others_name}"
        difference = column.comparison(inside, among, others_name, QUALITIES["distribution"])
        return f"{column.target.name}: {difference}"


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
