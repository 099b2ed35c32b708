"""The options of a search, checked when they are given."""

import math
import re
from collections.abc import Collection, Hashable
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Literal, get_args

import numpy as np

from syflow_widgets.questions import PARTS, Direction, Goal, ObjectiveName, Question, searching
from syflow_widgets.rules import has_literal
from syflow_widgets.table import Table

Method = Literal["syflow", "mdl"]
Flow = Literal["auto", "spline"]
DEFAULT_RULES, RULES_IN_A_BUDGET = 3, 10
DEFAULT_MIN_SIZE = 20
DEFAULT_MAX_LEVELS = 6
SYFLOW_ONLY = ("objective", "gamma", "diversity", "budget", "device", "schedule")


def check_whole(name: str, value: object, least: int) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be a whole number, not {value!r}.")
    if int(value) < least:
        raise ValueError(f"{name} must be at least {least}, not {value}.")


def check_number(name: str, value: object, least: float, most: float = math.inf) -> None:
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, not {value!r}.")
    if not (least <= float(value) <= most and math.isfinite(value)):
        span = f"from {least} to {most}" if most < math.inf else f"finite and at least {least}"
        raise ValueError(f"{name} must be {span}, not {value}.")


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r}.")


def check_size(name: str, value: object) -> None:
    if isinstance(value, Real) and not isinstance(value, Integral):
        if not 0 < float(value) < 1:
            raise TypeError(f"{name} must be a whole number, or a share below 1, not {value!r}.")
    elif value is not None:
        check_whole(name, value, least=1)


def _in_rows(size: float, table: Table) -> float:
    return round(size * table.counted_here / (1 if size < 1 else table.counted_rows), 6)


def _make_plain(options: "Schedule | Options") -> None:
    """NumPy's scalars become Python's, which print and save as themselves."""
    for option in fields(options):
        if isinstance(value := getattr(options, option.name), np.generic):
            object.__setattr__(options, option.name, value.item())


@dataclass(frozen=True, kw_only=True)
class Schedule:
    """The paper's knobs. The defaults are tuned; change them to teach or to study the method.

    Attributes:
        steps: Gradient steps on the soft rules. A rerun takes half as many.
        start_temperature, end_temperature: How soft the bounds are, in shares of a feature's
            rows. The temperature falls geometrically from one to the other.
        rule_learning_rate: Adam's step size for the bounds. It falls as they harden.
        flow_learning_rate: Adam's step size for the spline flows. It falls too. At 0 they stay
            as they began.
        flow: "auto" gives each rule the best of a trained spline and three small flows. "spline"
            has the spline alone, as the paper does.
        finish: False keeps the annealed rule as it is, with no exact finish.
    """

    steps: int = 60
    start_temperature: float = 0.1
    end_temperature: float = 0.0125
    rule_learning_rate: float = 0.03
    flow_learning_rate: float = 0.2
    flow: Flow = "auto"
    finish: bool = True

    def __post_init__(self) -> None:
        check_whole("steps", self.steps, least=1)
        check_number("start_temperature", self.start_temperature, 0.002, 10)
        check_number("end_temperature", self.end_temperature, 0.002, self.start_temperature)
        check_number("rule_learning_rate", self.rule_learning_rate, 0, 10)
        check_number("flow_learning_rate", self.flow_learning_rate, 0, 10)
        check_choice("flow", self.flow, get_args(Flow))
        check_choice("finish", self.finish, (True, False))
        _make_plain(self)


@dataclass(frozen=True, kw_only=True)
class Options:
    """What may change from one search to the next. `discover` says what each one means."""

    objective: ObjectiveName = "distribution"
    direction: Direction = "any"
    gamma: float = 0.5
    diversity: float = 0.1
    positive: Hashable = None
    min_size: float | None = None
    max_size: float | None = None
    budget: float | None = None
    max_conditions: int | None = None
    max_levels: int | None = None
    method: Method = "syflow"
    seed: int = 0
    device: str = "auto"
    progress: bool = True
    schedule: Schedule = field(default_factory=Schedule)

    def __post_init__(self) -> None:
        check_choice("objective", self.objective, get_args(ObjectiveName))
        check_choice("direction", self.direction, get_args(Direction))
        check_number("gamma", self.gamma, 0)
        check_number("diversity", self.diversity, 0)
        check_size("min_size", self.min_size)
        check_size("max_size", self.max_size)
        check_size("budget", self.budget)
        for name in ("max_conditions", "max_levels"):
            if getattr(self, name) is not None:
                check_whole(name, getattr(self, name), least=1)
        check_choice("method", self.method, get_args(Method))
        check_whole("seed", self.seed, least=0)
        if not re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", str(self.device)):
            raise ValueError(
                f"device must be 'auto', 'cpu', 'mps', 'cuda' or 'cuda:<n>', not {self.device!r}."
            )
        check_choice("progress", self.progress, (True, False))
        if not isinstance(self.schedule, Schedule):
            raise TypeError(f"schedule must be a Schedule, not {self.schedule!r}.")
        _make_plain(self)
        object.__setattr__(self, "device", str(self.device))
        if self.positive is not None and not has_literal(self.positive):
            object.__setattr__(self, "positive", str(self.positive))  # So that it can be saved.

    @property
    def ends_by_itself(self) -> bool:
        """Whether a search needs no count of rules, as a rule set and a budget do not."""
        return self.method == "mdl" or bool(self.budget)

    @property
    def limits_size(self) -> bool:
        return bool(self.max_size or self.budget)

    @property
    def goal(self) -> Goal:
        """What a search seeks. A rule set always describes the whole distribution."""
        objective = "distribution" if self.method == "mdl" else self.objective
        return Goal(objective, self.direction, self.positive)

    def fewest_rows(self, table: Table) -> int:
        """Return `min_size` as a count."""
        if self.min_size is None and table.cells:
            return 1
        if self.min_size is None and table.has_totals_of_levels:
            return 2
        if self.min_size is None:
            return min(
                DEFAULT_MIN_SIZE, max(table.counted_here // 10, 2), (self.most_rows(table) + 1) // 2
            )
        return math.ceil(_in_rows(self.min_size, table))

    def most_rows(self, table: Table) -> int:
        """Return the most rows that one rule may have, by `max_size` and by `budget`."""
        most = math.floor(_in_rows(self.max_size or table.counted_rows, table))
        return min(most, self.budget_in(table))

    def budget_in(self, table: Table) -> int:
        """Return `budget` as a count of the rows in memory. With none, that is all of them.

        A sample tells the size in all rows only roughly, so it keeps three standard errors spare.
        """
        rows = _in_rows(self.budget or table.counted_rows, table)
        spare = (
            3 * math.sqrt(rows * (1 - table.counted_here / table.counted_rows))
            if self.budget
            else 0
        )
        return max(math.floor(rows - spare), 0)

    def check_used(self, names: Collection[str]) -> None:
        """Refuse those of these options that are set, and that the method would ignore."""
        for name in SYFLOW_ONLY if self.method == "mdl" else ():
            if name in names and getattr(self, name) != getattr(Options(), name):
                raise ValueError(f"method='mdl' has no use for {name}. Leave it out.")

    def check_against(self, question: Question) -> None:
        """Refuse options that make no sense for this question, or for its table."""
        table = question.table
        others = [*table.target.inputs, *["weights"] * ("weights" in table.named)]
        if self.method == "mdl" and others:
            raise ValueError(f"method='mdl' does not combine with {others[0]}=. Leave one out.")
        scored = [f"{x}=" for x in table.target.inputs if PARTS[x].role != "adjustment"]
        scored += ["objective='mean'"] * (self.objective == "mean")
        if self.schedule.flow == "spline" and scored:
            raise ValueError(f"With {scored[0]} no density is fitted, so leave flow='spline' out.")
        searching.check_goal(question, self.goal)
        most, name = self.most_rows(table), "max_size"
        name = "budget" if self.budget and most == self.budget_in(table) else name
        if (limit := getattr(self, name)) and most < max(self.fewest_rows(table), 2):
            raise ValueError(
                f"{name}={limit} allows {most:,} of the table's {table.counted_here:,} rows, "
                "which is too few for " + ("min_size." if self.min_size else "a subgroup.")
            )
        if self.min_size is not None and self.min_size >= (rows := table.counted_rows):
            raise ValueError(
                f"min_size={self.min_size} must be less than the table's {rows:,} rows."
            )
