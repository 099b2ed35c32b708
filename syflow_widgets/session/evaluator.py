"""Scores and tests of rules, made alike for every rule, whoever wrote it."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache, partial
from typing import TYPE_CHECKING, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from syflow_widgets.arrays import Bools, Floats, Ints, Numbers
from syflow_widgets.quality import QUALITIES, Comparison, QualityName, Question
from syflow_widgets.rules import Rule
from syflow_widgets.search.split import DataSplit
from syflow_widgets.session.findings import Finding
from syflow_widgets.session.presenters import presenter_of
from syflow_widgets.stats.joint import Embedding
from syflow_widgets.stats.overlap import Overlap, overlap_of, targets_differ
from syflow_widgets.stats.summary import Sides
from syflow_widgets.stats.target_bins import TargetBins
from syflow_widgets.stats.weighted import mean
from syflow_widgets.table import JointTarget
from syflow_widgets.table.groups import Groups

if TYPE_CHECKING:
    from syflow_widgets.flows.trained import JointFlow

FIT_ROWS = 20_000
REMEMBERED_BINS = 4  # Each has a code for every row.


class Claim(NamedTuple):
    """That a rule's rows differ from the rest of those `within` another, as the question asks.

    The empty rule has all rows.
    """

    rule: Rule
    within: Rule
    question: Question


@dataclass(frozen=True)
class Measure:
    """How a rule's rows differ. The share is of the population's rows that have a target."""

    size: int
    share: float
    kl: float
    effect: float

    @classmethod
    def of(cls, rows: Comparison, objective: QualityName) -> "Measure":
        share = mean(rows.cells[0], rows.weights) if rows.population.any() else 0.0
        plain, own = QUALITIES[None]["distribution"], Question(objective).quality(rows.target)
        effects = {quality: quality.effect(rows) for quality in {plain, own}}
        return cls(int(np.count_nonzero(rows.mask)), share, effects[plain], effects[own])

    def score(self, gamma: float) -> float:
        return float(self.share**gamma * self.effect)


class RuleEvaluator:
    """Measures and tests rules on one split. It remembers its answers, but not in a copy.

    Methods that take a `parent` set a rule against that one's rows. The empty rule has all rows.
    """

    def __init__(self, split: DataSplit) -> None:
        self.split = split
        self._masks: WeakKeyDictionary[Rule, Numbers] = WeakKeyDictionary()
        self._bins = lru_cache(REMEMBERED_BINS)(self._cut_bins)
        self._joint_flow = lru_cache(REMEMBERED_BINS)(self._fit_joint_flow)
        self.measure = cache(self._measure)
        self.p_value = cache(self._p_value)
        self.finding = cache(self._finding)
        self.fitted = cache(self._fitted)
        self.overlap = cache(self._overlap)

    def __reduce__(self) -> tuple[type["RuleEvaluator"], tuple[DataSplit]]:
        return RuleEvaluator, (self.split,)

    def forget(self) -> None:
        """Free what grows with the rows, and can be made again."""
        self._masks.clear()
        self._bins.cache_clear()
        self._joint_flow.cache_clear()
        vars(self.split).pop("discretizer", None)

    def mask(self, rule: Rule) -> Bools:
        """Kept as bits, so that there is room for the masks of any number of rules."""
        table = self.split.table
        if (bits := self._masks.get(rule)) is None:
            bits = self._masks[rule] = np.packbits(table.mask(rule))
        return np.unpackbits(bits, count=table.n_rows).view(bool)

    def adjusted_for(self, features: Sequence[Hashable]) -> "RuleEvaluator":
        """On the same split, with these features given too."""
        split = self.split
        if tuple(features) == split.table.adjusted:
            return self
        return RuleEvaluator(
            DataSplit(split.table.adjusted_for(features), split.seed, split.parts_copies)
        )

    def comparison(self, rule: Rule, parent: Rule, question: Question | None = None) -> Comparison:
        """With a question, its target is the one that is sought."""
        masks, target = (
            (self.mask(rule), self.mask(parent)),
            self.split.target_for(question or Question()),
        )
        return Comparison(target, self._bins(rule, parent), *masks, self.split.table.group_codes)

    def sides(self, claim: Claim) -> Sides:
        masks = self.mask(claim.rule), self.mask(claim.within)
        return claim.question.sides(self.split.target, *masks, self.split.table.clusters)

    @property
    def groups(self) -> Groups | None:
        return self.split.table.groups

    def measure_of(self, claim: Claim) -> Measure:
        """Against all rows, whatever the rule is tested within."""
        return self.measure(claim.rule, Rule(), claim.question.objective)

    def parts(self, claim: Claim) -> tuple[Sides, Sides]:
        """The rows that shaped the rule, and those that test it."""
        sides, split = self.sides(claim), self.split
        unseen = replace(sides, among=sides.among & split.tested, clusters=split.table.group_codes)
        return replace(sides, among=sides.among & ~split.held_out), unseen

    def draw(self, rule: Rule, n: int, random: np.random.Generator) -> Floats:
        """Values of the target, as `Target.values` holds them, from the rule's fitted flow."""
        bins, target = self.split.target_bins, self.split.table.target
        if isinstance(target, JointTarget):
            embedding, flow = self._joint_flow(rule, target)
            return embedding.values(flow.sample(n, random) if flow else np.empty((n, 0)))
        rows = np.flatnonzero(target.known)
        if target.role == "event":
            raise ValueError("simulate does not combine with event=: censored times are no draws.")
        weights = target.weights_of(rows)
        chances = (self.fitted(rule) / bins.histogram(rows, weights).clip(1e-300))[bins.codes[rows]]
        chances *= 1 if weights is None else weights
        return np.asarray(target.values[random.choice(rows, n, p=chances / chances.sum())])

    def _cut_bins(self, rule: Rule, parent: Rule) -> TargetBins:
        return self.split.bins_for(self.mask(rule), self.mask(parent))

    def _measure(self, rule: Rule, parent: Rule, objective: QualityName) -> Measure:
        return Measure.of(self.comparison(rule, parent), objective)

    def _p_value(self, claim: Claim) -> float | None:
        rows, parts = (
            self.comparison(*claim),
            (~self.split.held_out, self.split.tested),
        )
        seen, unseen = (rows._replace(among=rows.among & part) for part in parts)
        return claim.question.p_value(seen, unseen, self.split.seed)

    def _finding(self, claim: Claim) -> Finding | None:
        """None if the rule's rows, or the others, have no target."""
        sides = self.sides(claim)
        has_rows = all(rows.any() for rows in sides.rows)
        return presenter_of(sides.target).finding(sides, claim.question) if has_rows else None

    def _overlap(self, first: Rule, second: Rule) -> Overlap | None:
        target = self.split.table.target
        by_values = partial(targets_differ, target=self.split.space or target)
        differ = by_values if target.is_plain else self._differ
        return overlap_of(self.mask(first), self.mask(second), differ)

    def _differ(self, first: Bools, second: Bools) -> bool:
        """Whether a fit for each set beats one for both, by the Bayesian information criterion."""
        target = self.split.target
        if not all((rows & target.known).any() for rows in (first, second)):
            return False
        rows = np.flatnonzero(target.known & (first | second))
        model = Question().model(target, self.split.bins_within(first | second), rows)
        sums = np.stack([model.statistics.total(part[rows]) for part in (first, second)])
        fit = model.fit(sums)
        return bool((fit.nats.clip(0) / fit.noise).sum() > np.log(len(rows)) / 2)

    def _fitted(self, rule: Rule) -> Floats:
        """The probability of each bin under a flow fitted to the rule's rows. It loads torch."""
        from syflow_widgets.flows.trained import fit_spline

        bins, target = self.split.target_bins, self.split.table.target
        rows = self._rows_to_fit(rule)
        counts = bins.histogram(rows, target.weights_of(rows))
        if target.kind == "class":
            return np.asarray(counts / counts.sum())
        return fit_spline(counts, bins.histogram(target.known, target.weights_of(target.known)))

    def _fit_joint_flow(
        self, rule: Rule, target: JointTarget
    ) -> tuple[Embedding, "JointFlow | None"]:
        """On the subgroup's own ranks or components. There is no flow if its rows are all alike."""
        from syflow_widgets.flows.trained import JointFlow

        rows = np.random.default_rng(0).permutation(self._rows_to_fit(rule))[:FIT_ROWS]
        embedding = Embedding(target, rows)
        points = embedding.points(target.values[rows])
        return embedding, JointFlow([points]) if points.size else None

    def _rows_to_fit(self, rule: Rule) -> Ints:
        rows = np.flatnonzero(self.mask(rule) & self.split.table.target.known)
        if len(rows) == 0:
            raise ValueError(f"No row of {rule} has a target, so there is nothing to fit.")
        return rows
