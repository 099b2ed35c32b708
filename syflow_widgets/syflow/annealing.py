"""Algorithm 1 of the paper: rules and flows learn in turn while the temperature falls."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from syflow_widgets.arrays import Floats, Numbers
from syflow_widgets.search.options import Schedule
from syflow_widgets.stats.objective import Objective
from syflow_widgets.stats.sample import Sample
from syflow_widgets.syflow.adam import Adam
from syflow_widgets.syflow.flows import ClassShares, SplineFlows
from syflow_widgets.syflow.soft_rule import SoftRules, Terms, open_parameters

STEPS_PER_ROUND = 4
FLOWS_WAIT = 0.1  # The share of the steps in which the rules catch up with their tilted flows.
COLDEST_IN_FLOAT32 = 0.0125
CENTRE_END = 1.0


class Round(NamedTuple):
    """All starts after a few steps, copied to the host. Arrays have a row for each start."""

    step: int
    temperature: float
    parameters: Floats
    densities: Floats
    objectives: Floats
    shares: Floats


class Annealing:
    """Many starts on one sample, each with a soft rule and a flow, all on one device."""

    def __init__(
        self,
        sample: Sample,
        terms: Terms,
        objective: Objective,
        tilts: Floats,
        *,
        sample_share: float,
        has_classes: bool,
        schedule: Schedule,
        random: np.random.Generator,
        device: torch.device,
    ) -> None:
        """`sample` stands for `sample_share` of the population, and has no covered rows."""
        dtype = torch.float32 if schedule.end_temperature >= COLDEST_IN_FLOAT32 else torch.float64

        def put(values: Numbers) -> Tensor:
            return torch.tensor(values, dtype=dtype, device=device)

        self._schedule, self._gamma = schedule, objective.gamma
        self._total = len(sample.cells) / sample_share
        self._cells = put(sample.cells[:, None] == np.arange(len(objective.population)))
        self._population = put(objective.population / objective.population.sum())
        self._log_reference = put(np.log(objective.reference))
        self._lean = int(np.sign(objective.leans[0, -1])) if len(objective.leans) else 0

        parameters = open_parameters(terms, len(sample.features), len(tilts), random)
        columns = torch.tensor(terms.columns, device=device)
        self.rules = SoftRules(columns, put(terms.on_rows(sample)), put(parameters))
        self.flows = (ClassShares if has_classes else SplineFlows)(self._population, put(tilts))
        self._rule_steps = Adam(self.rules.parameters, schedule.rule_learning_rate)
        self._flow_steps = Adam(self.flows.parameters, schedule.flow_learning_rate)

    def rounds(self) -> Iterator[Round]:
        """Anneal. The host waits for the device once a round, and never inside one."""
        schedule = self._schedule
        cooling = schedule.end_temperature / schedule.start_temperature
        for done in range(0, schedule.steps, STEPS_PER_ROUND):
            step = min(done + STEPS_PER_ROUND, schedule.steps)
            temperature = schedule.start_temperature * cooling ** (step / schedule.steps)
            self.rules.set_temperature(temperature)
            log_cells = self.flows.log_cells()
            ratio = log_cells.detach() - self._log_reference
            counts = self.step_rules(
                ratio, step - done, 1 - (1 - CENTRE_END) * step / schedule.steps
            )
            sizes = counts.sum(dim=1, keepdim=True)
            if step > FLOWS_WAIT * schedule.steps:
                self._flow_steps.ascend((counts / sizes * log_cells).sum())
            figures = self.rules.parameters, log_cells.exp(), self._size_corrected(counts, ratio)
            on_host = (each.detach().to("cpu", copy=True).numpy() for each in (*figures, sizes))
            parameters, densities, objectives, soft_sizes = on_host
            shares = soft_sizes[:, 0] / self._total
            yield Round(step, temperature, parameters, densities, objectives, shares)

    def step_rules(self, ratio: Tensor, steps: int, centre: float = 1.0) -> Tensor:
        """Move the rules under fixed log-ratios, and return their soft counts: [starts, cells]."""
        earnings = self._one_way(ratio)
        # Uncentred, an ill-fitted flow makes the average row a loss, and the rule shrinks away.
        earnings = earnings - centre * (earnings * self._population).sum(dim=1, keepdim=True)
        for _ in range(steps):
            counts = self.rules.membership() @ self._cells + 1e-6
            self._rule_steps.ascend(self._size_corrected(counts, earnings).sum())
            self.rules.constrain()
        return counts.detach()

    def _size_corrected(self, counts: Tensor, ratio: Tensor) -> Tensor:
        """Eq. 9: share^γ · Σ s·r / Σ s."""
        sizes = counts.sum(dim=1)
        return (sizes / self._total) ** self._gamma * (counts * ratio).sum(dim=1) / sizes

    def _one_way(self, ratio: Tensor) -> Tensor:
        """With a direction, no cell earns more than one that lies further that way."""
        if self._lean > 0:
            return ratio.flip(1).cummin(dim=1).values.flip(1)
        return ratio.cummin(dim=1).values if self._lean < 0 else ratio
