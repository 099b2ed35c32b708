"""Tables that load offline: real ones, and ones with a planted subgroup."""

from syflow_widgets.datasets.real import penguins
from syflow_widgets.datasets.synthetic import Planted, planted

__all__ = ["Planted", "penguins", "planted"]
