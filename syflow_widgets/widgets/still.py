"""The rules as a plain table, for where no widget lives: GitHub, nbconvert, a terminal."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from html import escape
from typing import NamedTuple
from uuid import uuid4

from IPython import display

publish_output: Callable[..., None] = display.publish_display_data


class Line(NamedTuple):
    label: str
    rule: str
    rows: str
    target: str
    evidence: str


@dataclass(frozen=True)
class Still:
    title: str
    lines: Sequence[Line]
    remark: str

    @property
    def bundle(self) -> dict[str, str]:
        return {"text/plain": self.text, "text/html": self._html}

    @property
    def text(self) -> str:
        lines = [self.title]
        for label, rule, rows, target, evidence in self.lines:
            facts = ", ".join(filter(None, [rows, target]))
            lines += [f"{label:<3}{rule}", f"   {facts}. {evidence}."]
        return "\n".join(filter(None, [*lines, self.remark]))

    @property
    def _html(self) -> str:
        """The explorer's style sheet hides this class, so it shows only where that is missing."""
        rows = [_row("th", ["", *Line._fields[1:]]), *(_row("td", line) for line in self.lines)]
        table = f"<table>{''.join(rows)}</table>" if self.lines else ""
        return f'<div class="syflow-still">{table}{escape(self.remark)}</div>'


def _row(tag: str, cells: Sequence[str]) -> str:
    # A span of its own for each dollar, or two of them would be typeset as mathematics.
    texts = (escape(cell).replace("$", "<span>$</span>") for cell in cells)
    return f"<tr>{''.join(f'<{tag} style=text-align:left>{text}</{tag}>' for text in texts)}</tr>"


class StillOutput:
    """Keeps the table in a notebook's outputs up to date, so that the saved file has the rules."""

    def __init__(self) -> None:
        self._transient = {"display_id": uuid4().hex}
        self._shown: Still | None = None

    @property
    def is_shown(self) -> bool:
        return self._shown is not None

    def show(self, still: Still) -> None:
        publish_output(still.bundle, transient=self._transient)
        self._shown = still

    def update(self, still: Still) -> None:
        if still != self._shown:
            publish_output(still.bundle, transient=self._transient, update=True)
            self._shown = still
