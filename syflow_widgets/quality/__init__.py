"""What makes a subgroup interesting. Each quality is one file, and one entry in `QUALITIES`."""

from syflow_widgets.quality.base import Comparison, Fit, Quality, TargetModel
from syflow_widgets.quality.question import QUALITIES, Direction, QualityName, Question

__all__ = [
    "QUALITIES",
    "Comparison",
    "Direction",
    "Fit",
    "Quality",
    "QualityName",
    "Question",
    "TargetModel",
]
