"""Exact figures for a table that stays in its engine, from sums over all its rows.

One query groups the rows by the rules that hold them. Any held-out rows are all but the searched
ones, so their sums are those of the whole table less those of the searched sample.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import mul
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from syflow_widgets.arrays import Bools, Floats
from syflow_widgets.questions import Effect, Goal, Sides
from syflow_widgets.questions.measures import (
    Classes,
    Measure,
    Spread,
)
from syflow_widgets.questions.terms import Figure
from syflow_widgets.rules import Interval, Levels, Rule, find_column
from syflow_widgets.rules.engines import Engine
from syflow_widgets.rules.narwhals_form import holds, number_in
from syflow_widgets.rules.rule import portable_conditions
from syflow_widgets.search.split import DataSplit
from syflow_widgets.stats.estimates import Estimate, Scores, critical_value
from syflow_widgets.stats.moments import (
    POWERS,
    Moments,
    Powers,
    moment_difference,
    moment_ratio,
    reduced,
)
from syflow_widgets.stats.weighted import mean
from syflow_widgets.table import Table, Target
from syflow_widgets.table.features import Encoder
from syflow_widgets.table.formatting import number, percent, significant
from syflow_widgets.table.limits import LARGEST_NUMBER
from syflow_widgets.table.periods import Periods, periods_of

MOST_FLAGS = 24  # In one query. Each can double the rows of its answer.
MOST_CLASSES = 20


class Summed(NamedTuple):
    """A measure to add up. A spread is about the sample's mean on each side of a rule."""

    measure: Measure
    rule: Rule = Rule()
    within: Rule = Rule()

    @classmethod
    def of(cls, measure: Measure, rule: Rule, within: Rule) -> "Summed":
        plain = replace(measure, handicap=1.0)
        return cls(plain, rule, within) if isinstance(measure, Spread) else cls(plain)


class Need(NamedTuple):
    rules: frozenset[Rule]
    measures: frozenset[Summed] = frozenset()

    def is_in(self, other: "Need") -> bool:
        return self.rules - {Rule()} <= other.rules and self.measures <= other.measures


class _Answer(NamedTuple):
    """A row for each mix of rules that occurs. Each measure has a place, a centre and a unit."""

    flags: dict[Rule, Bools]
    sums: pd.DataFrame
    places: dict[Summed, int]
    scales: list[tuple[float, float]]

    def inside(self, rule: Rule) -> Bools:
        return self.flags[rule] if rule.conditions else np.ones(len(self.sums), dtype=bool)


class Census:
    """Asks an engine for sums. It keeps every answer, so figures stay if the connection goes."""

    def __init__(self, split: DataSplit) -> None:
        table, target = split.table, split.table.target
        assert table.remote is not None
        self._split, self._table, self._remote = split, table, table.remote
        self._answers: list[tuple[Need, _Answer]] = []
        self.has_sums = table.has_exact_figures
        is_summed = self.has_sums and not split.question.contrast.breakdown and not table.copies
        self.tests_all_rows = is_summed and not table.groups
        has_whole_groups = not table.groups or bool(self._remote.groups)
        self.counts_held_out = is_summed and bool(split.unit) and has_whole_groups
        self._has_weights, self._has_sizes = target.weights is not None, bool(target.exposure)
        self._later = self._held_out = Rule()
        if self.has_sums and (change := split.question.contrast.breakdown):
            self._later = Rule([change.input.conditions[1]])
        if isinstance(table.holdout, Rule):
            self._held_out = table.holdout

    def need(self, rules: Iterable[Rule], measures: Iterable[Summed] = ()) -> Need:
        summed = [*measures, *map(Summed, self._levels)] if self.has_sums else []
        return Need(frozenset([*rules, self._later, self._held_out]), frozenset(summed))

    @property
    def _levels(self) -> list[Measure]:
        codes = range(len(self._table.target.classes))[:MOST_CLASSES]
        return [
            *self._split.question.outcome.levels(Goal())[:1],
            *(Classes(codes=(x,)) for x in codes),
        ]

    def take(self, needs: Iterable[Need]) -> None:
        """Fetch all that is needed, in one query, or in a few for very many rules."""
        batches: list[Need] = []
        for need in needs:
            if any(need.is_in(known) for known in [*batches, *(x for x, _ in self._answers)]):
                continue
            if batches and len(batches[-1].rules | need.rules) <= MOST_FLAGS:
                last = batches.pop()
                need = Need(last.rules | need.rules, last.measures | need.measures)
            batches.append(need)
        for need in batches:
            with self._remote.connected() as engine:
                self._answers.append((need, self._ask(engine, need)))

    def _answer(self, rules: Iterable[Rule], *measures: Summed) -> _Answer:
        self.take([need := self.need(rules, measures)])
        return next(answer for known, answer in self._answers if need.is_in(known))

    def extent(self, rules: Sequence[Rule], of_any: bool = False) -> tuple[int, float]:
        """The rows in all of these rules, or in any, and their share by weight."""
        answer, test = self._answer(rules), np.any if of_any else np.all
        flags = np.reshape([*map(answer.inside, rules)], (len(rules), len(answer.sums)))
        rows, weight = answer.sums.loc[test(flags, axis=0), ["rows", "weight"]].sum()
        return int(rows), float(weight / answer.sums["weight"].sum())

    def parts(self, rules: Sequence[Rule], within: Rule = Rule()) -> Floats:  # noqa: B008
        """Return the sums of `Breakdown.parts`, for all rows."""
        change = self._split.question.contrast.breakdown
        assert change is not None
        answer, summed = self._answer([*rules, within]), Summed(change.measure)
        owners = np.argmax([*map(answer.inside, (*rules, Rule()))], axis=0)
        later = answer.inside(self._later)

        def sums(rows: Bools) -> list[float]:
            own = self._moments(answer, summed, rows & answer.inside(within))
            return [own.size, own.sum]

        parts = [
            sums((owners == j) & ~later) + sums((owners == j) & later)
            for j in range(len(rules) + 1)
        ]
        return np.asarray(np.divide(parts, [1, 1, change.later_count, change.later_count]))

    def moments(
        self, sides: Sides, totals: "EngineTotals", measure: Measure
    ) -> tuple[Moments, Moments]:
        rule, within = totals.rule, totals.within
        summed = Summed.of(measure, rule, within)
        answer = self._answer([rule, within], summed)
        among, inside = answer.inside(within), answer.inside(rule) != totals.is_opposite
        among = among & answer.inside(self._held_out) if totals.is_held_out else among
        both = [self._moments(answer, summed, among & x) for x in (inside, ~inside)]
        if totals.is_held_out and not self._held_out.conditions:
            scores, searched = (
                self._scores(summed),
                self._table.mask(within) & ~self._split.held_out,
            )
            own = (searched & self._table.target.known & x for x in (sides.mask, ~sides.mask))
            both = [
                x.less(Moments.of(scores.take(y), x.centre, x.unit))
                for x, y in zip(both, own, strict=True)
            ]
        return both[0], both[1]

    def _moments(self, answer: _Answer, summed: Summed, rows: Bools) -> Moments:
        sums, j = answer.sums[rows].sum(), answer.places[summed]
        return Moments(sums[[self._name(x, j) for x in POWERS]].to_numpy(), *answer.scales[j])

    def _name(self, powers: Powers, place: int) -> str:
        """The column of an answer that has a power sum. Equal sums share one."""
        weight, value, size = reduced(powers, self._has_weights, self._has_sizes)
        return f"sum_{weight}_{value}_{size}_{place if value else 0}"

    def _scores(self, summed: Summed) -> Scores:
        table, question = self._table, self._split.question
        sides = Sides(question, table.mask(summed.rule), table.mask(summed.within))
        return question.outcome.observed(summed.measure, sides)._replace(
            weights=table.target.weights
        )

    def _ask(self, engine: Engine, need: Need) -> _Answer:
        rules, measures = [x for x in need.rules if x.conditions], [*need.measures]
        query = _Query(self._split, engine)
        frame = counted_in(self._table, engine)
        flags = {f"flag{j}": query.flag(rule) for j, rule in enumerate(rules)} | {
            "all": query.flag(Rule())
        }
        terms = {"rows": flags["all"].cast(nw.Int32), "weight": query.any_weight}
        bases = {"w": query.weight, "s": query.size, "one": query.if_known(nw.lit(1.0))}
        powers, scales = {}, []
        for j, summed in enumerate(measures):
            sampled = Moments.of(self._scores(summed).take(self._table.target.known))
            scales.append((centre := float(sampled.centre), unit := sampled.unit))
            bases[f"v{j}"] = (
                query.if_known(summed.measure.expression(_Column(query, summed)))
                - query.size * centre
            ) / unit
            for each in POWERS:
                weight, value, size = reduced(each, self._has_weights, self._has_sizes)
                factors = ["one", *"w" * weight, *[f"v{j}"] * value, *"s" * size]
                powers[self._name(each, j)] = reduce(mul, map(nw.col, factors))
        kept = map(nw.col, [*flags, *terms])
        frame = frame.select(**flags, **terms, **bases).select(*kept, **powers)
        terms |= powers
        sums = (nw.col(name).sum().cast(nw.Float64) for name in terms)
        cells = engine.fetch(frame.group_by(*flags).agg(*sums))
        own = cells[[*terms]].astype(float)
        marks = {rule: cells[f"flag{j}"].to_numpy(dtype=bool) for j, rule in enumerate(rules)}
        return _Answer(marks, own, {summed: j for j, summed in enumerate(measures)}, scales)


def counted_in(table: Table, engine: Engine) -> Any:
    """Return the engine's frame of the rows that the question is about."""
    periods = periods_of(table.target)
    if periods and periods.is_choice:
        return engine.frame.filter(_in_periods(table, periods, engine))
    return engine.frame.filter(_flag(table, Rule(), engine))


def _in_periods(table: Table, periods: Periods, engine: Engine) -> nw.Expr:
    earlier, later = (_flag(table, Rule([x]), engine) for x in periods.conditions)
    return earlier | later


def _flag(table: Table, rule: Rule, engine: Engine) -> nw.Expr:
    return holds(portable_conditions(table.typed(rule)), engine)


class _Query:
    """What each row adds, as expressions. A row that is left out of the figures adds 0."""

    def __init__(self, split: DataSplit, engine: Engine) -> None:
        self.table, self._engine, target = split.table, engine, split.table.target
        self.known = one = self.flag(Rule())
        self.any_weight = self.size = one.cast(nw.Int32).cast(nw.Float64)
        if target.weights is not None:
            name = (self.table.named["weights"] or [""])[0]
            raw = np.nan_to_num(
                Encoder(name)(find_column(self.table.frame, name).astype("Float64"))
            )
            self.known = self._is_between(name, 0, is_open=True)
            self.any_weight = self.if_known(self.number(name)) * float(
                target.weights.sum() / raw.sum()
            )
        if self.table.has_exact_figures:
            is_number = not target.classes
            has_target = self._is_between(target.column) if is_number else self._has(target.column)
            self.known &= has_target
            if change := split.question.contrast.breakdown:
                self.known &= _in_periods(self.table, change.input, engine)
            if exposure := target.exposure:
                self.known &= self._is_between(exposure.name, 0, is_open=True)
                self.size = self.number(exposure.name)
        self.weight, self.size = self.if_known(self.any_weight), self.if_known(self.size)

    def flag(self, rule: Rule) -> nw.Expr:
        return _flag(self.table, rule, self._engine)

    def if_known(self, value: nw.Expr) -> nw.Expr:
        return nw.when(self.known).then(value).otherwise(0.0).cast(nw.Float64)

    def number(self, name: object) -> nw.Expr:
        return number_in(name, self.table.kept(name).numbers, self._engine)

    def _has(self, name: object) -> nw.Expr:
        return self.flag(Rule([Interval(name)]))

    def _is_between(
        self, name: object, least: float = -LARGEST_NUMBER, is_open: bool = False
    ) -> nw.Expr:
        """Flag values in range. NaN fails, whether the engine sorts it last or makes it null."""
        inside = self.number(name).is_between(least, LARGEST_NUMBER, "right" if is_open else "both")
        return inside.fill_null(False)


class _Column(NamedTuple):
    """The target in its engine, as a measure's `EngineColumn`."""

    query: _Query
    summed: Summed

    @property
    def target(self) -> Target:
        return self.query.table.target

    @property
    def values(self) -> nw.Expr:
        return self.query.number(self.target.column)

    @property
    def side_means(self) -> nw.Expr:
        table, target, (_, rule, within) = self.query.table, self.target, self.summed
        among, inside = table.mask(within) & target.known, table.mask(rule)
        own, rest = (
            float(np.nan_to_num(mean(target.values[rows], target.weights_of(rows))))
            for rows in (among & inside, among & ~inside)
        )
        return nw.when(self.query.flag(rule)).then(own).otherwise(rest)

    def is_class(self, code: int) -> nw.Expr:
        return self.query.flag(Rule([Levels(self.target.column, [self.target.classes[code]])]))


@dataclass(frozen=True)
class EngineTotals:
    """The exact figures of a rule against the rest of those `within` another."""

    census: Census
    rule: Rule
    within: Rule
    is_held_out: bool
    is_opposite: bool = False

    @property
    def opposite(self) -> "EngineTotals":
        return replace(self, is_opposite=not self.is_opposite)

    @property
    def parts(self) -> Floats:
        return self.census.parts([self.rule], self.within)[:: -1 if self.is_opposite else 1]

    def moments(self, sides: Sides, measure: Measure) -> tuple[Moments, Moments]:
        return self.census.moments(sides, self, measure)

    def estimate(self, sides: Sides, effect: Effect, is_ratio: bool = False) -> Estimate:
        """Return the exact estimate. For groups, the sample gives the design effect and test."""
        both, inflation = self.moments(sides, effect.measure), self._inflation(sides, effect)
        if is_ratio:
            return moment_ratio(*both, inflation)
        exact = moment_difference(*both)
        if sides.clusters is None or math.isnan(exact.p):
            return exact
        error = inflation * (exact.high - exact.value) / critical_value(math.inf)
        tail = replace(sides, totals=None, known={}).estimate(effect).tail
        return Estimate.around(exact.value, error, math.inf)._replace(own=exact.own, tail=tail)

    def _inflation(self, sides: Sides, effect: Effect) -> float:
        """How many times the error of independent rows that of groups is, as the sample has it."""
        if sides.clusters is None:
            return 1.0
        table, own = sides.question.table, replace(sides, totals=None, weights=None)
        grouped, apart = (
            replace(own, clusters=x, known={}).estimate(effect) for x in (own.clusters, None)
        )
        # A sample of rows has only a part of each group, whose other rows add next to nothing.
        assert table.remote is not None
        scale = 1 if table.remote.groups else math.sqrt(table.remote.rows / table.n_rows)
        return max((grouped.high - grouped.low) / ((apart.high - apart.low) or math.nan) * scale, 1)

    def figures(self, sides: Sides, measure: Measure, sampled: list[Figure]) -> list[Figure]:
        """Replace sampled figures by exact ones, and mark those that sums cannot give."""
        exact = self._figures(sides, measure)
        return [
            x._replace(value=exact[x.key][0], text=exact[x.key][1])
            if x.key in exact
            else x._replace(title=x.title and f"{x.title}, in the sample")
            for x in sampled
        ]

    def _figures(self, sides: Sides, measure: Measure) -> dict[str, tuple[float, str]]:
        target, own = sides.question.target, self.census.moments(sides, self, measure)[0]
        text = (
            percent(own.ratio, 1)
            if isinstance(measure, Classes)
            else measure.text(target, own.ratio)
        )
        whole = self.census.moments(sides, replace(self, within=Rule()), measure)
        overall = sum(x.sum for x in whole) or math.nan
        lift = own.ratio * sum(x.size for x in whole) / overall
        figures = {"mean": (own.ratio, text), "rate": (own.ratio, text)}
        figures |= {
            "lift": (lift, f"{lift:.2f}"),
            "coverage": (own.sum / overall, percent(own.sum / overall)),
        }
        for code, name in enumerate(target.classes[:MOST_CLASSES]):
            rate = self.census.moments(sides, self, Classes(codes=(code,)))[0].ratio
            figures[f"rate[{name}]"] = rate, percent(rate, 1)
        if target.weights is None:
            figures["std"] = (
                own.deviation,
                number(own.deviation, target.spread if not target.classes else 1),
            )
            figures |= {
                "events": (own.sum, significant(own.sum)),
                "exposure": (own.size, significant(own.size)),
            }
        return figures
