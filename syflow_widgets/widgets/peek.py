"""A few of a subgroup's rows, as text."""

from typing import Any

import numpy as np
import pandas as pd

from syflow_widgets.rules import find_column
from syflow_widgets.session.state import State
from syflow_widgets.widgets.payload import Payload
from syflow_widgets.widgets.targets import TargetView
from syflow_widgets.widgets.wording import exact

PAGE_ROWS = 8
MOST_COLUMNS = 30
LONGEST_CELL = 60


def peek(state: State, label: str, start: int, target: TargetView) -> Payload:
    """One page of rows: the target and the rule's own features first, then other features."""
    table, rule = state.table, state.entry(label).rule
    rows = np.flatnonzero(state.mask(rule))[start : start + PAGE_ROWS]
    frame = table.frame.iloc[rows]
    names = list(dict.fromkeys([*rule.features, *(feature.name for feature in table.features)]))
    columns = [(str(name), find_column(frame, name).tolist()) for name in names[:MOST_COLUMNS]]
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
    text = exact(float(f"{value:.7g}") if isinstance(value, float) and value % 1 else value)
    return text if len(text) <= LONGEST_CELL else f"{text[: LONGEST_CELL - 1]}…"
