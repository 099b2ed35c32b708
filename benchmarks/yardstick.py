"""Measures that share no code with the product's search."""

import time
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import syflow_widgets as sw

T = TypeVar("T")
Mask = NDArray[np.bool_]


def f1(found: Any, truth: Any) -> float:
    found, truth = np.asarray(found, dtype=bool), np.asarray(truth, dtype=bool)
    return float(2 * (found & truth).sum() / (found.sum() + truth.sum()))


def jaccard(first: Any, second: Any) -> float:
    first, second = np.asarray(first, dtype=bool), np.asarray(second, dtype=bool)
    return float((first & second).sum() / (first | second).sum())


def stage_rule(history: pd.DataFrame, stage: str) -> sw.Rule:
    """The rule on which a stage of a subgroup's history ends."""
    steps = history[history["stage"] == stage]
    return sw.Rule.parse(
        " and ".join(steps["condition"][steps["step"] == steps["step"].max()].dropna())
    )


def timed(work: Callable[[], T], clock: Callable[[], float] = time.perf_counter) -> tuple[T, float]:
    began = clock()
    return work(), clock() - began


def show(title: str, rows: list[dict[str, Any]]) -> None:
    print(f"\n{title}\n{pd.DataFrame(rows).round(3).to_string(index=False)}", flush=True)


class HistogramScore:
    """share^γ · KL between histograms on 20 equal-frequency cells, less Miller's bias."""

    def __init__(self, target: "pd.Series[Any]", gamma: float) -> None:
        values = target.to_numpy() if target.dtype.kind in "if" else pd.factorize(target)[0]
        edges = np.unique(np.quantile(values, np.arange(1, 20) / 20, method="lower"))
        self.cells = np.searchsorted(edges, values)
        self._population = np.bincount(self.cells) / len(values)
        self._gamma = gamma

    def __call__(self, mask: Any) -> float:
        counts = np.bincount(self.cells[np.asarray(mask)], minlength=len(self._population))
        return float(self.of_counts(counts)) if counts.any() else 0.0

    def of_counts(self, counts: Any) -> Any:
        size, filled = counts.sum(axis=-1), np.count_nonzero(counts, axis=-1)
        nats = (counts * np.log(counts.clip(1) / size[..., None] / self._population)).sum(axis=-1)
        return (size / len(self.cells)) ** self._gamma * (nats - (filled - 1) / 2) / size
