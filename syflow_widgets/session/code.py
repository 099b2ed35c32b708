"""Rules and sessions as Python. The analyst's names and levels appear only as literals."""

import re
from collections.abc import Hashable
from dataclasses import fields
from keyword import iskeyword

import numpy as np
import pandas as pd

from syflow_widgets.rules import Condition, Interval, Levels, Rule
from syflow_widgets.search.options import SYFLOW_ONLY, Options, Schedule
from syflow_widgets.session.state import State
from syflow_widgets.table import Table
from syflow_widgets.table.holdout import DEFAULT_HOLDOUT

_UNDEFINED = ",  # Not a column: define it first."
_QUERY_NAME = re.compile(r"(?![iI]nf$)[\w ./%-]+", re.ASCII)
_QUERY_LEVEL = re.compile(r"[^`\\\"]*")


def pandas_code(rule: Rule, frame: pd.DataFrame) -> str:
    """Code that picks the rule's rows from `df`, a frame with the columns of this one."""
    if _query_is_exact(rule, frame):
        return f"df.query({str(rule)!r})"
    return f"import syflow_widgets as sw\n\ndf[sw.{rule!r}.mask(df)]"


def _query_is_exact(rule: Rule, frame: pd.DataFrame) -> bool:
    """Only for the names, levels and dtypes that every supported pandas reads as we do."""
    # `query` makes an identifier of every column's name, used or not, with "_" for a space.
    names = {x.replace(" ", "_") for x in frame if isinstance(x, str) and _QUERY_NAME.fullmatch(x)}
    levels = [x for each in rule.conditions if isinstance(each, Levels) for x in each.levels]
    return (
        bool(rule.conditions)
        and len(names) == len(frame.columns)
        and all(_QUERY_LEVEL.fullmatch(str(x)) and str(x).isprintable() for x in levels)
        and all(_is_plain(frame[name]) for name in rule.features)
        and not any(_compares_letters(each, frame[each.feature]) for each in rule.conditions)
    )


def _compares_letters(condition: Condition, column: pd.Series) -> bool:
    """Whether `query` would take a date with a time zone, in a column of text, for mere text."""
    bounds = (condition.lower, condition.upper) if isinstance(condition, Interval) else ()
    return column.dtype.kind != "M" and any(getattr(bound, "tzinfo", None) for bound in bounds)


def _is_plain(column: pd.Series) -> bool:
    if column.dtype == object:
        return pd.api.types.infer_dtype(column) == "string"
    return isinstance(column.dtype, np.dtype) or column.dtype.name in ("str", "category")


def session_cell(state: State, data: str) -> str:
    if not (isinstance(data, str) and data.isidentifier()) or iskeyword(data):
        raise ValueError(f"data is the name of the variable that holds the table, not {data!r}.")
    column = state.table.target.given_as
    target = f"target{_UNDEFINED}" if column is None else f"{_name(column)},"
    arguments = [f"{data},", target, "n_rules=0,", "rules=["]
    arguments += [*(f"    {str(entry.rule)!r}," for entry in state.entries), "],"]
    arguments += [f"{option}={names!r}," for option, names in state.table.read_with.items()]
    arguments += [_columns(*each) for each in state.table.named.items()]
    arguments += _splitting(state.table)
    # The session's first seed made its split, so that is the one to start with.
    split_seed = state.evaluator.split.seed
    arguments += [f"{name}={value}," for name, value in _changed_options(state.options, split_seed)]

    calls = [f"configure(seed={state.options.seed})"] if state.options.seed != split_seed else []
    for rule in state.disliked:
        calls += [f"add({str(rule)!r})", "dislike(-1)"]
    calls += [f"adjust({_name(name)})" for name in state.table.adjusted]
    calls += [f"drop({_name(x)})" for x in state.dropped if x not in state.table.adjusted]
    for position, entry in enumerate(state.entries):
        calls += [
            f"lock({position}, {_name(name)}, {side!r})" for name, side in entry.locked.items()
        ]
        calls += [f"like({position})"] if entry.liked else []
    lines = ["import syflow_widgets as sw", "", "session = sw.discover("]
    lines += [*(f"    {argument}" for argument in arguments), ")"]
    return "\n".join([*lines, *(f"session.{call}" for call in calls), "sw.Explorer(session)", ""])


def _columns(option: str, names: list[str] | None) -> str:
    if names is None:
        return f"{option}={option}{_UNDEFINED}"
    return f"{option}={names[0] if len(names) == 1 else names!r},"


def _splitting(table: Table) -> list[str]:
    arguments = [_columns("groups", table.groups.columns)] if table.groups else []
    holdout = table.holdout
    if isinstance(holdout, Rule):
        arguments.append(f"holdout={str(holdout)!r},")
    elif not isinstance(holdout, float):
        arguments.append(f"holdout=holdout{_UNDEFINED}")
    elif holdout != DEFAULT_HOLDOUT:
        arguments.append(f"holdout={holdout or 0},")
    return arguments


def _changed_options(options: Options, seed: int) -> list[tuple[str, str]]:
    changed = []
    for option in fields(options):
        value = seed if option.name == "seed" else getattr(options, option.name)
        differs = value != getattr(Options(), option.name)
        if differs and not (options.method == "mdl" and option.name in SYFLOW_ONLY):
            changed.append(
                (option.name, f"sw.{value!r}" if isinstance(value, Schedule) else repr(value))
            )
    return changed


def _name(name: Hashable | list[Hashable]) -> str:
    """Any column is found by the text of its name."""
    if isinstance(name, list):
        return f"[{', '.join(map(_name, name))}]"
    return repr(name if type(name) is int else str(name))
