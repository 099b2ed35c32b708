"""Finding a column by name, with errors that offer the nearest."""

import difflib
from collections.abc import Hashable, Iterable, Sequence


def positions_of(name: Hashable, names: Sequence[Hashable]) -> list[int]:
    """Where `name` stands among `names`: by its text, or else by its value.

    Rule text has only strings, so `"0"` finds `0`. As in pandas, `0` also finds `0.0`.
    """
    text = str(name)
    alike = [i for i, candidate in enumerate(names) if str(candidate) == text]
    if not alike and isinstance(name, Hashable):
        alike = [i for i, candidate in enumerate(names) if candidate in {name}]
    if not alike:
        raise unknown_column(name, names)
    return [i for i in alike if type(names[i]) is type(name)] or alike


def spelt_as_in(names: Sequence[Hashable], name: Hashable) -> str:
    """The text of the one of `names` that `name` means."""
    return str(names[positions_of(name, names)[0]])


def unknown_column(name: Hashable, names: Iterable[Hashable]) -> KeyError:
    return KeyError(f"There is no column {name!r}.{did_you_mean(name, names)}")


def did_you_mean(name: object, names: Iterable[object]) -> str:
    """A sentence to end an error with: the nearest of `names`, or else the first few."""
    by_spelling = {_spelling(candidate): candidate for candidate in names}
    nearest = difflib.get_close_matches(_spelling(name), by_spelling, n=1, cutoff=0.65)
    if nearest:
        return f" Did you mean {by_spelling[nearest[0]]!r}?"
    choices = list(by_spelling.values())
    listed = ", ".join(map(repr, choices[:8])) + (", …" if len(choices) > 8 else "")
    return f" Choose from {listed}." if choices else ""


def _spelling(name: object) -> str:
    # Cut short, since difflib takes quadratic time.
    return str(name).strip().casefold()[:100]
