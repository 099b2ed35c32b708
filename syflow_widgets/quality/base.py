"""The seam between a question about the target, and the code that searches, tests and shows."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

from syflow_widgets.arrays import Bools, Floats, Ints, Numbers
from syflow_widgets.stats.differences import Difference
from syflow_widgets.stats.row_statistics import RowStatistics
from syflow_widgets.stats.target_bins import TargetBins
from syflow_widgets.table import Target


class Comparison(NamedTuple):
    """A subgroup's rows, and the population that they are set against.

    `groups` has each row's group, where rows belong together.
    """

    target: Target
    bins: TargetBins
    mask: Bools
    among: Bools
    groups: Ints | None = None

    @property
    def inside(self) -> Bools:
        return self.mask & self.population

    @property
    def outside(self) -> Bools:
        return ~self.mask & self.population

    @property
    def population(self) -> Bools:
        return self.among & self.target.known


class Fit(NamedTuple):
    """A model fitted to each of some subgroups. Arrays have an entry for each.

    Attributes:
        nats: The log-likelihood ratio of the fit to the population's, less what its free
            parameters gain by chance.
        noise: How many times the usual nats luck can earn. It is 1 where the model fits the rows.
        in_direction: Whether the subgroup lies the way that was asked for.
        gradient: Gives [subgroups, sums]: that of `nats`, or else the way to `in_direction`.
    """

    nats: Floats
    noise: Floats | float
    in_direction: Bools
    gradient: Callable[[], Floats]


class TargetModel(Protocol):
    """All that a search knows of the target. It sees subgroups only as sums over their rows.

    Attributes:
        statistics: Of the rows that the model was made from, in their order.
    """

    statistics: RowStatistics

    def fit(self, sums: Numbers) -> Fit:
        """For real-valued sums [subgroups, sums], of crisp subgroups or soft ones."""

    def against(self, population: Numbers) -> "TargetModel":
        """The same model, with the rows that have these sums as what is usual."""

    def novelty(self, earlier: Numbers, diversity: float) -> Floats:
        """[sums]: the nats that each earns by being unlike the earlier rules' [rules, sums]."""

    def contrasts(self) -> Floats:
        """[sums, a few]: the plainest ways to differ, with mean 0 and variance 1 over the rows."""


class Quality(Protocol):
    """One question. A subgroup's score is share^γ times its `effect`.

    Attributes:
        power: The effect grows as the nats of one row, to this power.
        choice: What Options calls the question, after "Subgroups differ in".
        effect_name: The effect in a few words.
        claim: What a rule that held up does, with a place for the rows that it was tested against.
    """

    power: float
    choice: str
    effect_name: str
    claim: str

    def refusal(self, target: Target) -> str | None:
        """Why the question cannot be asked of this target, if it cannot."""

    def model(self, target: Target, bins: TargetBins, rows: Ints, sign: int) -> TargetModel:
        """For a search among `rows`. `sign` is 1 for high targets, −1 for low and 0 for any."""

    def effect(self, comparison: Comparison) -> float:
        """How far the subgroup lies from the population."""

    def p_value(self, seen: Comparison, unseen: Comparison, sign: int, seed: int) -> float | None:
        """Whether the unseen rows differ as the seen ones did, or else as `sign` says.

        None means too few to tell.
        """

    def describe(self, inside: Floats, others: Floats, sign: int) -> Difference:
        """The plainest difference between two sets of numbers."""
