"""Tests on rows that the search never saw."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from syflow_widgets.arrays import Bools, Floats, Ints, Numbers
from syflow_widgets.stats.clusters import MeanContrast, Observations
from syflow_widgets.stats.divergence import smoothed

LEVEL = 0.05
FEWEST_ROWS, FEWEST_CLUSTERS = 5, 3
SHUFFLES = 9_999
FIRST_SHUFFLES = 499


class Contrast(NamedTuple):
    """Bin counts of a subgroup, and of the rows that it is compared with."""

    inside: Ints
    outside: Ints


def permutation_test(seen: Contrast, unseen: Contrast, seed: int) -> float | None:
    """The p-value that the unseen rows differ in the way that the seen rows did.

    The statistic sums, over the subgroup's unseen rows, the log-likelihood ratio fitted on the
    seen rows. Shuffling the membership gives its exact null distribution. None means too few
    rows to tell: a handful on either side, or so few that no outcome could reach `LEVEL`.
    """
    size, pooled = int(unseen.inside.sum()), unseen.inside + unseen.outside
    if min(size, unseen.outside.sum()) < FEWEST_ROWS:
        return None
    prior = (seen.inside + seen.outside + 1) / (seen.inside + seen.outside + 1).sum()
    ratio = np.log(smoothed(seen.inside, prior) / smoothed(seen.outside, prior))
    observed = float(unseen.inside @ ratio)
    if (bound := _chernoff(pooled, size, ratio, observed)) < 1 / (SHUFFLES + 1):
        return bound

    random = np.random.default_rng(seed)
    shuffled = random.multivariate_hypergeometric(pooled, size, FIRST_SHUFFLES) @ ratio
    if _tail(shuffled, observed) < 4 * LEVEL:  # Only a small p-value needs more digits.
        shuffled = random.multivariate_hypergeometric(pooled, size, SHUFFLES) @ ratio
    can_tell = _tail(shuffled, _utmost(pooled, size, ratio)) <= LEVEL
    return _tail(shuffled, observed) if can_tell else None


def contrast_test(
    rows: Observations, cells: Sequence[Bools], multiples: Sequence[float] = (1, -1)
) -> float | None:
    """A one-sided t-test that a contrast of the cells' means is above 0. A cluster is one case.

    It takes the larger of the two standard errors. The robust one is too small for a few clusters
    that happen to be alike, and the pooled one for a subgroup that is merely wider.
    """
    from scipy.special import stdtr  # Slow to import.

    fewest = FEWEST_ROWS if rows.clusters is None else FEWEST_CLUSTERS
    if rows.fewest_cases(cells) < fewest or np.ptp(rows.values) == 0:
        return None
    rows = rows._replace(values=rows.values / abs(rows.values).max())  # Squares could overflow.
    contrast = MeanContrast.of(rows, cells, multiples, evens_out=True)
    error = max(contrast.error, contrast.pooled_error, 1e-12)
    p_value = float(stdtr(contrast.freedom, -contrast.estimate / error))
    # Large clusters weigh less in the test, but the rows as they stand must not contradict it.
    as_they_stand = np.dot([*map(rows.mean_in, cells)], multiples)
    return p_value if as_they_stand > 0 else max(p_value, 0.5)


def holm(p_values: Sequence[float | None], others: int = 0) -> list[bool | None]:
    """Which tests pass Holm's correction at `LEVEL`. Those that were not made stay None.

    `others` counts further tests whose p-values are not known.
    """
    verdicts: list[bool | None] = [None] * len(p_values)
    ranked = sorted((p, position) for position, p in enumerate(p_values) if p is not None)
    passing = True
    for rank, (p, position) in enumerate(ranked):
        passing = passing and p <= LEVEL / (len(ranked) + others - rank)
        verdicts[position] = passing
    return verdicts


def _tail(shuffled: Numbers, observed: float) -> float:
    # The margin keeps sums that differ only by rounding tied.
    return float(1 + np.sum(shuffled >= observed - 1e-9)) / (1 + len(shuffled))


def _chernoff(pooled: Ints, size: int, ratio: Floats, observed: float) -> float:
    """An upper bound on the p-value, for differences too plain for any number of shuffles.

    It is exact for draws with replacement, which bound those without (Hoeffding, 1963).
    """
    tilts, filled = np.geomspace(0.05, 20, 30), pooled > 0
    exponents = np.outer(tilts, ratio[filled]) + np.log(pooled[filled] / pooled.sum())
    log_bounds = size * np.logaddexp.reduce(exponents, axis=1) - tilts * observed
    return float(np.exp(np.clip(log_bounds.min(), -690, 0)))


def _utmost(pooled: Ints, size: int, ratio: Floats) -> float:
    """The largest statistic that `size` of the pooled rows could give."""
    order = np.argsort(-ratio)
    taken = np.diff(np.minimum(np.cumsum(pooled[order]), size), prepend=0)
    return float(taken @ ratio[order])
