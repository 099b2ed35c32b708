"""Every state that a session has been in, and its place among them."""

from dataclasses import dataclass, replace
from functools import cached_property

from syflow_widgets.session.state import State


@dataclass(frozen=True)
class Timeline:
    """A command after Undo starts a new branch, so that no step is ever lost.

    Attributes:
        states: In the order in which they arose.
        parents: For each state, the position of the one that it came from.
        tip: The position that Redo leads to in the end.
        set_aside: How many undone steps the latest command put out of Redo's reach.
    """

    states: tuple[State, ...]
    parents: tuple[int | None, ...] = (None,)
    position: int = 0
    tip: int = 0
    set_aside: int = 0

    @property
    def present(self) -> State:
        return self.states[self.position]

    @cached_property
    def branch(self) -> list[int]:
        """The positions that Undo and Redo go through, from the start to the tip."""
        positions = [self.tip]
        while (parent := self.parents[positions[-1]]) is not None:
            positions.append(parent)
        return positions[::-1]

    def before(self, position: int) -> State | None:
        parent = self.parents[position]
        return None if parent is None else self.states[parent]

    def then(self, state: State) -> "Timeline":
        new, undone = len(self.states), sum(each > self.position for each in self.branch)
        return Timeline((*self.states, state), (*self.parents, self.position), new, new, undone)

    def moved(self, steps: int) -> "Timeline":
        """Along the branch, and no further than either end."""
        place = self.branch.index(self.position) + steps
        return self.at(self.branch[min(max(place, 0), len(self.branch) - 1)])

    def at(self, position: int) -> "Timeline":
        """On any branch. Redo then follows that branch's latest steps."""
        tips = (self.tip, *reversed(range(len(self.states))))
        tip = next(tip for tip in tips if position in replace(self, tip=tip).branch)
        return replace(self, position=position, tip=tip, set_aside=0)
