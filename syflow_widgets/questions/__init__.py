"""What is asked of a target: an outcome, a contrast and an adjustment, which combine freely.

Each part is one module, with its columns, scores, figures and words, and one entry in `PARTS`.
"""

from syflow_widgets.questions.measures import Finding
from syflow_widgets.questions.parts import Direction, Effect, Goal, ObjectiveName, Sides
from syflow_widgets.questions.question import PARTS, Choice, Question

__all__ = [
    "PARTS",
    "Choice",
    "Direction",
    "Effect",
    "Finding",
    "Goal",
    "ObjectiveName",
    "Question",
    "Sides",
]
