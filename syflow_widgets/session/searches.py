"""Turns a state into requests for the search, and its answers into entries."""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from threading import Event
from typing import Literal, Protocol

from syflow_widgets import tuning
from syflow_widgets.rules import Rule, lineage
from syflow_widgets.search import ruleset
from syflow_widgets.search.options import RULES_IN_A_BUDGET
from syflow_widgets.search.repetition import Rivals, covering
from syflow_widgets.search.request import Found, Frame, Request, Side, Stopped
from syflow_widgets.search.split import DataSplit
from syflow_widgets.session.libraries import SYFLOW
from syflow_widgets.session.state import Entry, State, locked_rule
from syflow_widgets.session.subgroup import Origin
from syflow_widgets.stats.overlap import share_inside


@dataclass(frozen=True)
class Activity:
    """A search that is under way.

    Attributes:
        label: The label of the rule that is being searched for.
        fixed: The conditions of that rule that may not change.
        frame: The latest state of the leading start.
        split: The split that is searched, which the present state may not have yet.
    """

    label: str
    fixed: Rule
    phase: Literal["loading", "annealing", "finishing"] = "loading"
    frame: Frame | None = None
    device: str | None = None
    split: DataSplit | None = None


class Watch:
    """The `Monitor` of one search, which reports its progress and lets it be stopped."""

    def __init__(self, activity: Activity, report: Callable[[Activity], None], stop: Event) -> None:
        self._activity, self._report, self._stop = activity, report, stop

    def run(self, request: Request) -> Found | None:
        self._show(replace(self._activity, split=request.split, phase="annealing"))
        method = ruleset if request.options.method == "mdl" else import_module(SYFLOW)
        found: Found | None = method.search(request, self)
        return found

    def check(self) -> None:
        if self._stop.is_set():
            raise Stopped

    def annealing(self, frame: Frame, device: str) -> None:
        self._show(replace(self._activity, frame=frame, device=device))

    def finishing(self) -> None:
        self._show(replace(self._activity, phase="finishing"))

    def _show(self, activity: Activity) -> None:
        self.check()
        self._activity = activity
        self._report(activity)


_OTHER_SIDE: dict[Side, Side] = {"lower": "upper", "upper": "lower"}


class Context(Protocol):
    """What a command may ask of the worker that runs it."""

    labels_used: int

    def search(self, request: Request, label: str | None) -> Found | None:
        """Search for the rule with this label, or for a new one. May raise `Stopped`."""

    def learn(self, request: Request, most: int | None) -> Iterator[tuple[Rule, ...]]:
        """Learn a rule set, as `ruleset.learn` does. May raise `Stopped`."""

    def new_label(self) -> str: ...


def find_more(state: State, context: Context, most: int | None) -> Iterator[State]:
    """Yield the state as it gains up to `most` rules. Only a rule set or a budget takes None."""
    if state.options.method == "mdl":
        yield from _learn_set(state, context, most)
        return
    for _ in range(RULES_IN_A_BUDGET if most is None else most):
        grown = _find_another(state, context)
        # An exception would add nothing to what a budget takes in, or to a change's breakdown.
        if grown is None and not (state.options.budget or state.question.contrast.breakdown):
            grown = _find_within(state, context)
        if grown is None:
            return
        state = grown
        yield state


def _learn_set(state: State, context: Context, most: int | None) -> Iterator[State]:
    """Yield the state with a growing rule set, whose new rules are revised as others come."""
    labels: list[str] = []
    for rules in context.learn(_request(state, state.entries), most):
        labels += [context.new_label() for _ in rules[len(labels) :]]
        found = (Found(rule, None) for rule in rules)
        new = tuple(map(partial(_new_entry, state), labels, found))
        yield replace(state, entries=state.entries + new)


def _find_another(state: State, context: Context) -> State | None:
    """Return the state with one more rule, unlike those in it, or None if there is none."""
    request = _request(state, state.entries)
    covered = covering((state.mask(x.rule) for x in state.entries), state.table.target.counted)
    return _add_found(state, replace(request, covered=covered + request.disliked), context)


def _find_within(state: State, context: Context) -> State | None:
    """Return the state with an exception to the largest rule that has one, or else None."""
    for parent in sorted(state.entries, key=lambda entry: -state.mask(entry.rule).sum()):
        request = _request_within(state, parent, None)
        # Skip an exception that equals the parent's overlap with another rule.
        outer, masks = state.mask(parent.rule), map(state.mask, request.others)
        others = (mask for mask in masks if 0 < share_inside(outer, mask) < 1)
        request = replace(request, covered=(*request.covered, *others), most_share=tuning.NEAR_COPY)
        if grown := _add_found(state, request, context, parent.label):
            return grown
    return None


def find_exception(
    state: State, parent: Entry, names: Collection[Hashable] | None, context: Context
) -> State | None:
    """Return the state with a new rule inside `parent`, unlike the exceptions that it has."""
    return _add_found(state, _request_within(state, parent, names), context, parent.label)


def _request_within(state: State, parent: Entry, names: Collection[Hashable] | None) -> Request:
    request, outer = _request(state, state.entries), state.mask(parent.rule)
    named = {j for name in names or () for j in state.table.positions_within(name)}
    free = {j: side for j, side in request.free.items() if names is None or j in named}
    inner = [
        state.mask(rule) for rule in request.others if share_inside(state.mask(rule), outer) == 1
    ]
    covered = tuple(mask for mask in (*inner, *request.disliked) if share_inside(outer, mask) < 1)
    return replace(request, free=free, fixed=parent.rule, within=parent.rule, covered=covered)


def relearn(
    state: State,
    entry: Entry,
    context: Context,
    only: Hashable | None = None,
    yielding: Collection[Entry] = (),
) -> State | None:
    """Return the state with a rule learned again: all that is not locked, or `only` one feature.

    The rule may overlap the `yielding` rules. The result is None if no rule fits.
    """
    request, rivals = _request_again(state, entry, only), _rivals(state, entry, yielding)
    while found := context.search(replace(request, covered=rivals.covered), entry.label):
        if not rivals.cover_copies_of(new := state.mask(found.rule)):
            return None if rivals.is_disliked(new) else _with_learned(state, entry, found)
    return None


def request_for_rerun(state: State, entry: Entry) -> Request:
    """Return the request with which `relearn` begins."""
    return replace(_request_again(state, entry, None), covered=_rivals(state, entry).covered)


def _rivals(state: State, entry: Entry, yielding: Collection[Entry] = ()) -> Rivals:
    place = state.entries.index(entry)
    earlier, later = (
        [state.mask(other.rule) for other in some if other not in yielding]
        for some in (state.entries[:place], state.entries[place + 1 :])
    )
    return Rivals(state.mask(entry.rule), earlier, later, tuple(map(state.mask, state.disliked)))


def learn_afresh(state: State, entry: Entry, context: Context) -> State | None:
    """Learn a rule again as `relearn` does, but keep only its locks and its place in the list."""
    place = state.entries.index(entry)
    settled = [x for j, x in enumerate(state.entries) if j < place or (x.liked and j > place)]
    request = _request_again(replace(state, entries=(*settled, entry)), entry, None, nested=False)
    masks = (state.mask(other.rule) for other in settled)
    covered = covering(masks, state.table.target.counted) + request.disliked
    found = context.search(replace(request, covered=covered, previous=None), entry.label)
    return _with_learned(state, entry, found) if found else None


def _with_learned(state: State, entry: Entry, found: Found) -> State:
    rule = _in_order_of(entry.rule, found.rule)
    learned = replace(entry, rule=rule, origin="steered", trace=found.trace, note=found.note)
    learned = replace(learned, goal=state.options.goal)
    return state.with_entry(learned)


def _add_found(
    state: State, request: Request, context: Context, refines: str | None = None
) -> State | None:
    found = context.search(request, None)
    if found is None:
        return None
    entry = replace(_new_entry(state, context.new_label(), found), refines=refines)
    return state.with_entry(entry)


def _new_entry(state: State, label: str, found: Found) -> Entry:
    origin: Origin = "steered" if state.steered else "search"
    return Entry(label, found.rule, origin, state.options.goal, trace=found.trace, note=found.note)


def _request(state: State, others: Iterable[Entry]) -> Request:
    free: dict[int, Side] = dict.fromkeys(state.table.searched(state.dropped), "both")
    return Request(
        state.evaluator.split,
        state.options,
        free,
        others=tuple(entry.rule for entry in others),
        disliked=tuple(map(state.mask, state.disliked)),
    )


def _request_again(
    state: State, entry: Entry, only: Hashable | None, nested: bool = True
) -> Request:
    request = _request(state, (other for other in state.entries if other is not entry))
    table = state.table
    free, fixed = dict(request.free), locked_rule(entry, table)
    # What the analyst has written or asked for is searched too, even if no other search takes it.
    wanted = (x for x in (*entry.rule.subjects, only) if x in table.unsearched)
    free |= {table.position(x): "both" for x in wanted if not _is_dropped(x, state)}
    if only is not None:
        free = {j: "both" for j in table.positions_within(only) if j in free}
        fixed &= Rule(each for each in entry.rule.conditions if only not in lineage(each.feature))
    if within := _parent_to_stay_in(state, entry) if nested else None:
        fixed &= within
    for position in list(free):
        side = entry.locked.get(table.features[position].name)
        if side == "both":
            del free[position]
        elif side is not None:
            free[position] = _OTHER_SIDE[side]
    return replace(request, free=free, fixed=fixed, previous=entry.rule, within=within)


def _is_dropped(subject: Hashable, state: State) -> bool:
    return any(name in state.dropped for name in lineage(subject))


def _parent_to_stay_in(state: State, entry: Entry) -> Rule | None:
    """Return the rule that an exception must stay inside when it is learned again."""
    parent = state.refined_by(entry)
    if parent is None or any(_is_dropped(name, state) for name in parent.rule.subjects):
        return None
    return parent.rule


def _in_order_of(old: Rule, new: Rule) -> Rule:
    """Return the new rule with its conditions in the old one's order, so that changes stand out."""
    places = {name: place for place, name in enumerate(old.subjects)}
    return Rule(tuple(sorted(new.conditions, key=lambda c: places.get(c.feature, len(places)))))
