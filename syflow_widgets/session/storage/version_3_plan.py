"""Recovers how the table of a version 3 file was read, for the migrations.

Such a file holds no plan, only hashes of the columns as they were read.
"""

import re
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
import pandas as pd
from msgspec import structs

from syflow_widgets.arrays import Bools, Floats
from syflow_widgets.rules import as_clock, as_ordered
from syflow_widgets.rules.conversions import (
    Amounts,
    Conversion,
    Durations,
    Spellings,
    distinct,
    holds_text,
)
from syflow_widgets.rules.formats import Cells, open_ends, readings_of
from syflow_widgets.session.storage.fingerprint import Digests, digests_of
from syflow_widgets.session.storage.schema import Document
from syflow_widgets.table.categorical import is_mostly_distinct, sample_levels
from syflow_widgets.table.names import names_a_code
from syflow_widgets.table.plan import Plan, Roles, converted, infer
from syflow_widgets.table.spellings import commonest, spellings_by_level
from syflow_widgets.table.target import encode_target
from syflow_widgets.table.totals import Totals, label_columns

_SURE_TOTAL = re.compile(r"\b(grand ?total|sub ?-?totals?)\b", re.IGNORECASE)
_BARE_TOTAL = re.compile(r"\s*(totals?|sum):?\s*", re.IGNORECASE)
_MAYBE_TOTAL = re.compile(r"\b(totals?|subtotals?|sum|all|overall|gesamt|summe)\b", re.IGNORECASE)


def plan_of_version_3(document: Document, frame: pd.DataFrame) -> Plan:
    """Return the plan that reads a frame as the release which wrote the document did."""
    frame, targets = Plan().indexed(frame), _names(document.target)
    labels = _names(document.groups, *map(document.inputs.get, ("compare", "change", "event")))
    declared = document.columns.get("categorical", ())
    plan = Plan(totals=_totals(frame, targets))
    steps: dict[str, Any] = infer(frame, Roles(targets, labels, declared), plan).steps
    hashes = dict(document.fingerprint.columns)
    if len(targets) == 1 and "values" in document.fingerprint.target:
        hashes[targets[0]] = document.fingerprint.target["values"]
    cases = frame[~plan.total_rows(frame)].infer_objects()
    for name, column in ((str(x), y) for x, y in cases.items()):
        if name in steps and name not in declared and holds_text(column):
            today = steps[name] if isinstance(steps[name], Conversion) else None
            is_read = name not in labels and as_ordered(column) is None and as_clock(column) is None
            found = _conversion(column, hashes.get(name, {}), today) if is_read else None
            is_levels = not found and (name in hashes or not steps[name] or today)
            steps[name] = _spellings(column) if is_levels else found or steps[name]
    return structs.replace(plan, steps=steps)


def _names(*arguments: object) -> list[str]:
    lists = (x if isinstance(x, tuple) else (x,) for x in arguments)
    return [str(name) for each in lists for name in each if isinstance(name, str | int)]


def _conversion(column: pd.Series, saved: Digests, today: Conversion | None) -> Conversion | None:
    """Return the conversion that gives the saved hashes or, on other rows, the same kind."""
    today = None if isinstance(today, Spellings) else today
    if saved and "numbers" not in saved:  # It held levels, or else times of day.
        return today if today and digests_of(today(column)) == saved else None
    cells = Cells(column, len(column) + 1)
    whole = [x for x in _readings(cells) if x.read(cells.values).notna().all()]
    same = (x for x in whole if saved and saved["numbers"] in _hashes(x(column)))
    return next(same, None) or today or (whole[0] if whole and saved else None)


def _hashes(column: pd.Series) -> Iterator[str | None]:
    """Yield the hash of a column's numbers as a feature, and as a target in its own unit."""
    yield digests_of(column).get("numbers")
    if column.dtype.kind == "m":
        yield digests_of(pd.Series(encode_target(column, None, False).values))["numbers"]


def _readings(cells: Cells) -> Iterator[Conversion]:
    if cells.texts.str.fullmatch("[0-9.]+[mM]").all():  # It took a lone m for minutes.
        yield Durations()
    for each in readings_of(cells):
        if isinstance(each, Amounts):
            each = structs.replace(each, labels=open_ends(cells, each, each.read(cells.values)))
        yield each


def _spellings(column: pd.Series) -> Spellings | None:
    """Version 3 merged all spellings, unless the column would have had only one level."""
    levels = sample_levels(column)
    if not levels or is_mostly_distinct(column, levels) or names_a_code(column.name):
        return None
    groups = spellings_by_level(column)
    merged = (x for x in groups if len({"".join(y.split()).casefold() for y in x}) < len(x))
    usual = tuple(map(commonest, merged))
    return Spellings(usual) if usual and len(groups) > 1 else None


def _totals(frame: pd.DataFrame, targets: Collection[str]) -> Totals:
    """Version 3 knew totals by English labels, and checked the sums only for the doubtful ones."""
    found = {
        name: labels
        for name, column in label_columns(frame)
        if holds_text(column) and (labels := _labels(column))
    }
    cases = ~Totals(found).mask(frame)
    kept: dict[str, tuple[Any, ...]] = {}
    ordered = (as_ordered(converted(x)) for _, x in frame.iloc[:, -50:].items() if found)
    numbers = [_floats(x) for x in ordered if x is not None and x.dtype.kind in "iuf"]
    for name, labels in found.items():
        rows = Totals({name: labels}).mask(frame)
        if not any(_adds_up(each, rows, cases) for each in numbers):
            is_bare = rows.sum() == 1 and rows[[0, -1]].any() and _BARE_TOTAL.fullmatch(labels[0])
            labels = tuple(x for x in labels if is_bare or _SURE_TOTAL.search(x))
        kept |= {name: labels} if labels else {}
    summed = (y for x, y in frame.items() if str(x) in targets and y.dtype.kind in "iuf")
    for values in () if kept else map(_floats, summed):
        is_sum = np.isclose(values, values.sum() / 2, rtol=1e-5, atol=0) & (values != 0)
        if np.count_nonzero(values) > 9 and np.isfinite(values).all() and is_sum[[0, -1]].any():
            return Totals(rows=(-1 if is_sum[-1] else 0,))
    return Totals(kept)


def _labels(column: pd.Series) -> tuple[Any, ...]:
    texts = (x for x in distinct(column) if isinstance(x, str))
    return tuple(x for x in texts if len(x) < 60 and _MAYBE_TOTAL.search(x))


def _floats(column: pd.Series) -> Floats:
    return column.to_numpy(dtype=float, na_value=0)


def _adds_up(values: Floats, totals: Bools, cases: Bools) -> bool:
    with np.errstate(all="ignore"):
        times = values[totals].sum() / values[cases].sum()
    is_varied = len(np.unique(values[cases][:1_000])) > 2
    is_whole = np.isclose(times, [1, 2, 3, 4, 8], rtol=1e-4, atol=0).any()
    return bool(is_varied and is_whole and totals.sum() < round(times) * cases.sum())
