"""Data sets that load offline: real tables, and synthetic ones with a planted subgroup."""

from syflow_widgets.datasets.real import breast_cancer, diabetes, digits, flights, penguins, storms
from syflow_widgets.datasets.synthetic import Planted, planted

__all__ = [
    "Planted",
    "breast_cancer",
    "diabetes",
    "digits",
    "flights",
    "penguins",
    "planted",
    "storms",
]
