"""In what way one set of numbers differs from another: level, spread, tail or shape."""

import math
from typing import Any, Literal, NamedTuple

import numpy as np

from syflow_widgets.arrays import Floats
from syflow_widgets.stats.weighted import deviation, mean, median, quantiles
from syflow_widgets.table.ordered import round_cut

Kind = Literal["higher", "lower", "wider", "narrower", "split", "tail", "tails", "crowded", "alike"]
Figure = Literal[
    "mean", "median", "standard deviation", "middle 80%", "above", "below", "between", "outside"
]

SAMPLE_ROWS = 50_000
CLEAR, CLEAR_AMONG_MANY = 3.0, 4.5  # In standard errors: for one figure, and for the best of many.
FEW_VALUES = 12  # The median of so few hardly ever moves.
PLAIN_SHIFT = 0.8  # In standard deviations. So large a shift leads, whatever else differs.
# A shift is the easiest finding to use, and a tail the easiest to miss. Their z counts this much.
SHIFT_WEIGHT, TAIL_WEIGHT, CROWD_WEIGHT = 1.5, 1.5, 0.4
TAIL = 0.005
VALLEY, SMALLER_PART = 0.5, 0.2  # Of a split: its valley's height, and the share on either side.


class Difference(NamedTuple):
    """A finding, with the figure that shows it.

    Attributes:
        own, other: The figure on each side. It is a share of the rows if there are `limits`.
        limits: The values that the rows are "above", "below", "between" or "outside".
    """

    kind: Kind
    figure: Figure
    own: tuple[float, ...]
    other: tuple[float, ...]
    limits: tuple[float, ...] = ()

    def restated(self, *sides: tuple[Floats, Floats | None]) -> "Difference":
        """With its figures worked out on the values and the weights of each side."""
        own, other = (self._figures(*side) for side in sides)
        return self._replace(own=own, other=other)

    def _figures(self, values: Floats, weights: Floats | None) -> tuple[float, ...]:
        if self.limits:
            low, high = self.limits[0], self.limits[-1]
            within = (values >= low) & (values <= high)
            counted = {"above": values > high, "below": values < low, "outside": ~within}
            return (mean(counted.get(self.figure, within), weights),)
        if self.figure == "middle 80%":
            return tuple(quantiles(values, [0.1, 0.9], weights).tolist())
        return ({"mean": mean, "median": median}.get(self.figure, deviation)(values, weights),)


class _Candidate(NamedTuple):
    strength: float
    difference: Difference


def mean_difference(inside: Floats, others: Floats) -> Difference:
    """The means, which are "alike" if they are within two standard errors."""
    scale = max(abs(inside).max(), abs(others).max()) or 1  # Squares could overflow.
    sides = inside / scale, others / scale
    error = math.sqrt(sum(side.var() / len(side) for side in sides))
    own, other = (float(side.mean()) for side in sides)
    kind: Kind = "alike" if abs(own - other) <= 2 * error else "higher" if own > other else "lower"
    return Difference(kind, "mean", (own * scale,), (other * scale,))


def plainest_difference(inside: Floats, others: Floats) -> Difference:
    """The one way of differing that stands out most, or "alike" if chance could explain each."""
    pair = _Pair(inside, others)
    level, shift = pair.level(), abs(pair.shift)
    if shift >= PLAIN_SHIFT and level.strength:
        return level.difference
    split = pair.split()
    if split.strength:
        return split.difference
    candidates = [level, pair.spread(), pair.tails(), pair.crowd()]
    return max(candidates, key=lambda each: each.strength).difference


class _Pair:
    """Each way of differing has a strength: about its z-score, or 0 where that is not clear."""

    def __init__(self, inside: Floats, others: Floats) -> None:
        from scipy.special import ndtri  # Slow to import.

        self._whole = inside, others
        self._sides = [np.sort(side[:: len(side) // SAMPLE_ROWS + 1]) for side in self._whole]
        self._pooled = np.sort(np.concatenate(self._sides))
        self._is_coarse = len(np.unique(self._pooled)) <= FEW_VALUES
        self._error = math.sqrt(sum(1 / len(side) for side in self._sides))
        self._scores = [ndtri(self._ranks(side)) for side in self._sides]
        self.shift = float(self._scores[0].mean() - self._scores[1].mean())

    def level(self) -> _Candidate:
        medians = [float(np.median(side)) for side in self._whole]
        means = mean_difference(*self._whole)
        by_median = Difference("alike", "median", (medians[0],), (medians[1],))
        # Of a wider or narrower subgroup, the error that is the larger.
        error = math.sqrt(sum(each.var() / len(each) for each in self._scores))
        z = self.shift / max(error, self._error * np.concatenate(self._scores).std(), 1e-12)
        if abs(z) >= CLEAR * 0.8:
            for figures in [means] if self._is_coarse else [by_median, means]:
                if np.sign(figures.own[0] - figures.other[0]) == np.sign(z):
                    kind: Kind = "higher" if z > 0 else "lower"
                    return _Candidate(SHIFT_WEIGHT * abs(z), figures._replace(kind=kind))
        return _Candidate(0, means._replace(kind="alike") if self._is_coarse else by_median)

    def spread(self) -> _Candidate:
        """Judged by the middle of each side, so that neither a tail nor an outlier decides it."""
        own, other = (_core_spread(each) for each in self._scores)
        z = math.log((own + 1e-9) / (other + 1e-9)) / self._error
        kind: Kind = "wider" if z > 0 else "narrower"
        middles = [tuple(np.quantile(side, [0.1, 0.9]).tolist()) for side in self._whole]
        widths = [high / 2 - low / 2 for low, high in middles]
        deviations = [deviation(side) for side in self._whole]
        # A standard deviation is quoted only where it tells the same story.
        is_usual = all(
            0 < each < 1.5 * width for each, width in zip(deviations, widths, strict=True)
        ) and (
            abs(math.log(deviations[0] / deviations[1])) > abs(math.log(widths[0] / widths[1])) / 2
        )
        difference = Difference(kind, "middle 80%", *middles)
        if is_usual or self._is_coarse:
            widths = deviations
            difference = Difference(kind, "standard deviation", (widths[0],), (widths[1],))
        is_clear = abs(z) >= CLEAR and np.sign(widths[0] - widths[1]) == np.sign(z)
        return _Candidate(abs(z) * is_clear, difference)

    def tails(self) -> _Candidate:
        """More rows far out, at one end or both, than a shift or a wider spread would put there."""
        low, high = self._tail(-1), self._tail(1)
        weaker, best = sorted([low, high], key=lambda each: each.strength)
        if weaker.strength > best.strength / 2:
            below, above = low.difference, high.difference
            shares = (below.own[0] + above.own[0],), (below.other[0] + above.other[0],)
            both = Difference("tails", "outside", *shares, below.limits + above.limits)
            best = _Candidate(math.hypot(low.strength, high.strength), both)
        return best._replace(strength=TAIL_WEIGHT * best.strength * (best.strength >= CLEAR))

    def _tail(self, sign: int) -> _Candidate:
        inside, others = (sign * side for side in self._sides)
        limit = float(np.quantile(others, 1 - max(TAIL, min(2 / len(others), 0.1)), method="lower"))
        (low, middle, high), (other_low, other_middle, other_high) = (
            np.quantile(side, [0.2, 0.5, 0.8]) for side in (inside, others)
        )
        stretch = (high - low) / (other_high - other_low) if other_high > other_low else 1
        expected = middle + (limit - other_middle) * stretch
        z = float(self._share_z(np.mean(inside > max(limit, expected)), np.mean(others > limit)))
        rounded = _round_within(limit, (limit - other_middle) / 10)
        own, other = (float(np.mean(sign * side > rounded)) for side in self._whole)
        figure: Figure = "above" if sign > 0 else "below"
        difference = Difference("tail", figure, (own,), (other,), (sign * rounded,))
        return _Candidate(max(z, 0) * (own > other), difference)

    def split(self) -> _Candidate:
        """Two heaps of rows, with a valley between them where the other rows have none."""
        inside = self._sides[0]
        count = int(np.clip(math.sqrt(len(inside)), 6, 20))
        low, high = np.quantile(inside, [0.02, 0.98]).tolist()
        edges = np.linspace(low, high, count + 1)
        distinct = np.unique(self._pooled)
        if self._is_coarse:
            edges = np.append(distinct, np.inf)
        # Windows of two bins, so that no edge decides it.
        width = 1 if self._is_coarse else 2
        own, other = (side.searchsorted(edges) for side in self._sides)
        heights, other_heights = (each[width:] - each[:-width] for each in (own, other))
        best = _Candidate(0, Difference("split", "between", (), ()))
        for j in range(1, len(heights) - 1):
            peak, other_peak = (
                min(h[:j].max(), h[j + 1 :].max()) for h in (heights, other_heights)
            )
            z = (peak - heights[j]) / math.sqrt(peak + heights[j] + 1)
            shares = float(heights[j] / len(inside)), float(other_heights[j] / len(self._sides[1]))
            parts = own[j], len(inside) - own[j + width]
            if (
                heights[j] < VALLEY * min(peak, peak * other_heights[j] / max(other_peak, 1))
                and min(parts) >= SMALLER_PART * len(inside)
                and self._share_z(*shares) < -2
                and z > max(CLEAR, best.strength)
            ):
                ends = (distinct[j], distinct[j]) if self._is_coarse else edges[[j, j + width]]
                best = _Candidate(z, self._between("split", *ends))
        return best

    def crowd(self) -> _Candidate:
        """The run of values that holds the most extra rows, such as a narrow spike."""
        edges = np.unique(np.quantile(self._pooled, np.linspace(0, 1, 201), method="lower"))
        best, ends = 0.0, (edges[0], edges[0])
        for step in (0, 1, 2, 4, 8, 16, 32):
            lows, highs = edges[: max(len(edges) - step, 0)], edges[step:]
            own, other = (
                (side.searchsorted(highs, "right") - side.searchsorted(lows)) / len(side)
                for side in self._sides
            )
            z = self._share_z(own, other)
            if z.max(initial=0) > best:
                best, ends = z.max(), (lows[z.argmax()], highs[z.argmax()])
        return _Candidate(
            CROWD_WEIGHT * best * (best >= CLEAR_AMONG_MANY), self._between("crowded", *ends)
        )

    def _between(self, kind: Kind, low: float, high: float) -> Difference:
        slack = (high - low) / 10
        low, high = -_round_within(-low, slack), _round_within(high, slack)
        own, other = (float(np.mean((side >= low) & (side <= high))) for side in self._whole)
        return Difference(kind, "between", (own,), (other,), (low, high))

    def _ranks(self, values: Floats) -> Floats:
        below, up_to = (self._pooled.searchsorted(values, end) for end in ("left", "right"))
        return (below + up_to) / (2 * len(self._pooled))

    def _share_z(self, own: Any, other: Any) -> Floats:
        """On the arcsine scale, where a share's error does not depend on the share."""
        own, other = (
            np.arcsin(np.sqrt((share * len(side) + 0.375) / (len(side) + 0.75)))
            for share, side in zip((own, other), self._sides, strict=True)
        )
        return np.asarray(2 * (own - other) / self._error)


def _core_spread(scores: Floats) -> float:
    return float(scores.clip(*np.quantile(scores, [0.1, 0.9])).std())


def _round_within(value: float, slack: float) -> float:
    """The roundest number from `value` up to `slack` above it."""
    return float(round_cut(math.nextafter(value, -math.inf), value + max(slack, 0)))
