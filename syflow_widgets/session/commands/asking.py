"""The command that puts another question to the same table."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from syflow_widgets.questions import Goal, searching
from syflow_widgets.rules import Rule, lineage
from syflow_widgets.search.options import Options
from syflow_widgets.search.split import DataSplit
from syflow_widgets.session.commands.searching import Find
from syflow_widgets.session.evaluator import RuleEvaluator
from syflow_widgets.session.fetching import Fetched
from syflow_widgets.session.searches import Context
from syflow_widgets.session.spec import QUESTION, Spec, Values, read_asked, rules_to_find
from syflow_widgets.session.state import State
from syflow_widgets.table import Table
from syflow_widgets.table.inputs import SETTINGS, columns_in


def arguments_of(state: State) -> dict[str, Any]:
    """Return the arguments that read the state's table again, with their values.

    `given` is a list with one item for each column, and includes the features adjusted for since.
    """
    table = state.table
    arguments = {
        option: table.passed[option] if isinstance(value, Values) else value
        for option, value in state.spec.arguments.items()
    }
    given = columns_in(table.cases.frame if table.cases else table.whole.frame, arguments["given"])
    return arguments | {"given": [*given, *map(str, table.adjusted)] or None}


def asked_anew(state: State, changes: Mapping[str, Any]) -> State:
    """Return a state with no rules, on the same rows, with arguments in `QUESTION` changed."""
    for name in changes.keys() - QUESTION:
        raise TypeError(f"{name!r} is no part of a question.")
    spec, table, whole = state.spec, state.table, state.table.as_read
    arguments = arguments_of(state)
    replaced = (own for option, own in table.target.inputs.items() if option in changes)
    if any(own.reference is not None or own.is_treatment for own in replaced):
        arguments |= dict.fromkeys(SETTINGS)  # They spoke of the column that is being replaced.
    arguments |= changes
    if isinstance(changes.get("target"), pd.Series) and table.target.name in table.unused:
        # The new values were likely made from the old target, which would give them away.
        arguments["ignore"] = [*(arguments["ignore"] or ()), table.target.name]
    copied = None
    if table.reserve:  # It was drawn by whole groups and copies, so those must stay as they are.
        copied = whole.copies.columns if whole.copies else []
        if whole.groups and whole.groups.is_found:
            arguments["groups"] = whole.groups.grouping
    new = read_asked(whole.as_passed, arguments, copied=copied, plan=spec.reusable_plan)
    new = Fetched(None, table.source, table.remote).attached_to(new)
    if old := table.reserve:
        if new.n_rows != len(old.rows):
            raise ValueError("This question would show rows of the reserve. Ask it in a new cell.")
        new = new.reserving(old.rows, old.given)
    if table.before_regrouping:
        new = new.regrouped(table.whole.groups.as_given if table.whole.groups else False)
    evaluator = RuleEvaluator(DataSplit(new, spec.seed))
    return State(Spec.of(new, spec.seed, spec.n_rules), evaluator, state.options)


def within_range(table: Table, rule: Rule) -> Rule | pd.Series:
    """Return a new target: whether the present target meets a rule on it."""
    if table.target.column is not None:
        return rule
    own = table.passed["target"]
    values = own if isinstance(own, pd.Series) else pd.Series(np.ravel(own), table.as_passed.index)
    inside = rule.mask(values.to_frame(rule.features[0])).astype("boolean")
    return inside.mask(values.isna()).rename(str(rule))


@dataclass(frozen=True)
class Ask:
    """Change the question and search afresh. Only written, locked and liked rules stay.

    Attributes:
        changes: New values for arguments in `QUESTION`.
        goal: New values for the fields of `Goal`.
    """

    changes: Mapping[str, Any]
    goal: Mapping[str, Any] = field(default_factory=dict)

    def apply(self, state: State, context: Context) -> Iterator[State]:
        old = state.steer()
        new = asked_anew(state, self.changes) if self.changes else old
        options = replace(state.options, **vars(Goal()) if "target" in self.changes else {})
        if "target" in self.changes or options.objective == searching.usual_objective(old.question):
            options = replace(options, objective=searching.usual_objective(new.question))
        options = replace(fitted_to(new, options), **self.goal)
        options.check_against(new.question)
        usable = {name for feature in new.table.features for name in lineage(feature.name)}
        kept = tuple(
            replace(each, goal=options.goal)
            for each in old.as_steered().entries
            if (each.origin == "written" or each.liked or each.locked)
            and usable >= {*each.rule.subjects}
        )
        asked = replace(
            new,
            options=options,
            entries=kept,
            dropped=tuple(name for name in state.dropped if name in usable),
            steered=old.steered,
            spent=dict.fromkeys(state.spent, ()) if self.changes else state.spent,
        )
        yield asked
        count = rules_to_find(state.spec.n_rules or None, options)
        yield from Find(count).apply(asked, context)


def fitted_to(state: State, options: Options) -> Options:
    """Return the options, with the default goal if the state's question refuses theirs."""
    try:
        searching.check_goal(state.question, options.goal)
    except ValueError:
        options = replace(options, **vars(Goal()))
    options.check_against(state.question)
    return options
