"""A session as one HTML page, with no script and no request."""

import numpy as np

from syflow_widgets.charts.bins import axis_title, bin_target
from syflow_widgets.charts.figures import spread_of
from syflow_widgets.charts.sketch import sketch
from syflow_widgets.session.state import State
from syflow_widgets.session.verdicts import verdict_on
from syflow_widgets.stats.summary import summarise


def report_html(state: State) -> str:
    """The rules with their evidence, densities and overlaps, and the session's notes."""
    from syflow_widgets.charts.report import render_report  # Loads Jinja.

    table, target = state.table, state.table.target
    bins, masks = bin_target(target), [state.mask(each.rule) for each in state.subgroups]
    rules = [
        {
            "subgroup": subgroup,
            "verdict": verdict_on(subgroup, state.options.holdout),
            "summary": summarise(target, mask),
            "sketch": sketch(bins, mask),
            "contributions": subgroup.contributions().to_dict("records"),
        }
        for subgroup, mask in zip(state.subgroups, masks, strict=True)
    ]
    return render_report(
        target=target.name,
        axis_title=axis_title(target, bins),
        spread=spread_of(target.values[target.known]),
        n_rows=table.n_rows,
        uncovered=table.n_rows - int(np.any(masks, axis=0).sum()),
        held_out=int(state.appraiser.study.held_out.sum()),
        gamma=state.options.gamma,
        rules=rules,
        overlaps=state.overlaps,
        dropped=state.dropped,
        notes=state.notes,
    )
