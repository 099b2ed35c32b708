"""The target as the explorer draws and describes it, with one view for each kind of chart."""

from syflow_widgets.search.split import DataSplit
from syflow_widgets.table import JointTarget
from syflow_widgets.widgets.targets.base import TargetView
from syflow_widgets.widgets.targets.column import VIEWS, PanelsView, panels_of

__all__ = ["TargetView", "target_view"]


def target_view(split: DataSplit, is_bare: bool = False) -> TargetView:
    """A bare view shows the outcome alone, so that the first paint waits for no model."""
    question, target = split.question, split.table.target
    if isinstance(target, JointTarget) and (is_bare or question.is_plain):
        from syflow_widgets.widgets.targets.joint import ColumnsView, ImagesView  # Loads SciPy.

        return ImagesView(split, target) if target.image_shape else ColumnsView(split, target)
    effects = panels_of(question)
    if is_bare or len(effects) == 1:
        chart = question.outcome.chart if is_bare else question.chart
        return VIEWS[chart](split, effects[0], is_bare)
    return PanelsView(split, effects)
