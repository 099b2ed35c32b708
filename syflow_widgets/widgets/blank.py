"""An explorer that opens on a table's columns, and has no session until a question is asked."""

from dataclasses import replace
from typing import Any, get_args

import numpy as np
import pandas as pd

from syflow_widgets.session import commands
from syflow_widgets.session.fetching import fetch, sampler_for
from syflow_widgets.session.opening import open_session, options_in
from syflow_widgets.session.runner import message_of
from syflow_widgets.session.spec import QUESTION
from syflow_widgets.session.storage.loading import SavedSession
from syflow_widgets.table.reading import tidied_frame
from syflow_widgets.table.table import source_of
from syflow_widgets.widgets.asking import (
    AIM,
    DESCRIBED_ROWS,
    asked_in,
    changes_to,
    columns_of,
    in_form_words,
)
from syflow_widgets.widgets.explorer import Explorer, View
from syflow_widgets.widgets.exports import Fallback, FallbackOutput
from syflow_widgets.widgets.messages import Answer, Columns, Message
from syflow_widgets.widgets.origin import add_runner, new_origin
from syflow_widgets.widgets.payloads import Asked, Part, Work
from syflow_widgets.widgets.publisher import Publisher


class BlankExplorer(Explorer):
    """An explorer for the `arguments` of a call to `explore` that has no target."""

    def __init__(self, arguments: dict[str, Any]) -> None:
        options, data = options_in(arguments), arguments["data"]
        sampler = sampler_for(arguments["tidy"])
        fetched = fetch(data, DESCRIBED_ROWS, options.seed, (), options.progress, sampler)
        frame = tidied_frame(fetched.data, arguments["tidy"])
        question = asked_in({name: arguments[name] for name in (*QUESTION, *AIM)})
        rows = fetched.remote.rows if fetched.remote else len(frame)
        columns = columns_of(frame, is_sample=bool(fetched.remote))
        self._columns = Columns(rows=rows, columns=columns, asked=question)
        own = data.copy() if isinstance(data, pd.DataFrame | np.ndarray) else fetched.engine or data
        self._arguments = arguments | {"data": own}
        self._source = fetched.source or source_of(data)
        View.__init__(self, get_args(Part), new_origin(), FallbackOutput())

    def _fallback(self) -> Fallback:
        if self._publisher:
            return super()._fallback()
        title = f"A table of {self._columns['rows']:,} rows"
        return Fallback(self._origin["id"], title, [], "No target has been chosen.")

    def _receive(self, message: Message) -> None:
        if self._publisher:
            super()._receive(message)
        elif message["type"] == "query":
            query, problem = message["query"], None
            try:
                if query["name"] == "open":
                    self._open(query["question"], query["work"])
            except Exception as error:  # The page waits for a reply.
                problem = in_form_words(message_of(error))
            self.send(
                Answer(type="answer", id=message["id"], answer=self._columns, problem=problem)
            )

    def _open(self, question: Asked, work: Work | None) -> None:
        if work:
            saved = SavedSession(work["session"], "The earlier session", self._arguments["data"])
            changes = saved.question | {name: getattr(saved.options, name) for name in AIM}
        else:
            changes = dict.fromkeys(self._columns["asked"]) | {"direction": "any"}
            changes |= changes_to(question, {})
        self._session, search = open_session(self._arguments | changes, self._source)
        self._arguments = {}
        runner = self._session._runner
        add_runner(self._origin, runner)
        publisher = Publisher(runner, self._origin, self._fallback_output, is_asked_here=True)
        if work:
            parts = work["session"], work["undone"], work["options"], work["question"]
            runner.submit(commands.Recall(*parts))
        else:
            runner.submit(replace(search, is_first=False))
        self._join(publisher)  # Any earlier, the page would say "No rules yet" as torch loads.
