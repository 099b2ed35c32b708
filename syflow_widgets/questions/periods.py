"""Reads the two periods of `change=`: which rows each has, what it is called, and its length."""

import datetime
from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import NamedTuple, get_args

import numpy as np
import pandas as pd

from syflow_widgets.arrays import Bools, Floats
from syflow_widgets.questions.levels import coded_like, levels_of, place_of
from syflow_widgets.questions.period_order import dates_of, time_order
from syflow_widgets.questions.terms import Aggregate
from syflow_widgets.rules import Interval, Levels, as_ordered, bound_for, level_key
from syflow_widgets.table import Input, Target
from syflow_widgets.table.categorical import encode_levels, sample_levels
from syflow_widgets.table.features import Encoder
from syflow_widgets.table.formatting import all_of, level_name
from syflow_widgets.table.inputs import Passed
from syflow_widgets.table.notes import listed
from syflow_widgets.table.periods import Periods

DAY = pd.Timedelta(days=1)
MOST_OFFERED = 60  # The most periods of one kind that a form lists.
MOST_POOLED_NAMES = 3
UNFINISHED = 0.8  # The last period is, if it has less than this share of each recent one's rows.
_SHORTEST_DAYS = {"Y": 365, "Q": 89, "M": 28}


class Span(NamedTuple):
    """A stretch of local time, which includes its start and not its stop."""

    start: pd.Timestamp
    stop: pd.Timestamp

    @classmethod
    def of(cls, period: pd.Period) -> "Span":
        return cls(period.start_time, (period + 1).start_time)

    @property
    def days(self) -> int:
        return round((self.stop - self.start) / DAY)


def read_periods(passed: Passed, target: Target) -> tuple[Target, Input]:
    like = passed.like
    aggregate = (like.aggregate if like else passed.aggregate) or "mean"
    if aggregate not in get_args(Aggregate):
        raise ValueError(
            f"aggregate must be 'mean' or 'sum', not {aggregate!r}. For a ratio, name what the "
            "target is divided by in exposure=."
        )
    if isinstance(like, Periods) and not like.is_choice:
        return target, coded_like(like, passed.column, levels_of(passed, "a period"), "change= had")
    asked = like.argument if isinstance(like, Periods) else _asked(passed)
    own = (asked and _by_dates(passed.column, asked)) or _by_levels(passed, asked)
    codes = own.column[target.known]
    sides = codes == own.reference, (codes != own.reference) & ~np.isnan(codes)
    for name, rows in zip(own.titles, sides, strict=True):
        if not rows.any():
            raise ValueError(f"The period {name!r} is empty: none of its rows has a target.")
    return target, replace(own, aggregate=aggregate, is_treatment=True, is_summable=True)


def _asked(passed: Passed) -> tuple[Hashable, Hashable] | None:
    periods = passed.periods
    if periods is None:
        return None
    if passed.control is not None:
        raise ValueError("periods= and control= both name the earlier period. Pass one of them.")
    is_pair = pd.api.types.is_list_like(periods, allow_sets=False) and len(periods) == 2
    if (
        not is_pair
        or isinstance(periods, dict)
        or not all(isinstance(x, Hashable) for x in periods)
    ):
        raise TypeError(f"periods= takes the earlier period and the later one, not {periods!r}.")
    earlier, later = periods
    if earlier is None:
        raise ValueError("periods= needs an earlier period.")
    return earlier, later


def _by_levels(passed: Passed, asked: tuple[Hashable, Hashable] | None) -> Periods:
    """Read periods that are values of the column. With no later one, all others count as one."""
    name = str(passed.column.name)
    if not asked and passed.control is None and len(sample_levels(passed.column) or ()) > 2:
        raise _too_many(passed.column)  # Before listing all of its values, which can be slow.
    levels = levels_of(passed, "a period")
    _check_count(passed.column, levels)
    if asked:
        first, last = (None if x is None else place_of(x, levels, "periods", name) for x in asked)
    else:
        first, last = _evident_first(passed, levels), None
    assert first is not None
    if first == last:
        raise ValueError(f"periods= names {levels[first]!r} twice. Name two different periods.")
    others = [j for j in range(len(levels)) if j != first and last in (j, None)]
    encoder, names = Encoder(name, levels), [_level_name(name, x) for x in levels]
    codes = encoder(passed.column)
    later_name = f"the {len(others):,} other periods"
    if len(others) <= MOST_POOLED_NAMES:
        later_name = all_of([names[j] for j in others])
    later = Levels(name, [levels[first if last is None else last]], negated=last is None)
    return Periods(
        (encoder,),
        np.where(np.isin(codes, [first, *others]), codes, np.nan)[:, None],
        reference=first,
        argument=(levels[first], None if len(others) > 1 else levels[others[0]]),
        titles=(names[first], later_name),
        conditions=(Levels(name, [levels[first]]), later),
        later_count=len(others),
        is_named=bool(asked) and (last is not None or len(others) > 1),
        is_choice=last is not None,
    )


def _evident_first(passed: Passed, levels: Sequence[Hashable]) -> int:
    """Return the place of the earlier period, if `control=` or the order of two periods tells."""
    column = passed.column
    order = time_order(levels, getattr(column.dtype, "ordered", False))
    if passed.control is not None:
        first = place_of(passed.control, levels, "control", str(column.name))
        if order and first in order[1:-1]:
            raise _too_many(column, f"{levels[first]!r} has both earlier and later ones")
        return first
    if len(levels) > 2:
        raise _too_many(column)
    if order is None:
        raise ValueError(
            f"Which period of {column.name!r} is the earlier one, {levels[0]!r} or {levels[1]!r}? "
            "Their names do not tell. Name it in control=, or both in periods=."
        )
    return order[0]


def _too_many(column: pd.Series, flaw: str = "") -> ValueError:
    latest = offered(column)[1]
    return ValueError(
        f"change= needs two periods, but {column.name!r} has {column.nunique():,} values"
        + f", and {flaw}" * bool(flaw)
        + ". Choose two with periods="
        + (f"{latest!r}." if latest else "(earlier, later), or name the first in control=.")
    )


def _check_count(column: pd.Series, levels: Sequence[Hashable]) -> None:
    if len(levels) < 2:
        empty = [x for x in getattr(column.dtype, "categories", ()) if x not in levels]
        found = f"only one: {listed(levels)}" if levels else "none"
        cause = f" The period {listed(empty)} is empty: it has no rows." if empty else ""
        raise ValueError(f"change= needs two periods, but {column.name!r} has {found}.{cause}")


def _level_name(column: str, level: Hashable) -> str:
    """Name a period. A flag or a number says little without its column, unless it is a year."""
    name = level_name(level)
    if isinstance(level, bool):
        return f"{column} = {name}"
    is_year = name.isdecimal() and 1800 <= int(name) <= 2200
    is_number = name.lstrip("-").replace(".", "", 1).isdecimal()
    return f"{column} {name}" if is_number and not is_year else name


def _by_dates(column: pd.Series, asked: tuple[Hashable, Hashable]) -> Periods | None:
    """Read periods such as months of a column of dates. None says that they are its own values."""
    few = sample_levels(column) or []
    keys = {*map(level_key, few)} if len(few) <= MOST_OFFERED else set()
    if asked[1] is None or all(level_key(x) in keys for x in asked):
        return None
    name, times = str(column.name), _local_times(column)
    if times is None:
        return None
    (first, first_text), (second, second_text) = map(_span_of, asked)
    if first.start < second.stop and second.start < first.stop:
        raise ValueError(f"The periods {first_text!r} and {second_text!r} overlap.")
    rows = [np.asarray((times >= x.start) & (times < x.stop)) for x in (first, second)]
    for text, own in zip((first_text, second_text), rows, strict=True):
        if not own.any():
            ends = " to ".join(map(level_name, (times.min(), times.max())))
            raise ValueError(f"The period {text!r} is empty: {name!r} runs from {ends}.")
    earlier, later = (_condition(column, *x) for x in zip((first, second), rows, strict=True))
    names = _span_name(first, first_text), _span_name(second, second_text)
    return Periods(
        (Encoder(name, names),),
        np.select(rows, [0.0, 1.0], np.nan)[:, None],
        reference=0,
        argument=(first_text, second_text),
        titles=names,
        conditions=(earlier, later),
        is_choice=True,
        are_spans=True,
    )


def _local_times(column: pd.Series) -> pd.DatetimeIndex | None:
    """Return each row's time on the clocks of its zone, or None if the column holds no dates."""
    if (ordered := as_ordered(column)) is not None:
        return pd.DatetimeIndex(ordered).tz_localize(None) if ordered.dtype.kind == "M" else None
    codes, levels = column.factorize()
    dates = dates_of(levels.tolist()) if len(levels) else None
    return None if dates is None else pd.DatetimeIndex(dates[codes].where(codes >= 0))


def _span_of(period: Hashable) -> tuple[Span, str]:
    """Return the time that a period covers, and a text that is read as the same time."""
    if isinstance(period, pd.Period):
        own, text = Span.of(period), str(period)
        days = f"{own.start.date()}/{(own.stop - DAY).date()}"  # Such as a fiscal quarter.
        return own, text if _span_of(text)[0] == own else days
    text = level_name(pd.Timestamp(period) if isinstance(period, datetime.date) else period)
    for ends in ([text], text.split("/")) if text.count("/") != 1 else (text.split("/"), [text]):
        with suppress(ValueError, AttributeError):
            first, last = (Span.of(pd.Period(x)) for x in (ends[0], ends[-1]))
            if first.start < last.stop and all(len(x) >= 4 for x in ends):
                return Span(first.start, last.stop), text
    raise ValueError(
        f"periods= has {period!r}, which is no day, month, quarter or year, "
        "such as '2024-05-31', '2024-05', '2024Q2' or '2024'."
    )


def _span_name(span: Span, text: str) -> str:
    for frequency, form in (("M", "%B %Y"), ("Q", "Q%q %Y")):
        if Span.of(period := span.start.to_period(frequency)) == span:
            return period.strftime(form)
    return text.replace("/", " to ") if text.count("/") == 1 else text


def _condition(column: pd.Series, span: Span, rows: Bools) -> Interval | Levels:
    if (ordered := as_ordered(column)) is None:
        return Levels(str(column.name), [*map(level_key, column[rows].unique())])
    return Interval(str(column.name), *(bound_for(ordered, x) for x in span))


def offered(column: pd.Series) -> tuple[list[Hashable], tuple[Hashable, Hashable] | None]:
    """Return the periods to choose from, and the last two whole ones if their order is known."""
    some = sample_levels(column) or []
    is_many = len(some) > MOST_OFFERED
    is_dated = (
        bool(some) and column.dtype.kind not in "iufb" and dates_of(some[:MOST_OFFERED]) is not None
    )
    times = _local_times(column) if is_dated and len(some) > 2 else None
    if times is not None and (is_many or as_ordered(column) is not None):
        return _calendar_periods(times.dropna())
    if (
        len(some) < 2
        or len(some) > 4 * MOST_OFFERED
        or any(isinstance(x, float) and x % 1 for x in some)
    ):
        return [], None
    levels, codes = encode_levels(column)
    if (order := time_order(levels, getattr(column.dtype, "ordered", False))) is None:
        return [] if is_many else [*levels], None
    ordered = [levels[j] if isinstance(levels[j], int) else level_key(levels[j]) for j in order]
    *counts, last = np.bincount(codes[codes >= 0])[order][-4:]
    is_unfinished = len(counts) > 1 and bool(last < UNFINISHED * min(counts))
    return [*ordered], (ordered[-2 - is_unfinished], ordered[-1 - is_unfinished])


def _calendar_periods(
    times: pd.DatetimeIndex,
) -> tuple[list[Hashable], tuple[Hashable, Hashable] | None]:
    """List the days, months, quarters and years that have rows. Months are offered first."""
    days = times.normalize().unique().sort_values()
    covered, kinds, latest = covered_by(days, days), {}, None
    for frequency in "MQYD":
        periods = days.to_period(frequency).unique()
        spans = {str(x): Span.of(x) for x in periods[-MOST_OFFERED:]}
        whole = [x for x, y in spans.items() if covered.start <= y.start and y.stop <= covered.stop]
        # The months of yearly dates are only other names for the years.
        is_finest = frequency == "D" or len(periods) < len(days)
        if len(periods) > 1 and (is_finest or _grain(days) == frequency):
            kinds[frequency] = [*spans]
            latest = latest or ((whole[-2], whole[-1]) if len(whole) > 1 else None)
    if len(days) > MOST_OFFERED or _grain(days) != "D":
        kinds.pop("D", None)
    return [*chain.from_iterable(kinds.values())], latest


def _grain(days: pd.DatetimeIndex) -> str:
    """Return the frequency that sorted, distinct days stand for, as first days do for months."""
    if len(days) < 2 or not (days.is_month_start.all() or days.is_month_end.all()):
        return "D"
    gap = (days[1:] - days[:-1]).min() / DAY
    return next((x for x, least in _SHORTEST_DAYS.items() if gap >= least), "D")


def covered_by(own: pd.DatetimeIndex, days: pd.DatetimeIndex) -> Span:
    """Return the time that some of a column's sorted, distinct `days` stand for."""
    first, last = own.min(), own.max()
    if (grain := _grain(days)) != "D":
        return Span(first.to_period(grain).start_time, Span.of(last.to_period(grain)).stop)
    return Span(first, last + ((days[1:] - days[:-1]).min() if len(days) > 1 else DAY))


def lengths_in_days(frame: pd.DataFrame, own: Periods) -> tuple[float, float] | None:
    """Return how long the two periods are, if the table tells. Several later ones are averaged."""
    if own.are_spans:
        column = next((y for x, y in frame.items() if str(x) == own.name), None)
        if column is None or (times := _local_times(column)) is None:
            return None
        days = times.dropna().normalize().unique().sort_values()
        whole, spans = covered_by(days, days), (_span_of(x)[0] for x in own.argument)
        first, second = (Span(max(x[0], whole[0]), min(x[1], whole[1])).days for x in spans)
        return (first, second) if first and second else None
    codes = np.unique(own.column[~np.isnan(own.column)]).astype(int).tolist()
    spans_by_code = _spans_of_rows(frame, own.column, codes) or _spans_of_names(own.levels, codes)
    if not spans_by_code:
        return None
    earlier = spans_by_code.pop(own.reference or 0).days
    return earlier, float(np.mean([each.days for each in spans_by_code.values()]))


def _spans_of_rows(frame: pd.DataFrame, column: Floats, codes: list[int]) -> dict[int, Span] | None:
    """Return each period's time by a column of dates, in which the periods follow each other."""
    for _, values in frame.items():
        is_dated = values.dtype.kind in "MO" and not isinstance(values.dtype, pd.CategoricalDtype)
        if not is_dated or (dates := as_ordered(values)) is None or dates.dtype.kind != "M":
            continue
        times = pd.DatetimeIndex(dates).tz_localize(None).normalize()
        days, parts = times.dropna().unique().sort_values(), [times[column == x] for x in codes]
        if all(x.notna().any() for x in parts) and max(x.nunique() for x in parts) > 1:
            spans = [covered_by(x, days) for x in parts]
            starts, stops = zip(*sorted(spans), strict=True)
            if all(stop <= start for stop, start in zip(stops, starts[1:], strict=False)):
                return dict(zip(codes, spans, strict=True))
    return None


def _spans_of_names(levels: Sequence[Hashable], codes: list[int]) -> dict[int, Span] | None:
    """Return each period's time, if the names are of months or quarters, with their years."""
    if (dates := dates_of(levels)) is None:
        return None
    days = dates.normalize().unique().sort_values()
    return None if _grain(days) == "D" else {x: covered_by(dates[[x]], days) for x in codes}
