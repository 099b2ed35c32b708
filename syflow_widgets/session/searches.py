"""Turns a state into requests for the search, and its answers into entries."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Protocol

from syflow_widgets.rules import Rule
from syflow_widgets.search.request import Found, Request, Side
from syflow_widgets.session.locks import locked_rule
from syflow_widgets.session.state import Entry, State
from syflow_widgets.session.subgroup import Origin
from syflow_widgets.stats.overlap import jaccard, share_inside

NEAR_COPY = 0.6
_OTHER_SIDE: dict[Side, Side] = {"lower": "upper", "upper": "lower"}


class Context(Protocol):
    """What a command may ask of the worker that runs it."""

    def search(self, request: Request, label: str | None) -> Found | None:
        """Search for the rule with this label, or for a new one. May raise `Stopped`."""

    def new_label(self) -> str: ...


def find_another(state: State, context: Context) -> State | None:
    """The state with one more rule, unlike those in it. None if there is no such rule."""
    covered = tuple(state.mask(entry.rule) for entry in state.entries)
    found = context.search(replace(_request(state), covered=covered), None)
    if found is None:
        return None
    origin: Origin = "steered" if state.steered else "search"
    entry = Entry(context.new_label(), found.rule, origin, trace=found.trace)
    return replace(state.with_entry(entry), searches=state.searches + 1, shortfall=None)


def relearn(
    state: State, entry: Entry, context: Context, only: Hashable | None = None
) -> State | None:
    """The state with a rule learned again: all that is not locked, or `only` one feature."""
    request = _request_again(state, entry, only)
    # Rules that came earlier keep their claim on their rows, unless this one lives among them.
    position = [other.label for other in state.entries].index(entry.label)
    masks = [state.mask(other.rule) for other in state.entries]
    rivals = {j for j, mask in enumerate(masks) if share_inside(masks[position], mask) <= 0.5}
    claims = {j for j in rivals if j < position}
    while True:
        covered = tuple(masks[j] for j in sorted(claims))
        found = context.search(replace(request, covered=covered), entry.label)
        if found is None:
            return None
        rows = state.mask(found.rule)
        copied = {j for j in range(len(masks)) if jaccard(rows, masks[j]) >= NEAR_COPY}
        # An overlap that the rule had before is the analyst's to keep.
        copied -= {j for j in copied if jaccard(masks[position], masks[j]) >= NEAR_COPY}
        if copied <= claims:
            break
        claims |= copied
    rule = _in_order_of(entry.rule, found.rule)
    learned = replace(entry, rule=rule, origin="steered", trace=found.trace, note=None)
    return replace(state.with_entry(learned), searches=state.searches + 1)


def _request(state: State) -> Request:
    free: dict[int, Side] = {
        position: "both"
        for position, feature in enumerate(state.table.features)
        if feature.name not in state.dropped
    }
    return Request(state.appraiser.study, state.options, free, attempt=state.searches)


def _request_again(state: State, entry: Entry, only: Hashable | None) -> Request:
    request, table = _request(state), state.table
    free, fixed = dict(request.free), locked_rule(entry, table)
    if only is not None:
        free = {table.position(only): "both"}
        fixed &= Rule(tuple(each for each in entry.rule.conditions if each.feature != only))
    for position in list(free):
        side = entry.locked.get(table.features[position].name)
        if side == "both":
            del free[position]
        elif side is not None:
            free[position] = _OTHER_SIDE[side]
    return replace(request, free=free, fixed=fixed, previous=entry.rule)


def _in_order_of(old: Rule, new: Rule) -> Rule:
    """Conditions that stay keep their places, so that the eye finds what changed."""
    places = {name: place for place, name in enumerate(old.features)}
    return Rule(tuple(sorted(new.conditions, key=lambda c: places.get(c.feature, len(places)))))
