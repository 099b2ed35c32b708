"""The target as the explorer draws and describes it.

The page knows a set of rows by its *profile*: numbers that add up over rows, so that it can sum
them while a bound is dragged. Here they are the counts in the bars of each axis, end to end.
Only this module and `js/views/target/` know what they mean.
"""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from syflow_widgets.arrays import Bools, Floats, Ints
from syflow_widgets.charts.bins import Bins, bin_numbers, bin_target
from syflow_widgets.rules import find_column
from syflow_widgets.search.study import Study
from syflow_widgets.table import Target
from syflow_widgets.widgets import payload
from syflow_widgets.widgets.payload import Payload
from syflow_widgets.widgets.wording import percent, rounded

# Medians closer than this share of the others' middle 80% would not show what differs.
ALIKE = 0.1
# A log axis is offered once the values span this factor.
WIDE_RANGE = 10


class TargetView:
    def __init__(self, study: Study) -> None:
        self._target, self._cells = study.table.target, study.cells
        self._frame = study.table.frame
        self.bins = bin_target(self._target)
        self._log_bins = None if self.bins.kind == "levels" else _bin_logarithms(self._target)
        self._axes = [self.bins, *filter(None, [self._log_bins])]

    def payload(self) -> Payload:
        return {
            "name": self._target.name,
            "unit": self._target.unit,
            "linear": payload.histogram(self.bins),
            "log": self._log_bins and payload.histogram(self._log_bins, "log"),
            "all": self.group(np.ones_like(self._target.known)),
        }

    def group(self, mask: Bools) -> Payload:
        return {
            "size": int(np.count_nonzero(mask)),
            "profile": np.concatenate([bins.counts(mask) for bins in self._axes]).tolist(),
            "median": self._median(mask),
        }

    def profiles(self, mask: Bools, slots: Ints, count: int) -> Ints:
        """[count, profile]: the profile of the masked rows in each slot."""
        rows = mask & self._target.known
        return np.hstack([_crosstab(slots[rows], count, bins, rows) for bins in self._axes])

    def spread(self, cell_probabilities: Floats) -> Floats:
        """A flow as a profile: each cell's probability, spread over the bars as its rows are."""
        return cell_probabilities @ self._profiles_of_cells

    def columns(self, rows: Ints) -> list[tuple[str, list[Any]]]:
        """The target of a few rows, as named columns for the table that shows them."""
        target = self._target
        if target.column is not None:
            values = find_column(self._frame, target.column).iloc[rows].tolist()
        elif target.classes:
            values = [target.classes[code] if code >= 0 else None for code in target.values[rows]]
        else:
            values = target.values[rows].tolist()
        return [(target.name, values)]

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

    def _median(self, mask: Bools) -> Payload | None:
        values = self._target.values[mask & self._target.known]
        if self.bins.kind == "levels" or not len(values):
            return None
        median = float(np.median(values))
        return payload.mark(median, median, self._text(median))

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
    def _profiles_of_cells(self) -> Floats:
        counts = self.profiles(self._target.known, self._cells.codes, self._cells.count)
        return np.asarray(counts / self._cells.histogram(self._target.known).clip(1)[:, None])


def _crosstab(slots: Ints, count: int, bins: Bins, rows: Bools) -> Ints:
    bars = len(bins.population)
    pairs = slots.astype(np.intp) * bars + bins.codes[rows]
    return np.bincount(pairs, minlength=count * bars).reshape(count, bars)


def _bin_logarithms(target: Target) -> Bins | None:
    """Bins of log₁₀, for a target with a long upper tail and no negative value."""
    values = target.values[target.known]
    least, most = values.min(), values.max()
    if least < 0 or most < WIDE_RANGE * least or values.mean() < 1.05 * np.median(values):
        return None
    with np.errstate(divide="ignore"):
        bins = bin_numbers(np.log10(target.values), target.known)
    return replace(bins, tails=(bins.tails[0] or bool(least == 0), bins.tails[1]))
