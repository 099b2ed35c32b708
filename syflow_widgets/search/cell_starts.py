"""Starts for a table of totals, where a cause of many conditions hardly shows in any one."""

from collections.abc import Callable

import numpy as np

from syflow_widgets.search.local_search import QualitySearch
from syflow_widgets.search.problem import Problem
from syflow_widgets.search.sample import Box, box_key

TRIED_CELLS, KEPT_STARTS = 8, 3


def cell_starts(problem: Problem, search: QualitySearch, check: Callable[[], None]) -> list[Box]:
    """Widen each of the cells that changed most clearly, and return the best of those boxes."""
    sample, cells = search.sample, problem.table.cells
    if cells is None:
        return []
    names = [str(problem.table.features[j].name) for j in sample.features]
    columns = [column for column, name in enumerate(names) if name in cells.columns]
    _, rows, codes = np.unique(
        cells.codes[problem.rows[: len(sample)]], return_index=True, return_inverse=True
    )
    scores = search.objective.score(sample.statistics.by_key(codes, len(rows))).net
    widened, tried = {}, np.zeros(len(sample), dtype=bool)
    untried = (row for row in rows[np.argsort(-scores, kind="stable")] if not tried[row])
    for _, row in zip(range(TRIED_CELLS * bool(columns)), untried, strict=False):
        box = {}
        for column in columns:
            feature = int(sample.features[column])
            box[feature] = np.arange(sample.discretizer.widths[feature]) == sample.bins[column, row]
        best = search.climb(box, check)[-1]
        if best.box:
            widened[box_key(best.box)] = best
            tried |= sample.inside(best.box)
    return [each.box for each in sorted(widened.values(), key=lambda x: -x.score)[:KEPT_STARTS]]
