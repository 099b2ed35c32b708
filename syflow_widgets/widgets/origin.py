"""Tracks the notebook cell that made an explorer, so that the cell's next run can take over."""

from collections import defaultdict
from dataclasses import dataclass, field
from time import time
from typing import Any, NamedTuple
from uuid import uuid4
from weakref import WeakSet

from IPython.core.getipython import get_ipython

from syflow_widgets.session.batches import RESERVE, Batch, Rows
from syflow_widgets.session.confirmation import Confirmation
from syflow_widgets.session.runner import Runner
from syflow_widgets.session.state import State
from syflow_widgets.widgets.payloads import Origin


@dataclass
class _Run:
    id: str
    explorers: int = 0
    runners: WeakSet[Runner] = field(default_factory=WeakSet)


class _SpentReserve(NamedTuple):
    rows: Batch
    question: object
    confirmations: tuple[Confirmation, ...]


_latest_runs: dict[str, _Run] = {}
_spent_reserves: defaultdict[str, list[_SpentReserve]] = defaultdict(list)


def request() -> dict[str, Any]:
    """Return the message that the kernel is handling, or an empty one if there is no kernel."""
    kernel = getattr(get_ipython(), "kernel", None)
    return kernel.get_parent() if hasattr(kernel, "get_parent") and kernel else {}


def new_origin(subject: str = "", runner: Runner | None = None) -> Origin:
    """Register an explorer with its cell, and pause the searches of the cell's previous run.

    Those that are still shown on a page resume.
    """
    message = request()
    metadata, run = message.get("metadata", {}), _Run(message.get("msg_id", ""))
    cell = metadata.get("cellId") or metadata.get("colab", {}).get("cell_id")
    if cell is not None:
        last = _latest_runs.get(cell, run)
        for each in last.runners if last.id != run.id else ():
            each.pause(each is not runner)
        run = _latest_runs[cell] = last if last.id == run.id else run
    run.explorers += 1
    origin = Origin(
        id=uuid4().hex, subject=subject, madeAt=1000 * time(), cell=cell, position=run.explorers
    )
    if runner:
        add_runner(origin, runner)
    return origin


def add_runner(origin: Origin, runner: Runner) -> None:
    """Tie a session to its cell, whose next run pauses it and knows if its reserve is spent."""
    if (cell := origin["cell"]) is not None:
        _latest_runs[cell].runners.add(runner)
        if runner.split.table.reserve:
            _follow_reserve(runner, _spent_reserves[cell])


def _follow_reserve(runner: Runner, spent: list[_SpentReserve]) -> None:
    """Keep a reserve spent, with its verdicts, if an earlier run of the cell has used it."""

    def reserve_of(state: State) -> tuple[Rows, object]:
        table, spec = state.table, state.spec
        return Rows(table, *table.reserved_rows()[:2]), (
            spec.inputs,
            spec.control,
            spec.periods,
            spec.aggregate,
        )

    rows, question = reserve_of(runner.snapshot().state)
    for each in spent:
        if rows.overlap(each.rows):
            is_same = rows.are(each.rows) and question == each.question
            runner.mark_reserve_spent(each.confirmations if is_same else ())

    def remember() -> None:
        state = runner.snapshot().state
        given = state.spent.get(RESERVE)
        if given and not any(each.confirmations is given for each in spent):
            rows, question = reserve_of(state)
            spent.append(_SpentReserve(rows.batch, question, given))

    remember()
    runner.subscribe(remember)
