"""One column as a feature, or the reason why it cannot be one."""

from collections.abc import Hashable
from typing import NamedTuple, TypeAlias

import pandas as pd

from syflow_widgets.rules import as_ordered, unpacked
from syflow_widgets.table.axes import in_level_order, is_constant, on_axis
from syflow_widgets.table.categorical import CategoricalFeature
from syflow_widgets.table.identifiers import counts_rows, is_identifier, is_named_id
from syflow_widgets.table.levels import are_few, sample_levels
from syflow_widgets.table.limits import MAX_LEVELS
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
_TOO_MANY_LEVELS = Remark(
    f"Set aside {{}}: identifiers, free text or other values past the limit of {MAX_LEVELS:,} "
    "levels. To use such a column, group its rare values."
)
_ROW_NUMBER = Remark("Kept {}, though equal to the row number. Use ignore= for a mere identifier.")
_NUMBERED_CODES = Remark("Read {} as quantities. If they are codes, name them in categorical=.")
_TEXT_DATES = Remark("Read the text in {} as dates.")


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
    if reading.feature and not kept and _is_constant(reading.feature):
        return Reading(None, _CONSTANT)
    return reading


def _read(name: Hashable, column: pd.Series, named: bool, as_levels: bool) -> Reading:
    if not as_levels and not isinstance(column.dtype, pd.CategoricalDtype):
        ordered = as_ordered(column)
        if ordered is not None:
            return _read_ordered(on_axis(name, ordered), column, named)
    levels = sample_levels(column)
    if levels is None:
        return Reading(None, _NESTED)
    if as_levels or _has_level_order(column):
        return _read_levels(name, column, levels, as_levels)
    mistyping = None if is_named_id(name) else find_mistyping(name, column, levels)
    if mistyping and not are_few(levels, column):
        return Reading(None, Remark(f"Set aside {{}}: {mistyping.problem}.", mistyping.advice))
    feature, remark = _read_levels(name, column, levels, as_levels)
    if feature is None:
        return Reading(None, remark)
    if mistyping:
        remark = Remark(f"Read {{}} as levels: {mistyping.problem}.", mistyping.advice)
    elif not named and column.dtype != "category" and _is_mostly_distinct(feature):
        return Reading(None, _IDENTIFIER)
    return Reading(feature, remark)


def _read_ordered(feature: OrderedFeature, column: pd.Series, named: bool) -> Reading:
    if feature.missing[0] and feature.missing.all():
        return Reading(None, _EMPTY)
    if feature.kind == "datetime" and isinstance(column.iloc[feature.missing.argmin()], str):
        return Reading(feature, _TEXT_DATES)
    if feature.kind != "integer" or named:
        return Reading(feature)
    if is_identifier(feature):
        return Reading(None, _IDENTIFIER)
    if is_named_id(feature.name):
        return Reading(feature, _NUMBERED_CODES)
    return Reading(feature, _ROW_NUMBER if counts_rows(feature) else None)


def _read_levels(
    name: Hashable, column: pd.Series, sampled: list[Hashable], as_levels: bool
) -> Reading:
    feature = CategoricalFeature.of(name, column) if len(sampled) <= MAX_LEVELS else None
    if feature is None or len(feature.levels) > MAX_LEVELS:
        if as_levels:
            raise ValueError(
                f"{name!r} has more than {MAX_LEVELS:,} levels, which is the limit. "
                "Group its rare values, or take it out of categorical=."
            )
        return Reading(None, _TOO_MANY_LEVELS)
    if not feature.levels:
        return Reading(None, _EMPTY)
    return Reading(
        in_level_order(feature) if _has_level_order(column) and not as_levels else feature
    )


def _is_constant(feature: Feature) -> bool:
    if isinstance(feature, CategoricalFeature):
        return len(feature.levels) == 1 and not feature.has_missing
    return is_constant(feature)


def _has_level_order(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.PeriodDtype) or bool(getattr(column.dtype, "ordered", False))


def _is_mostly_distinct(feature: Feature) -> bool:
    if not isinstance(feature, CategoricalFeature):
        return False
    known = len(feature.codes) - feature.missing.sum()
    return bool(
        len(feature.levels) > max(known / 2, 12) or len(feature.levels) == len(feature.codes)
    )
