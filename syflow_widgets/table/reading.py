"""Builds a `Table` from the user's data and options.

Names are compared by their text throughout, as rules print them.
"""

from collections import ChainMap, Counter
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from syflow_widgets.arrays import Numbers
from syflow_widgets.rules import (
    Rule,
    as_frame,
    as_ordered,
    find_column,
    lineage,
    spelt_as_in,
    whole_of,
)
from syflow_widgets.rules.conversions import holds_text
from syflow_widgets.rules.formats import Unreadable
from syflow_widgets.table.arguments import Holdout, by_name, is_name, locate_target, read_holdout
from syflow_widgets.table.cells import find_cells
from syflow_widgets.table.copies import Copies, find_copies
from syflow_widgets.table.dependence import find_dependence
from syflow_widgets.table.diagnostics import find_accruing, find_leaks, outlier_notes
from syflow_widgets.table.features import Feature, Reading, read_feature
from syflow_widgets.table.formatting import plural
from syflow_widgets.table.groups import Grouping, Groups, found_groups, key_columns, named_groups
from syflow_widgets.table.inputs import (
    SETTINGS,
    Cases,
    Inputs,
    Readers,
    read_inputs,
    unpacked_records,
)
from syflow_widgets.table.joint import read_located
from syflow_widgets.table.limits import MAX_COLUMNS, check_size
from syflow_widgets.table.notes import Remark, listed, notes_by_column, write_notes
from syflow_widgets.table.parts import in_search_order, likely_terms, to_hold_equal, with_parts
from syflow_widgets.table.period_columns import find_batches
from syflow_widgets.table.plan import Plan, Roles, Tidied, apply, infer
from syflow_widgets.table.table import Table, source_of
from syflow_widgets.table.target import Target, refuse_non_answers
from syflow_widgets.table.treatments import randomized_unit, unusable_features

Names: TypeAlias = Hashable | Iterable[Hashable]
LABEL_OPTIONS = "compare", "change", "event"  # The text of their columns is never converted.

_OTHER_PERIODS = (
    "Sizes, shares and figures count only the rows of the two periods. Masks and exported rules "
    "apply to the whole table."
)
_TARGETS_NAMESAKE = Remark("Set aside {}: the target has that name, so it is likely made from it.")
_OPTIONS_NAMESAKE = (
    "Set aside {}: the values of %s= have that name, so they are likely made from it. "
    "To use it anyway, name it in features=."
)
_NAMES_HOLDOUT = Remark(
    "Set aside {}: named in holdout=, so the held-out rows could not test a condition on it. "
    "To use it anyway, name it in features=."
)


def read_table(
    data: Any,
    target: Any,
    *,
    features: Names = None,
    ignore: Names = None,
    categorical: Names = None,
    groups: Any = False,
    holdout: Any = 0,
    options: Mapping[str, Any] | None = None,
    readers: Readers | None = None,
    copied: Collection[str] | None = (),
    keep: Collection[Hashable] = (),
    trusted: Collection[str] = (),
    tidy: bool = True,
    plan: Plan | None = None,
    is_saved: bool = False,
) -> Table:
    """Check and encode a table.

    Args:
        data: A pandas or polars frame, a PyArrow table, or a 2-D array.
        target: A column's name, a list of names, or values for each row.
        features: The columns that rules may use; by default all suitable ones.
        ignore: Columns that rules may not use.
        categorical: Columns, the target too, whose values are codes.
        groups, holdout: As `discover` takes them. A `Grouping` is what an earlier call found.
        options: `weights`, `counts`, `control` and the options of the `readers`, by name.
        copied: The columns in which copies of a row are equal. None detects them.
        keep: What saved rules use, which stays a feature even where it does not vary.
        trusted: Columns that a saved session held equal, so that it does so again.
        tidy: False takes every column and row as it is.
        plan: The plan that the table was read by before, which is followed again.
        is_saved: Whether a saved session is being loaded, which skips checks for likely mistakes.
    """
    features, ignore, categorical = (
        list(x) if isinstance(x, Iterator | pd.Series) else x
        for x in (features, ignore, categorical)
    )
    readers, by_index = readers or {}, isinstance(data, pd.DataFrame)
    target, options = unpacked_records(target, options or {})
    arguments = {**options, "target": target, "groups": groups, "holdout": holdout}
    passed = _values_among(arguments, by_index)
    columns = {"features": features, "ignore": ignore, "categorical": categorical}
    frame, tidied, cases, options = _cases_of(
        _own_frame(data), arguments, by_index, columns, plan, tidy
    )
    doubts = {x: step for x, step in tidied.plan.steps.items() if isinstance(step, Unreadable)}
    target, groups, holdout = (options.pop(name) for name in ("target", "groups", "holdout"))
    by_index, has_counts = by_index and not cases, bool(cases and cases.counts)
    copied = () if has_counts else copied
    located = locate_target(frame, target, by_index)
    together = named_groups(frame, groups, by_index)
    held_out = read_holdout(frame, holdout, by_index)
    names = frame.columns.tolist()
    parts = (
        [part for part in located if part.series.name is not None]
        if isinstance(located, list)
        else []
    )
    is_column = {str(series.name): column is not None for series, column in parts}
    chosen, ignored = _texts(features, names), _texts(ignore, names)
    codes = _texts(categorical, names + [series.name for series, _ in parts])
    rule = target if isinstance(target, Rule) else None
    classes = {  # The plan has decided that this text is no numbers or dates.
        str(series.name)
        for series, column in parts
        if holds_text(series) and str(series.name) not in doubts
        if not tidy or (column is not None and as_ordered(series) is None)
    }
    alone = replace(read_located(located, codes | classes), rule=rule)
    is_column = is_column if rule is None else dict.fromkeys(alone.sources, True)
    inputs = read_inputs(frame, alone, options, readers, by_index, codes, None, not is_saved)
    for each in (x for x in alone.columns if x.name in is_column and tidy and not is_saved):
        refuse_non_answers(each)
    outcome, named, beside, namesakes, input_notes = _with_counts(inputs, cases)
    reserved = _reserved(together, held_out, beside)
    set_aside = {x: Remark(_OPTIONS_NAMESAKE % option) for x, option in namesakes.items()}
    set_aside |= reserved

    kept, keep = keep, {str(name) for each in keep for name in lineage(each)}
    unused: dict[str, str] = {}
    readings: dict[Hashable, Reading] = {}
    for name, values in frame.items():
        text = str(name)
        if is_column.get(text):
            unused[text] = "It is the target."
        elif text in ignored:
            unused[text] = "It is named in ignore=."
        elif features is not None and text not in chosen:
            unused[text] = "It is not named in features=."
        elif text in set_aside and text not in chosen and text not in keep:
            readings[name] = Reading(None, set_aside[text])
        elif text in is_column and text not in chosen and isinstance(name, str):
            readings[name] = Reading(None, _TARGETS_NAMESAKE)
        else:
            own = read_feature(
                name,
                values,
                named=text in chosen,
                as_levels=text in codes,
                kept=text in map(str, kept),
                doubt=doubts.get(text),
                is_tidied=tidy,
                runs=cases.runs if cases else None,
            )
            readings[name] = with_parts(name, values, own, tidied, kept)

    found = [x.feature for x in readings.values() if x.feature]
    in_use = {str(name) for name, x in readings.items() if x.feature or x.parts}
    cells = None if has_counts else find_cells(found, outcome)
    copies = None if together or cells else _copies(frame, outcome, in_use, copied)
    groups = Grouping(cells.columns, are_blocks=False) if groups is None and cells else groups
    suspected: list[Grouping] = []
    if groups is None and not has_counts:
        others = [str(x) for x in names if not is_column.get(str(x)) and str(x) not in beside]
        rows = np.flatnonzero(copies.once(outcome.known) if copies else outcome.known)
        unit = randomized_unit(frame, outcome, others)
        likely = [*found, *likely_terms(readings.values(), outcome, rows)]
        groups, suspected = (
            (unit, []) if unit else find_dependence(frame, likely, outcome, rows, others)
        )
        groups = groups or find_batches(key_columns(frame, others), outcome)
        suspected = [] if groups else suspected
    together = _found_groups(frame, groups, copies) if isinstance(groups, Grouping) else together
    vouched_for = {*chosen, *keep, *trusted}
    open_to_doubt = [y for x, y in readings.items() if str(x) not in vouched_for]
    suspects = [x for each in open_to_doubt for x in to_hold_equal(each, outcome)]
    unusable = unusable_features(suspects, outcome, together.codes if together else None)
    readings |= {whole_of(name): Reading(None, remark) for name, remark in unusable.items()}
    usable = tuple(x.feature for x in readings.values() if x.feature)
    parts_of = {str(name): x.parts for name, x in readings.items() if x.parts}
    remarks = [(name, x.remark) for name, x in readings.items() if x.remark]
    unused |= {str(name): note.about(name) for name, note in remarks if not readings[name].feature}
    # An option's own column is obviously not a feature, so it gets no note.
    obvious = set(reserved.values()) - {_NAMES_HOLDOUT} if usable or parts_of else set()
    told = [*tidied.remarks(frame), *remarks]
    used = {*beside, *is_column, *map(str, readings)}
    notes = write_notes(x for x in told if str(x[0]) in used and x[1] not in obvious)
    if not (usable or parts_of):
        reasons = " ".join(notes) or "Pass a column besides the target, and do not ignore it."
        raise ValueError(f"The table has no usable feature. {reasons}")
    leaks = _leaks(frame, usable, outcome, named.get("given") or ())
    counted = outcome.counted
    target_notes = alone.notes if counted.all() else [_OTHER_PERIODS, *alone.take(counted).notes]
    notes = [*leaks.values(), *outlier_notes(outcome), *target_notes, *input_notes, *notes]
    given = {"features": chosen, "ignore": ignored, "categorical": codes}
    read_with = {option: sorted(texts) for option, texts in given.items() if texts}
    notes += copies.notes if copies else []
    table = Table(
        frame=frame,
        features=in_search_order(usable, parts_of.values()),
        unsearched=frozenset(name for x in readings.values() for name in x.unsearched),
        target=outcome,
        notes=tuple(notes),
        leaks=leaks,
        unused=unused,
        remarks=notes_by_column(x for x in told if x[1] not in obvious),
        read_with=read_with,
        named=named,
        holdout=held_out,
        groups=together,
        copies=copies,
        is_independent=groups is False,
        source=source_of(data),
        readers=readers,
        cases=cases,
        cells=cells,
        tidied=tidied,
        passed=passed,
    )
    return suspecting(table, suspected)


def suspecting(table: Table, groupings: Iterable[Grouping]) -> Table:
    """Return the table with these suspected groupings, skipping any whose columns it lacks."""
    found = (_found_groups(table.frame, each, table.copies) for each in groupings)
    return replace(table, suspicions=tuple(filter(None, found)))


def tidied_frame(data: Any, tidy: bool) -> pd.DataFrame:
    """Return the data with text converted and totals removed, without reading a target."""
    return _cases_of(_own_frame(data), {"target": None}, False, {}, None, tidy)[0]


def _values_among(arguments: Mapping[str, Any], by_index: bool) -> dict[str, Any]:
    """Copy the arguments that are values and not names, for later questions on the same rows."""

    def own(values: Any) -> Any:
        if isinstance(values, pd.Series):
            return values.copy() if by_index else values.reset_index(drop=True)
        return values.copy() if isinstance(values, np.ndarray) and values.ndim == 1 else values

    return {name: own(given) for name, given in arguments.items() if not is_name(given)}


def _cases_of(
    frame: pd.DataFrame,
    arguments: dict[str, Any],
    by_index: bool,
    columns: Mapping[str, Names],
    known: Plan | None,
    tidy: bool,
) -> tuple[pd.DataFrame, Tidied, Cases | None, dict[str, Any]]:
    """Return the tidied frame with a row for each case, how it was made, and its arguments."""
    if not isinstance(tidy, bool):
        raise TypeError(f"tidy must be True or False, not {tidy!r}.")
    plan = known or Plan()
    count, frame = len(frame.columns), plan.indexed(frame)
    levels = tuple(frame.columns[count:])
    arguments = {x: y if x in SETTINGS else by_name(frame, y) for x, y in arguments.items()}
    plan = infer(frame, _roles(frame, arguments, columns), known) if tidy else Plan()
    marks = plan.totals.conditions(frame) if plan.totals else ()
    if cases := Cases.read(frame, arguments.get("counts"), by_index, plan.total_rows(frame)):
        frame, arguments = cases.taken(arguments)
        frame = frame.infer_objects()  # A label such as "Total" may have stood among numbers.
    conversions = plan.conversions
    originals = {str(x): y for x, y in frame.items() if str(x) in conversions and holds_text(y)}
    return apply(plan, frame), Tidied(plan, originals, marks, levels, tidy), cases, arguments


def _roles(frame: pd.DataFrame, arguments: dict[str, Any], columns: Mapping[str, Names]) -> Roles:
    """Return what the arguments of `read_table` say of the columns, for `infer`."""
    names = frame.columns.tolist()
    skipped = _texts(columns.get("ignore"), names)
    if columns.get("features") is not None:
        skipped |= {*map(str, names)} - _texts(columns["features"], names)
    rules = (x.features for x in arguments.values() if isinstance(x, Rule))
    return Roles(
        targets=_mentioned(arguments["target"]),
        labels=_mentioned(*map(arguments.get, LABEL_OPTIONS), arguments.get("groups")),
        declared=_mentioned(columns.get("categorical")),
        named=_texts(columns.get("features"), names),
        skipped=skipped - _mentioned(*arguments.values(), *map(list, rules)),
    )


def _mentioned(*arguments: Any) -> set[str]:
    """Return the names of all columns that the arguments may refer to."""
    lists = (
        x
        for x in arguments
        if isinstance(x, Collection)
        and is_list_like(x)
        and len(x) <= MAX_COLUMNS
        and not isinstance(x, pd.Series | pd.DataFrame)
    )
    return {str(x) for x in chain(arguments, *lists) if is_name(x)}


def _found_groups(frame: pd.DataFrame, grouping: Grouping, copies: Copies | None) -> Groups | None:
    """Build the groups of a grouping. A copy of a row joins the group of its original."""
    groups = found_groups(frame, grouping)
    if groups and copies:
        codes = np.unique(groups.codes[copies.firsts], return_inverse=True)[1]
        return replace(groups, codes=codes)
    return groups


def _with_counts(inputs: Inputs, cases: Cases | None) -> Inputs:
    if cases is None:
        return inputs
    if count := int(cases.totals.sum()):
        inputs.notes.append(
            f"Left out {plural(count, 'row')} of totals or subtotals, which add up other rows. "
            "To keep all rows, pass tidy=False."
        )
    if cases.counts is None:
        return inputs
    series, column = cases.counts
    if column is not None and column in [each.column for each in inputs.target.columns]:
        raise ValueError(f"counts= names the target, {column!r}. Name another column.")
    inputs.named["counts"] = None if column is None else [str(column)]
    (inputs.namesakes if column is None else inputs.columns)[str(series.name)] = "counts"
    return inputs._replace(notes=[*cases.notes, *inputs.notes])


def _reserved(groups: Groups | None, holdout: Holdout, beside: dict[str, str]) -> dict[str, Remark]:
    """Return a remark for each column that an option names, and so is no feature by default.

    `beside` maps each of the question's columns to its option.
    """
    splitting = map(str, holdout.features if isinstance(holdout, Rule) else ())
    options = dict.fromkeys((groups.columns if groups else None) or (), "groups") | beside
    return dict.fromkeys(splitting, _NAMES_HOLDOUT) | {
        name: Remark(f"Set aside {{}}: named in {option}=. To use it anyway, name it in features=.")
        for name, option in options.items()
    }


def _leaks(
    frame: pd.DataFrame, features: Sequence[Feature], target: Target, given: Iterable[str]
) -> dict[Hashable, str]:
    """Return a note for each feature that leaks the target.

    There are none if the question has a treatment, or adjusts for a column that leaks it too.
    """
    columns = (find_column(frame, name) for name in given)
    readings = (read_feature(x.name, x, named=True, as_levels=False, kept=True) for x in columns)
    own = [each.feature for each in readings if each.feature]
    has_treatment = any(each.is_treatment for each in target.inputs.values())
    if has_treatment or (own and any(find_leaks(own, each) for each in target.columns)):
        return {}
    leaks = [find_leaks(features, each) for each in target.columns]
    for event in (each for each in target.inputs.values() if each.is_outcome):
        flags = np.where(target.known, event.column, -1).astype(int)
        leaks.append(
            find_leaks(features, Target(event.name, None, "class", flags, (0, 1)), "event")
        )
        leaks.append(find_accruing(features, target))
    return dict(ChainMap(*leaks))


def _copies(
    frame: pd.DataFrame, target: Target, features: Collection[str], copied: Collection[str] | None
) -> Copies | None:
    if copied is None:
        return find_copies(frame, target, features)
    return Copies.by(copied, frame, target) if copied else None


def _own_frame(data: Any) -> pd.DataFrame:
    check_size(getattr(data, "shape", ()))
    frame = as_frame(data)
    if frame.empty:
        rows, columns = frame.shape
        raise ValueError(f"The table is empty: it has {rows:,} rows and {columns:,} columns.")
    repeated = [text for text, count in Counter(map(str, frame.columns)).items() if count > 1]
    if repeated:
        raise ValueError(
            f"Duplicate column names: {listed(repeated)}. Rename or drop the repeated columns."
        )
    if isinstance(data, np.ndarray) and data.ndim == 2:
        return pd.DataFrame(_column_major_copy(data), copy=False)
    # `frame.copy()` copies the columns and then merges them, which takes twice the memory.
    copies = dict(enumerate(column.copy() for _, column in frame.items()))
    own = pd.DataFrame(copies, copy=False)
    own.columns = frame.columns
    return own


def _column_major_copy(array: Numbers) -> Numbers:
    """Copy to column-major order, as later reads go by column. Bands of rows stay in cache."""
    copy = np.empty_like(array, order="F")
    for start in range(0, len(array), 1024):
        copy[start : start + 1024] = array[start : start + 1024]
    return copy


def _texts(option: Any, names: Sequence[Hashable]) -> set[str]:
    """Return the texts of the columns that an option names, and of the fields within them."""
    if option is None:
        return set()
    known = set(map(str, names))
    given = list(option) if is_list_like(option) and str(option) not in known else [option]
    texts = {str(name) if str(name) in known else spelt_as_in(names, name) for name in given}
    return {str(name) for name in names if not texts.isdisjoint(map(str, lineage(name)))}
