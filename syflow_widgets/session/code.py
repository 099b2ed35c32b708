"""A session as a cell of Python. The analyst's names and levels appear only as literals."""

from collections.abc import Hashable
from dataclasses import fields
from keyword import iskeyword

from syflow_widgets.search.options import SYFLOW_ONLY, Options, Schedule
from syflow_widgets.session.state import State


def session_cell(state: State, data: str) -> str:
    if not (isinstance(data, str) and data.isidentifier()) or iskeyword(data):
        raise ValueError(f"data is the name of the variable that holds the table, not {data!r}.")
    column = state.table.target.column
    target = "target,  # Not a column: define it first." if column is None else f"{_name(column)},"
    arguments = [f"{data},", target, "n_rules=0,", "rules=["]
    arguments += [*(f"    {str(entry.rule)!r}," for entry in state.entries), "],"]
    arguments += [f"{option}={names!r}," for option, names in state.table.read_with.items()]
    # The session's first seed made its split, so that is the one to start with.
    split_seed = state.appraiser.study.seed
    arguments += [f"{name}={value}," for name, value in _changed_options(state.options, split_seed)]

    calls = [f"configure(seed={state.options.seed})"] if state.options.seed != split_seed else []
    for rule in state.disliked:
        calls += [f"add({str(rule)!r})", "dislike(-1)"]
    calls += [f"drop({_name(name)})" for name in state.dropped]
    for position, entry in enumerate(state.entries):
        calls += [
            f"lock({position}, {_name(name)}, {side!r})" for name, side in entry.locked.items()
        ]
        calls += [f"like({position})"] if entry.liked else []
    lines = ["import syflow_widgets as sw", "", "session = sw.discover("]
    lines += [*(f"    {argument}" for argument in arguments), ")"]
    return "\n".join([*lines, *(f"session.{call}" for call in calls), "sw.Explorer(session)", ""])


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


def _name(name: Hashable) -> str:
    """Any column is found by the text of its name."""
    return repr(name if type(name) is int else str(name))
