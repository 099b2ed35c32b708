"""The explorer widget, and the views of its parts."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args

import anywidget
import traitlets

from syflow_widgets.search.options import check_choice
from syflow_widgets.session import libraries
from syflow_widgets.session.runner import observing
from syflow_widgets.session.session import Session
from syflow_widgets.widgets.exports import publish_output
from syflow_widgets.widgets.payloads import Part
from syflow_widgets.widgets.publisher import Publisher

STATIC = Path(__file__).parent / "static"


class _NoSuchRuleError(traitlets.TraitError, ValueError):
    """A ValueError like all bad input here, and a TraitError so that traitlets rolls back."""


class View(anywidget.AnyWidget):
    """An explorer and the parts taken from it are all views, and share one publisher."""

    # As text: given paths, anywidget would hold on to every widget, and so to its table, for good.
    _esm = (STATIC / "explorer.js").read_text(encoding="utf-8")
    _css = (STATIC / "explorer.css").read_text(encoding="utf-8")

    selected = traitlets.Unicode(None, allow_none=True).tag(sync=True)
    _id = traitlets.Unicode().tag(sync=True)
    _parts = traitlets.List(traitlets.Unicode()).tag(sync=True)
    _table = traitlets.Dict().tag(sync=True)
    _results = traitlets.Dict().tag(sync=True)
    _status = traitlets.Dict().tag(sync=True)
    _exports = traitlets.Dict(default_value=None, allow_none=True).tag(sync=True)

    def __init__(self, session: Session, publisher: Publisher, parts: Sequence[Part]) -> None:
        self._session, self._publisher = session, publisher
        super().__init__(_parts=list(parts))
        self._id = self.model_id
        publisher.attach(self)
        self.on_msg(lambda view, message, _buffers: publisher.receive(view, message))

    def close(self) -> None:
        """Take it off the page. Its session stays open."""
        if hasattr(self, "_publisher"):  # A refused argument leaves none, yet __del__ calls this.
            self._publisher.detach(self)
        super().close()

    def set_state(self, sync_data: dict[str, Any]) -> None:
        # While it applies the page's changes, ipywidgets diverts those of every other thread.
        with self._publisher.lock, observing():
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

    @traitlets.observe("selected")
    def _share_selection(self, change: traitlets.Bunch) -> None:
        self._publisher.selection.select(change.new)

    def __repr__(self) -> str:
        return self._publisher.fallback().text

    def _repr_mimebundle_(self, **kwargs: Any) -> Any:
        self._publisher.publish()  # So that the first paint is not a throttled update behind.
        bundle = super()._repr_mimebundle_(**kwargs)
        if bundle is not None:
            bundle[0].update(self._publisher.fallback().bundle)
        return bundle


class Explorer(View):
    """Shows a session's rules as they form, and lets you steer them by clicking.

    Attributes:
        session: The session on show. A click and a call on it run the same command.
        selected: The label of the selected rule, or None while there is none. Set it, observe it
            or link it like any trait. Observers never wait for a search.
    """

    def __init__(self, session: Session) -> None:
        if not isinstance(session, Session):
            raise TypeError(
                f"Explorer takes a Session, not {type(session).__name__}. "
                "To start from a table, call explore(data, target)."
            )
        super().__init__(session, Publisher(session._runner), get_args(Part))

    @property
    def session(self) -> Session:
        return self._session

    def part(self, name: Part, *more: Part) -> anywidget.AnyWidget:
        """A widget with only these parts, for a layout of your own. It stays in step with this one.

        The parts are "toolbar", "rules", "density", "conditions", "evidence", "overlaps", "rows"
        and "notes".
        """
        for each in (name, *more):
            check_choice("A part", each, get_args(Part))
        return View(self._session, self._publisher, (name, *more))

    def _ipython_display_(self) -> None:
        # The table is an output of its own: updating the widget's would draw the widget afresh.
        bundle, metadata = self._repr_mimebundle_()
        del bundle["text/html"]
        fallback = self._publisher.fallback()
        publish_output({**bundle, "text/plain": fallback.title}, metadata)
        self._publisher.fallback_output.show(fallback)
        libraries.catch_up()
