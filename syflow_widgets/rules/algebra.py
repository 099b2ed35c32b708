"""`and`, `or` and `not` on the conditions of one column, where one condition can say it."""

from dataclasses import replace
from typing import Any

from syflow_widgets.rules.conditions import Condition, Interval, Levels, Missing, is_empty_range


def intersect(first: Condition, second: Condition) -> Condition:
    """The condition that holds where both do."""
    or_missing = _takes_missing(first) and _takes_missing(second)
    try:
        values = _shared_values(first, second)
    except TypeError:
        raise ValueError(
            f"{first} and {second} cannot be joined into one condition. "
            f"Give {first.feature!r} one range or one list of levels."
        ) from None
    if values is not None:
        return replace(values, or_missing=or_missing)
    if or_missing:
        return Missing(first.feature)
    raise ValueError(f"{first} and {second} contradict each other: no row satisfies both.")


def unite(first: Condition, second: Condition) -> Condition | None:
    """The condition that holds where either does, if there is one."""
    if first.feature != second.feature:
        return None
    if isinstance(first, Missing):
        first, second = second, first
    if isinstance(second, Missing):
        return first if isinstance(first, Missing) else replace(first, or_missing=True)
    if not (isinstance(first, Levels) and isinstance(second, Levels)):
        return None
    if first.negated or second.negated or first.as_text != second.as_text:
        return None
    or_missing = first.or_missing or second.or_missing
    return replace(first, levels=first.levels + second.levels, or_missing=or_missing)


def negate(condition: Condition) -> Condition | None:
    """The condition that holds on all other rows, missing ones too, if there is one."""
    if isinstance(condition, Missing):
        return Interval(condition.feature)
    or_missing = not condition.or_missing
    if isinstance(condition, Levels):
        return replace(condition, negated=not condition.negated, or_missing=or_missing)
    if _is_unbounded(condition):
        return Missing(condition.feature) if or_missing else None
    if condition.lower is not None and condition.upper is not None:
        return None
    return Interval(
        condition.feature,
        condition.upper,
        condition.lower,
        includes_lower=not condition.includes_upper,
        includes_upper=not condition.includes_lower,
        or_missing=or_missing,
    )


def _takes_missing(condition: Condition) -> bool:
    return isinstance(condition, Missing) or condition.or_missing


def _is_unbounded(condition: Condition) -> bool:
    return isinstance(condition, Interval) and condition.lower is None and condition.upper is None


def _shared_values(first: Condition, second: Condition) -> Interval | Levels | None:
    """The values that both take: None if there are none, TypeError if no condition says it."""
    if isinstance(first, Missing) or isinstance(second, Missing):
        return None
    if _is_unbounded(first) or _is_unbounded(second):
        return second if _is_unbounded(first) else first
    if isinstance(first, Interval):
        if isinstance(second, Interval):
            return _shared_range(first, second)
        return _levels_in_range(second, first)
    if isinstance(second, Interval):
        return _levels_in_range(first, second)
    return _shared_levels(first, second)


def _shared_range(first: Interval, second: Interval) -> Interval | None:
    both = (first, second)
    lowers: list[Any] = [(c.lower, not c.includes_lower) for c in both if c.lower is not None]
    uppers: list[Any] = [(c.upper, c.includes_upper) for c in both if c.upper is not None]
    for ends in (lowers, uppers):
        if len(set(ends)) == 2 and any(isinstance(bound, str) for bound, _ in ends):
            raise TypeError("Only the column knows the order of its levels.")
    lower, excludes_lower = max(lowers, default=(None, False))
    upper, includes_upper = min(uppers, default=(None, False))
    if is_empty_range(lower, upper, includes_upper and not excludes_lower):
        return None
    return Interval(
        first.feature,
        lower,
        upper,
        includes_lower=not excludes_lower,
        includes_upper=includes_upper,
    )


def _shared_levels(first: Levels, second: Levels) -> Levels | None:
    if first.as_text != second.as_text:
        raise TypeError("Levels and their texts do not compare.")
    if first.negated and second.negated:
        return replace(first, levels=first.levels + second.levels)
    if first.negated:
        first, second = second, first
    others = set(second.levels)
    kept = tuple(level for level in first.levels if (level in others) != second.negated)
    return replace(first, levels=kept) if kept else None


def _levels_in_range(levels: Levels, interval: Interval) -> Interval | Levels | None:
    if any(isinstance(level, str) for level in levels.levels):
        raise TypeError("Only the column knows the order of its levels.")
    inside = tuple(level for level in levels.levels if _contains(interval, level))
    if not levels.negated:
        return replace(levels, levels=inside) if inside else None
    if not set(inside) <= {interval.lower, interval.upper}:
        raise TypeError("A range has no holes.")
    if inside and interval.lower == interval.upper:
        return None
    return replace(
        interval,
        includes_lower=interval.includes_lower and interval.lower not in inside,
        includes_upper=interval.includes_upper and interval.upper not in inside,
    )


def _contains(interval: Interval, value: Any) -> bool:
    return not (
        is_empty_range(interval.lower, value, interval.includes_lower)
        or is_empty_range(value, interval.upper, interval.includes_upper)
    )
