"""A request in numbers: the rows to choose among, their cells, and what makes a good box."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from syflow_widgets.arrays import Floats, Ints
from syflow_widgets.rules import Rule
from syflow_widgets.search.request import Request
from syflow_widgets.stats.blur import blurred
from syflow_widgets.stats.cells import Cells
from syflow_widgets.stats.objective import Objective, diverse_reference
from syflow_widgets.stats.sample import Sample
from syflow_widgets.stats.sweep import Limits, Sweeper
from syflow_widgets.stats.tariff import Tariff

DEFAULT_MIN_SIZE = 20
SAMPLE_ROWS = 40_000


class Problem:
    """Everything that a search may know. It holds no target of a held-out row.

    Attributes:
        parent, fresh: Of all rows, those of the population, and those that no rule covers yet.
        seen: The population: the search rows, or for an exception those of its parent.
        rows: Those of them that meet the fixed conditions, shuffled.
        cells: For each row of the table, its cell among those that search rows fill, numbered as in
            `Sample`. It is 0 for every held-out row.
        present: Which of all the cells those are.
        objective: For counts of `rows`.
    """

    def __init__(self, request: Request, cells: Cells | None = None) -> None:
        """`cells` stand in for the study's own."""
        self.request = request
        study, options = request.study, request.options
        self.table, self.grid = study.table, study.grid
        self.parent = self.table.mask(request.within or Rule())
        self.seen = seen = study.search_rows[self.parent[study.search_rows]]
        self.rows = seen[self.table.mask(request.fixed)[seen]] if request.fixed.conditions else seen

        codes = (cells or self._own_cells()).codes[seen]
        population = np.bincount(codes)
        self.present = np.flatnonzero(population)
        population, codes = population[self.present], (np.cumsum(population > 0) - 1)[codes]
        self.fresh = np.ones(self.table.n_rows, dtype=bool)
        for mask in request.covered:
            self.fresh &= ~mask
        covered = ~self.fresh[seen]
        self.cells = np.zeros(self.table.n_rows, dtype=np.int32)
        self.cells[seen] = codes + len(population) * covered
        self.cell_count = len(population) * (2 if request.covered else 1)
        self.fresh_population = np.bincount(codes[~covered], minlength=len(population))

        earlier = [np.bincount(codes[m[seen]], minlength=len(population)) for m in request.covered]
        self.min_size = options.min_size or min(DEFAULT_MIN_SIZE, max(self.table.n_rows // 10, 2))
        smallest = _rows_to_reach(self.min_size, 1 - options.holdout)
        self.objective = Objective(
            population=population,
            reference=diverse_reference(population, earlier, options.diversity),
            leans=self._leans(codes, population),
            gamma=options.gamma,
            total=len(seen),
            smallest=smallest,
            largest=min(
                len(seen) - min(smallest, DEFAULT_MIN_SIZE), request.most_share * len(seen)
            ),
        )

    @property
    def is_hopeless(self) -> bool:
        return len(self.present) < 2 or not np.any(self.cells[self.rows] < len(self.present))

    @cached_property
    def sample(self) -> Sample:
        """The free features, on as many of the rows as it takes to choose among them."""
        rows, features = self.rows[:SAMPLE_ROWS], np.array(sorted(self.request.free))
        slots = self.grid.slots(rows)[features]
        return Sample(
            self.grid, features, slots, self.cells[rows], len(self.present), self.cell_count
        )

    @cached_property
    def soft_sample(self) -> Sample:
        return blurred(self.sample)

    @cached_property
    def to_study_cells(self) -> Floats:
        """[cells, the study's cells]: how each cell's rows are spread over those that views use."""
        cells, rows = self.request.study.cells, self.seen[:SAMPLE_ROWS]
        pairs = self.cells[rows] % len(self.present) * cells.count + cells.codes[rows]
        table = np.bincount(pairs, minlength=len(self.present) * cells.count).reshape(
            -1, cells.count
        )
        spread: Floats = table / np.maximum(table.sum(axis=1, keepdims=True), 1)
        return spread

    def sweeper(self, sample: Sample, gamma: float | None = None) -> Sweeper:
        """A sweeper for some columns of `self.sample` or of `self.soft_sample`."""
        is_soft = len(sample.cells) > len(self.sample.cells)
        objective = self._soft_objective if is_soft else self._sample_objective
        objective = objective if gamma is None else replace(objective, gamma=gamma)
        return Sweeper(sample, objective, self.tariff, self._limits)

    def accepts(self, rule: Rule) -> bool:
        """Whether a finished rule keeps the promises that cells and samples only approximate."""
        mask, direction = self.table.mask(rule), self.request.options.direction
        too_many = self.request.most_share * self.parent.sum()
        if not rule.conditions or not self.min_size <= mask.sum() < too_many:
            return False
        if direction == "any":
            return True
        values = self.table.target.values[self.seen]
        shift = values[mask[self.seen]].mean() - values.mean()
        return bool(shift > 0 if direction == "high" else shift < 0)

    @cached_property
    def _sample_objective(self) -> Objective:
        share, whole = len(self.sample.cells) / len(self.rows), self.objective
        if share == 1:
            return whole
        sizes = whole.total * share, max(whole.smallest * share, 5), whole.largest * share - 1
        return replace(whole, total=sizes[0], smallest=sizes[1], largest=sizes[2])

    @cached_property
    def _soft_objective(self) -> Objective:
        k, whole = len(self.soft_sample.cells) // len(self.rows), self.objective
        sizes = whole.total * k, whole.smallest * k, whole.largest * k
        return replace(whole, total=sizes[0], smallest=sizes[1], largest=sizes[2], copies=k)

    @cached_property
    def tariff(self) -> Tariff:
        return Tariff(self.grid, self.sample.features)

    @cached_property
    def _limits(self) -> Limits:
        fixed, features = self.request.fixed.features, self.table.features
        sides = np.array([self.request.free.get(position, "") for position in range(len(features))])
        longest = self.request.options.max_conditions or len(features) + len(fixed)
        return Limits(
            lower_free=sides != "upper",
            upper_free=sides != "lower",
            uncounted=np.array([feature.name in fixed for feature in features]),
            room=max(longest - len(fixed), 0),
        )

    def _own_cells(self) -> Cells:
        """With a direction, no cell straddles the mean, or rare large values would hide in it."""
        cells, target = self.request.study.cells_within(self.parent), self.table.target
        if self.request.options.direction == "any" or cells.cuts is None or len(self.seen) == 0:
            return cells
        return Cells.at(target, np.union1d(cells.cuts, target.values[self.seen].mean()))

    def _leans(self, codes: Ints, population: Ints) -> Floats:
        """The cells' mean values, which say which way a subgroup lies, and their ranks."""
        direction = self.request.options.direction
        if direction == "any" or len(population) < 2:
            return np.empty((0, len(population)))
        values = self.table.target.values[self.seen]
        shares = population / population.sum()
        leans = np.stack([np.bincount(codes, values) / population, np.cumsum(shares) - shares / 2])
        leans -= (leans @ shares)[:, None]
        leans /= np.sqrt(leans**2 @ shares)[:, None]
        return leans if direction == "high" else -leans


def _rows_to_reach(size: int, searched: float) -> int:
    """How many search rows make it all but certain that a subgroup has `size` rows in all."""
    return min(size, math.ceil(size * searched + 3 * math.sqrt(size * searched * (1 - searched))))
