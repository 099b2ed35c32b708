"""Reads a table from memory, or else a sample of one that stays in its engine."""

from collections.abc import Callable, Hashable, Sequence
from copy import copy
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from syflow_widgets.rules.engines import Engine, engine_of
from syflow_widgets.rules.interrupts import checking
from syflow_widgets.session.census import counted_in
from syflow_widgets.session.engine_totals import leave_out_totals, may_hide_subtotals
from syflow_widgets.session.progress import progress_bar
from syflow_widgets.table import Table
from syflow_widgets.table.periods import periods_of
from syflow_widgets.table.sampling import DEFAULT_CELLS, DEFAULT_ROWS, Remote, count, sample_of
from syflow_widgets.table.table import Source, source_of
from syflow_widgets.table.totals import find_totals

# A table whose subtotals only all its rows can show is loaded whole, up to this many cells.
MOST_LOADED_CELLS = 4 * DEFAULT_CELLS


class Fetched(NamedTuple):
    """A table in memory. If it came from an `engine`, `source` is set, and `remote` for a sample.

    To fetch it again from `engine` makes no use of the user's connection.
    """

    data: Any
    source: Source | None = None
    remote: Remote | None = None
    engine: Engine | None = None

    def attached_to(self, table: Table) -> Table:
        table = replace(table, source=self.source, remote=self.remote) if self.source else table
        if self.remote and (cases := self.remote.cases):
            note = (
                f"Left out rows of totals, which add up the others: {self.remote.totals:,} in all."
            )
            tidied = table.tidied._replace(cases=(*table.tidied.cases, *cases))
            table = replace(table, tidied=tidied, notes=(note, *table.notes))
        check_sampled(table)
        return _with_count(table)


def _with_count(table: Table) -> Table:
    """Have the engine count the rows of the chosen periods, if the question chooses two."""
    remote, periods, rows = table.remote, periods_of(table.target), None
    if not remote:
        return table
    if periods and periods.is_choice:
        with remote.connected() as engine:
            rows = count(engine, counted_in(table, engine))
    return replace(table, remote=replace(remote, counted=rows))


Sampler: TypeAlias = Callable[
    [Engine, int, int, int, Sequence[Hashable]], tuple[pd.DataFrame, Remote | None]
]


def sample_without_totals(
    engine: Engine, rows: int, limit: int, seed: int, groups: Sequence[Hashable]
) -> tuple[pd.DataFrame, Remote | None]:
    """Leave the rows of totals out of the engine's frame, and then call `sample_of`.

    No condition tells a subtotal from a case with the same missing labels, so a table that has both
    is returned whole.
    """
    whole, cases = engine.frame, leave_out_totals(engine).conditions(engine.names)
    if summed := may_hide_subtotals(engine):
        if rows * len(engine.names) > MOST_LOADED_CELLS:
            raise ValueError(
                "This table seems to hold subtotals beside cases with missing labels, and is too "
                "large to tell them apart. Filter the subtotals out by GROUPING() in its query, "
                "or pass tidy=False if it has none."
            )
        frame = engine.fetch(whole)
        numbers = {
            x: np.nan_to_num(frame[x].astype(float).to_numpy(), posinf=0, neginf=0) for x in summed
        }
        if find_totals(frame, numbers, ()).rows:
            return frame.set_axis(engine.names, axis=1), None
    totals = rows - count(engine, engine.frame) if cases else 0
    frame, remote = sample_of(engine, rows - totals, limit, seed, groups)
    return frame, replace(remote, cases=cases, totals=totals)


def sampler_for(tidy: bool) -> Sampler:
    return sample_without_totals if tidy else sample_of


def fetch(
    data: Any,
    limit: int | None,
    seed: int,
    groups: Sequence[Hashable] = (),
    progress: bool = True,
    sampler: Sampler = sample_without_totals,
) -> Fetched:
    engine = engine_of(data)
    if engine is None:
        return Fetched(data)
    source = Source(engine.library, source_of(data).variable, engine.dialect)
    limit = limit or min(DEFAULT_ROWS, DEFAULT_CELLS // len(engine.names))
    with (
        progress_bar(f"Reading from {engine.library}", None, progress) as bar,
        checking(lambda: bar.update(0)),
        engine.querying(),
    ):
        reader = copy(engine.reader)  # A sampler may narrow its frame.
        if (rows := count(reader, reader.frame)) <= limit:
            frame = reader.fetch(reader.frame).set_axis(engine.names, axis=1)
            return Fetched(frame, source, None, engine)
        frame, remote = sampler(reader, rows, limit, seed, groups)
    return Fetched(frame, source, remote, engine)


def read_from(
    data: Any,
    limit: int | None,
    seed: int,
    groups: Any,
    progress: bool,
    sampler: Sampler,
    read: Callable[[Any], Table],
) -> Table:
    """Fetch and read a table. If a sample of rows reveals groups, sample again by whole groups."""
    named = groups if isinstance(groups, list) else [groups]
    are_names = all(isinstance(each, str) for each in named)
    fetched = fetch(data, limit, seed, named if are_names else (), progress, sampler)
    table = fetched.attached_to(read(fetched.data))
    found = table.groups
    if not (fetched.remote and found and found.is_found and found.columns) or found.are_blocks:
        return table
    again = fetch(fetched.engine, limit, seed, found.columns, progress, sampler)
    return again._replace(source=fetched.source).attached_to(read(again.data))


def check_sampled(table: Table) -> None:
    """Refuse the options that cannot apply to a sample of a table that stays in its engine."""
    if not table.remote:
        return
    by_values = [option for option, names in table.named.items() if names is None]
    by_values += ["target"] * (table.target.given_as is None)
    by_values += ["groups"] * bool(table.groups and table.groups.columns is None)
    by_values += ["holdout"] * hasattr(table.holdout, "shape")
    if by_values:
        raise TypeError(f"For a table in its engine, {by_values[0]} must name one of its columns.")
    if table.has_counts:
        raise ValueError("counts= needs all rows in memory. Pass a larger sample=, or weights=.")
