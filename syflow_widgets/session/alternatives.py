"""A rule's other descriptions, as a table."""

import pandas as pd

from syflow_widgets.rules import Rule
from syflow_widgets.search.alternatives import find_alternatives
from syflow_widgets.session.state import Entry, State
from syflow_widgets.stats.overlap import jaccard

DEFAULT_ALTERNATIVES = 3


def alternatives_to(entry: Entry, state: State, most: int) -> pd.DataFrame:
    free = [j for j, each in enumerate(state.table.features) if each.name not in state.dropped]
    split, rows = state.evaluator.split, []
    for rule in find_alternatives(split, entry.rule, free, state.options.max_levels, most):
        measure = state.evaluator.measure(rule, Rule(), entry.question.objective)
        shared = jaccard(state.mask(rule), state.mask(entry.rule))
        rows.append((str(rule), measure.size, shared, measure.score(state.options.gamma)))
    return pd.DataFrame(rows, columns=["rule", "size", "jaccard", "score"])
