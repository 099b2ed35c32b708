"""A session's state as the page shows it."""

from collections import Counter
from functools import lru_cache

import numpy as np

from syflow_widgets.charts.palette import colour_of
from syflow_widgets.rules import Rule
from syflow_widgets.search.trace import Trace
from syflow_widgets.session.runner import Snapshot
from syflow_widgets.session.state import State
from syflow_widgets.session.subgroup import Subgroup
from syflow_widgets.widgets import payload, wording
from syflow_widgets.widgets.payload import Payload
from syflow_widgets.widgets.replays import Replays
from syflow_widgets.widgets.stage import Stage

REMEMBERED_RULES = 64


class Results:
    """Builds the `_results` trait. What takes a pass over the rows is remembered for each rule."""

    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self._target_of = lru_cache(REMEMBERED_RULES)(self._describe_target)
        self._frames_of = lru_cache(REMEMBERED_RULES // 8)(self._draw_frames)

    def payload(self, state: State, replays: Replays) -> Payload:
        stage, subgroups = self._stage, state.subgroups
        covered = np.zeros(stage.table.n_rows, dtype=bool)
        for subgroup in subgroups:
            covered |= state.mask(subgroup.rule)
        verdicts = [each.supported for each in subgroups if each.origin == "search"]
        devices = [entry.trace.device.upper() for entry in state.entries if entry.trace]
        preview = [] if subgroups else stage.lineup([], (), state.dropped)
        return {
            "rules": [self._rule(subgroup, state, replays) for subgroup in subgroups],
            "uncovered": int(np.count_nonzero(~covered)),
            "nothingHeldUp": False in verdicts and not any(each.supported for each in subgroups),
            "gamma": state.options.gamma,
            "device": devices[-1] if devices else None,
            "dropped": [str(name) for name in state.dropped],
            "notes": _notes(state),
            "preview": [stage.feature(j).row(None, None, annealed=False) for j in preview],
        }

    def plain_text(self, now: Snapshot) -> str:
        """The rules for a host that shows no live widget."""
        state, table = now.state, self._stage.table
        lines = [f"Subgroups of {table.target.name} in {table.n_rows:,} rows"]
        for each in state.subgroups:
            size = f"{each.size:,} rows ({wording.percent(each.size / table.n_rows)})"
            facts = ", ".join(filter(None, [size, self._target(each, state)["comparison"]]))
            verdict = wording.evidence(each, state.options.holdout)["text"]
            lines += [f"{each.label:<3}{each.rule}", f"   {facts}. {verdict}."]
        if now.busy:
            lines.append("Still searching. To print the rules, show this after session.wait().")
        elif not state.subgroups:
            lines.append("No rules.")
        return "\n".join(lines)

    def _rule(self, subgroup: Subgroup, state: State, replays: Replays) -> Payload:
        stage, trace, rule = self._stage, subgroup._trace, subgroup.rule
        used = [stage.positions[name] for name in rule.features]
        lineup = tuple(stage.lineup(used, _heaviest_first(trace), state.dropped))
        conditions = dict(zip(used, self._conditions(subgroup), strict=True))
        replay = self._replay(trace, lineup, replays) if trace else None
        mask = state.mask(rule)
        return {
            "label": subgroup.label,
            "colour": colour_of(subgroup.label),
            "parent": subgroup.parent,
            "phrases": [
                wording.phrase(condition, stage.table.features[j])
                for j, condition in zip(used, rule.conditions, strict=True)
            ],
            "code": str(rule),
            "size": subgroup.size,
            "evidence": wording.evidence(subgroup, state.options.holdout),
            "kl": subgroup.kl,
            "score": subgroup.score,
            "pValue": subgroup.p_value,
            "shared": _shared_rows(subgroup, state),
            "rows": [stage.feature(j).row(conditions.get(j), mask, bool(replay)) for j in lineup],
            "provenance": wording.provenance(trace, replays.start_shown(trace)) if trace else "",
            "replay": replay,
            **self._target(subgroup, state),
        }

    def _conditions(self, subgroup: Subgroup) -> list[Payload]:
        stage, table = self._stage, subgroup.contributions()
        losses = (subgroup.score - table["score_without"]) / (subgroup.score or 1)
        return [
            {
                "gate": stage.feature(stage.positions[condition.feature]).gate(condition),
                "locked": subgroup.locked.get(condition.feature),
                "without": {"size": int(size), "loss": float(loss)},
            }
            for condition, size, loss in zip(
                subgroup.rule.conditions, table["size_without"], losses, strict=True
            )
        ]

    def _replay(self, trace: Trace, lineup: tuple[int, ...], replays: Replays) -> Payload | None:
        replay = replays.unwatched(trace)
        if replay is None:
            return None
        frames = self._frames_of(trace, lineup) if replays.start_shown(trace) is None else []
        return {
            "id": replay.id,
            "frames": frames,
            "held": [str(name) for name in replay.held],
            "outdone": trace.source != "annealing",
        }

    def _draw_frames(self, trace: Trace, lineup: tuple[int, ...]) -> list[Payload]:
        return [self._stage.frame(frame, lineup) for frame in trace.frames]

    def _target(self, subgroup: Subgroup, state: State) -> Payload:
        if subgroup.parent is None:
            return self._target_of(subgroup.rule, Rule(), "the rest")
        outer = state.entry(subgroup.parent)
        return self._target_of(subgroup.rule, outer.rule, f"the rest of {outer.label}")

    def _describe_target(self, rule: Rule, outer: Rule, others_name: str) -> Payload:
        target, table = self._stage.target, self._stage.table
        mask = table.mask(rule)
        return {
            "density": payload.shares(target.bins.shares(mask)),
            "median": target.median(mask),
            "comparison": target.comparison(mask, table.mask(outer), others_name),
        }


def _heaviest_first(trace: Trace | None) -> list[int]:
    """The annealed features, by how much say they had along the way."""
    weights: Counter[int] = Counter()
    for frame in trace.frames if trace else ():
        weights.update({soft.feature: soft.weight for soft in frame.conditions})
    return [feature for feature, _ in weights.most_common()]


def _shared_rows(subgroup: Subgroup, state: State) -> list[Payload]:
    """The rows shared with each other rule, most first. The list's indents show the nested ones."""
    mask = state.mask(subgroup.rule)
    sizes = Counter(
        {
            other.label: int(np.count_nonzero(mask & state.mask(other.rule)))
            for other in state.subgroups
            if subgroup.label not in (other.label, other.parent) and other.label != subgroup.parent
        }
    )
    return [{"label": label, "size": size} for label, size in sizes.most_common() if size]


def _notes(state: State) -> list[Payload]:
    """The notes that offer a Drop come first, then the newest, which answer the last click."""
    giveaways = {note: str(name) for name, note in state.table.giveaways.items()}
    notes = sorted(state.notes, key=lambda note: (note not in giveaways, note in state.table.notes))
    return [{"text": note, "drop": giveaways.get(note)} for note in notes]
