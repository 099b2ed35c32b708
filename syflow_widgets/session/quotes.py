"""A rule's figures as text, for the report and the explorer."""

from dataclasses import replace

from syflow_widgets.rules import Rule
from syflow_widgets.session.presenters import FigureTable, presenter_of
from syflow_widgets.session.state import State
from syflow_widgets.session.subgroup import Subgroup
from syflow_widgets.table import JointTarget, Target
from syflow_widgets.table.formatting import (
    p_value,
)


def shown_columns(state: State, subgroup: Subgroup) -> list[Target]:
    """The target, or those of its columns in which the subgroup differs most."""
    target = state.evaluator.split.target
    if not isinstance(target, JointTarget):
        return [target]
    from syflow_widgets.charts.joint import divergent_columns  # Loads SciPy.

    chosen = divergent_columns(target, [subgroup._rows]) if target.parts else []
    return [target.complete_parts[j] for j in chosen]


def figure_table(state: State, subgroup: Subgroup, column: Target) -> FigureTable:
    evaluator, claim = state.evaluator, subgroup._claim
    parts, presenter = (evaluator.sides(claim), *evaluator.parts(claim)), presenter_of(column)
    sides, seen, unseen = (replace(each, target=column) for each in parts)
    others = f"Rest of {subgroup._baseline}" if subgroup._baseline else "All other rows"
    headings = column.name, f"In {subgroup.label}", presenter.heading(others)
    contrasts = presenter.contrasts(sides, (seen, unseen) if evaluator.split.unit else None)
    return {"sides": [headings, *presenter.figures(sides)], "contrasts": contrasts}


def other_baselines(state: State, subgroup: Subgroup) -> list[str]:
    """A sentence for each comparison of a nested rule, besides the one that it is tested on."""
    baselines, sentences = {"all other rows": Rule()}, []
    if parent := state.parent_of(subgroup.label):
        baselines[f"the rest of {parent.label}"] = parent.rule
    for name, within in baselines.items():
        claim = subgroup._claim._replace(within=within)
        if claim != subgroup._claim and (finding := state.evaluator.finding(claim)):
            p = state.evaluator.p_value(claim)
            test = "" if p is None else f" (p {p_value(p)} on held-out rows)"
            sentences.append(f"Compared with {name}, {finding.clause('those')}{test}.")
    return sentences


def levels_without(subgroup: Subgroup) -> list[str]:
    """For each condition, the mean or the rate of the rule without it. Blank for a joint target."""
    target, without = subgroup._evaluator.split.table.target, subgroup.contributions()
    if isinstance(target, JointTarget):
        return [""] * len(without)
    sides, presenter = subgroup._evaluator.sides(subgroup._claim), presenter_of(target)
    return [presenter.level_text(sides, level) for level in without[f"{sides.level_name}_without"]]
