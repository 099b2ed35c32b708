"""The target as the explorer draws and describes it, with one view for each kind."""

from collections.abc import Callable

from syflow_widgets.search.split import DataSplit
from syflow_widgets.table import JointTarget, Role
from syflow_widgets.widgets.targets.arms import ArmsView
from syflow_widgets.widgets.targets.base import TargetView
from syflow_widgets.widgets.targets.expected import ExpectedView
from syflow_widgets.widgets.targets.rates import RatesView
from syflow_widgets.widgets.targets.single import SingleView
from syflow_widgets.widgets.targets.survival import SurvivalView

__all__ = ["TargetView", "target_view"]

_ONE_COLUMN: dict[Role | None, Callable[[DataSplit], TargetView]] = {
    None: SingleView,
    "given": ExpectedView,
    "compare": ArmsView,
    "exposure": RatesView,
    "event": SurvivalView,
}


def target_view(split: DataSplit) -> TargetView:
    target = split.table.target
    if not isinstance(target, JointTarget):
        return _ONE_COLUMN[target.role](split)
    # These load SciPy, which one column does not need.
    from syflow_widgets.widgets.targets.joint import ColumnsView, ImagesView

    return ImagesView(split, target) if target.image_shape else ColumnsView(split, target)
