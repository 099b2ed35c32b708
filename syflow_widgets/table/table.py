"""A checked and encoded table, and the operations that the layers above need on it."""

import inspect
from collections.abc import Collection, Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from syflow_widgets.arrays import Bools, Ints
from syflow_widgets.rules import (
    Condition,
    Interval,
    Levels,
    Missing,
    Part,
    Rule,
    RuleSyntaxError,
    as_frame,
    as_ordered,
    bound_for,
    condition_mask,
    did_you_mean,
    find_column,
    is_term,
    lineage,
    spelt_as_in,
    unpacked,
    whole_of,
)
from syflow_widgets.rules.conversions import Amounts, Spellings, holds_text
from syflow_widgets.rules.masks import read_bounds, read_typed
from syflow_widgets.rules.parser import parse_subject
from syflow_widgets.rules.parts import lower_case
from syflow_widgets.rules.schema import Kept, Schema
from syflow_widgets.table.arguments import Holdout, locate_target
from syflow_widgets.table.categorical import CategoricalFeature, Runs
from syflow_widgets.table.cells import Cells
from syflow_widgets.table.copies import Copies
from syflow_widgets.table.features import Encoder, Feature
from syflow_widgets.table.groups import Grouping, Groups, found_groups, named_groups, read_groups
from syflow_widgets.table.inputs import (
    Cases,
    Named,
    Readers,
    passed_again,
    read_inputs,
    unpacked_records,
)
from syflow_widgets.table.joint import read_located_like
from syflow_widgets.table.limits import FEWEST_TERM_ROWS, MOST_TERMS, check_size
from syflow_widgets.table.ordered import OrderedFeature, OrdinalFeature, TimeFeature
from syflow_widgets.table.parts import as_column
from syflow_widgets.table.plan import Tidied, apply, for_fresh_rows, unreadable_notes
from syflow_widgets.table.sampling import Remote
from syflow_widgets.table.target import Input, Target, check_searchable
from syflow_widgets.table.terms import TermFeature


class Source(NamedTuple):
    """Where a table came from: its library, the caller's variable that holds it, and its SQL."""

    library: str = "pandas"
    variable: str | None = None
    dialect: str | None = None


def source_of(data: Any) -> Source:
    """Find a table's library and variable. It must run on the user's thread, inside their call."""
    frame = inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").startswith("syflow_widgets."):
        frame = frame.f_back
    scope = {**frame.f_globals, **frame.f_locals} if frame else {}
    # IPython keeps outputs in names such as `_3`.
    names = (name for name, value in scope.items() if value is data and not name.startswith("_"))
    bases = (kind.__module__.partition(".")[0] for kind in type(data).__mro__)
    library = next((x for x in bases if x in ("pandas", "polars", "pyarrow", "numpy")), "pandas")
    return Source(library, next(names, None))


def resolve_condition(condition: Condition, feature: Feature, column: pd.Series) -> Condition:
    """Return a user's condition in the terms of the feature: its name, levels and types."""
    condition = replace(condition, feature=feature.name)
    if isinstance(condition, Missing) or is_term(feature.name):
        return condition
    if isinstance(condition, Interval) and condition.lower is None and condition.upper is None:
        return condition
    if isinstance(condition, Levels) and condition.negated and not feature.has_missing:
        # `!=` brought "or missing" with it, which says nothing here.
        condition = replace(condition, or_missing=False)
    if isinstance(feature, OrdinalFeature):
        feature = feature.unordered
    if isinstance(feature, CategoricalFeature):
        return _as_levels(condition, feature, column)
    if isinstance(feature, TimeFeature) and feature.kind == "time":
        return _as_times(condition, feature, column)
    ordered = as_ordered(unpacked(column))
    assert ordered is not None
    if isinstance(condition, Levels):
        return _as_values(condition, feature, ordered)
    ends = (condition.lower, condition.upper)
    lower, upper = (None if bound is None else bound_for(ordered, bound) for bound in ends)
    return replace(condition, lower=lower, upper=upper)


def _as_levels(
    condition: Interval | Levels, feature: CategoricalFeature, column: pd.Series
) -> Condition:
    """Return a condition on levels. A negation becomes a list, unless that would be longer."""
    if isinstance(condition, Interval):
        inside = condition_mask(condition, column) & ~feature.missing
        codes = np.unique(feature.codes[inside]).tolist()
    else:
        feature.check_levels(condition)
        codes = feature.codes_of(condition)
        if condition.negated and codes:
            return feature.condition(codes, condition.or_missing)
    if codes:
        return feature.listing(codes, condition.or_missing)
    if condition.or_missing:
        return Missing(feature.name)
    raise ValueError(f"No level of {feature.name!r} satisfies {condition}.")


def _as_times(condition: Interval | Levels, feature: TimeFeature, column: pd.Series) -> Condition:
    if isinstance(condition, Levels):
        return _as_levels(condition, CategoricalFeature.of(feature.name, column), column)
    ends = (condition.lower, condition.upper)
    lower, upper = (None if bound is None else feature.own_bound(bound) for bound in ends)
    return replace(condition, lower=lower, upper=upper)


def _as_values(condition: Levels, feature: OrderedFeature, ordered: pd.Series) -> Condition:
    values = [bound_for(ordered, level) for level in condition.levels]
    if feature.kind in ("datetime", "duration"):
        if condition.negated or len(values) > 1:
            raise ValueError(f"{feature.name!r} takes a range or one value, not {condition}.")
        # `query` finds no date equal to a string, but it does compare them.
        or_missing = condition.or_missing
        return Interval(feature.name, *values * 2, includes_upper=True, or_missing=or_missing)
    if any(isinstance(value, bool) for value in values):
        if not np.isin(feature.values[~feature.missing], (0, 1)).all():
            raise TypeError(f"{feature.name!r} is not true or false. Compare it with a number.")
        values = [int(value) if isinstance(value, bool) else value for value in values]
    return Levels(feature.name, values, or_missing=condition.or_missing, negated=condition.negated)


class Reserve(NamedTuple):
    """The reserved rows: `rows` marks them in the `whole` table, and `given` is what chose them."""

    whole: "Table"
    rows: Bools
    given: float | Rule


REMEMBERED_MASKS = 16


@dataclass(frozen=True, eq=False)
class Table:
    """A user's data, as `read_table` has checked and encoded it.

    Attributes:
        frame: Our own copy, with the original index and names.
        features: What rules may use: columns in the frame's order, the parts of their dates, and
            last their words and tags.
        unsearched: The names of the features that only a written rule may use.
        notes: Sentences for the user on all that was set aside or reinterpreted.
        leaks: The note, also in `notes`, on each feature that nearly determines the target.
        unused: For each column that is not a feature, by the text of its name, the reason.
        remarks: What the notes say of each column, by the text of its name.
        read_with: The columns named in `features`, `ignore` and `categorical`, if any were.
        named: The columns named by each option that is read beside the target.
        groups: The groups of rows that were named, or are evident.
        copies: The repeated rows. They are looked for only if `groups=` names none.
        is_independent: Whether the user said that no rows belong together.
        cases: With `counts=` or rows of totals, the user's rows that `frame` was made from.
        cells: Set if the rows are totals for each period.
        passed: The arguments that came as lists or values, and not as one name.
        adjusted: The features that were added to the given columns since. They come last there.
        saved_features: For a loaded session, the features that it had when it was saved.
        suspicions: Groupings that may be real. They change no rule and no figure.
        before_regrouping: The whole table as it was read, if its groups have been set since.
        reserve: The rows that are kept back. All other attributes leave those rows out.
        remote: The table in an engine that this one is a sample of.
    """

    frame: pd.DataFrame
    features: tuple[Feature, ...]
    target: Target
    notes: tuple[str, ...]
    leaks: dict[Hashable, str]
    unused: dict[str, str]
    remarks: dict[str, str]
    read_with: dict[str, list[str]]
    named: Named
    holdout: Holdout
    groups: Groups | None
    copies: Copies | None
    is_independent: bool
    source: Source
    readers: Readers
    cases: Cases | None
    cells: Cells | None
    tidied: Tidied
    passed: Mapping[str, Any]
    unsearched: frozenset[Hashable] = frozenset()
    adjusted: tuple[Hashable, ...] = ()
    saved_features: frozenset[str] | None = None
    suspicions: tuple[Groups, ...] = ()
    before_regrouping: "Table | None" = None
    reserve: "Reserve | None" = None
    remote: Remote | None = None

    @property
    def n_rows(self) -> int:
        """The number of rows, including those with no target."""
        return len(self.frame)

    @cached_property
    def column_features(self) -> list[Feature]:
        """The features that are whole columns."""
        return [each for each in self.features if not isinstance(each.name, Part)]

    @cached_property
    def terms(self) -> list[TermFeature]:
        """The features that are words or tags."""
        return [each for each in self.features if isinstance(each, TermFeature)]

    @cached_property
    def term_columns(self) -> set[Hashable]:
        return {each.name.column for each in self.terms}

    def searched(self, dropped: Collection[Hashable] = ()) -> list[int]:
        """Return the positions of the features that a search may use."""
        barred = {j for name in dropped for j in self.positions_within(name)}
        own = enumerate(self.features)
        return [j for j, each in own if j not in barred and each.name not in self.unsearched]

    @property
    def whole(self) -> "Table":
        """The table including any reserved rows."""
        return self.reserve.whole if self.reserve else self

    @property
    def all_rows(self) -> int:
        """The number of rows, including those that stay in an engine."""
        return self.remote.rows if self.remote else self.n_rows

    @property
    def counted_here(self) -> int:
        """The number of rows in memory that the question is about."""
        return int(np.count_nonzero(self.target.counted))

    @property
    def counted_rows(self) -> int:
        """The number of rows that the question is about, including those that stay in an engine."""
        return (self.remote.counted or self.remote.rows) if self.remote else self.counted_here

    @property
    def has_exact_figures(self) -> bool:
        """Whether an engine's sums can give the means and the rates of all rows."""
        target = self.target
        is_one_column = target.kind != "joint" and target.unit is None and target.rule is None
        return is_one_column and all(each.is_summable for each in target.inputs.values())

    @property
    def has_totals_of_levels(self) -> bool:
        """Whether the rows have an exposure, and each is the only one with its mix of levels."""
        codes = [x.codes for x in self.column_features if isinstance(x, CategoricalFeature)]
        if not self.target.exposure or len(codes) < max(len(self.column_features), 1):
            return False
        return not pd.DataFrame(dict(enumerate(codes))).duplicated().any()

    @property
    def has_treatment(self) -> bool:
        """Whether the question is about another column's effect on the target."""
        return any(each.is_treatment for each in self.target.inputs.values())

    @property
    def has_counts(self) -> bool:
        return bool(self.cases and self.cases.counts)

    @cached_property
    def runs(self) -> Runs | None:
        """The runs of equal rows that `counts=` has made, unless a reserve has broken them up."""
        return self.cases.runs if self.cases and not self.reserve else None

    @property
    def data(self) -> pd.DataFrame:
        """A copy of the whole table as it was read, without its totals."""
        frame = self.whole.frame
        if self.cases and self.has_counts:
            frame = apply(self.tidied.plan, self.cases.frame[~self.cases.totals])
        return frame.drop(columns=list(self.tidied.levels)).copy()

    @property
    def as_passed(self) -> pd.DataFrame:
        """The whole table, before it was tidied."""
        frame = (self.cases.frame if self.cases else self.whole.frame).copy(deep=False)
        for name in frame.columns:
            if not self.cases and str(name) in self.tidied.originals:
                frame[name] = self.tidied.originals[str(name)].array
        return frame.drop(columns=list(self.tidied.levels))

    def typed(self, rule: Rule) -> Rule:
        """Return the rule with the schema that lets it pick its rows from the user's own table."""
        names = [*rule.subjects, *(each.feature for each in self.tidied.cases)]
        columns = {str(name): self.kept(name) for name in names}
        return rule.knowing(Schema(columns, self.tidied.cases, self.source.dialect))

    def kept(self, name: Hashable) -> Kept:
        """Return how the user's own table stores a column, or the column of a part."""
        if is_term(name):  # Its exports need none of the texts, which are not for sharing.
            return Kept.of(pd.Series(name=whole_of(name)), None, self.frame.columns)
        known: dict[str, Kept] = vars(self).setdefault("_kept_columns", {})
        name = whole_of(name)
        if (text := str(name)) not in known:
            is_marked = any(each.feature == name for each in self.tidied.cases)
            # With counts, the rows that were passed are far fewer, and have the same values.
            is_marked |= bool(self.cases and not self.cases.totals.any())
            frame = self.cases.frame if self.cases and is_marked else self.whole.frame
            column = None if is_marked else self.tidied.originals.get(text)
            column = find_column(frame, name) if column is None else column
            conversion = self.tidied.conversions.get(text)
            kept = Kept.of(column, conversion, frame.columns)
            is_zoned = holds_text(column) and hasattr(
                getattr(as_ordered(column), "dtype", None), "tz"
            )
            if self.remote and (is_zoned or (conversion and not kept.numbers)):
                kept = Kept.of(self.remote.distinct(name), conversion, frame.columns)
            known[text] = kept
        return known[text]

    def _respelt(self, condition: Condition) -> Condition:
        """Read the bounds and levels that a user typed as the column's own text was read."""
        spellings = self.tidied.conversions.get(str(condition.feature))
        if isinstance(condition, Interval):
            return read_bounds(condition, spellings)
        if isinstance(spellings, Amounts) and isinstance(condition, Levels):
            return replace(
                condition, levels=tuple(read_typed(x, spellings) for x in condition.levels)
            )
        if not (isinstance(spellings, Spellings) and isinstance(condition, Levels)):
            return condition
        return replace(
            condition, levels=tuple(spellings.read(pd.Series(condition.levels, dtype=object)))
        )

    def reserving(self, rows: Bools, given: float | Rule) -> "Table":
        """Return the table without these rows, which the share or rule `given` has chosen."""
        if self.remote:
            raise ValueError(
                "reserve= needs all rows in memory. Filter the reserve out of the table, and pass "
                "it to confirm() at the end."
            )
        kept, holdout = ~rows, self.holdout
        target, frame = self.target.take(kept), self.frame[kept]
        check_searchable(target)
        places = np.where(kept, kept.cumsum() - 1, -1)
        return replace(
            self,
            frame=frame,
            features=tuple(
                x.renumbered(places, len(frame)) if isinstance(x, TermFeature) else _take(x, kept)
                for x in self.features
            ),
            target=target,
            holdout=holdout[kept] if isinstance(holdout, np.ndarray) else holdout,
            groups=self.groups and self.groups.take(kept),
            suspicions=tuple(each.take(kept) for each in self.suspicions),
            copies=self.copies and Copies.by(self.copies.columns, frame, target),
            cells=self.cells and self.cells._replace(codes=self.cells.codes[kept]),
            reserve=Reserve(self, rows, given),
        )

    @property
    def as_read(self) -> "Table":
        """The whole table, with the groups that it had at the start."""
        return self.before_regrouping or self.whole

    def regrouped(self, given: Any) -> "Table":
        """Return the table with other groups, as `Session.configure` takes them.

        The reserve stays the same. None goes back to the groups that the table was read with.
        """
        first, kept = self.as_read, ~self.reserve.rows if self.reserve else None
        groups, suspicions = first.groups, first.suspicions
        if given is not None:
            groups, suspicions = first._groups_from(given), ()
        common: dict[str, Any] = {
            "is_independent": first.is_independent if given is None else given is False,
            "before_regrouping": None if given is None else first,
        }
        if not self.reserve or kept is None:
            return replace(self, groups=groups, suspicions=suspicions, **common)
        whole = replace(self.whole, groups=groups, suspicions=suspicions, **common)
        return replace(
            self,
            groups=groups and groups.take(kept),
            suspicions=tuple(each.take(kept) for each in suspicions),
            reserve=self.reserve._replace(whole=whole),
            **common,
        )

    def _groups_from(self, given: Any) -> Groups | None:
        if isinstance(given, Grouping):
            return found_groups(self.frame, given)
        if given is not True:
            return named_groups(self.frame, given, self.source.library == "pandas")
        found = [x for x in (*self.suspicions, self.groups) if x]
        if not found:
            raise ValueError("groups=True accepts a suspected grouping, but there is none.")
        return max(found, key=lambda each: each.are_blocks)

    @property
    def group_notes(self) -> list[str]:
        whole = self.whole
        return whole.groups.notes(whole.target.known) if whole.groups else []

    def reserved_rows(self) -> tuple[pd.DataFrame, Target, Groups | None]:
        """Return the reserve's rows, in the form that `read_like` gives fresh rows."""
        assert self.reserve is not None
        whole, rows, _ = self.reserve
        frame, groups = whole.frame[rows], whole.groups and whole.groups.take(rows)
        return frame, self._adjusted(whole.target.take(rows), frame, self.adjusted), groups

    def on_index(self, rule: Rule) -> "pd.Series[bool]":
        """Return a rule's mask for the rows of the user's own frame, of whichever period."""
        if self.has_counts:
            assert self.cases is not None
            return self.typed(rule).mask(self.cases.frame) & ~self.cases.totals
        mask = self.meeting(rule)
        if self.reserve:
            mask, own = ~self.reserve.rows, mask
            mask[mask] = own
        if self.cases:
            return pd.Series(self.cases.of_rows(mask), self.cases.frame.index, dtype=bool)
        return pd.Series(mask, self.whole.frame.index, copy=True)

    @property
    def confounders(self) -> list[Feature]:
        """The columns and parts of dates that a treatment is adjusted for, with `known_terms`.

        Those that were added since a save are left out, so that its figures stay.
        """
        own = self.features[: len(self.features) - len(self.terms)]
        searched = (x for x in own if not isinstance(x.name, Part) or x.name not in self.unsearched)
        return [each for each in searched if self._is_saved(whole_of(each.name))]

    @property
    def known_terms(self) -> list[TermFeature]:
        """The words and tags, but for those of columns that were added since a save."""
        columns = {name for name in self.term_columns if self._is_saved(name)}
        return [each for each in self.terms if each.name.column in columns]

    @property
    def known_columns(self) -> set[str]:
        """The columns of the `confounders` and the `known_terms`, by the text of their names."""
        columns = {whole_of(each.name) for each in self.confounders} | self.term_columns
        return {str(name) for name in columns if self._is_saved(name)}

    def _is_saved(self, column: Hashable) -> bool:
        return self.saved_features is None or str(column) in self.saved_features

    @property
    def control(self) -> Hashable | None:
        """The arm or period that the others are compared with, if it is named or evident."""
        for each in self.target.inputs.values():
            if each.reference is not None:
                return each.levels[each.reference]
        return None

    @property
    def aggregate(self) -> str:
        return next((x.aggregate for x in self.target.inputs.values() if x.aggregate), "mean")

    @property
    def clusters(self) -> Ints | None:
        """A number for each row, which it shares with its group or with its copies."""
        if self.groups:
            return self.groups.codes
        return self.copies.firsts if self.copies else None

    def position(self, name: Hashable) -> int:
        """Return the index in `features` of the feature with this name."""
        text = str(name)
        if text in self._positions:
            return self._positions[text]
        subject = self.subject(name)
        if str(subject) not in self._positions:
            example = self.features[self.positions_within(subject)[0]].name
            raise KeyError(f"Only the parts of {subject!r} are features, such as {example!r}.")
        return self._positions[str(subject)]

    def positions_within(self, name: Hashable) -> list[int]:
        """Return the positions of a column's own feature, and of those of its fields and parts."""
        return self._within[self.subject(name)]

    def subject(self, name: Hashable) -> Hashable:
        """Return a feature's name as the table spells it, or that of a column with features within.

        A part may be named as rule text has it too, such as `day.dt.hour`.
        """
        if (text := str(name)) in self.subjects:
            return self.subjects[text]
        if isinstance(name, str) and text not in map(str, self.frame.columns):
            with suppress(RuleSyntaxError):
                name = parsed if len(lineage(parsed := parse_subject(name))) > 1 else name
        if isinstance(name, Part):
            return self._part_named(replace(name, column=self.subject(name.column)))
        text = spelt_as_in(self.frame.columns.tolist(), name)
        if text not in self.subjects:
            raise KeyError(f"No rule can use {name!r}. {self.unused[text]}")
        return self.subjects[text]

    def _part_named(self, part: Part) -> Hashable:
        if found := self.subjects.get(str(part)):
            return found
        own = [self.features[j].name for j in self._within[part.column]]
        terms = [x for x in own if isinstance(x, Part) and x.is_term]
        if not part.is_term:
            reason = f"{part.column!r} holds no dates that differ in their {part.kind}."
        elif not terms:
            reason = f"{part.column!r} was not read as words or tags."
        else:
            by_term = {x.term: x for x in terms}
            if terms[0].kind == "word" and (found := by_term.get(lower_case(str(part.term)))):
                return found
            reason = (
                f"Rules use a column's {MOST_TERMS:,} commonest {terms[0].kind}s, if each is in "
                f"{FEWEST_TERM_ROWS} rows and is no identifier.{did_you_mean(part.term, by_term)}"
            )
        raise KeyError(f"No rule can use {part!r}. {reason}")

    def feature(self, name: Hashable) -> Feature:
        return self.features[self.position(name)]

    def mask(self, rule: Rule) -> Bools:
        """Return a rule's rows, among those that the question is about."""
        return self.meeting(rule) & self.target.counted

    def meeting(self, rule: Rule) -> Bools:
        """Return all the rows that meet a rule, also those that are not counted."""
        mask = np.ones(self.n_rows, dtype=bool)
        for condition in rule.conditions:
            mask &= self._meeting(condition)
        return mask

    def _meeting(self, condition: Condition) -> Bools:
        """Return a condition's mask. The last few are cached, since a search asks again often."""
        known = vars(self).get("_masks", {})
        if condition in known:
            return np.asarray(known[condition])
        column = self._column(condition.feature)
        mask = condition_mask(condition, column.iloc[self.runs.firsts] if self.runs else column)
        mask = mask.repeat(self.runs.sizes) if self.runs else mask
        vars(self)["_masks"] = dict([*[*known.items()][1 - REMEMBERED_MASKS :], (condition, mask)])
        return mask

    def _column(self, subject: Hashable) -> pd.Series:
        if isinstance(subject, Part) and self.subjects.get(str(subject)) == subject:
            return as_column(self.feature(subject))
        return find_column(self.frame, subject)

    def resolve(self, rule: Rule) -> Rule:
        """Return a user's rule with this table's names, levels and types, or raise an error."""
        features = map(self.feature, rule.subjects)
        rule = Rule(map(self._respelt, rule.conditions))
        return Rule(
            self._resolved(condition, feature)
            for condition, feature in zip(rule.conditions, features, strict=True)
        )

    def _resolved(self, condition: Condition, feature: Feature) -> Condition:
        """Resolve a condition. A sample may lack levels, so there a list of them keeps its form."""
        asked, own = condition.feature, feature.name
        if isinstance(asked, Part) and isinstance(own, Part) and asked.kind == "word" != own.kind:
            raise ValueError(f"{own.column!r} holds tags. Write {asked.term!r} in {own.column}.")
        if isinstance(own, Part) or not (
            self.remote
            and isinstance(condition, Levels)
            and isinstance(feature, CategoricalFeature)
        ):
            return resolve_condition(condition, feature, self._column(feature.name))
        named = replace(condition, negated=False)
        if len(feature.codes_of(named)) < len(named.levels):
            every = CategoricalFeature.of(feature.name, self.remote.distinct(feature.name)).levels
            feature = replace(feature, levels=tuple(dict.fromkeys([*feature.levels, *every])))
        feature.check_levels(condition)
        listed = feature.listing(feature.codes_of(named), condition.or_missing)
        bare = condition.negated and condition.or_missing and not feature.has_missing
        return replace(listed, negated=condition.negated, bare=bare)

    def adjusted_for(self, features: Sequence[Hashable]) -> "Table":
        """Return the table with these features given too, in place of any adjusted before."""
        if not self.target.columns:
            raise ValueError(f"Adjusting needs a target of a few columns, not {self.target.name}.")
        target = self._adjusted(self._unadjusted_target, self.frame, features)
        return replace(self, target=target, adjusted=tuple(features))

    @property
    def _unadjusted_target(self) -> Target:
        inputs, kept = dict(self.target.inputs), slice(-len(self.adjusted) or None)
        if (given := inputs.pop("given", None)) and given.encoders[kept]:
            inputs["given"] = Input(given.encoders[kept], given.values[:, kept])
        return replace(self.target, inputs=inputs)

    def _adjusted(
        self, target: Target, frame: pd.DataFrame, features: Sequence[Hashable]
    ) -> Target:
        if not features:
            return target
        encoders = [Encoder.of(self.feature(name)) for name in features]
        values = [encode(find_column(frame, encode.name)) for encode in encoders]
        if own := target.inputs.get("given"):
            encoders, values = [*own.encoders, *encoders], [*own.values.T, *values]
        given = Input(tuple(encoders), np.column_stack(values))
        return replace(target, inputs={**target.inputs, "given": given})

    def read_like(
        self,
        data: Any,
        target: Any = None,
        groups: Any = None,
        passed: Mapping[str, Any] | None = None,
    ) -> tuple[pd.DataFrame, Target, Groups | None]:
        """Read fresh rows as this table's were. Their target may be constant or tiny."""
        check_size(getattr(data, "shape", ()))
        frame = self.tidied.plan.indexed(as_frame(data))
        if not len(frame):
            raise ValueError("The new table has no rows.")
        target, passed = unpacked_records(target, passed or {})
        target = self.target.given_as if target is None else target
        if target is None:
            raise ValueError("The target was not a column, so pass target= for the new rows too.")
        if groups is None and self.groups and not self.groups.is_found:
            groups = self.groups.columns
            if groups is None or not set(groups) <= set(map(str, frame.columns)):
                raise ValueError(
                    "The session's rows come in groups, and the new table does not say which. "
                    "Pass groups= for the new rows too."
                )
        options = passed_again(self.named, passed, self.readers)
        plan = for_fresh_rows(self.tidied.plan, frame, self.target.sources)
        by_index, totals = isinstance(data, pd.DataFrame), plan.total_rows(frame)
        if cases := Cases.read(frame, options.get("counts"), by_index, totals):
            frame, options = cases.taken({**options, "target": target, "groups": groups})
            frame, target, groups = (
                frame.infer_objects(),
                options.pop("target"),
                options.pop("groups"),
            )
        frame, by_index = apply(plan, frame), by_index and not cases
        located = locate_target(frame, target, by_index)
        fresh = read_located_like(replace(self.target, weights=None, inputs={}), located)
        like = self._unadjusted_target
        fresh = read_inputs(frame, fresh, options, self.readers, by_index, like=like).target
        together = None
        if groups is not None and groups is not False:
            together = read_groups(frame, groups, by_index)
        elif groups is None and (own := self.groups):
            together = found_groups(frame, own.grouping)
        return frame, self._adjusted(fresh, frame, self.adjusted), together

    def unreadable_in(self, data: Any) -> list[str]:
        """Return a note on each column of fresh rows that has cells which cannot be read."""
        frame = as_frame(data)
        plan = for_fresh_rows(self.tidied.plan, frame, self.target.sources)
        return [*unreadable_notes(plan, frame)]

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {str(feature.name): i for i, feature in enumerate(self.features)}

    @cached_property
    def _within(self) -> dict[Hashable, list[int]]:
        within: dict[Hashable, list[int]] = {}
        for position, feature in enumerate(self.features):
            for name in lineage(feature.name):
                within.setdefault(name, []).append(position)
        return within

    @cached_property
    def subjects(self) -> dict[str, Hashable]:
        """The names of the features and of the columns that they lie within, by their text."""
        return {str(name): name for name in self._within}


def _take(feature: Feature, rows: Bools) -> Feature:
    if isinstance(feature, CategoricalFeature):
        return replace(feature, codes=feature.codes[rows])
    if isinstance(feature, OrdinalFeature):
        levels = replace(feature.unordered, codes=feature.unordered.codes[rows])
        feature = replace(feature, unordered=levels)
    return replace(feature, values=feature.values[rows], missing=feature.missing[rows])
