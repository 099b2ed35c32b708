"""Features that nearly determine the target, and so would fill every rule."""

from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd

from syflow_widgets.arrays import Floats, Ints
from syflow_widgets.table.categorical import CategoricalFeature
from syflow_widgets.table.features import Feature
from syflow_widgets.table.target import Target

_SAMPLE_ROWS = 1_000
_MOST_BINS = 32
_EXPLAINED = 0.85
# One honest measurement can all but separate a few classes, so those take more.
_FEW_OUTCOMES, _EXPLAINED_OF_FEW = 4, 0.92
_MANY_LEVELS = 30
_MOST_NOTES = 5


def find_leaks(features: Sequence[Feature], target: Target) -> dict[Hashable, str]:
    """A note for each such feature, judged on a sample. Past the few closest, they go unsaid."""
    rows = np.flatnonzero(target.known)
    if len(rows) > _SAMPLE_ROWS:
        rows = np.sort(np.random.default_rng(0).choice(rows, _SAMPLE_ROWS, replace=False))
    outcomes = target.values[rows]
    _, codes, counts = np.unique(outcomes, return_inverse=True, return_counts=True)
    # Any feature might single out a handful of rows by chance.
    if len(rows) - counts.max() < 5:
        return {}
    if target.kind == "numeric":
        ranks = pd.Series(outcomes).rank().to_numpy() - (len(rows) + 1) / 2
        shares = [_variance_explained(_groups(feature, rows), ranks) for feature in features]
    else:
        shares = [
            _impurity_explained(_groups(feature, rows), codes, counts) for feature in features
        ]
    enough = _EXPLAINED_OF_FEW if len(counts) <= _FEW_OUTCOMES else _EXPLAINED
    closest = [features[i] for i in np.argsort(shares)[::-1] if shares[i] >= enough]
    return {feature.name: _note(feature, target) for feature in closest[:_MOST_NOTES]}


def _note(feature: Feature, target: Target) -> str:
    claim = f"{feature.name!r} nearly determines the target {target.name!r}"
    if isinstance(feature, CategoricalFeature) and len(feature.levels) > _MANY_LEVELS:
        return (
            f"With its {len(feature.levels):,} levels, {claim}, so rules will only list a few "
            "of them. Drop it to learn what those levels have in common."
        )
    return (
        f"{claim}, so rules will lean on it. "
        "If it is part of the target, or is known only afterwards, drop it."
        + " To see what else matters, adjust for it with given=."
        * (target.role in (None, "given"))
    )


def _groups(feature: Feature, rows: Ints) -> Ints:
    """Each row's level or quantile bin, counted from 1; 0 where it is missing."""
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


def _impurity_explained(groups: Ints, codes: Ints, counts: Ints) -> float:
    """Goodman and Kruskal's tau: the share of the Gini impurity that the groups remove."""
    sizes = np.bincount(groups)
    cells = groups * len(counts) + codes
    purity = (np.bincount(cells)[cells] / sizes[groups]).mean()
    baseline = ((counts / len(codes)) ** 2).sum()
    return _beyond_chance((purity - baseline) / (1 - baseline), sizes)


def _beyond_chance(share: float, sizes: Ints) -> float:
    """As the adjusted R²: many small groups explain much of anything."""
    rows, groups = int(sizes.sum()), np.count_nonzero(sizes)
    return float(1 - (1 - share) * (rows - 1) / (rows - groups)) if rows >= 2 * groups else 0.0
