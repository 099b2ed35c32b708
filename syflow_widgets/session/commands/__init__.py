"""The commands that a click and a Python call both run."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

from syflow_widgets.session.commands.asking import Ask
from syflow_widgets.session.commands.editing import (
    Add,
    Combine,
    Configure,
    Dislike,
    Edit,
    EditCondition,
    Like,
    Lock,
    Remove,
    Restore,
    Unlock,
)
from syflow_widgets.session.commands.recalling import Recall
from syflow_widgets.session.commands.searching import Adjust, Drop, Find, Refine, Rerun
from syflow_widgets.session.fresh_rows import Confirm
from syflow_widgets.session.searches import Context
from syflow_widgets.session.state import State, Timeline

__all__ = [
    "Add",
    "Adjust",
    "Ask",
    "Combine",
    "Command",
    "Configure",
    "Confirm",
    "Dislike",
    "Drop",
    "Edit",
    "EditCondition",
    "Find",
    "GoTo",
    "Like",
    "Lock",
    "Recall",
    "Redo",
    "Refine",
    "Remove",
    "Rerun",
    "Restore",
    "Transition",
    "Travel",
    "Undo",
    "Unlock",
    "searches",
]


class Transition(Protocol):
    """A command that turns one state into the next."""

    def apply(self, state: State, context: Context) -> Iterator[State]:
        """Yield each state that is fit to keep. Stop keeps the last one, and an error none."""


@dataclass(frozen=True)
class Travel:
    """Go this many commands forward in the history, or back if the number is negative."""

    steps: int

    def move(self, timeline: Timeline) -> Timeline:
        return timeline.moved(self.steps)


@dataclass(frozen=True)
class Undo(Travel):
    steps: int = -1


@dataclass(frozen=True)
class Redo(Travel):
    steps: int = 1


@dataclass(frozen=True)
class GoTo:
    """Go to a position in the timeline, on any of its branches."""

    position: int

    def move(self, timeline: Timeline) -> Timeline:
        return timeline.at(self.position)


Command = Transition | Travel | GoTo


def searches(command: Command) -> bool:
    """Return whether a command may run a search."""
    return isinstance(command, Adjust | Ask | Drop | Find | Refine | Rerun) and command != Find(0)
