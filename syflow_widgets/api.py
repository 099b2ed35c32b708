"""The ways in: `explore` with a widget, `discover` without, and `load` from a file."""

import warnings
from collections.abc import Hashable, Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from syflow_widgets.questions import Direction, ObjectiveName
from syflow_widgets.questions.terms import Aggregate
from syflow_widgets.rules import Rule
from syflow_widgets.search.options import Method, Options, Schedule
from syflow_widgets.session.opening import open_session
from syflow_widgets.session.runner import Runner, run
from syflow_widgets.session.session import Session
from syflow_widgets.session.storage.loading import load_file

if TYPE_CHECKING:
    from syflow_widgets.widgets import Explorer

Names = Iterable[Hashable] | None
Written = Rule | str | Mapping[str, Any]


def discover(
    data: Any,
    target: Any,
    *,
    n_rules: int | None = None,
    rules: Iterable[Written] | Written = (),
    features: Names = None,
    ignore: Names = None,
    categorical: Names = None,
    tidy: bool = True,
    objective: ObjectiveName | None = None,
    direction: Direction = "any",
    positive: Hashable = None,
    gamma: float = Options.gamma,
    diversity: float = Options.diversity,
    min_size: float | None = None,
    max_size: float | None = None,
    budget: float | None = None,
    max_conditions: int | None = None,
    max_levels: int | None = None,
    given: Any = None,
    compare: Any = None,
    control: Hashable = None,
    slope: Any = None,
    randomized: bool = False,
    change: Any = None,
    periods: tuple[Hashable, Hashable] | None = None,
    aggregate: Aggregate = "mean",
    exposure: Any = None,
    event: Any = None,
    weights: Any = None,
    counts: Any = None,
    groups: Any = None,
    holdout: Any = 0,
    reserve: float | Rule | str | None = None,
    sample: int | None = None,
    method: Method = "syflow",
    seed: int = 0,
    device: str = "auto",
    progress: bool = True,
    schedule: Schedule | None = None,
) -> Session:
    """Find rules under which the target is distributed unusually, and return when done.

    Args:
        data: A pandas, polars or PyArrow table, or a 2-D array, as it is. A DuckDB relation, a
            polars LazyFrame, an Ibis table or a Spark DataFrame stays in its engine.
        target: A column name, or a Series or array with a value for each row. A list of names or
            a 2-D array is modelled jointly, and a 3-D array holds an image for each row. With a
            `Rule`, the target is whether a row meets it.
        n_rules: The most rules to search for: 0 for none. By default 3. For "mdl" it is as
            many as pay for themselves, and with a `budget` as many as fill it, up to 10.
        rules: Your own rules, to start from. In the place of one, a dictionary may give the
            "rule", the earlier rule to compare it "within" (a label, a position, or None for all
            rows), and an "objective", "direction" or "positive" of its own.
        features: The columns that rules may use. All by default.
        ignore: Columns that rules may not use.
        categorical: Columns whose values are codes. Each value is a level, and none is converted.
        tidy: False takes every column and row as it is: no text is converted, no spellings are
            merged and no totals are left out. `Session.reading` shows how each column was read.
        objective: "distribution" looks for any difference in the target. "mean" counts only a
            shift in its mean, or in the rate of one of two classes. The default is "mean" with
            `compare`, and otherwise "distribution".
        direction: "high" or "low" keeps to subgroups whose target lies that way.
        positive: The class whose rate `direction` speaks of. Ordered classes need none.
        gamma: The score is share^gamma · KL, so a higher gamma prefers larger subgroups.
        diversity: How much later rules gain by a target distribution unlike the earlier ones'.
        min_size: The smallest subgroup, in rows or as a share of them. By default 20 rows, or
            fewer in a very small table.
        max_size: The largest subgroup, in rows or as a share. Each rule is the best within it.
        budget: The most rows, or the largest share, that all rules may cover together. With a
            `direction`, they take in as much of the target as they can.
        max_conditions: The most conditions in a rule. By default only their penalty limits them.
        max_levels: The most levels that one condition includes or excludes. By default 6,
            and any number for a range of an ordered category.
        given: Columns to adjust for. Rules then find rows that are unusual among rows with similar
            values in these columns.
        compare: A column of two arms or more. Rules then find where an arm's gap to the control,
            adjusted for the features, is unlike that elsewhere.
        control: The arm, or the period, that the others are set against. By default the one whose
            name says so, or else the first.
        slope: A column of numbers. Rules then find where the target's slope on it is unusual.
        randomized: Whether the arms of `compare`, or the values of `slope`, were drawn at random.
            The overall effect is then the plain one, and features that differ with the treatment
            beyond chance are set aside.
        change: A column of periods or of dates. Rules then find the rows that account for more
            than their share of the change between two periods.
        periods: The earlier and the later period: two values of `change` or, for dates, two days,
            months, quarters or years, as in ("2024-05", "2024-06"). Other rows are left out. It is
            not needed if there are two periods, whose dates, numbers or names tell their order.
        aggregate: Whether `change` explains the "mean" or the "sum" of the target. With `exposure`
            it explains the rate.
        exposure: The time or the units at risk in each row. Rules then compare rates.
        event: True where the target is the time of an event, and false where it is censored.
            Rules then compare survival, and direction="low" asks for the shortest.
        weights: The sampling weight of each row. Only their proportions matter.
        counts: How many independent cases each row stands for, as in a frequency table.
        groups: Rows that belong together, such as one person's: a column's name, several names,
            or a value for each row. Each group counts as one case. By default evident units are
            found from the data. False says that all rows are independent.
        holdout: A share of the rows, rule text, or true or false for each row. These rows are kept
            from the search, and give each rule that it finds its test and unbiased figures. By
            default all rows are searched, and each test is corrected for the choice of its rule.
        reserve: A share of the rows, or rule text. These rows are in no figure, chart or mask, so
            that `Session.confirm` can replicate your final rules on them.
        sample: The most rows to fetch from a table that stays in its engine. By default a million,
            or fewer of a wide table.
        method: "syflow", or "mdl" for a probabilistic rule set. That has no use for
            `objective`, `gamma`, `diversity`, `device` or `schedule`.
        seed: Chooses any held-out or reserved rows. The same seed gives the same rules on the same
            machine.
        device: "cpu", "mps", "cuda" or "cuda:<n>". "auto" takes a GPU for large tables, and goes
            back to the CPU if that fails.
        progress: Whether to show a progress bar while Python waits for a search.
        schedule: The annealing's steps, temperatures and learning rates.

    An interrupt stops the search and returns the rules finished so far.
    """
    session, first_search = open_session(locals())
    try:
        run(session._runner, first_search, delay=0)
    except KeyboardInterrupt:
        warnings.warn("Interrupted: the session holds the rules finished so far.", stacklevel=2)
    return session


def explore(
    data: Any,
    target: Any = None,
    *,
    n_rules: int | None = None,
    rules: Iterable[Written] | Written = (),
    features: Names = None,
    ignore: Names = None,
    categorical: Names = None,
    tidy: bool = True,
    objective: ObjectiveName | None = None,
    direction: Direction = "any",
    positive: Hashable = None,
    gamma: float = Options.gamma,
    diversity: float = Options.diversity,
    min_size: float | None = None,
    max_size: float | None = None,
    budget: float | None = None,
    max_conditions: int | None = None,
    max_levels: int | None = None,
    given: Any = None,
    compare: Any = None,
    control: Hashable = None,
    slope: Any = None,
    randomized: bool = False,
    change: Any = None,
    periods: tuple[Hashable, Hashable] | None = None,
    aggregate: Aggregate = "mean",
    exposure: Any = None,
    event: Any = None,
    weights: Any = None,
    counts: Any = None,
    groups: Any = None,
    holdout: Any = 0,
    reserve: float | Rule | str | None = None,
    sample: int | None = None,
    method: Method = "syflow",
    seed: int = 0,
    device: str = "auto",
    progress: bool = True,
    schedule: Schedule | None = None,
) -> "Explorer":
    """Return the explorer at once, and search behind it. The arguments are those of `discover`.

    With no target, the page shows the table's columns and asks for one.
    """
    arguments = dict(locals())
    from syflow_widgets.widgets import BlankExplorer, Explorer  # Loads anywidget.

    if target is None:
        return BlankExplorer(arguments)
    session, first_search = open_session(arguments)
    explorer = Explorer(session)
    session._runner.submit(first_search, can_wait=True)
    return explorer


def load(path: str | PathLike[str], data: Any, *, target: Any = None, **inputs: Any) -> Session:
    """Restore a session that `Session.save` wrote, with no search.

    On other data with the same columns, the rules are evaluated again, and a note says so. Pass
    `target` again if it was not a column, and likewise `weights`, `counts` or any column of the
    question.
    """
    if not isinstance(path, str | PathLike):
        raise TypeError(
            f"load takes the path first and then the data, not a {type(path).__name__}."
        )
    saved = load_file(Path(path).expanduser(), data, {"target": target, **inputs})
    return Session(Runner(saved.restored(), saved.document.labels_used))
