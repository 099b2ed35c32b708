"""The SyFlow search. Importing this loads torch and nflows."""

from syflow_widgets.syflow.flows import fit_cells
from syflow_widgets.syflow.pipeline import search

__all__ = ["fit_cells", "search"]
