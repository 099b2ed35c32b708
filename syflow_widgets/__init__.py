"""Subgroup discovery that you can watch and steer. Everything outside `__all__` is private."""

from typing import TYPE_CHECKING

from syflow_widgets import datasets
from syflow_widgets.api import discover, explore, load
from syflow_widgets.rules import Condition, Interval, Levels, Missing, Rule
from syflow_widgets.search.options import Schedule
from syflow_widgets.session.session import Session
from syflow_widgets.session.subgroup import Subgroup

if TYPE_CHECKING:
    from syflow_widgets.widgets import Explorer
else:

    def __getattr__(name: str) -> type:
        """Load anywidget only for those who use the explorer."""
        if name != "Explorer":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from syflow_widgets.widgets import Explorer

        return Explorer


__all__ = [
    "Condition",
    "Explorer",
    "Interval",
    "Levels",
    "Missing",
    "Rule",
    "Schedule",
    "Session",
    "Subgroup",
    "datasets",
    "discover",
    "explore",
    "load",
]
