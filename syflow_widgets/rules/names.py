"""Errors that offer the nearest name."""

import difflib
from collections.abc import Hashable, Iterable


def unknown_column(name: Hashable, names: Iterable[Hashable]) -> KeyError:
    return KeyError(f"There is no column {name!r}.{did_you_mean(name, names)}")


def did_you_mean(name: object, names: Iterable[object]) -> str:
    """A sentence to end an error with: the nearest of `names`, or else the first few."""
    by_spelling = {_spelling(candidate): candidate for candidate in names}
    nearest = difflib.get_close_matches(_spelling(name), by_spelling, n=1)
    if nearest:
        return f" Did you mean {by_spelling[nearest[0]]!r}?"
    choices = list(by_spelling.values())
    listed = ", ".join(map(repr, choices[:8])) + (", …" if len(choices) > 8 else "")
    return f" Choose from {listed}." if choices else ""


def _spelling(name: object) -> str:
    # Cut short, since difflib takes quadratic time.
    return str(name).strip().casefold()[:100]
