"""The target as the explorer draws and describes it, with one view for each kind."""

from syflow_widgets.search.split import DataSplit
from syflow_widgets.table import JointTarget
from syflow_widgets.widgets.targets.base import TargetView
from syflow_widgets.widgets.targets.single import SingleView

__all__ = ["TargetView", "target_view"]


def target_view(split: DataSplit) -> TargetView:
    target = split.table.target
    if not isinstance(target, JointTarget):
        return SingleView(split)
    # These load SciPy, which one column does not need.
    from syflow_widgets.widgets.targets.columns import ColumnsView
    from syflow_widgets.widgets.targets.images import ImagesView

    return ImagesView(split, target) if target.image_shape else ColumnsView(split, target)
