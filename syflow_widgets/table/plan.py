"""The plan by which a table is read. `infer` makes it, and `apply` follows it on any rows."""

import re
from collections.abc import Collection, Hashable, Iterator, Mapping
from itertools import islice
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from msgspec import Struct, structs

from syflow_widgets.arrays import Bools, Floats
from syflow_widgets.rules import Condition, as_clock, as_ordered, find_column, unpacked
from syflow_widgets.rules.conversions import (
    Amounts,
    Conversion,
    Dates,
    Durations,
    Spellings,
    Times,
    are_missing_markers,
    as_strings,
    distinct,
    hashable,
    holds_text,
)
from syflow_widgets.rules.formats import Cells, Unreadable, examples_of, find_conversion
from syflow_widgets.table.categorical import are_few, is_mostly_distinct, sample_levels
from syflow_widgets.table.fields import fields_of
from syflow_widgets.table.names import names_a_code, names_a_person
from syflow_widgets.table.notes import Remark
from syflow_widgets.table.spellings import find_spellings
from syflow_widgets.table.terms import Tags, Words, find_terms
from syflow_widgets.table.totals import MOST_COLUMNS, Totals, find_totals

Step: TypeAlias = Amounts | Dates | Durations | Times | Spellings | Words | Tags | Unreadable | None

SUMMED_CELLS = 2_000_000  # Totals are sought in about this many numbers, and always in the target.
SUMMED_TEXT_ROWS = 20_000  # In a longer table, text other than the target's is not summed.
_GLANCE = 200
_SPELLINGS = Remark(
    "Levels of {} that differ only in case or spaces count as one. To keep them apart, name the "
    "column in categorical=."
)


class Plan(Struct, frozen=True):
    """How a table is read. Columns are keyed by the text of their names.

    Attributes:
        steps: For each column of text that has been looked at, its conversion, the reason why it
            has none, how it splits into words or tags, or None if it holds labels.
        totals: How the rows of totals are marked, or None if totals are never sought.
        has_index: Whether the named levels of the index count as columns.
    """

    steps: dict[str, Step] = {}
    totals: Totals | None = None
    has_index: bool = True

    @property
    def conversions(self) -> dict[str, Conversion]:
        return {name: step for name, step in self.steps.items() if isinstance(step, Conversion)}

    def indexed(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Return the frame with the levels of its index and its structs' fields as columns."""
        for name in index_levels(frame) if self.has_index else ():
            values = frame.index.get_level_values(frame.index.names.index(name))
            frame = _with_columns(frame, {name: values.to_series(frame.index)})
        taken = {*map(str, frame.columns)}
        nested = (frame.iloc[:, j] for j, dtype in enumerate(frame.dtypes) if dtype.kind in "OV")
        fields = (x for column in nested for x in fields_of(column.name, column, taken))
        return _with_columns(frame, dict(fields))

    def total_rows(self, frame: pd.DataFrame) -> Bools:
        return (self.totals or Totals()).mask(frame)

    def for_other_rows(self, frame: pd.DataFrame, targets: Collection[str]) -> "Plan":
        """Return the plan with the totals of other rows, which have sums of their own."""
        if self.totals is None:
            return self
        totals = _totals(self.indexed(frame), self.steps, targets).with_texts_of(self.totals)
        return structs.replace(self, totals=totals)


class Roles(NamedTuple):
    """The columns that are not read as features are.

    Attributes:
        targets: Those of the target, in which only a few cells may be unreadable.
        labels: Those that name arms, periods or groups, and so stay text.
        declared: Those that are named in `categorical=`, and stay as they are.
        skipped: Those that nothing uses, which are not looked at.
        named: Those that are named in `features=`, which are read whatever their names suggest.
    """

    targets: Collection[str] = ()
    labels: Collection[str] = ()
    declared: Collection[str] = ()
    skipped: Collection[str] = ()
    named: Collection[str] = ()


def infer(frame: pd.DataFrame, roles: Roles | None = None, known: Plan | None = None) -> Plan:
    """Infer the plan for a frame.

    A `known` plan is kept. It is extended to the columns that it lacks, and amended only for one
    whose text has come in another format.
    """
    roles, plan = roles or Roles(), known or Plan()
    frame = plan.indexed(frame)
    texts = {
        str(name): column
        for name, column in frame.items()
        if str(name) in plan.steps or str(name) not in roles.skipped
        if column.dtype.kind not in "biufMm" and holds_text(column)
    }
    if known is None:
        steps = {name: _step(column, roles) for name, column in texts.items()}
        plan = Plan(steps, _totals(frame, steps, roles.targets))
        if plan.totals == Totals():
            return plan
    # A label such as "Total" may have hidden a column's kind.
    cases, earlier = ~plan.total_rows(frame), known.steps if known else {}
    steps = dict(plan.steps)
    for name, column in texts.items():
        column, step = column if cases.all() else column[cases].infer_objects(), earlier.get(name)
        is_parsed = isinstance(step, Amounts | Dates | Durations | Times)
        if not holds_text(column):
            steps[name] = step
        elif is_parsed and name not in roles.labels:
            steps[name] = _refitted(step, column) or _step(column, roles)
        elif is_parsed or name not in earlier:
            steps[name] = _step(column, roles)
    return structs.replace(plan, steps=steps)


def apply(plan: Plan, frame: pd.DataFrame) -> pd.DataFrame:
    """Convert the columns of a frame from which the plan's `total_rows` have been taken."""
    conversions = plan.conversions
    names = (x for x in frame.columns if str(x) in conversions)
    return _with_columns(frame, {x: conversions[str(x)](frame[x]) for x in names})


def for_fresh_rows(plan: Plan, frame: pd.DataFrame, targets: Collection[str]) -> Plan:
    """Return a session's plan for fresh rows, or refuse a column that is now of another kind."""
    roles = Roles(targets, skipped={*map(str, plan.indexed(frame).columns)})
    own = infer(frame, roles, plan.for_other_rows(frame, targets))
    for name, old in plan.conversions.items():
        new = own.steps[name]
        units = {getattr(each, "units", ()) for each in (old, new)} - {()}
        if type(new) is not type(old) or len(units) > 1:
            column = find_column(frame, name)
            examples = examples_of(column, distinct(_unread(column, old(column))))
            raise ValueError(f"{column.name!r} held {old.noun}, but now has {examples}.")
    return own


def unreadable_notes(plan: Plan, frame: pd.DataFrame) -> Iterator[str]:
    """Yield a note on each column of a frame in which a plan makes cells missing unexpectedly."""
    frame, conversions = plan.indexed(frame)[~plan.total_rows(frame)], plan.conversions
    for name, column in frame.items():
        if (conversion := conversions.get(str(name))) and holds_text(column):
            lost = _unread(column, conversion(column))
            if not are_missing_markers(distinct(lost)).all():
                yield f"In {name!r}, {_as_missing(lost)}."


class Tidied(NamedTuple):
    """A plan, and what it did to one table.

    Attributes:
        originals: Each converted column before its conversion.
        cases: The conditions that exclude the rows of totals that have labels.
        levels: The columns that came from the index, or from the fields of structs.
        is_tidied: False if the user asked to take the table as it is.
    """

    plan: Plan
    originals: dict[str, pd.Series]
    cases: tuple[Condition, ...]
    levels: tuple[Hashable, ...]
    is_tidied: bool

    @property
    def conversions(self) -> dict[str, Conversion]:
        return self.plan.conversions

    def remarks(self, frame: pd.DataFrame) -> Iterator[tuple[Hashable, Remark]]:
        """Yield a remark on each column that was converted to give this frame."""
        for name in (x for x in frame.columns if str(x) in self.originals):
            conversion, column = self.plan.steps[str(name)], self.originals[str(name)]
            if isinstance(conversion, Spellings):
                yield name, _SPELLINGS
            elif isinstance(conversion, Conversion):
                told = (f"In {name!r}, {x}." for x in _details(conversion, column, frame[name]))
                yield name, Remark(f"Read the text in {{}} as {conversion.noun}.", " ".join(told))


def index_levels(frame: pd.DataFrame) -> tuple[Hashable, ...]:
    """Return the names of the index levels that share no name with a column."""
    names = frame.index.names
    taken = {*map(str, frame.columns), "None"}
    return tuple(x for x in names if str(x) not in taken and names.count(x) == 1)


def step_for(column: pd.Series, is_target: bool = False) -> Conversion | Unreadable | None:
    """Infer how text becomes numbers or dates. None means that it needs nothing, or is labels."""
    if column.dtype.kind in "biufMm" or not holds_text(column := unpacked(column)):
        return None
    # A category stays one, unless it is numbers of which a few have labels, as from SPSS.
    if isinstance(declared := column.dtype, pd.CategoricalDtype) and (
        declared.ordered or all(isinstance(x, str) for x in declared.categories)
    ):
        return None
    some = as_strings(column.iloc[:: len(column) // _GLANCE + 1].dropna())
    if len(some) > _GLANCE / 4 and not some.str.contains(r"[0-9]|^\W*$").any():
        return None
    if (found := find_conversion(column, is_target)) is None:
        return None
    if as_ordered(column) is not None or as_clock(column) is not None:
        return None  # Rules compare such text as it is.
    if isinstance(found, Dates | Times) or (isinstance(found, Amounts) and found.labels):
        return found
    levels: list[Any] = sample_levels(hashable(column)) or []
    if names_a_code(column.name) and some.str.fullmatch(r"[\w.]*").mean() > 0.5:
        return None  # Bare digits cannot show whether they are a quantity.
    are_labels = are_few(levels, column) and all(
        re.fullmatch(r"-?\d+( ?[^\W\d_]+)?|\D+", str(x)) for x in levels
    )
    return None if are_labels and not Cells(column).has_markers else found


def converted(column: pd.Series) -> pd.Series:
    """Convert values passed beside the table to numbers or dates, if their text is unambiguous."""
    found = step_for(column, is_target=True)
    return found(column) if isinstance(found, Conversion) else column


def _step(column: pd.Series, roles: Roles) -> Any:
    name = str(column.name)
    if name in roles.declared:
        return None
    if name not in roles.labels and (found := step_for(column, name in roles.targets)):
        return found
    terms = None if name in (*roles.labels, *roles.targets) else find_terms(column)
    if isinstance(terms, Tags):
        return terms
    if (names_a_code(name) or names_a_person(name)) and name not in roles.named:
        terms = None
    levels = None if column.dtype == "category" else sample_levels(column)
    if levels and not is_mostly_distinct(column, levels) and (merges := find_spellings(column)):
        return structs.replace(merges, has_words=terms is not None)
    return terms


def _totals(frame: pd.DataFrame, steps: Mapping[str, Step], targets: Collection[str]) -> Totals:
    def numbers(names: Collection[Hashable]) -> Iterator[tuple[str, Floats]]:
        for name in names:
            column, step = frame[name], steps.get(str(name))
            is_cheap = len(frame) <= SUMMED_TEXT_ROWS or str(name) in targets
            column = step(column) if isinstance(step, Amounts) and is_cheap else column
            ordered = None if holds_text(column) else as_ordered(unpacked(column))
            if ordered is not None and ordered.dtype.kind in "iuf":
                values = ordered.to_numpy(dtype=float, na_value=np.nan)
                is_finite = np.isfinite(values)
                yield str(name), values if is_finite.all() else np.where(is_finite, values, 0)

    names = sorted(frame.columns, key=lambda name: str(name) in targets)[::-1]
    most = int(np.clip(SUMMED_CELLS // len(frame), 2, MOST_COLUMNS))
    return find_totals(frame, dict(islice(numbers(names), most)), targets)


def _with_columns(frame: pd.DataFrame, columns: Mapping[Hashable, pd.Series]) -> pd.DataFrame:
    frame = frame.copy(deep=False) if columns else frame
    for name, column in columns.items():
        frame[name] = column.array
    return frame


def _unread(column: pd.Series, read: pd.Series) -> pd.Series:
    """Return the cells of a column that its conversion made missing."""
    return column[read.isna().to_numpy() & column.notna().to_numpy()]


def _refitted(conversion: Any, column: pd.Series) -> Any:
    """Return the conversion if it suits a column, or else another of its kind, or None."""
    cells = Cells(column)
    strays = conversion.read(cells.values).isna()
    if cells.are_few(strays) or (strays.sum() == 1 and not strays.all()):
        return conversion
    own = find_conversion(column)
    return own if isinstance(own, type(conversion)) else None


def _as_missing(lost: pd.Series) -> str:
    values = distinct(lost)
    is_marker = are_missing_markers(values)
    examples = [repr(str(x)) for x in values[is_marker][:3]]
    examples += [examples_of(lost, values[~is_marker])] * (not is_marker.all())
    return f"{' or '.join(examples)} counts as missing ({len(lost):,} in all)"


def _details(conversion: Conversion, column: pd.Series, read: pd.Series) -> Iterator[str]:
    if len(lost := _unread(column, read)):
        yield _as_missing(lost)
    if isinstance(conversion, Amounts):
        yield from (f"{label!r} counts as {number:g}" for label, number in conversion.labels)
        if any(conversion.shifts):
            both = 45 * 10.0 ** conversion.shifts[1]
            yield f"a number without % is a fraction, so 45% and 0.45 both count as {both:g}"
    elif isinstance(conversion, Dates) and any(x.startswith("%y") for x in conversion.formats):
        yield "the year comes first"
