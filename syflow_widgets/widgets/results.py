"""Converts a session's state to the payloads that the page shows."""

import math
from functools import cache, lru_cache
from weakref import WeakKeyDictionary

import pandas as pd

from syflow_widgets.charts.plot import FOREST_KEY, ForestLine, colour_of
from syflow_widgets.questions import policy_of, presentation_of, reporting
from syflow_widgets.search.options import Options
from syflow_widgets.search.request import Trace
from syflow_widgets.search.split import DataSplit
from syflow_widgets.session.contributions import levels_without
from syflow_widgets.session.evaluator import Claim, RuleEvaluator
from syflow_widgets.session.overall import forests
from syflow_widgets.session.result import Result
from syflow_widgets.session.runner import Snapshot
from syflow_widgets.session.running import running_totals
from syflow_widgets.session.state import Entry, State, Timeline
from syflow_widgets.session.subgroup import Subgroup
from syflow_widgets.stats.decomposition import breakdown
from syflow_widgets.table.formatting import decimals_for, percent
from syflow_widgets.widgets import exports, overlaps, payloads, wording
from syflow_widgets.widgets.asking import asked
from syflow_widgets.widgets.context import ViewContext, VisibleFeatures
from syflow_widgets.widgets.exports import Fallback, Line
from syflow_widgets.widgets.live import Replays
from syflow_widgets.widgets.payloads import (
    Condition,
    Contribution,
    Frame,
    Note,
    Replay,
    Results,
    TargetSummary,
)
from syflow_widgets.widgets.targets import TargetView

REMEMBERED_SEARCHES = 8


class ResultsView:
    """Builds the `_results` trait, and caches for each rule what takes a pass over the rows."""

    def __init__(self, context: ViewContext, replays: Replays) -> None:
        self.visible_features = VisibleFeatures(context)
        self._context, self._replays = context, replays
        self._target_of = cache(target_summary)
        self._frames_of = lru_cache(REMEMBERED_SEARCHES)(self._draw_frames)
        self._without: WeakKeyDictionary[RuleEvaluator, dict[object, list[Contribution]]]
        self._without = WeakKeyDictionary()
        self._lines_of = lru_cache(1)(self._lines)

    def payload(self, timeline: Timeline) -> Results:
        context, state = self._context, timeline.present
        table, question, subgroups = state.table, state.question, state.subgroups
        change = waterfall(state)
        is_fitted = state.is_fitted or bool(subgroups)
        covered, covered_share = state.coverage
        devices = [entry.trace.device.upper() for entry in state.entries if entry.trace]
        preview = [] if subgroups else context.visible_features([], (), state.dropped)
        return {
            "revision": 0,
            "step": timeline.position,
            "rules": [self._rule(subgroup, state) for subgroup in subgroups],
            "overlaps": overlaps.pairs(state),
            "covered": covered,
            "coveredShare": covered_share,
            "uncovered": table.counted_rows - covered,
            "uncoveredShare": 1 - covered_share,
            "running": {label: each.text for label, each in running_totals(state).items()},
            "budget": state.budget if state.options.budget else None,
            "asked": asked(state),
            "question": state.headline if is_fitted else "",
            "target": context.target_payload(state) if is_fitted else None,
            "canAdjust": bool(table.target.columns and not change)
            and state.options.method != "mdl",
            "waterfall": change,
            "effects": _effects(state) if is_fitted else None,
            "adjusted": [str(name) for name in table.adjusted],
            "hasOnlyLeads": state.has_only_leads,
            "reserve": (table.whole.n_rows - table.n_rows) * state.can_confirm,
            "bits": exports.bits(timeline, timeline.position),
            "options": _options(state.options),
            "objectives": [
                {"name": x, "text": text} for x, text in policy_of(question).objectives.items()
            ],
            "hasOrder": context.table.target.is_ordered,
            "classes": [str(name) for name in context.table.target.shared_classes],
            "device": devices[-1] if devices else None,
            "dropped": [str(name) for name in state.dropped],
            "barred": context.within(state.dropped),
            "notes": _notes(state),
            "shortfall": state.shortfall,
            "preview": [context.feature(j).row(None, None, annealed=False) for j in preview],
        }

    def fallback(self, now: Snapshot) -> Fallback:
        table, lines = now.state.table, self._lines_of(now.state)
        remark = "" if lines else "No rules."
        if now.activity or (now.busy and not lines):
            remark = "Still searching. To print all rules, show this after session.wait()."
        title = f"Subgroups of {table.target.name} in {table.counted_rows:,} rows"
        return Fallback(self._context.id, title, lines, remark)

    def annealing(self, entry: Entry, state: State) -> Replay | None:
        """Return the kept frames of a rule's search, for the features that its panel shows."""
        if entry.trace is None:
            return None
        visible = self.visible_features.shown(entry.label)
        frames = self._frames_of(entry.trace, visible, state.evaluator.split)
        return self._replay(entry.trace, frames)

    def _lines(self, state: State) -> list[Line]:
        return [
            Line(
                label=each.label,
                rule=each.text,
                rows=f"{each.extent} ({percent(each.share)})",
                target=_comparison(each, state),
                evidence=wording.evidence(each)["text"],
            )
            for each in state.results.values()
        ]

    def _rule(self, subgroup: Subgroup, state: State) -> payloads.Rule:
        context, rule, mask = self._context, subgroup.rule, state.mask(subgroup.rule)
        entry, result = state.entry(subgroup.label), state.results[subgroup.label]
        outer = result.claim.within
        visible, trace = self.visible_features.update(entry, state), entry.trace
        conditions = self._conditions(subgroup, state)
        start_shown = self._replays.of(trace).start_shown if trace else None
        return {
            **finding(result, state),
            **self._target_of(
                context.target_on(state.evaluator.split), result.claim, state.evaluator
            ),
            "colour": colour_of(subgroup.label),
            "size": subgroup.size,
            "share": result.share,
            "groups": result.groups,
            "liked": subgroup.liked,
            "phrases": context.phrases(x for x in rule.conditions if x not in outer.conditions),
            "code": str(entry.rule),
            "kl": subgroup.kl,
            "score": subgroup.score,
            "effectName": reporting.strength_name(state.question, entry.goal),
            "pValue": subgroup.p_value,
            "rows": [context.feature(j).row(conditions.get(j), mask, bool(trace)) for j in visible],
            "provenance": wording.provenance(trace, start_shown) if trace else "",
            "objectives": [round(frame.objective, 4) for frame in trace.frames] if trace else [],
            "replay": self._unwatched_replay(entry, state),
        }

    def _conditions(self, subgroup: Subgroup, state: State) -> dict[int, Condition]:
        context, result = self._context, state.results[subgroup.label]
        key = result.claim, result.rule.conditions, result.is_held_out, state.options.gamma
        known = self._without.setdefault(state.evaluator, {})
        if key not in known:
            known[key] = _contributions(subgroup, state)
        return {
            context.positions[each.feature]: {
                "membership": context.feature(context.positions[each.feature]).membership(each),
                "locked": subgroup.locked.get(each.feature),
                "without": without,
            }
            for each, without in zip(subgroup.rule.conditions, known[key], strict=True)
        }

    def _unwatched_replay(self, entry: Entry, state: State) -> Replay | None:
        if entry.trace is None or not self._replays.is_unwatched(entry.trace):
            return None
        was_live = self._replays.of(entry.trace).start_shown is not None
        return self._replay(entry.trace, []) if was_live else self.annealing(entry, state)

    def _replay(self, trace: Trace, frames: list[Frame]) -> Replay:
        replay = self._replays.of(trace)
        return {
            "id": replay.id,
            "frames": frames,
            "held": [str(name) for name in replay.held],
        }

    def _draw_frames(self, trace: Trace, visible: tuple[int, ...], split: DataSplit) -> list[Frame]:
        return [self._context.frame(frame, visible, split) for frame in trace.frames]


def _contributions(subgroup: Subgroup, state: State) -> list[Contribution]:
    without = subgroup.contributions()
    figures = zip(
        without["size_without"],
        (subgroup.score - without["score_without"]) / (subgroup.score or 1),
        levels_without(state.evaluator, state.results[subgroup.label]),
        [None if pd.isna(each) else bool(each) for each in without["supported"]],
        strict=True,
    )
    return [
        {"size": size, "loss": loss, "level": level, "supported": supported}
        for size, loss, level, supported in figures
    ]


def target_summary(view: TargetView, claim: Claim, evaluator: RuleEvaluator) -> TargetSummary:
    sides = evaluator.sides(claim)
    return {
        "own": view.group(sides.mask, sides),
        "rest": view.group(sides.among & ~sides.mask, sides.opposite if sides.totals else None),
        "panel": view.panel_of(evaluator.choice(claim).tested),
    }


def finding(result: Result, state: State) -> payloads.Finding:
    return {
        "label": result.label,
        "parent": result.baseline,
        "comparison": _comparison(result, state),
        "otherArms": _other_arms(result, state),
        "known": result.known if result.known < result.size else None,
        "evidence": wording.evidence(result),
    }


def _comparison(result: Result, state: State) -> str:
    finding = result.finding
    if not (finding.figures or finding.is_refused):
        return ""
    is_about_target = finding.subject == state.table.target.name
    return (finding.brief if is_about_target else finding.clause)(result.others)


def _other_arms(result: Result, state: State) -> list[str]:
    """Give the tested figure for each arm that the finding does not name."""
    evaluator, claim = state.evaluator, result.claim
    choice, lines = evaluator.choice(claim), []
    column = state.question.columns[choice.tested.column or 0]
    for arm in (each for each in column.contrast.arms if each != choice.tested.arm):
        effect = choice.tested._replace(arm=arm)
        own = reporting.finding(evaluator.sides(claim), choice._replace(tested=effect))
        figures = own._replace(words="").brief(result.others)
        lines += [f"{presentation_of(column).panel_name(effect)}: {figures}"] * bool(own.figures)
    return lines


def waterfall(state: State) -> payloads.Waterfall | None:
    """Break the question's change down by rule. Return None if it asks about no change."""
    if not (change := state.question.contrast.breakdown):
        return None
    parts = state.evaluator.parts([each.rule for each in state.entries])
    first, last = change.ends(parts.sum(axis=0)).tolist()
    steps = breakdown(parts, change.is_total).tolist()
    return {
        "title": change.noun,
        "periods": change.periods,
        "rateName": change.rate_name,
        "isPercentage": change.is_percentage,
        "decimals": decimals_for((100 if change.is_percentage else 1) * change.resolution),
        "ends": (first, last),
        "steps": [{"mix": mix, "rate": rate} for mix, rate in steps],
    }


def _effects(state: State) -> payloads.Effects | None:
    """Return the forest plots of a treatment's effect, or None if the question has no treatment."""

    def line(own: ForestLine) -> payloads.ForestLine:
        value, *ends = (None if math.isnan(each) else each for each in own[3:])
        return {
            "label": own.label,
            "name": own.name,
            "text": own.text,
            "value": value,
            "ordinary": (ends[0], ends[1]),
            "quoted": (ends[2], ends[3]),
        }

    if not (plots := forests(state)):
        return None
    return {
        "treatment": state.question.contrast.input.name,
        "doubted": reporting.doubted_features(state.question, state.options.positive),
        "key": FOREST_KEY,
        "forests": [
            {
                "title": each.title,
                "isRatio": each.is_ratio,
                "span": each.span,
                "lines": [line(each.clipped(own)) for own in each.lines],
            }
            for each in plots
        ],
    }


def _options(options: Options) -> payloads.Options:
    return {
        "method": options.method,
        "objective": options.objective,
        "gamma": options.gamma,
        "direction": options.direction,
        "positive": None if options.positive is None else str(options.positive),
        "min_size": options.min_size,
        "max_size": options.max_size,
        "budget": options.budget,
        "max_conditions": options.max_conditions,
        "max_levels": options.max_levels,
    }


def _notes(state: State) -> list[Note]:
    """Order the notes: those that offer a Drop, then the session's, then the table's."""
    leaks = {note: str(name) for name, note in state.table.leaks.items()}
    notes = sorted(state.notes, key=lambda note: (note not in leaks, note in state.table.notes))
    return [{"text": note, "drop": leaks.get(note)} for note in notes]
