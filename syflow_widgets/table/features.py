"""One column as a feature, or the reason why it cannot be one."""

from collections.abc import Hashable
from typing import NamedTuple, TypeAlias

import pandas as pd

from syflow_widgets.rules import as_clock, as_ordered, unpacked
from syflow_widgets.table.axes import has_one_value, in_level_order, on_axis, on_clock
from syflow_widgets.table.categorical import CategoricalFeature
from syflow_widgets.table.identifiers import counts_rows, is_identifier, is_named_id
from syflow_widgets.table.levels import are_few, has_common_value, is_mostly_distinct, sample_levels
from syflow_widgets.table.mistyped import find_mistyping
from syflow_widgets.table.notes import Remark
from syflow_widgets.table.ordered import OrderedFeature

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
_ZONED_TEXT_DATES = Remark(
    "Read the text in {} as dates in UTC. `df.query` would compare its letters, so use "
    "`rule.mask(df)`."
)


class Reading(NamedTuple):
    """A column that is set aside has no feature, and always a remark."""

    feature: Feature | None
    remark: Remark | None = None


def read_feature(
    name: Hashable, column: pd.Series, *, named: bool, as_levels: bool, kept: bool
) -> Reading:
    """A column's feature, if it is fit to be one.

    `named` says that the analyst asked for the column, `as_levels` that it holds codes, and `kept`
    that a rule uses it already.
    """
    column = unpacked(column)
    reading = _read(name, column, named, as_levels)
    if kept and reading.remark is _IDENTIFIER:  # As it may seem in a small sample.
        reading = _read(name, column, named=True, as_levels=as_levels)
    if reading.feature and not kept and is_constant(reading.feature):
        return Reading(None, _CONSTANT)
    return reading


def _read(name: Hashable, column: pd.Series, named: bool, as_levels: bool) -> Reading:
    as_declared = as_levels or isinstance(column.dtype, pd.CategoricalDtype)
    if not as_declared and (reading := _read_ordered(name, column, named)):
        return reading
    levels = sample_levels(column)
    if levels is None:
        return Reading(None, _NESTED)
    if not levels:
        return Reading(None, _EMPTY)
    if as_declared or _has_level_order(column):
        feature = CategoricalFeature.of(name, column)
        is_ordinal = _has_level_order(column) and not as_levels
        return Reading(in_level_order(feature) if is_ordinal else feature)
    mistyping = None if is_named_id(name) else find_mistyping(name, column, levels)
    if mistyping is None and is_mostly_distinct(column, levels):
        return _read_identifier(name, column, named)
    if mistyping is None:
        return Reading(CategoricalFeature.of(name, column))
    if not are_few(levels, column):
        return Reading(None, Remark(f"Set aside {{}}: {mistyping.problem}.", mistyping.advice))
    remark = Remark(f"Read {{}} as levels: {mistyping.problem}.", mistyping.advice)
    return Reading(CategoricalFeature.of(name, column), remark)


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
        # A few such texts were always levels, and saved rules name them so.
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
