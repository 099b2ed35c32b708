"""Writes rules and sessions as Python. The user's names and levels appear only as literals."""

import re
from collections.abc import Hashable
from dataclasses import replace
from keyword import iskeyword
from typing import Any

import numpy as np
import pandas as pd

from syflow_widgets.questions import searching
from syflow_widgets.rules import Condition, Field, Levels, Part, Rule, RuleSyntaxError, column_of
from syflow_widgets.rules.conversions import Spellings
from syflow_widgets.rules.rule import spelt_out
from syflow_widgets.search.options import SYFLOW_ONLY, Options, Schedule
from syflow_widgets.session.batches import RESERVE
from syflow_widgets.session.spec import (
    COLUMN_OPTIONS,
    Values,
    column_name,
    groups_argument,
    rules_to_find,
)
from syflow_widgets.session.state import Entry, State
from syflow_widgets.table import Table
from syflow_widgets.table.features import is_constant

_UNDEFINED = ",  # Not a column: define it first."
_QUERY_NAME = re.compile(r"(?![iI]nf$)[\w ./%-]+", re.ASCII)
_QUERY_LEVEL = re.compile(r"[^`\\\"]*")


def variable_of(table: Table) -> str:
    """Return the name of the table's variable. The fallback is not `df`, which may be another."""
    return table.source.variable or "your_table"


def rule_code(rule: Rule, table: Table, data: str) -> str:
    """Return code that picks the rule's rows from the variable `data`, in the table's library."""
    rule = spelt_out(table.typed(rule))
    if table.source.library == "pandas" and _query_is_exact(rule, table):
        return f"{data}.query({str(rule)!r})"
    return f"import syflow_widgets as sw\n\nrule = {_constructor(rule)}\nrule.filter({data})"


def _constructor(rule: Rule) -> str:
    """Return code that builds a rule. One too long for the parser is built from its conditions."""
    if _parses(rule):
        return f"sw.{rule!r}"
    parts = (
        f"sw.{replace(x, feature=str(x.feature))!r}"
        if isinstance(x, Levels) and not isinstance(x.feature, Part | Field)
        else f"*sw.{Rule([x])!r}.conditions"
        for x in rule.conditions
    )
    return f"sw.Rule([{', '.join(parts)}])"


def _argument(rule: Rule) -> str:
    """Return code for a rule, for an argument that also takes a rule's text."""
    return repr(str(rule)) if _parses(rule) else _constructor(rule)


def _parses(rule: Rule) -> bool:
    try:
        Rule.parse(str(rule))
    except RuleSyntaxError:
        return False
    return True


def _as_written(rule: Rule, state: State) -> str | None:
    """Return code for a rule that `add` accepts and that picks the same rows, or else None.

    A rule that was saved with other rows may name levels that this table lacks.
    """
    table, conditions = state.table, []
    for each in rule.conditions:
        if not _varies(table, each.feature):  # A constant column would not be read as a feature.
            continue
        if isinstance(each, Levels) and _is_refused(each, table):
            known = [x for x in each.levels if not _is_refused(replace(each, levels=(x,)), table)]
            if not known:
                continue
            each = replace(each, levels=tuple(known))
        if _is_refused(each, table):
            return None
        conditions.append(each)
    written, rows = Rule(conditions), state.mask(rule)
    if not conditions or not rows.any() or (state.mask(written) != rows).any():
        return None
    return _argument(written)


def _with_details(code: str, entry: Entry, listed: list[Entry], state: State) -> str:
    """Return an item of `rules=`: a dictionary, if the bare rule would be tested differently.

    `listed` has the rules of the list, in order.
    """
    usual, baseline = vars(state.options.goal), state.baseline_of(entry.label)
    details = {name: value for name, value in vars(entry.goal).items() if value != usual[name]}
    if state.refined_by(entry) or baseline is not state.smallest_holder_of(entry):
        if baseline is None:
            details["within"] = None
        elif baseline in listed:
            details["within"] = listed.index(baseline)
    items = "".join(f", {name!r}: {value!r}" for name, value in details.items())
    return f"{{'rule': {code}{items}}}" if details else code


def _varies(table: Table, name: Hashable) -> bool:
    return not is_constant(table.feature(name))


def _is_refused(condition: Condition, table: Table) -> bool:
    try:
        table.resolve(Rule([condition]))
    except (ValueError, KeyError):
        return True
    return False


def _query_is_exact(rule: Rule, table: Table) -> bool:
    """Return whether `DataFrame.query` picks the rule's rows in every supported pandas."""
    frame, conversions = table.frame, table.tidied.conversions
    # `query` makes an identifier of every column's name, used or not, with "_" for a space.
    names = {x.replace(" ", "_") for x in frame if isinstance(x, str) and _QUERY_NAME.fullmatch(x)}
    levels = [x for each in rule.conditions if isinstance(each, Levels) for x in each.levels]
    return (
        bool(rule.conditions)
        and len(names) == len(frame.columns)
        and all(_QUERY_LEVEL.fullmatch(str(x)) and str(x).isprintable() for x in levels)
        and all(_is_plain(x, frame[column_of(x)]) for x in rule.subjects)
        and all(isinstance(conversions.get(str(x)), Spellings | None) for x in rule.features)
        and not table.tidied.cases
    )


def _is_plain(subject: Hashable, column: pd.Series) -> bool:
    if isinstance(subject, Part | Field):  # Words and tags have finer rules than pandas' idioms.
        return column.dtype.kind == "M" and not isinstance(column.dtype, pd.ArrowDtype)
    if column.dtype == object:
        return pd.api.types.infer_dtype(column) == "string"
    return isinstance(column.dtype, np.dtype) or column.dtype.name in ("str", "category")


def question_cell(state: State, data: str) -> str:
    """Return a cell that asks the same question of the variable `data`, and searches afresh."""
    table, arguments = state.table, _call_arguments(state)
    adjusted = [*map(column_name, table.adjusted)]
    dropped = [column_name(name) for name in state.dropped if name not in table.adjusted]
    count = _rules_sought(state)
    # A dropped feature is still adjusted for beside a treatment, and an ignored one is not.
    needs_commands = (
        (dropped and table.has_treatment)
        or any(isinstance(name, Part) for name in state.dropped)
        or (adjusted and isinstance(arguments["given"], Values))
        or state.options.seed != state.spec.seed
        or table.before_regrouping
    )
    if needs_commands:
        calls = [*_settings(state), *_drops(state)]
        calls.append(f"find({rules_to_find(count, state.options)})")
        call = _call("sw.explore", data, arguments, ["n_rules=0,"])
        return _cell(f"explorer = {call}", *(f"explorer.session.{x}" for x in calls), "explorer")
    if adjusted:
        arguments["given"] = [*(arguments["given"] or ()), *adjusted]
    if ignored := dropped + adjusted * bool(arguments["features"]):
        arguments["ignore"] = [*(arguments["ignore"] or ()), *ignored]
    return _cell(_call("sw.explore", data, arguments, [f"n_rules={count},"] if count else []))


def _rules_sought(state: State) -> int | None:
    """Return the `n_rules` that the call had, or more if more were found. None is the default."""
    asked, found = state.spec.n_rules, sum(each.origin != "written" for each in state.entries)
    most = rules_to_find(asked, state.options)
    return found if most is not None and found > most else asked or None


def session_cell(state: State, data: str) -> str:
    """Return a cell that rebuilds the session from the variable `data`, with no search."""
    if not (isinstance(data, str) and data.isidentifier()) or iskeyword(data):
        raise ValueError(f"data is the name of the variable that holds the table, not {data!r}.")
    written = [(entry, _as_written(entry.rule, state)) for entry in state.entries]
    kept = [entry for entry, code in written if code]
    rules = [
        f"    {_with_details(code, entry, kept, state)},"
        if code
        else f"    # This table cannot take {str(entry.rule)!r}."
        for entry, code in written
    ]
    calls = _settings(state)
    for code in filter(None, (_as_written(rule, state) for rule in state.disliked)):
        calls += [f"add({code})", "dislike(-1)"]
    calls += _drops(state)
    for position, entry in enumerate(kept):
        calls += [
            f"lock({position}, {column_name(name)!r}, {side!r})"
            for name, side in entry.locked.items()
            if _varies(state.table, name)
        ]
        calls += [f"like({position})"] if entry.liked else []
    if verdicts := state.spent.get(RESERVE):
        is_as_tested = {each.claim for each in verdicts} == {*state.claims.values()}
        calls += ["confirm()"] * is_as_tested
    leading = ["n_rules=0,", "rules=[", *rules, "],"]
    call = _call("sw.discover", data, _call_arguments(state), leading)
    return _cell(f"session = {call}", *(f"session.{x}" for x in calls), "sw.Explorer(session)")


def chosen_options(state: State) -> list[tuple[str, str]]:
    """Return the options that differ from their defaults, as code, with the present groups."""
    arguments = _call_arguments(state)
    if state.table.before_regrouping:
        groups = groups_argument(state.table)
        arguments["groups"] = None if groups is True else groups  # Only `configure` takes True.
    return _chosen(arguments)


def _call_arguments(state: State) -> dict[str, Any]:
    """Return the arguments of the call that starts this session, with the seed of its split."""
    unused = SYFLOW_ONLY if state.options.method == "mdl" else ()
    options = {name: value for name, value in vars(state.options).items() if name not in unused}
    if state.options.objective == searching.usual_objective(state.question):
        options["objective"] = None
    return state.spec.arguments | options | {"seed": state.spec.seed}


def _settings(state: State) -> list[str]:
    """Return the calls to `configure` that no argument of `discover` can stand in for."""
    calls = [f"configure(seed={state.options.seed})"] * (state.options.seed != state.spec.seed)
    if state.table.before_regrouping:
        calls.append(f"configure(groups={_literal('groups', groups_argument(state.table))})")
    return calls


def _drops(state: State) -> list[str]:
    adjusted = state.table.adjusted
    calls = [f"adjust({column_name(name)!r})" for name in adjusted]
    return calls + [f"drop({column_name(x)!r})" for x in state.dropped if x not in adjusted]


def _cell(*statements: str) -> str:
    return "\n".join(["import syflow_widgets as sw", "", *statements, ""])


def _call(function: str, data: str, arguments: dict[str, Any], leading: list[str]) -> str:
    """Return a call with one argument a line. The `leading` lines follow the data and target."""

    def line(option: str, code: str) -> str:
        return code + (_UNDEFINED if isinstance(arguments[option], Values) else ",")

    lines = [f"{data},", line("target", _literal("target", arguments["target"])), *leading]
    lines += [line(option, f"{option}={code}") for option, code in _chosen(arguments)]
    return "\n".join([f"{function}(", *(f"    {each}" for each in lines), ")"])


def _chosen(arguments: dict[str, Any]) -> list[tuple[str, str]]:
    """Return the keyword arguments that differ from their defaults, as code."""
    defaults = {"holdout": 0, "aggregate": "mean", "randomized": False, "tidy": True}
    defaults |= vars(Options()) | {"objective": None}
    return [
        (option, _literal(option, value))
        for option, value in arguments.items()
        if option != "target" and value != defaults.get(option)
    ]


def _literal(option: str, value: object) -> str:
    """Return the code of an argument. Values passed row by row get a variable named after it."""
    match value:
        case Values():
            return option
        case Rule():
            return _constructor(value) if option == "target" else _argument(value)
        case Schedule():
            return f"sw.{value!r}"
        case [name] if option not in COLUMN_OPTIONS:
            return repr(name)
    return repr(value)
