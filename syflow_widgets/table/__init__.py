"""A user's frame, checked and encoded once."""

from syflow_widgets.table.categorical import CategoricalFeature
from syflow_widgets.table.features import Feature
from syflow_widgets.table.joint import JointTarget
from syflow_widgets.table.ordered import OrderedFeature
from syflow_widgets.table.reading import read_table
from syflow_widgets.table.table import Table
from syflow_widgets.table.target import Input, Target

__all__ = [
    "CategoricalFeature",
    "Feature",
    "Input",
    "JointTarget",
    "OrderedFeature",
    "Table",
    "Target",
    "read_table",
]
