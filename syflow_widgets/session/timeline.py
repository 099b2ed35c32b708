"""The states behind and ahead of the present one."""

from dataclasses import dataclass

from syflow_widgets.session.state import State


@dataclass(frozen=True)
class Timeline:
    """Undoing at the start, or redoing at the end, changes nothing."""

    present: State
    past: tuple[State, ...] = ()
    future: tuple[State, ...] = ()

    def then(self, state: State) -> "Timeline":
        return Timeline(state, (*self.past, self.present))

    def undo(self) -> "Timeline":
        if not self.past:
            return self
        return Timeline(self.past[-1], self.past[:-1], (self.present, *self.future))

    def redo(self) -> "Timeline":
        if not self.future:
            return self
        return Timeline(self.future[0], (*self.past, self.present), self.future[1:])
