"""Reads the columns that options name beside the target: weights, counts and the question's.

Each part of a question reads its own values. This module finds the columns, and records their use.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from numbers import Real
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np
import pandas as pd

from syflow_widgets.arrays import Bools, Floats, Ints, Numbers
from syflow_widgets.rules import Rule, unpacked
from syflow_widgets.table.arguments import Located, is_name, lists_columns, locate
from syflow_widgets.table.categorical import Runs
from syflow_widgets.table.features import Encoder
from syflow_widgets.table.limits import MAX_CASES, MIN_ROWS, check_size
from syflow_widgets.table.plan import converted
from syflow_widgets.table.target import Input, Target, check_searchable

# For each option that was given, the names of its columns, or None if it was given as values.
Named: TypeAlias = dict[str, list[str] | None]


SETTINGS = "control", "periods", "aggregate", "randomized"  # Options that name no column.


class Passed(NamedTuple):
    """The columns that one option was given, and all else that its `Reader` needs.

    Attributes:
        like: For fresh rows, the session's own input for the same option.
        categorical: The names of the columns that hold codes.
        control: The level that the others are compared with, if one was named.
        periods, aggregate, randomized: The arguments of `discover` of those names.
        namesake: The table's column of the same name, which the values may be made from.
        is_checked: False for a saved session, which skips the checks for likely mistakes.
    """

    option: str
    columns: list[pd.Series]
    like: Input | None = None
    categorical: Collection[str] = ()
    control: Any = None
    periods: Any = None
    aggregate: Any = None
    randomized: Any = False
    namesake: pd.Series | None = None
    is_checked: bool = True

    @property
    def column(self) -> pd.Series:
        if len(self.columns) != 1:
            raise ValueError(f"{self.option}= takes one column, not {len(self.columns)}.")
        return self.columns[0]

    @property
    def is_randomized(self) -> bool:
        if not isinstance(self.randomized, bool | np.bool_ | None):
            raise TypeError(f"randomized must be True or False, not {self.randomized!r}.")
        return self.like.is_randomized if self.like else bool(self.randomized)

    def numbers(self, demand: str, is_allowed: Callable[[Floats], Bools]) -> Floats:
        """Return the column with NaN for missing values. All others must meet the `demand`."""
        option, column = self.option, self.column
        if column.dtype.kind == "M":
            raise TypeError(f"{option}= must hold numbers, but {column.name!r} holds dates.")
        column = converted(column)
        is_flag = pd.api.types.infer_dtype(column) == "boolean"
        try:
            values = Encoder(str(column.name))(column.astype("Float64") if is_flag else column)
        except TypeError as error:
            raise TypeError(f"{option}=: {error}") from None
        wrong = values[~np.isnan(values) & ~(np.isfinite(values) & is_allowed(values))]
        if len(wrong):
            cause = "negative" if wrong[0] < 0 else "zero" if wrong[0] == 0 else f"{wrong[0]:g}"
            raise ValueError(
                f"{option}= must be {demand}, but {column.name!r} is not in {len(wrong):,} of its "
                f"rows: the first of them is {cause}. Mend those rows, or leave them out."
            )
        return values

    def input(self, values: Floats, **more: Any) -> Input:
        """Return the `Input` for one column of numbers."""
        return Input((Encoder(str(self.column.name)),), values[:, None], **more)


class Reader(Protocol):
    """An option that asks for one part of a question. A question has at most one in each `role`."""

    @property
    def role(self) -> str: ...

    @property
    def unnamed(self) -> str:
        """What to call values that came with no name."""

    @property
    def missing_phrase(self) -> str:
        """What is wrong with the value of a row that is left out. `{}` names the column."""

    @property
    def allows_missing(self) -> bool:
        """Whether a row counts though it has no value in the option's columns."""

    @property
    def read(self) -> Callable[[Passed, Target], tuple[Target, Input]]: ...


Readers: TypeAlias = Mapping[str, Reader]


class Inputs(NamedTuple):
    """A target with its inputs and weights, and where they came from.

    Attributes:
        columns: For each column that an option names, that option.
        namesakes: For each name of a Series that was passed and is not a column, its option.
    """

    target: Target
    named: Named
    columns: dict[str, str]
    namesakes: dict[str, str]
    notes: list[str]


# The `_dominance` of a few weights above which they get a note, and above which they are refused.
HARMFUL, RUINOUS = 3, 30
FEW_EFFECTIVE_ROWS = 200
_DOMINANT = "A few rows have so much of weights= that the others count for {}."


def _dominance(weights: Floats) -> float:
    """Return the factor by which the heaviest rows reduce Kish's effective sample size.

    The heaviest are one row in 200, so that the ordinary tail of a survey's weights passes.
    """
    others = np.sort(weights)[: -(len(weights) // 200 + 1)]
    if len(others) < 2 * MIN_ROWS:
        return 1.0
    counts = [x.sum() ** 2 / (x @ x) for x in (others / others[-1], weights / weights.max())]
    return float(counts[0] / counts[1]) if counts[1] < FEW_EFFECTIVE_ROWS else 1.0


def read_inputs(
    frame: pd.DataFrame,
    target: Target,
    options: Mapping[str, Any],
    readers: Readers,
    by_index: bool,
    categorical: Collection[str] = (),
    like: Target | None = None,
    is_checked: bool = True,
) -> Inputs:
    """Add the options' inputs and weights to a target. Fresh rows are read `like` the session's."""
    found = {x: _locate(frame, x, options.get(x), by_index) for x in ("weights", *readers)}
    located = {option: parts for option, parts in found.items() if parts}
    _check_combination(target, located, readers)
    result = Inputs(target, {}, {}, {}, [])
    for option, parts in located.items():
        unnamed = readers[option].unnamed if option in readers else option
        columns = [unpacked(x).rename(unnamed if x.name is None else str(x.name)) for x, _ in parts]
        known = like.inputs.get(option) if like else None
        passed = Passed(option, columns, known, categorical)
        source = next((frame[x] for x in frame.columns if x == parts[0].series.name), None)
        passed = passed._replace(**{name: options[name] for name in SETTINGS if name in options})
        passed = passed._replace(namesake=source, is_checked=is_checked and like is None)
        target, missing = _with_input(target, passed, readers.get(option))
        if count := np.count_nonzero(missing & target.known & target.counted):
            flaw = readers[option].missing_phrase if option in readers else "is missing or 0"
            flaw = flaw.format(repr(columns[0].name)) if "{}" in flaw else f"{option}= {flaw}"
            result.notes.append(f"Left out {count:,} of {len(missing):,} rows, where {flaw}.")
        if (missing & target.known).any():
            target = target.leaving_out(missing)
        names = [str(column) for _, column in parts if column is not None]
        result.named[option] = names if len(names) == len(parts) else None
        result.columns.update(dict.fromkeys(names, option))
        result.namesakes.update(
            {str(x.name): option for x, column in parts if column is None and x.name is not None}
        )
    if target.weights is not None and _dominance(target.weights[target.known]) > HARMFUL:
        result.notes.append(_DOMINANT.format("little"))
    has_levels = any(each.reference is not None for each in target.inputs.values())
    if options.get("control") is not None and not has_levels:
        raise ValueError(
            "control= names one of the arms of compare=, or a period of change=. Pass that too."
        )
    has_aggregate = any(each.aggregate for each in target.inputs.values())
    if options.get("aggregate") not in (None, "mean") and not has_aggregate:
        raise ValueError("aggregate= says which figure change= follows. Pass that too.")
    if options.get("periods") is not None and not has_aggregate:
        raise ValueError("periods= names two periods of change=. Pass that too.")
    if options.get("randomized") and not target.is_randomized:
        raise ValueError("randomized= speaks of the column of compare= or slope=. Pass that too.")
    if like is None and located:
        check_searchable(target)
    return result._replace(target=target)


def passed_again(named: Named, passed: Mapping[str, Any], readers: Readers) -> dict[str, Any]:
    """Return a session's options for other rows: the values `passed`, or else the same names."""
    for option, value in passed.items():
        if option not in ("weights", "counts", *readers):
            raise TypeError(f"There is no option {option!r}.")
        if value is not None and option not in named:
            raise ValueError(f"The session was made without {option}=. Leave it out.")
    options = {x: names if passed.get(x) is None else passed[x] for x, names in named.items()}
    for option, value in options.items():
        if value is None:
            raise ValueError(f"The session's {option}= was not a column, so pass it again.")
    return options


def unpacked_records(target: Any, options: Mapping[str, Any]) -> tuple[Any, Mapping[str, Any]]:
    """Split scikit-survival's records of an event and a time into a target and its `event`."""
    fields = getattr(getattr(target, "dtype", None), "names", None) or ()
    if len(fields) != 2 or target.dtype[0].kind != "b" or options.get("event") is not None:
        return target, options
    event, time = (target[name] for name in fields)
    return time, {**options, "event": event}


class Cases(NamedTuple):
    """A frame whose rows are not its cases, because some are totals or each has a count.

    The rest of the package works on a copy with one row for each case.

    Attributes:
        frame: The frame as the user passed it.
        repeats: How many cases each of its rows stands for.
    """

    frame: pd.DataFrame
    repeats: Ints
    counts: Located | None
    by_index: bool
    totals: Bools

    @classmethod
    def read(
        cls, frame: pd.DataFrame, counts: Any, by_index: bool, totals: Bools
    ) -> "Cases | None":
        if not (parts := _locate(frame, "counts", counts, by_index)):
            return cls(frame, 1 - totals, None, by_index, totals) if totals.any() else None
        name = "counts" if parts[0].series.name is None else str(parts[0].series.name)
        passed = Passed("counts", [unpacked(part.series).rename(name) for part in parts])
        demand = "whole numbers that are not negative (weights= takes any)"
        repeats = np.nan_to_num(passed.numbers(demand, lambda x: (x >= 0) & (x == np.floor(x))))
        repeats[totals] = 0
        if not 0 < (total := repeats.clip(max=1e18).sum()) <= MAX_CASES:
            raise ValueError(
                f"counts= adds up to {total:,.0f} cases, and must be from 1 to {MAX_CASES:,}."
                + " For so many, pass a sample of the cases." * bool(total)
            )
        check_size((int(total), frame.shape[1]))
        return cls(frame, repeats.astype(int), parts[0], by_index, totals)

    @property
    def rows(self) -> Ints:
        """For each case, its row in the frame."""
        return np.repeat(np.arange(len(self.frame)), self.repeats)

    @property
    def runs(self) -> Runs | None:
        """With counts, the runs of equal cases that the rows turn into."""
        sizes = self.repeats[self.repeats > 0]
        return self.counts and Runs(sizes.cumsum() - sizes, sizes)

    @property
    def notes(self) -> list[str]:
        if self.counts is None:
            return []
        missing = int(self.counts.series.isna().sum())
        note = (
            f"With counts=, the {len(self.frame):,} rows stand for {self.repeats.sum():,} cases. "
            "Sizes and figures count each case as a row."
        )
        left_out = f"Left out {missing:,} of {len(self.frame):,} rows, where counts= is missing."
        return [note, left_out] if missing else [note]

    def repeated(self, argument: Any, option: str) -> Any:
        """Turn an argument for the frame into one for the cases. Names and rules stay."""
        if is_name(argument) or isinstance(argument, Real | Rule | dict | set):
            return argument
        if isinstance(argument, pd.DataFrame):
            return [self.repeated(column, option) for _, column in argument.items()]
        if lists_columns(self.frame, argument):
            return [self.repeated(each, option) for each in argument]
        if len(getattr(argument, "shape", ())) > 1 and len(argument) == len(self.frame):
            return np.asarray(argument)[self.rows]
        return locate(self.frame, argument, self.by_index, option).series.iloc[self.rows]

    def taken(self, arguments: Mapping[str, Any]) -> tuple[pd.DataFrame, dict[str, Any]]:
        """Return the frame with a row for each case, and the arguments for it."""
        own = {
            name: self.repeated(x, name) for name, x in arguments.items() if name not in SETTINGS
        }
        frame = _narrowed(self.frame) if self.counts else self.frame
        return frame.iloc[self.rows], {**arguments, **own}

    def of_rows(self, values: Numbers) -> Numbers:
        """Turn a value for each case, the same for all cases of a row, into one for each row."""
        own = np.zeros(len(self.frame), dtype=values.dtype)
        own[self.rows] = values
        return own


def _narrowed(frame: pd.DataFrame) -> pd.DataFrame:
    """Return a frame whose integers, those of its index too, have the narrowest type that fits."""
    narrow = frame.copy(deep=False)
    for j in np.flatnonzero(frame.dtypes == np.int64).tolist():
        narrow.isetitem(j, pd.to_numeric(frame.iloc[:, j].to_numpy(), downcast="integer"))
    if frame.index.dtype == np.int64:
        narrow.index = pd.Index(pd.to_numeric(frame.index.to_series(), downcast="integer"))
    return narrow


def _check_combination(target: Target, located: dict[str, list[Located]], readers: Readers) -> None:
    roles: dict[str, str] = {}
    owners = {each.column: "the target" for each in target.columns if each.column is not None}
    for option, parts in located.items():
        role = readers[option].role if option in readers else option
        if (other := roles.setdefault(role, option)) != option:
            raise ValueError(f"{other}= and {option}= ask different questions. Pass one of them.")
        if option in readers and not target.columns:
            raise ValueError(
                f"{option}= needs a target of one column, or of a few, and not {target.name}."
            )
        for column in (part.column for part in parts if part.column in owners):
            raise ValueError(f"{option}= names {owners[column]}, {column!r}. Name another column.")
        if role == "contrast" and parts[0].column is not None:
            owners[parts[0].column] = f"the column of {option}="


def columns_in(frame: pd.DataFrame, given: Any) -> list[Any]:
    """Split an argument into its columns, each a name or the values of one column."""
    if isinstance(given, pd.DataFrame):
        return [column for _, column in given.items()]
    if isinstance(given, np.ndarray) and given.ndim == 2:
        return list(given.T)
    if lists_columns(frame, given) or (isinstance(given, tuple) and given not in frame.columns):
        return list(given)
    return [] if given is None else [given]


def _locate(frame: pd.DataFrame, option: str, given: Any, by_index: bool) -> list[Located]:
    if isinstance(given, dict | set):
        raise TypeError(f"{option}= takes a column's name or its values, not {given!r}.")
    return [locate(frame, part, by_index, option) for part in columns_in(frame, given)]


def _with_input(target: Target, passed: Passed, reader: Reader | None) -> tuple[Target, Bools]:
    """Return the target with an input, and a mask of the rows that lack a value which they need.

    With no reader, the values are weights.
    """
    if reader:
        target, own = reader.read(passed, target)
        missing = np.isnan(own.values[:, 0]) & (not reader.allows_missing)
        return replace(target, inputs={**target.inputs, passed.option: own}), missing
    weights = passed.numbers("finite and not negative", lambda x: x >= 0)
    has_weight = weights > 0
    if not has_weight.any():
        raise ValueError("weights= has no value above 0.")
    weights = np.where(has_weight, weights / weights[has_weight].max(), 0)
    if _dominance(weights[has_weight & target.known]) > RUINOUS:
        raise ValueError(_DOMINANT.format("nothing") + " Check them, or cap them with clip().")
    if (weights == 1).all():
        return replace(target, weights=None), ~has_weight
    return replace(target, weights=weights / weights[has_weight].mean()), ~has_weight
