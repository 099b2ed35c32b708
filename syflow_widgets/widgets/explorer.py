"""The explorer widget."""

from typing import get_args

import anywidget

from syflow_widgets.search.options import check_choice
from syflow_widgets.session.session import Session
from syflow_widgets.widgets.fallback import publish_output
from syflow_widgets.widgets.payloads import Part
from syflow_widgets.widgets.publisher import Publisher
from syflow_widgets.widgets.view import View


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
