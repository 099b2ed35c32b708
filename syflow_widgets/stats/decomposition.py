"""Splits the change of a mean or a total into mix and rate (Kitagawa, 1955).

A set of rows is summarised by four *sums*, on the last axis: exposure and target in the earlier
period, and then both in the later one. Without `exposure=`, each row has an exposure of 1.
"""

from typing import NamedTuple

import numpy as np

from syflow_widgets.arrays import Array, Floats, Ints, namespace


class Split(NamedTuple):
    """A subgroup's part in a change. Each pair holds the earlier period and then the later one.

    Attributes:
        shares: The subgroup's share of the exposure.
        rates, rest: The target for each unit of exposure, inside and outside. Rows that are there
            in only one period have that period's in both, so that all they add is mix.
        change: The change of all the rows together.
        by_amount, by_factor: The subgroup's contribution if every rate had changed by the same
            amount, or by the same factor.
    """

    shares: tuple[Array, Array]
    rates: tuple[Array, Array]
    rest: tuple[Array, Array]
    mix: Array
    rate: Array
    change: Array
    by_amount: Array
    by_factor: Array

    @property
    def contribution(self) -> Array:
        return self.mix + self.rate


def split(inside: Array, whole: Array, is_total: bool) -> Split:
    """Decompose the contribution of the rows `inside` to the change of the `whole`.

    In a mean, a growing subgroup displaces the rest, so its mix is its change of share times the
    difference between its rate and the rest's.
    """
    e0, v0, e1 = (inside[..., j] for j in range(3))
    all_e0, all_v0, all_e1, all_v1 = (whole[..., j] for j in range(4))
    (r0, r1), rest, (m0, m1) = (_rates(x, whole) for x in (inside, whole - inside, whole))
    s0, s1 = ratio(e0, all_e0, ratio(e1, all_e1)), ratio(e1, all_e1, ratio(e0, all_e0))
    if is_total:
        mix, rate, change = (e1 - e0) * (r0 + r1) / 2, (e0 + e1) / 2 * (r1 - r0), all_v1 - all_v0
        by_amount = s0 * all_e1 * (r0 + m1 - m0) - v0
    else:
        mix, rate = (s1 - s0) * (r0 + r1 - rest[0] - rest[1]) / 2, (s0 + s1) / 2 * (r1 - r0)
        change = m1 - m0
        by_amount = s0 * change
    by_factor = ratio(v0, all_v0, s0) * change
    return Split((s0, s1), (r0, r1), rest, mix, rate, change, by_amount, by_factor)


def steady(part: Split, inside: Array, whole: Array) -> Array:
    """Return a contribution to a mean, with each side's rate pooled over the two periods.

    `split` averages the two rates, though one may rest on a handful of rows. A rule that leaves
    only a few odd rows outside it in one period would then seem to explain any change.
    """
    e0, e1, (s0, s1), (r0, r1) = inside[..., 0], inside[..., 2], part.shares, part.rates
    own, rest = (
        ratio(x[..., 1] + x[..., 3], x[..., 0] + x[..., 2]) for x in (inside, whole - inside)
    )
    return (s1 - s0) * (own - rest) + ratio(s0 * e1 + s1 * e0, e0 + e1) * (r1 - r0)


def if_typical(inside: Floats, whole: Floats) -> float:
    """Return the `steady` contribution of rows of these sizes that have each period's own mean."""
    typical = np.repeat(inside[::2], 2) * ratio(whole, np.repeat(whole[::2], 2))
    return float(steady(split(typical, whole, False), typical, whole))


def breakdown(parts: Floats, is_total: bool) -> Floats:
    """Return the mix and the rate [parts, 2] of disjoint sets of rows. The last set is the rest.

    Each part is compared with all later parts together, so it does not matter how those are
    divided.
    """
    figures, weight = [], 1.0
    for place, own in enumerate(parts):
        whole = parts[place:].sum(axis=0)
        part = split(own, whole, is_total)
        figures.append([weight * part.mix, weight * part.rate])
        weight *= 1 if is_total else 1 - sum(part.shares) / 2
    return np.asarray(np.add(figures, 0.0))  # Adding 0 turns −0 into 0.


def sums_by(codes: Ints, sums: Floats) -> Floats:
    """Add up the sums [rows, 4] of the rows that have each code."""
    return np.column_stack([np.bincount(codes, each) for each in sums.T]).astype(float)


def are_amounts(sums: Floats) -> bool:
    """Whether a change may be one by a factor: the values have one sign, but for some refunds."""
    values = sums[:, 1::2]
    return bool(abs(values.sum()) >= abs(values).sum() / 2)


def ratio(above: Array, below: Array, otherwise: Array = 0.0) -> Array:
    xp, is_known = namespace(below), below != 0
    return xp.where(is_known, above / xp.where(is_known, below, 1.0), otherwise)


def _rates(sums: Array, whole: Array) -> tuple[Array, Array]:
    # A difference of sums leaves rounding error where there are no rows.
    e0, e1 = (sums[..., j] * (sums[..., j] > 1e-9 * whole[..., j]) for j in (0, 2))
    first, second = ratio(sums[..., 1], e0), ratio(sums[..., 3], e1)
    xp = namespace(first)
    return xp.where(e0 > 0, first, second), xp.where(e1 > 0, second, first)
