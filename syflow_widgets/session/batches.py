"""Recognises a batch of rows that has given its verdicts, wholly or in part, without keeping it."""

from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from syflow_widgets.arrays import Numbers
from syflow_widgets.rules import find_column
from syflow_widgets.session.storage.fingerprint import digest
from syflow_widgets.table import Feature, Table, Target
from syflow_widgets.table.copies import equal_pair_share, without_last_digits
from syflow_widgets.table.features import Encoder

KEPT_HASHES = 128
# Rows of a few coarse columns are equal by chance, so runs of consecutive rows are hashed too.
RUN_LENGTHS = 1, 8, 64
LEAST_OVERLAP = 0.02


class Sketch(NamedTuple):
    """Some rows, by their target and these `columns`.

    Attributes:
        digest: The same for the same rows in any order.
        hashes: For each of `RUN_LENGTHS`, the smallest hashes of the runs (Broder's MinHash).
    """

    columns: tuple[str, ...]
    digest: str
    hashes: tuple[tuple[int, ...], ...]


Batch: TypeAlias = tuple[Sketch, ...]
"""By all its features, and by its target alone, for rows that come again with fewer columns."""

RESERVE: Batch = ()


class Rows:
    """Fresh rows, to be set against the batches that a session on this `table` has used."""

    def __init__(self, table: Table, frame: pd.DataFrame, target: Target) -> None:
        present = set(map(str, frame.columns))
        self._features: dict[str, Feature] = {
            str(each.name): each for each in table.column_features if str(each.name) in present
        }
        self._frame, self._target = frame, target

    @property
    def batch(self) -> Batch:
        return self._sketch(tuple(self._features)), self._sketch(())

    def are(self, batch: Batch) -> bool:
        """Whether they are just the rows of that batch."""
        sketch = self._comparable(batch)
        return bool(sketch and sketch.columns) and self._has_digest(sketch)

    def overlap(self, batch: Batch) -> bool:
        """Whether they have more of that batch's rows than chance would give them."""
        if not (sketch := self._comparable(batch)):
            return False
        for kept, own in zip(sketch.hashes, self._runs(sketch.columns), strict=False):
            chance = equal_pair_share(pd.factorize(own)[0]) * len(own)
            if kept and np.isin(kept, own).mean() > LEAST_OVERLAP + 3 * chance:
                return True
        return self._has_digest(sketch)

    def _comparable(self, batch: Batch) -> Sketch | None:
        return next((x for x in batch if self._features.keys() >= set(x.columns)), None)

    def _has_digest(self, sketch: Sketch | None) -> bool:
        return sketch is not None and self._sketch(sketch.columns).digest == sketch.digest

    def _sketch(self, columns: tuple[str, ...]) -> Sketch:
        runs, target = self._runs(columns), self._target
        values = runs[0] if columns else without_last_digits(1.0 * target.values[target.known])
        hashes = (tuple(np.unique(each)[:KEPT_HASHES].tolist()) for each in runs)
        return Sketch(columns, digest(np.sort(values, axis=None)), tuple(hashes))

    def _runs(self, columns: tuple[str, ...]) -> list[Numbers]:
        """A hash of each run of rows, for each of `RUN_LENGTHS`, in the 52 bits that JSON keeps."""
        target, count = self._target, len(self._frame)
        encoded = (Encoder.of(self._features[x])(find_column(self._frame, x)) for x in columns)
        hashes = np.zeros(count, dtype=np.uint64)
        for values in (*target.values.reshape(count, -1).T, *encoded):
            numbers = np.nan_to_num(without_last_digits(1.0 * values), nan=np.pi) + 0.0
            hashes = pd.util.hash_array(hashes + numbers.view(np.uint64))
        hashes, length, runs = hashes[target.known], 1, []
        for wanted in RUN_LENGTHS:
            while length < wanted:
                hashes = pd.util.hash_array(3 * hashes[:-length] + hashes[length:])
                length *= 2
            runs.append((hashes >> np.uint64(12)).astype(np.int64))
        return runs
