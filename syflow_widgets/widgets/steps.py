"""The history as the page lists it: each step, with what it did to the rules."""

from syflow_widgets.charts.palette import colour_of
from syflow_widgets.session.state import Entry, State
from syflow_widgets.session.timeline import Timeline
from syflow_widgets.widgets.context import ViewContext
from syflow_widgets.widgets.payloads import Bits, Change, Step
from syflow_widgets.widgets.wording import with_option_names


def steps(timeline: Timeline, context: ViewContext) -> list[Step]:
    listed: list[Step] = []
    for position, state in enumerate(timeline.states):
        before = timeline.before(position)
        old = before.entries if before else ()
        sets_options = before is not None and before.options != state.options
        listed.append(
            {
                "title": with_option_names(state.step) if sets_options else state.step,
                "changes": [_change(e, old, state, context) for e in state.entries if e not in old],
                "bits": bits(timeline, position),
                "setAside": position not in timeline.branch,
            }
        )
    return listed


def bits(timeline: Timeline, position: int) -> Bits | None:
    state = timeline.states[position]
    if state.options.method != "mdl":
        return None
    return {"total": state.bits, "saved": (timeline.before(position) or state).bits - state.bits}


def _change(entry: Entry, before: tuple[Entry, ...], state: State, context: ViewContext) -> Change:
    old = next((each.rule.conditions for each in before if each.label == entry.label), ())
    new = [context.phrase(each) for each in entry.rule.conditions if each not in old]
    gone = [f"without {each.feature}" for each in old if each.feature not in entry.rule.features]
    return {
        "label": entry.label,
        "colour": colour_of(entry.label),
        "text": ", ".join([*new, *gone]),
        "score": state.subgroup(entry.label).score,
    }
