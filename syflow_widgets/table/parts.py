"""Reads the features that lie within a column's cells: parts of dates, words and tags."""

from collections.abc import Collection, Hashable, Iterable, Sequence
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from syflow_widgets.arrays import Ints
from syflow_widgets.rules import Part, unpacked
from syflow_widgets.rules.conversions import Spellings, holds_text
from syflow_widgets.rules.extraction import LISTS, local_dates, nested_cells, part_of
from syflow_widgets.rules.parts import CYCLES
from syflow_widgets.table.categorical import CategoricalFeature
from syflow_widgets.table.features import Feature, Reading, in_level_order, is_constant, on_axis
from syflow_widgets.table.fields import fields_of
from syflow_widgets.table.notes import Remark
from syflow_widgets.table.plan import Tidied
from syflow_widgets.table.target import Target
from syflow_widgets.table.terms import (
    Tags,
    TermFeature,
    Words,
    over_limits,
    read_terms,
    telling_terms,
)

# A search takes a part of a date only if its values recur in this many cycles, on average. In a
# single year, a month would only be another name for a range of dates.
FEWEST_CYCLES = 1.75
_CYCLE_UNITS = {"weekday": "W", "hour": "D", "day": "M", "month": "Y"}
CLEAR_MARGIN = 8  # In χ²: chance then makes a term go with a treatment in about 1 table of 300.
FEW_MIXES = 6
_GLANCE = 20_000

_WORDS = Remark("Read the text in {} as words.")
_TAGS = Remark("Read {} as tags.")
_FIELDS = Remark("Read each field of {} as a column.")
_TOO_LONG = "Read no words or tags in {}: it has %s."


def with_parts(
    name: Hashable, column: pd.Series, reading: Reading, tidied: Tidied, kept: Collection[Hashable]
) -> Reading:
    """Add a column's parts to its own reading. `kept` has what saved rules use."""
    column = unpacked(column)
    own = [x for x in kept if isinstance(x, Part) and str(x.column) == str(name)]
    own = [Part(name, x.kind, x.term, x.separator) for x in own]
    terms = [x for x in own if x.is_term]
    is_dated = getattr(reading.feature, "kind", None) == "datetime" or len(terms) < len(own)
    if is_dated and (dates := local_dates(column)) is not None:
        return _with_date_parts(name, dates, reading, own)
    step: Any = tidied.plan.steps.get(str(name))
    if isinstance(step, Spellings):  # Exports look for a word in the text as it was written.
        step, column = Words() if step.has_words else None, tidied.originals.get(str(name), column)
    if nested_cells(column, LISTS) is not None:
        step = Tags()
    elif not (isinstance(step, Words | Tags) and holds_text(column)):
        step = None
    elif limit := over_limits(column):
        step, reading = None, reading._replace(remark=Remark(_TOO_LONG % limit))
    parts = read_terms(name, column, step, terms)
    if not parts:
        has_fields = reading.feature is None and any(
            True for _ in fields_of(name, column.dropna()[:9])
        )
        return reading._replace(remark=_FIELDS) if has_fields else reading
    # Of many mixes of tags, a list of whole cells would name the same tags many times over.
    has_mixes = isinstance(step, Tags) and len(getattr(reading.feature, "levels", ())) > FEW_MIXES
    unsearched = (name,) if has_mixes else ()
    return Reading(reading.feature, _WORDS if isinstance(step, Words) else _TAGS, parts, unsearched)


def _with_date_parts(
    name: Hashable, dates: pd.Series, reading: Reading, kept: Collection[Part]
) -> Reading:
    kinds: Any = CYCLES
    parts = [_date_feature(Part(name, kind), dates) for kind in kinds]
    parts = [x for x in parts if x.name in kept or not _is_uniform(x)]
    some = dates.iloc[:: len(dates) // _GLANCE + 1].dropna().drop_duplicates()
    unsearched = [x.name for x in parts if isinstance(x.name, Part) and not _recurs(x.name, some)]
    return reading._replace(parts=parts, unsearched=unsearched)


def _is_uniform(feature: Feature) -> bool:
    """Return whether all dates agree in a part. The date itself says where it is missing."""
    return is_constant(feature) or np.ptp(as_column(feature).dropna().to_numpy()) == 0


def _date_feature(part: Part, dates: pd.Series) -> Feature:
    """Any set of weekdays makes sense, while the other parts come in runs."""
    values = part_of(part, dates)
    if part.kind in ("hour", "day"):
        return on_axis(part, values)
    levels = CategoricalFeature.of(part, values)
    return levels if part.kind == "weekday" else in_level_order(levels)


def _recurs(part: Part, dates: pd.Series) -> bool:
    """Return whether the distinct `dates` span enough cycles of a part for it to mean something."""
    is_monthly = dates.dt.is_month_end.all() or dates.dt.day.nunique() == 1
    if is_monthly and part.kind in ("weekday", "day"):
        return False
    cycles = dates.to_numpy().astype(f"M8[{_CYCLE_UNITS[part.kind]}]")
    seen = pd.DataFrame({"cycle": cycles.view(np.int64), "value": part_of(part, dates).to_numpy()})
    return bool(len(seen.drop_duplicates()) >= FEWEST_CYCLES * seen["value"].nunique())


def to_hold_equal(reading: Reading, target: Target) -> list[Feature]:
    """Return those of a column's features that may give away a treatment, if there is one."""
    terms = [x for x in reading.parts if isinstance(x, TermFeature)]
    own = [x for x in reading.parts if not terms and x.name not in reading.unsearched]
    for each in (x for x in target.inputs.values() if x.is_treatment):
        rows = np.flatnonzero(target.known)
        own += telling_terms(terms, rows, each.as_scores[rows], CLEAR_MARGIN)
    return [*filter(None, [reading.feature]), *own]


def likely_terms(readings: Iterable[Reading], target: Target, rows: Ints) -> list[TermFeature]:
    """Return the words and tags that a search of these rows would be most likely to use."""
    terms = [x for each in readings for x in each.parts if isinstance(x, TermFeature)]
    if not (terms and target.columns):
        return []
    ranks = (pd.Series(each.values[rows]).rank() for each in target.columns[:3])
    return telling_terms(terms, rows, np.column_stack([*ranks]))


def in_search_order(
    columns: Iterable[Feature], parts: Iterable[Sequence[Feature]]
) -> tuple[Feature, ...]:
    """Return all features with the words and tags last, as the `Discretizer` needs them."""
    return tuple(sorted(chain(columns, *parts), key=lambda x: isinstance(x, TermFeature)))


def as_column(feature: Feature) -> pd.Series:
    """Return a part's values from its feature, which is quicker than taking them from the cells."""
    levels = getattr(feature, "unordered", feature)
    if isinstance(levels, CategoricalFeature):
        values = np.array(levels.levels or [0])[levels.codes]
    else:
        values = levels.values
    column = pd.Series(values, name=feature.name, copy=False)
    return column.mask(feature.missing) if feature.has_missing else column
