"""A session’s results as tables."""

from collections.abc import Callable
from functools import partial
from typing import Protocol

import numpy as np
import pandas as pd

from syflow_widgets.rules import Rule
from syflow_widgets.search.alternatives import find_alternatives
from syflow_widgets.session.evaluator import Claim, Measure
from syflow_widgets.session.state import Entry, State
from syflow_widgets.session.subgroup import Subgroup
from syflow_widgets.stats.overlap import jaccard
from syflow_widgets.stats.summary import Figures, Sides, correlations
from syflow_widgets.table.groups import Groups


class Evaluator(Protocol):
    """Rows on which to describe and test rules: the session's own, or fresh ones."""

    @property
    def groups(self) -> Groups | None: ...

    def sides(self, claim: Claim) -> Sides: ...

    def measure_of(self, claim: Claim) -> Measure: ...

    def parts(self, claim: Claim) -> tuple[Sides, Sides]: ...

    @property
    def p_value(self) -> Callable[[Claim], float | None]: ...


def rule_table(state: State, rows: Evaluator, verdicts: list[bool | None]) -> pd.DataFrame:
    """`verdicts` say which rules are supported on these rows."""
    is_nested = any(subgroup.parent for subgroup in state.subgroups)
    records = [
        _record(state, rows, subgroup._claim, subgroup, supported)
        | (_baselines(state, rows, subgroup) if is_nested else {})
        for subgroup, supported in zip(state.subgroups, verdicts, strict=False)
    ]
    # With no rule, the columns are those that one would have.
    blank = Claim(Rule(), Rule(), state.options.question)
    columns = list(records[0] if records else _record(state, rows, blank, None, None))
    labels = pd.Index([subgroup.label for subgroup in state.subgroups], name="label")
    return pd.DataFrame(records, labels, columns).astype({"p_value": float, "supported": "boolean"})


def overlap_table(state: State) -> pd.DataFrame:
    rows = [(a, b, each.size, each.jaccard, each.kind) for a, b, each in state.overlaps]
    return pd.DataFrame(rows, columns=["a", "b", "size", "jaccard", "kind"])


def _record(
    state: State, rows: Evaluator, claim: Claim, subgroup: Subgroup | None, supported: bool | None
) -> Figures:
    sides, measure = rows.sides(claim), rows.measure_of(claim)
    seen, unseen = rows.parts(claim)
    return {
        "rule": str(claim.rule),
        "size": measure.size,
        "share": sides.target.share_of(sides.mask),
        **sides.by_column(type(sides).summary),
        **correlations(sides.inside, sides.rest, sides.target.columns),
        "kl": measure.kl,
        "score": measure.score(state.options.gamma),
        "p_value": rows.p_value(claim),
        "supported": supported,
        "origin": subgroup and subgroup.origin,
        "parent": subgroup and subgroup.parent,
        **unseen.by_column(type(sides).held_out, seen),
        "known": len(sides.inside),
        **({"groups": rows.groups.count_in(sides.mask)} if rows.groups else {}),
        **sides.by_column(type(sides).details),
    }


def _baselines(state: State, rows: Evaluator, subgroup: Subgroup) -> Figures:
    """A rule against all other rows, and against the rest of its parent."""
    claim, parent = subgroup._claim, state.parent_of(subgroup.label)
    figures: Figures = {"baseline": subgroup._baseline}
    for prefix, within in (("overall", Rule()), ("parent", parent.rule if parent else claim.rule)):
        other = claim._replace(within=within)
        figures |= rows.sides(other).by_column(partial(_against, prefix), rows.sides(claim))
        p_value = rows.p_value(other)
        figures[f"{prefix}_p_value"] = np.nan if p_value is None else p_value
    return figures


def _against(prefix: str, sides: Sides, own: Sides) -> Figures:
    """`own` chooses the class, so that it is the same for every baseline."""
    rest = own.level(sides.among & ~sides.mask)
    return {
        f"{prefix}_rest_{own.level_name}": rest,
        f"{prefix}_difference": own.level(own.mask) - rest,
    }


DEFAULT_ALTERNATIVES = 3


def alternatives_to(entry: Entry, state: State, most: int) -> pd.DataFrame:
    free = [j for j, each in enumerate(state.table.features) if each.name not in state.dropped]
    split, rows = state.evaluator.split, []
    for rule in find_alternatives(split, entry.rule, free, state.options.max_levels, most):
        measure = state.evaluator.measure(rule, Rule(), entry.question.objective)
        shared = jaccard(state.mask(rule), state.mask(entry.rule))
        rows.append((str(rule), measure.size, shared, measure.score(state.options.gamma)))
    return pd.DataFrame(rows, columns=["rule", "size", "jaccard", "score"])
