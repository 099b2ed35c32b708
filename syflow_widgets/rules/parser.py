"""Parses rule text into conditions, by recursive descent. Nothing is evaluated.

either     = all ("or" all)*
all        = term ("and" term)*
term       = "not" term | "(" either ")" | comparison
comparison = value operator subject [operator value] | subject [method | operator value]
subject    = column (".struct.field" "(" text ")")* [".dt." part]
"""

import datetime
import re
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal

import pandas as pd

from syflow_widgets.rules.columns import TIME_OF_DAY
from syflow_widgets.rules.conditions import (
    Condition,
    Interval,
    Levels,
    Missing,
    intersect,
    negate,
    unite,
)
from syflow_widgets.rules.frames import did_you_mean
from syflow_widgets.rules.literals import BARE_NAME
from syflow_widgets.rules.parts import (
    LINK,
    MONTHS,
    WEEKDAYS,
    DatePart,
    Field,
    Part,
    is_word,
    word_pattern,
)

MAX_LENGTH = 100_000

_TOKEN = re.compile(
    rf"""
      (?P<space>\s+)
    | (?P<cell>-?[$€£][0-9][0-9,.]*|[0-9][0-9,.]*%|[0-9]+(?::[0-9]{{2}})+|[0-9]+(?:[-/][0-9]+){{2}})
    | (?P<number>(?:[0-9](?:_?[0-9])*\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
    | (?P<raw>r"(?:[^"\\]|\\.)*+"|r'(?:[^'\\]|\\.)*+')
    | (?P<word>{BARE_NAME.pattern})
    | (?P<backticked>`(?:[^`]|``)*+`)
    | (?P<string>"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+')
    | (?P<symbol>[<>=!]=|[-+<>=&|~()\[\],.≤≥≠−])
    """,
    re.VERBOSE | re.DOTALL,
)
_ESCAPE = re.compile(
    r"\\(?:[\\'\"abfnrtv]|x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4})"
)
# Thousands separators count only beside a comparison: in a list, 1,000 is two numbers.
_THOUSANDS = re.compile(r"(?P<number>[0-9]{1,3}(?:,[0-9]{3})+(?:\.[0-9]+)?)(?![0-9,.%])")
_ENDS_IN_COMPARISON = re.compile(r"[<>=≤≥≠]\s*[-+−]?\s*$")
_STARTS_WITH_COMPARISON = re.compile(r"\s*[<>≤≥]")
_SIGNS = {"≤": "<=", "≥": ">=", "≠": "!=", "−": "-"}
_CONSTANTS = {"True": True, "False": False, "None": None, "inf": float("inf")}
_WORDS = ("and", "or", "not", "in")
_OPERATORS = {"&": "and", "|": "or", "~": "not", **_SIGNS} | {
    spelling: word for word in _WORDS for spelling in (word, word.upper())
}
_MAX_DIGITS = 300  # Any such number fits a float.


class RuleSyntaxError(ValueError):
    """Text that is not a rule. `position` is the index of the character where it goes wrong."""

    def __init__(self, problem: str, text: str, position: int) -> None:
        super().__init__(problem, text, position)
        self.problem, self.text, self.position = problem, text, position

    def __str__(self) -> str:
        start = max(0, self.position - 50)
        excerpt = re.sub(r"\s", " ", self.text[start : self.position + 30])
        pointer = " " * (self.position - start) + "^"
        return f"{self.problem} (at character {self.position + 1})\n  {excerpt}\n  {pointer}"


@dataclass(frozen=True)
class Token:
    kind: Literal["name", "value", "symbol", "end"]
    value: Any
    position: int


def tokenize(text: str) -> Iterator[Token]:
    """Yield the tokens of `text`, and then one that marks its end."""
    if len(text) > MAX_LENGTH:
        problem = f"The rule has {len(text):,} characters; the limit is {MAX_LENGTH:,}."
        raise RuleSyntaxError(problem, text, MAX_LENGTH)
    position = 0
    while position < len(text):
        match = _with_thousands(text, position) or _TOKEN.match(text, position)
        if match is None:
            raise RuleSyntaxError(_stray(text[position]), text, position)
        if match.lastgroup == "number" and len(match[0]) > _MAX_DIGITS:
            raise RuleSyntaxError(
                f"The limit for a number is {_MAX_DIGITS} digits.", text, position
            )
        if match.lastgroup != "space":
            yield _token(match)
        position = match.end()
    yield Token("end", None, position)


def _with_thousands(text: str, position: int) -> re.Match[str] | None:
    match = _THOUSANDS.match(text, position)
    is_compared = match and (
        _ENDS_IN_COMPARISON.search(text, max(position - 20, 0), position)
        or _STARTS_WITH_COMPARISON.match(text, match.end())
    )
    return match if is_compared else None


def _token(match: re.Match[str]) -> Token:
    text, position = match[0], match.start()
    match match.lastgroup:
        case "number":
            plain = text.replace("_", "").replace(",", "")
            return Token("value", int(plain) if plain.isdigit() else float(plain), position)
        case "string":
            return Token("value", _ESCAPE.sub(_unescape, text[1:-1]), position)
        case "cell":  # As a table shows an amount, a time or a date, so it needs no quotes.
            return Token("value", text, position)
        case "raw":
            return Token("value", text[2:-1], position)
        case "backticked":
            return Token("name", text[1:-1].replace("``", "`"), position)
        case "word" if text in _CONSTANTS:
            return Token("value", _CONSTANTS[text], position)
        case "word" if text not in _OPERATORS:
            return Token("name", text, position)
    return Token("symbol", _OPERATORS.get(text, text), position)


def _unescape(escape: re.Match[str]) -> str:
    return escape[0].encode().decode("unicode_escape")


def _stray(char: str) -> str:
    if char in "\"'`":
        return f"This {char} is never closed."
    if char == "@":
        return "A rule cannot refer to a variable. Write its value."
    if char in "“”‘’":  # noqa: RUF001
        return 'Use straight quotes: "like this".'
    return f"A rule has no use for {char!r}. If it is part of a name, put the name in backticks."


MAX_NESTING = 50
MAX_COMPARISONS = 500

_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}
_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T].*)?")
_DURATION = re.compile(r"-?\d+ days( [-+]?\d\d:.*)?")
_DATE_PARTS: dict[str, DatePart] = {"hour": "hour", "day": "day", "month": "month"}
_DATE_PARTS |= dict.fromkeys(("dayofweek", "day_of_week", "weekday", "day_name"), "weekday")
_DATE_PARTS["month_name"] = "month"
_NUMBERS = {name: j for j, name in enumerate(WEEKDAYS)}, {x: j for j, x in enumerate(MONTHS, 1)}
_WORD_EXAMPLE = r'str.contains(r"\bslow\b", case=False, na=False)'


def parse_subject(text: str) -> Hashable:
    """Parse what a condition is about, such as `day.dt.hour`."""
    return _Parser(text).lone_subject()


def parse_conditions(text: str) -> list[Condition]:
    """Parse a rule into its conditions, one for each subject, in the order of the text."""
    return _Parser(text).rule()


class _Parser:
    def __init__(self, text: str) -> None:
        self._text = text
        self._tokens = tokenize(text)
        self._next = next(self._tokens)
        self._comparisons = 0

    def rule(self) -> list[Condition]:
        conditions = [] if self._next.kind == "end" else self._either(depth=0)
        if self._next.kind != "end":
            raise self._error('Expected "and", or the end of the rule.')
        return conditions

    def lone_subject(self) -> Hashable:
        subject, method = self._subject()
        if method or self._next.kind != "end":
            raise self._error("Expected the end of the name.", method)
        return subject

    def _either(self, depth: int) -> list[Condition]:
        left = self._all(depth)
        while operator := self._accept("or"):
            right = self._all(depth)
            united = unite(left[0], right[0]) if len(left) == len(right) == 1 else None
            if united is None:
                raise self._error(
                    '"or" can only join one column\'s levels, its two ends or its missing values, '
                    "as in (age < 18 or age >= 65). Write other alternatives as separate rules.",
                    operator,
                )
            left = [united]
        return left

    def _all(self, depth: int) -> list[Condition]:
        found: dict[object, Condition] = {}
        while True:
            start = self._next
            for condition in self._term(depth):
                earlier = found.get(condition.feature)
                with self._errors_at(start):
                    found[condition.feature] = (
                        intersect(earlier, condition) if earlier else condition
                    )
            if not self._accept("and"):
                return list(found.values())

    def _term(self, depth: int) -> list[Condition]:
        if depth > MAX_NESTING:
            raise self._error(f"The rule is nested too deeply; the limit is {MAX_NESTING} levels.")
        if operator := self._accept("not"):
            inner = self._term(depth + 1)
            opposite = negate(inner[0]) if len(inner) == 1 else None
            if opposite is None:
                raise self._error("The opposite of this is not one rule. Write two.", operator)
            return [opposite]
        if self._accept("("):
            inner = self._either(depth + 1)
            self._expect(")")
            return inner
        self._comparisons += 1
        if self._comparisons > MAX_COMPARISONS:
            raise self._error(
                f"The limit is {MAX_COMPARISONS} comparisons. List levels with in [...]."
            )
        with self._errors_at(self._next):
            return [self._column_first() if self._next.kind == "name" else self._value_first()]

    def _value_first(self) -> Condition:
        value = self._value("Expected a condition, such as age >= 18.")
        if operator := self._accept("not", "in"):
            if operator.value == "not":
                self._expect("in")
            return Levels(Part(self._subject()[0], "tag", value), [operator.value == "in"])
        operator = self._accept(*_MIRRORED)
        if operator is None:
            raise self._error(
                "Expected a comparison. A name that is no plain word needs backticks."
            )
        name, method = self._subject()
        as_dates = method is not None
        if method and (method.value != "astype" or not _are_dates(self._values())):
            raise self._error('Only astype("datetime64[us]") may stand between two bounds.')
        condition = _comparison(name, _MIRRORED[operator.value], value, as_dates)
        if operator := self._accept(*_MIRRORED):
            return intersect(condition, _comparison(name, operator.value, self._value()))
        return condition

    def _column_first(self) -> Condition:
        name, method = self._subject()
        if method and method.value in ("str.contains", "str.get_dummies", "list.contains"):
            return (
                self._word(name, method)
                if method.value == "str.contains"
                else self._tag(name, method)
            )
        if method:
            return self._method(name, method)
        if self._next.kind in ("name", "value"):
            raise self._error("Expected a comparison. A name with spaces needs `backticks`.")
        return self._test(name) or Levels(name, [True])

    def _subject(self) -> tuple[Hashable, Token | None]:
        """Parse a column with any fields and part, and then the name of a method, if it has one."""
        if self._next.kind != "name":
            raise self._error("Expected the name of a column.")
        subject: Hashable = self._advance().value
        for _ in range(MAX_NESTING):
            if not self._accept("."):
                return subject, None
            method = self._advance()
            if method.value not in ("dt", "struct", "str", "list") or not self._accept("."):
                return subject, method
            if isinstance(subject, Part):
                raise self._error("A part of a date has no parts of its own.", method)
            name = f"{method.value}.{self._advance().value}"
            if name in ("struct.field", "str.get"):
                subject = Field(subject, self._text_argument())
            elif method.value == "dt":
                subject = self._date_part(subject, name.removeprefix("dt."), method)
            else:
                return subject, Token("name", name, method.position)
        raise self._error(f"The limit is {MAX_NESTING} fields within one another.")

    def _date_part(self, column: Hashable, name: str, token: Token) -> Part:
        if name not in _DATE_PARTS:
            raise self._error(f"Rules know no dt.{name}.{did_you_mean(name, _DATE_PARTS)}", token)
        if self._accept("("):
            self._expect(")")
        return Part(column, _DATE_PARTS[name])

    def _text_argument(self) -> str:
        start, (text, *others) = self._next, self._values()
        if others or not isinstance(text, str):
            raise self._error('Expected one text in "quotes".', start)
        return text

    def _word(self, column: Hashable, method: Token) -> Condition:
        """Parse the arguments of `str.contains`, which must say what `word_pattern` would."""
        self._expect("(")
        pattern, options = str(self._value()).replace("\b", r"\b"), {}
        while self._accept(","):
            option = self._advance().value
            self._expect("=")
            options[option] = self._value()
        self._expect(")")
        words = LINK, pattern.replace(r"\b", ""), pattern[1:-1]
        word = next((x for x in words if is_word(x) and word_pattern(x) == pattern), None)
        if word is None or {"na": False} | options != {"na": False, "case": False}:
            problem = f"Rules find whole words in any case. Write {_WORD_EXAMPLE}, or"
            raise self._error(f'{problem} in a session just "slow" in {column}.', method)
        return Levels(Part(column, "word", word), [True])

    def _tag(self, column: Hashable, method: Token) -> Condition:
        if method.value == "list.contains":
            self._expect("(")
            part = Part(column, "tag", self._value())
            self._expect(")")
            return Levels(part, [True])
        separator = self._text_argument()
        part = Part(column, "tag", self._text_argument(), separator)
        self._expect("==")
        return Levels(part, [self._value()])

    def _test(self, name: Hashable, as_text: bool = False) -> Condition | None:
        """Parse the comparison or the list of levels that follows a column's name, if any."""
        if self._accept("not"):
            self._expect("in")
            return _membership(name, self._values(), negated=True, as_text=as_text)
        if self._accept("in"):
            return _membership(name, self._values(), as_text=as_text)
        if operator := self._accept("==", "!="):
            values = self._values() if self._is_at("[") else [self._value()]
            return _membership(name, values, negated=operator.value == "!=", as_text=as_text)
        if self._is_at("="):
            raise self._error("Use == to compare.")
        if self._is_at("-", "+"):
            raise self._error("A rule has no arithmetic. A name with a dash needs `backticks`.")
        if not as_text and (operator := self._accept(*_MIRRORED)):
            return _comparison(name, operator.value, self._value())
        return None

    def _method(self, name: Hashable, method: Token) -> Condition:
        kinds = self._values() if method.value == "astype" else []
        match method.value:
            case "isna" | "isnull" | "notna" | "notnull":
                self._expect("(")
                self._expect(")")
                return Missing(name) if method.value.startswith("is") else Interval(name)
            case "isin":
                self._expect("(")
                values = self._values()
                self._expect(")")
                return _membership(name, values)
            case "between":
                bounds = self._values()
                if len(bounds) != 2:
                    raise self._error("between takes two bounds.", method)
                return Interval(name, *map(_bound, bounds), includes_upper=True)
            case "astype" if _are_dates(kinds):
                if operator := self._accept("<", "<=", ">", ">="):
                    return _comparison(name, operator.value, self._value(), as_dates=True)
                raise self._error("Expected a comparison with a date.")
            case "astype" if kinds == ["str"]:
                if condition := self._test(name, as_text=True):
                    return condition
                raise self._error('Expected "in" and a list of levels.')
        raise self._error(
            'Expected isna(), notna(), isin([…]), between(…), astype("str"), dt.hour or the like. '
            "A name with a dot needs `backticks`.",
            method,
        )

    def _values(self) -> list[Any]:
        opening = self._accept("[", "(")
        if opening is None:
            raise self._error('Expected a list, such as ["north", "west"].')
        closing = "]" if opening.value == "[" else ")"
        values = [self._value()]
        while self._accept(",") and not self._is_at(closing):
            values.append(self._value())
        self._expect(closing)
        return values

    def _value(self, problem: str = 'Expected a number, or text in "quotes".') -> Any:
        sign = self._accept("-", "+")
        value = self._next.value
        if self._next.kind != "value" or (sign and isinstance(value, str)):
            raise self._error(problem)
        if value is None:
            raise self._error("Missing values are picked by .isna() and .notna().")
        self._advance()
        return -value if sign and sign.value == "-" else value

    def _advance(self) -> Token:
        token, self._next = self._next, next(self._tokens, self._next)
        return token

    def _is_at(self, *symbols: str) -> bool:
        return self._next.kind == "symbol" and self._next.value in symbols

    def _accept(self, *symbols: str) -> Token | None:
        return self._advance() if self._is_at(*symbols) else None

    def _expect(self, symbol: str) -> None:
        if not self._accept(symbol):
            raise self._error(f'Expected "{symbol}".')

    def _error(self, problem: str, token: Token | None = None) -> RuleSyntaxError:
        return RuleSyntaxError(problem, self._text, (token or self._next).position)

    @contextmanager
    def _errors_at(self, token: Token) -> Iterator[None]:
        """Turn an error from building a condition into a `RuleSyntaxError` at `token`."""
        try:
            yield
        except RuleSyntaxError:
            raise
        except (TypeError, ValueError) as error:
            raise self._error(str(error), token) from None


def _membership(
    name: Hashable, values: list[Any], *, negated: bool = False, as_text: bool = False
) -> Levels:
    values = [_numbered(name, value) for value in values]
    # As in pandas, `!=` and `not in` keep the missing values. The printed rule then says so.
    return Levels(name, values, negated=negated, or_missing=negated, as_text=as_text)


def _numbered(subject: Hashable, value: Any) -> Any:
    """Turn the name of a weekday or a month into its number."""
    if not (isinstance(subject, Part) and isinstance(value, str)):
        return value
    numbers = dict(zip(("weekday", "month"), _NUMBERS, strict=True)).get(subject.kind, {})
    if value not in numbers:
        raise ValueError(f"There is no {subject.kind} {value!r}.{did_you_mean(value, numbers)}")
    return numbers[value]


def _are_dates(kinds: list[Any]) -> bool:
    return len(kinds) == 1 and str(kinds[0]).startswith("datetime64[")


def _comparison(name: Hashable, operator: str, value: Any, as_dates: bool = False) -> Condition:
    if operator in ("==", "!="):
        return _membership(name, [value], negated=operator == "!=")
    value = _numbered(name, value)
    if operator in (">", ">="):
        return Interval(
            name, lower=_bound(value), includes_lower=operator == ">=", as_dates=as_dates
        )
    return Interval(name, upper=_bound(value), includes_upper=operator == "<=", as_dates=as_dates)


def _bound(value: Any) -> Any:
    """Parse dates, durations and times in the form that rules print. Other text stays text."""
    if isinstance(value, str) and _DATE.fullmatch(value):
        return pd.Timestamp(value)
    if isinstance(value, str) and _DURATION.fullmatch(value):
        return pd.Timedelta(value)
    if isinstance(value, str) and TIME_OF_DAY.fullmatch(value):
        return datetime.time.fromisoformat(value)
    return value
