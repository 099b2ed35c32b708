"""The target: the column whose distribution makes a subgroup unusual."""

import datetime
import re
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import takewhile
from typing import Any, Literal

import numpy as np
import pandas as pd

from syflow_widgets.arrays import Bools, Floats, Ints, Numbers, taken
from syflow_widgets.rules import Rule, as_ordered, did_you_mean, level_key, unpacked
from syflow_widgets.rules.conversions import NO_ANSWER
from syflow_widgets.rules.formats import Unreadable
from syflow_widgets.table.categorical import encode_levels, sample_levels
from syflow_widgets.table.features import Encoder
from syflow_widgets.table.limits import LARGEST_NUMBER, MAX_CLASSES, MIN_ROWS
from syflow_widgets.table.notes import listed
from syflow_widgets.table.plan import converted, step_for

_SINCE_1970 = "days since 1970-01-01"
_LOW_CODES = [-1, -7, -8, -9, -77, -88, -97, -98, -99, -999, -9999]
# Surveys write "no answer" as a run of one digit, or as a number just below a power of ten.
_HIGH_CODE = re.compile(r"[89]|9+[5-9]|([5-8])\1+")
FEWEST_CODED = 3
_SECONDS_IN = {"days": 86_400.0, "hours": 3_600.0, "minutes": 60.0, "seconds": 1.0}


@dataclass(frozen=True, eq=False)
class Input:
    """The columns that one option of a question names.

    Attributes:
        values: The encoded columns: [rows, columns].
        is_treatment: Whether the question is about this column's effect on the target.
        reference: The code of the level that the others are compared with, if it is certain.
        aggregate: Whether periods are compared by their "mean" or their "sum". None for others.
        is_exposure: Whether the target is divided by it.
        is_outcome: Whether it is a part of the outcome, which a feature could leak.
        is_summable: Whether the question's figures are still plain ratios of sums with it.
        is_randomized: Whether a treatment's values were drawn at random.
        is_choice: Whether it picks some of its column's values, whose rows alone are counted.
    """

    encoders: tuple[Encoder, ...]
    values: Floats
    is_treatment: bool = False
    reference: int | None = None
    aggregate: str | None = None
    is_exposure: bool = False
    is_outcome: bool = False
    is_summable: bool = False
    is_randomized: bool = False
    is_choice: bool = False

    @property
    def names(self) -> list[str]:
        return [str(encoder.part or encoder.name) for encoder in self.encoders]

    @property
    def name(self) -> str:
        return self.encoders[0].name

    @property
    def levels(self) -> tuple[Hashable, ...]:
        return self.encoders[0].levels or ()

    @property
    def column(self) -> Floats:
        return self.values[:, 0]

    @property
    def as_scores(self) -> Floats:
        """The first column as numbers [rows, a few]: itself, or a flag for each further level."""
        levels, first = np.arange(1, len(self.levels)), self.values[:, :1]
        return np.asarray(first == levels if len(levels) else np.nan_to_num(first), dtype=float)


@dataclass(frozen=True, eq=False)
class Target:
    """A numeric target, or one of classes.

    Attributes:
        name: The name to display.
        column: None unless the target was one column of the table.
        values: Floats, or positions in `classes`. A row that is left out has NaN or -1.
        unit: What the numbers count, if they were dates or durations.
        has_class_order: Whether the classes are those of an ordered category.
        zone: The time zone in which to show dates. Their numbers count in UTC.
        weights: Row weights, with a mean of 1 over the rows that have one. The others have 0.
        inputs: The other columns that the question needs, keyed by option.
        rule: The rule, if the target is whether each row meets a rule.
    """

    name: str
    column: Hashable | None
    kind: Literal["numeric", "class", "joint"]
    values: Numbers
    classes: tuple[Hashable, ...] = ()
    unit: str | None = None
    zone: datetime.tzinfo | None = None
    has_class_order: bool = False
    weights: Floats | None = None
    inputs: Mapping[str, Input] = field(default_factory=dict)
    rule: Rule | None = None

    def weights_of(self, rows: Bools | Ints) -> Floats | None:
        return None if self.weights is None else self.weights[rows]

    @property
    def exposure(self) -> Input | None:
        """The column that it is divided by, if any."""
        return next((each for each in self.inputs.values() if each.is_exposure), None)

    @property
    def is_randomized(self) -> bool:
        """Whether the question is about a treatment that was drawn at random."""
        return any(each.is_randomized for each in self.inputs.values())

    @property
    def later_rows(self) -> Bools | None:
        """The mask of the rows past the first period, or None if there are no periods."""
        periods = (each for each in self.inputs.values() if each.aggregate)
        return next((np.asarray(each.column != each.reference) for each in periods), None)

    def share_of(self, mask: Bools) -> float:
        """Return the mask's share of the counted rows, or of their total weight."""
        own, weights = taken(mask, self.counted), self.weights_of(self.counted)
        has_rows = len(own) if weights is None else weights.any()
        return float(np.average(own, weights=weights)) if has_rows else np.nan

    @cached_property
    def counted(self) -> Bools:
        """The mask of the rows that the question is about, which sizes and shares count.

        A row of a period that was not chosen is not among them. A row that only lacks a value is.
        """
        choices = (~np.isnan(each.column) for each in self.inputs.values() if each.is_choice)
        return next(choices, np.ones(len(self.values), dtype=bool))

    @cached_property
    def known(self) -> Bools:
        """The mask of the rows that have a usable target."""
        return ~np.isnan(self.values) if self.kind == "numeric" else self.values >= 0

    @cached_property
    def shared_classes(self) -> list[Hashable]:
        """The classes with more than one row. For privacy, saved output names only these."""
        counts = np.bincount(self.values[self.known]) if self.classes else ()
        return [name for name, count in zip(self.classes, counts, strict=False) if count > 1]

    @property
    def is_ordered(self) -> bool:
        """Whether "high" and "low" have a meaning: for numbers, bools and ordered classes."""
        return self.kind == "numeric" or self.classes == (False, True) or self.has_class_order

    @cached_property
    def is_zero_or_one(self) -> bool:
        """Whether the mean is a rate: the target holds false and true, or the numbers 0 and 1."""
        if self.kind != "numeric" or self.unit:
            return self.classes == (False, True)
        return bool(((self.values == 0) | (self.values == 1) | ~self.known).all())

    def code_of(self, positive: Hashable) -> Any:
        """Return the entry of `values` for the class `positive`, or for one of two numbers."""
        values = self.classes or tuple(np.unique(self.values[self.known])[:3].tolist())
        if self.kind == "joint" or (not self.classes and len(values) > 2):
            raise ValueError(
                f"positive={positive!r} names a class, but {self.name!r} holds no classes. "
                "Leave it out, or name the target in categorical=."
            )
        matches = [x for x in values if x == positive or level_key(x) == level_key(positive)]
        if not matches:
            hint = did_you_mean(positive, values) or f" It has {listed(values)}."
            raise ValueError(f"positive={positive!r} is no class of {self.name!r}.{hint}")
        return values.index(matches[0]) if self.classes else matches[0]

    def indicator(self, code: Any) -> "Target":
        """Return a bool target that is true where `values` equals `code`."""
        codes = np.where(self.known, self.values == code, -1)
        flags = Target(self.name, None, "class", codes, (False, True))
        return replace(flags, weights=self.weights, inputs=self.inputs)

    def leaving_out(self, rows: Bools) -> "Target":
        """Return a copy in which these rows have no target."""
        values = np.where(rows, -1 if self.classes else np.nan, self.values.T).T
        return replace(self, values=values)

    @cached_property
    def spread(self) -> float:
        """The interquartile range, or the whole range if that is 0."""
        values = self.values[self.known]
        values.sort()  # NumPy sorts quicker than it selects.
        low, high = (
            np.quantile(values, [0.25, 0.75], overwrite_input=True) if len(values) else (0, 1)
        )
        return float(high - low or np.ptp(values))

    @property
    def holds_dates(self) -> bool:
        return self.unit == _SINCE_1970

    @property
    def given_as(self) -> Hashable | list[Hashable] | None:
        """The `target` argument that finds it in a table, or None if it was passed as values."""
        return self.column if self.rule is None else self.rule

    @property
    def made_of(self) -> list[Hashable]:
        """The labels of the target's columns in the table, or [None] if it was passed as values."""
        given = self.given_as if self.rule is None else [*self.rule.features]
        return given if isinstance(given, list) else [given]

    @property
    def sources(self) -> frozenset[str]:
        """The labels in `made_of` as text, with the empty string for None."""
        return frozenset("" if name is None else str(name) for name in self.made_of)

    @property
    def columns(self) -> tuple["Target", ...]:
        """The columns to describe one by one. Images, and very wide targets, have none."""
        return (self,)

    @property
    def notes(self) -> list[str]:
        notes = [f"Read the target {self.name!r} in {self.unit}."] if self.unit else []
        if left_out := np.count_nonzero(~self.known):
            flaw = "missing or infinite" if self.kind == "numeric" else "missing"
            notes.append(
                f"Left out {left_out:,} of {len(self.values):,} rows, where the target "
                f"{self.name!r} is {flaw}. Masks and sizes still count them."
            )
        return notes

    def take(self, rows: Bools) -> "Target":
        inputs = {x: replace(own, values=own.values[rows]) for x, own in self.inputs.items()}
        return replace(self, values=self.values[rows], weights=self.weights_of(rows), inputs=inputs)

    def as_given(self, values: Numbers) -> Any:
        """Convert values like `self.values` to a Series with the target's name and classes."""
        labelled = [self.classes[int(code)] for code in values] if self.classes else values
        return pd.Series(labelled, name=self.name)

    def read_like(self, series: pd.Series) -> "Target":
        """Encode new values of this target, in its unit or its codes. New classes come last."""
        series = unpacked(series)
        if self.kind == "numeric" and pd.api.types.infer_dtype(series) == "boolean":
            series = series.astype("Float64")
        if self.kind == "class":
            found, codes = _encode_classes(self.name, series)
            code_of = {label: i for i, label in enumerate(dict.fromkeys(self.classes + found))}
            recoded = np.array([*(code_of[label] for label in found), -1], dtype=codes.dtype)
            return replace(self, values=recoded[codes], classes=tuple(code_of))
        if series.isna().all():
            return replace(self, values=np.full(len(series), np.nan))
        ordered = as_ordered(converted(series))
        kinds = {None: "iuf", _SINCE_1970: "M"}.get(self.unit, "m")
        if ordered is None or ordered.dtype.kind not in kinds:
            _refuse_unreadable(self.name, series)
            held = {"iuf": "numbers", "M": "dates", "m": "durations"}[kinds]
            raise TypeError(f"The target {self.name!r} held {held}, but is now {series.dtype}.")
        return replace(self, values=_numbers(ordered, self.unit))


def read_target(series: pd.Series, column: Hashable | None, as_classes: bool) -> Target:
    """Encode a search's target, and check that it has enough rows and varies."""
    target = encode_target(series, column, as_classes)
    check_searchable(target)
    return target


def encode_target(series: pd.Series, column: Hashable | None, as_classes: bool) -> Target:
    name = "target" if series.name is None else str(series.name)
    series = unpacked(series)
    series = series if as_classes or column is not None else converted(series)
    as_classes = as_classes or isinstance(series.dtype, pd.CategoricalDtype)
    ordered = None if as_classes else as_ordered(series)
    if ordered is None:
        if not as_classes:
            _refuse_unreadable(name, series)
        classes, codes = _encode_classes(name, series)
        has_order = bool(getattr(series.dtype, "ordered", False))
        return Target(name, column, "class", codes, classes, has_class_order=has_order)
    unit, zone = _unit(ordered), ordered.dt.tz if ordered.dtype.kind == "M" else None
    return Target(name, column, "numeric", _numbers(ordered, unit), unit=unit, zone=zone)


def _unit(ordered: pd.Series) -> str | None:
    if ordered.dtype.kind != "m":
        return _SINCE_1970 if ordered.dtype.kind == "M" else None
    longest = ordered.dt.total_seconds().abs().max()
    return next((unit for unit, size in _SECONDS_IN.items() if longest >= 3 * size), "seconds")


def _numbers(ordered: pd.Series, unit: str | None) -> Floats:
    if unit is None:
        values: Floats = ordered.to_numpy(dtype=np.float64, na_value=np.nan, copy=True)
        values[(values < -LARGEST_NUMBER) | (values > LARGEST_NUMBER)] = np.nan
        return values
    ticks = ordered.to_numpy(dtype=f"{ordered.dtype.kind}8[{ordered.dt.unit}]")
    if unit == _SINCE_1970:
        ticks, unit = ticks - np.datetime64("1970-01-01"), "days"
    counted: Floats = ticks / np.timedelta64(1, "s") / _SECONDS_IN[unit]
    return counted


def _encode_classes(name: str, series: pd.Series) -> tuple[tuple[Hashable, ...], Numbers]:
    sampled = sample_levels(series)
    if sampled is None:
        raise TypeError(f"The target {name!r} holds lists. It needs one number or label a row.")
    if len(sampled) <= MAX_CLASSES:
        classes, codes = encode_levels(series)
        if len(classes) <= MAX_CLASSES:
            return classes, codes
    raise ValueError(
        f"The target {name!r} has more than {MAX_CLASSES:,} classes, which is the limit. "
        "Group the rare ones."
    )


def _refuse_unreadable(name: str, series: pd.Series) -> None:
    """Refuse text that looks like numbers or dates but is ambiguous. A few labels may pass."""
    if isinstance(reason := step_for(series, is_target=True), Unreadable):
        way_out = "If they are classes, name the target in categorical= or make it a category."
        raise ValueError(f"The target {name!r} has {reason.problem}. {reason.advice} {way_out}")


def refuse_non_answers(target: Target) -> None:
    """Refuse a target with a code for "no answer", which would pass for an end of its scale."""
    name, pattern = target.name, re.compile(NO_ANSWER, re.IGNORECASE)
    labels = [x for x in target.classes if isinstance(x, str) and pattern.fullmatch(x.strip())]
    if labels and target.has_class_order:
        raise ValueError(
            f"The ordered target {name!r} has the level {listed(labels)}, which is no answer on "
            f"its scale. Make it missing, with .cat.remove_categories({labels!r})."
        )
    if target.kind == "numeric" and not target.unit and (codes := _missing_codes(target)):
        raise ValueError(
            f"The target {name!r} has {listed(codes)}, far from its other values, which looks like "
            f"a code for no answer. Make it missing, with .mask(lambda x: x.isin({codes!r})). If "
            "it is a real value, pass the target's values alone, with .to_numpy()."
        )


def _missing_codes(target: Target) -> list[int]:
    """Return the values at one end of a target that look like codes, and stand apart."""
    values = taken(target.values, target.known)
    if values.min() not in _LOW_CODES and not _is_high_code(values.max()):
        return []
    found, counts = np.unique(values, return_counts=True)
    low = len([*takewhile(_LOW_CODES.__contains__, found)])
    high = len([*takewhile(_is_high_code, found[::-1])])
    places = np.arange(len(found))
    for is_code in (places < low, *(places >= len(found) - x for x in range(high, 0, -1))):
        codes, others, rows = found[is_code], found[~is_code], counts[is_code].sum()
        if len(others) < 2 or rows < FEWEST_CODED or (others[0] < 0 and codes[0] < 0):
            continue
        is_scale = len(others) <= 11 and not (others % 1).any()
        is_apart = codes[-1] < -1 or (codes[-1] == -1 and is_scale and others[0] >= 1)
        if codes[0] > 0:  # A high code must stand apart, and prices often end in 9 too.
            ends_in_nines = str(int(codes[-1]))[0] == "9" and codes[-1] % 10 >= 7
            is_apart = others[-1] <= max((codes[0] + 1) / 2, 5) and others[0] >= 0
            is_apart &= np.mean(others % 10 == 9) < 0.25 and (is_scale or ends_in_nines)
            is_apart &= codes[0] > 9 or (is_scale and 9 in codes and rows >= 0.01 * len(values))
        if is_apart:
            return [int(code) for code in codes]
    return []


def _is_high_code(value: float) -> bool:
    return value % 1 == 0 and value < 1e7 and bool(_HIGH_CODE.fullmatch(str(int(value))))


def check_searchable(target: Target) -> None:
    values = taken(target.values, target.known)
    if len(values) < MIN_ROWS:
        raise ValueError(
            f"Too few rows: {len(values)} of {len(target.values):,} have a value for the target "
            f"{target.name!r}, and a search needs at least {MIN_ROWS}."
            + " Numbers that are too large to compute with count as missing."
            * (target.kind == "numeric")
        )
    if (values == values[0]).all():
        value = target.classes[0] if target.classes else values[0].tolist()
        raise ValueError(
            f"The target {target.name!r} is constant ({value!r}), so no subgroup can differ. "
            "Choose a target that varies."
        )
    if len(target.classes) == len(values):
        raise ValueError(
            f"The target {target.name!r} has another class in every row, like an identifier. "
            "Choose a target whose classes repeat, or a numeric one."
        )
