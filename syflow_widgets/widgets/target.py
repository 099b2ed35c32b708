"""The target as the explorer draws and describes it."""

from functools import cached_property

import numpy as np

from syflow_widgets.arrays import Bools, Floats
from syflow_widgets.charts.bins import bin_target
from syflow_widgets.search.study import Study
from syflow_widgets.widgets import payload
from syflow_widgets.widgets.payload import Payload
from syflow_widgets.widgets.wording import percent, rounded

# Medians closer than this share of the others' middle 80% would not show what differs.
ALIKE = 0.1


class TargetView:
    def __init__(self, study: Study) -> None:
        self._target, self._cells = study.table.target, study.cells
        self.bins = bin_target(self._target)

    def density(self, cell_probabilities: Floats) -> Floats:
        """A flow's probability for each cell, spread over the bars as that cell's rows are."""
        return cell_probabilities @ self._bars_of_cells

    def median(self, mask: Bools) -> Payload | None:
        values = self._target.values[mask & self._target.known]
        if self.bins.kind == "levels" or not len(values):
            return None
        median = float(np.median(values))
        return payload.mark(median, median, self._text(median))

    def comparison(self, mask: Bools, among: Bools, others_name: str) -> str:
        """The plainest difference between the masked rows and the others `among`."""
        target = self._target
        inside, others = (target.values[rows & target.known] for rows in (mask, among & ~mask))
        if not len(inside) or not len(others):
            return ""
        if target.kind == "class" or len(self.bins.labels) == 2:
            rates, other_rates = self.bins.shares(mask), self.bins.shares(among & ~mask)
            bar = int(np.argmax(rates - other_rates))
            claim = f"{percent(rates[bar])} {self._being(bar)}"
            return f"{claim} against {percent(other_rates[bar])} of {others_name}"
        return f"{self._contrast(inside, others)} for {others_name}"

    def _being(self, bar: int) -> str:
        label = self.bins.labels[bar]
        is_word = label[:1].isalpha() and label.lower() not in ("true", "false", "yes", "no")
        return f"are {label}" if is_word else f"have {self._target.name} = {label}"

    def _contrast(self, inside: Floats, others: Floats) -> str:
        text = self._text
        if self.bins.kind == "levels":
            return f"mean {text(inside.mean())} against {text(others.mean())}"
        own, other = (np.quantile(values, [0.1, 0.5, 0.9]) for values in (inside, others))
        if abs(own[1] - other[1]) > ALIKE * min(other[2] - other[0], own[2] - own[0]):
            return f"median {text(own[1])} against {text(other[1])}"
        spans = [f"{text(low)} to {text(high)}" for low, _, high in (own, other)]
        return f"middle 80% from {spans[0]} against {spans[1]}"

    def _text(self, value: float) -> str:
        return rounded(value, self._spread)

    @cached_property
    def _spread(self) -> float:
        if self.bins.kind == "levels":
            return float(np.nanstd(self._target.values))
        return float(self.bins.edges[-1] - self.bins.edges[0])

    @cached_property
    def _bars_of_cells(self) -> Floats:
        """[cells, bars]: the share of each cell's rows in each bar."""
        known, shape = self._target.known, (self._cells.count, len(self.bins.population))
        pairs = np.ravel_multi_index((self._cells.codes[known], self.bins.codes[known]), shape)
        counts = np.bincount(pairs, minlength=shape[0] * shape[1]).reshape(shape)
        return np.asarray(counts / counts.sum(axis=1, keepdims=True).clip(1))
