"""The explorer widget, and the views of its parts."""

from collections.abc import Sequence
from contextlib import nullcontext
from os import PathLike
from pathlib import Path
from typing import Any, get_args
from weakref import WeakValueDictionary

import anywidget
import traitlets

from syflow_widgets.search.options import check_choice
from syflow_widgets.session import libraries
from syflow_widgets.session.runner import observing
from syflow_widgets.session.session import Session
from syflow_widgets.session.storage.saving import write_atomically
from syflow_widgets.widgets import bundle
from syflow_widgets.widgets.exports import Fallback, FallbackOutput, publish_output
from syflow_widgets.widgets.messages import Message
from syflow_widgets.widgets.origin import new_origin, request
from syflow_widgets.widgets.payloads import Origin, Part
from syflow_widgets.widgets.publisher import Publisher


class _NoSuchRuleError(traitlets.TraitError, ValueError):
    """A bad selection. It is also a TraitError, so that traitlets rolls the change back."""


def _requested_method() -> object:
    """Return the method of the widget message that the kernel is handling, if it is one."""
    data = request().get("content", {}).get("data")
    return data.get("method") if isinstance(data, dict) else None


class View(anywidget.AnyWidget):
    """A widget that shows some parts of an explorer. All views of one share a publisher."""

    # These are text. Given paths, anywidget would keep every widget and its table alive for good.
    _esm, _css = bundle.CODE, bundle.CSS

    selected = traitlets.Unicode(None, allow_none=True).tag(sync=True)
    _id = traitlets.Unicode().tag(sync=True)
    _origin: Any = traitlets.Dict().tag(sync=True)
    _parts = traitlets.List(traitlets.Unicode()).tag(sync=True)
    _table = traitlets.Dict().tag(sync=True)
    _results = traitlets.Dict().tag(sync=True)
    _status = traitlets.Dict().tag(sync=True)
    _exports = traitlets.Dict(default_value=None, allow_none=True).tag(sync=True)
    _publisher: Publisher | None = None

    def __init__(self, parts: Sequence[Part], origin: Origin, output: FallbackOutput) -> None:
        super().__init__(_parts=list(parts), _origin=origin)
        self._id, self._fallback_output = self.model_id, output
        _open_views[self.model_id] = self
        self.on_msg(lambda view, message, _buffers: view._receive(message))

    def _join(self, publisher: Publisher) -> None:
        self._publisher = publisher
        publisher.attach(self)

    def _receive(self, message: Message) -> None:
        if self._publisher:
            self._publisher.receive(self, message)

    def _fallback(self) -> Fallback:
        assert self._publisher is not None
        return self._publisher.fallback()

    def close(self) -> None:
        """Remove the view from the page. Its session stays open."""
        if self._publisher:
            self._publisher.detach(self)
        super().close()

    def get_state(self, key: Any = None, drop_defaults: bool = False) -> dict[str, Any]:
        """Return the widget's state, with the bundle left out if another view sends it.

        A page that loads asks for all widgets at once, and gives up if the reply is slow.
        """
        state: dict[str, Any] = super().get_state(key, drop_defaults)
        if key is None and _requested_method() == "request_states":
            lender = next((view for view in _open_views.values() if view.comm), self)
            state |= {} if lender is self else {"_esm": bundle.BORROWED, "_css": ""}
        return state

    def _send(self, msg: dict[str, Any], buffers: Any = None) -> None:
        """Send a message, and keep a search's progress from passing for the widget's whole state.

        A page whose request for all widgets timed out asks for each, and builds it from the first
        "update" in reply. The kernel marks what any thread sends as a reply to the latest request.
        """
        is_partial = msg["method"] == "update" and "_model_name" not in msg["state"]
        if is_partial and _requested_method() == "request_state":
            msg = msg | {"method": "echo_update"}  # The page applies this in the same way.
        super()._send(msg, buffers)

    def set_state(self, sync_data: dict[str, Any]) -> None:
        # While it applies the page's changes, ipywidgets diverts those of every other thread.
        with self._publisher.lock if self._publisher else nullcontext(), observing():
            try:
                super().set_state(sync_data)
            except _NoSuchRuleError:  # The rule went while the click was on its way.
                self.send_state("selected")

    @traitlets.validate("selected")
    def _check_selected(self, proposal: traitlets.Bunch) -> str | None:
        label: str | None = proposal.value
        if label is not None:
            labels = self._publisher.settled_labels() if self._publisher else []
            if label not in labels:
                raise _NoSuchRuleError(f"There is no rule {label!r}. The labels are {labels}.")
        return label

    @traitlets.observe("selected")
    def _share_selection(self, change: traitlets.Bunch) -> None:
        if self._publisher:
            self._publisher.selection.select(change.new)

    def __repr__(self) -> str:
        return self._fallback().text

    def _repr_mimebundle_(self, **kwargs: Any) -> Any:
        if self._publisher:
            self._publisher.publish()  # Otherwise the first paint could be one update behind.
        shown = super()._repr_mimebundle_(**kwargs)
        if shown is not None:
            shown[0].update(self._fallback().bundle)
        return shown


_open_views: WeakValueDictionary[str, View] = WeakValueDictionary()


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
        self._session, runner, output = session, session._runner, FallbackOutput()
        origin = new_origin(runner.split.table.target.name, runner)
        super().__init__(get_args(Part), origin, output)
        self._join(Publisher(runner, origin, output))

    @property
    def session(self) -> Session:
        _ = self._joined
        return self._session

    def part(self, name: Part, *more: Part) -> anywidget.AnyWidget:
        """A widget with only these parts, for a layout of your own. It stays in step with this one.

        The parts are "toolbar", "rules", "density", "conditions", "evidence", "overlaps", "rows"
        and "notes".
        """
        for each in (name, *more):
            check_choice("A part", each, get_args(Part))
        publisher = self._joined
        view = View((name, *more), self._origin, self._fallback_output)
        view._join(publisher)
        return view

    def to_html(self, path: str | PathLike[str]) -> None:
        """Write the explorer as one page that works offline, with no kernel and no rows of data.

        A reader can select rules, compare densities, play the replay and move a bound.
        """
        self.session.wait()
        write_atomically(Path(path), self._joined.page())

    @property
    def _joined(self) -> Publisher:
        if self._publisher is None:
            raise ValueError(
                "This explorer has no session yet. Choose a target on its page, "
                "or call explore(data, target)."
            )
        return self._publisher

    def _ipython_display_(self) -> None:
        # The table is an output of its own: updating the widget's would draw the widget afresh.
        shown, metadata = self._repr_mimebundle_()
        del shown["text/html"]
        fallback = self._fallback()
        publish_output({**shown, "text/plain": fallback.title}, metadata)
        self._fallback_output.show(fallback)
        libraries.catch_up()
