"""The moves that follow an annealing, each with a sentence that says what it did and why."""

from collections.abc import Hashable, Iterable
from enum import Enum
from itertools import groupby
from typing import NamedTuple

from syflow_widgets.rules import Condition, Interval, Levels, Rule
from syflow_widgets.table.formatting import all_of


class Cause(Enum):
    """Why a move was made. Each value ends the sentence that tells of the move."""

    HARDENED = "so that each row is either in or out"
    UNMOVED = "since it scored higher than where the annealing took it"
    SCORE = "since that scores higher"
    WORDING = "since that picks nearly the same rows in fewer words"
    EDGE = "to where the target changes sharply"
    LENGTH = "since it added too little for the words that it took"
    ROUNDING = "to the roundest of the places that score best"
    EVIDENCE = "since only the shorter rule is beyond chance"


class Move(NamedTuple):
    """The rule that a move leads to, and the move's cause."""

    rule: Rule
    cause: Cause


def distinct(moves: Iterable[Move]) -> list[Move]:
    """Return the moves that changed the rule, and the first."""
    return [next(same) for _, same in groupby(moves, key=lambda move: move.rule)]


def reason(before: Rule, move: Move) -> str:
    """Return a sentence such as "Moved a bound of age, since that scores higher."."""
    if move.cause in (Cause.HARDENED, Cause.UNMOVED):
        deed = "Made the soft bounds sharp" if move.cause is Cause.HARDENED else "Kept the start"
        return f"{deed}, {move.cause.value}."
    old, new = ({each.feature: each for each in x.conditions} for x in (before, move.rule))
    subjects: dict[str, list[Hashable]] = {}
    for subject in old | new:
        if old.get(subject) != new.get(subject):
            subjects.setdefault(_deed(old.get(subject), new.get(subject)), []).append(subject)
    deeds = "; ".join(
        f"{deed} {'each of ' * (len(own) > 1)}{all_of([*map(str, own)], len(own))}"
        for deed, own in subjects.items()
    )
    return f"{deeds[:1].upper()}{deeds[1:]}, {move.cause.value}."


def _deed(old: Condition | None, new: Condition | None) -> str:
    """Return what was done to a condition, in words that its feature's name can follow."""
    if old is None or new is None:
        return "added a condition on" if old is None else "dropped the condition on"
    if isinstance(old, Interval) and isinstance(new, Interval):
        before, after = (sum(x is not None for x in (y.lower, y.upper)) for y in (old, new))
        if before != after:
            return "added a bound on" if after > before else "dropped a bound on"
        if (old.lower, old.upper) != (new.lower, new.upper):
            return "moved a bound of"
        return "let in missing values of" if new.or_missing else "left out missing values of"
    are_levels = isinstance(old, Levels) and isinstance(new, Levels)
    return "changed the levels of" if are_levels else "changed the condition on"
