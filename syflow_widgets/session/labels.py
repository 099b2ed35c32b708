"""The letters that name rules."""

import string


def label_at(number: int) -> str:
    """A to Z, then AA, AB, …"""
    rest, last = divmod(number, 26)
    return (label_at(rest - 1) if rest else "") + string.ascii_uppercase[last]
