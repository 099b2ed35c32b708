"""The paper's Algorithm 1 written out plainly, with its settings from Appendix F. The baseline."""

from typing import Any

import numpy as np
import pandas as pd
import torch
from nflows import distributions, flows, transforms
from torch import Tensor

from benchmarks.peers import Answer, Method
from benchmarks.yardstick import Mask


def predicates(x: Tensor, lower: Tensor, upper: Tensor, temperature: float) -> Tensor:
    """Eq. 1: the middle one of three soft bins."""
    bins = torch.stack([x, 2 * x - lower, 3 * x - lower - upper])
    return (bins / temperature).softmax(dim=0)[1]


def membership(x: Tensor, lower: Tensor, upper: Tensor, a: Tensor, temperature: float) -> Tensor:
    """The weighted harmonic mean of the predicates of each row of x [rows, features]."""
    weights = a.relu()
    return weights.sum() / (weights / predicates(x, lower, upper, temperature)).sum(dim=1)


def plain_syflow(gamma: float = 0.6, flow_epochs: int = 1500, epochs: int = 1000) -> Method:
    """For numeric features with no gaps. The paper names no schedule: t falls from 0.1 to 0.025."""

    def run(data: pd.DataFrame, target: str) -> Answer:
        features = data.drop(columns=target)

        def scaled(rows: pd.DataFrame) -> Tensor:
            unit = (rows[features.columns] - features.min()) / (features.max() - features.min())
            return torch.tensor(unit.to_numpy(), dtype=torch.float32)

        x, y = scaled(data), torch.tensor(data[[target]].to_numpy(), dtype=torch.float32)
        y = (y - y.mean()) / y.std()
        population, subgroup = _flow(), _flow()
        optimiser = torch.optim.Adam(population.parameters(), lr=5e-2)
        for _ in range(flow_epochs):
            _descend(optimiser, -population.log_prob(y).mean())
        log_population = population.log_prob(y).detach()

        rule = [torch.full(x.shape[1:], value, requires_grad=True) for value in (0.0, 1.0, 1.0)]
        lower, upper, a = rule
        rule_optimiser = torch.optim.Adam(rule, lr=1e-2)
        flow_optimiser = torch.optim.Adam(subgroup.parameters(), lr=5e-2)
        for temperature in np.geomspace(0.1, 0.025, epochs):
            s, log_subgroup = membership(x, lower, upper, a, temperature), subgroup.log_prob(y)
            kl = (s * (log_subgroup.detach() - log_population)).sum() / s.sum()
            _descend(rule_optimiser, -(s.mean() ** gamma) * kl)
            _descend(flow_optimiser, -(s.detach() * log_subgroup).mean())

        def mask(rows: pd.DataFrame) -> Mask:
            return (membership(scaled(rows), lower, upper, a, temperature) > 0.5).numpy()

        return Answer(mask, int((a > 0).sum()))

    return run


def _flow() -> Any:
    spline = transforms.PiecewiseRationalQuadraticCDF([1], 12, tails="linear", tail_bound=5.0)
    return flows.Flow(spline, distributions.StandardNormal([1]))


def _descend(optimiser: torch.optim.Optimizer, loss: Tensor) -> None:
    optimiser.zero_grad()
    torch.autograd.backward(loss)
    optimiser.step()
