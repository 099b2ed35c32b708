"""Scores and tests of rules, made alike for every rule, whoever wrote it."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from syflow_widgets.arrays import Bools, Floats
from syflow_widgets.rules import Rule
from syflow_widgets.search.study import Study
from syflow_widgets.stats.cells import Cells
from syflow_widgets.stats.divergence import kl_divergence
from syflow_widgets.stats.evidence import Contrast, permutation_test
from syflow_widgets.stats.overlap import Overlap, overlap_of

REMEMBERED_RULES = 128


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
        self.measure = lru_cache(REMEMBERED_RULES)(self._measure)
        self.p_value = lru_cache(REMEMBERED_RULES)(self._p_value)
        self.fitted = lru_cache(REMEMBERED_RULES)(self._fitted)
        self.overlap = lru_cache(REMEMBERED_RULES**2)(self._overlap)

    def forget(self) -> None:
        """Free the masks and the search's grid, which grow with the rows and can be made again."""
        self.measure.cache_clear()
        vars(self.study).pop("grid", None)

    def _measure(self, rule: Rule) -> Measure:
        return Measure.of(self.study.table.mask(rule), self.study.cells)

    def _p_value(self, rule: Rule, parent: Rule) -> float | None:
        """Test a rule against the rest of its parent. The empty rule is the parent of all."""
        inside, among = self.measure(rule).mask, self.measure(parent).mask
        cells, held_out = self.study.cells_within(among), self.study.held_out
        seen = contrast(cells, inside, among & ~held_out)
        return permutation_test(seen, contrast(cells, inside, among & held_out), self.study.seed)

    def _overlap(self, first: Rule, second: Rule) -> Overlap | None:
        masks = self.measure(first).mask, self.measure(second).mask
        return overlap_of(*masks, self.study.table.target)

    def _fitted(self, rule: Rule) -> Floats:
        """The probability of each cell under a flow fitted to the rule's rows. It loads torch."""
        from syflow_widgets.syflow import fit_cells

        cells, target = self.study.cells, self.study.table.target
        counts = cells.histogram(self.measure(rule).mask)
        if not counts.any():
            raise ValueError(f"No row of {rule} has a target, so there is nothing to fit.")
        if target.kind == "class":
            return np.asarray(counts / counts.sum())
        return fit_cells(counts, cells.histogram(target.known))
