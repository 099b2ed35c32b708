"""Soft bounds for the exact sweeps, so that a small table's rule does not fit its every row."""

from dataclasses import replace

import numpy as np

from syflow_widgets.stats.sample import Sample

WIDEST = 1.1  # In √rows, which is about how far a cut's rank moves from one sample to the next.
FEWEST_ROWS = 100
FEW_SLOTS = 5  # A feature with so few values has no cut to be unsure of.
MOST_COPIES = 10
MOST_ROWS = 20_000
MOST_VALUES = 1_000_000


def blurred(sample: Sample) -> Sample:
    """Copies of the rows, from exact to blurred in their ranks. A large sample needs none."""
    rows = len(sample.cells)
    copies = min(MOST_COPIES, MOST_ROWS // rows, MOST_VALUES // sample.slots.size)
    if copies < 3 or rows < FEWEST_ROWS:
        return sample
    random, slots = np.random.default_rng(0), np.repeat(sample.slots[:, None], copies, axis=1)
    bins = sample.ends - sample.offsets[:-1]
    for column in np.flatnonzero(sample.grid.is_ordered[sample.features] & (bins > FEW_SLOTS)):
        present = np.flatnonzero(sample.slots[column] < bins[column])
        exact = sample.slots[column, present]
        in_order = np.sort(exact)
        # Any order will do within a slot, but each copy needs its own.
        ranks = (exact + random.random((copies, len(exact)))).argsort().argsort()
        spreads = np.linspace(0, WIDEST * np.sqrt(len(exact)), copies)[:, None]
        slots[column][:, present] = in_order[random.normal(ranks, spreads).argsort().argsort()]
    return replace(sample, slots=slots.reshape(len(slots), -1), cells=np.tile(sample.cells, copies))
