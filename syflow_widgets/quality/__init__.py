"""What makes a subgroup interesting. Each question is one file, and one entry below."""

from typing import Literal

from syflow_widgets.quality.base import Comparison, Fit, Quality, TargetModel
from syflow_widgets.quality.distribution import Distribution
from syflow_widgets.quality.mean import Mean

QualityName = Literal["distribution", "mean"]
QUALITIES: dict[QualityName, Quality] = {"distribution": Distribution(), "mean": Mean()}

__all__ = ["QUALITIES", "Comparison", "Fit", "Quality", "QualityName", "TargetModel"]
