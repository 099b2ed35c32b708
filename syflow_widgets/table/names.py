"""Heuristics that infer a column's role from its name, where its values cannot show it."""

import re

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_ID_WORDS = frozenset({"id", "pid", "uid", "uuid", "guid", "identifier"})
# These words mark an identifier only where no two rows share a value.
LAST_WORDS = frozenset({"no", "nr", "num", "number", "key", "code", "serial"})
WHOLE_NAMES = frozenset({"index", "idx", "instant", "order", "record", "row", "unnamed"})
_TIMES = frozenset(
    {"date", "datetime", "day", "hour", "minute", "month", "period", "quarter", "second", "step"}
    | {"t", "time", "timestamp", "ts", "week", "year"}
)

_CODES = frozenset({"code", "zip", "zipcode", "postcode", "phone", "sku", "fips", "key"})


def words_of(name: object) -> list[str]:
    return [word.lower() for word in _WORD.findall(str(name))]


def is_named_id(name: object) -> bool:
    """Return whether a name marks an identifier: `PassengerId` or `id_store`, but not `paid`."""
    words = words_of(name)
    return bool(words) and not _ID_WORDS.isdisjoint({words[0], words[-1]})


def names_a_time(name: object) -> bool:
    """Return whether a name marks a time: `day` or `week_number`, but not `days_in_hospital`."""
    words = set(words_of(name)) - LAST_WORDS - {"id", "index"}
    return bool(words) and words <= _TIMES


def names_a_person(name: object) -> bool:
    """Return whether a name marks text that may tell who a row is: `full_name` or `address`."""
    return not {"name", "names", "address", "email"}.isdisjoint(words_of(name))


def names_a_code(name: object) -> bool:
    return is_named_id(name) or not _CODES.isdisjoint(words_of(name))
