"""Rule text split into names, values and symbols."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from syflow_widgets.rules.literals import BARE_NAME

MAX_LENGTH = 100_000

_TOKEN = re.compile(
    rf"""
      (?P<space>\s+)
    | (?P<number>(?:[0-9](?:_?[0-9])*\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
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
# Only beside a comparison: in a list, 1,000 is two numbers.
_THOUSANDS = re.compile(r"(?P<number>[0-9]{1,3}(?:,[0-9]{3})+(?:\.[0-9]+)?)(?![0-9,.])")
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
    """The tokens of `text`, and then one that marks its end."""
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
