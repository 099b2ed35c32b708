"""The kernel's side of a drag.

The page estimates nothing. It adds up a `Crosstab`, so that the row count and the histogram follow
the pointer at once, and it asks for a `MovePreview`, which holds every other figure.
"""

from dataclasses import dataclass

import numpy as np

from syflow_widgets.rules import Rule
from syflow_widgets.session.runner import Snapshot
from syflow_widgets.session.state import State
from syflow_widgets.widgets import encoding, results
from syflow_widgets.widgets.context import ViewContext
from syflow_widgets.widgets.dispatcher import NoSearch, edit_for
from syflow_widgets.widgets.features import IntervalView
from syflow_widgets.widgets.messages import (
    Crosstab,
    MoveCommand,
    MovePreview,
)
from syflow_widgets.widgets.targets import TargetView

# An evaluator keeps arrays for every rule that it has seen, so the copy's is renewed this often.
PREVIEWS_PER_COPY = 12


def crosstab(state: State, label: str, view: IntervalView, target: TargetView) -> Crosstab:
    """Count the rows that meet a rule's other conditions, in the bins of one feature.

    The bins are cut on the feature's own values, so their sums are exactly the moved rule's counts.
    """
    feature, grid = view.feature, view.axis.grid_cuts
    others = {each.feature: each for each in state.entry(label).rule.conditions}
    condition = others.pop(feature.name, None)
    lower, upper = feature.span(condition) if condition else (None, None)
    cuts = sorted({cut for cut in (*grid, lower, upper) if cut is not None})
    bin_above = {cut: position + 1 for position, cut in enumerate(cuts)}
    passed = np.searchsorted(np.array(cuts), feature.values, side="right")
    bins, count = np.where(feature.missing, len(cuts) + 1, passed), len(cuts) + 2
    rows, weights = state.mask(Rule(others.values())), state.table.target.weights
    whole = state.table.counted_here if weights is None else weights @ state.table.target.counted
    weight = np.bincount(bins[rows], state.table.target.weights_of(rows), count)
    masks = ((x.label, state.mask(x.rule)) for x in state.entries if x.label != label)
    return {
        "gridBins": [bin_above[cut] for cut in grid if cut is not None],
        "lower": None if lower is None else bin_above[lower],
        "upper": None if upper is None else bin_above[upper],
        "sizes": np.bincount(bins[rows], minlength=count).tolist(),
        "shares": encoding.shares(weight / whole, 7),
        "profiles": encoding.counts(target.profiles(rows, bins, count)),
        "shared": {
            other: np.bincount(bins[rows & mask], minlength=count).tolist() for other, mask in masks
        },
        "members": view.count(rows),
    }


@dataclass
class _Copy:
    original: State
    state: State
    uses: int = 0


class Previewer:
    """Applies a move to a copy of the session's state, and describes the result.

    The command and the figures are the very ones that letting go would run and show. The copy has
    an evaluator of its own, so the session's caches do not grow with every position of the pointer.
    """

    def __init__(self, context: ViewContext) -> None:
        self._context = context
        self._copy: _Copy | None = None

    def preview(self, now: Snapshot, move: MoveCommand) -> MovePreview | None:
        """Return None while the worker is busy, and for a table that stays in its engine.

        The worker is about to change the state, and an engine would scan its table at every move.
        """
        if now.busy or now.state.table.remote:
            return None
        state = self._copy_of(now.state)
        edit = edit_for(move, self._context)
        moved = next(edit.apply(state, NoSearch()), state)
        view = self._context.target_on(now.state.evaluator.split)
        return {
            "size": moved.results[move["label"]].size,
            "share": moved.results[move["label"]].share,
            "findings": [results.finding(each, moved) for each in moved.results.values()],
            "target": results.target_summary(view, moved.claims[move["label"]], moved.evaluator),
            "waterfall": results.waterfall(moved),
        }

    def forget(self) -> None:
        """Free the copy, once the session has moved on."""
        self._copy = None

    def _copy_of(self, state: State) -> State:
        """Reuse the last copy if possible, so that the other rules are not evaluated again."""
        copy = self._copy
        if copy is None or copy.original is not state or copy.uses == PREVIEWS_PER_COPY:
            copy = self._copy = _Copy(state, self._context.private_copy(state))
        copy.uses += 1
        return copy.state
