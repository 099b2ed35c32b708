"""The explorer widget."""

from pathlib import Path
from threading import RLock
from typing import Any

import anywidget
import traitlets

from syflow_widgets.session.runner import observing
from syflow_widgets.session.session import Session
from syflow_widgets.widgets.publisher import Publisher

STATIC = Path(__file__).parent / "static"


class _NoSuchRuleError(traitlets.TraitError, ValueError):
    """A ValueError like all bad input here, and a TraitError so that traitlets rolls back."""


class Explorer(anywidget.AnyWidget):
    """Shows a session's rules as they form, and lets you steer them by clicking.

    Attributes:
        session: The session on show. A click and a call on it run the same command.
        selected: The label of the selected rule, or None while there is none. Set it, observe it
            or link it like any trait. Observers never wait for a search.
    """

    _esm = STATIC / "explorer.js"
    _css = STATIC / "explorer.css"

    selected = traitlets.Unicode(None, allow_none=True).tag(sync=True)
    _table = traitlets.Dict().tag(sync=True)
    _results = traitlets.Dict().tag(sync=True)
    _status = traitlets.Dict().tag(sync=True)

    def __init__(self, session: Session) -> None:
        if not isinstance(session, Session):
            raise TypeError(
                f"Explorer takes a Session, not {type(session).__name__}. "
                "To start from a table, call explore(data, target)."
            )
        self._session = session
        self._lock = RLock()
        super().__init__()
        self._publisher = Publisher(session._runner, self, self._lock)
        self.on_msg(lambda _widget, message, _buffers: self._publisher.receive(message))

    @property
    def session(self) -> Session:
        return self._session

    def close(self) -> None:
        """Take the explorer off the page. Its session stays open."""
        if hasattr(self, "_publisher"):  # A refused argument leaves none, yet __del__ calls this.
            self._publisher.close()
        super().close()

    def set_state(self, sync_data: dict[str, Any]) -> None:
        # While it applies the page's changes, ipywidgets diverts those of every other thread.
        with self._lock, observing():
            try:
                super().set_state(sync_data)
            except _NoSuchRuleError:  # The rule went while the click was on its way.
                self.send_state("selected")

    @traitlets.validate("selected")
    def _check_selected(self, proposal: traitlets.Bunch) -> str | None:
        label: str | None = proposal.value
        if label is not None:
            labels = [subgroup.label for subgroup in self._session.subgroups]
            if label not in labels:
                raise _NoSuchRuleError(f"There is no rule {label!r}. The labels are {labels}.")
        return label

    def __repr__(self) -> str:
        return self._publisher.plain_text()

    def _repr_mimebundle_(self, **kwargs: Any) -> Any:
        self._publisher.publish()  # So that the first paint is not a throttled update behind.
        bundle = super()._repr_mimebundle_(**kwargs)
        if bundle is not None:
            bundle[0]["text/plain"] = repr(self)  # Older anywidgets cut it short.
        return bundle
