"""A rule set as a table to read."""

from collections.abc import Hashable, Iterator, Sequence

import numpy as np

from syflow_widgets.rules import Rule
from syflow_widgets.ruleset.model import Model


def describe(model: Model, rules: Sequence[Rule], classes: Sequence[Hashable]) -> str:
    """A line for each rule, with each exception under its parent, and one for all other rows."""
    counted = [
        (model.rule_counts[number], "  " * depth + "except " * (depth > 0) + str(rules[number]))
        for number, depth in _outline(model.parents)
    ]
    lines = [["rows", *(f"P({label})" for label in classes), "rule"]]
    for counts, text in [*counted, (model.default_counts, "(no rule)")]:
        size = int(np.sum(counts))
        shares = [f"{count / size:.2f}" if size else "–" for count in counts]
        lines.append([f"{size:,}", *shares, text])
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.rjust, line, [*widths[:-1], 0])) for line in lines)


def _outline(
    parents: Sequence[int | None], under: int | None = None, depth: int = 0
) -> Iterator[tuple[int, int]]:
    """Each rule's number and depth, with its exceptions right after it."""
    for number, parent in enumerate(parents):
        if parent == under:
            yield number, depth
            yield from _outline(parents, number, depth + 1)
