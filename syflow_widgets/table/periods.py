"""The two periods of a change, as the input that says which of them each row is in."""

from collections.abc import Hashable
from dataclasses import dataclass

from syflow_widgets.rules import Condition
from syflow_widgets.table.target import Input, Target


@dataclass(frozen=True, eq=False, kw_only=True)
class Periods(Input):
    """A column of periods. Each pair holds the earlier period and then the later one.

    Attributes:
        argument: The `periods=` that picks them. None stands for all other values together.
        titles: What to call them in a sentence.
        conditions: The conditions on the column that their rows meet.
        later_count: How many periods count as the later one.
        is_named: Whether it takes the `argument` to pick them, and `control=` would not do.
        are_spans: Whether they are stretches of a column of dates, and not its own values.
    """

    argument: tuple[Hashable, Hashable]
    titles: tuple[str, str]
    conditions: tuple[Condition, Condition]
    later_count: int = 1
    is_named: bool = True
    are_spans: bool = False


def periods_of(target: Target) -> Periods | None:
    return next((each for each in target.inputs.values() if isinstance(each, Periods)), None)
