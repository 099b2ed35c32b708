"""`change=`: which rows account for more than their share of the change between two periods?"""

import math
from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Self

import numpy as np

from syflow_widgets.arrays import Bools, Floats, Ints
from syflow_widgets.questions.breakdown import MINOR, Breakdown
from syflow_widgets.questions.change_model import CellModel, ChangeModel, rates_of_cells
from syflow_widgets.questions.estimators import Contrast, Sides
from syflow_widgets.questions.parts import Option
from syflow_widgets.questions.periods import lengths_in_days, read_periods
from syflow_widgets.questions.policies import ShiftPolicy
from syflow_widgets.questions.presentations import ContrastPresentation
from syflow_widgets.questions.terms import (
    Effect,
    Figure,
    Finding,
    Goal,
    ObjectiveName,
    Quote,
)
from syflow_widgets.stats.cell_changes import CellChanges
from syflow_widgets.stats.comparisons import Comparison
from syflow_widgets.stats.decomposition import Split, if_typical, ratio, split, steady, sums_by
from syflow_widgets.stats.estimates import Estimate, Scores, of_sums, weakest
from syflow_widgets.stats.rate_changes import EvenChanges, cell_scores, rate_scores
from syflow_widgets.table.formatting import percent, plural, significant
from syflow_widgets.table.periods import Periods


class Change(Contrast):
    """Sets a subgroup's contribution to a change against its share of that change."""

    @cached_property
    def breakdown(self) -> Breakdown:
        outcome = self.question.outcome
        assert isinstance(self.input, Periods)
        return Breakdown(self.target, self.input, outcome.levels(Goal())[0], outcome.first_scores)

    @cached_property
    def days(self) -> tuple[float, float] | None:
        """The lengths of the two periods, if the table tells them."""
        return lengths_in_days(self.question.frame, self.breakdown.input)

    def scores(self, sides: Sides, effect: Effect) -> Scores:
        """Return each row's target, less what the earlier level expects, over its period's
        exposure.
        """
        exposure, values = self.breakdown.sums[:, ::2], self.breakdown.sums[:, 1::2]
        totals = exposure.sum(axis=0).clip(1e-300)
        residuals = (values - exposure * values[:, 0].sum() / totals[0]) / totals
        count = len(exposure)
        return Scores(count * residuals @ [-1, 1], count * (exposure / totals).mean(axis=1))

    def sums_in(self, sides: Sides) -> Floats:
        """Return the population's sums. The totals of a sample are scaled up to all rows."""
        own = sides.of_population(Scores(self.breakdown.sums, self.breakdown.sums))
        sums = own.values if own.weights is None else own.values * own.weights[:, None]
        return np.asarray(sums / sides.sampled_share if self.breakdown.is_total else sums)

    def parts_of(self, sides: Sides) -> Floats:
        """Return the sums of the subgroup and of the rest."""
        if sides.totals:
            return sides.totals.parts
        sums = self.sums_in(sides)
        return np.array([sums[rows].sum(axis=0) for rows in (sides.inside, ~sides.inside)])

    def decomposition(self, sides: Sides) -> Split:
        def work() -> Split:
            parts = self.parts_of(sides)
            return split(parts[0], parts.sum(axis=0), self.breakdown.is_total)

        return sides.remember("split", work)

    def by_whole_cells(self, sides: Sides) -> Sides:
        """Return the sides with each cell of totals on the side that it had at first.

        What a cell adds only by crossing a rule's bound is no change in the rule's rows.
        """
        cells, is_later = self.question.table.cells, self.breakdown.sums[:, 2] > 0
        if not cells or not len(self.question.rows):
            return sides

        def work() -> Sides:
            votes = np.where(is_later, 1e-9, 1) * sides.population * (2 * sides.mask - 1)
            mask = (np.bincount(cells.codes, votes) > 0)[cells.codes]
            is_same = (mask == sides.mask)[sides.population].all()
            return sides if is_same else sides.with_mask(mask)

        return sides.remember("whole cells", work)

    def estimate(self, sides: Sides, effect: Effect) -> Estimate:
        """Return the contribution beyond the subgroup's share of the change.

        That share is anything from nothing to what a change by the same amount, or by the same
        factor, would give it.
        """
        own, sides = self.decomposition(sides).contribution, self.by_whole_cells(sides)
        sums, scores = self.sums_in(sides), sides.scores(effect)
        if not (sums[:, ::2].any(axis=0).all() and all(rows.any() for rows in sides.rows)):
            return Estimate()

        by_amount, by_factor = self._even_changes

        def beyond(inside: Floats, outside: Floats) -> Floats:
            part = split(inside, inside + outside, self.breakdown.is_total)
            shares = [0.0, *[part.by_amount] * by_amount, *[part.by_factor] * by_factor]
            added = [part.contribution]
            if not self.breakdown.is_total:
                added.append(steady(part, inside, inside + outside))
                shares.append(if_typical(inside, inside + outside))
            return np.subtract.outer(added, shares).ravel() * size / size_of(part)

        def size_of(part: Split) -> float:
            """Return a measure of size. It is held constant, as its noise is not the effect's."""
            share = float(sum(part.shares)) / 2
            return share * (1 - share)

        size = size_of(
            split(sums[sides.inside].sum(axis=0), sums.sum(axis=0), self.breakdown.is_total)
        )
        estimate = weakest(of_sums(beyond, sums, sides.inside, scores))
        return estimate._replace(own=float(own))

    def comparisons(self, sides: Sides, effect: Effect) -> list[Comparison]:
        """Compare the subgroup's change in rate with the rest's, and its two periods' shares."""
        sides = self.by_whole_cells(sides)
        sums, part = self.sums_in(sides), self.decomposition(sides)
        clusters = None if sides.clusters is None else sides.clusters[sides.population]
        exposure, inside = sums[:, ::2].sum(axis=1), sides.inside
        shares = Scores(exposure * inside, exposure, clusters=clusters)
        price = float(ratio(part.mix, part.shares[1] - part.shares[0]))
        by_rate = rate_scores(sums, inside, clusters, self._even_changes)
        return [
            Comparison(by_rate, inside, self._rate_factor(sides)),
            Comparison([shares], sums[:, 2] > 0, price),
        ]

    def sharper_estimates(self, sides: Sides, effect: Effect) -> list[Estimate]:
        """Return the change in the rate alone, which is free of the noise in the mix."""
        table = self.question.table
        if not (table.cells and table.groups and table.groups.is_found and len(self.question.rows)):
            return [self.comparisons(sides, effect)[0].plain()]
        excess, sides = sides.estimate(effect).value, self.by_whole_cells(sides)
        cells = np.unique(table.cells.codes[sides.population], return_inverse=True)[1]
        sums, inside = sums_by(cells, self.sums_in(sides)), np.bincount(cells, sides.inside) > 0
        scores, ranked = cell_scores(sums, inside, self._even_changes)
        by_ranks = [Comparison(scores, ranked, self._rate_factor(sides)).plain()] if scores else []
        return [*by_ranks, self._against_other_cells(sums, inside, excess)]

    def _against_other_cells(self, sums: Floats, inside: Bools, excess: float) -> Estimate:
        """Return the `excess`, with a test that even one cell can pass, which ranks cannot."""
        sums = rates_of_cells(sums, self.breakdown.is_total)
        part = split(sums[inside].sum(axis=0), sums.sum(axis=0), False)
        own, rest = part.rates[0], part.rest[1] - part.rest[0]
        is_rival = self._even_changes.by_amount and abs(rest) < abs(own)
        by_amount = [math.log1p(rest / own) * np.sign(own)] if is_rival else []
        test = CellChanges.of(sums, ~inside).test(inside, [0, *by_amount])
        if not (tail := test.tail) or not test.value * excess > 0:
            return Estimate(excess)
        unit = excess / test.value

        def margins(z: float) -> tuple[float, float]:
            below, above = tail.margins(z)
            return below * unit, above * unit

        return Estimate(excess, tail=tail._replace(margins=margins))

    def _rate_factor(self, sides: Sides) -> float:
        """What turns a difference between two changes of rate into a part of the whole change."""
        share = float(sum(self.decomposition(sides).shares)) / 2
        exposure = self.parts_of(sides)[:, ::2].sum() / 2 if self.breakdown.is_total else 1
        return float(share * (1 - share) * exposure)

    @cached_property
    def _even_changes(self) -> EvenChanges:
        cells, sums = self.question.table.cells, self.breakdown.sums
        if cells and self.breakdown.is_total and len(self.question.rows):
            return EvenChanges.of_totals(sums_by(cells.codes, sums))
        return EvenChanges.of(sums)


class ChangePolicy(ShiftPolicy):
    needs_evidence = True
    contrast: Change

    @property
    def objectives(self) -> dict[ObjectiveName, str]:
        return {"distribution": "their part in the change"}

    def refusal(self, goal: Goal) -> str | None:
        target, inputs = self.target, self.target.inputs
        if others := [name for name in ("event", "given") if name in inputs]:
            return f"change= splits the plain figure, so it does not combine with {others[0]}=."
        if target.kind == "joint" or len(target.classes) > 2 or target.holds_dates:
            return (
                f"change= needs one column of numbers or of two classes, and {target.name} is "
                "neither. For the share of one class, pass `column == class` as the target."
            )
        if self.contrast.breakdown.is_total and (
            "exposure" in inputs or target.weights is not None
        ):
            return "aggregate='sum' adds the target up as it is. Leave exposure= and weights= out."
        if goal.positive is not None:
            return "positive= does not combine with change=. Pass `column == class` as the target."
        sizes = self.contrast.breakdown.sums[:, ::2].sum(axis=0)
        if not sizes.all():
            period = self.contrast.breakdown.periods[sizes.argmin()]
            return f"change= has no row left to count in {period}."
        return None

    def proposals(self, seen: Sides, goal: Goal) -> list[Effect]:
        return [Effect(self.contrast.breakdown.measure)]

    def model(self, sides: Sides, goal: Goal, order: Ints) -> ChangeModel:
        sums, is_total = self.contrast.sums_in(sides)[order], self.contrast.breakdown.is_total
        if cells := self.question.table.cells:
            return CellModel(sums, cells.codes[sides.population][order], is_total, goal.sign)
        return ChangeModel(sums, is_total, goal.sign)


class ChangePresentation(ContrastPresentation):
    contrast: Change

    @property
    def breakdown(self) -> Breakdown:
        return self.contrast.breakdown

    def headline(self, columns: Sequence[Self], positive: Hashable) -> str:
        return self.breakdown.headline(self.notes)

    @property
    def notes(self) -> list[str]:
        table = self.question.table
        cells = table.cells if len(self.question.rows) and not table.remote else None
        return self.breakdown.length_notes(self.contrast.days) or self.breakdown.cell_notes(cells)

    def finding(self, sides: Sides, effect: Effect, estimate: Estimate, sign: int) -> Finding:
        is_nested = sides.within is not None and not sides.within[self.target.counted].all()
        text = "within the rule around it, " * is_nested
        text += self.breakdown.clause(self.contrast.parts_of(sides), 0, is_nested)
        whole = self.contrast.by_whole_cells(sides)
        own, settled = (float(self.contrast.decomposition(x).contribution) for x in (sides, whole))
        if has_crossed := abs(own - settled) > MINOR * abs(own):
            rows = plural(int(np.count_nonzero(sides.inside != whole.inside)), "row")
            text += f"; but for {rows} that changed sides it would add {self._end(settled)}"
        if not sign:
            text += ", and no more than its share"
        elif abs(estimate.value - settled) > MINOR * abs(settled):  # Or else its share is nothing.
            way = "more" if estimate.value * settled > 0 else "less"
            text += ", which is " if has_crossed else " and is "
            text += f"{self._end(estimate.value).lstrip('+-')} {way} than if all had changed alike"
        return Finding(self.target.name, figures=text, text=text)

    def label(self, effect: Effect) -> str:
        return "contribution"

    def tested_name(self, effect: Effect) -> str:
        return "part in the change"

    def average(self, sides: Sides, effect: Effect) -> Figure:
        value = float(self.contrast.decomposition(sides).contribution)
        return Figure(
            "contribution", value, "Contribution, by itself", self.breakdown.signed(value)
        )

    def rest_average(self, sides: Sides, effect: Effect) -> Figure:
        """Return what the subgroup leaves of the change. A shift of the mix counts only once."""
        part = self.contrast.decomposition(sides)
        value = float(part.change - part.contribution)
        return Figure("contribution", value, None, self.breakdown.signed(value))

    def leading(self, sides: Sides, effect: Effect) -> str:
        return "contribution"

    def figures(self, sides: Sides, effect: Effect) -> list[Figure]:
        part, ends, figures = (
            self.contrast.decomposition(sides),
            self.breakdown.ends(self.contrast.parts_of(sides)[0]),
            [],
        )
        name = "total" if self.breakdown.is_total else self.breakdown.measure.name(self.target)
        for when, period, share, end in zip(
            ("before", "after"),
            self.breakdown.periods,
            map(float, part.shares),
            ends.tolist(),
            strict=True,
        ):
            figures.append(Figure(f"share_{when}", share, f"Share in {period}", percent(share, 1)))
            figures.append(
                Figure(when, end, f"{name.capitalize()} in {period}", self.breakdown.text(end))
            )
        return figures

    def details(self, sides: Sides, effect: Effect) -> list[Figure]:
        part = self.contrast.decomposition(sides)
        mix, rate, within = float(part.mix), float(part.rate), self.breakdown.rate_name
        return [
            self.average(sides, effect),
            Figure("mix", mix, "Of that, by its size (mix)", self.breakdown.signed(mix)),
            Figure("rate", rate, f"Of that, by its level ({within})", self.breakdown.signed(rate)),
        ]

    def quotes(self, sides: Sides, effect: Effect) -> list[Quote]:
        return [self.quote("difference", sides.estimate(effect), "Beyond its share", effect)]

    def quote(self, key: str, estimate: Estimate, title: str, effect: Effect) -> Quote:
        return Quote(key, estimate, title, self.breakdown.signed)

    def interval(self, effect: Effect, estimate: Estimate) -> str:
        return f"{self._end(estimate.low)} to {self._end(estimate.high)} beyond its share"

    def _end(self, difference: float) -> str:
        """Return an end of an interval, with enough digits that it is not rounded to zero."""
        if (text := self.breakdown.signed(difference)) != self.breakdown.signed(0):
            return text
        scale, unit = (100, " points") if self.breakdown.is_percentage else (1, "")
        return "+" * (difference > 0) + significant(scale * difference) + unit

    def covariates(self) -> list[Floats]:
        return [1.0 * (self.breakdown.sums[:, 2] > 0)]

    def layers(self, arm: int | None) -> dict[str, Floats]:
        return dict(
            zip(self.breakdown.periods, 1.0 * (self.breakdown.sums[:, ::2].T > 0), strict=True)
        )


CHANGE = Option(
    Change,
    ChangePolicy,
    ChangePresentation,
    read=read_periods,
    unnamed="period",
    missing_phrase="{} is in neither of the two periods",
)
