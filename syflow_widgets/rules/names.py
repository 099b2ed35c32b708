"""Finding a name among others, and offering the nearest when it is not there."""

import difflib
from collections.abc import Collection, Hashable, Iterable


def match_name(name: Hashable, names: Collection[Hashable]) -> Hashable:
    """The column that `name` means. Rule text has only strings, so `"0"` finds the column `0`."""
    for candidate in names:
        if type(candidate) is type(name) and candidate == name:
            return candidate
    for candidate in names:
        if str(candidate) == str(name):
            return candidate
    raise KeyError(f"There is no column {name!r}.{did_you_mean(name, names)}")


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
