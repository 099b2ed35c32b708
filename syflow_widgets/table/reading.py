"""From what the user passed to a `Table`.

Names are compared by their text throughout, as rules print them.
"""

from collections import ChainMap, Counter
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from syflow_widgets.arrays import Numbers
from syflow_widgets.rules import Rule, as_frame, find_column, spelt_as_in
from syflow_widgets.table.arguments import Holdout, locate_target, read_holdout
from syflow_widgets.table.cells import find_cells
from syflow_widgets.table.copies import Copies, find_copies
from syflow_widgets.table.dependence import find_grouping
from syflow_widgets.table.diagnostics import find_giveaways, find_leaks, find_summands, odd_values
from syflow_widgets.table.features import Feature, Reading, read_feature
from syflow_widgets.table.groups import Grouping, Groups, found_groups, read_groups
from syflow_widgets.table.inputs import Cases, Inputs, Readers, read_inputs
from syflow_widgets.table.joint import read_located
from syflow_widgets.table.limits import check_size
from syflow_widgets.table.notes import Remark, listed, write_notes
from syflow_widgets.table.table import Table, source_of
from syflow_widgets.table.target import Target

Names: TypeAlias = Hashable | Iterable[Hashable]

_TARGETS_NAMESAKE = Remark("Set aside {}: the target has that name, so it is likely made from it.")
_OPTIONS_NAMESAKE = (
    "Set aside {}: the values of %s= have that name, so they are likely made from it. "
    "To use it anyway, name it in features=."
)
_MAKES_TARGET = Remark(
    "Set aside {}: the target is computed from such columns, so no effect could show beside them. "
    "If one is known before the treatment, name it in given=."
)
_GIVES_AWAY = (
    "Set aside {}: it gives away the value of %s=, so rows that are alike in it cannot be "
    "compared. No figure is adjusted for it."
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
    keep: Collection[str] = (),
) -> Table:
    """Check and encode a table.

    Args:
        data: A pandas or polars frame, a PyArrow table, or a 2-D array.
        target: A column's name, a list of names, or values for each row.
        features: The columns that rules may use; by default all that are fit to.
        ignore: Columns that rules may not use.
        categorical: Columns, the target too, whose values are codes.
        groups, holdout: As `discover` takes them. A `Grouping` is what an earlier call found.
        options: Likewise `weights`, `counts`, `control` and those of the `readers`, by name.
        copied: The columns in which copies of a row are equal. None finds them out.
        keep: Columns that saved rules use, which stay features even where they do not vary.
    """
    frame = _own_frame(data)
    by_index, options, readers = isinstance(data, pd.DataFrame), options or {}, readers or {}
    if cases := Cases.read(frame, options.get("counts"), by_index):
        arguments = {"target": target, "groups": groups, "holdout": holdout}
        target, groups, holdout = (cases.repeated(x, name) for name, x in arguments.items())
        options = {name: cases.repeated(x, name) for name, x in options.items()}
        frame, by_index, copied = frame.iloc[cases.rows], False, ()
    located = locate_target(frame, target, by_index)
    together = _groups(frame, groups, by_index)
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
    alone = read_located(located, codes)
    inputs = read_inputs(frame, alone, options, readers, by_index, codes)
    outcome, named, beside, namesakes, gaps = _with_counts(inputs, cases) if cases else inputs
    reserved = _reserved(together, held_out, beside)
    set_aside = {x: Remark(_OPTIONS_NAMESAKE % option) for x, option in namesakes.items()}
    set_aside |= reserved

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
            readings[name] = read_feature(
                name, values, named=text in chosen, as_levels=text in codes, kept=text in keep
            )

    readings |= _giveaways(readings, outcome, {*chosen, *keep})
    usable = tuple(feature for feature, _ in readings.values() if feature)
    remarks = [(name, remark) for name, (_, remark) in readings.items() if remark]
    unused |= {str(name): note.about(name) for name, note in remarks if not readings[name].feature}
    # That an option's own column is no feature goes without saying.
    obvious = set(reserved.values()) - {_NAMES_HOLDOUT} if usable else set()
    notes = write_notes(each for each in remarks if each[1] not in obvious)
    if not usable:
        reasons = " ".join(notes) or "Pass a column besides the target, and do not ignore it."
        raise ValueError(f"The table has no usable feature. {reasons}")
    leaks = _leaks(frame, usable, outcome, named.get("given") or ())
    notes = [*leaks.values(), *odd_values(frame, usable, outcome), *alone.notes, *gaps, *notes]
    given = {"features": chosen, "ignore": ignored, "categorical": codes}
    read_with = {option: sorted(texts) for option, texts in given.items() if texts}
    cells = None if cases else find_cells(usable, outcome)
    copies = None if together or cells else _copies(frame, outcome, usable, copied)
    groups = Grouping(cells.columns, are_blocks=False) if groups is None and cells else groups
    if groups is None and not cases:
        others = [str(x) for x in names if not is_column.get(str(x)) and str(x) not in beside]
        rows = np.flatnonzero(copies.once(outcome.known) if copies else outcome.known)
        groups = find_grouping(frame, usable, outcome, rows, others)
    together = _found_groups(frame, groups, copies) if isinstance(groups, Grouping) else together
    notes += [note for each in (together, copies) if each for note in each.notes]
    rest = held_out, together, copies, groups is False, source_of(data), readers, cases, cells
    return Table(frame, usable, outcome, tuple(notes), leaks, unused, read_with, named, *rest)


def _groups(frame: pd.DataFrame, given: Any, by_index: bool) -> Groups | None:
    if given is None or given is False or isinstance(given, Grouping):
        return None
    groups = read_groups(frame, given, by_index)
    if groups.count == 1:
        raise ValueError("groups= has the same value in every row. Name a column that varies.")
    return groups


def _found_groups(frame: pd.DataFrame, grouping: Grouping, copies: Copies | None) -> Groups | None:
    """A copy of a row goes with its original."""
    groups = found_groups(frame, grouping)
    if groups and copies:
        codes = np.unique(groups.codes[copies.firsts], return_inverse=True)[1]
        return replace(groups, codes=codes)
    return groups


def _with_counts(inputs: Inputs, cases: Cases) -> Inputs:
    series, column = cases.counts
    if column is not None and column in [each.column for each in inputs.target.columns]:
        raise ValueError(f"counts= names the target, {column!r}. Name another column.")
    inputs.named["counts"] = None if column is None else [str(column)]
    (inputs.namesakes if column is None else inputs.columns)[str(series.name)] = "counts"
    return inputs._replace(notes=[*cases.notes, *inputs.notes])


def _giveaways(
    readings: dict[Hashable, Reading], target: Target, wanted: Collection[str]
) -> dict[Hashable, Reading]:
    """The features that would leave a treatment with no effect to show, if they were held fixed."""
    features = [x.feature for name, x in readings.items() if x.feature and str(name) not in wanted]
    remarks: dict[Hashable, Remark] = {}
    for option, own in target.inputs.items():
        if own.is_treatment:
            for column in target.columns:
                remarks |= dict.fromkeys(find_summands(features, column), _MAKES_TARGET)
            names = find_giveaways(features, own, target.known)
            remarks |= dict.fromkeys(names, Remark(_GIVES_AWAY % option))
    return {name: Reading(None, remark) for name, remark in remarks.items()}


def _reserved(groups: Groups | None, holdout: Holdout, beside: dict[str, str]) -> dict[str, Remark]:
    """The columns that an option names. `beside` has the option of each of the target's."""
    splitting = map(str, holdout.features if isinstance(holdout, Rule) else ())
    options = dict.fromkeys((groups.columns if groups else None) or (), "groups") | beside
    return dict.fromkeys(splitting, _NAMES_HOLDOUT) | {
        name: Remark(f"Set aside {{}}: named in {option}=. To use it anyway, name it in features=.")
        for name, option in options.items()
    }


def _leaks(
    frame: pd.DataFrame, features: Sequence[Feature], target: Target, given: Iterable[str]
) -> dict[Hashable, str]:
    """None where the question takes out what such a feature would give away."""
    columns = (find_column(frame, name) for name in given)
    readings = (read_feature(x.name, x, named=True, as_levels=False, kept=True) for x in columns)
    own = [each.feature for each in readings if each.feature]
    has_treatment = any(each.is_treatment for each in target.inputs.values())
    if has_treatment or (own and any(find_leaks(own, each) for each in target.columns)):
        return {}
    return dict(ChainMap(*(find_leaks(features, each) for each in target.columns)))


def _copies(
    frame: pd.DataFrame, target: Target, features: Iterable[Feature], copied: Collection[str] | None
) -> Copies | None:
    if copied is None:
        return find_copies(frame, target, {str(feature.name) for feature in features})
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
    """Everything later reads by column. Copying in bands keeps the transposition in cache."""
    copy = np.empty_like(array, order="F")
    for start in range(0, len(array), 1024):
        copy[start : start + 1024] = array[start : start + 1024]
    return copy


def _texts(option: Any, names: Sequence[Hashable]) -> set[str]:
    """The columns that an option names: none, one, or several."""
    if option is None:
        return set()
    known = set(map(str, names))
    given = list(option) if is_list_like(option) and str(option) not in known else [option]
    return {str(name) if str(name) in known else spelt_as_in(names, name) for name in given}
