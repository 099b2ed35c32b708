"""A rule's frontier as the page draws it, with a preview of each of its rules."""

import math

from syflow_widgets.questions import presentation_of, reporting
from syflow_widgets.session.frontier import Frontier, Point
from syflow_widgets.session.state import Entry, State
from syflow_widgets.session.verdicts import rest_of
from syflow_widgets.widgets import messages, payloads
from syflow_widgets.widgets.context import ViewContext
from syflow_widgets.widgets.results import ResultsView, target_summary

DOT_WIDTH = 0.08  # About the difference in size that one dot covers.


class FrontierView:
    """Keeps each rule's last frontier, so that the curve stands still while its dots are tried."""

    def __init__(self, context: ViewContext, results: ResultsView) -> None:
        self._context, self._results = context, results
        self._traced: dict[str, Frontier] = {}

    def payload(self, state: State, label: str) -> messages.Frontier:
        entry, frontier = state.entry(label), self._traced.get(label)
        if not (frontier and frontier.serves(state, entry)):
            frontier = self._traced[label] = Frontier.of(state, entry)
        tested = frontier.choice.tested
        shown = presentation_of(state.question.columns[tested.column or 0])
        unit, is_ratio = tested.measure.unit(shown.target), tested.measure.scale == "hazard"
        title = f"Difference in {shown.tested_name(tested)}" + f", in {unit}" * bool(unit)
        own = entry.rule, frontier.source.rule
        points = frontier.points(state, *own)
        # A rule of nearly the same size as the first one would hide its dot.
        size = state.evaluator.extent(own[1:])[0]
        points = [x for x in points if x.claim.rule in own or abs(x.size / size - 1) > DOT_WIDTH]
        return {
            "title": "Hazard ratio against the rest" if is_ratio else title,
            "isRatio": is_ratio,
            "points": [self._point(state, entry, frontier, x) for x in points],
        }

    def _point(
        self, state: State, entry: Entry, frontier: Frontier, point: Point
    ) -> messages.FrontierPoint:
        context, claim, tested = self._context, point.claim, frontier.choice.tested
        sides, estimate = state.evaluator.sides(claim), frontier.shown(state, point)
        finding = reporting.finding(sides, frontier.choice)
        shown = presentation_of(state.question.columns[tested.column or 0])
        unit = 100 if tested.measure.scale == "percent" else 1
        low, high = (unit * x if math.isfinite(x) else None for x in (estimate.low, estimate.high))
        # A rule that merely lies inside another is tested within it, but most of its sizes are not.
        refined = state.refined_by(entry) if claim.within.conditions else None
        parent = refined.label if refined else None
        target = context.target_on(state.evaluator.split)
        return {
            **target_summary(target, claim, state.evaluator),
            "code": str(claim.rule),
            "phrases": context.phrases(claim.rule.conditions),
            "parent": parent,
            "comparison": finding.clause(rest_of(parent)),
            "size": point.size,
            "share": point.share,
            "rows": self._rows(state, entry, point),
            "value": unit * estimate.value if math.isfinite(estimate.value) else None,
            "interval": (low, high),
            "quoted": "" if math.isnan(estimate.low) else shown.interval(tested, point.test),
            "coverage": None if math.isnan(point.coverage) else point.coverage,
            "supported": point.supported,
        }

    def _rows(self, state: State, entry: Entry, point: Point) -> list[payloads.Row]:
        """Return the rows of the conditions panel, in their present places where that can be."""
        context, rule = self._context, point.claim.rule
        used = {context.positions[each.feature]: each for each in rule.conditions}
        present = self._results.visible_features.shown(entry.label)
        needed = present if used.keys() <= {*present} else [*used]
        rows = []
        for position in context.visible_features(needed, present, state.dropped):
            view, condition = context.feature(position), None
            if own := used.get(position):
                locked = entry.locked.get(own.feature)
                condition = payloads.Condition(
                    membership=view.membership(own), locked=locked, without=None
                )
            rows.append(view.row(condition, state.mask(rule), annealed=False))
        return rows
