"""The commands that a click and a Python call both run.

A command yields each state that is fit to keep. Stopping keeps the last one; failing keeps none.
"""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, Protocol, get_args

from syflow_widgets.rules import Rule
from syflow_widgets.search.options import Options, check_choice, check_whole
from syflow_widgets.search.request import Side
from syflow_widgets.session.locks import locked_part, refusal
from syflow_widgets.session.searches import Context, find_another, relearn
from syflow_widgets.session.state import Entry, State
from syflow_widgets.stats.overlap import jaccard

SAME_ROWS = 0.8


class Change(Protocol):
    def apply(self, state: State, context: Context) -> Iterator[State]: ...


class Undo:
    """Go back one command."""


class Redo:
    """Go forward one undone command."""


Command = Change | Undo | Redo


@dataclass(frozen=True)
class Find:
    n: int = 1

    def apply(self, state: State, context: Context) -> Iterator[State]:
        check_whole("n", self.n, least=0)
        for found in range(self.n):
            grown = find_another(state, context)
            if grown is None:
                yield replace(state, shortfall=self._shortfall(found))
                return
            state = grown
            yield state

    def _shortfall(self, found: int) -> str:
        outcome = f"Found {found} of the {self.n} rules asked for" if found else "Found no new rule"
        return f"{outcome}: no other subgroup of new rows fits the features and options."


@dataclass(frozen=True)
class Add:
    rule: Rule | str

    def apply(self, state: State, context: Context) -> Iterator[State]:
        rule = _written(self.rule, state)
        yield state.with_entry(Entry(context.new_label(), rule, "written")).steer()


@dataclass(frozen=True)
class Edit:
    which: str | int
    rule: Rule | str

    def apply(self, state: State, context: Context) -> Iterator[State]:
        entry, rule = state.entry(self.which), _written(self.rule, state)
        for name, side in entry.locked.items():
            before = locked_part(entry.rule, name, side, state.table)
            if locked_part(rule, name, side, state.table) != before:
                raise refusal(entry, name, "change it")
        yield state.steer().with_entry(Entry(entry.label, rule, "written", entry.locked))


@dataclass(frozen=True)
class Remove:
    which: str | int

    def apply(self, state: State, context: Context) -> Iterator[State]:
        yield state.steer().without_entry(state.entry(self.which).label)


@dataclass(frozen=True)
class Lock:
    which: str | int
    feature: Hashable
    side: Side = "both"

    def apply(self, state: State, context: Context) -> Iterator[State]:
        check_choice("side", self.side, get_args(Side))
        entry, name = state.entry(self.which), _name(self.feature, state)
        if locked_part(entry.rule, name, self.side, state.table) is None:
            part = "condition" if self.side == "both" else f"{self.side} bound"
            raise ValueError(f"Rule {entry.label} has no {part} on {name!r}: it is {entry.rule}.")
        side = self.side if entry.locked.get(name, self.side) == self.side else "both"
        if entry.locked.get(name) != side:
            yield state.steer().with_entry(replace(entry, locked={**entry.locked, name: side}))


@dataclass(frozen=True)
class Unlock:
    which: str | int
    feature: Hashable

    def apply(self, state: State, context: Context) -> Iterator[State]:
        entry, name = state.entry(self.which), _name(self.feature, state)
        if name in entry.locked:
            locked = {other: side for other, side in entry.locked.items() if other != name}
            yield state.with_entry(replace(entry, locked=locked))


@dataclass(frozen=True)
class Drop:
    """Yields only at the end, since no state may hold a rule that uses a dropped feature."""

    feature: Hashable

    def apply(self, state: State, context: Context) -> Iterator[State]:
        name = _name(self.feature, state)
        if name in state.dropped:
            return
        users = [entry for entry in state.entries if name in entry.rule.features]
        for entry in users:
            if name in entry.locked:
                raise refusal(entry, name, "drop it")
        state = replace(state.steer(), dropped=(*state.dropped, name))
        for entry in users:
            state = self._replace_rule(state, entry, name, context)
        yield state

    @staticmethod
    def _replace_rule(state: State, old: Entry, name: Hashable, context: Context) -> State:
        learned = relearn(state, old, context)
        if learned is None:
            shortfall = f"Rule {old.label} is gone: without {name!r}, nothing takes its place."
            return replace(state.without_entry(old.label), shortfall=shortfall)
        new = learned.entry(old.label)
        stand_ins = [other for other in new.rule.features if other not in old.rule.features]
        alike = jaccard(state.mask(old.rule), state.mask(new.rule))
        if not stand_ins or alike < SAME_ROWS:
            return learned
        note = (
            f"Without {name!r}, rule {old.label} picks much the same rows ({alike:.0%} overlap) "
            f"through {', '.join(map(repr, stand_ins))}."
        )
        return learned.with_entry(replace(new, note=note))


@dataclass(frozen=True)
class Restore:
    feature: Hashable

    def apply(self, state: State, context: Context) -> Iterator[State]:
        name = _name(self.feature, state)
        if name in state.dropped:
            yield replace(state.steer(), dropped=tuple(x for x in state.dropped if x != name))


@dataclass(frozen=True)
class Rerun:
    which: str | int
    feature: Hashable | None = None

    def apply(self, state: State, context: Context) -> Iterator[State]:
        entry = state.entry(self.which)
        only = None if self.feature is None else _name(self.feature, state)
        if only is not None:
            _refuse_dropped(only, state)
            if entry.locked.get(only) == "both":
                raise refusal(entry, only, "rerun it")
        shortfall = f"Rule {entry.label} stays as it was: no other rule fits its locks and options."
        state = replace(state.steer(), shortfall=None)
        yield relearn(state, entry, context, only) or replace(state, shortfall=shortfall)


@dataclass(frozen=True)
class Configure:
    changes: Mapping[str, Any]

    def apply(self, state: State, context: Context) -> Iterator[State]:
        # The split is made once: moving it would let searched rows into the tests.
        allowed = [option.name for option in fields(Options) if option.name != "holdout"]
        for name in self.changes:
            if name not in allowed:
                raise TypeError(
                    f"configure() cannot set {name!r}. It takes {', '.join(allowed)}; "
                    "the other options of discover() hold for a whole session."
                )
        options = replace(state.options, **self.changes)
        options.check_against(state.table)
        if options != state.options:
            yield replace(state.steer(), options=options)


def _name(feature: Hashable, state: State) -> Hashable:
    """A feature's name as the table spells it, or an error that offers the nearest."""
    return state.table.features[state.table.position(feature)].name


def _refuse_dropped(name: Hashable, state: State) -> None:
    if name in state.dropped:
        raise ValueError(f"{name!r} is dropped. Restore it before a rule uses it.")


def _written(rule: Rule | str, state: State) -> Rule:
    if not isinstance(rule, Rule | str):
        raise TypeError(f"A rule is text or a Rule, not {type(rule).__name__}.")
    rule = state.table.resolve(Rule.parse(rule) if isinstance(rule, str) else rule)
    if not rule.conditions:
        raise ValueError("A rule needs at least one condition.")
    for name in rule.features:
        _refuse_dropped(name, state)
    if not state.mask(rule).any():
        raise ValueError(f"No row meets the rule {rule}. Loosen one of its conditions.")
    return rule
