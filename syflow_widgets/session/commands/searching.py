"""Commands that search."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field, replace

from syflow_widgets import tuning
from syflow_widgets.rules import Rule, lineage, subjects_within
from syflow_widgets.search.options import check_whole
from syflow_widgets.search.repetition import is_near_copy
from syflow_widgets.search.request import Stopped
from syflow_widgets.session.commands.editing import (
    feature_name,
    locked_out,
    refuse_dropped,
    refuse_liked,
)
from syflow_widgets.session.searches import (
    Context,
    find_exception,
    find_more,
    learn_afresh,
    relearn,
)
from syflow_widgets.session.state import Entry, State
from syflow_widgets.stats.overlap import jaccard
from syflow_widgets.table.formatting import plural


@dataclass(frozen=True)
class Find:
    """Search for `n` more rules. With None, as many as pay for themselves or fill a budget.

    Attributes:
        is_first: Whether the call that opened the session gave it, and no later action.
    """

    n: int | None = 1
    is_first: bool = field(default=False, compare=False)

    def apply(self, state: State, context: Context) -> Iterator[State]:
        if self.n is not None or not state.options.ends_by_itself:
            check_whole("n", self.n, least=0)
        grown = state
        for grown in find_more(state, context, self.n):
            yield grown
        found = len(grown.entries) - len(state.entries)
        if found < (1 if self.n is None else self.n):
            yield replace(grown, shortfall=self._shortfall(grown, found))

    def _shortfall(self, state: State, found: int) -> str:
        outcome = f"Found {found} of the {self.n} rules asked for" if found else "Found no new rule"
        if state.options.method == "mdl":
            return f"{outcome}: no other rule saves more bits than it takes to write down."
        if state.options.budget:
            left = plural(max(state.budget - state.coverage[0], 0), "row")
            return f"{outcome}: none that stands out fits in the budget, which has {left} left."
        if not (found or state.entries):
            return "Found no rule: no subgroup stands out, with these features and options."
        return (
            f"{outcome}: no other subgroup of new rows stands out, with these features and options."
        )


@dataclass(frozen=True)
class Refine:
    """Search for an exception inside a rule, with conditions on `features` or on any."""

    which: str | int
    features: Iterable[Hashable] | None = None

    def apply(self, state: State, context: Context) -> Iterator[State]:
        parent = state.entry(self.which)
        given = [self.features] if isinstance(self.features, str) else self.features
        names = None if given is None else [feature_name(feature, state) for feature in given]
        if names == []:
            raise ValueError("features is empty. Name at least one, or pass None to use them all.")
        for name in names or ():
            refuse_dropped(name, state)
        shortfall = f"Found no exception to rule {parent.label} that fits the features and options."
        state = state.steer()
        yield find_exception(state, parent, names, context) or replace(state, shortfall=shortfall)


@dataclass(frozen=True)
class Drop:
    """Forbid a feature, and search again for each rule that uses it.

    It yields only at the end, since no state may hold a rule that uses a dropped feature.
    """

    feature: Hashable

    def apply(self, state: State, context: Context) -> Iterator[State]:
        name = feature_name(self.feature, state)
        if name in state.dropped:
            return
        users = _users_of(name, state, "drop")
        state = replace(state.steer(), dropped=(*state.dropped, name))
        try:
            for label in (entry.label for entry in users):
                old = next((each for each in state.entries if each.label == label), None)
                if old and subjects_within(old.rule, name):
                    state = self._replace_rule(state, old, name, context)
        except Stopped:
            yield _cut_short(
                state, name, [x for x in state.entries if subjects_within(x.rule, name)]
            )
            raise
        yield state

    @staticmethod
    def _replace_rule(state: State, old: Entry, name: Hashable, context: Context) -> State:
        later = state.entries[state.entries.index(old) + 1 :]
        yielding = [x for x in later if x.origin != "written" and not x.liked and not x.locked]
        yielding = yielding if state.options.method == "syflow" else []
        learned = relearn(state, old, context, yielding=yielding)
        if learned is None:
            shortfall = f"Rule {old.label} is gone: without {name!r}, nothing takes its place."
            return replace(state.without_entry(old.label), shortfall=shortfall)
        new = learned.entry(old.label)
        for other in yielding:
            was, now = (is_near_copy(*map(state.mask, (x.rule, other.rule))) for x in (old, new))
            if now and not was:
                learned = _displaced(learned, other, old.label, context)
        stand_ins = [other for other in new.rule.subjects if other not in old.rule.subjects]
        alike = jaccard(state.mask(old.rule), state.mask(new.rule))
        if not stand_ins or alike < tuning.SAME_ROWS:
            return learned
        note = (
            f"Without {name!r}, rule {old.label} picks much the same rows ({alike:.0%} overlap) "
            f"through {', '.join(map(repr, stand_ins))}."
        )
        return learned.with_entry(replace(new, note=" ".join(filter(None, [new.note, note]))))


def _displaced(state: State, entry: Entry, by: str, context: Context) -> State:
    """Search afresh for a rule that the rule labelled `by` has become a near copy of."""
    cause = f"rule {by} now picks much the same rows"
    learned = learn_afresh(state, entry, context)
    if learned is None:
        shortfall = f"Rule {entry.label} is gone: {cause}."
        return replace(state.without_entry(entry.label), shortfall=shortfall)
    note = f"Rule {entry.label} was searched for again, since {cause} as it did."
    return learned.with_entry(replace(learned.entry(entry.label), note=note))


@dataclass(frozen=True)
class Adjust:
    """Drop a feature and add it to the given columns.

    That changes the question, so every found rule that is not liked is searched for again.
    """

    feature: Hashable

    def apply(self, state: State, context: Context) -> Iterator[State]:
        table = state.table
        if str(self.feature) in (table.named.get("given") or ()):
            raise ValueError(f"{self.feature!r} is among the given columns already.")
        name = feature_name(self.feature, state)
        if name in table.adjusted:
            return
        users = _users_of(name, state, "adjust for")
        stale = [x for x in state.entries if x in users or (x.origin != "written" and not x.liked)]
        state = state.steer().adjusted_for([*table.adjusted, name])
        state.options.check_against(state.question)
        state = replace(state, dropped=tuple(dict.fromkeys([*state.dropped, name])))
        for place, label in enumerate(entry.label for entry in stale):
            shortfall = f"Rule {label} is gone: given {name!r}, nothing takes its place."
            gone = replace(state.without_entry(label), shortfall=shortfall)
            try:
                state = learn_afresh(state, state.entry(label), context) or gone
            except Stopped:
                yield _cut_short(state, name, [state.entry(x.label) for x in stale[place:]])
                raise
        yield state


def _cut_short(state: State, name: Hashable, unsearched: list[Entry]) -> State:
    """Return the state after Stop: the `unsearched` rules only lose their condition on `name`."""
    news = [f"Stopped. {name!r} stays out of the rules."]
    for entry in unsearched:
        rule = Rule(each for each in entry.rule.conditions if name not in lineage(each.feature))
        if rule == entry.rule:
            news.append(f"Rule {entry.label} was not searched for again.")
        elif rule.conditions:
            state = state.with_entry(
                replace(entry, rule=rule, origin="steered", trace=None, note=None)
            )
            news.append(f"Rule {entry.label} has only lost its condition on it.")
        else:
            state = state.without_entry(entry.label)
            news.append(f"Rule {entry.label} had no other condition, and is gone.")
    return replace(state, shortfall=" ".join(news))


def _users_of(name: Hashable, state: State, action: str) -> list[Entry]:
    """Return the rules that use a feature, or raise an error if a like or a lock holds one."""
    users = [entry for entry in state.entries if subjects_within(entry.rule, name)]
    for entry in users:
        refuse_liked(entry, f"{action} {name!r}")
        for subject in (x for x in subjects_within(entry.rule, name) if x in entry.locked):
            raise locked_out(entry, subject, f"{action} it")
    return users


@dataclass(frozen=True)
class Rerun:
    """Learn again all of a rule that is not locked, or only its condition on one feature."""

    which: str | int
    feature: Hashable | None = None

    def apply(self, state: State, context: Context) -> Iterator[State]:
        entry = state.entry(self.which)
        refuse_liked(entry, "rerun it")
        only = None if self.feature is None else feature_name(self.feature, state)
        if only is not None:
            refuse_dropped(only, state)
            if entry.locked.get(only) == "both":
                raise locked_out(entry, only, "rerun it")
        shortfall = f"Rule {entry.label} stays as it was: no other rule fits its locks and options."
        state = state.steer()
        learned = relearn(state, entry, context, only)
        if learned and learned.entry(entry.label).rule == entry.rule:
            learned = replace(
                learned, shortfall=f"The search found rule {entry.label} again, just as it was."
            )
        yield learned or replace(state, shortfall=shortfall)
