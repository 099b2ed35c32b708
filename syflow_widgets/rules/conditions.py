"""The three kinds of condition: their text, and their `and`, `or` and `not`."""

import datetime
import numbers
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from decimal import Decimal
from functools import reduce
from itertools import product
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from syflow_widgets.rules.literals import value_text
from syflow_widgets.rules.parts import WEEKDAYS, Part, is_term, subject_text, term_text

Bound: TypeAlias = int | float | pd.Timestamp | pd.Timedelta | datetime.time | str
Level: TypeAlias = str | bool | int | float


@dataclass(frozen=True)
class Interval:
    """Rows whose value lies between two bounds: `18 <= age < 25`.

    A bound is a number, a date, a duration, a time of day, or a level of an ordered category.
    `None` leaves that side open, so `Interval("age")` is `age.notna()`, on any column. With
    `as_dates`, its text has pandas convert the column first, as timestamps held as text need.

    A range that `wraps` runs up from `lower`, around the end of the axis, and on to `upper`. So it
    is all that lies outside a range, as in `(age < 25 or age >= 65)`, or the hours of a night.
    """

    feature: Hashable
    lower: Bound | None = None
    upper: Bound | None = None
    _: KW_ONLY
    includes_lower: bool = True
    includes_upper: bool = False
    or_missing: bool = False
    wraps: bool = False
    as_dates: bool = field(default=False, compare=False, repr=False)

    def __post_init__(self) -> None:
        lower, upper = _plain_bound(self.lower), _plain_bound(self.upper)
        # Normalise the flags of an open side, so that equal conditions compare equal.
        _set(
            self,
            lower=lower,
            upper=upper,
            includes_lower=bool(self.includes_lower) or lower is None,
            includes_upper=bool(self.includes_upper) and upper is not None,
            or_missing=bool(self.or_missing),
            wraps=bool(self.wraps) and lower is not None and upper is not None,
        )
        if self.wraps:
            if is_empty_range(upper, lower, not (self.includes_lower or self.includes_upper)):
                raise ValueError(f"Every value satisfies {self}. Check the order of the bounds.")
        elif is_empty_range(lower, upper, self.includes_lower and self.includes_upper):
            raise ValueError(f"No value satisfies {self}. Check the order of the bounds.")

    def __str__(self) -> str:
        name = plain = subject_text(self.feature)
        if self.as_dates:
            zone = ", UTC" * any(
                getattr(x, "tz", None) is not None for x in (self.lower, self.upper)
            )
            name += f'.astype("datetime64[us{zone}]")'
        lower = _bound_text(self.lower, is_after=not self.includes_lower)
        upper = _bound_text(self.upper, is_after=self.includes_upper)
        below = f"{name} {'<=' if self.includes_upper else '<'} {upper}"
        above = f"{name} {'>=' if self.includes_lower else '>'} {lower}"
        if self.wraps:
            tests = [above, below] if self.is_on_cycle else [below, above]
        elif self.lower is None:
            tests = [f"{name}.notna()" if self.upper is None else below]
        elif self.upper is None:
            tests = [above]
        else:
            tests = [f"{lower} {'<=' if self.includes_lower else '<'} {below}"]
        tests += [f"{plain}.isna()"] * self.or_missing
        return f"({' or '.join(tests)})" if len(tests) > 1 else tests[0]

    @property
    def is_on_cycle(self) -> bool:
        """Whether the ends of its axis meet, as those of a day or a year do."""
        return isinstance(self.feature, Part) or isinstance(self.lower, datetime.time)

    def pieces(self) -> list["Interval"]:
        """Return the two ends of a range that wraps, or else the range alone."""
        return [replace(self, lower=None), replace(self, upper=None)] if self.wraps else [self]


@dataclass(frozen=True)
class Levels:
    """Rows whose value is one of `levels`: `region in ["north", "west"]`.

    With `negated`, rows that have any other value. With `as_text`, values are compared by their
    text, which is how levels that have no literal, such as those of `pd.cut`, are named. With
    `bare`, a negation that takes missing values does not spell that out: `day != "Saturday"`.
    """

    feature: Hashable
    levels: tuple[Level, ...] = field(compare=False)
    _: KW_ONLY
    or_missing: bool = False
    negated: bool = False
    as_text: bool = False
    bare: bool = field(default=False, compare=False, repr=False)
    _members: frozenset[Level] = field(init=False, repr=False)

    def __init__(
        self,
        feature: Hashable,
        levels: Iterable[Hashable],
        *,
        or_missing: bool = False,
        negated: bool = False,
        as_text: bool = False,
        bare: bool = False,
    ) -> None:
        values = [
            _plain_level(level) for level in ([levels] if isinstance(levels, str) else levels)
        ]
        if not values:
            raise ValueError(f"The condition on {feature!r} needs at least one level.")
        if is_term(feature):  # Such a part is true or false, and never missing.
            if len(set(values)) > 1 or values[0] not in (0, 1):
                raise ValueError(f"A row either has {feature} or lacks it.")
            values, or_missing, negated = [bool(values[0]) != negated], False, False
        as_text = as_text or not all(map(has_literal, values))
        distinct = tuple(dict.fromkeys(map(str, values) if as_text else values))
        _set(self, feature=feature, levels=distinct, _members=frozenset(distinct))
        _set(self, or_missing=bool(or_missing), negated=bool(negated), as_text=bool(as_text))
        _set(self, bare=bool(bare and negated and or_missing))

    def __str__(self) -> str:
        feature, levels = self.feature, self.levels
        if isinstance(feature, Part) and feature.is_term:
            return term_text(feature, bool(levels[0]))
        name = subject_text(feature)
        subject = f'{name}.astype("str")' if self.as_text else name
        if isinstance(feature, Part) and feature.kind == "weekday" and {*levels} <= {*range(7)}:
            subject = f"{subject_text(feature.column)}.dt.day_name()"
            levels = tuple(WEEKDAYS[int(level)] for level in levels)
        listed = ", ".join(map(value_text, levels))
        if len(self.levels) == 1 and not self.as_text:
            text = f"{subject} {'!=' if self.negated else '=='} {listed}"
        else:
            text = f"{subject} {'not in' if self.negated else 'in'} [{listed}]"
        if self.or_missing:
            return text if self.bare else f"({text} or {name}.isna())"
        # In pandas, `!=` and `not in` alone would keep the missing values.
        return f"{text} and {name}.notna()" if self.negated else text


@dataclass(frozen=True)
class Missing:
    """Rows that have no value: `age.isna()`."""

    feature: Hashable

    def __str__(self) -> str:
        return f"{subject_text(self.feature)}.isna()"


Condition: TypeAlias = Interval | Levels | Missing


def has_literal(level: object) -> bool:
    """Return whether rule text has a literal for the level. A subclass such as an Enum has none."""
    return type(level) in (str, bool, int, float)


def has_holes(condition: Condition) -> bool:
    """Return whether a condition shuts out values in the middle, so that no range can join it."""
    return getattr(condition, "negated", False) or getattr(condition, "wraps", False)


def is_empty_range(lower: Any, upper: Any, closed: bool) -> bool:
    """Return whether the bounds leave no value between them. Bounds that are text never do."""
    if lower is None or upper is None or isinstance(lower, str) or isinstance(upper, str):
        return False
    try:
        return bool(lower > upper or (lower == upper and not closed))
    except TypeError:
        raise TypeError(f"The bounds {lower!r} and {upper!r} are of different types.") from None


def _bound_text(bound: Bound | None, is_after: bool) -> str:
    """Write a bound. A cut just after a time keeps its seconds: "18:00:00" sorts after "18:00"."""
    return value_text(bound.isoformat() if is_after and isinstance(bound, datetime.time) else bound)


def _plain_bound(bound: Any) -> Bound | None:
    if bound is None:
        return None
    if pd.isna(bound) is True:
        raise ValueError(f"{bound!r} cannot be a bound. Use None to leave a side open.")
    if isinstance(bound, datetime.date | np.datetime64):
        return pd.Timestamp(bound)
    if isinstance(bound, datetime.timedelta | np.timedelta64):
        return pd.Timedelta(bound)
    if isinstance(bound, datetime.time):
        return bound
    if isinstance(bound, numbers.Integral):
        return int(bound)
    if isinstance(bound, numbers.Real | Decimal):
        return float(bound)
    if isinstance(bound, str):
        return str(bound)
    raise TypeError(f"A bound is a number, a date, a duration or a time of day, not {bound!r}.")


def _plain_level(level: Any) -> Any:
    if pd.isna(level) is True:
        raise ValueError(f"{level!r} cannot be a level. Use or_missing=True, or Missing.")
    if isinstance(level, np.bool_ | np.integer | np.floating | np.str_):
        return level.item()
    return level


def _set(condition: Condition, **fields: object) -> None:
    for name, value in fields.items():
        object.__setattr__(condition, name, value)


def intersect(first: Condition, second: Condition) -> Condition:
    """Return the condition that holds where both do, or raise ValueError if there is none."""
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
    """Return the condition that holds where either does, or None if there is none."""
    if first.feature != second.feature or is_term(first.feature):
        return None
    if isinstance(first, Missing):
        first, second = second, first
    if isinstance(second, Missing):
        return first if isinstance(first, Missing) else replace(first, or_missing=True)
    or_missing = _takes_missing(first) or _takes_missing(second)
    if isinstance(first, Interval) and isinstance(second, Interval):
        return _both_ends(first, second, or_missing)
    if not (isinstance(first, Levels) and isinstance(second, Levels)):
        return None
    if first.negated or second.negated or first.as_text != second.as_text:
        return None
    return replace(first, levels=first.levels + second.levels, or_missing=or_missing)


def _both_ends(first: Interval, second: Interval, or_missing: bool) -> Interval | None:
    """Join a range with no lower bound and one with no upper bound, if values lie between them."""
    low, high = (first, second) if first.lower is None else (second, first)
    if (low.lower, high.upper) != (None, None) or low.upper is None or high.lower is None:
        return None
    upper: dict[str, Any] = {"upper": low.upper, "includes_upper": low.includes_upper}
    try:
        return replace(high, **upper, or_missing=or_missing, wraps=True)
    except (TypeError, ValueError):
        return None


def negate(condition: Condition) -> Condition | None:
    """Return the condition for all other rows, missing ones too, or None if there is none."""
    if isinstance(condition, Missing):
        return Interval(condition.feature)
    or_missing = not condition.or_missing
    if isinstance(condition, Levels):
        return replace(condition, negated=not condition.negated, or_missing=or_missing)
    if _is_unbounded(condition):
        return Missing(condition.feature) if or_missing else None
    return Interval(
        condition.feature,
        condition.upper,
        condition.lower,
        includes_lower=not condition.includes_upper,
        includes_upper=not condition.includes_lower,
        or_missing=or_missing,
        wraps=not condition.wraps,
    )


def _takes_missing(condition: Condition) -> bool:
    return isinstance(condition, Missing) or condition.or_missing


def _is_unbounded(condition: Condition) -> bool:
    return isinstance(condition, Interval) and condition.lower is None and condition.upper is None


def _shared_values(first: Condition, second: Condition) -> Interval | Levels | None:
    """Return a condition for the values that both accept, or None if there are no such values.

    Raise TypeError if no single condition can express them.
    """
    if isinstance(first, Missing) or isinstance(second, Missing):
        return None
    if _is_unbounded(first) or _is_unbounded(second):
        return second if _is_unbounded(first) else first
    if len(pairs := [*product(_pieces(first), _pieces(second))]) > 1:
        shared = [*filter(None, (_shared_values(*pair) for pair in pairs))]
        return reduce(_joined, shared) if shared else None
    if isinstance(first, Interval):
        if isinstance(second, Interval):
            return _shared_range(first, second)
        return _levels_in_range(second, first)
    if isinstance(second, Interval):
        return _levels_in_range(first, second)
    return _shared_levels(first, second)


def _pieces(condition: Condition) -> Sequence[Condition]:
    return condition.pieces() if isinstance(condition, Interval) else [condition]


def _joined(first: Interval | Levels, second: Interval | Levels) -> Interval | Levels:
    if not isinstance(united := unite(first, second), Interval | Levels):
        raise TypeError("A condition has one range, or the two ends outside one.")
    return united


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
        as_dates=first.as_dates or second.as_dates,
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
