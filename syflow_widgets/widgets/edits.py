"""What a drag, a typed bound or a click on a bar does to one condition."""

from dataclasses import replace
from typing import TypeAlias

from syflow_widgets.rules import Condition, Interval, Levels, Missing
from syflow_widgets.table.ordered import OrdinalFeature
from syflow_widgets.widgets.features import FeatureView, IntervalView
from syflow_widgets.widgets.payloads import Side

Revised: TypeAlias = Condition | None
"""A rule's condition on one feature, or None where it has none."""


def clear(view: FeatureView, old: Revised) -> Revised:
    return None


def move_bound(view: IntervalView, old: Revised, side: Side, to: float | str | None) -> Revised:
    """Drag a bound to a place on the axis, set it to typed text, or open that side."""
    feature, or_missing = view.feature, _takes_missing(old)
    cuts = dict(zip(("lower", "upper"), feature.span(old) if old else (None, None), strict=True))
    if to is None and cuts["upper" if side == "lower" else "lower"] is None:
        return None
    if isinstance(feature, OrdinalFeature):
        cuts[side] = None if to is None else float(to)
        return feature.condition(cuts["lower"], cuts["upper"], or_missing)
    if not isinstance(old, Interval):
        lower, upper = (None if cut is None else feature.value_at(cut) for cut in cuts.values())
        old = Interval(feature.name, lower, upper, or_missing=or_missing)
    # Typing changes only the number beside its sign. A dragged bound lies below its value.
    typed, bound = isinstance(to, str), None if to is None else view.axis.bound(to)
    if side == "lower":
        return replace(old, lower=bound, includes_lower=old.includes_lower or not typed)
    return replace(old, upper=bound, includes_upper=old.includes_upper and typed)


def toggle_level(view: FeatureView, old: Revised, bar: int) -> Revised:
    """Let a bar's levels in, or shut them out. On an unused feature, it picks them alone."""
    feature, toggled = view.levels_in(bar)
    every = set(range(len(feature.levels)))
    chosen = every if isinstance(old, Interval) else set()
    if isinstance(old, Levels):
        chosen = set(feature.codes_of(old))
    chosen = chosen - toggled if toggled <= chosen else chosen | toggled
    or_missing = _takes_missing(old)
    takes_all = chosen == every and (or_missing or not feature.has_missing)
    if takes_all or not (chosen or or_missing):
        return None
    return feature.condition(sorted(chosen), or_missing)


def toggle_missing(view: FeatureView, old: Revised) -> Revised:
    if old is None:
        return Missing(view.feature.name)
    if isinstance(old, Missing) or old == Interval(old.feature):
        return None
    return replace(old, or_missing=not old.or_missing)


def _takes_missing(condition: Revised) -> bool:
    if condition is None or (isinstance(condition, Levels) and condition.bare):
        return False
    return isinstance(condition, Missing) or condition.or_missing
