"""A few of a subgroup's rows, as text."""

from typing import Any

import numpy as np
import pandas as pd

from syflow_widgets.charts.formatting import level_name
from syflow_widgets.rules import find_column
from syflow_widgets.session.state import State
from syflow_widgets.widgets.messages import RowPreview
from syflow_widgets.widgets.targets import TargetView
from syflow_widgets.widgets.targets.column import cells_of

PAGE_ROWS = 8
MOST_COLUMNS = 30
LONGEST_CELL = 60
EXACT_DIGITS, ROUNDED_DIGITS = 12, 6


def row_preview(state: State, label: str, start: int, target: TargetView) -> RowPreview:
    """One page of rows: the target and the rule's own features first, then other features."""
    table, rule = state.table, state.entry(label).rule
    rows = np.flatnonzero(state.mask(rule))[start : start + PAGE_ROWS]
    frame = table.frame.iloc[rows]
    names = list(dict.fromkeys([*rule.features, *(feature.name for feature in table.features)]))
    columns = [(str(name), cells_of(find_column(frame, name))) for name in names[:MOST_COLUMNS]]
    return {
        "start": start,
        "pageRows": PAGE_ROWS,
        "index": [_text(name) for name in frame.index],
        "pictures": target.pictures(table.target.values[rows].astype(float)),
        "columns": [
            {"name": name, "cells": [_text(value) for value in cells]}
            for name, cells in [*target.columns(rows), *columns]
        ],
    }


def _text(value: Any) -> str | None:
    if pd.isna(value) is True:
        return None
    text = _float_text(value) if isinstance(value, float | np.floating) else level_name(value)
    return text if len(text) <= LONGEST_CELL else f"{text[: LONGEST_CELL - 1]}…"


def _float_text(value: Any) -> str:
    """All of it, or else marked as rounded."""
    shortest = float(str(value))  # A float32 has fewer digits than its float64.
    if not shortest % 1 or float(f"{shortest:.{EXACT_DIGITS}g}") == shortest:
        return level_name(shortest)
    digits = max(ROUNDED_DIGITS, len(f"{abs(shortest):.0f}") + 2)
    return f"≈{shortest:.{digits}g}"
