"""What a found rule knows about its table's columns, so that it can be exported without them."""

import re
from collections.abc import Hashable, Iterable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from syflow_widgets.rules.columns import unpacked
from syflow_widgets.rules.conditions import Condition
from syflow_widgets.rules.conversions import (
    Amounts,
    Conversion,
    Dates,
    distinct,
    hashable,
    holds_text,
    texts_of,
)

MOST_LISTED = 20_000
MOST_EXCEPTIONS = 50
# The `strptime` formats that all engines read alike: a whole date, whose parts have marks between.
_COMMON_FORMAT = re.compile(r"(?=.*%d)(?=.*%[mbB])(?=.*%[Yy])(%[YymdHIMSpbB]([-/.,: ]+|$))+")


class NumberText(NamedTuple):
    """A recipe by which any engine can convert a column's text to numbers.

    Attributes:
        replacements: Pairs (old, new) that, applied in order, leave the text of a plain number.
        exceptions: The texts for which that fails, with their numbers, or None if missing.
    """

    replacements: tuple[tuple[str, str], ...]
    exceptions: tuple[tuple[str, float | None], ...]

    @classmethod
    def of(cls, values: pd.Series, amounts: Amounts) -> "NumberText | None":
        texts, numbers = values.map(str), amounts.read(values)
        plain = ~values.isin([label for label, _ in amounts.labels]) & numbers.notna()
        marks = {"(": "-", "−": "-", amounts.decimal: "."}
        found = sorted(
            set("".join(texts[plain])) - set("0123456789-"), key=lambda x: (x in marks, x)
        )
        replacements = tuple((x, marks.get(x, "")) for x in found if marks.get(x) != x)
        for old, new in replacements:
            texts = texts.str.replace(old, new)
        is_odd = ~np.isclose(pd.to_numeric(texts, errors="coerce"), numbers, rtol=1e-14, atol=0)
        if np.count_nonzero(is_odd) > MOST_EXCEPTIONS:
            return None
        odd = zip(values[is_odd], numbers[is_odd].tolist(), strict=True)
        return cls(replacements, tuple((str(x), y if y == y else None) for x, y in odd))


class DateText(NamedTuple):
    """A recipe by which most engines can convert a column's text to dates.

    Attributes:
        form: The `strptime` format of nearly all the texts.
        exceptions: The other texts, each with its date in that format, or None if it is missing.
    """

    form: str
    exceptions: tuple[tuple[str, str | None], ...]

    @classmethod
    def of(cls, values: pd.Series, dates: Dates) -> "DateText | None":
        form = max(dates.formats, key=lambda x: Dates((x,)).read(values.iloc[:200]).count())
        if not _COMMON_FORMAT.fullmatch(form) or not all(isinstance(x, str) for x in values):
            return None
        plain = Dates((form,))
        read = plain.read(values)
        is_odd = read.isna() | (texts_of(values) != values)
        if np.count_nonzero(is_odd) > MOST_EXCEPTIONS:
            return None
        meant = dates.read(values[is_odd])
        texts = meant.dt.strftime(form)
        is_exact = plain.read(texts.dropna()).equals(meant.dropna())
        # Engines disagree on the century of the year 69.
        if not is_exact or ("%y" in form and (read.dt.year == 1969).any()):
            return None
        odd = zip(values[is_odd], texts.tolist(), strict=True)
        return cls(form, tuple((x, y if isinstance(y, str) else None) for x, y in odd))


class Kept(NamedTuple):
    """A summary of one column as the user's table stores it, before any conversion.

    Attributes:
        values: Some of its distinct values, in its own type.
        is_complete: Whether `values` has all the distinct values.
        conversion: How its text is read.
        has_namesake: Whether another column's name differs only in case.
    """

    values: pd.Series
    is_complete: bool
    conversion: Conversion | None
    numbers: NumberText | None
    has_namesake: bool
    dates: DateText | None = None

    @classmethod
    def of(
        cls, column: pd.Series, conversion: Conversion | None, names: Iterable[Hashable]
    ) -> "Kept":
        column, numbers, name = unpacked(column), None, str(column.name).casefold()
        has_namesake = sum(str(each).casefold() == name for each in names) > 1
        if column.dtype.kind in "biufMm":
            some = column.iloc[:1_000].dropna()
            values = (some if len(some) else column.dropna()).iloc[:1].reset_index(drop=True)
            return cls(values.copy(), False, None, None, has_namesake)
        conversion = conversion if holds_text(column) else None
        if isinstance(conversion, Amounts):
            numbers = NumberText.of(distinct(column), conversion)
        values = hashable(column).dropna().drop_duplicates().reset_index(drop=True)
        return cls(
            values.iloc[:MOST_LISTED].copy(),
            len(values) <= MOST_LISTED,
            conversion,
            numbers,
            has_namesake,
            DateText.of(distinct(values), conversion) if isinstance(conversion, Dates) else None,
        )


class Schema(NamedTuple):
    """A rule's knowledge of its table.

    `columns` is keyed by the text of each condition's subject, and for a part describes its whole
    column. `cases` are conditions that exclude rows of totals.
    """

    columns: Mapping[str, Kept] = {}
    cases: tuple[Condition, ...] = ()
    dialect: str | None = None
