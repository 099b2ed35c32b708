"""A condition that an analyst wrote, in the terms of the feature that it is about."""

from dataclasses import replace

import numpy as np
import pandas as pd

from syflow_widgets.rules import (
    Condition,
    Interval,
    Levels,
    Missing,
    as_ordered,
    bound_for,
    condition_mask,
    unpacked,
)
from syflow_widgets.table.categorical import CategoricalFeature
from syflow_widgets.table.features import Feature
from syflow_widgets.table.ordered import OrderedFeature, OrdinalFeature, TimeFeature


def resolve_condition(condition: Condition, feature: Feature, column: pd.Series) -> Condition:
    condition = replace(condition, feature=feature.name)
    if isinstance(condition, Missing):
        return condition
    if isinstance(condition, Interval) and condition.lower is None and condition.upper is None:
        return condition
    if isinstance(condition, Levels) and condition.negated and not feature.has_missing:
        # `!=` brought "or missing" with it, which says nothing here.
        condition = replace(condition, or_missing=False)
    if isinstance(feature, OrdinalFeature):
        feature = feature.unordered
    if isinstance(feature, CategoricalFeature):
        return _as_levels(condition, feature, column)
    if isinstance(feature, TimeFeature) and feature.kind == "time":
        return _as_times(condition, feature, column)
    ordered = as_ordered(unpacked(column))
    assert ordered is not None
    if isinstance(condition, Levels):
        return _as_values(condition, feature, ordered)
    ends = (condition.lower, condition.upper)
    lower, upper = (None if bound is None else bound_for(ordered, bound) for bound in ends)
    return replace(condition, lower=lower, upper=upper)


def _as_levels(
    condition: Interval | Levels, feature: CategoricalFeature, column: pd.Series
) -> Condition:
    """A list stays as written. A negation turns into one, unless that would be longer."""
    if isinstance(condition, Interval):
        inside = condition_mask(condition, column) & ~feature.missing
        codes = np.unique(feature.codes[inside]).tolist()
    else:
        feature.check_levels(condition)
        codes = feature.codes_of(condition)
        if condition.negated and codes:
            return feature.condition(codes, condition.or_missing)
    if codes:
        return feature.listing(codes, condition.or_missing)
    if condition.or_missing:
        return Missing(feature.name)
    raise ValueError(f"No level of {feature.name!r} satisfies {condition}.")


def _as_times(condition: Interval | Levels, feature: TimeFeature, column: pd.Series) -> Condition:
    if isinstance(condition, Levels):
        return _as_levels(condition, CategoricalFeature.of(feature.name, column), column)
    ends = (condition.lower, condition.upper)
    lower, upper = (None if bound is None else feature.own_bound(bound) for bound in ends)
    return replace(condition, lower=lower, upper=upper)


def _as_values(condition: Levels, feature: OrderedFeature, ordered: pd.Series) -> Condition:
    values = [bound_for(ordered, level) for level in condition.levels]
    if feature.kind in ("datetime", "duration"):
        if condition.negated or len(values) > 1:
            raise ValueError(f"{feature.name!r} takes a range or one value, not {condition}.")
        # `query` finds no date equal to a string, but it does compare them.
        or_missing = condition.or_missing
        return Interval(feature.name, *values * 2, includes_upper=True, or_missing=or_missing)
    if any(isinstance(value, bool) for value in values):
        if not np.isin(feature.values[~feature.missing], (0, 1)).all():
            raise TypeError(f"{feature.name!r} is not true or false. Compare it with a number.")
        values = [int(value) if isinstance(value, bool) else value for value in values]
    return Levels(feature.name, values, or_missing=condition.or_missing, negated=condition.negated)
