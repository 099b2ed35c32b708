"""What makes a subgroup interesting. Each quality is one file, and one entry in `QUALITIES`."""

from syflow_widgets.quality.base import Adjuster, Comparison, Fit, Quality, TargetModel, Training
from syflow_widgets.quality.question import QUALITIES, Direction, QualityName, Question

__all__ = [
    "QUALITIES",
    "Adjuster",
    "Comparison",
    "Direction",
    "Fit",
    "Quality",
    "QualityName",
    "Question",
    "TargetModel",
    "Training",
]
