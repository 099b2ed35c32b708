"""A user's frame, checked and encoded once."""

from .categorical import CategoricalFeature
from .features import Feature
from .ordered import OrderedFeature
from .reading import read_table
from .table import Table
from .target import Target

__all__ = ["CategoricalFeature", "Feature", "OrderedFeature", "Table", "Target", "read_table"]
