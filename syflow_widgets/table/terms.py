"""Reads the words of free text, and the tags of lists or of text with a separator.

Each such *term* is a feature that is true or false. A column has thousands, so they are kept
sparse, and a search takes only those that `term_strengths` ranks first.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from msgspec import Struct
from pandas.api.types import infer_dtype

from syflow_widgets.arrays import Bools, Floats, Ints
from syflow_widgets.rules import Condition, Levels, Part
from syflow_widgets.rules.extraction import LISTS, nested_cells, part_of, tags_in
from syflow_widgets.rules.parts import LINK, MARKS, WORD_CHARACTERS, exact_pattern, lower_case
from syflow_widgets.table.categorical import CategoricalFeature
from syflow_widgets.table.limits import (
    FEWEST_TERM_ROWS,
    LONGEST_TERM,
    LONGEST_TEXT,
    MOST_CHARACTERS,
    MOST_TERMS,
)

SEPARATORS = "|;,/"
MOST_TELLING = 12
_GLANCE = 2_000
# Text is prose if it has this many words on average: the second figure is for text in which every
# word has a capital, as in people's names. It must also have many values, or mostly distinct ones.
_FEWEST_WORDS, _MANY_TEXTS = (1.8, 2.8), 30

_RUN = f"[{WORD_CHARACTERS}]+"
_WORDS = re.compile(f"{_RUN}(?:['’]{_RUN})?")
# Each of these finds words as `exact_pattern` would, so "don't" also has "don".
_ALL_WORDS = [*map(re.compile, (_RUN, f"#{_RUN}", f"[{MARKS}]"))]
_ALL_WORDS.append(re.compile(f"(?<![{WORD_CHARACTERS}])(?=({_RUN}['’]{_RUN}))"))
_INITIAL = re.compile(r"(?<!\S)[^\w\s]*([^\W\d_])")  # The first letter of a word.
_LINK = re.compile("|".join(exact_pattern(LINK)))
# Addresses, handles, links and long numbers tell of a person or a record, however often they recur.
_IDENTIFIER = re.compile(rf"@\w|(\d\D*){{5}}|{_LINK.pattern}")


class Words(Struct, frozen=True, tag="words"):
    """The step of a plan for a column of free text."""


class Tags(Struct, frozen=True, tag="tags"):
    """The step of a plan for a column of tags. Lists need no `separator`."""

    separator: str | None = None


class TermFeature(CategoricalFeature):
    """Whether a cell has one word or tag.

    Attributes:
        rows: The rows that have it.
        choices: How many terms its column offers.
    """

    name: Part
    rows: Ints
    choices: int
    _count: int

    def __init__(self, name: Part, rows: Ints, count: int, choices: int) -> None:
        vars(self).update(name=name, rows=rows, choices=choices, _count=count)
        vars(self).update(levels=(False, True), has_missing=False)

    @property
    def codes(self) -> Ints:
        codes = np.zeros(self._count, dtype=np.int8)
        codes[self.rows] = 1
        return codes

    @property
    def missing(self) -> Bools:
        return np.zeros(self._count, dtype=bool)

    def condition(self, codes: Sequence[int], or_missing: bool) -> Condition:
        return Levels(self.name, [bool(code) for code in codes])

    def renumbered(self, places: Ints, count: int) -> "TermFeature":
        """Return it for `count` of the rows, given each row's new place, or -1 if it has none."""
        rows = places[self.rows]
        return TermFeature(self.name, rows[rows >= 0], count, self.choices)


def find_terms(column: pd.Series) -> Words | Tags | None:
    """Infer whether a column's text is tags or prose. None means labels or identifiers."""
    sample = column.iloc[:: len(column) // _GLANCE + 1].dropna()
    if column.dtype == "category" or infer_dtype(sample) != "string":
        return None
    texts = [text[:_GLANCE] for text in sample.unique().tolist() if text.strip()]
    # Sentences have commas too, and so has a list that was written to a file as ['a', 'b'].
    is_prose = _most(text.rstrip().endswith((".", "!", "?", "]")) for text in texts)
    for mark in "" if is_prose else SEPARATORS:
        if any(mark in text for text in texts) and _are_tags([tags_in(x, mark) for x in texts]):
            is_spaced = all(text.count(mark) == text.count(f"{mark} ") for text in texts)
            return Tags(mark + " " * is_spaced)
    if len(texts) <= min(_MANY_TEXTS, max(len(sample) / 2, 2 * FEWEST_TERM_ROWS)):
        return None
    initials = [_INITIAL.findall(text) for text in texts]
    are_names = _most(all(map(str.isupper, each)) for each in initials)
    return Words() if np.mean([*map(len, initials)]) >= _FEWEST_WORDS[are_names] else None


def _most(flags: Iterable[bool]) -> bool:
    own = [*flags]
    return 2 * sum(own) > len(own)


def _are_tags(cells: list[list[str]]) -> bool:
    """Return whether short pieces recur in many cells, and in any place within them.

    In "Portland, OR" or "Smith, Ann" each place has pieces of its own, and "120/80" is a pair.
    """
    places = defaultdict(set)
    for cell in cells:
        for place, piece in enumerate(cell):
            places[piece].add(place)
    counts = Counter(chain.from_iterable(cells))
    recurring = {piece: count for piece, count in counts.items() if count > 1}
    total = sum(recurring.values())
    if not total or total < 0.7 * counts.total():
        return False
    words = sum(len(piece.split()) * count for piece, count in recurring.items())
    moving = sum(count for piece, count in recurring.items() if len(places[piece]) > 1)
    are_numbers = all(piece.isdigit() for piece in recurring) and {*map(len, cells)} == {2}
    return words <= 3 * total and moving >= 0.4 * total and not are_numbers


def over_limits(column: pd.Series) -> str | None:
    """Say which limit a column's text is past, if any."""
    lengths = np.array([*map(len, _texts(column))])
    if lengths.max() > LONGEST_TEXT:
        return f"a text of more than {LONGEST_TEXT:,} characters"
    return f"more than {MOST_CHARACTERS:,} characters" if lengths.sum() > MOST_CHARACTERS else None


def read_terms(
    name: Hashable, column: pd.Series, step: Words | Tags | None, kept: Collection[Part]
) -> list[TermFeature]:
    """Return a feature for each of a column's commonest terms, and for each that is `kept`."""
    rows = _commonest(name, column, step) if step else {}
    for part in (x for x in kept if x not in rows):
        rows = {x: y for x, y in rows.items() if str(x) != str(part)}
        rows[part] = np.flatnonzero(part_of(part, column))
    return [TermFeature(part, own, len(column), len(rows)) for part, own in rows.items()]


def _commonest(name: Hashable, column: pd.Series, step: Words | Tags) -> dict[Part, Ints]:
    separator = getattr(step, "separator", None)
    matrix, terms, offered = _words(column) if isinstance(step, Words) else _tags(column, separator)
    sizes = np.diff(matrix.indptr)
    is_usable = (offered >= FEWEST_TERM_ROWS) & (sizes <= len(column) - FEWEST_TERM_ROWS)
    is_usable &= 10 * offered >= sizes  # Else it stands for something else, as "co" does for t.co.
    usable = (j for j in np.flatnonzero(is_usable).tolist() if len(str(terms[j])) <= LONGEST_TERM)
    kind: Any = "word" if isinstance(step, Words) else "tag"
    rows = np.split(matrix.indices, matrix.indptr[1:-1])
    return {
        Part(name, kind, terms[j], separator): rows[j].copy()
        for j in sorted(usable, key=lambda j: (-sizes[j], str(terms[j])))[:MOST_TERMS]
    }


def _words(column: pd.Series) -> tuple[Any, list[Any], Ints]:
    """Return which rows have which words, the words, and in how many rows each stands alone.

    Texts are split at spaces, and only the distinct pieces are searched for words, which is faster.
    """
    by_row, pieces = _incidence(_texts(column), str.split)
    matches, words = _incidence(pieces, _words_within)
    own = _incidence(pieces, _words_offered, words)[0]
    return (by_row @ matches).tocsc(), words, (by_row @ own).getnnz(axis=0)


def _texts(column: pd.Series) -> list[str]:
    return [x if isinstance(x, str) else "" for x in column.to_numpy(dtype=object).tolist()]


def _plain_word(piece: str) -> str | None:
    """Return the word of a piece that has just one and no mark, as most have. It saves time."""
    word = piece.strip('.,;:()"').lower()
    return word if piece.isascii() and word.isalpha() and len(word) > 1 and word != "www" else None


def _words_within(piece: str) -> list[str]:
    if word := _plain_word(piece):
        return [word]
    found = (word for pattern in _ALL_WORDS for word in pattern.findall(piece))
    return [*map(lower_case, found), *[LINK] * bool(_LINK.search(piece))]


def _words_offered(piece: str) -> list[str]:
    if word := _plain_word(piece):
        return [word]
    if _LINK.search(piece):
        return [LINK]
    marks = [x for x in MARKS if x in piece]
    if _IDENTIFIER.search(piece):
        return marks
    words = _ALL_WORDS[1].findall(piece) or _WORDS.findall(piece)
    return [*marks, *(lower_case(x) for x in words if len(x) > 1)]


def _tags(column: pd.Series, separator: str | None) -> tuple[Any, list[Any], Ints]:
    if separator is None:
        lists = nested_cells(column, LISTS) or [None] * len(column)
        cells = [x.tolist() if isinstance(x, np.ndarray) else x or () for x in lists]
        kind = str if any(type(x) is str for x in chain.from_iterable(cells)) else int
        matrix, tags = _incidence(cells, lambda cell: [x for x in cell if type(x) is kind])
    else:
        matrix, tags = _incidence(_texts(column), lambda text: tags_in(text, separator))
    is_private = [isinstance(x, str) and bool(_IDENTIFIER.search(x)) for x in tags]
    return matrix.tocsc(), tags, np.where(is_private, 0, matrix.getnnz(axis=0))


def _incidence(
    cells: Sequence[Any], split: Callable[[Any], list[Any]], terms: list[Any] | None = None
) -> tuple[Any, list[Any]]:
    """Return a sparse matrix of which cells have which terms, and the terms."""
    from scipy.sparse import csr_matrix  # Both are slow to import.
    from sklearn.feature_extraction.text import CountVectorizer

    if not any(map(split, cells)):
        shape: Any = len(cells), len(terms or ())
        return csr_matrix(shape, dtype=bool), terms or []
    counter = CountVectorizer(
        analyzer=split, vocabulary=terms, lowercase=False, binary=True, dtype=bool
    )
    return counter.fit_transform(cells), counter.get_feature_names_out().tolist()


def term_strengths(terms: Sequence[TermFeature], rows: Ints, scores: Floats) -> Floats:
    """Return the χ² by which the rows with each term differ in their `scores` [rows, a few]."""
    from scipy.sparse import csr_matrix  # Slow to import.

    if not len(terms) or not len(rows):
        return np.zeros(len(terms))
    count, ends = terms[0]._count, np.cumsum([0, *(len(x.rows) for x in terms)])
    entries = np.ones(ends[-1], dtype=np.float32), np.concatenate([x.rows for x in terms]), ends
    centred = scores - scores.mean(axis=0)
    values = np.zeros((count, 1 + scores.shape[1]), dtype=np.float32)
    np.add.at(values, rows, np.column_stack([np.ones(len(rows)), centred / _spread(centred)]))
    sums = csr_matrix(entries, (len(terms), count)) @ values
    variances = sums[:, 0] * (1 - sums[:, 0] / len(rows))
    return np.asarray(np.square(sums[:, 1:]).sum(axis=1) / variances.clip(1))


def telling_terms(
    terms: Sequence[TermFeature], rows: Ints, scores: Floats, margin: float = 0
) -> list[TermFeature]:
    """Return the few terms that go most with the `scores` of `rows`, if by more than chance."""
    strengths = term_strengths(terms, rows, scores)
    by_chance = 2 * np.log(len(terms) + 1) + 2 * scores.shape[1] + margin
    best = np.argsort(-strengths, kind="stable")[:MOST_TELLING]
    return [terms[j] for j in best if strengths[j] > by_chance]


def _spread(centred: Floats) -> Floats:
    spread = centred.std(axis=0)
    return np.where(spread > 0, spread, 1)
