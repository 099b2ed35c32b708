"""Finds the spellings in a column that its values show to be one level."""

import re
from collections import Counter, defaultdict

import pandas as pd

from syflow_widgets.rules.conversions import NO_VALUE, Spellings, folded, trimmed

SLIP_SHARE = 0.05  # The other spellings of one short level are slips if they are this rare.
HABIT_SHARE = 1 / 3  # They may be this common if several levels have them.
_GLANCE = 200


def spellings_by_level(column: pd.Series) -> list[Counter[str]]:
    """Group the texts that differ only in case or spaces, and count the rows of each."""
    groups: dict[object, Counter[str]] = defaultdict(Counter)
    counts = column.value_counts(sort=False)
    for text, rows in sorted(zip(counts.index.tolist(), counts.tolist(), strict=True), key=str):
        if isinstance(text, str) and rows:
            groups[folded(text)][text] = rows
    return [*groups.values()]


def commonest(spellings: Counter[str]) -> str:
    return spellings.most_common(1)[0][0]


def find_spellings(column: pd.Series) -> Spellings | None:
    """Return the merges that a column needs, if any.

    Spare spaces never make another level. Case does, as in the genotypes AA and Aa or in keys,
    unless the column shows that it varies freely: in a word, or in rare slips. A full stop after
    a word is a slip if the word nearly always stands without it.
    """
    groups = spellings_by_level(column)
    variants = [(each, _by_case(each)) for each in groups if len(each) > 1]
    cased = [own for _, own in variants if len(own) > 1 and not _is_marker(commonest(own))]
    several = sum(not _is_marker(commonest(each)) for each in groups[:_GLANCE]) > 1
    share = HABIT_SHARE if len(cased) > 1 else SLIP_SHARE
    are_slips = all(len(x) == 2 and min(x.values()) <= share * x.total() for x in cased)
    has_words = any(_is_word(x) and _are_styles(x) for x in cased)
    texts = [text for each in groups[:_GLANCE] for text in each]
    are_keys = not all(map(_are_styles, cased)) and sum(map(_is_odd, texts)) > len(texts) / 2
    is_free = not are_keys and (has_words or (several and are_slips))
    usual, exact = [], []
    for spellings, own in variants:
        are_alike = is_free and _are_styles(own) if len(own) > 1 else _is_word(own)
        if are_alike or _is_marker(commonest(own)):
            usual.append(commonest(spellings))
            continue
        for text in own:
            alike = Counter({x: rows for x, rows in spellings.items() if trimmed(x) == text})
            exact += [commonest(alike)] * (len(alike) > 1)
    rows = {text: count for each in groups for text, count in each.items()}
    stopped = tuple(
        text
        for text, count in rows.items()
        if count <= SLIP_SHARE * rows.get(text[:-1], 0) and re.search(r"[^\W\d_]{3}\.$", text)
    )
    return Spellings(tuple(usual), tuple(exact), stopped) if usual or exact or stopped else None


def _by_case(spellings: Counter[str]) -> Counter[str]:
    merged: Counter[str] = Counter()
    for text, rows in spellings.items():
        merged[str(trimmed(text))] += rows
    return merged


def _is_marker(text: str) -> bool:
    return len(text) > 2 and bool(re.fullmatch(NO_VALUE, text.strip(), re.IGNORECASE))


def _is_word(spellings: Counter[str]) -> bool:
    """Return whether a level has a word of three different letters, unlike most symbols."""
    words = re.findall(r"\b[^\W\d_]+\b", commonest(spellings).casefold())
    return any(len(set(word)) >= 3 for word in words)


def _is_odd(text: str) -> bool:
    """Return whether a word of a text is neither in capitals, in small letters nor capitalised."""
    words = re.findall(r"[^\W_]+", text)
    return any(x not in (x.upper(), x.lower(), x.capitalize()) for x in words)


def _are_styles(spellings: Counter[str]) -> bool:
    """Return whether the spellings are one way to write a level, and plain styles of that."""
    return len({"".join(x.split()) for x in spellings if _is_odd(x)}) <= 1
