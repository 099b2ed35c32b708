"""The public face of a session."""

import sys
import textwrap
import warnings
from collections.abc import Hashable, Iterable, Mapping
from functools import reduce
from operator import or_
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from syflow_widgets.rules import Rule
from syflow_widgets.rules.parts import plain_name
from syflow_widgets.search.options import check_whole
from syflow_widgets.search.request import Side
from syflow_widgets.session import charts, code, commands, figures, fresh_rows, overall, report
from syflow_widgets.session.figures import DEFAULT_ALTERNATIVES, alternatives_to
from syflow_widgets.session.frontier import Frontier
from syflow_widgets.session.progress import progress_bar
from syflow_widgets.session.runner import Runner, run
from syflow_widgets.session.stability import DEFAULT_RESAMPLES
from syflow_widgets.session.state import State
from syflow_widgets.session.storage import saving
from syflow_widgets.session.storage.saving import write_atomically
from syflow_widgets.session.subgroup import Subgroup
from syflow_widgets.table.overview import column_readings

if TYPE_CHECKING:
    from syflow_widgets.session.charts import Chart


class Session:
    """The rules found in one table, and the commands that refine them.

    `discover` and `explore` make sessions. In every method, `i` is a rule's label or its position
    in `subgroups`. A command returns when its work is done, and changes nothing if it fails.
    Reading results waits for the commands before it. An interrupt stops the search.
    """

    def __init__(self, _runner: Runner, /) -> None:
        if not isinstance(_runner, Runner):
            raise TypeError("To make a Session, call discover(data, target), explore or load.")
        self._runner = _runner

    def __repr__(self) -> str:
        now = self._runner.snapshot()
        table = now.state.table
        status = ", paused" if now.paused else ", searching" if now.busy else ""
        lines = [f"Session on {table.target.name!r}: {table.counted_rows:,} rows{status}"]
        if now.state.is_fitted and table.has_treatment:
            lines += textwrap.wrap(now.state.headline, 100)
        lines += [f"  {s.label}  {s.rule}  ({s.size:,} rows)" for s in now.state.subgroups]
        return "\n".join(lines)

    def __reduce__(self) -> tuple[type["Session"], tuple[Runner]]:
        """A pickle or a copy waits for the commands before it, and keeps the undo history."""
        self._runner.wait()
        return Session, (self._runner,)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def subgroups(self) -> tuple[Subgroup, ...]:
        """The rules, in order of arrival."""
        return self._settled().subgroups

    @property
    def mask(self) -> "pd.Series[bool]":
        """True for the rows in any rule, as `Subgroup.mask` is for one."""
        state = self._settled()
        nobody = state.table.on_index(Rule()) & False
        return reduce(or_, (subgroup.mask for subgroup in state.subgroups), nobody)

    @property
    def labels(self) -> "pd.Series[str]":
        """For each row, the label of the first rule that holds it, or a missing value."""
        subgroups, index = self.subgroups, self.mask.index
        labels = np.full(len(index), None, dtype=object)
        for subgroup in reversed(subgroups):
            labels[subgroup.mask.to_numpy()] = subgroup.label
        return pd.Series(labels, index, name="label")

    @property
    def data(self) -> pd.DataFrame:
        """A copy of the table as it was read: no totals, and text turned into numbers and dates."""
        return self._runner.snapshot().state.table.data

    @property
    def reading(self) -> pd.DataFrame:
        """A row for each column, which says how it was read, or why it was not.

        `role` is "feature", "target", the option that names the column, or "unused". `dtype` is
        its type in your table, `read_as` the kind of its values, and `note` says what was done.
        """
        table = self._runner.snapshot().state.table.whole
        return pd.DataFrame([*column_readings(table)], table.frame.columns.map(plain_name))

    @property
    def dropped(self) -> tuple[Hashable, ...]:
        """The features that no rule may use."""
        return self._settled().dropped

    @property
    def notes(self) -> tuple[str, ...]:
        """What was set aside or reinterpreted, and anything else that the analyst should know."""
        state = self._settled()
        _ = state.headline  # Some notes come from the question's models.
        return state.notes

    @property
    def bits(self) -> float:
        """The code length of the searched rows' target under the rules as a probabilistic set.

        Fewer is better. It is what `method="mdl"` minimises.
        """
        return self._settled().bits

    @property
    def overall(self) -> pd.DataFrame:
        """The effect of `compare=` or `slope=` in all rows, with a row for each arm or class.

        `estimate` holds the features equal, unless the assignment was random. `raw_estimate` never
        does. Each has a 95% interval. Rates are fractions, and under `event=` it is a hazard ratio.
        """
        return overall.overall_table(self._settled())

    def overlaps(self) -> pd.DataFrame:
        """A row for each pair of rules that share rows: `a`, `b`, `size`, `jaccard` and `kind`.

        `a` is the outer rule of an "exception" or a "redundant" pair, and the winner of a
        "dominated" one. The other kinds are "uncertain", "interaction" and "too few rows".
        """
        return figures.overlap_table(self._settled())

    def breakdown(self) -> pd.DataFrame:
        """With `change=`, a row for each rule and one for the "rest". They add up to the change.

        `contribution` is `mix`, from growing or shrinking, plus `rate`, from behaving otherwise.
        A row of data counts for the first rule that holds it.
        """
        return figures.breakdown_table(self._settled())

    def to_frame(self, *, brief: bool = False) -> pd.DataFrame:
        """A row for each rule: its size, its target beside the rest's, its score and evidence.

        `brief` keeps only the few columns for a slide.
        """
        state = self._settled()
        verdicts = [subgroup.supported for subgroup in state.subgroups]
        table = figures.rule_table(state, state.evaluator, verdicts)
        return figures.brief_table(state, table) if brief else table

    def confirm(
        self, new_data: Any = None, *, target: Any = None, groups: Any = None, **inputs: Any
    ) -> None:
        """Test the rules as they stand on the reserve, or on fresh rows, and keep the verdicts.

        Any rows can do so only once. The other arguments are those of `evaluate`.
        """
        run(self._runner, commands.Confirm(new_data, target, groups, inputs))
        if remarks := self._settled().shortfall:
            warnings.warn(remarks, stacklevel=2)

    def evaluate(
        self, new_data: Any, *, target: Any = None, groups: Any = None, **inputs: Any
    ) -> pd.DataFrame:
        """`to_frame` on fresh rows, less the rows and groups that the search saw.

        Pass their `target` too if the session's was not a column, and likewise `groups`, `weights`,
        `counts` or any column of the question.
        """
        return fresh_rows.evaluate(self._settled(), new_data, target, groups, inputs)

    def stability(self, n: int = DEFAULT_RESAMPLES, *, n_jobs: int | None = None) -> pd.DataFrame:
        """Search `n` random halves of the rows, or of the groups, and see what returns.

        There is a row for each condition of each rule. `rule_found` is the share of halves that
        gave much the same rows, and `feature_used` the share whose closest rule used the feature.
        Nine in ten of their lower bounds fell from `lower_low` to `lower_high`, and likewise above.

        `n_jobs` is joblib's, and `joblib.parallel_config` applies. Neither changes the result.
        """
        check_whole("n", n, least=1)
        if n_jobs is not None:
            check_whole("n_jobs", n_jobs, least=-sys.maxsize)
        state = self._settled()
        with progress_bar("Resampling", n, is_shown=state.options.progress) as bar:
            stability = self._runner.resampler.run(state, n, n_jobs, bar.update)
        if state.entries and (done := len(stability.resamples)) < n:
            warnings.warn(f"Stopped: the figures are of {done} resamples, not {n}.", stacklevel=2)
        return stability.to_frame(state)

    def alternatives(self, i: str | int, n: int = DEFAULT_ALTERNATIVES) -> pd.DataFrame:
        """Up to `n` other short rules for nearly the same rows, the closest first."""
        check_whole("n", n, least=0)
        state = self._settled()
        return alternatives_to(state.entry(i), state, n)

    def frontier(self, i: str | int) -> pd.DataFrame:
        """The best rules like this one at about a dozen sizes, from 2% of the rows to half.

        They keep its locks and avoid dropped features. `estimate` is of the figure that the rule's
        own test is of. To take one, pass its `rule` to `edit`.
        """
        state = self._settled()
        return Frontier.of(state, state.entry(i)).to_frame(state)

    def chart(self) -> "Chart":
        """Return an Altair chart of the target in each rule, beside its baseline.

        With `compare=` or `slope=`, a forest plot of the effects comes first.
        """
        state = self._settled()
        return charts.chart_of([*state.results.values()], state.evaluator, overall.forests(state))

    def save(self, path: str | PathLike[str]) -> None:
        """Write the rules, locks, drops, options and split as JSON, with no rows of data."""
        write_atomically(Path(path), saving.session_json(self._settled(), self._runner.labels_used))

    def to_code(self, data: str | None = None) -> str:
        """A cell that rebuilds the rules with no search, from the table in the variable `data`.

        By default that is the variable that held the table, or else `your_table`.
        """
        state = self._settled()
        return code.session_cell(state, code.variable_of(state.table) if data is None else data)

    def to_html(
        self,
        path: str | PathLike[str],
        *,
        title: str | None = None,
        comments: Mapping[str, str] | None = None,
    ) -> None:
        """Write a report that opens offline. `comments` has your own words on a rule, by label."""
        self._runner.wait()
        write_atomically(
            Path(path), report.report_html(self._runner.snapshot().timeline, title, comments)
        )

    def find(self, n: int = 1) -> None:
        """Search for `n` more rules, unlike those already there."""
        run(self._runner, commands.Find(n))

    def configure(self, **options: Any) -> None:
        """Change the options of later searches.

        Takes `objective`, `direction`, `positive`, `gamma`, `diversity`, `min_size`, `max_size`,
        `budget`, `max_conditions`, `max_levels`, `method`, `seed`, `device`, `progress` and
        `schedule`, as
        `discover` does. Any held-out or reserved rows stay the same.

        `groups` says which rows belong together, and tests the present rules again. It takes
        columns or False, as in `discover`. True accepts the suspicion that the rows are a series.
        """
        run(self._runner, commands.Configure(options))

    def add(self, rule: Rule | str) -> None:
        """Add a rule of your own."""
        run(self._runner, commands.Add(rule))

    def edit(self, i: str | int, rule: Rule | str) -> None:
        """Replace a rule with your own. It keeps its label, and must keep what is locked."""
        run(self._runner, commands.Edit(i, rule))

    def remove(self, i: str | int) -> None:
        """Take a rule off the list."""
        run(self._runner, commands.Remove(i))

    def lock(self, i: str | int, feature: Hashable, side: Side = "both") -> None:
        """Keep a condition, or its "lower" or "upper" bound, exactly through every rerun."""
        run(self._runner, commands.Lock(i, feature, side))

    def unlock(self, i: str | int, feature: Hashable) -> None:
        """Let reruns change a condition again."""
        run(self._runner, commands.Unlock(i, feature))

    def drop(self, feature: Hashable) -> None:
        """Forbid a feature. Rules that use it are searched again; the others stay."""
        run(self._runner, commands.Drop(feature))

    def adjust(self, feature: Hashable) -> None:
        """Drop a feature and add it to the `given` columns. The found rules are searched again."""
        run(self._runner, commands.Adjust(feature))

    def restore(self, feature: Hashable) -> None:
        """Let later searches use a dropped feature, and stop adjusting for it."""
        run(self._runner, commands.Restore(feature))

    def rerun(self, i: str | int, feature: Hashable | None = None) -> None:
        """Learn again all of a rule that is not locked, or its condition on one feature."""
        run(self._runner, commands.Rerun(i, feature))

    def refine(self, i: str | int, features: Iterable[Hashable] | None = None) -> None:
        """Add an exception inside a rule, with conditions on `features`, or on any."""
        run(self._runner, commands.Refine(i, features))

    def like(self, i: str | int, liked: bool = True) -> None:
        """Pin a rule. Commands that would change or remove it are refused."""
        run(self._runner, commands.Like(i, liked))

    def dislike(self, i: str | int) -> None:
        """Remove a rule, and steer later searches off its rows."""
        run(self._runner, commands.Dislike(i))

    def undo(self) -> None:
        """Go back one command, if there is one."""
        run(self._runner, commands.Undo())

    def redo(self) -> None:
        """Go forward one undone command, if there is one."""
        run(self._runner, commands.Redo())

    def stop(self) -> None:
        """End the running search, any that wait, and a stability check. Finished work is kept."""
        self._runner.stop()
        self._runner.resampler.stop()

    def wait(self) -> None:
        """Wait for all commands, and raise the error of a search that failed meanwhile."""
        self._runner.wait()

    def close(self) -> None:
        """Stop, and free the thread and the history. The results can still be read."""
        self._runner.close()

    def _settled(self) -> State:
        self._runner.wait()
        return self._runner.snapshot().state
