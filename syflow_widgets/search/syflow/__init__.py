"""The SyFlow search. Importing this loads torch and nflows."""

from syflow_widgets.search.syflow.pipeline import search

__all__ = ["search"]
