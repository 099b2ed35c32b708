"""One immutable state of a session. Undo is a step back through these."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations
from numbers import Integral
from types import MappingProxyType

from syflow_widgets.arrays import Bools
from syflow_widgets.quality import QualityName
from syflow_widgets.rules import Rule
from syflow_widgets.ruleset import code_length
from syflow_widgets.search.options import Options
from syflow_widgets.search.request import Side
from syflow_widgets.search.trace import Trace
from syflow_widgets.session.evaluator import Measure, RuleEvaluator
from syflow_widgets.session.subgroup import Origin, Subgroup
from syflow_widgets.stats.evidence import holm
from syflow_widgets.stats.overlap import Overlap, parents
from syflow_widgets.table import Table


@dataclass(frozen=True)
class Entry:
    """What is decided about one rule. Everything else in a `Subgroup` follows from the data.

    Attributes:
        objective: The question that it was found or written for, which scores and tests it.
    """

    label: str
    rule: Rule
    origin: Origin
    objective: QualityName
    locked: Mapping[Hashable, Side] = field(default_factory=dict)
    trace: Trace | None = None
    note: str | None = None
    liked: bool = False


@dataclass(frozen=True, eq=False)
class State:
    """The rules, the dropped features and the options.

    Attributes:
        steered: Whether the analyst has acted on rules that they saw on all rows.
        edited: Whether any step on the way here did more than search for rules.
        searches: How many searches led here.
        shortfall: Why the last command gave fewer rules than were asked for.
        caveat: A note that holds for the whole session.
        step: The command that led here, in a few words.
    """

    evaluator: RuleEvaluator
    options: Options
    entries: tuple[Entry, ...] = ()
    dropped: tuple[Hashable, ...] = ()
    disliked: tuple[Rule, ...] = ()
    steered: bool = False
    edited: bool = False
    searches: int = 0
    shortfall: str | None = None
    caveat: str | None = None
    step: str = "Start"

    @property
    def table(self) -> Table:
        return self.evaluator.split.table

    @property
    def notes(self) -> tuple[str, ...]:
        settled = {self.table.leaks.get(name) for name in self.dropped}
        notes = (
            self.caveat,
            *self.table.notes,
            *(entry.note for entry in self.entries),
            self.shortfall,
        )
        return tuple(note for note in dict.fromkeys(notes) if note and note not in settled)

    @cached_property
    def subgroups(self) -> tuple[Subgroup, ...]:
        measures = [self.measure(entry) for entry in self.entries]
        masks = [self.mask(entry.rule) for entry in self.entries]
        outers = [j if j is None else self.entries[j] for j in parents(masks)]
        p_values = [
            self.evaluator.p_value(entry.rule, outer.rule if outer else Rule(), entry.objective)
            for entry, outer in zip(self.entries, outers, strict=True)
        ]
        return tuple(
            Subgroup(
                label=entry.label,
                rule=entry.rule,
                size=measure.size,
                kl=measure.kl,
                score=measure.score(self.options.gamma),
                p_value=p_value,
                supported=supported,
                origin=entry.origin,
                locked=MappingProxyType(entry.locked),
                liked=entry.liked,
                parent=outer.label if outer else None,
                _trace=entry.trace,
                _objective=entry.objective,
                _gamma=self.options.gamma,
                _evaluator=self.evaluator,
            )
            for entry, measure, outer, p_value, supported in zip(
                self.entries, measures, outers, p_values, holm(p_values), strict=True
            )
        )

    @cached_property
    def overlaps(self) -> tuple[tuple[str, str, Overlap], ...]:
        """The labels of each pair of rules that share rows, the outer or the winner first."""
        pairs = []
        for first, second in combinations(self.entries, 2):
            if overlap := self.evaluator.overlap(first.rule, second.rule):
                a, b = (second, first) if overlap.second_leads else (first, second)
                pairs.append((a.label, b.label, overlap))
        return tuple(pairs)

    @cached_property
    def bits(self) -> float:
        """The code length of the search rows' target under the rules as a probabilistic set."""
        return self.bits_of([entry.rule for entry in self.entries])

    def bits_of(self, rules: Sequence[Rule]) -> float:
        return code_length(self.evaluator.split, rules)

    def parent_of(self, label: str) -> Entry | None:
        parent = next(subgroup.parent for subgroup in self.subgroups if subgroup.label == label)
        return self.entry(parent) if parent else None

    def outer_rule(self, label: str) -> Rule:
        """What a rule is compared within: its parent, or else the empty rule of all rows."""
        parent = self.parent_of(label)
        return parent.rule if parent else Rule()

    def mask(self, rule: Rule) -> Bools:
        return self.evaluator.mask(rule)

    def measure(self, entry: Entry) -> Measure:
        return self.evaluator.measure(entry.rule, Rule(), entry.objective)

    def entry(self, which: str | int) -> Entry:
        """The entry with this label, or at this position."""
        if isinstance(which, bool) or not isinstance(which, str | Integral):
            raise TypeError(f"Name a rule by its label or its position, not by {which!r}.")
        for position, entry in enumerate(self.entries):
            if which in (entry.label, position, position - len(self.entries)):
                return entry
        labels = ", ".join(entry.label for entry in self.entries)
        there = f"The rules are {labels}, at positions from 0" if labels else "Call find() first"
        raise KeyError(f"There is no rule {which!r}. {there}.")

    def label_of(self, rule: Rule) -> str | None:
        """The first rule with just these conditions, if there is one."""
        return next((entry.label for entry in self.entries if entry.rule == rule), None)

    def with_entry(self, new: Entry) -> "State":
        """Put an entry in the place of the one with its label, or else at the end."""
        entries = {entry.label: entry for entry in (*self.entries, new)}
        return replace(self, entries=tuple(entries.values()))

    def without_entry(self, label: str) -> "State":
        return replace(self, entries=tuple(e for e in self.entries if e.label != label))

    def steer(self) -> "State":
        """Choices made before any rule was seen are no more steering than options are."""
        return replace(self, steered=self.steered or bool(self.entries))
