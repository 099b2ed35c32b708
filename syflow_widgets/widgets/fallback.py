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
class Fallback:
    explorer_id: str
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
        """A live explorer finds its own table by this class, hides it and keeps it up to date."""
        rows = [_row("th", ["", *Line._fields[1:]]), *(_row("td", line) for line in self.lines)]
        table = f"<table>{''.join(rows)}</table>" if self.lines else ""
        return f'<div class="syflow-fallback-{self.explorer_id}">{table}{escape(self.remark)}</div>'


def _row(tag: str, cells: Sequence[str]) -> str:
    # A span of its own for each dollar, or two of them would be typeset as mathematics.
    texts = (escape(cell).replace("$", "<span>$</span>") for cell in cells)
    return f"<tr>{''.join(f'<{tag} style=text-align:left>{text}</{tag}>' for text in texts)}</tr>"


class FallbackOutput:
    """Keeps the table in a notebook's outputs up to date, so that the saved file has the rules."""

    def __init__(self) -> None:
        self._transient = {"display_id": uuid4().hex}
        self._shown: Fallback | None = None

    @property
    def is_shown(self) -> bool:
        return self._shown is not None

    def show(self, fallback: Fallback) -> None:
        publish_output(fallback.bundle, transient=self._transient)
        self._shown = fallback

    def update(self, fallback: Fallback) -> None:
        if fallback != self._shown:
            publish_output(fallback.bundle, transient=self._transient, update=True)
            self._shown = fallback
