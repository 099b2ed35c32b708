"""What a condition can be about besides a whole column: a struct's field, or a part of a cell.

Either stands where a column's name would. Its `str` is the name that users see and pass to
commands, and `subject_text` writes it as rule text.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeAlias

from syflow_widgets.rules.literals import name_text, value_text

DatePart: TypeAlias = Literal["weekday", "hour", "day", "month"]

# The attribute of `Series.dt` for each part of a date, and the values that it can take.
DATE_ATTRIBUTES = {"weekday": "day_of_week", "hour": "hour", "day": "day", "month": "month"}
CYCLES = {"weekday": range(7), "hour": range(24), "day": range(1, 32), "month": range(1, 13)}
WEEKDAYS = "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"
MONTHS: tuple[str, ...] = ("January", "February", "March", "April", "May", "June", "July", "August")
MONTHS += ("September", "October", "November", "December")

# The characters of a word. They are listed, since `\w` means something else in each engine.
WORD_CHARACTERS = "0-9A-Za-z_À-ÖØ-öø-\u060b\u0620-\u0963\u0966-\u1fff\u3041-\ud7a3"
MARKS = "#@!?$€£%&"
LINK = "http://"  # The word that stands for any link.
_WORD = re.compile(f"#?[{WORD_CHARACTERS}]+|[{WORD_CHARACTERS}]+['’][{WORD_CHARACTERS}]+")


class _Named(ABC):
    """Equals the text of its name, so that a user can look for it among locked or dropped names."""

    column: Hashable

    @abstractmethod
    def _name(self) -> str: ...

    @cached_property
    def _text(self) -> str:
        return self._name()

    def __str__(self) -> str:
        return self._text

    def __repr__(self) -> str:
        return repr(self._text)

    def __hash__(self) -> int:
        return hash(self._text)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, _Named):
            return self._text == other._text and vars(self) == vars(other)
        return self._text == other if isinstance(other, str) else NotImplemented


@dataclass(frozen=True, eq=False, repr=False)
class Field(_Named):
    """A field of a column of structs. It is read as a column of its own."""

    column: Hashable
    name: str

    def _name(self) -> str:
        return f"{self.column}.{self.name}"


@dataclass(frozen=True, eq=False, repr=False)
class Part(_Named):
    """A part of a column's cells: of a date, or whether a cell has one word or tag.

    Attributes:
        term: The word or the tag.
        separator: What parts the tags of a text. None if the cells are lists.
    """

    column: Hashable
    kind: DatePart | Literal["word", "tag"]
    term: str | int | None = None
    separator: str | None = None

    def __post_init__(self) -> None:
        term, separator = self.term, self.separator
        if self.kind == "word":
            if not (isinstance(term, str) and is_word(term)):
                raise ValueError(f"{term!r} is not one word, a #hashtag or one of {MARKS}.")
            object.__setattr__(self, "term", lower_case(term))
        elif self.kind == "tag" and separator is not None:
            mark = separator.strip(" ")
            if len(mark) != 1 or not isinstance(term, str) or not term or mark in term:
                raise ValueError(f"{term!r} is not one tag of a text that {separator!r} parts.")
        elif type(term) not in (str, int) if self.kind == "tag" else self.kind not in CYCLES:
            raise ValueError(f"A cell has no {self.kind} {term!r}.")

    @property
    def is_term(self) -> bool:
        """Whether it says if a cell has a word or a tag. That is true or false, never missing."""
        return self.term is not None

    def _name(self) -> str:
        if self.kind == "word" and self.term == LINK:
            return f"{self.column} (link)"
        label = {"day": "day of month"}.get(self.kind, self.kind)
        return f"{self.column} ({value_text(self.term) if self.is_term else label})"


def whole_of(subject: Hashable) -> Hashable:
    """Return the column or the field that a part is of. Any other subject is its own whole."""
    return subject.column if isinstance(subject, Part) else subject


def lineage(subject: Hashable) -> list[Hashable]:
    """Return a subject, then what it is a part or a field of, and so on up to a table's column."""
    return [subject, *lineage(subject.column)] if isinstance(subject, Part | Field) else [subject]


def column_of(subject: Hashable) -> Hashable:
    return lineage(subject)[-1]


def plain_name(subject: Hashable) -> Hashable:
    """Return a name that any file format can hold: a column's own, or a field's or part's text."""
    return str(subject) if isinstance(subject, Part | Field) else subject


def is_term(subject: Hashable) -> bool:
    return isinstance(subject, Part) and subject.is_term


def is_word(text: str) -> bool:
    return text in (LINK, *MARKS) or bool(_WORD.fullmatch(text))


def lower_case(word: str) -> str:
    """Lower each letter that can be raised again, so that `spellings_of` can undo it."""
    if word.isascii():
        return word.lower()
    return "".join(x.lower() if x.lower().upper() == x else x for x in word).replace("ς", "σ")


def spellings_of(letter: str) -> str:
    """Return the characters that `lower_case` turns into this one."""
    candidates = dict.fromkeys([letter.upper(), letter, "ς"])
    return "".join(x for x in candidates if len(x) == 1 and lower_case(x) == letter)


def word_pattern(word: str) -> str:
    """Return the regular expression by which rule text names a word. It ignores case."""
    if word == LINK:
        return r"https?://|\bwww\."
    if word in MARKS:
        return f"[{word}]"
    return rf"{word}\b" if word.startswith("#") else rf"\b{word}\b"


def exact_pattern(word: str, edges: tuple[str, str] | None = None) -> list[str]:
    """Return patterns of which a text with the word matches one, alike in all engines.

    They use only classes of characters, and `edges` for what may stand before and after a word.
    """
    other = f"[^{WORD_CHARACTERS}]"
    before, after = edges or (f"(^|{other})", f"({other}|$)")

    def any_case(text: str) -> str:
        return "".join(f"[{spellings_of(x)}]" if x.isalpha() or x in ".?$" else x for x in text)

    if word == LINK:
        return [any_case("http://"), any_case("https://"), before + any_case("www.")]
    if word in MARKS:
        return [any_case(word)]
    return [before * (not word.startswith("#")) + any_case(word) + after]


def subject_text(subject: Hashable) -> str:
    """Write a column, a field or a part of a date as pandas would select it."""
    if isinstance(subject, Field):
        return f"{subject_text(subject.column)}.struct.field({value_text(subject.name)})"
    if isinstance(subject, Part):
        whole = subject_text(subject.column)
        return (
            f"({term_text(subject, True)})"
            if subject.is_term
            else f"{whole}.dt.{DATE_ATTRIBUTES[subject.kind]}"
        )
    return name_text(subject)


def term_text(part: Part, has: bool) -> str:
    """Write that a cell has, or lacks, a word or a tag. pandas has no such test for lists."""
    whole, term = subject_text(part.column), value_text(part.term)
    if part.separator is not None:
        return f"{whole}.str.get_dummies({value_text(part.separator)})[{term}] == {int(has)}"
    test = f"list.contains({term})"
    if part.kind == "word":
        test = f'str.contains(r"{word_pattern(str(part.term))}", case=False, na=False)'
    return f"{'not ' * (not has)}{whole}.{test}"
