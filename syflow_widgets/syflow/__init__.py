"""The SyFlow search. Importing this loads torch and nflows."""

from syflow_widgets.syflow.flows import JointFlow, fit_spline
from syflow_widgets.syflow.pipeline import search

__all__ = ["JointFlow", "fit_spline", "search"]
