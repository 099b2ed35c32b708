"""Scores and tests of rules, made alike for every rule, whoever wrote it."""

import math
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from functools import cache, lru_cache, partial
from typing import TYPE_CHECKING, Any, Literal, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from syflow_widgets.arrays import Bools, Floats, Ints, Numbers
from syflow_widgets.questions import (
    Choice,
    Finding,
    Goal,
    ObjectiveName,
    Question,
    Sides,
    inference,
    policy_of,
    reporting,
    searching,
)
from syflow_widgets.questions.baselines import divergence_of
from syflow_widgets.questions.inference import DECISIVE
from syflow_widgets.rules import Rule
from syflow_widgets.search.density import Density, fit_density
from syflow_widgets.search.options import Flow
from syflow_widgets.search.split import DataSplit
from syflow_widgets.session.census import Census, EngineTotals, Summed
from syflow_widgets.stats.clusters import (
    efficient_weights,
    intraclass_correlation,
    serial_correlation,
)
from syflow_widgets.stats.correction import rule_cost
from syflow_widgets.stats.estimates import LEVEL, Estimate, holm
from syflow_widgets.stats.joint import Embedding
from syflow_widgets.stats.overlap import Overlap, overlap_of, targets_differ
from syflow_widgets.stats.target_bins import TargetBins
from syflow_widgets.stats.weighted import equal_sample, mean
from syflow_widgets.table import JointTarget, Table, Target
from syflow_widgets.table.groups import Groups, times_within

if TYPE_CHECKING:
    from syflow_widgets.flows.trained import JointFlow

FIT_ROWS = 20_000
PILOT_ROWS = 40_000
REMEMBERED_BINS = 4  # Each has a code for every row.
# A rule is tested within blocks of time if this share of its variance, in so many blocks, is there.
WITHIN_SHARE, MIXED_BLOCKS = 0.05, 10
NEGLIGIBLE_DESIGN_EFFECT = 1.1  # A suspected grouping that adds less variance raises no doubt.
SHORT_MEMORY = 0.2  # Below this correlation, blocks that follow each other count as independent.

Scope = Literal["between", "within", "these"]
"""How held-out rows test a rule: between rows or groups, or within blocks, which no drift can fool.

A rule that only names units, or a period of a drifting series, describes "these" and has no test.
"""


class Claim(NamedTuple):
    """The claim that a rule's rows differ from the rest of those `within` another, as a goal asks.

    The empty rule has all rows.
    """

    rule: Rule
    within: Rule
    goal: Goal


EVERY_ROW = Claim(Rule(), Rule(), Goal())  # Its subgroup is the whole table.


class Merit(NamedTuple):
    """How much a rule's rows differ from all. The share is of the rows that have a target."""

    size: int
    share: float
    kl: float
    strength: float

    def score(self, gamma: float) -> float:
        return float(self.share**gamma * self.strength)


class Doubt(NamedTuple):
    """A suspected grouping, and the corrected estimate under it, which does not pass."""

    groups: Groups
    estimate: Estimate


class Sampling(NamedTuple):
    """A rule to draw targets from, and how its search fitted them."""

    rule: Rule
    within: Rule = Rule()
    sign: int = 0
    flow: Flow = "auto"


class Evaluator(ABC):
    """Describes and tests rules on some rows: the session's own, or fresh ones.

    Attributes:
        tested: The held-out or fresh rows that count as evidence.
        clusters: For the figures of all rows, where copies count too.
    """

    def __init__(
        self, question: Question, tested: Bools, groups: Groups | None, clusters: Ints | None
    ) -> None:
        self.question, self.groups = question, groups
        self._tested, self._clusters = tested, clusters
        self._estimates: defaultdict[Hashable, dict[Hashable, Any]] = defaultdict(dict)
        self.merit, self.scope = cache(self._merit), cache(self._scope)
        self.corrected, self.doubt = cache(self._corrected), cache(self._doubt)
        self._times = cache(lambda groups: times_within(question.frame, groups.codes))

    @property
    @abstractmethod
    def regions(self) -> TargetBins: ...

    @property
    @abstractmethod
    def suspicions(self) -> Sequence[Groups]: ...

    @abstractmethod
    def cost(self, claim: Claim, suspicion: Groups | None = None) -> float:
        """Return what a test on these rows pays for the choice of the rule (see `rule_cost`)."""

    @abstractmethod
    def mask(self, rule: Rule) -> Bools: ...

    @abstractmethod
    def bins(self, rule: Rule, within: Rule) -> TargetBins: ...

    @abstractmethod
    def choice(self, claim: Claim) -> Choice:
        """Return the effect that a rule claims, which the searched rows always choose."""

    def sides(self, claim: Claim) -> Sides:
        return self._grouped_sides(claim, "all", True)

    def _grouped_sides(self, claim: Claim, name: str, rows: Bools | bool) -> Sides:
        """Return the sides with their groups, or without them for a rule that only names units."""
        groups = self.groups
        if self._names_units(claim):
            return self._sides(claim, name, rows, None)
        return replace(
            self._sides(claim, name, rows, self._clusters), steps=groups.steps if groups else None
        )

    def _names_units(self, claim: Claim) -> bool:
        groups = self.groups
        if groups is None or (groups.is_found and self.question.table.cells):
            return False  # The other cells of totals show how much one changes by chance.
        return not groups.are_blocks and groups.are_named_by(claim.rule)

    def _corrected(self, claim: Claim) -> Estimate:
        """The test on all rows. Its p-value is NaN if none can be made."""
        sides, tested = self.sides(claim), self.choice(claim).tested
        if self._names_units(claim):
            return Estimate(sides.estimate(tested).value)
        return inference.corrected_test(sides, tested, self.cost(claim))

    def _doubt(self, claim: Claim) -> Doubt | None:
        """The first suspected grouping under which the rule fails, also within its groups."""
        tested, plain = self.choice(claim).tested, self.sides(claim)
        for groups in self.suspicions:
            sides = replace(plain, clusters=groups.codes, steps=groups.steps, known={}, totals=None)
            if groups.are_listed_by(claim.rule) or not all(rows.any() for rows in sides.rows):
                continue
            if inference.design_effect(sides, tested) <= NEGLIGIBLE_DESIGN_EFFECT:
                continue
            cost = self.cost(claim, groups)
            estimate = inference.corrected_test(sides, tested, cost)
            if estimate.sign * plain.estimate(tested).value > 0:
                continue
            times = partial(self._times, groups)
            if groups.are_blocks or not inference.holds_within(sides, tested, cost, times):
                return Doubt(groups, estimate)
        return None

    def held_out(self, claim: Claim) -> Sides:
        scope, codes = self.scope(claim), self.groups.codes if self.groups else None
        sides = self._sides(claim, "tested", self._tested_for(claim) & (scope != "these"), codes)
        return replace(sides, weights=self._group_weights(claim)) if scope == "between" else sides

    def _group_weights(self, claim: Claim) -> Floats | None:
        if self.groups is None or self.question.target.weights is not None:
            return None
        sides, codes = self.sides(claim), self.groups.codes

        def correlation() -> float:
            scores, own = sides.scores(self.choice(claim).tested), codes[sides.population]
            parts = sides.inside, scores.values - scores.ratio() * scores.sizes
            return math.prod(intraclass_correlation(x / (abs(x).max() or 1), own) for x in parts)

        if not all(rows.any() for rows in sides.rows):
            return None
        return efficient_weights(codes, sides.remember(("correlation", claim.goal), correlation))

    def _tested_for(self, claim: Claim) -> Bools:
        return self._tested

    def _scope(self, claim: Claim) -> Scope:
        groups = self.groups
        if groups is None or not groups.are_blocks:
            return "these" if groups and groups.are_named_by(claim.rule) else "between"
        sides = self._sides(claim, "all", True, self._clusters)
        codes, inside = groups.codes[sides.population], sides.inside
        if not (inside.any() and sides.rows[1].any()):
            return "between"
        shares = np.bincount(codes, inside) / np.bincount(codes).clip(1)
        is_mixed = (shares > 0) & (shares < 1)
        is_brief = (inside - shares[codes]).var() > WITHIN_SHARE * inside.var()
        if is_brief and is_mixed.sum() >= MIXED_BLOCKS and not groups.are_named_by(claim.rule):
            return "within"
        scores = sides.scores(self.choice(claim).tested)
        levels = np.where(inside, scores.ratio(inside), scores.ratio(~inside))
        memory = serial_correlation(scores.values - levels * scores.sizes, codes)
        return "between" if memory < SHORT_MEMORY else "these"

    def _sides(self, claim: Claim, name: str, rows: Bools | bool, clusters: Ints | None) -> Sides:
        rule, within, _ = claim
        bins = partial(self.bins, rule, within)
        known = self._estimates[
            claim if name == "tested" else (rule, within), name, clusters is None
        ]
        outer = self.mask(within)
        sides = Sides(self.question, self.mask(rule), outer & rows, clusters, bins, known)
        return replace(sides, within=outer, totals=self._totals(claim, name), regions=self.regions)

    def held_out_estimate(self, claim: Claim) -> Estimate:
        return self.held_out(claim).estimate(self.choice(claim).tested)

    def _held_out_test(self, claim: Claim) -> Estimate:
        """Return the estimate for a held-out verdict, which compares a series within its blocks."""
        sides = self.held_out(claim)
        if self.scope(claim) == "within":
            sides = replace(
                sides, strata=sides.clusters, known=sides.known.setdefault("within", {})
            )
        return sides.estimate(self.choice(claim).tested)

    def extent(self, rules: Sequence[Rule], of_any: bool = False) -> tuple[int, float]:
        """The rows in all of these rules, or in any, and their share by weight."""
        mask = self.question.target.counted & (not of_any)
        for rule in rules:
            mask = mask | self.mask(rule) if of_any else mask & self.mask(rule)
        return int(np.count_nonzero(mask)), self.question.target.share_of(mask)

    def known(self, claim: Claim) -> int:
        """How many of a rule's rows have all that the figures need."""
        return int(self.sides(claim).rows[0].sum())

    def groups_in(self, claim: Claim) -> int | None:
        """Return the number of groups that a rule's figures rest on, if they can be counted."""
        rows = self.mask(claim.rule) & self.question.target.known
        return self.groups.count_in(rows) if self.groups else None

    def _totals(self, claim: Claim, name: str) -> EngineTotals | None:
        return None

    def p_value(self, claim: Claim, is_held_out: bool) -> float | None:
        """Return the p-value on the held-out or fresh rows, or else the corrected one on all."""
        if not is_held_out:
            return None if math.isnan(p := self.corrected(claim).p) else p
        if not self._tested_for(claim).any():
            return None
        return self._held_out_test(claim).p_value(self.choice(claim).sign)

    def verdicts(
        self, claims: Sequence[Claim], is_held_out: bool, others: int = 0
    ) -> list[bool | None]:
        """Whether each claim passes, with no regard to suspected groupings.

        On held-out rows it must pass Holm's correction over these claims and some `others`, and
        its interval must bear it out.
        """
        p_values = [self.p_value(claim, is_held_out) for claim in claims]
        if not is_held_out:
            return [None if p is None else p < LEVEL for p in p_values]
        return [
            each and self._held_out_test(claim).sign == self.choice(claim).sign
            for claim, each in zip(claims, holm(p_values, others), strict=True)
        ]

    def supported(self, claim: Claim, verdict: bool | None) -> bool | None:
        """Return the verdict, or None if it hangs on a suspected grouping."""
        return None if verdict and self.doubt(claim) else verdict

    def _merit(self, rule: Rule, objective: ObjectiveName) -> Merit:
        sides = self.sides(Claim(rule, Rule(), Goal()))
        weights = self.question.target.weights_of(sides.population)
        share = mean(sides.inside, weights) if sides.population.any() else 0.0
        strength = searching.strength(sides, Goal(objective)) if share else 0.0
        return Merit(self.extent([rule])[0], share, divergence_of(sides), strength)


class RuleEvaluator(Evaluator):
    """Describes and tests rules on one split's rows. It caches answers, but not in a copy."""

    def __init__(self, split: DataSplit, census: Census | None = None) -> None:
        super().__init__(split.question, split.tested, split.table.groups, split.table.clusters)
        self.split, self.census = split, census or (Census(split) if split.table.remote else None)
        self._masks: WeakKeyDictionary[Rule, Numbers] = WeakKeyDictionary()
        self._bins = lru_cache(REMEMBERED_BINS)(self._cut_bins)
        self._joint_flow = lru_cache(REMEMBERED_BINS)(self._fit_joint_flow)
        self._choice = cache(self._choose)
        self._cost = cache(self._rule_cost)
        self.finding = cache(self._finding)
        self.density = lru_cache(REMEMBERED_BINS)(self._density)
        self.overlap = cache(self._overlap)

    def __reduce__(self) -> tuple[type["RuleEvaluator"], tuple[DataSplit, Census | None]]:
        return RuleEvaluator, (self.split, self.census)

    @property
    def regions(self) -> TargetBins:
        return self.split.target_bins

    @property
    def suspicions(self) -> Sequence[Groups]:
        return self.split.table.suspicions

    def cost(self, claim: Claim, suspicion: Groups | None = None) -> float:
        return self._cost(claim.rule, claim.within)

    def _rule_cost(self, rule: Rule, within: Rule) -> float:
        table, size = self.split.table, np.count_nonzero(self.mask(rule))
        return rule_cost(table, [rule, within], size / table.counted_here)

    def bins(self, rule: Rule, within: Rule) -> TargetBins:
        return self._bins(rule, within)

    def choice(self, claim: Claim) -> Choice:
        return self._choice(claim)

    def count(
        self, rules: Sequence[Rule], claims: Iterable[Claim], listed: Iterable[Claim] = ()
    ) -> None:
        """Have the engine add up at once all that the figures of these need.

        The finding of a `listed` claim is also quoted without each of its conditions.
        """
        if not (census := self.census):
            return
        needs = [census.need(rules)]
        for claim in claims:
            rule, within, _ = claim
            effects = (
                (self.choice(claim).tested, *self.choice(claim).levels) if census.has_sums else ()
            )
            needs.append(
                census.need([rule, within], (Summed.of(x.measure, rule, within) for x in effects))
            )
        for claim in listed if census.has_sums else ():
            measure, shorter = self.choice(claim).tested.measure, claim.rule.shorter()
            needs += [census.need([x], [Summed.of(measure, x, Rule())]) for x in shorter]
        census.take(needs)
        if census.has_sums and (change := self.question.contrast.breakdown):
            change.whole = census.parts([])[0]

    def extent(self, rules: Sequence[Rule], of_any: bool = False) -> tuple[int, float]:
        return self.census.extent(rules, of_any) if self.census else super().extent(rules, of_any)

    def known(self, claim: Claim) -> int:
        if self.census and (totals := self._totals(claim, "all")):
            level = self.choice(claim).levels[0].measure
            return round(self.census.moments(self.sides(claim), totals, level)[0].rows)
        return super().known(claim)

    def groups_in(self, claim: Claim) -> int | None:
        return None if self.census else super().groups_in(claim)

    def parts(self, rules: Sequence[Rule]) -> Floats:
        """Return the sums of `Breakdown.parts`, for all rows."""
        assert self.question.contrast.breakdown is not None
        if self.census and self.census.has_sums:
            return self.census.parts(rules)
        return np.asarray(self.question.contrast.breakdown.parts([*map(self.mask, rules)])[0])

    @property
    def held_out_rows(self) -> int:
        table, held_out = self.split.table, self.split.held_out
        if not (self.census and self.census.counts_held_out):
            return int(np.count_nonzero(held_out & table.target.counted))
        if isinstance(table.holdout, Rule):
            return self.extent([table.holdout])[0]
        return table.all_rows - int(np.count_nonzero(~held_out))

    def _totals(self, claim: Claim, name: str) -> EngineTotals | None:
        census = self.census
        if not census or not census.has_sums or name not in ("all", "tested"):
            return None
        is_held_out = name == "tested"
        if is_held_out and not (census.counts_held_out and self.scope(claim) == "between"):
            return None
        return EngineTotals(census, claim.rule, claim.within, is_held_out)

    def _choose(self, claim: Claim) -> Choice:
        is_split = self.split.held_out_share > 0
        if len(rows := self.split.search_rows) > 4 * PILOT_ROWS:
            some = np.zeros(len(self._tested), dtype=bool)
            some[rows[:PILOT_ROWS]] = True
            pilot = self._grouped_sides(claim, "pilot", some)
            choice = inference.choose(pilot, claim.goal, None)
            # More rows could not change a level that is decisive already.
            if (
                choice.tested in choice.levels
                and choice.sign * pilot.estimate(choice.tested).z > DECISIVE
            ):
                return choice
        name = "seen" if is_split or self.census else "all"
        seen = self._grouped_sides(claim, name, ~self.split.held_out)
        return inference.choose(seen, claim.goal, None if is_split else self.cost(claim))

    def _finding(self, claim: Claim) -> Finding:
        return reporting.finding(self.sides(claim), self.choice(claim))

    def _overlap(self, first: Rule, second: Rule) -> Overlap | None:
        overlap = overlap_of(self.mask(first), self.mask(second), self._differ)
        if not (overlap and self.census):
            return overlap
        both, either = (self.extent([first, second], of_any)[0] for of_any in (False, True))
        return overlap._replace(size=both, jaccard=both / either)

    def _differ(self, first: Bools, second: Bools) -> bool:
        target, space, clusters = self.question.target, self.split.space, self._clusters
        if not self.question.is_plain:
            return searching.differ(self.question, first, second, clusters)
        if space:
            codes = space.contrast(first, first | second).codes
            ratios = np.where(codes < 0, np.nan, codes)
            target = Target("log-ratio", None, "numeric", ratios, weights=target.weights)
        return targets_differ(first, second, target, clusters)

    def forget(self) -> None:
        """Free what grows with the rows, and can be made again."""
        self._masks.clear()
        self._bins.cache_clear()
        self.density.cache_clear()
        self._joint_flow.cache_clear()
        vars(self.split).pop("discretizer", None)

    def mask(self, rule: Rule) -> Bools:
        """Return a rule's rows. They are cached as bits, so any number of rules has room."""
        table = self.split.table
        if (bits := self._masks.get(rule)) is None:
            bits = self._masks[rule] = np.packbits(table.mask(rule))
        return np.unpackbits(bits, count=table.n_rows).view(bool)

    def adjusted_for(self, features: Sequence[Hashable]) -> "RuleEvaluator":
        """Return an evaluator on the same split, with these features given too."""
        table = self.split.table
        return self if tuple(features) == table.adjusted else self.on(table.adjusted_for(features))

    def on(self, table: Table) -> "RuleEvaluator":
        """Return an evaluator on the same split, for another table of the same rows."""
        return RuleEvaluator(DataSplit(table, self.split.seed))

    def draw(self, sampling: Sampling, n: int, random: np.random.Generator) -> Floats:
        """Draw values of the target, as `Target.values` holds them, from the rule's fitted flow."""
        target = self.split.table.target
        if isinstance(target, JointTarget):
            embedding, flow = self._joint_flow(sampling.rule, target)
            return embedding.values(flow.sample(n, random) if flow else np.empty((n, 0)))
        policy_of(self.question).outcome.check_drawable()
        rows = self._rows_to_fit(sampling.rule)
        chances = np.ones(len(rows))
        if density := self.density(sampling):
            followed, codes, totals = density.bins(target)
            rows, chances = np.flatnonzero(followed), (density.chances / totals)[codes[followed]]
        chances *= 1 if target.weights is None else target.weights[rows]
        return np.asarray(target.values[random.choice(rows, n, p=chances / chances.sum())])

    def _cut_bins(self, rule: Rule, parent: Rule) -> TargetBins:
        return self.split.bins_for(self.mask(rule), self.mask(parent))

    def _density(self, sampling: Sampling) -> Density | None:
        masks = self.mask(sampling.rule), self.mask(sampling.within)
        return fit_density(self.split, *masks, sampling.sign, sampling.flow)

    def _fit_joint_flow(
        self, rule: Rule, target: JointTarget
    ) -> tuple[Embedding, "JointFlow | None"]:
        """Fit a flow to the subgroup's own ranks or components, unless its rows are all alike."""
        from syflow_widgets.flows.trained import JointFlow

        rows = self._rows_to_fit(rule)
        rows = np.random.default_rng(0).permutation(equal_sample(rows, target.weights_of(rows)))[
            :FIT_ROWS
        ]
        embedding = Embedding(target, rows)
        points = embedding.points(target.values[rows])
        return embedding, JointFlow([points]) if points.size else None

    def _rows_to_fit(self, rule: Rule) -> Ints:
        rows = np.flatnonzero(self.mask(rule) & self.split.table.target.known)
        if len(rows) == 0:
            raise ValueError(f"No row of {rule} has a target, so there is nothing to fit.")
        return rows
