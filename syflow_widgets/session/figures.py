"""A row of figures for each rule, on the session's rows or on fresh ones."""

import warnings
from typing import Any

import pandas as pd

from syflow_widgets.arrays import Bools
from syflow_widgets.quality import QUALITIES, Comparison
from syflow_widgets.rules import Missing, Rule
from syflow_widgets.session.evaluator import Measure
from syflow_widgets.session.state import State
from syflow_widgets.stats.evidence import holm
from syflow_widgets.stats.summary import summarise
from syflow_widgets.table import CategoricalFeature, Target


def on_own_rows(state: State) -> pd.DataFrame:
    measures = [state.measure(entry) for entry in state.entries]
    p_values = [subgroup.p_value for subgroup in state.subgroups]
    rows = [(state.mask(e.rule), state.mask(state.outer_rule(e.label))) for e in state.entries]
    return _tabulate(state, state.table.target, measures, rows, p_values)


def on_fresh_rows(state: State, data: Any, target: Any) -> pd.DataFrame:
    """All the session's rows say what difference to expect, and all the fresh ones test it."""
    frame, fresh = state.table.read_like(data, target)
    _warn_of_recoding(state, frame)

    def seen_and_unseen(rule: Rule, parent: Rule) -> tuple[Comparison, Comparison]:
        seen = state.evaluator.comparison(rule, parent)
        masks = (each.mask(frame).to_numpy() for each in (rule, parent))
        return seen, Comparison(fresh, seen.bins.carried_to(fresh), *masks)

    measures, rows, p_values = [], [], []
    for entry in state.entries:
        seen, unseen = seen_and_unseen(entry.rule, state.outer_rule(entry.label))
        measures.append(Measure.of(seen_and_unseen(entry.rule, Rule())[1], entry.objective))
        rows.append((unseen.mask, unseen.among))
        p_values.append(
            QUALITIES[entry.objective].p_value(seen, unseen, state.evaluator.split.seed)
        )
    return _tabulate(state, fresh, measures, rows, p_values)


def overlap_table(state: State) -> pd.DataFrame:
    rows = [(a, b, each.size, each.jaccard, each.kind) for a, b, each in state.overlaps]
    return pd.DataFrame(rows, columns=["a", "b", "size", "jaccard", "kind"])


def _warn_of_recoding(state: State, frame: pd.DataFrame) -> None:
    used = {name for entry in state.entries for name in entry.rule.features}
    for feature in state.table.features:
        if feature.name in used and isinstance(feature, CategoricalFeature):
            familiar = feature.listing(range(len(feature.levels)), or_missing=False)
            gaps = Rule([Missing(feature.name)]).mask(frame)
            if not gaps.all() and not Rule([familiar]).mask(frame).any():
                warnings.warn(
                    f"No new row has a level of {feature.name!r} that the session knows, such as "
                    f"{feature.levels[0]!r}. If the column was recoded, map it back.",
                    stacklevel=4,
                )


def _tabulate(
    state: State,
    target: Target,
    measures: list[Measure],
    masks: list[tuple[Bools, Bools]],
    p_values: list[float | None],
) -> pd.DataFrame:
    rows = [
        {
            "rule": str(subgroup.rule),
            "size": measure.size,
            "share": measure.size / len(mask),
            **summarise(target, mask, among),
            "kl": measure.kl,
            "score": measure.score(state.options.gamma),
            "p_value": p_value,
            "supported": supported,
            "origin": subgroup.origin,
            "parent": subgroup.parent,
        }
        for subgroup, measure, (mask, among), p_value, supported in zip(
            state.subgroups, measures, masks, p_values, holm(p_values), strict=True
        )
    ]
    columns = ["rule", "size", "share", *summarise(target, target.known), "kl", "score"]
    columns += ["p_value", "supported", "origin", "parent"]
    labels = pd.Index([subgroup.label for subgroup in state.subgroups], name="label")
    return pd.DataFrame(rows, labels, columns).astype({"p_value": float, "supported": "boolean"})
