"""The history as the page lists it: each step, with what it did to the rules."""

from syflow_widgets.charts.palette import colour_of
from syflow_widgets.session.state import Entry, State
from syflow_widgets.session.timeline import Timeline
from syflow_widgets.widgets.payload import Payload
from syflow_widgets.widgets.stage import Stage


def steps(timeline: Timeline, stage: Stage) -> list[Payload]:
    listed = []
    for position, state in enumerate(timeline.states):
        before = timeline.states[position - 1].entries if position else ()
        touched = [entry for entry in state.entries if entry not in before]
        changes = [_change(entry, before, state, stage) for entry in touched]
        listed.append({"title": state.step, "changes": changes, "bits": bits(timeline, position)})
    return listed


def bits(timeline: Timeline, position: int) -> Payload | None:
    """A rule set's code length at this step, and how much of it the step saved."""
    state, before = timeline.states[position], timeline.states[max(position - 1, 0)]
    if state.options.method != "mdl":
        return None
    return {"total": state.bits, "saved": before.bits - state.bits}


def _change(entry: Entry, before: tuple[Entry, ...], state: State, stage: Stage) -> Payload:
    old = next((each.rule.conditions for each in before if each.label == entry.label), ())
    new = [stage.phrase(each) for each in entry.rule.conditions if each not in old]
    gone = [f"without {each.feature}" for each in old if each.feature not in entry.rule.features]
    subgroup = next(each for each in state.subgroups if each.label == entry.label)
    return {
        "label": entry.label,
        "colour": colour_of(entry.label),
        "text": ", ".join([*new, *gone]),
        "score": subgroup.score,
    }
