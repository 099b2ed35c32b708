"""Numbers and dates held as text, and the pandas call that mends them.

We do not mend them ourselves: `1,234` and `01/02/2024` can each be read two ways, and a rule on
our reading would not pick the same rows from the analyst's frame.
"""

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import pandas as pd

from syflow_widgets.rules.columns import TIME_OF_DAY
from syflow_widgets.table.notes import listed

_NUMBER = re.compile(r"[-+]?[$€£¥]?\s?[-+]?(\d[\d,.'\s]*|[.,]\d+)([eE][-+]?\d+)?\s?[%$€£¥]?")
# With [0-9] for \d, so that pandas leaves the match to Arrow, which is many times faster.
_PLAIN_NUMBER = r" *[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)? *"
_DECORATION = re.compile(r"[$€£¥%'\s]")
_PADDED_CODE = re.compile(r"0\d+")
_DECIMAL_POINT = re.compile(r"[-+]?(\d*|[1-9]\d{0,2}(,\d{3})+)(\.\d*)?([eE][-+]?\d+)?")
_DECIMAL_COMMA = re.compile(r"[-+]?(\d*|[1-9]\d{0,2}(\.\d{3})+)(,\d*)?([eE][-+]?\d+)?")

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY_AND_MONTH = re.compile(r"(\d\d?)[-/.](\d\d?)([-/.]\d{4}|[-/]\d\d)\b")
_DATE = re.compile(
    rf"{_DAY_AND_MONTH.pattern}|\d{{4}}[-/.]\d\d?[-/.]\d\d?(\b|T)|\d{{4}}-(0\d|1[012])$"
    rf"|(\d\d?[- ])?{_MONTH}[- ]\d",
    re.IGNORECASE,
)
_TIME = re.compile(r"\d\d?(:[0-5]\d){1,2}( ?[ap]\.?m\.?)?", re.IGNORECASE)
_OFFSET = re.compile(r":\d\d(\.\d+)? ?(Z|[-+]\d\d:?\d\d)$")
_MOST_JUDGED = 300
_FEW_TIMES = 100  # Fewer, such as the quarters of an hour, work as levels.
# Only these may be turned into gaps. "none", "3+" or "ongoing" say something.
_NO_VALUE = re.compile(r"[-?.*_]*|#?n\.?/?a\.?|nan|nat|null|missing|unknown", re.IGNORECASE)


@dataclass(frozen=True)
class Mistyping:
    problem: str
    advice: str


def find_mistyping(name: Hashable, column: pd.Series, levels: Sequence[object]) -> Mistyping | None:
    """What a column really holds, judged by some of its distinct values, `levels`."""
    if not any(isinstance(level, str) for level in levels):
        return None
    texts = [str(level).strip() for level in levels[:: len(levels) // _MOST_JUDGED + 1]]
    # A few markers such as "?" weigh more among few values.
    enough = max(2, min(0.8 * len(texts), len(texts) - 2), 0.6 * len(texts))
    dates = [text for text in texts if _DATE.match(text)]
    if len(dates) >= enough:
        words = _words_among(column, _DATE.pattern)
        advice = (
            _advice_on_words(name, column, words, "date")
            if words
            else _date_advice(name, column, dates, texts)
        )
        return Mistyping("dates held as text", advice)
    times = [text for text in texts if _TIME.fullmatch(text)]
    if len(times) >= enough and len(times) > _FEW_TIMES:
        odd = [text for text in texts if not TIME_OF_DAY.fullmatch(text)]
        mend = _assignment(name, f'pd.to_datetime(df[{name!r}], format="mixed").dt.time')
        return Mistyping(
            "times held as text", _advice(name, column, odd, "if they are times of day, ", mend)
        )
    numbers = [text for text in texts if _is_number(text)]
    if len(numbers) >= enough and not any(map(_PADDED_CODE.fullmatch, numbers)):
        words = _words_among(column, _PLAIN_NUMBER + "$")
        words = [word for word in words if not _is_number(word)]
        advice = (
            _advice_on_words(name, column, words, "number")
            if words
            else _number_advice(name, column, numbers)
        )
        return Mistyping("numbers held as text", advice)
    return None


def _words_among(column: pd.Series, usual: str) -> list[str]:
    """The values, in any row, that neither start as `usual` ones do nor mark a gap."""
    texts = pd.Series(column.dropna().unique()).astype("str").str.strip()
    others = texts[~texts.str.match(usual, case=False)]
    return [text for text in others if not _NO_VALUE.fullmatch(text)]


def _advice_on_words(name: Hashable, column: pd.Series, words: list[str], kind: str) -> str:
    return (
        f"{name!r} also has {_examples(column, words)}, which converting "
        f"would erase. Replace each with the {kind} that it stands for and then convert, or name "
        "the column in categorical=."
    )


def _is_number(text: str) -> bool:
    if len(text) > 40 or not _NUMBER.fullmatch(text):
        return False
    bare = _DECORATION.sub("", text)
    return bool(_DECIMAL_POINT.fullmatch(bare) or _DECIMAL_COMMA.fullmatch(bare))


def _number_advice(name: Hashable, column: pd.Series, numbers: list[str]) -> str:
    bare = [_DECORATION.sub("", text) for text in numbers]
    steps = "" if bare == numbers else f'.str.replace(r"{_DECORATION.pattern}", "", regex=True)'
    proviso = ""
    if not all(map(_DECIMAL_POINT.fullmatch, bare)):
        steps += '.str.replace(".", "")' if any("." in text for text in bare) else ""
        steps += '.str.replace(",", ".")'
    elif any("," in text for text in bare):
        steps += '.str.replace(",", "")'
        proviso = "if its commas mark thousands, "
    if steps and not all(isinstance(value, str) for value in column.iloc[:1000].dropna()):
        steps = '.astype("str")' + steps
    mend = _assignment(name, f'pd.to_numeric(df[{name!r}]{steps}, errors="coerce")')
    # Where the format is at fault, the first rows show it. A stray marker may be anywhere.
    texts = column.dropna().iloc[: 1000 if steps else None].astype("str")
    offending = texts[~texts.str.fullmatch(_PLAIN_NUMBER)].iloc[:1000]
    return _advice(name, column, offending.unique().tolist(), proviso, mend)


def _date_advice(name: Hashable, column: pd.Series, dates: list[str], texts: list[str]) -> str:
    pairs = [(int(m[1]), int(m[2])) for m in map(_DAY_AND_MONTH.match, dates) if m]
    options, proviso = "", ""
    if any(first > 12 for first, _ in pairs):
        options += ", dayfirst=True"
    elif pairs and all(second <= 12 for _, second in pairs):
        proviso = "if the month comes first (or else add dayfirst=True), "
    if any(map(_OFFSET.search, dates)):
        options += ", utc=True"
    strays = [text for text in texts if not _DATE.match(text)]
    call = f'pd.to_datetime(df[{name!r}], format="mixed"{options}, errors="coerce")'
    return _advice(name, column, strays or dates[:1], proviso, _assignment(name, call))


def _assignment(name: Hashable, call: str) -> str:
    return f"df[{name!r}] = {call}"


def _advice(
    name: Hashable, column: pd.Series, offending: Sequence[object], proviso: str, mend: str
) -> str:
    problem = (
        f"{name!r} has {_examples(column, offending)}" if offending else f"{name!r} is all text"
    )
    return f"{problem}; {proviso}mend it with `{mend}`."


def _examples(column: pd.Series, values: Sequence[object]) -> str:
    """Of a single row's value only the form shows, since it may be somebody's data."""
    counts = column.astype("str").str.strip().value_counts()
    texts = [str(value).strip() for value in values[:_MOST_JUDGED]]
    if shared := [x[:40] for x in texts if counts.get(x, 0) > 1 or _NO_VALUE.fullmatch(x)]:
        return f"values such as {listed(shared[:3])}"
    forms = (re.sub(r"[^\W\d]+", "abc", re.sub(r"\d", "#", text[:40])) for text in texts)
    return f"values of the form {listed([*dict.fromkeys(forms)][:2])}"
