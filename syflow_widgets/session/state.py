"""One immutable state of a session, and the timeline of states that Undo steps through."""

import string
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations
from numbers import Integral
from types import MappingProxyType
from typing import NamedTuple

from syflow_widgets.arrays import Bools
from syflow_widgets.questions import Goal, Question, reporting
from syflow_widgets.rules import Condition, Interval, Levels, Rule
from syflow_widgets.search.options import Options
from syflow_widgets.search.request import Side, Trace
from syflow_widgets.search.ruleset import code_length
from syflow_widgets.session.batches import RESERVE, Batch
from syflow_widgets.session.confirmation import Confirmation
from syflow_widgets.session.evaluator import EVERY_ROW, Claim, Merit, RuleEvaluator, Sampling
from syflow_widgets.session.result import Result
from syflow_widgets.session.spec import Spec
from syflow_widgets.session.subgroup import Origin, Subgroup
from syflow_widgets.session.verdicts import RuleTest
from syflow_widgets.stats.overlap import Overlap, holders_of
from syflow_widgets.table import OrderedFeature, Table
from syflow_widgets.table.phrases import phrase


def label_at(number: int) -> str:
    """Return the label of the rule with this number: A to Z, then AA, AB and so on."""
    rest, last = divmod(number, 26)
    return (label_at(rest - 1) if rest else "") + string.ascii_uppercase[last]


ALL_ROWS = ""  # As `Entry.refines`, it compares a rule with all rows, whatever rule holds it.


@dataclass(frozen=True)
class Entry:
    """One listed rule and the decisions about it. Its figures follow from the data.

    Attributes:
        goal: What the rule was found or written for, which decides its score and its test.
        refines: The label of the rule that it was sought or written as an exception to.
    """

    label: str
    rule: Rule
    origin: Origin
    goal: Goal
    locked: Mapping[Hashable, Side] = field(default_factory=dict)
    trace: Trace | None = None
    note: str | None = None
    liked: bool = False
    refines: str | None = None


class _Nesting(NamedTuple):
    """Where a rule lies among the others.

    Attributes:
        parent: The rule that it refines, or else the smallest that holds all its rows and more.
        baseline: The rule that it is tested within. This is the parent, except that a later rule
            does not change a claim which held-out or fresh rows have tested.
    """

    parent: Entry | None
    baseline: Entry | None


@dataclass(frozen=True, eq=False)
class State:
    """A session at one step: the question, the rules, the dropped features and the options.

    Attributes:
        steered: Whether the user has acted on a rule, which makes later rules' origin "steered".
        edited: Whether any step on the way here did more than the first search.
        tested: The claims of all rules that a search gave, also those since removed or undone.
        untraced: How many more rules were tested, whose conditions are not known.
        shortfall: Why the last command gave fewer rules than were asked for.
        caveat: A note that holds for the whole session.
        step: The command that led here, in a few words.
        confirmations: The verdicts of unseen rows on the rules as they are now.
        spent: For each set of rows that has been used to confirm, all the verdicts that it gave.
    """

    spec: Spec
    evaluator: RuleEvaluator
    options: Options
    entries: tuple[Entry, ...] = ()
    dropped: tuple[Hashable, ...] = ()
    disliked: tuple[Rule, ...] = ()
    steered: bool = False
    edited: bool = False
    tested: tuple[Claim, ...] = ()
    untraced: int = 0
    shortfall: str | None = None
    caveat: str | None = None
    step: str = "Start"
    confirmations: tuple[Confirmation, ...] = ()
    spent: Mapping[Batch, tuple[Confirmation, ...]] = field(default_factory=dict)

    @property
    def table(self) -> Table:
        return self.evaluator.split.table

    @property
    def question(self) -> Question:
        return self.evaluator.question

    def asks_as(self, other: "State") -> bool:
        """Return whether both have one question, apart from features adjusted for since."""
        return self.table.frame is other.table.frame

    @property
    def is_fitted(self) -> bool:
        """Whether the `headline` and the notes can be read at no cost."""
        return reporting.is_fitted(self.question)

    @property
    def notes(self) -> tuple[str, ...]:
        leaks, positive = self.table.leaks, self.options.positive
        # Once one leaking feature is adjusted for, the others have little left to leak.
        is_adjusted = not leaks.keys().isdisjoint(self.table.adjusted)
        settled = {leaks.get(name) for name in (leaks if is_adjusted else self.dropped)}
        notes = (
            self.caveat,
            self.sampling,
            *(reporting.notes(self.question, positive) if self.is_fitted else ()),
            *self.table.notes,
            *self.table.group_notes,
            *self.evaluator.split.notes,
            self.evaluator.split.refusal,
            *(entry.note for entry in self.entries),
            self._overspent,
            self.shortfall,
        )
        return tuple(note for note in dict.fromkeys(notes) if note and note not in settled)

    @property
    def has_only_leads(self) -> bool:
        """Whether the rules are all as the search gave them, and chance could explain each."""
        has_failed = any(each.supported is False for each in self.subgroups)
        return has_failed and not any(
            x.supported or x.confirmed or self.results[x.label].doubt or x.origin != "search"
            for x in self.subgroups
        )

    def is_held_out(self, entry: Entry) -> bool:
        """Return whether held-out rows test the rule, which they do only if nobody steered it."""
        return entry.origin == "search" and self.evaluator.split.unit is not None

    @cached_property
    def _verdicts(self) -> list[bool | None]:
        """Each rule's verdict, before any suspected grouping is considered."""
        evaluator, claims, unseen = self.evaluator, [*self.claims.values()], []
        if any(map(self.is_held_out, self.entries)):
            unseen = evaluator.verdicts([*claims, *self.retired], True, self.untraced)
        return [
            unseen[j] if self.is_held_out(entry) else evaluator.verdicts([claim], False)[0]
            for j, (entry, claim) in enumerate(zip(self.entries, claims, strict=True))
        ]

    @cached_property
    def results(self) -> dict[str, Result]:
        """Each rule's result, by its label. The worker reads this before any view does."""
        self.count()
        labels = (entry.label for entry in self.entries)
        return dict(zip(labels, map(self._result, self.entries, self._verdicts), strict=True))

    def _result(self, entry: Entry, verdict: bool | None) -> Result:
        evaluator, claim = self.evaluator, self.claims[entry.label]
        baseline, own = (
            self.baseline_of(entry.label),
            self.confirmation_of(claim, self.confirmations),
        )
        test = RuleTest(
            claim=claim,
            baseline=baseline.label if baseline else None,
            is_held_out=self.is_held_out(entry),
            supported=evaluator.supported(claim, verdict),
            doubt=evaluator.doubt(claim) if verdict else None,
            confirmation=own,
            confirmed=own.verdict
            if own and (self.table.is_independent or not own.is_doubted)
            else None,
        )
        earlier = [each.rule for each in self.entries[: self.entries.index(entry)]]
        return Result.of(evaluator, entry.label, test, earlier, self.source_of(entry))

    @cached_property
    def subgroups(self) -> tuple[Subgroup, ...]:
        return tuple(map(self._subgroup, self.entries, self.results.values()))

    def _subgroup(self, entry: Entry, result: Result) -> Subgroup:
        merit, parent = self.merit(entry), self.parent_of(entry.label)
        return Subgroup(
            label=entry.label,
            rule=result.rule,
            size=result.size,
            kl=merit.kl,
            score=merit.score(self.options.gamma),
            p_value=self.evaluator.p_value(result.claim, result.is_held_out),
            supported=result.supported,
            origin=entry.origin,
            locked=MappingProxyType(entry.locked),
            liked=entry.liked,
            parent=parent.label if parent else None,
            _trace=entry.trace,
            _result=result,
            _gamma=self.options.gamma,
            _evaluator=self.evaluator,
        )

    def source_of(self, entry: Entry) -> Sampling:
        """Return how to fit a rule's density. An exception is fitted against its parent."""
        parent, within = self.parent_of(entry.label), Rule()
        earlier = self.entries[: self.entries.index(entry)]
        if parent and parent in earlier and spells_out(entry.rule, parent.rule):
            within = parent.rule
        return Sampling(entry.rule, within, entry.goal.sign, self.options.schedule.flow)

    def count(self) -> None:
        """Have the table's engine, if it has one, add up all that this state's figures need."""
        if not self.table.remote:
            return
        claims = [EVERY_ROW, *(self.retired if self.evaluator.split.unit else ())]
        for label, claim in self.claims.items():
            rule, parent = claim.rule, self.parent_of(label)
            others = [claim.within, Rule(), *([parent.rule] if parent else []), *rule.shorter()]
            claims += [claim._replace(within=each) for each in others]
            claims += [Claim(each, Rule(), claim.goal) for each in rule.shorter()]
        self.evaluator.count([entry.rule for entry in self.entries], claims, self.claims.values())

    @property
    def budget(self) -> int:
        """The most rows that the rules may cover together. With no budget, that is all of them."""
        budget, rows = self.options.budget or self.table.counted_rows, self.table.counted_rows
        return int(round(budget * rows, 6) if budget < 1 else budget)

    @property
    def _overspent(self) -> str | None:
        """A note on rules that were written or moved beyond the budget, or that came before it."""
        if not self.options.budget or (covered := self.coverage[0]) <= self.budget:
            return None
        return f"The rules cover {covered:,} rows, which is over the budget of {self.budget:,}."

    @property
    def coverage(self) -> tuple[int, float]:
        """The number of rows in any rule, and their share."""
        return self.evaluator.extent([entry.rule for entry in self.entries], of_any=True)

    @property
    def headline(self) -> str:
        self.count()
        question = reporting.headline(self.question, self.options.positive)
        return " ".join(filter(None, [question, self.sampling]))

    @property
    def sampling(self) -> str | None:
        """A sentence on which figures are exact and which rest on a sample, if there is one."""
        table, census = self.table, self.evaluator.census
        if not census:
            return None
        exact = "Sizes, means and rates" if census.has_sums else "Sizes"
        sampled = "The search, the tests, the charts"
        if census.tests_all_rows:
            exact, sampled = "Sizes, means, rates and tests", "The search, the charts"
        return (
            f"{exact} are exact, on all {table.counted_rows:,} rows. "
            f"{sampled} and all other figures rest on a sample of {table.counted_here:,}."
        )

    @cached_property
    def claims(self) -> dict[str, Claim]:
        """The claim that each rule is tested for, by its label."""
        return {
            entry.label: Claim(
                entry.rule, nesting.baseline.rule if nesting.baseline else Rule(), entry.goal
            )
            for entry, nesting in zip(self.entries, self._nestings.values(), strict=True)
        }

    def confirmation_of(self, claim: Claim, among: Sequence[Confirmation]) -> Confirmation | None:
        adjusted = tuple(map(str, self.table.adjusted))
        return next((x for x in among if (x.claim, x.adjusted) == (claim, adjusted)), None)

    @property
    def can_confirm(self) -> bool:
        return bool(self.table.reserve) and RESERVE not in self.spent

    @property
    def retired(self) -> list[Claim]:
        """The tested claims whose rules are no longer listed. Held-out tests correct for them."""
        listed = {(entry.rule, entry.goal) for entry in self.entries}
        return [claim for claim in self.tested if (claim.rule, claim.goal) not in listed]

    def remembering(self, earlier: Sequence[Claim]) -> "State":
        """Return the state with `earlier` claims, and those of its found rules, in `tested`.

        A confirmation of a rule that has changed since is dropped.
        """
        found = (self.claims[entry.label] for entry in self.entries if entry.origin != "written")
        tested = {(each.rule, each.goal): each for each in (*earlier, *self.tested, *found)}
        standing = (self.confirmation_of(x, self.confirmations) for x in self.claims.values())
        confirmations = tuple(filter(None, standing))
        return replace(self, tested=tuple(tested.values()), confirmations=confirmations)

    @cached_property
    def _holders(self) -> list[list[int]]:
        return holders_of([self.mask(entry.rule) for entry in self.entries])

    @cached_property
    def _nestings(self) -> dict[str, _Nesting]:
        nestings = {}
        for position, (entry, holders) in enumerate(zip(self.entries, self._holders, strict=True)):
            own = sorted(holders, key=[x.label != entry.refines for x in self.entries].__getitem__)
            parent = next((self.entries[j] for j in own), None)
            earlier = next((self.entries[j] for j in own if j < position), None)
            claim = Claim(entry.rule, earlier.rule if earlier else Rule(), entry.goal)
            is_fixed = self.is_held_out(entry) or self.confirmation_of(claim, self.confirmations)
            baseline = None if entry.refines == ALL_ROWS else earlier if is_fixed else parent
            nestings[entry.label] = _Nesting(parent, baseline)
        return nestings

    @cached_property
    def overlaps(self) -> tuple[tuple[str, str, Overlap], ...]:
        """Each pair of rules that share rows, by their labels, the outer or the winner first."""
        pairs = []
        for first, second in combinations(self.entries, 2):
            if overlap := self.evaluator.overlap(first.rule, second.rule):
                a, b = (second, first) if overlap.second_leads else (first, second)
                pairs.append((a.label, b.label, self._as_tested(overlap, a, b)))
        return tuple(pairs)

    def _as_tested(self, overlap: Overlap, outer: Entry, inner: Entry) -> Overlap:
        """Let the verdict on a rule that is tested within another decide if it is an exception.

        The overlap's own kind does not allow for how the rules were chosen.
        """
        result = self.results[inner.label]
        if result.baseline != outer.label:
            return overlap
        if result.verdict.kind == "supported":
            return overlap._replace(kind="exception")
        return overlap._replace(kind="uncertain") if overlap.kind == "exception" else overlap

    @cached_property
    def bits(self) -> float:
        """The code length of the searched rows' target under the rules as a probabilistic set."""
        return self.bits_of([entry.rule for entry in self.entries])

    def bits_of(self, rules: Sequence[Rule]) -> float:
        return code_length(self.evaluator.split, rules)

    def parent_of(self, label: str) -> Entry | None:
        return self._nestings[label].parent

    def baseline_of(self, label: str) -> Entry | None:
        """Return the rule that this one is tested within, or None if that is all rows."""
        return self._nestings[label].baseline

    def smallest_holder_of(self, entry: Entry) -> Entry | None:
        """Return the smallest rule that holds all rows of this one, and more."""
        return next((self.entries[j] for j in self._holders[self.entries.index(entry)]), None)

    def refined_by(self, entry: Entry) -> Entry | None:
        """Return the rule that this one was made an exception to, while it has its conditions.

        A rule that merely lies inside another was never tied to it, and gives None.
        """
        parent = self.parent_of(entry.label)
        if parent and parent.label == entry.refines and spells_out(entry.rule, parent.rule):
            return parent
        return None

    def in_words(self, rule: Rule) -> str:
        """Return a rule as its card says it."""
        return " and ".join(phrase(x, self.table.feature(x.feature)) for x in rule.conditions)

    def mask(self, rule: Rule) -> Bools:
        return self.evaluator.mask(rule)

    def merit(self, entry: Entry) -> Merit:
        return self.evaluator.merit(entry.rule, entry.goal.objective)

    def entry(self, which: str | int) -> Entry:
        """Return the entry with this label, or at this position."""
        if isinstance(which, bool) or not isinstance(which, str | Integral):
            raise TypeError(f"Name a rule by its label or its position, not by {which!r}.")
        for position, entry in enumerate(self.entries):
            if which in (entry.label, position, position - len(self.entries)):
                return entry
        labels = ", ".join(entry.label for entry in self.entries)
        there = f"The rules are {labels}, at positions from 0" if labels else "Call find() first"
        raise KeyError(f"There is no rule {which!r}. {there}.")

    def subgroup(self, label: str) -> Subgroup:
        return self.subgroups[self.entries.index(self.entry(label))]

    def label_of(self, rule: Rule) -> str | None:
        """Return the label of the first rule with just these conditions, if there is one."""
        return next((entry.label for entry in self.entries if entry.rule == rule), None)

    def with_entry(self, new: Entry) -> "State":
        """Return the state with an entry in the place of the one with its label, or at the end."""
        entries = {entry.label: entry for entry in (*self.entries, new)}
        return replace(self, entries=tuple(entries.values()))

    def without_entry(self, label: str) -> "State":
        return replace(self, entries=tuple(e for e in self.entries if e.label != label))

    def adjusted_for(self, features: Sequence[Hashable]) -> "State":
        """Return the state with these features given too, which makes found rules steered."""
        evaluator = self.evaluator.adjusted_for(features)
        if evaluator is self.evaluator:
            return self
        return replace(self.as_steered(), evaluator=evaluator)

    def as_steered(self) -> "State":
        """Mark the found rules as steered, as they were found on other rows or for another aim."""
        entries = tuple(
            replace(
                x, origin="steered" if x.origin == "search" else x.origin, trace=None, note=None
            )
            for x in self.entries
        )
        return replace(self, entries=entries)

    def steer(self) -> "State":
        """Record that the user has acted. A choice made before any rule exists does not count."""
        return replace(self, steered=self.steered or bool(self.entries))


def locked_part(rule: Rule, name: Hashable, side: Side, table: Table) -> Condition | None:
    """Return a rule's condition on a feature, or one bound of it, or None if it has none."""
    condition = next((each for each in rule.conditions if each.feature == name), None)
    if condition is None or side == "both":
        return condition
    feature = table.feature(name)
    if not isinstance(feature, OrderedFeature):
        return None
    if feature.wraps_in(condition):
        return condition
    lower, upper = feature.span(condition)
    if (lower if side == "lower" else upper) is None:
        return None
    if isinstance(condition, Interval):
        return replace(condition, upper=None) if side == "lower" else replace(condition, lower=None)
    or_missing = isinstance(condition, Levels) and condition.or_missing
    if side == "lower":
        return feature.condition(lower, None, or_missing)
    return feature.condition(None, upper, or_missing)


def spells_out(rule: Rule, other: Rule) -> bool:
    """Return whether a rule's conditions imply the other's, whatever rows a table has."""
    try:
        return rule & other == rule
    except ValueError:  # They contradict each other.
        return False


def locked_rule(entry: Entry, table: Table) -> Rule:
    """Return the rule of just those parts of an entry that are locked."""
    parts = (locked_part(entry.rule, name, side, table) for name, side in entry.locked.items())
    return Rule(tuple(part for part in parts if part is not None))


def _knowing_spent(state: State, other: State) -> State:
    """Return a state that knows of the rows that `other` has spent, since Undo cannot unsee them.

    Their verdicts carry over only if both states ask the same question.
    """
    spent = {**dict.fromkeys(other.spent, ()), **state.spent}
    spent |= {rows: given for rows, given in other.spent.items() if given and state.asks_as(other)}
    return state if spent == state.spent else replace(state, spent=spent)


@dataclass(frozen=True)
class Timeline:
    """All states of a session. A command after Undo starts a new branch, so no step is lost.

    Attributes:
        states: All states, in the order in which they arose.
        parents: For each state, the position of the one that it came from.
        tip: The position that Redo leads to in the end.
        set_aside: How many undone steps the latest command put out of Redo's reach.
    """

    states: tuple[State, ...]
    parents: tuple[int | None, ...] = (None,)
    position: int = 0
    tip: int = 0
    set_aside: int = 0

    @property
    def present(self) -> State:
        return self.states[self.position]

    @cached_property
    def branch(self) -> list[int]:
        """The positions that Undo and Redo go through, from the start to the tip."""
        positions = [self.tip]
        while (parent := self.parents[positions[-1]]) is not None:
            positions.append(parent)
        return positions[::-1]

    def before(self, position: int) -> State | None:
        parent = self.parents[position]
        return None if parent is None else self.states[parent]

    def then(self, state: State) -> "Timeline":
        """Return the timeline with a new state after the present one."""
        new, undone = len(self.states), sum(each > self.position for each in self.branch)
        state = _knowing_spent(state, self.present)
        states = [*(_knowing_spent(each, state) for each in self.states), state]
        return Timeline(tuple(states), (*self.parents, self.position), new, new, undone)

    def moved(self, steps: int) -> "Timeline":
        """Return the timeline moved along its branch, and no further than either end."""
        place = self.branch.index(self.position) + steps
        return self.at(self.branch[min(max(place, 0), len(self.branch) - 1)])

    def at(self, position: int) -> "Timeline":
        """Return the timeline at a position on any branch, whose latest steps Redo follows."""
        tips = (self.tip, *reversed(range(len(self.states))))
        tip = next(tip for tip in tips if position in replace(self, tip=tip).branch)
        return replace(self, position=position, tip=tip, set_aside=0)
