"""Scores and tests of rules, made alike for every rule, whoever wrote it."""

from dataclasses import dataclass, replace
from functools import cache, lru_cache
from typing import TYPE_CHECKING, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from syflow_widgets.arrays import Bools, Floats, Ints, Numbers
from syflow_widgets.quality import QUALITIES, Comparison, QualityName, Question
from syflow_widgets.rules import Rule
from syflow_widgets.search.split import DataSplit
from syflow_widgets.session.findings import Finding, finding_of
from syflow_widgets.stats.embedding import Embedding
from syflow_widgets.stats.overlap import Overlap, overlap_of
from syflow_widgets.stats.summary import Sides
from syflow_widgets.stats.target_bins import TargetBins
from syflow_widgets.table import JointTarget
from syflow_widgets.table.groups import Groups

if TYPE_CHECKING:
    from syflow_widgets.syflow import JointFlow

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
        share = int(np.count_nonzero(rows.inside)) / (int(np.count_nonzero(rows.population)) or 1)
        effects = {name: QUALITIES[name].effect(rows) for name in ("distribution", objective)}
        size = int(np.count_nonzero(rows.mask))
        return cls(size, share, effects["distribution"], effects[objective])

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

    def comparison(self, rule: Rule, parent: Rule) -> Comparison:
        masks = self.mask(rule), self.mask(parent)
        table = self.split.table
        return Comparison(table.target, self._bins(rule, parent), *masks, table.group_codes)

    def sides(self, claim: Claim) -> Sides:
        table, masks = self.split.table, (self.mask(claim.rule), self.mask(claim.within))
        return Sides(table.target, *masks, table.clusters, claim.question.positive)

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
        chances = (self.fitted(rule) / np.maximum(bins.histogram(rows), 1))[bins.codes[rows]]
        return np.asarray(target.values[random.choice(rows, n, p=chances / chances.sum())])

    def _cut_bins(self, rule: Rule, parent: Rule) -> TargetBins:
        return self.split.bins_for(self.mask(rule), self.mask(parent))

    def _measure(self, rule: Rule, parent: Rule, objective: QualityName) -> Measure:
        return Measure.of(self.comparison(rule, parent), objective)

    def _p_value(self, claim: Claim) -> float | None:
        rows, parts = (
            self.comparison(claim.rule, claim.within),
            (~self.split.held_out, self.split.tested),
        )
        seen, unseen = (rows._replace(among=rows.among & part) for part in parts)
        return claim.question.p_value(seen, unseen, self.split.seed)

    def _finding(self, claim: Claim) -> Finding | None:
        masks = self.mask(claim.rule), self.mask(claim.within)
        return finding_of(self.split.table.target, *masks, claim.question)

    def _overlap(self, first: Rule, second: Rule) -> Overlap | None:
        target = self.split.space or self.split.table.target
        return overlap_of(self.mask(first), self.mask(second), target)

    def _fitted(self, rule: Rule) -> Floats:
        """The probability of each bin under a flow fitted to the rule's rows. It loads torch."""
        from syflow_widgets.syflow import fit_spline

        bins, target = self.split.target_bins, self.split.table.target
        counts = bins.histogram(self._rows_to_fit(rule))
        if target.kind == "class":
            return np.asarray(counts / counts.sum())
        return fit_spline(counts, bins.histogram(target.known))

    def _fit_joint_flow(
        self, rule: Rule, target: JointTarget
    ) -> tuple[Embedding, "JointFlow | None"]:
        """On the subgroup's own ranks or components. There is no flow if its rows are all alike."""
        from syflow_widgets.syflow import JointFlow

        rows = np.random.default_rng(0).permutation(self._rows_to_fit(rule))[:FIT_ROWS]
        embedding = Embedding(target, rows)
        points = embedding.points(target.values[rows])
        return embedding, JointFlow([points]) if points.size else None

    def _rows_to_fit(self, rule: Rule) -> Ints:
        rows = np.flatnonzero(self.mask(rule) & self.split.table.target.known)
        if len(rows) == 0:
            raise ValueError(f"No row of {rule} has a target, so there is nothing to fit.")
        return rows
