"""Which rule is selected, in an explorer and all its parts."""

from collections.abc import Sequence
from contextlib import AbstractContextManager

from anywidget import AnyWidget

from syflow_widgets.session.runner import Runner, observing


class Selection:
    """It always names a rule, if there is one. `views` is the publisher's own list."""

    def __init__(
        self, runner: Runner, views: Sequence[AnyWidget], lock: AbstractContextManager[object]
    ) -> None:
        self.label: str | None = None
        self._runner, self._views, self._lock = runner, views, lock
        self._known_before_click: set[str] | None = None

    @property
    def labels(self) -> list[str]:
        return [entry.label for entry in self._runner.snapshot().state.entries]

    def select(self, label: str | None) -> None:
        with self._lock, observing():
            self.label = label
            for view in self._views:
                try:
                    view.set_trait("selected", self.label)
                except Exception:  # This may be the worker's thread: no observer may fail a search.
                    view.log.exception("An observer of `selected` failed.")

    def expect_new_rule(self) -> None:
        self._known_before_click = set(self.labels)

    def update(self) -> None:
        """Select the rule that a click brought, or the first if the selected one is gone."""
        busy, labels, known = self._runner.snapshot().busy, self.labels, self._known_before_click
        first = labels[0] if labels else None
        if known is not None and labels and labels[-1] not in known:
            self._known_before_click = None
            self.select(labels[-1])
        elif self.label not in (first, *labels):
            self.select(first)
        if not busy:
            self._known_before_click = None
