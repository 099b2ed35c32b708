"""Recognises a table again, whatever a file format or a reader has done to its types."""

import hashlib
from collections.abc import Collection
from typing import TypeAlias

import numpy as np
import pandas as pd

from syflow_widgets.arrays import Numbers
from syflow_widgets.rules import as_ordered, unpacked
from syflow_widgets.table import Table, Target
from syflow_widgets.table.encoder import Encoder
from syflow_widgets.table.matching import without_last_digits

# Of a column's `numbers`, if it has any, and of its `pattern`: which rows are equal.
Digests: TypeAlias = dict[str, str]
Fingerprint: TypeAlias = dict[str, dict[str, Digests]]


def fingerprint(table: Table, names: Collection[str] | None = None) -> Fingerprint:
    """Of the target, and of the columns with these names, or else of the features."""
    names = {str(each.name) for each in table.features} if names is None else names
    columns = {str(x): _digests(column) for x, column in table.frame.items() if str(x) in names}
    return {"target": target_fingerprint(table.target), "columns": columns}


def target_fingerprint(target: Target) -> dict[str, Digests]:
    """Given columns are left out, since adjusting for a feature does not change the data."""
    values = pd.Series(target.values.ravel())
    parts = {"values": values}
    if target.weights is not None:
        parts["weights"] = pd.Series(target.weights)
    if target.role not in (None, "given"):
        parts[str(target.role)] = pd.Series(target.beside)
    digests = {name: _digests(part) for name, part in parts.items()}
    if target.classes:  # Their codes follow the order of a category, which a CSV file loses.
        del digests["values"]["numbers"]
    return digests


def are_alike(saved: Fingerprint, present: Fingerprint) -> bool:
    """Numbers are compared as numbers. Where one side is text, only its pattern can be."""
    for part, columns in present.items():
        if saved[part].keys() != columns.keys():
            return False
        for name, own in columns.items():
            shared = [x for x in ("numbers", "pattern") if x in own and x in saved[part][name]]
            if not shared or own[shared[0]] != saved[part][name][shared[0]]:
                return False
    return True


def _digests(column: pd.Series) -> Digests:
    column, digests = unpacked(column), {}
    if as_ordered(column) is not None:
        numbers = without_last_digits(Encoder(str(column.name))(column))
        digests["numbers"] = _digest(np.where(np.isnan(numbers), np.pi, numbers + 0.0))
        if column.dtype.kind == "f" and (np.floor(numbers) < numbers).any():
            return digests  # Fractions never come back as text, and their pattern is slow to find.
    return digests | {"pattern": _digest(pd.factorize(pd.factorize(column)[0])[0])}


def _digest(values: Numbers) -> str:
    return hashlib.sha256(np.ascontiguousarray(values, dtype="<f8").data).hexdigest()[:16]
