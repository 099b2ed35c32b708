"""What the user asked of a table, as one frozen value.

`read_asked` turns the keyword arguments of `discover` into a `Table`, `Spec.of` describes that
table, and `Spec.arguments` gives the keyword arguments back. The session file, the generated code
and the page's form all go through these three. The annotations of `Spec` are its schema in a file.
"""

import math
from collections.abc import Hashable, Mapping
from typing import Annotated, Any, Literal, Self, TypeAlias, get_args

from msgspec import Meta, Struct, structs

from syflow_widgets.questions import PARTS
from syflow_widgets.rules import Rule, level_key, rule_from_json, rule_to_json
from syflow_widgets.search.options import DEFAULT_RULES, Options, check_choice
from syflow_widgets.table import Table, read_table
from syflow_widgets.table.arguments import is_name
from syflow_widgets.table.inputs import SETTINGS
from syflow_widgets.table.periods import periods_of
from syflow_widgets.table.plan import Plan
from syflow_widgets.table.reading import LABEL_OPTIONS

ColumnOption: TypeAlias = Literal["features", "ignore", "categorical"]
COLUMN_OPTIONS: tuple[ColumnOption, ...] = get_args(ColumnOption)
INPUTS = "weights", "counts", *PARTS  # The options that name columns to read beside the target.
QUESTION = "target", "ignore", *PARTS, *SETTINGS  # The options that the page can change.

Names: TypeAlias = Annotated[tuple[str, ...], Meta(min_length=1)]
Share: TypeAlias = Annotated[float, Meta(ge=0, le=1)]
Level: TypeAlias = bool | int | float | str | None
Whole: TypeAlias = Annotated[int, Meta(ge=0)]


class Values(Struct, frozen=True, tag="values"):
    """Stands for an argument that was passed row by row, and not as the name of a column.

    The values themselves are in `Table.passed`. `names` are those that they are shown under.
    """

    names: tuple[str, ...] = ()


class RuleJson(Struct, frozen=True, tag="rule"):
    """A rule in the form that `rule_to_json` gives it."""

    conditions: list[dict[str, Any]]

    def __post_init__(self) -> None:
        self.restored()

    @classmethod
    def of(cls, rule: Rule) -> Self:
        return cls(rule_to_json(rule))

    def restored(self) -> Rule:
        return rule_from_json(self.conditions)


class Spec(Struct, frozen=True, kw_only=True):
    """The arguments of `discover` that say what is asked, and of which rows and columns.

    It holds only names and literals. How to search is in `Options`, which `configure` can change.

    Attributes:
        columns: Those of `COLUMN_OPTIONS` that were given.
        inputs: Those of `INPUTS` that were given.
        control: The reference arm or period, whether it was named or is evident.
        periods: Both periods of a change, in the place of `control`, if they were named.
        groups: As at the start. False says that rows are independent, and None leaves it open.
        sample: The most rows to fetch, if the table is a sample of one that stays in its engine.
        seed: The seed that drew the sample and the split, which `configure` does not redraw.
        plan: How the table's text is read, and which of its rows are totals.
    """

    target: str | int | tuple[str | int, ...] | RuleJson | Values
    columns: dict[ColumnOption, Names]
    inputs: dict[str, Names | Values]
    control: Level
    periods: tuple[Level, Level] | None = None
    aggregate: str
    randomized: bool = False
    groups: Names | bool | Values | None
    sample: Annotated[int, Meta(ge=1)] | None
    reserve: Share | RuleJson | None
    holdout: Share | RuleJson | Values
    seed: Whole
    n_rules: Whole | None
    tidy: bool
    plan: Plan

    def __post_init__(self) -> None:
        for option in self.inputs:
            check_choice("An input", option, INPUTS)
        if self.groups is True:
            raise ValueError("groups cannot be true.")

    @staticmethod
    def of(table: Table, seed: int, n_rules: int | None) -> "Spec":
        """Describe how a table was read, with the names that its columns turned out to have."""
        read, tidied = table.as_read, table.tidied
        shown = {option: tuple(each.names) for option, each in read.target.inputs.items()}
        groups = groups_argument(read) if not (read.groups and read.groups.is_found) else None
        reserve = table.reserve.given if table.reserve else None
        pair = own.argument if (own := periods_of(read.target)) and own.is_named else None
        return Spec(
            target=_target_of(read),
            columns={x: tuple(read.read_with[x]) for x in COLUMN_OPTIONS if x in read.read_with},
            inputs={
                option: Values(shown.get(option, ())) if names is None else tuple(names)
                for option, names in read.named.items()
            },
            control=None if pair else _literal(read.control),
            periods=pair and (_literal(pair[0]), _literal(pair[1])),
            aggregate=read.aggregate,
            randomized=read.target.is_randomized,
            groups=tuple(groups) if isinstance(groups, list) else groups,
            sample=table.remote.limit if table.remote else None,
            reserve=RuleJson.of(reserve) if isinstance(reserve, Rule) else reserve,
            holdout=_holdout_of(read),
            seed=seed,
            n_rules=None if n_rules is None else int(n_rules),
            tidy=tidied.is_tidied,
            plan=tidied.plan,
        )

    @property
    def arguments(self) -> dict[str, Any]:
        """The keyword arguments of `discover`, with `Values` for those passed row by row."""
        arguments: dict[str, Any] = {"target": self.target}
        arguments |= {option: self.columns.get(option) for option in COLUMN_OPTIONS}
        arguments |= {option: self.inputs.get(option) for option in INPUTS}
        others = "groups", *SETTINGS, "sample", "reserve", "holdout", "tidy"
        arguments |= {option: getattr(self, option) for option in others}
        plain = {option: _as_argument(value) for option, value in arguments.items()}
        return plain | {"periods": self.periods}

    @property
    def question(self) -> dict[str, Any]:
        """Those of the `arguments` that are in `QUESTION`."""
        return {option: value for option, value in self.arguments.items() if option in QUESTION}

    @property
    def reusable_plan(self) -> Plan:
        """The plan for another question, in which this one's labels may be features."""
        given = (self.inputs.get(option) for option in LABEL_OPTIONS)
        labels = {name for each in given if isinstance(each, tuple) for name in each}
        steps = self.plan.steps.items()
        return structs.replace(self.plan, steps={x: y for x, y in steps if y or x not in labels})


def rules_to_find(n_rules: int | None, options: Options) -> int | None:
    """Return how many rules a first search looks for. None leaves that to the search."""
    return DEFAULT_RULES if n_rules is None and not options.ends_by_itself else n_rules


def read_asked(data: Any, arguments: Mapping[str, Any], **details: Any) -> Table:
    """Read a table as the keyword arguments of `discover` ask. `details` go to `read_table`."""
    options = {option: arguments[option] for option in (*INPUTS, *SETTINGS)}
    for option in INPUTS:  # `Table.passed` would take a tuple of arrays for a name, and lose it.
        if isinstance(given := options[option], tuple) and not all(map(is_name, given)):
            options[option] = list(given)
    return read_table(
        data,
        arguments["target"],
        **{option: arguments[option] for option in (*COLUMN_OPTIONS, "groups", "holdout", "tidy")},
        options=options,
        readers=PARTS,
        **details,
    )


def groups_argument(table: Table) -> list[str] | bool | Values | None:
    """Return the `groups` that gives a table its present groups. True accepts a series."""
    if not (groups := table.groups):
        return False if table.is_independent else None
    return groups.are_blocks or groups.columns or Values()


def column_name(name: Hashable) -> str | int:
    """Return a name that JSON and code can hold. Any column is found by the text of its name."""
    return name if type(name) is int else str(name)


def _target_of(table: Table) -> str | int | tuple[str | int, ...] | RuleJson | Values:
    match table.target.given_as:
        case None:
            return Values((table.target.name,))
        case Rule() as rule:
            return RuleJson.of(rule)
        case list(names):
            return tuple(map(column_name, names))
        case name:
            return column_name(name)


def _holdout_of(table: Table) -> float | RuleJson | Values:
    if isinstance(table.holdout, Rule):
        return RuleJson.of(table.holdout)
    return table.holdout if isinstance(table.holdout, float) else Values()


def _literal(level: Hashable) -> Level:
    """Return a level as it is if JSON and code can hold it, or else the text that finds it."""
    match level:
        case None | bool():
            return level
        case int() | float() if type(level) in (int, float) and math.isfinite(level):
            return level
    return level_key(level)


def _as_argument(value: object) -> object:
    if isinstance(value, RuleJson):
        return value.restored()
    return list(value) if isinstance(value, tuple) else value
