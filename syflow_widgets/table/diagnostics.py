"""Notes on what would mislead without failing: a leak, or an outlier."""

from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd

from syflow_widgets.arrays import Bools, Floats, Ints, Numbers, taken
from syflow_widgets.table.categorical import CategoricalFeature
from syflow_widgets.table.features import Feature
from syflow_widgets.table.formatting import significant
from syflow_widgets.table.ordered import OrderedFeature
from syflow_widgets.table.target import Target

_SAMPLE_ROWS = 1_000
_SHORT_ROWS = 100
_MOST_BINS = 32
_EXPLAINED = 0.85
# One honest measurement can all but separate a few classes, so those take more.
_FEW_OUTCOMES, _EXPLAINED_OF_FEW = 4, 0.92
_MANY_LEVELS = 30
_MOST_NOTES = 5
_FEWEST_EXCEEDING = 10  # If so many rows should exceed a time and none does, it is no accident.


def find_leaks(
    features: Sequence[Feature], target: Target, role: str = "target"
) -> dict[Hashable, str]:
    """Return a note for each of the first few features that nearly determine the target."""
    rows = sample_rows(target.known)
    shares = explained_shares(features, target.values[rows], rows, bool(target.classes))
    is_coarse = len(np.unique(target.values[rows])) <= _FEW_OUTCOMES
    enough = _EXPLAINED_OF_FEW if is_coarse else _EXPLAINED
    # In a short table, the share must be above that by about two of its standard errors.
    enough = 1 - (1 - enough) / (1 + (8 / len(rows)) ** 0.5 * (len(rows) < _SHORT_ROWS))
    closest = [features[i] for i in np.argsort(shares, kind="stable")[::-1] if shares[i] >= enough]
    return {feature.name: _note(feature, target, role) for feature in closest[:_MOST_NOTES]}


def find_accruing(features: Sequence[Feature], time: Target) -> dict[Hashable, str]:
    """Return a note for each of the first few numbers that a time to an event plainly bounds.

    Rules on such a number have immortal time bias: only rows that lasted can have a high value.
    """
    rows, names = sample_rows(time.known), []
    for feature in features:
        if isinstance(feature, OrderedFeature) and feature.kind in ("float", "integer"):
            known = rows[~feature.missing[rows]]
            own, times = feature.values[known], time.values[known]
            exceeding = np.sort(times).searchsorted(own).sum() / max(len(known), 1)
            if exceeding >= _FEWEST_EXCEEDING and not (own > times).any():
                names.append(feature.name)
    return {
        name: f"{name!r} never exceeds the time {time.name!r}, so it may have built up during that "
        "time. Rules on it would then be circular. Unless it was known at the start, drop it."
        for name in names[:_MOST_NOTES]
    }


def sample_rows(among: Bools, most: int = _SAMPLE_ROWS) -> Ints:
    """Return the positions of some of these rows, which are the same ones each time."""
    if (count := np.count_nonzero(among)) <= most:
        return np.flatnonzero(among)
    places = np.sort(np.random.default_rng(0).choice(count, most, replace=False))
    return places if count == len(among) else np.flatnonzero(among)[places]


def explained_shares(
    features: Sequence[Feature], outcomes: Numbers, rows: Ints, are_classes: bool
) -> list[float]:
    """The share of the variation in the `outcomes` of some rows that each feature explains."""
    _, codes, counts = np.unique(outcomes, return_inverse=True, return_counts=True)
    if len(rows) - counts.max() < 5:  # Any feature might single out a handful of rows by chance.
        return [0] * len(features)
    if are_classes:
        return [impurity_explained(_groups(each, rows), codes, counts) for each in features]
    ranks = pd.Series(outcomes).rank().to_numpy() - (len(rows) + 1) / 2
    return [_variance_explained(_groups(each, rows), ranks) for each in features]


def _note(feature: Feature, target: Target, role: str) -> str:
    claim = f"{feature.name!r} nearly determines the {role} {target.name!r}"
    if isinstance(feature, CategoricalFeature) and len(feature.levels) > _MANY_LEVELS:
        return (
            f"With its {len(feature.levels):,} levels, {claim}, so rules will only list a few "
            "of them. Drop it to learn what those levels have in common."
        )
    return (
        f"{claim}, so rules will lean on it. "
        f"If it is part of the {role}, or is known only afterwards, drop it. "
        "To see what else matters, adjust for it with given=."
    )


def _groups(feature: Feature, rows: Ints) -> Ints:
    """Return each row's level or quantile bin, counted from 1, or 0 where it is missing."""
    if isinstance(feature, CategoricalFeature):
        return feature.codes[rows] + 1
    values = feature.values[rows]
    order = values.argsort()
    ordered = values[order]
    step = max(len(rows) // _MOST_BINS, 5)
    edges = ordered[step::step]
    bins = np.empty(len(rows), dtype=np.intp)
    # From both sides, so that a value that many rows share has a bin of its own.
    bins[order] = edges.searchsorted(ordered, "left") + edges.searchsorted(ordered, "right") + 1
    bins[feature.missing[rows]] = 0
    return bins


def _variance_explained(groups: Ints, centred: Floats) -> float:
    sizes = np.bincount(groups)
    between = (np.bincount(groups, centred) ** 2 / np.maximum(sizes, 1)).sum()
    return _beyond_chance(between / (centred @ centred), sizes)


def impurity_explained(groups: Ints, codes: Ints, counts: Ints) -> float:
    """Goodman and Kruskal's tau: the share of the Gini impurity that the groups remove."""
    sizes = np.bincount(groups)
    cells = groups * len(counts) + codes
    purity = (np.bincount(cells)[cells] / sizes[groups]).mean()
    baseline = ((counts / len(codes)) ** 2).sum()
    return _beyond_chance((purity - baseline) / (1 - baseline), sizes)


def _beyond_chance(share: float, sizes: Ints) -> float:
    """Adjust an explained share as R² is adjusted, since many small groups explain anything."""
    rows, groups = int(sizes.sum()), np.count_nonzero(sizes)
    return float(1 - (1 - share) * (rows - 1) / (rows - groups)) if rows >= 2 * groups else 0.0


# A value dominates if it lies this many standard deviations from the other rows' mean, moves
# that mean by this many, and is in at most this share of the rows.
_OUTLIER_DISTANCE, _OUTLIER_SHIFT, _OUTLIER_SHARE = 10, 0.25, 0.05


def outlier_notes(target: Target) -> list[str]:
    numeric = [each for each in target.columns if each.kind == "numeric" and not each.holds_dates]
    return [*filter(None, map(_outlier_note, numeric))]


def _outlier_note(target: Target) -> str | None:
    values = taken(target.values, target.known)
    for extreme in (values.max(), values.min()):
        count = np.count_nonzero(values == extreme)
        if count > max(_OUTLIER_SHARE * len(values), 1) or count == len(values):
            continue
        others = values[values != extreme]
        scale = np.abs(others).max() or 1  # Squares of huge values would overflow.
        mean, spread = (others / scale).mean() * scale, (others / scale).std() * scale
        shift = (extreme - mean) * count / len(values)
        if (
            abs(extreme - mean) > _OUTLIER_DISTANCE * spread > 0
            and abs(shift) > _OUTLIER_SHIFT * spread
        ):
            end = "highest" if extreme > mean else "lowest"
            value = f"The value {extreme:,.12g}" if count > 1 else f"The {end} value"
            return (
                f"{value}, in {count:,} of {len(values):,} rows, moves the mean of "
                f"{target.name!r} by {significant(abs(shift) / spread)} standard deviations of the "
                'others. If it is a mistake or stands for "unknown", make it missing.'
            )
    return None
