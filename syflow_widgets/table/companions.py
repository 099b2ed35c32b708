"""The options that put other columns beside the target: its weights, and what is asked of it."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias, get_args

import numpy as np
import pandas as pd

from syflow_widgets.arrays import Bools, Floats
from syflow_widgets.rules import level_key, unpacked
from syflow_widgets.table.arguments import Located, lists_columns, locate
from syflow_widgets.table.categorical import encode_levels, sample_levels
from syflow_widgets.table.features import Encoder, read_feature
from syflow_widgets.table.notes import listed
from syflow_widgets.table.target import Companion, Role, Target, check_searchable

OPTIONS = (*get_args(Role), "weights")
FEWEST_ARM_ROWS = 5
_UNNAMED = {"given": "given values", "compare": "arm"}
# For each option that was given, the names of its columns. None if it was given as values.
Named: TypeAlias = dict[str, list[str] | None]


class Accompanied(NamedTuple):
    """A target with its companion and weights.

    Attributes:
        columns: The option that names each column.
        namesakes: The option for each name of a Series that is no column as it stands.
    """

    target: Target
    named: Named
    columns: dict[str, str]
    namesakes: dict[str, str]
    notes: list[str]


def read_companions(
    frame: pd.DataFrame,
    target: Target,
    options: Mapping[str, Any],
    by_index: bool,
    categorical: Collection[str] = (),
    like: Target | None = None,
) -> Accompanied:
    """For a search, or else for fresh rows, which are read `like` the session's."""
    located = {
        option: parts
        for option in OPTIONS
        if (parts := _locate(frame, option, options.get(option), by_index))
    }
    check_combination(target, located)
    notes, weighed = [], "weights" in located
    for option, parts in located.items():
        if target.column is not None and target.column in [part.column for part in parts]:
            raise ValueError(f"{option}= names the target, {target.name!r}. Name another column.")
        if option == "weights":
            target, gaps = _weighed(target, parts[0].series)
        else:
            known = like.companion if like else None
            target, gaps = _accompanied(target, option, parts, categorical, known)
        if count := np.count_nonzero(gaps & target.known):
            flaw = "is missing or 0" if option == "weights" else "is missing"
            notes.append(f"Left out {count:,} of {len(gaps):,} rows, where {option}= {flaw}.")
            target = target.leaving_out(gaps)
    if like is None and (weighed or target.companion):
        _check_enough(target)
    named: Named = {
        option: None if None in (names := [part.column for part in parts]) else [*map(str, names)]
        for option, parts in located.items()
    }
    columns = {
        str(part.column): option
        for option, parts in located.items()
        for part in parts
        if part.column is not None
    }
    namesakes = {
        str(part.series.name): option
        for option, parts in located.items()
        for part in parts
        if part.column is None and str(part.series.name) != _UNNAMED.get(option, option)
    }
    return Accompanied(target, named, columns, namesakes, notes)


def passed_again(named: Named, passed: Mapping[str, Any]) -> dict[str, Any]:
    """A session's options for other rows: what was `passed` for them, or else the same names."""
    for option, value in passed.items():
        if option not in OPTIONS:
            raise TypeError(f"There is no option {option!r}.")
        if value is not None and option not in named:
            raise ValueError(f"The session was made without {option}=. Leave it out.")
    options = {x: names if passed.get(x) is None else passed[x] for x, names in named.items()}
    for option, value in options.items():
        if value is None:
            raise ValueError(f"The session's {option}= was not a column, so pass it again.")
    return options


def check_combination(target: Target, options: Collection[str]) -> None:
    if options and target.kind == "joint":
        raise ValueError(
            f"{next(iter(options))}= needs a target of one column, but this one has several "
            f"values for each row ({target.name})."
        )
    if len(roles := [f"{option}=" for option in options if option != "weights"]) > 1:
        raise ValueError(f"{' and '.join(roles)} ask different questions. Pass only one of them.")


def adjusted_for(target: Target, encoders: Sequence[Encoder], values: Sequence[Floats]) -> Target:
    """With just these columns as the given ones."""
    companion = Companion("given", tuple(encoders), np.column_stack(values)) if encoders else None
    return replace(target, companion=companion)


def _locate(frame: pd.DataFrame, option: str, given: Any, by_index: bool) -> list[Located]:
    if given is None:
        return []
    if isinstance(given, dict | set):
        raise TypeError(f"{option}= takes a column's name or its values, not {given!r}.")
    parts = [given]
    if isinstance(given, pd.DataFrame):
        parts = [column for _, column in given.items()]
    elif isinstance(given, np.ndarray) and given.ndim == 2:
        parts = list(given.T)
    elif lists_columns(frame, given) or (isinstance(given, tuple) and given not in frame.columns):
        parts = list(given)
    if option != "given" and len(parts) != 1:
        raise ValueError(f"{option}= takes one column, not {len(parts)}.")
    located = [locate(frame, part, by_index, option) for part in parts]
    return [
        each._replace(series=unpacked(each.series).rename(_name(each.series, option)))
        for each in located
    ]


def _name(series: pd.Series, option: str) -> str:
    return _UNNAMED.get(option, option) if series.name is None else str(series.name)


def _weighed(target: Target, column: pd.Series) -> tuple[Target, Bools]:
    weights = _numbers("weights", column, "finite and not negative", lambda x: x >= 0)
    has_weight = weights > 0
    if not has_weight.any():
        raise ValueError("weights= has no value above 0.")
    weights = np.where(has_weight, weights / weights[has_weight].max(), 0)
    if (weights == 1).all():
        return replace(target, weights=None), ~has_weight
    return replace(target, weights=weights / weights[has_weight].mean()), ~has_weight


def _accompanied(
    target: Target,
    role: Any,
    parts: list[Located],
    categorical: Collection[str],
    like: Companion | None,
) -> tuple[Target, Bools]:
    """The target with its companion, and the rows that lack a value which they need."""
    column = parts[0].series
    if role == "given":
        encoders = like.encoders if like else [_given(each.series, categorical) for each in parts]
        if len(encoders) != len(parts):
            raise ValueError(f"given= had {len(encoders)} columns, but now has {len(parts)}.")
        columns = [encode(each.series) for encode, each in zip(encoders, parts, strict=True)]
        return adjusted_for(target, encoders, columns), np.zeros(len(column), dtype=bool)
    encoder = like.encoders[0] if like else Encoder(str(column.name))
    if role == "compare":
        encoder = _arms(column, encoder if like else None)
        values = encoder(column)
    elif role == "exposure":
        target = _not_negative(target, "exposure= needs counts or amounts")
        values = _numbers(role, column, "finite and above 0", lambda x: x > 0)
    else:
        target = _not_negative(target, "event= needs the time until the event or the last contact")
        values = _flags(column)
    return replace(target, companion=Companion(role, (encoder,), values[:, None])), np.isnan(values)


def _given(column: pd.Series, categorical: Collection[str]) -> Encoder:
    name = str(column.name)
    reading = read_feature(name, column, named=True, as_levels=name in categorical, kept=False)
    if reading.feature is None:
        assert reading.remark is not None
        raise ValueError(f"given= cannot use {name!r}. {reading.remark.about(name)}")
    return Encoder.of(reading.feature)


def _arms(column: pd.Series, like: Encoder | None) -> Encoder:
    if sample_levels(column) is None:
        raise TypeError("compare= holds lists. It needs one of two values for each row.")
    levels = encode_levels(column)[0]
    if like:
        arms = like.levels or ()
        if new := [x for x in levels if level_key(x) not in map(level_key, arms)]:
            raise ValueError(f"compare= had the arms {listed(arms)}, but now has {listed(new)}.")
        return like
    if len(levels) != 2:
        found = f"{len(levels):,}: {listed(levels)}" if levels else "none"
        way_out = " Keep the rows of two, or set one against all others." * (len(levels) > 2)
        raise ValueError(f"compare= needs two arms, but {column.name!r} has {found}.{way_out}")
    return Encoder(str(column.name), levels)


def _numbers(
    option: str, column: pd.Series, demand: str, is_allowed: Callable[[Floats], Bools]
) -> Floats:
    if column.dtype.kind == "M":
        raise TypeError(f"{option}= must hold numbers, but {column.name!r} holds dates.")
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


def _flags(column: pd.Series) -> Floats:
    levels, codes = encode_levels(column) if sample_levels(column) is not None else (["lists"], 0)
    if any(level not in (0, 1) for level in levels):
        raise ValueError(
            "event= must be 1 or True where the event happened, and 0 or False where the time is "
            f"censored, but {column.name!r} holds {listed(levels)}. Pass a comparison, such as "
            f"df[{column.name!r}] == {levels[-1]!r}."
        )
    return np.asarray(np.array([*levels, np.nan], dtype=float)[codes])


def _not_negative(target: Target, demand: str) -> Target:
    if target.classes and set(target.classes) <= {False, True}:
        values = np.array([*target.classes, np.nan], dtype=float)[target.values]
        return replace(target, kind="numeric", classes=(), values=values, has_class_order=False)
    is_negative = target.kind == "numeric" and (target.values < 0).any()
    if target.classes or target.holds_dates or is_negative:
        held = "classes" if target.classes else "dates" if target.holds_dates else "negative values"
        raise ValueError(f"{demand}, but the target {target.name!r} holds {held}.")
    return target


def _check_enough(target: Target) -> None:
    check_searchable(target)
    if target.role == "event" and not target.beside[target.known].any():
        raise ValueError("event= marks no row, so every time is censored.")
    if target.companion and target.role == "compare":
        sizes = np.bincount(target.beside[target.known].astype(int), minlength=2)
        if sizes.min() < FEWEST_ARM_ROWS:
            arm = (target.companion.encoders[0].levels or ())[sizes.argmin()]
            raise ValueError(
                f"compare= needs {FEWEST_ARM_ROWS} rows with a target in each arm, but {arm!r} "
                f"has {sizes.min()}."
            )
