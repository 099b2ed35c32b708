"""Infers the conversion that a column's text needs, or why it has no single reading.

The look of the values gives the possible readings. One is chosen only if it reads all but a few
cells, and no other reading of them is as good.
"""

import datetime
import re
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from msgspec import Struct, structs
from pandas.tseries.api import guess_datetime_format

from syflow_widgets.rules.conversions import (
    CLOCK,
    CURRENCY,
    DURATION,
    Amounts,
    Conversion,
    Dates,
    Durations,
    Times,
    are_missing_markers,
    as_strings,
    hashable,
    texts_of,
)

MOST_JUDGED = 400  # Of more distinct values than this, a sample is judged.
FEW_SHARE, FEW_CELLS = 0.05, 3  # At most this share of the cells, or this number, are a few.
MOST_CODES = 30  # Among so few distinct values, a word that is as common as they are is a level.
LAST_LIKELY_YEAR = 2050  # A two-digit year past this may as well be of the century before.

_AMOUNT = (
    rf"^\(?[-+−]? ?(?P<currency>{CURRENCY}?) ?[-+−(]?"
    r"(?P<digits>[0-9](?:[0-9,.]|['’ ][0-9]{3})*(?:[eE][-+]?[0-9]+)?|[.,][0-9]+)\)?-?"
    rf"(?P<unit> ?(?:%|{CURRENCY}|[A-Za-zµ°][A-Za-z/²³]{{0,7}})|)\)?$"
)
_OPEN_END = re.compile(
    r"(?P<before>[<>≤≥]=? ?|(?:[^\W\d]+ ){0,3})[$€£]?(?P<number>[0-9][0-9,.]*)"
    r"(?P<after> ?\+)?(?: [^\W\d]+){0,4}"
)
_BELOW, _ABOVE = ("<", "under", "below", "less than"), (">", "over", "above", "more than")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = (
    r"(?:[a-z]{3,9},? )?(?:[0-9]{1,2}[-/.][0-9]{1,2}[-/.][0-9]{2}|[0-9]{4}[-/.][0-9]{1,2}[-/.][0-9]"
    rf"|[0-9]{{4}}-[0-9]{{2}}$|(?:[0-9]{{1,2}}[- /])?{_MONTH}[- /][0-9])"
)
_SHORT_YEARS = [f"%d{x}{month}{x}%y" for x in "/-. " for month in ("%m", "%b")]
_CONVERT = "Convert it with pd.to_datetime, and say which in format=."


class Unreadable(Struct, frozen=True, tag="unreadable"):
    """The reason why a column's text is not converted: what it has, and what to do about that."""

    problem: str
    advice: str
    are_codes: bool = False  # Whether its values serve as levels, however many they are.


class Cells:
    """The distinct values of a column that are no markers of a missing value.

    Attributes:
        values: All of them or, if they are more than `most`, the commonest, some that are evenly
            spaced, and some of each length, which shows rare formats.
        rows: How many of the column's rows each stands for.
    """

    def __init__(self, column: pd.Series, most: int = MOST_JUDGED) -> None:
        codes, found = hashable(column).factorize()
        counts = np.bincount(codes[codes >= 0], minlength=len(found))
        rows, step = counts.astype(float), len(found) // most + 1
        chosen = np.arange(0, len(found), step)
        if step > 1:
            common = np.flatnonzero(counts > counts.sum() / most)
            rows[:] = 1e-9
            rows[chosen], rows[common] = counts[chosen] * step, counts[common]
            lengths = as_strings(pd.Series(found, dtype=found.dtype)).str.len()
            chosen = np.unique([*chosen, *common, *lengths.drop_duplicates().index[:most]])
        values = pd.Series(np.asarray(found[chosen], dtype=object), dtype=object)
        is_kept = ~are_missing_markers(values).to_numpy(dtype=bool)
        self.column, self.is_sample, self.has_markers = column, step > 1, not is_kept.all()
        self.values, self.rows = values[is_kept].reset_index(drop=True), rows[chosen][is_kept]
        self.texts = texts_of(self.values)

    def count(self, mask: Any) -> float:
        """Return the number of rows that the marked values stand for."""
        return float(self.rows[np.asarray(mask, dtype=bool)].sum())

    def are_few(self, mask: Any) -> bool:
        total = self.rows.sum()
        return bool(self.count(mask) <= max(FEW_SHARE * total, min(FEW_CELLS, total / 5)))

    def are_most(self, mask: Any) -> bool:
        """Return whether the marked values are nearly all rows, or most of the distinct values."""
        needed = max(0.6 * len(mask), min(0.8 * len(mask), len(mask) - 2))
        return bool(np.sum(mask) >= 2 and (np.sum(mask) >= needed or self.are_few(~mask)))

    def unreadable(self, problem: str, mask: Any, advice: str) -> Unreadable:
        """Return a reason in which examples of the marked values fill the `{}` of `problem`."""
        return Unreadable(problem.format(examples_of(self.column, self.values[mask])), advice)


def examples_of(column: pd.Series, values: pd.Series) -> str:
    """List example values for a message. Unique ones may be private, so only their form shows."""
    column, values = hashable(column), values.iloc[:MOST_JUDGED]
    counts = column[column.isin(values)].astype(object).value_counts()
    shown = [str(x).strip()[:40] for x in values if counts.get(x, 0) > 1][:3]
    forms = (re.sub(r"[^\W\d]+", "abc", re.sub(r"\d", "#", str(x).strip()[:40])) for x in values)
    return " and ".join(map(repr, shown or [*dict.fromkeys(forms)][:2]))


def find_conversion(column: pd.Series, is_strict: bool = False) -> Conversion | Unreadable | None:
    """Infer a column's conversion. None means that it holds labels or free text.

    One word among many numbers or dates becomes missing however common it is, which loses nothing
    in a feature. With `is_strict`, as for a target, only a few cells may.
    """
    found = _choose(cells := Cells(column), is_strict)
    if isinstance(found, Unreadable) and cells.is_sample:  # A single cell may settle it.
        return _choose(Cells(column, len(column) + 1), is_strict)
    return found


def readings_of(cells: Cells) -> Sequence[Conversion]:
    """Return the conversions that the look of the values allows, all of one kind."""
    texts = cells.texts
    are_decades = texts.str.fullmatch("[0-9]{1,3}0s").all()
    if are_decades or not cells.are_most(texts.str.contains("[0-9]")):
        return []
    in_sheet = [isinstance(x, datetime.time) or getattr(x, "year", 0) == 1900 for x in cells.values]
    if cells.are_most(np.array(in_sheet)) and any(hasattr(x, "year") for x in cells.values):
        return [Durations()]
    if cells.are_most(texts.str.match(_DATE, case=False)):
        return _date_readings(texts)
    if cells.are_most(texts.str.fullmatch(CLOCK, case=False)):
        return [Times(), Durations()]
    parts = texts.str.extract(_AMOUNT)
    are_spans = texts.str.fullmatch(f"(?:{DURATION})", case=False)
    # A lone m may be metres or millions, and "3 days" is a number with a unit.
    units = {*parts["unit"][are_spans].fillna("several").str.lower()}
    is_one_unit = units <= {"m", " m"} or (len(units) == 1 and min(units).startswith(" "))
    if cells.are_most(are_spans) and not is_one_unit:
        return [Durations()]
    if not cells.are_most(parts["digits"].notna()):
        return []
    named = _units(parts)
    rows = pd.Series(cells.rows).groupby(named.where(named != "")).sum()
    own = parts[named == rows.idxmax()].iloc[0] if len(rows) else dict.fromkeys(parts, "")
    symbols = own["currency"], own["unit"].strip().removesuffix("s") or own["unit"].strip()
    return [Amounts(".", tuple(filter(None, symbols))), Amounts(",", tuple(filter(None, symbols)))]


def _units(parts: pd.DataFrame) -> pd.Series:
    return (parts["currency"] + parts["unit"]).str.strip().str.replace(r"\Bs$", "", regex=True)


def _choose(cells: Cells, is_strict: bool) -> Conversion | Unreadable | None:
    if not (readings := readings_of(cells)):
        return None
    choose: Any = {Dates: _dates, Amounts: _amounts, Times: _clock}.get(type(readings[0]))
    found = choose(cells, readings) if choose else readings[0]
    if not isinstance(found, Conversion):
        return found if isinstance(found, Unreadable) else None
    strays = found.read(cells.values).isna().to_numpy()
    if not strays.any():
        return found
    usual = np.median(cells.rows[~strays]) if not strays.all() else 0
    is_level = len(strays) <= MOST_CODES and cells.rows[strays].max() >= max(usual / 2, FEW_CELLS)
    commonest = np.arange(len(strays)) == (cells.rows * strays).argmax()
    is_word = not is_strict and not cells.texts[commonest].str.contains("[0-9]").any()
    if not is_level and cells.are_few(strays & ~(commonest & is_word)):
        return found
    advice = "Mend those values, or name the column in categorical=."
    return cells.unreadable(f"{found.noun} held as text, but also {{}}", strays, advice)


def _rivals(cells: Cells, readings: Sequence[Conversion]) -> list[tuple[Any, pd.Series]]:
    """Return the reading of the most rows, and any that reads them otherwise and nearly as well."""
    tried = [(each, each.read(cells.values)) for each in readings]
    (best, own), *others = sorted(tried, key=lambda each: cells.count(each[1].isna()))
    return [(best, own)] + [
        (each, read)
        for each, read in others
        if not read.equals(own)
        and 10 * cells.count(read.notna() & own.isna()) >= cells.count(own.notna() & read.isna())
    ]


def _clock(cells: Cells, readings: Sequence[Conversion]) -> Conversion | Unreadable:
    strays = Times().read(cells.values).isna() & cells.texts.str.fullmatch(CLOCK, case=False)
    is_short = cells.texts.str.count(":") == 1
    if not strays.any() or (is_short.any() and cells.count(strays) <= 1):
        return readings[0]
    problem = "durations such as {}, which may be hours and minutes or minutes and seconds"
    advice = "Write them as hours:minutes:seconds."
    return cells.unreadable(problem, strays, advice) if is_short.any() else readings[1]


def _date_readings(texts: pd.Series) -> list[Dates]:
    """Return the readings with the day first, with the month first, and with a short year first."""
    shapes = texts.str.replace("[0-9]", "0", regex=True).str.replace("[A-Za-z]", "a", regex=True)
    examples = texts.groupby(shapes).head(3).iloc[:MOST_JUDGED]
    forms = dict.fromkeys(form for text in examples for form in _formats(text))
    numbers, short = r"%[dm](\W)%[dm](?=\W%[Yy])", r"%d(\W%[mb]\W)%y"
    orders = (numbers, r"%d\1%m"), (numbers, r"%m\1%d"), (short, r"%y\1%d")
    found = (Dates(tuple(dict.fromkeys(re.sub(*order, x) for x in forms))) for order in orders)
    return [*dict.fromkeys(found)][: 3 if any("%y" in x for x in forms) else 2]


def _formats(text: str) -> Iterator[str]:
    day, _, clock = text.partition(" ") if ":" in text else (text, "", "")
    time = ["", " %H:%M", " %H:%M:%S"][min(clock.count(":"), 2)]
    time = time.replace("%H", "%I") + " %p" if clock.lower().endswith("m") else time
    for short in _SHORT_YEARS:
        pattern = re.sub("%[dm]", "[0-9]{1,2}", re.escape(short)).replace("%y", "[0-9]{2}")
        if re.fullmatch(pattern.replace("%b", "[A-Za-z]{3}"), day):
            yield short + time
            return
    with warnings.catch_warnings(action="ignore"):  # pandas warns if the day comes first.
        form = guess_datetime_format(text)
    if month := re.fullmatch(r"[A-Za-z]+([- /])[0-9]{4}", text):  # pandas has no guess for these.
        form = f"%b{month[1]}%Y"
    if form:  # "May" is both a short name and a long one, so try both.
        yield from (form, form.replace("%B", "%b"), form.replace("%b", "%B"))


def _dates(cells: Cells, readings: Sequence[Dates]) -> Conversion | Unreadable | None:
    if cells.are_most(are_pairs := cells.texts.str.fullmatch("[0-9]{4}-[0-9]{2}")):
        year, part = (cells.texts[are_pairs].str[x].astype(int) for x in (slice(4), slice(5, 7)))
        if not part.between(1, 12).all() or ((year + 1) % 100 == part).all():
            return None  # These are weeks or seasons, and not months.
    if any("%y" in x for x in readings[0].formats):
        # Of the two outer numbers, the day is the one that takes clearly more values.
        ends = cells.texts.str.extract(r"^([0-9]+)\W\w+\W([0-9]{2})\b").nunique().tolist()
        has_names = any("%b" in x for x in readings[0].formats)
        year_first = [x for x in readings if any(form.startswith("%y") for form in x.formats)]
        fits = all(cells.are_few(x.read(cells.values).isna()) for x in year_first)
        if year_first and fits and ends[1] >= max(28, ends[0] + 4):
            readings = year_first
        elif has_names or not fits or ends[0] >= min(max(12, 2 * ends[1]), max(28, ends[1] + 4)):
            readings = [x for x in readings if x not in year_first]
    (best, dates), *rivals = _rivals(cells, readings)
    if rivals:
        has_year = any(x.startswith("%y") for each in (best, rivals[0][0]) for x in each.formats)
        first = "the year first or last" if has_year else "the day or the month first"
        return cells.unreadable(f"dates such as {{}}, with {first}", dates.notna(), _CONVERT)
    is_late = dates.dt.year > LAST_LIKELY_YEAR
    if any("%y" in x for x in best.formats) and is_late.any():
        problem = "dates such as {}, which lack their century"
        return cells.unreadable(problem, is_late, "Write the years in full.")
    return Dates(best.formats)


def _amounts(cells: Cells, readings: Sequence[Amounts]) -> Conversion | Unreadable | None:
    parts, units = cells.texts.str.extract(_AMOUNT), readings[0].units
    named, digits = _units(parts).fillna(""), parts["digits"].fillna("")
    has_marks = digits.str.contains("[.,]")
    if _are_keys(cells):
        return None
    kinds = named[named != ""].drop_duplicates()
    is_word = parts["unit"].str.fullmatch(" [A-Z][a-z]+|[A-Za-z]+", na=False) & (named != "")
    is_word &= ~named.str.fullmatch(CURRENCY)
    is_one_unit = len(kinds) == 1 and cells.are_few(named == "")
    is_spaced = parts["unit"].str.startswith(" ", na=False).any()
    is_one_unit &= bool(is_spaced or kinds.str.islower().all())
    if not cells.are_few(is_word) and not has_marks.any() and not is_one_unit:
        return None  # These are names, such as 12B, 3rd or 12 Street.
    if len(kinds) > 1 and not cells.are_few((named != "") & ~named.str.contains(_any_of(units))):
        advice = "Convert them to one unit, or name the column in categorical=."
        return cells.unreadable("numbers in several units, such as {}", kinds.index, advice)
    if cells.are_few(named != "") and is_word.any():  # A slip such as 12a has no unit.
        readings = [Amounts(each.decimal) for each in readings]
    (best, numbers), *rivals = _rivals(cells, readings)
    is_dotted = cells.texts.str.fullmatch(r"[0-9]+(\.[0-9]+){2,}")
    if not cells.are_few(numbers.isna() & is_dotted) or cells.are_most(numbers.isna()):
        return None  # These are versions such as 1.2.3, or telephone numbers.
    if rivals:
        # If the mark were a decimal point, all values would have it or none would end in zero.
        is_whole = (~has_marks & (digits != "")).any() and digits[has_marks].str.endswith("0").any()
        is_money = any(re.fullmatch(CURRENCY, x) for x in units)
        if not (is_whole or is_money) or not numbers.isna().equals(rivals[0][1].isna()):
            problem = "numbers such as {}, whose mark may part thousands or decimals"
            advice = "Read the file again with thousands= or decimal=."
            return cells.unreadable(problem, has_marks, advice)
        best = readings[int(digits.str.contains(".", regex=False).any())]
        numbers = best.read(cells.values)
    if not units and (are_codes := _dotted_codes(cells, numbers)).any():
        problem = "values such as {}, which are codes if a zero at the end counts, and else numbers"
        reason = cells.unreadable(problem, are_codes, "For numbers, convert it with pd.to_numeric.")
        return structs.replace(reason, are_codes=True)
    best = structs.replace(best, labels=open_ends(cells, best, numbers))
    return _with_fractions(cells, best, numbers.abs()) if "%" in best.units else best


def _are_keys(cells: Cells) -> bool:
    """Return whether digits are codes: they keep zeros in front, or would merge as floats."""
    is_padded, widths = cells.texts.str.fullmatch("0[0-9]+"), cells.texts.str.len()
    are_padded = not cells.are_few(is_padded) or cells.are_most(widths.isin(widths[is_padded]))
    return are_padded or bool(cells.texts.str.fullmatch("[0-9]{16,}").any())


def _any_of(units: Sequence[str]) -> str:
    return "^" + " ?".join(map(re.escape, units)) + "$"


def _dotted_codes(cells: Cells, numbers: pd.Series) -> "pd.Series[bool]":
    """Mark the values whose last zero tells one code from another, as in versions 1.1 and 1.10."""
    after = cells.texts.str.extract(r"^[0-9]+\.([0-9]+)$")[0].where(cells.rows >= 2).fillna("")
    is_padded, is_short = after.str.fullmatch("[0-9]+0"), after.str.len() == 1
    are_texts = all(isinstance(x, str) for x in cells.values)
    if not (is_padded.any() and is_short.any() and are_texts):
        return is_padded & False
    twins = numbers.isin(numbers[is_padded]) & numbers.isin(numbers[is_short]) & (after != "")
    # The parts after the point count 8, 9, 10, 11. Those of prices have gaps, or zeros in front.
    counted = np.unique(after[after != ""].str[:9].astype(int))
    is_count = np.diff(counted).max(initial=0) < 10 and counted[-1] < 90
    if is_count and not after.str.fullmatch("0[0-9]+").any():
        return twins if twins.any() else is_padded
    # A writer who pads numbers pads any of them, so twins would be the rule and not the exception.
    is_common = cells.rows >= 10
    short = is_short & is_common
    are_rare = 3 * (twins & short).sum() < short.sum()
    return twins & bool(are_rare and (twins & is_padded & is_common).any())


def _with_fractions(cells: Cells, amounts: Amounts, sizes: pd.Series) -> Conversion | Unreadable:
    """Decide by their sizes whether the bare numbers among percentages are fractions of 1."""
    has_sign = cells.texts.str.contains("%")
    is_bare = ~has_sign & (sizes > 0)
    signed, bare = sizes[has_sign & (sizes > 0)], sizes[is_bare]
    if signed.empty or bare.empty:
        return amounts
    ratio, is_few = signed.median() / bare.median(), cells.are_few(is_bare)
    if ratio > (10 if is_few else 20):
        is_most = cells.count(has_sign) >= cells.count(is_bare)
        return structs.replace(amounts, shifts=(2, 0) if is_most else (0, -2))
    if is_few or (ratio < 5 and (bare < 1).mean() < (signed < 1).mean() + 0.2):
        return amounts
    problem = "percentages, and numbers such as {} that may be percentages or fractions of 1"
    return cells.unreadable(problem, is_bare, "Write all of them with % or all without.")


def open_ends(cells: Cells, amounts: Amounts, numbers: pd.Series) -> tuple[tuple[str, float], ...]:
    """Pair each label at an end of the `numbers`, such as "under 18", with a number in order."""
    least, most, is_whole = numbers.min(), numbers.max(), not (numbers.dropna() % 1).any()
    labels = []
    for label in cells.values[numbers.isna()].iloc[:MOST_JUDGED]:
        if not (match := _OPEN_END.fullmatch(" ".join(str(label).lower().split()))):
            continue
        number = float(amounts.read(pd.Series([match["number"]])).iloc[0])
        before, reach = match["before"].strip(), (most - least) / 4
        is_signed = bool(match["after"]) or (bool(before) and not before[0].isalpha())
        # In any language, a label beside the very number that it names means values beyond it.
        is_beyond = bool(before) and before[0].isalpha()
        if number <= least and (before in _BELOW or (is_beyond and number == least)):
            labels.append((label, number - 1 if is_whole else number / 2))
        elif number >= most and (before in _ABOVE or (is_beyond and number == most)):
            labels.append((label, number + is_whole))
        elif 0 <= max(least - number, number - most) <= (np.inf if is_signed else reach):
            labels.append((label, number))
    return tuple(labels)
