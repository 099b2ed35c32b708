"""The matrix form against the paper's formulas, written out literally, in float64."""

import numpy as np
import pytest
import torch

from benchmarks import paper
from syflow_widgets.syflow.adam import MEMORY, MOMENTUM, Adam
from syflow_widgets.syflow.annealing import cell_gains, size_corrected_kl
from syflow_widgets.syflow.flows import SplineFlows, fit_cells
from syflow_widgets.syflow.soft_rule import SoftRules

STARTS, FEATURES, ROWS, CELLS = 3, 4, 50, 5


def uniform(random, low, high, *shape):
    return torch.tensor(random.uniform(low, high, shape))


@pytest.mark.parametrize("temperature", [0.3, 0.05, 0.015])
@pytest.mark.parametrize("gamma", [0.5, 1.0])
def test_membership_objective_and_gradient_are_the_papers(temperature, gamma):
    random = np.random.default_rng(0)
    x, ratio = uniform(random, -0.5, 0.5, ROWS, FEATURES), uniform(random, -1, 1, STARTS, CELLS)
    cells = torch.tensor(random.integers(CELLS, size=ROWS))
    ranges = (-0.5, -0.1), (0.1, 0.5), (0.1, 1)
    lower, upper, a = (uniform(random, *each, STARTS, FEATURES).requires_grad_() for each in ranges)

    s = torch.stack(
        [paper.membership(x, *rule, temperature) for rule in zip(lower, upper, a, strict=True)]
    )
    literal = s.mean(dim=1) ** gamma * (s * ratio[:, cells]).sum(dim=1) / s.sum(dim=1)
    by_lower, by_upper, by_a = torch.autograd.grad(literal.sum(), [lower, upper, a])

    parameters = torch.cat([-lower, upper, a], dim=1).detach()
    rules = SoftRules(torch.arange(FEATURES).repeat(2), torch.cat([-x.T, x.T]), parameters)
    rules.set_temperature(temperature)
    shares = torch.eye(CELLS, dtype=x.dtype)[cells] / ROWS
    counts = rules.membership() @ shares
    gradient = rules.gradient(cell_gains(counts, ratio, gamma) @ shares.T)

    torch.testing.assert_close(rules.membership(), s)
    torch.testing.assert_close(size_corrected_kl(counts, ratio, gamma), literal)
    torch.testing.assert_close(gradient, torch.cat([-by_lower, by_upper, by_a], dim=1))


def test_a_level_with_a_negative_margin_is_shut_out():
    depths = torch.tensor([[0, -np.inf], [-np.inf, 0]])
    rules = SoftRules(torch.tensor([0, 0]), depths, torch.tensor([[0.3, -0.3, 1]]).to(depths))
    rules.set_temperature(0.02)
    assert rules.membership()[0].tolist() == pytest.approx([1, 0], abs=1e-6)


def test_an_untilted_flow_is_the_population():
    population = torch.tensor([0.5, 0.1, 0.15, 0.25])
    cells = SplineFlows(population, torch.zeros(1, 4)).log_cells().exp()
    torch.testing.assert_close(cells[0], population, atol=1e-3, rtol=0)


def test_a_flow_fits_two_modes():
    counts = np.array([5, 30, 90, 120, 80, 25, 5, 2, 1, 1, 1, 2, 8, 30, 70, 100, 70, 30, 8, 2])
    fitted = fit_cells(counts, np.full(20, 500))
    assert fitted.sum() == pytest.approx(1)
    assert np.abs(fitted - counts / counts.sum()).sum() < 0.2


def test_adam_takes_the_steps_of_torchs():
    ours, theirs = torch.tensor([1.0, -2.0]), torch.tensor([1.0, -2.0], requires_grad=True)
    adam, reference = Adam(ours, 0.1), torch.optim.Adam([theirs], 0.1, (MOMENTUM, MEMORY))
    for _ in range(10):
        adam.ascend(-(ours**3))
        theirs.grad = theirs.detach() ** 3
        reference.step()
    torch.testing.assert_close(ours, theirs.detach())
