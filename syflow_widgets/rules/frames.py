"""Converts any supported table to a pandas frame, and finds its columns by name."""

import difflib
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from syflow_widgets.rules.extraction import field_of, part_of
from syflow_widgets.rules.parts import Field, Part


def positions_of(name: Hashable, names: Sequence[Hashable]) -> list[int]:
    """Return the positions of `name` among `names`, matched by text or else by value.

    Rule text has only strings, so `"0"` finds `0`. As in pandas, `0` also finds `0.0`.
    """
    text = str(name)
    alike = [i for i, candidate in enumerate(names) if str(candidate) == text]
    if not alike and isinstance(name, Hashable):
        alike = [i for i, candidate in enumerate(names) if candidate in {name}]
    if not alike:
        raise unknown_column(name, names)
    return [i for i in alike if type(names[i]) is type(name)] or alike


def spelt_as_in(names: Sequence[Hashable], name: Hashable) -> str:
    """Return the text of the entry of `names` that `name` matches."""
    return str(names[positions_of(name, names)[0]])


def unknown_column(name: Hashable, names: Iterable[Hashable]) -> KeyError:
    return KeyError(f"There is no column {name!r}.{did_you_mean(name, names)}")


def did_you_mean(name: object, names: Iterable[object]) -> str:
    """Return a sentence to end an error with: the nearest of `names`, or else the first few."""
    by_spelling = {_spelling(candidate): candidate for candidate in names}
    nearest = difflib.get_close_matches(_spelling(name), by_spelling, n=1, cutoff=0.65)
    if nearest:
        return f" Did you mean {by_spelling[nearest[0]]!r}?"
    choices = list(by_spelling.values())
    listed = ", ".join(map(repr, choices[:8])) + (", …" if len(choices) > 8 else "")
    return f" Choose from {listed}." if choices else ""


def _spelling(name: object) -> str:
    # Truncate, since difflib takes quadratic time.
    return str(name).strip().casefold()[:100]


# By default, one null turns a column of these types into floats, which merges large values.
_EXACT_INTEGERS = {"int64": pd.Int64Dtype(), "uint64": pd.UInt64Dtype()}


def as_frame(data: Any) -> pd.DataFrame:
    """Convert a table to a pandas frame. A pandas frame is returned as it is."""
    if isinstance(data, pd.DataFrame):
        return data
    if isinstance(data, np.ndarray) and (data.ndim == 2 or data.dtype.names):
        return pd.DataFrame(data, copy=False)
    if hasattr(data, "to_pandas") and hasattr(data, "columns"):
        frame: pd.DataFrame = narrowed(data).to_pandas(
            types_mapper=lambda t: _EXACT_INTEGERS.get(str(t))
        )
        return frame
    raise TypeError(
        "Expected a pandas or polars DataFrame, a PyArrow Table or a 2-D NumPy array, "
        f"not {type(data).__name__}."
    )


def narrowed(data: Any) -> Any:
    """Cast polars' 128-bit integers, which Arrow lacks, to 64-bit ones or else to floats."""
    if hasattr(data, "with_columns"):
        return data.with_columns(map(narrowed, data))
    if str(getattr(data, "dtype", None)) not in ("Int128", "UInt128"):
        return data
    integers = data.cast(int, strict=False)
    return integers if integers.null_count() == data.null_count() else data.cast(float)


def find_column(frame: pd.DataFrame, name: Hashable) -> pd.Series:
    """Return the column called `name`, the index level of that name, or a field or a part."""
    if isinstance(name, Part):
        return part_of(name, find_column(frame, name.column))
    if isinstance(name, Field) and str(name) not in map(str, frame.columns):
        return field_of(name, find_column(frame, name.column))
    levels = [str(each) for each in frame.index.names]
    if (
        str(name) != "None"
        and levels.count(str(name)) == 1
        and str(name) not in map(str, frame.columns)
    ):
        return frame.index.get_level_values(levels.index(str(name))).to_series(frame.index)
    positions = positions_of(name, frame.columns.tolist())
    if len(positions) > 1:
        raise ValueError(f"{len(positions)} columns are named {name!r}. Rename or drop the others.")
    return frame.iloc[:, positions[0]]
