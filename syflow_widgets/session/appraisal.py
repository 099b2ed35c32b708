"""Scores and tests of rules, made alike for every rule, whoever wrote it."""

from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from syflow_widgets.arrays import Bools, Floats, Ints
from syflow_widgets.rules import Rule
from syflow_widgets.search.study import Study
from syflow_widgets.stats.cells import Cells
from syflow_widgets.stats.divergence import kl_divergence
from syflow_widgets.stats.embedding import Embedding
from syflow_widgets.stats.evidence import Contrast, permutation_test
from syflow_widgets.stats.overlap import Overlap, overlap_of
from syflow_widgets.table import JointTarget

if TYPE_CHECKING:
    from syflow_widgets.syflow import JointFlow

FIT_ROWS = 20_000
REMEMBERED_RULES = 128
REMEMBERED_CELLS = 4


@dataclass(frozen=True, eq=False)
class Measure:
    """A rule's rows and how their target diverges. The share is of the rows with a target."""

    mask: Bools
    size: int
    share: float
    kl: float

    @classmethod
    def of(cls, mask: Bools, cells: Cells) -> "Measure":
        inside, population = cells.histogram(mask), cells.histogram(cells.codes >= 0)
        share = int(inside.sum()) / max(int(population.sum()), 1)
        return cls(mask, int(mask.sum()), share, kl_divergence(inside, population))

    def score(self, gamma: float) -> float:
        return float(self.share**gamma * self.kl)


def contrast(cells: Cells, inside: Bools, among: Bools) -> Contrast:
    return Contrast(cells.histogram(among & inside), cells.histogram(among & ~inside))


class Appraiser:
    """Measures and tests rules on one study, and remembers the answers."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self.mask = lru_cache(REMEMBERED_RULES)(study.table.mask)
        self.cells = lru_cache(REMEMBERED_CELLS)(self._cells)
        self.measure = lru_cache(REMEMBERED_RULES)(self._measure)
        self.p_value = lru_cache(REMEMBERED_RULES)(self._p_value)
        self.fitted = lru_cache(REMEMBERED_RULES)(self._fitted)
        self._joint_flow = lru_cache(REMEMBERED_CELLS)(self._fit_joint_flow)
        self.overlap = lru_cache(REMEMBERED_RULES**2)(self._overlap)

    def forget(self) -> None:
        """Free the masks and the search's grid, which grow with the rows and can be made again."""
        for cache in (self.mask, self.cells, self.measure, self._joint_flow):
            cache.cache_clear()
        vars(self.study).pop("grid", None)

    def draw(self, rule: Rule, n: int, random: np.random.Generator) -> Floats:
        """Values of the target, as `Target.values` holds them, from the rule's fitted flow."""
        cells, target = self.study.cells, self.study.table.target
        if isinstance(target, JointTarget):
            embedding, flow = self._joint_flow(rule, target)
            return embedding.values(flow.sample(n, random) if flow else np.empty((n, 0)))
        rows = np.flatnonzero(target.known)
        chances = (self.fitted(rule) / np.maximum(cells.histogram(rows), 1))[cells.codes[rows]]
        return np.asarray(target.values[random.choice(rows, n, p=chances / chances.sum())])

    def _cells(self, rule: Rule, parent: Rule) -> Cells:
        return self.study.cells_for(self.mask(rule), self.mask(parent))

    def _measure(self, rule: Rule) -> Measure:
        return Measure.of(self.mask(rule), self.cells(rule, Rule()))

    def _p_value(self, rule: Rule, parent: Rule) -> float | None:
        """Test a rule against the rest of its parent. The empty rule is the parent of all."""
        inside, among = self.mask(rule), self.mask(parent)
        cells, held_out = self.cells(rule, parent), self.study.held_out
        seen = contrast(cells, inside, among & ~held_out)
        return permutation_test(seen, contrast(cells, inside, among & held_out), self.study.seed)

    def _overlap(self, first: Rule, second: Rule) -> Overlap | None:
        target = self.study.space or self.study.table.target
        return overlap_of(self.mask(first), self.mask(second), target)

    def _fitted(self, rule: Rule) -> Floats:
        """The probability of each cell under a flow fitted to the rule's rows. It loads torch."""
        from syflow_widgets.syflow import fit_cells

        cells, target = self.study.cells, self.study.table.target
        counts = cells.histogram(self._rows_to_fit(rule))
        if target.kind == "class":
            return np.asarray(counts / counts.sum())
        return fit_cells(counts, cells.histogram(target.known))

    def _fit_joint_flow(
        self, rule: Rule, target: JointTarget
    ) -> tuple[Embedding, "JointFlow | None"]:
        """On the subgroup's own ranks or components. There is no flow if its rows are all alike."""
        from syflow_widgets.syflow import JointFlow

        rows = np.random.default_rng(0).permutation(self._rows_to_fit(rule))[:FIT_ROWS]
        embedding = Embedding(target, rows)
        points = embedding.points(target.values[rows])
        return embedding, JointFlow([points]) if points.size else None

    def _rows_to_fit(self, rule: Rule) -> Ints:
        rows = np.flatnonzero(self.mask(rule) & self.study.table.target.known)
        if len(rows) == 0:
            raise ValueError(f"No row of {rule} has a target, so there is nothing to fit.")
        return rows
