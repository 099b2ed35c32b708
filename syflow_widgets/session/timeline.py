"""The states behind and ahead of the present one."""

from dataclasses import dataclass

from syflow_widgets.session.state import State


@dataclass(frozen=True)
class Timeline:
    states: tuple[State, ...]
    position: int = 0

    @property
    def present(self) -> State:
        return self.states[self.position]

    def then(self, state: State) -> "Timeline":
        """A new step, in the place of any that were undone."""
        return Timeline((*self.states[: self.position + 1], state), self.position + 1)

    def moved(self, steps: int) -> "Timeline":
        """It goes no further than either end."""
        return Timeline(self.states, min(max(self.position + steps, 0), len(self.states) - 1))
