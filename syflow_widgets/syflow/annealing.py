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
from syflow_widgets.syflow.flows import ClassShares, SplineFlows, learn
from syflow_widgets.syflow.soft_rule import SoftRules, Terms, open_parameters

STEPS_PER_ROUND = 4
FLOWS_WAIT = 0.1  # The share of the steps in which the rules catch up with their tilted flows.
COLDEST_IN_FLOAT32 = 0.0125


def size_corrected_kl(counts: Tensor, ratio: Tensor, gamma: float) -> Tensor:
    """Eq. 9, share^γ · Σ s·r / Σ s, from soft counts that are shares of the population."""
    return counts.sum(dim=1) ** (gamma - 1) * (counts * ratio).sum(dim=1)


def cell_gains(counts: Tensor, ratio: Tensor, gamma: float) -> Tensor:
    """The gradient of Eq. 9 in the counts: a row is worth having if its r beats (1 − γ)·KL."""
    shares = counts.sum(dim=1, keepdim=True)
    kl = (counts * ratio).sum(dim=1, keepdim=True) / shares
    return shares ** (gamma - 1) * (ratio - (1 - gamma) * kl)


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
        row_shares: Floats,
        has_classes: bool,
        schedule: Schedule,
        random: np.random.Generator,
        device: torch.device,
    ) -> None:
        """`row_shares` is the share of the population that each row of `sample` stands for."""
        dtype = torch.float32 if schedule.end_temperature >= COLDEST_IN_FLOAT32 else torch.float64

        def put(values: Numbers) -> Tensor:
            return torch.tensor(values, dtype=dtype, device=device)

        self._schedule, self._gamma = schedule, objective.gamma
        self._cells = put(np.eye(sample.target_cells)[sample.cells] * row_shares[:, None])
        population = put(objective.population / objective.population.sum())
        self._reference = put(objective.reference)
        self._lean = int(np.sign(objective.leans[0, -1])) if len(objective.leans) else 0

        parameters = open_parameters(terms, len(sample.features), len(tilts), random)
        columns = torch.tensor(terms.columns, device=device)
        self.rules = SoftRules(columns, put(terms.on_rows(sample)), put(parameters))
        self.flows = (ClassShares if has_classes else SplineFlows)(population, put(tilts))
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
            ratio = log_cells.detach() - self._reference.log()
            counts = self.step_rules(ratio, step - done)
            shares = counts.sum(dim=1)
            if step > FLOWS_WAIT * schedule.steps:
                learn(self.flows, self._flow_steps, log_cells, counts)
            objectives = size_corrected_kl(counts, ratio, self._gamma)
            figures = self.rules.parameters, log_cells.detach().exp(), objectives, shares
            yield Round(step, temperature, *(f.to("cpu", copy=True).numpy() for f in figures))

    def step_rules(self, ratio: Tensor, steps: int) -> Tensor:
        """Move the rules under fixed log-ratios, and return their soft counts: [starts, cells]."""
        earnings = self._one_way(ratio)
        # Uncentred, an ill-fitted flow makes the average row a loss, and the rule shrinks away.
        earnings = earnings - (earnings * self._reference).sum(dim=1, keepdim=True)
        gains = cell_gains(self._counts(), earnings, self._gamma) @ self._cells.T
        for _ in range(steps):
            self._rule_steps.ascend(self.rules.gradient(gains))
            self.rules.constrain()
        return self._counts()

    def _counts(self) -> Tensor:
        return self.rules.membership() @ self._cells + 1e-9

    def _one_way(self, ratio: Tensor) -> Tensor:
        """With a direction, no cell earns more than one that lies further that way."""
        if self._lean > 0:
            return ratio.flip(1).cummin(dim=1).values.flip(1)
        return ratio.cummin(dim=1).values if self._lean < 0 else ratio
