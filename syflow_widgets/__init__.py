"""Subgroup discovery that you can watch and steer. Everything outside `__all__` is private."""

from importlib import import_module
from typing import TYPE_CHECKING

from syflow_widgets import datasets
from syflow_widgets.api import discover, explore, load
from syflow_widgets.rules import Condition, Interval, Levels, Missing, Rule
from syflow_widgets.search.options import Schedule
from syflow_widgets.session.session import Session
from syflow_widgets.session.subgroup import Subgroup

__version__ = "0.2.0"

_LAZY = {"Explorer": "widgets", "RuleSetClassifier": "classifier"}

if TYPE_CHECKING:
    from syflow_widgets.classifier import RuleSetClassifier
    from syflow_widgets.widgets import Explorer
else:

    def __getattr__(name: str) -> type:
        """Load anywidget and scikit-learn only for those who use them."""
        if name not in _LAZY:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_LAZY[name]}"), name)


__all__ = [
    "Condition",
    "Explorer",
    "Interval",
    "Levels",
    "Missing",
    "Rule",
    "RuleSetClassifier",
    "Schedule",
    "Session",
    "Subgroup",
    "datasets",
    "discover",
    "explore",
    "load",
]
