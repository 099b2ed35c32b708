"""Reads one column as a feature, or gives the reason why it cannot be one.

Values alone cannot reveal an identifier: a price may differ in every row, and a day may count
from 1. So the column's name is used too.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from syflow_widgets.arrays import Bools, Floats, Numbers
from syflow_widgets.rules import Part, as_clock, as_ordered, level_key, unpacked, whole_of
from syflow_widgets.rules.conversions import holds_text
from syflow_widgets.rules.extraction import part_of
from syflow_widgets.rules.formats import MOST_CODES, Unreadable
from syflow_widgets.table.categorical import (
    CategoricalFeature,
    Runs,
    are_few,
    encode_levels,
    has_common_value,
    is_mostly_distinct,
    sample_levels,
)
from syflow_widgets.table.names import (
    LAST_WORDS,
    WHOLE_NAMES,
    is_named_id,
    words_of,
)
from syflow_widgets.table.notes import Remark
from syflow_widgets.table.ordered import (
    FloatFeature,
    IntegerFeature,
    OrderedFeature,
    OrdinalFeature,
    TimeFeature,
)

# Most columns show in their first rows that they vary, and that they hold fractions.
_GLANCE = 100


def on_axis(name: Hashable, column: pd.Series) -> OrderedFeature:
    """Build an ordered feature from a column that `as_ordered` returned."""
    kind = column.dtype.kind
    if kind == "f":
        return _from_floats(name, column)
    missing = column.isna().to_numpy()
    if kind in "iu":
        values = column.to_numpy(dtype=np.uint64 if kind == "u" else np.int64, na_value=0)
        return IntegerFeature(name, "integer", _filled(values, missing), missing)
    unit = column.dt.unit
    ticks = _filled(column.to_numpy(dtype=f"{kind}8[{unit}]").view(np.int64), missing)
    if kind == "m":
        return TimeFeature(name, "duration", ticks, missing, unit, None)
    return TimeFeature(name, "datetime", ticks, missing, unit, column.dt.tz)


def on_clock(name: Hashable, since_midnight: pd.Series) -> OrderedFeature:
    return replace(on_axis(name, since_midnight), kind="time")


def in_level_order(feature: CategoricalFeature) -> OrdinalFeature:
    positions = np.maximum(feature.codes, 0, dtype=np.int64)
    return OrdinalFeature(feature.name, "ordinal", positions, feature.missing, feature)


def has_one_value(feature: OrderedFeature) -> bool:
    """Return whether a feature is constant. One with missing values is not, as they may matter."""
    values = feature.values
    return not (
        (values[:_GLANCE] != values[0]).any() or feature.has_missing or (values != values[0]).any()
    )


def _from_floats(name: Hashable, column: pd.Series) -> OrderedFeature:
    dtype: Any = getattr(column.dtype, "numpy_dtype", column.dtype)
    values = column.to_numpy(dtype=np.float64)
    missing = np.isnan(values)
    if _are_whole(values[:_GLANCE], dtype) and _are_whole(values, dtype):
        return IntegerFeature(name, "integer", values, missing)
    return FloatFeature(name, "float", values, missing, dtype.type)


def _are_whole(values: Numbers, dtype: np.dtype[np.floating[Any]]) -> bool:
    """Return whether all values are whole, and small enough for `dtype` to hold every integer."""
    if (np.floor(values) < values).any():
        return False
    return not (np.abs(values) > 2.0 ** min(np.finfo(dtype).nmant, 52)).any()


def _filled(values: Numbers, missing: Bools) -> Numbers:
    return np.where(missing, values[missing.argmin()], values) if missing.any() else values


_SAMPLE_ROWS = 5_000
_MOST_CODES = 1_000


def is_identifier(feature: OrderedFeature) -> bool:
    words = words_of(feature.name)
    if not words:
        return False
    if is_named_id(feature.name):
        sample = _sample(feature)
        return len(pd.unique(sample)) > min(len(sample) / 2, _MOST_CODES)
    if words[-1] in LAST_WORDS or WHOLE_NAMES.issuperset(words):
        sample = _sample(feature)
        return not feature.has_missing and len(pd.unique(sample)) == len(sample)
    return words[-1].endswith("id") and _rises_by_one(feature.values)


def counts_rows(feature: OrderedFeature) -> bool:
    """Return whether the column is the row number."""
    return feature.values[0] in (0, 1) and _rises_by_one(feature.values)


def _rises_by_one(values: Numbers) -> bool:
    spans_rows = values[-1].item() - values[0].item() == len(values) - 1
    return bool(spans_rows and (np.diff(values) == 1).all())


def _sample(feature: OrderedFeature) -> Numbers:
    step = len(feature.values) // _SAMPLE_ROWS + 1
    values: Numbers = feature.values[::step][~feature.missing[::step]]
    return values


Feature: TypeAlias = OrderedFeature | CategoricalFeature

_EMPTY = Remark("Set aside {}: no values at all.")
_CONSTANT = Remark("Set aside {}: the same value in every row.")
_NESTED = Remark("Set aside {}: cells that hold lists or other collections.")
_IDENTIFIER = Remark(
    "Set aside {}: identifiers or free text. To use one anyway, name it in features=."
)
_MOSTLY_DISTINCT = Remark(
    "Most values of {} differ, so rules use only the common ones, and whether there is a value."
)
_ROW_NUMBER = Remark("Kept {}, though equal to the row number. Use ignore= for a mere identifier.")
_NUMBERED_CODES = Remark("Read {} as quantities. If they are codes, name them in categorical=.")
_TEXT_DATES = Remark("Read the text in {} as dates.")
_ZONED_TEXT_DATES = Remark("Read the text in {} as dates in UTC.")


class Reading(NamedTuple):
    """The result of reading a column. One that is set aside has no feature, and always a remark.

    Attributes:
        parts: The features within its cells, such as a date's weekday or a text's words.
        unsearched: The names of its features that only a written rule may use.
    """

    feature: Feature | None
    remark: Remark | None = None
    parts: Sequence[Feature] = ()
    unsearched: Sequence[Hashable] = ()


def read_feature(
    name: Hashable,
    column: pd.Series,
    *,
    named: bool,
    as_levels: bool,
    kept: bool,
    doubt: Unreadable | None = None,
    is_tidied: bool = True,
    runs: Runs | None = None,
) -> Reading:
    """Read a column as a feature, or set it aside with a remark.

    `named` means that the analyst asked for the column, `as_levels` that it holds codes, and `kept`
    that a rule already uses it. `doubt` is the reason why its text was not converted.
    """
    column = unpacked(column)
    as_text = not is_tidied and holds_text(column)
    reading = _read(name, column, named, as_levels, as_text, runs)
    if doubt and holds_text(column):
        reading = _with_doubt(name, column, reading, doubt, kept)
    # A small sample can make a feature look like an identifier.
    if kept and reading.remark is _IDENTIFIER:
        reading = _read(name, column, True, as_levels, as_text, runs)
    if reading.feature and not kept and is_constant(reading.feature):
        return Reading(None, _CONSTANT)
    return reading


def _with_doubt(
    name: Hashable, column: pd.Series, reading: Reading, doubt: Unreadable, kept: bool
) -> Reading:
    """Keep text that has no single reading as levels, if its values can serve as such."""
    advice, levels = f"{name!r} has {doubt.problem}. {doubt.advice}", sample_levels(column) or []
    are_labels = len(levels) <= min(MOST_CODES, column.count() / 2)
    if levels and (kept or are_labels or (doubt.are_codes and reading.feature)):
        return Reading(CategoricalFeature.of(name, column), Remark("Read {} as levels.", advice))
    return Reading(None, Remark("Set aside {}: text that has no one reading.", advice))


def _read(
    name: Hashable,
    column: pd.Series,
    named: bool,
    as_levels: bool,
    as_text: bool,
    runs: Runs | None,
) -> Reading:
    as_declared = as_levels or isinstance(column.dtype, pd.CategoricalDtype)
    if not (as_declared or as_text) and (reading := _read_ordered(name, column, named)):
        return reading
    levels = sample_levels(column)
    if levels is None:
        return Reading(None, _NESTED)
    if not levels:
        return Reading(None, _EMPTY)
    if as_declared or _has_level_order(column):
        feature = CategoricalFeature.of(name, column, runs)
        is_ordinal = _has_level_order(column) and not as_levels
        return Reading(in_level_order(feature) if is_ordinal else feature)
    if is_mostly_distinct(column, levels):
        return _read_identifier(name, column, named)
    return Reading(CategoricalFeature.of(name, column, runs))


def _read_identifier(name: Hashable, column: pd.Series, named: bool) -> Reading:
    if named or has_common_value(column):
        return Reading(CategoricalFeature.of(name, column), _MOSTLY_DISTINCT)
    return Reading(None, _IDENTIFIER)


def _read_ordered(name: Hashable, column: pd.Series, named: bool) -> Reading | None:
    ordered = as_ordered(column)
    if ordered is None:
        times = as_clock(column)
        return None if times is None or not times.count() else Reading(on_clock(name, times))
    feature = on_axis(name, ordered)
    if feature.missing[0] and feature.missing.all():
        return Reading(None, _EMPTY)
    if feature.kind == "datetime" and isinstance(column.iloc[feature.missing.argmin()], str):
        if ordered.dt.tz is None:
            return Reading(feature, _TEXT_DATES)
        # With few distinct texts the column stays categorical, since saved rules name those as
        # levels.
        is_few = are_few(sample_levels(column) or [], column)
        return None if is_few else Reading(feature, _ZONED_TEXT_DATES)
    if feature.kind != "integer" or named:
        return Reading(feature)
    if is_identifier(feature):
        return _read_identifier(name, column, named)
    if is_named_id(name):
        return Reading(feature, _NUMBERED_CODES)
    return Reading(feature, _ROW_NUMBER if counts_rows(feature) else None)


def is_constant(feature: Feature) -> bool:
    if isinstance(feature, CategoricalFeature):
        return len(feature.levels) == 1 and not feature.has_missing
    return has_one_value(feature)


def _has_level_order(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.PeriodDtype) or bool(getattr(column.dtype, "ordered", False))


@dataclass(frozen=True)
class Encoder:
    """Encodes a column as floats.

    Numbers stay, dates and durations count in days, and a level becomes its position in `levels`.
    Missing values become NaN. Unknown levels are numbered after the known ones. With a `part`,
    that part of the column's cells is encoded.
    """

    name: str
    levels: tuple[Hashable, ...] | None = None
    part: Part | None = None

    @classmethod
    def of(cls, feature: Feature) -> "Encoder":
        part = feature.name if isinstance(feature.name, Part) else None
        return cls(str(whole_of(feature.name)), getattr(feature, "levels", None), part)

    def __call__(self, column: pd.Series) -> Floats:
        column = part_of(self.part, unpacked(column))
        if self.levels is not None:
            places = {level_key(level): place for place, level in enumerate(self.levels)}
            found, codes = encode_levels(column)
            numbers = [places.setdefault(level_key(level), len(places)) for level in found]
            return np.array([*numbers, np.nan])[codes]
        if column.isna().all():
            return np.full(len(column), np.nan)
        ordered = as_ordered(column)
        ordered = as_clock(column) if ordered is None else ordered
        if ordered is None:
            raise TypeError(f"{self.name!r} must hold numbers, but its values are {column.dtype}.")
        if ordered.dtype.kind == "M":
            ordered = ordered - pd.Timestamp(0, tz=ordered.dt.tz).as_unit(ordered.dt.unit)
        if ordered.dtype.kind == "m":
            ordered = ordered.dt.total_seconds() / pd.Timedelta(days=1).total_seconds()
        return ordered.to_numpy(dtype=np.float64, na_value=np.nan)
