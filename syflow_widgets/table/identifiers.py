"""Tells whole numbers that name rows from those that measure them.

Values alone cannot: a price may differ in every row, and a day may count from 1. So it takes
the column's name too.
"""

import re

import numpy as np
import pandas as pd

from syflow_widgets.arrays import Numbers
from syflow_widgets.table.ordered import OrderedFeature

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_ID_WORDS = frozenset({"id", "pid", "uid", "uuid", "guid", "identifier"})
# These name a row only where no two rows share a value.
_LAST_WORDS = frozenset({"no", "nr", "num", "number", "key", "code", "serial"})
_WHOLE_NAMES = frozenset({"index", "idx", "instant", "order", "record", "row", "unnamed"})
_ENTITIES = frozenset(
    {"account", "classroom", "client", "cluster", "customer", "firm", "household", "individual"}
    | {"member", "nr", "participant", "patient", "person", "player", "respondent", "school"}
    | {"student", "subject", "teacher", "user"}
)
_SAMPLE_ROWS = 5_000
_MOST_CODES = 1_000


def is_named_id(name: object) -> bool:
    """As are `id`, `PassengerId` and `id_store`, but not `paid`."""
    words = _words(name)
    return bool(words) and not _ID_WORDS.isdisjoint({words[0], words[-1]})


def names_an_entity(name: object) -> bool:
    """Whether the column may say whose a row is, as `patient` and `store_id` do."""
    words = [word for word in _words(name) if word not in _LAST_WORDS - _ENTITIES]
    return is_named_id(name) or (len(words) == 1 and words[0] in _ENTITIES)


def is_identifier(feature: OrderedFeature) -> bool:
    words = _words(feature.name)
    if not words:
        return False
    if is_named_id(feature.name):
        sample = _sample(feature)
        return len(pd.unique(sample)) > min(len(sample) / 2, _MOST_CODES)
    if words[-1] in _LAST_WORDS or _WHOLE_NAMES.issuperset(words):
        sample = _sample(feature)
        return not feature.has_missing and len(pd.unique(sample)) == len(sample)
    return words[-1].endswith("id") and _rises_by_one(feature.values)


def counts_rows(feature: OrderedFeature) -> bool:
    """Whether the column is the row number."""
    return feature.values[0] in (0, 1) and _rises_by_one(feature.values)


def _rises_by_one(values: Numbers) -> bool:
    spans_rows = values[-1].item() - values[0].item() == len(values) - 1
    return bool(spans_rows and (np.diff(values) == 1).all())


def _words(name: object) -> list[str]:
    return [word.lower() for word in _WORD.findall(str(name))]


def _sample(feature: OrderedFeature) -> Numbers:
    step = len(feature.values) // _SAMPLE_ROWS + 1
    values: Numbers = feature.values[::step][~feature.missing[::step]]
    return values
