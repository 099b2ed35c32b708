"""The seam between a question about the target, and the code that searches, tests and shows."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np
import pandas as pd

from syflow_widgets.arrays import Bools, Floats, Ints, Numbers
from syflow_widgets.stats.clusters import Observations
from syflow_widgets.stats.differences import Difference, mean_difference
from syflow_widgets.stats.row_statistics import RowStatistics
from syflow_widgets.stats.summary import Sides
from syflow_widgets.stats.target_bins import TargetBins
from syflow_widgets.table import Adjustment, Table, Target
from syflow_widgets.table.discretizer import Discretizer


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

    @property
    def cells(self) -> tuple[Bools, Bools]:
        """Of the population's rows, those inside and those outside."""
        inside = self.mask[self.population]
        return inside, ~inside

    @property
    def weights(self) -> Floats | None:
        """Of the population's rows."""
        return self.target.weights_of(self.population)

    def observed(self, values: Floats) -> Observations:
        """From a value for each of the population's rows."""
        groups = None if self.groups is None else self.groups[self.population]
        return Observations(values, groups, self.weights)


class Training(NamedTuple):
    """What an `Adjuster` learns from: these `rows` of the `target`. `check` can stop it."""

    table: Table
    discretizer: Discretizer
    target: Target
    rows: Ints
    device: str
    check: Callable[[], None]


class Adjuster(Protocol):
    """A model of the searched rows, which a question wants taken out of the target."""

    def __call__(self, frame: pd.DataFrame, target: Target) -> Adjustment: ...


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


class Quality(ABC):
    """One question. A subgroup's score is share^γ times its `effect`.

    Attributes:
        choice: What Options calls the question, after "Subgroups differ in".
        effect_name: The effect in a few words.
        claim: What a rule that held up does, with a place for the rows that it was tested against.
        directed_claim: The same with a direction, with a place before that for one of the `ways`.
        sides: Gives a subgroup's figures.
    """

    choice: str
    effect_name: str
    claim: str
    directed_claim = "It is also {} than {}"
    ways = "lower", "higher"
    sides: type[Sides] = Sides

    def power(self, target: Target) -> float:
        """The effect grows as the nats of one row, to this power."""
        return 0.5

    def refusal(self, target: Target) -> str | None:
        """Why the question cannot be asked of this target, if it cannot."""
        return None

    def adjuster(self, training: Training) -> Adjuster | None:
        """If there is one, the targets that the other methods get have its `adjustment`."""
        return None

    @abstractmethod
    def model(self, target: Target, bins: TargetBins, rows: Ints, sign: int) -> TargetModel:
        """For a search among `rows`, with no regard to weights.

        `sign` is 1 for high targets, −1 for low ones and 0 for any.
        """

    @abstractmethod
    def shift(self, comparison: Comparison) -> float:
        """Positive if the subgroup lies the way of a high direction, and negative if low."""

    def effect(self, comparison: Comparison) -> float:
        """How far the subgroup lies from the population."""
        return abs(self.shift(comparison))

    def admits(self, comparison: Comparison, sign: int) -> bool:
        """Whether a search may return this subgroup."""
        return not sign or sign * self.shift(comparison) > 0

    @abstractmethod
    def p_value(self, seen: Comparison, unseen: Comparison, sign: int, seed: int) -> float | None:
        """Whether the unseen rows differ as the seen ones did, or else as `sign` says.

        None means too few to tell.
        """

    def describe(self, inside: Floats, others: Floats, sign: int) -> Difference:
        """The plainest difference between two sets of numbers."""
        return mean_difference(inside, others)

    def blocks(self, target: Target) -> Ints:
        """A small number for each row. Rows of one block and one target bin are drawn alike."""
        return np.zeros(len(target.values), dtype=np.intp)
