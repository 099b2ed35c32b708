"""What the explorer asks of any target.

The page knows a set of rows by its *profile*: numbers that add up over rows, so that it can sum
them while a bound is dragged. Only this package and `js/views/target/` know what they mean.
"""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from syflow_widgets.arrays import Bools, Floats, Ints, Numbers
from syflow_widgets.widgets.payloads import Group, Target


class TargetView(ABC):
    @abstractmethod
    def payload(self) -> Target:
        """What stays the same whatever the rules."""

    @abstractmethod
    def group(self, mask: Bools) -> Group:
        """All that the page draws of the masked rows."""

    def group_within(self, mask: Bools, among: Bools) -> Group:
        """The same, for a rule that is compared with the rest of those `among`."""
        return self.group(mask)

    @abstractmethod
    def profiles(self, mask: Bools, bins: Ints, count: int) -> Numbers:
        """[count, profile]: the profile of the masked rows in each of a feature's bins."""

    @abstractmethod
    def spread(self, bin_shares: Floats) -> Floats:
        """A distribution over the split's shown bins, as a profile."""

    def columns(self, rows: Ints) -> list[tuple[str, list[Any]]]:
        """The target of a few rows, as named columns for the table that shows them."""
        return []

    def pictures(self, values: Floats) -> list[str]:
        """Rows of the target's values as small images, if that is what they are."""
        return []


def count_pairs(
    bins: Ints, count: int, codes: Ints, distinct: int, weights: Floats | None = None
) -> Numbers:
    """[count, distinct]: how many rows have each bin and each code."""
    pairs = bins.astype(np.intp) * distinct + codes
    return np.bincount(pairs, weights, minlength=count * distinct).reshape(count, distinct)
