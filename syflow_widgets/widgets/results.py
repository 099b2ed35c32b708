"""A session's state as the page shows it."""

from functools import cache, lru_cache

import numpy as np

from syflow_widgets.charts.palette import colour_of
from syflow_widgets.quality import QUALITIES, QualityName
from syflow_widgets.rules import Rule
from syflow_widgets.search.trace import Trace
from syflow_widgets.session.runner import Snapshot
from syflow_widgets.session.state import Entry, State
from syflow_widgets.session.subgroup import Subgroup
from syflow_widgets.session.timeline import Timeline
from syflow_widgets.widgets import overlaps, steps, wording
from syflow_widgets.widgets.contributions import contributions
from syflow_widgets.widgets.lineups import Lineups
from syflow_widgets.widgets.payload import Payload
from syflow_widgets.widgets.replays import Replays
from syflow_widgets.widgets.stage import Stage
from syflow_widgets.widgets.still import Line, Still

REMEMBERED_SEARCHES = 8
_OPTIONS_SHOWN = ("method", "objective", "gamma", "direction", "min_size", "max_conditions")


class Results:
    """Builds the `_results` trait. What takes a pass over the rows is remembered for each rule."""

    def __init__(self, stage: Stage, replays: Replays) -> None:
        self.lineups = Lineups(stage)
        self._stage, self._replays = stage, replays
        self._target_of = cache(self._describe_target)
        self._contributions_of = cache(contributions)
        self._frames_of = lru_cache(REMEMBERED_SEARCHES)(self._draw_frames)
        self._lines_of = lru_cache(1)(self._lines)

    def payload(self, timeline: Timeline) -> Payload:
        stage, state = self._stage, timeline.present
        subgroups = state.subgroups
        covered = np.zeros(stage.table.n_rows, dtype=bool)
        for subgroup in subgroups:
            covered |= state.mask(subgroup.rule)
        verdicts = [each.supported for each in subgroups if each.origin == "search"]
        devices = [entry.trace.device.upper() for entry in state.entries if entry.trace]
        preview = [] if subgroups else stage.lineup([], (), state.dropped)
        return {
            "step": timeline.position,
            "rules": [self._rule(subgroup, state) for subgroup in subgroups],
            "overlaps": overlaps.pairs(state),
            "uncovered": int(np.count_nonzero(~covered)),
            "nothingHeldUp": False in verdicts and not any(each.supported for each in subgroups),
            "bits": steps.bits(timeline, timeline.position),
            "options": {name: getattr(state.options, name) for name in _OPTIONS_SHOWN},
            "objectives": [
                {"name": name, "text": quality.choice}
                for name, quality in QUALITIES.items()
                if not quality.refusal(stage.table.target)
            ],
            "hasDirection": stage.table.target.is_ordered,
            "device": devices[-1] if devices else None,
            "dropped": [str(name) for name in state.dropped],
            "notes": _notes(state),
            "preview": [stage.feature(j).row(None, None, annealed=False) for j in preview],
        }

    def still(self, now: Snapshot) -> Still:
        table, lines = self._stage.table, self._lines_of(now.state)
        remark = "" if lines else "No rules."
        if now.activity or (now.busy and not lines):
            remark = "Still searching. To print all rules, show this after session.wait()."
        return Still(f"Subgroups of {table.target.name} in {table.n_rows:,} rows", lines, remark)

    def annealing(self, entry: Entry) -> Payload | None:
        """A search's kept frames, drawn on the rows that its rule shows."""
        if entry.trace is None:
            return None
        frames = self._frames_of(entry.trace, self.lineups.shown(entry.label))
        return self._replay(entry.trace, frames)

    def _lines(self, state: State) -> list[Line]:
        return [
            Line(
                label=each.label,
                rule=str(each.rule),
                rows=f"{each.size:,} rows ({wording.percent(each.size / state.table.n_rows)})",
                target=self._target(each, state)["comparison"],
                evidence=wording.evidence(each, state.options.holdout)["text"],
            )
            for each in state.subgroups
        ]

    def _rule(self, subgroup: Subgroup, state: State) -> Payload:
        stage, rule, mask = self._stage, subgroup.rule, state.mask(subgroup.rule)
        entry = state.entry(subgroup.label)
        lineup, annealed = self.lineups.update(entry, state), entry.trace is not None
        outer = state.entry(subgroup.parent).rule if subgroup.parent else Rule()
        conditions = self._conditions(entry, outer, state)
        return {
            "label": subgroup.label,
            "colour": colour_of(subgroup.label),
            "parent": subgroup.parent,
            "liked": subgroup.liked,
            "phrases": [stage.phrase(c) for c in rule.conditions if c not in outer.conditions],
            "code": str(rule),
            "evidence": wording.evidence(subgroup, state.options.holdout),
            "kl": subgroup.kl,
            "score": subgroup.score,
            "effectName": QUALITIES[entry.objective].effect_name,
            "pValue": subgroup.p_value,
            "rows": [stage.feature(j).row(conditions.get(j), mask, annealed) for j in lineup],
            **self._search(entry),
            **self._target(subgroup, state),
        }

    def _conditions(self, entry: Entry, outer: Rule, state: State) -> dict[int, Payload]:
        stage = self._stage
        without = self._contributions_of(
            entry.rule, outer, entry.objective, state.options.gamma, state.evaluator
        )
        return {
            stage.positions[condition.feature]: {
                "gate": stage.feature(stage.positions[condition.feature]).gate(condition),
                "locked": entry.locked.get(condition.feature),
                "without": without.get(condition),
            }
            for condition in entry.rule.conditions
        }

    def _search(self, entry: Entry) -> Payload:
        trace = entry.trace
        if trace is None:
            return {"provenance": "", "objectives": [], "replay": None}
        start_shown, replay = self._replays.of(trace).start_shown, None
        if self._replays.is_unwatched(trace):
            replay = self.annealing(entry) if start_shown is None else self._replay(trace, [])
        return {
            "provenance": wording.provenance(trace, start_shown),
            "objectives": [round(frame.objective, 4) for frame in trace.frames],
            "replay": replay,
        }

    def _replay(self, trace: Trace, frames: list[Payload]) -> Payload:
        replay = self._replays.of(trace)
        return {
            "id": replay.id,
            "frames": frames,
            "held": [str(name) for name in replay.held],
        }

    def _draw_frames(self, trace: Trace, lineup: tuple[int, ...]) -> list[Payload]:
        return [self._stage.frame(frame, lineup) for frame in trace.frames]

    def _target(self, subgroup: Subgroup, state: State) -> Payload:
        others = f"the rest of {subgroup.parent}" if subgroup.parent else "the rest"
        outer, objective = state.outer_rule(subgroup.label), state.entry(subgroup.label).objective
        return self._target_of(subgroup.rule, outer, others, objective)

    def _describe_target(
        self, rule: Rule, outer: Rule, others_name: str, objective: QualityName
    ) -> Payload:
        target, table = self._stage.target, self._stage.table
        mask, among = table.mask(rule), table.mask(outer)
        return {
            "own": target.group(mask),
            "rest": target.group(among & ~mask),
            "comparison": target.comparison(mask, among, others_name, QUALITIES[objective]),
        }


def _notes(state: State) -> list[Payload]:
    """The notes that offer a Drop come first, then the newest, which answer the last click."""
    giveaways = {note: str(name) for name, note in state.table.giveaways.items()}
    notes = sorted(state.notes, key=lambda note: (note not in giveaways, note in state.table.notes))
    return [{"text": note, "drop": giveaways.get(note)} for note in notes]
