"""Commands that need no search."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, get_args

from syflow_widgets.questions import Goal, searching
from syflow_widgets.rules import Condition, Rule, lineage, subjects_within
from syflow_widgets.search.options import Options, check_choice
from syflow_widgets.search.request import Side
from syflow_widgets.session.fetching import check_sampled
from syflow_widgets.session.searches import Context
from syflow_widgets.session.state import ALL_ROWS, Entry, State, locked_part
from syflow_widgets.stats.overlap import holders_of


def feature_name(feature: Hashable, state: State) -> Hashable:
    """Return a column's or a part's name as the table spells it, or raise an error."""
    return state.table.subject(feature)


def _subjects_meant(feature: Hashable, entry: Entry, state: State) -> list[Hashable]:
    """Return a feature's name, or for a column with no condition of its own, those of its parts."""
    name = feature_name(feature, state)
    return [name] if name in entry.rule.subjects else subjects_within(entry.rule, name) or [name]


def refuse_dropped(name: Hashable, state: State) -> None:
    for whole in (x for x in lineage(name) if x in state.dropped):
        raise ValueError(f"{whole!r} is dropped. Restore it before a rule uses it.")


def written_rule(rule: object, state: State) -> Rule:
    """Return a user's rule in the table's own terms, or raise an error if it cannot be used."""
    if not isinstance(rule, Rule | str):
        raise TypeError(f"A rule is text or a Rule, not {type(rule).__name__}.")
    rule = state.table.resolve(Rule.parse(rule) if isinstance(rule, str) else rule)
    if not rule.conditions:
        raise ValueError("A rule needs at least one condition.")
    for name in rule.subjects:
        refuse_dropped(name, state)
    if not (state.mask(rule).any() or state.evaluator.extent([rule])[0]):
        raise ValueError(f"No row meets the rule {rule}. Loosen one of its conditions.")
    return rule


def refuse_repeat(rule: Rule, state: State) -> None:
    if label := state.label_of(rule):
        raise ValueError(f"Rule {label} has these conditions already.")


def refuse_liked(entry: Entry, action: str) -> None:
    if entry.liked:
        raise ValueError(
            f"Rule {entry.label} is liked, which pins it. Unlike it before you {action}."
        )


def locked_out(entry: Entry, name: Hashable, action: str) -> ValueError:
    return ValueError(f"{name!r} is locked in rule {entry.label}. Unlock it before you {action}.")


@dataclass(frozen=True)
class Add:
    """Add a written rule.

    Attributes:
        rule: The rule, or a dictionary of it and its details, as `discover` takes in `rules`.
        may_repeat: A program may add a rule twice, to edit the copy. A second click is a slip.
    """

    rule: Rule | str | Mapping[str, Any]
    may_repeat: bool = True

    def apply(self, state: State, context: Context) -> Iterator[State]:
        details: Mapping[str, Any]
        details = self.rule if isinstance(self.rule, Mapping) else {"rule": self.rule}
        for key in details:
            check_choice("A key of a rule's dictionary", key, ("rule", "within", *vars(Goal())))
        rule = written_rule(details.get("rule"), state)
        if not self.may_repeat:
            refuse_repeat(rule, state)
        own = {name: details[name] for name in vars(Goal()) if name in details}
        goal = Options(**vars(state.options.goal) | own).goal
        searching.check_goal(state.question, goal)
        refines = _label_of_outer(details["within"], rule, state) if "within" in details else None
        entry = Entry(context.new_label(), rule, "written", goal, refines=refines)
        yield state.with_entry(entry).steer()


def _label_of_outer(which: str | int | None, rule: Rule, state: State) -> str:
    """Return the label of the rule that a new one is to be compared within."""
    if which is None:
        return ALL_ROWS
    outer = state.entry(which)
    if not holders_of([state.mask(rule), state.mask(outer.rule)])[0]:
        raise ValueError(f"{rule} is not within rule {outer.label}, which is {outer.rule}.")
    return outer.label


@dataclass(frozen=True)
class Combine:
    """Add a rule for the rows that two rules share."""

    first: str
    second: str

    def apply(self, state: State, context: Context) -> Iterator[State]:
        both = state.entry(self.first).rule & state.entry(self.second).rule
        yield from Add(both, may_repeat=False).apply(state, context)


@dataclass(frozen=True)
class Edit:
    """Replace a rule with a written one, which must keep what is locked."""

    which: str | int
    rule: Rule | str

    def apply(self, state: State, context: Context) -> Iterator[State]:
        entry, rule = state.entry(self.which), written_rule(self.rule, state)
        refuse_liked(entry, "change it")
        for name, side in entry.locked.items():
            before = locked_part(entry.rule, name, side, state.table)
            if locked_part(rule, name, side, state.table) != before:
                raise locked_out(entry, name, "change it")
        yield state.steer().with_entry(
            replace(entry, rule=rule, origin="written", trace=None, note=None)
        )


@dataclass(frozen=True)
class EditCondition:
    """Change some conditions. The rule is read when the command runs, so quick edits add up.

    Attributes:
        revisions: Pairs of a feature and the function that maps the rule's condition on it to the
            new one. None means no condition.
    """

    which: str | int
    revisions: Sequence[tuple[Hashable, Callable[[Condition | None], Condition | None]]]

    def apply(self, state: State, context: Context) -> Iterator[State]:
        old = state.entry(self.which).rule
        conditions: dict[Hashable, Condition | None] = {c.feature: c for c in old.conditions}
        for feature, revise in self.revisions:
            conditions[feature] = revise(conditions.get(feature))
        new = Rule(filter(None, conditions.values()))
        if new != old:
            yield from Edit(self.which, new).apply(state, context)


@dataclass(frozen=True)
class Remove:
    which: str | int

    def apply(self, state: State, context: Context) -> Iterator[State]:
        entry = state.entry(self.which)
        refuse_liked(entry, "remove it")
        yield state.steer().without_entry(entry.label)


@dataclass(frozen=True)
class Lock:
    which: str | int
    feature: Hashable
    side: Side = "both"

    def apply(self, state: State, context: Context) -> Iterator[State]:
        check_choice("side", self.side, get_args(Side))
        entry = state.entry(self.which)
        names, locked = _subjects_meant(self.feature, entry, state), dict(entry.locked)
        for name in names:
            if (held := locked_part(entry.rule, name, self.side, state.table)) is not None:
                # Either end of a range that wraps would, alone, be another condition altogether.
                is_whole = state.table.feature(name).wraps_in(held)
                is_whole |= locked.get(name, self.side) != self.side
                locked[name] = "both" if is_whole else self.side
            elif len(names) == 1:
                part = "condition" if self.side == "both" else f"{self.side} bound"
                raise ValueError(
                    f"Rule {entry.label} has no {part} on {name!r}: it is {entry.rule}."
                )
        if locked != entry.locked:
            yield state.steer().with_entry(replace(entry, locked=locked))


@dataclass(frozen=True)
class Unlock:
    which: str | int
    feature: Hashable

    def apply(self, state: State, context: Context) -> Iterator[State]:
        entry = state.entry(self.which)
        names = _subjects_meant(self.feature, entry, state)
        locked = {other: side for other, side in entry.locked.items() if other not in names}
        if locked != entry.locked:
            yield state.with_entry(replace(entry, locked=locked))


@dataclass(frozen=True)
class Like:
    which: str | int
    liked: bool = True

    def apply(self, state: State, context: Context) -> Iterator[State]:
        check_choice("liked", self.liked, (True, False))
        entry = state.entry(self.which)
        if entry.liked != self.liked:
            yield state.steer().with_entry(replace(entry, liked=bool(self.liked)))


@dataclass(frozen=True)
class Dislike:
    which: str | int

    def apply(self, state: State, context: Context) -> Iterator[State]:
        entry = state.entry(self.which)
        refuse_liked(entry, "dislike it")
        state = state.steer().without_entry(entry.label)
        yield replace(state, disliked=(*state.disliked, entry.rule))


@dataclass(frozen=True)
class Restore:
    """Let rules use a dropped feature again, and stop adjusting for it."""

    feature: Hashable

    def apply(self, state: State, context: Context) -> Iterator[State]:
        name = feature_name(self.feature, state)
        for whole in lineage(name)[1:]:
            refuse_dropped(whole, state)
        if back := [x for x in state.dropped if name in lineage(x)]:
            state = state.steer().adjusted_for([x for x in state.table.adjusted if x not in back])
            yield replace(state, dropped=tuple(x for x in state.dropped if x not in back))


@dataclass(frozen=True)
class Configure:
    """Change the options of later searches, or the groups."""

    changes: Mapping[str, Any]

    def apply(self, state: State, context: Context) -> Iterator[State]:
        allowed = [*(option.name for option in fields(Options)), "groups"]
        for name in self.changes:
            if name not in allowed:
                raise TypeError(
                    f"configure() cannot set {name!r}. It takes {', '.join(allowed)}; "
                    "the other options of discover() hold for a whole session."
                )
        changes = {name: value for name, value in self.changes.items() if name != "groups"}
        options = replace(state.options, **changes)
        options.check_used(changes)
        options.check_against(state.question)
        changed = state if options == state.options else replace(state.steer(), options=options)
        if "groups" in self.changes:
            table = state.table.regrouped(self.changes["groups"])
            check_sampled(table)
            changed = replace(changed, evaluator=state.evaluator.on(table))
        if changed is not state:
            yield changed
