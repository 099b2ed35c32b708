"""Which features the target depends on, alone or in pairs."""

import numpy as np
import torch

from syflow_widgets.arrays import Floats, Ints
from syflow_widgets.stats.sample import Sample

RUN = 8
PAIR_WAVES = 3
PAIR_BUDGET = 6e7  # Rows times features squared.
PAIR_ROWS = (1_500, 8_000)


def contrasts(counts: Ints, has_classes: bool, most: int) -> Floats:
    """[cells, contrasts] uncorrelated scores of the cells, each with mean 0 and variance 1.

    They are slow waves over a numeric target, and the commonest classes of a class target.
    """
    shares = counts / counts.sum()
    most = min(most, int(np.count_nonzero(counts)) - 1)
    if has_classes:
        shapes = np.eye(len(counts))[:, np.argsort(-counts, kind="stable")[:most]]
    else:
        shapes = np.cos(np.pi * np.outer(np.cumsum(shares) - shares / 2, np.arange(1, most + 1)))
    roots = np.sqrt(shares)[:, None]
    basis = np.linalg.qr(roots * np.column_stack([np.ones(len(counts)), shapes]))[0][:, 1:]
    scores: Floats = np.divide(basis, roots, out=np.zeros_like(basis), where=roots > 0)
    return scores


def dependence(sample: Sample, table: Ints, has_classes: bool) -> Floats:
    """For each column, how far its best split of the uncovered rows stands above chance."""
    table = table[:, : sample.target_cells]
    counts = table[sample.span(0)].sum(axis=0)
    scores = contrasts(counts, has_classes, len(counts))
    sums, sizes, total = np.einsum("sc,ck->sk", table, scores), table.sum(axis=1), counts.sum()
    # A column's sums add up to 0, so one running sum gives every column's rows up to each slot.
    sums = np.stack([sums, np.cumsum(sums, axis=0)])
    sizes = np.stack([sizes, np.cumsum(sizes) - total * sample.owners])
    # The added rows keep a slot with next to none from standing out by luck.
    squares = sums**2 / (sizes * (1 - sizes / total) + 30)[..., None]
    freedom = np.arange(1, scores.shape[1] + 1)
    surprise = np.sqrt(2 * np.cumsum(squares, axis=2)) - np.sqrt(2 * freedom - 1)
    by_slot = np.maximum(surprise.max(axis=(0, 2), initial=0), _in_one_cell(sample, table, counts))
    return np.maximum.reduceat(by_slot, sample.offsets[:-1])


def _in_one_cell(sample: Sample, table: Ints, counts: Ints) -> Floats:
    """The surprise of the fullest cell in the run of slots that ends at each slot.

    A small subgroup fills one cell in a short run, which waves and splits in two both dilute.
    """
    prefix = np.vstack([np.zeros_like(counts), np.cumsum(table, axis=0)])
    last = np.arange(len(table))
    runs = prefix[last + 1] - prefix[np.maximum(last + 1 - RUN, sample.offsets[sample.owners])]
    expected = np.outer(runs.sum(axis=1), counts / counts.sum())
    excess = 2 * (np.sqrt(runs + 3 / 8) - np.sqrt(expected + 3 / 8))  # Anscombe's z of a count.
    return np.asarray(excess.max(axis=1))


def interacting_pairs(
    sample: Sample, table: Ints, has_classes: bool, device: torch.device, most: int
) -> list[tuple[int, int]]:
    """The pairs of columns whose product the target depends on beyond chance, strongest first.

    With F = cos(π·rank) of each column and t a contrast of the target, Fᵀ·diag(t)·F holds them all.
    """
    columns = len(sample.features)
    wanted = int(np.clip(PAIR_BUDGET / columns**2, *PAIR_ROWS))
    sample = sample.with_rows(sample.fresh_rows[:wanted])
    counts = np.bincount(sample.cells, minlength=sample.target_cells)
    scores = contrasts(counts, has_classes, PAIR_WAVES)
    if columns < 2 or scores.size == 0:
        return []
    waves = np.cos(np.pi * slot_ranks(sample, table)).astype(np.float32)
    waves = torch.tensor(waves.take(sample.slots + sample.offsets[:-1, None]), device=device)
    waves -= waves.mean(dim=1, keepdim=True)
    waves /= waves.square().mean(dim=1, keepdim=True).sqrt() + 1e-6
    targets = torch.tensor(scores.T[:, sample.cells], dtype=waves.dtype, device=device)
    squares = torch.stack([((waves * t) @ waves.T).square() for t in targets]).sum(dim=0).triu(1)
    best = (squares / len(sample.cells)).flatten().topk(most)
    by_chance = 4 * np.log(columns) + 4 * PAIR_WAVES
    return [divmod(i, columns) for i in best.indices[best.values > by_chance].tolist()]


def slot_ranks(sample: Sample, table: Ints) -> Floats:
    """The middle of each slot as a share of the rows, with levels taken in their own order."""
    sizes = table.sum(axis=1)
    ranks: Floats = (np.cumsum(sizes) - sizes / 2) / sizes[sample.span(0)].sum() - sample.owners
    return ranks
