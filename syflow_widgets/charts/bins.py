"""A column cut into the bars of a histogram, in the user's units."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from syflow_widgets.arrays import Bools, Floats, Ints, Numbers
from syflow_widgets.table import Target

FEWEST_BINS, MOST_BINS = 30, 60
MOST_LEVELS = 30
FEW_VALUES = 12
SAMPLE_ROWS = 50_000


@dataclass(frozen=True, eq=False)
class Bins:
    """Bars of equal width. A whole number or a level's position lies in the middle of its bar.

    Attributes:
        codes: Each row's bar, or -1 where it has no value.
        labels: Each bar's name, for levels.
        tails: Whether the first and the last bar also hold a long tail of outliers.
    """

    kind: Literal["number", "integer", "levels"]
    edges: Floats
    codes: Ints
    labels: tuple[str, ...] = ()
    tails: tuple[bool, bool] = (False, False)

    @cached_property
    def population(self) -> Ints:
        """How many of all rows fall in each bar."""
        return self.counts(self.codes >= 0)

    def counts(self, mask: Bools) -> Ints:
        return np.bincount(self.codes[mask] + 1, minlength=len(self.edges))[1:]

    def shares(self, mask: Bools) -> Floats:
        """How the masked rows that have a value spread over the bars."""
        counts = self.counts(mask)
        return counts / max(int(counts.sum()), 1)


def bin_target(target: Target) -> Bins:
    """A histogram's bins, or a bar for each class or each of a few values."""
    if target.kind == "class":
        return bin_levels(target.values, [str(name) for name in target.classes])[0]
    distinct = np.unique(target.values[target.known])
    if len(distinct) > FEW_VALUES:
        return bin_numbers(target.values, target.known)
    codes = np.where(target.known, np.searchsorted(distinct, target.values), -1)
    return bin_levels(codes, [f"{value:.12g}" for value in distinct])[0]


def axis_title(target: Target, bins: Bins) -> str:
    remarks = [target.unit, "the end bars hold the tails" if any(bins.tails) else None]
    return f"{target.name} ({'; '.join(filter(None, remarks))})" if any(remarks) else target.name


def bin_levels(codes: Ints, labels: Sequence[str], most: int = MOST_LEVELS) -> tuple[Bins, Ints]:
    """A bar for each level, with the rarest sharing the last one. Also gives each level's bar."""
    bars = np.arange(len(labels))
    if len(labels) > most:
        sizes = np.bincount(codes + 1, minlength=len(labels) + 1)[1:]
        kept = np.sort(np.argsort(-sizes, kind="stable")[: most - 1])
        bars = np.full(len(labels), len(kept))
        bars[kept] = np.arange(len(kept))
        labels = [*(labels[level] for level in kept), f"{len(labels) - len(kept):,} others"]
    edges = np.arange(len(labels) + 1) - 0.5
    return Bins("levels", edges, np.append(bars, -1)[codes].astype(np.int8), tuple(labels)), bars


def bin_numbers(values: Numbers, known: Bools) -> Bins:
    """Round-numbered bins over the bulk of the values, which no outlier can squeeze flat."""
    values = values.astype(float, copy=False)
    finite = values[known & np.isfinite(values)]
    finite = finite if len(finite) else np.zeros(1)
    sample = finite[:: 1 + len(finite) // SAMPLE_ROWS]
    least, most = float(finite.min()), float(finite.max())
    low, high = _bulk(sample, least, most)
    whole = bool((sample == np.round(sample)).all())
    wanted = np.clip(math.sqrt(len(finite)), FEWEST_BINS, MOST_BINS)
    width = round_step((high - low) / wanted or 1)
    if whole:
        width = 1 if high - low < 1.5 * wanted else math.floor(width)
    first, last = _bin_number(np.array([low, high]), width)
    edges = (first + np.arange(int(last - first) + 2)) * width - (0.5 if whole else 0)
    places = np.clip(_bin_number(values, width) - first, 0, last - first)
    codes = np.where(known, places, -1).astype(np.int8)
    tails = low > least and least < edges[0], high < most and most > edges[-1]
    return Bins(
        "integer" if whole else "number", edges, codes, (), (bool(tails[0]), bool(tails[1]))
    )


def _bulk(sample: Floats, least: float, most: float) -> tuple[float, float]:
    """The range of the values, less any tail that is long beside their middle 98%."""
    low, high = np.quantile(sample, [0.01, 0.99]).tolist()
    if low == high:
        return least, most
    reach = (high - low) / 2
    return (
        least if least >= low - reach else low - reach / 2,
        most if most <= high + reach else high + reach / 2,
    )


def round_step(at_least: float) -> float:
    """The next of 1, 2, 2.5 and 5 times a power of ten."""
    power = 10.0 ** math.floor(math.log10(at_least))
    return next(step * power for step in (1, 2, 2.5, 5, 10) if step * power >= at_least)


def _bin_number(values: Floats, width: float) -> Floats:
    # The nudge keeps 0.3 / 0.1 = 2.9999… in the bin that starts at 0.3.
    return np.floor(values / width + 1e-9)
