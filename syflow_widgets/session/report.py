"""A session as one HTML page, with no script and no request."""

from typing import Any

import numpy as np

from syflow_widgets.arrays import Bools
from syflow_widgets.charts.bins import axis_title, bin_target
from syflow_widgets.charts.formatting import spread_of, value_formatter
from syflow_widgets.charts.histogram_svg import histogram_shapes
from syflow_widgets.quality import QUALITIES
from syflow_widgets.session.state import State
from syflow_widgets.session.subgroup import Subgroup, example_images
from syflow_widgets.session.verdicts import verdict_on
from syflow_widgets.stats.summary import summarise
from syflow_widgets.table import JointTarget, Target


def report_html(state: State) -> str:
    """The rules with their evidence, densities and overlaps, and the session's notes."""
    from syflow_widgets.charts.report import render_report  # Loads Jinja.

    table, masks = state.table, [state.mask(each.rule) for each in state.subgroups]
    rules = [
        {
            "subgroup": subgroup,
            "verdict": verdict_on(subgroup, state.options.holdout),
            "effect_name": QUALITIES[state.entry(subgroup.label).objective].effect_name,
            "contributions": subgroup.contributions().to_dict("records"),
            "columns": [],
            "pair": None,
            "pictures": {},
            **_views(table.target, subgroup, mask, state.mask(state.outer_rule(subgroup.label))),
        }
        for subgroup, mask in zip(state.subgroups, masks, strict=True)
    ]
    return render_report(
        target=table.target.name,
        n_rows=table.n_rows,
        uncovered=table.n_rows - int(np.any(masks, axis=0).sum()),
        held_out=int(state.evaluator.split.held_out.sum()),
        gamma=state.options.gamma,
        rules=rules,
        overlaps=state.overlaps,
        dropped=state.dropped,
        notes=state.notes,
    )


def _views(target: Target, subgroup: Subgroup, mask: Bools, among: Bools) -> dict[str, Any]:
    if not isinstance(target, JointTarget):
        return {"columns": [_column(target, mask, among)]}
    from syflow_widgets.charts.joint import divergent_columns, thumbnails  # Loads SciPy.
    from syflow_widgets.charts.joint_svg import pair_shapes, picture

    if target.parts:
        parts = [target.complete_parts[j] for j in divergent_columns(target, [mask])]
        pair = pair_shapes(bin_target(parts[0], [mask]), bin_target(parts[1], [mask]), mask)
        return {"columns": [_column(part, mask, among) for part in parts], "pair": pair}
    images = {"All rows": target.values[target.known].mean(axis=0)}
    if (rows := mask & target.known).any():
        images[f"Mean of {subgroup.label}"] = target.values[rows].mean(axis=0)
        images |= {f"Draw {j}": each for j, each in enumerate(example_images(subgroup), 1)}
    small = thumbnails(target, np.stack(list(images.values())))
    return {"pictures": dict(zip(images, map(picture, small), strict=True))}


def _column(target: Target, mask: Bools, among: Bools) -> dict[str, Any]:
    bins = bin_target(target, [mask])
    return {
        "name": target.name,
        "title": axis_title(target, bins),
        "spread": spread_of(target.values[target.known]),
        "text": value_formatter(target),
        "unit": "days" if target.holds_dates else target.unit,
        "summary": summarise(target, mask, among),
        "shapes": histogram_shapes(bins, mask),
    }
