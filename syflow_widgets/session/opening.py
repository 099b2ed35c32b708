"""Starts a session from the arguments of `discover`."""

from collections.abc import Mapping
from dataclasses import fields, replace
from functools import partial
from typing import Any

from pandas.api.types import is_list_like

from syflow_widgets.questions import searching
from syflow_widgets.search.options import Options, check_whole
from syflow_widgets.search.split import DataSplit, with_reserve
from syflow_widgets.session.commands import Add, Find
from syflow_widgets.session.evaluator import RuleEvaluator
from syflow_widgets.session.fetching import read_from, sampler_for
from syflow_widgets.session.runner import Runner
from syflow_widgets.session.session import Session
from syflow_widgets.session.spec import Spec, read_asked, rules_to_find
from syflow_widgets.session.state import State
from syflow_widgets.table.arguments import read_reserve
from syflow_widgets.table.limits import MIN_ROWS
from syflow_widgets.table.table import Source


def options_in(arguments: Mapping[str, Any]) -> Options:
    """Return the search's options among the arguments of `discover`, checked."""
    given = {option.name: arguments[option.name] for option in fields(Options)}
    given = {x: y for x, y in given.items() if y is not None or x not in ("schedule", "objective")}
    options = Options(**given)
    options.check_used(given)
    return options


def open_session(
    arguments: Mapping[str, Any], source: Source | None = None
) -> tuple[Session, Find]:
    """Return a session with the written rules, and the command for its first search.

    Everything that can be checked before a search is checked here, on the caller's thread.
    `source` says where the table came from, if `data` is only a copy of it.
    """
    options, n_rules, sample = options_in(arguments), arguments["n_rules"], arguments["sample"]
    if n_rules is not None:
        check_whole("n_rules", n_rules, least=0)
    if sample is not None:
        check_whole("sample", sample, least=MIN_ROWS)
        sample = int(sample)
    read, seed = partial(read_asked, arguments=arguments, copied=None), options.seed
    groups, sampler = arguments["groups"], sampler_for(arguments["tidy"])
    table = read_from(arguments["data"], sample, seed, groups, options.progress, sampler, read)
    table = replace(table, source=source) if source else table
    table = with_reserve(table, read_reserve(arguments["reserve"]), seed)
    evaluator = RuleEvaluator(DataSplit(table, seed))
    if arguments["objective"] is None:
        options = replace(options, objective=searching.usual_objective(evaluator.question))
    options.check_against(evaluator.question)
    runner = Runner(State(Spec.of(table, seed, n_rules), evaluator, options))
    rules = arguments["rules"]
    if not is_list_like(rules) or isinstance(rules, Mapping):
        rules = [] if rules is None else [rules]
    runner.begin_with([Add(rule) for rule in rules])
    return Session(runner), Find(rules_to_find(n_rules, options), is_first=True)
