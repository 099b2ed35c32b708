"""Recognises the table of a version 1 file, for the migrations."""

import hashlib
from collections.abc import Collection, Iterator
from itertools import chain, islice, permutations, product

import numpy as np

from syflow_widgets.arrays import Ints, Numbers
from syflow_widgets.table import CategoricalFeature, Feature, Table
from syflow_widgets.table.ordered import TICKS_A_SECOND, TimeFeature

BUDGET_VALUES, MOST_TRIES, FEWEST_TRIES = 50_000_000, 20_000, 5
MOST_REORDERED_LEVELS = 5


def has_digest(table: Table, names: Collection[str], saved: str) -> bool:
    """Return whether a table has the one hash that a version 1 file holds of its values.

    That hash depends on the columns' types, so the types that they may have had are tried in turn.
    `names` are the features that it was made from. With none, it was made from all.
    """
    features = [each for each in table.column_features if not names or str(each.name) in names]
    features.sort(key=lambda each: str(each.name))
    target = table.target
    columns = [[*_reorderings(target.values, len(target.classes))]]
    columns += [_forms(each) for each in features]
    tries = np.clip(BUDGET_VALUES // (table.n_rows * len(columns)), FEWEST_TRIES, MOST_TRIES)
    for forms in islice(_readings(features, columns), int(tries)):
        own = hashlib.sha256()
        for values in forms:
            own.update(np.ascontiguousarray(values, dtype="<f8").data)
        if own.hexdigest() == saved:
            return True
    return False


def _readings(features: list[Feature], columns: list[list[Numbers]]) -> Iterator[list[Numbers]]:
    """Yield the columns as they are, with dates in another unit, with one change, and with any."""
    present = [forms[0] for forms in columns]
    in_one_unit = (
        [
            forms[place] if _has_unit(x) else forms[0]
            for x, forms in zip([None, *features], columns, strict=True)
        ]
        for place in range(1, 1 + len(TICKS_A_SECOND))
    )
    one_change = (
        [*present[:j], form, *present[j + 1 :]]
        for j, forms in enumerate(columns)
        for form in forms[1:]
    )
    return chain([present], in_one_unit, one_change, map(list, product(*columns)))


def _has_unit(feature: Feature | None) -> bool:
    return isinstance(feature, TimeFeature) and feature.kind != "time"


def _forms(feature: Feature) -> list[Numbers]:
    """Return the values of a feature under each type that it may have had, the present first."""
    if isinstance(feature, CategoricalFeature):
        forms = [*_reorderings(feature.codes, len(feature.levels))]
    elif feature.kind == "time":  # Version 1 read times of day as levels.
        forms = [np.unique(feature.values, return_inverse=True)[1]]
    elif isinstance(feature, TimeFeature):
        own, ticks = TICKS_A_SECOND[feature.unit], feature.values
        others = (
            ticks * (x // own) if x >= own else ticks // (own // x) for x in TICKS_A_SECOND.values()
        )
        forms = [ticks, *others]
    else:
        with np.errstate(over="ignore"):
            narrow = feature.values.astype(np.float32)
        is_short = feature.kind == "float" and all(
            float(str(x)) == y for x, y in zip(narrow[:20], feature.values, strict=False) if y == y
        )
        forms = [feature.values, narrow] if is_short else [feature.values]
    return [np.where(feature.missing, 0, values) for values in forms]


def _reorderings(codes: Ints, count: int) -> Iterator[Numbers]:
    yield codes
    if count <= MOST_REORDERED_LEVELS and len(codes) * count <= BUDGET_VALUES / 100:
        for order in islice(permutations(range(count)), 1, None):
            yield np.array([*order, -1], dtype=np.int8)[codes]
