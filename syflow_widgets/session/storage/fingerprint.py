"""Recognises a table again by hashes, whatever a file format has done to its types."""

import hashlib
from collections.abc import Collection
from typing import TypeAlias

import numpy as np
import pandas as pd
from msgspec import Struct, structs

from syflow_widgets.arrays import Numbers
from syflow_widgets.rules import Rule, as_ordered, unpacked
from syflow_widgets.rules.extraction import LISTS, nested_cells
from syflow_widgets.table import Table, Target
from syflow_widgets.table.copies import without_last_digits
from syflow_widgets.table.features import Encoder

# Hashes of a column's "numbers", if it has any, and of its "pattern": which rows are equal.
Digests: TypeAlias = dict[str, str]


class Fingerprint(Struct, frozen=True):
    """Hashes of a table's columns.

    Attributes:
        target: Those of the target's values and weights, and of the question's other inputs.
        columns: Those of the features and of the given columns, by name.
        given: Those of given values that are no column of the table, by position.
        rows: A hash of the rows in any order, since an engine may give them in another.
    """

    target: dict[str, Digests]
    columns: dict[str, Digests]
    given: dict[str, Digests]
    rows: str | None = None


def fingerprint(table: Table, names: Collection[str] | None = None) -> Fingerprint:
    """Hash the target and the columns with these names, or by default the columns in use."""
    if names is None:
        names = {*table.known_columns, *(table.named.get("given") or ())}
    rows = _unordered(table, names)
    table = table.whole.adjusted_for(()) if table.whole.adjusted else table.whole
    columns = {str(x): digests_of(column) for x, column in table.frame.items() if str(x) in names}
    own = table.target.inputs.get("given") if table.named.get("given", ()) is None else None
    given = {str(j): digests_of(pd.Series(x)) for j, x in enumerate(own.values.T if own else ())}
    return Fingerprint(target_fingerprint(table.target), columns, given, rows)


def _unordered(table: Table, names: Collection[str]) -> str | None:
    """Hash the rows in any order, unless the table keeps its order, or something uses that."""
    is_drawn = table.reserve or (not isinstance(table.holdout, Rule) and np.any(table.holdout))
    are_by_position = any(x and not x.columns for x in (table.groups, *table.suspicions))
    has_values = "" in table.target.sources or None in table.named.values()
    is_ordered = table.source.library in ("pandas", "numpy") or table.remote
    if is_ordered or is_drawn or are_by_position or has_values:
        return None
    used = {
        *names,
        *table.target.sources,
        *(x for each in table.named.values() for x in each or ()),
    }
    columns = {
        str(name): without_last_digits(x.to_numpy(float)) if x.dtype.kind == "f" else _comparable(x)
        for name, x in table.frame.items()
        if str(name) in used
    }
    hashes = pd.util.hash_pandas_object(pd.DataFrame(columns).sort_index(axis=1), index=False)
    return digest(np.sort(hashes))


def target_fingerprint(target: Target) -> dict[str, Digests]:
    """Hash a target and its inputs, except the given columns, which `adjust` can add to."""
    values = pd.Series(target.values.ravel())
    parts = {"values": values}
    if target.weights is not None:
        parts["weights"] = pd.Series(target.weights)
    parts |= {x: pd.Series(own.column) for x, own in target.inputs.items() if x != "given"}
    digests = {name: digests_of(part) for name, part in parts.items()}
    if target.classes:  # Their codes follow the order of a category, which a CSV file loses.
        del digests["values"]["numbers"]
    return digests


def are_alike(saved: Fingerprint, present: Fingerprint) -> bool:
    """Return whether two tables have the same values.

    Numbers are compared as numbers. Where one side is text, only the patterns are compared.
    """
    if saved.rows and saved.rows == present.rows:
        return True
    for old, new in zip(structs.astuple(saved)[:3], structs.astuple(present)[:3], strict=True):
        if old.keys() != new.keys():
            return False
        for name, own in new.items():
            shared = [x for x in ("numbers", "pattern") if x in own and x in old[name]]
            if not shared or own[shared[0]] != old[name][shared[0]]:
                return False
    return True


def digests_of(column: pd.Series) -> Digests:
    column, digests = unpacked(column), {}
    if as_ordered(column) is not None:
        numbers = without_last_digits(Encoder(str(column.name))(column))
        digests["numbers"] = digest(np.where(np.isnan(numbers), np.pi, numbers + 0.0))
        if column.dtype.kind == "f" and (np.floor(numbers) < numbers).any():
            return digests  # Fractions never come back as text, and their pattern is slow to find.
    return digests | {"pattern": digest(pd.factorize(pd.factorize(_comparable(column))[0])[0])}


def _comparable(column: pd.Series) -> pd.Series:
    """Return a column whose cells can be hashed. Lists, of whatever type, become their text."""
    cells = nested_cells(column, LISTS)
    if cells is None:
        return column
    return pd.Series([x if x is None else str(sorted(map(str, x))) for x in cells], column.index)


def digest(values: Numbers) -> str:
    return hashlib.sha256(np.ascontiguousarray(values, dtype="<f8").data).hexdigest()[:16]
