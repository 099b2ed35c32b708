"""Conversions of a column's text to numbers, dates, durations or one spelling of each level.

A conversion is a plain value, which can be saved and applied to other rows. pandas does the
parsing, a whole column at a time. `rules/formats.py` infers which conversion a column needs.
"""

import datetime
import re
import unicodedata
from contextlib import suppress
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
import pandas as pd
from msgspec import Meta, Struct
from pandas.api.types import infer_dtype, is_hashable

NO_ANSWER = (
    r"(don.?t|do not) know|dk|refus(ed|al)|no (answer|response|opinion)|not (sure|applicable|asked)"
    r"|can.?t (say|choose)|prefer not to (say|answer)|unknown|missing|iap"
)
# These markers say that a value is missing, so any number of them is no sign of a wrong reading.
NO_VALUE = (
    rf"[-–—?.*_]*|\.[a-z]|#?n\.?/?a\.?|nan|nat|null|{NO_ANSWER}|0+[-/.]0+[-/.]0+( [0:]+)?"
    r"|#(div/0!|value!|ref!|name\?|num!|null!|#+)"
)
CURRENCY = r"(?:[A-Z]{0,2}[$€£¥₹₩₽]|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|CNY|SEK|NOK|DKK|PLN|kr\.?|zł)"
CLOCK = r"[0-9]+(?::[0-5][0-9]){1,2}(?:\.[0-9]+)?(?: ?[ap]\.?m\.?)?"
DURATION = (
    rf"-?[0-9]+ days?,?(?: \+?{CLOCK})?|pt?[0-9][0-9dthms.]*[dhms]"
    r"|(?:[0-9.]+ ?(?:days?|d|hours?|hrs?|h|minutes?|mins?|m|seconds?|secs?|s) ?)+"
)
_SHEET_EPOCH = datetime.datetime(1899, 12, 31)  # Spreadsheets count elapsed time from here.
_FULL_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)}  # As East Asian text has them.
_ODD_SPACES = "[\t\n\r\xa0\u2007\u2009\u202f]"


class Conversion(Struct, frozen=True, tag=str.lower):
    """A way to read a column's text. `noun` says what it gives."""

    noun: ClassVar[str]

    def __call__(self, column: pd.Series) -> pd.Series:
        """Convert a column. One that holds no text is returned as it is."""
        if not holds_text(column):
            return column
        codes, found = hashable(column).factorize()
        is_category = isinstance(found, pd.CategoricalIndex)
        values: Any = self.read(pd.Series(found.astype(object) if is_category else found)).array
        return pd.Series(values.take(codes, allow_fill=True), column.index, name=column.name)

    def read(self, values: pd.Series) -> pd.Series:
        """Convert values of which none is missing. Those that cannot be read become missing."""
        raise NotImplementedError


class Spellings(Conversion, frozen=True):
    """Merges the spellings of a level into its commonest one.

    Attributes:
        usual: The levels that take in all spellings which differ in case or spaces.
        cased: The levels that take in only those with spare spaces, since their case has a meaning.
        stopped: The spellings that end in a stray full stop.
        has_words: Whether the levels are phrases, whose words are features too.
    """

    usual: tuple[str, ...]
    cased: tuple[str, ...] = ()
    stopped: tuple[str, ...] = ()
    has_words: bool = False
    noun: ClassVar[str] = "levels"

    def __call__(self, column: pd.Series) -> pd.Series:
        merged = super().__call__(column)
        if isinstance(column.dtype, pd.CategoricalDtype):
            kept = self.read(pd.Series(column.cat.categories, dtype=object)).unique()
            return merged.astype(pd.CategoricalDtype(list(kept), column.cat.ordered))
        return merged.astype(column.dtype)

    def read(self, values: pd.Series) -> pd.Series:
        usual, cased = {folded(x): x for x in self.usual}, {trimmed(x): x for x in self.cased}
        bare = (x[:-1] if x in self.stopped else x for x in values)
        merged = [usual.get(folded(x), cased.get(trimmed(x), x)) for x in bare]
        return pd.Series(merged, values.index, dtype=object)


class Amounts(Conversion, frozen=True):
    """Reads text as numbers.

    Attributes:
        decimal: The decimal mark. The other mark, a space or an apostrophe may part thousands.
        units: The currency or unit that may stand beside a number.
        labels: Pairs of a text such as "89 or more" and its number.
        shifts: The powers of ten by which numbers without a unit, and with one, are multiplied.
    """

    decimal: Literal[".", ","]
    units: tuple[Annotated[str, Meta(min_length=1, max_length=12)], ...] = ()
    labels: tuple[tuple[str, float], ...] = ()
    shifts: tuple[Literal[0, 2], Literal[0, -2]] = (0, 0)
    noun: ClassVar[str] = "numbers"

    def read(self, values: pd.Series) -> pd.Series:
        texts = digits = texts_of(values)
        point, comma = re.escape(self.decimal), "," if self.decimal == "." else "."
        marks = [x for x in (comma, *"'’ ") if texts.str.contains(x, regex=False).any()] or [comma]
        part = f"[{''.join(marks)}]"
        whole = f"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{part}[0-9]{{2,3}})*{part}[0-9]{{3}})"
        number = f"(?:{whole}(?:{point}[0-9]*)?|{point}[0-9]+)(?:[eE][-+]?[0-9]+)?"
        unit = f"(?:(?:{'|'.join(map(re.escape, self.units))})s?)?" if self.units else ""
        is_read = texts.str.fullmatch(rf"\(?[-+−]? ?{unit} ?[-+−(]?{number}\)?-? ?{unit}\)?")
        for dotted in (x for x in self.units if "." in x):
            digits = digits.str.replace(dotted, "")
        digits = digits.str.strip("".join(self.units).replace(".", "") + "s()-+− ")
        for mark in marks:
            digits = digits.str.replace(mark, "")
        digits = digits.str.replace(",", ".") if self.decimal == "," else digits
        numbers = _floats(digits if is_read.all() else digits.where(is_read))
        numbers = numbers.mask(texts.str.contains("^[^0-9]*[-−(]|[0-9]\\)?-[^0-9]*$"), -numbers)
        if infer_dtype(values) != "string":  # A spreadsheet's own numbers need no parsing.
            own = values.mask(np.array([isinstance(x, str | datetime.date) for x in values], bool))
            numbers = pd.to_numeric(own, errors="coerce").astype(float).fillna(numbers)
        if any(self.shifts):
            powers = np.where(texts.str.contains("%"), self.shifts[1], self.shifts[0])
            numbers = (numbers * 10.0**powers).round(12)
        if not is_read.all():
            others = texts[~is_read]
            is_nil = others.str.fullmatch(f"{CURRENCY} ?-|- ?{CURRENCY}")  # So accountants write 0.
            named = others.map({str(trimmed(x)): y for x, y in self.labels}).astype(float)
            numbers = numbers.fillna(named.mask(is_nil, 0))
        return numbers


class Dates(Conversion, frozen=True):
    """Reads text as dates, each by the first of the `strptime` formats that fits it."""

    formats: tuple[str, ...]
    noun: ClassVar[str] = "dates"

    def read(self, values: pd.Series) -> pd.Series:
        is_zoned, texts = any("%z" in x for x in self.formats), texts_of(values)
        dates = pd.Series(pd.NaT, values.index, "M8[us, UTC]" if is_zoned else "M8[us]")
        for form in self.formats:
            if ("%z" in form) == is_zoned and len(left := texts[dates.isna()]):
                more = pd.to_datetime(left, format=form, errors="coerce", utc=is_zoned, cache=False)
                dates = dates.fillna(more.dt.as_unit("us"))
        return dates


class Durations(Conversion, frozen=True):
    """Reads text such as 1h 30m or 26:10:00 as durations."""

    noun: ClassVar[str] = "durations"

    def read(self, values: pd.Series) -> pd.Series:
        if infer_dtype(values) != "string":
            cells = [x - _SHEET_EPOCH if isinstance(x, datetime.datetime) else x for x in values]
            values = pd.Series(cells, values.index, dtype=object)
        texts = texts_of(values)
        is_read = texts.str.fullmatch(f"(?:{DURATION}|{CLOCK})", case=False)
        texts = texts.where(texts.str.startswith("P"), texts.str.lower())
        texts = texts.str.replace(r"([0-9] ?)d\b", r"\1D", regex=True).where(is_read)
        return pd.Series(pd.to_timedelta(texts, errors="coerce")).dt.as_unit("us")


class Times(Conversion, frozen=True):
    """Reads text such as 8:30 pm as times of day."""

    noun: ClassVar[str] = "times of day"

    def read(self, values: pd.Series) -> pd.Series:
        texts = texts_of(values).str.replace(r"(?i)([ap])\.m\.?", r"\1m", regex=True)
        texts = texts.where(texts.str.fullmatch(CLOCK, case=False))
        return pd.to_datetime("2000-01-01 " + texts, format="mixed", errors="coerce").dt.time


def holds_text(column: pd.Series) -> bool:
    """Return whether a column holds text, or mixed objects such as a spreadsheet reader gives."""
    is_category = isinstance(column.dtype, pd.CategoricalDtype)
    values = column.cat.categories if is_category else column
    return infer_dtype(values) in ("string", "mixed", "mixed-integer")


def hashable(column: pd.Series) -> pd.Series:
    """Replace cells that cannot be hashed, such as Stata's missing values, by their text."""
    if column.dtype != object or not infer_dtype(column).startswith("mixed"):
        return column
    return column.map(lambda cell: cell if is_hashable(cell) else str(cell)).astype(object)


def distinct(column: pd.Series) -> pd.Series:
    return pd.Series(np.asarray(hashable(column).dropna().unique(), dtype=object), dtype=object)


def as_strings(values: pd.Series) -> pd.Series:
    """Return the text of each value, in the type on which pandas' string methods are quickest."""
    if infer_dtype(values) == "string":
        with suppress(UnicodeEncodeError):
            return values.astype("str")
    texts = [str(x).encode(errors="replace").decode() for x in values]  # Arrow takes only UTF-8.
    return pd.Series(texts, values.index, dtype="str")


def texts_of(values: pd.Series) -> pd.Series:
    """Return the text of each value, with single plain spaces and none at its ends."""
    texts = as_strings(values)
    if texts.str.contains(f"{_ODD_SPACES}|  |[\uff01-\uff5e]").any():
        texts = texts.str.translate(_FULL_WIDTH)
        texts = texts.str.replace(f"(?:{_ODD_SPACES}| )+", " ", regex=True)
    return texts.str.strip()


def trimmed(level: object) -> object:
    """Return a level without spare spaces, and with one form of letters that look the same."""
    if not isinstance(level, str):
        return level
    return " ".join(unicodedata.normalize("NFC", level).translate(_FULL_WIDTH).split())


def folded(level: object) -> object:
    """Return a `trimmed` level without its case and spaces."""
    return str(trimmed(level)).replace(" ", "").casefold() if isinstance(level, str) else level


def are_missing_markers(values: pd.Series) -> "pd.Series[bool]":
    return texts_of(values).str.fullmatch(f"(?:{NO_VALUE})", case=False)


def _floats(digits: pd.Series) -> pd.Series:
    is_arrow = getattr(digits.dtype, "storage", None) == "pyarrow"  # Arrow's own cast is quicker.
    return (digits.astype("float64[pyarrow]") if is_arrow else digits).astype(float)
