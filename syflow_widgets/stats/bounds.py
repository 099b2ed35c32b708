"""Places one bound exactly, between two values of the search rows."""

import numpy as np

from syflow_widgets.arrays import Floats, Ints, Numbers
from syflow_widgets.stats.divergence import xlogx
from syflow_widgets.stats.objective import Objective

MOST_PLACES = 400
SHARP_NATS = 3
EDGE_LUCK = 6  # How much score a sharp edge may cost.
NOISE_NATS = 1.5
NOISE_SHARES = 0.003, 0.05  # The least and the most of a score that counts as noise.


def likely_range(
    values: Numbers,
    cells: Ints,
    beyond: Ints,
    is_lower: bool,
    objective: Objective,
    only_sharp: bool,
) -> tuple[int | float, int | float] | None:
    """Two values, such that any bound above the first and up to the second is as good as any.

    Args:
        values, cells: The rows that the bound might let in or shut out, sorted by value.
        beyond: The cell counts of the rows that are inside wherever it falls.
        only_sharp: Give None unless the target changes abruptly at one place.
    """
    places = np.flatnonzero(values[1:] != values[:-1]) + 1
    if len(places) == 0:
        return None
    places = places[:: len(places) // MOST_PLACES + 1]
    groups = np.searchsorted(places, np.arange(len(values)), side="right")
    table = np.bincount(groups * len(beyond) + cells, minlength=(len(places) + 1) * len(beyond))
    below = np.cumsum(table.reshape(-1, len(beyond)), axis=0)
    counts = beyond + (below[-1] - below[:-1] if is_lower else below[:-1])
    scores = objective.score(counts)
    best = scores.argmax()
    if scores[best] == -np.inf:
        return None

    nats = scores / objective.worth(counts[best].sum())
    support = nats / np.clip(NOISE_NATS, *np.multiply(NOISE_SHARES, max(nats[best], 1)))
    # The score's peak wanders inward from a sharp edge by luck. The likelihood's peak does not.
    likelihood = np.where(nats > -np.inf, _likelihood(counts, objective), -np.inf)
    edge = likelihood.argmax()
    is_sharp = likelihood[edge] - likelihood[[0, -1]].max() > SHARP_NATS
    if is_sharp and nats[best] - nats[edge] < EDGE_LUCK * objective.luck(counts[edge]):
        support = likelihood
    elif only_sharp:
        return None
    belief = np.cumsum(np.exp(support - support.max()))
    first, last = places[np.searchsorted(belief, np.array([0.25, 0.75]) * belief[-1])]
    return values[first - 1].item(), values[last].item()


def _likelihood(counts: Ints, objective: Objective) -> Floats:
    """The log-likelihood of the cells, with one distribution inside and another outside."""
    inside = objective.all_rows(counts)
    parts = np.stack([inside, objective.population - inside])
    nats: Floats = (xlogx(parts).sum(axis=2) - xlogx(parts.sum(axis=2))).sum(axis=0)
    return nats
