"""A binned map of the target on two ordered features. It holds summaries, and no rows."""

import math
from typing import NamedTuple

import numpy as np

from syflow_widgets.arrays import Bools, Floats, Ints
from syflow_widgets.questions import reporting
from syflow_widgets.questions.binned import BinnedFigure, binned_figure, mapped_effect
from syflow_widgets.rules import Rule
from syflow_widgets.session.state import State
from syflow_widgets.widgets.features import IntervalView
from syflow_widgets.widgets.messages import MapCell, TargetMap

FEWEST_ROWS = 5  # A cell with fewer has no figure and no count, so that it reveals no row.
SIDES = 60, 40, 30, 22, 16, 12, 9, 7, 5, 4  # The numbers of bins along an axis that are tried.
# The finest grid is taken in which this share of the rows lie in cells of at least so many rows.
COVERED, ROWS_FOR_LEVEL, ROWS_FOR_DIFFERENCE = 0.8, 7, 40
SHADES = 5  # On each side of the figure of all rows.
SATURATED = 0.03  # At most this share of the rows lie in cells beyond the last shade.
FAINTEST = 5.0  # The last shade is at least this many standard errors away, so that noise is pale.
HALVES_SEED = 7_340_033  # A usual seed, such as 0, may have drawn the table itself.


class _Steps(NamedTuple):
    """An axis that is cut at each point of its snap grid, and each row's step along it."""

    edges: Floats
    codes: Ints

    @classmethod
    def of(cls, view: IntervalView) -> "_Steps":
        grid, ends = view.axis.snap_grid, view.axis.bins.edges
        points = np.arange(grid["first"], grid["last"] + 1) * grid["step"] - grid["offset"]
        codes = np.searchsorted(np.array(view.axis.grid_cuts), view.feature.values, side="right")
        return cls(np.array([ends[0], *points, ends[-1]]), codes)

    def merged(self, most: int) -> "_Steps":
        """Merge neighbouring steps into at most so many."""
        width = math.ceil((len(self.edges) - 1) / most)
        return _Steps(np.append(self.edges[:-1:width], self.edges[-1]), self.codes // width)


def target_map(state: State, label: str | None, views: list[IntervalView]) -> TargetMap | None:
    """Map the rows that meet a rule's other conditions, or with no `label` all rows.

    There is no map until the worker has fitted the question's models.
    """
    question, names = state.question, [view.feature.name for view in views]
    if not (question.is_plain or reporting.is_fitted(question)):
        return None
    effect, others = question.effects(state.options.goal)[0], []
    if label is not None:
        effect = mapped_effect(state.evaluator.choice(state.claims[label]))
        others = [x for x in state.entry(label).rule.conditions if x.feature not in names]
    figure = binned_figure(question, effect, state.evaluator.regions)
    rows = state.mask(Rule(others)) & question.target.known
    rows = rows & ~views[0].feature.missing & ~views[1].feature.missing
    wanted = ROWS_FOR_DIFFERENCE if figure.is_difference else ROWS_FOR_LEVEL
    across, up, cells = _grid([*map(_Steps.of, views)], rows, wanted)
    columns, count = len(across) - 1, (len(across) - 1) * (len(up) - 1)
    sizes = np.bincount(cells[rows], minlength=count)
    with np.errstate(all="ignore"):
        values = figure.of(cells, count)
        is_shown = (sizes >= max(FEWEST_ROWS, wanted / 3)) & np.isfinite(values)
        overall = 0.0 if figure.is_total else float(figure.of(cells.clip(max=0), 1)[0])
        is_shown &= math.isfinite(overall)
        distances = np.where(is_shown, values - overall, 0)
        reach = _reach(figure, cells, distances, sizes * is_shown)
    shades = (SHADES * distances / reach).round().clip(-SHADES, SHADES).astype(int)

    def cell(j: int) -> MapCell:
        return (
            j % columns,
            j // columns,
            int(shades[j]),
            int(sizes[j]),
            figure.text(float(values[j])),
        )

    ends = np.clip([-reach, 0, reach], distances.min(), distances.max()) + overall
    ends[abs(ends) < 1e-9 * reach] = 0  # Residuals add up to 0, but for rounding.
    signs = "≤ " * bool(distances.min() < -reach), "", "≥ " * bool(distances.max() > reach)
    return {
        "title": figure.title,
        "isConditional": bool(others),
        "edges": (across.tolist(), up.tolist()),
        "cells": [*map(cell, np.flatnonzero(is_shown).tolist())],
        "sparse": [
            divmod(j, columns)[::-1] for j in np.flatnonzero(~is_shown & (sizes > 0)).tolist()
        ],
        "shades": SHADES,
        "scale": [
            x + figure.text(y) for x, y in zip(signs, ends.tolist(), strict=True) if is_shown.any()
        ],
    }


def _grid(axes: list[_Steps], rows: Bools, wanted: int) -> tuple[Floats, Floats, Ints]:
    """Return the edges along each axis, and each row's cell. Rows that are not mapped have −1."""
    for most in SIDES:
        across, up = (axis.merged(most) for axis in axes)
        cells = np.where(rows, up.codes * (len(across.edges) - 1) + across.codes, -1)
        sizes = np.bincount(cells[rows])
        if sizes[sizes >= wanted].sum() >= COVERED * sizes.sum():
            break
    return across.edges, up.edges, cells


def _reach(figure: BinnedFigure, cells: Ints, distances: Floats, sizes: Ints) -> float:
    """Return the distance from the figure of all rows at which a cell gets the last shade.

    The standard error of a cell is judged by the difference between two random halves of it.
    """
    if not sizes.any():
        return 1.0
    scale = abs(distances).max() or 1.0  # Squares could overflow.
    far = np.quantile(abs(distances), 1 - SATURATED, weights=sizes, method="inverted_cdf")
    halves = 2 * cells + np.random.default_rng(HALVES_SEED).integers(2, size=len(cells))
    first, second = figure.of(np.where(cells < 0, -1, halves), 2 * len(sizes)).reshape(-1, 2).T
    errors = (first - second) / scale / (1 if figure.is_total else 2)
    weights = sizes * np.isfinite(errors)
    error = scale * math.sqrt(weights @ np.nan_to_num(errors) ** 2 / max(weights.sum(), 1))
    return max(float(far), float(FAINTEST * error)) or float(scale)
