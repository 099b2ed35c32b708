"""A row of figures for each rule, on the session's rows or on fresh ones."""

from typing import Any

import numpy as np
import pandas as pd

from syflow_widgets.rules import Rule
from syflow_widgets.session.appraisal import Measure, contrast
from syflow_widgets.session.state import State
from syflow_widgets.stats.evidence import Contrast, holm, permutation_test
from syflow_widgets.stats.summary import summarise
from syflow_widgets.table import Target


def on_own_rows(state: State) -> pd.DataFrame:
    measures = [state.appraiser.measure(entry.rule) for entry in state.entries]
    p_values = [subgroup.p_value for subgroup in state.subgroups]
    return _tabulate(state, state.table.target, measures, p_values)


def on_fresh_rows(state: State, data: Any, target: Any) -> pd.DataFrame:
    """All the session's rows say what difference to expect, and all the fresh ones test it."""
    study = state.appraiser.study
    frame, fresh = state.table.read_like(data, target)
    measures, p_values = [], []
    for subgroup in state.subgroups:
        parent = state.entry(subgroup.parent).rule if subgroup.parent else Rule()
        inside, among = (rule.mask(frame).to_numpy() for rule in (subgroup.rule, parent))
        own_cells = state.appraiser.cells(subgroup.rule, parent)
        cells = own_cells.carried_to(fresh)
        seen = contrast(own_cells, state.mask(subgroup.rule), state.mask(parent))
        new_classes = (0, cells.count - own_cells.count)
        seen = Contrast(*(np.pad(counts, new_classes) for counts in seen))
        measured_on = state.appraiser.cells(subgroup.rule, Rule()).carried_to(fresh)
        measures.append(Measure.of(inside, measured_on))
        p_values.append(permutation_test(seen, contrast(cells, inside, among), study.seed))
    return _tabulate(state, fresh, measures, p_values)


def overlap_table(state: State) -> pd.DataFrame:
    rows = [(a, b, each.size, each.jaccard, each.kind) for a, b, each in state.overlaps]
    return pd.DataFrame(rows, columns=["a", "b", "size", "jaccard", "kind"])


def _tabulate(
    state: State, target: Target, measures: list[Measure], p_values: list[float | None]
) -> pd.DataFrame:
    rows = [
        {
            "rule": str(subgroup.rule),
            "size": measure.size,
            "share": measure.size / len(measure.mask),
            **summarise(target, measure.mask),
            "kl": measure.kl,
            "score": measure.score(state.options.gamma),
            "p_value": p_value,
            "supported": supported,
            "origin": subgroup.origin,
            "parent": subgroup.parent,
        }
        for subgroup, measure, p_value, supported in zip(
            state.subgroups, measures, p_values, holm(p_values), strict=True
        )
    ]
    columns = ["rule", "size", "share", *summarise(target, target.known), "kl", "score"]
    columns += ["p_value", "supported", "origin", "parent"]
    labels = pd.Index([subgroup.label for subgroup in state.subgroups], name="label")
    return pd.DataFrame(rows, labels, columns).astype({"p_value": float, "supported": "boolean"})
