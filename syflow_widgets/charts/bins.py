"""Cuts a column into the bars of a histogram, in the user's units."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Literal

import numpy as np

from syflow_widgets.arrays import Bools, Floats, Ints, Numbers
from syflow_widgets.table import Target
from syflow_widgets.table.formatting import (
    MILLISECONDS_A_DAY,
    date_text,
    level_name,
    on_the_clock,
    plural,
    value_formatter,
)
from syflow_widgets.table.limits import LARGEST_NUMBER

FEWEST_BINS, MOST_BINS = 30, 60
MOST_LEVELS = 30
FEW_VALUES = 12
SAMPLE_ROWS = 50_000
# A log axis is offered once the values span this factor.
WIDE_RANGE = 10
STRAY_ROWS = 5
# Equal steps on a log axis would leave bars between small whole numbers empty.
FEWEST_COUNTS_IN_A_BAR = 2
# A rule gets a close-up if two bars hold this share of its rows, and finer bars would show more.
CROWDED_SHARE = 0.8


@dataclass(frozen=True, eq=False)
class Bins:
    """A histogram's bars. A whole number or a level's position lies in the middle of its bar.

    Attributes:
        edges: The ends of the bars. Dates are milliseconds since 1970 on their own clocks, and a
            log axis is in powers of ten. Only the bars of "logCount" differ in width.
        codes: Each row's bar, or -1 where it has no value.
        labels: Each bar's name, if the bars are levels.
        tails: Whether the first and the last bar also hold a long tail of outliers. With levels,
            the second says whether the last bar pools the rare ones.
        weights: Each row's weight, if the rows have any.
    """

    kind: Literal["number", "integer", "date", "log", "logCount", "levels"]
    edges: Floats
    codes: Ints
    labels: tuple[str, ...] = ()
    tails: tuple[bool, bool] = (False, False)
    weights: Floats | None = None

    @cached_property
    def population(self) -> Numbers:
        """The count of all rows in each bar."""
        return self.counts(self.codes >= 0)

    @property
    def bar_names(self) -> list[str]:
        """The values in each bar, in words. A bar that holds a tail has only one end."""
        if self.kind == "levels":
            return list(self.labels)
        edges = [*map(self._edge_text, self.edges.tolist())]
        word = "until" if self.kind == "date" else "to"
        names = [f"{low} {word} {high}" for low, high in pairwise(edges)]
        if self.kind == "integer":
            lasts = (f"{math.floor(edge):,}" for edge in self.edges[1:].tolist())
            names = [x if x == y else f"{x} to {y}" for x, y in zip(edges, lasts, strict=False)]
        if self.tails[0]:
            names[0] = f"< {edges[1]}"
        if self.tails[1]:
            names[-1] = f"≥ {edges[-2]}"
        return names

    def _edge_text(self, edge: float) -> str:
        if self.kind == "date":
            return date_text(edge, 0)  # A spread of 0 keeps the time of day, where there is one.
        return f"{math.ceil(edge):,}" if self.kind == "integer" else f"{edge:,.12g}"

    def counts(self, mask: Bools) -> Numbers:
        weights = None if self.weights is None else self.weights[mask]
        return np.bincount(self.codes[mask] + 1, weights, minlength=len(self.edges))[1:]

    def weighted(self, weights: Floats | None) -> "Bins":
        return replace(self, weights=weights)

    def shares(self, mask: Bools) -> Floats:
        """Return each bar's share of the masked rows that have a value."""
        counts = self.counts(mask)
        return np.asarray(counts / (counts.sum() or 1))


def count_pairs(
    bins: Ints, count: int, codes: Ints, distinct: int, weights: Floats | None = None
) -> Numbers:
    """Return [count, distinct]: how many rows have each bin and each code."""
    pairs = bins.astype(np.intp) * distinct + codes
    return np.bincount(pairs, weights, minlength=count * distinct).reshape(count, distinct)


def bin_target(target: Target, most: int = MOST_LEVELS) -> Bins:
    """Return a histogram's bins, or a bar for each of up to `most` classes or a few even values."""
    return _bin_target(target, most).weighted(target.weights)


def _bin_target(target: Target, most: int) -> Bins:
    if target.classes:
        return bin_levels(target.values, [*map(level_name, target.classes)], most)[0]
    distinct, sizes = np.unique(target.values[target.known], return_counts=True)
    if len(distinct) > FEW_VALUES or not _are_evenly_spaced(distinct[sizes > 1]):
        return (
            _bin_dates(target) if target.holds_dates else _bin_rounded(target.values, target.known)
        )
    codes = np.where(target.known, np.searchsorted(distinct, target.values), -1)
    name = value_formatter(target) if target.holds_dates else "{:.12g}".format
    return bin_levels(codes, [*map(name, distinct)])[0]


def _are_evenly_spaced(values: Floats) -> bool:
    """Return whether bars side by side would show these values' distances, as they do of months."""
    gaps = np.diff(values)
    return len(gaps) < 2 or bool(gaps.max() <= 1.15 * gaps.min())


def _bin_rounded(values: Floats, known: Bools) -> Bins:
    """Bin numbers. If they were rounded to some step, each bar holds equally many steps."""
    bins, finite = bin_numbers(values, known), values[known & np.isfinite(values)]
    distinct = np.unique(finite[:: 1 + len(finite) // SAMPLE_ROWS])
    step = float(f"{np.diff(distinct).min(initial=np.inf):.9g}")
    steps_in_a_bar = (bins.edges[1] - bins.edges[0]) / step
    is_even = np.isclose(steps_in_a_bar, round(steps_in_a_bar)) and step <= 1
    if is_even or not 0 < steps_in_a_bar < FEW_VALUES:
        return bins
    if not np.allclose(distinct / step, (distinct / step).round(), rtol=0, atol=1e-4):
        return bins
    bins = bin_numbers((values / step).round(4), known)
    return replace(bins, kind="number", edges=step * bins.edges)


def _bin_dates(target: Target) -> Bins:
    places = on_the_clock((target.values * MILLISECONDS_A_DAY).round(), target.zone)
    bins = bin_numbers(places / MILLISECONDS_A_DAY, target.known)
    days = np.ceil(bins.edges) if bins.kind == "integer" else bins.edges
    return replace(bins, kind="date", edges=days * MILLISECONDS_A_DAY)


def axis_unit(target: Target) -> str | None:
    """Return the unit of the target's axis, or the time zone of its dates."""
    return (target.zone and str(target.zone)) or (None if target.holds_dates else target.unit)


def axis_title(target: Target) -> str:
    return f"{target.name} ({unit})" if (unit := axis_unit(target)) else target.name


def named_bars(labels: Sequence[str]) -> Bins:
    """Return an axis of levels that counts no rows."""
    return Bins("levels", np.arange(len(labels) + 1) - 0.5, np.empty(0, dtype=int), tuple(labels))


def bin_levels(
    codes: Ints, labels: Sequence[str], most: int = MOST_LEVELS, fewest: int = 2
) -> tuple[Bins, Ints]:
    """Return a bar for each level, and each level's bar. Past `most`, the rarest share the last.

    A level of under `fewest` rows is always pooled, since its name may be somebody's data.
    """
    bars, sizes = np.arange(len(labels)), np.bincount(codes + 1, minlength=len(labels) + 1)[1:]
    if is_pooled := bool(len(labels) > most or ((sizes > 0) & (sizes < fewest)).any()):
        ranked = np.argsort(-sizes, kind="stable")
        kept = np.sort(ranked[sizes[ranked] >= fewest][: most - 1])
        bars = np.full(len(labels), len(kept))
        bars[kept] = np.arange(len(kept))
        labels = [*(labels[level] for level in kept), plural(len(labels) - len(kept), "other")]
    own = np.append(bars, -1).astype(np.int16)[codes]
    return replace(named_bars(labels), codes=own, tails=(False, is_pooled)), bars


def bin_numbers(values: Numbers, known: Bools, reach: float = -math.inf) -> Bins:
    """Return bins with round edges over the bulk of the values, and at least up to `reach`.

    Outliers go in the end bars.
    """
    values = values.astype(float, copy=False)
    finite = values[known & (abs(values) <= LARGEST_NUMBER)]
    if len(finite) < 2:
        finite = np.append(
            values[known].clip(-LARGEST_NUMBER, LARGEST_NUMBER), [] if known.any() else 0
        )
    sample = finite[:: 1 + len(finite) // SAMPLE_ROWS]
    least, most = float(finite.min()), float(finite.max())
    low, high = _bulk(sample, least, most)
    high = max(high, min(reach, most))
    whole = bool((sample == np.round(sample)).all())
    wanted = np.clip(math.sqrt(len(finite)), FEWEST_BINS, MOST_BINS)
    width = round_step((high - low) / wanted or 1)
    if whole:
        width = 1 if high - low < 1.5 * wanted else math.floor(width)
    first, last = _bin_number(np.array([low, high]), width)
    edges = (first + np.arange(int(last - first) + 2)) * width - (0.5 if whole else 0)
    places = np.clip(
        _bin_number(values.clip(edges[0] - width, edges[-1] + width), width) - first,
        0,
        last - first,
    )
    codes = np.where(known, places, -1).astype(np.int8)
    beyond = (known & (side * values > LARGEST_NUMBER) for side in (-1, 1))
    cut = low > least and least < edges[0], high < most and most > edges[-1]
    tails = [is_cut or rows.any() for is_cut, rows in zip(cut, beyond, strict=True)]
    return Bins(
        "integer" if whole else "number", edges, codes, (), (bool(tails[0]), bool(tails[1]))
    )


def bin_logarithms(target: Target) -> Bins | None:
    """Return bins of log₁₀, if the target has a long upper tail and no negative value."""
    values = target.values[target.known]
    least, most = values.min(), values.max()
    if least < 0 or most < WIDE_RANGE * least or values.mean() < 1.05 * np.median(values):
        return None
    with np.errstate(divide="ignore"):
        # This axis is for seeing the upper tail, so only the last few rows are left to an end bar.
        reach = np.log10(np.partition(values, -(last := min(STRAY_ROWS, len(values))))[-last])
        bins = bin_numbers(np.log10(target.values), target.known, reach)
    first, second = 10 ** bins.edges[:2]
    if second - first < FEWEST_COUNTS_IN_A_BAR and (values == values.round()).all():
        return _bin_counts(target, min(10 ** bins.edges[-1], most))
    tails = bins.tails[0] or bool(least == 0), bins.tails[1]
    return replace(bins, kind="log", tails=tails, weights=target.weights)


def _bin_counts(target: Target, high: float) -> Bins:
    """Return bins of log₁₀ whose edges are round whole numbers. Zero has a bar of its own."""
    values = target.values[target.known]
    decades = 10.0 ** np.arange(int(np.log10(high)) + 2)
    steps = np.outer(decades, [1, 1.5, 2, 3, 5, 7]).ravel()
    edges = np.r_[0, steps[steps % 1 == 0]]
    first, last = np.searchsorted(edges, [values.min(), high], "right")
    edges = edges[first - 1 : last + 1]
    codes = np.where(target.known, np.searchsorted(edges[1:-1], target.values, "right"), -1)
    tails = bool(edges[0] == 0), bool(values.max() >= edges[-1])
    return Bins("logCount", np.log10(edges.clip(0.5)), codes, (), tails, target.weights)


def bin_close_up(target: Target, bins: Bins, mask: Bools) -> Bins | None:
    """Return finer bins over the masked rows, if they crowd into one or two of these `bins`.

    All rows outside their range go in the end bars.
    """
    rows = mask & target.known
    if bins.kind not in ("number", "integer"):
        return None
    if not (crowded := _crowded_rows(bins, rows)).any():
        return None
    if len(np.unique(target.values[crowded])) <= FEW_VALUES:
        return None
    inner = _bin_rounded(target.values, rows)
    if _crowded_rows(inner, rows).any():  # The rule has a long tail of its own.
        low, high = np.quantile(target.values[rows], [0.05, 0.95])
        inner = _bin_rounded(target.values, rows & (target.values >= low) & (target.values <= high))
    width = inner.edges[1] - inner.edges[0]
    edges = np.r_[inner.edges[0] - width, inner.edges, inner.edges[-1] + width]
    codes = np.searchsorted(inner.edges, target.values + 1e-9 * width, "right")
    tails = [bool((target.known & (codes == end)).any()) for end in (0, len(inner.edges))]
    edges = edges[1 - tails[0] : len(edges) - 1 + tails[1]]
    codes = np.where(target.known, codes - 1 + tails[0], -1)
    return Bins(inner.kind, edges, codes, (), (tails[0], tails[1]), target.weights)


def _crowded_rows(bins: Bins, rows: Bools) -> Bools:
    """Return those of the rows in two adjacent bars or in a tail's bar, if these hold most."""
    shares, last = bins.shares(rows), len(bins.edges) - 2
    pairs = np.convolve(shares, [1, 1])
    second = int(pairs.argmax())
    is_in_tail = any(
        tail and shares[bar] > 0.5 for tail, bar in zip(bins.tails, (0, last), strict=True)
    )
    is_crowded = is_in_tail or bool(pairs[second] >= CROWDED_SHARE)
    return rows & (bins.codes >= second - 1) & (bins.codes <= second) & is_crowded


def _bulk(sample: Floats, least: float, most: float) -> tuple[float, float]:
    """Return the range of the values, less any tail that is long beside their middle 98%."""
    low, high = np.quantile(sample, [0.01, 0.99]).tolist()
    if low == high:
        return least, most
    reach = (high - low) / 2
    return (
        least if least >= low - reach else low - reach / 2,
        most if most <= high + reach else high + reach / 2,
    )


def round_step(at_least: float) -> float:
    """Round up to 1, 2, 2.5 or 5 times a power of ten."""
    power = 10.0 ** math.floor(math.log10(at_least))
    return next(step * power for step in (1, 2, 2.5, 5, 10) if step * power >= at_least)


def _bin_number(values: Floats, width: float) -> Floats:
    # The nudge keeps 0.3 / 0.1 = 2.9999… in the bin that starts at 0.3.
    return np.floor(values / width + 1e-9)
