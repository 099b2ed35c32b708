"""A request in numbers: the rows to choose among, their statistics, and what makes a good rule."""

import math
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import cast

import numpy as np

from syflow_widgets import tuning
from syflow_widgets.arrays import Bools, Floats, Ints
from syflow_widgets.questions import Sides, inference, policy_of, searching
from syflow_widgets.questions.models import Densities, TargetModel
from syflow_widgets.rules import Levels, Rule
from syflow_widgets.search.budget import RANKED_ROWS, Price, price_of
from syflow_widgets.search.local_search import Limits, QualitySearch, Scorer, most_levels
from syflow_widgets.search.objective import FreshRows, Objective, caution_at
from syflow_widgets.search.options import DEFAULT_MIN_SIZE
from syflow_widgets.search.penalty import ComplexityPenalty, in_sample
from syflow_widgets.search.repetition import rest_is_a_finding, restates_another
from syflow_widgets.search.request import Request
from syflow_widgets.search.sample import Sample
from syflow_widgets.stats.correction import rule_cost
from syflow_widgets.stats.row_statistics import RowStatistics
from syflow_widgets.stats.target_bins import TargetBins


class Problem:
    """Everything that a search may know. It uses no target of a held-out row.

    Attributes:
        parent, fresh: Of all rows, those of the population, and those that no rule covers yet.
        seen: The population: the search rows, or for an exception those of its parent.
        rows: Those of them that meet the fixed conditions, shuffled.
        target: The table's, or whether it is the class that a direction speaks of.
        smallest, largest: How many of `rows` a rule may hold.
        on_device: Scores the sweeps, where a GPU does.
    """

    def __init__(
        self,
        request: Request,
        target_bins: TargetBins | None = None,
        beside: Rule | None = None,
        is_lenient: bool = False,
    ) -> None:
        """Pose a request. `target_bins` replace the split's, and given columns are fit `beside`.

        The searched rows tell a rule's size only roughly. A lenient problem lets in each rule that
        may be within the limits, and any other only those that surely are.
        """
        self.request, self._target_bins, self._beside = request, target_bins, beside
        split, options = request.split, request.options
        self.table, self.discretizer = split.table, split.discretizer
        self.parent = self.table.mask(request.within or Rule())
        self.seen = self.rows = split.search_rows
        self._meets_fixed: Ints | slice = slice(None)
        if request.fixed.conditions:
            self.seen = self.seen[self.parent[self.seen]]
            self._meets_fixed = np.flatnonzero(self.table.mask(request.fixed)[self.seen])
            self.rows = self.seen[self._meets_fixed]
        self.fresh = np.ones(self.table.n_rows, dtype=bool)
        for mask in request.covered:
            self.fresh &= ~mask
        self._sizes = range(options.fewest_rows(self.table), options.most_rows(self.table) + 1)
        self._is_lenient, margin = is_lenient, -3 if is_lenient else 3
        self.target = options.goal.sought(self.table.target)
        share = len(split.search_rows) / self.table.target.known.sum()
        fewest = _searched(self._sizes.start, share, margin if options.min_size else 3)
        self.smallest, self.largest = max(math.ceil(fewest), 1), len(self.seen)
        share = len(split.search_rows) / self.table.counted_here
        if options.limits_size:
            self.largest = max(math.floor(_searched(self._sizes.stop - 1, share, -margin)), 1)
        self._most_fresh = _searched(request.room, share, -margin)
        if not request.covered and request.has_budget:
            self.largest = max(min(self.largest, math.floor(self._most_fresh)), 1)
        self._design_effects = split.design_effects
        groups = self.table.groups
        self._fewest_groups = (
            min(tuning.FEWEST_GROUPS, groups.count_in(self.seen) // 5)
            if groups and not self.table.cells
            else 0
        )
        self.smallest = max(
            self.smallest, round(self._fewest_groups * split.design_effects.rows_per_group)
        )
        self.on_device: Scorer | None = None
        self._evidence: Floats | None = None

    @cached_property
    def features(self) -> Ints:
        """The positions of the features to learn, in order. Of many terms, the most promising."""
        request = self.request
        if not self.table.terms:
            return np.array(sorted(request.free), dtype=np.intp)
        fresh = np.flatnonzero(self.fresh[self.rows])

        def scores() -> Floats:
            return self.statistics.take(fresh).dot(self._model.contrasts())

        earlier = {*map(self.table.position, request.previous.subjects if request.previous else ())}
        best = self.discretizer.shortlist(request.free, self.rows[fresh], scores)
        return np.union1d(best, np.array([*earlier & request.free.keys()], dtype=np.intp))

    @property
    def _least_added(self) -> float:
        """The fewest rows that a new rule can add. One that is learned again need add none."""
        return 0 if self.request.previous else (1 - tuning.NEAR_COPY) * self._sizes.start

    @property
    def is_hopeless(self) -> bool:
        """Whether no fresh row can be added, or the target does not vary among those to compare."""
        if not self.fresh[self.rows].any() or self.request.room < self._least_added:
            return True
        rows = self._compared  # The first few nearly always settle it.
        return all(np.count_nonzero(self.target_bins.histogram(x)) < 2 for x in (rows[:1000], rows))

    @cached_property
    def target_bins(self) -> TargetBins:
        if self.target is not self.table.target:
            return TargetBins.at(self.target, None)
        return self._target_bins or self.request.split.bins_within(self.parent)

    @cached_property
    def statistics(self) -> RowStatistics:
        """What each of `rows` adds to the sums that the objective takes."""
        statistics = self._model.statistics.take(self._meets_fixed)
        return statistics.split_by(~self.fresh[self.rows]) if self.request.covered else statistics

    @cached_property
    def objective(self) -> Objective:
        """The objective for sums over `rows`."""
        request, options, model = self.request, self.request.options, self._model
        rest = min(self.smallest, DEFAULT_MIN_SIZE)
        population = model.statistics.total().astype(float)
        objective = Objective(
            model=model,
            population=population,
            total=float(population[:: model.statistics.depth].sum()),
            fresh=self._fresh_rows() if request.covered else None,
            gamma=options.gamma,
            power=model.power,
            fixed_cost=tuning.FIXED_CONDITION_COST * len(request.fixed.conditions),
            dispersion=self._design_effects.of_shape,
            price=self._price if request.has_budget else None,
            smallest=self.smallest,
            largest=min(len(self.seen) - rest, request.most_share * len(self.seen), self.largest),
        )
        return objective.using(self.densities)

    @property
    def _price(self) -> Price | None:
        """The price of a row. It is kept with the question, so that all its rules share one."""
        request, rows = self.request, self.seen[:RANKED_ROWS]
        prices = vars(request.split.question).setdefault("_prices", {})
        if (key := (request.options, *request.free)) not in prices:
            bins = np.transpose(self.discretizer.bins(rows, self.features))
            share = request.options.budget_in(self.table) / self.table.counted_here
            prices[key] = price_of(self._model.using(self.densities), bins, share)
        return cast(Price | None, prices[key])

    @property
    def densities(self) -> Densities:
        """The densities that may fit a subgroup before any spline is trained."""
        return Densities(has_small_flows=self.request.options.schedule.flow == "auto")

    def _fresh_rows(self) -> FreshRows:
        request, model, statistics = self.request, self._model, self._model.statistics
        earlier = np.array([statistics.total(mask[self.seen]) for mask in request.covered])
        novelty = model.novelty(earlier, request.options.diversity)
        most, fresh = 1.0, self.fresh[self.seen]
        if not rest_is_a_finding(self.request):
            model, most = (
                model.against(statistics.total(fresh)),
                tuning.SAME_ROWS * float(fresh.mean()),
            )
        room, lead = math.inf, model.fresh_lead
        if (
            request.has_budget
        ):  # All that counts is what the fresh rows hold, on the first rule's scale.
            model, novelty, lead = self._model, 0 * novelty, tuning.UNLIMITED_LEAD
            room = self._most_fresh / len(self.seen)
        return FreshRows(model, novelty, most, room, lead, avoids_covered=bool(request.disliked))

    @property
    def _compared(self) -> Ints:
        is_whole = not self.request.covered or rest_is_a_finding(self.request)
        return self.seen if is_whole else self.seen[self.fresh[self.seen]]

    def penalty_on(self, rows: int) -> ComplexityPenalty:
        """Return the penalty for sums over the first so many of `rows`."""
        effects = in_sample(self._design_effects.of_features, rows / len(self.rows))
        is_short = (self.request.options.max_conditions or math.inf) <= tuning.FEW_CONDITIONS
        evidence = np.zeros(len(self.features)) if self._evidence is None else self._evidence
        if self.table.cells:  # A cause of many conditions hardly shows in any one feature.
            effects = tuning.COST_OF_TOTALS[self.needs_evidence] * effects
            evidence = np.zeros_like(evidence)
        log_chances = np.maximum(-np.logaddexp(0, -evidence), -tuning.IRRELEVANCE_COSTS[is_short])
        return ComplexityPenalty(self.discretizer, self.features, log_chances, effects)

    def objective_on(self, rows: int) -> Objective:
        """Return the objective for sums over the first so many of `rows`."""
        objective = self.objective.on_sample(share := rows / len(self.rows))
        if share == 1 or not objective.model.is_relative:
            return objective
        statistics, width = self.statistics, self._model.statistics.width
        noise = statistics.take(slice(rows)).total() - share * statistics.total()
        noise, fresh = noise.reshape(-1, width), objective.fresh
        if fresh:
            sums = share * self._model.statistics.total(self.fresh[self.seen]) + noise[0]
            fresh = replace(fresh, model=fresh.model.against(sums))
        model = objective.model.against(objective.population + noise.sum(axis=0))
        return replace(objective, model=model, fresh=fresh)

    @cached_property
    def limits(self) -> Limits:
        fixed, features = self.request.fixed.subjects, self.table.features
        sides = np.array([self.request.free.get(position, "") for position in range(len(features))])
        longest = self.request.options.max_conditions or len(features) + len(fixed)
        return Limits(
            lower_free=sides != "upper",
            upper_free=sides != "lower",
            uncounted=np.array([feature.name in fixed for feature in features]),
            room=max(longest - len(fixed), 0),
            most_levels=most_levels(self.discretizer, self.request.options.max_levels),
        )

    def given_evidence(self, nats: Floats, rows: int) -> "Problem":
        """The problem, once the nats of each feature's best cut are known, in so many rows."""
        effects = in_sample(self._design_effects.of_features[self.features], rows / len(self.rows))
        informed = copy(self)
        informed._evidence = nats / effects
        caution = float(caution_at(informed._evidence.clip(0).sum() / rows))
        allowance = tuning.CONTRAST_ALLOWANCE * (np.count_nonzero(informed._evidence > 0) > 1)
        informed.objective = replace(
            self.objective, caution=caution, allowance=allowance * float(effects.min())
        )
        return informed

    def sized(self, smallest: float, largest: float) -> "Problem":
        """Return the same problem for rules that hold from `smallest` to `largest` of `rows`."""
        narrowed = copy(self)
        narrowed.objective = replace(self.objective, smallest=smallest, largest=largest)
        return narrowed

    def with_splines(self, splines: Floats) -> "Problem":
        trained = copy(self)
        trained.objective = self.objective.using(self.densities._replace(splines=splines))
        return trained

    def search_on(
        self, sample: Sample, rows: int | None = None, kind: type[QualitySearch] = QualitySearch
    ) -> QualitySearch:
        """The exact sweeps, on some of the features and the first `rows`, or the sample's."""
        rows = rows or len(sample)
        return kind(
            sample, self.objective_on(rows), self.penalty_on(rows), self.limits, self.on_device
        )

    def accepts(self, rule: Rule) -> bool:
        """Whether a finished rule keeps the promises that bins and samples only approximate."""
        mask = self.table.mask(rule)
        too_many = self.request.most_share * self.parent.sum()
        if not rule.conditions or mask.sum() >= too_many:
            return False
        if not self.has_allowed_size(mask) and not self._is_lenient:
            return False
        return (
            self._rests_on_enough_groups(rule, mask)
            and self._names_few_levels(rule)
            and not restates_another(self.request, rule, mask, self.parent)
            and (self.request.effect is not None or self._is_admitted(rule))
        )

    def shortened(self, rule: Rule) -> list[Rule]:
        """The steps to a shorter rule that is beyond chance, if this one is not and there is one.

        A condition that adds a little to the score can cost the whole rule its verdict.
        """
        request, path = self.request, [rule]
        if len(rule.conditions) < 2 or request.split.held_out_share or self.table.cells:
            return []
        sides, cost = self._sides_and_cost(rule)
        if searching.passes_plainly(sides, request.options.goal, cost):
            return []
        effect = inference.choose(sides, request.options.goal, cost).tested

        def margin(rule: Rule) -> float:
            """Return about the nats by which a rule clears its cost."""
            sides, cost = self._sides_and_cost(rule)
            return float(
                np.nan_to_num(inference.corrected_test(sides, effect, 0).z) ** 2 / 2 - cost
            )

        while not inference.corrected_test(sides, effect, cost).sign:
            fixed = set(request.fixed.conditions)
            shorter = [x for x in path[-1].shorter() if fixed < set(x.conditions)]
            if not shorter:
                return []
            path.append(max(shorter, key=margin))
            sides, cost = self._sides_and_cost(path[-1])
        mask = self.table.mask(path[-1])
        is_new = np.count_nonzero(mask & ~self.fresh) <= tuning.NEAR_COPY * np.count_nonzero(mask)
        is_allowed = is_new and self.has_allowed_size(mask) and self.accepts(path[-1])
        return path[1:] if is_allowed else []

    def _sides_and_cost(self, rule: Rule) -> tuple[Sides, float]:
        """Return what it takes to test a rule on the searched rows."""
        mask, groups = self.table.mask(rule), self.table.groups
        sides = replace(self.sides(mask), steps=groups.steps if groups else None)
        if groups and groups.are_named_by(rule):
            sides = replace(sides, clusters=None, steps=None)
        share = np.count_nonzero(mask) / self.table.counted_here
        return sides, rule_cost(self.table, [rule, self.request.within or Rule()], share)

    def has_allowed_size(self, mask: Bools) -> bool:
        return int(mask.sum()) in self._sizes and self.request.fits_budget(mask)

    @property
    def needs_evidence(self) -> bool:
        """Whether a rule that chance could explain is worse than none."""
        request = self.request
        is_another = bool(request.others) and request.previous is None
        policy = policy_of(request.split.question)
        return request.needs_evidence or (is_another and policy.needs_evidence)

    def _rests_on_enough_groups(self, rule: Rule, mask: Bools) -> bool:
        if not (groups := self.table.groups) or not self.request.free or groups.are_named_by(rule):
            return True
        return groups.count_in(self.seen[mask[self.seen]]) >= self._fewest_groups

    def _names_few_levels(self, rule: Rule) -> bool:
        learned = (each for each in rule.conditions if each not in self.request.fixed.conditions)
        return all(
            len(each.levels) <= self.limits.most_levels[self.table.position(each.feature)]
            for each in learned
            if isinstance(each, Levels)
        )

    def _is_admitted(self, rule: Rule) -> bool:
        request, (sides, cost) = self.request, self._sides_and_cost(rule)
        goal = request.options.goal
        if not searching.admits(sides, goal):
            if sides.target.is_randomized and sides.refusal and not request.split.refusal:
                request.split.refusal = f"Set aside the rule {rule}: {sides.refusal}."
            return False
        # A rule set judges its rules by their bits, and a rule that is all locked is the analyst's.
        if request.options.method == "mdl" or not request.free:
            return True
        return searching.stands_out(sides, goal, cost)

    def sides(self, mask: Bools) -> Sides:
        seen = np.zeros(len(mask), dtype=bool)
        seen[self.seen] = True
        split = self.request.split
        return Sides(split.question, mask, seen, self.table.clusters, regions=split.target_bins)

    @cached_property
    def _model(self) -> TargetModel:
        beside, request = self.table.mask(self._beside) if self._beside else None, self.request
        # The first rule tells of a drift. Later ones would only retell it, so they look past it.
        strata = request.split.drifting_blocks if request.covered else None
        goal, question = request.options.goal, request.split.question
        if request.has_budget and goal.sign:  # What the rules take in is a total.
            goal = replace(goal, objective="mean")
        return searching.target_model(
            question, goal, self.target_bins, self.seen, beside, strata, request.effect
        )


def _searched(size: int, share: float, margin: float) -> float:
    """How many of so many rows are searched, with a margin in standard deviations."""
    return min(size, size * share + margin * math.sqrt(size * share * (1 - share)))
