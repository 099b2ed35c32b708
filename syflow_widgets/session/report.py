"""A session as one HTML page, with no script and no request."""

from typing import Any

import numpy as np

from syflow_widgets.charts.bins import bin_target
from syflow_widgets.charts.histogram_svg import histogram_shapes
from syflow_widgets.session import quotes
from syflow_widgets.session.presenters import presenter_of
from syflow_widgets.session.state import State
from syflow_widgets.session.subgroup import Subgroup, example_images
from syflow_widgets.table import JointTarget, Target


def report_html(state: State) -> str:
    """The rules with their evidence, densities and overlaps, and the session's notes."""
    from syflow_widgets.charts.report import render_report  # Loads Jinja.

    table, masks = state.table, [state.mask(each.rule) for each in state.subgroups]
    uncovered = ~np.any([np.zeros(table.n_rows, dtype=bool), *masks], axis=0)
    return render_report(
        target=table.target.name,
        n_rows=table.n_rows,
        uncovered=int(uncovered.sum()),
        uncovered_share=table.target.share_of(uncovered),
        by_weight=" by weight" * (table.target.weights is not None),
        question=presenter_of(table.target).question,
        held_out=int(state.evaluator.split.held_out.sum()),
        groups=table.groups and table.groups.count,
        removed=len(state.retired) + state.untraced,
        gamma=state.options.gamma,
        rules=[_rule(state, subgroup) for subgroup in state.subgroups],
        overlaps=state.overlaps,
        dropped=state.dropped,
        notes=state.notes,
    )


def _rule(state: State, subgroup: Subgroup) -> dict[str, Any]:
    columns, finding = (
        quotes.shown_columns(state, subgroup),
        state.evaluator.finding(subgroup._claim),
    )
    contributions = subgroup.contributions().assign(level=quotes.levels_without(subgroup))
    contributions["holds"] = contributions["supported"].map({True: "yes", False: "no"}).fillna("–")
    return {
        "subgroup": subgroup,
        "finding": finding and finding.clause(subgroup._others),
        "baselines": quotes.other_baselines(state, subgroup),
        "verdict": subgroup._verdict(),
        "extent": subgroup._extent,
        "share": state.table.target.share_of(subgroup._rows),
        "baseline": subgroup._baseline,
        "effect_name": subgroup._claim.question.quality(state.table.target).effect_name,
        "contributions": contributions.to_dict("records"),
        "columns": [_column(state, subgroup, column) for column in columns],
        "pair": None,
        "pictures": {},
        **_joint_views(state.table.target, subgroup, columns),
    }


def _joint_views(target: Target, subgroup: Subgroup, columns: list[Target]) -> dict[str, Any]:
    if not isinstance(target, JointTarget):
        return {}
    from syflow_widgets.charts.joint import thumbnails  # Loads SciPy.
    from syflow_widgets.charts.joint_svg import pair_shapes, picture

    mask = subgroup._rows
    if target.parts:
        across, up = (bin_target(column, [mask]) for column in columns[:2])
        return {"pair": pair_shapes(across, up, mask)}
    images = {"All rows": target.values[target.known].mean(axis=0)}
    if (rows := mask & target.known).any():
        images[f"Mean of {subgroup.label}"] = target.values[rows].mean(axis=0)
        images |= {f"Draw {j}": each for j, each in enumerate(example_images(subgroup), 1)}
    small = thumbnails(target, np.stack(list(images.values())))
    return {"pictures": dict(zip(images, map(picture, small), strict=True))}


def _column(state: State, subgroup: Subgroup, column: Target) -> dict[str, Any]:
    plots = subgroup._plots(column)
    return {
        "name": column.name,
        "figures": quotes.figure_table(state, subgroup, column),
        "plots": [(plot, histogram_shapes(plot)) for plot in plots],
    }
