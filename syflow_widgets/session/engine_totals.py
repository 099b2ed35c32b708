"""Asks an engine for the sums by which `table.totals` knows rows of totals. A sample lacks them."""

from collections.abc import Iterator
from functools import reduce
from operator import or_

import narwhals.stable.v2 as nw
import pandas as pd

from syflow_widgets.arrays import Floats
from syflow_widgets.rules.engines import Engine, balanced
from syflow_widgets.table.limits import LARGEST_NUMBER
from syflow_widgets.table.sampling import count
from syflow_widgets.table.totals import (
    DEEPEST,
    LEAST_EXCESS,
    MOST_ROLLED,
    MOST_SLACK,
    Rows,
    Totals,
    are_totals,
    candidate_labels,
)

MOST_COLUMNS = 12  # Of each kind, labels and numbers. Each column of labels costs a scan.
MOST_FETCHED = 10_000  # The most values or groups that one check looks at.


def leave_out_totals(engine: Engine) -> Totals:
    """Take the rows of totals out of the engine's frame, and return how they are marked."""
    totals = Totals()
    while marks := next(_marks(engine), None):
        key, labels = marks
        totals = totals.with_labels(engine.names[int(key[1:])], labels)
        engine.frame = engine.frame.filter(~_has(key, labels))
    return totals


def may_hide_subtotals(engine: Engine) -> list[str]:
    """Return the keys of the numbers that may hold subtotals among cases with missing labels.

    The rows with a missing label must hold most of the sum and the largest value, and no two other
    rows may have the same labels. Only all the rows together can then tell.
    """
    frame, types = engine.frame, engine.types
    keys = [x for x, y in types.items() if not y.is_nested() and y != nw.Object]
    counts = engine.fetch(frame.select(nw.len(), nw.col(*keys).count())).astype(float).iloc[0]
    blanked, found = [x for x in keys if 0 < counts[x] < counts["len"]], []
    for name in [x for x in keys if types[x].is_numeric()][-MOST_COLUMNS:]:
        if not 0 < len(rolled := [x for x in blanked if x != name]) <= MOST_ROLLED:
            continue
        is_blank, size = balanced(or_, [nw.col(x).is_null() for x in rolled]), _finite(name).abs()
        sides = frame.select(blank=is_blank, sum=size, top=size).group_by("blank")
        sums = engine.fetch(sides.agg(nw.col("sum").sum(), nw.col("top").max())).sort_values(
            "blank"
        )
        (plain, blank) = sums[["sum", "top"]].to_numpy(float)[[0, -1]]
        if len(sums) < 2 or blank[0] < (1 - MOST_SLACK) * plain[0] or blank[1] <= plain[1]:
            continue
        cases = frame.filter(~is_blank)
        others = [x for x in keys if x != name and x not in rolled]
        outer = [x for x in others if not _has_lone_value(engine, x)]
        if count(engine, cases.select(*rolled, *outer).unique()) == count(engine, cases):
            found.append(name)
    return found


def _has_lone_value(engine: Engine, key: str) -> bool:
    return count(engine, engine.frame.group_by(key).agg(nw.len()).filter(nw.col("len") == 1)) > 0


def _marks(engine: Engine) -> Iterator[tuple[str, list[str | None]]]:
    """Yield a column's key with the labels whose rows are totals of the others."""
    frame, types = engine.frame, engine.types.items()
    texts = [x for x, y in types if y in (nw.String, nw.Categorical, nw.Enum)][:MOST_COLUMNS]
    codes = [x for x, y in types if y.is_integer() or y in (nw.Date, nw.Boolean, nw.Datetime)]
    numbers = [x for x, y in types if y.is_numeric()][-MOST_COLUMNS:]
    sums = {x: _finite(x).sum() for x in numbers}
    known = {f"known_{x}": nw.col(x).count() for x in codes}
    whole = engine.fetch(frame.select(rows=nw.len(), **sums, **known)).astype(float).iloc[0]
    blanked = [x for x in codes if whole[f"known_{x}"] < whole["rows"]][:MOST_COLUMNS]
    shares = {x: _finite(x) / float(whole[x]) for x in numbers if whole[x]}
    if not (shares and (texts or blanked)):
        return
    is_large = balanced(or_, [nw.col(x).is_between(0.9 / DEEPEST, 0.9) for x in shares])
    by_label = [
        (frame if key in texts else frame.filter(nw.col(key).is_null()))
        .select(label=nw.col(key).cast(nw.String), **shares)
        .group_by("label")
        .agg(nw.len(), nw.col(*shares).sum())
        .filter(is_large)
        .with_columns(key=nw.lit(key))
        for key in texts + blanked
    ]
    levels = engine.fetch(nw.concat(by_label)).sort_values(["key", "label"])
    for name in shares:
        value, is_above = _finite(name), levels[name] > LEAST_EXCESS * levels["len"] / whole["rows"]
        for key, own in levels[is_above & (levels["key"] != name)].groupby("key"):
            labels = [None if pd.isna(x) else x for x in own["label"]]
            share, rows = own[name].to_numpy(float), own["len"].to_numpy(float)
            for places in candidate_labels(share, rows, own["label"].isna(), 1, whole["rows"]):
                is_total = _has(str(key), marks := [labels[j] for j in places])
                totals, cases = (
                    Rows(_largest(engine, value, where), part * whole[name], size)
                    for where, part, size in (
                        (is_total, share[places].sum(), rows[places].sum()),
                        (~is_total, 1 - share[places].sum(), whole["rows"] - rows[places].sum()),
                    )
                )
                keys = (x for x in texts + codes[:MOST_COLUMNS] if x not in (key, name))
                if are_totals(totals, cases, (_margins(engine, value, is_total, x) for x in keys)):
                    yield str(key), marks


def _largest(engine: Engine, value: nw.Expr, where: nw.Expr) -> Floats:
    rows = engine.frame.filter(where).select(value=value, size=value.abs())
    largest = rows.sort("size", "value", descending=True).head(MOST_FETCHED)
    return engine.fetch(largest)["value"].to_numpy(float)


def _margins(engine: Engine, value: nw.Expr, is_total: nw.Expr, key: str) -> Floats:
    """Return the sum of the totals, that of the cases and the rows, for each value of a column."""
    own, parts = (nw.when(x).then(value).otherwise(0.0) for x in (is_total, ~is_total))
    rows = engine.frame.drop_nulls([key]).select(key, own=own, parts=parts)
    groups = rows.group_by(key).agg(nw.col("own", "parts").sum(), nw.len()).head(MOST_FETCHED)
    return engine.fetch(groups.select("own", "parts", "len")).to_numpy(float).T


def _has(key: str, labels: list[str | None]) -> nw.Expr:
    text = nw.col(key).cast(nw.String)
    tests = [text.is_null() if x is None else (text == nw.lit(x)).fill_null(False) for x in labels]
    return reduce(or_, tests)


def _finite(key: str) -> nw.Expr:
    number = nw.col(key).cast(nw.Float64)
    return nw.when(number.is_between(-LARGEST_NUMBER, LARGEST_NUMBER)).then(number).otherwise(0.0)
